//! Sorting an append table's rows: in jobs, incrementally, and as they are written.

use std::sync::Mutex;

use arrow_array::RecordBatch;
use fastrand::Rng;
use serde_json::{Value, json};

use super::jobs::delete_rows;
use super::*;
use crate::catalog::SchemaChange;
use crate::error::Error;
use crate::options::SortStrategy::{self, Auto, Hilbert, Order, ZOrder};
use crate::predicate::{Filter, Literal, Operator};
use crate::read::BucketFiles;
use crate::runtime::Metric;
use crate::table::{ScanContext, WriteContext};
use crate::tests::support::columns::random_column;
use crate::tests::support::table::{row_at, sorted};
use crate::types::{Datum, datum_at};

const INCREMENTAL: [(&str, &str); 2] =
    [("clustering.incremental", "true"), ("clustering.columns", "k")];
const VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");

fn by(columns: &str, strategy: SortStrategy) -> Purpose {
    let columns = columns.split_whitespace().map(Into::into).collect();
    Purpose::Clustering { columns, strategy: Some(strategy) }
}

fn equal(column: &str, value: Literal) -> Option<Filter> {
    Some(Filter::leaf(Operator::Equal, vec![column.into()], vec![value]).unwrap())
}

/// Rows `(k, v)` whose keys descend.
fn descending(keys: std::ops::Range<i64>, value: i64) -> Value {
    keys.rev().map(|key| json!([key, value])).collect()
}

impl TestTable {
    /// The rows of each file, as they are stored.
    fn rows_by_file(&self) -> Vec<Vec<Value>> {
        let fields = &self.store().schema().fields;
        let read = |entry: ManifestEntry| {
            let reader = BucketFiles::new(self.store().clone(), &entry.partition, entry.bucket);
            let batches = reader.unwrap().rows(&entry.file, fields, None).map(|it| it.unwrap().1);
            batches
                .flat_map(|it| (0..it.rows).map(move |row| row_at(fields, &it.columns, row)))
                .collect()
        };
        self.live_entries().into_iter().map(read).collect()
    }

    fn has_sorted_files(&self) -> bool {
        self.rows_by_file().iter().all(|rows| rows.is_sorted_by_key(|row| row[0].as_i64()))
    }

    fn files_for(&self, filter: Option<Filter>) -> usize {
        let mut scan = ScanContext::new(self.with(&[("source.split.target-size", "1b")]).table);
        scan.settings.filter = filter;
        scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits.len()
    }

    fn set(&self, key: &str, value: &str) -> Self {
        self.alter(&[SchemaChange::SetOption { key: key.into(), value: value.into() }])
    }
}

#[test]
fn rows_of_any_type_are_sorted_through_spilled_runs_and_ties_keep_their_order() {
    let types = ["BOOLEAN", "DOUBLE", "STRING", "DECIMAL(30, 2)", "TIMESTAMP(9)", "BYTES", "DATE"];
    let small = [("write-buffer-size", "8 kb"), ("local-sort.max-num-file-handles", "3")];
    let mut random = Rng::with_seed(21);
    for pair in types.windows(2) {
        let table =
            TestTable::new(&format!("a {}, b {}, c MAP<INT, STRING>", pair[0], pair[1]), &small);
        let fields = table.table.schema().fields.clone();
        let columns =
            fields.iter().map(|it| (&it.name, random_column(&it.data_type, 900, &mut random)));
        let batch = RecordBatch::try_from_iter(columns.collect::<Vec<_>>()).unwrap();
        table.write_batch(&batch).unwrap();
        let key = |row: &usize| -> Vec<Datum<'_>> {
            batch.columns()[..2].iter().map(|column| datum_at(column, *row).unwrap()).collect()
        };
        let mut order: Vec<usize> = (0..900).collect();
        order.sort_by_cached_key(key);
        let expected: Vec<_> =
            order.iter().map(|row| row_at(&fields, batch.columns(), *row)).collect();

        let table = table.with(&[("read.batch-size", "40")]);
        let spilled = || table.store().env().scope().metric(Metric::BytesSpilled);
        let before = spilled();
        table.apply(by("a b", Order)).unwrap();
        assert!(spilled() > before && table.rows_by_file() == [expected.clone()], "{pair:?}");
        for curve in [ZOrder, Hilbert] {
            table.apply(by("a b", curve)).unwrap();
            assert!(table.rows() == sorted(expected.clone()), "{pair:?}");
        }
    }
}

