//! Dividing, late filters, encodings, fetching and reading without a merge change no result.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;
use arrow_select::concat::concat_batches;
use fastrand::Rng;
use serde_json::{Value, json};

use super::support::table::{TestTable, row_at, sorted};
use crate::error::{ErrorCode, Result};
use crate::predicate::{Filter, Literal, Operator};
use crate::read::ColumnTest;
use crate::runtime::Metric;
use crate::scan::Split;
use crate::table::{Read, ReadContext, ReadSettings, ScanContext};
use crate::types::{BatchStream, Encodings, plain};

pub(super) const COLUMNS: [&str; 6] = ["p", "k", "s", "n", "t", "d"];
const KEYS: i64 = 1500;
const BY_NUMBER: (&str, &str) = ("primary-key", "p,k");
const FIXED: (&str, &str) = ("bucket", "1");
pub(super) const KINDS: [&[(&str, &str)]; 12] = [
    &[],
    &[("file.format", "avro")],
    &[("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")],
    &[BY_NUMBER, FIXED],
    &[("primary-key", "p,s"), FIXED],
    &[("primary-key", "p,k,s"), FIXED, ("target-file-row-num", "400")],
    &[BY_NUMBER, FIXED, ("file.format", if cfg!(feature = "orc") { "orc" } else { "avro" })],
    &[BY_NUMBER, FIXED, ("sequence.field", "n")],
    &[BY_NUMBER, FIXED, ("deletion-vectors.enabled", "true"), ("write-only", "false")],
    &[BY_NUMBER, FIXED, ("merge-engine", "partial-update"), ("ignore-delete", "true")],
    &[BY_NUMBER, FIXED, ("merge-engine", "aggregation"), ("ignore-delete", "true")],
    &[
        BY_NUMBER,
        FIXED,
        ("merge-engine", "first-row"),
        ("ignore-delete", "true"),
        ("write-only", "false"),
    ],
];

/// A large commit, and some small ones that update, add and delete.
pub(super) fn filled(kind: &[(&str, &str)], random: &mut Rng) -> TestTable {
    let common = [
        ("partition", "p"),
        ("write-only", "true"),
        ("parquet.page.row.count.limit", "256"),
        ("file.block-size", "8 kb"),
    ];
    let table = TestTable::new(
        "p STRING, k INT, s STRING, n BIGINT, t STRING, d DECIMAL(12, 2)",
        &[&common, kind].concat(),
    );
    for commit in 0..random.usize(2..5) {
        let share = if commit == 0 { 0.9 } else { [0.002, 0.1][random.usize(..2)] };
        let keys: Vec<i64> = (-5..KEYS).filter(|_| random.f64() < share).collect();
        let row = |k: i64| {
            let kind = if commit > 0 && table.store().has_primary_key() && random.u8(..4) == 0 {
                "-D"
            } else {
                "+I"
            };
            let [n, t, d] = [100, 6, 9999]
                .map(|count| (random.u8(..8) > 0).then(|| random.i64(..).rem_euclid(count)));
            json!([
                kind,
                if k % 7 == 0 { "a" } else { "b" },
                k,
                format!("key {:05}", k + 5),
                n,
                t.map(|t| "long text ".repeat(t as usize)),
                d.map(|d| format!("{d}.25"))
            ])
        };
        table.write(keys.into_iter().map(row).collect());
    }
    table
}

