//! Pruning reads less, and never changes a result.

use fastrand::Rng;
use serde_json::{Value, json};

use super::support::random_filters::{self, Samples};
use super::support::table::TestTable;
use crate::meta::TableSchema;
use crate::predicate::{Filter, Literal, Operator};
use crate::runtime::Metric;
use crate::types::text::{format_value, parse_value};
use crate::types::{Datum, TypeKind};

const INDEXES: [(&str, &str); 4] = [
    ("file-index.bloom-filter.columns", "s, big, x"),
    ("file-index.bitmap.columns", "s, fine, flag"),
    ("file-index.bsi.columns", "n, d"),
    ("file-index.range-bitmap.columns", "x, day, big"),
];
const COLUMNS: [(&str, &str); 10] = [
    ("k", "INT"),
    ("p", "TINYINT"),
    ("n", "SMALLINT"),
    ("big", "BIGINT"),
    ("x", "DOUBLE"),
    ("s", "STRING"),
    ("d", "DECIMAL(5, 2)"),
    ("day", "DATE"),
    ("fine", "TIMESTAMP(9)"),
    ("flag", "BOOLEAN"),
];

fn to_json(value: &Datum<'_>, kind: &TypeKind) -> Value {
    if value.is_null() { Value::Null } else { format_value(value, kind).unwrap().into() }
}

fn from_json(value: &Value, kind: &TypeKind) -> Datum<'static> {
    match value {
        Value::Null => Datum::Null,
        Value::String(text) => parse_value(text, kind).unwrap(),
        other => parse_value(&other.to_string(), kind).unwrap(),
    }
}

fn samples_of(table: &TestTable) -> Vec<Samples> {
    let of = |kind: &TypeKind| {
        random_filters::samples().into_iter().find(|of| of.kind == *kind).unwrap()
    };
    table.store().schema().fields.iter().map(|field| of(field.kind())).collect()
}

/// Each commit draws from a few values of each column, so that files differ in their bounds.
fn write_random_commit(table: &TestTable, random: &mut Rng) {
    let keyed = table.store().has_primary_key();
    let deletes = keyed && table.store().options().raw.text("merge-engine").is_none();
    let mut columns = samples_of(table);
    for (index, column) in columns.iter_mut().enumerate() {
        column.values.retain(|value| !(keyed && index < 2 && value.is_null()));
        column.values = column.draw(random, if index == 0 { 6 } else { 2 });
    }
    let row = |_| {
        let kind = (deletes && random.u8(..8) == 0).then(|| json!("-D"));
        let values = columns.iter().map(|of| to_json(&of.draw(random, 1)[0], &of.kind));
        kind.into_iter().chain(values).collect::<Value>()
    };
    table.write((0..10).map(row).collect());
}

fn alter(table: &mut TestTable, change: impl FnOnce(&mut TableSchema)) {
    let mut schema = TableSchema::clone(table.store().schema());
    schema.id += 1;
    change(&mut schema);
    table.store().schemas().put_if_absent(&schema).unwrap();
    table.table = table.table.switch_to_branch("main").unwrap();
}

/// Widens one column, narrows another, and adds a third again under its old name.
fn evolve(schema: &mut TableSchema) {
    schema.fields[2].data_type.kind = TypeKind::Int;
    schema.fields[3].data_type.kind = TypeKind::TinyInt;
    schema.highest_field_id += 1;
    schema.fields[7].id = schema.highest_field_id;
}

