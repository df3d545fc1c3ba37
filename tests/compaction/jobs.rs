//! What compaction does to each kind of table, and how jobs fail.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Options;
use crate::compact::CompactTask;
use crate::error::{Error, ErrorCode};
use crate::index::DeletionVector;
use crate::meta::{CommitMessage, ManifestEntry, TableSchema};
use crate::predicate::{Filter, Literal, Operator};
use crate::read::BucketFiles;
use crate::tests::support::faults::{Fault, FaultyFileSystem};
use crate::tests::support::now_millis;
use crate::tests::support::table::{TestTable, row_at};
use crate::types::{DataField, TypeKind};

const WRITE_ONLY: (&str, &str) = ("write-only", "true");

fn keyed(options: Options<'_>) -> TestTable {
    TestTable::new("k INT, v INT", &[&[("primary-key", "k"), ("bucket", "1")], options].concat())
}

fn rows(keys: impl IntoIterator<Item = i64>, value: i64) -> Value {
    keys.into_iter().map(|key| json!([key, value])).collect()
}

fn levels(table: &TestTable) -> Vec<i32> {
    let mut levels: Vec<i32> = table.live_entries().iter().map(|entry| entry.file.level).collect();
    levels.sort();
    levels
}

fn names(table: &TestTable) -> BTreeSet<String> {
    table.live_entries().iter().map(|entry| entry.file.file_name.clone()).collect()
}

#[test]
fn a_writer_keeps_runs_few_unless_it_is_write_only() {
    let (compacting, write_only) = (keyed(&[]), keyed(&[WRITE_ONLY]));
    for commit in 0..12 {
        compacting.write(rows(0..10, commit));
        write_only.write(rows(0..10, commit));
        assert!(levels(&compacting).len() <= 5);
    }
    assert_eq!(levels(&write_only), [0; 12]);
    write_only.compact_here(false).unwrap();
    assert_eq!((levels(&write_only), write_only.rows()), (vec![5], rows(0..10, 11)));
    assert_eq!(write_only.compact_here(true).unwrap(), None);
}

#[test]
fn large_files_that_overlap_nothing_move_up_without_being_rewritten() {
    let table = keyed(&[WRITE_ONLY, ("compaction.small-file-ratio", "0")]);
    table.write(rows(0..5, 0));
    table.write(rows(5..9, 0));
    let written = names(&table);
    table.compact_here(true).unwrap();
    assert_eq!((levels(&table), names(&table)), (vec![5, 5], written.clone()));
    table.with(&[("compaction.force-rewrite-all-files", "true")]).compact_here(true).unwrap();
    assert!(names(&table).is_disjoint(&written));
    assert_eq!(table.rows(), rows(0..9, 0));
}

#[test]
fn a_read_does_not_count_a_looked_up_row_twice() {
    let sum = [("merge-engine", "aggregation"), ("fields.v.aggregate-function", "sum")];
    let table = keyed(&[sum[0], sum[1], ("changelog-producer", "lookup")]);
    table.write(rows(0..3000, 1));
    table.write(rows([0], 10));
    table.with(&[WRITE_ONLY]).write(rows([0], 100));
    assert_eq!((levels(&table), &table.rows()[0]), (vec![0, 4, 5], &json!([0, 111])));
}

#[test]
fn old_records_expire() {
    let expiry = [("record-level.expire-time", "1 d"), ("record-level.time-field", "v")];
    let (table, now) = (keyed(&expiry), now_millis() / 1000);
    table.write(json!([[1, now - 100_000], [2, now - 80_000], [3, null]]));
    table.compact_here(true).unwrap();
    assert_eq!(table.rows(), json!([[2, now - 80_000], [3, null]]));
    assert_eq!(table.compact_here(true).unwrap(), None);
    table.with(&[("record-level.expire-time", "1 h")]).compact_here(true).unwrap();
    assert_eq!(table.rows(), json!([[3, null]]));
}

#[test]
fn a_bucketed_append_table_keeps_its_order() {
    let table = TestTable::new("k INT, v INT", &[("bucket", "1"), ("bucket-key", "k")]);
    (0..11).rev().for_each(|key| table.write(rows([key], 0)));
    assert_eq!(names(&table).len(), 3);
    table.compact_by_tasks(true);
    let [entry] = &table.live_entries()[..] else { panic!("more than one file is left") };
    let fields = &table.store().schema().fields;
    let bucket = BucketFiles::new(table.store().clone(), &entry.partition, 0).unwrap();
    let (_, batch) = bucket.rows(&entry.file, fields, None).next().unwrap().unwrap();
    let stored: Value = (0..batch.rows).map(|row| row_at(fields, &batch.columns, row)).collect();
    assert_eq!(stored, rows((0..11).rev(), 0));
    table.assert_no_file_is_lost_or_left();
}

