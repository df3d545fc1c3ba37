//! A lookup answers as a scan does, whatever the table.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use serde_json::{Value, json};

use super::support::table::{TestTable, row_at};
use crate::error::ErrorCode;
use crate::runtime::{Env, LookupCacheConfig, Metric, Runtime, RuntimeConfig, Scope};
use crate::table::{CompactContext, TableLookup, open_by_path};

const COLUMNS: &str = "p INT, a STRING, b BIGINT, n INT, s STRING, tags ARRAY<INT>";

fn look_up(table: &TestTable, lookup: &TableLookup, keys: &[Value]) -> Vec<Value> {
    let answer = lookup.get(&table.batch(&json!(keys)), None).unwrap();
    let (found, columns) = answer.columns.split_last().unwrap();
    let row = |row| {
        found.as_boolean().value(row).then(|| row_at(&table.store().schema().fields, columns, row))
    };
    (0..keys.len()).map(|index| row(index).into()).collect()
}

fn compact(table: &TestTable, full: bool) {
    let mut context = CompactContext::new(table.table.clone());
    context.settings.full = full;
    context.apply(&|_| Ok(())).unwrap();
}

fn check_history(seed: u64, retracts: bool, options: &[(&str, &str)]) {
    let common =
        [("primary-key", "p,a,b"), ("partition", "p"), ("parquet.page.row.count.limit", "4")];
    let table = TestTable::new(COLUMNS, &[&common, options].concat());
    let first_key_column = usize::from(!table.store().schema().primary_keys.contains(&"p".into()));
    let mut random = fastrand::Rng::with_seed(seed);
    let key = |index: usize| {
        json!([index % 3, format!("key {}", index / 3 % 4), index / 12, null, null, null])
    };
    let keys: Vec<Value> = (0..100).chain([7, 7]).map(key).collect();
    for step in 0..7 {
        let row = |_| {
            let mut row = key(random.usize(..90)).as_array().unwrap()[..3].to_vec();
            let values = [json!(random.i32(0..9)), json!(format!("step {step}")), json!([step])];
            row.extend(values.map(|value| if random.u8(..4) == 0 { Value::Null } else { value }));
            if retracts && random.u8(..5) == 0 {
                row.insert(0, json!("-D"));
            }
            row
        };
        table.write(json!((0..if step == 0 { 150 } else { 25 }).map(row).collect::<Vec<_>>()));
        if step == 2 {
            compact(&table, true);
        }
        let rows = table.rows();
        let is_row_of =
            |key: &Value, row: &Value| (first_key_column..3).all(|at| row[at] == key[at]);
        let scanned =
            |key| rows.as_array().unwrap().iter().find(|row| is_row_of(key, row)).cloned().into();
        let expected: Vec<Value> = keys.iter().map(scanned).collect();
        let lookup = TableLookup::new(&*table.table, None, None).unwrap();
        assert_eq!(look_up(&table, &lookup, &keys), expected, "{options:?} at step {step}");
        for index in (0..keys.len()).step_by(9) {
            assert_eq!(look_up(&table, &lookup, &keys[index..=index]), expected[index..=index]);
        }
    }
}

#[test]
fn lookups_equal_scans_under_every_merge_engine() {
    let sum = [("merge-engine", "aggregation"), ("fields.n.aggregate-function", "sum")];
    let engines: [(bool, &[(&str, &str)]); 7] = [
        (true, &[]),
        (true, &[("sequence.field", "n")]),
        (true, &[("ignore-delete", "true")]),
        (false, &[("merge-engine", "first-row")]),
        (
            true,
            &[
                ("merge-engine", "partial-update"),
                ("partial-update.remove-record-on-delete", "true"),
            ],
        ),
        (false, &sum),
        (false, &[sum[0], sum[1], ("changelog-producer", "lookup")]),
    ];
    for (seed, (retracts, options)) in (0..).zip(engines) {
        check_history(seed, retracts, &[options, &[("bucket", "2")]].concat());
    }
}

#[test]
fn lookups_equal_scans_in_every_layout() {
    let layouts: [&[(&str, &str)]; 8] = [
        &[("bucket", "3"), ("bucket-key", "b"), ("write-only", "true")],
        &[("bucket", "2"), ("deletion-vectors.enabled", "true")],
        &[("dynamic-bucket.target-row-num", "10")],
        &[("primary-key", "a,b")],
        &[("bucket", "-2")],
        &[("bucket", "1"), ("file-index.bloom-filter.columns", "b")],
        &[("bucket", "1"), ("file.format", "avro")],
        &[("bucket", "1"), ("file.format", if cfg!(feature = "orc") { "orc" } else { "avro" })],
    ];
    for (seed, options) in (10..).zip(layouts) {
        check_history(seed, true, options);
    }
}

