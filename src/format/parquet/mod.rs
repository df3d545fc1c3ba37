//! Parquet data files.

mod write;

pub(super) use write::ParquetLayout;
