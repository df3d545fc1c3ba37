//! The writer of a table: takes batches, keeps them within its memory, and hands over files.

use std::sync::Arc;

use arrow_array::{Int8Array, RecordBatch};

use super::bucket_writer::{BucketWriter, Drain, RowOrder};
use super::buckets::Buckets;
use super::buffer::RowBuffer;
use super::externalizer::{Externalizer, MAX_OPEN_BLOB_FILES};
use super::features::check_writable;
use super::input::{Input, Rows, check_blobs};
use super::routing::{Router, Routes};
use super::spec::WriteSpec;
use super::update_rules::Obstacles;
use super::{DataFileWriter, FileRole, PartialWrite, remove_new_files};
use crate::error::{Error, Result, catch_panic};
use crate::io::SpillFile;
use crate::meta::CommitMessage;
use crate::options::ChangelogProducer;
use crate::runtime::{Metric, Reservation};
use crate::store::{FileStore, check_partition_times};
use crate::types::{Batch, spanned_bytes};
use crate::types::{Place, RowKind};

/// Rows that go straight to open files gather until there are this many bytes of them.
const STREAMING_BYTES: usize = 4 << 20;
/// What a bucket takes while it is drained: a batch, and an open file with the rows that wait in it.
const STEPS_PER_BUCKET: usize = 8;
/// A bucket's spilled runs and its open file do not shrink with the steps.
const LEAST_BUCKET_BYTES: usize = 4 << 20;
/// The part that an upload is filling, and the one that it sends.
const UPLOAD_BYTES: usize = 16 << 20;
/// With so many waiting rows a bucket keeps a core busy, and hardly waits for the local disk.
const LARGE_BUCKET_BYTES: u64 = 8 << 20;
/// A file takes one thread's writes at a time, and gives its space back only as a whole.
const SPILL_FILES: usize = 4;

/// Dropping it deletes the files that it has not handed over.
pub(crate) struct TableWrite {
    input: Input,
    router: Router,
    partial: PartialWrite,
    /// Only for an update.
    obstacles: Option<Obstacles>,
    /// The first failure midway. Some rows may be lost by then, so nothing more can be committed.
    state: Result<Pipeline>,
}

impl TableWrite {
    pub(crate) fn new(store: Arc<FileStore>, spec: WriteSpec) -> Result<Self> {
        let store = spec.partial.narrow(store, spec.overwrite)?;
        check_writable(&store)?;
        let order = RowOrder::of(&store, &spec)?;
        DataFileWriter::check(&store, order.role())?;
        if store.options().layout.changelog_producer == ChangelogProducer::Input {
            DataFileWriter::check(&store, FileRole::Changelog)?;
        }
        let (router, obstacles) =
            (Router::new(&store, spec.slot)?, spec.partial.obstacles(&store)?);
        let pipeline = Pipeline {
            buckets: Buckets::new(&store, &router, &spec)?,
            externalizer: Externalizer::new(&store).filter(|_| !spec.keeps_descriptors),
            order,
            buffer: RowBuffer::default(),
            memory: store.env().reserve(0)?,
            spills: spill_files(&store),
            spill_count: 0,
            is_short_of_memory: false,
            has_handed_over: false,
            open_file_bytes: 0,
            fullest_bucket: 0,

            store: store.clone(),
        };
        Ok(Self {
            input: Input::new(
                &store,
                spec.partial.columns.as_deref().filter(|_| store.has_primary_key()),
            )?,
            router,
            partial: spec.partial,
            obstacles,
            state: Ok(pipeline),
        })
    }

