//! With `blob-compaction.enabled`, neighbouring and overlapping blob files of a column become one.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use crate::compact::{File, carried};
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::meta::{CommitMessage, DataFileMeta, FieldGroup};
use crate::options::Tuning;
use crate::read::BucketFiles;
use crate::store::Change;
use crate::store::FileStore;
use crate::types::DataField;

/// All that planning needs of a blob file.
pub(super) struct BlobSketch {
    field_id: i32,
    row_ids: Range<u64>,
    size: u64,
}

impl BlobSketch {
    /// `None` if the file is to stay as it is.
    pub(super) fn of(store: &FileStore, file: &DataFileMeta) -> Result<Option<Self>> {
        if !store.options().blob.compacts_files {
            return Ok(None);
        }
        let (row_ids, size) = (file.row_ids()?, file.file_size);
        // A merged file is as new as its newest input, and would hide the frames that lie between.
        let has_frames =
            |field: &DataField| store.options().raw.list("video-frame-field").contains(&field.name);
        let field = column_of(store, file)?.filter(|field| !file.is_video() && !has_frames(field));
        Ok(field.map(|field| Self { field_id: field.id, row_ids, size }))
    }
}

/// `None` if it has been dropped.
fn column_of<'a>(store: &'a FileStore, file: &DataFileMeta) -> Result<Option<&'a DataField>> {
    let schema = store.schema_by_id(file.schema_id)?;
    let [id] = file.written_fields(&schema)?.column_ids()[..] else {
        let name = &file.file_name;
        return Err(Error::corrupt(format_args!("{name} is not said to hold exactly one column")));
    };
    Ok(store.schema().field_by_id(id).filter(|field| store.is_in_blob_file(field)))
}

/// The rows that have a blob file, for each column, dropped ones too.
pub(super) struct Coverage(Vec<RowRanges>);

impl Coverage {
    pub(super) fn new(by_column: HashMap<i32, Vec<Range<u64>>>) -> Self {
        Self(by_column.into_values().map(RowRanges::union_of).collect())
    }

    /// Java cannot read a group in which a column has files for only some of the rows.
    pub(super) fn is_even(&self, row_ids: Range<u64>) -> bool {
        let is_partial = |rows: &RowRanges| {
            rows.overlaps(row_ids.clone()) && rows.gaps_within(row_ids.clone()).next().is_some()
        };
        !self.0.iter().any(is_partial)
    }
}

/// Files to merge, by their places among the sketches.
pub(super) struct BlobBin {
    /// The field group that they will lie in.
    pub(super) group: Range<u64>,
    pub(super) files: Vec<usize>,
}

/// `groups` are the ascending row ids of the field groups as they are after the compaction.
pub(super) fn fill(files: &[BlobSketch], groups: &[Range<u64>], target_size: u64) -> Vec<BlobBin> {
    let group_of =
        |place: &usize| groups.partition_point(|of| of.end <= files[*place].row_ids.start);
    let column_in_group = |place: &usize| (group_of(place), files[*place].field_id);
    let mut places: Vec<usize> = (0..files.len()).collect();
    places.sort_by_cached_key(|place| (column_in_group(place), files[*place].row_ids.start));
    let mut bins = Vec::new();
    for places in places.chunk_by(|a, b| column_in_group(a) == column_in_group(b)) {
        let Some(group) = groups.get(group_of(&places[0])) else { continue };
        let (mut open, mut size, mut end) = (Vec::new(), 0_u64, 0);
        let mut close = |open: &mut Vec<usize>| {
            let files = std::mem::take(open);
            bins.extend((files.len() > 1).then(|| BlobBin { group: group.clone(), files }));
        };
        for (index, place) in places.iter().enumerate() {
            let file = &files[*place];
            let next = places.get(index + 1).map(|next| files[*next].row_ids.start);
            let is_done = file.size >= target_size && next.is_none_or(|at| at >= file.row_ids.end);
            // Files that overlap are never parted, since the newer may defer to the older.
            let start = file.row_ids.start;
            if start > end || (start == end && (is_done || size >= target_size)) {
                close(&mut open);
                size = 0;
            }
            open.push(*place);
            (size, end) = (size.saturating_add(file.size), end.max(file.row_ids.end));
        }
        close(&mut open);
    }
    bins
}

/// Copies the newest payload of each row, chunk by chunk.
pub(super) fn rewrite(store: &Arc<FileStore>, input: &CommitMessage) -> Result<CommitMessage> {
    let (partition, files) = (&input.partition, &input.data.new_files);
    let (mut field, groups) = contiguous_column(store, files)?;
    carried::check_inputs(store, files, std::slice::from_ref(&field))?;
    field.data_type.nullable = true;
    let narrow =
        store.with(Change::Tuning(Tuning::JoinBlobFiles)).with(Change::Columns(vec![field]));
    let reader = BucketFiles::new(store.clone(), partition, 0)?;
    super::rewrite::copy_groups(input, groups, &reader, &narrow, None)
}

/// The column, and at least one group of overlapping files.
fn contiguous_column(store: &FileStore, files: &[File]) -> Result<(DataField, Vec<FieldGroup>)> {
    let columns = files.iter().map(|file| column_of(store, file)).collect::<Result<Vec<_>>>()?;
    let groups = FieldGroup::gather(files.iter().cloned())?;
    let touch = |pair: &[FieldGroup]| pair[0].row_ids.end == pair[1].row_ids.start;
    match &columns[..] {
        [Some(field), others @ ..]
            if others.iter().all(|other| *other == Some(*field))
                && !groups.is_empty()
                && groups.windows(2).all(touch) =>
        {
            Ok(((*field).clone(), groups))
        }
        _ => Err(Error::invalid_argument(
            "a compaction task needs blob files of one column with contiguous row ids",
        )),
    }
}
