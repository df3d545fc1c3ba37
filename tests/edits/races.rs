//! Edits beside other commits.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{
    APPEND, EVOLUTION, KEY, KEYED, Pairs, TestTable, VECTORS, all_kinds, assert_fails, six_rows,
    table_of,
};
use crate::error::ErrorCode::{Conflict, InvalidArgument};
use crate::error::Result;
use crate::maintain;
use crate::meta::{CommitKind, CommitMessage, RollbackTarget};
use crate::predicate::Operator;
use crate::table::{CommitContext, CompactContext};
use crate::tests::support::edits::{compare, equals, find};

fn increment(row: &mut Value) {
    row[2] = json!(row[2].as_i64().unwrap() + 1);
}

fn add_one(table: &TestTable, key: i64) -> Vec<CommitMessage> {
    table.found(equals("k", key)).update(&["v"], increment).unwrap()
}

fn delete(table: &TestTable, key: i64) -> Vec<CommitMessage> {
    table.found(equals("k", key)).delete().unwrap()
}

fn abort(table: &TestTable, messages: &[CommitMessage]) {
    let commit = CommitContext::new(table.table.clone()).new_commit().unwrap();
    commit.abort(&messages.to_vec().into()).unwrap();
}

/// Runs it again after each CONFLICT, as a host does.
fn until_committed(table: &TestTable, prepare: impl Fn() -> Result<Vec<CommitMessage>>) {
    for _ in 0..500 {
        let messages = prepare().unwrap();
        match table.commit(&messages) {
            Err(error) if error.code() == Conflict => abort(table, &messages),
            outcome => return assert!(outcome.unwrap().is_some()),
        }
    }
    panic!("the statement never got through");
}

fn count_concurrently(kind: Pairs) {
    const THREADS: i64 = 3;
    const EACH: i64 = 4;
    let (table, is_done) = (six_rows(kind), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let count = || {
            let statement = || find(&table.table, equals("k", 1))?.update(&["v"], increment);
            (0..EACH).for_each(|_| until_committed(&table, statement));
        };
        let mut workers: Vec<_> = (0..THREADS).map(|_| scope.spawn(count)).collect();
        workers.push(scope.spawn(|| {
            (6..12)
                .for_each(|k| until_committed(&table, || table.prepare(json!([[0, k, 0, "new"]]))));
        }));
        scope.spawn(|| {
            let mut job = CompactContext::new(table.table.clone());
            job.settings.full = true;
            while !is_done.load(Ordering::Relaxed) {
                let failure = job.apply(&|_| Ok(())).err();
                assert!(failure.as_ref().is_none_or(|it| it.code() == Conflict), "{failure:?}");
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
        });
        let outcomes: Vec<_> = workers.into_iter().map(|worker| worker.join()).collect();
        is_done.store(true, Ordering::Relaxed);
        assert!(outcomes.iter().all(|outcome| outcome.is_ok()), "{kind:?}");
    });
    table.join_files();
    let expected = (0..12).map(|k| json!([k, if k == 1 { THREADS * EACH } else { 0 }]));
    assert_eq!(table.values(), expected.collect::<Value>(), "{kind:?}");
}

#[test]
fn a_counter_loses_no_update_beside_appends_and_compactions() {
    all_kinds().for_each(count_concurrently);
}

#[test]
fn the_second_change_of_a_row_is_a_conflict() {
    type Statement = fn(&TestTable, i64) -> Vec<CommitMessage>;
    let pairs: [(Statement, Statement); 4] =
        [(add_one, add_one), (add_one, delete), (delete, add_one), (delete, delete)];
    for (number, kind) in all_kinds().enumerate() {
        let table = six_rows(kind);
        for (key, (first, second)) in (0..).zip(pairs) {
            let late = second(&table, key);
            table.commit(&first(&table, key)).unwrap();
            if (number as i64 + key) % 2 == 0 {
                table.join_files();
            }
            assert_fails(table.commit(&late), Conflict, "");
            abort(&table, &late);
        }
        assert_eq!(table.values(), json!([[0, 1], [1, 1], [4, 0], [5, 0]]), "{kind:?}");
        table.assert_no_orphans();
    }
}

#[test]
fn changes_of_other_rows_of_the_same_file_all_commit() {
    for kind in [APPEND, KEYED].concat() {
        let table = six_rows(kind);
        for messages in
            [add_one(&table, 0), delete(&table, 1), add_one(&table, 2), delete(&table, 5)]
        {
            table.commit(&messages).unwrap();
        }
        assert_eq!(table.values(), json!([[0, 1], [2, 1], [3, 0], [4, 0]]), "{kind:?}");
        table.assert_no_orphans();
    }
    let table = six_rows(EVOLUTION[0]);
    for messages in [delete(&table, 0), delete(&table, 1), add_one(&table, 4)] {
        table.commit(&messages).unwrap();
    }
    assert_eq!(table.values(), json!([[2, 0], [3, 0], [4, 1], [5, 0]]));
}

/// Such an edit writes no file, and a compaction removes the very same ones.
#[test]
fn the_removal_of_whole_files_is_neither_lost_nor_granted_twice() {
    for kind in all_kinds() {
        let table = six_rows(kind);
        let is_keyed = table.store().has_primary_key();
        let filter = if is_keyed { equals("p", 0) } else { compare("k", Operator::Less, 3) };
        let [first, second] = [(); 2].map(|()| table.delete_where(filter.clone()).unwrap().0);
        table.join_files();
        table.commit(&first).unwrap();
        assert_fails(table.commit(&second), Conflict, "");
        let left = if is_keyed { json!([]) } else { json!([[3, 0], [4, 0], [5, 0]]) };
        assert_eq!(table.values(), left, "{kind:?}");
    }
}