pub(super) fn any_filter(random: &mut Rng) -> Filter {
    let text = |text: String| Literal::Bytes(text.into_bytes());
    let column = random.usize(..COLUMNS.len());
    let literal = match COLUMNS[column] {
        "p" => text("a".into()),
        "k" => Literal::Int(random.i64(0..KEYS)),
        "s" => text(format!("key {:05}", random.i64(0..KEYS))),
        "n" => Literal::Int(random.i64(0..100)),
        "t" => text("long text ".repeat(random.usize(..6))),
        _ => Literal::Int(random.i64(0..9999)),
    };
    let operator = random
        .choice([
            Operator::Equal,
            Operator::NotEqual,
            Operator::Less,
            Operator::Greater,
            Operator::IsNull,
        ])
        .unwrap();
    let leaf = Filter::leaf(
        operator,
        vec![COLUMNS[column].into()],
        Vec::from_iter((operator != Operator::IsNull).then_some(literal)),
    );
    match random.u8(..5) {
        0 => Filter::and(vec![leaf.unwrap(), any_filter(random)]),
        1 => Filter::or(vec![leaf.unwrap(), any_filter(random)]),
        _ => leaf,
    }
    .unwrap()
}

pub(super) fn read_with(table: &TestTable, settings: ReadSettings) -> Result<Box<dyn Read>> {
    let mut context = ReadContext::new(table.table.clone());
    context.settings = settings;
    context.new_read()
}

pub(super) fn projecting(columns: &[&str]) -> ReadSettings {
    ReadSettings {
        projection: Some(columns.iter().map(|name| vec![(*name).to_owned()]).collect()),
        ..ReadSettings::default()
    }
}

pub(super) fn splits_of(table: &TestTable) -> Vec<Split> {
    ScanContext::new(table.table.clone()).new_scan().unwrap().next_plan().unwrap().unwrap().splits
}

pub(super) fn rows_of(
    table: &TestTable,
    read: &dyn Read,
    batches: impl Iterator<Item = Result<crate::types::Batch>>,
) -> Vec<Value> {
    let schema = read.arrow_schema();
    let fields: Vec<_> = schema
        .fields()
        .iter()
        .map(|field| table.table.schema().field(field.name()).unwrap().clone())
        .collect();
    let mut rows = Vec::new();
    for batch in batches.map(Result::unwrap) {
        assert!(
            batch
                .columns
                .iter()
                .map(|column| column.data_type())
                .eq(schema.fields().iter().map(|field| field.data_type()))
        );
        batch.columns.iter().for_each(|column| column.to_data().validate_full().unwrap());
        let usual = batch.columns.iter().zip(&fields).map(|(column, field)| {
            cast(&plain(column).unwrap(), &field.data_type.to_arrow()).unwrap()
        });
        let columns: Vec<_> = usual.collect();
        rows.extend((0..batch.rows).map(|row| row_at(&fields, &columns, row)));
    }
    rows
}

/// By the ordinary merge, one whole split after the other, with the filter applied afterwards.
fn expected(table: &TestTable, columns: &[&str], filter: Option<&Filter>) -> Vec<Value> {
    let (read, fields) =
        (read_with(table, ReadSettings::default()).unwrap(), &table.table.schema().fields);
    let (filter, mut rows) = (filter.map(|filter| filter.bind(fields, true).unwrap()), Vec::new());
    for batch in splits_of(table)
        .iter()
        .flat_map(|split| read.read_split(split).unwrap())
        .map(Result::unwrap)
    {
        let keep = filter
            .as_ref()
            .map(|filter| filter.evaluate(batch.rows, &|id| &batch.columns[id as usize]).unwrap());
        let kept = (0..batch.rows).filter(|row| keep.as_ref().is_none_or(|keep| keep.value(*row)));
        let place = |name: &&str| COLUMNS.iter().position(|other| other == name).unwrap();
        let project =
            |row: Value| columns.iter().map(|name| row[place(name)].clone()).collect::<Value>();
        rows.extend(kept.map(|row| project(row_at(fields, &batch.columns, row))));
    }
    rows
}

fn in_pieces(read: &dyn Read, splits: &[Split], rows: u64) -> BatchStream {
    let pieces = splits.iter().flat_map(|split| read.divide(split, rows).unwrap());
    let shipped =
        pieces.map(|piece| Split::deserialize(&piece.serialize(0, false).unwrap()).unwrap());
    Box::new(
        shipped
            .map(|piece| read.read_split(&piece).unwrap())
            .collect::<Vec<_>>()
            .into_iter()
            .flatten(),
    )
}

