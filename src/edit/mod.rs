//! Deleting and updating rows: one statement's changes to one snapshot, and their commit.

mod by_filter;
mod commit;
mod editor;
mod keyed;
mod partitions;
mod positional;
mod values;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;

use crate::blob::holds_blobs;
use crate::error::{Error, Result, catch_panic};
use crate::meta::{CommitMessage, Lineage};
use crate::options::{Operation, ScanStart, Tuning};
use crate::read::to_micros;
use crate::runtime::Pace;
use crate::store::{Change, FileStore};
use crate::types::{DataField, usual_row_bytes};
use crate::version::{EntryFilter, Version};
use crate::write::{PartialWrite, WriteSpec, check_knows_schema};
use editor::{Editor, Staged, Unhanded};
use keyed::KeyedEdit;
use positional::PositionalEdit;
use values::Assignment;

pub(crate) use by_filter::delete_where;
pub(crate) use commit::commit;
pub(crate) use editor::address_fields;

const MOST_STEP_ROWS: usize = 8192;

/// Changes rows of one snapshot, for one commit. Each row takes only its first change. Dropping it
/// deletes the files that it has not handed over.
pub(crate) struct Edit {
    store: Arc<FileStore>,
    version: Version,
    /// `None` once it has handed over its files.
    editor: Option<Box<dyn Editor>>,
    /// Part of a batch was taken before this, so nothing may be committed.
    failure: OnceLock<Error>,
}

impl Edit {
    /// Snapshot 0 is the table before its first commit.
    pub(crate) fn new(store: &FileStore, spec: WriteSpec, snapshot_id: i64) -> Result<Self> {
        let store = at_snapshot(store, &spec, snapshot_id)?;
        let editor: Box<dyn Editor> = match store.has_primary_key() {
            true => Box::new(KeyedEdit::new(&store, spec)?),
            false => Box::new(PositionalEdit::new(&store, spec, &EntryFilter::default())?),
        };
        Ok(Self::of(store, editor))
    }

    fn of(store: Arc<FileStore>, editor: Box<dyn Editor>) -> Self {
        let version = Version::pinned(&store);
        Self { store, version, editor: Some(editor), failure: OnceLock::new() }
    }

    /// Returns how many rows it deleted.
    pub(crate) fn delete(&self, addresses: &RecordBatch) -> Result<u64> {
        let editor = self.editor()?;
        self.in_steps(addresses.num_rows(), |rows| editor.stage(&part(addresses, rows), None))
    }

    /// `values` has some of the table's columns. Returns how many rows it updated.
    pub(crate) fn update(&self, addresses: &RecordBatch, values: &RecordBatch) -> Result<u64> {
        let editor = self.editor()?;
        if addresses.num_rows() != values.num_rows() {
            return Err(Error::invalid_argument(format_args!(
                "there are {} addresses, but {} rows of values",
                addresses.num_rows(),
                values.num_rows()
            )));
        }
        // The new row would lack the columns that the handle does not know.
        check_knows_schema(&self.store, self.version.snapshot().map_or(0, |it| it.schema_id))?;
        let assignment = Assignment::of(&self.store, values)?;
        self.in_steps(addresses.num_rows(), |rows| {
            let values = assignment.read(&part(values, rows.clone()))?;
            editor.stage(&part(addresses, rows), Some(values))
        })
    }

    /// The rows come after all deletes and updates.
    pub(crate) fn insert(&self, rows: &RecordBatch) -> Result<()> {
        self.take(self.editor()?.stage_inserts(rows)?).map(drop)
    }

    /// Ends the edit.
    pub(crate) fn prepare_commit(&mut self) -> Result<Vec<CommitMessage>> {
        self.editor()?;
        let editor = self.editor.take().ok_or_else(has_ended)?;
        let written = editor.finish();
        hand_over(&self.version, written.map_err(|error| self.explain(error))?)
    }

    fn editor(&self) -> Result<&dyn Editor> {
        if let Some(failure) = self.failure.get() {
            return Err(Error::invalid_state(format_args!("this edit failed earlier: {failure}")));
        }
        self.store.env().check()?;
        self.editor.as_deref().ok_or_else(has_ended)
    }

