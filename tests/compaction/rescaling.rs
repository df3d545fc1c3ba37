//! Moving rows into another number of buckets.

use fastrand::Rng;
use serde_json::{Value, json};

use super::jobs::delete_rows;
use super::*;
use crate::catalog::SchemaChange;
use crate::meta::CommitKind;
use crate::table::{ReadContext, ScanContext};
use crate::tests::support::synthetic::equal;
use crate::tests::support::table::row_at;

const KEYED: [(&str, &str); 2] = [("primary-key", "k"), ("bucket", "2")];
const APPEND: [(&str, &str); 2] = [("bucket-key", "k"), ("bucket", "2")];
const VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");
const WRITE_ONLY: (&str, &str) = ("write-only", "true");
const RESCALE: Purpose = Purpose::Rescaling(None);

fn rows(keys: std::ops::Range<i64>, value: i64) -> Value {
    keys.map(|key| json!([key, value])).collect()
}

impl TestTable {
    fn with_buckets(&self, count: i32) -> Self {
        self.alter(&[SchemaChange::SetOption { key: "bucket".into(), value: count.to_string() }])
    }

    fn bucket_counts(&self) -> BTreeSet<i32> {
        self.live_entries().iter().map(|entry| entry.total_buckets).collect()
    }

    /// A filter on the key reads one bucket.
    #[track_caller]
    fn assert_keys_are_in_their_buckets(&self) {
        let all = self.rows();
        for row in all.as_array().unwrap() {
            let found = self.select(equal("k", row[0].as_i64().unwrap())).unwrap();
            assert!(found.as_array().unwrap().contains(row), "{row}");
        }
    }

    fn changelog_rows(&self) -> i64 {
        let snapshots = self.store().snapshots();
        snapshots.newest_first().filter_map(|it| it.unwrap().changelog_record_count).sum()
    }
}

#[test]
fn a_rescaled_table_goes_on_as_its_twin_does_also_with_rows_that_wait_for_compaction() {
    let sum = [("merge-engine", "aggregation"), ("fields.v.aggregate-function", "sum")];
    let lookup = ("changelog-producer", "lookup");
    let setups: [Options<'_>; 7] = [
        &[],
        &[VECTORS, lookup],
        &[sum[0], sum[1], VECTORS],
        &[("sequence.field", "v")],
        &[("sequence.snapshot-ordering", "true"), WRITE_ONLY],
        &[("merge-engine", "first-row"), ("ignore-delete", "true"), lookup],
        &[("changelog-producer", "full-compaction"), ("bucket-function.type", "mod")],
    ];
    for (seed, setup) in (0..).zip(setups) {
        let [mut table, twin] =
            [(); 2].map(|()| TestTable::new("k INT, v INT", &[&KEYED, setup].concat()));
        let mut random = Rng::with_seed(seed);
        for count in [5, 1, 3] {
            for is_compacted in [true, false, false] {
                let change = |_| {
                    json!([
                        if random.u8(..5) == 0 { "-D" } else { "+I" },
                        random.u8(..16),
                        random.u8(..)
                    ])
                };
                let changes: Value = (0..12).map(change).collect();
                for each in [&table, &twin] {
                    each.with(&[WRITE_ONLY]).write(changes.clone());
                    if is_compacted {
                        each.compact_here(true).unwrap();
                    }
                }
            }
            table = table.with_buckets(count);
            table.commit(&table.run_tasks(&table.job(RESCALE)).unwrap()).unwrap();
            assert_eq!(
                (table.rows(), table.bucket_counts()),
                (twin.rows(), [count].into()),
                "{setup:?}"
            );
            assert_eq!(table.apply(RESCALE).unwrap(), None);
            table.assert_keys_are_in_their_buckets();
        }
        for each in [&table, &twin] {
            each.compact_here(true).unwrap();
        }
        assert_eq!(
            (table.rows(), table.changelog_rows()),
            (twin.rows(), twin.changelog_rows()),
            "{setup:?}"
        );
        table.assert_no_file_is_lost_or_left();
    }
}