/// Deletes the first rows of some files, with one index file.
pub(super) fn delete_rows(table: &TestTable, name: &str, deletions: &[(&ManifestEntry, u64)]) {
    let (store, first) = (table.store(), deletions[0].0);
    let vector = |(_, count): &(_, u64)| {
        let mut vector = DeletionVector::default();
        vector.insert_range(0..*count);
        vector
    };
    let vectors: Vec<DeletionVector> = deletions.iter().map(vector).collect();
    let files = deletions.iter().map(|(entry, _)| entry.file.file_name.as_str());
    let path = format!("{}/index/{name}", store.paths().root());
    let index = DeletionVector::write_file(store.io(), &path, files.zip(&vectors), false).unwrap();
    let mut message =
        CommitMessage::new(first.partition.clone(), first.bucket, Some(first.total_buckets));
    message.data.new_index_files.push(index);
    table.commit(&[message]).unwrap();
}

#[test]
fn append_files_lose_their_deleted_rows_and_others_keep_their_vectors() {
    let options = [("deletion-vectors.enabled", "true"), ("compaction.small-file-ratio", "0")];
    let table = TestTable::new("k INT, v INT", &options);
    (0..3).for_each(|file| table.write(rows(10 * file..10 * file + 10, 0)));
    let mut files = table.live_entries();
    files.sort_by_key(|entry| entry.file.creation_time);
    delete_rows(&table, "index-a", &[(&files[0], 5), (&files[1], 1)]);
    delete_rows(&table, "index-b", &[(&files[2], 2)]);
    let expected = table.rows();
    assert_eq!(expected.as_array().unwrap().len(), 22);
    table.compact_by_tasks(false);
    assert_eq!((table.rows(), table.stored_rows()), (expected.clone(), 25));
    table.compact_by_tasks(true);
    assert_eq!((table.rows(), table.stored_rows()), (expected, 22));
    let snapshot = table.store().snapshots().latest().unwrap().unwrap();
    assert!(table.store().manifests().index_entries(&snapshot).unwrap().is_empty());
    table.assert_no_file_is_lost_or_left();
}

