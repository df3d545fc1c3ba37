//! Batches to files: checking, routing, buffering, sorting and spilling.

mod bucket_writer;
mod buckets;
mod buffer;
mod cleanup;
mod compactor;
mod data_file;
mod drain;
mod features;
mod input;
mod restore;
mod routing;
mod spill;
mod table_write;

pub(crate) use cleanup::{remove_data_file, remove_new_files};
pub(crate) use compactor::{BucketCompactor, CompactorFactory, RestoredBucket};
pub(crate) use data_file::{DataFileWriter, FileRole};
pub(crate) use input::convert;
pub(crate) use routing::{WriterSlot, route};
pub(crate) use table_write::{TableWrite, WriteSpec};
