//! Reads that are short of memory take other ways to the same rows.

use std::sync::{Arc, Mutex};

use super::shapes::{Shape, Values};
use super::{limited_to, open, read_and_check};
use crate::error::ErrorCode;
use crate::runtime::{MemoryAccountant, Metric, ScopeConfig};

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

#[test]
fn only_a_row_that_does_not_fit_is_refused() {
    let shape = Shape { values: Values::Huge(1 << 20), keys: 12, commits: 6 };
    let table = shape.table(&[]);
    let read =
        |limit| read_and_check(&shape, &open(table.table.location(), limited_to(limit), &[]).0);
    read(8 << 20).unwrap();
    assert_eq!(read(1 << 20).unwrap_err().code(), ErrorCode::MemoryLimit);
}
