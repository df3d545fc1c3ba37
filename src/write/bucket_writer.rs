//! One bucket's share of a write: its waiting rows, its new files and its compactor.

use std::sync::Arc;

use super::buffer::RowBuffer;
use super::drain::{BufferedRows, WaitingRows};
use super::packs::Packs;
use super::routing::HashList;
use super::standing::Standing;
use super::{
    BucketCompactor, Checkpoint, Clustering, DataFileWriter, FileRole, Unsorted, WriteSpec,
    remove_new_files,
};
use crate::error::Result;
use crate::io::{SpillFile, SpilledRun};
use crate::merge::{Cascade, KeyValueBatch, Merger, run_of};
use crate::meta::{Author, CommitMessage, IndexFileMeta, ManifestEntry, SnapshotMark};
use crate::options::{BucketMode, ChangelogProducer};
use crate::runtime::LogLevel;
use crate::store::{Change, FileStore};
use crate::types::BatchStream;
use crate::types::{Batch, BinaryRow, Place};
use crate::version::Bucket;

/// How a table's rows are arranged in its new files.
pub(super) enum RowOrder {
    Appended,
    Clustered(Clustering),
    Postponed { writer: String },
    Sorted(Arc<Merger>),
}

/// What a bucket is given while the buffer is emptied.
pub(super) struct Drain<'a> {
    pub(super) order: &'a RowOrder,
    pub(super) buffer: &'a Arc<RowBuffer>,
    pub(super) spill: &'a SpillFile,
    pub(super) spill_part_bytes: usize,
}

/// Dropping it deletes the files that it has not handed over.
pub(super) struct BucketWriter {
    store: Arc<FileStore>,
    /// What the next commit will be told.
    message: CommitMessage,
    compactor: Option<Box<dyn BucketCompactor>>,
    /// The bucket's rows in the buffer, in the order of arrival.
    pub(super) places: Vec<Place>,
    /// Of the first row that has no number yet.
    next_sequence: i64,
    runs: Vec<BatchStream>,
    changelog_runs: Vec<BatchStream>,
    /// Rows that wait to be clustered, in place of `runs`, each run with its number of rows.
    unclustered: Vec<(Arc<SpilledRun>, usize)>,
    /// Rows that need no sorting go straight here. A bucket that has one has no runs.
    open_file: Option<DataFileWriter>,
    pub(super) packs: Packs,
    /// The newest hash index of a dynamic bucket.
    pub(super) hash_index: Option<IndexFileMeta>,
    /// Whether that index has keys which the one before it lacks.
    pub(super) has_new_keys: bool,
    pub(super) standing: Standing,
    /// What its new files are made on top of, once that is known.
    basis: Option<(SnapshotMark, Author)>,
}

impl BucketWriter {
    /// The message names the bucket and is otherwise empty.
    pub(super) fn new(
        store: &Arc<FileStore>,
        message: CommitMessage,
        next_sequence: i64,
        compactor: Option<Box<dyn BucketCompactor>>,
    ) -> Self {
        Self {
            store: store.clone(),
            message,
            compactor,
            places: Vec::new(),
            next_sequence,
            runs: Vec::new(),
            changelog_runs: Vec::new(),
            unclustered: Vec::new(),
            open_file: None,
            packs: Packs::new(store.io()),
            hash_index: None,
            has_new_keys: false,
            standing: Standing::default(),
            basis: None,
        }
    }

    pub(super) fn address(&self) -> (&BinaryRow, i32) {
        (&self.message.partition, self.message.bucket)
    }

    pub(super) fn has_waiting_rows(&self) -> bool {
        !self.places.is_empty()
            || !self.runs.is_empty()
            || !self.unclustered.is_empty()
            || self.open_file.is_some()
    }

    pub(super) fn is_idle(&self) -> bool {
        self.message.is_empty() && self.compactor.as_ref().is_none_or(|it| it.is_idle())
    }

