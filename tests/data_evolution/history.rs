//! Random histories against a model. Two writers prepare their changes, then commit in turn.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::super::support::synthetic::equal;
use super::*;
use crate::types::{DataField, TypeKind};

/// Rows by id, each with its values by field id.
type Model = BTreeMap<i64, BTreeMap<i32, i64>>;

enum Effect {
    Append(Vec<BTreeMap<i32, i64>>),
    Update(i32, Vec<(i64, Option<i64>)>),
    Delete(Vec<i64>),
    None,
}

fn prepare(table: &TestTable, model: &Model, random: &mut Rng) -> (Vec<CommitMessage>, Effect) {
    let fields = &table.store().schema().fields;
    let field = &fields[random.usize(1..fields.len())];
    let mut ids: Vec<i64> = model.keys().copied().filter(|_| random.u8(..3) == 0).collect();
    random.shuffle(&mut ids);
    match random.u8(..if ids.is_empty() { 1 } else { 7 }) {
        0 | 1 => {
            let partition = random.i64(0..2);
            let values: Vec<i64> = (0..random.u8(1..6)).map(|_| random.i64(0..4)).collect();
            let rows = values.iter().map(|value| json!([partition, value])).collect();
            let messages = table.prepare_columns(&format!("p {}", field.name), None, rows);
            let row = |value: &i64| [(0, partition), (field.id, *value)].into();
            (messages.unwrap(), Effect::Append(values.iter().map(row).collect()))
        }
        2..=4 => {
            let value = |id| (id, Some(random.i64(0..5)).filter(|value| *value < 4));
            let values: Vec<_> = ids.into_iter().map(value).collect();
            (
                table.prepare_update(&field.name, json!(values)).unwrap(),
                Effect::Update(field.id, values),
            )
        }
        5 => {
            ids.truncate(2);
            (table.prepare_delete(&ids).unwrap(), Effect::Delete(ids))
        }
        _ => (table.prepare_compaction(None), Effect::None),
    }
}

fn alter(table: &TestTable, random: &mut Rng) -> TestTable {
    table.altered(|schema| {
        let (place, name) = (random.usize(1..schema.fields.len()), format!("c{}", schema.id));
        match random.u8(..4) {
            0 => schema.fields[place].name = name,
            1 => schema.fields[place].data_type = TypeKind::BigInt.nullable(),
            2 if schema.fields.len() > 2 => drop(schema.fields.remove(place)),
            _ => {
                schema.highest_field_id += 1;
                schema.fields.push(DataField::new(
                    schema.highest_field_id,
                    name,
                    TypeKind::Int.nullable(),
                ));
            }
        }
    })
}

fn compare(table: &TestTable, model: &Model, random: &mut Rng) {
    let fields = &table.store().schema().fields;
    let columns = fields.iter().fold("_ROW_ID".to_owned(), |all, field| all + " " + &field.name);
    let listed = |(id, row): (&i64, &BTreeMap<i32, i64>)| -> Value {
        [json!(id)]
            .into_iter()
            .chain(fields.iter().map(|field| json!(row.get(&field.id))))
            .collect()
    };
    assert_eq!(table.columns(&columns), model.iter().map(listed).collect::<Value>());
    let (field, value) = (&fields[random.usize(..fields.len())], random.i64(0..4));
    let matching = model.iter().filter(|(_, row)| row.get(&field.id) == Some(&value));
    assert_eq!(
        table.columns_where(&columns, equal(&field.name, value)),
        matching.map(listed).collect::<Value>()
    );
}

#[test]
fn random_histories_equal_the_model() {
    let (mut commits, mut conflicts) = (0, 0);
    for (seed, format) in [(1, "parquet"), (2, "orc"), (3, "avro")] {
        let options =
            [("partition", "p"), DELETIONS, ("file.format", format), ("target-file-row-num", "3")];
        let mut table = evolving("p INT, a INT, b INT", &options);
        let (random, mut model, mut next_id) = (&mut Rng::with_seed(seed), Model::new(), 0..);
        for _ in 0..20 {
            let racing = [(); 2].map(|()| prepare(&table, &model, random));
            if random.u8(..4) == 0 {
                table = alter(&table, random);
            }
            for (turn, (messages, effect)) in racing.into_iter().enumerate() {
                if let Some(code) = code(table.commit(&messages)) {
                    assert_eq!((code, turn), (ErrorCode::Conflict, 1));
                    assert!(!matches!(effect, Effect::Append(_)));
                    conflicts += 1;
                    continue;
                }
                commits += 1;
                match effect {
                    Effect::Append(rows) => {
                        model.extend(rows.into_iter().zip(&mut next_id).map(|(row, id)| (id, row)))
                    }
                    Effect::Delete(ids) => model.retain(|id, _| !ids.contains(id)),
                    Effect::Update(field, values) => {
                        for (id, value) in values {
                            let Some(row) = model.get_mut(&id) else { continue };
                            row.remove(&field);
                            row.extend(value.map(|value| (field, value)));
                        }
                    }
                    Effect::None => {}
                }
            }
            compare(&table, &model, random);
        }
    }
    assert!(commits > 60 && conflicts > 3, "{commits} commits and {conflicts} conflicts");
}
