//! Updates whose new values are several times the limit, and come in no order.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow_select::take::take_record_batch;

use super::allocator::{alone, measure};
use super::{CACHE_BYTES, limited_to, open};
use crate::runtime::Metric;
use crate::table::{CommitContext, ReadContext, ScanContext, WriteContext};
use crate::tests::support::edits::find;
use crate::tests::support::table::TestTable;

const ROWS: i64 = 12_000;
const LIMIT: usize = 8 << 20;

fn text_of(key: i64) -> String {
    format!("{key:08}").repeat(256)
}

fn check(options: &[(&str, &str)]) {
    alone(|| {
        let stored = TestTable::new(
            "k BIGINT, s STRING",
            &[&[("file.compression", "none")], options].concat(),
        );
        for keys in [0..ROWS / 2, ROWS / 2..ROWS] {
            let keys: ArrayRef = Arc::new(Int64Array::from_iter_values(keys));
            let nulls = Arc::new(StringArray::new_null(keys.len()));
            stored
                .write_batch(&RecordBatch::try_from_iter([("k", keys), ("s", nulls)]).unwrap())
                .unwrap();
        }
        let found = find(&stored.table, None).unwrap();
        let mut order: Vec<u32> = (0..ROWS as u32).collect();
        fastrand::Rng::with_seed(1).shuffle(&mut order);
        let (table, scope) = open(stored.table.location(), limited_to(LIMIT), &[]);
        let usage = measure(|| {
            let mut edit = WriteContext::new(table.clone()).new_edit(found.snapshot_id).unwrap();
            for rows in order.chunks(100) {
                let addresses =
                    take_record_batch(&found.addresses, &UInt32Array::from(rows.to_vec())).unwrap();
                let keys = addresses.column(0).as_primitive::<Int64Type>().values();
                let moved: ArrayRef =
                    Arc::new(Int64Array::from_iter_values(keys.iter().map(|k| k + 1)));
                let texts =
                    Arc::new(StringArray::from_iter_values(keys.iter().map(|k| text_of(k + 1))));
                edit.update(
                    &addresses,
                    &RecordBatch::try_from_iter([("k", moved), ("s", texts)]).unwrap(),
                )
                .unwrap();
            }
            let messages = edit.prepare_commit().unwrap().into();
            CommitContext::new(table.clone())
                .new_commit()
                .unwrap()
                .apply(i64::MAX, &messages)
                .unwrap();
        });
        assert!(usage.peak <= LIMIT + LIMIT / 4 + 2 * CACHE_BYTES, "{}", usage.peak);
        assert!(scope.metric(Metric::BytesSpilled) as usize > 2 * LIMIT);
        assert_eq!(scope.metric(Metric::MemoryReserved), 0);

        let plan = ScanContext::new(stored.table.clone())
            .new_scan()
            .unwrap()
            .next_plan()
            .unwrap()
            .unwrap();
        let mut keys = Vec::new();
        for batch in ReadContext::new(stored.table.clone())
            .new_read()
            .unwrap()
            .read_splits(plan.splits)
            .unwrap()
        {
            let columns = batch.unwrap().columns;
            for (key, text) in columns[0]
                .as_primitive::<Int64Type>()
                .values()
                .iter()
                .zip(columns[1].as_string::<i32>())
            {
                assert_eq!(text, Some(&*text_of(*key)));
                keys.push(*key);
            }
        }
        keys.sort_unstable();
        assert_eq!(keys, Vec::from_iter(1..=ROWS));
    });
}

#[test]
fn an_append_table() {
    check(&[]);
}

#[test]
fn data_evolution() {
    check(&[("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")]);
}

#[test]
fn keys_that_all_move() {
    check(&[("primary-key", "k"), ("bucket", "2")]);
}