    /// Takes in an entry of a new snapshot, and returns whether it is the writer's own.
    pub(super) fn observe(&mut self, entry: &ManifestEntry) -> bool {
        self.number_from(entry.file.max_sequence_number.saturating_add(1));
        self.standing.observe(entry)
    }

    fn number_from(&mut self, lowest: i64) {
        self.next_sequence = self.next_sequence.max(lowest);
    }

    /// Starts again from the bucket as it is stored, and keeps its own uncommitted files.
    pub(super) fn reload(&mut self, stored: &Bucket, next_sequence: i64) -> Result<()> {
        self.number_from(next_sequence);
        self.standing.is_outdated = false;
        let Some(compactor) = &mut self.compactor else { return Ok(()) };
        compactor.reload(stored)?;
        compactor.add_files(
            &self
                .standing
                .awaited_files()
                .chain(&self.message.data.new_files)
                .cloned()
                .collect::<Vec<_>>(),
        )
    }

    /// Rows that are numbered already, and a picture that is outdated, keep the basis that they had.
    pub(super) fn stamp(&mut self, basis: SnapshotMark, author: Author) {
        let is_held = self.basis.is_some()
            && (self.standing.is_outdated || !self.runs.is_empty() && self.store.has_primary_key());
        if is_held || self.basis.replace((basis, author)) == Some((basis, author)) {
            return;
        }
        self.store = self.store.with(Change::Stamp(basis, author));

        self.compactor.iter_mut().for_each(|compactor| compactor.stamp(basis, author));
        if self.message.is_empty() {
            self.restate_basis();
        }
    }

    fn restate_basis(&mut self) {
        self.message.check_from_snapshot =
            self.message.check_from_snapshot.and(self.basis).map(|(basis, _)| basis.id);
    }

    /// `None` while its work would only conflict, unless readers are waiting for it.
    pub(super) fn active_compactor(&mut self) -> Option<&mut Box<dyn BucketCompactor>> {
        self.compactor
            .as_mut()
            .filter(|_| !self.standing.is_outdated || self.store.options().layout.needs_lookup())
    }

    pub(super) fn await_compaction(&mut self) {
        self.compactor.iter_mut().for_each(|compactor| compactor.await_job());
    }

    pub(super) fn open_file(&mut self) -> Option<&mut DataFileWriter> {
        self.open_file.as_mut()
    }

    /// Moves the buffered rows to the local disk, unless the bucket has an open file for them.
    pub(super) fn spill(&mut self, drain: &Drain<'_>) -> Result<()> {
        if self.open_file.is_some() {
            return self.stream(drain);
        }
        if self.places.is_empty() {
            return Ok(());
        }
        let rows = self.take_buffered(drain);
        let park = |batches: &mut dyn Iterator<Item = Result<Batch>>| {
            let run = drain.spill.park(batches, drain.spill_part_bytes);
            run.map(|run| run.into_batches(rows.store.env()))
        };
        let run = match drain.order {
            RowOrder::Appended => park(&mut rows.appended())?,
            RowOrder::Clustered(_) => {
                let run = drain.spill.park(rows.appended(), drain.spill_part_bytes)?;
                self.unclustered.push((run.into(), rows.places.len()));
                return Ok(());
            }
            RowOrder::Postponed { .. } => park(&mut rows.postponed().map(pack))?,
            RowOrder::Sorted(merger) => {
                let sorted = rows.sort(merger)?;
                if self.logs_input() {
                    let run = park(&mut rows.unmerged(&sorted).map(pack))?;
                    self.changelog_runs.push(run);
                }
                self.next_sequence += rows.places.len() as i64;
                park(&mut rows.merged(sorted, merger).map(pack))?
            }
        };
        self.runs.push(run);
        Ok(())
    }

