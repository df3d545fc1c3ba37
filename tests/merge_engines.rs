//! Each merge engine against the row-by-row model, over random runs, batches and filters.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::support::merge_model::{MergeModel, Version};
use super::support::table::{TestTable, row_at};
use crate::merge::{Cascade, KeyValueBatch, Merger, run_of};
use crate::predicate::{Filter, Literal, Operator};
use crate::read::{BucketFiles, MergeRead};
use crate::types::{BatchStream, BinaryRow, DataField, RowKind};
use crate::write::{DataFileWriter, FileRole};

const COLUMNS: &str = "k INT NOT NULL, a INT, b BIGINT, c INT, g INT, h INT, i STRING, \
    s STRING, l ARRAY<INT>, m MAP<INT, INT>";
const NAMES: [&str; 10] = ["k", "a", "b", "c", "g", "h", "i", "s", "l", "m"];

type Options<'a> = &'a [(&'a str, &'a str)];

fn random_row(random: &mut Rng, key: i64) -> Value {
    let mut row = vec![json!(key)];
    for name in &NAMES[1..] {
        let numbers = (0..random.usize(..4)).map(|_| random.i64(0..4)).collect::<Vec<_>>();
        row.push(match *name {
            _ if random.u8(..10) < 3 => Value::Null,
            "i" | "s" => json!(["x", "y", "zz", "é"][random.usize(..4)]),
            "l" => json!(numbers),
            "m" => (numbers.iter().zip(random.i64(0..3)..)).map(|(v, k)| json!([k, v])).collect(),
            _ => json!(random.i64(-3..4)),
        });
    }
    row.into()
}

/// Runs in key order. Their sequence numbers are unique, and in no order or in that of the runs.
fn random_runs(random: &mut Rng, retracts: bool) -> Vec<Vec<Version>> {
    let mut numbers: Vec<i64> = (0..400).collect();
    let are_in_order = random.bool();
    if are_in_order {
        numbers.reverse()
    } else {
        random.shuffle(&mut numbers)
    }
    let has_updates = !are_in_order || random.u8(..4) == 0;
    let mut runs = vec![Vec::new(); random.usize(1..8)];
    for run in &mut runs {
        let (first, density) = (random.i64(0..20), random.u8(2..=10));
        for key in first..first + random.i64(1..40) {
            if random.u8(..10) < density {
                let kind = if retracts && random.u8(..3) == 0 { 1 } else { 0 }
                    + 2 * i8::from(has_updates && random.bool());
                run.push(Version {
                    kind,
                    sequence: numbers.pop().unwrap(),
                    row: random_row(random, key),
                });
            }
        }
    }
    runs.retain(|run| !run.is_empty());
    runs
}

fn batch_of(table: &TestTable, versions: &[Version]) -> KeyValueBatch {
    let rows = versions.iter().map(|version| version.row.clone()).collect();
    KeyValueBatch {
        columns: table.batch(&rows).columns()[..NAMES.len()].to_vec(),
        sequence: versions.iter().map(|version| version.sequence).collect(),
        kinds: versions.iter().map(|version| version.kind).collect(),
    }
}

fn versions_of(fields: &[DataField], batches: BatchStream<KeyValueBatch>) -> Vec<Version> {
    let rows = |batch: KeyValueBatch| {
        (0..batch.len()).map(move |at| Version {
            kind: batch.kinds[at],
            sequence: batch.sequence[at],
            row: row_at(fields, &batch.columns, at),
        })
    };
    batches.map(Result::unwrap).flat_map(rows).collect()
}

/// In memory, cut into random batches and passes, with retractions kept.
fn merge_batches(table: &TestTable, runs: &[Vec<Version>], random: &mut Rng) -> Vec<Version> {
    let (schema, options) = (table.store().schema(), table.store().options());
    let merger = Arc::new(Merger::new(schema, options, &schema.fields).unwrap());
    let cut = |run: &Vec<Version>| {
        let (whole, size) = (batch_of(table, run), random.usize(1..20));
        let part = move |start| Ok(whole.slice(start, size.min(whole.len() - start)));
        run_of(Box::new((0..run.len()).step_by(size).map(part)), merger.roles())
    };
    let runs = runs.iter().map(cut).collect();
    let env = table.store().env();
    let cascade = Cascade::new(env, &options.read, &merger);
    let runs = Cascade { fan_in: random.usize(2..8), ..cascade }.reduce(runs).unwrap();
    versions_of(&schema.fields, merger.merge_runs(env, runs, true))
}

