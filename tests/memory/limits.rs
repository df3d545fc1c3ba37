//! Each operation over each shape of values, against the bytes that it really allocates.

use std::process::Command;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch};

use super::allocator::{alone, measure};
use super::shapes::{Shape, Values, Version};
use super::{CACHE_BYTES, limited_to, open, read_and_check};
use crate::compact::Purpose;
use crate::runtime::Metric;
use crate::table::{CommitContext, CompactContext, Table, TableIndex, TableLookup, WriteContext};
use crate::tests::support::table::TestTable;

const LIMITS: [usize; 2] = [64 << 20, 256 << 20];
/// Beside the caches: the table's schema and options, a plan of a few files, and the threads.
const FIXED_BYTES: usize = 2 * CACHE_BYTES + (1 << 20);

/// Runs one operation under the limit. Says what is wrong with its use of memory.
pub(super) fn faults_of(
    name: &str,
    path: &str,
    limit: usize,
    work: impl FnOnce(&Arc<dyn Table>),
) -> Vec<String> {
    let (table, scope) = open(path, limited_to(limit), &[]);
    let real = measure(|| work(&table)).peak;
    assert_eq!(scope.metric(Metric::MemoryReserved), 0, "{name}");
    let reported = scope.metric(Metric::MemoryPeak) as usize;
    let [limit_kib, real_kib, reported_kib] = [limit, real, reported].map(|bytes| bytes >> 10);
    let spilled = scope.metric(Metric::BytesSpilled) >> 10;
    let figures = format!(
        "{name} under {limit_kib} KiB took {real_kib}, reported {reported_kib} and spilled {spilled}"
    );
    eprintln!("{figures}");
    let is_within = real <= limit + limit / 4 + 2 * CACHE_BYTES;
    let is_reported = real.abs_diff(reported) <= real / 4 + FIXED_BYTES;
    let faults = [(is_within, "over the limit"), (is_reported, "misreported")];
    faults
        .iter()
        .filter(|(is_right, _)| !is_right)
        .map(|(_, what)| format!("{what}: {figures}"))
        .collect()
}

fn look_up(shape: &Shape, table: &Arc<dyn Table>) {
    let keys: ArrayRef =
        Arc::new(Int64Array::from_iter_values((0..12).map(|at| at * shape.keys / 12)));
    let lookup = TableLookup::new(&**table, None, None).unwrap();
    let found =
        lookup.get(&RecordBatch::try_from_iter([("k", keys.clone())]).unwrap(), None).unwrap();
    let (_, columns) = found.columns.split_last().unwrap();
    assert_eq!(columns[0].to_data(), keys.to_data());
    shape.check(&table.schema().fields, columns);
}

fn compact(table: &Arc<dyn Table>) {
    apply(table, Purpose::Files);
}

fn apply(table: &Arc<dyn Table>, purpose: Purpose) {
    let mut context = CompactContext::new(table.clone());
    context.settings.full = true;
    context.settings.purpose = purpose;
    assert!(context.apply(&|_| Ok(())).unwrap().is_some());
}

/// Writes and commits, in batches that are small beside the limit.
fn write(shape: &Shape, table: &Arc<dyn Table>, rows: impl Iterator<Item = Vec<Version>>) {
    let mut writer = WriteContext::new(table.clone()).new_write().unwrap();
    let batches = if let Values::Compressible(_) = shape.values { 300 } else { 60 };
    for rows in rows {
        for some in rows.chunks(shape.keys as usize / batches) {
            writer.write(&shape.batch(&table.schema().fields, some)).unwrap();
        }
    }
    let messages = writer.prepare_commit(i64::MAX).unwrap();
    let mut commit = CommitContext::new(table.clone()).new_commit().unwrap();
    commit.apply(i64::MAX, &messages.into()).unwrap();
}

