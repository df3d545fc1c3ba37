//! Binary rows, hash codes and buckets against the bytes that Java produces.

use serde_json::Value;

use super::support::vectors::{cases, items, unhex};
use crate::types::{
    BinaryRow, BinaryWriter, BucketFunction, DataField, DataType, Datum, RowKind, TypeKind,
    array_of, hash_rows, hash_words,
};

fn array_bytes(element: &TypeKind, values: &Value) -> Vec<u8> {
    let mut writer = BinaryWriter::array(items(values).len(), element);
    fill(&mut writer, std::iter::repeat(element), values)
}

fn fill<'a>(
    writer: &mut BinaryWriter,
    kinds: impl Iterator<Item = &'a TypeKind>,
    values: &Value,
) -> Vec<u8> {
    for (index, (kind, value)) in kinds.zip(items(values)).enumerate() {
        match datum(kind, value) {
            Datum::Null => writer.set_null(index),
            value => writer.set(index, kind, &value),
        }
    }
    writer.bytes().to_vec()
}

fn datum(kind: &TypeKind, value: &Value) -> Datum<'static> {
    let bytes = |bytes: Vec<u8>| Datum::Bytes(bytes.into());
    let sized = |first: Vec<u8>, second: Vec<u8>| {
        bytes([&(first.len() as u32).to_le_bytes(), &first[..], &second[..]].concat())
    };
    let map = |key, of| sized(array_bytes(key, &value["keys"]), array_bytes(of, &value["values"]));
    let bits = || u64::from_str_radix(value["bits"].as_str().unwrap(), 16).unwrap();
    match kind {
        _ if value.is_null() => Datum::Null,
        TypeKind::Boolean => Datum::Bool(value.as_bool().unwrap()),
        TypeKind::Float => Datum::Float(f32::from_bits(bits() as u32).into()),
        TypeKind::Double => Datum::Float(f64::from_bits(bits())),
        TypeKind::Decimal { .. } => {
            Datum::Decimal(value.as_str().unwrap().replace('.', "").parse().unwrap())
        }
        TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
            let part = |name: &str| i128::from(value[name].as_i64().unwrap());
            Datum::Timestamp(part("millis") * 1_000_000 + part("nanos_of_milli"))
        }
        TypeKind::Char(_) | TypeKind::VarChar(_) => bytes(value.as_str().unwrap().into()),
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => bytes(unhex(value)),
        TypeKind::Array(element) => bytes(array_bytes(&element.kind, value)),
        TypeKind::Vector(element, length) => {
            // An array without its null bits, which take one word up to 32 elements.
            bytes([&length.to_le_bytes(), &array_bytes(&element.kind, value)[8..]].concat())
        }
        TypeKind::Map(key, of) => map(&key.kind, &of.kind),
        TypeKind::Multiset(key) => map(&key.kind, &TypeKind::Int),
        TypeKind::Row(fields) => {
            let kinds = fields.iter().map(DataField::kind);
            bytes(fill(&mut BinaryWriter::row(fields.len()), kinds, value))
        }
        TypeKind::Variant => sized(unhex(&value["value"]), unhex(&value["metadata"])),
        _ => Datum::Int(value.as_i64().unwrap()),
    }
}

fn fields_of(types: &[&str]) -> Vec<DataField> {
    let field = |(id, name): (i32, &&str)| {
        DataField::new(id, format!("f{id}"), name.parse::<DataType>().unwrap())
    };
    (0..).zip(types).map(field).collect()
}

fn row_of(case: &Value) -> (Vec<DataField>, Vec<Datum<'static>>) {
    let types: Vec<&str> = items(&case["types"]).iter().flat_map(Value::as_str).collect();
    let fields = fields_of(&types);
    let values = fields.iter().zip(items(&case["values"]));
    let values = values.map(|(field, value)| datum(field.kind(), value)).collect();
    (fields, values)
}

