//! Single values to and from text, exactly as Java spells them.

pub(super) mod number;
pub(super) mod temporal;

mod float;
mod pieces;

pub(crate) use float::{format_double, format_float};
pub(crate) use pieces::trim;
pub(crate) use temporal::{from_local, to_local};

use super::{Datum, TypeKind};
use crate::error::{Error, Result};
use pieces::append;

/// `Character.isWhitespace`, which leaves out no-break spaces and takes in four separators.
pub(crate) fn is_java_whitespace(c: char) -> bool {
    match c {
        '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}' => false,
        '\u{1c}'..='\u{1f}' => true,
        _ => c.is_whitespace(),
    }
}

/// Java's cast to STRING.
pub(crate) fn format_value(value: &Datum<'_>, kind: &TypeKind) -> Result<String> {
    let mut text = String::new();
    write_value(&mut text, value, kind)?;
    Ok(text)
}

/// Java's `toString` of the value's internal form, which names partitions by default.
pub(crate) fn format_legacy(value: &Datum<'_>, kind: &TypeKind) -> Result<String> {
    match value {
        Datum::Int(count) => Ok(count.to_string()),
        Datum::Timestamp(nanos) => temporal::iso_timestamp(*nanos),
        Datum::Bytes(_) if !kind.is_text() => Err(Error::unsupported(format_args!(
            "Java has no stable name for a partition value of type {kind} unless \
             'partition.legacy-name' is false"
        ))),
        _ => format_value(value, kind),
    }
}

pub(crate) fn write_value(out: &mut String, value: &Datum<'_>, kind: &TypeKind) -> Result<()> {
    match (value, kind) {
        (Datum::Null, _) => out.push_str("null"),
        (Datum::Bool(value), _) => out.push_str(if *value { "true" } else { "false" }),
        (&Datum::Int(days), TypeKind::Date) => temporal::write_date(out, days)?,
        (&Datum::Int(millis), &TypeKind::Time(digits)) => temporal::write_time(out, millis, digits),
        (Datum::Int(value), _) => append(out, format_args!("{value}")),
        (&Datum::Float(value), TypeKind::Float) => out.push_str(&format_float(value as f32)),
        (&Datum::Float(value), _) => out.push_str(&format_double(value)),
        (&Datum::Decimal(unscaled), &TypeKind::Decimal { scale, .. }) => {
            number::write_decimal(out, unscaled, scale);
        }
        (&Datum::Timestamp(nanos), &TypeKind::Timestamp(digits)) => {
            temporal::write_timestamp(out, nanos, digits)?;
        }
        (&Datum::Timestamp(nanos), &TypeKind::TimestampLtz(digits)) => {
            temporal::write_timestamp(out, temporal::to_local(nanos), digits)?;
        }
        (Datum::Bytes(bytes), _) if !kind.is_nested() => {
            out.push_str(&String::from_utf8_lossy(bytes));
        }
        _ => return Err(Error::unsupported(format_args!("a value of type {kind} as text"))),
    }
    Ok(())
}

/// A value of a partition spec. Unlike a cast, it never cuts or pads the text.
pub(crate) fn parse_value(text: &str, kind: &TypeKind) -> Result<Datum<'static>> {
    use TypeKind::{BigInt, Binary, Char, Int, SmallInt, TinyInt, VarBinary, VarChar};
    let fits = match *kind {
        Char(length) | VarChar(length) => text.chars().count() <= length as usize,
        Binary(length) | VarBinary(length) => text.len() <= length as usize,
        TinyInt | SmallInt | Int | BigInt => !text.contains('.'),
        _ => true,
    };
    match cast_text(text, kind)? {
        value if fits && !value.is_null() => Ok(value.into_owned()),
        _ => Err(not_a_value(text, kind)),
    }
}

/// Java's cast from STRING, before lengths are applied. A decimal that is too large is null.
pub(crate) fn cast_text<'a>(text: &'a str, kind: &TypeKind) -> Result<Datum<'a>> {
    let integer = |bits| number::parse_integer(text, bits).map(Datum::Int);
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_count = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let value = match *kind {
        TypeKind::Boolean => parse_boolean(text).map(Datum::Bool),
        TypeKind::TinyInt => integer(8),
        TypeKind::SmallInt => integer(16),
        TypeKind::Int => integer(32),
        TypeKind::BigInt => integer(64),
        TypeKind::Float => number::parse_float::<f32>(text).map(|value| Datum::Float(value.into())),
        TypeKind::Double => number::parse_float(text).map(Datum::Float),
        TypeKind::Decimal { precision, scale } => number::parse_decimal(text, precision, scale)
            .map(|unscaled| unscaled.map_or(Datum::Null, Datum::Decimal)),
        TypeKind::Char(_) | TypeKind::VarChar(_) | TypeKind::Binary(_) | TypeKind::VarBinary(_) => {
            Some(Datum::bytes(text))
        }
        TypeKind::Date | TypeKind::Time(_) if is_count => integer(32),
        TypeKind::Date => temporal::parse_date(text).map(Datum::Int),
        TypeKind::Time(_) => temporal::parse_time(text).map(Datum::Int),
        TypeKind::Timestamp(digits @ (0 | 3 | 6 | 9)) if is_count => {
            let step = 10i128.pow(9 - u32::from(digits));
            number::parse_integer(text, 64).map(|count| Datum::Timestamp(i128::from(count) * step))
        }
        TypeKind::Timestamp(digits) => {
            temporal::parse_timestamp(text, digits).map(Datum::Timestamp)
        }
        TypeKind::TimestampLtz(digits) => {
            temporal::parse_timestamp(text, digits).map(temporal::from_local).map(Datum::Timestamp)
        }
        _ => return Err(Error::unsupported(format_args!("text as a value of type {kind}"))),
    };
    value.ok_or_else(|| not_a_value(text, kind))
}

pub(crate) fn not_a_value(text: &str, kind: &TypeKind) -> Error {
    Error::invalid_argument(format_args!("'{text:.100}' is not a value of type {kind}"))
}

fn parse_boolean(text: &str) -> Option<bool> {
    let among = |names: [&str; 5]| names.iter().any(|name| name.eq_ignore_ascii_case(text));
    let truth = among(["t", "true", "y", "yes", "1"]);
    (truth || among(["f", "false", "n", "no", "0"])).then_some(truth)
}
