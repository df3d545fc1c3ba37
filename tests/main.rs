//! Tests that span modules. They are compiled into the library's own test binary.

mod aggregate_functions;
mod binary_rows;
mod commit_conflicts;
mod commit_faults;
mod commit_races;
mod compaction;
mod data_evolution;
mod data_files;
mod deletion_vectors;
mod file_indexes;
mod file_systems;
mod layers;
mod lookups;
mod manifests;
mod many_runs;
mod merge_engines;
mod message_bytes;
mod partition_names;
mod planning;
mod pruning;
mod read_views;
mod scan_history;
mod split_bytes;
pub(crate) mod support;
mod tables;
mod writing;
