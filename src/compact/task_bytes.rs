//! A task as bytes: magic, version, a body, and the CRC-32 of all that.
//!
//! | Version | Body |
//! |---|---|
//! | 1 | Whether the compaction is full, the table, one commit message |
//! | 2 | The work as JSON, the table, a list of commit messages |
//!
//! Each text follows its length, of four bytes.

use super::CompactTask;
use super::task::Work;
use crate::commit::message_bytes;
use crate::error::{Error, Result, ResultExt};

const MAGIC: &[u8; 8] = b"PMNCTASK";
const NEWEST_VERSION: i32 = 2;
/// The version of Java's commit messages that a task embeds.
const MESSAGE_VERSION: i32 = 14;

impl CompactTask {
    /// Version 0 is the newest.
    pub(crate) fn serialize(&self, version: i32) -> Result<Vec<u8>> {
        let version = if version == 0 { NEWEST_VERSION } else { version };
        let mut bytes = [&MAGIC[..], &[version as u8]].concat();
        let messages = match (version, &self.work, &self.inputs[..]) {
            (1, Work::Compact { full }, [input]) => {
                bytes.push(u8::from(*full));
                message_bytes::encode(input, MESSAGE_VERSION)?
            }
            (1, ..) => {
                return Err(Error::unsupported("version 1 of any task but a plain compaction"));
            }
            (2, work, inputs) => {
                put_text(&mut bytes, &serde_json::to_string(work).map_err(Error::internal)?);
                message_bytes::encode_list(inputs, MESSAGE_VERSION)?
            }
            _ => return Err(unknown_version(version)),
        };
        put_text(&mut bytes, &self.table);
        bytes.extend(messages);
        bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
        Ok(bytes)
    }

    pub(crate) fn deserialize(bytes: &[u8]) -> Result<Self> {
        let (content, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let mut rest = content.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let version = i32::from(*rest.split_off_first().ok_or_else(damaged)?);
        if !(1..=NEWEST_VERSION).contains(&version) {
            return Err(unknown_version(version));
        }
        if crc32fast::hash(content).to_be_bytes() != *checksum {
            return Err(damaged());
        }
        let work = match version {
            1 => Work::Compact { full: *rest.split_off_first().ok_or_else(damaged)? != 0 },
            _ => serde_json::from_str(take_text(&mut rest)?).map_err(|_| damaged())?,
        };
        let table = take_text(&mut rest)?.to_owned();
        let inputs = match version {
            1 => message_bytes::decode(rest, MESSAGE_VERSION).map(|input| vec![input]),
            _ => message_bytes::decode_list(rest, MESSAGE_VERSION),
        };
        Ok(Self { work, inputs: inputs.context(|| "compaction task")?, table })
    }
}

fn put_text(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u32).to_be_bytes());
    bytes.extend(text.as_bytes());
}

fn take_text<'a>(bytes: &mut &'a [u8]) -> Result<&'a str> {
    let (length, mut rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    let text = rest.split_off(..u32::from_be_bytes(*length) as usize).ok_or_else(damaged)?;
    *bytes = rest;
    str::from_utf8(text).map_err(|_| damaged())
}

fn damaged() -> Error {
    Error::corrupt("the bytes are not a whole compaction task")
}

fn unknown_version(version: i32) -> Error {
    Error::unsupported(format_args!("version {version} of compaction tasks"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorCode;

    #[test]
    fn version_2_keeps_its_bytes_and_notices_any_loss() {
        for work in [
            r#"{"compact":{"full":true}}"#,
            r#"{"cluster":{"columns":[2,0],"strategy":"zorder","level":5}}"#,
            r#""materialize""#,
            r#"{"rescale":{"buckets":8}}"#,
            r#"{"manifests":{"user":"é","bytes":1}}"#,
            r#"{"adopt":{"files":[{"path":"/a","size":1,"partition":{"p":"1"}}]}}"#,
        ] {
            let start = [&b"PMNCTASK\x02\0\0\0"[..], &[work.len() as u8], work.as_bytes()];
            let mut bytes = [&start.concat(), &b"\0\0\0\x02/t\0\0\0\0"[..]].concat();
            bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
            assert_eq!(CompactTask::deserialize(&bytes).unwrap().serialize(2).unwrap(), bytes);
            for length in 0..bytes.len() {
                let error = CompactTask::deserialize(&bytes[..length]).unwrap_err();
                assert_eq!(error.code(), ErrorCode::Corrupt);
            }
        }
    }
}