#[test]
fn a_cold_lookup_reads_little_and_a_warm_one_nothing() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("parquet.page.row.count.limit", "500")];
    let table = TestTable::new(
        "k INT, v STRING",
        &[&options[..], &[("parquet.enable.dictionary", "false")]].concat(),
    );
    let row = |key: u64| json!([key, format!("{:x}", key.wrapping_mul(0x9e37_79b9_7f4a_7c15))]);
    table.write((0..20_000).map(row).collect());
    let metric = |metric| table.store().env().scope().metric(metric);
    let bytes_read_by = |lookup: &TableLookup| {
        let before = metric(Metric::BytesRead);
        assert_eq!(look_up(&table, lookup, &[row(12_345)]), [row(12_345)]);
        metric(Metric::BytesRead) - before
    };
    let (stored, lookup) =
        (metric(Metric::BytesWritten), TableLookup::new(&*table.table, None, None).unwrap());
    assert!((1..stored / 5).contains(&bytes_read_by(&lookup)));
    let requests = || metric(Metric::ReadRequests) + metric(Metric::OtherRequests);
    let before = requests();
    assert_eq!((bytes_read_by(&lookup), requests()), (0, before));

    table.write(json!([row(20_000)]));
    let (newer, opened) =
        (TableLookup::new(&*table.table, None, None).unwrap(), metric(Metric::FilesRead));
    bytes_read_by(&newer);
    assert_eq!(metric(Metric::FilesRead), opened);
}

#[test]
fn scattered_keys_bring_the_rest_into_the_cache() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("parquet.page.row.count.limit", "100")];
    let table = TestTable::new("k INT, few STRING, v BIGINT", &options);
    let few = |key: u64| (key % 5 < 4).then(|| format!("kind {}", key % 3));
    let row = |key: u64| json!([key, few(key), key << 33]);
    table.write((0..6400).map(row).collect());
    let lookup = TableLookup::new(&*table.table, None, None).unwrap();
    for key in (0..16).map(|page| page * 400 + page) {
        assert_eq!(look_up(&table, &lookup, &[row(key)]), [row(key)]);
    }
    let needs_no_reading = |(try_number, page): (i32, u64)| {
        std::thread::sleep(std::time::Duration::from_secs_f64(1.2_f64.powi(try_number) / 1000.0));
        let scope = Arc::new(Scope::default());
        lookup.get(&table.batch(&json!([row(page * 100)])), Some(scope.clone())).unwrap();
        scope.metric(Metric::BytesRead) == 0
    };
    let untouched_pages = (0..64).filter(|page| page % 4 > 0);
    assert!((0..).zip(untouched_pages).any(needs_no_reading), "nothing was decoded ahead");
    let all: Vec<Value> = (0..6400).map(row).collect();
    assert_eq!(look_up(&table, &lookup, &all), all);
}

#[test]
fn retractions_count_though_their_file_denies_them() {
    let options =
        [("primary-key", "k"), ("bucket", "1"), ("rowkind.field", "v"), ("write-only", "true")];
    let table = TestTable::new("k INT, v STRING", &options);
    let keys = [json!([1, "-D"]), json!([2, "+I"])];
    let mut messages = table.prepare(json!(keys)).unwrap();
    // As pypaimon 2.1 names and counts it.
    let file = std::sync::Arc::make_mut(&mut messages[0].data.new_files[0]);
    let directory = format!("{}/bucket-0", table.store().paths().root());
    std::fs::rename(file.path(&directory), format!("{directory}/data-0.parquet")).unwrap();
    (file.file_name, file.delete_row_count) = ("data-0.parquet".into(), Some(0));
    table.commit(&messages).unwrap();
    assert_eq!(table.rows(), json!([keys[1]]));
    let lookup = TableLookup::new(&*table.table, None, None).unwrap();
    assert_eq!(look_up(&table, &lookup, &keys), [Value::Null, keys[1].clone()]);
}

