//! Steps through sorted runs together, a range of keys at a time.

use std::ops::Range;

use arrow_array::ArrayRef;

use super::key_order::bounds;
use super::{ColumnRoles, KeyValueBatch, Run, SortedSource};
use crate::error::Result;
use crate::runtime::{Env, Pace, Reservation};
use crate::types::{ARRAY_BYTES, Datum, bytes_of, datum_at};

/// The versions of a round at most: enough to amortize it, few enough for the cache.
pub(super) const ROUND_ROWS: usize = 32_768;
/// Below this, the work per run and round outweighs the work per row.
const MIN_ROWS_PER_RUN: usize = 512;
/// What ordering a row and placing its values takes.
const ORDERING_BYTES: usize = 32;

pub(super) struct Rounds {
    env: Env,
    /// Each with its place among all that there were.
    runs: Vec<(usize, Run)>,
    key_count: usize,
    pace: Pace,
}

/// Every version of the next few keys.
pub(super) struct Round<'a> {
    pub(super) shares: Vec<Share<'a>>,
    env: &'a Env,
    is_smallest: bool,
    /// Of the heads, and of the tails that were read.
    bytes: usize,
    memory: Reservation,
}

/// What one run adds to a round.
pub(super) struct Share<'a> {
    pub(super) run: usize,
    pub(super) heads: KeyValueBatch,
    repeats_keys: bool,
    source: &'a mut dyn SortedSource,
}

impl Rounds {
    /// `row_bytes` is a first guess at the size of a version.
    pub(super) fn new(
        env: &Env,
        runs: Vec<Run>,
        key_count: usize,
        most_rows: usize,
        row_bytes: usize,
    ) -> Self {
        let pace = Pace::new(env, most_rows.max(MIN_ROWS_PER_RUN * runs.len()), row_bytes);
        Self { env: env.clone(), runs: runs.into_iter().enumerate().collect(), key_count, pace }
    }

    /// What `work` makes of the next round, or `None` at the end. If the round does not fit,
    /// `work` is called again with a smaller one.
    pub(super) fn next<T>(
        &mut self,
        work: impl Fn(&mut Round<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        loop {
            self.env.check()?;
            let count = self.runs.len().max(1);
            let rows_per_run = (self.pace.rows() / count).max(1);
            for (_, run) in &mut self.runs {
                run.refill(&self.env, rows_per_run, 2 * self.pace.bytes() / count)?;
            }
            self.runs.retain(|(_, run)| run.waiting().is_some());
            if self.runs.is_empty() {
                return Ok(None);
            }
            let counts = self.rows_up_to_lowest_end(rows_per_run)?;
            match self.attempt(&counts, rows_per_run == 1, &work) {
                Ok((made, bytes)) => {
                    self.pace.observe(bytes / counts.iter().sum::<usize>().max(1));
                    let taken = self.runs.iter_mut().zip(counts).filter(|(_, rows)| *rows > 0);
                    taken.for_each(|((_, run), rows)| run.pass(rows));
                    return Ok(Some(made));
                }
                Err(error) if rows_per_run == 1 => return Err(error),
                Err(error) => self.pace.shrink(self.pace.rows(), error)?,
            }
        }
    }

    fn attempt<T>(
        &mut self,
        counts: &[usize],
        is_smallest: bool,
        work: impl Fn(&mut Round<'_>) -> Result<T>,
    ) -> Result<(T, usize)> {
        let taken = self.runs.iter_mut().zip(counts).filter(|(_, rows)| **rows > 0);
        let shares = taken.filter_map(|((index, run), rows)| {
            let repeats_keys = run.repeats_keys;
            let (heads, source) = run.share(*rows)?;
            Some(Share { run: *index, heads, repeats_keys, source })
        });
        let (shares, env) = (shares.collect::<Vec<_>>(), &self.env);
        let heads = shares.iter().map(|share| share.heads.byte_size()).sum();
        let mut round = Round { shares, env, is_smallest, bytes: 0, memory: env.reserve(0)? };
        round.add(heads, ORDERING_BYTES * counts.iter().sum::<usize>())?;
        Ok((work(&mut round)?, round.bytes))
    }

    /// Any run may still hold keys above those that it shows, so a round stops at the lowest end.
    fn rows_up_to_lowest_end(&self, rows_per_run: usize) -> Result<Vec<usize>> {
        let waiting =
            self.runs.iter().filter_map(|(_, run)| Some((run.waiting()?, run.repeats_keys)));
        let shown = |heads: &KeyValueBatch| heads.len().min(rows_per_run);
        let ends = waiting.clone().map(|(heads, _)| self.key_at(heads, shown(heads) - 1));
        let ends = ends.collect::<Result<Vec<_>>>()?;
        let Some(bound) = ends.iter().min() else { return Ok(Vec::new()) };
        let count = |((heads, repeats_keys), end): ((&KeyValueBatch, bool), &Vec<Datum<'_>>)| {
            let (mut low, mut high) = match end == bound {
                true if repeats_keys => (shown(heads), heads.len()),
                true => return Ok(shown(heads)),
                false => (0, shown(heads) - 1),
            };
            // Runs that a round passes by are found at once.
            let mut middle = low;
            while low < high {
                let is_in = self.key_at(heads, middle)? <= *bound;
                (low, high) = if is_in { (middle + 1, high) } else { (low, middle) };
                middle = low.midpoint(high);
            }
            Ok(low)
        };
        waiting.zip(&ends).map(count).collect()
    }

    fn key_at<'a>(&self, heads: &'a KeyValueBatch, row: usize) -> Result<Vec<Datum<'a>>> {
        heads.columns[..self.key_count].iter().map(|column| datum_at(column, row)).collect()
    }
}

