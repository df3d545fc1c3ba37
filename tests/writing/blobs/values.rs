//! Payloads go into packs and come back.

use std::sync::Mutex;

use tempfile::TempDir;

use super::*;
use crate::blob::BlobRange;
use crate::runtime::{Metric, Scope, ScopeConfig};
use crate::table::{TableLookup, open_by_path};
use crate::tests::support::env;
use crate::tests::support::faults::FaultyFileSystem;
use crate::tests::support::synthetic::equal;
use crate::tests::support::table::{options, row_at};

fn outside_file(content: &[u8]) -> (TempDir, String) {
    let directory = TempDir::new().unwrap();
    let path = format!("{}/crème brûlée 100%.png", directory.path().display());
    std::fs::write(&path, content).unwrap();
    (directory, path)
}

#[test]
fn every_shape_reads_as_payloads_and_as_descriptors() {
    let spills = ("write-buffer-size", "1 b");
    let formats = ["parquet", "orc", "avro"].map(|format| ("file.format", format));
    for option in formats.into_iter().chain([spills, POSTPONE, ("bucket", "-1"), ("bucket", "3")]) {
        let table = keyed(EVERY_SHAPE, &[option]);
        let (mut writer, batch) = (writer(&table), table.batch(&rows_of_every_shape()));
        (0..4).for_each(|row| writer.write(&batch.slice(row, 1)).unwrap());
        table.commit(&finish(writer)).unwrap();
        let written = files_ending(table.table.location(), PACK_SUFFIX);
        compact(&table);
        assert_eq!(table.rows(), rows_of_every_shape(), "{option:?}");
        table.assert_descriptors_hold_the_payloads();
        assert_eq!(listed_packs(&table), packs(&table));
        assert_eq!(files_ending(table.table.location(), PACK_SUFFIX), written);
    }
}

#[test]
fn a_key_takes_its_new_payload_to_another_partition() {
    let table = keyed("k INT, p INT, v BLOB", &[("partition", "p"), ("bucket", "-1")]);
    table.write(json!([[1, 1, "a"], [2, 1, "b"]]));
    table.write(json!([[1, 2, "moved"]]));
    assert_eq!(table.rows(), json!([[1, 2, "moved"], [2, 1, "b"]]));
    assert_eq!((packs(&table).len(), listed_packs(&table)), (2, packs(&table)));
}

#[test]
fn a_lookup_fetches_payloads() {
    let table = keyed(EVERY_SHAPE, &[]);
    table.write(rows_of_every_shape());
    let keys = table.batch(&json!([[9, null, null, null], [1, null, null, null]]));
    let found = TableLookup::new(&*table.table, None, None).unwrap().get(&keys, None).unwrap();
    let row = |row| row_at(&table.store().schema().fields, &found.columns, row);
    assert_eq!(
        [row(0), row(1)],
        [json!([null, null, null, null]), rows_of_every_shape()[0].clone()]
    );
}

#[test]
fn nulls_and_retractions_make_no_pack_but_an_empty_sidecar() {
    let table = keyed(EVERY_SHAPE, &[]);
    table.write(json!([[1, null, [null], [["k", null]]], ["-D", 2, "v", ["a"], [["k", "m"]]]]));
    assert_eq!((packs(&table), listed_packs(&table)), Default::default());
    assert_eq!(table.rows(), json!([[1, null, [null], [["k", null]]]]));
}

#[test]
fn rows_can_be_deleted_although_their_blob_is_not_null() {
    for option in [WRITE_ONLY, POSTPONE, ("write-buffer-size", "1 b"), ("file.format", "avro")] {
        let table = keyed("k INT, v BLOB NOT NULL", &[option]);
        table.write(json!([[1, "a"], [2, "b"]]));
        let mut writer = writer(&table);
        for row in [json!(["-D", 1, "a"]), json!([3, "c"])] {
            writer.write(&table.batch(&json!([row]))).unwrap();
        }
        table.commit(&finish(writer)).unwrap();
        assert!(option == POSTPONE || table.rows() == json!([[2, "b"], [3, "c"]]));
        compact(&table);
        assert_eq!(table.rows(), json!([[2, "b"], [3, "c"]]), "{option:?}");
    }
}

