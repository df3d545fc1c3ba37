//! Small tables that together have every kind of file.

use std::ops::Range;

use serde_json::{Value, json};

use super::trial::{Trial, compact};
use super::{confined, load_afresh};
use crate::error::ErrorCode;
use crate::maintain::remove_orphans;
use crate::predicate::{Filter, Literal, Operator};
use crate::table::{TableIndex, WriteContext};
use crate::tests::support::blobs::files_ending;
use crate::tests::support::now_millis;
use crate::tests::support::table::TestTable;

pub(super) const COLUMNS: &str = "k INT, s STRING, d DECIMAL(20, 2), t TIMESTAMP(3), a ARRAY<STRING>, \
                       m MAP<INT, ROW<x DOUBLE, y BOOLEAN>>";
const KEYED: (&str, &str) = ("primary-key", "k");
const ONE_BUCKET: (&str, &str) = ("bucket", "1");
const DELETIONS: (&str, &str) = ("deletion-vectors.enabled", "true");
const EVOLVING: [(&str, &str); 2] =
    [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
/// Lets damage through to the decoders.
const PLAIN_MANIFESTS: (&str, &str) = ("manifest.compression", "none");
pub(super) const PLAIN_FILES: (&str, &str) = ("file.compression", "none");

pub(super) fn rows(keys: Range<i64>) -> Value {
    let row = |k: i64| match k % 5 {
        4 => json!([k, null, null, null, null, null]),
        _ => json!([
            k,
            format!("s{}", k % 3),
            "1.25",
            "2024-01-02 03:04:05",
            ["a", null],
            [[k, [0.5, true]]]
        ]),
    };
    keys.map(row).collect()
}

fn blob_rows(keys: Range<i64>) -> Value {
    keys.map(|k| json!([k, format!("s{}", k % 3), "payload", [["key", "value"]]])).collect()
}

fn equal(column: &str, literal: Literal) -> Filter {
    Filter::leaf(Operator::Equal, vec![column.into()], vec![literal]).unwrap()
}

fn run(table: TestTable, more_rows: Value, name_parts: &[&str]) {
    let files = files_ending(table.table.location(), "");
    for part in name_parts {
        assert!(files.keys().any(|file| file.contains(part)), "the table has no {part}");
    }
    let tests = vec![equal("k", Literal::Int(1)), equal("s", Literal::Bytes("s1".into()))];
    Trial { table, filter: Filter::and(tests).unwrap(), more_rows }.run(files.len() as u64);
}

fn written_twice(options: &[(&str, &str)]) -> TestTable {
    let table = TestTable::new(COLUMNS, options);
    table.write(rows(0..12));
    table.write(rows(10..14));
    table
}

#[test]
fn parquet_with_file_indexes() {
    confined("tables::parquet_with_file_indexes", || {
        let indexes = [
            ("file-index.bloom-filter.columns", "k"),
            ("file-index.bloom-filter.k.items", "20"),
            ("file-index.bsi.columns", "k"),
            ("file-index.bitmap.columns", "s"),
            ("file-index.in-manifest-threshold", "1 b"),
        ];
        let table = written_twice(&[&indexes[..], &[PLAIN_MANIFESTS, PLAIN_FILES]].concat());
        run(table, rows(8..16), &[".parquet.index"]);
    });
}

#[cfg(feature = "orc")]
#[test]
fn orc_with_a_hash_index() {
    confined("tables::orc_with_a_hash_index", || {
        let table = written_twice(&[KEYED, ("file.format", "orc"), PLAIN_MANIFESTS, PLAIN_FILES]);
        run(table, rows(8..16), &[".orc", "/index/index-"]);
    });
}

#[test]
fn avro_with_deletion_vectors() {
    confined("tables::avro_with_deletion_vectors", || {
        let index = ("file-index.range-bitmap.columns", "s");
        let options = [KEYED, ONE_BUCKET, DELETIONS, ("file.format", "avro"), index, PLAIN_FILES];
        run(written_twice(&options), rows(8..16), &[".avro", "/index/index-"]);
    });
}

#[test]
fn data_evolution_with_blobs_and_global_indexes() {
    confined("tables::data_evolution_with_blobs_and_global_indexes", || {
        let table = TestTable::new("k INT, s STRING, v BLOB, m MAP<STRING, BLOB>", &EVOLVING);
        table.write(blob_rows(0..6));
        let mut context = WriteContext::new(table.table.clone());
        context.settings.partial.columns = Some(vec!["s".into()]);
        context.settings.partial.first_row_id = Some(0);
        let mut writer = context.new_write().unwrap();
        writer.write(&table.batch(&blob_rows(3..9)).project(&[1]).unwrap()).unwrap();
        table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
        for (column, kind) in [("k", "btree"), ("s", "bitmap")] {
            TableIndex::new(table.table.clone(), column, kind, None).unwrap().build().unwrap();
        }
        run(table, blob_rows(6..8), &[".blob", "global-index"]);
    });
}

#[test]
fn partitions_with_blob_packs() {
    confined("tables::partitions_with_blob_packs", || {
        let options = [("primary-key", "k,s"), ("partition", "s"), ONE_BUCKET];
        let table = TestTable::new("k INT, s STRING, v BLOB, m MAP<STRING, BLOB>", &options);
        table.write(blob_rows(1..2));
        table.write(blob_rows(1..3));
        compact(&table).unwrap();
        run(table, blob_rows(1..2), &[".blobref"]);
    });
}

/// Each change leaves a file that decodes, in which a live file is no longer named.
#[test]
fn cleaning_spares_files_whose_names_are_damaged() {
    let index = [("file-index.bitmap.columns", "s"), ("file-index.in-manifest-threshold", "1 b")];
    for (directory, old, new) in [
        ("/manifest/", "data-", "dbta-"),
        ("/manifest/", "_EXTRA_FILES", "_EXTRA_FILEZ"),
        ("/manifest/index-manifest-", "index-", "indey-"),
        ("/snapshot/", "indexManifest", "indexManifesu"),
    ] {
        let mut table = written_twice(&[KEYED, PLAIN_MANIFESTS, index[0], index[1]]);
        let files = files_ending(table.table.location(), "");
        for (file, content) in files.iter().filter(|(file, _)| file.contains(directory)) {
            if let Some(at) = memchr::memmem::find(content, old.as_bytes()) {
                let damaged = [&content[..at], new.as_bytes(), &content[at + new.len()..]];
                std::fs::write(file, damaged.concat()).unwrap();
            }
        }
        table.table = load_afresh(&table).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(1));
        match remove_orphans(table.store(), Some(now_millis()), false) {
            Ok(orphans) => assert_eq!((old, orphans), ("_EXTRA_FILES", vec![])),
            Err(error) => assert_eq!(error.code(), ErrorCode::Corrupt, "{old}: {error}"),
        }
        assert!(files.keys().eq(files_ending(table.table.location(), "").keys()));
    }
}
