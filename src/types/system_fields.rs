//! The fields that Paimon adds to a table's own.

use super::{DataField, TypeKind};

pub(crate) const KEY_PREFIX: &str = "_KEY_";
pub(crate) const SEQUENCE_NUMBER: &str = "_SEQUENCE_NUMBER";
pub(crate) const VALUE_KIND: &str = "_VALUE_KIND";
pub(crate) const ROW_ID: &str = "_ROW_ID";

/// No column of a table has an id this high.
pub(crate) const FIRST_SYSTEM_ID: i32 = i32::MAX / 2;
pub(crate) const SEQUENCE_NUMBER_ID: i32 = i32::MAX - 1;
pub(crate) const VALUE_KIND_ID: i32 = i32::MAX - 2;
pub(crate) const ROW_ID_ID: i32 = i32::MAX - 5;

pub(crate) const FILE_PATH_ID: i32 = i32::MAX - 100;
pub(crate) const ROW_INDEX_ID: i32 = i32::MAX - 101;

/// For the parts of columns in one read, numbered from 0.
pub(crate) fn part_id(number: usize) -> i32 {
    i32::MAX - 1000 - number as i32
}

pub(crate) const SEARCH_SCORE_ID: i32 = i32::MAX;
pub(crate) const SEARCH_QUERY_ID: i32 = i32::MAX - 110;

/// What a search says of a row: its score, under the name that Java gives it, and which query found
/// it. They are null in the splits of any other scan.
pub(crate) fn search() -> [DataField; 2] {
    [
        DataField::new(SEARCH_SCORE_ID, "__paimon_search_score", TypeKind::Float.nullable()),
        DataField::new(SEARCH_QUERY_ID, "__paimon_search_query", TypeKind::Int.nullable()),
    ]
}

/// Where a row is stored, under the names that Paimon's Spark connector gives these.
pub(crate) fn address() -> [DataField; 2] {
    [
        DataField::new(FILE_PATH_ID, "__paimon_file_path", TypeKind::STRING.not_null()),
        DataField::new(ROW_INDEX_ID, "__paimon_row_index", TypeKind::BigInt.not_null()),
    ]
}

pub(crate) fn is_address(field: &DataField) -> bool {
    matches!(field.id, FILE_PATH_ID | ROW_INDEX_ID)
}

/// The columns that row tracking adds, in the order of `$row_tracking`.
pub(crate) fn row_tracking() -> [DataField; 2] {
    [DataField::new(ROW_ID_ID, ROW_ID, TypeKind::BigInt.not_null()), sequence_number()]
}

pub(crate) fn sequence_number() -> DataField {
    DataField::new(SEQUENCE_NUMBER_ID, SEQUENCE_NUMBER, TypeKind::BigInt.not_null())
}

pub(crate) fn value_kind() -> DataField {
    DataField::new(VALUE_KIND_ID, VALUE_KIND, TypeKind::TinyInt.not_null())
}

/// The first column of `$audit_log` and `$binlog`.
pub(crate) fn row_kind() -> DataField {
    DataField::new(i32::MAX - 4, "rowkind", TypeKind::STRING.nullable())
}

/// The copy of a key column that leads a key-value file.
pub(crate) fn key_copy(column: &DataField) -> DataField {
    let id = column.id.wrapping_add(FIRST_SYSTEM_ID);
    DataField::new(id, format!("{KEY_PREFIX}{}", column.name), column.data_type.clone())
}

pub(crate) fn is_reserved_name(name: &str) -> bool {
    name.starts_with(KEY_PREFIX)
        || [SEQUENCE_NUMBER, VALUE_KIND, ROW_ID, "_LEVEL", "rowkind"].contains(&name)
}
