//! Integers, decimals and floats in Java's syntax.

use std::str::FromStr;

use super::pieces::{append, trim};

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the number is negative, and the rest.
fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// Drops a fraction.
pub(super) fn parse_integer(text: &str, bits: u32) -> Option<i64> {
    let (negative, unsigned) = split_sign(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if unsigned.is_empty() || !all_digits(whole) || !all_digits(fraction) {
        return None;
    }
    let magnitude = if whole.is_empty() { 0 } else { whole.parse::<i128>().ok()? };
    let value = if negative { -magnitude } else { magnitude };
    (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value).then_some(value as i64)
}

pub(super) fn parse_float<F: FromStr>(text: &str) -> Option<F> {
    let text = trim(text);
    let unsigned = split_sign(text).1;
    if matches!(unsigned, "NaN" | "Infinity") {
        return if unsigned == "NaN" { unsigned } else { text }.parse().ok();
    }
    let numeric = unsigned.starts_with(|c: char| c == '.' || c.is_ascii_digit());
    text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text).parse().ok().filter(|_| numeric)
}

/// The unscaled value, rounded half away from zero; `Some(None)` if it exceeds the precision.
pub(in crate::types) fn parse_decimal(
    text: &str,
    precision: u8,
    scale: u8,
) -> Option<Option<i128>> {
    let (negative, unsigned) = split_sign(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.len() + fraction.len() == 0 || !all_digits(whole) || !all_digits(fraction) {
        return None;
    }
    let kept = whole.len() as i64 + i64::from(exponent.parse::<i32>().ok()?) + i64::from(scale);
    let (mut magnitude, mut position) = (0i128, 0);
    for digit in whole.bytes().chain(fraction.bytes()).map(|byte| i128::from(byte - b'0')) {
        if position < kept {
            magnitude = magnitude.saturating_mul(10).saturating_add(digit);
        } else if position == kept && digit >= 5 {
            magnitude = magnitude.saturating_add(1);
        }
        position += 1;
    }
    let zeros = (kept - position).clamp(0, 38) as u32;
    let magnitude = magnitude.saturating_mul(10i128.pow(zeros));
    let fits = magnitude < 10i128.pow(precision.into());
    Some(fits.then_some(if negative { -magnitude } else { magnitude }))
}

pub(in crate::types) fn write_decimal(out: &mut String, unscaled: i128, scale: u8) {
    let sign = if unscaled < 0 { "-" } else { "" };
    let width = usize::from(scale) + 1;
    append(out, format_args!("{sign}{:0width$}", unscaled.unsigned_abs()));
    if scale > 0 {
        out.insert(out.len() - usize::from(scale), '.');
    }
}
