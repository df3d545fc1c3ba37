//! Building the indexes of a data file from its columns.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_select::take::take;

use super::bloom::BloomFilter;
use super::dictionary::DictionaryBuilder;
use super::key::{BIT_SLICES, BITMAP, BLOOM_FILTER, KeyType, RANGE_BITMAP};
use super::{bit_slices, bitmap, container, range_bitmap};
use crate::error::{Error, Result, ResultExt};
use crate::options::{IndexKind, IndexSpec, TableOptions};
use crate::types::{DataField, TypeKind};

const DEFAULT_CHUNK_SIZE: usize = 16 << 10;

pub(crate) struct FileIndexWriter(Vec<ColumnIndex>);

struct ColumnIndex {
    spec: IndexSpec,
    position: usize,
    key: KeyType,
    bloom_filter: Option<BloomFilter>,
    dictionary: DictionaryBuilder,
}

impl FileIndexWriter {
    /// `None` if the options ask for no index. Refuses those that cannot be written.
    pub(crate) fn new(fields: &[DataField], options: &TableOptions) -> Result<Option<Self>> {
        Self::of_specs(options.file_index.indexes.clone()?, fields)
    }

    /// For a file that holds only some of the table's columns.
    pub(crate) fn of_some(fields: &[DataField], options: &TableOptions) -> Result<Option<Self>> {
        let mut specs = options.file_index.indexes.clone()?;
        specs.retain(|spec| fields.iter().any(|field| field.name == spec.column_and_map_key().0));
        Self::of_specs(specs, fields)
    }

    fn of_specs(specs: Vec<IndexSpec>, fields: &[DataField]) -> Result<Option<Self>> {
        let start = |spec: IndexSpec| {
            let subject = describe(&spec);
            ColumnIndex::new(spec, fields).context(|| subject)
        };
        let indexes = specs.into_iter().map(start).collect::<Result<Vec<_>>>()?;
        Ok((!indexes.is_empty()).then_some(Self(indexes)))
    }

    /// Takes a column for each of the fields.
    pub(crate) fn write(&mut self, columns: &[ArrayRef]) -> Result<()> {
        let add = |index: &mut ColumnIndex| {
            index.add(&columns[index.position]).context(|| describe(&index.spec))
        };
        self.0.iter_mut().try_for_each(add)
    }

    /// What grows with the rows, now and while the indexes are finished.
    pub(crate) fn memory_bytes(&self) -> usize {
        2 * self.0.iter().map(|index| index.dictionary.memory_bytes()).sum::<usize>()
    }

    pub(crate) fn finish(self) -> Result<Vec<u8>> {
        let finish = |index: ColumnIndex| {
            let (subject, name) = (describe(&index.spec), index.spec.name.clone());
            Ok((name, kind_name(index.spec.kind), index.finish().context(|| subject)?))
        };
        container::write(&self.0.into_iter().map(finish).collect::<Result<Vec<_>>>()?)
    }
}

fn kind_name(kind: IndexKind) -> &'static str {
    match kind {
        IndexKind::BloomFilter { .. } => BLOOM_FILTER,
        IndexKind::Bitmap { .. } => BITMAP,
        IndexKind::BitSlices => BIT_SLICES,
        IndexKind::RangeBitmap { .. } => RANGE_BITMAP,
    }
}

fn describe(spec: &IndexSpec) -> String {
    format!("{} index of '{}'", kind_name(spec.kind), spec.name)
}

impl ColumnIndex {
    fn new(spec: IndexSpec, fields: &[DataField]) -> Result<Self> {
        let (column, map_key) = spec.column_and_map_key();
        let position = fields.iter().position(|field| field.name == column);
        let position =
            position.ok_or_else(|| Error::invalid_argument("there is no such column"))?;
        let kind = match (fields[position].kind(), map_key) {
            (kind, None) => kind,
            (TypeKind::Map(key, value), _) if key.kind.is_text() => &value.kind,
            _ => return Err(Error::invalid_argument("the column is not a map with string keys")),
        };
        let key = KeyType::new(kind_name(spec.kind), kind).ok_or_else(|| {
            Error::invalid_argument(format_args!("this index cannot hold values of type {kind}"))
        })?;
        let bloom_filter = match spec.kind {
            IndexKind::BloomFilter { items, fpp } => Some(BloomFilter::new(items, fpp)?),
            _ => None,
        };
        Ok(Self { spec, position, key, bloom_filter, dictionary: DictionaryBuilder::default() })
    }

    fn add(&mut self, column: &ArrayRef) -> Result<()> {
        let column = match self.spec.column_and_map_key() {
            (_, Some(key)) => &values_of_key(column, key)?,
            _ => column,
        };
        match &mut self.bloom_filter {
            Some(filter) => filter.add(column, self.key),
            None => self.dictionary.add(column),
        }
    }

    fn finish(self) -> Result<Vec<u8>> {
        let column = self.dictionary.finish(self.key);
        match self.spec.kind {
            IndexKind::BloomFilter { .. } => {
                Ok(self.bloom_filter.map(BloomFilter::finish).unwrap_or_default())
            }
            IndexKind::Bitmap { version, block_size } => {
                bitmap::write(&column, version, block_size)
            }
            IndexKind::BitSlices => bit_slices::write(&column),
            IndexKind::RangeBitmap { chunk_size } => {
                let tiny = matches!(self.key, KeyType::Integer(1 | 2));
                let default = if tiny { 0 } else { DEFAULT_CHUNK_SIZE };
                range_bitmap::write(&column, chunk_size.unwrap_or(default))
            }
        }
    }
}

/// Each map's value for the key, or null.
fn values_of_key(column: &ArrayRef, key: &str) -> Result<ArrayRef> {
    let maps = column.as_map();
    let (keys, ends) = (maps.keys().as_string::<i32>(), maps.value_offsets());
    let entry = |row: usize| {
        let mut entries = ends[row] as u32..ends[row + 1] as u32;
        entries.find(|entry| maps.is_valid(row) && keys.value(*entry as usize) == key)
    };
    Ok(take(maps.values(), &(0..maps.len()).map(entry).collect::<UInt32Array>(), None)?)
}
