//! Maps that are stored with `map.storage-layout=shared-shredding`.
//!
//! Such a map is a row: a list that says which key each value column holds in this row, those
//! columns, and a map of the entries that found no column. Keys are numbers, whose names are in the
//! Arrow schema that the footer holds.

mod placement;
mod read;
mod write;

pub(super) use read::unshredding_cursor;
pub(super) use write::MapShredder;

use crate::types::{DataField, DataType, TypeKind};

pub(super) const SCHEMA_NOTE: &str = "ARROW:schema";
/// The notes on a field of that schema.
const LAYOUT_NOTE: (&str, &str) = ("paimon.map.storage-layout", "shared-shredding");
const NOTE_PREFIX: &str = "paimon.map.shared-shredding.";

const MAX_COLUMNS: usize = 1 << 16;
const MAX_DICTIONARY_BYTES: usize = 1 << 30;
/// The compressed length and the original one.
const LZ4_HEADER_BYTES: usize = 8;

/// With some of the value columns.
fn stored_kind(value: &DataType, columns: impl IntoIterator<Item = usize>) -> TypeKind {
    let (number, value) = (TypeKind::Int.nullable(), value.kind.clone().nullable());
    let mapping = ("__field_mapping".into(), TypeKind::Array(number.clone().into()).nullable());
    let columns = columns.into_iter().map(|column| (format!("__col_{column}"), value.clone()));
    let overflow = TypeKind::Map(number.into(), value.clone().into()).nullable();
    let parts = [mapping].into_iter().chain(columns).chain([("__overflow".into(), overflow)]);
    let field = |((name, data_type), id): ((String, _), _)| DataField::new(id, name, data_type);
    TypeKind::Row(parts.zip(0..).map(field).collect())
}
