//! Options of tables with data evolution.

use super::RawOptions;
use crate::error::Result;

#[derive(Clone, Debug)]
pub(crate) struct EvolutionOptions {
    /// Otherwise a BLOB file weighs as much in a split as opening it does.
    pub(crate) splits_weigh_blobs: bool,
}

impl EvolutionOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let reads_payloads = !raw.value_or("blob-as-descriptor", false)?;
        Ok(Self { splits_weigh_blobs: raw.value_or("blob.split-by-file-size", reads_payloads)? })
    }
}