#[test]
fn small_files_are_merged_in_the_chosen_partitions_once_there_are_enough() {
    let table = TestTable::new("k INT, v INT", &[("partition", "v")]);
    (0..4).for_each(|key| table.write(json!([[key, 1], [key, 2]])));
    assert_eq!(table.compact_here(false).unwrap(), None);
    table.write(json!([[4, 1], [4, 2]]));
    let (expected, mut job) = (table.rows(), table.compaction(false));
    let only = |column: &str| {
        Filter::leaf(Operator::Equal, vec![column.into()], vec![Literal::Int(2)]).ok()
    };
    job.settings.partition_filter = only("v");
    job.apply(&|_| Ok(())).unwrap();
    assert_eq!((names(&table).len(), table.rows()), (6, expected));
    job.settings.partition_filter = only("k");
    assert_eq!(job.plan().unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn postponed_rows_get_buckets_in_the_order_of_their_writing() {
    for producer in ["none", "input", "lookup"] {
        let table = keyed(&[
            ("bucket", "-2"),
            ("postpone.target-row-num-per-bucket", "20"),
            ("changelog-producer", producer),
        ]);
        (0..4).for_each(|commit| table.write(rows(0..12, commit)));
        table.write(json!([["-D", 0, null]]));
        assert_eq!(table.rows(), json!([]));
        table.compact_by_tasks(false);
        assert_eq!(table.rows(), rows(1..12, 3));
        table.write(rows([11], 3));
        table.compact_here(true).unwrap();
        let place = |entry: &ManifestEntry| (entry.bucket, entry.total_buckets, entry.file.level);
        let places: BTreeSet<_> = table.live_entries().iter().map(place).collect();
        assert_eq!(places, [(0, 3, 5), (1, 3, 5), (2, 3, 5)].into());
        assert_eq!((table.rows(), table.stored_rows()), (rows(1..12, 3), 11));
        table.assert_no_file_is_lost_or_left();
    }
}

fn three_buckets_to_compact() -> TestTable {
    let table = keyed(&[("bucket", "3"), WRITE_ONLY]);
    (0..2).for_each(|commit| table.write(rows(0..30, commit)));
    table
}

#[test]
fn progress_is_reported_and_can_stop_the_job() {
    let table = three_buckets_to_compact();
    let stop = |done: u64| if done == 2 { Err(Error::cancelled("enough")) } else { Ok(()) };
    let stopped = table.compaction(true).apply(&|progress| stop(progress.tasks_done));
    assert_eq!((stopped.unwrap_err().code(), levels(&table)), (ErrorCode::Cancelled, vec![0; 6]));
    table.assert_no_file_is_lost_or_left();
    let reports = Mutex::new(Vec::new());
    let record = |progress| {
        reports.lock().unwrap().push(progress);
        Ok(())
    };
    assert_eq!(table.compaction(true).apply(&record).unwrap(), Some(3));
    let reports = reports.into_inner().unwrap();
    let tasks: Vec<_> = reports.iter().map(|one| (one.tasks_done, one.tasks_total)).collect();
    assert_eq!(tasks, [(0, 3), (1, 3), (2, 3), (3, 3)]);
    assert!(reports[0].bytes_done == 0 && reports[3].bytes_done == reports[0].bytes_total);
}

#[test]
fn the_loser_of_a_race_conflicts_and_cleans_up() {
    let table = three_buckets_to_compact();
    let lost = table.compaction(true).apply(&|progress| match progress.tasks_done {
        0 => table.compact_here(true).map(drop),
        _ => Ok(()),
    });
    assert_eq!((lost.unwrap_err().code(), table.rows()), (ErrorCode::Conflict, rows(0..30, 1)));
    table.assert_no_file_is_lost_or_left();
}

#[test]
fn a_task_that_fails_at_any_call_leaves_no_file() {
    let table = keyed(&[("deletion-vectors.enabled", "true"), ("changelog-producer", "lookup")]);
    table.write(rows(0..3000, 0));
    (1..3).for_each(|commit| table.with(&[WRITE_ONLY]).write(rows([commit, 9], commit)));
    let task = table.compaction(false).plan().unwrap().remove(0);
    for call in 0.. {
        let storage = FaultyFileSystem::default();
        storage.fail_nth(call, Fault::LoseReply, false);
        match task.run(&table.store().with_io(storage.io())) {
            Err(_) => table.assert_no_file_is_lost_or_left(),
            Ok(messages) => {
                assert!(call > 5 && messages[0].compact.new_index_files.len() == 1);
                table.commit(&messages).unwrap();
                break;
            }
        }
    }
    assert_eq!((table.stored_rows(), &table.rows()[9]), (3003, &json!([9, 2])));
}

#[test]
fn tasks_refuse_damage_other_tables_and_older_columns() {
    let table = three_buckets_to_compact();
    let task = table.compaction(true).plan().unwrap().remove(0);
    let bytes = task.serialize(1).unwrap();
    for length in 0..bytes.len() {
        assert_eq!(
            CompactTask::deserialize(&bytes[..length]).unwrap_err().code(),
            ErrorCode::Corrupt
        );
    }
    assert_eq!(task.serialize(3).unwrap_err().code(), ErrorCode::Unsupported);
    assert_eq!(task.run(keyed(&[]).store()).unwrap_err().code(), ErrorCode::InvalidArgument);

    let mut wider =
        TableSchema { id: 1, highest_field_id: 2, ..(**table.store().schema()).clone() };
    wider.fields.push(DataField::new(2, "w", TypeKind::Int.nullable()));
    table.store().schemas().put_if_absent(&wider).unwrap();
    let mut reloaded = table.clone();
    reloaded.table = Arc::clone(&table.table).switch_to_branch("main").unwrap();
    reloaded.write(json!([[1, 1, 1]]));
    assert_eq!(table.compact_here(true).unwrap_err().code(), ErrorCode::InvalidState);
    reloaded.compact_here(true).unwrap();
    assert_eq!(reloaded.rows()[1], json!([1, 1, 1]));
}

#[test]
fn a_kind_of_compaction_that_we_lack_is_refused_by_name() {
    let key = "lookup.remote-file.enabled";
    let error =
        keyed(&[("force-lookup", "true")]).with(&[(key, "true")]).compact_here(true).unwrap_err();
    assert!(error.code() == ErrorCode::Unsupported && error.to_string().contains(key), "{error}");
}

#[test]
fn expired_partitions_can_be_skipped() {
    let options = [("partition", "day"), ("partition.expiration-time", "7 d"), WRITE_ONLY];
    let table = TestTable::new("k INT, day STRING", &options);
    (0..2).for_each(|key| table.write(json!([[key, "2001-01-01"], [key, "2999-01-01"]])));
    let skipping = table.with(&[("compaction.skip-expired-partitions", "true")]);
    assert_eq!(table.compaction(true).plan().unwrap().len(), 2);
    assert_eq!(skipping.compaction(true).plan().unwrap().len(), 1);
}
