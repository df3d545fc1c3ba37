//! Brings any number of sorted runs down to as many as may be open together.
//!
//! Neighbouring runs are merged into one in a temporary file, in as many passes as it takes. Only
//! neighbours are, since the order of the runs breaks ties between versions.

use std::sync::Arc;

use super::streams::Keyed;
use super::{KeyValueBatch, Merger, Run, run_of};
use crate::error::Result;
use crate::io::{SpillFile, SpilledRun};
use crate::options::ReadOptions;
use crate::runtime::Env;
use crate::types::BatchStream;

/// Each of these threads has a whole group of files open.
const MOST_THREADS: usize = 4;
/// What the open runs of a merge may hold even without a limit.
const MOST_OPEN_BYTES: usize = 1 << 30;
/// The usual pages of fewer columns, in all runs together, stay below that.
const MANY_COLUMNS: usize = 512;
/// A result up to this size stays in memory, so that many tiny files need no disk.
const KEPT_BYTES: usize = 64 << 10;
/// With less of each column in a part, its arrays cost more than its values.
const PART_BYTES_PER_COLUMN: usize = 1 << 10;
/// As many parts as this make one step.
const PARTS_PER_STEP: usize = 32;

pub(crate) struct Cascade<'a> {
    pub(crate) env: &'a Env,
    pub(crate) directory: Option<&'a str>,
    pub(crate) merger: &'a Arc<Merger>,
    /// The most runs that are open together. Fewer are if memory is short.
    pub(crate) fan_in: usize,
    pub(crate) threads: usize,
    /// Whether even versions that are sure to lose must come through.
    pub(crate) keeps_losers: bool,
}

/// A run, and whether it is the result of a pass, and so as cheap to hold as a run can be.
type Input = (Run, bool);

impl<'a> Cascade<'a> {
    pub(crate) fn new(env: &'a Env, options: &'a ReadOptions, merger: &'a Arc<Merger>) -> Self {
        let (directory, fan_in) =
            (options.spill_directory.as_deref(), options.sort_spill_threshold);
        Self { env, directory, merger, fan_in, threads: 1, keeps_losers: false }
    }

    /// Runs that merge into the same rows as the given ones.
    pub(crate) fn reduce(&self, runs: Vec<Run>) -> Result<Vec<Run>> {
        let mut inputs: Vec<Input> = runs.into_iter().map(|run| (run, false)).collect();
        loop {
            let spill = || SpillFile::new(self.env, self.directory);
            inputs = if inputs.len() > self.fan_in.max(2) {
                self.pass(inputs, &spill())?
            } else if self.open_leading(&mut inputs)? < inputs.len() {
                self.spill_in_groups(inputs, &spill())?
            } else {
                return Ok(inputs.into_iter().map(|(run, _)| run).collect());
            };
        }
    }

    /// Merges no more of the runs than it takes to leave `fan_in`.
    fn pass(&self, inputs: Vec<Input>, spill: &SpillFile) -> Result<Vec<Input>> {
        let fan_in = self.fan_in.max(2);
        let (mut excess, mut rest, mut groups) =
            (inputs.len() - fan_in, inputs.into_iter(), vec![]);
        while excess > 0 && rest.len() > 1 {
            let group: Vec<Input> = rest.by_ref().take(fan_in.min(excess + 1)).collect();
            excess -= group.len() - 1;
            groups.push(group);
        }
        let mut merged = Vec::new();
        while !groups.is_empty() {
            let together = groups.drain(..self.threads.clamp(1, MOST_THREADS).min(groups.len()));
            merged.extend(self.env.map(together, |group| self.spill_in_groups(group, spill))?);
        }
        Ok(merged.into_iter().flatten().chain(rest).collect())
    }

