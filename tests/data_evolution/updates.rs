//! Partial writes, updates, deletes, and reading what they leave.

use std::sync::Mutex;

use serde_json::json;

use super::super::support::faults::FaultyFileSystem;
use super::super::support::synthetic::equal;
use super::*;
use crate::commit::{CommitSpec, TableCommit, message_bytes};
use crate::error::ErrorCode::{Conflict, Corrupt, InvalidArgument, InvalidState};
use crate::format::RowRanges;
use crate::meta::DataFileMeta;
use crate::types::system_fields::ROW_ID_ID;

fn abc(options: &[(&str, &str)]) -> TestTable {
    let table = evolving("a INT, b INT, c INT", options);
    table.write_columns("a b", None, json!([[1, 10], [2, 20], [3, 30]]));
    table
}

#[test]
fn the_newest_file_wins_each_column_even_with_nulls() {
    let table = abc(&[("file-index.bitmap.columns", "b")]);
    assert_eq!(table.columns("c"), json!([[null], [null], [null]]));
    table.write_columns("c", Some(0), json!([[7], [8], [9]]));
    table.write_columns("b", Some(0), json!([[null], [21], [null]]));
    assert_eq!(
        table.columns("_ROW_ID a b c _SEQUENCE_NUMBER"),
        json!([[0, 1, null, 7, 3], [1, 2, 21, 8, 3], [2, 3, null, 9, 3]])
    );
    assert_eq!(table.columns_where("a", equal("b", 20)), json!([]));
    assert_eq!(table.columns_where("a", equal("b", 21)), json!([[2]]));
    assert_eq!(table.columns_where("c", equal("_ROW_ID", 2)), json!([[9]]));
    let mut scan = ScanContext::new(table.table.clone());
    scan.settings.filter = equal("b", 10);
    assert_eq!(scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits, []);
}

#[test]
fn reading_a_column_opens_only_the_file_that_wins_it() {
    let table = abc(&[]);
    table.update("c", json!([[0, 7], [1, 8], [2, 9]]));
    table.update("b", json!([[1, 21]]));
    let files = table.files_by_row_id();
    let directory = table.store().paths().bucket_path(&files[0].partition, 0).unwrap();
    for entry in [&files[0], &files[2]] {
        std::fs::remove_file(entry.file.path(&directory)).unwrap();
    }
    assert_eq!(table.columns("_ROW_ID c"), json!([[0, 7], [1, 8], [2, 9]]));
}

#[test]
fn a_required_column_cannot_be_read_before_it_is_written() {
    let table = evolving("a INT, b INT NOT NULL", &[]);
    table.write_columns("a", None, json!([[1]]));
    assert_eq!(code(table.select(None)), Some(InvalidState));
    table.update("b", json!([[0, 5]]));
    assert_eq!(table.rows(), json!([[1, 5]]));
}

#[test]
fn racing_appends_get_disjoint_and_contiguous_row_ids() {
    for options in [&EVOLUTION[..], &EVOLUTION[..1]] {
        let table = TestTable::new("a INT", &[options, &[("commit.max-retries", "100")]].concat());
        std::thread::scope(|threads| {
            for _ in 0..2 {
                threads.spawn(|| (0..5).for_each(|_| table.write(json!([[0], [1]]))));
            }
        });
        let expected: Value = (0..20).map(|id| json!([id, id % 2, id / 2 + 1])).collect();
        assert_eq!(table.columns("_ROW_ID a _SEQUENCE_NUMBER"), expected);
    }
}

#[test]
fn updates_of_one_snapshot_conflict_only_over_the_same_column() {
    let table = abc(&[]);
    let [first, second] = [0, 1].map(|id| table.prepare_update("b", json!([[id, 0]])).unwrap());
    let other = table.prepare_update("c", json!([[2, 9]])).unwrap();
    table.commit(&first).unwrap();
    assert_eq!(code(table.commit(&second)), Some(Conflict));
    table.commit(&other).unwrap();
    assert_eq!(table.rows(), json!([[1, 0, null], [2, 20, null], [3, 30, 9]]));
}

