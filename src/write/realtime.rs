//! A writer whose rows this process's scans can see at once. They become files when it prepares.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::ScalarBuffer;

use super::input::{Input, Rows};
use super::routing::Router;
use super::{TableWrite, WriteSpec};
use crate::error::{Error, Result};
use crate::io::SpillFile;
use crate::merge::KeyValueBatch;
use crate::meta::{Address, BucketName, CommitMessage, OffsetRange, PreparedRange};
use crate::store::FileStore;
use crate::store::realtime::{RealtimeContext, Segment, joinable};
use crate::types::{Batch, RowKind};

const OFFSET_COLUMN: &str = "_REALTIME_OFFSET";

/// Dropping it takes back the rows that it has not prepared.
pub(crate) struct RealtimeWrite {
    store: Arc<FileStore>,
    context: Arc<RealtimeContext>,
    input: Input,
    router: Router,
    files: TableWrite,
    buckets: HashMap<Address, Pending>,
}

/// A bucket's rows since the last preparation.
struct Pending {
    name: BucketName,
    /// A range starts where the one before it ended, so that a commit can tell if one is missing.
    start: Option<i64>,
    /// The lowest offset that may come next.
    end: i64,
    segments: Vec<Arc<Segment>>,
    /// How many of them are sealed.
    sealed: usize,
    /// The newest snapshot that was known when the previous range was prepared.
    prepared_after: Option<i64>,
}

/// A bucket's share of one batch.
struct Arrival {
    first: i64,
    end: i64,
    segments: Vec<Arc<Segment>>,
}

impl RealtimeWrite {
    pub(crate) fn new(
        store: Arc<FileStore>,
        context: Arc<RealtimeContext>,
        spec: WriteSpec,
    ) -> Result<Self> {
        context.check_serves(&store)?;
        if spec.overwrite {
            return Err(Error::invalid_argument("a real-time writer cannot overwrite"));
        }
        let (input, router) = (Input::new(&store, None)?, Router::new(&store, spec.slot)?);
        let files = TableWrite::new(store.clone(), WriteSpec { compactors: None, ..spec })?;
        context.refresh(None)?;
        Ok(Self { store, context, input, router, files, buckets: HashMap::new() })
    }

