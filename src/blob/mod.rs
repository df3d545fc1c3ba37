//! BLOB columns: their files, and the descriptors that stand in for payloads.
//!
//! Inside the library a BLOB is its descriptor, whether a data file stores that or the index of a
//! `.blob` file implies it. So merges, filters and compactions move no payload. Payloads are
//! fetched last, for the rows and columns that a read returns.

mod checksum;
mod column;
mod descriptor;
mod fetch;
mod file_reader;
mod file_writer;
mod lengths;
mod map_key;
mod nested;
mod record;
mod requests;
mod sidecar;
mod source;

pub(crate) use column::{BlobColumn, has_packs, holds_blobs, is_managed, managed_columns};
pub(crate) use descriptor::{Descriptor, is_view};
pub(crate) use fetch::{PayloadFetcher, Unfetched};
pub(crate) use file_reader::{BlobFile, ClosedBlobFile, DescriptorColumn};
pub(crate) use file_writer::BlobFileWriter;
pub(crate) use map_key::{is_valid_map_key, map_keys_of};
pub(crate) use sidecar::{PackReferences, SIDECAR_SUFFIX};
pub(crate) use source::{BlobRange, PayloadSource, blame_caller};

/// Many data files share a pack, and no manifest names it.
pub(crate) const PACK_SUFFIX: &str = ".managed.blob";
