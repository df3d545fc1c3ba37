//! Deleting and updating rows, and what a commit does about those of others.

mod engines;
mod input;
mod isolation;
mod races;
mod scripts;

use serde_json::{Value, json};

use crate::error::{ErrorCode, Result};
use crate::maintain;
use crate::meta::CommitMessage;
use crate::predicate::Filter;
use crate::table::{CompactContext, WriteContext};
use crate::tests::support::edits::{Found, find};
use crate::tests::support::table::TestTable;

type Pairs = &'static [(&'static str, &'static str)];

const VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");
const TRACKING: (&str, &str) = ("row-tracking.enabled", "true");
const EVOLVING: (&str, &str) = ("data-evolution.enabled", "true");
const KEY: (&str, &str) = ("primary-key", "p,k");

const APPEND: &[Pairs] = &[
    &[],
    &[VECTORS],
    &[("bucket", "2"), ("bucket-key", "k")],
    &[("bucket", "2"), ("bucket-key", "k"), VECTORS, ("deletion-vectors.bitmap64", "true")],
    &[TRACKING],
    &[TRACKING, VECTORS],
];
const EVOLUTION: &[Pairs] = &[&[TRACKING, EVOLVING, VECTORS]];
const KEYED: &[Pairs] = &[
    &[KEY, ("bucket", "2")],
    &[KEY, ("bucket", "2"), VECTORS],
    &[
        KEY,
        ("bucket", "-1"),
        ("dynamic-bucket.target-row-num", "4"),
        ("changelog-producer", "lookup"),
    ],
    &[("primary-key", "k"), ("bucket", "-1")],
    &[KEY, ("bucket", "-2"), ("postpone.default-bucket-num", "2")],
];

fn all_kinds() -> impl Iterator<Item = Pairs> {
    [APPEND, EVOLUTION, KEYED].concat().into_iter()
}

fn table_of(kind: &[(&str, &str)]) -> TestTable {
    let quick = [
        ("partition", "p"),
        ("file.compression", "none"),
        ("manifest.compression", "null"),
        ("commit.min-retry-wait", "1 ms"),
    ];
    TestTable::new("p INT, k INT, v INT, s STRING", &[&quick, kind].concat())
}

/// Two commits to partition 0, of the keys 0 to 2 and 3 to 5, whose `v` is 0.
fn six_rows(kind: Pairs) -> TestTable {
    let table = table_of(kind);
    for keys in [0..3, 3..6] {
        table.add(keys.map(|k| json!([0, k, 0, "old"])).collect());
    }
    table
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T>, code: ErrorCode, text: &str) {
    let error = outcome.map(drop).expect_err(text);
    assert!(
        error.code() == code && error.to_string().contains(text),
        "{:?}: {error}",
        error.code()
    );
}

impl TestTable {
    fn found(&self, filter: impl Into<Option<Filter>>) -> Found {
        find(&self.table, filter).unwrap()
    }

    fn latest_id(&self) -> i64 {
        self.store().snapshots().latest_id().unwrap().unwrap_or(0)
    }

    /// Writes rows so that scans show them, which postponed ones would not.
    fn add(&self, rows: Value) {
        self.write(rows);
        if self.store().options().layout.bucket == -2 {
            self.join_files();
        }
    }

    fn join_files(&self) {
        let mut job = CompactContext::new(self.table.clone());
        job.settings.full = true;
        job.apply(&|_| Ok(())).unwrap();
    }

    fn delete_where(&self, filter: impl Into<Option<Filter>>) -> Result<(Vec<CommitMessage>, u64)> {
        let (context, mut rows) = (WriteContext::new(self.table.clone()), 0);
        let messages =
            context.prepare_delete(self.latest_id(), filter.into().as_ref(), Some(&mut rows))?;
        Ok((messages, rows))
    }

    /// Pairs of `k` and `v`.
    fn values(&self) -> Value {
        self.rows().as_array().unwrap().iter().map(|row| json!([row[1], row[2]])).collect()
    }

    #[track_caller]
    fn assert_no_orphans(&self) {
        std::thread::sleep(std::time::Duration::from_millis(5));
        let now = self.store().env().now_millis();
        let orphans = maintain::remove_orphans(self.store(), Some(now), true).unwrap();
        assert!(orphans.is_empty(), "{orphans:?}");
    }
}
