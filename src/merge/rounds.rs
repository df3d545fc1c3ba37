//! Steps through sorted runs together, a range of keys at a time.
//!
//! A run hands over its *heads* first: the columns that order its rows. The other columns, its
//! *tails*, are asked for afterwards, and only for the rows that turn out to be needed.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;

use super::KeyValueBatch;
use crate::error::{Error, Result};
use crate::types::{BatchStream, Datum, datum_at};

/// Below this, the work per run and round outweighs the work per row.
const MIN_ROWS_PER_RUN: usize = 512;

/// Where a batch's columns go when it is taken apart.
#[derive(Clone, Debug)]
pub(crate) struct ColumnRoles {
    /// The key columns come first.
    pub(crate) heads: Vec<usize>,
    pub(crate) key_count: usize,
    pub(crate) tails: Vec<usize>,
}

impl ColumnRoles {
    pub(crate) fn new(column_count: usize, keys: &[usize], other_heads: &[usize]) -> Self {
        let heads = [keys, other_heads].concat();
        let tails = (0..column_count).filter(|column| !heads.contains(column)).collect();
        Self { heads, key_count: keys.len(), tails }
    }

    pub(crate) fn heads_of(&self, batch: &KeyValueBatch) -> KeyValueBatch {
        let columns = self.heads.iter().map(|column| batch.columns[*column].clone()).collect();
        KeyValueBatch { columns, sequence: batch.sequence.clone(), kinds: batch.kinds.clone() }
    }

    pub(super) fn join(&self, heads: KeyValueBatch, tails: Vec<ArrayRef>) -> KeyValueBatch {
        let places = self.heads.iter().chain(&self.tails);
        let mut columns: Vec<_> = places.zip(heads.columns.into_iter().chain(tails)).collect();
        columns.sort_by_key(|(place, _)| *place);
        columns.dedup_by_key(|(place, _)| *place);
        KeyValueBatch { columns: columns.into_iter().map(|(_, column)| column).collect(), ..heads }
    }
}

/// Rows in key order, each key once: a file, or a stream of batches.
pub(crate) trait SortedSource: Send {
    /// The heads of some more rows, at most `rows` if that is easy.
    fn next_heads(&mut self, rows: usize) -> Result<Option<KeyValueBatch>>;

    /// Passes the oldest `rows` whose heads were handed over, and gives the tails of those at the
    /// ascending offsets `keep`, or of all.
    fn tails(&mut self, rows: usize, keep: Option<&[u32]>) -> Result<Vec<ArrayRef>>;
}

/// Sources whose keys ascend from one to the next. Each is opened when it is reached.
pub(crate) type Run = BatchStream<Box<dyn SortedSource>>;

/// A run of batches that have all their columns.
pub(crate) fn run_of(batches: BatchStream<KeyValueBatch>, roles: &Arc<ColumnRoles>) -> Run {
    let source = StreamSource { batches, roles: roles.clone(), pending: VecDeque::new() };
    Box::new(std::iter::once(Ok(Box::new(source) as Box<dyn SortedSource>)))
}

struct StreamSource {
    batches: BatchStream<KeyValueBatch>,
    roles: Arc<ColumnRoles>,
    pending: VecDeque<KeyValueBatch>,
}

impl SortedSource for StreamSource {
    fn next_heads(&mut self, _: usize) -> Result<Option<KeyValueBatch>> {
        let Some(batch) = self.batches.next().transpose()? else { return Ok(None) };
        let heads = self.roles.heads_of(&batch);
        let columns = self.roles.tails.iter().map(|column| batch.columns[*column].clone());
        self.pending.push_back(KeyValueBatch { columns: columns.collect(), ..batch });
        Ok(Some(heads))
    }

    fn tails(&mut self, mut rows: usize, keep: Option<&[u32]>) -> Result<Vec<ArrayRef>> {
        let mut parts = Vec::new();
        while rows > 0 {
            let batch = self.pending.pop_front().ok_or_else(|| Error::internal("no tails left"))?;
            let count = rows.min(batch.len());
            if count < batch.len() {
                self.pending.push_front(batch.slice(count, batch.len() - count));
            }
            parts.push(batch.slice(0, count));
            rows -= count;
        }
        let columns = KeyValueBatch::concat(&parts)?.columns;
        let Some(keep) = keep else { return Ok(columns) };
        let keep = UInt32Array::from(keep.to_vec());
        columns.iter().map(|column| Ok(take(column, &keep, None)?)).collect()
    }
}

