//! Floats as JDK 17 and its predecessors print them.
//!
//! Their digits are Steele and White's, with quirks that make some longer than needed:
//! `1.23456792E8`, `1.9999999999999998E23`. The digits name directories, so the quirks are kept.

use std::f64::consts::LOG10_2;
use std::ops::{Add, Div, Mul, Rem, Shl};

use num_bigint::BigInt;

pub(crate) fn format_float(value: f32) -> String {
    format(value.into(), 24, -149)
}

pub(crate) fn format_double(value: f64) -> String {
    format(value, 53, -1074)
}

/// A positive number: `odd * 2^low`, with its leading bit at `2^high`.
struct Binary {
    odd: i64,
    low: i32,
    high: i32,
    /// How many bits its type holds at this magnitude.
    precision: i32,
}

/// `0.digits * 10^point`.
struct Digits {
    digits: Vec<u8>,
    point: i32,
}

fn format(value: f64, precision: i32, lowest_bit: i32) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value.is_nan() {
        return "NaN".to_owned();
    } else if value.is_infinite() || value == 0.0 {
        return format!("{sign}{}", if value == 0.0 { "0.0" } else { "Infinity" });
    }
    let bits = value.abs().to_bits() as i64;
    let (field, fraction) = ((bits >> 52) as i32, bits & ((1 << 52) - 1));
    let mantissa = if field == 0 { fraction } else { fraction | 1 << 52 };
    let odd = mantissa >> mantissa.trailing_zeros();
    let low = field.max(1) - 1075 + mantissa.trailing_zeros() as i32;
    let high = low + odd.ilog2() as i32;
    let binary = Binary { odd, low, high, precision: precision.min(high - lowest_bit + 1) };
    let Digits { digits, point } =
        if low >= 0 && high <= 62 { binary.integer_digits() } else { binary.general_digits() };
    let digits: String = digits.iter().map(|digit| char::from(b'0' + digit)).collect();
    let pointed = |after: usize| {
        let (whole, fraction) = digits.split_at(after.min(digits.len()));
        format!("{sign}{whole:0<after$}.{fraction:0<1}")
    };
    match point {
        1..=7 => pointed(point as usize),
        -2..=0 => format!("{sign}0.{}{digits}", "0".repeat(-point as usize)),
        _ => format!("{}E{}", pointed(1), point - 1),
    }
}

impl Binary {
    /// Whole numbers are printed in full, but for digits well below the type's resolution.
    fn integer_digits(&self) -> Digits {
        let dropped = (1u64 << (self.high - self.precision - 1).max(0)).ilog10();
        let unit = 10u64.pow(dropped);
        let text = ((((self.odd as u64) << self.low) + unit / 2) / unit).to_string();
        let digits = text.trim_end_matches('0').bytes().map(|digit| digit - b'0').collect();
        Digits { digits, point: (text.len() as u32 + dropped) as i32 }
    }

    fn general_digits(&self) -> Digits {
        let leading = self.odd as f64 / 2f64.powi(self.high - self.low);
        let logarithm = (leading - 1.5) * 0.289_529_654 + 0.176_091_259;
        let exponent = (logarithm + f64::from(self.high) * LOG10_2).floor() as i32;
        // The number over 10^exponent is value / scale; margin / scale is half its resolution.
        let half_step = self.high - self.precision - i32::from(self.odd == 1);
        let twos = [self.low, exponent, half_step];
        let [value_twos, scale_twos, margin_twos] = twos.map(|n| n - half_step.min(exponent));
        let (value_fives, scale_fives) = ((-exponent).max(0), exponent.max(0));
        let five_bits = |n: i32| match n {
            0 => 0,
            1..27 => 5u64.pow(n as u32).ilog2() as i32 + 1,
            _ => n * 3,
        };
        let value_bits = self.high - self.low + 1 + value_twos + five_bits(value_fives);
        let bits = value_bits.max(scale_twos + 1 + five_bits(scale_fives + 1));
        let terms = [
            (self.odd, value_fives, value_twos),
            (1, scale_fives, scale_twos),
            (1, value_fives, margin_twos),
        ];
        // Java picks the narrowest integers that hold the first step, and lets later ones wrap.
        match bits {
            ..32 => generate::<i128>(terms, exponent, Some(|n| (n as i32).into())),
            32..64 => generate::<i128>(terms, exponent, Some(|n| (n as i64).into())),
            64..116 => generate::<i128>(terms, exponent, None),
            _ => generate::<BigInt>(terms, exponent, None),
        }
    }
}

/// Each term is a factor with its powers of five and two.
fn generate<T>(terms: [(i64, i32, i32); 3], exponent: i32, wrap: Option<fn(T) -> T>) -> Digits
where
    T: Clone + Ord + From<i64> + TryInto<u8> + Shl<i32, Output = T>,
    T: Add<Output = T> + Mul<Output = T> + Div<Output = T> + Rem<Output = T>,
{
    let [mut value, scale, mut margin] = terms.map(|(factor, fives, twos)| {
        (0..fives).fold(T::from(factor), |product, _| product * T::from(5)) << twos
    });
    let wrapped = |number: T| if let Some(wrap) = wrap { wrap(number) } else { number };
    let whole = scale.clone() * T::from(10);
    let mut out = Digits { digits: Vec::with_capacity(18), point: exponent + 1 };
    let mut first = true;
    loop {
        let digit: u8 = (value.clone() / scale.clone()).try_into().unwrap_or(9);
        value = value % scale.clone() * T::from(10);
        margin = wrapped(margin * T::from(10));
        let reach = wrapped(value.clone() + margin.clone());
        let overflowed = !first && margin <= T::from(0);
        let may_stop = overflowed || value < margin;
        let may_round_up = overflowed || reach > whole || (wrap.is_none() && reach == whole);
        if first && digit == 0 && !may_round_up {
            out.point -= 1;
        } else {
            out.digits.push(digit);
        }
        // Scientific notation never stops at the first step.
        let go_on = std::mem::take(&mut first) && !(-2..=8).contains(&out.point);
        if go_on || !(may_stop || may_round_up) {
            continue;
        }
        let twice = value << 1;
        let nearer_up = twice > whole || (twice == whole && digit % 2 == 1);
        if may_round_up && (!may_stop || nearer_up) {
            out.round_up();
        }
        return out;
    }
}

impl Digits {
    fn round_up(&mut self) {
        for digit in self.digits.iter_mut().rev() {
            *digit = (*digit + 1) % 10;
            if *digit != 0 {
                return;
            }
        }
        self.digits[0] = 1;
        self.point += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_jdk_17_printed_is_printed_again() {
        for text in [
            "1.9999999999999998E23",
            "9.999999999999999E22",
            "0.001",
            "1.0E-4",
            "1.0E7",
            "9999999.0",
            "100.0",
            "4.9E-324",
            "1.7976931348623157E308",
            "2.82879384806159008E17",
            "5.6843418860808015E-14",
            "4.6116860184273879E18",
            "0.3333333333333333",
            "8.409999999999999E21",
            "-0.0",
            "-Infinity",
            "NaN",
        ] {
            assert_eq!(format_double(text.parse().unwrap()), text);
        }
        for text in [
            "1.23456792E8",
            "1.4E-45",
            "3.4028235E38",
            "0.1",
            "1.0E10",
            "1.17549435E-38",
            "0.002",
            "1.0E25",
            "3.3554448E7",
        ] {
            assert_eq!(format_float(text.parse().unwrap()), text);
        }
    }
}