    /// Writes the waiting rows, which need no sorting, to a file that stays open.
    pub(super) fn stream(&mut self, drain: &Drain<'_>) -> Result<()> {
        if self.places.is_empty() && self.runs.is_empty() {
            return Ok(());
        }
        let rows = self.take_buffered(drain);
        let role = drain.order.role();
        let mut file = self.open_file.take().map_or_else(|| self.new_file(role), Ok)?;
        let spilled = self.runs.drain(..).flatten();
        if let RowOrder::Appended = drain.order {
            for batch in spilled.chain(rows.appended()) {
                let batch = batch?;
                file.write(&batch)?;
                self.next_sequence += batch.rows as i64;
            }
        } else {
            write_all(&mut file, spilled.map(unpack).chain(rows.postponed()))?;
        }
        self.open_file = Some(file);
        Ok(())
    }

    /// Turns all waiting rows into finished files.
    pub(super) fn write_out(&mut self, drain: &Drain<'_>) -> Result<()> {
        let file = match drain.order {
            _ if !self.has_waiting_rows() => None,
            RowOrder::Sorted(merger) => Some(self.write_sorted(drain, merger)?),
            RowOrder::Clustered(clustering) => Some(self.write_clustered(drain, clustering)?),
            _ => self.stream(drain).map(|()| self.open_file.take())?,
        };
        let Some(file) = file else { return Ok(()) };
        let files = file.finish()?;
        self.message.data.new_files.extend_from_slice(&files);
        self.active_compactor().map_or(Ok(()), |compactor| compactor.add_files(&files))
    }

    pub(super) fn compact(&mut self, identifier: i64, is_repeated: bool) -> Result<()> {
        let checkpoint = Checkpoint {
            identifier,
            is_repeated,
            has_new_files: !self.message.data.new_files.is_empty(),
            awaits_commits: self.standing.awaits_anything(),
        };
        if let Some(compactor) = self.active_compactor() {
            self.message.compact = compactor.prepare_commit(checkpoint)?;
        }
        Ok(())
    }

    /// Whether its new rows may have keys that only an uncommitted hash index lists. Replacing that
    /// index makes their commit fail if it was given up.
    pub(super) fn relies_on_awaited_keys(&self) -> bool {
        !self.message.data.new_files.is_empty() && self.standing.awaits_keys()
    }

    pub(super) fn replace_hash_index(&mut self, hashes: &HashList) -> Result<()> {
        let (partition, bucket) = self.address();
        let file = hashes.write(&self.store, partition, bucket)?;
        self.message.data.deleted_index_files.extend(self.hash_index.replace(file.clone()));
        self.message.data.new_index_files.push(file);
        Ok(())
    }

    /// From here on the message's files are the caller's.
    pub(super) fn hand_over(&mut self, is_followed: bool) -> Option<CommitMessage> {
        if self.message.is_empty() {
            return None;
        }
        if is_followed {
            self.standing.hand_over(&self.message, self.has_new_keys);
        }
        self.packs.hand_over();
        let data = std::mem::take(&mut self.message.data);
        let compact = std::mem::take(&mut self.message.compact);
        let message = CommitMessage { data, compact, ..self.message.clone() };
        self.restate_basis();
        Some(message)
    }

    fn write_sorted(&mut self, drain: &Drain<'_>, merger: &Arc<Merger>) -> Result<DataFileWriter> {
        let rows = self.take_buffered(drain);
        let sorted = rows.sort(merger)?;
        self.next_sequence += rows.places.len() as i64;
        if self.logs_input() {
            let mut changelog = self.new_file(FileRole::Changelog)?;
            let spilled = self.changelog_runs.drain(..).flatten().map(unpack);
            write_all(&mut changelog, spilled.chain(rows.unmerged(&sorted)))?;
            self.message.data.changelog_files.extend(changelog.finish()?);
        }
        let mut file = self.new_file(FileRole::Appended)?;
        let newest = rows.merged(sorted, merger);
        if self.runs.is_empty() {
            write_all(&mut file, newest)?;
        } else {
            let as_run = |batches| run_of(batches, merger.roles());
            let spilled = self.runs.drain(..).map(|run| as_run(Box::new(run.map(unpack))));
            let runs = spilled.chain([as_run(newest)]).collect();
            let (env, options) = (self.store.env(), &self.store.options().read);
            let fan_in = self.store.options().write.buffer.max_merged_runs;
            let runs = Cascade { fan_in, ..Cascade::new(env, options, merger) }.reduce(runs)?;
            write_all(&mut file, merger.merge_runs(env, runs, true))?;
        }
        Ok(file)
    }

