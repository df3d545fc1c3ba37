//! The files that a writer makes, and what it records about them.

use arrow_array::{Int32Array, RecordBatch, new_null_array};
use serde_json::json;

use super::*;
use crate::maintain::remove_orphans;
use crate::read::BucketFiles;
use crate::table::CompactContext;
use crate::tests::support::table::row_at;
use crate::types::{BinaryRow, Datum, RowKind, TypeKind};

#[test]
fn files_roll_by_size_and_by_rows() {
    let rows = rows_of(3000, |k| json!([k * 7919 % 3000, format!("value {k}")]));
    let table = keyed("k INT, v STRING", &[("target-file-size", "8 KB")]);
    let files = new_files(&table.prepare(rows.clone()).unwrap());
    assert!(files.len() > 2, "{files:?}");
    let key = |row: &BinaryRow| row.view().get(0, &TypeKind::Int).unwrap().as_int().unwrap();
    let mut next_key = 0;
    for file in &files {
        assert_eq!(key(&file.min_key), next_key);
        next_key += file.row_count as i64;
        assert_eq!(key(&file.max_key), next_key - 1);
    }
    assert_eq!(next_key, 3000);

    let table = TestTable::new("k INT, v STRING", &[("target-file-row-num", "1300")]);
    let files = new_files(&table.prepare(rows).unwrap());
    let numbers: Vec<_> =
        files.iter().map(|f| (f.min_sequence_number, f.max_sequence_number)).collect();
    assert_eq!(numbers, [(0, 1299), (1300, 2599), (2600, 2999)]);
}

#[test]
fn a_new_writer_continues_the_sequence_numbers() {
    let ordered_append = TestTable::new("k INT", &[("bucket", "1"), ("bucket-key", "k")]);
    let recorded = [("write.sequence-number-init-mode", "snapshot"), ("write-only", "true")];
    for table in [keyed("k INT", &[]), keyed("k INT", &recorded), ordered_append] {
        table.write(json!([[3], [1], [1]]));
        let file = &new_files(&table.prepare(json!([[2], [1]])).unwrap())[0];
        assert_eq!((file.min_sequence_number, file.max_sequence_number), (3, 4));
    }
}

#[test]
fn each_column_has_the_statistics_of_its_mode() {
    let columns = "k STRING, cut STRING, whole STRING, counted STRING, absent STRING";
    let modes = [
        ("metadata.stats-mode.per.level", "0:truncate(2)"),
        ("fields.whole.stats-mode", "FULL"),
        ("fields.counted.stats-mode", "counts"),
        ("metadata.stats-keep-first-n-columns", "4"),
    ];
    let rows = json!([["key1", "abc", "abc", "abc", "abc"], ["key2", null, "xyz", null, "x"]]);
    let text = |value: &'static str| Datum::bytes(value);
    for (dense, thin) in [("true", "false"), ("false", "false"), ("true", "true")] {
        let switches = [("metadata.stats-dense-store", dense), ("data-file.thin-mode", thin)];
        let table = keyed(columns, &[&modes[..], &switches].concat());
        let messages = table.prepare(rows.clone()).unwrap();
        let file = &new_files(&messages)[0];
        let (keys, values) = (file.key_stats.view().unwrap(), file.value_stats.view().unwrap());
        assert_eq!(keys.max.get(0, &TypeKind::STRING).unwrap(), text("key2"));
        let maximums = [0, 1, 2, 3].map(|at| values.max.get(at, &TypeKind::STRING).unwrap());
        let key = if thin == "true" { "key2" } else { "kf" };
        assert_eq!(maximums, [text(key), text("ac"), text("xyz"), Datum::Null]);
        let mut counts = vec![Some(0), Some(1), Some(0), Some(1)];
        // A thin file's key does not count among the first four columns.
        counts.extend((thin == "true").then_some(Some(0)).or((dense == "false").then_some(None)));
        assert_eq!(file.value_stats_cols.as_ref().map_or(5, Vec::len), counts.len());
        assert_eq!(values.null_counts().unwrap(), counts);

        let stored = std::fs::read(&files_below(table.table.location())[0]).unwrap();
        assert_eq!(stored.windows(6).any(|name| name == b"_KEY_k"), thin == "false");
        table.commit(&messages).unwrap();
        assert_eq!(table.rows(), rows);
    }
}

