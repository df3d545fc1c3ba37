//! Rewrites the delta-encoded strings of a nested column as PLAIN. The parquet crate would allocate
//! by their counts unchecked.

use parquet::basic::Encoding;
use parquet::schema::types::ColumnDescriptor;

use super::data_page::length_prefixed;
use super::page_header::{PageHeader, PageKind};
use super::pages::PADDING;
use super::physical::value_width;
use super::thrift::Input;
use super::transcode::Encoded;
use crate::error::{Error, Result};

/// `content` is padded. Pages of other encodings stay as they are.
pub(super) fn make_plain(
    header: &mut PageHeader,
    content: &mut Vec<u8>,
    column: &ColumnDescriptor,
) -> Result<()> {
    let encoding = header.encoding;
    if !matches!(encoding, Encoding::DELTA_LENGTH_BYTE_ARRAY | Encoding::DELTA_BYTE_ARRAY) {
        return Ok(());
    }
    let mut input = Input { rest: &content[..header.size] };
    if header.kind == PageKind::DataV2 {
        input.take(header.v2.repetition_bytes + header.v2.definition_bytes)?;
    } else {
        for (highest, encoding) in [
            (column.max_rep_level(), header.repetition_encoding),
            (column.max_def_level(), header.definition_encoding),
        ] {
            match encoding {
                _ if highest == 0 => {}
                Encoding::RLE => drop(length_prefixed(&mut input)?),
                _ => return Err(Error::unsupported("Parquet levels encoded as BIT_PACKED")),
            }
        }
    }
    let levels = header.size - input.rest.len();
    let count = match input.rest {
        [] => 0,
        _ => [input.varint()?, input.varint()?, input.varint()?][2] as usize,
    };
    if count > header.values {
        return Err(Error::corrupt("a delta-encoded page has more values than levels"));
    }
    let (padded, mut plain) = (&content[levels..header.size + PADDING], Vec::new());
    let (physical, width) = (column.physical_type(), value_width(column));
    Encoded { padded, count, encoding, physical, width }.to_plain(&mut plain)?;
    content.truncate(levels);
    content.try_reserve(plain.len()).map_err(Error::memory_limit)?;
    content.extend(plain);
    (header.size, header.encoding) = (content.len(), Encoding::PLAIN);
    Ok(())
}