    /// Merges as many runs at a time as memory allows.
    fn spill_in_groups(&self, mut inputs: Vec<Input>, spill: &SpillFile) -> Result<Vec<Input>> {
        let mut merged = Vec::new();
        while !inputs.is_empty() && !matches!(inputs[..], [(_, true)]) {
            let count = self.open_leading(&mut inputs)?;
            let group = inputs.drain(..count).map(|(run, _)| run).collect();
            merged.push((self.spill(group, spill)?, true));
        }
        merged.append(&mut inputs);
        Ok(merged)
    }

    /// Opens runs for as long as there is room for another like the last, and says how many.
    /// They are enough for a pass to make progress.
    fn open_leading(&self, inputs: &mut [Input]) -> Result<usize> {
        if !self.env.is_memory_limited() && inputs.len() * self.merger.fields().len() < MANY_COLUMNS
        {
            return Ok(inputs.len());
        }
        let fewest = if matches!(inputs, [(_, true), ..]) { 2 } else { 1 };
        // However much others hold, a merge that takes this little has no cause to spill.
        let modest =
            || self.env.memory_limit().checked_add(1).map_or(0, |limit| limit / 8) as usize;
        let mut total = 0;
        for (count, (run, _)) in (1..).zip(&mut *inputs) {
            let before = self.env.memory_in_use();
            run.open(self.env)?;
            let cost = self.env.memory_in_use().saturating_sub(before).max(run.bytes());
            total += cost;
            let is_full = total > MOST_OPEN_BYTES
                || (!self.env.has_room_for(cost) && total + cost > modest());
            if count >= fewest && is_full {
                return Ok(count);
            }
        }
        Ok(inputs.len())
    }

    fn spill(&self, group: Vec<Run>, spill: &SpillFile) -> Result<Run> {
        let (env, merger) = (self.env, self.merger);
        let repeats_keys = self.keeps_losers || !merger.can_choose_in_groups();
        let mut batches: BatchStream<Keyed> = match repeats_keys {
            true => merger.interleave(env, group),
            false => Box::new(merger.merge_runs(env, group, true).map(|rows| Ok((rows?, None)))),
        };
        let (mut first, mut bytes) = (Vec::new(), 0);
        while bytes <= KEPT_BYTES
            && let Some(batch) = batches.next().transpose()?
        {
            bytes += batch.0.clone().into_batch().memory_size();
            first.push(batch);
        }
        let rows: BatchStream<KeyValueBatch> = if bytes <= KEPT_BYTES
            && env.has_room_for(bytes)
            && let Ok(memory) = env.reserve(bytes)
        {
            let mut memory = Some(memory);
            Box::new(
                first.into_iter().map(|(rows, _)| Ok(rows)).inspect(move |_| drop(memory.take())),
            )
        } else {
            let mut spilled = SpilledRun::default();
            for batch in first.into_iter().map(Ok).chain(batches) {
                self.append(batch?, spill, &mut spilled)?;
            }
            Box::new(
                spilled.into_batches(env).map(|part| KeyValueBatch::from_columns(part?.columns)),
            )
        };
        let mut run = run_of(rows, merger.roles());
        run.repeats_keys = repeats_keys;
        Ok(run)
    }

    /// No part ends between two versions of a key.
    fn append(&self, (rows, ends): Keyed, spill: &SpillFile, run: &mut SpilledRun) -> Result<()> {
        let (batch, step, mut start) = (rows.into_batch(), self.env.step_bytes(), 0);
        let wanted = batch.columns.len() * PART_BYTES_PER_COLUMN;
        let _held = self.env.reserve(batch.memory_size()).ok();
        while start < batch.rows {
            let mut end =
                start + batch.rows_within(start, wanted.clamp(step / PARTS_PER_STEP, step / 4));
            if let Some(ends) = &ends {
                end = ends[ends.partition_point(|of_key| (*of_key as usize) < end)] as usize;
            }
            spill.append(run, &batch.slice(start, end - start))?;
            start = end;
        }
        Ok(())
    }
}
