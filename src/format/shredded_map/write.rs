//! Takes the maps of one column of one file apart.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use ahash::{AHashMap, AHashSet};
use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, Int32Array, ListArray, MapArray, StructArray, UInt32Array, new_null_array,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use serde_json::json;

use super::placement::Placer;
use super::{LAYOUT_NOTE, MAX_COLUMNS, MAX_DICTIONARY_BYTES, NOTE_PREFIX, stored_kind};
use crate::error::{Error, Result};
use crate::format::{Codec, assemble};
use crate::options::{ColumnPlacement, MapShredding};
use crate::types::{DataType, TypeKind};

/// What a key takes in memory beside its text, now and while the footer is made.
const KEY_BYTES: usize = 256;
const COPIES_OF_A_KEY: usize = 6;

pub(in crate::format) struct MapShredder {
    pub(in crate::format) stored_kind: TypeKind,
    arrow: Arrow,
    columns: usize,
    placer: Placer,
    numbers: AHashMap<String, usize>,
    /// By number.
    keys: Vec<KeyUse>,
    key_bytes: usize,
    widest_row: usize,
    row: u64,
}

#[derive(Default)]
struct KeyUse {
    columns: BTreeSet<usize>,
    has_overflowed: bool,
    last_row: u64,
}

impl MapShredder {
    /// It makes as many columns as the sample has use for.
    pub(in crate::format) fn new(
        value: &DataType,
        options: MapShredding,
        sample: &[ArrayRef],
    ) -> Self {
        let (mut keys, mut widest) = (AHashSet::new(), 0);
        for maps in sample.iter().map(|maps| maps.as_map()) {
            let names = maps.keys().as_string::<i32>();
            for ends in maps.value_offsets().windows(2) {
                keys.extend((ends[0]..ends[1]).map(|entry| names.value(entry as usize)));
                widest = widest.max((ends[1] - ends[0]) as usize);
            }
        }
        let useful = if options.placement == ColumnPlacement::Lru { keys.len() } else { widest };
        let columns = useful.min(options.max_columns).clamp(1, MAX_COLUMNS);
        let stored_kind = stored_kind(value, 0..columns);
        Self {
            arrow: stored_kind.to_arrow(),
            stored_kind,
            columns,
            placer: Placer::new(options.placement, columns),
            numbers: AHashMap::new(),
            keys: Vec::new(),
            key_bytes: 0,
            widest_row: 0,
            row: 0,
        }
    }

    pub(in crate::format) fn memory_bytes(&self) -> usize {
        self.keys.len() * KEY_BYTES + self.key_bytes * COPIES_OF_A_KEY
    }

    fn number_of(&mut self, key: &str) -> usize {
        self.numbers.get(key).copied().unwrap_or_else(|| {
            self.numbers.insert(key.to_owned(), self.keys.len());
            self.keys.push(KeyUse::default());
            self.key_bytes += key.len();
            self.keys.len() - 1
        })
    }

