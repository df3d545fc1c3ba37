//! The entries of a manifest, decoded in stages so that unwanted ones cost no allocation.

use std::hash::{Hash, Hasher};

use bytes::Bytes;

use super::ManifestFileMeta;
use super::records::{self, Records, check_version, optional_count, text, texts, unsigned};
use crate::error::{Error, Result, ResultExt};
use crate::format::avro::{Decoder, Encode};
use crate::meta::data_file::admits_retractions;
use crate::meta::data_file_row::{has_no_fields, stored_row};
use crate::meta::stats::{NO_COLUMNS, serialized_row};
use crate::meta::{DataFileMeta, FileKind, FileSource, ManifestEntry, SimpleStats, StatsView};
use crate::types::{BinaryRow, BinaryView};

const VERSION: i32 = 2;

pub(crate) struct Manifest {
    name: String,
    pub(super) records: Records,
}

impl Manifest {
    pub(super) fn new(records: Records, listed: &ManifestFileMeta) -> Result<Self> {
        Self::check_count(records.len(), listed)?;
        Ok(Self::part(records, listed))
    }

    /// Some of its entries.
    pub(super) fn part(records: Records, listed: &ManifestFileMeta) -> Self {
        Self { name: listed.file_name.clone(), records }
    }

    pub(super) fn check_count(found: usize, listed: &ManifestFileMeta) -> Result<()> {
        let expected = listed.added_files + listed.deleted_files;
        if (found as u64) < expected {
            return Err(Error::corrupt(format_args!("it has {found} of {expected} entries")));
        }
        Ok(())
    }

    pub(crate) fn memory_size(&self) -> usize {
        self.records.size()
    }

    /// A copy of some entries, which does not keep the others alive.
    pub(crate) fn only<'a>(
        &'a self,
        mut keeps: impl FnMut(&EntryView<'a>) -> Result<bool>,
    ) -> Result<Self> {
        let (mut bytes, mut ends) = (Vec::new(), Vec::new());
        self.for_each(|entry| {
            if keeps(&entry)? {
                bytes.extend_from_slice(entry.record);
                ends.push(bytes.len());
            }
            Ok(())
        })?;
        bytes.shrink_to_fit();
        Ok(Self { name: self.name.clone(), records: Records::of_block(bytes, ends) })
    }

    pub(crate) fn entries(&self) -> Result<Vec<ManifestEntry>> {
        let mut entries = Vec::new();
        self.for_each(|entry| {
            entries.push(entry.to_entry(&entry.file()?, true)?);
            Ok(())
        })?;
        Ok(entries)
    }

    pub(crate) fn for_each<'a>(
        &'a self,
        mut visit: impl FnMut(EntryView<'a>) -> Result<()>,
    ) -> Result<()> {
        let mut records = self.records.iter();
        records
            .try_for_each(|(record, block)| visit(EntryView::new(record, block)?))
            .context(|| &self.name)
    }
}

/// The first stage: which bucket an entry belongs to.
pub(crate) struct EntryView<'a> {
    pub(crate) kind: FileKind,
    /// A serialized row.
    pub(crate) partition: &'a [u8],
    pub(crate) bucket: i32,
    pub(crate) total_buckets: i32,
    file: Decoder<'a>,
    record: &'a [u8],
    block: &'a Bytes,
}

/// The second stage: all that pruning looks at.
pub(crate) struct FileView<'a> {
    pub(crate) file_name: &'a str,
    pub(crate) row_count: u64,
    pub(crate) schema_id: i64,
    pub(crate) level: i32,
    pub(crate) creation_time: Option<i64>,
    pub(crate) embedded_index: Option<&'a [u8]>,
    /// Encoded; see [`Self::value_stats_cols`].
    pub(crate) value_stats_cols_key: &'a [u8],
    file_size: u64,
    keys: [&'a [u8]; 2],
    key_stats: &'a [u8],
    value_stats: &'a [u8],
    sequence_numbers: [i64; 2],
    extra_files: &'a [u8],
    delete_row_count: Option<u64>,
    file_source: Option<i64>,
    rest: Decoder<'a>,
}