    fn write_clustered(
        &mut self,
        drain: &Drain<'_>,
        clustering: &Clustering,
    ) -> Result<DataFileWriter> {
        let spilled = std::mem::take(&mut self.unclustered);
        let rows = WaitingRows { spilled, buffered: self.take_buffered(drain) };
        let mut file = self.new_file(FileRole::Appended)?;
        clustering.write(&self.store, &rows, &mut file, &mut |_| Ok(()))?;
        self.next_sequence += rows.row_count() as i64;
        Ok(file)
    }

    fn logs_input(&self) -> bool {
        self.store.options().layout.changelog_producer == ChangelogProducer::Input
    }

    fn take_buffered(&mut self, drain: &Drain<'_>) -> BufferedRows {
        BufferedRows {
            store: self.store.clone(),
            buffer: drain.buffer.clone(),
            places: Arc::new(std::mem::take(&mut self.places)),
            first_sequence: self.next_sequence,
        }
    }

    fn new_file(&self, role: FileRole) -> Result<DataFileWriter> {
        let CommitMessage { partition, bucket, .. } = &self.message;
        let file = DataFileWriter::new(&self.store, partition, *bucket, role)?;
        Ok(file.with_first_sequence(self.next_sequence))
    }
}

impl RowOrder {
    pub(super) fn of(store: &FileStore, spec: &WriteSpec) -> Result<Self> {
        let schema = store.schema();
        Ok(match store.bucket_mode() {
            BucketMode::Unaware => {
                clustering_of_writes(store).map_or(Self::Appended, Self::Clustered)
            }
            _ if !store.has_primary_key() => Self::Appended,
            BucketMode::Postpone => Self::Postponed { writer: postponed_name(spec) },
            _ => Self::Sorted(Arc::new(Merger::new(schema, store.options(), &schema.fields)?)),
        })
    }

    pub(super) fn role(&self) -> FileRole {
        match self {
            Self::Postponed { writer } => FileRole::Postponed { writer: writer.clone() },
            _ => FileRole::Appended,
        }
    }
}

/// With data evolution, a row's place in its file is its identity.
fn clustering_of_writes(store: &FileStore) -> Option<Clustering> {
    let (options, is_format_table) =
        (store.options(), !store.paths().partition_names().has_buckets());
    if !options.clustering.sorts_writes || options.layout.data_evolution || is_format_table {
        return None;
    }
    let (columns, strategy) = (&options.clustering.columns, options.clustering.strategy);
    let clustering = Clustering::new(&store.schema().fields, columns, strategy);
    // The order only saves time, so it is no cause to refuse rows.
    let warn = |error: &_| store.env().log(LogLevel::Warn, "write", format_args!("{error}"));
    clustering.inspect_err(warn).ok()
}

/// Java finds the writer's number after `-s-`, and replays one writer's files in order.
fn postponed_name(spec: &WriteSpec) -> String {
    let harmless = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let user: String = spec.commit_user.chars().take(64).map(harmless).collect();
    format!("-u-{user}").replace("-s", "_s") + &format!("-s-{}-w-", spec.slot.index())
}

fn pack(rows: Result<KeyValueBatch>) -> Result<Batch> {
    rows.map(KeyValueBatch::into_batch)
}

fn unpack(batch: Result<Batch>) -> Result<KeyValueBatch> {
    KeyValueBatch::from_columns(batch?.columns)
}

fn write_all(
    file: &mut DataFileWriter,
    mut batches: impl Iterator<Item = Result<KeyValueBatch>>,
) -> Result<()> {
    batches.try_for_each(|batch| file.write_key_values(&batch?))
}

impl Drop for BucketWriter {
    fn drop(&mut self) {
        // The compactor may still be reading the files.
        self.compactor = None;
        remove_new_files(&self.store, &self.message);
    }
}
