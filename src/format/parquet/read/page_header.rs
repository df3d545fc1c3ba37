//! The header before each page.

use parquet::basic::Encoding;

use super::thrift::Input;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PageKind {
    Data,
    /// Its levels come first and are never compressed.
    DataV2,
    Dictionary,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PageHeader {
    pub(super) kind: PageKind,
    pub(super) size: usize,
    pub(super) stored_size: usize,
    pub(super) checksum: Option<u32>,
    /// Nulls included.
    pub(super) values: usize,
    pub(super) encoding: Encoding,
    pub(super) definition_encoding: Encoding,
    pub(super) repetition_encoding: Encoding,
    pub(super) v2: PageV2,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PageV2 {
    pub(super) nulls: usize,
    pub(super) rows: usize,
    pub(super) definition_bytes: usize,
    pub(super) repetition_bytes: usize,
    pub(super) is_uncompressed: bool,
}

impl PageHeader {
    pub(super) fn parse(input: &mut Input<'_>) -> Result<Self> {
        let mut header = Self {
            kind: PageKind::Other,
            size: 0,
            stored_size: 0,
            checksum: None,
            values: 0,
            encoding: Encoding::PLAIN,
            definition_encoding: Encoding::RLE,
            repetition_encoding: Encoding::RLE,
            v2: PageV2::default(),
        };
        input.fields(|input, id, _| {
            match id {
                2 => header.size = input.count()?,
                3 => header.stored_size = input.count()?,
                4 => header.checksum = Some(input.signed()? as u32),
                5 => header.parse_details(input, PageKind::Data)?,
                7 => header.parse_details(input, PageKind::Dictionary)?,
                8 => header.parse_details(input, PageKind::DataV2)?,
                _ => return Ok(false),
            }
            Ok(true)
        })?;
        Ok(header)
    }

    fn parse_details(&mut self, input: &mut Input<'_>, kind: PageKind) -> Result<()> {
        use PageKind::{Data, DataV2, Dictionary};
        self.kind = kind;
        input.fields(|input, id, wire| {
            match (kind, id) {
                (_, 1) => self.values = input.count()?,
                (Data | Dictionary, 2) | (DataV2, 4) => self.encoding = encoding(input)?,
                (Data, 3) => self.definition_encoding = encoding(input)?,
                (Data, 4) => self.repetition_encoding = encoding(input)?,
                (DataV2, 2) => self.v2.nulls = input.count()?,
                (DataV2, 3) => self.v2.rows = input.count()?,
                (DataV2, 5) => self.v2.definition_bytes = input.count()?,
                (DataV2, 6) => self.v2.repetition_bytes = input.count()?,
                (DataV2, 7) => self.v2.is_uncompressed = !wire.is_true(),
                _ => return Ok(false),
            }
            Ok(true)
        })
    }
}

#[expect(deprecated, reason = "Java names BIT_PACKED for levels that a page does not have")]
fn encoding(input: &mut Input<'_>) -> Result<Encoding> {
    Ok(match input.signed()? {
        0 => Encoding::PLAIN,
        2 => Encoding::PLAIN_DICTIONARY,
        3 => Encoding::RLE,
        4 => Encoding::BIT_PACKED,
        5 => Encoding::DELTA_BINARY_PACKED,
        6 => Encoding::DELTA_LENGTH_BYTE_ARRAY,
        7 => Encoding::DELTA_BYTE_ARRAY,
        8 => Encoding::RLE_DICTIONARY,
        9 => Encoding::BYTE_STREAM_SPLIT,
        other => return Err(Error::unsupported(format_args!("Parquet encoding {other}"))),
    })
}
