//! Which batches and rows a writer takes.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int8Array, Int32Array, RecordBatch, StringArray};
use serde_json::json;

use super::*;
use crate::error::ErrorCode::{InvalidArgument, Unsupported};
use crate::tests::support::with_options;

fn batch(columns: &[(&str, &ArrayRef)]) -> RecordBatch {
    RecordBatch::try_from_iter(columns.iter().map(|(name, column)| (name, Arc::clone(column))))
        .unwrap()
}

#[test]
fn a_refused_batch_leaves_nothing_and_the_writer_usable() {
    let table = keyed("k INT, v STRING", &[("write-buffer-size", "1kb")]);
    let k: ArrayRef = Arc::new(Int32Array::from(vec![1]));
    let v: ArrayRef = Arc::new(StringArray::from(vec!["a"]));
    let kind: ArrayRef = Arc::new(Int8Array::from(vec![4]));
    let late_null = rows_of(5000, |k| json!([(k < 4999).then_some(k), "lost"]));
    let mut writer = writer(&table);
    for (wrong, reason) in [
        (batch(&[("k", &k)]), "column 'v': missing"),
        (batch(&[("k", &k), ("V", &v)]), r#"column 'V': not in the table, which has ["k", "v"]"#),
        (batch(&[("k", &k), ("v", &v), ("k", &k)]), "column 'k': appears twice"),
        (batch(&[("k", &v), ("v", &v)]).slice(0, 0), "column 'k': Arrow type Utf8"),
        (batch(&[("k", &k), ("v", &v), ("_VALUE_KIND", &kind)]), "'_VALUE_KIND': expected 0"),
        (table.batch(&late_null), "column 'k': cannot write null"),
    ] {
        assert_refused(writer.write(&wrong), InvalidArgument, reason);
    }
    writer.write(&batch(&[("v", &v), ("k", &k)])).unwrap();
    table.commit(&finish(writer)).unwrap();
    assert_eq!(table.rows(), json!([[1, "a"]]));
}

#[test]
fn defaults_fill_nulls_and_missing_columns() {
    let table = TestTable::new("k INT NOT NULL, v STRING", &[]);
    let mut schema = (**table.store().schema()).clone();
    schema.fields[0].default_value = Some("7".into());
    schema.fields[1].default_value = Some("'none'".into());
    let mut writer = writer_on(&table.store().at_schema(schema.into()).unwrap());
    writer.write(&table.batch(&json!([[1, null], [2, "b"]]))).unwrap();
    writer.write(&table.batch(&json!([[3, "c"]])).project(&[1]).unwrap()).unwrap();
    assert_refused(writer.write(&table.batch(&json!([[null, "d"]]))), InvalidArgument, "NOT NULL");
    table.commit(&finish(writer)).unwrap();
    assert_eq!(table.rows(), json!([[1, "none"], [2, "b"], [7, "c"]]));
}

#[test]
fn a_column_can_hold_the_row_kinds() {
    let table = keyed("k INT, op STRING", &[("rowkind.field", "op")]);
    table.write(json!([[1, "+I"], [2, "+I"], [3, "+I"]]));
    table.write(json!([[1, "-d"], ["-D", 2, "+U"], [3, "-U"]]));
    assert_eq!(table.rows(), json!([[2, "+U"]]));
    assert_refused(
        table.prepare(json!([[1, "delete"]])),
        InvalidArgument,
        "'delete' is no row kind",
    );
    assert_refused(table.prepare(json!([[1, null]])), InvalidArgument, "column 'op'");
}

#[test]
fn ignored_kinds_are_not_stored() {
    for (option, kept) in [("ignore-delete", 2), ("ignore-update-before", 3)] {
        let table = keyed("k INT", &[(option, "true")]);
        let messages = table.prepare(json!([["+I", 1], ["-U", 2], ["+U", 3], ["-D", 4]])).unwrap();
        let file = &new_files(&messages)[0];
        assert_eq!((file.row_count, file.delete_row_count), (kept, Some(kept - 2)));
        assert_eq!(table.prepare(json!([["-U", 1]])).unwrap(), []);
    }
}

#[test]
fn a_retraction_that_could_never_be_merged_is_refused() {
    let (columns, delete) = ("k INT, v INT", json!([["-D", 1, 1]]));
    let max = [("merge-engine", "aggregation"), ("fields.v.aggregate-function", "max")];
    for (table, way_out) in [
        (TestTable::new(columns, &[]), "ignore-delete"),
        (keyed(columns, &[("merge-engine", "first-row")]), "ignore-delete"),
        (keyed(columns, &[("merge-engine", "partial-update")]), "ignore-delete"),
        (keyed(columns, &max), "ignore-retract"),
    ] {
        let error = table.prepare(delete.clone()).unwrap_err();
        assert!(error.to_string().contains(way_out), "{error}");
    }
}

#[test]
fn options_that_would_be_ignored_are_refused_by_name() {
    let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let table = TestTable::new("k INT", &evolving);
    let key = "data-evolution.row-sidecar.enabled";
    let store = with_options(table.store(), &[(key, "TRUE")]).unwrap();
    assert_refused(TableWrite::new(store, WriteSpec::default()), Unsupported, key);
}
