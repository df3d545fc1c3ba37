//! Choosing files and rewriting them: inside a writer, or as a job of its own.

mod adoption;
mod append;
mod background;
mod bucket;
mod carried;
mod changelog;
mod cluster;
mod field_groups;
mod global_index;
mod history;
mod in_writer;
mod index_work;
mod job;
mod lookup;
mod materialize;
mod merge_tree;
mod meter;
mod pk_index;
mod plan;
mod postponed;
mod record_expiry;
mod rescale;
mod run;
mod spec;
mod task;
mod task_bytes;
mod universal;
mod without_rows;

pub(crate) use global_index::GlobalIndex;
pub(crate) use in_writer::in_writer;
pub(crate) use job::{Progress, compact_table};
pub(crate) use plan::plan;
pub(crate) use postponed::bucket_count;
pub(crate) use spec::{CompactSpec, Purpose};
pub(crate) use task::CompactTask;
#[cfg(test)]
pub(crate) use task::Work;
pub(crate) use without_rows::rewrite_without;

use crate::version::File;