#[test]
fn a_filter_on_either_column_skips_three_quarters_of_the_files_whatever_their_ranges() {
    let mut random = Rng::with_seed(4);
    let row = |_| {
        json!([
            random.i64(0..40).pow(6),
            format!("user-{:04}", random.u32(..5000)),
            random.u64(..) >> 1
        ])
    };
    let rows: Vec<Value> = (0..6000).map(row).collect();
    for strategy in [Auto, Hilbert] {
        let table = TestTable::new("a BIGINT, b STRING, c BIGINT", &[]);
        table.write(rows.clone().into());
        let target = (table.live_entries()[0].file.file_size / 8).to_string();
        let table = table.with(&[("target-file-size", &target)]);
        table.apply(by("a b", strategy)).unwrap();
        let all = table.files_for(None);
        assert!((48..100).contains(&all), "{all} files");
        for row in &rows[..30] {
            let text = Literal::Bytes(row[1].as_str().unwrap().into());
            for filter in [equal("a", Literal::Int(row[0].as_i64().unwrap())), equal("b", text)] {
                assert!((1..=all / 4).contains(&table.files_for(filter)), "{strategy:?} {row}");
            }
        }
        assert_eq!(table.rows(), sorted(rows.clone()));
        assert_eq!(table.compact_here(true).unwrap(), None, "plain compaction leaves them");
    }
}

#[test]
fn rows_appended_meanwhile_stay_and_rows_deleted_meanwhile_stay_deleted() {
    let table = TestTable::new("k INT, v INT", &[VECTORS]);
    (0..2).for_each(|commit| table.write(descending(0..10, commit)));
    let files = table.live_entries();
    delete_rows(&table, "index-a", &[(&files[0], 3)]);
    let outdated = table.run_tasks(&table.job(by("k", Order))).unwrap();
    delete_rows(&table, "index-b", &[(&files[1], 2)]);
    assert_refused(table.commit(&outdated), ErrorCode::Conflict, "had rows deleted");
    crate::maintain::abort(table.store(), &outdated).unwrap();

    let messages = table.run_tasks(&table.job(by("k", Order))).unwrap();
    table.write(json!([[99, 99]]));
    let expected = table.rows();
    table.commit(&messages).unwrap();
    assert_eq!((table.rows(), table.stored_rows()), (expected, 16));
    assert!(table.has_sorted_files() && table.levels() == [0, 5].into());
    table.apply_despite_faults(by("k v", Hilbert));
}

#[test]
fn rows_keep_their_ids() {
    let table = TestTable::new("k INT, v INT", &[("row-tracking.enabled", "true")]);
    (0..2).for_each(|commit| table.write(descending(0..10, commit)));
    let tracked = table.system("row_tracking").rows();
    table.apply(by("k v", ZOrder)).unwrap();
    assert_eq!((table.system("row_tracking").rows(), table.levels()), (tracked, [5].into()));
}

#[test]
fn incremental_clustering_sorts_new_files_and_leaves_a_large_run() {
    let buckets = [("bucket", "1"), ("bucket-key", "k"), ("bucket-append-ordered", "false")];
    for layout in [&[][..], &buckets] {
        let table = TestTable::new("k INT, v INT", &[&INCREMENTAL, layout].concat());
        table.write(descending(0..5000, 0));
        assert_eq!(table.compact_here(false).unwrap(), None);
        assert!(table.compact_here(true).unwrap().is_some());
        assert_eq!(table.compact_here(true).unwrap(), None, "nothing has changed");
        let large = table.live_entries().remove(0);

        (1..7).for_each(|commit| table.write(descending(0..3, commit)));
        assert_eq!(table.live_entries().len(), 7, "writers do not compact");
        let expected = table.rows();
        table.compact_by_tasks(false);
        assert!(table.live_entries().contains(&large) && table.has_sorted_files());
        assert_eq!((table.levels(), table.rows()), ([4, 5].into(), expected));

        table.compact_by_tasks(true);
        assert_refused(
            table.apply(by("v", Auto)),
            ErrorCode::InvalidArgument,
            "'clustering.columns'",
        );
        let table = table.set("clustering.columns", "v");
        assert!(table.compact_here(true).unwrap().is_some(), "the columns have changed");
        assert!(table.rows_by_file()[0].is_sorted_by_key(|row| row[1].as_i64()));
    }
}

