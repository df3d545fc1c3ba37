//! Descriptors, sidecars and blob files, against Java's bytes.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::support::local_io;
use super::support::table::column_of;
use super::support::vectors::{cases, hex, items, unhex};
use crate::blob::{
    BlobColumn, BlobFile, BlobFileWriter, Descriptor, DescriptorColumn, PackReferences,
    PayloadFetcher, PayloadSource, is_view,
};
use crate::error::{ErrorCode, Result};
use crate::options::{RawOptions, TableOptions};
use crate::types::{Batch, DataField, DataType, Datum, TypeKind, datum_at};

fn references(list: &Value) -> PackReferences {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let pair = |pack: &Value| (text(&pack["storage_root_id"]), text(&pack["relative_path"]));
    PackReferences(items(list).iter().map(pair).collect())
}

#[test]
fn sidecars_are_javas() {
    for case in cases("blobrefs.json") {
        let (bytes, name) = (unhex(&case["hex"]), &case["name"]);
        let parsed = PackReferences::parse(&bytes);
        if case["decoded"].is_array() {
            assert_eq!(parsed.unwrap(), references(&case["decoded"]), "{name}");
            assert_eq!(references(&case["input"]).to_bytes().unwrap(), bytes, "{name}");
        } else {
            assert_eq!(parsed.unwrap_err().code(), ErrorCode::Corrupt, "{name}");
        }
    }
}

