//! Expiry, tags, rollback and cleaning. Only `reachable` decides whether a file may go.

mod abort;
mod after_commit;
mod age;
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
mod tag_lookup;
pub(crate) mod tags;
mod through_catalog;

pub(crate) use abort::abort;
pub(crate) use after_commit::AfterCommit;

pub(crate) use candidates::referenced_files;
pub(crate) use expire::{expire_changelog, expire_snapshots};
pub(crate) use orphans::remove_orphans;
pub(crate) use packs::collect_packs;
pub(crate) use partitions::expire_partitions;

pub(crate) use tag_lookup::{tag_names, tagged_snapshot};
pub(crate) use through_catalog::{branch_names, change_branch, create_tag, delete_tag, roll_back};
