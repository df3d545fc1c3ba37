//! Compaction as a job of its own: in one call, or as tasks that run anywhere.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::boundary::{
    Status, Text, access, destroy, items, produce, produce_handle, required, texts,
};
use super::commit::partition_spec;
use super::commit_messages::paimon_commit_messages;
use super::context::{assign, set, set_branch, set_option};
use super::options::paimon_option;
use super::owned::paimon_buffer;
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use crate::compact::{CompactTask, Progress, Purpose};
use crate::error::Error;
use crate::options::SortStrategy;
use crate::table::CompactContext;

/// The default goal of a compaction job: fewer and larger files, or incremental clustering if the
/// table has `clustering.incremental`.
pub const PAIMON_COMPACT_FILES: i32 = 0;
/// The goal of rewriting just the files that have deletion vectors, without their deleted rows.
/// With data evolution the other rows of those files get new ids, and their partition loses its
/// global indexes.
pub const PAIMON_COMPACT_DELETIONS: i32 = 1;
/// The goal of merging the manifests that are short or delete files. No row changes. The job's one
/// task commits by itself, and gives no messages.
pub const PAIMON_COMPACT_MANIFESTS: i32 = 2;

/// The settings of compaction jobs, reusable. One thread at a time.
pub struct paimon_compact_context(CompactContext);

/// The tasks of one compaction job, largest first. Shared between threads.
pub struct paimon_compact_plan(Vec<paimon_compact_task>);

/// Files that are compacted together. The tasks of a plan are independent. Shared between threads.
pub struct paimon_compact_task(CompactTask);

/// Hears how far a compaction is: once its tasks are known, as long ones advance, and after each.
/// It is called on any thread, but never twice at once. To stop the job, return an error from
/// `paimon_error_new`.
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

/// Chooses what the job does, by a `PAIMON_COMPACT_*` constant. Goals with arguments have setters
/// of their own: `_set_clustering`, `_set_rescaling`, `_set_adoption` and `_set_global_index`. A
/// job has one goal, so the last of these calls counts.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_goal(
    context: Option<&mut paimon_compact_context>,
    goal: i32,
) -> Status {
    set(inner(context), |settings| {
        settings.purpose = match goal {
            PAIMON_COMPACT_FILES => Purpose::Files,
            PAIMON_COMPACT_DELETIONS => Purpose::Deletions,
            PAIMON_COMPACT_MANIFESTS => Purpose::Manifests,
            _ => return Err(Error::invalid_argument(format_args!("there is no 'goal' {goal}"))),
        };
        Ok(())
    })
}

/// Makes the job sort all rows of each partition of an append table, so that filters on these
/// columns skip most files. With no columns it takes the option `clustering.columns`. `strategy` is
/// `order`, `zorder`, `hilbert` or `auto`, or NULL for the option `clustering.strategy`. Rows that
/// do not fit in memory go through the local disk. Rows that others append during the job are kept,
/// unsorted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_compact_context_set_clustering(
    context: Option<&mut paimon_compact_context>,
    columns: *const Text,
    column_count: usize,
    strategy: Text,
) -> Status {
    set(inner(context), |settings| {
        // SAFETY: the caller passes that many names.
        let columns = unsafe { texts(columns, column_count, "columns") }?;
        let strategy = strategy.optional("strategy")?.filter(|name| !name.trim().is_empty());
        let strategy = strategy.map(SortStrategy::named).transpose()?;
        settings.purpose = Purpose::Clustering { columns, strategy };
        Ok(())
    })
}

/// Makes the job move the rows of each partition into this many buckets, unless it has that many.
/// For a table with fixed buckets, first alter its option `bucket` and load it again; then give
/// that number, or 0 to mean it. With `bucket=-2`, give any positive number. If another commit
/// changes one of the partitions meanwhile, the job's commit is CONFLICT and nothing is lost.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_rescaling(
    context: Option<&mut paimon_compact_context>,
    buckets: i32,
) -> Status {
    set(inner(context), |settings| {
        if buckets < 0 {
            return Err(Error::invalid_argument(format_args!("'buckets' cannot be {buckets}")));
        }
        settings.purpose = Purpose::Rescaling((buckets > 0).then_some(buckets));
        Ok(())
    })
}

/// Makes the job add the rows of existing Parquet or ORC files to an append table without buckets.
/// The table gets copies of the files, and the originals are only read. Each path is a file, or a
/// directory with files at any depth. Partition values come from directories named `key=value`,
/// from `partition`, which may be empty, or else from the file's own columns. A file that does not
/// fit the table makes the job INVALID_ARGUMENT. Running the job twice adds the rows twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_compact_context_set_adoption(
    context: Option<&mut paimon_compact_context>,
    paths: *const Text,
    path_count: usize,
    partition: *const paimon_option,
    partition_count: usize,
) -> Status {
    set(inner(context), |settings| {
        // SAFETY: the caller passes that many paths.
        let paths = unsafe { texts(paths, path_count, "paths") }?;
        // SAFETY: the caller passes that many pairs.
        let partition = unsafe { partition_spec(partition, partition_count) }?;
        settings.purpose = Purpose::Adoption { paths, partition };
        Ok(())
    })
}

/// Makes the job do the work of `paimon_table_build_global_index`, so that it can report progress
/// or run as tasks on other machines. Each task takes a range of rows. The index's options are
/// those of the table and of this context.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_compact_context_set_global_index(
    context: Option<&mut paimon_compact_context>,
    column: Text,
    index_type: Text,
) -> Status {
    set(inner(context), |settings| {
        let (column, index_type) = (column.get("column")?, index_type.get("index_type")?);
        settings.purpose = Purpose::Index { column: column.into(), index_type: index_type.into() };
        Ok(())
    })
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
/// the id of the newest snapshot made, or 0 if there was nothing to do. `progress` may be NULL, and
/// is not called after this returns. `user_data` is only passed on to it, and may be NULL. A bucket
/// whose files another job compacted first is left out. If that leaves none, the call is CONFLICT,
/// and the table is unharmed.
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

/// Turns a task into bytes for another process. The format is this library's own. `version` is 1 or
/// 2, or 0 for the newest. Version 1 holds only tasks that merge files, and is UNSUPPORTED for
/// others.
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
