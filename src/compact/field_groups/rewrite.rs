//! Writing the rows of some field groups to one file, and their vectors to files beside it.

use std::sync::Arc;

use ahash::HashMap;

use crate::compact::{File, carried};
use crate::error::{Error, Result};
use crate::meta::{CommitMessage, FieldGroup, Increment};
use crate::options::IndexUpdateAction;
use crate::options::Tuning;
use crate::read::{BucketFiles, winning_files};
use crate::store::Change;
use crate::store::FileStore;
use crate::types::DataField;
use crate::write::{DataFileWriter, FileRole, place_at};

/// Deleted rows are written too; the commit moves their vectors. BLOB files stay as they are.
pub(super) fn rewrite(store: &Arc<FileStore>, input: &CommitMessage) -> Result<CommitMessage> {
    let (partition, files) = (&input.partition, &input.data.new_files);
    let groups = contiguous_groups(files)?;
    let fields = normal_columns(store);
    carried::check_inputs(store, files, &fields)?;
    let column_sequences = column_sequences(store, files)?;
    let narrow =
        store.with(Change::Tuning(Tuning::UnlimitedFiles)).with(Change::Columns(fields.clone()));
    let wanted: Vec<File> =
        groups.iter().flat_map(|of| winning_files(store, of, &fields)).collect();
    let reader = BucketFiles::new(store.clone(), partition, 0)?.fetching_ahead(&wanted);
    copy_groups(input, groups, &reader, &narrow, column_sequences)
}

/// Writes the columns of `narrow` into files that take the place of the task's, at the same rows.
pub(super) fn copy_groups(
    input: &CommitMessage,
    groups: Vec<FieldGroup>,
    reader: &BucketFiles,
    narrow: &Arc<FileStore>,
    column_sequences: Option<HashMap<i32, i64>>,
) -> Result<CommitMessage> {
    let (partition, files) = (&input.partition, &input.data.new_files);
    let mut output = DataFileWriter::new(narrow, partition, 0, FileRole::Compacted { level: 0 })?;
    let first_row_id = groups[0].row_ids.start as i64;
    for group in groups {
        let (expected, mut read) = (group.rows(), 0);
        for rows in reader.group_rows(group, &narrow.schema().fields, None, None) {
            let (_, batch) = rows?;
            output.write(&batch)?;
            read += batch.rows as u64;
        }
        carried::check_row_count(read, expected)?;
    }
    let mut new_files = output.finish()?;
    place_at(&mut new_files, first_row_id);
    for file in new_files.iter_mut().map(Arc::make_mut) {
        (file.min_sequence_number, file.max_sequence_number) = sequence_range(files);
        let Some(changed) = &column_sequences else { continue };
        let ids = file.written_fields(&*narrow.schema_by_id(file.schema_id)?)?.column_ids();
        let numbers =
            Vec::from_iter(ids.iter().map(|id| *changed.get(id).unwrap_or(&newest(files))));
        let differ = numbers.iter().any(|number| *number != file.max_sequence_number);
        file.write_cols_sequences = differ.then_some(numbers);
    }
    let compact = Increment { new_files, deleted_files: files.clone(), ..Increment::default() };
    Ok(CommitMessage { data: Increment::default(), compact, ..input.clone() })
}

/// At least one.
fn contiguous_groups(files: &[File]) -> Result<Vec<FieldGroup>> {
    if files.iter().all(|file| !file.is_blob() && file.first_row_id.is_some()) {
        let groups = FieldGroup::gather(files.iter().cloned())?;
        let touch = |pair: &[FieldGroup]| pair[0].row_ids.end == pair[1].row_ids.start;
        let is_whole = |group: &FieldGroup| group.anchor().is_some();
        if !groups.is_empty() && groups.iter().all(is_whole) && groups.windows(2).all(touch) {
            return Ok(groups);
        }
    }
    Err(Error::invalid_argument("a compaction task needs normal files with contiguous row ids"))
}

fn normal_columns(store: &FileStore) -> Vec<DataField> {
    store.schema().fields.iter().filter(|field| !store.is_in_blob_file(field)).cloned().collect()
}

fn sequence_range(files: &[File]) -> (i64, i64) {
    (files.iter().map(|file| file.min_sequence_number).fold(i64::MAX, i64::min), newest(files))
}

fn newest(files: &[File]) -> i64 {
    files.iter().map(|file| file.max_sequence_number).fold(i64::MIN, i64::max)
}

/// When each column last changed, by its id, if that is to be recorded.
fn column_sequences(store: &FileStore, files: &[File]) -> Result<Option<HashMap<i32, i64>>> {
    if store.options().evolution.index_update_action != IndexUpdateAction::Ignore {
        return Ok(None);
    }
    let mut changed: HashMap<i32, i64> = HashMap::default();
    for file in files {
        let schema = store.schema_by_id(file.schema_id)?;
        let written = file.written_fields(&schema)?;
        let mut ids = written.column_ids();
        ids.retain(|id| schema.field_by_id(*id).is_some());
        let own = file
            .write_cols_sequences
            .as_ref()
            .filter(|own| own.len() == ids.len() && written.partial_columns().next().is_none());
        for (place, id) in ids.into_iter().enumerate() {
            let number = own.map_or(file.max_sequence_number, |own| own[place]);
            changed.entry(id).and_modify(|known| *known = number.max(*known)).or_insert(number);
        }
    }
    Ok(Some(changed))
}
