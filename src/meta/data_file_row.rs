//! A file's metadata as the binary row of splits and commit messages. Each version of those has a
//! prefix of the same fields.

use bytes::Bytes;

use super::{DataFileMeta, FileSource, SimpleStats};
use crate::error::{Error, Result};
use crate::types::{BinaryRow, BinaryView, BinaryWriter, Datum, TypeKind};

pub(super) const LONG: TypeKind = TypeKind::BigInt;
pub(super) const BYTES: TypeKind = TypeKind::BYTES;
/// Rows and arrays are written alike: never inside their slot.
pub(super) const NESTED: TypeKind = TypeKind::Row(Vec::new());

/// Fields beyond the row's end are null.
pub(super) struct Fields<'a>(pub(super) BinaryView<'a>);

pub(super) fn required<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Error::corrupt("a file's metadata lacks a value or has a negative size"))
}

pub(super) fn text(bytes: &[u8]) -> Result<String> {
    String::from_utf8(bytes.to_vec()).map_err(|_| Error::corrupt("a name is not UTF-8"))
}

impl<'a> Fields<'a> {
    pub(super) fn number(&self, index: usize, kind: &TypeKind) -> Result<Option<i64>> {
        Ok(if index < self.0.len() { self.0.get(index, kind)?.as_int() } else { None })
    }

    pub(super) fn count(&self, index: usize) -> Result<Option<u64>> {
        Ok(self.number(index, &LONG)?.and_then(|count| count.try_into().ok()))
    }

    pub(super) fn bytes(&self, index: usize) -> Result<Option<&'a [u8]>> {
        if index < self.0.len() { self.0.get_bytes(index) } else { Ok(None) }
    }

    fn row(&self, index: usize) -> Result<BinaryRow> {
        stored_row(required(self.bytes(index)?)?, Bytes::copy_from_slice)
    }

    pub(super) fn array<T>(
        &self,
        index: usize,
        item: impl Fn(&Self, usize) -> Result<T>,
    ) -> Result<Option<Vec<T>>> {
        let Some(bytes) = self.bytes(index)? else { return Ok(None) };
        let items = Self(BinaryView::array(bytes, &LONG)?);
        (0..items.0.len()).map(|index| item(&items, index)).collect::<Result<_>>().map(Some)
    }

    fn texts(&self, index: usize) -> Result<Option<Vec<String>>> {
        self.array(index, |items, index| text(required(items.bytes(index)?)?))
    }

    fn stats(&self, index: usize) -> Result<SimpleStats> {
        let Some(bytes) = self.bytes(index)? else { return Ok(SimpleStats::EMPTY) };
        let stats = Self(BinaryView::row(bytes, 3)?);
        let null_counts = stats.array(2, |items, index| items.number(index, &LONG))?;
        Ok(SimpleStats::new(&stats.row(0)?, &stats.row(1)?, &null_counts.unwrap_or_default()))
    }
}

pub(super) fn decode(bytes: &[u8], field_count: usize) -> Result<DataFileMeta> {
    let row = Fields(BinaryView::row(bytes, field_count)?);
    Ok(DataFileMeta {
        file_name: text(required(row.bytes(0)?)?)?,
        file_size: required(row.count(1)?)?,
        row_count: required(row.count(2)?)?,
        min_key: row.row(3)?,
        max_key: row.row(4)?,
        key_stats: row.stats(5)?,
        value_stats: row.stats(6)?,
        min_sequence_number: required(row.number(7, &LONG)?)?,
        max_sequence_number: required(row.number(8, &LONG)?)?,
        schema_id: required(row.number(9, &LONG)?)?,
        level: required(row.number(10, &TypeKind::Int)?)? as i32,
        extra_files: row.texts(11)?.unwrap_or_default(),
        creation_time: row.number(12, &LONG)?,
        delete_row_count: row.count(13)?,
        embedded_index: row.bytes(14)?.map(Bytes::copy_from_slice),
        file_source: row
            .number(15, &TypeKind::TinyInt)?
            .map(FileSource::from_stored)
            .transpose()?,
        value_stats_cols: row.texts(16)?,
        external_path: row.bytes(17)?.map(text).transpose()?,
        first_row_id: row.number(18, &LONG)?,
        write_cols: row.texts(19)?,
        write_cols_sequences: row
            .array(20, |items, index| required(items.number(index, &LONG)?))?,
        written_field_ids: None,
    })
}

