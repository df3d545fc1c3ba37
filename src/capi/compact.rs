//! Compaction as a job of its own: in one call, or as tasks that run anywhere.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::boundary::{Status, Text, access, destroy, items, produce, produce_handle, required};
use super::commit_messages::paimon_commit_messages;
use super::context::{assign, set_branch, set_option};
use super::owned::paimon_buffer;
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use crate::compact::{CompactTask, Progress};
use crate::table::CompactContext;

/// The settings of compaction jobs, reusable. One thread at a time.
pub struct paimon_compact_context(CompactContext);

/// The tasks of one compaction job, largest first. Shared between threads.
pub struct paimon_compact_plan(Vec<paimon_compact_task>);

/// Files that are compacted together. The tasks of a plan are independent. Shared between threads.
pub struct paimon_compact_task(CompactTask);

/// Hears how far a compaction is: once its tasks are known, and after each. It is called on any
/// thread, but never twice at once. To stop the job, return an error from `paimon_error_new`.
pub type paimon_compact_progress = Option<
    unsafe extern "C" fn(
        user_data: *mut c_void,
        tasks_done: u64,
        tasks_total: u64,
        bytes_done: u64,
        bytes_total: u64,
    ) -> Status,
>;

fn inner(context: Option<&mut paimon_compact_context>) -> Option<&mut CompactContext> {
    context.map(|context| &mut context.0)
}

/// Makes a context that compacts whatever the table's options find due, even if it is
/// `write-only`. `commit_user` names the job in its snapshots; NULL picks a random name.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_new(
    table: Option<&paimon_table>,
    commit_user: Text,
    out: Option<&mut *mut paimon_compact_context>,
) -> Status {
    produce_handle(out, || {
        let mut context = CompactContext::new(table_of(table)?.clone());
        context.settings.commit_user = commit_user.optional("commit_user")?.map(str::to_owned);
        Ok(paimon_compact_context(context))
    })
}

/// With true, compacts as far as possible: a primary-key bucket becomes one sorted run, small
/// files of an append table are merged, and deleted rows go. The default is false.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_full(
    context: Option<&mut paimon_compact_context>,
    full: bool,
) -> Status {
    assign(inner(context), |settings| settings.full = full)
}

/// Compacts only the partitions that match. The filter may only test partition columns. NULL
/// removes it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_partition_filter(
    context: Option<&mut paimon_compact_context>,
    filter: Option<&paimon_predicate>,
) -> Status {
    let filter = filter.map(|filter| filter.0.clone());
    assign(inner(context), |settings| settings.partition_filter = filter)
}

/// Sets an option that only tunes this job. One that differs from the table's, or would change
/// its layout, storage or snapshot, is refused when the context is used.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_option(
    context: Option<&mut paimon_compact_context>,
    key: Text,
    value: Text,
) -> Status {
    set_option(inner(context), key, value)
}

/// Chooses the branch of a table that was loaded without naming one. Otherwise any name but the
/// table's is refused when the context is used. NULL or a blank name chooses nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_branch(
    context: Option<&mut paimon_compact_context>,
    branch: Text,
) -> Status {
    set_branch(inner(context), branch)
}

/// Frees a context. What was made from it lives on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_destroy(context: Option<Box<paimon_compact_context>>) {
    destroy(context);
}

/// Plans on the latest snapshot, runs the tasks on the runtime's threads, and commits. `out` gets
/// the id of the newest snapshot made, or 0 if there was nothing to do. `progress` may be NULL,
/// and is not called after this returns. `user_data` is only passed on to it, and may be NULL.
/// CONFLICT means that another job compacted the same files first; the table is unharmed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_apply(
    context: Option<&paimon_compact_context>,
    progress: paimon_compact_progress,
    user_data: *mut c_void,
    out: Option<&mut i64>,
) -> Status {
    // Only carried to other threads, never changed.
    let user_data = AtomicPtr::new(user_data);
    let report = |Progress { tasks_done, tasks_total, bytes_done, bytes_total }| {
        let Some(progress) = progress else { return Ok(()) };
        let user_data = user_data.load(Ordering::Relaxed);
        // SAFETY: the caller promises a function that any thread may call until we return.
        let status =
            unsafe { progress(user_data, tasks_done, tasks_total, bytes_done, bytes_total) };
        status.map_or(Ok(()), |error| Err(error.into_error()))
    };
    produce(out, || Ok(required(context, "context")?.0.apply(&report)?.unwrap_or(0)))
}

/// Plans on the latest snapshot, and writes nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_plan_new(
    context: Option<&paimon_compact_context>,
    out: Option<&mut *mut paimon_compact_plan>,
) -> Status {
    produce_handle(out, || {
        let tasks = required(context, "context")?.0.plan()?;
        Ok(paimon_compact_plan(tasks.into_iter().map(paimon_compact_task).collect()))
    })
}

/// The number of tasks, which is 0 if nothing needs compacting.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_plan_task_count(plan: Option<&paimon_compact_plan>) -> usize {
    access(plan, |plan| plan.0.len())
}

/// A task that lives as long as the plan, or NULL past the end.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_plan_task(
    plan: Option<&paimon_compact_plan>,
    index: usize,
) -> Option<&paimon_compact_task> {
    access(plan, |plan| plan.0.get(index))
}

/// Frees a plan and the tasks that it lent out.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_plan_destroy(plan: Option<Box<paimon_compact_plan>>) {
    destroy(plan);
}

/// The size of the task's data files, for scheduling. It may not have to read them all.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_task_byte_size(task: Option<&paimon_compact_task>) -> u64 {
    access(task, |task| task.0.input_bytes())
}

/// Makes a copy that you own, and that outlives the plan.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_task_clone(
    task: Option<&paimon_compact_task>,
    out: Option<&mut *mut paimon_compact_task>,
) -> Status {
    produce_handle(out, || Ok(paimon_compact_task(required(task, "task")?.0.clone())))
}

/// Turns a task into bytes for another process. The format is this library's own. `version` is 1,
/// or 0 for the newest.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_task_serialize(
    task: Option<&paimon_compact_task>,
    version: i32,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || required(task, "task")?.0.serialize(version).map(paimon_buffer::new))
}

/// Reads what `paimon_compact_task_serialize` wrote. Damaged bytes are CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_compact_task_deserialize(
    data: *const u8,
    size: usize,
    out: Option<&mut *mut paimon_compact_task>,
) -> Status {
    // SAFETY: the caller passes that many bytes.
    let bytes = unsafe { items(data, size, "data") };
    produce_handle(out, || CompactTask::deserialize(bytes?).map(paimon_compact_task))
}

/// Writes the task's new files, with the options and under the scope of `table`, which must be
/// the table and branch that was planned. Nothing changes for readers until the messages are given
/// to `paimon_commit_apply`, alone or with those of other tasks. A failure leaves no file behind.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_task_run(
    task: Option<&paimon_compact_task>,
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_commit_messages>,
) -> Status {
    produce_handle(out, || {
        let store = table_of(table)?.as_file_store("compaction")?.store();
        required(task, "task")?.0.run(store).map(paimon_commit_messages::new)
    })
}

/// Frees a task that you own. Never pass one that a plan lent you.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_task_destroy(task: Option<Box<paimon_compact_task>>) {
    destroy(task);
}
