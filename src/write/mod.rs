//! Batches to files: checking, routing, buffering, sorting and spilling.

mod bucket_writer;
mod buckets;
mod buffer;
mod cleanup;
mod clustering;
mod compactor;
mod data_file;
mod deletions;
mod drain;
mod externalizer;
mod features;
mod following;
mod input;
mod packs;
mod partial;
mod realtime;
mod restore;
mod routing;
mod seen;
mod sorter;
mod spec;
mod standing;
mod subset;
mod table_write;
mod update;
mod update_rules;

pub(crate) use cleanup::{remove_data_file, remove_new_files, retire_index_file};
pub(crate) use clustering::{Clustering, Unsorted};
pub(crate) use compactor::{BucketCompactor, Checkpoint, CompactorFactory};
pub(crate) use data_file::{DataFileWriter, FileRole, adopt_file, is_in_vector_file};
pub(crate) use deletions::DeletionEdit;
pub(crate) use input::{Input, InputColumn, Rows, check_blobs, convert};
pub(crate) use partial::{PartialWrite, check_knows_schema, check_schema_is_current, place_at};
pub(crate) use realtime::RealtimeWrite;
pub(crate) use routing::{
    Digest, Digests, Partitions, Retractions, SpillingMap, WriterSlot, bucket_sharing_a_key,
    index_has_all_keys, is_in_key_index, repeat_a_key, route,
};
pub(crate) use sorter::Sorter;
pub(crate) use spec::WriteSpec;
pub(crate) use table_write::TableWrite;
pub(crate) use update::{GroupColumns, TableUpdate};
pub(crate) use update_rules::{VectorUpdate, outdated_column, outdates_index};
