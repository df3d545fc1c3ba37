//! File indexes against the ones that Java wrote, and those that cannot be used.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use bytes::Bytes;
use roaring::RoaringBitmap;

use super::support::blobs::files_ending;
use super::support::random_filters::{self, Samples};
use super::support::synthetic::equal;
use super::support::table::TestTable;
use super::support::{conformance_dir, local_io};
use crate::error::Result;
use crate::index::{FileIndex, FileIndexWriter};
use crate::meta::{JavaReader, SchemaManager, TableSchema};
use crate::options::TableOptions;
use crate::read::BucketFiles;
use crate::store::FileStore;
use crate::tests::support::live_files;
use crate::types::datum_at;

struct IndexedFile {
    case: String,
    schema: Arc<TableSchema>,
    columns: Vec<ArrayRef>,
    index: Bytes,
}

fn java_files() -> Vec<IndexedFile> {
    let cases = std::fs::read_dir(conformance_dir().join("cases")).unwrap();
    let mut files = Vec::new();
    for case in cases.map(Result::unwrap) {
        let name = case.file_name().into_string().unwrap();
        if !name.contains("file-index") && !name.starts_with("public-index") {
            continue;
        }
        let root = format!("{}/table", case.path().display());
        let schema = SchemaManager::new(local_io(), &root).latest().unwrap().unwrap();
        let store = FileStore::open(local_io(), &root, None, schema, &Default::default()).unwrap();
        let snapshot = store.snapshots().latest().unwrap().unwrap();
        for entry in live_files(&store, &snapshot) {
            let directory = store.paths().bucket_path(&entry.partition, entry.bucket).unwrap();
            let beside = |name| std::fs::read(format!("{directory}/{name}")).unwrap().into();
            let index = entry.file.embedded_index.clone();
            let Some(index) = index.or_else(|| entry.file.extra_files.first().map(beside)) else {
                continue;
            };
            let schema = store.schema_by_id(entry.file.schema_id).unwrap();
            let bucket = BucketFiles::new(store.clone(), &entry.partition, entry.bucket).unwrap();
            let (_, batch) =
                bucket.rows(&entry.file, &schema.fields, None).next().unwrap().unwrap();
            assert_eq!(batch.rows as u64, entry.file.row_count);
            files.push(IndexedFile { case: name.clone(), schema, columns: batch.columns, index });
        }
    }
    files
}

/// By column and kind.
fn sections(container: &[u8]) -> BTreeMap<(String, String), &[u8]> {
    let (mut head, mut sections) = (JavaReader::new(&container[16..]), BTreeMap::new());
    for _ in 0..head.int().unwrap() {
        let column = head.utf().unwrap();
        for _ in 0..head.int().unwrap() {
            let (kind, start) = (head.utf().unwrap(), head.int().unwrap() as usize);
            let length = head.int().unwrap() as usize;
            sections.insert((column.clone(), kind), &container[start..start + length]);
        }
    }
    sections
}

/// Java stores the bitmaps of a bitmap index in the order of a hash table, so those agree in full
/// only where that order is sorted.
#[test]
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_our_indexes_of_java_files_have_java_bytes() {
    let (files, mut identical) = (java_files(), BTreeMap::<String, usize>::new());
    for file in &files {
        let mut raw = file.schema.options.clone();
        if file.case.starts_with("legacy") {
            raw.insert("file-index.bitmap.v.version".into(), "1".into());
        }
        let options = TableOptions::parse(raw).unwrap();
        let mut writer = FileIndexWriter::new(&file.schema.fields, &options).unwrap().unwrap();
        writer.write(&file.columns).unwrap();
        let ours = writer.finish().unwrap();
        assert_eq!(ours[..20], file.index[..20], "{}", file.case);
        let (ours, java) = (sections(&ours), sections(&file.index));
        assert!(ours.keys().eq(java.keys()), "{}", file.case);
        for (name, bytes) in ours {
            assert_eq!(bytes.len(), java[&name].len(), "{} {name:?}", file.case);
            assert!(bytes == java[&name] || name.1 == "bitmap", "{} {name:?}", file.case);
            *identical.entry(name.1.clone()).or_default() += usize::from(bytes == java[&name]);
        }
    }
    assert_eq!(identical.values().filter(|count| **count > 2).count(), 4);
}

#[test]
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_java_indexes_keep_every_matching_row_and_rule_out_others() {
    let mut random = fastrand::Rng::with_seed(5);
    for file in java_files() {
        let (rows, mut narrowed) = (file.columns[0].len(), 0);
        for (field, column) in file.schema.fields.iter().zip(&file.columns) {
            let values = (0..rows).map(|row| datum_at(column, row).unwrap().into_owned());
            let mut values: Vec<_> = values.collect();
            let others = random_filters::samples().into_iter().find(|of| of.kind == *field.kind());
            values.extend(others.into_iter().flat_map(|samples| samples.values));
            let samples = Samples { kind: field.kind().clone(), values };
            for _ in 0..100 {
                let model = random_filters::model(&mut random, &[(&field.name, &samples)], 1);
                let predicate = model.filter().bind(&file.schema.fields, true).unwrap();
                let index = FileIndex::embedded(file.index.clone());
                let found = index.select(&predicate, &file.schema.fields, rows as u64).unwrap();
                let Some(found) = found.filter(|_| !predicate.is_never()) else { continue };
                let matches =
                    |row: &u32| model.truth(&samples.values[*row as usize..]) == Some(true);
                let expected: RoaringBitmap = (0..rows as u32).filter(matches).collect();
                assert!(found.is_superset(&expected), "{} {model:?}", file.case);
                narrowed += 1;
            }
        }
        assert!(narrowed > 0, "{}", file.case);
    }
}

#[test]
fn a_file_whose_index_is_damaged_or_lost_is_read_without_it() {
    let options = [
        ("file-index.bitmap.columns", "k"),
        ("file-index.in-manifest-threshold", "1 b"),
        ("scan.ignore-corrupt-files", "true"),
        ("scan.ignore-lost-files", "true"),
    ];
    for damage in [
        |path: &str| std::fs::write(path, "no index at all, by its first bytes"),
        |path: &str| std::fs::remove_file(path),
    ] {
        let table = TestTable::new("k INT", &options);
        table.write(serde_json::json!([[1], [2], [3]]));
        let [(path, _)] = &Vec::from_iter(files_ending(table.table.location(), ".index"))[..]
        else {
            panic!()
        };
        damage(path).unwrap();
        assert_eq!(table.select(equal("k", 2)).unwrap(), serde_json::json!([[2]]));
    }
}
