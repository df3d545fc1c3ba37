//! What each merge engine carries out, and what it would not.

use serde_json::{Value, json};

use super::{KEY, TestTable, assert_fails, six_rows, table_of};
use crate::error::ErrorCode::{AlreadyExists, InvalidArgument, Unsupported};
use crate::error::Result;
use crate::table::{ReadContext, ScanContext, WriteContext};
use crate::tests::support::edits::equals;
use crate::tests::support::table::row_at;
use crate::types::{RowKind, native_values};

const PARTIAL: (&str, &str) = ("merge-engine", "partial-update");
const AGGREGATION: (&str, &str) = ("merge-engine", "aggregation");

fn one_row(options: &[(&str, &str)]) -> TestTable {
    let table = table_of(&[&[KEY, ("bucket", "1")], options].concat());
    table.write(json!([[0, 1, 5, "old"]]));
    table
}

/// Of the row with key 1.
fn set(table: &TestTable, column: &str, value: Value) -> Result<()> {
    let place = table.table.schema().fields.iter().position(|field| field.name == column).unwrap();
    let messages =
        table.found(equals("k", 1)).update(&[column], |row| row[place] = value.clone())?;
    table.commit(&messages).map(drop)
}

fn write_some(table: &TestTable, columns: &[&str], row: Value) -> Result<()> {
    let mut context = WriteContext::new(table.table.clone());
    context.settings.partial.columns = Some(columns.iter().map(|name| name.to_string()).collect());
    let mut writer = context.new_write()?;
    writer.write(&table.found(None).values(columns, &[row]))?;
    table.commit(&writer.prepare_commit(i64::MAX)?).map(drop)
}

#[test]
fn a_delete_that_would_come_to_nothing_is_refused() {
    for (option, cause) in [
        (("ignore-delete", "true"), "'ignore-delete'"),
        (("merge-engine", "first-row"), "first-row"),
        (PARTIAL, "'partial-update.remove-record-on-delete'"),
        (AGGREGATION, "'aggregation.remove-record-on-delete'"),
    ] {
        let table = one_row(&[option]);
        assert_fails(table.found(None).delete(), Unsupported, cause);
        assert_fails(table.delete_where(equals("k", 7)), Unsupported, cause);
        assert_fails(set(&table, "k", json!(2)), Unsupported, cause);
        // Whole partitions need no help from the engine.
        let (messages, count) = table.delete_where(equals("p", 0)).unwrap();
        table.commit(&messages).unwrap();
        assert_eq!((table.rows(), count), (json!([]), 1));
    }
    assert_fails(
        set(&one_row(&[("merge-engine", "first-row")]), "v", json!(1)),
        Unsupported,
        "first-row",
    );
}

#[test]
fn partial_update_takes_values_but_no_nulls() {
    let table = one_row(&[PARTIAL, ("partial-update.remove-record-on-delete", "true")]);
    assert_fails(set(&table, "s", Value::Null), Unsupported, "column 's'");
    set(&table, "v", json!(6)).unwrap();
    assert_eq!(table.rows(), json!([[0, 1, 6, "old"]]));
    // A later version builds on the values of a -D, so it must have none.
    table.commit(&table.found(None).delete().unwrap()).unwrap();
    table.write(json!([[0, 1, null, "again"]]));
    assert_eq!(table.rows(), json!([[0, 1, null, "again"]]));
    set(&table, "v", Value::Null).unwrap();

    // The old `v` of key 2 would show through the null that moves there.
    table.write(json!([[0, 2, 7, "next"]]));
    let shifted =
        table.found(None).update(&["k"], |row| row[1] = json!(row[1].as_i64().unwrap() + 1));
    assert_fails(shifted, Unsupported, "column 'v'");
}

#[test]
fn a_sequence_group_takes_nulls_but_no_older_version() {
    let removes = ("partial-update.remove-record-on-sequence-group", "v");
    let table = one_row(&[PARTIAL, ("fields.v.sequence-group", "s"), removes]);
    set(&table, "s", Value::Null).unwrap();
    assert_fails(set(&table, "v", json!(4)), Unsupported, "sequence group");
    assert_eq!(table.rows(), json!([[0, 1, 5, null]]));
    table.write(json!([[0, 2, null, null]]));
    assert_fails(table.found(equals("k", 2)).delete(), Unsupported, "is null");
    table.commit(&table.found(equals("k", 1)).delete().unwrap()).unwrap();
    assert_eq!(table.values(), json!([[2, null]]));
}

#[test]
fn an_aggregate_stays_as_it_is_or_takes_only_what_it_would_yield() {
    let table = one_row(&[
        AGGREGATION,
        ("fields.v.aggregate-function", "sum"),
        ("fields.s.aggregate-function", "max"),
    ]);
    set(&table, "s", json!("z")).unwrap();
    assert_fails(set(&table, "s", json!("a")), Unsupported, "'max'");
    assert_fails(set(&table, "v", json!(6)), Unsupported, "'sum'");
    assert_eq!(table.rows(), json!([[0, 1, 5, "z"]]));
}

