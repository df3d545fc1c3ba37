//! Parquet data files.

mod read;
mod write;

pub(super) use read::ParquetFile;
pub(super) use write::ParquetLayout;
