//! ORC data files.

mod blocks;
mod proto;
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
