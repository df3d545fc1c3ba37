//! Merges that are out of the ordinary: of very many runs, of racing writers, and large ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array, RecordBatch};
use serde_json::{Value, json};

use super::support::table::TestTable;
use crate::runtime::Metric;
use crate::table::{ReadContext, ScanContext, WriteContext};
use crate::types::native_values;

#[test]
fn runs_above_the_threshold_merge_through_a_temporary_file() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];
    let sum = [("merge-engine", "aggregation"), ("fields.v.aggregate-function", "sum")];
    for is_sum in [false, true] {
        let table = TestTable::new(
            "k INT, v INT",
            &[&options[..], if is_sum { &sum[..] } else { &[] }].concat(),
        );
        let (mut model, mut random) = (BTreeMap::new(), fastrand::Rng::with_seed(5));
        for run in 1..=8 {
            let keys = (0..9000).filter(|_| random.u8(..100) < [1, 50][run % 2]);
            table.write(Value::from_iter(keys.map(|key| {
                let value = model.entry(key).or_insert(0);
                *value = if is_sum { *value + run } else { run };
                json!([key, run])
            })));
        }
        let expected = Value::from_iter(model.iter().map(|row| json!([row.0, row.1])));
        let spilled = || table.store().env().scope().metric(Metric::BytesSpilled);
        assert_eq!((table.rows(), spilled()), (expected.clone(), 0));
        assert_eq!(table.with(&[("sort-spill-threshold", "7")]).rows(), expected);
        assert!(spilled() > 0);
    }
}

#[test]
fn rows_of_racing_writers_rank_by_their_commits() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];
    let table = TestTable::new("k INT, v STRING", &options);
    let first = table.prepare(json!([[1, "a"], [2, "a"], [3, "a"], [4, "a"]])).unwrap();
    let second = table.prepare(json!([[4, "b"], [5, "b"], [1, "b"]])).unwrap();
    table.commit(&first).unwrap();
    table.commit(&second).unwrap();
    table.write(json!([[2, "c"]]));
    assert_eq!(table.rows(), json!([[1, "b"], [2, "c"], [3, "a"], [4, "b"], [5, "b"]]));
}

#[test]
fn one_large_merge_is_divided_among_threads() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];
    let table = TestTable::new("k INT, v INT", &options);
    let run = |step: usize, value: i32| {
        let keys = Int32Array::from_iter_values((0..300_000).step_by(step));
        let values = Int32Array::from_value(value, keys.len());
        let columns = [("k", Arc::new(keys) as ArrayRef), ("v", Arc::new(values))];
        let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
        writer.write(&RecordBatch::try_from_iter(columns).unwrap()).unwrap();
        table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
    };
    run(2, 1);
    run(3, 2);
    let plan = ScanContext::new(table.table.clone()).new_scan().unwrap().next_plan().unwrap();
    let read = ReadContext::new(table.table.clone()).new_read().unwrap();
    let mut rows = Vec::new();
    for batch in read.read_splits(plan.unwrap().splits).unwrap() {
        let columns = batch.unwrap().columns;
        let [keys, values] = [0, 1].map(|at| native_values::<i32>(&columns[at]));
        rows.extend(keys.iter().copied().zip(values.iter().copied()));
    }
    rows.sort_unstable();
    let newest = |key: i32| [(3, 2), (2, 1)].into_iter().find(|(step, _)| key % step == 0);
    assert!(rows.into_iter().eq((0..300_000).filter_map(|key| Some((key, newest(key)?.1)))));
    // Each range opens both files.
    let (env, opened) = (table.store().env(), Metric::FilesRead);
    assert_eq!(env.scope().metric(opened), if env.threads() > 1 { 5 } else { 2 });
}
