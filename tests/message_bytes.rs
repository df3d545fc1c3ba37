//! Serialized commit messages against Java's bytes.

use std::sync::Arc;

use serde_json::{Value, json};

use super::support::conformance_dir;
use super::support::synthetic::file;
use super::support::vectors::{cases, compatibility_cases, hex, listed_file, row, unhex};
use crate::commit::Committable;
use crate::commit::message_bytes::{
    decode, decode_committable, decode_list, encode, encode_committable, encode_list,
};
use crate::error::ErrorCode;
use crate::meta::{CommitMessage, DataFileMeta, DeletionVectorMeta, Increment, IndexFileMeta};

fn listed_index(file: &IndexFileMeta) -> Value {
    let vector = |vector: &DeletionVectorMeta| {
        json!({
            "data_file_name": vector.data_file_name,
            "offset": vector.offset,
            "length": vector.length,
            "cardinality": vector.cardinality,
        })
    };
    json!({
        "index_type": file.index_type,
        "file_name": file.file_name,
        "file_size": file.file_size,
        "row_count": file.row_count,
        "dv_ranges": file.deletion_vectors.as_ref().map(|all| all.iter().map(vector).collect::<Value>()),
        "external_path": file.external_path,
        "global_index": file.global_index.as_ref().map(|index| json!({
            "row_range_start": index.row_range_start,
            "row_range_end": index.row_range_end,
            "index_field_id": index.index_field_id,
            "extra_field_ids": index.extra_field_ids,
            "index_meta": index.index_meta.as_deref().map(hex),
            "source_meta": index.source_meta.as_deref().map(hex),
        })),
    })
}

fn listed_increment(increment: &Increment, new: &str, deleted: &str) -> Value {
    let files =
        |files: &[Arc<DataFileMeta>]| files.iter().map(|f| listed_file(f)).collect::<Value>();
    let indexes = |files: &[IndexFileMeta]| files.iter().map(listed_index).collect::<Value>();
    json!({
        new: files(&increment.new_files),
        deleted: files(&increment.deleted_files),
        "changelog_files": files(&increment.changelog_files),
        "new_index_files": indexes(&increment.new_index_files),
        "deleted_index_files": indexes(&increment.deleted_index_files),
    })
}

fn listed_message(message: &CommitMessage) -> Value {
    json!({
        "partition": row(message.partition.view()),
        "bucket": message.bucket,
        "total_buckets": message.total_buckets,
        "data": listed_increment(&message.data, "new_files", "deleted_files"),
        "compact": listed_increment(&message.compact, "after", "before"),
    })
}

fn decode_as_listed(case: &Value, bytes: &[u8]) -> (i64, Committable) {
    let version = case["version"].as_i64().unwrap() as i32;
    let (identifier, committable) = decode_committable(bytes, version).unwrap();
    let listed = json!({
        "identifier": identifier,
        "watermark": committable.watermark,
        "properties": committable.properties,
        "messages": committable.messages.iter().map(listed_message).collect::<Value>(),
    });
    assert_eq!(listed, case["decoded"], "{}", case["file"]);
    (identifier, committable)
}

#[test]
fn current_messages_decode_as_listed_and_encode_to_the_same_bytes() {
    for case in cases("commit-messages.json") {
        let bytes = unhex(&case["hex"]);
        if case["format"] == "committable" {
            let (identifier, committable) = decode_as_listed(&case, &bytes);
            assert_eq!(
                hex(&encode_committable(identifier, &committable, 13).unwrap()),
                hex(&bytes)
            );
            continue;
        }
        let mut message = decode(&bytes, 13).unwrap();
        assert_eq!(listed_message(&message), case["decoded"]);
        assert_eq!(hex(&encode(&message, 13).unwrap()), hex(&bytes));
        assert_eq!(encode(&message, 14).unwrap(), [&bytes[..], &[0]].concat());
        message.check_from_snapshot = Some(258);
        let newest = [&bytes[..], &[1, 0, 0, 0, 0, 0, 0, 1, 2]].concat();
        assert_eq!(encode(&message, 0).unwrap(), newest);
        assert_eq!(decode(&newest, 14).unwrap(), message);
    }
}