#[test]
fn overlapping_updates_conflict_on_whichever_attempt_meets_the_rival() {
    for appends in 0..3 {
        for (rival, expected, b) in
            [("b", Some(Conflict), 10), ("compaction", Some(Conflict), 10), ("c", None, 11)]
        {
            let table = abc(&[("commit.min-retry-wait", "1 ms")]);
            table.write(json!([[4, 40, 0]]));
            let late = table.prepare_update("b", json!([[0, 11]])).unwrap();
            let mut others = vec![match rival {
                "compaction" => table.prepare_compaction(None),
                column => table.prepare_update(column, json!([[1, 21]])).unwrap(),
            }];
            others.extend((0..appends).map(|_| table.prepare(json!([[5, 50, 0]])).unwrap()));
            // Each attempt loses to one commit: the appends first, and then the rival.
            let (faults, others, rivals) =
                (FaultyFileSystem::default(), Mutex::new(others), table.clone());
            faults.set_rule(move |call| {
                if call.verb == "put" && call.path.contains("snapshot/snapshot-") {
                    let messages = others.lock().unwrap().pop()?;
                    rivals.commit(&messages).unwrap();
                }
                None
            });
            let overtaken = table.store().with_io(faults.io());
            let mut commit = TableCommit::new(overtaken, CommitSpec::new("late")).unwrap();
            assert_eq!(code(commit.commit(1, &late.into())), expected, "{rival} after {appends}");
            let snapshots = 3 + appends + i64::from(expected.is_none());
            assert_eq!(table.store().snapshots().latest_id().unwrap(), Some(snapshots));
            assert_eq!(table.columns_where("b", equal("a", 1)), json!([[b]]));
        }
    }
}

#[test]
fn one_commit_cannot_write_a_column_of_a_group_twice() {
    let table = abc(&[]);
    table.write(json!([[4, 40, 0]]));
    let update = |column, id: i64| table.prepare_update(column, json!([[id, 0]])).unwrap();
    let twice = [update("b", 0), update("b", 1)].concat();
    assert_eq!(code(table.commit(&twice)), Some(InvalidArgument));
    table.commit(&[update("b", 0), update("c", 1), update("b", 3)].concat()).unwrap();
    assert_eq!(table.rows(), json!([[1, 0, null], [2, 20, 0], [3, 30, null], [4, 0, 0]]));
}

#[test]
fn an_update_must_cover_exactly_one_group() {
    let table = abc(&[]);
    for (first, rows) in [(0, json!([[1], [2]])), (1, json!([[1], [2]])), (3, json!([[1]]))] {
        let messages = table.prepare_columns("c", Some(first), rows).unwrap();
        assert_eq!(code(table.commit(&messages)), Some(Conflict));
    }
}

#[test]
fn bad_updates_are_refused_and_lose_nothing() {
    let table = evolving("p INT, a INT, b INT", &[("partition", "p"), DELETIONS]);
    table.write(json!([[0, 1, 1], [0, 2, 2]]));
    let mut update = WriteContext::new(table.table.clone()).new_update().unwrap();
    assert_eq!(
        code(update.write(&table.batch_of("_ROW_ID p", &json!([[0, 1]])))),
        Some(InvalidArgument)
    );
    update.write(&table.batch_of("a _ROW_ID", &json!([[5, 0]]))).unwrap();
    for (columns, rows) in [
        ("_ROW_ID a", json!([[1, 6], [0, 6]])),
        ("_ROW_ID a", json!([[1, 6], [1, 6]])),
        ("_ROW_ID a", json!([[1, 6], [2, 6]])),
        ("_ROW_ID a", json!([[-1, 6]])),
        ("_ROW_ID a", json!([[null, 6]])),
        ("_ROW_ID b", json!([[1, 6]])),
        ("a", json!([[6]])),
    ] {
        assert_eq!(
            code(update.write(&table.batch_of(columns, &rows))),
            Some(InvalidArgument),
            "{rows}"
        );
    }
    assert_eq!(code(update.delete(&[1, 2])), Some(InvalidArgument));
    table.commit(&update.prepare_commit().unwrap()).unwrap();
    assert_eq!(code(update.delete(&[1])), Some(InvalidState));
    assert_eq!(table.rows(), json!([[0, 2, 2], [0, 5, 1]]));

    assert_eq!(code(table.prepare_columns("a", None, json!([[1]]))), Some(InvalidArgument));
    let two_partitions = table.prepare_columns("p a", Some(0), json!([[0, 1], [1, 1]]));
    assert_eq!(code(two_partitions), Some(InvalidArgument));
    assert_eq!(code(abc(&[]).prepare_delete(&[0])), Some(InvalidArgument));
    let plain = TestTable::new("a INT, b INT", &[]);
    assert_eq!(code(plain.prepare_columns("a", None, json!([[1]]))), Some(InvalidArgument));
}