fn check_random_filters(layout: &[(&str, &str)], seed: u64) {
    let mut random = Rng::with_seed(seed);
    let items = ["s", "big", "x"].map(|name| format!("file-index.bloom-filter.{name}.items"));
    let items = items.each_ref().map(|key| (key.as_str(), "20"));
    let variants: [&[(&str, &str)]; 3] = [
        &[("file.format", "parquet"), ("file-index.in-manifest-threshold", "1 mb")],
        &[("file.format", "parquet"), ("metadata.stats-mode", "none")],
        &[("file.format", if cfg!(feature = "orc") { "orc" } else { "parquet" })],
    ];
    for (number, variant) in variants.into_iter().enumerate() {
        let indexes = if number < 2 { [&INDEXES[..], &items].concat() } else { Vec::new() };
        let columns = COLUMNS.map(|(name, sql)| format!("{name} {sql}")).join(", ");
        let mut table = TestTable::new(&columns, &[layout, variant, &indexes].concat());
        for commit in 0..6 {
            if commit == 3 {
                alter(&mut table, evolve);
            }
            write_random_commit(&table, &mut random);
        }
        let (all, samples) = (table.rows(), samples_of(&table));
        let named: Vec<_> = COLUMNS.iter().map(|(name, _)| *name).zip(&samples).collect();
        let mut partial = 0;
        for _ in 0..60 {
            let model = random_filters::model(&mut random, &named, 2);
            let mut expected = all.as_array().unwrap().clone();
            expected.retain(|row| {
                let values =
                    samples.iter().enumerate().map(|(at, of)| from_json(&row[at], &of.kind));
                model.truth(&values.collect::<Vec<_>>()) == Some(true)
            });
            partial += usize::from(!expected.is_empty() && all != json!(expected));
            let found = table.select(Some(model.filter())).unwrap();
            assert_eq!(found, json!(expected), "{variant:?} {model:?}");
        }
        assert!(partial > 15, "{partial}");
    }
}

#[test]
fn pruning_keeps_the_result_of_append_tables() {
    check_random_filters(&[("partition", "p")], 1);
    check_random_filters(&[("bucket", "3"), ("bucket-key", "k")], 2);
}

#[test]
fn pruning_keeps_the_result_of_primary_key_tables() {
    check_random_filters(&[("primary-key", "k"), ("bucket", "2"), ("write-only", "true")], 3);
    check_random_filters(&[("primary-key", "p, k"), ("partition", "p"), ("bucket", "1")], 4);
}

#[test]
fn pruning_keeps_the_result_with_deletion_vectors_and_partial_updates() {
    let keyed = [("primary-key", "k"), ("bucket", "1")];
    check_random_filters(&[&keyed[..], &[("deletion-vectors.enabled", "true")]].concat(), 5);
    check_random_filters(&[&keyed[..], &[("merge-engine", "partial-update")]].concat(), 6);
}

fn test(operator: Operator, column: &str, literal: Literal) -> Filter {
    Filter::leaf(operator, column.split('.').map(String::from).collect(), vec![literal]).unwrap()
}

/// The number of rows, and the bytes read for them once the metadata is cached.
fn cost(table: &TestTable, filter: Option<&Filter>) -> (usize, u64) {
    let bytes = || table.store().env().scope().metric(Metric::BytesRead);
    table.select(filter.cloned()).unwrap();
    let before = bytes();
    let rows = table.select(filter.cloned()).unwrap();
    (rows.as_array().unwrap().len(), bytes() - before)
}

/// Four commits of 1,000 rows. `rising` counts them. `scattered` is `rising` in an order that
/// gives every file and page nearly the same bounds.
fn numbers(options: &[(&str, &str)]) -> TestTable {
    let table = TestTable::new("part INT, rising INT, scattered INT, payload STRING", options);
    let mut random = Rng::with_seed(7);
    for part in 0..4 {
        let row = |rising: i32| {
            let payload: String = (0..100).map(|_| random.alphanumeric()).collect();
            json!([part, rising, rising * 1531 % 4000, payload])
        };
        table.write((part * 1000..(part + 1) * 1000).map(row).collect());
    }
    table
}

/// Avro files have no statistics of their own, so only the table's can save bytes.
#[test]
fn partitions_buckets_and_file_statistics_each_save_bytes() {
    let blind = [("file.format", "avro"), ("metadata.stats-mode", "none")];
    let cases: [(&[_], _, _); 3] = [
        (&[blind[0], blind[1], ("partition", "part")], "part", 1000),
        (&[blind[0], blind[1], ("bucket", "4"), ("bucket-key", "scattered")], "scattered", 1),
        (&blind[..1], "rising", 1),
    ];
    let unpruned = numbers(&blind);
    for (options, column, rows) in cases {
        let filter = test(Operator::Equal, column, Literal::Int(2));
        let (with, without) =
            (cost(&numbers(options), Some(&filter)), cost(&unpruned, Some(&filter)));
        assert_eq!((with.0, without.0), (rows, rows));
        assert!(with.1 * 3 < without.1, "{options:?}: {with:?} {without:?}");
    }
}

