//! Manifests against the ones that Java wrote.

use std::sync::Arc;

use super::support::synthetic::{Synthetic, file, plan_of};
use super::support::{conformance_dir, local_io};
use crate::error::{ErrorCode, Result};
use crate::format::avro::{ContainerReader, Decompressor};
use crate::io::PutMode;
use crate::meta::{ManifestFileMeta, SchemaManager};
use crate::store::FileStore;
use crate::tests::support::live_files;

/// The schema and the encoded records.
fn content(store: &FileStore, name: &str) -> (String, Vec<u8>) {
    let file = store.io().read(&store.paths().manifest(name), None).unwrap();
    let mut reader = ContainerReader::new(&file[..]).unwrap();
    let (mut decompressor, mut records) = (Decompressor::new(reader.codec()), Vec::new());
    while let Some(block) = reader.next_block().unwrap() {
        records.extend(decompressor.decompress(&block.compressed).unwrap());
    }
    (String::from_utf8(reader.schema_json().to_vec()).unwrap(), records)
}

/// Each table, and whether the Java version whose layout we write made it.
fn java_tables() -> impl Iterator<Item = (Arc<FileStore>, bool)> {
    std::fs::read_dir(conformance_dir().join("cases")).unwrap().map(|case| {
        let case = case.unwrap().path();
        let root = case.join("table").to_str().unwrap().to_owned();
        let schema = SchemaManager::new(local_io(), &root).latest().unwrap().unwrap();
        let store = FileStore::open(local_io(), &root, None, schema, &Default::default()).unwrap();
        let about = std::fs::read_to_string(case.join("case.json")).unwrap();
        (store, about.contains("\"writer\": \"Java Paimon 2.1"))
    })
}

#[test]
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_live_files_of_java_tables_hold_the_rows_that_their_snapshots_count() {
    for (store, _) in java_tables() {
        for snapshot in store.snapshots().newest_first().map(Result::unwrap) {
            let files = live_files(&store, &snapshot);
            let rows: u64 = files.iter().map(|entry| entry.file.row_count).sum();
            assert_eq!(Some(rows as i64), snapshot.total_record_count, "{}", store.paths().root());
            store.manifests().index_entries(&snapshot).unwrap();
        }
    }
}

#[test]
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_java_partial_writes_have_names_and_no_field_ids() {
    let mut partial = 0;
    for (store, _) in java_tables().filter(|(store, _)| store.options().layout.data_evolution) {
        let Some(snapshot) = store.snapshots().latest().unwrap() else { continue };
        for entry in live_files(&store, &snapshot) {
            assert_eq!(entry.file.written_field_ids, None);
            partial += usize::from(entry.file.write_cols.is_some());
        }
    }
    assert!(partial > 0);
}

#[test]
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_rewriting_java_manifests_gives_the_same_schemas_records_and_summaries() {
    for (java, _) in java_tables().filter(|(_, is_current)| *is_current) {
        let Some(snapshot) = java.snapshots().latest().unwrap() else { continue };
        let directory = tempfile::tempdir().unwrap();
        let (root, case) = (directory.path().to_str().unwrap(), java.paths().root());
        let java_layout = [("data-evolution.enabled", "false")].into_iter().collect();
        let ours =
            FileStore::open(local_io(), root, None, java.schema().clone(), &java_layout).unwrap();
        let list = java.manifests().delta_manifests(&snapshot).unwrap();
        let (name, _) = ours.manifests().write_list(&list).unwrap();
        assert!(content(&ours, &name) == content(&java, &snapshot.delta_manifest_list), "{case}");
        for theirs in list {
            let own =
                ours.manifests().write(&java.manifests().read(&theirs).unwrap()).unwrap().remove(0);
            assert!(content(&ours, &own.file_name) == content(&java, &theirs.file_name), "{case}");
            let (file_name, file_size) = (theirs.file_name.clone(), theirs.file_size);
            assert_eq!(ManifestFileMeta { file_name, file_size, ..own }, theirs, "{case}");
        }
        if let Some(theirs) = &snapshot.index_manifest {
            let entries = java.manifests().read_index(theirs).unwrap();
            let own = ours.manifests().write_index(entries.iter(), None).unwrap();
            assert!(content(&ours, &own) == content(&java, theirs), "{case}");
        }
    }
}

#[test]
fn fields_of_newer_writers_survive() {
    let entry = file("a").with(|file| {
        file.write_cols_sequences = Some(vec![3, 4]);
        file.written_field_ids = Some(vec![1, 2]);
    });
    let table = Synthetic::unkeyed(&[("data-evolution.enabled", "true")]);
    let entries = [entry, file("b").with(|file| file.write_cols = Some(vec!["v".into()]))];
    let mut list = table.store.manifests().write(&entries).unwrap();
    (list[0].total_buckets, list[0].extra_files) = (Some(1), Some(vec!["sidecar".into()]));
    let (name, size) = table.store.manifests().write_list(&list).unwrap();
    let cold = table.load(&[]).unwrap();
    assert_eq!(cold.manifests().read_list(&name, Some(size)).unwrap(), list);
    assert_eq!(cold.manifests().read(&list[0]).unwrap(), entries);
}

#[test]
fn manifests_roll_at_their_target_size() {
    let table = Synthetic::unkeyed(&[("manifest.target-file-size", "3 kb")]);
    let entries: Vec<_> = (0..3000).map(|n| file(&format!("data-{n}"))).collect();
    let manifests = table.store.manifests();
    let written = manifests.write(&entries).unwrap();
    assert!(written.len() > 1);
    assert!(written.iter().flat_map(|one| manifests.read(one).unwrap()).eq(entries));
}

#[test]
fn a_damaged_manifest_is_corrupt_and_named() {
    let table = Synthetic::keyed(&[("manifest.compression", "none")]);
    let snapshot = table.append([file("a").keys(1, 2), file("b").keys(2, 3)]);
    let name = table.store.manifests().delta_manifests(&snapshot).unwrap().remove(0).file_name;
    let (io, path) = (table.store.io(), table.store.paths().manifest(&name));
    let whole = io.read(&path, None).unwrap();
    let plan_with = |bytes: Vec<u8>| {
        io.put(&path, bytes, PutMode::Hint).unwrap();
        plan_of(&table.load(&[]).unwrap(), None, None)
    };
    for length in (0..whole.len()).step_by(97) {
        let error = plan_with(whole[..length].to_vec()).unwrap_err();
        assert!(error.code() == ErrorCode::Corrupt && error.to_string().contains(&name), "{error}");
    }
    for position in whole.len() - 200..whole.len() {
        let mut damaged = whole.to_vec();
        damaged[position] ^= 0xff;
        if let Err(error) = plan_with(damaged) {
            assert!(matches!(error.code(), ErrorCode::Corrupt | ErrorCode::Unsupported), "{error}");
        }
    }
}