#[test]
fn two_merges_cannot_both_insert_a_key() {
    for kind in KEYED {
        let table = six_rows(kind);
        let [first, second] = [1, 2].map(|v| {
            let mut edit = table.found(equals("k", 9)).edit().unwrap();
            edit.insert(&table.batch(&json!([[0, 9, v, null]]))).unwrap();
            edit.prepare_commit().unwrap()
        });
        table.commit(&first).unwrap();
        assert_fails(table.commit(&second), Conflict, "same keys");
    }
}

#[test]
fn a_version_that_scans_do_not_show_yet_is_not_overwritten() {
    let table = six_rows(&[KEY, ("bucket", "1"), VECTORS]);
    table.with(&[("write-only", "true")]).write(json!([[0, 1, 10, "hidden"]]));
    assert_fails(table.commit(&add_one(&table, 1)), Conflict, "until it is compacted");
    table.commit(&add_one(&table, 1)).unwrap();
    assert_eq!(table.found(equals("k", 1)).rows, [json!([0, 1, 11, "hidden"])]);

    let table = six_rows(&[KEY, ("bucket", "-2")]);
    table.write(json!([[0, 1, 10, "postponed"]]));
    assert_fails(table.commit(&add_one(&table, 1)), Conflict, "until it is compacted");
    table.commit(&add_one(&table, 2)).unwrap();
}

#[test]
fn plain_inserts_join_an_edit_in_one_snapshot() {
    for kind in [APPEND, EVOLUTION, &KEYED[..2]].concat() {
        let table = six_rows(kind);
        let before = table.latest_id();
        let messages =
            [add_one(&table, 0), table.prepare(json!([[0, 6, 7, null]])).unwrap()].concat();
        table.commit(&messages).unwrap();
        let expected = json!([[0, 1], [1, 0], [2, 0], [3, 0], [4, 0], [5, 0], [6, 7]]);
        assert_eq!(table.values(), expected, "{kind:?}");
        // What follows is a compaction at most.
        let mut kinds = (before + 2..=table.latest_id())
            .map(|id| table.store().snapshots().get(id).unwrap().commit_kind);
        assert!(kinds.all(|it| it == CommitKind::Compact));
    }
}

#[test]
fn edits_of_one_commit_that_overlap_are_refused() {
    for kind in [APPEND, EVOLUTION, &KEYED[..3]].concat() {
        let table = six_rows(kind);
        let twice = [add_one(&table, 0), add_one(&table, 0)].concat();
        assert_fails(table.commit(&twice), InvalidArgument, "change the same");
        table.add(json!([[1, 7, 0, null]]));
        assert_fails(
            table.commit(&[twice, add_one(&table, 7)].concat()),
            InvalidArgument,
            "one snapshot",
        );
    }
    // Deletion vectors are united, so pieces of a file can go to several workers.
    let table = six_rows(&[VECTORS]);
    table.commit(&[delete(&table, 0), add_one(&table, 1)].concat()).unwrap();
    assert_eq!(table.values(), json!([[1, 1], [2, 0], [3, 0], [4, 0], [5, 0]]));
}

#[test]
fn an_edit_of_a_history_that_is_gone_is_a_conflict() {
    for kind in [&APPEND[..2], &KEYED[..1]].concat() {
        let table = six_rows(kind);
        let whole = table.delete_where(None).unwrap().0;
        maintain::roll_back(table.store(), RollbackTarget::Snapshot { snapshot_id: 1 }).unwrap();
        table.add(json!([[0, 8, 0, null]]));
        assert_fails(table.commit(&whole), Conflict, "rolled back");

        let late = add_one(&table, 8);
        let forgetful =
            table.with(&[("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")]);
        (20..23).for_each(|k| forgetful.add(json!([[0, k, 0, null]])));
        assert_fails(table.commit(&late), Conflict, "expired");
    }
}

#[test]
fn equal_rows_are_followed_one_for_one() {
    let table = table_of(&[]);
    (0..2).for_each(|_| table.add(json!([[0, 1, 0, "twin"], [0, 1, 0, "twin"], [0, 2, 0, null]])));
    let found = table.found(equals("k", 1));
    let mut edit = found.edit().unwrap();
    edit.delete(&found.addresses.slice(1, 3)).unwrap();
    let messages = edit.prepare_commit().unwrap();
    table.add(json!([[0, 1, 0, "twin"]]));
    table.join_files();
    table.commit(&messages).unwrap();
    assert_eq!(table.values(), json!([[1, 0], [1, 0], [2, 0], [2, 0]]));
}

#[test]
fn rows_of_nested_types_are_followed() {
    let table = TestTable::new(
        "k INT, m MAP<STRING, ARRAY<DOUBLE>>, r ROW<t TIMESTAMP(9), d DECIMAL(20, 2)>",
        &[],
    );
    let row = |k: i64| json!([k, [["a", [0.5, null]]], ["2024-01-01 00:00:00.000000001", "1.50"]]);
    (0..2).for_each(|k| table.write(json!([row(k), row(k + 2)])));
    let messages = table.found(equals("k", 2)).update(&["k"], |row| row[0] = json!(9)).unwrap();
    table.join_files();
    table.commit(&messages).unwrap();
    assert_eq!(table.rows(), json!([row(0), row(1), row(3), row(9)]));
}
