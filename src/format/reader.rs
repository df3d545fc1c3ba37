//! Opens a data file in the format that its name tells.

use super::avro::AvroFile;
use super::guard::{GuardedFile, decoding};
#[cfg(feature = "orc")]
use super::orc::OrcFile;
use super::parquet::ParquetFile;
use super::{DataFile, NameMatch};
use crate::error::{Error, Result};
use crate::io::{InputFile, path};
use crate::options::FormatOptions;

pub(crate) fn open_reader(
    input: InputFile,
    format: &str,
    options: &FormatOptions,
) -> Result<Box<dyn DataFile>> {
    let (name, names) = (path::printable(input.path()), NameMatch::of(options));
    let inner = decoding(&name, || -> Result<Box<dyn DataFile>> {
        match format {
            "parquet" => Ok(Box::new(ParquetFile::open(input, names)?)),
            "avro" => Ok(Box::new(AvroFile::open(input, names)?)),
            #[cfg(feature = "orc")]
            "orc" => Ok(Box::new(OrcFile::open(input, names, &options.orc)?)),
            _ => Err(Error::unsupported(format_args!("reading files of format '{format}'"))),
        }
    })?;
    Ok(Box::new(GuardedFile { name: name.into(), inner }))
}
