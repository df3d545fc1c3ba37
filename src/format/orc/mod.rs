//! ORC data files.
//!
//! The messages of the metadata come from orc-rust, but the columns are coded here. Its decoders
//! trust stored lengths and cannot seek or leave nested fields out, and its writer lacks decimals,
//! nested types and statistics.

mod codec;
mod read;
mod statistics;
mod text;
mod write;
mod zone;

pub(super) use read::OrcFile;
pub(super) use write::OrcLayout;

const MAGIC: &str = "ORC";
/// Timestamps count seconds from the start of 2015.
const EPOCH_SECONDS: i64 = 1_420_070_400;
