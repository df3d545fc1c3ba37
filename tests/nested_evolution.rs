//! Rows whose fields have been dropped and added. Java's rule is `FormatReaderMapping.pruneDataType`.

use serde_json::json;

use super::support::table::TestTable;
use crate::predicate::{Filter, Operator};
use crate::types::TypeKind;

/// Drops each field named `gone` and adds it again.
fn renew(kind: &mut TypeKind, last_id: &mut i32) {
    match kind {
        TypeKind::Array(inner) | TypeKind::Map(_, inner) => renew(&mut inner.kind, last_id),
        TypeKind::Row(fields) => fields.iter_mut().for_each(|field| {
            if field.name == "gone" {
                *last_id += 1;
                field.id = *last_id;
            }
            renew(&mut field.data_type.kind, last_id);
        }),
        _ => {}
    }
}

#[test]
fn a_row_that_has_lost_every_stored_field_is_null() {
    let columns = "r ROW<gone INT>, l ARRAY<ROW<gone INT>>, m MAP<INT, ROW<gone INT>>, \
        outer_row ROW<kept INT, r ROW<gone INT>>, required ROW<gone INT> NOT NULL";
    let table = TestTable::new(columns, &[]);
    table.write(json!([[[1], [[2]], [[3, [4]]], [5, [6]], [7]]]));
    let table = table.altered(|schema| {
        for field in &mut schema.fields {
            renew(&mut field.data_type.kind, &mut schema.highest_field_id);
        }
    });
    let expected = json!([[null, null, null, [5, null], [null]]]);
    assert_eq!(table.rows(), expected);
    let is_null = Filter::leaf(Operator::IsNull, vec!["r".into()], Vec::new()).unwrap();
    assert_eq!(table.select(Some(is_null)).unwrap(), expected);
}
