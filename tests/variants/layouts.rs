//! Paths and filters on them give the same rows for every kind of table and every way to shred.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{INFER, KEYED, TestTable, path, path_as, schema_of_v, test_of};
use crate::catalog::SchemaChange;
use crate::predicate::{ColumnPath, Filter, Operator};
use crate::table::CompactContext;
use crate::types::variant::Conversion::{Matching, Others, TryCast};

const SMALL_PAGES: [(&str, &str); 2] =
    [("parquet.page.row.count.limit", "40"), ("file.block-size", "24 kb")];

/// Numbers grow with the key, so that statistics skip rows. With `noise`, any field may hold anything.
fn document(k: i64, noise: u8, random: &mut Rng) -> Value {
    let usual = [
        ("n", json!(k)),
        ("price", json!(k as f64 / 4.0 + 0.25)),
        ("s", json!(format!("s{k:04}"))),
        ("o", json!({"x": k / 10, "y": {"z": k % 3}})),
        ("l", json!((0..k % 3).map(|at| json!({"e": k + at})).collect::<Vec<_>>())),
    ];
    let odd =
        [json!(null), json!(1_i64 << 40), json!("17"), json!(2.5), json!({"x": "q"}), json!([[1]])];
    let mut fields = Map::new();
    for (name, value) in usual {
        match random.u8(..100) {
            chance if chance < noise => {
                fields.insert(name.into(), odd[random.usize(..odd.len())].clone())
            }
            95.. => None,
            _ => fields.insert(name.into(), value),
        };
    }
    if random.u8(..100) < noise { odd[random.usize(..odd.len())].clone() } else { fields.into() }
}

fn probes() -> Vec<ColumnPath> {
    let casts = [
        "v.n BIGINT",
        "v.n TINYINT",
        "v.n STRING",
        "v.n",
        "v.price INT",
        "v.price DOUBLE",
        "v.s STRING",
        "v.o.x INT",
        "v.o.y.z BIGINT",
        "v.o STRING",
        "v.o",
        "v.l[1].e INT",
        "v.l[*].e BIGINT",
        "v.none INT",
        "v",
    ];
    let exact = [Matching, Others]
        .map(|conversion| ["v.n SMALLINT", "v.s STRING"].map(|it| path_as(it, conversion)));
    casts.map(|text| path_as(text, TryCast)).into_iter().chain(exact.concat()).collect()
}

/// Whether the test is true for a value of the model.
fn passes(value: &Value, operator: Operator, literal: &Value) -> Option<bool> {
    if let Some(items) = value.as_array() {
        return Some(items.iter().any(|item| passes(item, operator, literal) == Some(true)));
    }
    let order = match (value, literal) {
        (_, Value::Null) => return Some(value.is_null()),
        (Value::Null, _) => return None,
        (Value::String(value), _) => value.as_str().cmp(literal.as_str()?),
        _ => value.as_f64()?.total_cmp(&literal.as_f64()?),
    };
    Some(match operator {
        Operator::Equal => order.is_eq(),
        Operator::Less => order.is_lt(),
        _ => order.is_gt(),
    })
}

/// The model is a table with the same rows in one file that is not shredded.
fn check(table: &TestTable, rows: &BTreeMap<i64, Value>, random: &mut Rng) {
    let model = TestTable::new("k INT, v VARIANT", &[]);
    model.write(rows.iter().map(|(k, v)| json!([k, v])).collect());
    let expected = model.paths(&probes(), None).unwrap();
    let context = table.table.options();
    assert_eq!(table.paths(&probes(), None).unwrap(), expected, "{context:?}");
    for (place, probe) in probes().into_iter().enumerate() {
        let kind = &probe.bind(&model.table.schema().fields, true).unwrap().kind;
        let number = random.i64(-5..400);
        let operators = [Operator::Equal, Operator::Less, Operator::Greater];
        let (operator, literal) = match operators[random.usize(..3)] {
            operator if kind.is_text() => (operator, json!(format!("s{number:04}"))),
            operator
                if kind.contains(&|it| it.is_integer())
                    && !(kind.is_integer() && number % 4 == 0) =>
            {
                (operator, json!(number))
            }
            _ => (Operator::IsNull, Value::Null),
        };
        for is_negated in [false, true] {
            let filter = test_of(probe.clone(), operator, &literal);
            let filter = if is_negated { filter.negate() } else { filter };
            let kept = expected.as_array().unwrap().iter().filter(|row| match &row[place + 1] {
                value if operator == Operator::IsNull => value.is_null() != is_negated,
                value => passes(value, operator, &literal) == Some(!is_negated),
            });
            let kept: Value = kept.map(|row| json!([row[0], row[1]])).collect();
            let found = table.paths(&probes()[..1], Some(filter.clone())).unwrap();
            assert_eq!(found, kept, "{filter:?} {context:?}");
        }
    }
}