    /// A batch that does not fit the table is refused whole, and the writer stays usable.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.check_usable()?;
        let store = Self::pipeline(&mut self.state)?.store.clone();
        let route = |rows: Rows| -> Result<_> {
            check_blobs(&store, &rows.batch, |row| !RowKind::is_retraction(rows.kinds[row]))?;
            let routes = self.router.route(&rows.batch)?;
            let partitions = &routes.partitions.distinct;
            check_partition_times(&store, partitions)?;
            if let Some(obstacles) = &self.obstacles {
                partitions.iter().try_for_each(|it| obstacles.check_partition(&store, it))?;
            }
            Ok((routes, rows))
        };
        // All parts are checked before the first is taken. Under a limit, they cannot all wait.
        let (env, mut parts, mut kept_bytes) = (store.env(), Vec::new(), 0);
        for part in self.input.parts(batch)? {
            let (span, rows) = part?;
            kept_bytes += rows.batch.byte_size();
            let routed = route(self.input.without_ignored(rows)?)?;
            let is_kept = parts.is_empty() || kept_bytes <= env.limit_over(16);
            parts.push((span, is_kept.then_some(routed)));
        }
        let (input, router) = (&self.input, &self.router);
        Self::change(&mut self.state, |pipeline| {
            for (span, routed) in parts {
                let again = || -> Result<_> {
                    let rows =
                        input.without_ignored(input.read(&batch.slice(span.start, span.len()))?)?;
                    Ok((router.route(&rows.batch)?, rows))
                };
                let (routes, rows) = routed.map_or_else(again, Ok)?;
                if rows.batch.rows > 0 {
                    pipeline.add(rows, routes)?;
                }
            }
            Ok(())
        })
    }

    /// For rows that were checked and converted before.
    pub(crate) fn write_rows(&mut self, parts: impl Iterator<Item = Result<Rows>>) -> Result<()> {
        let router = self.router.clone();
        Self::change(&mut self.state, |pipeline| {
            for rows in parts {
                let rows = rows?;
                let routes = router.route(&rows.batch)?;
                pipeline.add(rows, routes)?;
            }
            Ok(())
        })
    }

    pub(super) fn check_usable(&mut self) -> Result<()> {
        Self::pipeline(&mut self.state)?.store.env().check()
    }

    /// Hands over the files of all rows so far. If a compaction has failed in the background, it
    /// gives that error instead, and the writer keeps its rows and stays usable.
    pub(crate) fn prepare_commit(&mut self, identifier: i64) -> Result<Vec<CommitMessage>> {
        let failure = Self::change(&mut self.state, |pipeline| pipeline.buckets.take_failure())?;
        if let Some(failure) = failure {
            return Err(failure.context("compaction in the background"));
        }
        let partial = self.partial.clone();
        Self::change(&mut self.state, |pipeline| {
            let mut messages = pipeline.prepare_commit(identifier)?;
            if let Err(refusal) = partial.place(&mut messages) {
                messages.iter().for_each(|message| remove_new_files(&pipeline.store, message));
                return Err(refusal);
            }
            Ok(messages)
        })
    }

    fn pipeline(state: &mut Result<Pipeline>) -> Result<&mut Pipeline> {
        state.as_mut().map_err(|failure| {
            Error::invalid_state(format_args!("this writer failed earlier: {failure}"))
        })
    }

    fn change<T>(
        state: &mut Result<Pipeline>,
        work: impl FnOnce(&mut Pipeline) -> Result<T>,
    ) -> Result<T> {
        let pipeline = Self::pipeline(state)?;
        let outcome = catch_panic(|| pipeline.store.env().check().and_then(|()| work(pipeline)));
        outcome.inspect_err(|failure| *state = Err(failure.clone()))
    }
}

struct Pipeline {
    store: Arc<FileStore>,
    order: RowOrder,
    buckets: Buckets,
    externalizer: Option<Externalizer>,
    buffer: RowBuffer,
    memory: Reservation,
    spills: [SpillFile; SPILL_FILES],
    /// How often the buffer has gone into `spills`, and so the most runs that a bucket has.
    spill_count: usize,
    /// Whether the scope has ever refused us memory.
    is_short_of_memory: bool,
    /// Only then can it have compactions in the background.
    has_handed_over: bool,
    /// What the open files have held since the last drain.
    open_file_bytes: usize,
    /// The most rows that one bucket has in the buffer.
    fullest_bucket: usize,
}

