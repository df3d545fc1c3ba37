//! `scan.ignore-lost-files` and `scan.ignore-corrupt-files`.

use std::fs;

use serde_json::{Value, json};

use super::support::table::TestTable;
use crate::error::ErrorCode::{self, Corrupt, NotFound};
use crate::table::ScanContext;

const LOST: (&str, &str) = ("scan.ignore-lost-files", "true");
const CORRUPT: (&str, &str) = ("scan.ignore-corrupt-files", "true");

fn files(table: &TestTable, directory: &str) -> Vec<String> {
    let directory = format!("{}/{directory}", table.table.location());
    let listed = super::support::local_io().list(&directory).unwrap().into_iter();
    listed.filter(|file| !file.is_dir).map(|file| format!("{directory}/{}", file.name)).collect()
}

/// Writes the rows, and gives the path of their file.
fn write_file(table: &TestTable, directory: &str, rows: Value) -> String {
    let before = files(table, directory);
    table.write(rows);
    files(table, directory).into_iter().find(|file| !before.contains(file)).unwrap()
}

fn read(table: &TestTable, options: &[(&str, &str)]) -> Result<Value, ErrorCode> {
    table.with(options).select(None).map_err(|error| error.code())
}

#[test]
fn each_option_skips_only_its_kind_of_damage() {
    let keyed = [("primary-key", "k"), ("bucket", "1")];
    let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let formats = ["parquet", "avro"].into_iter().chain(cfg!(feature = "orc").then_some("orc"));
    for format in formats {
        for kind in [&[][..], &keyed, &evolving] {
            let options = [kind, &[("file.format", format)]].concat();
            let table = TestTable::new("k INT, v STRING", &options);
            table.write(json!([[1, "a"], [3, "c"]]));
            let file = write_file(&table, "bucket-0", json!([[1, "new"], [2, "b"]]));
            let rest = Ok(json!([[1, "a"], [3, "c"]]));

            fs::write(&file, "cut").unwrap();
            assert_eq!(read(&table, &[LOST]), Err(Corrupt), "{options:?}");
            assert_eq!(read(&table, &[CORRUPT]), rest, "{options:?}");
            fs::remove_file(&file).unwrap();
            assert_eq!(read(&table, &[CORRUPT]), Err(NotFound), "{options:?}");
            assert_eq!(read(&table, &[LOST]), rest, "{options:?}");
        }
    }
}

#[test]
fn a_merge_goes_on_past_a_column_that_does_not_decode() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("file.compression", "none")];
    let table = TestTable::new("k INT, v STRING", &options);
    table.write(json!([[1, "a"], [3, "c"]]));
    let file = write_file(&table, "bucket-0", json!([[1, "new"], [2, "marked"]]));
    let mut bytes = fs::read(&file).unwrap();
    let length_and_text = b"\x06\0\0\0marked";
    let at = bytes.windows(10).position(|window| window == length_and_text).unwrap();
    bytes[at + 2] = 0x7f;
    fs::write(&file, bytes).unwrap();
    assert_eq!(read(&table, &[]), Err(Corrupt));
    assert_eq!(read(&table, &[CORRUPT]), Ok(json!([[1, "a"], [3, "c"]])));
}

#[test]
fn a_format_table_skips_files_too() {
    let table = TestTable::new("k INT", &[("type", "format-table"), ("file.format", "csv")]);
    table.write(json!([[1]]));
    let file = write_file(&table, ".", json!([[2]]));
    let plan = ScanContext::new(table.table.clone()).new_scan().unwrap().next_plan().unwrap();
    fs::write(&file, "x\n").unwrap();
    assert_eq!(read(&table, &[LOST]), Err(Corrupt));
    assert_eq!(read(&table, &[CORRUPT]), Ok(json!([[1]])));

    fs::remove_file(&file).unwrap();
    let read = crate::table::ReadContext::new(table.with(&[LOST]).table).new_read().unwrap();
    let batches = read.read_splits(plan.unwrap().splits).unwrap();
    assert_eq!(batches.map(|batch| batch.unwrap().rows).sum::<usize>(), 1);
}

#[test]
fn deletion_vectors_and_compaction_skip_nothing() {
    let options = [("primary-key", "k"), ("bucket", "1"), LOST, CORRUPT];
    let table = TestTable::new("k INT, v INT", &options);
    table.write(json!([[1, 1], [3, 3]]));
    fs::remove_file(write_file(&table, "bucket-0", json!([[2, 2]]))).unwrap();
    let compacting = table.with(&[("full-compaction.delta-commits", "1")]);
    assert_eq!(compacting.prepare(json!([[2, 4]])).unwrap_err().code(), NotFound);

    let options = [&options[..], &[("deletion-vectors.enabled", "true")]].concat();
    let table = TestTable::new("k INT, v INT", &options);
    table.write((0..2000).map(|k| json!([k, k * 7919 % 10_007])).collect());
    fs::remove_file(write_file(&table, "index", json!([[1, 0]]))).unwrap();
    assert_eq!(read(&table, &[]), Err(NotFound));
}
