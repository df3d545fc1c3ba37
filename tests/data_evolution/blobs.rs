//! BLOBs in append tables: `.blob` files beside the normal ones.

use serde_json::json;

use super::super::support::blobs::*;
use super::super::support::faults::{Fault, FaultyFileSystem};
use super::super::support::synthetic::equal;
use super::*;
use crate::predicate::Operator::{IsNotNull, IsNull};
use crate::types::{DataField, TypeKind};

const MERGES_BLOBS: (&str, &str) = ("blob-compaction.enabled", "true");

/// The column, first row id and row count of each live blob file.
fn blob_files(table: &TestTable) -> Value {
    let files = table.files_by_row_id().into_iter().map(|entry| entry.file);
    let shape = |file: std::sync::Arc<crate::meta::DataFileMeta>| {
        assert!(file.extra_files.is_empty());
        json!([file.write_cols.as_ref().unwrap().join(","), file.first_row_id, file.row_count])
    };
    sorted(files.filter(|file| file.is_blob()).map(shape).collect())
}

#[test]
fn every_shape_reads_as_payloads_and_as_descriptors() {
    for format in ["parquet", "orc", "avro"] {
        let table = evolving(EVERY_SHAPE, &[("file.format", format)]);
        table.write(rows_of_every_shape());
        assert_eq!(table.rows(), rows_of_every_shape());
        table.assert_descriptors_hold_the_payloads();
        assert_eq!(blob_files(&table), json!([["a", 0, 4], ["m", 0, 4], ["v", 0, 4]]));
        assert_eq!(table.select(equal("k", 3)).unwrap(), json!([rows_of_every_shape()[2]]));
    }
}

#[test]
fn blob_files_roll_by_size_and_end_with_their_normal_file() {
    let limits = [("blob.target-file-size", "30 b"), ("target-file-row-num", "3")];
    let table = evolving("k INT, v BLOB", &limits);
    let values = ["a", "b", "c", "d", "e"];
    table.write_batch(&batch_of_values(&values)).unwrap();
    assert_eq!(blob_files(&table), json!([["v", 0, 2], ["v", 2, 1], ["v", 3, 2]]));
    assert_eq!(table.blobs_of("v").unwrap(), values.map(str::as_bytes));
}

#[test]
fn a_read_of_other_columns_opens_no_blob_file() {
    let (table, storage) = (evolving(EVERY_SHAPE, &[]), FaultyFileSystem::default());
    table.write(rows_of_every_shape());
    storage.set_rule(|call| call.path.ends_with(".blob").then_some(Fault::Refuse));
    assert_eq!(table.batches_through(storage.io(), "k").unwrap()[0].rows, 4);
    assert_eq!(code(table.batches_through(storage.io(), "v")), Some(ErrorCode::Io));
}

#[test]
fn rows_come_from_more_updates_than_files_may_be_open() {
    let table = evolving("k INT, v BLOB", &[]);
    table.write((0..80).map(|row| json!([row, "old"])).collect());
    for row in 0..40 {
        table.update("v", json!([[row, format!("new {row}")], [row + 40, format!("new {row}")]]));
    }
    let expected = (0..80).map(|row| json!([row, format!("new {}", row % 40)]));
    assert_eq!(table.rows(), Value::from_iter(expected));
}

#[test]
fn an_update_copies_no_other_payload() {
    let table = evolving(EVERY_SHAPE, &[]);
    table.write(rows_of_every_shape());
    let bytes =
        || files_ending(table.table.location(), ".blob").values().map(Vec::len).sum::<usize>();
    let (before, mut expected) = (bytes(), rows_of_every_shape());
    table.update("v m", json!([[0, null, []], [1, "two", [["k", "v"]]]]));
    table.update("k v", json!([[2, 3, "three"]]));
    (expected[0][1], expected[0][3]) = (json!(null), json!([]));
    (expected[1][1], expected[1][3]) = (json!("two"), json!([["k", "v"]]));
    expected[2][1] = json!("three");
    assert_eq!(table.rows(), expected);
    assert!(bytes() < before + 200);
    for (test, keys) in [(IsNull, json!([[1]])), (IsNotNull, json!([[2], [3], [4]]))] {
        let filter = Filter::leaf(test, vec!["v".into()], Vec::new()).unwrap();
        assert_eq!(table.columns_where("k", Some(filter)), keys);
    }
}

#[test]
fn a_blob_column_is_added_to_some_of_the_rows() {
    let old = evolving("k INT", &[]);
    (0..3).for_each(|group| old.write(json!([[2 * group], [2 * group + 1]])));
    let table = old.altered(|schema| {
        schema.fields.push(DataField::new(1, "v", TypeKind::Blob.nullable()));
        schema.highest_field_id = 1;
    });
    table.write_columns("v", Some(0), json!([["a"], ["b"]]));
    table.update("v", json!([[5, "f"]]));
    let expected = json!([[0, "a"], [1, "b"], [2, null], [3, null], [4, null], [5, "f"]]);
    assert_eq!(table.rows(), expected);
    table.with(&[MERGES_BLOBS]).compact_fully();
    assert_eq!((table.rows(), blob_files(&table)), (expected, json!([["v", 0, 2], ["v", 4, 2]])));
    let refused = table.prepare_columns("v", None, json!([["alone"]]));
    assert_eq!(code(refused), Some(ErrorCode::InvalidArgument));
}

