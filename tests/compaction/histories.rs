//! Random histories of writes, restarts and compactions, against the model and the changelog.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use fastrand::Rng;
use serde_json::{Value, json};

use super::Options;
use crate::read::{ReadSpec, TableRead};
use crate::scan::{ScanSpec, TableScan};
use crate::table::{CommitContext, WriteContext};
use crate::tests::support::merge_model::{MergeModel, Version};
use crate::tests::support::table::{TestTable, row_at};
use crate::types::RowKind;

const DELETION_VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");
const LOOKUP: (&str, &str) = ("changelog-producer", "lookup");
const FULL_COMPACTION: (&str, &str) = ("changelog-producer", "full-compaction");
const NO_EMPTY_UPDATES: (&str, &str) = ("changelog-producer.row-deduplicate", "true");
const MODES: [Options<'_>; 8] = [
    &[],
    &[LOOKUP],
    &[FULL_COMPACTION, ("full-compaction.delta-commits", "3"), NO_EMPTY_UPDATES],
    &[DELETION_VECTORS],
    &[DELETION_VECTORS, LOOKUP, NO_EMPTY_UPDATES, ("deletion-vectors.bitmap64", "true")],
    &[("force-lookup", "true"), ("lookup-compact", "gentle")],
    &[LOOKUP, ("write-only", "true")],
    &[DELETION_VECTORS, LOOKUP, ("lookup-wait", "false")],
];

/// Commits of very different sizes and key ranges, so that several levels fill and files move up.
fn random_versions(random: &mut Rng, first_sequence: i64, deletes: bool) -> Vec<Version> {
    let count = if first_sequence == 0 { 400 } else { [1, 3, 12, 60][random.usize(..4)] };
    let first_key = random.i64(0..500) * i64::from(first_sequence > 0);
    let version = |sequence| {
        let key = first_key + random.i64(0..2 * count);
        let kind = if deletes && random.u8(..4) == 0 { RowKind::DELETE } else { RowKind::INSERT };
        let [a, b] = [0; 2].map(|_| (random.u8(..4) > 0).then(|| random.i64(0..3)));
        let text = (random.bool()).then(|| format!("{:x}", random.u128(..)));
        Version { kind, sequence, row: json!([key, a, b, random.i64(0..9), text]) }
    };
    (first_sequence..first_sequence + count).map(version).collect()
}

/// Applies the changelog strictly: a retraction must take back exactly the row that is there.
pub(super) fn replay_changelog(table: &TestTable, without_empty_updates: bool) -> Vec<Value> {
    let from_start = table.with(&[("scan.mode", "from-snapshot"), ("scan.snapshot-id", "1")]);
    let (store, fields) = (from_start.store(), &table.store().schema().fields);
    let mut scan =
        TableScan::new(store.clone(), ScanSpec { streaming: true, ..ScanSpec::default() }).unwrap();
    let spec = ReadSpec { fields: fields.clone(), row_kinds: true, ..ReadSpec::default() };
    let read = TableRead::new(store.clone(), spec).unwrap();
    let (mut rows, mut retracted) = (BTreeMap::new(), None);
    while let Some(plan) = scan.next_plan().unwrap().filter(|plan| plan.snapshot_id.is_some()) {
        for batch in plan.splits.iter().flat_map(|split| read.read_split(split).unwrap()) {
            let batch = batch.unwrap();
            let kinds = batch.columns[fields.len()].as_primitive::<Int8Type>();
            for (at, kind) in kinds.values().iter().enumerate() {
                let row = row_at(fields, &batch.columns, at);
                let (key, before) = (row[0].as_i64().unwrap(), retracted.take());
                assert_eq!(*kind == RowKind::UPDATE_AFTER, before.is_some(), "{row}");
                assert!(!without_empty_updates || before.as_ref() != Some(&row), "{row}");
                if RowKind::is_retraction(*kind) {
                    assert_eq!(rows.remove(&key).as_ref(), Some(&row));
                    retracted = (*kind == RowKind::UPDATE_BEFORE).then_some(row);
                } else {
                    assert_eq!(rows.insert(key, row), None);
                }
            }
        }
    }
    rows.into_values().collect()
}

