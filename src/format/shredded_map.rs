//! Reads maps that are stored with `map.storage-layout=shared-shredding`.
//!
//! Such a map is a row: a list that says which key each value column holds in this row, those
//! columns, and a map of the entries that found no column. Keys are numbers, whose names are in the
//! Arrow schema that the footer holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::HashMap;
use arrow::array::{Array, ArrayRef, AsArray, MapArray, StringArray, UInt32Array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType as Arrow, Int32Type};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Allowance;
use super::{Codec, DataFile, RowCursor, RowPick, RowRanges, assemble};
use crate::error::{Error, Result, ResultExt};
use crate::io::try_zeroed;
use crate::types::{DataField, DataType, Place, TypeKind, gather};

const MAX_COLUMNS: usize = 1 << 16;
const MAX_DICTIONARY_BYTES: usize = 1 << 30;
const LZ4_HEADER_BYTES: usize = 8;

/// Like [`DataFile::cursor`], but a MAP may be stored in either layout.
pub(crate) fn unshredding_cursor(
    file: &dyn DataFile,
    file_name: &str,
    fields: &[DataField],
    rows: &RowRanges,
    allowance: &Allowance,
) -> Result<Box<dyn RowCursor>> {
    let maps = shredded_among(file, fields).context(|| file_name)?;
    if maps.is_empty() {
        return file.cursor(fields, rows, allowance);
    }
    let mut stored = fields.to_vec();
    for (place, map) in &maps {
        stored[*place].data_type.kind = map.stored_kind();
    }
    let stored = file.cursor(&stored, rows, allowance)?;
    Ok(Box::new(Unshredding { stored, maps, file_name: file_name.to_owned() }))
}

/// Each with its place among `fields`.
fn shredded_among(file: &dyn DataFile, fields: &[DataField]) -> Result<Vec<(usize, ShreddedMap)>> {
    let has_map = fields.iter().any(|field| matches!(field.kind(), TypeKind::Map(..)));
    let encoded = has_map.then(|| file.note("ARROW:schema")).flatten();
    let bytes = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    // The message may follow a marker and its length.
    let message = match bytes.as_deref() {
        None => return Ok(Vec::new()),
        Some([0xff, 0xff, 0xff, 0xff, _, _, _, _, message @ ..] | message) => message,
    };
    let schema = arrow::ipc::root_as_message(message).ok().and_then(|of| of.header_as_schema());
    let mut maps = Vec::new();
    for noted in schema.and_then(|schema| schema.fields()).into_iter().flatten() {
        let place = fields.iter().position(|field| noted.name() == Some(&field.name));
        let pairs = noted.custom_metadata().into_iter().flatten();
        let notes: BTreeMap<_, _> = pairs.filter_map(|pair| pair.key().zip(pair.value())).collect();
        if let Some(place) = place
            && notes.get("paimon.map.storage-layout") == Some(&"shared-shredding")
        {
            let DataField { name, data_type, .. } = &fields[place];
            let map = ShreddedMap::new(data_type, &notes).context(|| format!("column '{name}'"))?;
            maps.push((place, map));
        }
    }
    Ok(maps)
}

struct ShreddedMap {
    arrow: Arrow,
    value_type: DataType,
    columns: usize,
    keys: StringArray,
    /// From a key's stored number to its place in `keys`.
    key_places: HashMap<i32, u32>,
}

impl ShreddedMap {
    fn new(map: &DataType, notes: &BTreeMap<&str, &str>) -> Result<Self> {
        let note = |name: &str| notes.get(&*format!("paimon.map.shared-shredding.{name}")).copied();
        let number = |name, most| {
            let number = note(name).and_then(|text| text.parse::<usize>().ok());
            number.filter(|number| *number <= most).ok_or_else(malformed)
        };
        let TypeKind::Map(_, value_type) = &map.kind else { return Err(malformed()) };
        if let version @ (0 | 2..) = number("version", usize::MAX)? {
            return Err(Error::unsupported(format_args!("shredded maps of version {version}")));
        }
        let json = decompress(
            note("field-dict").ok_or_else(malformed)?,
            note("field-dict-compression").unwrap_or("zstd"),
            number("field-dict-original-size", MAX_DICTIONARY_BYTES)?,
        )?;
        let numbers: BTreeMap<String, i32> =
            serde_json::from_slice(&json).map_err(|_| malformed())?;
        Ok(Self {
            arrow: map.to_arrow(),
            value_type: DataType::clone(value_type),
            columns: number("num-columns", MAX_COLUMNS)?,
            keys: StringArray::from_iter_values(numbers.keys()),
            key_places: numbers.into_values().zip(0..).collect(),
        })
    }

    fn stored_kind(&self) -> TypeKind {
        let (number, value) = (TypeKind::Int.nullable(), self.value_type.kind.clone().nullable());
        let mapping = ("__field_mapping".into(), TypeKind::Array(number.clone().into()).nullable());
        let columns = (0..self.columns).map(|column| (format!("__col_{column}"), value.clone()));
        let overflow = TypeKind::Map(number.into(), value.clone().into()).nullable();
        let parts = [mapping].into_iter().chain(columns).chain([("__overflow".into(), overflow)]);
        let field = |((name, data_type), id): ((String, _), _)| DataField::new(id, name, data_type);
        TypeKind::Row(parts.zip(0..).map(field).collect())
    }

    /// `stored` is of [`Self::stored_kind`].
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
                if held.len() != columns.len() || held.clone().any(|at| numbers.is_null(at)) {
                    return Err(malformed());
                }
                held.enumerate().for_each(|(column, at)| add(numbers.value(at), column, row));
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
