//! Avro container files: a header, then compressed blocks of records.

use std::io::{BufRead, Read, Write};

use super::{Compression, Encode};
use crate::error::{Error, Result};
use crate::types::{read_varint, unzigzag};

const MAGIC: &[u8; 4] = b"Obj\x01";
/// Java closes a block once it holds this much.
pub(crate) const BLOCK_BYTES: usize = 64_000;

type SyncMarker = [u8; 16];

pub(crate) struct Block {
    /// As stored: check it before allocating by it.
    pub(crate) records: usize,
    pub(crate) compressed: Vec<u8>,
}

pub(crate) struct ContainerReader<R> {
    input: R,
    schema_json: Vec<u8>,
    codec: Compression,
    sync: SyncMarker,
}

impl<R: BufRead> ContainerReader<R> {
    pub(crate) fn new(mut input: R) -> Result<Self> {
        if read_array(&mut input)? != *MAGIC {
            return Err(Error::corrupt("not an Avro container file"));
        }
        let (mut schema_json, mut codec) = (Vec::new(), Compression::NONE);
        loop {
            let count = read_long(&mut input)?;
            if count == 0 {
                break;
            } else if count < 0 {
                read_long(&mut input)?;
            }
            for _ in 0..count.unsigned_abs() {
                let (key, value) = (read_bytes(&mut input)?, read_bytes(&mut input)?);
                match key.as_slice() {
                    b"avro.schema" => schema_json = value,
                    b"avro.codec" => {
                        codec = Compression::named(&String::from_utf8_lossy(&value), 0)?
                    }
                    _ => {}
                }
            }
        }
        Ok(Self { sync: read_array(&mut input)?, input, schema_json, codec })
    }

    pub(crate) fn schema_json(&self) -> &[u8] {
        &self.schema_json
    }

    pub(crate) fn codec(&self) -> Compression {
        self.codec
    }

    pub(crate) fn next_block(&mut self) -> Result<Option<Block>> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let records = usize::try_from(read_long(&mut self.input)?).map_err(|_| damaged())?;
        let compressed = read_bytes(&mut self.input)?;
        if read_array(&mut self.input)? != self.sync {
            return Err(damaged());
        }
        Ok(Some(Block { records, compressed }))
    }
}

fn damaged() -> Error {
    Error::corrupt("the Avro file is truncated or damaged")
}

fn read_array<const N: usize>(input: &mut impl Read) -> Result<[u8; N]> {
    let mut bytes = [0; N];
    match input.read_exact(&mut bytes) {
        Ok(()) => Ok(bytes),
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => Err(damaged()),
        Err(error) => Err(error.into()),
    }
}

fn read_long(input: &mut impl Read) -> Result<i64> {
    read_varint(|| read_array(input).map(|[byte]| byte)).map(unzigzag)
}

fn read_bytes(input: &mut impl Read) -> Result<Vec<u8>> {
    let length = u64::try_from(read_long(input)?).map_err(|_| damaged())?;
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    if input.take(length).read_to_end(&mut bytes)? as u64 == length {
        Ok(bytes)
    } else {
        Err(damaged())
    }
}

pub(crate) struct ContainerWriter<W> {
    output: W,
    codec: Compression,
    sync: SyncMarker,
}

impl<W: Write> ContainerWriter<W> {
    pub(crate) fn new(mut output: W, schema_json: &str, codec: Compression) -> Result<Self> {
        let sync = uuid::Uuid::new_v4().into_bytes();
        let mut header = MAGIC.to_vec();
        let metadata = [("avro.schema", schema_json), ("avro.codec", codec.name)];
        header.put_array(metadata, |header, (key, value)| {
            header.put_bytes(key);
            header.put_bytes(value);
        });
        header.extend(sync);
        output.write_all(&header)?;
        Ok(Self { output, codec, sync })
    }

    pub(crate) fn write_block(&mut self, records: usize, encoded: &[u8]) -> Result<()> {
        if records == 0 {
            return Ok(());
        }
        let mut block = Vec::new();
        block.put_long(records as i64);
        block.put_bytes(self.codec.compress(encoded)?);
        block.extend(self.sync);
        Ok(self.output.write_all(&block)?)
    }

    pub(crate) fn output(&self) -> &W {
        &self.output
    }

    pub(crate) fn into_output(self) -> W {
        self.output
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;
    use crate::format::avro::Decompressor;

    fn read_all(file: &[u8]) -> Result<Vec<u8>> {
        let mut reader = ContainerReader::new(file)?;
        let (mut decompressor, mut content) = (Decompressor::new(reader.codec()), Vec::new());
        while let Some(block) = reader.next_block()? {
            content.extend(decompressor.decompress(&block.compressed)?);
        }
        Ok(content)
    }

    #[test]
    fn every_codec_restores_a_large_block_and_notices_truncation() {
        let content: Vec<u8> = (0..150_000u32).map(|n| (n / 7 % 100) as u8).collect();
        for name in ["null", "deflate", "snappy", "bzip2", "xz", "ZSTD"] {
            let codec = Compression::named(name, 1).unwrap();
            let mut writer = ContainerWriter::new(Vec::new(), "\"int\"", codec).unwrap();
            writer.write_block(content.len(), &content).unwrap();
            let file = writer.into_output();
            assert!(read_all(&file).unwrap() == content, "{name}");
            for length in [0, 3, 20, file.len() - 17, file.len() - 1] {
                assert_eq!(read_all(&file[..length]).unwrap_err().code(), ErrorCode::Corrupt);
            }
        }
    }
}