fn run_history(seed: u64, options: Options<'_>, deletes: bool) {
    let mut random = Rng::with_seed(seed);
    let layout = [
        ("primary-key", "k"),
        ("bucket", ["1", "1", "2", "-1"][random.usize(..4)]),
        ("target-file-size", ["1 kb", "3 kb", "128 mb"][random.usize(..3)]),
        ("num-sorted-run.compaction-trigger", ["3", "5"][random.usize(..2)]),
    ];
    let options = [&layout, options].concat();
    let table = TestTable::new("k INT, a INT, b INT, at INT, text STRING", &options);
    let model = MergeModel::new(&["k", "a", "b", "at", "text"], &options);
    let hides_level_0 = options.contains(&("lookup-wait", "false"))
        || options.contains(&("write-only", "true"))
            && options.contains(&("merge-engine", "first-row"));
    let new_writer = || WriteContext::new(table.table.clone()).new_write().unwrap();
    let mut commit = CommitContext::new(table.table.clone()).new_commit().unwrap();
    let (mut writer, mut versions) = (new_writer(), Vec::new());
    for identifier in 1..=14 {
        let new = random_versions(&mut random, versions.len() as i64, deletes);
        let with_kind = |one: &Version| {
            let values = one.row.as_array().unwrap().iter().cloned();
            [json!(RowKind::NAMES[one.kind as usize])].into_iter().chain(values).collect::<Value>()
        };
        writer.write(&table.batch(&new.iter().map(with_kind).collect())).unwrap();
        let messages = writer.prepare_commit(identifier).unwrap();
        commit.apply(identifier, &messages.into()).unwrap();
        versions.extend(new);
        match random.u8(..12) {
            0 => drop(table.compact_here(random.bool()).unwrap()),
            1 => table.compact_by_tasks(random.bool()),
            2 => {}
            _ => continue,
        }
        writer = new_writer();
    }
    drop(writer);
    let expected = model.table(&versions);
    let story = format!("seed {seed}: {options:?}");
    assert!(hides_level_0 || table.rows() == json!(expected), "{story}");
    table.compact_here(true).unwrap();
    assert_eq!(table.rows(), json!(expected), "{story}");
    assert_eq!(table.stored_rows(), expected.len() as u64, "{story}");
    assert_eq!(table.compaction(true).plan().unwrap(), [], "{story}");
    if options.contains(&LOOKUP) || options.contains(&FULL_COMPACTION) {
        assert_eq!(
            replay_changelog(&table, options.contains(&NO_EMPTY_UPDATES)),
            expected,
            "{story}"
        );
    }
    table.assert_no_file_is_lost_or_left();
}

/// Only for settings whose result does not depend on which versions were merged first.
fn run_in_each_mode(first_seed: u64, options: Options<'_>, deletes: bool) {
    for (seed, mode) in (first_seed..).zip(MODES.iter().chain(&MODES)) {
        run_history(seed, &[options, mode].concat(), deletes);
    }
}

#[test]
fn deduplicate() {
    run_in_each_mode(0, &[], true);
}

#[test]
fn deduplicate_by_a_sequence_field() {
    run_in_each_mode(100, &[("sequence.field", "at")], false);
}

#[test]
fn partial_update() {
    let options = [("merge-engine", "partial-update"), ("fields.at.sequence-group", "a")];
    run_in_each_mode(200, &options, false);
}

#[test]
fn aggregation() {
    let options = [
        ("merge-engine", "aggregation"),
        ("fields.a.aggregate-function", "sum"),
        ("fields.b.aggregate-function", "max"),
        ("fields.text.aggregate-function", "listagg"),
    ];
    run_in_each_mode(300, &options, false);
}

#[test]
fn first_row() {
    for (seed, mode) in (400..406).zip([MODES[0], MODES[1], MODES[6]].iter().cycle()) {
        run_history(seed, &[&[("merge-engine", "first-row")], *mode].concat(), false);
    }
}
