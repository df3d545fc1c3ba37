//! A path, and then a VARIANT's metadata and value or a Parquet file that has a column of them.
//! Or else the notes of a shredded map.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, StructArray};

use super::data_files::OPTIONS;
use super::memory::file_of;
use super::{choose, each, shredded_maps, take_section, text};
use crate::error::{Error, Result};
use crate::format::variant::{infer_schema, rebuild, shred, shredded_kind};
use crate::format::{Allowance, RowPick, RowRanges, open_cursor, open_reader};
use crate::options::VariantInference;
use crate::predicate::{ColumnPath, Filter, Literal, Operator};
use crate::types::variant::Conversion::{Cast, Matching, Others, TryCast};
use crate::types::{DataField, MAX_TYPE_DEPTH, TypeKind};

pub(crate) const TYPES: [&str; 10] = [
    "STRING",
    "VARIANT",
    "INT",
    "DOUBLE",
    "DECIMAL(20, 3)",
    "BOOLEAN",
    "DATE",
    "TIMESTAMP(9)",
    "BYTES",
    "MAP<STRING, ARRAY<ROW<a BIGINT>>>",
];

#[derive(Clone, Copy)]
pub(crate) enum Form {
    Value,
    File,
    MapNotes,
}

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let is_file = match choose(&mut input, &[Form::Value, Form::File, Form::MapNotes]) {
        Form::Value => false,
        Form::File => true,
        Form::MapNotes => return shredded_maps::run(input),
    };
    let kind = *choose(&mut input, &TYPES);
    let conversion = *choose(&mut input, &[TryCast, Cast, Matching, Others]);
    let path = ColumnPath::new("v", text(take_section(&mut input))?, Some(kind), conversion)?;
    if is_file { in_file(path, input) } else { in_value(&path, take_section(&mut input), input) }
}

fn column() -> [DataField; 1] {
    [DataField::new(0, "v", TypeKind::Variant.nullable())]
}

/// Shredding changes nothing that a path can tell.
fn in_value(path: &ColumnPath, metadata: &[u8], value: &[u8]) -> Result<()> {
    let part = path.bind(&column(), true)?;
    let binary = |bytes| Arc::new(BinaryArray::from_vec(vec![bytes])) as ArrayRef;
    let parts = vec![("metadata", binary(metadata)), ("value", binary(value))];
    let variants: ArrayRef = Arc::new(StructArray::try_from(parts)?);
    let found = part.extract(&variants)?;
    assert_eq!((found.len(), found.data_type()), (1, &part.kind.to_arrow()));
    found.to_data().validate_full()?;
    let inference = VariantInference { rows: 1, leaves: 20, depth: 50, least_share: 0.0 };
    let schema = infer_schema(std::slice::from_ref(&variants), &inference, &mut 20)?;
    let Some(stored) = shredded_kind(&schema, MAX_TYPE_DEPTH) else { return Ok(()) };
    let again = part.extract(&rebuild(shred(&variants, &stored)?.as_struct())?)?;
    // Putting an object together sorts its members, which shows in text, and in a search among many.
    if part.kind.is_number() && value.len() < 32 {
        assert_eq!(&again, &found);
    }
    Ok(())
}

fn in_file(path: ColumnPath, content: &[u8]) -> Result<()> {
    let (_, options) = &OPTIONS.as_ref().map_err(Error::clone)?[0];
    let input = file_of(content)?;
    let allowance = Allowance::new(input.env())?;
    let file = open_reader(input, "parquet", &options.format)?;
    let rows = file.row_count().unwrap_or(0).min(1000);
    let field = path.bind(&column(), true)?.into_field(1, "v");
    let read = || {
        let fields = std::slice::from_ref(&field);
        let mut cursor = open_cursor(&*file, "file", fields, &RowRanges::all(rows), &allowance)?;
        let found = cursor.read(RowPick::Span { start: 0, rows: rows as usize })?.remove(0);
        assert_eq!((found.len() as u64, found.data_type()), (rows, &field.kind().to_arrow()));
        Ok(found.to_data().validate_full()?)
    };
    let prune = || {
        let (operator, literals) = match field.kind().is_number() {
            true => (Operator::Less, vec![Literal::Int(5)]),
            false => (Operator::IsNull, Vec::new()),
        };
        let filter = Filter::path_leaf(operator, path, literals)?.bind(&column(), true)?;
        file.prune(&column(), &filter, RowRanges::all(rows)).map(drop)
    };
    each([read(), prune()])
}