#[test]
fn each_file_index_saves_bytes() {
    for index in ["bloom-filter", "bitmap", "bsi", "range-bitmap"] {
        for threshold in ["0", "10 mb"] {
            let columns = format!("file-index.{index}.columns");
            let table = numbers(&[
                ("file.format", "avro"),
                (&columns, "scattered"),
                ("file-index.in-manifest-threshold", threshold),
            ]);
            let filter = test(Operator::Equal, "scattered", Literal::Int(2000));
            let with = cost(&table, Some(&filter));
            let without = cost(&table.with(&[("file-index.read.enabled", "false")]), Some(&filter));
            assert_eq!((with.0, without.0), (1, 1));
            assert!(with.1 * 2 < without.1, "{index} {threshold}: {with:?} {without:?}");
        }
    }
}

/// The filter is on the wide column, which without pruning is read in full.
#[test]
fn row_groups_pages_and_indexed_rows_save_bytes_inside_one_file() {
    let table = |step: usize, options: &[(&str, &str)]| {
        let plain = [("file.compression", "none"), ("parquet.enable.dictionary", "false")];
        let table = TestTable::new("wide STRING", &[&plain[..], options].concat());
        table.write((0..8000).map(|row| json!([wide(row * step % 8000)])).collect());
        table
    };
    fn wide(number: usize) -> String {
        format!("{number:04}{}", "x".repeat(400))
    }
    let filter = test(Operator::Equal, "wide", Literal::Bytes(wide(4000).into()));
    let pages = ("parquet.page.row.count.limit", "200");
    let (_, whole) = cost(&table(1531, &[pages]), Some(&filter));
    for (step, options) in [
        (1, &[pages][..]),
        (1, &[("parquet.block.size", "200000")]),
        (1531, &[pages, ("file-index.bitmap.columns", "wide")]),
    ] {
        let (rows, bytes) = cost(&table(step, options), Some(&filter));
        assert_eq!(rows, 1);
        assert!(bytes * 3 < whole, "{options:?}: {bytes} of {whole}");
    }
}

#[test]
fn nested_fields_are_filtered_across_schema_changes() {
    let mut table = TestTable::new("id INT, r ROW<a INT, b STRING>", &[]);
    table.write(json!([[1, [383, "x"]], [2, [null, "y"]], [3, null]]));
    alter(&mut table, |schema| {
        let TypeKind::Row(fields) = &mut schema.fields[1].data_type.kind else { panic!() };
        schema.highest_field_id += 1;
        (fields[0].name, fields[0].data_type.kind) = ("z".into(), TypeKind::TinyInt);
        fields[1].id = schema.highest_field_id;
    });
    table.write(json!([[4, [127, "x"]]]));
    let rows = |filter| table.select(Some(filter)).unwrap();
    let wrapped = rows(test(Operator::Equal, "r.z", Literal::Int(127)));
    assert_eq!(wrapped, json!([[1, [127, null]], [4, [127, "x"]]]));
    assert_eq!(rows(test(Operator::Equal, "r.b", Literal::Bytes("x".into()))), json!([wrapped[1]]));
    let unset = Filter::leaf(Operator::IsNull, vec!["r".into(), "z".into()], vec![]).unwrap();
    assert_eq!(rows(unset), json!([[2, [null, null]], [3, null]]));
}

#[test]
fn reading_in_microseconds_filters_what_it_returns() {
    for layout in [&[][..], &[("primary-key", "id"), ("bucket", "1")]] {
        let table = TestTable::new("id INT, at TIMESTAMP(9)", layout);
        table.write(json!([[1, "1970-01-01 00:00:00.000001999"]]));
        table.write(json!([[2, "1970-01-01 00:00:00.000002"]]));
        let in_micros = table.with(&[("read.timestamp-unit", "micros")]);
        let filter = test(Operator::Equal, "at", Literal::Timestamp(1000));
        assert_eq!(table.select(Some(filter.clone())).unwrap(), json!([]));
        let found = in_micros.select(Some(filter)).unwrap();
        assert_eq!(found, json!([[1, "1970-01-01 00:00:00.000001000"]]));
    }
}
