//! Serialized splits against Java's bytes.

use serde_json::{Value, json};

use super::support::conformance_dir;
use super::support::synthetic::{Synthetic, file};
use super::support::vectors::{cases, unhex};
use crate::error::ErrorCode;
use crate::meta::{DataFileMeta, SimpleStats};
use crate::scan::{FileSet, Split};
use crate::types::BinaryView;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn row(row: BinaryView<'_>) -> Value {
    json!({"arity": row.len(), "hex": hex(row.bytes())})
}

fn stats(stats: &SimpleStats) -> Value {
    let stats = stats.view().unwrap();
    let null_counts = stats.null_counts().unwrap();
    json!({"min_values": row(stats.min), "max_values": row(stats.max), "null_counts": null_counts})
}

fn listed_file(file: &DataFileMeta) -> Value {
    json!({
        "file_name": file.file_name,
        "file_size": file.file_size,
        "row_count": file.row_count,
        "min_key": row(file.min_key.view()),
        "max_key": row(file.max_key.view()),
        "key_stats": stats(&file.key_stats),
        "value_stats": stats(&file.value_stats),
        "min_sequence_number": file.min_sequence_number,
        "max_sequence_number": file.max_sequence_number,
        "schema_id": file.schema_id,
        "level": file.level,
        "extra_files": file.extra_files,
        "creation_time": file.creation_time,
        "delete_row_count": file.delete_row_count,
        "embedded_file_index": file.embedded_index.as_deref().map(hex),
        "file_source": file.file_source.map(|source| format!("{source:?}").to_uppercase()),
        "value_stats_cols": file.value_stats_cols,
        "external_path": file.external_path,
        "first_row_id": file.first_row_id,
        "write_cols": file.write_cols,
        "write_cols_sequences": file.write_cols_sequences,
    })
}

fn files(set: &FileSet) -> Value {
    set.files.iter().map(|file| listed_file(file)).collect()
}

fn deletions(set: &FileSet) -> Value {
    let Some(list) = &set.deletion_files else { return Value::Null };
    let listed = list.iter().map(|file| {
        let file = file.as_ref()?;
        let (path, offset, length) = (&file.path, file.offset, file.length);
        Some(json!({"path": path, "offset": offset, "length": length, "cardinality": file.cardinality}))
    });
    listed.collect()
}

/// As the vectors list a split.
fn listed(split: &Split) -> Value {
    match split {
        Split::Data(split) => json!({
            "kind": "data",
            "snapshot_id": split.snapshot_id,
            "partition": row(split.partition.view()),
            "bucket": split.bucket,
            "bucket_path": split.bucket_path,
            "total_buckets": split.total_buckets,
            "data_files": files(&split.data),
            "deletion_files": deletions(&split.data),
            "is_streaming": split.is_streaming,
            "raw_convertible": split.raw_convertible,
        }),
        Split::Diff(split) => json!({
            "kind": "incremental",
            "snapshot_id": split.snapshot_id,
            "partition": row(split.partition.view()),
            "bucket": split.bucket,
            "total_buckets": split.total_buckets,
            "before_files": files(&split.before),
            "before_deletion_files": deletions(&split.before),
            "after_files": files(&split.after),
            "after_deletion_files": deletions(&split.after),
            "is_streaming": split.is_streaming,
        }),
    }
}

/// `None` for a kind that is recognised and refused.
fn decode(case: &Value, bytes: &[u8]) -> Option<Split> {
    let kind = case["decoded"]["kind"].as_str().unwrap();
    if let "data" | "incremental" = kind {
        let split = Split::deserialize(bytes).unwrap();
        assert_eq!(listed(&split), case["decoded"]);
        return Some(split);
    }
    let error = Split::deserialize(bytes).unwrap_err();
    assert_eq!(error.code(), ErrorCode::Unsupported);
    assert!(error.to_string().contains(kind.split('_').next().unwrap()), "{kind}: {error}");
    None
}

#[test]
fn current_splits_decode_as_listed_and_encode_to_the_same_bytes() {
    for case in cases("splits.json") {
        let bytes = unhex(&case["hex"]);
        if let Some(split) = decode(&case, &bytes) {
            assert_eq!(hex(&split.serialize(0, case["format"] == "split").unwrap()), hex(&bytes));
        }
    }
}

#[test]
fn the_splits_of_every_java_release_decode() {
    for case in cases("java-compatibility.json") {
        let bytes = match case["format"].as_str().unwrap() {
            "data_split" => unhex(&case["payload_hex"]),
            "split" => {
                let vectors = conformance_dir().unwrap().join("vectors");
                std::fs::read(vectors.join(case["file"].as_str().unwrap())).unwrap()
            }
            _ => continue,
        };
        if let (Some(split), Some(version @ 8..)) =
            (decode(&case, &bytes), case["version"].as_i64())
        {
            assert_eq!(hex(&split.serialize(version as i32, false).unwrap()), hex(&bytes));
        }
    }
}

#[test]
fn damaged_bytes_and_unknown_versions_are_errors() {
    let table = Synthetic::keyed(&[]);
    table.append([file("a").keys(1, 5), file("b").keys(2, 9)]);
    let split = &table.plan(&[], None).splits[0];
    let bytes = split.serialize(0, false).unwrap();
    assert_eq!(Split::deserialize(&bytes).unwrap(), *split);
    for length in 0..bytes.len() {
        assert_eq!(Split::deserialize(&bytes[..length]).unwrap_err().code(), ErrorCode::Corrupt);
    }
    for (position, flipped) in (0..bytes.len()).flat_map(|at| [(at, 0x7f), (at, 0xff)]) {
        let mut damaged = bytes.clone();
        damaged[position] ^= flipped;
        if let Err(error) = Split::deserialize(&damaged) {
            assert!(matches!(error.code(), ErrorCode::Corrupt | ErrorCode::Unsupported), "{error}");
        }
    }
    let future = [&bytes[..11], &[10], &bytes[12..]].concat();
    assert_eq!(Split::deserialize(&future).unwrap_err().to_string(), "split version 10");
    assert_eq!(split.serialize(7, false).unwrap_err().code(), ErrorCode::Unsupported);
}
