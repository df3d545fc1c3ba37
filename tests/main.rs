//! Tests that span modules. They are compiled into the library's own test binary.

mod binary_rows;
mod data_files;
mod deletion_vectors;
mod file_indexes;
mod layers;
mod manifests;
mod partition_names;
mod planning;
mod pruning;
mod scan_history;
mod split_bytes;
pub(crate) mod support;
mod tables;
