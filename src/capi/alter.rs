//! Changes to a table's columns and options.

use super::boundary::{Status, Text, destroy, guard, produce_handle, required, texts};
use super::catalog::{identifier, paimon_catalog, paimon_identifier};
use super::options::option;
use crate::catalog::{Move, Position, SchemaChange};
use crate::error::{Error, Result};

/// Last, or with `add-column-before-partition` before the partition columns. Only for adding.
pub const PAIMON_POSITION_DEFAULT: i32 = 0;
/// First among the fields of its table or ROW.
pub const PAIMON_POSITION_FIRST: i32 = 1;
/// Last among them.
pub const PAIMON_POSITION_LAST: i32 = 2;
/// Before the field named by `neighbour`.
pub const PAIMON_POSITION_BEFORE: i32 = 3;
/// After the field named by `neighbour`.
pub const PAIMON_POSITION_AFTER: i32 = 4;

/// A list of changes for `paimon_catalog_alter_table`. A column is a path of names, in which
/// `element` steps into an ARRAY and `value` into a MAP. Types are SQL text, such as
/// `MAP<STRING, ROW<x INT>>`. One thread at a time.
pub struct paimon_schema_changes(Vec<SchemaChange>);

fn push(
    changes: Option<&mut paimon_schema_changes>,
    change: impl FnOnce() -> Result<SchemaChange>,
) -> Status {
    guard(|| {
        required(changes, "changes")?.0.push(change()?);
        Ok(())
    })
}

/// # Safety
/// Unless NULL, `path` points to `length` names.
unsafe fn push_for_column(
    changes: Option<&mut paimon_schema_changes>,
    (path, length): (*const Text, usize),
    change: impl FnOnce(Vec<String>) -> Result<SchemaChange>,
) -> Status {
    // SAFETY: the caller's promise.
    push(changes, || match unsafe { texts(path, length, "path") }? {
        names if names.is_empty() => Err(Error::invalid_argument("a column's path is empty")),
        names => change(names),
    })
}

fn owned(text: Text, name: &str) -> Result<Option<String>> {
    Ok(text.optional(name)?.map(str::to_owned))
}

fn move_of(name: &str, position: i32, neighbour: Text) -> Result<Move> {
    let to = match position {
        PAIMON_POSITION_FIRST => Position::First,
        PAIMON_POSITION_LAST => Position::Last,
        PAIMON_POSITION_BEFORE => Position::Before(neighbour.get("neighbour")?.into()),
        PAIMON_POSITION_AFTER => Position::After(neighbour.get("neighbour")?.into()),
        other => return Err(Error::invalid_argument(format_args!("{other} is no position here"))),
    };
    Ok(Move { field_name: name.to_owned(), to })
}

/// Makes an empty list.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_new(
    out: Option<&mut *mut paimon_schema_changes>,
) -> Status {
    produce_handle(out, || Ok(paimon_schema_changes(Vec::new())))
}

/// Stores an option. Once the table has a snapshot, the limits of `paimon_table_copy` apply.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_set_option(
    changes: Option<&mut paimon_schema_changes>,
    key: Text,
    value: Text,
) -> Status {
    push(changes, || option(key, value).map(|(key, value)| SchemaChange::SetOption { key, value }))
}

/// Returns an option to its default.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_remove_option(
    changes: Option<&mut paimon_schema_changes>,
    key: Text,
) -> Status {
    push(changes, || Ok(SchemaChange::RemoveOption { key: key.get("key")?.into() }))
}

/// Sets the table's comment. NULL removes it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_set_comment(
    changes: Option<&mut paimon_schema_changes>,
    comment: Text,
) -> Status {
    push(changes, || Ok(SchemaChange::UpdateComment { comment: owned(comment, "comment")? }))
}

/// Makes it an append table. Only a table without snapshots can.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_drop_primary_key(
    changes: Option<&mut paimon_schema_changes>,
) -> Status {
    push(changes, || Ok(SchemaChange::DropPrimaryKey))
}

