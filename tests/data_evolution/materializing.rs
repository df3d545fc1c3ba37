//! Deleted rows leave their files, and the rows beside them get new ids.

use serde_json::json;

use super::super::support::blobs::{EVERY_SHAPE, rows_of_every_shape};
use super::indexes::add_indexes;
use super::*;
use crate::compact::Purpose;
use crate::version::Version;

/// Row 1 of the first of two groups is deleted, and row 2 updated.
fn with_a_deleted_row() -> TestTable {
    let table = evolving("a INT, b INT", &[DELETIONS]);
    table.write(json!([[0, 0], [1, 1], [2, 2]]));
    table.write(json!([[3, 3]]));
    table.update("b", json!([[2, 20]]));
    table.commit(&table.prepare_delete(&[1]).unwrap()).unwrap();
    table
}

#[test]
fn only_groups_with_deleted_rows_are_renumbered() {
    let table = with_a_deleted_row();
    table.apply(Purpose::Deletions).unwrap();
    assert_eq!(table.columns("_ROW_ID a b"), json!([[3, 3, 3], [4, 0, 0], [5, 2, 20]]));
    assert_eq!(
        (table.files_by_row_id().len(), table.apply(Purpose::Deletions).unwrap()),
        (2, None)
    );
}

#[test]
fn an_update_or_delete_of_the_same_group_conflicts_in_either_order() {
    type Rival = fn(&TestTable) -> Result<Vec<CommitMessage>>;
    let rivals: [Rival; 2] =
        [|it| it.prepare_update("b", json!([[0, 9]])), |it| it.prepare_delete(&[0])];
    for (rival, is_first) in rivals.into_iter().flat_map(|rival| [(rival, true), (rival, false)]) {
        let table = with_a_deleted_row();
        let mut both =
            [table.run_tasks(&table.job(Purpose::Deletions)).unwrap(), rival(&table).unwrap()];
        both.rotate_left(usize::from(is_first));
        table.commit(&both[0]).unwrap();
        let expected = table.rows();
        assert_eq!(code(table.commit(&both[1])), Some(ErrorCode::Conflict));
        assert_eq!(table.rows(), expected);
    }
}

#[test]
fn payloads_move_with_their_rows() {
    let table = evolving(EVERY_SHAPE, &[DELETIONS]);
    table.write(rows_of_every_shape());
    table.commit(&table.prepare_delete(&[1]).unwrap()).unwrap();
    let expected = table.rows();
    table.apply(Purpose::Deletions).unwrap();
    let latest_only = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
    crate::maintain::expire_snapshots(table.with(&latest_only).store()).unwrap();
    assert_eq!(table.rows(), expected);
    assert!(table.files_by_row_id().iter().all(|it| it.file.row_ids().unwrap() == (4..7)));
}

#[test]
fn the_partition_loses_its_global_indexes_also_those_built_meanwhile() {
    let table = evolving("p INT, a INT, b INT", &[DELETIONS, ("partition", "p")]);
    table.write(json!([[0, 0, 0], [0, 1, 1], [1, 2, 2]]));
    table.commit(&table.prepare_delete(&[0]).unwrap()).unwrap();
    let messages = table.run_tasks(&table.job(Purpose::Deletions)).unwrap();
    add_indexes(&table);
    table.commit(&messages).unwrap();
    let indexes = Version::latest(table.store()).unwrap().indexes().unwrap();
    assert_eq!(indexes.iter().map(|it| &*it.file.file_name).collect::<Vec<_>>(), ["2"]);
}
