//! Expiry, tags, rollback and cleaning. Only `reachable` decides whether a file may go.

mod abort;
mod after_commit;
mod automatic_tags;
mod branch_copy;
mod branches;
mod candidates;
pub(crate) mod consumers;
mod expire;
mod fast_forward;
mod forwarded_history;
mod forwarded_schemas;
mod intact;
mod orphans;
mod packs;
mod partitions;
mod reachable;
mod retreat;
mod rollback;
mod roots;
pub(crate) mod tags;
mod through_catalog;

use std::time::Duration;

pub(crate) use abort::abort;
pub(crate) use after_commit::AfterCommit;

pub(crate) use candidates::referenced_files;
pub(crate) use expire::{expire_changelog, expire_snapshots};
pub(crate) use orphans::remove_orphans;
pub(crate) use packs::collect_packs;
pub(crate) use partitions::expire_partitions;

pub(crate) use through_catalog::{
    branch_names, change_branch, create_tag, delete_tag, roll_back, tag_names, tagged_snapshot,
};

use crate::runtime::Env;

fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// The instant, in milliseconds since 1970, at which something of this age began.
fn millis_ago(env: &Env, age: Duration) -> i64 {
    env.now_millis().saturating_sub(millis(age))
}

/// Java compares partition times, file creation times and tag ages on the local wall clock.
fn wall_clock_millis_ago(env: &Env, age: Duration) -> i64 {
    env.wall_clock_millis().saturating_sub(millis(age))
}