    pub(in crate::format) fn shred(&mut self, maps: &MapArray) -> Result<ArrayRef> {
        let (names, ends) = (maps.keys().as_string::<i32>(), maps.value_offsets());
        let mut mapping = vec![-1; maps.len() * self.columns];
        let mut entries = vec![vec![None; maps.len()]; self.columns];
        let mut overflow: Vec<(usize, u32)> = Vec::new();
        let mut overflow_lengths = vec![0; maps.len()];
        for row in (0..maps.len()).filter(|row| maps.is_valid(*row)) {
            self.row += 1;
            self.widest_row = self.widest_row.max((ends[row + 1] - ends[row]) as usize);
            let (mut distinct, mut repeated) = (Vec::new(), Vec::new());
            for entry in ends[row] as u32..ends[row + 1] as u32 {
                let key = self.number_of(names.value(entry as usize));
                let is_new = std::mem::replace(&mut self.keys[key].last_row, self.row) < self.row;
                if is_new { &mut distinct } else { &mut repeated }.push((key, entry));
            }
            let before = overflow.len();
            let placed =
                self.placer.place(&distinct.iter().map(|(key, _)| *key).collect::<Vec<_>>());
            for ((key, entry), column) in distinct.into_iter().zip(placed) {
                let Some(column) = column else {
                    overflow.push((key, entry));
                    continue;
                };
                mapping[row * self.columns + column] = key as i32;
                entries[column][row] = Some(entry);
                self.keys[key].columns.insert(column);
            }
            // They come last, so that the first entry of a key stays the first.
            overflow.append(&mut repeated);
            overflow_lengths[row] = overflow.len() - before;
        }
        overflow.iter().for_each(|(key, _)| self.keys[*key].has_overflowed = true);

        let Arrow::Struct(fields) = &self.arrow else { return Err(lacks_parts()) };
        let (Arrow::List(number), Arrow::Map(pair, _)) =
            (fields[0].data_type(), fields[self.columns + 1].data_type())
        else {
            return Err(lacks_parts());
        };
        let values = |entries: UInt32Array| match entries.null_count() == entries.len() {
            true => Ok(new_null_array(maps.value_type(), entries.len())),
            false => take(maps.values(), &entries, None),
        };
        let offsets = OffsetBuffer::from_repeated_length(self.columns, maps.len());
        let mapping = Arc::new(Int32Array::from(mapping));
        let mut parts: Vec<ArrayRef> =
            vec![Arc::new(ListArray::try_new(number.clone(), offsets, mapping, None)?)];
        for column in entries {
            parts.push(values(column.into())?);
        }
        let keys =
            Arc::new(Int32Array::from_iter_values(overflow.iter().map(|(key, _)| *key as i32)));
        let pairs = vec![keys, values(overflow.iter().map(|(_, entry)| *entry).collect())?];
        let pairs = assemble::rows(pair.data_type(), pairs, overflow.len())?;
        let nulls = overflow_lengths.iter().map(|length| *length > 0).collect();
        let offsets = OffsetBuffer::from_lengths(overflow_lengths);
        parts.push(Arc::new(MapArray::try_new(pair.clone(), offsets, pairs, Some(nulls), false)?));
        Ok(Arc::new(StructArray::try_new(fields.clone(), parts, maps.nulls().cloned())?))
    }

    /// For its field in the footer's Arrow schema. `compression` is the file's.
    pub(in crate::format) fn notes(&self, compression: &str) -> Result<HashMap<String, String>> {
        let dictionary = json!(self.numbers.iter().collect::<BTreeMap<_, _>>()).to_string();
        if dictionary.len() > MAX_DICTIONARY_BYTES {
            return Err(Error::unsupported("over 1 GiB of keys of a shredded map in one file"));
        }
        let (codec, compressed) = compress(dictionary.as_bytes(), compression)?;
        let keys = || self.keys.iter().enumerate();
        let placed = keys().filter(|(_, key)| !key.columns.is_empty());
        let columns: BTreeMap<_, _> = placed.map(|(number, key)| (number, &key.columns)).collect();
        let overflowed: Vec<_> =
            keys().filter(|(_, key)| key.has_overflowed).map(|it| it.0).collect();
        let notes = [
            ("version", "1".to_owned()),
            ("field-dict", compressed.into_iter().map(char::from).collect()),
            ("field-dict-compression", codec.to_owned()),
            ("field-dict-original-size", dictionary.len().to_string()),
            ("field-columns", json!(columns).to_string()),
            ("overflow-set", json!(overflowed).to_string()),
            ("num-columns", self.columns.to_string()),
            ("max-row-width", self.widest_row.to_string()),
        ];
        let notes = notes.map(|(name, text)| (format!("{NOTE_PREFIX}{name}"), text));
        Ok(notes.into_iter().chain([(LAYOUT_NOTE.0.into(), LAYOUT_NOTE.1.into())]).collect())
    }
}

/// Also gives the name of the codec.
fn compress(bytes: &[u8], file_compression: &str) -> Result<(&'static str, Vec<u8>)> {
    let mut block = Vec::new();
    Ok(match file_compression {
        "none" => ("none", bytes.to_vec()),
        "lz4" => {
            Codec::Lz4.compress(bytes, &mut block)?;
            let header = [block.len(), bytes.len()].map(|length| (length as u32).to_le_bytes());
            ("lz4", [header.as_flattened(), &block].concat())
        }
        _ => Codec::ZSTD.compress(bytes, &mut block).map(|()| ("zstd", block))?,
    })
}

fn lacks_parts() -> Error {
    Error::internal("a shredded map lacks its parts")
}