#[test]
fn scans_of_row_ids_select_rows_and_publish_only_a_given_view() {
    let table = abc(&[]);
    table.write(json!([[4, 40, 0], [5, 50, 0]]));
    table.update("c", json!([[1, 8]]));
    let plan = |ranges: Option<&[(u64, u64)]>, view| {
        let mut scan = ScanContext::new(table.table.clone());
        let ids = ranges.map(|all| RowRanges::union_of(all.iter().map(|(from, to)| *from..*to)));
        (scan.settings.row_ids, scan.settings.view) = (ids, view);
        scan.new_scan().unwrap().next_plan().unwrap().unwrap()
    };
    let whole = plan(None, None);
    assert_eq!(whole.exact_row_count(), Some(5));
    table.update("c", json!([[1, 9]]));
    for (view, c) in [(None, 9), (whole.view.clone(), 8)] {
        let some = plan(Some(&[(4, 99), (1, 2)]), view.clone());
        assert_eq!((some.exact_row_count(), some.view.is_some()), (Some(2), view.is_some()));
        let sent = |split: &Split| Split::deserialize(&split.serialize(0, false).unwrap()).unwrap();
        let rows = table.columns_in(some.splits.iter().map(sent).collect(), "a c", None);
        assert_eq!(rows.unwrap(), json!([[2, c], [5, 0]]));
        let none = plan(Some(&[]), view.clone());
        assert_eq!((none.splits.len(), none.snapshot_id), (0, view.map(|_| 3)));
    }
}

#[test]
fn the_committer_derives_field_ids_that_serialized_messages_lack() {
    let table = abc(&[]);
    let written = table.prepare_update("c a", json!([[0, 7, 0]])).unwrap().remove(0);
    assert_eq!(written.data.new_files[0].written_field_ids, Some(vec![0, 2]));
    let sent = message_bytes::decode(&message_bytes::encode(&written, 14).unwrap(), 14).unwrap();
    assert_eq!(sent.data.new_files[0].written_field_ids, None);
    table.commit(&[sent]).unwrap();
    let file = &table.files_by_row_id()[1].file;
    assert_eq!(
        (&file.write_cols, &file.written_field_ids),
        (&Some(names("a c")), &Some(vec![0, 2]))
    );
}

#[test]
fn written_fields_resolve_through_the_schema_of_the_file() {
    let old = abc(&[]);
    let new = old.altered(|schema| {
        (schema.fields[0].name, schema.fields[1].name) = ("b".into(), "a".into());
    });
    let resolve = |columns: Option<&str>, written_field_ids| {
        let file = DataFileMeta {
            write_cols: columns.map(names),
            written_field_ids,
            ..Default::default()
        };
        let schema = new.store().schema_by_id(file.schema_id)?;
        Ok(file.written_fields(&schema)?.column_ids())
    };
    assert_eq!(resolve(Some("gone"), Some(vec![1])).unwrap(), [1]);
    assert_eq!(resolve(Some("b"), None).unwrap(), [1]);
    assert_eq!(resolve(Some("c _ROW_ID"), None).unwrap(), [2, ROW_ID_ID]);
    assert_eq!(resolve(None, None).unwrap(), [0, 1, 2]);
    assert_eq!(code(resolve(Some("gone"), None)), Some(Corrupt));
    assert_eq!(new.columns_where("b", equal("a", 20)), json!([[2]]));
}
