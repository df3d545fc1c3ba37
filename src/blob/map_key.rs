//! The keys of a `MAP<K, BLOB>` in a blob file.

use std::borrow::Cow;
use std::collections::HashSet;

use super::BlobColumn;
use crate::error::{Error, Result};
use crate::types::{Datum, TypeKind, datum_at, decimal_from_bytes, decimal_to_bytes};

enum Encoding {
    Boolean,
    /// Little-endian, of so many bytes.
    Integer(usize),
    ShortDecimal,
    LongDecimal,
    Bytes,
}

fn encoding(kind: &TypeKind) -> Result<Encoding> {
    Ok(match kind {
        TypeKind::Boolean => Encoding::Boolean,
        TypeKind::TinyInt => Encoding::Integer(1),
        TypeKind::SmallInt => Encoding::Integer(2),
        TypeKind::Int | TypeKind::Date | TypeKind::Time(_) => Encoding::Integer(4),
        TypeKind::BigInt => Encoding::Integer(8),
        TypeKind::Decimal { precision: ..=18, .. } => Encoding::ShortDecimal,
        TypeKind::Decimal { .. } => Encoding::LongDecimal,
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => Encoding::Bytes,
        _ if kind.is_text() => Encoding::Bytes,
        _ => return Err(Error::unsupported(format_args!("{kind} as the key of a map of BLOBs"))),
    })
}

pub(crate) fn is_valid_map_key(kind: &TypeKind) -> bool {
    encoding(kind).is_ok()
}

/// A row's keys as they are stored, or `None` if the column is no map.
pub(crate) fn map_keys_of(
    kind: &TypeKind,
    column: &BlobColumn,
    row: usize,
) -> Result<Option<Vec<Vec<u8>>>> {
    let (TypeKind::Map(key_type, _), Some(keys)) = (kind, column.keys()) else { return Ok(None) };
    let encoded = |place| encode(&key_type.kind, datum_at(keys.as_ref(), place)?);
    let keys = column.places(row).map(encoded).collect::<Result<Vec<_>>>()?;
    if keys.iter().collect::<HashSet<_>>().len() < keys.len() {
        return Err(Error::invalid_argument("a map of BLOBs has the same key twice"));
    }
    Ok(Some(keys))
}

fn encode(kind: &TypeKind, key: Datum<'_>) -> Result<Vec<u8>> {
    Ok(match (encoding(kind)?, key) {
        (Encoding::Boolean, Datum::Bool(flag)) => vec![flag.into()],
        (Encoding::Integer(width), Datum::Int(number)) => number.to_le_bytes()[..width].to_vec(),
        (Encoding::ShortDecimal, Datum::Decimal(unscaled)) => unscaled.to_le_bytes()[..8].to_vec(),
        (Encoding::LongDecimal, Datum::Decimal(unscaled)) => {
            decimal_to_bytes(unscaled, &mut [0; 16]).to_vec()
        }
        (Encoding::Bytes, Datum::Bytes(bytes)) => bytes.into_owned(),
        (_, key) => return Err(Error::invalid_argument(format_args!("{key:?} is no map key"))),
    })
}

pub(super) fn decode(kind: &TypeKind, bytes: &[u8]) -> Result<Datum<'static>> {
    let integer = |width: usize| {
        let (sign, low) = bytes.split_last().filter(|_| bytes.len() == width)?;
        Some(low.iter().rev().fold(i64::from(*sign as i8), |n, byte| n << 8 | i64::from(*byte)))
    };
    let key = match encoding(kind)? {
        Encoding::Boolean => matches!(bytes, [0 | 1]).then(|| Datum::Bool(bytes == [1])),
        Encoding::Integer(width) => integer(width).map(Datum::Int),
        Encoding::ShortDecimal => integer(8).map(|unscaled| Datum::Decimal(unscaled.into())),
        Encoding::LongDecimal => decimal_from_bytes(bytes).map(Datum::Decimal),
        Encoding::Bytes if kind.is_text() && str::from_utf8(bytes).is_err() => None,
        Encoding::Bytes => Some(Datum::Bytes(Cow::Owned(bytes.to_vec()))),
    };
    key.ok_or_else(|| Error::corrupt(format_args!("a map key is no {kind}")))
}