/// Its memory serves one file after the other.
#[derive(Default)]
pub(super) struct FileEncoder {
    row: BinaryWriter,
    stats: BinaryWriter,
    counts: BinaryWriter,
    null_counts: Vec<Option<i64>>,
}

impl FileEncoder {
    pub(super) fn encode(&mut self, file: &DataFileMeta, field_count: usize) -> Result<&[u8]> {
        let texts = |texts: &Vec<String>| array(&BYTES, texts.iter().map(Datum::bytes));
        let longs = |numbers: &Vec<i64>| array(&LONG, numbers.iter().copied().map(Datum::Int));
        self.row.restart_row(field_count);
        self.put(0, &BYTES, Some(Datum::bytes(&file.file_name)));
        self.put(1, &LONG, Some(Datum::Int(file.file_size as i64)));
        self.put(2, &LONG, Some(Datum::Int(file.row_count as i64)));
        self.put(3, &BYTES, Some(Datum::bytes(file.min_key.serialized())));
        self.put(4, &BYTES, Some(Datum::bytes(file.max_key.serialized())));
        self.put_stats(5, &file.key_stats)?;
        self.put_stats(6, &file.value_stats)?;
        self.put(7, &LONG, Some(Datum::Int(file.min_sequence_number)));
        self.put(8, &LONG, Some(Datum::Int(file.max_sequence_number)));
        self.put(9, &LONG, Some(Datum::Int(file.schema_id)));
        self.put(10, &TypeKind::Int, Some(Datum::Int(file.level.into())));
        self.put(11, &NESTED, Some(texts(&file.extra_files)));
        self.put(12, &LONG, file.creation_time.map(Datum::Int));
        self.put(13, &LONG, file.delete_row_count.map(|count| Datum::Int(count as i64)));
        self.put(14, &BYTES, file.embedded_index.as_ref().map(Datum::bytes));
        self.put(15, &TypeKind::TinyInt, file.file_source.map(|source| Datum::Int(source as i64)));
        self.put(16, &NESTED, file.value_stats_cols.as_ref().map(texts));
        self.put(17, &BYTES, file.external_path.as_ref().map(Datum::bytes));
        self.put(18, &LONG, file.first_row_id.map(Datum::Int));
        self.put(19, &NESTED, file.write_cols.as_ref().map(texts));
        self.put(20, &NESTED, file.write_cols_sequences.as_ref().map(longs));
        Ok(self.row.bytes())
    }

    #[inline(always)]
    fn put(&mut self, index: usize, kind: &TypeKind, value: Option<Datum<'_>>) {
        if index < self.row.len() {
            self.row.set(index, kind, &value.unwrap_or(Datum::Null));
        }
    }

    fn put_stats(&mut self, index: usize, stats: &SimpleStats) -> Result<()> {
        self.stats.restart_row(3);
        for (index, bound) in stats.parts(&mut self.null_counts)?.into_iter().enumerate() {
            BinaryView::serialized_row(bound)?;
            self.stats.set(index, &BYTES, &Datum::bytes(bound));
        }
        self.counts.restart_array(self.null_counts.len(), &LONG);
        for (index, count) in self.null_counts.iter().enumerate() {
            self.counts.set(index, &LONG, &count.map_or(Datum::Null, Datum::Int));
        }
        self.stats.set(2, &NESTED, &Datum::bytes(self.counts.bytes()));
        self.row.set(index, &NESTED, &Datum::bytes(self.stats.bytes()));
        Ok(())
    }
}

pub(super) fn array<'a>(
    kind: &TypeKind,
    items: impl ExactSizeIterator<Item = Datum<'a>>,
) -> Datum<'static> {
    let mut array = BinaryWriter::array(items.len(), kind);
    items.enumerate().for_each(|(index, item)| array.set(index, kind, &item));
    Datum::bytes(array.bytes()).into_owned()
}

/// Writers differ on the bytes of a row without fields, and rows are compared by bytes.
#[inline]
pub(super) fn stored_row(stored: &[u8], own: impl FnOnce(&[u8]) -> Bytes) -> Result<BinaryRow> {
    if has_no_fields(stored) {
        Ok(BinaryRow::EMPTY)
    } else {
        BinaryRow::from_serialized(own(stored))
    }
}

#[inline]
pub(super) fn has_no_fields(stored_row: &[u8]) -> bool {
    matches!(stored_row, [] | [0, 0, 0, 0, ..])
}
