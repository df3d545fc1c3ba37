//! An open Parquet file and its footer.

use std::sync::Arc;

use super::footer::Footer;
use crate::error::Result;
use crate::format::NameMatch;
use crate::io::InputFile;
use crate::runtime::Reservation;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    pub(super) input: InputFile,
    pub(super) footer: Arc<Footer>,
    /// The cache may let go of the footer while the file is open.
    pub(super) _footer_memory: Arc<Reservation>,
    pub(super) names: NameMatch,
}

impl ParquetFile {
    pub(crate) fn open(input: InputFile, names: NameMatch) -> Result<Self> {
        let footer = Footer::load(&input)?;
        Ok(Self { _footer_memory: input.env().reserve(footer.bytes)?.into(), footer, input, names })
    }
}
