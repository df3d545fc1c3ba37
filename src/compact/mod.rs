//! Choosing files and rewriting them: inside a writer, or as a job of its own.

mod append;
mod bucket;
mod carried;
mod changelog;
mod field_groups;
mod history;
mod in_writer;
mod job;
mod lookup;
mod merge_tree;
mod plan;
mod postponed;
mod record_expiry;
mod task;
mod universal;
mod without_rows;

pub(crate) use in_writer::in_writer;
pub(crate) use job::{Progress, compact_table};
pub(crate) use plan::{CompactSpec, plan};
pub(crate) use postponed::bucket_count;
pub(crate) use task::CompactTask;
pub(crate) use without_rows::rewrite_without;

use crate::version::File;
