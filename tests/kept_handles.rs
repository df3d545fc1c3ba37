//! Handles that are older than the files they read.

use serde_json::{Value, json};

use super::support::table::TestTable;
use crate::error::ErrorCode;
use crate::table::{ReadContext, ScanContext, TableLookup};
use crate::types::TypeKind::Row;

/// The handle from before `v` got another type, after a row of that type was written.
fn kept(before: &str, after: &str, value: Value, options: &[(&str, &str)]) -> TestTable {
    let kept = TestTable::new(&format!("k INT, v {before}"), options);
    let altered = kept.altered(|schema| {
        let mut column = schema.fields[1].clone();
        column.data_type = after.parse().unwrap();
        if let (Row(old), Row(new)) = (schema.fields[1].kind(), &mut column.data_type.kind) {
            (0..).zip(new).for_each(|(place, field)| field.id = old[0].id + place);
        }
        schema.fields[1] = column;
    });
    altered.write(json!([[1, value]]));
    kept
}

#[test]
fn a_column_that_has_outgrown_the_handle_is_refused() {
    for (before, after, value) in [
        ("INT", "BIGINT", json!(5_000_000_000_i64)),
        ("FLOAT", "DOUBLE", json!(0.1)),
        ("VARCHAR(3)", "STRING", json!("abcdef")),
        ("DECIMAL(5, 2)", "DECIMAL(5, 3)", json!("1.234")),
        ("TIMESTAMP(3)", "TIMESTAMP(6)", json!("2020-01-01 00:00:00.000001")),
        ("INT NOT NULL", "INT", json!(null)),
        ("ARRAY<TINYINT>", "ARRAY<INT>", json!([383])),
        ("MAP<INT, INT>", "MAP<INT, STRING>", json!([[1, "x"]])),
        ("ROW<a INT>", "ROW<a BIGINT>", json!([5_000_000_000_i64])),
    ] {
        let error = kept(before, after, value, &[]).select(None).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidState, "{before}: {error}");
        assert!(error.to_string().contains("'v'") && error.to_string().contains("load the table"));
    }
}

#[test]
fn later_types_that_fit_are_read() {
    for (before, after, value, read) in [
        ("BIGINT", "INT", json!(7), json!(7)),
        ("VARCHAR(9)", "VARCHAR(3)", json!("abc"), json!("abc")),
        ("INT", "INT NOT NULL", json!(7), json!(7)),
        ("ROW<a INT>", "ROW<b INT, added INT>", json!([1, 2]), json!([1])),
    ] {
        assert_eq!(kept(before, after, value, &[]).rows(), json!([[1, read]]), "{before}");
    }
}

#[test]
fn streams_and_lookups_refuse_only_the_column_and_a_plan_tells_its_schema() {
    let keyed = [("primary-key", "k"), ("bucket", "1")];
    let kept = kept("INT", "BIGINT", json!(5_000_000_000_i64), &keyed);
    let mut scan = ScanContext::new(kept.with(&[("scan.timestamp-millis", "0")]).table);
    scan.settings.streaming = true;
    let plan = scan.new_scan().unwrap().next_plan().unwrap().unwrap();
    assert_eq!((plan.schema_id, kept.table.schema().id), (Some(1), 0));
    for (column, expected) in [("k", Ok(())), ("v", Err(ErrorCode::InvalidState))] {
        let mut read = ReadContext::new(kept.table.clone());
        read.settings.projection = Some(vec![vec![column.into()]]);
        let rows = read.new_read().unwrap().read_split(&plan.splits[0]);
        let rows = rows.map(|mut batches| assert_eq!(batches.next().unwrap().unwrap().rows, 1));
        assert_eq!(rows.map_err(|error| error.code()), expected);
        let lookup = TableLookup::new(&*kept.table, None, Some(vec![column.into()])).unwrap();
        let found = lookup.get(&kept.batch(&json!([[1, null]])), None);
        assert_eq!(found.map(drop).map_err(|error| error.code()), expected);
    }

    assert_eq!(kept.reloaded().rows(), json!([[1, 5_000_000_000_i64]]));
}

#[test]
fn a_stream_does_not_wait_for_a_changelog_that_was_turned_off() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("changelog-producer", "input")];
    let kept = TestTable::new("k INT, v INT", &options);
    kept.write(json!([[1, 1]]));
    let mut context = ScanContext::new(kept.table.clone());
    context.settings.streaming = true;
    let mut scan = context.new_scan().unwrap();
    assert_eq!(scan.next_plan().unwrap().unwrap().snapshot_id, Some(1));
    kept.altered(|schema| drop(schema.options.remove("changelog-producer"))).write(json!([[2, 2]]));
    assert_eq!(scan.next_plan().unwrap_err().code(), ErrorCode::InvalidState);
}

#[test]
fn a_listing_of_files_narrows_no_bound() {
    let table = TestTable::new("v INT", &[]);
    let files = table.system("files");
    let widened = table.altered(|schema| schema.fields[0].data_type = "BIGINT".parse().unwrap());
    widened.write(json!([[5_000_000_000_i64]]));
    assert_eq!(files.select(None).unwrap_err().code(), ErrorCode::InvalidState);
}