#[test]
fn paths_are_the_same_in_every_kind_of_table() {
    let given =
        schema_of_v("ROW<n INT, price DOUBLE, o ROW<x STRING, y VARIANT>, l ARRAY<ROW<e INT>>>");
    let shreddings = [INFER, ("variant.shreddingSchema", &given), ("variant.shreddingSchema", "")];
    let kinds = [
        Vec::new(),
        vec![("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")],
        KEYED.to_vec(),
        [&KEYED[..], &[("merge-engine", "partial-update")]].concat(),
        vec![KEYED[0], KEYED[1], ("deletion-vectors.enabled", "true")],
    ];
    for (seed, kind) in (0..).zip(kinds) {
        let mut random = Rng::with_seed(seed);
        let table = TestTable::new("k INT, v VARIANT", &[&kind[..], &SMALL_PAGES].concat());
        let mut rows = BTreeMap::new();
        for (commit, noise) in [0, 6, 3].into_iter().enumerate() {
            let first = if kind.contains(&KEYED[0]) { 100 } else { 300 } * commit as i64;
            let count = if commit == 0 { 300 } else { 60 };
            let mut new: Vec<_> =
                (first..first + count).map(|k| (k, document(k, noise, &mut random))).collect();
            // Partial update would keep the older value.
            new.retain(|(k, v)| !v.is_null() || !rows.contains_key(k));
            table
                .with(&[shreddings[commit]])
                .write(new.iter().map(|(k, v)| json!([k, v])).collect());
            rows.extend(new);
        }
        check(&table, &rows, &mut random);
        if seed % 2 == 0 {
            let mut compaction = CompactContext::new(table.with(&[INFER]).table);
            compaction.settings.full = true;
            compaction.apply(&|_| Ok(())).unwrap();
            check(&table, &rows, &mut random);
        }
    }
}

#[test]
fn paths_follow_renamed_added_and_retyped_columns() {
    let names = |path: &str| path.split('.').map(str::to_owned).collect::<Vec<_>>();
    let rename = |path, to: &str| SchemaChange::RenameColumn {
        field_names: names(path),
        new_name: to.into(),
    };
    let table =
        TestTable::new("k INT, u VARIANT, r ROW<d VARIANT, n INT>, m MAP<STRING, INT>", &[INFER]);
    table.write(json!([[0, {"a": 1}, [{"a": 2}, 3], [["x", 4]]], [1, null, null, null]]));
    let add = |path| SchemaChange::AddColumn {
        field_names: names(path),
        data_type: "VARIANT".parse().unwrap(),
        comment: None,
        position: None,
    };
    let retype = |path, to: &str| SchemaChange::UpdateColumnType {
        field_names: names(path),
        new_data_type: to.parse().unwrap(),
        keep_nullability: true,
    };
    let changes = [
        rename("u", "v"),
        add("u"),
        rename("r.d", "e"),
        add("r.d"),
        retype("r.n", "STRING"),
        retype("m.value", "BIGINT"),
    ];
    let table = table.alter(&changes);
    table.write(json!([[2, {"a": 5}, [{"a": 6}, "7", {"a": 8}], [["x", 9]], {"a": 10}]]));
    for (text, expected) in [
        ("v.a INT", json!([1, null, 5])),
        ("u.a INT", json!([null, null, 10])),
        ("r.e.a INT", json!([2, null, 6])),
        ("r.d.a INT", json!([null, null, 8])),
        ("r.n", json!(["3", null, "7"])),
        ("m.x", json!([4, null, 9])),
    ] {
        assert_eq!(table.found_by(path(text)), expected, "{text}");
        for value in expected.as_array().unwrap() {
            let operator = if value.is_null() { Operator::IsNull } else { Operator::Equal };
            let keys: Value = (0..3).filter(|k| expected[k] == *value).collect();
            assert_eq!(table.keys_where(test_of(path(text), operator, value)), keys, "{text}");
        }
    }
}

#[test]
fn diffs_change_logs_and_format_tables_have_paths_too() {
    let is_big = || Some(test_of(path("v.a INT"), Operator::Greater, &json!(1)));
    let read = |table: TestTable| table.paths(&[path("v.b STRING")], is_big()).unwrap();
    let keyed = TestTable::new("k INT, v VARIANT", &[&KEYED[..], &[INFER]].concat());
    let plain = TestTable::new(
        "k INT, v VARIANT",
        &[("type", "format-table"), ("file.format", "parquet"), INFER],
    );
    for table in [&keyed, &plain] {
        table.write_values(json!([{"a": 1, "b": "p"}, {"a": 2, "b": "q"}]));
    }
    assert_eq!(read(plain), json!([[1, "q"]]));
    keyed.write(json!([[0, {"a": 3, "b": "r"}], [2, {"a": 0}]]));
    let diff = [("incremental-between", "1,2"), ("incremental-between-scan-mode", "diff")];
    assert_eq!(read(keyed.with(&diff)), json!([[0, "r"]]));
    assert_eq!(read(keyed.system("audit_log")), json!([[0, "r"], [1, "q"]]));
    let either =
        Filter::or(vec![is_big().unwrap(), test_of(path("v.b"), Operator::IsNull, &Value::Null)]);
    assert_eq!(keyed.system("audit_log").keys_where(either.unwrap()), json!([0, 1, 2]));
}
