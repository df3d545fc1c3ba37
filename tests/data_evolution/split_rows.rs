//! ROW columns whose fields lie in several files.

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::error::ErrorCode::{Conflict, InvalidArgument, Unsupported};
use crate::meta::DataFileMeta;
use crate::predicate::Literal;
use crate::predicate::Operator::{self, Equal, IsNotNull, IsNull};
use crate::types::{DataField, TypeKind};

const NESTED: (&str, &str) = ("data-evolution.nested-field.enabled", "true");
const COLUMNS: &str = "k INT, n ROW<a INT, b INT, c ROW<x INT>>";

fn test(operator: Operator, path: &str, literals: Vec<Literal>) -> Option<Filter> {
    Some(Filter::leaf(operator, path.split('.').map(str::to_owned).collect(), literals).unwrap())
}

fn change_row(table: &TestTable, change: impl FnOnce(&mut Vec<DataField>)) -> TestTable {
    table.altered(|schema| {
        let TypeKind::Row(fields) = &mut schema.fields[1].data_type.kind else { panic!() };
        change(fields);
        schema.highest_field_id = 50;
    })
}

#[test]
fn random_updates_of_fields_equal_the_model() {
    for (seed, format) in ["parquet", "orc", "avro"].into_iter().enumerate() {
        let (table, mut random) =
            (evolving(COLUMNS, &[NESTED, ("file.format", format)]), Rng::with_seed(seed as u64));
        let mut model: Vec<Value> =
            (0..6).map(|k| json!([k, (k % 2 == 0).then(|| json!([k, k, [k]]))])).collect();
        model.chunks(3).for_each(|rows| table.write(rows.into()));
        for step in 100..125 {
            let (row, value) = (random.usize(..model.len()), random.bool().then_some(step));
            match random.usize(..8) {
                0 => table.compact_fully(),
                1 => {
                    model[row][1] = json!(value.map(|value| json!([value, null, null])));
                    table.update("n", json!([[row, model[row][1]]]));
                }
                other => {
                    let (place, value) = (
                        other % 3,
                        value.map(
                            |value| if other % 3 == 2 { json!([value]) } else { json!(value) },
                        ),
                    );
                    if model[row][1].is_null() {
                        model[row][1] = json!([null, null, null]);
                    }
                    model[row][1][place] = json!(value);
                    table.update(["n.a", "n.b", "n.c"][place], json!([[row, value]]));
                }
            }
            assert_eq!(table.rows(), json!(model), "{format}, step {step}");
            let matching = |keep: &dyn Fn(&Value) -> bool| {
                model.iter().filter(|row| keep(&row[1])).cloned().collect::<Value>()
            };
            for (filter, expected) in [
                (test(IsNull, "n", vec![]), matching(&Value::is_null)),
                (test(IsNotNull, "n.b", vec![]), matching(&|n| !n[1].is_null())),
                (test(Equal, "n.a", vec![Literal::Int(step)]), matching(&|n| n[0] == step)),
            ] {
                assert_eq!(table.select(filter).unwrap(), expected, "{format}, step {step}");
            }
        }
    }
}

#[test]
fn a_file_lists_paths_and_the_ids_of_those_fields() {
    let table = evolving(COLUMNS, &[NESTED]);
    table.write(json!([[0, null], [1, [1, 2, [3]]]]));
    table.update("n.b k", json!([[0, 20, 5]]));
    let file = table.files_by_row_id().pop().unwrap().file;
    let b = table.store().schema().field_of_row("n.b").unwrap().1.id;
    assert_eq!(
        (&file.write_cols, &file.written_field_ids),
        (&Some(names("k n.b")), &Some(vec![0, b]))
    );

    // The field that makes the first ROW exist is not among those that are read.
    let mut read = ReadContext::new(table.table.clone());
    read.settings.projection = Some(vec![names("n a")]);
    let splits = ScanContext::new(table.table.clone())
        .new_scan()
        .unwrap()
        .next_plan()
        .unwrap()
        .unwrap()
        .splits;
    let batch = read.new_read().unwrap().read_splits(splits).unwrap().next().unwrap().unwrap();
    let only_a = table.store().schema().fields[1].with_only(|field| field.name == "a");
    let rows = [0, 1].map(|row| row_at(std::slice::from_ref(&only_a), &batch.columns, row));
    assert_eq!(json!(rows), json!([[[null]], [[1]]]));
}

