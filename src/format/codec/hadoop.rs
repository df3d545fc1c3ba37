//! Hadoop's framing: a block is its plain length, then chunks that each start with their own.

use std::io::{self, BufRead, Read, Write};

use super::{Codec, Compressor};
use crate::error::{Error, Result};
use crate::io::try_zeroed;

/// Hadoop's decoders take up to 256 KiB.
const WRITTEN_BLOCK_BYTES: usize = 128 << 10;
const MAX_CHUNK_BYTES: usize = 64 << 20;

/// Whether `input` is framed, and fills `output` exactly.
pub(in crate::format) fn fill(codec: Codec, mut input: &[u8], mut output: &mut [u8]) -> bool {
    let mut fill_block = |input: &mut &[u8]| {
        let mut block = output.split_off_mut(..length(input).ok()?)?;
        while !block.is_empty() {
            let length = length(input).ok()?;
            let filled = codec.decompress_into(input.split_off(..length)?, block).ok()?;
            block = &mut block[filled..];
        }
        Some(())
    };
    while !input.is_empty() && fill_block(&mut input).is_some() {
        if input.is_empty() {
            return output.is_empty();
        }
    }
    false
}

fn damaged() -> Error {
    Error::corrupt("the file is damaged or cut short, or lacks Hadoop's block framing")
}

fn read_exact(input: &mut impl Read, buffer: &mut [u8]) -> Result<()> {
    input.read_exact(buffer).map_err(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged(),
        _ => error.into(),
    })
}

fn length(input: &mut impl Read) -> Result<usize> {
    let mut bytes = [0; 4];
    read_exact(input, &mut bytes).map(|()| u32::from_be_bytes(bytes) as usize)
}

pub(super) struct Reader<R> {
    codec: Codec,
    input: R,
    /// The plain bytes that the block still owes.
    announced: usize,
    chunk: io::Cursor<Vec<u8>>,
}

impl<R: BufRead> Reader<R> {
    pub(super) fn new(codec: Codec, input: R) -> Self {
        Self { codec, input, announced: 0, chunk: io::Cursor::default() }
    }

    fn next_chunk(&mut self) -> Result<()> {
        let length = Some(length(&mut self.input)?).filter(|length| *length <= MAX_CHUNK_BYTES);
        let mut stored = try_zeroed(length.ok_or_else(damaged)? as u64)?;
        read_exact(&mut self.input, &mut stored)?;
        self.chunk.set_position(0);
        self.codec.decompress(
            &stored,
            self.announced.min(MAX_CHUNK_BYTES),
            self.chunk.get_mut(),
        )?;
        self.announced -= self.chunk.get_ref().len();
        Ok(())
    }
}

impl<R: BufRead> Read for Reader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.fill_buf()?.is_empty() {
            if self.announced > 0 {
                self.next_chunk()?;
            } else if self.input.fill_buf()?.is_empty() {
                break;
            } else {
                self.announced = length(&mut self.input)?;
            }
        }
        self.chunk.read(buffer)
    }
}

pub(super) struct Writer {
    codec: Codec,
    out: Vec<u8>,
}

impl Writer {
    pub(super) fn new(codec: Codec) -> Self {
        Self { codec, out: Vec::new() }
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (plain, mut chunk) = (&bytes[..bytes.len().min(WRITTEN_BLOCK_BYTES)], Vec::new());
        self.codec.compress(plain, &mut chunk)?;
        self.out.extend([plain.len(), chunk.len()].iter().flat_map(|n| (*n as u32).to_be_bytes()));
        self.out.extend(chunk);
        Ok(plain.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Compressor for Writer {
    fn output(&mut self) -> &mut Vec<u8> {
        &mut self.out
    }

    fn rest(self: Box<Self>) -> io::Result<Vec<u8>> {
        Ok(self.out)
    }
}
