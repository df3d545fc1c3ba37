//! Merges sorted runs round by round, each by the shortest way that it allows.

use std::sync::Arc;

use super::contest::Contest;
use super::key_order::{Arrangement, group_by_key};
use super::merger::{Merger, Rule};
use super::overlay::overlay;
use super::rounds::{ROUND_ROWS, Round, Rounds};
use super::{KeyValueBatch, Run, Versions};
use crate::error::Result;
use crate::runtime::Env;
use crate::types::{BatchStream, usual_row_bytes};

/// Each run makes a batch of its own, and only the keys must stay in the processor's cache. So many
/// do if they are short.
const UNORDERED_ROUND_ROWS: usize = 2 * ROUND_ROWS;
/// With fewer versions in each run, a round is better off as one batch.
const LEAST_ROWS_PER_BATCH: usize = 2048;

/// Rows in key order and, if keys repeat, where the versions of each end.
pub(super) type Keyed = (KeyValueBatch, Option<Vec<u32>>);

impl Merger {
    /// Streams the merged rows in key order, with all the runs open. Of two versions that tie, that
    /// of the later run is the later.
    pub(crate) fn merge_runs(
        self: &Arc<Self>,
        env: &Env,
        runs: Vec<Run>,
        keep_retractions: bool,
    ) -> BatchStream<KeyValueBatch> {
        let (merger, mut rounds) = (self.clone(), self.rounds(env, runs));
        let next =
            move || rounds.next(|round| merger.merge_round(round, keep_retractions)).transpose();
        Box::new(
            std::iter::from_fn(next).filter(|rows| !matches!(rows, Ok(rows) if rows.len() == 0)),
        )
    }

    /// Like [`Self::merge_runs`], for a caller that takes the rows in any order.
    pub(crate) fn merge_in_any_order(
        self: &Arc<Self>,
        env: &Env,
        runs: Vec<Run>,
        keep_retractions: bool,
    ) -> BatchStream<KeyValueBatch> {
        let Rule::Choose(choice) = self.rule else {
            return self.merge_runs(env, runs, keep_retractions);
        };
        let (merger, env, row_bytes) = (self.clone(), env.clone(), usual_row_bytes(&self.fields));
        let keys = &self.roles.heads[..self.roles.key_count];
        let key_bytes: usize =
            keys.iter().map(|key| usual_row_bytes(&self.fields[*key..=*key])).sum();
        let most_rows =
            if key_bytes <= size_of::<u64>() { UNORDERED_ROUND_ROWS } else { ROUND_ROWS };
        let mut rounds = Rounds::new(&env, runs, keys.len(), most_rows, row_bytes);
        let batches_of = move |round: &mut Round<'_>| {
            let versions: usize = round.shares.iter().map(|share| share.heads.len()).sum();
            match round.is_merged() || versions < LEAST_ROWS_PER_BATCH * round.shares.len() {
                true => merger.merge_round(round, keep_retractions).map(|rows| vec![rows]),
                false => Contest { choice, merger: &merger, keep_retractions }.run_by_run(round),
            }
        };
        let (mut waiting, mut _memory) = (Vec::<KeyValueBatch>::new(), None);
        let mut next = move || {
            while waiting.is_empty() {
                let Some(batches) = rounds.next(&batches_of)? else { return Ok(None) };
                waiting.extend(batches.into_iter().filter(|rows| rows.len() > 0));
            }
            let batch = waiting.pop();
            _memory = None;
            _memory = Some(env.reserve(waiting.iter().map(KeyValueBatch::byte_size).sum())?);
            Ok(batch)
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }

    /// Streams every version in key order, and those of a key in the order of the runs.
    pub(super) fn interleave(&self, env: &Env, runs: Vec<Run>) -> BatchStream<Keyed> {
        let (roles, mut rounds) = (self.roles.clone(), self.rounds(env, runs));
        let in_order = move |round: &mut Round<'_>| {
            let batch = round.whole_rows(&roles)?;
            let keys = &roles.heads_of(&batch).columns[..roles.key_count];
            let Versions { rows, ends } = group_by_key(keys, Arrangement::SortedRuns)?;
            Ok((if round.shares.len() == 1 { batch } else { batch.take(&rows)? }, Some(ends)))
        };
        Box::new(std::iter::from_fn(move || rounds.next(&in_order).transpose()))
    }

    pub(super) fn rounds(&self, env: &Env, runs: Vec<Run>) -> Rounds {
        Rounds::new(env, runs, self.roles.key_count, ROUND_ROWS, usual_row_bytes(&self.fields))
    }

    fn merge_round(&self, round: &mut Round<'_>, keep_retractions: bool) -> Result<KeyValueBatch> {
        let only_inserts = || round.shares.iter().all(|share| share.heads.has_only_inserts());
        let batch = match &self.rule {
            _ if round.is_merged() => round.whole_rows(&self.roles)?,
            Rule::Choose(choice) => {
                return Contest { choice: *choice, merger: self, keep_retractions }
                    .in_key_order(round);
            }
            Rule::Combine(engine)
                if engine.overlays_inserts()
                    && only_inserts()
                    && round.is_in_order_of_age(&self.roles) =>
            {
                overlay(self, round)?
            }
            Rule::Combine(_) => {
                let batch = round.whole_rows(&self.roles)?;
                let versions = self.order_round(round, &self.roles.heads_of(&batch))?;
                self.merge_groups(&batch, &versions)?
            }
        };
        if keep_retractions { Ok(batch) } else { batch.without_retractions() }
    }
}
