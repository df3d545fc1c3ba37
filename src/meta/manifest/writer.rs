//! Encodes one manifest and gathers the summary that its list will hold.

use std::ops::RangeInclusive;

use super::records::RecordsWriter;
use super::{ManifestFileMeta, NewerFields, entry, schemas};
use crate::error::Result;
use crate::format::avro::Compression;
use crate::meta::{FileKind, ManifestEntry, SimpleStats};
use crate::types::{BinaryRow, DataField, Datum};

pub(super) struct ManifestWriter<'a, 'e> {
    records: RecordsWriter<'a>,
    partition_fields: &'a [DataField],
    with_field_ids: bool,
    entries: Vec<&'e ManifestEntry>,
}

impl<'a, 'e> ManifestWriter<'a, 'e> {
    pub(super) fn new(
        partition_fields: &'a [DataField],
        with_field_ids: bool,
        codec: Compression,
        newer: &'a NewerFields,
    ) -> Result<Self> {
        let records = RecordsWriter::new(&schemas::entry(with_field_ids), codec, newer)?;
        Ok(Self { records, partition_fields, with_field_ids, entries: Vec::new() })
    }

    pub(super) fn push(&mut self, entry: &'e ManifestEntry) -> Result<()> {
        self.entries.push(entry);
        self.records.push(|out| entry::encode(entry, self.with_field_ids, out))
    }

    pub(super) fn file_size(&self) -> u64 {
        self.records.file_size()
    }

    /// The file's content, and its summary without name and size.
    pub(super) fn finish(self) -> Result<(Vec<u8>, ManifestFileMeta)> {
        let entries = || self.entries.iter();
        let count = |kind| entries().filter(|entry| entry.kind == kind).count() as u64;
        let row_ids: Option<Vec<[i64; 2]>> = entries()
            .map(|entry| {
                let first = entry.file.first_row_id?;
                Some([first, first.checked_add(entry.file.row_count as i64 - 1)?])
            })
            .collect();
        let summary = ManifestFileMeta {
            file_name: String::new(),
            file_size: 0,
            added_files: count(FileKind::Add),
            deleted_files: count(FileKind::Delete),
            partition_stats: self.partition_stats()?,
            schema_id: entries().map(|entry| entry.file.schema_id).max().unwrap_or(0),
            buckets: bounds(entries().map(|entry| entry.bucket)),
            levels: bounds(entries().map(|entry| entry.file.level)),
            row_ids: row_ids.and_then(|ids| bounds(ids.iter().flatten().copied())),
            total_buckets: None,
            extra_files: None,
        };
        Ok((self.records.finish()?, summary))
    }

    fn partition_stats(&self) -> Result<SimpleStats> {
        let (mut min, mut max, mut null_counts) = (Vec::new(), Vec::new(), Vec::new());
        for (index, field) in self.partition_fields.iter().enumerate() {
            let values = self.entries.iter().map(|e| e.partition.view().get(index, field.kind()));
            let mut values = values.collect::<Result<Vec<_>>>()?;
            values.retain(|value| !value.is_null());
            null_counts.push(Some((self.entries.len() - values.len()) as i64));
            values.retain(|_| !field.kind().is_nested());
            min.push(values.iter().min().cloned().unwrap_or(Datum::Null));
            max.push(values.into_iter().max().unwrap_or(Datum::Null));
        }
        let [min, max] = [min, max].map(|row| BinaryRow::from_values(self.partition_fields, &row));
        Ok(SimpleStats::new(&min, &max, &null_counts))
    }
}

fn bounds<T: Ord>(values: impl Iterator<Item = T> + Clone) -> Option<RangeInclusive<T>> {
    Some(values.clone().min()?..=values.max()?)
}
