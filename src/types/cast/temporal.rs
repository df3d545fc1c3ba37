//! Casts to and from timestamps, by way of nanoseconds.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;

use super::numeric::from_integers;
use crate::error::Result;
use crate::types::text::temporal::{DAY, MILLI, SECOND, from_local, to_local};
use crate::types::{TypeKind, nanos_per, timestamp_out_of_range, timestamp_unit};

/// The nanoseconds that one stored unit stands for. Plain integers count seconds.
fn step(kind: &TypeKind) -> i128 {
    match *kind {
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            nanos_per(timestamp_unit(precision)).into()
        }
        TypeKind::Date => DAY,
        TypeKind::Time(_) => MILLI,
        _ => SECOND,
    }
}

pub(super) fn convert(column: &ArrayRef, from: &TypeKind, to: &TypeKind) -> Result<ArrayRef> {
    use TypeKind::{BigInt, Date, Int, Time, Timestamp, TimestampLtz};
    let counts = match from {
        Date | Time(_) => cast(&cast(column, &Arrow::Int32)?, &Arrow::Int64)?,
        _ => cast(column, &Arrow::Int64)?,
    };
    let rezone: Option<fn(i128) -> i128> = match (from, to) {
        (Timestamp(_) | Date, TimestampLtz(_)) => Some(from_local),
        (TimestampLtz(_), Timestamp(_) | Date | Time(_)) | (Int | BigInt, TimestampLtz(_)) => {
            Some(to_local)
        }
        _ => None,
    };
    let narrowed_to = match (from, to) {
        (Timestamp(old) | TimestampLtz(old), Timestamp(new) | TimestampLtz(new)) if new < old => {
            Some(*new)
        }
        _ => None,
    };
    let (from_step, to_step) = (step(from), step(to));
    let convert = |count: i64| {
        let nanos = i128::from(count) * from_step;
        let nanos = rezone.map_or(nanos, |rezone| rezone(nanos));
        let nanos = narrowed_to.map_or(nanos, |precision| truncate(nanos, precision));
        let count = match to {
            Int | BigInt => nanos.div_euclid(MILLI) / 1000,
            Time(_) => nanos.rem_euclid(DAY) / MILLI,
            _ => nanos.div_euclid(to_step),
        };
        i64::try_from(count).map_err(|_| timestamp_out_of_range())
    };
    let converted: Int64Array = counts.as_primitive::<Int64Type>().try_unary(convert)?;
    from_integers(&converted, to)
}

/// Java cuts digits off the milliseconds toward zero, and finer ones downward.
fn truncate(nanos: i128, precision: u8) -> i128 {
    let unit = 10i128.pow(9 - u32::from(precision));
    let floor = nanos - nanos.rem_euclid(unit.min(MILLI));
    floor - floor % unit
}
