//! A binary row, read as the types that the input lists before it.

use std::hint::black_box;

use bytes::Bytes;

use super::samples::choose_column;
use super::{byte, each};
use crate::error::Result;
use crate::meta::PartitionNames;
use crate::options::{RawOptions, TableOptions};
use crate::types::text::{format_value, parse_value};
use crate::types::{BinaryRow, BinaryView, DataField, Datum, TypeKind, array_of, hash_words};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let count = byte(&mut input) % 80;
    let field = |_| Ok(choose_column(&mut input)?.fields[0].clone());
    let fields = (0..count).map(field).collect::<Result<Vec<DataField>>>()?;
    let row = BinaryRow::from_serialized(Bytes::copy_from_slice(input))?;
    black_box(hash_words(row.view().bytes()));
    let values = row.values(&fields)?;
    let rewritten = BinaryRow::from_values(&fields, &values);
    super::assert_reads_back(rewritten.values(&fields), &values);
    let used = fields.iter().zip(&values).map(|(field, value)| use_value(value, field.kind()));
    each(used.chain([name_partition(&fields, &row)]))
}

fn use_value(value: &Datum<'_>, kind: &TypeKind) -> Result<()> {
    let (view, kinds) = match (kind, value.as_bytes()) {
        (TypeKind::Array(element), Some(bytes)) => {
            let view = BinaryView::array(bytes, &element.kind)?;
            (view, vec![&**element; view.len()])
        }
        (TypeKind::Row(fields), Some(bytes)) => {
            (BinaryView::row(bytes, fields.len())?, kind.children())
        }
        _ => {
            let array = array_of(kind, std::slice::from_ref(value));
            let valid = array.and_then(|array| Ok(array.to_data().validate_full()?));
            let text = format_value(value, kind);
            return each([valid, text.map(|text| drop(parse_value(&text, kind)))]);
        }
    };
    // Slots may share their bytes, so a small input can describe very many values.
    let parts = kinds.iter().take(8).enumerate();
    each(parts.map(|(index, part)| use_value(&view.get(index, &part.kind)?, &part.kind)))
}

fn name_partition(fields: &[DataField], row: &BinaryRow) -> Result<()> {
    static OPTIONS: std::sync::LazyLock<Result<TableOptions>> =
        std::sync::LazyLock::new(|| TableOptions::parse(RawOptions::default()));
    let names =
        PartitionNames::new(fields.to_vec(), &OPTIONS.as_ref().map_err(Clone::clone)?.metadata);
    for (level, name) in names.directory(row)?.split_terminator('/').enumerate() {
        drop(black_box(names.value_in(level, name)));
    }
    Ok(())
}
