//! Reads that are short of memory take other ways to the same rows.

use std::sync::{Arc, Mutex};

use serde_json::json;

use super::shapes::{Shape, Values};
use super::{limited_to, open, read_and_check};
use crate::error::ErrorCode;
use crate::runtime::{MemoryAccountant, Metric, ScopeConfig};
use crate::table::{CompactContext, ReadContext, ScanContext, Table, WriteContext};
use crate::tests::support::table::TestTable;

const FORMATS: &[&str] = &[
    "parquet",
    "avro",
    #[cfg(feature = "orc")]
    "orc",
];

/// Refuses one request in so many.
struct Moody(Mutex<fastrand::Rng>, u32);

impl MemoryAccountant for Moody {
    fn reserve(&self, _: usize) -> bool {
        self.0.lock().unwrap().u32(..self.1) != 0
    }

    fn release(&self, _: usize) {}
}

#[test]
fn a_refusal_at_any_point_gives_the_right_rows_or_memory_limit() {
    let kinds = [Values::Narrow, Values::Wide(6), Values::Nested, Values::Compressible(300)];
    for (seed, values) in (0..).zip(kinds) {
        for (format, engine) in
            FORMATS.iter().zip(["deduplicate", "partial-update"].iter().cycle().skip(seed as usize))
        {
            let keys = if matches!(values, Values::Nested) { 60 } else { 900 };
            let shape = Shape { values, keys, commits: 5 };
            let options = [
                ("file.format", *format),
                ("merge-engine", engine),
                ("parquet.page.row.count.limit", "50"),
                ("sort-spill-threshold", "3"),
            ];
            let (table, mut successes) = (shape.table(&options), 0);
            for attempt in 0..20 {
                let host = Moody(fastrand::Rng::with_seed(seed * 100 + attempt).into(), 150);
                let config =
                    ScopeConfig { accountant: Some(Arc::new(host)), ..ScopeConfig::default() };
                let (table, scope) = open(table.table.location(), config, &[]);
                match read_and_check(&shape, &table) {
                    Ok(()) => successes += 1,
                    Err(error) => assert_eq!(error.code(), ErrorCode::MemoryLimit, "{error}"),
                }
                assert_eq!(scope.metric(Metric::MemoryReserved), 0);
            }
            assert!(successes > 0, "{values:?} in {format}");
        }
    }
}

#[test]
fn a_file_whose_pages_do_not_fit_together_goes_through_a_temporary_file() {
    let shape = Shape { values: Values::Wide(60), keys: 9000, commits: 2 };
    for format in FORMATS.iter().filter(|format| **format != "avro") {
        let table = shape.table(&[("file.format", format), ("file.compression", "none")]);
        let (table, scope) = open(table.table.location(), limited_to(2 << 20), &[]);
        read_and_check(&shape, &table).unwrap();
        assert!(scope.metric(Metric::BytesSpilled) > 0, "{format}");
    }
}

/// Has so many bytes to give, and does not tell.
struct Frugal(Mutex<usize>);

impl MemoryAccountant for Frugal {
    fn reserve(&self, bytes: usize) -> bool {
        let mut free = self.0.lock().unwrap();
        free.checked_sub(bytes).map(|left| *free = left).is_some()
    }

    fn release(&self, bytes: usize) {
        *self.0.lock().unwrap() += bytes;
    }
}

#[test]
fn a_hosts_account_does_as_well_as_a_limit() {
    let shapes = [
        Shape { values: Values::Wide(40), keys: 6000, commits: 8 },
        Shape { values: Values::Huge(200_000), keys: 60, commits: 12 },
        Shape { values: Values::Compressible(5000), keys: 3000, commits: 3 },
    ];
    for (shape, engine) in shapes.iter().zip(["deduplicate", "partial-update", "deduplicate"]) {
        let stored = shape.table(&[("merge-engine", engine)]);
        let frugal = || {
            let accountant = Some(Arc::new(Frugal((16 << 20).into())) as _);
            open(stored.table.location(), ScopeConfig { accountant, ..ScopeConfig::default() }, &[])
                .0
        };
        read_and_check(shape, &frugal()).unwrap();
        let mut compaction = CompactContext::new(frugal());
        compaction.settings.full = true;
        compaction.apply(&|_| Ok(())).unwrap();
        read_and_check(shape, &frugal()).unwrap();
    }
}

#[test]
fn a_writer_leaves_a_host_the_room_that_spilling_takes() {
    let options = [
        ("primary-key", "k"),
        ("bucket", "4"),
        ("write-only", "true"),
        ("read.batch-size", "4096"),
    ];
    let stored = TestTable::new("k INT, v STRING", &options);
    let with = |bytes: usize| {
        let accountant = Some(Arc::new(Frugal(bytes.into())) as _);
        open(stored.table.location(), ScopeConfig { accountant, ..ScopeConfig::default() }, &[])
    };
    let (table, scope) = with(1 << 20);
    let mut writer = WriteContext::new(table).new_write().unwrap();
    for start in (0..60_000).step_by(1000) {
        let rows = (start..start + 1000).map(|key| json!([key, "v".repeat(100)]));
        writer.write(&stored.batch(&rows.collect())).unwrap();
    }
    stored.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
    assert!(scope.metric(Metric::BytesSpilled) > 0);
    assert_eq!(count_rows(with(700 << 10).0), 60_000);
}

fn count_rows(table: Arc<dyn Table>) -> usize {
    let plan = ScanContext::new(table.clone()).new_scan().unwrap().next_plan().unwrap().unwrap();
    let batches = ReadContext::new(table).new_read().unwrap().read_splits(plan.splits).unwrap();
    batches.map(|batch| batch.unwrap().rows).sum()
}

#[test]
fn only_a_row_that_does_not_fit_is_refused() {
    let shape = Shape { values: Values::Huge(1 << 20), keys: 12, commits: 6 };
    let table = shape.table(&[]);
    let read =
        |limit| read_and_check(&shape, &open(table.table.location(), limited_to(limit), &[]).0);
    read(8 << 20).unwrap();
    assert_eq!(read(1 << 20).unwrap_err().code(), ErrorCode::MemoryLimit);
}

#[test]
fn nested_rows_that_outgrow_a_step_are_read_one_by_one() {
    let table = TestTable::new("k INT, v ARRAY<STRING>", &[]);
    let length = |key: usize| [1, 40_000, 200_000][key.saturating_sub(90).min(20) / 10];
    table.write(
        (0..200).map(|key| json!([key, [format!("{key}{}", "x".repeat(length(key)))]])).collect(),
    );
    let (table, _) = open(table.table.location(), limited_to(6 << 20), &[]);
    assert_eq!(count_rows(table), 200);
}