#[test]
fn an_inline_field_keeps_the_callers_bytes() {
    let (_directory, path) = outside_file(b"0123456789");
    let version_1 = [&[1], &descriptor(&path, 8, -1)[9..]].concat();
    let given = [descriptor(&format!("file:{path}"), 2, 3), version_1];
    let table = keyed(SCALAR, &[("blob-descriptor-field", " v ")]);
    table.write_batch(&batch_of_values(&given)).unwrap();
    assert_eq!(table.with(&[AS_DESCRIPTOR]).blobs_of("v").unwrap(), given);
    assert_eq!(table.rows(), json!([[0, "234"], [1, "89"]]));
    assert_eq!((packs(&table), paths_ending(&table, SIDECAR_SUFFIX)), Default::default());
    assert_refused(table.prepare(json!([[1, "raw"]])), ErrorCode::InvalidArgument, "column 'v'");
}

#[test]
fn views_are_stored_but_not_resolved() {
    let view = [&b"\x01WEIVBOLB\x04\0\0\0db.u"[..], &[0; 12]].concat();
    let table = keyed(SCALAR, &[("blob-view-field", "v")]);
    table.write_batch(&batch_of_values(&[&view])).unwrap();
    assert_refused(table.blobs_of("v"), ErrorCode::Unsupported, "blob-view.resolve.enabled");
    assert_eq!(
        table.with(&[("blob-view.resolve.enabled", "false")]).blobs_of("v").unwrap(),
        [view]
    );
}

#[test]
fn packs_roll_and_a_copy_outlives_its_source() {
    let (directory, path) = outside_file(b"0123456789");
    let small = [("blob.target-file-size", "30 B"), ("blob.copy-buffer-size", "1 b")];
    let table = keyed(SCALAR, &small);
    let given = [
        descriptor(&path, 0, -1),
        b"raw".to_vec(),
        descriptor(&path, 7, 2),
        descriptor(&path, 10, 0),
    ];
    let mut writer = writer(&table.with(&[AS_DESCRIPTOR]));
    let beyond = batch_of_values(&[descriptor(&path, 7, 4)]);
    assert_refused(writer.write(&beyond), ErrorCode::InvalidArgument, "has 10 bytes");
    writer.write(&batch_of_values(&given)).unwrap();
    drop(directory);
    assert_refused(writer.write(&batch_of_values(&given)), ErrorCode::NotFound, "column 'v'");
    table.commit(&finish(writer)).unwrap();
    assert_eq!(table.rows(), json!([[0, "0123456789"], [1, "raw"], [2, "78"], [3, ""]]));
    assert_eq!(packs(&table).len(), 2);

    // Without the option, bytes that look like a descriptor open no file.
    table.write_batch(&batch_of_values(&given)).unwrap();
    assert_eq!(table.blobs_of("v").unwrap(), given);
}

#[test]
fn a_source_table_needs_a_catalog_that_has_it() {
    let new_write = |table| WriteContext::new(table).new_write();
    let source = |name| [("blob-descriptor.source-table", name)];
    let table = keyed(SCALAR, &source("db.t"));
    table.write(json!([[1, "a"]]));
    let by_path = open_by_path(&env(), table.table.location(), None, options(&[])).unwrap();
    assert_refused(new_write(by_path), ErrorCode::InvalidArgument, "needs a catalog");
    assert_refused(
        new_write(table.with(&source("db.u")).table),
        ErrorCode::NotFound,
        "source-table",
    );
    assert_refused(
        new_write(table.with(&source("t")).table),
        ErrorCode::InvalidArgument,
        "source-table",
    );
}

