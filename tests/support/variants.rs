//! VARIANT values to and from JSON.

use arrow_array::{Array, ArrayRef};
use serde_json::{Value as Json, json};

use crate::types::variant::{Value, Variant, variant_column};

/// The metadata and the value, with the widest offsets. A number with up to two digits after the
/// point is a decimal, and any other fraction a double.
pub(crate) fn encode(json: &Json) -> [Vec<u8>; 2] {
    let mut names = Vec::new();
    let value = encode_value(json, &mut names);
    [[vec![0xc1], wide(names.len()), spans(&names)].concat(), value]
}

fn wide(number: usize) -> Vec<u8> {
    (number as u32).to_le_bytes().into()
}

/// The offsets of the items, and then the items.
fn spans(items: &[Vec<u8>]) -> Vec<u8> {
    let offsets = (0..=items.len()).flat_map(|end| wide(items[..end].iter().map(Vec::len).sum()));
    offsets.chain(items.concat()).collect()
}

fn encode_value(json: &Json, names: &mut Vec<Vec<u8>>) -> Vec<u8> {
    match json {
        Json::Null => vec![0],
        Json::Bool(value) => vec![if *value { 4 } else { 8 }],
        Json::Number(number) => match (number.as_i64(), number.as_f64().unwrap()) {
            (Some(whole), _) => [&[6 << 2][..], &whole.to_le_bytes()].concat(),
            (_, value) if value.abs() < 1e6 && (value * 100.0).fract() == 0.0 => {
                [&[8 << 2, 2][..], &((value * 100.0) as i32).to_le_bytes()].concat()
            }
            (_, value) => [&[7 << 2][..], &value.to_le_bytes()].concat(),
        },
        Json::String(text) => [vec![16 << 2], wide(text.len()), text.clone().into()].concat(),
        Json::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| encode_value(item, names)).collect();
            [vec![0x1f], wide(items.len()), spans(&items)].concat()
        }
        Json::Object(members) => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(name, _)| *name);
            let (mut ids, mut values) = (Vec::new(), Vec::new());
            for (name, value) in members {
                let known = names.iter().position(|known| known == name.as_bytes());
                ids.extend(wide(known.unwrap_or(names.len())));
                names.extend(known.is_none().then(|| name.clone().into_bytes()));
                values.push(encode_value(value, names));
            }
            [vec![0x7e], wide(values.len()), ids, spans(&values)].concat()
        }
    }
}

/// A null at the top is SQL's.
pub(crate) fn variants_of(values: &[&Json]) -> ArrayRef {
    let encoded: Vec<_> =
        values.iter().map(|json| (!json.is_null()).then(|| encode(json))).collect();
    let rows =
        encoded.iter().map(|row| row.as_ref().map(|[metadata, value]| Variant { metadata, value }));
    variant_column(&rows.collect::<Vec<_>>()).unwrap()
}

/// A VARIANT's own null at the top is the text `<null>`.
pub(crate) fn variant_at(column: &dyn Array, row: usize) -> Json {
    fn decode(variant: Variant<'_>) -> Json {
        let text = |bytes| str::from_utf8(bytes).unwrap().to_owned();
        match variant.decode().unwrap() {
            Value::Null => Json::Null,
            Value::Bool(value) => json!(value),
            Value::Exact { unscaled, scale: 0 } => json!(unscaled as i64),
            Value::Exact { unscaled, scale } => json!(unscaled as f64 / 10_f64.powi(scale.into())),
            Value::Double(value) => json!(value),
            Value::Text(bytes) => json!(text(bytes)),
            Value::Array(list) => list.elements().map(|it| decode(it.unwrap())).collect(),
            Value::Object(object) => {
                let members = object.members().unwrap().map(Result::unwrap);
                Json::Object(members.map(|it| (text(it.name), decode(it.value))).collect())
            }
            _ => panic!("JSON has no such value"),
        }
    }
    let one = column.slice(row, 1);
    match decode(Variant::rows_of(&one).unwrap()[0].unwrap()) {
        Json::Null => json!("<null>"),
        other => other,
    }
}