/// Adds a nullable column, which is NULL in the existing rows, at a `PAIMON_POSITION_*`. `comment`
/// may be NULL, and so may `neighbour` unless the position needs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_add_column(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
    data_type: Text,
    comment: Text,
    position: i32,
    neighbour: Text,
) -> Status {
    let change = |field_names: Vec<String>| {
        let name = field_names.last().filter(|_| position != PAIMON_POSITION_DEFAULT);
        Ok(SchemaChange::AddColumn {
            position: name.map(|name| move_of(name, position, neighbour)).transpose()?,
            data_type: data_type.get("data_type")?.parse()?,
            comment: owned(comment, "comment")?,
            field_names,
        })
    };
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Moves a top-level column to a `PAIMON_POSITION_*`. `neighbour` may be NULL unless that needs it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_move_column(
    changes: Option<&mut paimon_schema_changes>,
    name: Text,
    position: i32,
    neighbour: Text,
) -> Status {
    push(changes, || {
        let position = move_of(name.get("name")?, position, neighbour)?;
        Ok(SchemaChange::UpdateColumnPosition { position })
    })
}

/// Drops a column that is in neither the primary nor the partition key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_drop_column(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
) -> Status {
    let change = |field_names| Ok(SchemaChange::DropColumn { field_names });
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Renames a column, also in `bucket-key`, `sequence.field` and the options `fields.*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_rename_column(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
    new_name: Text,
) -> Status {
    let change = |field_names| {
        Ok(SchemaChange::RenameColumn { field_names, new_name: new_name.get("new_name")?.into() })
    };
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Changes a column's type. Existing files stay, and their values are cast when read. With
/// `keep_nullability`, the type's own NOT NULL, or lack of it, is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_set_column_type(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
    data_type: Text,
    keep_nullability: bool,
) -> Status {
    let change = |field_names| {
        let new_data_type = data_type.get("data_type")?.parse()?;
        Ok(SchemaChange::UpdateColumnType { field_names, new_data_type, keep_nullability })
    };
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Allows or forbids nulls. Forbidding them needs `alter-column-null-to-not-null.disabled=false`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_set_column_nullable(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
    nullable: bool,
) -> Status {
    let change = |field_names| {
        Ok(SchemaChange::UpdateColumnNullability { field_names, new_nullability: nullable })
    };
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Sets a column's comment. NULL removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_set_column_comment(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
    comment: Text,
) -> Status {
    let change = |field_names| {
        Ok(SchemaChange::UpdateColumnComment {
            field_names,
            new_comment: owned(comment, "comment")?,
        })
    };
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Sets, as text, the value that writers store in place of NULL. NULL removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_schema_changes_set_column_default(
    changes: Option<&mut paimon_schema_changes>,
    path: *const Text,
    path_length: usize,
    value: Text,
) -> Status {
    let change = |field_names| {
        let new_default_value = owned(value, "value")?;
        Ok(SchemaChange::UpdateColumnDefaultValue { field_names, new_default_value })
    };
    // SAFETY: the caller passes that many names.
    unsafe { push_for_column(changes, (path, path_length), change) }
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_schema_changes_destroy(changes: Option<Box<paimon_schema_changes>>) {
    destroy(changes);
}

/// Applies the changes in order, all or none, to the latest schema of a table or branch. A missing
/// table or column is NOT_FOUND, a column's name that is taken ALREADY_EXISTS, and what Java Paimon
/// would refuse INVALID_ARGUMENT. Load the table again to see the result.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_catalog_alter_table(
    catalog: Option<&paimon_catalog>,
    identifier: Option<&paimon_identifier>,
    changes: Option<&paimon_schema_changes>,
) -> Status {
    guard(|| {
        let (catalog, changes) = (required(catalog, "catalog")?, required(changes, "changes")?);
        catalog.0.alter_table(&self::identifier(identifier)?, &changes.0)
    })
}