#[test]
fn no_way_to_read_changes_the_rows() {
    for (seed, kind) in (0..).zip(KINDS) {
        let random = &mut Rng::with_seed(seed);
        let table = filled(kind, random);
        for round in 0..10 {
            let mut columns: Vec<_> = COLUMNS.into_iter().filter(|_| random.bool()).collect();
            random.shuffle(&mut columns);
            let [filter, late] = [(); 2].map(|()| random.bool().then(|| any_filter(random)));
            let encodings = Encodings {
                dictionaries: random.bool(),
                views: random.bool(),
                run_ends: random.bool(),
                narrow_decimals: random.bool(),
            };
            let settings = ReadSettings {
                filter: filter.clone(),
                encodings,
                unordered: random.u8(..4) > 0,
                batch_rows: Some(random.usize(50..900)),
                ..projecting(&columns)
            };
            let (read, splits) = (read_with(&table, settings).unwrap(), splits_of(&table));
            let mut batches = match random.u8(..3) {
                0 => read.read_splits(splits).unwrap(),
                _ => in_pieces(&*read, &splits, random.u64(200..2000)),
            };
            let early: Vec<_> = batches.by_ref().take(random.usize(..3)).collect();
            late.iter().for_each(|late| read.set_late_filter(late).unwrap());
            let found = sorted(rows_of(&table, &*read, early.into_iter().chain(batches)));
            let context =
                format!("{kind:?}, round {round}: {columns:?} where {filter:?}, later {late:?}");
            let both = Filter::and(filter.iter().chain(&late).cloned().collect()).ok();
            let [least, most] =
                [&both, &filter].map(|filter| sorted(expected(&table, &columns, filter.as_ref())));
            assert!(is_within(&least, &found) && is_within(&found, &most), "{context}");
        }
    }
}

/// Of two sorted lists.
fn is_within(part: &Value, whole: &Value) -> bool {
    let mut whole = whole.as_array().unwrap().iter();
    part.as_array().unwrap().iter().all(|row| whole.any(|other| other == row))
}

#[test]
fn fetching_the_addresses_of_rows_gives_those_rows() {
    for (seed, kind) in (0..).zip(KINDS) {
        let random = &mut Rng::with_seed(seed);
        let (table, filter) = (
            filled(kind, random),
            Filter::leaf(Operator::Less, vec!["n".into()], vec![Literal::Int(20)]).unwrap(),
        );
        let encodings = Encodings { run_ends: seed % 2 == 0, ..Encodings::default() };
        let settings = ReadSettings {
            filter: Some(filter.clone()),
            encodings,
            unordered: seed % 3 > 0,
            ..projecting(&["__paimon_row_index", "__paimon_file_path"])
        };
        let has_none = kind.iter().any(|(key, value)| {
            key.starts_with("data-evolution") || ["partial-update", "aggregation"].contains(value)
        });
        let finder = match read_with(&table, settings) {
            Err(error) if has_none && error.code() == ErrorCode::Unsupported => continue,
            finder => finder.ok().filter(|_| !has_none).unwrap(),
        };
        let (splits, read, schema) = (
            splits_of(&table),
            read_with(&table, ReadSettings::default()).unwrap(),
            finder.arrow_schema(),
        );
        let found: Vec<_> = in_pieces(&*finder, &splits, 700)
            .map(|batch| RecordBatch::try_new(schema.clone(), batch.unwrap().columns).unwrap())
            .collect();
        let fetch = |batches: &[&RecordBatch]| {
            rows_of(
                &table,
                &*read,
                read.fetch(&splits, &concat_batches(&schema, batches.iter().copied()).unwrap())
                    .unwrap(),
            )
        };
        let backwards: Vec<_> = found.iter().rev().collect();
        let rows = fetch(&backwards);
        assert_eq!(rows, backwards.iter().flat_map(|batch| fetch(&[batch])).collect::<Vec<_>>());
        assert_eq!(sorted(rows), sorted(expected(&table, &COLUMNS, Some(&filter))), "{kind:?}");
    }
}

