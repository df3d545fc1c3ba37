//! Committers and their contexts.

use super::boundary::{Status, Text, destroy, guard, items, produce, produce_handle, required};
use super::commit_messages::paimon_commit_messages;
use super::context::{set, set_branch, set_option};
use super::options::{option, options, paimon_option};
use super::predicate::paimon_predicate;
use super::table::{paimon_table, table_of};
use crate::commit::{BATCH_IDENTIFIER, PartitionSpec};
use crate::error::{Error, Result};
use crate::table::{CommitContext, Committer};

/// The identifier of a batch job's one commit. A streaming job counts its own upwards.
pub const PAIMON_BATCH_COMMIT: i64 = 9_223_372_036_854_775_807;

const _: () = assert!(PAIMON_BATCH_COMMIT == BATCH_IDENTIFIER);

/// The settings of committers, reusable. One thread at a time.
pub struct paimon_commit_context(pub(super) CommitContext);

/// Turns commit messages into snapshots. One thread at a time.
pub struct paimon_commit(pub(super) Box<dyn Committer>);

fn inner(context: Option<&mut paimon_commit_context>) -> Option<&mut CommitContext> {
    context.map(|context| &mut context.0)
}

/// Makes a context. `commit_user` names the job in its snapshots, so that it can recover. NULL
/// picks a random name for each committer.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_context_new(
    table: Option<&paimon_table>,
    commit_user: Text,
    out: Option<&mut *mut paimon_commit_context>,
) -> Status {
    produce_handle(out, || {
        let mut context = CommitContext::new(table_of(table)?.clone());
        context.settings.commit_user = commit_user.optional("commit_user")?.map(str::to_owned);
        Ok(paimon_commit_context(context))
    })
}

/// Sets an option that only tunes this commit. Options are never merged again: `paimon_commit_new`
/// refuses one that differs from the table's, or would change its layout, storage or snapshot.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_context_set_option(
    context: Option<&mut paimon_commit_context>,
    key: Text,
    value: Text,
) -> Status {
    set_option(inner(context), key, value)
}

/// Chooses the branch of a table that was loaded without naming one. Otherwise `paimon_commit_new`
/// refuses any name but the table's. NULL or a blank name chooses nothing.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_context_set_branch(
    context: Option<&mut paimon_commit_context>,
    branch: Text,
) -> Status {
    set_branch(inner(context), branch)
}

/// Makes each commit replace rows instead of adding to them. A partitioned table loses the
/// partitions that the messages write to. With `dynamic-partition-overwrite=false` it loses those
/// that match `partition`, which may name some of the columns or none. Any other table loses all
/// its rows. Rows outside `partition` are INVALID_ARGUMENT. The writers must be set to overwrite as
/// well.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_commit_context_set_overwrite(
    context: Option<&mut paimon_commit_context>,
    partition: *const paimon_option,
    partition_count: usize,
) -> Status {
    set(inner(context), |settings| {
        // SAFETY: the caller passes that many pairs.
        settings.overwrite = Some(unsafe { partition_spec(partition, partition_count) }?);
        Ok(())
    })
}

/// Guards a statement whose result depends on rows that it read, such as an overwrite with the
/// table's own rows. `snapshot_id` is the snapshot that it read, as `paimon_plan_snapshot_id` gives
/// it: 0 means that the table had none. `filter` tells which rows it read, or is NULL for all.
///
/// A commit, truncation or drop of partitions is then CONFLICT if a later commit added or removed
/// rows that may match `filter`, or changed a partition that the statement replaces. Compactions do
/// not count. Use such a committer for one statement only.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_context_set_read_snapshot(
    context: Option<&mut paimon_commit_context>,
    snapshot_id: i64,
    filter: Option<&paimon_predicate>,
) -> Status {
    set(inner(context), |settings| {
        if snapshot_id < 0 {
            return Err(Error::invalid_argument(format_args!("{snapshot_id} is no snapshot id")));
        }
        settings.read = Some((snapshot_id, filter.map(|filter| filter.0.clone())));
        Ok(())
    })
}