#[test]
fn keys_have_javas_bytes_and_buckets() {
    let functions = [
        ("default", BucketFunction::Default),
        ("mod", BucketFunction::Mod),
        ("hive", BucketFunction::Hive),
    ];
    for case in cases("keys.json") {
        let (fields, values) = row_of(&case);
        let row = BinaryRow::from_values(&fields, &values);
        assert_eq!(row.view().bytes(), unhex(&case["hex"]), "{case}");
        assert_eq!(hash_words(row.view().bytes()), case["hash"], "{case}");
        assert_eq!(row.values(&fields).unwrap(), values, "{case}");
        for (name, function) in functions {
            for (total, expected) in case["buckets"][name].as_object().unwrap() {
                let bucket = function.bucket_of(&fields, &values, total.parse().unwrap_or(2));
                assert_eq!(
                    bucket.ok().map(i64::from),
                    expected.as_i64(),
                    "{name} of {total}: {case}"
                );
            }
        }
    }
}

#[test]
fn nested_rows_have_javas_bytes() {
    for case in &cases("rows.json") {
        let (fields, values) = row_of(case);
        let row = BinaryRow::from_values(&fields, &values);
        let mut bytes = row.view().bytes().to_vec();
        bytes[0] = RowKind::NAMES.iter().position(|name| *name == case["kind"]).unwrap() as u8;
        assert_eq!(bytes, unhex(&case["hex"]), "{case}");
        assert_eq!(hash_words(&bytes), case["hash"], "{case}");
        assert_eq!(row.values(&fields).unwrap(), values, "{case}");
    }
}

fn random_value(kind: &TypeKind, random: &mut fastrand::Rng) -> Datum<'static> {
    match *kind {
        _ if random.u8(..5) == 0 => Datum::Null,
        TypeKind::Boolean => Datum::Bool(random.bool()),
        TypeKind::BigInt => Datum::Int(random.i64(..)),
        TypeKind::Float | TypeKind::Double => Datum::Float((random.f32() - 0.5).into()),
        TypeKind::Decimal { precision, .. } => {
            let limit = 10_i128.pow(random.u32(1..=precision.into()));
            Datum::Decimal(random.i128(1 - limit..limit))
        }
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            Datum::Timestamp(i128::from(random.i32(..)) * 10_i128.pow(9 - u32::from(precision)))
        }
        TypeKind::VarChar(_) | TypeKind::VarBinary(_) => {
            Datum::Bytes((0..random.u8(..20)).map(|_| random.u8(..128)).collect())
        }
        _ => Datum::Int(random.i8(..).into()),
    }
}

#[test]
fn sliced_columns_hash_as_their_rows_do() {
    let types = "BOOLEAN;TINYINT;SMALLINT;INT;BIGINT;FLOAT;DOUBLE;DECIMAL(18, 2);DECIMAL(38, 2);\
                 STRING;BYTES;DATE;TIMESTAMP(3);TIMESTAMP(6);TIMESTAMP(9) WITH LOCAL TIME ZONE";
    let types: Vec<&str> = types.split(';').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for width in [1, 1, 2, 3, 5, 24, 25, 56, 57, 130] {
        let chosen: Vec<&str> = (0..width).flat_map(|_| random.choice(&types)).copied().collect();
        let fields = fields_of(&chosen);
        let rows: Vec<Vec<Datum<'_>>> = (0..40)
            .map(|_| fields.iter().map(|field| random_value(field.kind(), &mut random)).collect())
            .collect();
        let column = |(index, field): (usize, &DataField)| {
            let values: Vec<Datum<'_>> = rows.iter().map(|row| row[index].clone()).collect();
            array_of(field.kind(), &values).unwrap().slice(3, 37)
        };
        let columns: Vec<_> = fields.iter().enumerate().map(column).collect();
        let hashes = hash_rows(&fields, &columns, 37).unwrap();
        let of_row = |row: &Vec<_>| hash_words(BinaryRow::from_values(&fields, row).view().bytes());
        assert_eq!(hashes, rows[3..].iter().map(of_row).collect::<Vec<_>>(), "{chosen:?}");
    }
}
