//! Keys as global indexes store them, and the summary of a file's keys in the index manifest.

use super::blocks::Input;
use crate::error::{Error, Result};
use crate::predicate::ColumnStats;
use crate::types::{
    Datum, NANOS_PER_MILLI, TypeKind, decimal_from_bytes, decimal_to_bytes, put_varint,
    stored_timestamp,
};

const SUMMARY_VERSION: u8 = 1;

pub(crate) fn is_indexable(kind: &TypeKind) -> bool {
    use TypeKind::{Binary, Blob, Geospatial, VarBinary};
    !kind.is_nested() && !matches!(kind, Binary(_) | VarBinary(_) | Blob | Geospatial(_))
}

fn integer_width(kind: &TypeKind) -> usize {
    match kind {
        TypeKind::TinyInt => 1,
        TypeKind::SmallInt => 2,
        TypeKind::Int | TypeKind::Date | TypeKind::Time(_) => 4,
        _ => 8,
    }
}

pub(super) fn encode(key: &Datum<'_>, kind: &TypeKind) -> Vec<u8> {
    match (key, kind) {
        (Datum::Null, _) => Vec::new(),
        (Datum::Bool(value), _) => vec![u8::from(*value)],
        (Datum::Int(value), _) => value.to_le_bytes()[..integer_width(kind)].to_vec(),
        (Datum::Float(value), TypeKind::Float) => (*value as f32).to_le_bytes().to_vec(),
        (Datum::Float(value), _) => value.to_le_bytes().to_vec(),
        (Datum::Decimal(value), TypeKind::Decimal { precision: ..=18, .. }) => {
            (*value as i64).to_le_bytes().to_vec()
        }
        (Datum::Decimal(value), _) => decimal_to_bytes(*value, &mut [0; 16]).to_vec(),
        (Datum::Timestamp(nanos), _) => {
            let mut bytes = (nanos.div_euclid(NANOS_PER_MILLI) as i64).to_le_bytes().to_vec();
            if matches!(kind, TypeKind::Timestamp(4..) | TypeKind::TimestampLtz(4..)) {
                put_varint(&mut bytes, nanos.rem_euclid(NANOS_PER_MILLI) as u64);
            }
            bytes
        }
        (Datum::Bytes(bytes), _) => bytes.to_vec(),
    }
}

pub(super) fn decode<'a>(bytes: &'a [u8], kind: &TypeKind) -> Result<Datum<'a>> {
    let mismatch = || Error::corrupt(format_args!("a key of the index is no {kind}"));
    let mut input = Input(bytes);
    let key = match kind {
        TypeKind::Char(_) | TypeKind::VarChar(_) => return Ok(Datum::bytes(bytes)),
        TypeKind::Decimal { precision: 19.., .. } => {
            return decimal_from_bytes(bytes).map(Datum::Decimal).ok_or_else(mismatch);
        }
        TypeKind::Decimal { .. } => Datum::Decimal(i64::from_le_bytes(input.word()?).into()),
        TypeKind::Boolean => Datum::Bool(input.word()? == [1]),
        TypeKind::Float => Datum::Float(f32::from_le_bytes(input.word()?).into()),
        TypeKind::Double => Datum::Float(f64::from_le_bytes(input.word()?)),
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            let millis = i64::from_le_bytes(input.word()?);
            stored_timestamp(millis, if *precision > 3 { input.varint()? } else { 0 })?
        }
        _ => {
            let (width, mut wide) = (integer_width(kind), [0; 8]);
            wide[8 - width..].copy_from_slice(input.take(width)?);
            Datum::Int(i64::from_le_bytes(wide) >> (64 - 8 * width))
        }
    };
    if input.0.is_empty() { Ok(key) } else { Err(mismatch()) }
}

/// `bounds` are the first and last key, unless all are null.
pub(super) fn encode_summary(bounds: Option<&[Vec<u8>; 2]>, has_nulls: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    for key in bounds.unwrap_or(&[Vec::new(), Vec::new()]) {
        bytes.extend((key.len() as u32).to_le_bytes());
        bytes.extend(key);
    }
    bytes.extend([u8::from(has_nulls), SUMMARY_VERSION, if bounds.is_some() { 0 } else { 0b11 }]);
    bytes
}

pub(super) fn decode_summary<'a>(bytes: &'a [u8], kind: &TypeKind) -> Result<ColumnStats<'a>> {
    let mut input = Input(bytes);
    let mut key = || {
        let length = u32::from_le_bytes(input.word()?);
        input.take(length as usize)
    };
    let (first, last) = (key()?, key()?);
    let has_nulls = input.word()? == [1];
    let only_nulls = match input.0 {
        [SUMMARY_VERSION, null_keys, ..] => *null_keys != 0,
        [version, _, ..] if *version > SUMMARY_VERSION => return Ok(ColumnStats::unknown(2)),
        // The oldest summaries cannot tell that from empty strings.
        _ if first.is_empty() && last.is_empty() => return Ok(ColumnStats::unknown(2)),
        _ => false,
    };
    if only_nulls {
        return Ok(ColumnStats { null_count: Some(1), ..ColumnStats::unknown(1) });
    }
    let (min, max) = (Some(decode(first, kind)?), Some(decode(last, kind)?));
    Ok(ColumnStats { min, max, null_count: Some(has_nulls.into()), row_count: 2 })
}