    /// Takes the whole batch or nothing of it.
    pub(crate) fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.files.check_usable()?;
        let (offsets, batch) = split_offsets(batch)?;
        let (mut arrivals, mut done) = (HashMap::new(), 0);
        let parts = self.input.parts(&batch)?.collect::<Result<Vec<_>>>()?;
        for (_, rows) in parts {
            let offsets = offsets.slice(done, rows.batch.rows);
            done += rows.batch.rows;
            self.share_out(rows, offsets, &mut arrivals)?;
        }
        self.context.publish(arrivals.iter().map(|(at, new)| (at, new.first, &new.segments[..])));
        for (address, arrival) in arrivals {
            let Some(pending) = self.buckets.get_mut(&address) else { continue };
            (pending.start, pending.end) = (pending.start.or(Some(arrival.first)), arrival.end);
            pending.segments.extend(arrival.segments);
        }
        Ok(())
    }

    /// Joins the rows so far into large batches, which go to the local disk if the table says so.
    pub(crate) fn seal(&mut self) -> Result<()> {
        self.files.check_usable()?;
        let (env, options) = (self.store.env(), self.store.options());
        let directory = options.read.spill_directory.as_deref();
        let spill = options.realtime.spills.then(|| SpillFile::new(env, directory));
        for (address, pending) in &mut self.buckets {
            let open = &pending.segments[pending.sealed..];
            let Some(from) = open.first().map(|segment| segment.offsets.start) else { continue };
            let join = |segments: &[Arc<Segment>]| {
                let parts = segments.iter().map(|segment| segment.rows_from(0));
                let rows = KeyValueBatch::concat(&parts.collect::<Result<Vec<_>>>()?)?;
                match (&spill, segments) {
                    (Some(file), _) => Segment::spilled(file, rows),
                    (None, [only]) => Ok(only.clone()),
                    (None, _) => Segment::in_memory(env, rows),
                }
            };
            let sealed = joinable(open).map(join).collect::<Result<Vec<_>>>()?;
            self.context.publish([(address, from, &sealed[..])]);
            pending.segments.splice(pending.sealed.., sealed);
            pending.sealed = pending.segments.len();
        }
        Ok(())
    }

    /// Hands over the files of all rows so far, with the offsets that they cover.
    pub(crate) fn prepare_commit(
        &mut self,
        identifier: i64,
    ) -> Result<(Vec<CommitMessage>, Vec<PreparedRange>)> {
        let segments = self.buckets.values().flat_map(|pending| &pending.segments);
        self.files.write_rows(segments.map(|segment| {
            let KeyValueBatch { columns, kinds, .. } = segment.rows_from(0)?;
            Ok(Rows { batch: Batch { columns, rows: kinds.len() }, kinds })
        }))?;
        let messages = self.files.prepare_commit(identifier)?;
        let mut ranges = Vec::new();
        for pending in self.buckets.values_mut() {
            let Some(start) = pending.start.filter(|start| *start < pending.end) else { continue };
            let ((partition, bucket), end) = (pending.name.clone(), pending.end);
            let (seen, committed) = self.context.last_seen(&pending.name);
            let awaited = pending.prepared_after.replace(seen).filter(|_| committed < Some(start));
            ranges.push(PreparedRange {
                range: OffsetRange { partition, bucket, start, end },
                awaits_previous: awaited.is_some(),
                after_snapshot: awaited.unwrap_or(seen),
            });
            (pending.start, pending.segments, pending.sealed) = (Some(end), Vec::new(), 0);
        }
        ranges.sort();
        Ok((messages, ranges))
    }

    /// Rows that the table ignores are left out, but their offsets count.
    fn share_out(
        &mut self,
        rows: Rows,
        offsets: ScalarBuffer<i64>,
        arrivals: &mut HashMap<Address, Arrival>,
    ) -> Result<()> {
        let routes = self.router.route(&rows.batch)?;
        let mut shares: ahash::AHashMap<(u32, i32), Vec<u32>> = ahash::AHashMap::new();
        for (row, (partition, bucket)) in
            (0..).zip(routes.partitions.of_row.iter().zip(&routes.codes))
        {
            shares.entry((*partition, *bucket)).or_default().push(row);
        }
        let kept = self.input.kept(&rows);
        self.input.without_ignored(rows.clone())?;
        // An append table's files store no kinds.
        let kinds = if self.store.has_primary_key() {
            rows.kinds
        } else {
            vec![RowKind::INSERT; offsets.len()].into()
        };
        let all = KeyValueBatch { columns: rows.batch.columns, sequence: offsets, kinds };
        for ((partition, bucket), mut share) in shares {
            let address = (routes.partitions.distinct[partition as usize].clone(), bucket);
            let (first, end) = (all.sequence[share[0] as usize], self.pending(&address)?.end);
            let arrival = arrivals.entry(address.clone());
            let arrival = arrival.or_insert(Arrival { first, end, segments: Vec::new() });
            for offset in share.iter().map(|row| all.sequence[*row as usize]) {
                if offset < arrival.end {
                    let place = self.store.paths().relative_bucket_path(&address.0, bucket)?;
                    return Err(Error::invalid_argument(format_args!(
                        "offset {offset} does not rise: {place} takes {} or more",
                        arrival.end
                    )));
                }
                arrival.end = offset + 1;
            }
            share.retain(|row| kept.as_ref().is_none_or(|kept| kept.value(*row as usize)));
            if !share.is_empty() {
                arrival.segments.push(Segment::in_memory(self.store.env(), all.take(&share)?)?);
            }
        }
        Ok(())
    }

    fn pending(&mut self, address: &Address) -> Result<&Pending> {
        if !self.buckets.contains_key(address) {
            let name = (self.store.paths().partition_names().owned_spec(&address.0)?, address.1);
            let start = self.context.claim(address, &name)?;
            let (end, segments) = (start.unwrap_or(0), Vec::new());
            let pending = Pending { name, start, end, segments, sealed: 0, prepared_after: None };
            self.buckets.insert(address.clone(), pending);
        }
        Ok(&self.buckets[address])
    }
}

impl Drop for RealtimeWrite {
    fn drop(&mut self) {
        // After a fork, another thread may have been holding the context's lock.
        for (address, pending) in self.buckets.iter().filter(|_| !self.store.env().is_inherited()) {
            self.context.abandon(address, pending.start.unwrap_or(0));
        }
    }
}

/// The offsets, and the other columns.
fn split_offsets(batch: &RecordBatch) -> Result<(ScalarBuffer<i64>, RecordBatch)> {
    let is_named = batch.schema_ref().fields().first().is_some_and(|f| f.name() == OFFSET_COLUMN);
    let column: Option<&ArrayRef> = batch.columns().first().filter(|_| is_named);
    let Some(offsets) = column.and_then(|column| column.as_primitive_opt::<Int64Type>()) else {
        return Err(Error::invalid_argument(format_args!(
            "a real-time batch must start with the int64 column '{OFFSET_COLUMN}'"
        )));
    };
    if offsets.null_count() > 0 || offsets.values().iter().any(|it| !(0..i64::MAX).contains(it)) {
        return Err(Error::invalid_argument(format_args!(
            "column '{OFFSET_COLUMN}' holds a null, a negative number or the highest int64"
        )));
    }
    let others: Vec<usize> = (1..batch.num_columns()).collect();
    Ok((offsets.values().clone(), batch.project(&others)?))
}
