//! The time that a partition's values stand for.

use chrono::NaiveDateTime;

use super::FileStore;
use super::time_format::TimeFormat;
use crate::error::{Error, Result};

use crate::types::text::format_legacy;
use crate::types::{BinaryRow, DataField};

pub(crate) struct PartitionTime<'a> {
    fields: &'a [DataField],
    pattern: String,
    format: TimeFormat,
}

impl<'a> PartitionTime<'a> {
    pub(crate) fn new(store: &'a FileStore) -> Result<Self> {
        let (fields, options) = (store.partition_fields(), &store.options().retention.partitions);
        let first_column = || fields.iter().take(1).map(|f| format!("${}", f.name)).collect();
        Ok(Self {
            fields,
            pattern: options.timestamp_pattern.clone().unwrap_or_else(first_column),
            format: TimeFormat::new(options.timestamp_formatter.as_deref())?,
        })
    }

    /// `None` if a value is null or they do not spell a time.
    pub(crate) fn of(&self, partition: &BinaryRow) -> Result<Option<NaiveDateTime>> {
        let values = partition.values(self.fields)?;
        let (mut text, mut rest) = (String::new(), self.pattern.as_str());
        while let Some((literal, after)) = rest.split_once('$') {
            text.push_str(literal);
            let named =
                self.fields.iter().zip(&values).filter(|(f, _)| after.starts_with(&*f.name));
            rest = match named.max_by_key(|(field, _)| field.name.len()) {
                Some((_, value)) if value.is_null() => return Ok(None),
                Some((field, value)) => {
                    text.push_str(&format_legacy(value, field.kind())?);
                    &after[field.name.len()..]
                }
                None => {
                    text.push('$');
                    after
                }
            };
        }
        Ok(self.format.parse(&(text + rest)))
    }
}

/// Only if the table demands that its partitions are times.
pub(crate) fn check_partition_times<'a>(
    store: &FileStore,
    partitions: impl IntoIterator<Item = &'a BinaryRow>,
) -> Result<()> {
    let options = &store.options().retention.partitions;
    let is_described = options.timestamp_pattern.is_some() || options.timestamp_formatter.is_some();
    if !options.timestamp_is_required || !is_described || store.partition_fields().is_empty() {
        return Ok(());
    }
    let time = PartitionTime::new(store)?;
    for partition in partitions {
        if time.of(partition)?.is_none() {
            return Err(Error::invalid_argument(format_args!(
                "partition {} is not a time, as 'partition.timestamp-format.strict' demands",
                store.paths().partition_names().directory(partition)?
            )));
        }
    }
    Ok(())
}
