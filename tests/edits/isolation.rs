//! Commits that name the snapshot which their statement read.

use serde_json::json;

use super::{KEY, TestTable, VECTORS, assert_fails, six_rows, table_of};
use crate::commit::PartitionSpec;
use crate::error::ErrorCode::Conflict;
use crate::error::Result;
use crate::predicate::Filter;
use crate::table::{CommitContext, WriteContext};
use crate::tests::support::edits::equals;

fn having_read(table: &TestTable, snapshot_id: i64, filter: Option<Filter>) -> CommitContext {
    let mut context = CommitContext::new(table.table.clone());
    context.settings.read = Some((snapshot_id, filter));
    context
}

/// Replaces partition 0.
fn overwrite(table: &TestTable, snapshot_id: i64, filter: Option<Filter>) -> Result<()> {
    let mut context = WriteContext::new(table.table.clone());
    context.settings.overwrite = true;
    let mut writer = context.new_write()?;
    writer.write(&table.batch(&json!([[0, 0, 1, "rewritten"]])))?;
    let mut context = having_read(table, snapshot_id, filter);
    context.settings.overwrite = Some(PartitionSpec::new());
    context.new_commit()?.apply(i64::MAX, &writer.prepare_commit(i64::MAX)?.into()).map(drop)
}

#[test]
fn an_overwrite_outlives_compactions_but_drops_no_row_unread() {
    for kind in super::all_kinds() {
        let table = six_rows(kind);
        let read = table.latest_id();
        table.add(json!([[1, 7, 0, null]]));
        assert_fails(overwrite(&table, read, None), Conflict, "after the statement read");
        table.join_files();
        overwrite(&table, read, Some(equals("p", 0))).unwrap();
        table.join_files();
        assert_eq!(table.values(), json!([[0, 1], [7, 0]]), "{kind:?}");

        // It did not read that key, but would remove it.
        let read = table.latest_id();
        table.add(json!([[0, 8, 0, null]]));
        assert_fails(
            overwrite(&table, read, Some(equals("k", 0))),
            Conflict,
            "after the statement read",
        );
        let mut commit = having_read(&table, read, None).new_commit().unwrap();
        assert_fails(commit.truncate(), Conflict, "after the statement read");
    }
}

#[test]
fn a_deletion_vector_is_a_change() {
    let table = six_rows(&[VECTORS]);
    table.commit(&table.found(equals("k", 1)).delete().unwrap()).unwrap();
    assert_fails(overwrite(&table, 2, None), Conflict, "snapshot 3");
}

#[test]
fn rows_that_no_scan_showed_are_not_replaced() {
    let table = six_rows(&[KEY, ("bucket", "1"), VECTORS]);
    table.with(&[("write-only", "true")]).write(json!([[0, 7, 0, "hidden"]]));
    let read = table.latest_id();
    assert_fails(overwrite(&table, read, None), Conflict, "no scan shows");
    table.join_files();
    assert_fails(overwrite(&table, read, None), Conflict, "after the statement read");
}

#[test]
fn an_insert_depends_only_on_rows_that_may_match() {
    let insert = |table: &TestTable, read, filter| {
        let messages = table.prepare(json!([[0, 50, 50, null]])).unwrap().into();
        having_read(table, read, Some(filter)).new_commit().unwrap().apply(i64::MAX, &messages)
    };
    let table = table_of(&[]);
    table.write(json!([[0, 1, 1, null]]));
    assert_fails(insert(&table, 0, equals("v", 1)), Conflict, "snapshot 0");
    insert(&table, 0, equals("v", 2)).unwrap();
    assert_fails(insert(&table, 9, equals("v", 2)), Conflict, "rolled back");

    // The new version does not match, but the one that it replaces did.
    let table = six_rows(&[KEY, ("bucket", "1")]);
    table.write(json!([[0, 1, 1, null]]));
    assert_fails(insert(&table, 2, equals("v", 0)), Conflict, "snapshot 3");
    insert(&table, 2, equals("k", 4)).unwrap();
}