pub(super) struct Rounds {
    lanes: Vec<Lane>,
    key_count: usize,
    rows_per_run: usize,
}

/// What one run adds to a round.
pub(super) struct Share<'a> {
    pub(super) run: usize,
    pub(super) heads: KeyValueBatch,
    /// Its `tails` must be called once, for as many rows.
    pub(super) source: &'a mut dyn SortedSource,
}

struct Lane {
    index: usize,
    run: Run,
    source: Option<Box<dyn SortedSource>>,
    is_source_drained: bool,
    /// Heads that no round has taken yet; never empty.
    waiting: Option<KeyValueBatch>,
}

impl Rounds {
    /// A round has about `round_rows` rows.
    pub(super) fn new(runs: Vec<Run>, key_count: usize, round_rows: usize) -> Self {
        let rows_per_run =
            (round_rows / runs.len().max(1)).max(MIN_ROWS_PER_RUN.min(round_rows)).max(1);
        let lane = |(index, run)| Lane {
            index,
            run,
            source: None,
            is_source_drained: true,
            waiting: None,
        };
        Self { lanes: runs.into_iter().enumerate().map(lane).collect(), key_count, rows_per_run }
    }

    /// Every version of the next few keys. Nothing at the end.
    pub(super) fn next(&mut self) -> Result<Vec<Share<'_>>> {
        for lane in &mut self.lanes {
            lane.refill(self.rows_per_run)?;
        }
        self.lanes.retain(|lane| lane.waiting.is_some());
        let counts = self.rows_up_to_lowest_end()?;
        let shares = self.lanes.iter_mut().zip(counts).filter(|(_, count)| *count > 0);
        Ok(shares.filter_map(|(lane, count)| lane.share(count)).collect())
    }

    /// Any run may still hold keys above its last waiting one, so a round stops at the lowest.
    fn rows_up_to_lowest_end(&self) -> Result<Vec<usize>> {
        let waiting: Vec<&KeyValueBatch> =
            self.lanes.iter().flat_map(|lane| &lane.waiting).collect();
        let ends = waiting.iter().map(|heads| self.key_at(heads, heads.len() - 1));
        let ends = ends.collect::<Result<Vec<_>>>()?;
        let Some(bound) = ends.iter().min() else { return Ok(Vec::new()) };
        let count = |(heads, end): (&&KeyValueBatch, &Vec<Datum<'_>>)| {
            if end == bound {
                return Ok(heads.len());
            }
            let (mut low, mut high) = (0, heads.len() - 1);
            while low < high {
                // Runs that a round passes by are found at once.
                let middle =
                    if high == heads.len() - 1 && low == 0 { 0 } else { low.midpoint(high) };
                (low, high) = if self.key_at(heads, middle)? <= *bound {
                    (middle + 1, high)
                } else {
                    (low, middle)
                };
            }
            Ok(low)
        };
        waiting.iter().zip(&ends).map(count).collect()
    }

    fn key_at<'a>(&self, heads: &'a KeyValueBatch, row: usize) -> Result<Vec<Datum<'a>>> {
        heads.columns[..self.key_count].iter().map(|column| datum_at(column, row)).collect()
    }
}

impl Lane {
    /// Tops up early: otherwise the runs would run out one by one, each ending a small round.
    fn refill(&mut self, rows: usize) -> Result<()> {
        loop {
            let held = self.waiting.as_ref().map_or(0, KeyValueBatch::len);
            if held > rows / 2 || (held > 0 && self.is_source_drained) {
                return Ok(());
            }
            if self.is_source_drained {
                self.source = None;
                self.source = self.run.next().transpose()?;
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

    fn share(&mut self, rows: usize) -> Option<Share<'_>> {
        let waiting = self.waiting.take()?;
        self.waiting = (rows < waiting.len()).then(|| waiting.slice(rows, waiting.len() - rows));
        Some(Share {
            run: self.index,
            heads: waiting.slice(0, rows),
            source: self.source.as_deref_mut()?,
        })
    }
}

impl Share<'_> {
    pub(super) fn whole_rows(self, roles: &ColumnRoles) -> Result<KeyValueBatch> {
        let tails = self.source.tails(self.heads.len(), None)?;
        Ok(roles.join(self.heads, tails))
    }
}
