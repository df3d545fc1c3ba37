//! Options that tune reading.

use super::RawOptions;
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct ReadOptions {
    pub(crate) batch_rows: usize,
    /// Read timestamps above precision 6 in microseconds, whose range holds every year.
    pub(crate) timestamps_in_micros: bool,
    /// Above this many sorted runs, a merge goes through temporary files.
    pub(crate) sort_spill_threshold: usize,
    pub(crate) spill_directory: Option<String>,
    pub(crate) use_file_indexes: bool,
}

impl ReadOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        Ok(Self {
            batch_rows: raw.at_least(
                raw.first_set("read.batch-size", &["orc.read.batch-size"]),
                16_384,
                1,
            )?,
            timestamps_in_micros: Self::in_micros(raw)?,
            sort_spill_threshold: raw.at_least("sort-spill-threshold", 32, 2)?,
            spill_directory: raw.text("spill.directory").map(str::to_owned),
            use_file_indexes: raw.value_or("file-index.read.enabled", true)?,
        })
    }

    pub(crate) fn in_micros(raw: &RawOptions) -> Result<bool> {
        let units = [("nanos", false), ("micros", true)];
        Ok(raw.choice("read.timestamp-unit", &units)? == Some(true))
    }
}
