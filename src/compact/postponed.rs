//! Moves the rows of a partition's `bucket-postpone` into real buckets.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Int8Array, RecordBatch};

use super::bucket::{Bucket, names};
use super::{File, in_writer};
use crate::blob::managed_columns;
use crate::commit::BATCH_IDENTIFIER;
use crate::error::{Error, Result};
use crate::merge::KeyValueBatch;
use crate::meta::{CommitMessage, Increment, POSTPONE_BUCKET, Stamp};
use crate::options::{PostponedBucketOptions, Tuning};
use crate::store::{Change, FileStore};
use crate::types::{DataField, arrow_schema, system_fields};
use crate::write::{TableWrite, WriteSpec, remove_data_file};

/// A partition keeps the number of buckets that it has.
pub(crate) fn bucket_count(
    store: &FileStore,
    waiting: &[File],
    present: Option<i32>,
) -> Result<i32> {
    if let Some(known) = present.filter(|count| *count > 0) {
        return Ok(known);
    }
    let needed = |amount: fn(&File) -> u64, each: u64| {
        waiting.iter().map(amount).fold(0, u64::saturating_add).div_ceil(each).max(1)
    };
    let count = match store.options().compaction.postponed {
        PostponedBucketOptions::Count(count) => return Ok(count),
        PostponedBucketOptions::RowsEach(rows) => needed(|file| file.row_count, rows),
        PostponedBucketOptions::BytesEach(bytes) => needed(|file| file.file_size, bytes),
    };
    count.try_into().map_err(|_| {
        Error::invalid_argument(format_args!(
            "the 'postpone.target-*' options ask for {count} buckets"
        ))
    })
}

/// Writes the rows again, as to a table with fixed buckets. The messages are all compaction.
pub(super) fn place(
    waiting: &Bucket,
    input: &CommitMessage,
    full: bool,
) -> Result<Vec<CommitMessage>> {
    waiting.check_can_be_rewritten()?;
    let placing =
        Tuning::PlacePostponed { buckets: input.total_buckets.unwrap_or(1), compacts_fully: full };
    // Stored retractions hold no BLOB, even in a NOT NULL column.
    let mut fields = waiting.store.schema().fields.clone();
    for place in managed_columns(&fields, &waiting.store.options().blob) {
        fields[place].data_type.nullable = true;
    }
    let store = waiting.store.with(Change::Tuning(placing)).with(Change::Columns(fields));
    let spec = WriteSpec {
        compactors: Some(in_writer(&store, true)),
        keeps_descriptors: true,
        ..WriteSpec::default()
    };
    let mut writer = TableWrite::new(store.clone(), spec)?;
    let (reader, fields) =
        (waiting.reader()?.fetching_ahead(&waiting.files), &store.schema().fields);
    for file in in_writing_order(&waiting.files) {
        for rows in reader.key_values(&file, fields, None) {
            writer.write(&with_kinds(rows?.1, fields)?)?;
        }
    }
    let written = writer.prepare_commit(BATCH_IDENTIFIER)?;
    let mut messages: Vec<_> = written.into_iter().map(|one| as_compaction(&store, one)).collect();
    let mut emptied =
        CommitMessage::new(input.partition.clone(), POSTPONE_BUCKET, Some(POSTPONE_BUCKET));
    emptied.compact.deleted_files = waiting.files.clone();
    messages.push(emptied);
    Ok(messages)
}

/// The library's own files are in the order of their commits, which no clock can upset. Others
/// go by creation time, and among one writer's files by the counter that ends their names.
fn in_writing_order(files: &[File]) -> Vec<File> {
    if files.iter().all(|file| Stamp::of(&file.file_name).is_some()) {
        return files.to_vec();
    }
    let writer_and_counter = |file: &File| {
        let (writer, rest) = file.file_name.rsplit_once('-').unwrap_or_default();
        (writer.to_owned(), rest.split('.').next().and_then(|digits| digits.parse::<u64>().ok()))
    };
    // Times are in milliseconds, so ties are common: those keep the order of the commits.
    let mut first_seen = HashMap::new();
    let key = |(index, file): (usize, &File)| {
        let (writer, counter) = writer_and_counter(file);
        ((file.creation_time, *first_seen.entry(writer).or_insert(index), counter), file.clone())
    };
    let mut keyed: Vec<_> = files.iter().enumerate().map(key).collect();
    keyed.sort_by_key(|(key, _)| *key);
    keyed.into_iter().map(|(_, file)| file).collect()
}

fn with_kinds(rows: KeyValueBatch, fields: &[DataField]) -> Result<RecordBatch> {
    let mut columns = rows.columns;
    columns.push(Arc::new(Int8Array::new(rows.kinds, None)));
    let schema = arrow_schema(&[fields, &[system_fields::value_kind()]].concat());
    Ok(RecordBatch::try_new(schema, columns)?)
}

/// The rows are not new to the table, so their files must not be committed as appended.
fn as_compaction(store: &FileStore, mut message: CommitMessage) -> CommitMessage {
    let Increment { new_files: written, changelog_files, .. } = std::mem::take(&mut message.data);
    let changes = &mut message.compact;
    let written_names = names(&written);
    let is_written = |file: &mut File| written_names.contains(file.file_name.as_str());
    let consumed: Vec<File> = changes.deleted_files.extract_if(.., is_written).collect();
    let (consumed_names, moved) = (names(&consumed), names(&changes.new_files));
    for file in consumed.iter().filter(|file| !moved.contains(file.file_name.as_str())) {
        remove_data_file(store, &message.partition, message.bucket, file);
    }
    let untouched = written.iter().filter(|file| !consumed_names.contains(file.file_name.as_str()));
    changes.new_files.extend(untouched.cloned());
    changes.changelog_files.extend(changelog_files);
    message
}
