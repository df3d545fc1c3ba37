//! Tests that span modules. They are compiled into the library's own test binary.

mod aggregate_functions;
mod binary_rows;
mod compaction;
mod commit_conflicts;
mod commit_faults;
mod commit_races;
mod data_files;
mod deletion_vectors;
mod file_indexes;
mod layers;
mod lookups;
mod manifests;
mod merge_engines;
mod message_bytes;
mod many_runs;
mod partition_names;
mod planning;
mod pruning;
mod read_views;
mod scan_history;
mod split_bytes;
pub(crate) mod support;
mod tables;