/// From files, with some of the columns, where `tested` is at least `least`.
fn merge_files(
    table: &TestTable,
    runs: &[Vec<Version>],
    columns: &[usize],
    least: i64,
) -> Vec<Value> {
    let store = table.store();
    let write = |run: &Vec<Version>| {
        let mut writer =
            DataFileWriter::new(store, &BinaryRow::EMPTY, 0, FileRole::Appended).unwrap();
        writer.write_key_values(&batch_of(table, run)).unwrap();
        writer.finish().unwrap()
    };
    let files: Vec<_> = runs.iter().flat_map(write).collect();
    let wanted: Vec<DataField> =
        columns.iter().map(|at| store.schema().fields[*at].clone()).collect();
    let tested = vec![wanted[0].name.clone()];
    let filter = Filter::leaf(Operator::GreaterOrEqual, tested, vec![Literal::Int(least)]).unwrap();
    let read = MergeRead {
        merger: Arc::new(Merger::new(store.schema(), store.options(), &wanted).unwrap()),
        filter: Some(filter.bind(&wanted, true).unwrap()),
        keep_retractions: false,
    };
    let bucket = BucketFiles::new(store.clone(), &BinaryRow::EMPTY, 0).unwrap();
    versions_of(&wanted, bucket.merged(&files, &read).unwrap())
        .into_iter()
        .map(|one| one.row)
        .collect()
}

fn matches_the_model(engine: &str, retracts: bool, options: Options<'_>) {
    let options =
        [&[("primary-key", "k"), ("bucket", "1"), ("merge-engine", engine)], options].concat();
    let (table, model) = (TestTable::new(COLUMNS, &options), MergeModel::new(&NAMES, &options));
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let runs = random_runs(&mut random, retracts);
        let expected = model.merge_all(&runs.concat());
        assert_eq!(merge_batches(&table, &runs, &mut random), expected, "seed {seed}: {options:?}");
        if seed % 3 != 0 {
            continue;
        }
        let tested = random.usize(..6);
        let others = (0..NAMES.len()).filter(|at| *at != tested && random.bool());
        let columns: Vec<usize> = [tested].into_iter().chain(others).collect();
        let least = random.i64(-2..3) + if tested == 0 { 15 } else { 0 };
        let selected = expected.iter().filter(|version| {
            !RowKind::is_retraction(version.kind) && version.row[tested].as_i64() >= Some(least)
        });
        let project =
            |version: &Version| columns.iter().map(|at| version.row[at].clone()).collect();
        let selected: Vec<Value> = selected.map(project).collect();
        assert_eq!(
            merge_files(&table, &runs, &columns, least),
            selected,
            "seed {seed}: {options:?}"
        );
    }
}

#[test]
fn deduplicate() {
    matches_the_model("deduplicate", true, &[]);
    matches_the_model("deduplicate", true, &[("ignore-delete", "true")]);
    matches_the_model("deduplicate", true, &[("sequence.field", "g,i")]);
}