#[test]
fn a_batch_decodes_each_page_of_values_once_though_nothing_is_cached() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("parquet.page.row.count.limit", "50")];
    let table = TestTable::new("k INT, v STRING, tags ARRAY<INT>", &options);
    let row =
        |key: u64| json!([key, (!key.is_multiple_of(9)).then(|| format!("value {key}")), [key]]);
    table.write((0..200).map(row).collect());
    let lookup_cache = LookupCacheConfig { memory_bytes: 0, ..Default::default() };
    let config = RuntimeConfig { lookup_cache, threads: 0, ..RuntimeConfig::default() };
    let env = Env::new(Runtime::new(config));
    let uncached = open_by_path(&env, table.table.location(), None, Default::default()).unwrap();
    let keys: Vec<Value> = (0..200).map(|index| row(index * 77 % 200)).collect();
    let requests_for = |columns: &[&str]| {
        let columns = columns.iter().map(ToString::to_string).collect();
        let lookup = TableLookup::new(&*uncached, None, Some(columns)).unwrap();
        let before = env.scope().metric(Metric::ReadRequests);
        lookup.get(&table.batch(&json!(keys)), None).unwrap();
        env.scope().metric(Metric::ReadRequests) - before
    };
    let lookup = TableLookup::new(&*uncached, None, None).unwrap();
    assert_eq!(look_up(&table, &lookup, &keys), keys);
    // A few for each of the eight pages, and not for each of the keys.
    assert!((8..=40).contains(&(requests_for(&["k", "v", "tags"]) - requests_for(&["k"]))));
}

#[test]
fn a_batch_plans_an_absent_partition_once() {
    let options = [("primary-key", "p,k"), ("partition", "p"), ("bucket", "1")];
    let table = TestTable::new("p INT, k INT", &options);
    table.write(json!([[1, 1], [3, 1]]));
    let lookup = TableLookup::new(&*table.table, None, None).unwrap();
    let manifests_read = || table.store().env().scope().metric(Metric::ManifestsRead);
    let (before, keys) = (manifests_read(), (0..50).map(|k| json!([2, k])).collect::<Vec<_>>());
    assert_eq!(look_up(&table, &lookup, &keys), vec![Value::Null; 50]);
    assert_eq!(manifests_read() - before, 1);
}

#[test]
fn a_lookup_does_not_pass_over_a_fallback_branch() {
    let table = TestTable::new("k INT", &[("primary-key", "k"), ("bucket", "1")]);
    let table = table.with(&[("scan.fallback-branch", "other")]);
    let error = TableLookup::new(&*table.table, None, None).err().unwrap();
    assert_eq!(error.code(), ErrorCode::Unsupported);
    assert!(error.to_string().contains("scan.fallback-branch"), "{error}");
    let alone = table.with(&[("scan.fallback-branch", "")]);
    assert!(TableLookup::new(&*alone.table, None, None).is_ok());
}

#[test]
fn a_table_beyond_the_cache_is_served_from_the_local_disk() {
    let options = [("primary-key", "k"), ("bucket", "1"), ("parquet.page.row.count.limit", "1000")];
    let table = TestTable::new("k STRING, n BIGINT, v STRING", &options);
    let text = |key: u64| format!("{:x}", key.wrapping_mul(0x9e37_79b9_7f4a_7c15)).repeat(4);
    let row = |key: u64| {
        json!([format!("key {key:06}"), (!key.is_multiple_of(9)).then_some(key), text(key)])
    };
    table.write((0..20_000).map(row).collect());
    let disk = tempfile::tempdir().unwrap();
    let not_a_directory = disk.path().join("file");
    std::fs::write(&not_a_directory, "").unwrap();

    let read_and_shelved = |disk_bytes, directory: &std::path::Path| {
        let directory = Some(directory.into());
        let lookup_cache = LookupCacheConfig { memory_bytes: 300 << 10, disk_bytes, directory };
        let config = RuntimeConfig { lookup_cache, threads: 0, ..RuntimeConfig::default() };
        let env = Env::new(Runtime::new(config));
        let opened = open_by_path(&env, table.table.location(), None, Default::default()).unwrap();
        let lookup = TableLookup::new(&*opened, None, None).unwrap();
        let bytes_read_in = |pass: u64| {
            let before = env.scope().metric(Metric::BytesRead);
            for key in (0..20).map(|page| page * 1000 + pass * 333) {
                assert_eq!(look_up(&table, &lookup, &[row(key)]), [row(key)]);
            }
            env.scope().metric(Metric::BytesRead) - before
        };
        let read = [0, 1, 2, 3].map(bytes_read_in)[3];
        let many: Vec<Value> = (0..20_000).rev().step_by(17).map(row).collect();
        assert_eq!(look_up(&table, &lookup, &many), many);
        (read > 0, env.scope().metric(Metric::BytesSpilled) > 0)
    };
    assert_eq!(read_and_shelved(1 << 30, disk.path()), (false, true));
    assert_eq!(read_and_shelved(500 << 10, disk.path()), (true, true));
    assert_eq!(read_and_shelved(0, disk.path()), (true, false));
    assert_eq!(read_and_shelved(1 << 30, &not_a_directory), (true, false));
}
