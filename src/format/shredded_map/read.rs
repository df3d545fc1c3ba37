//! Puts shredded maps back together.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ahash::HashMap;
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, MapArray, StringArray, UInt32Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    LAYOUT_NOTE, LZ4_HEADER_BYTES, MAX_COLUMNS, MAX_DICTIONARY_BYTES, NOTE_PREFIX, SCHEMA_NOTE,
    stored_kind,
};
use crate::error::{Error, Result, ResultExt};
use crate::format::{Allowance, Codec, DataFile, RowCursor, RowPick, RowRanges, assemble};
use crate::io::try_zeroed;
use crate::types::{DataField, DataType, Datum, Place, TypeKind, gather};

/// For the place of a field: the only keys that will be looked for in it, unless all are wanted.
type OnlyKeys<'a> = dyn Fn(usize) -> Option<Vec<&'a Datum<'static>>> + 'a;

/// Like [`DataFile::cursor`], but a MAP may be stored in either layout.
pub(in crate::format) fn unshredding_cursor(
    file: &dyn DataFile,
    file_name: &str,
    fields: &[DataField],
    only_keys: &OnlyKeys<'_>,
    rows: &RowRanges,
    allowance: &Allowance,
) -> Result<Box<dyn RowCursor>> {
    let maps = shredded_among(file, fields, only_keys).context(|| file_name)?;
    if maps.is_empty() {
        return file.cursor(fields, rows, allowance);
    }
    let mut stored = fields.to_vec();
    for (place, map) in &maps {
        stored[*place].data_type.kind =
            stored_kind(&map.value_type, map.read_columns.iter().copied());
    }
    let stored = file.cursor(&stored, rows, allowance)?;
    Ok(Box::new(Unshredding { stored, maps, file_name: file_name.to_owned() }))
}

/// Each with its place among `fields`.
fn shredded_among(
    file: &dyn DataFile,
    fields: &[DataField],
    only_keys: &OnlyKeys<'_>,
) -> Result<Vec<(usize, ShreddedMap)>> {
    let has_map = fields.iter().any(|field| matches!(field.kind(), TypeKind::Map(..)));
    let encoded = has_map.then(|| file.note(SCHEMA_NOTE)).flatten();
    let bytes = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    // The message may follow a marker and its length.
    let message = match bytes.as_deref() {
        None => return Ok(Vec::new()),
        Some([0xff, 0xff, 0xff, 0xff, _, _, _, _, message @ ..] | message) => message,
    };
    let schema = arrow_ipc::root_as_message(message).ok().and_then(|of| of.header_as_schema());
    let mut maps = Vec::new();
    for noted in schema.and_then(|schema| schema.fields()).into_iter().flatten() {
        let pairs = noted.custom_metadata().into_iter().flatten();
        let notes: BTreeMap<_, _> = pairs.filter_map(|pair| pair.key().zip(pair.value())).collect();
        if notes.get(LAYOUT_NOTE.0) != Some(&LAYOUT_NOTE.1) {
            continue;
        }
        for (place, DataField { name, data_type, part, .. }) in fields.iter().enumerate() {
            if part.is_none() && noted.name() == Some(name) {
                let map = match maps.iter().any(|(earlier, _)| *earlier == place) {
                    true => Err(malformed()),
                    false => ShreddedMap::new(data_type, &notes, only_keys(place)),
                };
                maps.push((place, map.context(|| format!("column '{name}'"))?));
            }
        }
    }
    Ok(maps)
}

struct ShreddedMap {
    arrow: Arrow,
    value_type: DataType,
    columns: usize,
    /// Those that may hold a wanted key.
    read_columns: BTreeSet<usize>,
    keys: StringArray,
    /// From a key's stored number to its place in `keys`.
    key_places: HashMap<i32, u32>,
}