#[test]
fn a_value_that_is_no_descriptor_or_a_short_pack_is_corrupt() {
    let table = keyed(SCALAR, &[]);
    let spec = WriteSpec { keeps_descriptors: true, ..WriteSpec::default() };
    let mut raw = TableWrite::new(table.store().clone(), spec).unwrap();
    raw.write(&batch_of_values(&["raw"])).unwrap();
    table.commit(&finish(raw)).unwrap();
    assert_refused(table.blobs_of("v"), ErrorCode::Corrupt, "column 'v'");
    assert_eq!(table.batches_through(table.store().io().clone(), "k").unwrap()[0].rows, 1);

    table.write(json!([[0, "payload"]]));
    assert_eq!(table.rows(), json!([[0, "payload"]]));
    std::fs::write(packs(&table).first().unwrap(), b"1234pay").unwrap();
    assert_refused(table.blobs_of("v"), ErrorCode::Corrupt, PACK_SUFFIX);
}

#[test]
fn only_surviving_projected_values_are_fetched_and_neighbours_together() {
    let table = keyed(SCALAR, &[WRITE_ONLY]);
    table.write(rows_of(100, |k| json!([k, "old"])));
    let superseded = packs(&table).pop_first().unwrap();
    table.write(rows_of(100, |k| json!([k, format!("new {k}")])));
    std::fs::remove_file(superseded).unwrap();
    assert_eq!(table.select(equal("k", 7)).unwrap(), json!([[7, "new 7"]]));

    let calls_on_packs = |table: &TestTable, column| {
        let (storage, verbs) = (FaultyFileSystem::default(), Arc::new(Mutex::new(Vec::new())));
        let seen = verbs.clone();
        storage.set_rule(move |call| {
            seen.lock().unwrap().extend(call.path.ends_with(PACK_SUFFIX).then_some(call.verb));
            None
        });
        assert_eq!(table.batches_through(storage.io(), column).unwrap()[0].rows, 100);
        verbs.lock().unwrap().clone()
    };
    assert_eq!(calls_on_packs(&table, "v"), ["open", "read_at"]);
    assert!(calls_on_packs(&table, "k").is_empty());
    assert!(calls_on_packs(&table.with(&[AS_DESCRIPTOR]), "v").is_empty());
}

#[test]
fn a_blob_above_the_memory_limit_is_copied_and_read_by_range() {
    const LIMIT: u64 = 1 << 20;
    let content = (0..=250).collect::<Vec<u8>>().repeat(20_000);
    let (_directory, path) = outside_file(&content);
    let evolution = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    for table in [keyed(SCALAR, &[]), TestTable::new(SCALAR, &evolution)] {
        let config = ScopeConfig { memory_limit: Some(LIMIT), ..ScopeConfig::default() };
        let (scope, by_descriptor) = (Arc::new(Scope::new(config)), table.with(&[AS_DESCRIPTOR]));
        let io = table.store().io().with_scope(scope.clone());
        let mut writer = writer_on(&by_descriptor.store().with_io(io.clone()));
        writer.write(&batch_of_values(&[descriptor(&path, 0, -1)])).unwrap();
        table.commit(&finish(writer)).unwrap();
        assert!(scope.metric(Metric::MemoryPeak) > 0);

        let stored = by_descriptor.blobs_of("v").unwrap().remove(0);
        let blob = BlobRange::open(&io, Descriptor::parse(&stored).unwrap()).unwrap();
        let mut part = vec![0; 300_000];
        for (index, expected) in content.chunks(part.len()).enumerate() {
            let count = blob.read_at(index as u64 * 300_000, &mut part).unwrap();
            assert!(part[..count] == *expected);
        }
        assert_refused(table.batches_through(io, "v"), ErrorCode::MemoryLimit, "column 'v'");
    }
}

#[test]
fn batches_are_bounded_in_bytes_and_keep_their_bytes_when_buffers_are_reused() {
    let values: Vec<Vec<u8>> = (0..40).map(|n| vec![n; 200_000 + usize::from(n)]).collect();
    let table = keyed(SCALAR, &[]);
    table.write_batch(&batch_of_values(&values)).unwrap();
    let batches = table.batches_through(table.store().io().clone(), "v").unwrap();
    assert!(batches.iter().all(|batch| (2..=10).contains(&batch.rows)));
    assert!(table.blobs_of("v").unwrap() == values);
    let text = |value: &Vec<u8>| String::from_utf8(value.clone()).unwrap();
    assert!(table.rows() == rows_of(40, |k| json!([k, text(&values[k as usize])])));
}