#[test]
#[ignore = "needs the corpus that `make conformance` reads"]
fn corpus_committables_of_every_java_release_decode() {
    for case in compatibility_cases().iter().filter(|c| c["format"] == "committable") {
        let name = case["file"].as_str().unwrap();
        let bytes = std::fs::read(conformance_dir().join("vectors").join(name)).unwrap();
        let (identifier, committable) = decode_as_listed(case, &bytes);
        if name.ends_with("-v10") {
            // Only the offsets of a log system, which we do not keep, come before the messages.
            assert!(bytes.ends_with(&encode_list(&committable.messages, 10).unwrap()), "{name}");
        }
        for version in [11, 13].into_iter().filter(|v| name.ends_with(&format!("v{v}-v5"))) {
            let encoded = encode_committable(identifier, &committable, version).unwrap();
            assert_eq!(hex(&encoded), hex(&bytes), "{name}");
        }
    }
}

#[test]
fn damaged_bytes_and_unknown_versions_are_errors() {
    let entry = file("a").keys(1, 5).values(2, 3);
    let mut message = CommitMessage::new(entry.partition, 3, Some(4));
    message.data.new_files.push(entry.file);
    let vector =
        DeletionVectorMeta { data_file_name: "a".into(), offset: 1, length: 9, cardinality: None };
    let deletion_vectors = Some(vec![vector]);
    message.compact.new_index_files.push(IndexFileMeta { deletion_vectors, ..Default::default() });
    let messages = [message];

    for version in 10..=14 {
        assert_eq!(
            decode_list(&encode_list(&messages, version).unwrap(), version).unwrap(),
            messages
        );
    }
    let bytes = encode_list(&messages, 14).unwrap();
    assert_eq!(decode_list(&bytes, 13).unwrap_err().code(), ErrorCode::Corrupt);
    for length in 0..bytes.len() {
        assert_eq!(decode_list(&bytes[..length], 14).unwrap_err().code(), ErrorCode::Corrupt);
    }
    for (position, flipped) in (0..bytes.len()).flat_map(|at| [(at, 0x7f), (at, 0xff)]) {
        let mut damaged = bytes.clone();
        damaged[position] ^= flipped;
        if let Err(error) = decode_list(&damaged, 14) {
            assert!(matches!(error.code(), ErrorCode::Corrupt | ErrorCode::Unsupported), "{error}");
        }
    }
    for error in [decode_list(&bytes, 15).unwrap_err(), encode_list(&messages, 15).unwrap_err()] {
        assert_eq!(error.code(), ErrorCode::Unsupported);
        assert!(error.to_string().contains("version 15"), "{error}");
    }
    assert_eq!(encode_list(&messages, 9).unwrap_err().code(), ErrorCode::Unsupported);
}

#[test]
fn bytes_of_another_version_are_said_to_be() {
    let entry = file("data-0123456789.parquet").keys(1, 5).values(2, 3);
    let mut message = CommitMessage::new(entry.partition, 3, Some(4));
    message.data.new_files.push(entry.file);
    for (version, release) in [(10, "10 (Java 1.3)"), (11, "11 (Java 1.4)"), (12, "12 (Java 2.0)")]
    {
        for wrong in [0, 13] {
            let error = decode(&encode(&message, version).unwrap(), wrong).unwrap_err().to_string();
            assert!(error.contains("another version") && error.contains(release), "{error}");
        }
    }
    let committable = Committable { messages: vec![message], ..Committable::default() };
    let of_1_3 = encode_committable(7, &committable, 10).unwrap();
    assert_eq!(decode_committable(&of_1_3, 4).unwrap().1.messages, committable.messages);
    let error = decode_committable(&of_1_3, 0).unwrap_err().to_string();
    assert!(error.contains("seems to be of version 4"), "{error}");
}