#[test]
fn the_input_changelog_keeps_every_row_in_each_keys_order() {
    let options = [
        ("changelog-producer", "input"),
        ("changelog-file.prefix", "log-"),
        ("changelog-file.format", "avro"),
        ("data-file.prefix", "rows-"),
        ("file.suffix.include.compression", "true"),
    ];
    let given =
        [json!([["+I", 2, 1], ["+I", 1, 1]]), json!([["-U", 1, 1], ["+U", 1, 2], ["-D", 2, 1]])];
    for buffer in ["1 mb", "1 b"] {
        let table = keyed("k INT, v INT", &options).with(&[("write-buffer-size", buffer)]);
        let mut writer = writer(&table);
        given.iter().for_each(|rows| writer.write(&table.batch(rows)).unwrap());
        let data = finish(writer).remove(0).data;
        let ([file], [log]) = (&data.new_files[..], &data.changelog_files[..]) else { panic!() };
        assert!(file.file_name.starts_with("rows-") && file.file_name.ends_with(".zst.parquet"));
        assert!(log.file_name.starts_with("log-") && log.file_name.ends_with(".zst.avro"));
        assert_eq!((file.row_count, log.row_count, log.delete_row_count), (2, 5, Some(2)));

        let fields = &table.store().schema().fields;
        let bucket = BucketFiles::new(table.store().clone(), &BinaryRow::EMPTY, 0).unwrap();
        let mut changes = Vec::new();
        for (_, batch) in bucket.key_values(log, fields, None).map(Result::unwrap) {
            let kind = |row: usize| RowKind::NAMES[batch.kinds[row] as usize];
            changes.extend(
                (0..batch.len()).map(|row| (row_at(fields, &batch.columns, row), kind(row))),
            );
        }
        changes.sort_by_key(|(row, _)| row[0].as_i64());
        let expected =
            json!([[[1, 1], "+I"], [[1, 1], "-U"], [[1, 2], "+U"], [[2, 1], "+I"], [[2, 1], "-D"]]);
        assert_eq!(json!(changes), expected);
    }
}

#[test]
fn files_and_their_indexes_go_to_external_paths() {
    let outside = tempfile::tempdir().unwrap();
    let roots = format!("file://{0}/a/ , file:{0}/b", outside.path().display());
    let options = [
        ("data-file.external-paths", roots.as_str()),
        ("data-file.external-paths.strategy", "round-robin"),
        ("target-file-row-num", "1"),
        ("file-index.bitmap.columns", "v"),
        ("file-index.in-manifest-threshold", "1 b"),
        ("partition", "p"),
    ];
    let (table, rows) = (TestTable::new("p INT, v INT", &options), json!([[5, 1], [5, 2]]));
    table.write(rows.clone());
    assert_eq!(table.rows(), rows);
    for root in ["a", "b"] {
        let files = files_below(outside.path().join(root).join("p=5/bucket-0"));
        assert_eq!(files, [files[0].clone(), files[0].clone() + ".index"]);
    }
    assert!(files_below(table.table.location()).iter().all(|file| !file.contains("data-")));
}

#[test]
fn postponed_rows_keep_their_order_in_files_named_after_the_writer() {
    let table = keyed("k INT, v INT", &[("bucket", "-2")]);
    let spec = WriteSpec { commit_user: "../job-s-1".into(), ..WriteSpec::default() };
    let mut writer = TableWrite::new(table.store().clone(), spec).unwrap();
    writer.write(&table.batch(&json!([[9, 1], [1, 1], ["-D", 9, 1]]))).unwrap();
    let messages = finish(writer);
    assert_eq!((messages[0].bucket, messages[0].total_buckets), (-2, Some(-2)));
    let file = &new_files(&messages)[0];
    assert_eq!((file.row_count, file.max_sequence_number, &file.min_key), (3, -1, &file.max_key));
    let path = &files_below(table.table.location())[0];
    assert!(path.contains("/t/bucket-postpone/data--u-___job_s-1-s-0-w-"), "{path}");
    assert!(path.ends_with(".avro"), "{path}");
}

