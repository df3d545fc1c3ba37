//! Commit messages in Java's bytes, which do not hold their own version.

use std::ops::RangeInclusive;

use super::committable::Committable;
use crate::error::{Error, Result};
use crate::meta::{
    CommitMessage, Increment, IndexFileMeta, JavaReader, JavaWriter, index_file_row,
};

const READABLE: RangeInclusive<i32> = 1..=14;
const WRITABLE: RangeInclusive<i32> = 10..=14;
const COMMITTABLE_VERSIONS: RangeInclusive<i32> = 1..=5;

/// Each release writes one version, and reads the earlier ones too.
const JAVA_RELEASES: [(i32, &str); 4] = [(3, "0.9"), (10, "1.3"), (11, "1.4"), (12, "2.0")];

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

/// Java's `ManifestCommittable`, which does record its messages' version. It is of version 5, or
/// of 4 around messages of version 10, as in Java 1.3.
pub(crate) fn encode_committable(
    identifier: i64,
    committable: &Committable,
    message_version: i32,
) -> Result<Vec<u8>> {
    let (mut out, layout) = (JavaWriter::default(), Layout::writable(message_version)?);
    out.long(identifier);
    out.boolean(committable.watermark.is_none());
    committable.watermark.into_iter().for_each(|watermark| out.long(watermark));
    if layout.version == 10 {
        let log_offsets = 0;
        out.int(log_offsets);
    }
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
    let decode = |version| {
        let input = &mut JavaReader::new(bytes);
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
    decode(version).map_err(|error| {
        match COMMITTABLE_VERSIONS.rev().find(|other| decode(*other).is_ok()) {
            Some(other) => Error::corrupt(format_args!(
                "the committable is not of version {version}, but seems to be of version {other}"
            )),
            None => error.context(format_args!("committable of version {version}")),
        }
    })
}

fn decode_whole<T>(
    bytes: &[u8],
    version: i32,
    read: impl Fn(&mut JavaReader<'_>, Layout) -> Result<T>,
) -> Result<T> {
    let version = resolve("commit message", version, READABLE)?;
    let read_as = |version| {
        let read_with = |is_from_0_7| {
            let input = &mut JavaReader::new(bytes);
            let value = read(input, Layout { version, is_from_0_7 })?;
            input.finish().map(|()| value)
        };
        read_with(false).or_else(|error| if version <= 2 { read_with(true) } else { Err(error) })
    };
    read_as(version).map_err(|error| {
        let fitting: Vec<i32> = READABLE.filter(|other| read_as(*other).is_ok()).collect();
        match fitting.is_empty() {
            true => error.context(format_args!("commit message of version {version}")),
            false => of_another_version(version, &fitting),
        }
    })
}

/// Most versions differ only in parts that a given message may lack, so several may fit.
fn of_another_version(version: i32, fitting: &[i32]) -> Error {
    let name = |other: &i32| match JAVA_RELEASES.iter().find(|(of_release, _)| of_release == other)
    {
        Some((_, release)) => format!("{other} (Java {release})"),
        None => other.to_string(),
    };
    let names: Vec<String> = fitting.iter().rev().take(6).map(name).collect();
    Error::corrupt(format_args!(
        "the commit messages are not of version {version}, but seem to be of another version, such \
         as {}; the bytes do not record theirs, so pass the writer's",
        names.join(", ")
    ))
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
                out.data_files(files.iter().map(|file| &**file), self.file_fields())?;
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
