//! One sorted input of a merge.
//!
//! A run hands over its heads first. Its tails are asked for afterwards, and only for the rows
//! that turn out to be needed.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_select::concat::concat;

use super::{ColumnRoles, KeyValueBatch};
use crate::error::Result;
use crate::runtime::{Env, Reservation};
use crate::types::{Batch, BatchStream, Place, gather};

/// A run that holds no more than this tops up however short memory is.
const FEW_BYTES: usize = 32 << 10;

/// Rows in key order: a file, or a stream of batches. A row is *pending* from when its heads are
/// handed over until it is passed.
pub(crate) trait SortedSource: Send {
    /// The heads of some more rows, at most `rows` if that is easy.
    fn next_heads(&mut self, rows: usize) -> Result<Option<KeyValueBatch>>;

    /// Of the oldest `rows` pending rows, the tails of those at the ascending offsets `keep`, or
    /// of all. After MEMORY_LIMIT it can be asked for fewer.
    fn tails(&mut self, rows: usize, keep: Option<&[u32]>) -> Result<Vec<ArrayRef>>;

    fn pass(&mut self, rows: usize);

    /// Takes the memory that giving tails will need. A row is pending.
    fn load_tails(&mut self) -> Result<()> {
        Ok(())
    }

    /// What it holds of pending rows and has not charged.
    fn pending_bytes(&self) -> usize {
        0
    }
}

pub(crate) struct Run {
    /// Their keys ascend from one to the next. Each is opened when it is reached.
    sources: BatchStream<Box<dyn SortedSource>>,
    source: Option<Box<dyn SortedSource>>,
    is_source_drained: bool,
    /// The heads of the pending rows; never empty.
    waiting: Option<KeyValueBatch>,
    /// Whether a key may have several rows. They are then oldest first, and in one batch.
    pub(super) repeats_keys: bool,
    memory: Option<Reservation>,
}

/// A run of batches that have all their columns.
pub(crate) fn run_of(batches: BatchStream<KeyValueBatch>, roles: &Arc<ColumnRoles>) -> Run {
    Run::new(Box::new(std::iter::once(Ok(source_of(batches, roles)))))
}

pub(crate) fn source_of(
    batches: BatchStream<KeyValueBatch>,
    roles: &Arc<ColumnRoles>,
) -> Box<dyn SortedSource> {
    Box::new(StreamSource { batches, roles: roles.clone(), held: VecDeque::new(), passed: 0 })
}

impl Run {
    pub(crate) fn new(sources: BatchStream<Box<dyn SortedSource>>) -> Self {
        Self {
            sources,
            source: None,
            is_source_drained: true,
            waiting: None,
            repeats_keys: false,
            memory: None,
        }
    }

    /// `None` after [`Self::refill`] means that the run has ended.
    pub(super) fn waiting(&self) -> Option<&KeyValueBatch> {
        self.waiting.as_ref()
    }

    /// Takes the memory that the run needs while it is merged, so that it shows in the scope.
    pub(super) fn open(&mut self, env: &Env) -> Result<()> {
        self.refill(env, 1, 0)?;
        self.source.as_mut().map_or(Ok(()), |source| source.load_tails())
    }

    /// Tops up to about so many rows or bytes, and does so early: otherwise the runs would run
    /// out one by one, each ending a small round.
    pub(super) fn refill(&mut self, env: &Env, rows: usize, bytes: usize) -> Result<()> {
        loop {
            let (held, held_bytes) = (self.waiting().map_or(0, KeyValueBatch::len), self.bytes());
            let memory = match &mut self.memory {
                Some(memory) => memory,
                None => self.memory.insert(env.reserve(0)?),
            };
            memory.resize(held_bytes)?;
            // Rows beyond the first only save time, so they leave room for the round.
            let is_enough = || {
                held > rows / 2
                    || held_bytes > bytes
                    || (held_bytes > FEW_BYTES && !env.has_room_for(held_bytes))
            };
            if held > 0 && (self.is_source_drained || is_enough()) {
                return Ok(());
            }
            if self.is_source_drained {
                self.source = None;
                self.source = self.sources.next().transpose()?;
            }
            let Some(source) = &mut self.source else { return Ok(()) };
            let heads = source.next_heads(rows - held)?;
            self.is_source_drained = heads.is_none();
            if let Some(heads) = heads.filter(|heads| heads.len() > 0) {
                self.waiting = Some(match self.waiting.take() {
                    Some(earlier) => KeyValueBatch::concat(&[earlier, heads])?,
                    None => heads,
                });
            }
        }
    }