/// Into a table with a key, and into one without, which then gets a global index.
fn faults_of_writing(shape: &Shape, options: &[(&str, &str)], limit: usize) -> Vec<String> {
    let keyed = shape.empty_table(options);
    let mut faults = faults_of("write", keyed.table.location(), limit, |table| {
        write(shape, table, (0..shape.commits).map(|commit| shape.written_by(commit)));
    });
    read_and_check(shape, &keyed.table).unwrap();

    let format = options.iter().copied().filter(|(key, _)| *key == "file.format");
    let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let plain = TestTable::new(&shape.columns(), &Vec::from_iter(format.chain(evolving)));
    let (path, rows) =
        (plain.table.location(), (0..shape.keys).map(|key| shape.newest(key)).collect());
    faults
        .extend(faults_of("append", path, limit, |table| write(shape, table, [rows].into_iter())));
    read_and_check(shape, &plain.table).unwrap();

    let column = if shape.columns().ends_with("s STRING") { "s" } else { "k" };
    let build = |table: &Arc<dyn Table>| {
        TableIndex::new(table.clone(), column, "btree", None).unwrap().build().unwrap()
    };
    faults.extend(faults_of("index", path, limit, |table| assert!(build(table).is_some())));
    let indexes = crate::version::Version::latest(plain.store()).unwrap().indexes().unwrap();
    assert_eq!(indexes.iter().map(|entry| entry.file.row_count).sum::<u64>(), shape.keys as u64);
    faults
}

fn check(shape: Shape, options: &[(&str, &str)], limits: &[usize]) {
    alone(|| {
        let (original, mut faults) = (shape.table(options), Vec::new());
        for &limit in limits {
            let copy = tempfile::tempdir().unwrap();
            let path = format!("{}/db.db/t", copy.path().display());
            std::fs::create_dir(copy.path().join("db.db")).unwrap();
            let copied = Command::new("cp").args(["-R", original.table.location(), &path]).status();
            assert!(copied.unwrap().success());

            let read = |table: &Arc<dyn Table>| read_and_check(&shape, table).unwrap();
            faults.extend(faults_of("merge", &path, limit, read));
            faults.extend(faults_of("lookup", &path, limit, |table| look_up(&shape, table)));
            faults.extend(faults_of("compaction", &path, limit, compact));
            faults.extend(faults_of("scan", &path, limit, read));
            faults.extend(faults_of_writing(&shape, options, limit));
        }
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

#[test]
fn clustering_more_rows_than_fit() {
    alone(|| {
        let mut faults = Vec::new();
        for (shape, limit) in [
            (Shape { keys: 300_000, ..NARROW }, 16 << 20),
            (HUGE, LIMITS[0]),
            (COMPRESSIBLE, LIMITS[0]),
        ] {
            let plain = TestTable::new(&shape.columns(), &[]);
            let rows = (0..shape.keys).rev().map(|key| shape.newest(key)).collect();
            write(&shape, &plain.table, [rows].into_iter());
            let columns =
                plain.table.schema().fields[..2].iter().map(|it| it.name.clone()).collect();
            let purpose = Purpose::Clustering { columns, strategy: None };
            faults.extend(faults_of("clustering", plain.table.location(), limit, |table| {
                apply(table, purpose)
            }));
            read_and_check(&shape, &plain.table).unwrap();
        }
        assert!(faults.is_empty(), "{faults:#?}");
    });
}

const NARROW: Shape = Shape { values: Values::Narrow, keys: 60_000, commits: 12 };
const WIDE: Shape = Shape { values: Values::Wide(1000), keys: 1500, commits: 5 };
const NESTED: Shape = Shape { values: Values::Nested, keys: 5000, commits: 3 };
const HUGE: Shape = Shape { values: Values::Huge(1 << 20), keys: 120, commits: 4 };
const COMPRESSIBLE: Shape = Shape { values: Values::Compressible(50_000), keys: 6000, commits: 3 };

#[test]
fn narrow_rows() {
    check(NARROW, &[], &LIMITS);
}

#[test]
fn wide_rows() {
    check(WIDE, &[], &LIMITS);
}

#[test]
fn nested_values() {
    check(NESTED, &[], &LIMITS);
}

#[test]
fn huge_values() {
    check(HUGE, &[], &LIMITS);
}

#[test]
fn compressible_values() {
    check(COMPRESSIBLE, &[], &LIMITS);
}

#[test]
fn huge_values_whose_versions_are_combined_and_logged() {
    let options = [("merge-engine", "partial-update"), ("changelog-producer", "full-compaction")];
    check(HUGE, &options, &LIMITS[..1]);
}

#[cfg(feature = "orc")]
#[test]
fn compressible_values_in_orc() {
    check(COMPRESSIBLE, &[("file.format", "orc")], &LIMITS[..1]);
}

#[test]
fn huge_values_in_avro() {
    check(HUGE, &[("file.format", "avro")], &LIMITS[..1]);
}
