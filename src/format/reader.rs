//! Opens a data file in the format that its name tells.

use super::DataFile;
use super::avro::AvroFile;
use super::guard::{GuardedFile, decoding};
#[cfg(feature = "orc")]
use super::orc::OrcFile;
use super::parquet::ParquetFile;
use crate::error::{Error, Result};
use crate::io::{InputFile, path};
use crate::options::FormatOptions;

pub(crate) fn open_reader(
    input: InputFile,
    format: &str,
    #[cfg_attr(not(feature = "orc"), allow(unused_variables))] options: &FormatOptions,
) -> Result<Box<dyn DataFile>> {
    let name = path::printable(input.path());
    let inner = decoding(&name, || -> Result<Box<dyn DataFile>> {
        match format {
            "parquet" => Ok(Box::new(ParquetFile::open(input)?)),
            "avro" => Ok(Box::new(AvroFile::open(input)?)),
            #[cfg(feature = "orc")]
            "orc" => Ok(Box::new(OrcFile::open(input, &options.orc)?)),
            _ => Err(Error::unsupported(format_args!("reading files of format '{format}'"))),
        }
    })?;
    Ok(Box::new(GuardedFile { name: name.into(), inner }))
}
