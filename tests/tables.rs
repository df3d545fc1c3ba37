//! Creating tables, loading them, and the options that a load or copy may bring.

use serde_json::json;

use super::support::env;
use super::support::table::{TestTable, options, row_at};
use crate::catalog::TableDefinition;
use crate::error::{ErrorCode, Result};
use crate::runtime::Metric;
use crate::table::{ReadContext, ScanContext, open_by_path};
use crate::types::{DataType, TypeKind};

const KEY: (&str, &str) = ("primary-key", "k");

#[track_caller]
fn assert_refused<T>(result: Result<T>, code: ErrorCode, text: &str) {
    let Err(error) = result else { panic!("expected an error about {text}") };
    assert!(error.code() == code && error.to_string().contains(text), "{error:?} is not {text}");
}

#[test]
fn rows_of_every_shape_come_back_and_old_snapshots_stay_readable() {
    let table = TestTable::new(
        "k INT, d DECIMAL(5, 2), day DATE, m MAP<STRING, ARRAY<DOUBLE>>, r ROW<a BOOLEAN, b STRING>",
        &[KEY, ("bucket", "2")],
    );
    let first = json!([2, "1.50", "2024-02-29", [["x", [0.5, null]]], [true, "é"]]);
    let second = json!([10, null, null, null, null]);
    table.write(json!([second, first]));
    table.write(json!([["-D", 10, null, null, null, null]]));
    assert_eq!(table.rows(), json!([first]));
    assert_eq!(table.with(&[("scan.snapshot-id", "1")]).rows(), json!([first, second]));
}

