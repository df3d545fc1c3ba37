//! From a schema and a list of changes to the next schema, by the rules of Java's `SchemaManager`.

mod change;
mod column_options;
mod field_list;
mod fields;

pub(crate) use change::{Move, Position, SchemaChange};
use column_options::ColumnOptions;
pub(super) use column_options::apply_directive;
use field_list::FieldList;
use fields::{field_at, siblings, type_at};

use super::definition::{normalize_keys, visit_ids};
use crate::blob::holds_blobs;
use crate::error::{Error, Result, ResultExt};
use crate::meta::TableSchema;
use crate::options::{RawOptions, is_immutable};
use crate::predicate::cast_keeps_values;
use crate::table::validate_new_schema;
use crate::types::cast::default_value;
use crate::types::{DataField, DataType};

/// A table without snapshots may still change its immutable options and drop its key.
pub(super) fn next_schema(
    old: &TableSchema,
    changes: &[SchemaChange],
    has_snapshots: bool,
) -> Result<TableSchema> {
    let (id, version) = (old.id + 1, TableSchema::VERSION);
    let mut schema = TableSchema { id, version, ..old.clone() };
    let indexes =
        old.options.keys().filter(|key| key.starts_with("pk-") && key.ends_with(".index.columns"));
    let mut draft = Draft {
        columns: FieldList::new(std::mem::take(&mut schema.fields)),
        options: ColumnOptions::new(&old.options),
        schema,
        old_options: old.options.clone(),
        indexed_columns: indexes.flat_map(|key| old.options.list(key)).collect(),
        first_partition: None,
        has_snapshots,
    };
    changes.iter().try_for_each(|change| draft.apply(change))?;
    let (fields, options) = (draft.columns.into_fields(), draft.options.raw);
    let mut schema = TableSchema { fields, options, ..draft.schema };
    normalize_keys(&mut schema)?;
    validate_new_schema(&schema, &old.options)?;
    Ok(schema)
}

struct Draft {
    /// Apart from its columns and options.
    schema: TableSchema,
    columns: FieldList,
    options: ColumnOptions,
    /// They set the rules, so that a change cannot permit another in the same list.
    old_options: RawOptions,
    indexed_columns: Vec<String>,
    /// Once it has been looked for.
    first_partition: Option<Option<String>>,
    has_snapshots: bool,
}

fn refuse_if(is_wrong: bool, why: impl std::fmt::Display) -> Result<()> {
    if is_wrong { Err(Error::invalid_argument(why)) } else { Ok(()) }
}

impl Draft {
    fn apply(&mut self, change: &SchemaChange) -> Result<()> {
        let about = |verb: &str, path: &[String], outcome: Result<()>| {
            outcome.context(|| format!("cannot {verb} column '{}'", path.join(".")))
        };
        match change {
            SchemaChange::SetOption { key, value } => self.set_option(key, value),
            SchemaChange::RemoveOption { key } => self.remove_option(key),
            SchemaChange::UpdateComment { comment } => {
                self.schema.comment = comment.clone();
                Ok(())
            }
            SchemaChange::AddColumn { field_names: path, data_type, comment, position } => {
                let position = position.as_ref().map(|position| &position.to);
                about("add", path, self.add(path, data_type, comment, position))
            }
            SchemaChange::RenameColumn { field_names: path, new_name } => {
                about("rename", path, self.rename(path, new_name))
            }
            SchemaChange::DropColumn { field_names: path } => {
                about("drop", path, self.remove(path))
            }
            SchemaChange::UpdateColumnType {
                field_names: path,
                new_data_type,
                keep_nullability,
            } => about("retype", path, self.retype(path, new_data_type, *keep_nullability)),
            SchemaChange::UpdateColumnNullability { field_names: path, new_nullability } => {
                about("change", path, self.set_nullable(path, *new_nullability))
            }
            SchemaChange::UpdateColumnComment { field_names: path, new_comment } => {
                about("comment on", path, self.set_comment(path, new_comment))
            }
            SchemaChange::UpdateColumnDefaultValue { field_names: path, new_default_value } => {
                let outcome = field_at(&mut self.columns, path).and_then(|field| {
                    field.default_value = new_default_value.clone();
                    default_value(field).map(drop)
                });
                about("change", path, outcome)
            }
            SchemaChange::UpdateColumnPosition { position } => {
                about("move", std::slice::from_ref(&position.field_name), self.reposition(position))
            }
            SchemaChange::DropPrimaryKey => {
                self.schema.primary_keys.clear();
                refuse_if(self.has_snapshots, "a table with snapshots cannot drop its primary key")
            }
        }
    }