    /// There is a step even for no rows, whose types may be wrong.
    fn in_steps<'a>(
        &self,
        rows: usize,
        stage: impl Fn(Range<usize>) -> Result<Staged<'a>>,
    ) -> Result<u64> {
        let (env, fields) = (self.store.env(), &self.store.schema().fields);
        let has_blobs = fields.iter().any(|field| holds_blobs(field.kind()));
        let first_guess = if has_blobs { usize::MAX } else { usual_row_bytes(fields) };
        let mut pace = Pace::new(env, MOST_STEP_ROWS, first_guess);
        let (mut start, mut changed) = (0, 0);
        loop {
            let count = pace.rows().min(rows - start);
            match env.check().and_then(|()| stage(start..start + count)) {
                Ok(staged) => {
                    pace.observe(staged.bytes / count.max(1));
                    changed += self.take(staged)?;
                    start += count;
                    if start == rows {
                        return Ok(changed);
                    }
                }
                Err(error) => match pace.shrink(count, self.explain(error)) {
                    Err(error) if start > 0 => return Err(self.fail(error)),
                    outcome => outcome?,
                },
            }
        }
    }

    fn take(&self, staged: Staged<'_>) -> Result<u64> {
        catch_panic(staged.take).map_err(|error| self.fail(self.explain(error)))
    }

    fn fail(&self, error: Error) -> Error {
        self.failure.get_or_init(|| error.clone());
        error
    }

    /// A missing file may mean that the snapshot has expired.
    fn explain(&self, error: Error) -> Error {
        self.store.snapshots().unless_gone(self.version.mark(), error)
    }
}

fn has_ended() -> Error {
    Error::invalid_state("this edit has ended")
}

fn part(batch: &RecordBatch, rows: Range<usize>) -> RecordBatch {
    batch.slice(rows.start, rows.len())
}

/// The table as an edit sees it, pinned to the snapshot.
fn at_snapshot(store: &FileStore, spec: &WriteSpec, snapshot_id: i64) -> Result<Arc<FileStore>> {
    let scan = &store.options().scan;
    if spec.overwrite || spec.partial != PartialWrite::default() {
        return Err(Error::invalid_argument(
            "an edit's context may not overwrite, nor name columns, a row id or a snapshot",
        ));
    }
    if let Some(option) = &scan.other_branch_option {
        return Err(Error::unsupported(format_args!("editing rows with option '{option}'")));
    }
    if scan.start.is_range()
        || matches!(scan.start, ScanStart::LatestDelta)
        || scan.bucket.is_some()
    {
        return Err(Error::invalid_argument(
            "an edit needs a table whose scans are of a whole snapshot",
        ));
    }
    let is_cut = |field: &&DataField| {
        let mut in_micros = field.data_type.clone();
        to_micros(&mut in_micros);
        in_micros != field.data_type
    };
    if store.options().read.timestamps_in_micros
        && let Some(key) = address_fields(store)?.iter().find(is_cut)
    {
        return Err(Error::unsupported(format_args!(
            "editing rows whose key '{}' is read without its nanoseconds",
            key.name
        )));
    }
    store.check(Operation::BatchScan)?;
    store.check_can_read(None)?;
    let snapshot = match snapshot_id {
        0 => None,
        1.. => Some(Arc::new(store.snapshots().get(snapshot_id)?)),
        _ => return Err(Error::invalid_argument(format_args!("{snapshot_id} is no snapshot id"))),
    };
    Ok(store.with(Change::Tuning(Tuning::Editing)).with(Change::Pin(snapshot)))
}

/// Adds the messages that tell the commit which version was read.
fn hand_over(read: &Version, written: Unhanded) -> Result<Vec<CommitMessage>> {
    let Some(first) = written.messages.first() else { return Ok(Vec::new()) };
    if Version::latest(&written.store)?.lineage(read.mark())? == Lineage::Replaced {
        return Err(commit::is_gone(read.id()));
    }
    let markers = commit::markers(written.store.env(), &first.partition, read.mark())?;
    Ok(written.hand_over().into_iter().chain(markers).collect())
}
