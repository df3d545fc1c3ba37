//! Files that were written after a handle was loaded may hold what its columns have no room for.

use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::predicate::cast_keeps_values;
use crate::store::FileStore;
use crate::types::{DataField, DataType, TypeKind};

/// INVALID_STATE unless the handle's column can show all that files of `schema` may hold in it.
pub(crate) fn check_fits(store: &FileStore, schema: &TableSchema, field_id: i32) -> Result<()> {
    let own = store.schema();
    let column = (schema.id > own.id).then(|| own.field_by_id(field_id)).flatten();
    let Some(column) = column.filter(|column| !has_room(column, &schema.fields)) else {
        return Ok(());
    };
    let later = schema.field_by_id(field_id);
    Err(Error::invalid_state(format_args!(
        "column '{}' is {} in schema {} of this table handle, but {} in schema {} of a file; \
         load the table again, without time travel",
        column.name,
        column.data_type,
        own.id,
        later.map_or("dropped".to_owned(), |later| later.data_type.to_string()),
        schema.id
    )))
}

fn has_room(own: &DataField, later: &[DataField]) -> bool {
    match later.iter().find(|later| later.id == own.id) {
        Some(later) => holds(&own.data_type, &later.data_type),
        None => own.data_type.nullable,
    }
}

fn holds(own: &DataType, later: &DataType) -> bool {
    use TypeKind::{Array, Binary, Char, Map, Multiset, Row, VarBinary, VarChar};
    let holds_values = match (&own.kind, &later.kind) {
        (own, later) if own == later => true,
        (Row(own), Row(later)) => own.iter().all(|field| has_room(field, later)),
        (Array(own), Array(later)) | (Multiset(own), Multiset(later)) => holds(own, later),
        (Map(key, value), Map(later_key, later)) => holds(key, later_key) && holds(value, later),
        (VarChar(own), Char(later) | VarChar(later))
        | (VarBinary(own), Binary(later) | VarBinary(later)) => own >= later,
        (own, later) => cast_keeps_values(later, own),
    };
    holds_values && (own.nullable || !later.nullable)
}