#[test]
fn a_sidecar_with_a_good_checksum_is_still_checked() {
    let sealed = |count: i32, rest: &[u8]| {
        let body = [&[1][..], &count.to_be_bytes(), rest].concat();
        [&b"PBLR"[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
    };
    assert_eq!(hex(&PackReferences::default().to_bytes().unwrap()), "50424c520100000000fb42dead");
    let good = sealed(1, b"\0\x01d\0\x01p");
    assert_eq!(PackReferences::parse(&good).unwrap().0, [("d".into(), "p".into())].into());
    let mut damaged = vec![
        sealed(i32::MAX, b""),
        sealed(-1, b""),
        sealed(0, b"x"),
        sealed(1, b"\0\x01d\0\x03a/b"),
        sealed(1, b"\0\x01d\xff\xffp"),
        // A high surrogate before a letter, and a low one alone.
        sealed(1, b"\0\x01d\0\x04\xed\xa0\xbdp"),
        sealed(1, b"\0\x01d\0\x03\xed\xb8\x80"),
    ];
    damaged.extend((0..good.len()).map(|length| good[..length].to_vec()));
    for bytes in damaged {
        assert_eq!(PackReferences::parse(&bytes).unwrap_err().code(), ErrorCode::Corrupt);
    }
}

#[test]
fn descriptors_are_javas() {
    for case in cases("blob-descriptors.json") {
        let (bytes, name) = (unhex(&case["hex"]), case["name"].as_str().unwrap());
        assert_eq!(Descriptor::is_announced_by(&bytes), case["recognized_as_descriptor"], "{name}");
        assert_eq!(is_view(&bytes), case["kind"] == "view", "{name}");
        let Ok(parsed @ Descriptor { uri, offset, length }) = Descriptor::parse(&bytes) else {
            assert!(case["decoded"]["uri"].is_null(), "{name}");
            continue;
        };
        assert_eq!(json!({"uri": uri, "offset": offset, "length": length}), case["decoded"]);
        if name.starts_with("version 2") {
            assert_eq!(parsed.to_bytes(), bytes, "{name}");
        }
    }
}

fn options() -> TableOptions {
    TableOptions::parse(RawOptions::default()).unwrap()
}

/// Which rows are placeholders, the descriptors, and the payloads.
fn read_file(path: &str, kind: &TypeKind) -> Result<(Vec<bool>, ArrayRef, ArrayRef)> {
    let (io, mut column) = (local_io(), DescriptorColumn::new(kind));
    let file = BlobFile::open(io.open(path, None)?)?;
    let rows = file.rows() as usize;
    (0..rows).try_for_each(|row| column.push(&file, row))?;
    let descriptors = column.finish()?;
    let field = DataField::new(0, "v", kind.clone().nullable());
    let fetcher = PayloadFetcher::new(&[field], &options().blob)?.unwrap();
    let mut batch = fetcher.fetch_whole(&io, Batch { columns: vec![descriptors.clone()], rows })?;
    let placeholders = (0..rows).map(|row| file.defers_to_older_file(row)).collect();
    Ok((placeholders, descriptors, batch.columns.remove(0)))
}

fn write_file(path: &str, kind: &TypeKind, placeholders: &[bool], payloads: &ArrayRef) -> Vec<u8> {
    let (io, column) = (local_io(), BlobColumn::new(payloads).unwrap());
    let mut source = PayloadSource::new(&io, &options().blob);
    let mut writer = BlobFileWriter::create(&io, path).unwrap();
    for (row, is_placeholder) in placeholders.iter().enumerate() {
        match is_placeholder {
            true => writer.add_placeholder(),
            false => writer.add_row(kind, &column, row, &mut source).unwrap(),
        }
    }
    writer.finish().unwrap();
    std::fs::read(path).unwrap()
}

/// In the form of the vectors.
fn listed(kind: &TypeKind, descriptors: &dyn Array, payloads: &dyn Array, row: usize) -> Value {
    let all = |descriptors: &dyn Array, payloads: &dyn Array| -> Value {
        (0..payloads.len()).map(|at| listed(&TypeKind::Blob, descriptors, payloads, at)).collect()
    };
    match kind {
        _ if payloads.is_null(row) => Value::Null,
        TypeKind::Array(_) => {
            all(&descriptors.as_list::<i32>().value(row), &payloads.as_list::<i32>().value(row))
        }
        TypeKind::Map(key, _) => {
            let (stored, entries) = (descriptors.as_map().value(row), payloads.as_map().value(row));
            let key = |at| match datum_at(entries.column(0), at).unwrap() {
                Datum::Bool(flag) => json!(flag),
                Datum::Int(number) => json!(number),
                Datum::Bytes(bytes) if !key.kind.is_text() => json!(hex(&bytes)),
                other => json!(crate::types::text::format_value(&other, &key.kind).unwrap()),
            };
            let keys: Value = (0..entries.len()).map(key).collect();
            json!({"keys": keys, "values": all(stored.column(1), entries.column(1))})
        }
        _ => {
            let blob = Descriptor::parse(descriptors.as_binary::<i64>().value(row)).unwrap();
            let data = hex(payloads.as_binary::<i64>().value(row));
            json!({"offset": blob.offset, "length": blob.length, "data": data})
        }
    }
}

#[test]
fn blob_files_are_javas() {
    for case in cases("blob-files.json") {
        let (directory, bytes) = (TempDir::new().unwrap(), unhex(&case["hex"]));
        let [theirs, ours] =
            ["a", "b"].map(|name| format!("{}/{name}", directory.path().display()));
        let kind = case["type"].as_str().unwrap().parse::<DataType>().unwrap().kind;
        std::fs::write(&theirs, &bytes).unwrap();
        let (placeholders, descriptors, payloads) = read_file(&theirs, &kind).unwrap();
        let row = |row: usize| match placeholders[row] {
            true => json!("placeholder"),
            false => listed(&kind, &descriptors, &payloads, row),
        };
        assert_eq!((0..payloads.len()).map(row).collect::<Value>(), case["decoded"]);
        assert_eq!(write_file(&ours, &kind, &placeholders, &payloads), bytes, "{}", case["name"]);
    }
}

#[test]
fn a_damaged_blob_file_is_an_error_and_no_panic() {
    let directory = TempDir::new().unwrap();
    let path = format!("{}/file", directory.path().display());
    let kind = "MAP<STRING, BLOB>".parse::<DataType>().unwrap().kind;
    let rows = column_of(&kind, &[&json!([["k", "value"], ["n", null]]), &Value::Null]);
    let good = write_file(&path, &kind, &[false, false], &rows);
    assert_eq!(&read_file(&path, &kind).unwrap().2, &rows);
    let outcome = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        read_file(&path, &kind).err().map(|error| error.code())
    };
    for place in 0..good.len() {
        let mut flipped = good.clone();
        flipped[place] ^= 0xff;
        // As in Java, payloads are read by range and without their checksums.
        assert!(matches!(outcome(&flipped), None | Some(ErrorCode::Corrupt)), "{place}");
        assert_eq!(outcome(&good[..place]), Some(ErrorCode::Corrupt), "{place}");
    }
}
