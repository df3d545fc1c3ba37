//! A whole compaction job in one process: plan, run the tasks, commit.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::run::Done;
use super::{CompactSpec, CompactTask, Purpose, field_groups, plan};
use crate::error::{ErrorCode, Result};
use crate::meta::CommitMessage;
use crate::runtime::lock;
use crate::store::FileStore;
use crate::write::remove_new_files;

/// The totals can grow, when placing postponed rows reveals more work or another round starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    pub(crate) tasks_done: u64,
    pub(crate) tasks_total: u64,
    pub(crate) bytes_done: u64,
    pub(crate) bytes_total: u64,
}

/// Returns the id of the last snapshot that it made. `report` is called once the tasks are known,
/// as long ones advance and after each, never twice at once; an error from it stops the job.
pub(crate) fn compact_table(
    store: &Arc<FileStore>,
    spec: &CompactSpec,
    report: &(dyn Fn(Progress) -> Result<()> + Sync),
    mut commit: impl FnMut(&[CommitMessage]) -> Result<Option<i64>>,
) -> Result<Option<i64>> {
    let progress = Mutex::new(Progress::default());
    let advance = |change: &dyn Fn(&mut Progress)| {
        let mut progress = lock(&progress);
        change(&mut progress);
        report(*progress)
    };
    let mut run_and_commit = |tasks: Vec<CompactTask>| {
        advance(&|progress| {
            progress.tasks_total += tasks.len() as u64;
            let bytes = tasks.iter().map(CompactTask::input_bytes);
            progress.bytes_total = bytes.fold(progress.bytes_total, u64::saturating_add);
        })?;
        let (done, own_snapshot) = (Mutex::new(Vec::new()), Mutex::new(None));
        let reported: Vec<_> = tasks.iter().map(|_| AtomicU64::new(0)).collect();
        let run = |place: usize| {
            let bytes = tasks[place].input_bytes();
            // A task that runs again repeats what it has reported.
            let reach = |percent: u64| {
                let reached = (u128::from(bytes) * u128::from(percent) / 100) as u64;
                let more = reached.saturating_sub(reported[place].fetch_max(reached, Relaxed));
                advance(&|progress| {
                    progress.tasks_done += u64::from(percent == 100);
                    progress.bytes_done = progress.bytes_done.saturating_add(more);
                })
            };
            let Done { messages, snapshot } = tasks[place].run_with(store, &reach)?;
            lock(&done).extend(messages);
            if snapshot.is_some() {
                // It is too late to stop the job.
                *lock(&own_snapshot) = snapshot;
                return reach(100).or(Ok(()));
            }
            reach(100)
        };
        // A task that others have left too little memory runs again when they have ended.
        let has_company = tasks.len().min(store.env().workers()) > 1;
        let refused = store.env().map(0..tasks.len(), |place| match run(place) {
            Err(error) if has_company && error.code() == ErrorCode::MemoryLimit => Ok(Some(place)),
            outcome => outcome.map(|()| None),
        });
        let ran = refused.and_then(|refused| refused.into_iter().flatten().try_for_each(run));
        let messages = std::mem::take(&mut *lock(&done));
        let discard_all = || messages.iter().for_each(|message| remove_new_files(store, message));
        ran.inspect_err(|_| discard_all())?;
        if messages.is_empty() {
            return Ok(*lock(&own_snapshot));
        }
        commit(&messages).inspect_err(|error| {
            if error.code() != ErrorCode::CommitUnknown {
                discard_all();
            }
        })
    };
    if spec.purpose == Purpose::Files && store.options().layout.data_evolution {
        plan::check_supported(store)?;
        let (rounds, mut snapshot) = (field_groups::rounds(store, spec)?, None);
        for round in &rounds {
            snapshot = run_and_commit(field_groups::tasks(store, spec, round)?)?.or(snapshot);
        }
        return if rounds.is_empty() { run_and_commit(Vec::new()) } else { Ok(snapshot) };
    }
    let tasks = plan(store, spec)?;
    let placed = tasks.iter().filter_map(CompactTask::postponed_input);
    let skipped: Vec<_> = placed.map(|input| input.partition.clone()).collect();
    let snapshot = run_and_commit(tasks)?;
    if skipped.is_empty() {
        return Ok(snapshot);
    }
    // Those partitions may have buckets that received no rows, and so were not compacted.
    let mut tasks = plan(store, spec)?;
    let was_skipped = |input: &CommitMessage| skipped.contains(&input.partition);
    tasks.retain(|task| task.postponed_input().is_none() && task.inputs.iter().all(was_skipped));
    Ok(run_and_commit(tasks)?.or(snapshot))
}
