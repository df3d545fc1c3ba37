//! From a schema and a list of changes to the next schema, by the rules of Java's `SchemaManager`.

mod change;
mod column_options;
mod fields;

pub(crate) use change::{Move, Position, SchemaChange};
pub(super) use column_options::apply_directive;
use fields::{check_free, field_at, index_for, index_of, siblings, type_at};

use super::definition::{normalize_keys, visit_ids};
use crate::blob::holds_blobs;
use crate::error::{Error, Result, ResultExt};
use crate::meta::TableSchema;
use crate::options::{RawOptions, is_immutable};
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
    let schema = TableSchema { id, version, ..old.clone() };
    let mut draft = Draft { schema, old_options: &old.options, has_snapshots };
    changes.iter().try_for_each(|change| draft.apply(change))?;
    normalize_keys(&mut draft.schema)?;
    validate_new_schema(&draft.schema)?;
    Ok(draft.schema)
}

struct Draft<'a> {
    schema: TableSchema,
    /// They set the rules, so that a change cannot permit another in the same list.
    old_options: &'a RawOptions,
    has_snapshots: bool,
}

fn refuse_if(is_wrong: bool, why: impl std::fmt::Display) -> Result<()> {
    if is_wrong { Err(Error::invalid_argument(why)) } else { Ok(()) }
}

impl Draft<'_> {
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
                let outcome = field_at(&mut self.schema.fields, path).and_then(|field| {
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
        let mut old = self.old_options.clone();
        old.insert("primary-key".into(), self.schema.primary_keys.join(","));
        old.insert("partition".into(), self.schema.partition_keys.join(","));
        refuse_if(key.eq_ignore_ascii_case("path"), "option 'path' cannot be changed")?;
        if self.has_snapshots || key == "type" {
            old.check_change(key, value)?;
        }
        if !(matches!(key, "primary-key" | "partition") && old.has_value(key, value)) {
            self.schema.options.insert(key.into(), value.into());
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
        let is_switch =
            matches!(key, "deletion-vectors.enabled" | "ignore-delete" | "ignore-update-before");
        if self.has_snapshots && is_switch {
            self.old_options.check_change(key, "false")?;
        }
        self.schema.options.remove(key);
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
        let TableSchema { fields, options, highest_field_id, partition_keys, .. } =
            &mut self.schema;
        let (fields, name) = siblings(fields, path)?;
        check_free(fields, name)?;
        let mut field = DataField::new(-1, name, data_type.clone());
        field.description = comment.clone();
        apply_directive(&mut field, options)?;
        visit_ids(std::slice::from_mut(&mut field), &mut |id| {
            *highest_field_id += 1;
            *id = *highest_field_id;
        });
        let first_partition =
            (fields.iter().position(|field| partition_keys.contains(&field.name)))
                .filter(|_| precedes_partitions && !is_nested);
        let index = match position {
            Some(position) => index_for(fields, position)?,
            None => first_partition.unwrap_or(fields.len()),
        };
        fields.insert(index, field);
        Ok(())
    }

    fn rename(&mut self, path: &[String], new_name: &str) -> Result<()> {
        self.check_not_partition_or_indexed(path)?;
        let (fields, name) = siblings(&mut self.schema.fields, path)?;
        let index = index_of(fields, name)?;
        check_free(fields, new_name)?;
        fields[index].name = new_name.to_owned();
        if path.len() == 1 {
            refuse_if(holds_blobs(fields[index].kind()), "it holds BLOBs")?;
            let keys = self.schema.primary_keys.iter_mut();
            keys.filter(|key| *key == name).for_each(|key| *key = new_name.to_owned());
            column_options::rename(&mut self.schema.options, name, new_name);
        }
        Ok(())
    }

    fn remove(&mut self, path: &[String]) -> Result<()> {
        self.check_not_partition_or_indexed(path)?;
        self.check_not_key(path)?;
        let (fields, name) = siblings(&mut self.schema.fields, path)?;
        fields.remove(index_of(fields, name)?);
        refuse_if(fields.is_empty(), "it is the only field")?;
        if path.len() == 1 {
            column_options::forget(&mut self.schema.options, name);
        }
        Ok(())
    }

    fn retype(&mut self, path: &[String], new: &DataType, keeps_nullability: bool) -> Result<()> {
        self.check_not_partition_or_indexed(path)?;
        self.check_not_key(path)?;
        // Another type has another hash. Once old rows are compacted, filters would miss them.
        let is_hashed =
            self.has_snapshots && is_among(path, &self.schema.options.list("bucket-key"));
        refuse_if(is_hashed, "it is in 'bucket-key'")?;
        let allows_explicit = !self.old_options.value_or("disable-explicit-type-casting", false)?;
        let old = type_at(&mut self.schema.fields, path)?;
        refuse_if(holds_blobs(&old.kind) || holds_blobs(&new.kind), "BLOB types are fixed")?;
        fields::check_cast(&old.kind, &new.kind, allows_explicit)?;
        let forbids_nulls = old.nullable && !new.nullable && !keeps_nullability;
        refuse_if(forbids_nulls && !allows_explicit, "NOT NULL takes an explicit cast")?;
        old.kind = new.kind.clone();
        if let Ok(field) = field_at(&mut self.schema.fields, path) {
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
        let data_type = type_at(&mut self.schema.fields, path)?;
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
        field_at(&mut self.schema.fields, path)?.description = comment.clone();
        Ok(())
    }

    fn reposition(&mut self, Move { field_name, to }: &Move) -> Result<()> {
        let fields = &mut self.schema.fields;
        let from = index_of(fields, field_name)?;
        let is_in_place = match to {
            Position::First => from == 0,
            Position::Last => from + 1 == fields.len(),
            Position::Before(other) | Position::After(other) => other == field_name,
        };
        refuse_if(is_in_place, "it would move onto itself")?;
        let field = fields.remove(from);
        fields.insert(index_for(fields, to)?, field);
        Ok(())
    }

    fn check_not_key(&self, path: &[String]) -> Result<()> {
        refuse_if(is_among(path, &self.schema.primary_keys), "it is part of the primary key")
    }

    fn check_not_partition_or_indexed(&self, path: &[String]) -> Result<()> {
        refuse_if(is_among(path, &self.schema.partition_keys), "it is a partition column")?;
        let mut lists = (self.old_options.keys())
            .filter(|key| key.starts_with("pk-") && key.ends_with(".index.columns"));
        let is_indexed = lists.any(|key| is_among(path, &self.old_options.list(key)));
        refuse_if(is_indexed, "it has a primary-key index")
    }
}

fn is_among(path: &[String], columns: &[String]) -> bool {
    matches!(path, [name] if columns.contains(name))
}