#[test]
fn idle_partitions_are_clustered_beside_the_chosen_ones() {
    let idle = [
        ("partition", "v"),
        ("clustering.history-partition.idle-to-full-sort", "1 h"),
        ("clustering.history-partition.limit", "2"),
    ];
    let table = TestTable::new("k INT, v INT", &[&INCREMENTAL[..], &idle].concat());
    for (partition, hours_ago) in [(0, 9), (1, 2), (2, 4), (3, 3), (4, 0)] {
        let mut messages = table.prepare(descending(0..3, partition)).unwrap();
        let file = std::sync::Arc::make_mut(&mut messages[0].data.new_files[0]);
        file.creation_time = file.creation_time.map(|time| time - hours_ago * 3_600_000);
        table.commit(&messages).unwrap();
    }
    let mut job = table.compaction(false);
    job.settings.partition_filter = equal("v", Literal::Int(0));
    job.apply(&|_| Ok(())).unwrap();
    let sorted_files = table.rows_by_file().into_iter().filter(|rows| rows[0][0] == 0);
    assert_eq!(sorted(sorted_files.map(|rows| rows[0].clone()).collect()), json!([[0, 2], [0, 3]]));
}

#[test]
fn local_sorting_divides_a_partition_among_tasks() {
    let table = TestTable::new("k INT, v INT", &INCREMENTAL);
    (0..6).for_each(|commit| table.write(descending(0..9, commit)));
    let size = table.live_entries()[0].file.file_size;
    let target = (size * 3 / 8).to_string();
    let local =
        table.with(&[("clustering.incremental.mode", "Local-Sort"), ("target-file-size", &target)]);
    assert_eq!([&table, &local].map(|it| it.compaction(true).plan().unwrap().len()), [1, 3]);
    let expected = table.rows();
    local.compact_by_tasks(true);
    assert!(table.has_sorted_files() && table.rows() == expected);
}

#[test]
fn writers_sort_by_the_clustering_columns_unless_jobs_are_to() {
    let optimized = ("clustering.incremental.optimize-write", "true");
    for (options, is_sorted) in [
        (&INCREMENTAL[1..], true),
        (&[("sink.clustering.by-columns", " k , v ")][..], true),
        (&[INCREMENTAL[1], ("write-buffer-size", "4 kb")], true),
        (&[INCREMENTAL[0], INCREMENTAL[1], optimized], true),
        (&INCREMENTAL, false),
        (&[("clustering.columns", "gone")], false),
    ] {
        let table = TestTable::new("k INT, v INT", options);
        let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
        for part in (0..10).rev() {
            writer.write(&table.batch(&descending(part * 50..part * 50 + 50, 7))).unwrap();
        }
        table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
        assert_eq!(table.rows(), sorted(descending(0..500, 7).as_array().unwrap().clone()));
        assert_eq!(
            (table.has_sorted_files(), table.live_entries().len()),
            (is_sorted, 1),
            "{options:?}"
        );
    }
}

#[test]
fn progress_rises_within_a_task_and_can_stop_it() {
    let table = TestTable::new("k INT, v INT", &[]);
    (0..10).for_each(|commit| table.write(descending(0..9, commit)));
    let stop = table.job(by("k", Order)).apply(&|progress| match progress.bytes_done {
        0 => Ok(()),
        _ => Err(Error::cancelled(format_args!("{} done", progress.tasks_done))),
    });
    assert_refused(stop, ErrorCode::Cancelled, "0 done");
    let heard = Mutex::new(Vec::new());
    let listen = |progress| {
        heard.lock().unwrap().push(progress);
        Ok(())
    };
    table.job(by("k", Order)).apply(&listen).unwrap();
    let heard = heard.into_inner().unwrap();
    let last = heard[heard.len() - 1];
    assert!(heard.len() > 10 && heard.is_sorted_by_key(|progress| progress.bytes_done));
    assert_eq!((last.tasks_done, last.bytes_done), (1, last.bytes_total));
    table.assert_no_file_is_lost_or_left();
}

#[test]
fn what_cannot_be_clustered_is_refused_by_name() {
    use ErrorCode::{InvalidArgument, Unsupported};
    let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    for (options, columns, code, cause) in [
        (&[][..], "", InvalidArgument, "'clustering.columns'"),
        (&[], "K", InvalidArgument, "'K'"),
        (&[], "k k", InvalidArgument, "twice"),
        (&[], "v", InvalidArgument, "no order"),
        (&[("primary-key", "k")], "k", Unsupported, "primary key"),
        (&evolving, "k", Unsupported, "data-evolution"),
        (&[("bucket", "2"), ("bucket-key", "k")], "k", InvalidArgument, "'bucket-append-ordered'"),
    ] {
        assert_refused(
            TestTable::new("k INT, v ARRAY<INT>", options).apply(by(columns, Auto)),
            code,
            cause,
        );
    }
}
