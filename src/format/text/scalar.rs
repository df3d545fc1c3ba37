//! Single values as CSV and JSON spell them.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::error::{Error, Result};
use crate::types::text::{cast_text, from_local, not_a_value, to_local, write_value};
use crate::types::{Datum, NANOS_PER_DAY, TypeKind};

/// The years 0 to 9999, in days since 1970. Java's text keeps four digits of a year.
const SPELLED_DAYS: Range<i128> = -719_528..2_932_897;

pub(super) fn is_binary(kind: &TypeKind) -> bool {
    matches!(kind, TypeKind::Binary(_) | TypeKind::VarBinary(_))
}

/// For any type but text. Never null.
pub(super) fn parse(text: &str, kind: &TypeKind) -> Result<Datum<'static>> {
    let bare = text.trim_ascii();
    let cast = || cast_text(bare, kind).ok().map(Datum::into_owned).filter(|v| !v.is_null());
    let value = match *kind {
        TypeKind::TinyInt => bare.parse::<i8>().ok().map(|value| Datum::Int(value.into())),
        TypeKind::SmallInt => bare.parse::<i16>().ok().map(|value| Datum::Int(value.into())),
        TypeKind::Int => bare.parse::<i32>().ok().map(|value| Datum::Int(value.into())),
        TypeKind::BigInt => bare.parse().ok().map(Datum::Int),
        TypeKind::Float => bare.parse::<f32>().ok().map(|v| Datum::Float(v.into())).or_else(cast),
        TypeKind::Double => bare.parse().ok().map(Datum::Float).or_else(cast),
        TypeKind::TimestampLtz(digits) => cast().or_else(|| with_offset(bare, digits)),
        _ if is_binary(kind) => BASE64.decode(bare).ok().map(|bytes| Datum::Bytes(bytes.into())),
        _ => cast(),
    };
    value.ok_or_else(|| not_a_value(text, kind))
}

/// As in `2024-01-31T08:00:00Z`.
fn with_offset(text: &str, digits: u8) -> Option<Datum<'static>> {
    let time = chrono::DateTime::parse_from_rfc3339(text).ok()?;
    let fraction = time.timestamp_subsec_nanos();
    let fraction = fraction - fraction % 10_u32.pow(9 - u32::from(digits));
    Some(Datum::Timestamp(i128::from(time.timestamp()) * 1_000_000_000 + i128::from(fraction)))
}

/// Replaces `out` by a value that is not null.
pub(super) fn spell(out: &mut String, value: &Datum<'_>, kind: &TypeKind) -> Result<()> {
    out.clear();
    let day = match (value, kind) {
        (Datum::Bytes(bytes), _) if is_binary(kind) => {
            BASE64.encode_string(bytes, out);
            return Ok(());
        }
        (Datum::Int(days), TypeKind::Date) => i128::from(*days),
        (Datum::Timestamp(nanos), TypeKind::TimestampLtz(_)) => {
            let local = to_local(*nanos);
            if from_local(local) != *nanos {
                return Err(Error::invalid_argument(
                    "an instant in an hour that this machine's clocks repeat has no text form; run with TZ=UTC",
                ));
            }
            local.div_euclid(NANOS_PER_DAY)
        }
        (Datum::Timestamp(nanos), _) => nanos.div_euclid(NANOS_PER_DAY),
        _ => 0,
    };
    if !SPELLED_DAYS.contains(&day) {
        return Err(Error::invalid_argument("a date outside the years 0 to 9999 has no text form"));
    }
    write_value(out, value, kind)
}