#[test]
fn an_append_table_keeps_the_order_of_each_key_and_loses_its_deleted_rows() {
    let table = TestTable::new("k INT, v INT", &[APPEND[0], APPEND[1], VECTORS]);
    (0..3).for_each(|commit| table.write(rows(0..20, commit)));
    delete_rows(&table, "index-a", &[(&table.live_entries()[0], 2)]);
    let (expected, table) = (table.rows(), table.with_buckets(3));
    table.apply_despite_faults(RESCALE);
    assert_eq!((table.rows(), table.stored_rows()), (expected, 58));
    let latest = table.store().snapshots().latest().unwrap().unwrap();
    assert_eq!(latest.commit_kind, CommitKind::Overwrite);
    table.write(rows(0..20, 3));
    table.assert_keys_are_in_their_buckets();
    // A plan's files are read side by side, so only a split keeps their order.
    let (scan, read) =
        (ScanContext::new(table.table.clone()), ReadContext::new(table.table.clone()));
    let (read, mut in_order) = (read.new_read().unwrap(), Vec::new());
    for split in scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits {
        for batch in read.read_split(&split).unwrap().map(Result::unwrap) {
            in_order.extend(
                (0..batch.rows)
                    .map(|row| row_at(&table.table.schema().fields, &batch.columns, row)),
            );
        }
    }
    in_order.retain(|row| row[0] == 19);
    assert_eq!(Value::from(in_order), json!([[19, 0], [19, 1], [19, 2], [19, 3]]));
}

#[test]
fn any_commit_in_between_is_a_conflict_and_a_later_one_with_the_old_count_fails() {
    // With the modulo as the function, even keys leave bucket 1 empty.
    let modulo = ("bucket-function.type", "mod");
    type Rival = fn(&TestTable);
    let same_bucket: Rival = |table| table.write(json!([[2, 9]]));
    let empty_bucket: Rival = |table| table.write(json!([[1, 9]]));
    let compaction: Rival = |table| assert!(table.compact_here(true).unwrap().is_some());
    let deletion: Rival = |table| delete_rows(table, "index-a", &[(&table.live_entries()[0], 1)]);
    for (layout, rivals) in [
        (&KEYED[..], &[same_bucket, empty_bucket, compaction][..]),
        (&[APPEND[0], APPEND[1], VECTORS], &[same_bucket, empty_bucket, compaction, deletion]),
    ] {
        for rival in rivals {
            let old = TestTable::new("k INT, v INT", &[layout, &[modulo]].concat());
            (0..2).for_each(|commit| old.write(json!([[0, commit], [2, commit]])));
            let table = old.with_buckets(4);
            let messages = table.run_tasks(&table.job(RESCALE)).unwrap();
            rival(&old);
            let (expected, late) = (table.rows(), old.prepare(json!([[2, 7]])).unwrap());
            assert_eq!(table.commit(&messages).unwrap_err().code(), ErrorCode::Conflict);
            assert_eq!(table.rows(), expected);

            old.apply(RESCALE).unwrap();
            assert_refused(old.commit(&late), ErrorCode::InvalidState, "buckets");
            assert_eq!((table.rows(), table.bucket_counts()), (expected, [4].into()));
        }
    }
}

#[test]
fn postponed_rows_wait_and_then_go_to_the_new_buckets() {
    let options = [("primary-key", "k"), ("bucket", "-2"), ("postpone.default-bucket-num", "2")];
    let table = TestTable::new("k INT, v INT", &options);
    table.write(rows(0..20, 0));
    table.compact_here(false).unwrap();
    table.write(rows(10..30, 1));
    assert_refused(table.apply(RESCALE), ErrorCode::InvalidArgument, "give the number");
    table.apply(Purpose::Rescaling(Some(5))).unwrap();
    assert_eq!((table.rows(), table.bucket_counts()), (rows(0..20, 0), [-2, 5].into()));
    table.compact_here(false).unwrap();
    let expected: Value = (0..30).map(|key| json!([key, i64::from(key >= 10)])).collect();
    assert_eq!((table.rows(), table.bucket_counts()), (expected, [5].into()));
}

#[test]
fn only_the_number_that_writers_use_is_taken() {
    let table = TestTable::new("k INT, v INT", &KEYED);
    for handle in [table.clone(), table.with(&[("bucket", "3")])] {
        assert_refused(
            handle.apply(Purpose::Rescaling(Some(3))),
            ErrorCode::InvalidArgument,
            "alter it first",
        );
    }
    let dynamic = TestTable::new("k INT, v INT", &KEYED[..1]);
    assert_refused(
        dynamic.apply(Purpose::Rescaling(Some(3))),
        ErrorCode::InvalidArgument,
        "no fixed buckets",
    );
}
