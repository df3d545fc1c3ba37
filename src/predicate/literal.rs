//! The constants of a filter, and where each falls among the values of a column's type.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float64Type, Int64Type, UInt64Type};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::DataType as Arrow;

use super::leaf::tick;
use crate::error::{Error, Result};
use crate::types::{Datum, NANOS_PER_DAY, NANOS_PER_MILLI, TypeKind, nanos_per};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal {
        unscaled: i128,
        scale: i8,
    },
    /// Text as UTF-8, or a binary value.
    Bytes(Vec<u8>),
    /// Days since 1970.
    Date(i32),
    /// Nanoseconds of the day.
    Time(i64),
    /// Nanoseconds since 1970: an instant or a wall-clock time, whichever the column holds.
    Timestamp(i128),
}

/// Where a literal lies among the values that a column can hold.
pub(super) enum Position {
    At(Datum<'static>),
    /// Between this value and the next.
    After(Datum<'static>),
    BelowAll,
    AboveAll,
}

impl Literal {
    /// One literal per element, from any encoding of a scalar type.
    pub(crate) fn from_array(array: &dyn Array) -> Result<Vec<Self>> {
        let cast = |to: &Arrow| {
            let options = CastOptions { safe: false, ..CastOptions::default() };
            cast_with_options(array, to, &options)
                .map_err(|error| Error::invalid_argument(error).context("literals"))
        };
        fn each<T>(
            values: impl IntoIterator<Item = Option<T>>,
            literal: impl Fn(T) -> Literal,
        ) -> Result<Vec<Literal>> {
            Ok(values.into_iter().map(|value| value.map_or(Literal::Null, &literal)).collect())
        }
        let integers = |literal: &dyn Fn(i64) -> Self| {
            each(cast(&Arrow::Int64)?.as_primitive::<Int64Type>(), literal)
        };
        let instants = |nanos: i128| integers(&|count| Self::Timestamp(i128::from(count) * nanos));
        match array.data_type() {
            Arrow::Null => Ok(vec![Self::Null; array.len()]),
            Arrow::Boolean => each(array.as_boolean(), Self::Bool),
            Arrow::UInt64 => each(array.as_primitive::<UInt64Type>(), |value| Self::Decimal {
                unscaled: value.into(),
                scale: 0,
            }),
            other if other.is_integer() => integers(&Self::Int),
            other if other.is_floating() => {
                each(cast(&Arrow::Float64)?.as_primitive::<Float64Type>(), Self::Float)
            }
            &(Arrow::Decimal32(_, scale)
            | Arrow::Decimal64(_, scale)
            | Arrow::Decimal128(_, scale)
            | Arrow::Decimal256(_, scale)) => {
                let decimals = cast(&Arrow::Decimal128(38, scale))?;
                let literal = |unscaled| Self::Decimal { unscaled, scale };
                each(decimals.as_primitive::<Decimal128Type>(), literal)
            }
            Arrow::Utf8
            | Arrow::LargeUtf8
            | Arrow::Utf8View
            | Arrow::Binary
            | Arrow::LargeBinary
            | Arrow::BinaryView
            | Arrow::FixedSizeBinary(_) => {
                let strings = match array.data_type() {
                    Arrow::Utf8View => {
                        arrow_cast::cast(&cast(&Arrow::LargeUtf8)?, &Arrow::LargeBinary)?
                    }
                    _ => cast(&Arrow::LargeBinary)?,
                };
                each(strings.as_binary::<i64>(), |bytes: &[u8]| Self::Bytes(bytes.to_vec()))
            }
            Arrow::Date32 => integers(&|days| Self::Date(days as i32)),
            Arrow::Date64 => instants(NANOS_PER_MILLI),
            &(Arrow::Time32(unit) | Arrow::Time64(unit)) => {
                let counts = match array.data_type() {
                    Arrow::Time32(_) => arrow_cast::cast(&cast(&Arrow::Int32)?, &Arrow::Int64)?,
                    _ => cast(&Arrow::Int64)?,
                };
                let literal = |count: i64| Self::Time(count.saturating_mul(nanos_per(unit)));
                each(counts.as_primitive::<Int64Type>(), literal)
            }
            &Arrow::Timestamp(unit, _) => instants(nanos_per(unit).into()),
            Arrow::Dictionary(_, values) => Self::from_array(&cast(values)?),
            Arrow::RunEndEncoded(_, values) => Self::from_array(&cast(values.data_type())?),
            other => Err(Error::unsupported(format_args!("literals of Arrow type {other}"))),
        }
    }

    /// The literal that stands for a value of a column.
    pub(crate) fn of(value: &Datum<'_>, kind: &TypeKind) -> Self {
        match (value, kind) {
            (Datum::Null, _) => Self::Null,
            (&Datum::Bool(value), _) => Self::Bool(value),
            (&Datum::Int(days), TypeKind::Date) => Self::Date(days as i32),
            (&Datum::Int(millis), TypeKind::Time(_)) => Self::Time(millis * NANOS_PER_MILLI as i64),
            (&Datum::Int(value), _) => Self::Int(value),
            (&Datum::Float(value), _) => Self::Float(value),
            (&Datum::Decimal(unscaled), &TypeKind::Decimal { scale, .. }) => {
                Self::Decimal { unscaled, scale: scale as i8 }
            }
            (&Datum::Decimal(unscaled), _) => Self::Decimal { unscaled, scale: 0 },
            (&Datum::Timestamp(nanos), _) => Self::Timestamp(nanos),
            (Datum::Bytes(bytes), _) => Self::Bytes(bytes.to_vec()),
        }
    }

    pub(super) fn position(&self, kind: &TypeKind) -> Result<Position> {
        use TypeKind::{Binary, Char, Date, Time, Timestamp, TimestampLtz, VarBinary, VarChar};
        let int = |value: i128| Datum::Int(value as i64);
        let instant = |nanos: i128| {
            let datum = |ticks| Datum::Timestamp(ticks * tick(kind));
            // Stored timestamps may lie beyond the 64 bits of their Arrow form.
            Some(locate(divide(nanos, tick(kind)), 96, datum))
        };
        let integer = |bits| Some(locate(self.scaled(0)?, bits, int));
        let position = match (self, kind) {
            (&Self::Bool(value), TypeKind::Boolean) => Some(Position::At(Datum::Bool(value))),
            (_, TypeKind::TinyInt) => integer(8),
            (_, TypeKind::SmallInt) => integer(16),
            (_, TypeKind::Int) => integer(32),
            (_, TypeKind::BigInt) => integer(64),
            (_, &TypeKind::Decimal { scale, .. }) => {
                self.scaled(scale).map(|scaled| locate(scaled, 128, Datum::Decimal))
            }
            (_, TypeKind::Float | TypeKind::Double) => (self.exact_float())
                .filter(|&value| {
                    *kind == TypeKind::Double || value.is_nan() || f64::from(value as f32) == value
                })
                .map(|value| Position::At(Datum::Float(value))),
            (Self::Bytes(bytes), Char(_) | VarChar(_) | Binary(_) | VarBinary(_)) => {
                Some(Position::At(Datum::Bytes(bytes.clone().into())))
            }
            (&Self::Date(days), Date) => Some(Position::At(Datum::Int(days.into()))),
            (&Self::Date(days), Timestamp(_)) => instant(i128::from(days) * NANOS_PER_DAY),
            (&Self::Time(nanos), Time(_)) => {
                Some(locate(divide(nanos.into(), NANOS_PER_MILLI), 32, int))
            }
            (&Self::Timestamp(nanos), Date) => Some(locate(divide(nanos, NANOS_PER_DAY), 32, int)),
            (&Self::Timestamp(nanos), Timestamp(_) | TimestampLtz(_)) => instant(nanos),
            _ => None,
        };
        position.ok_or_else(|| {
            let literal = match self {
                Self::Bytes(_) => "a string literal".to_owned(),
                other => format!("the literal {other:?}"),
            };
            Error::invalid_argument(format_args!(
                "{literal} cannot be compared exactly with values of type {kind}"
            ))
        })
    }

    /// A number as digits and scale. A float qualifies only if 38 digits spell it out in full:
    /// the float 0.1 is not the decimal 0.1, and comparing it as it is would surprise.
    fn digits(&self) -> Option<(i128, i32)> {
        match *self {
            Self::Int(value) => Some((value.into(), 0)),
            Self::Decimal { unscaled, scale } => Some((unscaled, scale.into())),
            Self::Float(value) => {
                let scale = (0..=38).find(|&bits| (value * 2f64.powi(bits)).fract() == 0.0)?;
                let whole = Some(value * 2f64.powi(scale)).filter(|whole| whole.abs() < 1e38)?;
                Some(((whole as i128).checked_mul(5i128.pow(scale as u32))?, scale))
            }
            _ => None,
        }
    }

    /// The number times `10^scale`, rounded down, and whether that lost nothing.
    fn scaled(&self, scale: u8) -> Option<(i128, bool)> {
        let (digits, own_scale) = self.digits()?;
        let shift = i32::from(scale) - own_scale;
        Some(match 10i128.checked_pow(shift.unsigned_abs()) {
            // A saturated product is beyond all values of 38 digits, as the true one is.
            power if shift >= 0 => (digits.saturating_mul(power.unwrap_or(i128::MAX)), true),
            Some(power) => divide(digits, power),
            None => (-i128::from(digits < 0), digits == 0),
        })
    }

    fn exact_float(&self) -> Option<f64> {
        if let Self::Float(value) = *self {
            return Some(value);
        }
        let (digits, scale) = self.digits()?;
        let fives = 5i128.checked_pow(scale.unsigned_abs())?;
        let mantissa = match scale {
            0.. => (digits % fives == 0).then_some(digits / fives)?,
            _ => digits.checked_mul(fives)?,
        };
        let significant = mantissa.unsigned_abs() >> mantissa.trailing_zeros().min(127);
        (significant < 1 << 53).then(|| mantissa as f64 * 2f64.powi(-scale))
    }
}

fn divide(value: i128, by: i128) -> (i128, bool) {
    (value.div_euclid(by), value % by == 0)
}

/// Places a number, given by its floor, among the signed integers of some width.
fn locate(
    (floor, exact): (i128, bool),
    bits: u32,
    datum: impl Fn(i128) -> Datum<'static>,
) -> Position {
    if floor < i128::MIN >> (128 - bits) {
        Position::BelowAll
    } else if floor > i128::MAX >> (128 - bits) {
        Position::AboveAll
    } else if exact {
        Position::At(datum(floor))
    } else {
        Position::After(datum(floor))
    }
}