/// What [`crate::meta::FileIdentity`] compares within one bucket.
pub(crate) struct StoredIdentity<'a> {
    file_name: &'a str,
    level: i32,
    extra_files: &'a [u8],
    embedded_index: Option<&'a [u8]>,
    external_path: Option<&'a [u8]>,
}

impl PartialEq for StoredIdentity<'_> {
    fn eq(&self, other: &Self) -> bool {
        // Writers may cut one list into different blocks.
        let names = |of: &Self| Decoder::new(of.extra_files).array(Decoder::bytes).ok();
        let parts = |of: &Self| (of.file_name, of.level, of.embedded_index, of.external_path);
        parts(self) == parts(other)
            && (self.extra_files == other.extra_files || names(self) == names(other))
    }
}

impl Eq for StoredIdentity<'_> {}

impl Hash for StoredIdentity<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.file_name.as_bytes());
    }
}

/// An entry that is known to decode, with what making splits takes of its file.
#[derive(Clone, Debug)]
pub(crate) struct EncodedFile {
    record: Bytes,
    pub(crate) file_size: u64,
    pub(crate) row_count: u64,
    pub(crate) min_sequence_number: i64,
    pub(crate) level: i32,
    /// Where the file starts in the record.
    file_start: u32,
    /// See [`DataFileMeta::admits_retractions`].
    pub(crate) admits_retractions: bool,
    pub(crate) is_compacted: bool,
}

impl EncodedFile {
    /// No other file of a plan has it.
    pub(crate) fn address(&self) -> usize {
        self.record.as_ptr().addr()
    }

    pub(crate) fn name(&self) -> &str {
        self.file().string().unwrap_or_default()
    }

    /// The lowest and the highest.
    pub(crate) fn keys(&self) -> Result<[BinaryView<'_>; 2]> {
        let input = &mut self.file();
        let _name_size_and_rows = (input.bytes()?, input.long()?, input.long()?);
        let mut key = || BinaryView::serialized_row(serialized_row(input)?);
        Ok([key()?, key()?])
    }

    fn file(&self) -> Decoder<'_> {
        Decoder::new(&self.record[self.file_start as usize..])
    }
    #[expect(clippy::expect_used, reason = "`to_encoded` has seen that these bytes decode")]
    pub(crate) fn decode(&self) -> DataFileMeta {
        let view = EntryView::new(&self.record, &self.record);
        view.and_then(|view| view.to_file(&view.file()?, true)).expect("a checked entry decodes")
    }
}

impl<'a> EntryView<'a> {
    #[inline(always)]
    fn new(record: &'a [u8], block: &'a Bytes) -> Result<Self> {
        let mut input = Decoder::new(record);
        check_version(&mut input, VERSION)?;
        Ok(Self {
            kind: records::file_kind(&mut input)?,
            partition: input.bytes()?,
            bucket: input.int()?,
            total_buckets: input.int()?,
            file: input,
            record,
            block,
        })
    }

