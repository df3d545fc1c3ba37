//! Commit messages in Java's bytes, which do not hold their own version.

use std::ops::RangeInclusive;

use super::Committable;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{
    CommitMessage, Increment, IndexFileMeta, JavaReader, JavaWriter, index_file_row,
};

const READABLE: RangeInclusive<i32> = 1..=14;
const WRITABLE: RangeInclusive<i32> = 11..=14;
const COMMITTABLE_VERSIONS: RangeInclusive<i32> = 1..=5;

#[derive(Clone, Copy)]
struct Layout {
    version: i32,
    /// Paimon 0.7 and 0.8 both call theirs version 2.
    is_from_0_7: bool,
}

/// Version 0 stands for the newest.
fn resolve(what: &str, version: i32, known: RangeInclusive<i32>) -> Result<i32> {
    let (first, last) = (*known.start(), *known.end());
    match version {
        0 => Ok(last),
        _ if known.contains(&version) => Ok(version),
        _ => Err(Error::unsupported(format_args!(
            "{what} version {version}; versions {first} to {last} are supported"
        ))),
    }
}

pub(crate) fn encode(message: &CommitMessage, version: i32) -> Result<Vec<u8>> {
    let mut out = JavaWriter::default();
    Layout::writable(version)?.write(&mut out, message)?;
    Ok(out.into_bytes())
}

/// A count, then the messages.
pub(crate) fn encode_list(messages: &[CommitMessage], version: i32) -> Result<Vec<u8>> {
    let (mut out, layout) = (JavaWriter::default(), Layout::writable(version)?);
    out.list(messages, |out, message| layout.write(out, message))?;
    Ok(out.into_bytes())
}

/// Java's `ManifestCommittable` of version 5, which does record its messages' version.
pub(crate) fn encode_committable(
    identifier: i64,
    committable: &Committable,
    message_version: i32,
) -> Result<Vec<u8>> {
    let (mut out, layout) = (JavaWriter::default(), Layout::writable(message_version)?);
    out.long(identifier);
    out.boolean(committable.watermark.is_none());
    committable.watermark.into_iter().for_each(|watermark| out.long(watermark));
    let properties: Vec<_> = committable.properties.iter().collect();
    out.list(&properties, |out, (key, value)| out.utf(key).and_then(|()| out.utf(value)))?;
    out.int(layout.version);
    out.list(&committable.messages, |out, message| layout.write(out, message))?;
    Ok(out.into_bytes())
}

pub(crate) fn decode(bytes: &[u8], version: i32) -> Result<CommitMessage> {
    decode_whole(bytes, version, |input, layout| layout.read(input))
}

pub(crate) fn decode_list(bytes: &[u8], version: i32) -> Result<Vec<CommitMessage>> {
    decode_whole(bytes, version, |input, layout| input.list(|input| layout.read(input)))
}

/// Also returns the identifier.
pub(crate) fn decode_committable(bytes: &[u8], version: i32) -> Result<(i64, Committable)> {
    let version = resolve("committable", version, COMMITTABLE_VERSIONS)?;
    let input = &mut JavaReader::new(bytes);
    let mut decode = || {
        let identifier = input.long()?;
        let watermark = if input.boolean()? { None } else { Some(input.long()?) };
        if version <= 4 {
            let _log_offsets = input.list(|input| input.take(12))?;
        }
        let properties = match version {
            4.. => input.list(|input| Ok((input.utf()?, input.utf()?)))?.into_iter().collect(),
            _ => Default::default(),
        };
        let message_version = input.int()?;
        let messages = decode_list(input.rest(), message_version)?;
        Ok::<_, Error>((identifier, Committable { messages, watermark, properties }))
    };
    decode().context(|| format!("committable of version {version}"))
}

