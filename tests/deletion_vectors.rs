//! Deletion vectors against the index files that Java writes.

use serde_json::Value;

use super::support::local_io;
use super::support::vectors::{cases, items, unhex};
use crate::error::{ErrorCode, Result};
use crate::index::DeletionVector;
use crate::meta::{DeletionFile, DeletionVectorMeta};

fn read(path: &str, place: &DeletionVectorMeta) -> Result<DeletionVector> {
    let DeletionVectorMeta { offset, length, cardinality, .. } = *place;
    DeletionVector::read(
        &local_io(),
        &DeletionFile { path: path.into(), offset, length, cardinality },
    )
}

fn vector_of(positions: impl IntoIterator<Item = u64>) -> DeletionVector {
    let mut vector = DeletionVector::default();
    vector.extend(positions);
    vector
}

fn listed(entry: &Value) -> (DeletionVectorMeta, DeletionVector) {
    let number = |value: &Value| value.as_u64().unwrap();
    let run = |run: &Value| (number(&run[0])..=number(&run[1])).step_by(number(&run[2]) as usize);
    let place = DeletionVectorMeta {
        data_file_name: "data".into(),
        offset: number(&entry["offset"]),
        length: number(&entry["length"]),
        cardinality: Some(number(&entry["cardinality"])),
    };
    (place, vector_of(items(&entry["positions"]).iter().flat_map(run)))
}

#[test]
fn java_vectors_are_read_and_written_byte_for_byte() {
    for case in cases("deletion-vectors.json") {
        let directory = tempfile::tempdir().unwrap();
        let path = |name| directory.path().join(name).to_str().unwrap().to_owned();
        let (java, entries) = (unhex(&case["hex"]), items(&case["decoded"]["vectors"]));
        std::fs::write(path("java"), &java).unwrap();
        let (places, vectors): (Vec<_>, Vec<_>) = entries.iter().map(listed).unzip();
        for (place, vector) in places.iter().zip(&vectors) {
            assert_eq!(read(&path("java"), place).unwrap(), *vector, "{}", case["name"]);
        }
        let (named, wide) =
            (vectors.iter().map(|vector| ("data", vector)), entries[0]["bits"] == 64);
        let meta = DeletionVector::write_file(&local_io(), &path("ours"), named, wide).unwrap();
        assert!(std::fs::read(path("ours")).unwrap() == java, "{}", case["name"]);
        assert_eq!((meta.file_size, meta.deletion_vectors), (java.len() as u64, Some(places)));
    }
}

#[test]
fn any_damage_to_a_vector_is_corrupt_and_names_the_file() {
    let directory = tempfile::tempdir().unwrap();
    let vector = vector_of([1, 5, 70_000]);
    for wide in [false, true] {
        let path = format!("{}/index-{wide}", directory.path().display());
        let meta =
            DeletionVector::write_file(&local_io(), &path, [("data", &vector)], wide).unwrap();
        let (place, bytes) = (&meta.deletion_vectors.unwrap()[0], std::fs::read(&path).unwrap());
        assert_eq!(read(&path, place).unwrap(), vector);
        for position in 1..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[position] ^= 0x40;
            for damaged in [&flipped, &bytes[..position]] {
                std::fs::write(&path, damaged).unwrap();
                let error = read(&path, place).unwrap_err();
                assert_eq!(error.code(), ErrorCode::Corrupt, "{error}");
                assert!(error.to_string().contains(&path), "{error}");
            }
        }
    }
}

#[test]
fn the_narrow_form_refuses_a_position_that_it_cannot_hold() {
    let directory = tempfile::tempdir().unwrap();
    let path = format!("{}/index", directory.path().display());
    let vectors = [("data", &vector_of([1 << 31]))];
    let error = DeletionVector::write_file(&local_io(), &path, vectors, false).unwrap_err();
    assert!(error.to_string().contains("deletion-vectors.bitmap64"), "{error}");
}

#[test]
fn survivors_are_the_rows_of_a_range_that_are_not_deleted() {
    let deleted = [0, 3, 65_535, 65_536, 200_000, (1 << 32) - 1, 1 << 32, (3 << 32) + 1];
    let vector = vector_of(deleted);
    for start in deleted.iter().flat_map(|at| [at.saturating_sub(3), *at, at + 1, at + (1 << 32)]) {
        let expected: Vec<bool> = (start..start + 3).map(|row| !deleted.contains(&row)).collect();
        let found = vector.survivors(start..start + 3).map(|mask| mask.iter().collect::<Vec<_>>());
        assert_eq!(found, expected.contains(&false).then_some(expected), "{start}");
    }
}
