//! VECTOR columns, inline and in files of their own.

use serde_json::json;

use super::*;
use crate::error::ErrorCode::Unsupported;

const OWN_FILES: (&str, &str) = ("vector.file.format", "parquet");

#[test]
fn inline_vectors_survive_merging_and_compaction() {
    for format in ["parquet", "avro"] {
        for kind in [&EVOLUTION[..], &[("primary-key", "a"), ("bucket", "1")], &[]] {
            let options = [kind, &[("file.format", format)]].concat();
            let table = TestTable::new("a INT, v VECTOR<FLOAT, 2>", &options);
            table.write(json!([[0, [0.5, 1.0]], [2, null]]));
            table.write(json!([[1, [2.0, -4.0]]]));
            for _ in 0..2 {
                let expected = json!([[0, [0.5, 1.0]], [1, [2.0, -4.0]], [2, null]]);
                assert_eq!(table.rows(), expected, "{options:?}");
                table.compact_fully();
            }
            assert_eq!(table.files_by_row_id().len(), 1);
        }
    }
}

#[test]
fn vectors_go_to_files_of_their_own() {
    let options =
        [OWN_FILES, ("vector.target-file-size", "1"), ("target-file-row-num", "200"), DELETIONS];
    let table = evolving("a INT, v VECTOR<INT, 2>", &options);
    table.write((0..300).map(|a| json!([a, [a, 5]])).collect());
    let (normal, own): (Vec<_>, Vec<_>) =
        table.files_by_row_id().into_iter().partition(|entry| entry.file.is_normal());
    assert!(normal.len() == 2 && own.len() > 2);
    assert!(own[0].file.file_name.ends_with(".vector.parquet"));

    table.update("v", json!([[70, [-1, 5]]]));
    table.commit(&table.prepare_delete(&[3, 130, 299]).unwrap()).unwrap();
    let left = (0..299).filter(|a| ![3, 130].contains(a));
    let expected: Value = left.map(|a| json!([a, [if a == 70 { -1 } else { a }, 5]])).collect();
    assert_eq!(table.rows(), expected);

    let table = table.with(&[("vector.target-file-size", "1 mb")]);
    table.commit(&table.prepare_compaction(None)).unwrap();
    let files = table.files_by_row_id();
    let shape = files.iter().map(|entry| (entry.file.is_normal(), entry.file.row_ids().unwrap()));
    assert_eq!(Vec::from_iter(shape.clone().filter(|it| it.0)), [(true, 0..300)]);
    assert_eq!(Vec::from_iter(shape.filter(|it| !it.0)), [(false, 0..300)]);
    assert_eq!(table.rows(), expected);
    assert!(table.tasks(None).unwrap().is_empty());

    // Old vectors alone are worth a task.
    table.update("v", json!([[70, [70, 5]]]));
    table.compact_fully();
    assert_eq!((table.files_by_row_id().len(), &table.rows()[69]), (2, &json!([70, [70, 5]])));
}

#[test]
fn an_update_of_vectors_excludes_a_compaction_that_joins_their_group() {
    for update_first in [false, true] {
        let table = evolving("a INT, v VECTOR<INT, 1>", &[OWN_FILES]);
        table.write(json!([[0, [0]]]));
        table.write(json!([[1, [1]]]));
        let update = table.prepare_update("v", json!([[1, [7]]])).unwrap();
        let mut commits = [table.prepare_compaction(None), update];
        commits.rotate_left(usize::from(update_first));
        table.commit(&commits[0]).unwrap();
        assert_eq!(code(table.commit(&commits[1])), Some(crate::error::ErrorCode::Conflict));
        assert_eq!(table.rows(), json!([[0, [0]], [1, [if update_first { 7 } else { 1 }]]]));
    }
}

#[test]
fn a_vector_update_that_java_would_ignore_is_refused() {
    let row = json!([[0, [1], [2]]]);
    let columns = "a INT, v VECTOR<INT, 1>, w VECTOR<INT, 1>";
    let (inline, own) = (evolving(columns, &[]), evolving(columns, &[OWN_FILES]));
    inline.write(row.clone());
    own.write(row.clone());
    for (table, column) in
        [(inline.with(&[OWN_FILES]), "v"), (own.clone(), "w"), (own.altered(|_| {}), "v")]
    {
        assert_eq!(code(table.prepare_update(column, json!([[0, [9]]]))), Some(Unsupported));
        assert_eq!(code(table.prepare_columns(column, Some(0), json!([[[9]]]))), Some(Unsupported));
        // As from a writer that does not look first.
        let mut update = table.prepare_columns(column, Some(50), json!([[[9]]])).unwrap();
        crate::write::place_at(&mut update[0].data.new_files, 0);
        assert_eq!((code(table.commit(&update)), &table.rows()), (Some(Unsupported), &row));
    }
    own.update("v w", json!([[0, [8], [9]]]));
    assert_eq!(own.rows(), json!([[0, [8], [9]]]));
}
