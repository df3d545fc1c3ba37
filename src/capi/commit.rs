//! Committers, their contexts and commit messages.

use super::boundary::{Status, Text, access, destroy, produce, produce_handle, required};
use super::context::{set_branch, set_option};
use super::table::{paimon_table, table_of};
use crate::commit::TableCommit;
use crate::meta::CommitMessage;
use crate::table::CommitContext;

/// The identifier of a batch job's one commit. A streaming job counts its own upwards.
pub const PAIMON_BATCH_COMMIT: i64 = 9_223_372_036_854_775_807;

/// The files that writers have finished, ready to be committed. One thread at a time.
pub struct paimon_commit_messages(pub(super) Vec<CommitMessage>);

/// The settings of committers, reusable. One thread at a time.
pub struct paimon_commit_context(pub(super) CommitContext);

/// Turns commit messages into snapshots. One thread at a time.
pub struct paimon_commit(pub(super) TableCommit);

fn inner(context: Option<&mut paimon_commit_context>) -> Option<&mut CommitContext> {
    context.map(|context| &mut context.0)
}

/// The number of messages: one for each bucket that a writer changed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_count(messages: Option<&paimon_commit_messages>) -> usize {
    access(messages, |messages| messages.0.len())
}

/// Frees the messages. Their files stay.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_messages_destroy(messages: Option<Box<paimon_commit_messages>>) {
    destroy(messages);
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
/// the id of the newest snapshot made, or 0 if there was nothing to commit. CONFLICT means that
/// nothing was published, and COMMIT_UNKNOWN that something may have been.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_apply(
    commit: Option<&mut paimon_commit>,
    messages: Option<&paimon_commit_messages>,
    identifier: i64,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        let (commit, messages) = (required(commit, "commit")?, required(messages, "messages")?);
        Ok(commit.0.commit(identifier, &messages.0)?.unwrap_or(0))
    })
}

/// Frees a committer.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_commit_destroy(commit: Option<Box<paimon_commit>>) {
    destroy(commit);
}
