//! What releases have stored in formats that are the library's own, and so in no test against Java.
//!
//! The files in `tests/data/released` are never edited or written anew: users hold such bytes. If a
//! test here fails, mend the code. A new layout gets a new version, and new files beside these.
//! What can be used with a whole table is in the archives there, which `test_released.py` opens.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::support::sources::{files_below, root};
use super::support::synthetic::{file, int_row};
use super::support::table::TestTable;
use super::support::vectors::{hex, unhex};
use crate::commit::message_bytes::decode_committable;
use crate::compact::{CompactTask, Work};
use crate::meta::{
    CommitMessage, DeletionJournal, DeletionVectorMeta, IndexFileMeta, OffsetRange, Offsets,
    POSTPONE_BUCKET, Position, PreparedRange, SnapshotMark, Stamp, TagSummary, serial_of,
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

/// It was made on top of [`mark`].
const STAMPED_FILE: &str = "data-00000007-abcd-80ef-8001-020304fedc00-3.parquet";

fn mark() -> SnapshotMark {
    SnapshotMark::new(7, 0xab_cdef)
}

#[test]
fn file_names_checkpoints_and_summaries_of_tags_keep_their_marks() {
    let stamp = Stamp::of(STAMPED_FILE).unwrap();
    assert_eq!((stamp.basis, stamp.columns), (mark(), 0xfedc));

    let checkpoint = released("v2/checkpoint.json");
    assert_eq!(Position::from_json(checkpoint.as_bytes()).unwrap(), Position::after(mark()));
    assert_eq!(Position::after(mark()).to_json().unwrap(), checkpoint);

    let summary = released("v2/tags.summary");
    let [tag]: [TagSummary; 1] = serde_json::from_str(&summary).unwrap();
    assert_eq!((&*tag.name, tag.snapshot), ("2024-01-02", mark()));
    assert_eq!(tag.expires_at, Some(1_700_000_000_000));
    assert_eq!(serde_json::to_string(&[tag]).unwrap(), summary);
}

#[test]
fn a_hint_of_offsets_is_read_and_written() {
    let table = TestTable::new("k INT", &[]);
    let (io, paths) = (table.store().io(), table.store().paths());
    let hint = released("v2/offsets.hint");
    put(paths.root(), "metadata/offsets.hint", &hint);
    assert!(Offsets::read_hint(io, paths, 6).unwrap().0.is_empty());
    let offsets = Offsets::read_hint(io, paths, 7).unwrap();
    assert_eq!(offsets.0, [((partition("19724", "Zürich/Nord"), 1), 5_000_000_000)].into());

    offsets.write_hint(io, paths, 7).unwrap();
    let written = fs::read_to_string(Path::new(paths.root()).join("metadata/offsets.hint"));
    assert_eq!(written.unwrap(), hint);
}

#[test]
fn a_note_of_files_that_were_being_deleted_is_read_and_written() {
    let table = TestTable::new("k INT", &[]);
    let journal = DeletionJournal::new(table.store().io().clone(), table.table.location());
    let (names, note) = ([STAMPED_FILE, "data-of-java.orc"], released("v2/deleting.json"));
    let read_note = || Ok(fs::read_to_string(&files_below(journal.directory().into())[0])?);
    assert_eq!(journal.while_noted(names.into_iter(), read_note).unwrap(), note);

    put(journal.directory(), "3f0c9a52-6d1e-4b7a-9c55-0e8f2d4b6a17", &note);
    assert_eq!(journal.serials().unwrap(), names.map(|name| serial_of(name).to_owned()).into());
}
