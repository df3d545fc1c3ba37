//! Random Arrow columns of any Paimon type.

use std::sync::Arc;

use arrow_array::{ArrayRef, FixedSizeListArray, ListArray, MapArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;
use fastrand::Rng;

use crate::types::{DataType, Datum, TypeKind, array_of, nanos_per, timestamp_unit};

/// Stretches of nulls, of repeats, of rising values and of anything at all, extremes included.
/// Null rows of nested types have content of their own underneath, as Arrow allows.
pub(crate) fn random_column(data_type: &DataType, rows: usize, random: &mut Rng) -> ArrayRef {
    let mut valid = Vec::new();
    while valid.len() < rows {
        let percent = if data_type.nullable { [100, 100, 80, 0][random.usize(..4)] } else { 100 };
        valid.extend((0..random.usize(1..200)).map(|_| random.u32(..100) < percent));
    }
    valid.truncate(rows);
    if data_type.kind.is_nested() {
        return nested_column(&data_type.kind, valid.into(), random);
    }
    let mut seeds = Vec::new();
    while seeds.len() < rows {
        let (first, style) = (random.i64(-99..99), random.usize(..4));
        seeds.extend((0..random.i64(1..300)).map(|index| match style {
            0 => first,
            1 => first + index,
            2 => random.i64(-3..3),
            _ => [random.i64(..), random.i64(..) >> 40, i64::MIN, i64::MAX][random.usize(..4)],
        }));
    }
    let values = seeds.iter().zip(valid).map(|(seed, valid)| match valid {
        true => scalar(&data_type.kind, *seed),
        false => Datum::Null,
    });
    array_of(&data_type.kind, &values.collect::<Vec<_>>()).unwrap()
}

fn scalar(kind: &TypeKind, seed: i64) -> Datum<'static> {
    match *kind {
        TypeKind::Boolean => Datum::Bool(seed & 1 == 1),
        TypeKind::TinyInt => Datum::Int((seed as i8).into()),
        TypeKind::SmallInt => Datum::Int((seed as i16).into()),
        TypeKind::Int => Datum::Int((seed as i32).into()),
        TypeKind::BigInt => Datum::Int(seed),
        TypeKind::Date => Datum::Int(seed % 700_000),
        TypeKind::Time(_) => Datum::Int(seed.rem_euclid(86_400) * 1000),
        TypeKind::Float | TypeKind::Double => Datum::Float(match seed {
            i64::MAX => f64::NAN,
            -1 => -0.0,
            _ => f64::from(seed as f32 / 8.0),
        }),
        TypeKind::Decimal { precision, .. } => {
            Datum::Decimal(i128::from(seed) * i128::from(seed).abs() % 10i128.pow(precision.into()))
        }
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            let unit = i128::from(nanos_per(timestamp_unit(precision)));
            let nanos = i128::from(seed) * 1_000_000_007 % (1 << 62);
            Datum::Timestamp(nanos - nanos.rem_euclid(unit))
        }
        _ => {
            let limit = if let TypeKind::Char(limit) | TypeKind::VarChar(limit) = kind {
                *limit
            } else {
                99
            };
            let text = format!("é{seed}").repeat((seed & 7) as usize);
            Datum::Bytes(text.chars().take(limit as usize).collect::<String>().into_bytes().into())
        }
    }
}

fn nested_column(kind: &TypeKind, nulls: NullBuffer, random: &mut Rng) -> ArrayRef {
    let rows = nulls.len();
    let offsets = OffsetBuffer::from_lengths((0..rows).map(|_| random.usize(..4)));
    let (items, nulls) = (offsets[rows] as usize, Some(nulls));
    let mut column = |of: &DataType, rows| random_column(of, rows, random);
    match (kind, kind.to_arrow()) {
        (TypeKind::Array(of), Arrow::List(field)) => {
            Arc::new(ListArray::new(field, offsets, column(of, items), nulls))
        }
        (TypeKind::Vector(of, _), Arrow::FixedSizeList(field, length)) => {
            let items = column(&of.kind.clone().not_null(), rows * length as usize);
            Arc::new(FixedSizeListArray::new(field, length, items, nulls))
        }
        (TypeKind::Map(key, _) | TypeKind::Multiset(key), Arrow::Map(field, _)) => {
            let Arrow::Struct(pair) = field.data_type() else { panic!("{field} is no struct") };
            let value = kind.children().get(1).map_or(TypeKind::Int.not_null(), |of| (*of).clone());
            let columns = vec![column(&key.kind.clone().not_null(), items), column(&value, items)];
            let entries = StructArray::new(pair.clone(), columns, None);
            Arc::new(MapArray::new(field, offsets, entries, nulls, false))
        }
        (TypeKind::Row(_), Arrow::Struct(fields)) => {
            let columns = kind.children().into_iter().map(|of| column(of, rows)).collect();
            Arc::new(StructArray::new(fields, columns, nulls))
        }
        (_, Arrow::Struct(fields)) => {
            let no_names = vec![Datum::bytes(&[1, 0, 0]); rows];
            let small_integer = |_| Datum::Bytes(vec![12, random.u8(..)].into());
            let parts = [no_names, (0..rows).map(small_integer).collect()];
            let columns = parts.map(|values| array_of(&TypeKind::BYTES, &values).unwrap());
            Arc::new(StructArray::new(fields, columns.into(), nulls))
        }
        (_, other) => panic!("{other} is not nested"),
    }
}
