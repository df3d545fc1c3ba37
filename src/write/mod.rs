//! Batches to files: checking, routing, buffering, sorting and spilling.

mod compactor;
mod data_file;

pub(crate) use compactor::{BucketCompactor, CompactorFactory, RestoredBucket};
pub(crate) use data_file::{DataFileWriter, FileRole, remove_data_file};
