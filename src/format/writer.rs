//! Starts a data file in the format that the options name.

use super::FileWriter;
use super::avro::AvroLayout;
#[cfg(feature = "orc")]
use super::orc::OrcLayout;
use super::parquet::ParquetLayout;
use super::shredding::Shredding;
use super::text::TextLayout;
use crate::error::{Error, Result};
use crate::io::{FileIo, OutputFile};
use crate::options::{FileEncoding, FormatOptions};
use crate::types::DataField;

/// All that is settled about a file before it is created.
#[allow(clippy::large_enum_variant, reason = "one lives for a moment per file")]
enum Layout {
    Parquet(ParquetLayout),
    Avro(AvroLayout),
    Text(TextLayout),
    #[cfg(feature = "orc")]
    Orc(OrcLayout),
}

impl Layout {
    fn new(
        fields: &[DataField],
        encoding: FileEncoding<'_>,
        options: &FormatOptions,
    ) -> Result<Self> {
        let FileEncoding { format, compression } = encoding;
        if let Some(text) = &options.text {
            return TextLayout::new(fields, compression, text, options.zstd_level).map(Self::Text);
        }
        match format {
            "parquet" => {
                ParquetLayout::new(fields, compression, &options.parquet).map(Self::Parquet)
            }
            "avro" => AvroLayout::new(fields, compression, options).map(Self::Avro),
            #[cfg(feature = "orc")]
            "orc" => OrcLayout::new(fields, compression, &options.orc).map(Self::Orc),
            _ => Err(Error::unsupported(format_args!("writing files of format '{format}'"))),
        }
    }

    fn start(self, file: OutputFile) -> Result<Box<dyn FileWriter>> {
        match self {
            Self::Parquet(layout) => layout.start(file),
            Self::Avro(layout) => layout.start(file),
            Self::Text(layout) => layout.start(file),
            #[cfg(feature = "orc")]
            Self::Orc(layout) => layout.start(file),
        }
    }
}

/// Fails as [`create_writer`] would for a format, codec, option or type that cannot be written.
pub(crate) fn check_writable(
    fields: &[DataField],
    encoding: FileEncoding<'_>,
    options: &FormatOptions,
) -> Result<()> {
    Shredding::of(fields, encoding, &options.shredding)?;
    Layout::new(fields, encoding, options).map(drop)
}

pub(crate) fn create_writer(
    io: &FileIo,
    path: &str,
    fields: &[DataField],
    encoding: FileEncoding<'_>,
    options: &FormatOptions,
) -> Result<Box<dyn FileWriter>> {
    let layout = Layout::new(fields, encoding, options)?;
    let Some(shredding) = Shredding::of(fields, encoding, &options.shredding)? else {
        return layout.start(io.create(path)?);
    };
    let file = io.create(path)?;
    let [format, compression] = [encoding.format, encoding.compression].map(str::to_owned);
    let options = options.clone();
    Ok(shredding.writer(io.env(), move |stored| {
        let encoding = FileEncoding { format: &format, compression: &compression };
        Layout::new(stored, encoding, &options)?.start(file)
    }))
}