    #[inline(always)]
    pub(crate) fn file(&self) -> Result<FileView<'a>> {
        let input = &mut { self.file };
        Ok(FileView {
            file_name: input.string()?,
            file_size: unsigned(input)?,
            row_count: unsigned(input)?,
            keys: [input.bytes()?, input.bytes()?],
            key_stats: StatsView::skip(input)?,
            value_stats: StatsView::skip(input)?,
            sequence_numbers: [input.long()?, input.long()?],
            schema_id: input.long()?,
            level: input.int()?,
            extra_files: skip_texts(input)?,
            creation_time: input.optional_long()?,
            delete_row_count: optional_count(input)?,
            embedded_index: input.optional(Decoder::bytes)?,
            file_source: input.optional_long()?,
            value_stats_cols_key: skip_optional_texts(input)?,
            rest: *input,
        })
    }

    pub(crate) fn encoded_size(&self) -> usize {
        self.record.len()
    }

    pub(crate) fn partition_row(&self) -> Result<BinaryRow> {
        stored_row(self.partition, Bytes::copy_from_slice)
    }

    pub(crate) fn to_entry(&self, file: &FileView<'a>, share: bool) -> Result<ManifestEntry> {
        let Self { kind, bucket, total_buckets, .. } = *self;
        let (partition, file) = (self.partition_row()?, self.to_file(file, share)?.into());
        Ok(ManifestEntry { kind, partition, bucket, total_buckets, file })
    }

    /// See [`Self::to_file`] for `share`.
    #[inline]
    pub(crate) fn to_encoded(&self, file: &FileView<'a>, share: bool) -> Result<EncodedFile> {
        if !file.has_nothing_more_to_check() {
            self.to_file(file, true)?;
        }
        let record = match share {
            true => self.block.slice_ref(self.record),
            false => Bytes::copy_from_slice(self.record),
        };
        let FileView { file_size, row_count, sequence_numbers: [min_sequence_number, _], .. } =
            *file;
        Ok(EncodedFile {
            record,
            file_size,
            row_count,
            min_sequence_number,
            level: file.level,
            file_start: (self.record.len() - self.file.rest().len()) as u32,
            admits_retractions: admits_retractions(
                !has_no_fields(file.keys[0]),
                file.delete_row_count,
            ),
            is_compacted: file.file_source == Some(FileSource::Compact as i64),
        })
    }

    /// With `share`, the result keeps its whole block alive instead of copying its part of it,
    /// which is cheaper if most entries are kept.
    pub(crate) fn to_file(&self, file: &FileView<'a>, share: bool) -> Result<DataFileMeta> {
        let copy = (!share).then(|| Bytes::copy_from_slice(self.record));
        let (owner, base) = match &copy {
            Some(copy) => (copy, self.record.as_ptr().addr()),
            None => (self.block, self.block.as_ptr().addr()),
        };
        let own = |part: &[u8]| {
            let start = part.as_ptr().addr() - base;
            owner.slice(start..start + part.len())
        };
        let stats = |encoded: &[u8]| match encoded == NO_COLUMNS {
            true => SimpleStats::EMPTY,
            false => SimpleStats(own(encoded)),
        };
        let rest = &mut { file.rest };
        Ok(DataFileMeta {
            file_name: file.file_name.to_owned(),
            file_size: file.file_size,
            row_count: file.row_count,
            min_key: stored_row(file.keys[0], own)?,
            max_key: stored_row(file.keys[1], own)?,
            key_stats: stats(file.key_stats),
            value_stats: stats(file.value_stats),
            min_sequence_number: file.sequence_numbers[0],
            max_sequence_number: file.sequence_numbers[1],
            schema_id: file.schema_id,
            level: file.level,
            extra_files: file.extra_files()?,
            creation_time: file.creation_time,
            delete_row_count: file.delete_row_count,
            embedded_index: file.embedded_index.map(own),
            file_source: file.file_source.map(FileSource::from_stored).transpose()?,
            value_stats_cols: file.value_stats_cols()?,
            external_path: rest.optional(text)?,
            first_row_id: rest.optional_long()?,
            write_cols: rest.optional(texts)?,
            write_cols_sequences: rest.optional(|input| input.array(Decoder::long))?,
            written_field_ids: rest.optional(|input| input.array(Decoder::int))?,
        })
    }
}

impl<'a> FileView<'a> {
    /// Whether all that [`EntryView::to_file`] can find fault with is absent.
    #[inline]
    fn has_nothing_more_to_check(&self) -> bool {
        let lists = [self.extra_files, self.value_stats_cols_key];
        self.keys.iter().all(|key| has_no_fields(key) || BinaryView::serialized_row(key).is_ok())
            && lists.iter().all(|list| matches!(list, [0]))
            && matches!(self.file_source, None | Some(0 | 1))
            && matches!(self.rest.rest(), [0, 0, 0, 0, 0])
    }

