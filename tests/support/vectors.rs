//! Reading the byte vectors that Java produced.

use std::path::Path;

use serde_json::{Value, json};

use super::conformance_dir;
use crate::meta::{DataFileMeta, SimpleStats};
use crate::types::BinaryView;

pub(crate) fn cases(name: &str) -> Vec<Value> {
    cases_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/java").join(name))
}

/// Of Apache's own test files, which only the corpus has.
pub(crate) fn compatibility_cases() -> Vec<Value> {
    cases_in(&conformance_dir().join("vectors/java-compatibility.json"))
}

fn cases_in(file: &Path) -> Vec<Value> {
    let cases: Vec<Value> = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert!(!cases.is_empty(), "{}", file.display());
    cases
}

pub(crate) fn unhex(text: &Value) -> Vec<u8> {
    let byte = |pair| u8::from_str_radix(str::from_utf8(pair).unwrap(), 16).unwrap();
    text.as_str().unwrap().as_bytes().chunks(2).map(byte).collect()
}

pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn row(row: BinaryView<'_>) -> Value {
    json!({"arity": row.len(), "hex": hex(row.bytes())})
}

fn stats(stats: &SimpleStats) -> Value {
    let stats = stats.view().unwrap();
    let null_counts = stats.null_counts().unwrap();
    json!({"min_values": row(stats.min), "max_values": row(stats.max), "null_counts": null_counts})
}

pub(crate) fn listed_file(file: &DataFileMeta) -> Value {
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
