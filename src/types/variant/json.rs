//! A VARIANT value as JSON, spelled as Java does.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Value, Variant};
use crate::error::{Error, Result};
use crate::types::text::{format_value, write_value};
use crate::types::{Datum, MAX_LENGTH, NANOS_PER_DAY, TypeKind};

enum Piece<'a> {
    Value(Variant<'a>),
    Name(&'a [u8]),
    Mark(char),
}

/// It does not recurse, since values may nest to any depth.
pub(super) fn to_json(variant: Variant<'_>) -> Result<String> {
    let mut json = String::new();
    let mut pending = vec![Piece::Value(variant)];
    while let Some(piece) = pending.pop() {
        let first = pending.len();
        match piece {
            Piece::Mark(mark) => json.push(mark),
            Piece::Name(name) => {
                write_quoted(&mut json, name)?;
                json.push(':');
            }
            Piece::Value(variant) => match variant.decode()? {
                Value::Object(object) => {
                    json.push('{');
                    for (place, member) in object.members()?.enumerate() {
                        let member = member?;
                        pending.extend((place > 0).then_some(Piece::Mark(',')));
                        pending.extend([Piece::Name(member.name), Piece::Value(member.value)]);
                    }
                    pending.push(Piece::Mark('}'));
                }
                Value::Array(list) => {
                    json.push('[');
                    for (place, element) in list.elements().enumerate() {
                        pending.extend((place > 0).then_some(Piece::Mark(',')));
                        pending.push(Piece::Value(element?));
                    }
                    pending.push(Piece::Mark(']'));
                }
                scalar => write_scalar(&mut json, &scalar)?,
            },
        }
        pending[first..].reverse();
        if json.len() > MAX_LENGTH as usize {
            return Err(Error::column_too_large());
        }
    }
    Ok(json)
}

fn write_quoted(json: &mut String, text: &[u8]) -> Result<()> {
    json.push_str(&serde_json::to_string(&String::from_utf8_lossy(text)).map_err(Error::internal)?);
    Ok(())
}

fn write_scalar(json: &mut String, value: &Value<'_>) -> Result<()> {
    let timestamp = |nanos| format_value(&Datum::Timestamp(nanos), &TypeKind::Timestamp(0));
    let Some((datum, kind)) = value.as_datum() else {
        json.push_str("null");
        return Ok(());
    };
    let text = match *value {
        Value::Text(text) => return write_quoted(json, text),
        Value::Binary(bytes) => BASE64_STANDARD.encode(bytes),
        Value::Timestamp { nanos, is_instant: true, .. } => timestamp(nanos)? + "+00:00",
        Value::Timestamp { nanos, .. } => timestamp(nanos)?,
        Value::Time(micros) => {
            let of_first_day = timestamp((i128::from(micros) * 1000).rem_euclid(NANOS_PER_DAY))?;
            of_first_day.trim_start_matches("1970-01-01 ").to_owned()
        }
        Value::Date(_) | Value::Uuid(_) => format_value(&datum, &kind)?,
        _ if matches!(datum, Datum::Float(number) if !number.is_finite()) => {
            format_value(&datum, &kind)?
        }
        _ => return write_value(json, &datum, &kind),
    };
    write_quoted(json, text.as_bytes())
}
