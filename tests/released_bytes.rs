//! What releases have stored in formats that are the library's own, and so in no test against Java.
//!
//! The files in `tests/data/released` are never edited or written anew: users hold such bytes. If a
//! test here fails, mend the code. A new layout gets a new version, and new files beside these.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::support::sources::root;
use super::support::synthetic::{file, int_row};
use super::support::table::TestTable;
use super::support::vectors::{hex, unhex};
use crate::commit::message_bytes::decode_committable;
use crate::compact::{CompactTask, Work};
use crate::meta::{
    CommitMessage, DeletionVectorMeta, IndexFileMeta, OffsetRange, POSTPONE_BUCKET, PreparedRange,
};
use crate::scan::{BranchSplit, FormatSplit, ListingSplit, PlainFile, Split};
use crate::table::committed_offset;

fn released(name: &str) -> String {
    fs::read_to_string(root().join("tests/data/released").join(name)).unwrap()
}

fn released_bytes(name: &str) -> Vec<u8> {
    unhex(&released(&format!("{name}.hex")).replace('\n', "").into())
}

fn put(directory: &str, name: &str, content: &str) {
    let path = Path::new(directory).join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Of a table partitioned by `day DATE, city STRING`. Directories spell 2024-01-02 as 19724.
fn partition(day: &str, city: &str) -> BTreeMap<String, String> {
    [("day".into(), day.into()), ("city".into(), city.into())].into()
}

#[test]
fn a_snapshot_leads_to_its_real_time_offsets() {
    let options = [("partition", "day,city"), ("bucket", "2"), ("bucket-key", "k")];
    let table = TestTable::new("day DATE, city STRING, k INT", &options);
    let store = table.store();
    put(store.paths().root(), "snapshot/snapshot-1", &released("v1/snapshot-1"));
    let offsets = format!("v1/{OFFSETS_FILE}");
    put(store.paths().root(), &format!("metadata/{OFFSETS_FILE}"), &released(&offsets));

    let offset = |city, bucket| committed_offset(store, &partition("2024-01-02", city), bucket);
    assert_eq!(offset("Zürich/Nord", 0).unwrap(), Some(16));
    assert_eq!(offset("Zürich/Nord", 1).unwrap(), None);
    assert_eq!(offset("__DEFAULT_PARTITION__", 1).unwrap(), Some(5_000_000_000));
}

const OFFSETS_FILE: &str = "a8c2ec3c-33ab-45f1-8790-0eb9e90b7ba2.offsets";

#[test]
fn a_committable_keeps_its_real_time_progress() {
    let (identifier, committable) =
        decode_committable(&released_bytes("v1/committable-real-time"), 5).unwrap();
    assert_eq!((identifier, committable.watermark), (42, Some(1_700_000_000_000)));
    assert_eq!(committable.messages, [bucket_with_deletions()]);
    assert_eq!(committable.prepared_ranges().unwrap(), progress());
}

fn progress() -> Vec<PreparedRange> {
    let prepared = |bucket, start, end, awaits_previous, after_snapshot| PreparedRange {
        range: OffsetRange { partition: partition("19724", "Zürich/Nord"), bucket, start, end },
        awaits_previous,
        after_snapshot,
    };
    vec![prepared(0, 16, 20, true, 7), prepared(1, 0, 5_000_000_000, false, 0)]
}

fn bucket_with_deletions() -> CommitMessage {
    let mut message = CommitMessage::new(int_row(&[7]), 3, Some(4));
    message.check_from_snapshot = Some(12);
    message.data.new_files = vec![file("data-a.parquet").keys(1, 5).values(2, 3).level(5).file];
    message.data.new_index_files = vec![IndexFileMeta {
        index_type: "DELETION_VECTORS".into(),
        file_name: "index-a".into(),
        file_size: 33,
        row_count: 1,
        deletion_vectors: Some(vec![DeletionVectorMeta {
            data_file_name: "data-a.parquet".into(),
            offset: 1,
            length: 24,
            cardinality: Some(2),
        }]),
        ..IndexFileMeta::default()
    }];
    message
}

#[test]
fn compaction_tasks_of_version_1_are_read_and_written() {
    let mut postponed = CommitMessage::new(int_row(&[]), POSTPONE_BUCKET, Some(8));
    postponed.data.new_files = vec![file("data-b.avro").keys(2, 9).file];
    for (name, input, full, table) in [
        ("v1/task-full", bucket_with_deletions(), true, "s3://lake/db.db/città"),
        ("v1/task-postponed", postponed, false, "/lake/db.db/t/branch/branch-b"),
    ] {
        let task =
            CompactTask { work: Work::Compact { full }, inputs: vec![input], table: table.into() };
        let bytes = released_bytes(name);
        assert_eq!(CompactTask::deserialize(&bytes).unwrap(), task, "{name}");
        assert_eq!(hex(&task.serialize(1).unwrap()), hex(&bytes), "{name}");
    }
}

#[test]
fn splits_of_listings_and_format_tables_are_read_and_written() {
    let listing = |table: &str, snapshot_id| {
        Split::Listing(Arc::new(ListingSplit { table: table.into(), snapshot_id, digest: None }))
    };
    let files = vec![
        PlainFile { path: "/lake/db.db/t/p=7/città-🌍.csv".into(), size: 5_000_000_000 },
        PlainFile { path: "/lake/db.db/t/p=7/b.csv.gz".into(), size: 20 },
    ];
    let of_fallback = BranchSplit { split: listing("files", Some(12)), is_fallback: true };
    for (name, split) in [
        ("v1/split-1001-files", listing("files", Some(12))),
        ("v1/split-1001-schemas", listing("schemas", None)),
        ("v1/split-1001-fallback", Split::Branch(of_fallback.into())),
        ("v1/split-1002", Split::Format(FormatSplit { partition: int_row(&[7]), files }.into())),
    ] {
        let bytes = released_bytes(name);
        assert_eq!(Split::deserialize(&bytes).unwrap(), split, "{name}");
        assert_eq!(hex(&split.serialize(9, false).unwrap()), hex(&bytes), "{name}");
    }
}

/// The bytes are Java's, but the hidden name of a file that awaits its commit is ours.
#[test]
fn a_format_table_commits_the_files_that_a_release_staged() {
    let options = [("type", "format-table"), ("file.format", "csv"), ("partition", "p")];
    let table = TestTable::new("k INT, p STRING", &options);
    let (_, committable) =
        decode_committable(&released_bytes("v1/committable-format-table"), 5).unwrap();
    let name = &committable.messages[0].data.new_files[0].file_name;
    put(table.table.location(), &format!("p=a/{name}"), "4\n5\n");
    assert_eq!(table.rows(), json!([]));
    table.commit(&committable.messages).unwrap();
    assert_eq!(table.rows(), json!([[4, "a"], [5, "a"]]));
}
