//! Serialized splits against Java's bytes.

use serde_json::{Value, json};

use super::support::conformance_dir;
use super::support::synthetic::{Synthetic, file};
use super::support::vectors::{cases, compatibility_cases, hex, listed_file, row, unhex};
use crate::error::ErrorCode;
use crate::scan::{DataSplit, FileSet, RowSelection, Split};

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
        Split::Data(split) if split.selection.is_some() => {
            let mut inner = DataSplit::clone(split);
            let RowSelection { row_ids, ranking, stray_scores } = inner.selection.take().unwrap();
            let hits = ranking.as_ref().map(|ranking| ranking.of_one_query().unwrap());
            let scores = hits.map(|hits| Vec::from_iter(hits.iter().map(|hit| hit.score)));
            let stray = stray_scores
                .map(|all| all.iter().map(|bits| f32::from_bits(*bits as u32)).collect());
            json!({
                "kind": "indexed",
                "split": listed(&Split::Data(inner.into())),
                "row_ranges": Vec::from_iter(row_ids.ranges().iter().map(|ids| [ids.start, ids.end - 1])),
                "scores": scores.or(stray),
            })
        }
        Split::Branch(of) => {
            let is_data = matches!(&of.split, Split::Data(split) if split.selection.is_none());
            let kind = if is_data { "fallback_data" } else { "fallback" };
            json!({"kind": kind, "is_fallback": of.is_fallback, "split": listed(&of.split)})
        }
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
        other => panic!("Java has no {other:?}"),
    }
}

/// `None` for a kind that is recognised and refused.
fn decode(case: &Value, bytes: &[u8]) -> Option<Split> {
    let inner = &case["decoded"]["split"];
    let is_wrapper = case["decoded"]["kind"].as_str().unwrap().starts_with("fallback");
    let kind = if is_wrapper { inner } else { &case["decoded"] }["kind"].as_str().unwrap();
    if let "data" | "incremental" | "indexed" = kind {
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
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_splits_of_every_java_release_decode() {
    for case in compatibility_cases() {
        let bytes = match case["format"].as_str().unwrap() {
            "data_split" => unhex(&case["payload_hex"]),
            "split" => {
                let vectors = conformance_dir().join("vectors");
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
fn version_8_of_a_diff_has_no_number_as_in_java_2_0() {
    let table = Synthetic::keyed(&[]);
    table.append([file("a").keys(1, 5)]);
    table.append([file("b").keys(2, 9)]);
    let diff = [("incremental-between", "1,2"), ("incremental-between-scan-mode", "diff")];
    let split = &table.plan(&diff, None).splits[0];
    let bytes = split.serialize(8, true).unwrap();
    let (frame, rest) = bytes.split_at(16);
    assert_eq!(rest[..8], 2_i64.to_be_bytes(), "the snapshot's id");
    let of_release_1_0_0 = [frame, &1_i32.to_be_bytes(), rest].concat();
    for bytes in [&bytes, &of_release_1_0_0, &split.serialize(9, true).unwrap()] {
        assert_eq!(Split::deserialize(bytes).unwrap(), *split);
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
    assert!(Split::deserialize(&future).unwrap_err().to_string().starts_with("split version 10;"));
    assert_eq!(split.serialize(7, false).unwrap_err().code(), ErrorCode::Unsupported);
}