#[test]
fn large_runs_give_the_same_rows_in_any_order() {
    let cases: [(&str, Options<'_>); 5] = [
        ("k", &[]),
        ("k,i", &[]),
        ("k", &[("ignore-delete", "true")]),
        ("k", &[("sequence.field", "g")]),
        ("k", &[("merge-engine", "first-row"), ("ignore-delete", "true")]),
    ];
    for (seed, (key, options)) in (0..).zip(cases) {
        let columns = COLUMNS.replace("i STRING", "i STRING NOT NULL");
        let table =
            TestTable::new(&columns, &[&[("primary-key", key), ("bucket", "1")], options].concat());
        let (store, mut random) = (table.store(), Rng::with_seed(seed));
        let merger = Merger::new(store.schema(), store.options(), &store.schema().fields);
        let merger = Arc::new(merger.unwrap());
        let run = |run: i64| {
            let keys: Vec<i64> = (0..4500).filter(|_| random.u8(..3) > 0).collect();
            let version = |key: i64| {
                let mut row = random_row(&mut random, key * [1, 1, 400_000][seed as usize % 3]);
                row[6] = json!(format!("text {}", key % 7));
                let kind = if random.u8(..9) == 0 { RowKind::DELETE } else { RowKind::INSERT };
                Version { kind, sequence: run * 10_000 + key, row }
            };
            batch_of(&table, &keys.into_iter().map(version).collect::<Vec<_>>())
        };
        let batches: Vec<KeyValueBatch> = (0..3).map(run).collect();
        let runs = || {
            let run = |batch: &KeyValueBatch| {
                run_of(Box::new([Ok(batch.clone())].into_iter()), merger.roles())
            };
            batches.iter().map(run).collect()
        };
        for keeps in [false, true] {
            let sorted =
                versions_of(merger.fields(), merger.merge_runs(store.env(), runs(), keeps));
            let mut any =
                versions_of(merger.fields(), merger.merge_in_any_order(store.env(), runs(), keeps));
            assert_ne!(any, sorted, "{options:?} was merged in key order");
            any.sort_by_key(|version| version.row[0].as_i64());
            assert_eq!(any, sorted, "{options:?}");
        }
    }
}

#[test]
fn first_row() {
    matches_the_model("first-row", false, &[]);
    matches_the_model("first-row", true, &[("ignore-delete", "true")]);
}

#[test]
fn partial_update() {
    matches_the_model("partial-update", false, &[]);
    matches_the_model("partial-update", false, &[("sequence.field", "g")]);
    matches_the_model("partial-update", true, &[("ignore-delete", "true")]);
    matches_the_model(
        "partial-update",
        true,
        &[("partial-update.remove-record-on-delete", "true")],
    );
}

#[test]
fn partial_update_with_sequence_groups() {
    let groups = [("fields.g.sequence-group", "a,s,l"), ("fields.h,i.sequence-group", "b,m")];
    let functions = [
        ("fields.a.aggregate-function", "sum"),
        ("fields.l.aggregate-function", "collect"),
        ("fields.m.aggregate-function", "merge_map"),
    ];
    let never_retracted = [
        ("fields.s.aggregate-function", "listagg"),
        ("fields.b.aggregate-function", "first_value"),
        ("fields.s.ignore-retract", "true"),
        ("fields.b.ignore-retract", "true"),
        ("fields.l.ignore-retract", "true"),
    ];
    let removing = [("partial-update.remove-record-on-sequence-group", "i")];
    for options in [
        groups.to_vec(),
        [&groups[..], &[("ignore-delete", "true")]].concat(),
        [&groups[..], &functions].concat(),
        [&groups[..], &functions, &never_retracted].concat(),
        [&groups[..], &functions, &removing].concat(),
    ] {
        matches_the_model("partial-update", true, &options);
    }
}

#[test]
fn aggregation() {
    let retractable = [
        ("fields.a.aggregate-function", "sum"),
        ("fields.b.aggregate-function", "last_value"),
        ("fields.l.aggregate-function", "collect"),
        ("fields.m.aggregate-function", "merge_map"),
    ];
    let others = [
        ("fields.c.aggregate-function", "min"),
        ("fields.g.aggregate-function", "first_value"),
        ("fields.h.aggregate-function", "first_non_null_value"),
        ("fields.i.aggregate-function", "max"),
        ("fields.s.aggregate-function", "listagg"),
        ("fields.l.distinct", "true"),
    ];
    let ignoring = ["c", "g", "h", "i", "s"].map(|name| format!("fields.{name}.ignore-retract"));
    let ignoring = ignoring.each_ref().map(|key| (key.as_str(), "true"));
    let with = |more: Options<'static>| [&retractable[..], more].concat();
    matches_the_model("aggregation", true, &retractable);
    matches_the_model(
        "aggregation",
        true,
        &with(&[("aggregation.remove-record-on-delete", "true")]),
    );
    matches_the_model("aggregation", false, &with(&[("sequence.field", "g")]));
    matches_the_model("aggregation", false, &[&retractable[..], &others].concat());
    matches_the_model("aggregation", true, &[&retractable[..], &others, &ignoring].concat());
}
