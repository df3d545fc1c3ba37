//! The frames and blocks that the library decompresses, or frames, itself.

use std::io::Read;

use super::codec::{Codec, hadoop, strided};
use crate::error::{Error, Result};
use crate::fuzz::{assert_reads_back, byte, choose};

/// The codecs that get Hadoop's framing.
pub(crate) const FRAMED: [Codec; 2] = [Codec::Snappy, Codec::Lz4];
const MOST_BYTES: usize = 1 << 20;

pub(crate) fn run(mut input: &[u8]) -> Result<()> {
    type Form = fn(&[u8]) -> Result<()>;
    let forms: &[Form] = &[
        zstd_frame,
        |input| numbers(input).map(drop),
        hadoop_blocks,
        #[cfg(feature = "orc")]
        lzo_block,
    ];
    choose(&mut input, forms)(input)
}

/// The reference decoder is stricter about the sizes of blocks, but must never give other bytes.
fn zstd_frame(frame: &[u8]) -> Result<()> {
    let stated = frame.get(5..).and_then(<[u8]>::first_chunk).map(|size| u32::from_le_bytes(*size));
    let mut output = vec![0; MOST_BYTES.min(stated.unwrap_or(0) as usize)];
    Codec::ZSTD.fill(frame, &mut output)?;
    assert_eq!(zstd::bulk::decompress(frame, output.len())?, output);
    Ok(())
}

/// Returns their frame, which both decoders must read.
pub(crate) fn numbers(mut input: &[u8]) -> Result<Vec<u8>> {
    let width = *choose(&mut input, &[4, 8]);
    let first = usize::from(byte(&mut input)).min(input.len());
    let count = (input.len() - first) / width;
    let numbers = strided::Numbers { count, width, spare_bytes: 8.0 };
    let (mut frame, mut output) = (Vec::new(), vec![0; input.len()]);
    Codec::ZSTD.compress_numbers(input, numbers, &mut frame)?;
    assert_reads_back(Codec::ZSTD.fill(&frame, &mut output).map(|()| &output[..]), &input);
    let by_reference = zstd::bulk::decompress(&frame, input.len()).map_err(Error::from);
    assert_reads_back(by_reference, &output);
    Ok(frame)
}

/// As a text file has them, and as a Parquet page does.
fn hadoop_blocks(mut input: &[u8]) -> Result<()> {
    let codec = *choose(&mut input, &FRAMED);
    let mut streamed = Vec::new();
    let read = codec.decompressor(input)?.take(MOST_BYTES as u64).read_to_end(&mut streamed);
    let mut filled = vec![0; streamed.len()];
    if hadoop::fill(codec, input, &mut filled) {
        assert_eq!(filled, streamed);
    }
    Ok(read.map(drop)?)
}

/// It is both compressed, and taken for compressed.
#[cfg(feature = "orc")]
fn lzo_block(input: &[u8]) -> Result<()> {
    let (mut block, mut output) = (Vec::new(), Vec::new());
    if !input.is_empty() {
        Codec::Lzo.compress(input, &mut block)?;
        let restored = Codec::Lzo.decompress(&block, input.len(), &mut output);
        assert_reads_back(restored.map(|()| &output[..]), &input);
    }
    Codec::Lzo.decompress(input, MOST_BYTES, &mut output)
}
