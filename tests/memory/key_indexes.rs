//! Indexes of keys that are larger than the limit.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use serde_json::json;

use super::allocator::{alone, measure};
use super::limits::faults_of;
use crate::table::{CommitContext, ReadContext, ScanContext, Table, WriteContext};
use crate::tests::support::table::TestTable;

const KEYS: i64 = 300_000;
const LIMIT: usize = 4 << 20;

/// One commit, with a batch for each range of keys.
fn upsert(table: &Arc<dyn Table>, partition: i64, batches: impl IntoIterator<Item = Range<i64>>) {
    let mut writer = WriteContext::new(table.clone()).new_write().unwrap();
    for keys in batches {
        let keys = Int64Array::from_iter_values(keys);
        let partitions: ArrayRef = Arc::new(Int64Array::from_value(partition, keys.len()));
        let columns = [("k", Arc::new(keys) as ArrayRef), ("p", partitions)];
        writer.write(&RecordBatch::try_from_iter(columns).unwrap()).unwrap();
    }
    let messages = writer.prepare_commit(i64::MAX).unwrap();
    CommitContext::new(table.clone())
        .new_commit()
        .unwrap()
        .apply(i64::MAX, &messages.into())
        .unwrap();
}

/// The number of rows, and the sum of `p`.
fn totals(table: &Arc<dyn Table>) -> (i64, i64) {
    let plan = ScanContext::new(table.clone()).new_scan().unwrap().next_plan().unwrap().unwrap();
    let batches = ReadContext::new(table.clone()).new_read().unwrap().read_splits(plan.splits);
    batches.unwrap().map(Result::unwrap).fold((0, 0), |(rows, sum), batch| {
        let values = batch.columns[1].as_primitive::<Int64Type>().values();
        (rows + batch.rows as i64, sum + values.iter().sum::<i64>())
    })
}

fn check(options: &[(&str, &str)]) {
    alone(|| {
        let usual = [
            ("primary-key", "k"),
            ("bucket", "-1"),
            ("dynamic-bucket.target-row-num", "40000"),
            ("write-only", "true"),
        ];
        let stored = TestTable::new("k BIGINT, p BIGINT", &[&usual, options].concat());
        let path = stored.table.location();
        let spread = |step, rows| (0..KEYS).step_by(step).map(move |first| first..first + rows);
        let mut faults = faults_of("load", path, LIMIT, |table| {
            upsert(table, 0, spread(5000, 5000).chain(spread(5000, 10)))
        });
        assert_eq!(totals(&stored.table), (KEYS, 0));
        faults.extend(faults_of("one batch", path, LIMIT, |table| {
            upsert(table, 1, std::iter::once(KEYS - 500..KEYS + 500))
        }));
        assert_eq!(totals(&stored.table), (KEYS + 500, 1000));
        // The first batches are looked for, and then all keys are indexed.
        faults.extend(faults_of("many batches", path, LIMIT, |table| {
            upsert(table, 2, spread(30_000, 100).chain(spread(30_000, 200)))
        }));
        assert_eq!(totals(&stored.table), (KEYS + 500, 1000 + 2 * 2000));
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

#[test]
fn dynamic_buckets() {
    check(&[]);
}

#[test]
fn keys_across_partitions() {
    check(&[("partition", "p")]);
}

#[test]
fn a_deleted_key_is_bound_to_no_partition() {
    for (engine, option) in [
        ("partial-update", "partial-update.remove-record-on-delete"),
        ("aggregation", "aggregation.remove-record-on-delete"),
    ] {
        let options = [
            ("primary-key", "k"),
            ("partition", "p"),
            ("bucket", "-1"),
            ("merge-engine", engine),
            (option, "true"),
            ("rowkind.field", "op"),
        ];
        let table = TestTable::new("k STRING, p INT, op STRING", &options);
        let [short, long] = ["a", "a key that is longer than its id"];
        table.write(json!([[short, 1, "+I"], [long, 1, "+I"], ["stays", 1, "+I"]]));
        table.write(json!([
            [short, 1, "-D"],
            [long, 3, "-D"],
            [short, 2, "+I"],
            [long, 2, "+I"],
            ["stays", 2, "+I"]
        ]));
        let expected =
            vec![json!([short, 2, "+I"]), json!([long, 2, "+I"]), json!(["stays", 1, "+I"])];
        assert_eq!(table.rows(), crate::tests::support::table::sorted(expected), "{engine}");
    }
}

#[test]
fn a_batch_for_each_partition_costs_in_proportion() {
    alone(|| {
        for buckets in ["1", "-1"] {
            let [few, many] = [30, 300].map(|count| {
                let options = [("primary-key", "k,p"), ("partition", "p"), ("bucket", buckets)];
                let table = TestTable::new("k INT, p INT", &options);
                table.write((0..count).map(|p| json!([1, p])).collect());
                let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
                let usage = measure(|| {
                    (0..count).for_each(|p| writer.write(&table.batch(&json!([[1, p]]))).unwrap())
                });
                let messages = writer.prepare_commit(i64::MAX).unwrap();
                assert!(messages.iter().all(|it| it.data.new_files[0].min_sequence_number == 1));
                usage.total
            });
            assert!(many < 13 * few, "{few} and {many} bytes");
        }
    });
}
