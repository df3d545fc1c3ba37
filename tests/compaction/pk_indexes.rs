//! The indexes of primary-key tables: scans use them, and whatever changes a level keeps them up.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;
use crate::catalog::SchemaChange;
use crate::maintain::{abort, expire_snapshots, remove_orphans};
use crate::meta::{IndexManifestEntry, IndexedLevel};
use crate::predicate::{Filter, Operator};
use crate::runtime::{Metric, Scope, ScopeConfig};
use crate::scan::Split;
use crate::table::{CommitContext, ReadContext, ScanContext, WriteContext};
use crate::tests::support::edits::{compare, equals, find};
use crate::tests::support::now_millis;
use crate::tests::support::random_filters::{model, samples};
use crate::tests::support::table::{options, sorted};
use crate::types::{Datum, array_of};
use crate::version::{EntryFilter, Version};

const KEYED: [(&str, &str); 3] =
    [("primary-key", "k"), ("bucket", "1"), ("deletion-vectors.enabled", "true")];
const BTREE: (&str, &str) = ("pk-btree.index.columns", "v");
const UNUSED: (&str, &str) = ("global-index.enabled", "false");

fn indexed(more: Options<'_>) -> TestTable {
    TestTable::new("k INT, v INT", &[&KEYED[..], &[BTREE], more].concat())
}

/// The values are distinct, and in no order.
fn rows(keys: std::ops::Range<i64>) -> Value {
    keys.map(|key| json!([key, key * 7919 % 100_003])).collect()
}

fn set(key: &str, value: &str) -> SchemaChange {
    SchemaChange::SetOption { key: key.into(), value: value.into() }
}

impl TestTable {
    fn splits_for(&self, filter: Filter) -> Result<Vec<Split>> {
        let mut scan = ScanContext::new(self.table.clone());
        scan.settings.filter = Some(filter);
        Ok(scan.new_scan()?.next_plan()?.unwrap().splits)
    }

    /// The stored rows that a plan leaves to be read, the deleted ones too.
    fn planned_rows(&self, filter: Filter) -> u64 {
        let count = |split: &Split| match split {
            Split::Data(data) if let Some(selection) = &data.selection => {
                selection.row_ids.ranges().iter().map(|rows| rows.end - rows.start).sum()
            }
            _ => split.row_count(),
        };
        self.splits_for(filter).unwrap().iter().map(count).sum()
    }

    fn pk_index_entries(&self) -> Vec<IndexManifestEntry> {
        let all = Version::latest(self.store()).unwrap().indexes().unwrap();
        all.iter().filter(|entry| entry.file.is_pk_index()).cloned().collect()
    }

    /// Each level has one file of each index, and there is no other.
    #[track_caller]
    fn assert_levels_are_indexed(&self) {
        let count = self.store().options().pk_indexes.len();
        for bucket in Version::latest(self.store()).unwrap().buckets(&EntryFilter::default()) {
            let bucket = bucket.unwrap();
            assert!(
                bucket.files.iter().all(|file| file.level == 0 || IndexedLevel::can_hold(file))
            );
            let files = bucket.indexes.iter().filter(|file| file.is_pk_index());
            let stored: Vec<_> = files.map(|file| IndexedLevel::of(file).unwrap()).collect();
            let levels = IndexedLevel::all_of(&bucket.files);
            assert_eq!(stored.len(), levels.len() * count);
            for (level, _) in levels {
                assert_eq!(stored.iter().filter(|of| **of == level).count(), count);
            }
        }
    }
}