/// Passes empty texts, and counts the values that it is shown.
#[derive(Default)]
struct IsEmpty(AtomicUsize);

impl ColumnTest for IsEmpty {
    fn passing(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        self.0.fetch_add(values.len(), Relaxed);
        Ok(values.as_string::<i32>().iter().map(|text| text == Some("")).collect())
    }
}

#[test]
fn a_hosts_test_runs_on_the_dictionary_which_batches_share() {
    let table = TestTable::new("t STRING", &[]);
    table.write((0..6000).map(|row| json!(["x".repeat(row % 3)])).collect());
    let encodings = Encodings { dictionaries: true, views: true, ..Encodings::default() };
    let (read, test) = (
        read_with(
            &table,
            ReadSettings { encodings, batch_rows: Some(500), ..ReadSettings::default() },
        )
        .unwrap(),
        Arc::new(IsEmpty::default()),
    );
    read.add_late_test("t", test.clone()).unwrap();
    let columns: Vec<_> = read
        .read_splits(splits_of(&table))
        .unwrap()
        .map(|batch| batch.unwrap().columns.remove(0))
        .collect();
    assert_eq!(
        (columns.iter().map(|column| column.len()).sum::<usize>(), test.0.load(Relaxed)),
        (2000, 3)
    );
    let entries = |column: &ArrayRef| column.as_any_dictionary().values().clone();
    assert!(
        columns.len() > 1
            && columns.iter().all(|column| Arc::ptr_eq(&entries(column), &entries(&columns[0])))
    );
    assert_eq!(*entries(&columns[0]).data_type(), Arrow::Utf8View);
}

#[test]
fn a_filter_that_the_plan_did_not_know_opens_only_the_files_that_may_match() {
    let table = TestTable::new("p INT, k INT", &[("partition", "p")]);
    (0..6).for_each(|k| table.write(json!([[k % 2, k]])));
    let opened = || table.store().env().scope().metric(Metric::FilesRead);
    for (column, value, files) in [("p", 7, 0), ("p", 1, 3), ("k", 4, 1)] {
        let (read, before) = (read_with(&table, ReadSettings::default()).unwrap(), opened());
        read.set_late_filter(
            &Filter::leaf(Operator::Equal, vec![column.into()], vec![Literal::Int(value)]).unwrap(),
        )
        .unwrap();
        let rows = rows_of(&table, &*read, read.read_splits(splits_of(&table)).unwrap());
        assert_eq!((rows.len() as u64, opened() - before), (files, files));
    }
}

#[test]
fn a_count_beside_a_few_updates_decodes_only_their_pages() {
    let table = TestTable::new(
        "k BIGINT, v INT",
        &[
            ("primary-key", "k"),
            FIXED,
            ("write-only", "true"),
            ("parquet.page.row.count.limit", "1024"),
            ("parquet.enable.dictionary", "false"),
            ("file.compression", "none"),
        ],
    );
    table.write((0..50_000).map(|k| json!([k, 0])).collect());
    table.write(json!([["+I", 7, 1], ["-D", 30_000, null], ["+I", 90_000, 1]]));
    let bytes_read = || table.store().env().scope().metric(Metric::BytesRead);
    let [merged, masked] = [false, true].map(|unordered| {
        let (read, splits) = (
            read_with(&table, ReadSettings { unordered, ..projecting(&[]) }).unwrap(),
            splits_of(&table),
        );
        let before = bytes_read();
        assert_eq!(
            read.read_split(&splits[0]).unwrap().map(|batch| batch.unwrap().rows).sum::<usize>(),
            50_000
        );
        bytes_read() - before
    });
    assert!(masked * 4 < merged, "{masked} of {merged} bytes");
}