fn decode_whole<T>(
    bytes: &[u8],
    version: i32,
    read: impl Fn(&mut JavaReader<'_>, Layout) -> Result<T>,
) -> Result<T> {
    let version = resolve("commit message", version, READABLE)?;
    let read_as = |is_from_0_7| {
        let input = &mut JavaReader::new(bytes);
        let value = read(input, Layout { version, is_from_0_7 })?;
        input.finish().map(|()| value)
    };
    let outcome =
        read_as(false).or_else(|error| if version <= 2 { read_as(true) } else { Err(error) });
    outcome.context(|| format!("commit message of version {version}"))
}

impl Layout {
    fn writable(version: i32) -> Result<Self> {
        let version = resolve("writing commit message", version, WRITABLE)?;
        Ok(Self { version, is_from_0_7: false })
    }

    fn file_fields(self) -> usize {
        match self.version {
            _ if self.is_from_0_7 => 13,
            ..=2 => 15,
            3 => 16,
            4 | 5 => 17,
            6 | 7 => 18,
            8 => 19,
            9..=12 => 20,
            _ => 21,
        }
    }

    fn index_shape(self) -> index_file_row::Shape {
        index_file_row::Shape {
            fields: match self.version {
                _ if self.is_from_0_7 => 4,
                ..=8 => 5,
                9 | 10 => 6,
                _ => 7,
            },
            vector_fields: if self.version <= 4 { 3 } else { 4 },
            global_index_fields: if self.version <= 11 { 5 } else { 6 },
        }
    }

    fn write(self, out: &mut JavaWriter, message: &CommitMessage) -> Result<()> {
        out.row(&message.partition);
        out.int(message.bucket);
        out.boolean(message.total_buckets.is_some());
        message.total_buckets.into_iter().for_each(|total| out.int(total));
        let (data, compact) = (&message.data, &message.compact);
        for (increment, first, second) in [
            (data, &data.new_files, &data.deleted_files),
            (compact, &compact.deleted_files, &compact.new_files),
        ] {
            for files in [first, second, &increment.changelog_files] {
                out.data_files(files, self.file_fields())?;
            }
            for files in [&increment.new_index_files, &increment.deleted_index_files] {
                out.list(files, |out, file| {
                    out.sized(&index_file_row::encode(file, self.index_shape())?);
                    Ok(())
                })?;
            }
        }
        if self.version >= 14 {
            out.boolean(message.check_from_snapshot.is_some());
            message.check_from_snapshot.into_iter().for_each(|id| out.long(id));
        }
        Ok(())
    }

    fn read(self, input: &mut JavaReader<'_>) -> Result<CommitMessage> {
        let (partition, bucket) = (input.row()?, input.int()?);
        let total_buckets = if self.version >= 7 { input.optional(JavaReader::int)? } else { None };
        let mut message = CommitMessage::new(partition, bucket, total_buckets);
        let (data, compact, fields) = (&mut message.data, &mut message.compact, self.file_fields());

        data.new_files = input.data_files(fields)?;
        if !self.is_from_0_7 {
            data.deleted_files = input.data_files(fields)?;
        }
        data.changelog_files = input.data_files(fields)?;
        if self.version >= 10 {
            self.read_indexes(input, data)?;
        }
        compact.deleted_files = input.data_files(fields)?;
        compact.new_files = input.data_files(fields)?;
        compact.changelog_files = input.data_files(fields)?;
        // Before version 10 there was one set of index files for both increments.
        let is_for_data = self.version < 10 && compact.is_empty();
        self.read_indexes(input, if is_for_data { data } else { compact })?;
        if self.version >= 14 {
            message.check_from_snapshot = input.optional(JavaReader::long)?;
        }
        Ok(message)
    }

    fn read_indexes(self, input: &mut JavaReader<'_>, increment: &mut Increment) -> Result<()> {
        let mut read = || -> Result<Vec<IndexFileMeta>> {
            input.list(|input| index_file_row::decode(input.sized()?, self.index_shape()))
        };
        increment.new_index_files = read()?;
        if self.version > 2 {
            increment.deleted_index_files = read()?;
        }
        Ok(())
    }
}
