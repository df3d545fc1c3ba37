//! A damaged payload is CORRUPT, however it is read.

use serde_json::json;

use super::support::blobs::{
    AS_DESCRIPTOR, EVERY_SHAPE, batch_of_values, descriptor, files_ending,
};
use super::support::table::TestTable;
use crate::blob::{BlobRange, Descriptor};
use crate::error::{ErrorCode, Result};
use crate::table::CompactContext;

type Pairs = [(&'static str, &'static str); 2];

const APPEND: Pairs = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
const KEYED: Pairs = [("primary-key", "k"), ("bucket", "1")];

fn assert_corrupt<T>(outcome: Result<T>) {
    assert_eq!(outcome.err().map(|error| error.code()), Some(ErrorCode::Corrupt));
}

fn first_descriptor(table: &TestTable, column: &str) -> Vec<u8> {
    table.with(&[AS_DESCRIPTOR]).blobs_of(column).unwrap().remove(0)
}

/// Zeroes the payload from its second byte on, for `length` bytes.
fn damage(stored: &[u8], length: usize) {
    let Descriptor { uri, offset, .. } = Descriptor::parse(stored).unwrap();
    let mut bytes = std::fs::read(uri).unwrap();
    bytes[offset as usize + 1..][..length].fill(0);
    std::fs::write(uri, bytes).unwrap();
}

#[test]
fn no_flipped_bit_changes_a_value() {
    for options in [APPEND, KEYED] {
        let table = TestTable::new(EVERY_SHAPE, &options);
        let rows =
            json!([[1, "one", ["a", null, ""], [["key", "value"]]], [2, "", ["b"], [["k", "v"]]]]);
        table.write(rows.clone());
        for (path, intact) in files_ending(table.table.location(), ".blob") {
            for place in 0..intact.len() {
                let mut damaged = intact.clone();
                damaged[place] ^= 1 << (place % 7);
                std::fs::write(&path, damaged).unwrap();
                match table.select(None) {
                    Ok(read) => assert_eq!(read, rows, "byte {place} of {path}"),
                    Err(error) => assert_eq!(error.code(), ErrorCode::Corrupt, "{error}"),
                }
            }
            std::fs::write(&path, intact).unwrap();
        }
    }
}

#[test]
fn a_pass_over_a_blob_in_pieces_ends_with_its_checksum() {
    // The longer damage wipes the record's end out too.
    for (options, length) in [(APPEND, 1), (APPEND, 17), (KEYED, 1), (KEYED, 17)] {
        let table = TestTable::new("k INT, v BLOB", &options);
        table.write(json!([[1, "abcdef"]]));
        let stored = first_descriptor(&table, "v");
        let pass = || {
            let blob = BlobRange::open(table.store().io(), Descriptor::parse(&stored)?)?;
            [0, 4]
                .into_iter()
                .map(|offset| blob.read_at(offset, &mut [0; 4]))
                .sum::<Result<usize>>()
        };
        assert_eq!(pass().unwrap(), 6);
        damage(&stored, length);
        assert_corrupt(pass());
        assert_corrupt(table.select(None));
    }
}

#[test]
fn a_copy_does_not_give_damage_a_new_checksum() {
    for column in ["v", "a", "m"] {
        let table =
            TestTable::new(EVERY_SHAPE, &APPEND).with(&[("blob-compaction.enabled", "true")]);
        (0..2).for_each(|k| table.write(json!([[k, "one", ["two", "three"], [["k", "four"]]]])));
        damage(&first_descriptor(&table, column), 1);
        let mut compaction = CompactContext::new(table.table.clone());
        compaction.settings.full = true;
        assert_corrupt(compaction.apply(&|_| Ok(())));
    }
}

#[test]
fn a_users_file_may_have_the_same_suffix_and_a_descriptor_may_name_a_part() {
    let source = TestTable::new("k INT, v BLOB", &KEYED);
    source.write(json!([[1, "abcdef"]]));
    let (stored, own) =
        (first_descriptor(&source, "v"), format!("{}/own.blob", source.table.location()));
    let Descriptor { uri, offset, .. } = Descriptor::parse(&stored).unwrap();
    std::fs::write(&own, "no records").unwrap();
    let table = TestTable::new("k INT, v BLOB", &KEYED);
    let values = [descriptor(&own, 0, -1), descriptor(uri, offset + 1, 2)];
    table.with(&[AS_DESCRIPTOR]).write_batch(&batch_of_values(&values)).unwrap();
    assert_eq!(table.rows(), json!([[0, "no records"], [1, "bc"]]));
}