impl Pipeline {
    fn add(&mut self, rows: Rows, routes: Routes) -> Result<()> {
        self.store.env().count(Metric::RowsWritten, rows.batch.rows as u64);
        self.share_memory();
        // Spilling the buffer costs less than keeping keys on the disk.
        let growth = self.buckets.index_growth(rows.batch.rows);
        if self.store.env().reserve(0)?.resize_or_yield(growth).is_err() {
            self.is_short_of_memory = true;
            self.make_room()?;
        }
        let (mut rows, writers) = self.buckets.assign(rows, routes)?;
        if let Some(externalizer) = &mut self.externalizer {
            externalizer.apply(&self.store, &mut rows, &writers, &mut self.buckets.writers)?;
        }
        let Rows { mut batch, kinds } = rows;
        self.reserve(|pipeline| pipeline.buckets.reserve_memory())?;
        if batch.rows == 0 {
            return Ok(());
        }
        let has_changes = kinds.iter().fold(0, |bits, kind| bits | kind) != RowKind::INSERT;
        if self.store.has_primary_key() {
            batch.columns.push(Arc::new(Int8Array::new(kinds, None)));
        }
        let cost = RowBuffer::cost(&batch);
        let limit = self.store.options().write.buffer.size;
        if self.buffer.bytes() + cost + self.open_file_bytes > limit {
            self.make_room()?;
        }
        let sorted_row_bytes = self.sorted_row_bytes(&batch);
        self.reserve(|pipeline| {
            let total = pipeline.buffer.bytes()
                + cost
                + sorted_row_bytes * pipeline.rows_sorted_at_once(batch.rows);
            match pipeline.buffer.is_empty() {
                true => pipeline.memory.resize(total),
                false => pipeline.memory.resize_or_yield(total),
            }
        })?;
        self.buffer.has_changes |= has_changes;
        let Place { part, row } = self.buffer.push(batch)?;
        for (row, writer) in (row..).zip(writers) {
            let places = &mut self.buckets.writers[writer as usize].places;
            places.push(Place { part, row });
            self.fullest_bucket = self.fullest_bucket.max(places.len());
        }
        if self.has_blobs_to_copy() {
            self.copy_blobs()?;
        } else if self.buffer.bytes() >= STREAMING_BYTES.min(self.store.env().step_bytes())
            && self.can_stream()
        {
            self.stream()?;
        }
        Ok(())
    }

    /// What sorting takes for a row like these: a copy of its key, its number, and its place twice.
    fn sorted_row_bytes(&self, batch: &Batch) -> usize {
        let RowOrder::Sorted(merger) = &self.order else { return 0 };
        let heads =
            merger.roles().heads.iter().map(|at| spanned_bytes(&batch.columns[*at], 0..batch.rows));
        heads.sum::<usize>() / batch.rows + 3 * size_of::<u64>()
    }

    /// At most, once the buffer has so many more.
    fn rows_sorted_at_once(&self, more: usize) -> usize {
        let threads = self.store.env().threads().max(1);
        self.buffer.rows().min(self.fullest_bucket * threads) + more
    }

    /// How many buckets to drain at a time.
    fn buckets_at_once(&self) -> usize {
        let env = self.store.env();
        let free = env.limit_over(1).saturating_sub(env.memory_in_use());
        let each = (STEPS_PER_BUCKET * env.step_bytes()).max(LEAST_BUCKET_BYTES);
        let fitting = free / (each + usize::from(env.is_remote()) * UPLOAD_BYTES);
        let waiting = self.buckets.writers.iter().filter(|writer| writer.has_waiting_rows());
        let are_large = self.waiting_bytes() >= waiting.count() as u64 * LARGE_BUCKET_BYTES;
        if are_large && !env.is_remote() { fitting.min(env.workers()) } else { fitting }.max(1)
    }

    /// The caller may delete the files that its descriptors name as soon as we return.
    fn has_blobs_to_copy(&self) -> bool {
        self.store.options().blob.as_descriptor
            && self.store.schema().fields.iter().any(|field| self.store.is_in_blob_file(field))
    }

    fn copy_blobs(&mut self) -> Result<()> {
        let active = self.buckets.writers.iter().filter(|writer| writer.has_waiting_rows());
        if active.count() <= MAX_OPEN_BLOB_FILES { self.stream() } else { self.write_out() }
    }

    /// Compactions in the background go on beside the writer only while the scope is half empty.
    fn share_memory(&mut self) {
        let env = self.store.env();
        if self.has_handed_over && env.is_memory_limited() && !env.has_room_for(0) {
            self.await_compactions();
        }
    }

    fn await_compactions(&mut self) {
        self.buckets.writers.iter_mut().for_each(BucketWriter::await_compaction);
    }

    /// Gives up all the memory that can be given up before it accepts a refusal.
    fn reserve(&mut self, attempt: impl Fn(&mut Self) -> Result<()>) -> Result<()> {
        if attempt(self).is_ok() {
            return Ok(());
        }
        self.is_short_of_memory = true;
        self.await_compactions();
        self.make_room()?;
        self.shrink_open_files(0)?;
        attempt(self)
    }

    fn can_stream(&self) -> bool {
        let (env, mut most) = (self.store.env(), self.store.options().write.buffer.max_open_files);
        if env.is_remote() {
            most = most.min((env.limit_over(2) / UPLOAD_BYTES).max(1));
        }
        let mut active = self.buckets.writers.iter().filter(|writer| writer.has_waiting_rows());
        !matches!(self.order, RowOrder::Sorted(_) | RowOrder::Clustered(_))
            && active.nth(most).is_none()
    }

