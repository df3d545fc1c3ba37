//! The write buffer is bounded over all partitions, and gives way to the scope's limit.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::{ArrayRef, Int32Array, RecordBatch, StringArray};
use serde_json::json;

use super::*;
use crate::runtime::{Metric, Scope, ScopeConfig};
use crate::tests::support::faults::FaultyFileSystem;

const COLUMNS: &str = "k INT, p INT, v STRING";
const BATCHES: i32 = 40;
const BATCH_ROWS: i32 = 500;

/// Each batch overlaps the one before by half its keys. Together they are about 2 MB.
fn batches(partitions: i32) -> impl Iterator<Item = RecordBatch> {
    (0..BATCHES).map(move |number| {
        let keys = (0..BATCH_ROWS).map(|row| number * BATCH_ROWS / 2 + row * 7 % BATCH_ROWS);
        let texts = keys.clone().map(|_| format!("{number:>90}"));
        RecordBatch::try_from_iter([
            (
                "p",
                Arc::new(keys.clone().map(|key| key % partitions).collect::<Int32Array>())
                    as ArrayRef,
            ),
            ("k", Arc::new(keys.collect::<Int32Array>())),
            ("v", Arc::new(StringArray::from_iter_values(texts))),
        ])
        .unwrap()
    })
}

fn scoped(store: &FileStore, memory_limit: Option<u64>) -> (Arc<FileStore>, Arc<Scope>) {
    let scope = Arc::new(Scope::new(ScopeConfig { memory_limit, ..ScopeConfig::default() }));
    (store.with_io(store.io().with_scope(scope.clone())), scope)
}

fn write_all(store: &Arc<FileStore>, partitions: i32) -> Vec<CommitMessage> {
    let mut writer = writer_on(store);
    batches(partitions).for_each(|batch| writer.write(&batch).unwrap());
    finish(writer)
}

fn newest_rows(partitions: i64) -> Value {
    let (batches, step) = (i64::from(BATCHES), i64::from(BATCH_ROWS) / 2);
    let text = |k: i64| format!("{:>90}", (k / step).min(batches - 1));
    rows_of((batches + 1) * step, |k| json!([k, k % partitions, text(k)]))
}

#[test]
fn many_partitions_share_one_buffer_and_get_one_file_each() {
    let small = [("partition", "p"), ("write-buffer-size", "256 kb")];
    let keyed = keyed(COLUMNS, &[&small[..], &[("primary-key", "k,p")]].concat());
    for table in [keyed, TestTable::new(COLUMNS, &small)] {
        let (storage, open) = (FaultyFileSystem::default(), Arc::new(AtomicUsize::new(0)));
        storage.set_rule(move |call| {
            match call.verb {
                "create" => assert_eq!(open.fetch_add(1, Relaxed), 0),
                "finish" => assert_eq!(open.fetch_sub(1, Relaxed), 1),
                _ => {}
            }
            None
        });
        let (store, scope) = scoped(&table.store().with_io(storage.io()), None);
        let messages = write_all(&store, 60);
        assert_eq!(new_files(&messages).len(), 60);
        assert!(scope.metric(Metric::BytesSpilled) > 1 << 20);
        assert!(
            scope.metric(Metric::MemoryPeak) < 600 << 10,
            "{}",
            scope.metric(Metric::MemoryPeak)
        );
        assert_eq!(scope.metric(Metric::MemoryReserved), 0);
        table.commit(&messages).unwrap();
        if table.store().has_primary_key() {
            assert_eq!(table.rows(), newest_rows(60));
        } else {
            assert_eq!(table.rows().as_array().unwrap().len() as i32, BATCHES * BATCH_ROWS);
        }
    }
}

#[test]
fn any_number_of_buckets_spill_to_four_files_that_close_with_their_last_runs() {
    let folder = tempfile::tempdir().unwrap();
    let spills = folder.path().canonicalize().unwrap();
    let directory = ("spill.directory", spills.to_str().unwrap());
    let table = keyed(COLUMNS, &[("bucket", "12"), ("write-buffer-size", "256 kb"), directory]);
    let (storage, open) = (FaultyFileSystem::default(), Arc::new(Mutex::new(Vec::new())));
    let (watched, seen) = (spills.clone(), open.clone());
    storage.set_rule(move |call| {
        seen.lock().unwrap().extend((call.verb == "finish").then(|| open_files_below(&watched)));
        None
    });
    let mut writer = writer_on(&table.store().with_io(storage.io()));
    batches(1).for_each(|batch| writer.write(&batch).unwrap());
    assert_eq!(open_files_below(&spills), 4);
    table.commit(&finish(writer)).unwrap();
    assert_eq!(*open.lock().unwrap(), [4, 4, 4, 4, 4, 4, 4, 4, 3, 2, 1, 0]);
    assert_eq!(table.rows(), newest_rows(1));
}

#[test]
fn a_buffer_that_may_not_spill_makes_more_files() {
    for (limit, may_spill) in [
        (("write-buffer-spillable", "false"), false),
        (("write-buffer-spill.max-disk-size", "500 kb"), true),
        (("local-sort.max-num-file-handles", "3"), true),
    ] {
        let table = keyed(COLUMNS, &[("write-buffer-size", "256 kb"), limit]);
        let (store, scope) = scoped(table.store(), None);
        let messages = write_all(&store, 1);
        assert!(new_files(&messages).len() > 2, "{limit:?}");
        assert_eq!(scope.metric(Metric::BytesSpilled) > 0, may_spill);
        table.commit(&messages).unwrap();
        assert_eq!(table.rows(), newest_rows(1));
    }
}

#[test]
fn a_writer_spills_or_flushes_before_it_passes_the_scopes_limit() {
    for table in [keyed(COLUMNS, &[]), TestTable::new(COLUMNS, &[])] {
        // Files end early, since their footers would not fit.
        assert!(!write_all(&scoped(table.store(), Some(300 << 10)).0, 1).is_empty());
        let messages = write_all(&scoped(table.store(), Some(1500 << 10)).0, 1);
        assert_eq!(new_files(&messages).len(), 1);
        table.commit(&messages).unwrap();
        assert!(!table.store().has_primary_key() || table.rows() == newest_rows(1));

        let mut starved = writer_on(&scoped(table.store(), Some(1000)).0);
        assert_refused(starved.write(&batches(1).next().unwrap()), ErrorCode::MemoryLimit, "1000");
    }
}

#[test]
fn appended_rows_keep_their_order_from_open_files_into_spills() {
    let options =
        [("partition", "p"), ("write-buffer-size", "20 kb"), ("write-max-writers-to-spill", "2")];
    let table = TestTable::new("k INT, p INT", &options);
    let mut writer = writer(&table);
    let row = |k: i64| json!([k, k % (1 + k / 1500)]);
    for start in (0..6000).step_by(20) {
        writer.write(&table.batch(&rows_of(20, |k| row(start + k)))).unwrap();
    }
    let messages = finish(writer);
    assert_eq!(new_files(&messages).len(), 4);
    for message in &messages {
        let bucket = crate::read::BucketFiles::new(table.store().clone(), &message.partition, 0);
        let batches =
            bucket.unwrap().rows(&message.data.new_files[0], &table.store().schema().fields, None);
        let keys = batches.flat_map(|batch| {
            crate::types::native_values::<i32>(&batch.unwrap().1.columns[0]).to_vec()
        });
        assert!(keys.is_sorted());
    }
    table.commit(&messages).unwrap();
    assert_eq!(table.rows(), rows_of(6000, row));
}
