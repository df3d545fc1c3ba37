//! Units of reading, and the plans that list them.

use std::sync::Arc;

use super::file_set::FileSet;
use super::split_files::SplitFiles;
use super::{FormatSplit, ListingSplit};
use super::{Part, Ranking};
use crate::error::Error;
use crate::meta::{DataFileMeta, DeletionFile, FieldGroup};
use crate::store::realtime::Ticket;
use crate::types::BinaryRow;
use crate::version::Listed;

#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    /// `None` if no snapshot was scanned.
    pub(crate) snapshot_id: Option<i64>,
    /// That of the snapshot, which may be later than the table handle's.
    pub(crate) schema_id: Option<i64>,
    pub(crate) watermark: Option<i64>,
    pub(crate) splits: Vec<Split>,
    /// Only batch scans of the latest snapshot have one.
    pub(crate) view: Option<Arc<super::ReadView>>,
    /// The scan's filter may reject some rows of the splits.
    pub(crate) needs_row_filter: bool,
}

impl Plan {
    /// How many rows match the scan's filter, if the metadata tells.
    pub(crate) fn exact_row_count(&self) -> Option<u64> {
        let add = |sum: u64, split: &Split| sum.checked_add(split.exact_row_count()?);
        let is_known = !self.needs_row_filter || self.splits.is_empty();
        is_known.then(|| self.splits.iter().try_fold(0, add)).flatten()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Split {
    Data(Arc<DataSplit>),
    Diff(Arc<DiffSplit>),
    Listing(Arc<ListingSplit>),
    Format(Arc<FormatSplit>),
    Branch(Arc<BranchSplit>),
    Realtime(Arc<RealtimeSplit>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DataSplit {
    pub(crate) snapshot_id: i64,
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    pub(crate) bucket_path: String,
    pub(crate) total_buckets: Option<i32>,
    pub(crate) data: SplitFiles,
    /// `None` is all rows.
    pub(crate) selection: Option<super::RowSelection>,
    /// Set in a piece of a divided split that has only some rows of its files.
    pub(crate) part: Option<Part>,
    /// The files hold changes: read them in order without merging, and keep retractions.
    pub(crate) is_streaming: bool,
    /// Java's flag that the files need no merge. Java also sets it for key-value files that do not
    /// record their `delete_row_count`, and which may therefore hold retractions.
    pub(crate) raw_convertible: bool,
}

/// The changes between two states of a bucket: Java's `IncrementalSplit`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DiffSplit {
    pub(crate) snapshot_id: i64,
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    pub(crate) total_buckets: i32,
    pub(crate) before: FileSet,
    pub(crate) after: FileSet,
    /// An overwrite in a stream: all merged rows of `before` are retracted, then those of `after`
    /// are inserted. Otherwise only the rows that differ are returned.
    pub(crate) is_streaming: bool,
}

impl DataSplit {
    pub(crate) fn with_files(&self, files: FileSet) -> Self {
        Self {
            partition: self.partition.clone(),
            bucket_path: self.bucket_path.clone(),
            data: files.into(),
            selection: self.selection.clone(),
            part: self.part.clone(),
            ..*self
        }
    }

    /// Whether the split's rows are exactly those of its files, less the deleted positions.
    pub(crate) fn is_raw(&self) -> bool {
        let only_inserts = |file: &Arc<DataFileMeta>| {
            let is_change = self.is_streaming && file.min_key != BinaryRow::EMPTY;
            !is_change && !file.admits_retractions()
        };
        self.raw_convertible
            && self.selection.is_none()
            && self.part.is_none()
            && match self.data.as_encoded() {
                Some((files, _)) => !files.iter().any(|file| file.admits_retractions),
                None => self.data.files.iter().all(only_inserts),
            }
    }

    pub(crate) fn ranking(&self) -> Option<&Ranking> {
        self.selection.as_ref()?.ranking.as_ref()
    }

    /// With data evolution, the files of a group hold the same rows.
    fn rows_of_groups(&self) -> Option<u64> {
        let groups = FieldGroup::gather(self.data.files.iter().cloned()).ok()?;
        let mut deleted = self.data.iter().filter_map(|(_, deletion)| Some(deletion?.cardinality));
        let Some(selection) = &self.selection else {
            let rows = groups.iter().map(FieldGroup::rows).sum();
            return deleted.try_fold(rows, |rows: u64, deleted| rows.checked_sub(deleted?));
        };
        match &selection.ranking {
            Some(Ranking::Found(hits)) => {
                return deleted.next().is_none().then_some(hits.len() as u64);
            }
            Some(Ranking::Due(..)) => return None,
            None => {}
        }
        let selected = groups.into_iter().flat_map(|group| selection.row_ids.within(group.row_ids));
        deleted.next().is_none().then(|| selected.map(|ids| ids.end - ids.start).sum())
    }
}

/// The rows that a deletion vector leaves of a file, if that is recorded.
pub(super) fn live_rows(stored: u64, deletion: Option<&DeletionFile>) -> Option<u64> {
    stored.checked_sub(deletion.map_or(Some(0), |deletion| deletion.cardinality)?)
}

fn all_live_rows(files: &[impl Listed], deletions: Option<&[Option<DeletionFile>]>) -> Option<u64> {
    let deletion = |place: usize| deletions?.get(place)?.as_ref();
    let mut files = files.iter().enumerate();
    files.try_fold(0_u64, |sum, (place, file)| {
        sum.checked_add(live_rows(file.row_count(), deletion(place))?)
    })
}

static NO_PARTITION: BinaryRow = BinaryRow::EMPTY;

impl Split {
    pub(crate) fn of_another_table() -> Error {
        Error::invalid_argument("the split was planned for another kind of table")
    }

    /// Without the mark of its branch.
    pub(crate) fn plain(&self) -> &Self {
        if let Self::Branch(of) = self { &of.split } else { self }
    }

    pub(crate) fn as_raw(&self) -> Option<&DataSplit> {
        match self {
            Self::Data(split) if split.is_raw() => Some(split),
            _ => None,
        }
    }

    /// How many rows an unfiltered read returns, if the metadata tells.
    pub(crate) fn exact_row_count(&self) -> Option<u64> {
        if let Self::Branch(of) = self {
            return of.split.exact_row_count();
        }
        if let Self::Data(split) = self
            && split.part.is_none()
            && split.data.as_encoded().is_none()
            && !split.is_raw()
            && split.data.files.first()?.first_row_id.is_some()
        {
            return split.rows_of_groups();
        }
        let data = &self.as_raw()?.data;
        match data.as_encoded() {
            Some((files, deletions)) => all_live_rows(files, deletions),
            None => all_live_rows(&data.files, data.deletion_files.as_deref()),
        }
    }

    pub(crate) fn partition(&self) -> &BinaryRow {
        match self {
            Self::Data(split) => &split.partition,
            Self::Diff(split) => &split.partition,
            Self::Format(split) => &split.partition,
            Self::Branch(of) => of.split.partition(),
            Self::Realtime(split) => &split.partition,
            Self::Listing(_) => &NO_PARTITION,
        }
    }

    pub(crate) fn bucket(&self) -> i32 {
        match self {
            Self::Data(split) => split.bucket,
            Self::Diff(split) => split.bucket,
            Self::Branch(of) => of.split.bucket(),
            Self::Realtime(split) => split.bucket,
            Self::Listing(_) | Self::Format(_) => 0,
        }
    }

    pub(crate) fn snapshot_id(&self) -> i64 {
        match self {
            Self::Data(split) => split.snapshot_id,
            Self::Diff(split) => split.snapshot_id,
            Self::Branch(of) => of.split.snapshot_id(),
            Self::Realtime(split) => split.snapshot_id,
            Self::Listing(split) => split.snapshot_id.unwrap_or(0),
            Self::Format(_) => 0,
        }
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Arc<DataFileMeta>> {
        let (before, after) = match self.plain() {
            Self::Data(split) => (&[][..], &split.data.files[..]),
            Self::Diff(split) => (&split.before.files[..], &split.after.files[..]),
            Self::Realtime(split) => (&[][..], &split.data.files[..]),
            Self::Listing(_) | Self::Format(_) | Self::Branch(_) => (&[][..], &[][..]),
        };
        before.iter().chain(after)
    }

    pub(super) fn file_count(&self) -> usize {
        match self {
            Self::Data(split) => split.data.len(),
            Self::Branch(of) => of.split.file_count(),
            _ => self.files().count(),
        }
    }

    /// Rows in the files, before merging, deleting and filtering. The highest number if unknown.
    pub(crate) fn row_count(&self) -> u64 {
        if let Self::Data(split) = self {
            return match (&split.part, split.selection.as_ref().zip(split.ranking())) {
                (Some(Part::Rows(rows)), _) => rows.end - rows.start,
                (_, Some((selection, ranking))) => ranking.most_rows(&selection.row_ids),
                _ => split.data.row_count(),
            };
        }
        if matches!(self, Self::Listing(_) | Self::Format(_)) {
            return u64::MAX;
        }
        let in_memory = if let Self::Realtime(split) = self { split.rows_in_memory } else { 0 };
        self.files().fold(in_memory, |sum, file| sum.saturating_add(file.row_count))
    }

    pub(crate) fn byte_size(&self) -> u64 {
        if let Self::Data(split) = self {
            return split.data.byte_size();
        }
        if let Self::Format(split) = self {
            return split.files.iter().fold(0, |sum, file| sum.saturating_add(file.size));
        }
        let in_memory = if let Self::Realtime(split) = self { split.bytes_in_memory } else { 0 };
        self.files().fold(in_memory, |sum, file| sum.saturating_add(file.file_size))
    }
}

/// A split of a table with a fallback or primary branch. Java's bytes say no more than this.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BranchSplit {
    pub(crate) split: Split,
    /// Whether it is of the less preferred branch.
    pub(crate) is_fallback: bool,
}

/// A bucket's rows in memory, with the files that they merge with.
#[derive(Debug, PartialEq)]
pub(crate) struct RealtimeSplit {
    /// 0 if the table was empty.
    pub(crate) snapshot_id: i64,
    pub(crate) partition: BinaryRow,
    pub(crate) bucket: i32,
    /// Empty in an append table, whose files have splits of their own.
    pub(crate) data: FileSet,
    pub(crate) ticket: Arc<Ticket>,
    /// The ticket's rows before it are in the snapshot.
    pub(crate) first_offset: i64,
    pub(crate) rows_in_memory: u64,
    pub(crate) bytes_in_memory: u64,
}