#[test]
fn definitions_that_java_refuses_are_refused() {
    let plain = "k INT, v STRING";
    let cases: &[(_, &[_], _)] = &[
        ("k INT, k INT", &[], "twice"),
        ("_KEY_k INT", &[], "reserves"),
        ("k ARRAY<INT>", &[KEY], "cannot be part of the primary key"),
        (plain, &[("partition", "day")], "no column 'day'"),
        (plain, &[KEY, ("partition", "k")], "not a partition column"),
        (plain, &[("bucket", "2")], "needs a 'bucket-key'"),
        (plain, &[("bucket", "-2")], "needs a primary key"),
        (plain, &[KEY, ("bucket-key", "k")], "other than -1"),
        (plain, &[KEY, ("bucket", "2"), ("bucket-key", "v")], "not in the primary key"),
        (plain, &[KEY, ("sequence.field", "v, w")], "names 'w'"),
        (plain, &[KEY, ("sequence.field", "v"), ("merge-engine", "first-row")], "first-row"),
        (plain, &[KEY, ("fields.w.aggregate-function", "sum")], "names 'w'"),
        (
            plain,
            &[KEY, ("merge-engine", "aggregation"), ("fields.v.aggregate-function", "sum")],
            "column 'v'",
        ),
        (plain, &[("changelog-producer", "input")], "needs a primary key"),
        (plain, &[KEY, ("row-tracking.enabled", "true")], "excludes a primary key"),
        (plain, &[("target-file-size", "big")], "'target-file-size'"),
        (plain, &[("file.format", "parqet")], "'parqet'"),
        (plain, &[("file-index.bloom-filter.columns", "w")], "'w'"),
        ("k INT, v BLOB", &[], "'data-evolution.enabled'"),
        ("k ARRAY<TIMESTAMP(9)>", &[("file.format", "Avro")], "avro files"),
    ];
    for (columns, pairs, text) in cases {
        assert_refused(TestTable::try_new(columns, pairs), ErrorCode::InvalidArgument, text);
    }
    let misspelled = TableDefinition::from_json(r#"{"fields": [], "primary_keys": ["k"]}"#);
    assert_refused(misspelled, ErrorCode::InvalidArgument, "'primary_keys'");
}

#[test]
fn immutable_options_can_be_restated_but_not_changed() {
    let stored = [KEY, ("bucket", "2"), ("ignore-delete", "true")];
    let created = TestTable::new("k INT, v STRING", &stored);
    let table = &created.table;
    let changes = [
        ("bucket", "-1"),
        ("bucket-function.type", "mod"),
        ("data-file.path-directory", "data"),
        ("dynamic-bucket.initial-buckets", "2"),
        ("ignore-delete", "false"),
        ("merge-engine", "first-row"),
    ];
    let column_lists = "blob-descriptor-field blob-field blob-view-field bucket-key partition \
        partial-update.remove-record-on-sequence-group primary-key rowkind.field";
    let switches = "aggregation.remove-record-on-delete data-evolution.enabled force-lookup \
        deletion-vectors.enabled index-file-in-data-file-dir pk-clustering-override \
        partial-update.remove-record-on-delete primary-key.nullable row-tracking.enabled \
        sequence.snapshot-ordering";
    let changes = (changes.into_iter())
        .chain(column_lists.split(' ').map(|key| (key, "v")))
        .chain(switches.split(' ').map(|key| (key, "true")));
    let retyped =
        open_by_path(&env(), table.location(), None, options(&[("type", "format-table")]));
    assert_refused(retyped, ErrorCode::InvalidArgument, "option 'type' cannot be changed");
    for change in changes {
        let text = format!("option '{}' cannot be changed", change.0);
        let load = open_by_path(&env(), table.location(), None, options(&[change]));
        assert_refused(load, ErrorCode::InvalidArgument, &text);
        assert_refused(table.copy(&options(&[change])), ErrorCode::InvalidArgument, &text);
    }
    let restated =
        [KEY, ("merge-engine", "DEDUPLICATE"), ("ignore-delete", "True"), ("bucket", "4")];
    assert_eq!(table.copy(&options(&restated)).unwrap().options().text("bucket"), Some("4"));
    let unknown_column = table.copy(&options(&[("sequence.field", "w")]));
    assert_refused(unknown_column, ErrorCode::InvalidArgument, "names 'w'");
}

#[test]
fn an_override_that_resembles_the_stored_value_still_replaces_it() {
    let table = TestTable::new("k INT", &[("note", "a, b"), ("code", "007")]);
    let copy = table.with(&[("note", "a,b"), ("code", "7")]).table;
    assert_eq!(["note", "code"].map(|key| copy.options().text(key)), [Some("a,b"), Some("7")]);
}

#[test]
fn a_stored_schema_decides_whether_a_load_succeeds() {
    let table = TestTable::new("k INT", &[]);
    let cases = [
        ("bucket", "many", ErrorCode::InvalidArgument, "'bucket'"),
        ("type", "object-table", ErrorCode::Unsupported, "'object-table'"),
        ("query-auth.enabled", "true", ErrorCode::Unsupported, "'query-auth.enabled'"),
    ];
    for (id, (key, value, code, text)) in (1..).zip(cases) {
        let mut schema = table.table.schema().clone();
        (schema.id, schema.options) = (id, options(&[(key, value)]));
        table.store().schemas().put_if_absent(&schema).unwrap();
        assert_refused(
            open_by_path(&env(), table.table.location(), None, options(&[])),
            code,
            text,
        );
    }
}

#[test]
fn a_copy_keeps_the_snapshot_that_was_resolved_and_reads_nothing() {
    let table = TestTable::new("k INT", &[]);
    table.write(json!([[1]]));
    let pinned = table.with(&[("scan.timestamp-millis", "9999999999999")]);
    table.write(json!([[2]]));
    let reads = || table.store().env().scope().metric(Metric::ReadRequests);
    let before = reads();
    let copy = pinned.with(&[("read.batch-size", "1")]);
    assert_eq!(reads(), before);
    assert_eq!(copy.rows(), json!([[1]]));
}

#[test]
fn nested_fields_are_projected_in_the_order_asked() {
    let table =
        TestTable::new("k INT, r ROW<a INT, b STRING, c INT>, l ARRAY<ROW<x INT, y INT>>", &[KEY]);
    table.write(json!([[1, [0, "old", 0], null]]));
    table.write(json!([[1, [2, "b", 3], [[4, 5]]]]));
    let mut read = ReadContext::new(table.table.clone());
    let paths = [["l", "Y"], ["r", "c"], ["R", "a"]];
    read.settings.projection = Some(paths.map(|path| path.map(str::to_owned).to_vec()).to_vec());
    read.settings.ignore_case = true;
    let plan = ScanContext::new(table.table.clone()).new_scan().unwrap().next_plan().unwrap();
    let batch = read.new_read().unwrap().read_splits(plan.unwrap().splits).unwrap().next();

    let shape: DataType = "ROW<l ARRAY<ROW<y INT>>, r ROW<c INT, a INT>>".parse().unwrap();
    let TypeKind::Row(fields) = shape.kind else { panic!() };
    assert_eq!(row_at(&fields, &batch.unwrap().unwrap().columns, 0), json!([[[5]], [3, 2]]));
}
