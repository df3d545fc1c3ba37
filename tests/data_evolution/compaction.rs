//! Compacting field groups, alone and against other writers.

use serde_json::json;

use super::super::support::synthetic::equal;
use super::*;
use crate::error::ErrorCode::{Conflict, InvalidState};
use crate::types::{DataField, TypeKind};

/// The first row id, row count and sequence range of each file.
fn shapes(table: &TestTable) -> Value {
    let files = table.files_by_row_id().into_iter().map(|entry| entry.file);
    files
        .map(|f| json!([f.first_row_id, f.row_count, f.min_sequence_number, f.max_sequence_number]))
        .collect()
}

fn two_groups(options: &[(&str, &str)]) -> TestTable {
    let table = evolving("a INT, b INT", options);
    table.write(json!([[0, 0]]));
    table.write(json!([[1, 1]]));
    table
}

#[test]
fn each_task_leaves_one_file_and_other_partitions_alone() {
    let table =
        evolving("p INT, a INT, b INT", &[("partition", "p"), ("target-file-row-num", "1")]);
    table.write_columns("p a", None, json!([[0, 1], [0, 2], [1, 3], [1, 4], [2, 5], [2, 6]]));
    table.update("b", json!([[1, 10], [3, 30], [5, 50]]));
    let rows = table.columns("_ROW_ID p a b");
    table.commit(&table.prepare_compaction(equal("p", 0))).unwrap();
    assert_eq!((table.files_by_row_id().len(), &table.columns("_ROW_ID p a b")), (7, &rows));
    table.compact_fully();
    assert_eq!(shapes(&table), json!([[0, 2, 1, 2], [2, 2, 1, 2], [4, 2, 1, 2]]));
    assert_eq!(table.columns("_ROW_ID p a b"), rows);
}

#[test]
fn compaction_writes_the_present_schema() {
    let old = two_groups(&[]);
    let new = old.altered(|schema| {
        schema.fields[0].data_type = TypeKind::BigInt.nullable();
        schema.fields[1] = DataField::new(2, "c", TypeKind::Int.nullable());
        schema.highest_field_id = 2;
    });
    new.update("a c", json!([[1, 1_i64 << 40, 7]]));
    assert_eq!(code(old.tasks(None).unwrap()[0].run(old.store())), Some(InvalidState));
    new.compact_fully();
    assert_eq!(shapes(&new), json!([[0, 2, 1, 3]]));
    assert_eq!(new.rows(), json!([[0, null], [1_i64 << 40, 7]]));
    assert_eq!(new.files_by_row_id()[0].file.schema_id, 1);
}

#[test]
fn an_update_outlives_a_compaction_of_its_one_group() {
    let table = evolving("a INT, b INT", &[]);
    table.write(json!([[0, 0]]));
    table.update("b", json!([[0, 1]]));
    let compaction = table.prepare_compaction(None);
    table.update("b", json!([[0, 2]]));
    table.commit(&compaction).unwrap();
    assert_eq!(
        (shapes(&table), table.rows()),
        (json!([[0, 1, 1, 2], [0, 1, 3, 3]]), json!([[0, 2]]))
    );
}

#[test]
fn an_update_and_a_compaction_of_two_groups_exclude_each_other() {
    for update_first in [true, false] {
        let table = two_groups(&[]);
        let mut both =
            [table.prepare_compaction(None), table.prepare_update("b", json!([[0, 9]])).unwrap()];
        both.rotate_left(update_first.into());
        table.commit(&both[0]).unwrap();
        assert_eq!(code(table.commit(&both[1])), Some(Conflict));
        assert_eq!(table.store().snapshots().latest_id().unwrap(), Some(3));
        assert_eq!(table.rows(), json!([[0, if update_first { 9 } else { 0 }], [1, 1]]));
    }
}

#[test]
fn an_append_does_not_disturb_a_compaction() {
    let table = two_groups(&[]);
    let compaction = table.prepare_compaction(None);
    table.write(json!([[2, 2]]));
    table.commit(&compaction).unwrap();
    assert_eq!(shapes(&table), json!([[0, 2, 1, 2], [2, 1, 3, 3]]));
    table.compact_fully();
    assert_eq!(shapes(&table), json!([[0, 3, 1, 3]]));
}

#[test]
fn deleted_rows_stay_deleted_across_tasks_that_share_an_index_file() {
    let table = evolving("a INT", &[DELETIONS, ("target-file-size", "7 mb")]);
    (0..5).for_each(|n| table.write(json!([[2 * n], [2 * n + 1]])));
    table.commit(&table.prepare_delete(&[1, 2, 7, 8]).unwrap()).unwrap();
    let compaction = table.prepare_compaction(None);
    assert_eq!(compaction.len(), 2);
    table.commit(&table.prepare_delete(&[4]).unwrap()).unwrap();
    let stale = table.prepare_delete(&[0]).unwrap();
    table.commit(&compaction).unwrap();
    assert_eq!(code(table.commit(&stale)), Some(Conflict));
    assert_eq!(shapes(&table), json!([[0, 4, 1, 2], [4, 4, 3, 4], [8, 2, 5, 5]]));
    assert_eq!(table.columns("_ROW_ID a"), json!([[0, 0], [3, 3], [5, 5], [6, 6], [9, 9]]));
}

#[test]
fn column_sequences_are_kept_for_indexes_that_ignore_updates() {
    for (action, expected) in [("IGNORE", Some(vec![2, 5])), ("THROW_ERROR", None)] {
        let table = two_groups(&[("global-index.column-update-action", action)]);
        for value in [8, 9] {
            table.update("b", json!([[0, value]]));
            table.compact_fully();
        }
        assert_eq!(table.files_by_row_id()[0].file.write_cols_sequences, expected);
    }
}

#[test]
fn row_tracking_alone_stores_the_ids_of_compacted_rows() {
    for format in ["parquet", "orc", "avro"] {
        let options = [EVOLUTION[0], ("partition", "p"), ("file.format", format)];
        let table = TestTable::new("p INT, a INT", &options);
        let mut expected = Vec::new();
        for (id, snapshot) in (0..).zip([1, 2, 3, 4, 6, 7]) {
            table.write(json!([[id % 2, id * 10]]));
            expected.push(json!([id, id * 10, snapshot]));
            if matches!(snapshot, 4 | 7) {
                table.compact_fully();
                assert_eq!(table.columns("_ROW_ID a _SEQUENCE_NUMBER"), json!(expected));
            }
        }
        assert_eq!(shapes(&table), json!([[null, 3, 1, 6], [null, 3, 2, 7]]));
        assert_eq!(table.columns_where("a", equal("_ROW_ID", 3)), json!([[30]]));
        assert_eq!(table.columns_where("_ROW_ID", equal("a", 40)), json!([[4]]));
    }
}