    fn set_option(&mut self, key: &str, value: &str) -> Result<()> {
        let old = &mut self.old_options;
        old.insert("primary-key".into(), self.schema.primary_keys.join(","));
        old.insert("partition".into(), self.schema.partition_keys.join(","));
        refuse_if(key.eq_ignore_ascii_case("path"), "option 'path' cannot be changed")?;
        if self.has_snapshots || key == "type" {
            old.check_change(key, value)?;
        }
        if !(matches!(key, "primary-key" | "partition") && old.has_value(key, value)) {
            self.options.set(key.into(), value.into());
        }
        Ok(())
    }

    fn remove_option(&mut self, key: &str) -> Result<()> {
        let is_fixed = is_immutable(key)
            || key == "bucket"
            || (key == "clustering.columns"
                && self.old_options.contains_key("pk-clustering-override"));
        let why = format_args!("option '{key}' cannot be removed");
        refuse_if(key == "type" || (self.has_snapshots && is_fixed), why)?;
        let is_switch = matches!(
            key,
            "deletion-vectors.enabled"
                | "ignore-delete"
                | "ignore-update-before"
                | "data-evolution.nested-field.enabled"
        );
        if self.has_snapshots && is_switch {
            self.old_options.check_change(key, "false")?;
        }
        self.options.raw.remove(key);
        Ok(())
    }

    fn add(
        &mut self,
        path: &[String],
        data_type: &DataType,
        comment: &Option<String>,
        position: Option<&Position>,
    ) -> Result<()> {
        refuse_if(!data_type.nullable, "a new column cannot be NOT NULL")?;
        let is_nested = path.len() > 1;
        let has_directive = column_options::is_directive(comment.as_deref());
        refuse_if(is_nested && has_directive, "a nested field takes no directive")?;
        let precedes_partitions =
            self.old_options.value_or("add-column-before-partition", false)?;
        let TableSchema { highest_field_id, partition_keys, .. } = &mut self.schema;
        let (fields, name) = siblings(&mut self.columns, path)?;
        fields.check_free(name)?;
        let mut field = DataField::new(-1, name, data_type.clone());
        field.description = comment.clone();
        self.options.apply_directive(&mut field)?;
        visit_ids(std::slice::from_mut(&mut field), &mut |id| {
            *highest_field_id += 1;
            *id = *highest_field_id;
        });
        let next = (precedes_partitions && !is_nested).then(|| {
            self.first_partition.get_or_insert_with(|| fields.first_of(partition_keys)).clone()
        });
        let usual = next.flatten().map_or(Position::Last, Position::Before);
        fields.insert(field, position.unwrap_or(&usual))
    }

    fn rename(&mut self, path: &[String], new_name: &str) -> Result<()> {
        self.check_not_partition_or_indexed(path)?;
        let (fields, name) = siblings(&mut self.columns, path)?;
        fields.rename(name, new_name)?;
        if path.len() == 1 {
            refuse_if(holds_blobs(fields.get(new_name)?.kind()), "it holds BLOBs")?;
            let keys = self.schema.primary_keys.iter_mut();
            keys.filter(|key| *key == name).for_each(|key| *key = new_name.to_owned());
        }
        self.options.rename(path, new_name);
        Ok(())
    }