    #[inline(always)]
    pub(crate) fn identity(&self) -> Result<StoredIdentity<'a>> {
        let Self { file_name, level, embedded_index, mut rest, .. } = *self;
        let (extra_files, external_path) = (self.extra_files, rest.optional(Decoder::bytes)?);
        Ok(StoredIdentity { file_name, level, extra_files, embedded_index, external_path })
    }

    pub(crate) fn row_ids(&self) -> Result<Option<std::ops::Range<u64>>> {
        let rest = &mut { self.rest };
        let _external_path = rest.optional(Decoder::bytes)?;
        let first = rest.optional_long()?.and_then(|first| u64::try_from(first).ok());
        Ok(first.map(|first| first..first.saturating_add(self.row_count)))
    }

    pub(crate) fn key_stats(&self) -> Result<StatsView<'a>> {
        StatsView::new(self.key_stats)
    }

    pub(crate) fn value_stats(&self) -> Result<StatsView<'a>> {
        StatsView::new(self.value_stats)
    }

    pub(crate) fn extra_files(&self) -> Result<Vec<String>> {
        texts(&mut Decoder::new(self.extra_files))
    }

    pub(crate) fn value_stats_cols(&self) -> Result<Option<Vec<String>>> {
        Decoder::new(self.value_stats_cols_key).optional(texts)
    }
}

/// Gives the bytes of the array, which is mostly empty.
#[inline(always)]
fn skip_texts<'a>(input: &mut Decoder<'a>) -> Result<&'a [u8]> {
    match input.rest() {
        [0, ..] => input.fixed(1),
        _ => input.aside(|it| it.span(|it| it.each_item(|it| it.bytes().map(drop)))),
    }
}

#[inline(always)]
fn skip_optional_texts<'a>(input: &mut Decoder<'a>) -> Result<&'a [u8]> {
    match input.rest() {
        [0, ..] => input.fixed(1),
        _ => input.aside(|it| it.span(|it| it.optional(skip_texts).map(drop))),
    }
}

pub(super) fn encode(entry: &ManifestEntry, with_field_ids: bool, out: &mut Vec<u8>) {
    let put_texts = |out: &mut Vec<u8>, texts: &Vec<String>| out.put_array(texts, Vec::put_bytes);
    let file = &*entry.file;
    out.put_long(VERSION);
    out.put_long(entry.kind as i64);
    out.put_bytes(entry.partition.serialized());
    out.put_long(entry.bucket);
    out.put_long(entry.total_buckets);
    out.put_bytes(&file.file_name);
    out.put_long(file.file_size as i64);
    out.put_long(file.row_count as i64);
    out.put_bytes(file.min_key.serialized());
    out.put_bytes(file.max_key.serialized());
    out.extend_from_slice(&file.key_stats.0);
    out.extend_from_slice(&file.value_stats.0);
    out.put_long(file.min_sequence_number);
    out.put_long(file.max_sequence_number);
    out.put_long(file.schema_id);
    out.put_long(file.level);
    put_texts(out, &file.extra_files);
    out.put_optional(file.creation_time, Vec::put_long);
    out.put_optional(file.delete_row_count.map(|count| count as i64), Vec::put_long);
    out.put_optional(file.embedded_index.as_ref(), Vec::put_bytes);
    out.put_optional(file.file_source.map(|source| source as i64), Vec::put_long);
    out.put_optional(file.value_stats_cols.as_ref(), put_texts);
    out.put_optional(file.external_path.as_ref(), Vec::put_bytes);
    out.put_optional(file.first_row_id, Vec::put_long);
    out.put_optional(file.write_cols.as_ref(), put_texts);
    out.put_optional(file.write_cols_sequences.as_ref(), |out, numbers| {
        out.put_array(numbers.iter().copied(), Vec::put_long);
    });
    if with_field_ids {
        out.put_optional(file.written_field_ids.as_ref(), |out, ids| {
            out.put_array(ids.iter().copied(), Vec::put_long);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extra_files_identify_a_file_however_their_list_is_cut() {
        let with = |extra_files| StoredIdentity {
            file_name: "data",
            level: 0,
            extra_files,
            embedded_index: None,
            external_path: None,
        };
        let (whole, in_two_blocks) = (&[4, 2, b'a', 2, b'b', 0], &[2, 2, b'a', 1, 4, 2, b'b', 0]);
        assert!(with(whole) == with(in_two_blocks));
        assert!(with(whole) != with(&[2, 2, b'a', 0]));
        assert!(with(whole) != StoredIdentity { level: 1, ..with(whole) });
    }
}