#[test]
fn a_sequence_field_is_carried_over_and_cannot_go_back() {
    let table = one_row(&[("sequence.field", "v")]);
    set(&table, "s", json!("new")).unwrap();
    assert_fails(set(&table, "v", json!(4)), Unsupported, "'sequence.field'");
    table.write(json!([[0, 2, 9, "later"]]));
    table.commit(&table.found(equals("k", 2)).delete().unwrap()).unwrap();
    // The -D of key 2 would hide the row.
    assert_fails(set(&table, "k", json!(2)), Unsupported, "'sequence.field'");
    set(&table, "k", json!(3)).unwrap();
    assert_eq!(table.rows(), json!([[0, 3, 5, "new"]]));
}

#[test]
fn keys_may_shift_but_not_collide() {
    for kind in super::KEYED {
        let table = six_rows(kind);
        let with_key = |key: fn(i64) -> i64| {
            move |row: &mut Value| row[1] = json!(key(row[1].as_i64().unwrap()))
        };
        table.commit(&table.found(None).update(&["k"], with_key(|k| k + 1)).unwrap()).unwrap();
        assert_eq!(table.values(), (1..7).map(|k| json!([k, 0])).collect::<Value>(), "{kind:?}");
        assert_fails(set(&table, "k", json!(2)), AlreadyExists, "k=2");
        assert_fails(table.found(None).update(&["k"], with_key(|_| 50)), AlreadyExists, "k=50");
        table.assert_no_orphans();
    }
}

#[test]
fn a_key_alone_deletes_a_row_with_not_null_columns() {
    let table = TestTable::new(
        "p INT NOT NULL, k INT, v STRING NOT NULL",
        &[("primary-key", "k"), ("partition", "p")],
    );
    table.write(json!([[1, 1, "a"], [2, 2, "b"]]));
    let found = table.found(None);
    let mut edit = found.edit().unwrap();
    let keys = found.values(&["k"], &[2, 7, 2].map(|k| json!([null, k])));
    assert_eq!(edit.delete(&keys).unwrap(), 1);
    table.commit(&edit.prepare_commit().unwrap()).unwrap();
    assert_eq!(table.rows(), json!([[1, 1, "a"]]));
}

#[test]
fn the_changelog_of_inputs_has_whole_old_rows() {
    let table = one_row(&[("changelog-producer", "input")])
        .with(&[("scan.snapshot-id", "2"), ("scan.mode", "from-snapshot")]);
    let present = table.reloaded();
    set(&present, "v", json!(6)).unwrap();
    present.commit(&present.delete_where(None).unwrap().0).unwrap();
    let (mut scan, mut read) =
        (ScanContext::new(table.table.clone()), ReadContext::new(table.table.clone()));
    (scan.settings.streaming, read.settings.row_kinds) = (true, true);
    let (mut scan, read, mut changes) =
        (scan.new_scan().unwrap(), read.new_read().unwrap(), Vec::new());
    while let Some(plan) = scan.next_plan().unwrap().filter(|plan| plan.snapshot_id.is_some()) {
        for batch in read.read_splits(plan.splits).unwrap().map(Result::unwrap) {
            for (row, kind) in native_values::<i8>(&batch.columns[4]).iter().enumerate() {
                changes.push(json!([
                    RowKind::NAMES[*kind as usize],
                    row_at(&table.table.schema().fields, &batch.columns, row)
                ]));
            }
        }
    }
    assert_eq!(
        json!(changes),
        json!([["-U", [0, 1, 5, "old"]], ["+U", [0, 1, 6, "old"]], ["-D", [0, 1, 6, "old"]]])
    );
}

#[test]
fn a_writer_sets_some_columns_of_a_partial_update_table() {
    let table =
        one_row(&[PARTIAL]).altered(|schema| schema.fields[2].default_value = Some("99".into()));
    write_some(&table, &["s", "k", "p"], json!([0, 1, null, "new"])).unwrap();
    assert_eq!(table.rows(), json!([[0, 1, 5, "new"]]));
    let row = json!([0, 1, 6, "x"]);
    assert_fails(
        write_some(&table, &["p", "s"], row.clone()),
        InvalidArgument,
        "'k', which is in the primary key",
    );
    assert_fails(
        write_some(&one_row(&[]), &["p", "k", "s"], row.clone()),
        InvalidArgument,
        "partial-update",
    );
    let grouped = one_row(&[PARTIAL, ("fields.v.sequence-group", "s")]);
    for column in ["v", "s"] {
        assert_fails(
            write_some(&grouped, &["p", "k", column], row.clone()),
            InvalidArgument,
            "sequence group",
        );
    }
}
