//! The options of the partial-update and aggregation merge engines.

use std::collections::BTreeMap;

use super::RawOptions;
use crate::error::{Error, Result};

const FIELD_PREFIX: &str = "fields.";

/// What `nested_update` and `nested_partial_update` do with a row whose nested key has a null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum NullKeyStrategy {
    #[default]
    Merge,
    Ignore,
    Error,
}

/// The `fields.<name>.*` options of one column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FieldMergeOptions {
    pub(crate) function: Option<String>,
    pub(crate) ignore_retract: bool,
    pub(crate) distinct: bool,
    pub(crate) delimiter: Option<String>,
    pub(crate) nested_key: Vec<String>,
    pub(crate) nested_sequence: Vec<String>,
    pub(crate) null_key_strategy: Option<NullKeyStrategy>,
    pub(crate) count_limit: Option<usize>,
    pub(crate) time_field: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct SequenceGroup {
    /// The columns that say which version is newer.
    pub(crate) ordering: Vec<String>,
    pub(crate) members: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MergeOptions {
    fields: BTreeMap<String, FieldMergeOptions>,
    default_function: Option<String>,
    pub(crate) sequence_groups: Vec<SequenceGroup>,
    pub(crate) aggregation_removes_on_delete: bool,
    pub(crate) partial_update_removes_on_delete: bool,
    /// Ordering columns of the sequence groups whose deletes remove the whole row.
    pub(crate) removing_sequence_fields: Vec<String>,
}

impl MergeOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let mut options = Self {
            default_function: raw
                .text("fields.default-aggregate-function")
                .map(|name| name.trim().to_owned()),
            aggregation_removes_on_delete: raw
                .value_or("aggregation.remove-record-on-delete", false)?,
            partial_update_removes_on_delete: raw
                .value_or("partial-update.remove-record-on-delete", false)?,
            removing_sequence_fields: raw.list("partial-update.remove-record-on-sequence-group"),
            ..Self::default()
        };
        for key in raw.keys() {
            let parts = key.strip_prefix(FIELD_PREFIX).and_then(|rest| rest.rsplit_once('.'));
            if let Some((column, setting)) = parts {
                options.parse_field_option(raw, key, column, setting)?;
            }
        }
        // Other features have options with this prefix too.
        options.fields.retain(|_, field| *field != FieldMergeOptions::default());
        Ok(options)
    }

    fn parse_field_option(
        &mut self,
        raw: &RawOptions,
        key: &str,
        column: &str,
        setting: &str,
    ) -> Result<()> {
        if setting == "sequence-group" {
            let ordering = column.split(',').map(|name| name.trim().to_owned()).collect();
            self.sequence_groups.push(SequenceGroup { ordering, members: raw.list(key) });
            return Ok(());
        }
        let strategies = [
            ("merge", NullKeyStrategy::Merge),
            ("ignore", NullKeyStrategy::Ignore),
            ("error", NullKeyStrategy::Error),
        ];
        let name = || raw.text(key).map(|name| name.trim().to_owned());
        let field = self.fields.entry(column.to_owned()).or_default();
        match setting {
            "aggregate-function" => field.function = name(),
            "ignore-retract" => field.ignore_retract = raw.value_or(key, false)?,
            "distinct" => field.distinct = raw.value_or(key, false)?,
            "list-agg-delimiter" => field.delimiter = raw.text(key).map(str::to_owned),
            "nested-key" => field.nested_key = raw.list(key),
            "nested-sequence-field" => field.nested_sequence = raw.list(key),
            "nested-key-null-strategy" => field.null_key_strategy = raw.choice(key, &strategies)?,
            "count-limit" => {
                field.count_limit = raw.value::<i32>(key)?.map(|limit| limit.max(0) as usize);
            }
            "ts-field" => field.time_field = name(),
            _ => {}
        }
        Ok(())
    }

    /// With the default aggregate function filled in.
    pub(crate) fn of_field(&self, name: &str) -> FieldMergeOptions {
        let mut field = self.fields.get(name).cloned().unwrap_or_default();
        field.function = field.function.or_else(|| self.default_function.clone());
        field
    }

    /// The error for two options that exclude each other.
    pub(crate) fn conflict(one: &str, other: &str) -> Error {
        Error::invalid_argument(format_args!("options '{one}' and '{other}' cannot both be set"))
    }
}