#[test]
fn a_writer_takes_a_struct_of_the_named_fields() {
    let table = evolving("k INT, n ROW<a INT, b INT>", &[NESTED]);
    table.write(json!([[0, [1, 2]], [1, [3, 4]], [2, null]]));
    let only_b = table.store().schema().fields[1].with_only(|field| field.name == "b");
    let values = [json!([20]), json!([null]), json!(null)];
    let column = column_of(only_b.kind(), &Vec::from_iter(&values));
    let mut context = WriteContext::new(table.table.clone());
    context.settings.partial =
        PartialWrite { columns: Some(names("n.b")), first_row_id: Some(0), read_snapshot: None };
    let mut writer = context.new_write().unwrap();
    writer.write(&RecordBatch::try_from_iter([("n", column)]).unwrap()).unwrap();
    table.commit(&writer.prepare_commit(i64::MAX).unwrap()).unwrap();
    assert_eq!(table.rows(), json!([[0, [1, 20]], [1, [3, null]], [2, null]]));
}

#[test]
fn fields_follow_their_ids_through_changes_of_the_schema() {
    let old = evolving("k INT, n ROW<a INT, b INT>", &[NESTED]);
    old.write(json!([[0, [1, 2]], [1, null]]));
    old.update("n.a", json!([[0, 10]]));
    let table = change_row(&old, |fields| {
        (fields[0].name, fields[1].name) = ("b".into(), "a".into());
        fields[0].data_type.kind = TypeKind::BigInt;
        fields.push(DataField::new(50, "z", "INT".parse().unwrap()));
    });
    table.update("n.z", json!([[0, 7]]));
    assert_eq!(table.rows(), json!([[0, [10, 2, 7]], [1, null]]));
    let table = change_row(&table, |fields| drop(fields.remove(1)));
    table.update("n", json!([[0, null]]));
    table.update("n.z", json!([[1, 8]]));
    for _ in 0..2 {
        assert_eq!(table.rows(), json!([[0, null], [1, [null, 8]]]));
        table.compact_fully();
    }
}

#[test]
fn updates_conflict_only_over_the_same_field() {
    for (first, value, second, outcome) in [
        ("n.a", json!(5), "n.b", None),
        ("n.a", json!(5), "n.a", Some(Conflict)),
        ("n", json!([5, 2, null]), "n.b", Some(Conflict)),
    ] {
        let table = evolving(COLUMNS, &[NESTED]);
        table.write(json!([[0, [1, 2, null]]]));
        let late = table.prepare_update(second, json!([[0, 6]])).unwrap();
        table.update(first, json!([[0, value]]));
        assert_eq!(code(table.commit(&late)), outcome, "{first}, then {second}");
        assert_eq!(table.rows(), json!([[0, [5, if outcome.is_none() { 6 } else { 2 }, null]]]));
    }
}

#[test]
fn paths_that_cannot_be_written_or_read_are_refused() {
    for (columns, options, paths, values) in [
        (COLUMNS, &[][..], "n.a", json!([[0, 1]])),
        (COLUMNS, &[NESTED], "n n.a", json!([[0, null, 1]])),
        ("k INT, n ROW<a INT, b INT NOT NULL>", &[NESTED], "n.a", json!([[0, 1]])),
    ] {
        let table = evolving(columns, options);
        table.write(json!([[0, null]]));
        assert_eq!(code(table.prepare_update(paths, values)), Some(InvalidArgument), "{paths}");
    }
    let deep = DataFileMeta { write_cols: Some(names("n.c.x")), ..DataFileMeta::default() };
    assert_eq!(
        code(deep.written_fields(evolving(COLUMNS, &[NESTED]).store().schema())),
        Some(Unsupported)
    );
}

#[test]
fn without_the_option_a_dot_is_part_of_a_name() {
    let table = evolving("`n.a` INT, n ROW<a INT>", &[]);
    table.write(json!([[1, [2]]]));
    table.update("n.a", json!([[0, 3]]));
    assert_eq!(table.rows(), json!([[3, [2]]]));
}