/// # Safety
/// As for [`options`].
pub(super) unsafe fn partition_spec(
    first: *const paimon_option,
    count: usize,
) -> Result<PartitionSpec> {
    // SAFETY: the caller's promise.
    Ok(PartitionSpec::clone(&*unsafe { options(first, count, "partition") }?))
}

/// Frees a context. What was made from it lives on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_context_destroy(context: Option<Box<paimon_commit_context>>) {
    destroy(context);
}

/// Validates and copies the context.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_new(
    context: Option<&paimon_commit_context>,
    out: Option<&mut *mut paimon_commit>,
) -> Status {
    produce_handle(out, || required(context, "context")?.0.new_commit().map(paimon_commit))
}

/// Publishes the messages atomically and durably, and retries when it loses a race. `out` gets
/// the id of the newest snapshot made, or 0 if there was nothing to commit. Messages that were
/// committed before add nothing, and `out` gets the retained snapshot that has them. After
/// COMMIT_UNKNOWN, keep the files and call `paimon_commit_filter_and_apply`. After CONFLICT or any
/// other error, nothing was published. Unless the table is `write-only`, old snapshots, tags and
/// partitions expire afterwards; a failure of that only goes to the log. A format table has no
/// snapshots: its files appear one by one, and `out` gets 0.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_apply(
    commit: Option<&mut paimon_commit>,
    messages: Option<&paimon_commit_messages>,
    identifier: i64,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        let (commit, messages) = (required(commit, "commit")?, required(messages, "messages")?);
        Ok(commit.0.apply(identifier, &messages.0)?.unwrap_or(0))
    })
}

/// Like `paimon_commit_apply`, for messages that an earlier call may have committed; `out` gets 0
/// if nothing is left. It also skips a checkpoint that a restarted stream has written again. Use it
/// after COMMIT_UNKNOWN or a crash, in rising order of identifiers. NOT_FOUND if the messages'
/// files are gone.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_filter_and_apply(
    commit: Option<&mut paimon_commit>,
    messages: Option<&paimon_commit_messages>,
    identifier: i64,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        let (commit, messages) = (required(commit, "commit")?, required(messages, "messages")?);
        Ok(commit.0.filter_and_apply(identifier, &messages.0)?.unwrap_or(0))
    })
}

/// Deletes the new files of messages that will not be committed. Files that a snapshot has taken
/// in stay. Do not call it while a commit of these messages may still be under way.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_abort(
    commit: Option<&mut paimon_commit>,
    messages: Option<&paimon_commit_messages>,
) -> Status {
    guard(|| required(commit, "commit")?.0.abort(&required(messages, "messages")?.0))
}

/// Removes all rows. `out` gets the new snapshot's id.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_truncate(
    commit: Option<&mut paimon_commit>,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || required(commit, "commit")?.0.truncate())
}

/// Removes the rows of `spec_count` partition specs in one snapshot, whose id `out` gets. `pairs`
/// holds the specs one after the other, and `pair_counts` the length of each. A spec that leaves
/// columns out matches all their values. `partition.default-name` stands for null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_commit_drop_partitions(
    commit: Option<&mut paimon_commit>,
    pairs: *const paimon_option,
    pair_counts: *const usize,
    spec_count: usize,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        // SAFETY: the caller passes that many counts.
        let counts = unsafe { items(pair_counts, spec_count, "pair_counts") }?;
        let total = counts.iter().try_fold(0_usize, |total, count| total.checked_add(*count));
        let total = total.ok_or_else(|| Error::invalid_argument("'pair_counts' overflows"))?;
        // SAFETY: the caller passes as many pairs as the counts add up to.
        let mut pairs = unsafe { items(pairs, total, "pairs") }?.iter();
        let spec = |count: &usize| {
            pairs.by_ref().take(*count).map(|pair| option(pair.key, pair.value)).collect()
        };
        let specs = counts.iter().map(spec).collect::<Result<Vec<PartitionSpec>>>()?;
        required(commit, "commit")?.0.drop_partitions(&specs)
    })
}

/// Frees a committer.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_destroy(commit: Option<Box<paimon_commit>>) {
    destroy(commit);
}
