//! Compaction carries over everything that its inputs hold, or refuses them.

use std::sync::Arc;

use serde_json::json;

use super::*;
use crate::error::ErrorCode::{Conflict, Unsupported};
use crate::meta::DataFileMeta;
use crate::tests::support::blobs::files_ending;
use crate::types::DataField;

const OMITS: (&str, &str) = ("data-evolution.write-cols-optimization.enabled", "true");

/// Commits a row as a writer might have that describes its normal file in another way.
fn write_described(table: &TestTable, row: Value, change: impl Fn(&mut DataFileMeta)) {
    let mut messages = table.prepare(json!([row])).unwrap();
    let file = Arc::make_mut(&mut messages[0].data.new_files[0]);
    let path = |name: &String| format!("{}/bucket-0/{name}", table.table.location());
    let written = path(&file.file_name);
    change(file);
    std::fs::rename(written, path(&file.file_name)).unwrap();
    file.extra_files.iter().for_each(|name| std::fs::write(path(name), "novel").unwrap());
    table.commit(&messages).unwrap();
}

fn unlist(file: &mut DataFileMeta) {
    (file.write_cols, file.written_field_ids) = (None, None);
}

fn normal_ranges(table: &TestTable) -> Value {
    let files = table.files_by_row_id().into_iter().filter(|entry| entry.file.is_normal());
    files.map(|entry| json!([entry.file.first_row_id, entry.file.row_count])).collect()
}

#[test]
fn inputs_of_unknown_kinds_are_refused_before_anything_is_written() {
    let keyed = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];
    let extra = |file: &mut DataFileMeta| file.extra_files.push("data-0.parquet.novel".into());
    let renamed = |file: &mut DataFileMeta| file.file_name.push_str(".novel");
    for (options, change) in [
        (&[][..], extra as fn(&mut _)),
        (&keyed, extra),
        (&EVOLUTION, extra),
        (&EVOLUTION, renamed),
    ] {
        let table = TestTable::new("k INT, v INT", options);
        write_described(&table, json!([1, 1]), change);
        table.write(json!([[1, 2]]));
        let before = files_ending(table.table.location(), "").len();
        let error = table.tasks(None).unwrap()[0].run(table.store()).unwrap_err();
        assert!(error.code() == Unsupported && error.to_string().contains("novel"), "{error}");
        assert_eq!(files_ending(table.table.location(), "").len(), before);
    }
}

#[test]
fn a_writer_leaves_a_bucket_with_such_an_input_as_it_is() {
    let options =
        [("primary-key", "k"), ("bucket", "1"), ("num-sorted-run.compaction-trigger", "2")];
    let table = TestTable::new("k INT, v INT", &options);
    write_described(&table, json!([1, 0]), |file| file.extra_files.push("data-0.novel".into()));
    (1..4).for_each(|v| table.write(json!([[1, v]])));
    assert_eq!((table.rows(), table.files_by_row_id().len()), (json!([[1, 3]]), 4));
}

#[test]
fn a_file_that_may_hold_a_column_which_the_output_lacks_is_refused() {
    let table = evolving("k INT, v BLOB", &[]);
    write_described(&table, json!([1, "one"]), unlist);
    table.write(json!([[2, "two"]]));
    assert_eq!(table.rows(), json!([[1, "one"], [2, "two"]]));
    let error = table.tasks(None).unwrap()[0].run(table.store()).unwrap_err();
    assert!(error.code() == Unsupported && error.to_string().contains("column 'v'"), "{error}");
}

#[test]
fn an_unlisted_file_follows_the_option_of_its_own_schema() {
    let old = evolving("v BLOB, k INT, s STRING", &[OMITS]);
    write_described(&old, json!(["one", 1, "a"]), unlist);
    old.write(json!([["two", 2, "b"]]));
    old.update("s", json!([[1, "c"]]));
    let listed = |table: &TestTable| {
        let files = table.files_by_row_id().into_iter().filter(|entry| entry.file.is_normal());
        files
            .map(|entry| json!([entry.file.write_cols, entry.file.written_field_ids]))
            .collect::<Value>()
    };
    assert_eq!(listed(&old), json!([[null, [1, 2]], [null, [1, 2]], [["s"], [2]]]));
    let table = old.altered(|schema| drop(schema.options.remove(OMITS.0))).with(&[OMITS]);
    for _ in 0..2 {
        assert_eq!(table.rows(), json!([["one", 1, "a"], ["two", 2, "c"]]));
        assert_eq!(
            table.columns_where("v", crate::tests::support::synthetic::equal("k", 2)),
            json!([["two"]])
        );
        table.compact_fully();
    }
    assert_eq!(listed(&table), json!([[["k", "s"], [1, 2]]]));
}

fn with_later_blob_column() -> TestTable {
    let table = evolving("k INT", &[]);
    (0..2).for_each(|k| table.write(json!([[k]])));
    table.altered(|schema| {
        schema.fields.push(DataField::new(1, "v", "BLOB".parse().unwrap()));
        schema.highest_field_id = 1;
    })
}

#[test]
fn groups_with_and_without_blob_files_stay_apart() {
    let table = with_later_blob_column();
    (2..4).for_each(|k| table.write(json!([[k, "new"]])));
    table.compact_fully();
    assert_eq!(normal_ranges(&table), json!([[0, 2], [2, 2]]));
    table.update("v", json!([[1, "late"]]));
    table.compact_fully();
    assert_eq!(normal_ranges(&table), json!([[0, 4]]));
    assert_eq!(table.rows(), json!([[0, null], [1, "late"], [2, "new"], [3, "new"]]));
}

#[test]
fn joining_groups_conflicts_with_the_first_blob_file_of_one() {
    for update_is_first in [false, true] {
        let table = with_later_blob_column();
        let mut both =
            [table.prepare_compaction(None), table.prepare_update("v", json!([[0, "a"]])).unwrap()];
        both.rotate_left(update_is_first.into());
        table.commit(&both[0]).unwrap();
        assert_eq!(code(table.commit(&both[1])), Some(Conflict));
    }
    let table = evolving("k INT, v BLOB", &[]);
    (0..2).for_each(|k| table.write(json!([[k, "old"]])));
    let update = table.prepare_update("v", json!([[0, "a"]])).unwrap();
    table.compact_fully();
    table.commit(&update).unwrap();
    assert_eq!(table.rows(), json!([[0, "a"], [1, "old"]]));
}
