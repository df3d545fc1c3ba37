//! Which tables may have BLOBs.

use super::*;
use crate::table::open_by_path;
use crate::tests::support::env;
use crate::tests::support::table::options;

const COLUMNS: &str = "k INT, g INT, v BLOB, a ARRAY<BLOB>";
const PARTIAL: (&str, &str) = ("merge-engine", "partial-update");
const GROUP: (&str, &str) = ("fields.g.sequence-group", "v");
const FIRST: (&str, &str) = ("fields.v.aggregate-function", "first_value");
const INLINE: (&str, &str) = ("blob-descriptor-field", "v");

fn try_keyed(columns: &str, options: Options<'_>) -> Result<TestTable, Error> {
    TestTable::try_new(columns, &[&[("primary-key", "k"), ("bucket", "1")], options].concat())
}

#[test]
fn each_rule_names_its_field_or_option() {
    let cases: &[(&str, Options<'_>, &str)] = &[
        (COLUMNS, &[("merge-engine", "aggregation")], "'merge-engine'"),
        (COLUMNS, &[("changelog-producer", "input")], "'changelog-producer'"),
        (COLUMNS, &[("changelog-producer", "LOOKUP")], "'changelog-producer'"),
        (COLUMNS, &[("primary-key", "k,v")], "'v'"),
        (COLUMNS, &[("partition", "v"), ("bucket", "-1")], "'v'"),
        (COLUMNS, &[("bucket-key", "v")], "'v'"),
        (COLUMNS, &[("sequence.field", "v")], "'v'"),
        (COLUMNS, &[("data-file.external-paths", "")], "'data-file.external-paths'"),
        (COLUMNS, &[("pk-clustering-override", "true")], "'pk-clustering-override'"),
        (COLUMNS, &[PARTIAL, GROUP, FIRST], "ignore-retract"),
        (COLUMNS, &[PARTIAL, GROUP, ("fields.default-aggregate-function", "first_value")], "'v'"),
        (COLUMNS, &[PARTIAL, ("fields.a.sequence-group", "g")], "'a'"),
        (COLUMNS, &[PARTIAL, INLINE, ("fields.v.sequence-group", "g")], "'v'"),
        ("k INT, r ROW<b BLOB>", &[], "'r'"),
        ("k INT, n ARRAY<ARRAY<BLOB>>", &[], "'n'"),
        ("k INT, m MAP<BLOB, INT>", &[], "'m'"),
        (COLUMNS, &[("blob-field", "v, w")], "'w'"),
        (COLUMNS, &[("blob-field", "g")], "'g'"),
        (COLUMNS, &[("blob-descriptor-field", "w")], "'w'"),
        (COLUMNS, &[("blob.stored-descriptor-fields", "g")], "'g'"),
        (COLUMNS, &[("blob-view-field", "a")], "'a'"),
        (COLUMNS, &[INLINE, ("blob-view-field", "v")], "'v'"),
        (COLUMNS, &[("blob.target-file-size", "0 mb")], "'blob.target-file-size'"),
        (COLUMNS, &[("blob.copy-buffer-size", "0")], "'blob.copy-buffer-size'"),
        (COLUMNS, &[("blob.copy-buffer-size", "2 GB")], "'blob.copy-buffer-size'"),
    ];
    for (columns, options, named) in cases {
        assert_refused(try_keyed(columns, options), ErrorCode::InvalidArgument, named);
    }
    let evolution = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    for (columns, reason) in [("v BLOB", "holds no BLOB"), ("k INT, m MAP<DOUBLE, BLOB>", "'m'")] {
        assert_refused(TestTable::try_new(columns, &evolution), ErrorCode::InvalidArgument, reason);
    }
}

#[test]
fn each_exception_is_accepted() {
    let cases: &[Options<'_>] = &[
        &[("pk-clustering-override", "false"), ("changelog-producer", "None")],
        &[("blob.copy-buffer-size", "2147483647"), ("blob-field", " v , a ")],
        &[PARTIAL, GROUP],
        &[PARTIAL, GROUP, ("fields.v.aggregate-function", "last_value")],
        &[PARTIAL, GROUP, FIRST, ("ignore-delete", "true")],
        &[PARTIAL, GROUP, FIRST, ("fields.v.ignore-retract", "true")],
    ];
    for options in cases {
        let table = keyed(COLUMNS, options);
        table.write(json!([[1, 1, "v", ["a"]]]));
        assert_eq!(table.rows(), json!([[1, 1, "v", ["a"]]]), "{options:?}");
    }
    for options in
        [[("changelog-producer", "input"), INLINE], [("merge-engine", "aggregation"), INLINE]]
    {
        keyed(SCALAR, &options).write(json!([[1, null]]));
    }
}

#[test]
fn the_rules_hold_for_a_load_too() {
    let table = keyed(SCALAR, &[]);
    let producer = options(&[("changelog-producer", "input")]);
    assert_refused(table.table.copy(&producer), ErrorCode::InvalidArgument, "changelog-producer");
    let mut schema = crate::meta::TableSchema::clone(table.store().schema());
    schema.id += 1;
    schema.options.insert("data-file.external-paths".into(), String::new());
    table.store().schemas().put_if_absent(&schema).unwrap();
    let load = open_by_path(&env(), table.table.location(), None, options(&[]));
    assert_refused(load, ErrorCode::InvalidArgument, "data-file.external-paths");
}

#[test]
fn options_that_would_store_null_for_a_lost_source_are_unsupported() {
    for key in ["blob-write-null-on-missing-file", "blob-write-null-on-fetch-failure"] {
        let table = keyed(SCALAR, &[AS_DESCRIPTOR, (key, "true")]);
        assert_refused(table.prepare(json!([[1, "a"]])), ErrorCode::Unsupported, key);
    }
}