impl ShreddedMap {
    fn new(
        map: &DataType,
        notes: &BTreeMap<&str, &str>,
        only_keys: Option<Vec<&Datum<'_>>>,
    ) -> Result<Self> {
        let note = |name: &str| notes.get(&*format!("{NOTE_PREFIX}{name}")).copied();
        let number = |name, most| {
            let number = note(name).and_then(|text| text.parse::<usize>().ok());
            number.filter(|number| *number <= most).ok_or_else(malformed)
        };
        let value_type = match &map.kind {
            TypeKind::Map(key, value) if key.kind.is_text() => value,
            _ => return Err(malformed()),
        };
        if let version @ (0 | 2..) = number("version", usize::MAX)? {
            return Err(Error::unsupported(format_args!("shredded maps of version {version}")));
        }
        let json = decompress(
            note("field-dict").ok_or_else(malformed)?,
            note("field-dict-compression").unwrap_or("zstd"),
            number("field-dict-original-size", MAX_DICTIONARY_BYTES)?,
        )?;
        let mut numbers: BTreeMap<String, i32> =
            serde_json::from_slice(&json).map_err(|_| malformed())?;
        let columns = number("num-columns", MAX_COLUMNS)?;
        let mut read_columns: BTreeSet<usize> = (0..columns).collect();
        if let Some(keys) = only_keys {
            numbers.retain(|name, _| keys.contains(&&Datum::bytes(name)));
            let used: BTreeMap<i32, BTreeSet<usize>> =
                serde_json::from_str(note("field-columns").unwrap_or_default())
                    .map_err(|_| malformed())?;
            let holds = |column, number| used.get(number).is_some_and(|its| its.contains(&column));
            read_columns.retain(|column| numbers.values().any(|number| holds(*column, number)));
        }
        Ok(Self {
            arrow: map.to_arrow(),
            value_type: DataType::clone(value_type),
            columns,
            read_columns,
            keys: StringArray::from_iter_values(numbers.keys()),
            key_places: numbers.into_values().zip(0..).collect(),
        })
    }

    /// `stored` has the columns that are read.
    fn rebuild(&self, stored: &ArrayRef) -> Result<ArrayRef> {
        let ([mapping, columns @ .., overflow], Arrow::Map(entry, _)) =
            (stored.as_struct().columns(), &self.arrow)
        else {
            return Err(Error::internal("a shredded map lacks its parts"));
        };
        let (mapping, overflow) = (mapping.as_list::<i32>(), overflow.as_map());
        let numbers = mapping.values().as_primitive::<Int32Type>();
        let overflow_numbers = overflow.keys().as_primitive::<Int32Type>();
        let (mut keys, mut places, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..stored.len() {
            let before = keys.len();
            let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
            let mut add = |number: i32, part: usize, row: usize| {
                if let Some(key) = self.key_places.get(&number) {
                    keys.push(*key);
                    places.push(Place { part: part as u32, row: row as u32 });
                }
            };
            if stored.is_valid(row) {
                let held = span(mapping.value_offsets());
                if held.len() != self.columns || held.clone().any(|at| numbers.is_null(at)) {
                    return Err(malformed());
                }
                for (part, column) in self.read_columns.iter().enumerate() {
                    add(numbers.value(held.start + column), part, row);
                }
                for at in span(overflow.value_offsets()).filter(|_| overflow.is_valid(row)) {
                    add(overflow_numbers.value(at), columns.len(), at);
                }
            }
            lengths.push(keys.len() - before);
        }
        let parts: Vec<&dyn Array> =
            columns.iter().chain([overflow.values()]).map(|p| &**p).collect();
        let pairs =
            vec![take(&self.keys, &UInt32Array::from(keys), None)?, gather(&parts, &places)?];
        let entries = assemble::rows(entry.data_type(), pairs, places.len())?;
        let (offsets, nulls) = (OffsetBuffer::from_lengths(lengths), stored.nulls().cloned());
        Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, false)?))
    }
}

/// Each character of `text` stands for one byte.
fn decompress(text: &str, codec: &str, size: usize) -> Result<Vec<u8>> {
    let bytes = text.chars().map(|character| u8::try_from(character).map_err(|_| malformed()));
    let (input, mut output) = (bytes.collect::<Result<Vec<u8>>>()?, try_zeroed(size as u64)?);
    let (codec, block) = match &*codec.to_ascii_lowercase() {
        "none" => return Ok(input),
        "zstd" => (Codec::ZSTD, &input[..]),
        "lz4" => (Codec::Lz4, input.get(LZ4_HEADER_BYTES..).ok_or_else(malformed)?),
        _ => return Err(Error::unsupported(format_args!("map keys compressed with '{codec}'"))),
    };
    codec.fill(block, &mut output).map(|()| output)
}

fn malformed() -> Error {
    Error::corrupt("a shredded map is malformed")
}

struct Unshredding {
    stored: Box<dyn RowCursor>,
    maps: Vec<(usize, ShreddedMap)>,
    file_name: String,
}

impl RowCursor for Unshredding {
    fn load(&mut self, row: u64) -> Result<()> {
        self.stored.load(row)
    }

    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let mut columns = self.stored.read(pick)?;
        for (place, map) in &self.maps {
            columns[*place] = map.rebuild(&columns[*place]).context(|| &self.file_name)?;
        }
        Ok(columns)
    }
}