#[test]
fn every_filter_of_every_type_gives_the_rows_of_the_model() {
    let mut random = Rng::with_seed(1);
    for samples in samples().iter().filter(|of| crate::index::global::is_indexable(&of.kind)) {
        let columns = format!("k INT, a {0}, b {0}", samples.kind);
        let indexes = [
            ("pk-btree.index.columns", "a"),
            ("pk-bitmap.index.columns", "b"),
            ("fields.a.pk-btree.index.options", r#"{"block-size": "16 b"}"#),
            ("fields.b.pk-bitmap.index.options", r#"{"bitmap-index.dictionary-block-size": 16}"#),
        ];
        let table = TestTable::new(&columns, &[&KEYED[..], &indexes].concat());
        let mut newest = BTreeMap::new();
        for count in [60, 7] {
            let keys: Vec<_> = (0..count).map(|_| Datum::Int(random.i64(0..50))).collect();
            let [a, b] = [(); 2].map(|()| samples.draw(&mut random, count));
            let arrays = table.table.schema().fields.iter().zip([&keys, &a, &b]);
            let arrays = arrays.map(|(of, all)| (&of.name, array_of(of.kind(), all).unwrap()));
            let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
            writer.write(&arrow_array::RecordBatch::try_from_iter(arrays).unwrap()).unwrap();
            table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
            for (row, key) in keys.iter().enumerate() {
                newest.insert(key.as_int().unwrap(), [a[row].clone(), b[row].clone()]);
            }
        }
        let (mut with, mut without) = (0, 0);
        for _ in 0..20 {
            let filter = model(&mut random, &[("a", samples), ("b", samples)], 2);
            let found = table.select(Some(filter.filter())).unwrap();
            let found = found.as_array().unwrap().iter().map(|row| row[0].as_i64().unwrap());
            let expected = newest.iter().filter(|(_, row)| filter.truth(&row[..]) == Some(true));
            assert!(found.eq(expected.map(|(key, _)| *key)), "{filter:?}");
            with += table.planned_rows(filter.filter());
            without += table.with(&[UNUSED]).planned_rows(filter.filter());
        }
        assert!(with < without, "{}", samples.kind);
    }
}

#[test]
fn no_change_makes_a_filter_miss_a_row_or_return_an_old_one() {
    let layouts: [Options<'_>; 4] = [
        &[("bucket", "2")],
        &[("target-file-size", "1 kb"), ("index-file-in-data-file-dir", "true")],
        &[("bucket", "-2"), ("postpone.default-bucket-num", "2")],
        &[("changelog-producer", "lookup"), ("num-sorted-run.compaction-trigger", "3")],
    ];
    for (seed, layout) in (0..).zip(layouts) {
        let mut random = Rng::with_seed(seed);
        let mut table = indexed(layout);
        let mut expected = BTreeMap::new();
        for step in 0..24 {
            let value = random.i64(0..20);
            let mut draw = |count| -> Vec<_> {
                (0..count).map(|_| (random.i64(0..300), random.i64(0..20))).collect()
            };
            let as_rows =
                |pairs: &[(i64, i64)]| pairs.iter().map(|it| json!([it.0, it.1])).collect();
            match step % 12 {
                3 => {
                    let keys: Vec<_> = draw(30).into_iter().map(|(key, _)| key).collect();
                    table.write(keys.iter().map(|key| json!(["-D", key, null])).collect());
                    expected.retain(|key, _| !keys.contains(key));
                }
                4 => {
                    let found = find(&table.table, equals("v", value)).unwrap();
                    table.commit(&found.update(&["v"], |row| row[1] = json!(0)).unwrap()).unwrap();
                    expected.values_mut().filter(|it| **it == value).for_each(|it| *it = 0);
                }
                5 => drop(table.apply(Purpose::Deletions).unwrap()),
                7 => {
                    let found = find(&table.table, equals("v", value)).unwrap();
                    table.commit(&found.delete().unwrap()).unwrap();
                    expected.retain(|_, it| *it != value);
                }
                8 if seed == 2 => drop(table.apply(Purpose::Rescaling(Some(step))).unwrap()),
                8 => {
                    table = table.alter(&[set("bucket", if step == 8 { "3" } else { "1" })]);
                    table.apply_despite_faults(Purpose::Rescaling(None));
                }
                10 => table.compact_by_tasks(true),
                11 if step == 11 => {
                    let pairs = draw(100);
                    let mut writer = WriteContext::new(table.table.clone());
                    writer.settings.overwrite = true;
                    let mut writer = writer.new_write().unwrap();
                    writer.write(&table.batch(&as_rows(&pairs))).unwrap();
                    let mut commit = CommitContext::new(table.table.clone());
                    commit.settings.overwrite = Some(Default::default());
                    let messages = writer.prepare_commit(i64::MAX).unwrap();
                    commit.new_commit().unwrap().apply(i64::MAX, &messages.into()).unwrap();
                    expected = pairs.into_iter().collect();
                }
                _ => {
                    let pairs = draw(if step == 0 { 400 } else { 25 });
                    table.write(as_rows(&pairs));
                    expected.extend(pairs);
                }
            }
            if seed == 2 {
                table.compact_here(false).unwrap();
            }
            table.assert_levels_are_indexed();
            for value in [0, value] {
                let matching = expected.iter().filter(|(_, it)| **it == value);
                let matching = sorted(matching.map(|(key, value)| json!([key, value])).collect());
                assert_eq!(table.select(Some(equals("v", value))).unwrap(), matching, "{step}");
            }
        }
        table.assert_no_file_is_lost_or_left();
        assert_eq!(remove_orphans(table.store(), Some(now_millis()), false).unwrap(), [""; 0]);
        let one = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
        expire_snapshots(table.with(&one).store()).unwrap();
        let stored = file_names(Path::new(table.store().paths().root()));
        let stored = stored.into_iter().filter(|name| name.ends_with(".index"));
        let named = table.pk_index_entries().into_iter().map(|entry| entry.file.file_name);
        assert_eq!(BTreeSet::from_iter(stored), BTreeSet::from_iter(named));
        assert!(table.planned_rows(equals("v", 7)) < table.stored_rows() / 4);
        let latest = Version::latest(table.store()).unwrap().id();
        let all = WriteContext::new(table.table.clone()).prepare_delete(latest, None, None);
        table.commit(&all.unwrap()).unwrap();
        assert_eq!(table.rows(), json!([]));
        table.assert_levels_are_indexed();
    }
}

#[test]
fn a_narrow_range_reads_little_of_a_large_index_and_a_wide_one_does_without() {
    let table = indexed(&[("spill.directory", std::env::temp_dir().to_str().unwrap())]);
    let limit = ScopeConfig { memory_limit: Some(4 << 20), ..ScopeConfig::default() };
    let scope = std::sync::Arc::new(Scope::new(limit));
    table.with(&[("write-only", "true")]).write(rows(0..100_000));
    let limited = table.store().with_io(table.store().io().with_scope(scope.clone()));
    table.commit(&table.compaction(false).plan().unwrap()[0].run(&limited).unwrap()).unwrap();
    assert!(scope.metric(Metric::BytesSpilled) > 0 && scope.metric(Metric::MemoryReserved) == 0);

    let between = |low, high| {
        let bounds =
            [compare("v", Operator::GreaterOrEqual, low), compare("v", Operator::Less, high)];
        Filter::and(bounds.into()).unwrap()
    };
    let bytes_read = || table.store().env().scope().metric(Metric::BytesRead);
    let before = bytes_read();
    assert_eq!(table.planned_rows(between(50_000, 50_010)), 10);
    assert_eq!(table.planned_rows(between(10_000, 90_000)), 100_000);
    assert!(bytes_read() - before < table.pk_index_entries()[0].file.file_size / 4);

    let [split] = &table.splits_for(between(50_000, 50_010)).unwrap()[..] else { panic!() };
    let shipped = Split::deserialize(&split.serialize(0, false).unwrap()).unwrap();
    let read = ReadContext::new(table.table.clone()).new_read().unwrap();
    let pieces = read.divide(&shipped, 1000).unwrap();
    assert_eq!(read.read_splits(pieces).unwrap().map(|it| it.unwrap().rows).sum::<usize>(), 10);
}

#[test]
fn a_job_indexes_a_table_that_had_no_index_and_two_may_race() {
    let table = TestTable::new("k INT, v INT", &KEYED);
    table.write(rows(0..50));
    table.write(rows(25..100));
    table.compact_here(true).unwrap();
    let table = table.alter(&[set(BTREE.0, BTREE.1)]);
    let [first, second, late] =
        [(); 3].map(|()| table.run_tasks(&table.compaction(false)).unwrap());
    for messages in [first, second] {
        table.commit(&messages).unwrap();
        table.assert_levels_are_indexed();
    }
    assert_eq!(table.planned_rows(equals("v", 7919)), 1);
    assert_eq!(table.compaction(true).plan().unwrap(), []);

    table.write(json!([[1, 5]]));
    table.compact_here(true).unwrap();
    assert_eq!(table.commit(&late).unwrap_err().code(), ErrorCode::Conflict);
    abort(table.store(), &late).unwrap();
    table.assert_levels_are_indexed();
    table.assert_no_file_is_lost_or_left();
}

#[test]
fn an_index_of_a_former_type_is_not_used_and_is_replaced() {
    let table = indexed(&[]);
    table.write(rows(0..50));
    let table = table.alter(&[SchemaChange::RemoveOption { key: BTREE.0.into() }]);
    let table = table.alter(&[SchemaChange::UpdateColumnType {
        field_names: vec!["v".into()],
        new_data_type: "BIGINT".parse().unwrap(),
        keep_nullability: true,
    }]);
    let table = table.alter(&[set(BTREE.0, BTREE.1)]);
    assert_eq!(table.select(Some(equals("v", 7919))).unwrap(), json!([[1, 7919]]));
    assert_eq!(table.planned_rows(equals("v", 7919)), 50);
    table.compact_here(false).unwrap();
    table.assert_levels_are_indexed();
    assert_eq!(table.planned_rows(equals("v", 7919)), 1);
}

#[test]
fn a_damaged_index_is_an_error_that_says_what_to_do() {
    let flip = |mut bytes: Vec<u8>| {
        bytes[3] ^= 1;
        Some(bytes)
    };
    type Harm = fn(Vec<u8>) -> Option<Vec<u8>>;
    let harms: [(Harm, _); 3] = [
        (flip, ErrorCode::Corrupt),
        (|bytes| Some(bytes[..bytes.len() / 2].to_vec()), ErrorCode::Corrupt),
        (|_| None, ErrorCode::NotFound),
    ];
    for (harm, code) in harms {
        let table = indexed(&[]);
        table.write(rows(0..50));
        let name = table.pk_index_entries().remove(0).file.file_name;
        let path = format!("{}/index/{name}", table.store().paths().root());
        match harm(std::fs::read(&path).unwrap()) {
            Some(bytes) => std::fs::write(&path, bytes).unwrap(),
            None => std::fs::remove_file(&path).unwrap(),
        }
        let select = |table: &TestTable| table.select(Some(equals("v", 7919)));
        assert_refused(select(&table), code, &format!("primary-key index {name} is damaged"));
        assert_eq!(select(&table.with(&[UNUSED])).unwrap(), json!([[1, 7919]]));
        table.with(&[("compaction.force-rewrite-all-files", "true")]).compact_here(true).unwrap();
        assert_eq!(select(&table).unwrap(), json!([[1, 7919]]));
    }
}

#[test]
fn bad_settings_are_refused_by_name_and_stop_no_scan() {
    let key = "fields.v.pk-btree.index.options";
    for settings in ["[]", r#"{"block-size": "many"}"#, r#"{"compression": "lz4"}"#] {
        let pairs = [&KEYED[..], &[BTREE, ("btree-index.compression", "zstd")]].concat();
        let refused =
            TestTable::try_new("k INT, v INT", &[&pairs[..], &[(key, settings)]].concat());
        assert_refused(refused.map(drop), ErrorCode::InvalidArgument, key);

        let table = TestTable::new("k INT, v INT", &pairs);
        table.write(rows(0..50));
        let table = table.altered(|schema| schema.options.append(&mut options(&[(key, settings)])));
        assert_refused(table.prepare(rows(0..1)), ErrorCode::InvalidArgument, key);
        assert_eq!(table.planned_rows(equals("v", 7919)), 1);
    }
}