    fn can_spill(&self) -> bool {
        let options = &self.store.options().write.buffer;
        options.spillable
            && self.spill_count + 1 < options.max_merged_runs
            && self.waiting_bytes() <= options.max_spilled_bytes
    }

    fn waiting_bytes(&self) -> u64 {
        self.spills.iter().map(SpillFile::bytes).sum::<u64>() + self.buffer.bytes() as u64
    }

    fn make_room(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            Ok(())
        } else if self.can_stream() {
            self.stream()
        } else if self.can_spill() {
            self.spill_count += 1;
            self.buckets.catch_up()?;
            self.drain(BucketWriter::spill)
        } else {
            self.write_out()
        }
    }

    fn stream(&mut self) -> Result<()> {
        if self.buckets.following.version.is_none() {
            self.buckets.follow()?;
        }
        self.drain(BucketWriter::stream)
    }

    fn write_out(&mut self) -> Result<()> {
        self.buckets.catch_up()?;
        // Merging and encoding need memory too, which the buffer would be holding.
        let is_short =
            self.is_short_of_memory || self.memory.bytes() > self.store.env().limit_over(2);
        if is_short && !self.buffer.is_empty() && self.can_spill() {
            self.drain(BucketWriter::spill)?;
        }
        // Each file then goes with its last run, and not after all buckets.
        self.spills.iter_mut().for_each(SpillFile::leave_to_runs);
        self.drain(BucketWriter::write_out)?;
        (self.spills, self.spill_count) = (spill_files(&self.store), 0);
        Ok(())
    }

    /// Empties the buffer, on all threads.
    fn drain(&mut self, step: fn(&mut BucketWriter, &Drain<'_>) -> Result<()>) -> Result<()> {
        self.share_memory();
        self.buffer.seal()?;
        let (env, options) = (self.store.env(), &self.store.options().write.buffer);
        // All threads together, each merging the most runs, read back no more than the buffer holds.
        let readers = options.max_merged_runs.saturating_mul(env.threads().max(1));
        let spill_part_bytes = (options.size / readers).max(32 << 10).min(env.step_bytes());
        let at_once = self.buckets_at_once();
        self.fullest_bucket = 0;
        let (order, buffer) = (&self.order, Arc::new(std::mem::take(&mut self.buffer)));
        let waiting = self.buckets.writers.iter_mut().filter(|writer| writer.has_waiting_rows());
        env.map_io_within(at_once, waiting.zip(self.spills.iter().cycle()), |(writer, spill)| {
            step(writer, &Drain { order, buffer: &buffer, spill, spill_part_bytes })
        })?;
        drop(buffer);
        self.memory.resize(0)?;
        self.shrink_open_files(options.size / 4 * 3)
    }

    fn open_files(&mut self) -> impl Iterator<Item = &mut DataFileWriter> {
        self.buckets.writers.iter_mut().filter_map(BucketWriter::open_file)
    }

    fn shrink_open_files(&mut self, limit: usize) -> Result<()> {
        let mut files: Vec<&mut DataFileWriter> = self.open_files().collect();
        let mut held: usize = files.iter().map(|file| file.buffered_bytes()).sum();
        files.sort_by_key(|file| file.buffered_bytes());
        while held > limit
            && let Some(largest) = files.pop()
        {
            held -= largest.buffered_bytes();
            largest.release_memory()?;
        }
        self.open_file_bytes = held;
        Ok(())
    }

    fn prepare_commit(&mut self, identifier: i64) -> Result<Vec<CommitMessage>> {
        if self.externalizer.is_some() {
            self.store.env().map_io(&mut self.buckets.writers, |writer| writer.packs.seal())?;
        }
        self.write_out()?;
        self.buckets.check_none_aborted()?;
        let is_repeated = std::mem::replace(&mut self.has_handed_over, true);
        self.store.env().map(self.buckets.with_index_changes(), |(writer, hashes)| {
            hashes.map_or(Ok(()), |hashes| writer.replace_hash_index(hashes))?;
            writer.compact(identifier, is_repeated)
        })?;
        self.buckets.hand_over()
    }
}

fn spill_files(store: &FileStore) -> [SpillFile; SPILL_FILES] {
    let directory = store.options().read.spill_directory.as_deref();
    std::array::from_fn(|_| SpillFile::new(store.env(), directory))
}