    fn remove(&mut self, path: &[String]) -> Result<()> {
        self.check_not_partition_or_indexed(path)?;
        self.check_not_key(path)?;
        let (fields, name) = siblings(&mut self.columns, path)?;
        fields.remove(name)?;
        refuse_if(fields.is_empty(), "it is the only field")?;
        if path.len() == 1 {
            self.options.forget(name);
        }
        Ok(())
    }

    fn retype(&mut self, path: &[String], new: &DataType, keeps_nullability: bool) -> Result<()> {
        self.check_not_partition_or_indexed(path)?;
        self.check_not_key(path)?;
        // Another type has another hash. Once old rows are compacted, filters would miss them.
        let is_hashed = self.has_snapshots && is_among(path, &self.options.raw.list("bucket-key"));
        refuse_if(is_hashed, "it is in 'bucket-key'")?;
        let is_ordering = self.has_snapshots && is_among(path, &self.ordering_columns());
        let allows_explicit = !self.old_options.value_or("disable-explicit-type-casting", false)?;
        let old = type_at(&mut self.columns, path)?;
        refuse_if(holds_blobs(&old.kind) || holds_blobs(&new.kind), "BLOB types are fixed")?;
        fields::check_cast(&old.kind, &new.kind, allows_explicit)?;
        let keeps_order = old.kind == new.kind || cast_keeps_values(&old.kind, &new.kind);
        refuse_if(
            is_ordering && !keeps_order,
            "it orders the versions of a key, and other ones could come last",
        )?;
        let forbids_nulls = old.nullable && !new.nullable && !keeps_nullability;
        refuse_if(forbids_nulls && !allows_explicit, "NOT NULL takes an explicit cast")?;
        old.kind = new.kind.clone();
        if let Ok(field) = field_at(&mut self.columns, path) {
            default_value(field)?;
        }
        if keeps_nullability { Ok(()) } else { self.set_nullable(path, new.nullable) }
    }

    fn set_nullable(&mut self, path: &[String], nullable: bool) -> Result<()> {
        const GUARD: &str = "alter-column-null-to-not-null.disabled";
        if nullable {
            self.check_not_key(path)?;
        }
        let is_guarded = self.old_options.value_or(GUARD, true)?;
        let data_type = type_at(&mut self.columns, path)?;
        refuse_if(
            is_guarded && data_type.nullable && !nullable,
            format_args!("it may hold nulls; NOT NULL needs '{GUARD}'='false' on the table"),
        )?;
        data_type.nullable = nullable;
        Ok(())
    }

    fn set_comment(&mut self, path: &[String], comment: &Option<String>) -> Result<()> {
        let is_directive = column_options::is_directive(comment.as_deref());
        refuse_if(is_directive, "only a new column takes a directive")?;
        field_at(&mut self.columns, path)?.description = comment.clone();
        Ok(())
    }

    fn reposition(&mut self, Move { field_name, to }: &Move) -> Result<()> {
        refuse_if(self.columns.is_at(field_name, to)?, "it would move onto itself")?;
        if self.schema.partition_keys.contains(field_name) {
            self.first_partition = None;
        }
        let field = self.columns.remove(field_name)?;
        self.columns.insert(field, to)
    }

    fn ordering_columns(&self) -> Vec<String> {
        let options = &self.options.raw;
        let groups = options
            .keys()
            .filter_map(|key| key.strip_prefix("fields.")?.strip_suffix(".sequence-group"));
        let of_groups = groups.flat_map(|names| names.split(',')).map(|name| name.trim().into());
        of_groups.chain(options.list("sequence.field")).collect()
    }

    fn check_not_key(&self, path: &[String]) -> Result<()> {
        refuse_if(is_among(path, &self.schema.primary_keys), "it is part of the primary key")
    }

    fn check_not_partition_or_indexed(&self, path: &[String]) -> Result<()> {
        refuse_if(is_among(path, &self.schema.partition_keys), "it is a partition column")?;
        refuse_if(is_among(path, &self.indexed_columns), "it has a primary-key index")
    }
}

fn is_among(path: &[String], columns: &[String]) -> bool {
    matches!(path, [name] if columns.contains(name))
}