#[test]
fn updates_of_one_blob_column_conflict_but_outlive_a_compaction() {
    let table = evolving("k INT, v BLOB", &[]);
    (0..2).for_each(|k| table.write(json!([[k, "old"]])));
    let prepare = |value: &str| {
        let mut context = WriteContext::new(table.table.clone());
        context.settings.partial.read_snapshot = Some(2);
        let mut update = context.new_update().unwrap();
        update.write(&table.batch_of("_ROW_ID v", &json!([[1, value]]))).unwrap();
        update.prepare_commit().unwrap()
    };
    let (first, second) = (prepare("first"), prepare("second"));
    table.with(&[MERGES_BLOBS]).compact_fully();
    table.commit(&first).unwrap();
    assert_eq!(code(table.commit(&second)), Some(ErrorCode::Conflict));
    assert_eq!(table.rows(), json!([[0, "old"], [1, "first"]]));
}

#[test]
fn descriptors_for_many_partitions_keep_few_files_open() {
    let source = evolving("k INT, v BLOB", &[]);
    source.write(json!([[0, "payload"]]));
    let descriptor = source.with(&[AS_DESCRIPTOR]).blobs_of("v").unwrap().remove(0);
    let table = evolving("k INT, v BLOB", &[("partition", "k")]);
    let mut writer = WriteContext::new(table.with(&[AS_DESCRIPTOR]).table).new_write().unwrap();
    writer.write(&batch_of_values(&vec![descriptor; 130])).unwrap();
    let finished = files_ending(table.table.location(), ".blob");
    assert_eq!(finished.values().filter(|bytes| bytes.ends_with(&[1, 0, 0, 0, 1])).count(), 130);
    table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
    assert_eq!(table.blobs_of("v").unwrap(), vec![b"payload"; 130]);
}

#[test]
fn a_map_with_one_key_twice_is_refused() {
    let table = evolving("k INT, m MAP<INT, BLOB>", &[]);
    let refused = table.prepare(json!([[1, [[7, "a"], [7, "b"]]]]));
    assert_eq!(code(refused), Some(ErrorCode::InvalidArgument));
}

#[test]
fn descriptors_are_followed_before_the_write_returns() {
    let source = evolving("k INT, v BLOB", &[]);
    source.write_batch(&batch_of_values(&["a", "bc"])).unwrap();
    let descriptors = source.with(&[AS_DESCRIPTOR]).blobs_of("v").unwrap();
    let table = evolving("k INT, v BLOB", &[]);
    let mut writer = WriteContext::new(table.with(&[AS_DESCRIPTOR]).table).new_write().unwrap();
    writer.write(&batch_of_values(&descriptors)).unwrap();
    drop(source);
    table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
    assert_eq!(table.rows(), json!([[0, "a"], [1, "bc"]]));
}

#[test]
fn compaction_leaves_blob_files_alone_unless_it_is_to_merge_them() {
    let table = evolving(EVERY_SHAPE, &[DELETIONS]);
    (0..3).for_each(|_| table.write(rows_of_every_shape()));
    table.update("v a", json!([[5, "five", ["5"]]]));
    table.commit(&table.prepare_delete(&[3]).unwrap()).unwrap();
    let stored = || files_ending(table.table.location(), ".blob");
    let (rows, live, bytes) = (table.columns("_ROW_ID k v a m"), blob_files(&table), stored());
    table.compact_fully();
    assert_eq!(table.files_by_row_id().len(), 1 + 11);
    assert!((blob_files(&table), stored()) == (live, bytes));
    assert!(table.columns("_ROW_ID k v a m") == rows);

    let compaction = table.with(&[MERGES_BLOBS]).prepare_compaction(None);
    table.commit(&compaction).unwrap();
    assert_eq!(blob_files(&table), json!([["a", 0, 12], ["m", 0, 12], ["v", 0, 12]]));
    assert!(table.columns("_ROW_ID k v a m") == rows);
    assert!(table.with(&[MERGES_BLOBS]).tasks(None).unwrap().is_empty());
}

#[test]
fn merged_blob_files_stay_near_their_target_size_and_lose_to_later_updates() {
    let table = evolving("k INT, v BLOB", &[MERGES_BLOBS, ("blob.target-file-size", "40 b")]);
    (0..5).for_each(|k| table.write(json!([[k, "x"]])));
    table.compact_fully();
    assert_eq!(blob_files(&table), json!([["v", 0, 2], ["v", 2, 2], ["v", 4, 1]]));
    table.update("v", json!([[1, "y"]]));
    let compaction = table.prepare_compaction(None);
    table.update("v", json!([[2, "z"]]));
    table.commit(&compaction).unwrap();
    assert_eq!(table.rows(), json!([[0, "x"], [1, "y"], [2, "z"], [3, "x"], [4, "x"]]));
}

#[test]
fn random_histories_match_a_list() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let size = format!("{} b", random.usize(20..200));
        let table = evolving("k INT, v BLOB", &[("blob.target-file-size", &size)]);
        let mut model: Vec<Value> = Vec::new();
        for step in 0..12 {
            let value = |random: &mut fastrand::Rng| match random.usize(..4) {
                0 => Value::Null,
                length => json!(format!("{step} ").repeat(length)),
            };
            match random.u8(..5) {
                choice if choice == 0 || model.is_empty() => {
                    let first = model.len();
                    let keys = first..first + random.usize(1..6);
                    model.extend(keys.map(|k| json!([k, value(&mut random)])));
                    table.write(json!(model[first..]));
                }
                1 => table.compact_fully(),
                2 => table.with(&[MERGES_BLOBS]).compact_fully(),
                _ => {
                    let row = random.usize(..model.len());
                    model[row][1] = value(&mut random);
                    table.update("v", json!([model[row]]));
                }
            }
            assert_eq!(table.rows(), json!(model), "seed {seed}, step {step}");
        }
    }
}