    /// What it holds of pending rows.
    pub(super) fn bytes(&self) -> usize {
        self.waiting().map_or(0, KeyValueBatch::byte_size)
            + self.source.as_ref().map_or(0, |source| source.pending_bytes())
    }

    /// The heads of the first pending rows, and what has their tails.
    pub(super) fn share(&mut self, rows: usize) -> Option<(KeyValueBatch, &mut dyn SortedSource)> {
        Some((self.waiting.as_ref()?.slice(0, rows), self.source.as_deref_mut()?))
    }

    pub(super) fn pass(&mut self, rows: usize) {
        let left = self.waiting.take().filter(|waiting| rows < waiting.len());
        self.waiting = left.map(|waiting| waiting.slice(rows, waiting.len() - rows));
        self.source.iter_mut().for_each(|source| source.pass(rows));
    }
}

struct StreamSource {
    batches: BatchStream<KeyValueBatch>,
    roles: Arc<ColumnRoles>,
    /// The tails of each batch that has a pending row, and their size.
    held: VecDeque<(Batch, usize)>,
    /// Of the first batch's rows.
    passed: usize,
}

impl SortedSource for StreamSource {
    fn next_heads(&mut self, _: usize) -> Result<Option<KeyValueBatch>> {
        let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
        if batch.len() > 0 {
            let columns = self.roles.tails.iter().map(|column| batch.columns[*column].clone());
            let tails = Batch { columns: columns.collect(), rows: batch.len() };
            let bytes = tails.memory_size();
            self.held.push_back((tails, bytes));
        }
        Ok(Some(self.roles.heads_of(&batch)))
    }

    fn tails(&mut self, rows: usize, keep: Option<&[u32]>) -> Result<Vec<ArrayRef>> {
        let (mut parts, mut skipped, mut left) = (Vec::new(), self.passed, rows);
        for (batch, _) in &self.held {
            if left > 0 {
                let count = left.min(batch.rows - skipped);
                parts.push((batch, skipped, count));
                (skipped, left) = (0, left - count);
            }
        }
        let columns = 0..self.roles.tails.len();
        let Some(mut keep) = keep else {
            let column = |index: usize| {
                let slices =
                    parts.iter().map(|(batch, at, rows)| batch.columns[index].slice(*at, *rows));
                let slices: Vec<ArrayRef> = slices.collect();
                Ok(concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
            };
            return columns.map(column).collect();
        };
        let (mut places, mut start) = (Vec::with_capacity(keep.len()), 0);
        for (part, (_, skipped, count)) in (0..).zip(&parts) {
            let end = start + *count as u32;
            let here;
            (here, keep) = keep.split_at(keep.partition_point(|offset| *offset < end));
            places.extend(here.iter().map(|at| Place { part, row: at - start + *skipped as u32 }));
            start = end;
        }
        let column = |index: usize| {
            let arrays = parts.iter().map(|(batch, ..)| batch.columns[index].as_ref());
            gather(&arrays.collect::<Vec<&dyn Array>>(), &places)
        };
        columns.map(column).collect()
    }

    fn pass(&mut self, rows: usize) {
        self.passed += rows;
        while let Some((first, _)) =
            self.held.front().filter(|(first, _)| first.rows <= self.passed)
        {
            self.passed -= first.rows;
            self.held.pop_front();
        }
    }

    fn pending_bytes(&self) -> usize {
        self.held.iter().map(|(_, bytes)| bytes).sum()
    }
}
