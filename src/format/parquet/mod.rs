//! Parquet data files.

mod compression;
mod read;
mod write;

pub(super) use read::ParquetFile;
pub(super) use write::ParquetLayout;

/// Writers cut pages at about 20,000 rows; a page of only nulls could claim any number.
const MAX_PAGE_ROWS: usize = 1 << 26;
