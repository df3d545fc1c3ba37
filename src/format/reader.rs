//! Opens a data file in the format that its name tells.

use super::DataFile;
use super::parquet::ParquetFile;
use crate::error::{Error, Result};
use crate::io::{InputFile, path};
use crate::options::FormatOptions;

pub(crate) fn open_reader(
    input: InputFile,
    format: &str,
    _options: &FormatOptions,
) -> Result<Box<dyn DataFile>> {
    match format {
        "parquet" => Ok(Box::new(ParquetFile::open(input)?)),
        _ => Err(Error::unsupported(format_args!(
            "{}: reading files of format '{format}'",
            path::printable(input.path())
        ))),
    }
}