impl Round<'_> {
    /// Whether each key has one version, in key order.
    pub(super) fn is_merged(&self) -> bool {
        matches!(&self.shares[..], [only] if !only.repeats_keys)
    }

    /// Whether every version of a share is newer than all in the shares before it, and a key has
    /// at most one in each. The order of the shares is then the order of merging.
    pub(super) fn is_in_order_of_age(&self, roles: &ColumnRoles) -> bool {
        let ages = self.shares.iter().map(|share| bounds(&share.heads.sequence));
        roles.heads.len() == roles.key_count
            && self.shares.iter().all(|share| !share.repeats_keys)
            && ages.is_sorted_by(|(_, newest), (oldest, _)| newest < oldest)
    }

    /// Where each share lies among all versions.
    pub(super) fn spans(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let sizes: Vec<usize> = self.shares.iter().map(|share| share.heads.len()).collect();
        sizes.into_iter().scan(0, |end, size| Some(std::mem::replace(end, *end + size)..*end))
    }

    /// Of all versions, share after share.
    pub(super) fn heads(&self) -> Result<KeyValueBatch> {
        KeyValueBatch::concat(&self.shares.iter().map(|it| it.heads.clone()).collect::<Vec<_>>())
    }

    /// See [`SortedSource::tails`].
    pub(super) fn tails(&mut self, share: usize, keep: Option<&[u32]>) -> Result<Vec<ArrayRef>> {
        let Share { heads, source, .. } = &mut self.shares[share];
        let tails = source.tails(heads.len(), keep)?;
        self.add(bytes_of(&tails), tails.len() * ARRAY_BYTES)?;
        Ok(tails)
    }

    /// All columns of all versions, share after share.
    pub(super) fn whole_rows(&mut self, roles: &ColumnRoles) -> Result<KeyValueBatch> {
        let mut parts = Vec::with_capacity(self.shares.len());
        for share in 0..self.shares.len() {
            let tails = self.tails(share, None)?;
            parts.push(roles.join(self.shares[share].heads.clone(), tails));
        }
        KeyValueBatch::concat(&parts)
    }

    /// Charges for values, and for the copy that merging makes of them.
    fn add(&mut self, bytes: usize, overhead: usize) -> Result<()> {
        self.bytes += bytes;
        if !self.is_smallest {
            Pace::check_overrun(self.env, self.bytes)?;
        }
        self.memory.grow(if self.is_merged() { bytes } else { 2 * bytes } + overhead)
    }
}