#[test]
fn postponed_rows_that_avro_cannot_take_go_to_files_of_the_tables_format() {
    let cases = [
        ("VARIANT", "zstd"),
        ("ARRAY<TIME(6)>", "zstd"),
        ("TIMESTAMP(9)", "zstd"),
        ("GEOMETRY", "zstd"),
        ("INT", "lz4"),
    ];
    for (kind, codec) in cases {
        let options = [("bucket", "-2"), ("file.compression", codec)];
        let table = keyed(&format!("k INT, v {kind}"), &options);
        let nulls = new_null_array(&table.store().schema().fields[1].kind().to_arrow(), 1);
        let columns = [("k", Arc::new(Int32Array::from(vec![7])) as _), ("v", nulls)];
        let mut writer = writer(&table);
        writer.write(&RecordBatch::try_from_iter(columns).unwrap()).unwrap();
        let messages = finish(writer);
        let file = &new_files(&messages)[0];
        assert_eq!((file.format(), &file.value_stats_cols), ("parquet", &None), "{kind}");
        table.commit(&messages).unwrap();
        CompactContext::new(table.table.clone()).apply(&|_| Ok(())).unwrap();
        assert_eq!(table.rows(), json!([[7, null]]), "{kind}");
    }
}

#[test]
fn a_batch_scan_that_should_merge_postponed_rows_is_refused() {
    let merging = ("postpone.merge-on-read", "true");
    let table = keyed("k INT", &[("bucket", "-2"), merging]);
    table.write(json!([[1]]));
    assert_refused(table.select(None), ErrorCode::Unsupported, merging.0);
    assert_eq!(table.with(&[(merging.0, "false")]).rows(), json!([]));
    assert_eq!(keyed("k INT", &[merging]).rows(), json!([]));
}

#[test]
fn metadata_that_only_older_java_versions_write_refuses_commits() {
    for option in [("manifest.format", "ORC"), ("metadata.iceberg-compatible", "true")] {
        assert_refused(keyed("k INT", &[option]).commit(&[]), ErrorCode::Unsupported, option.0);
    }
    keyed("k INT", &[("manifest.format", "Avro")]).write(json!([[1]]));
}

#[test]
fn a_table_that_cannot_be_written_cannot_be_compacted() {
    let table = keyed("k INT, v STRING", &[("deletion-vectors.enabled", "true")]);
    table.write(json!([[1, "a"]]));
    for option in [("pk-full-text.index.columns", "v"), ("lookup.remote-file.enabled", "true")] {
        let job = CompactContext::new(table.with(&[option]).table);
        assert_refused(job.plan(), ErrorCode::Unsupported, option.0);
    }
}

#[test]
fn vector_files_need_a_format_that_java_has_for_vectors() {
    let create = |format| {
        let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
        let options = [&evolving[..], &[("vector.file.format", format)]].concat();
        TestTable::try_new("k INT, v VECTOR<FLOAT, 2>", &options)
    };
    assert_refused(create("ORC"), ErrorCode::InvalidArgument, "cannot be stored in orc files");
    assert_refused(create("parqet"), ErrorCode::InvalidArgument, "vector.file.format");
    create("parquet").unwrap();
    create("mosaic").unwrap();
}

#[test]
fn a_file_that_a_snapshot_names_in_a_property_or_unknown_key_is_no_orphan() {
    let table = keyed("k INT", &[]);
    table.write(json!([[1]]));
    let store = table.store();
    let mut snapshot = store.snapshots().latest().unwrap().unwrap();
    snapshot.properties = Some([("plan".to_owned(), "manifest/plan-1".to_owned())].into());
    snapshot.unknown.insert("sidecar".into(), "sidecar-1".into());
    std::fs::write(store.snapshots().path(snapshot.id), snapshot.to_json().unwrap()).unwrap();
    for name in ["plan-1", "sidecar-1", "stray"] {
        let file = std::fs::File::create(store.paths().manifest(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!(remove_orphans(store, None, false).unwrap(), [store.paths().manifest("stray")]);
}
