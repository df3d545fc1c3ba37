//! The statistics that ORC keeps for files, stripes and row groups.

use arrow_array::types::{Decimal128Type, DecimalType};
use arrow_cast::parse::parse_decimal;

use super::proto::{
    BucketStatistics, ColumnStatistics, DecimalStatistics, DoubleStatistics, IntegerStatistics,
    Kind, StringStatistics, TimestampStatistics, Type,
};
use crate::format::ColumnSummary;
use crate::predicate::ColumnStats;
use crate::types::{Datum, NANOS_PER_MILLI, TypeKind};

/// Java's limit for the bounds of strings.
const MAX_STRING_BYTES: usize = 1024;
/// Stored bounds of timestamps may be off by a zone's offset, a second of rounding, or for old
/// dates the difference between two calendars.
const TIMESTAMP_SLACK_MILLIS: i128 = 2 * 86_400_000;
const GREGORIAN_REFORM_DAY: i64 = -141_427;

/// What the statistics of a top-level column prove about so many rows.
pub(super) fn interpret<'a>(
    stored: &'a ColumnStatistics,
    stored_type: &Type,
    kind: &TypeKind,
    row_count: u64,
) -> ColumnStats<'a> {
    let null_count = stored.number_of_values.and_then(|values| row_count.checked_sub(values));
    // A writer that gathers nothing still stores that it saw no value, and no null either.
    let Some(nulls) = null_count
        .filter(|nulls| stored.has_null.map_or(*nulls < row_count, |has| has == (*nulls > 0)))
    else {
        return ColumnStats::unknown(row_count);
    };
    let changes_values = match (stored_type.kind(), kind) {
        // Its bounds are padded, while its values are read without the padding.
        (Kind::Char, _) | (Kind::Double, TypeKind::Float) => true,
        (Kind::Decimal, TypeKind::Decimal { scale, .. }) => {
            stored_type.scale.is_none_or(|stored| stored > u32::from(*scale))
        }
        _ => false,
    };
    let (min, max) = bounds(stored, kind).filter(|_| nulls < row_count && !changes_values).unzip();
    ColumnStats { min, max, null_count, row_count }.unless_implausible()
}

fn bounds<'a>(stored: &'a ColumnStatistics, kind: &TypeKind) -> Option<(Datum<'a>, Datum<'a>)> {
    match *kind {
        TypeKind::Boolean => {
            let trues = *stored.bucket_statistics.as_ref()?.count.first()?;
            Some((Datum::Bool(trues == stored.number_of_values?), Datum::Bool(trues > 0)))
        }
        TypeKind::TinyInt
        | TypeKind::SmallInt
        | TypeKind::Int
        | TypeKind::BigInt
        | TypeKind::Time(_) => {
            let stored = stored.int_statistics.as_ref()?;
            Some((Datum::Int(stored.minimum?), Datum::Int(stored.maximum?)))
        }
        TypeKind::Date => {
            let stored = stored.date_statistics.as_ref()?;
            let (min, max) = (stored.minimum?, stored.maximum?);
            (min >= GREGORIAN_REFORM_DAY).then_some((Datum::Int(min), Datum::Int(max)))
        }
        TypeKind::Float | TypeKind::Double => {
            // The bounds overlook NaN, which shows only in the sum, and the sign of a zero.
            let stored = stored.double_statistics.as_ref()?;
            let (min, max) = (stored.minimum?, stored.maximum?);
            let (min, max) = (if min == 0.0 { -0.0 } else { min }, max + 0.0);
            (stored.sum().is_finite() && min <= max)
                .then_some((Datum::Float(min), Datum::Float(max)))
        }
        TypeKind::Decimal { precision, scale } => {
            let stored = stored.decimal_statistics.as_ref()?;
            let parse = |text: &Option<String>| {
                let unscaled =
                    parse_decimal::<Decimal128Type>(text.as_ref()?, precision, scale as i8);
                unscaled.ok().map(Datum::Decimal)
            };
            Some((parse(&stored.minimum)?, parse(&stored.maximum)?))
        }
        TypeKind::Char(_) | TypeKind::VarChar(_) => {
            let stored = stored.string_statistics.as_ref()?;
            let min = stored.minimum.as_ref().or(stored.lower_bound.as_ref())?;
            let max = stored.maximum.as_ref().or(stored.upper_bound.as_ref())?;
            Some((Datum::bytes(min), Datum::bytes(max)))
        }
        TypeKind::Timestamp(_) | TypeKind::TimestampLtz(_) => {
            let stored = stored.timestamp_statistics.as_ref()?;
            let min = i128::from(stored.minimum_utc?) - TIMESTAMP_SLACK_MILLIS;
            let max = i128::from(stored.maximum_utc?) + TIMESTAMP_SLACK_MILLIS;
            let nanos = |millis: i128| Datum::Timestamp(millis * NANOS_PER_MILLI);
            (min >= i128::from(GREGORIAN_REFORM_DAY) * 86_400_000).then(|| (nanos(min), nanos(max)))
        }
        _ => None,
    }
}

/// What the writer counts for one column.
#[derive(Clone)]
pub(super) struct Tally {
    pub(super) summary: ColumnSummary,
    pub(super) values: u64,
    pub(super) trues: u64,
}

impl Default for Tally {
    fn default() -> Self {
        Self { summary: ColumnSummary::EMPTY, values: 0, trues: 0 }
    }
}

impl Tally {
    pub(super) fn include(&mut self, other: &Self) {
        self.summary.include(&other.summary);
        self.values += other.values;
        self.trues += other.trues;
    }

    pub(super) fn stored(&self, kind: &TypeKind) -> ColumnStatistics {
        let mut stored = ColumnStatistics {
            number_of_values: Some(self.values),
            has_null: Some(self.summary.null_count > 0),
            ..ColumnStatistics::default()
        };
        match (kind, &self.summary.min, &self.summary.max) {
            (TypeKind::Boolean, ..) => {
                stored.bucket_statistics = Some(BucketStatistics { count: vec![self.trues] });
            }
            (TypeKind::Date, &Datum::Int(min), &Datum::Int(max)) => {
                let (minimum, maximum) = (Some(min), Some(max));
                stored.date_statistics = Some(IntegerStatistics { minimum, maximum });
            }
            (_, &Datum::Int(min), &Datum::Int(max)) => {
                let (minimum, maximum) = (Some(min), Some(max));
                stored.int_statistics = Some(IntegerStatistics { minimum, maximum });
            }
            (_, &Datum::Float(min), &Datum::Float(max)) => {
                let (minimum, maximum, sum) = (Some(min), Some(max), max.is_nan().then_some(max));
                stored.double_statistics = Some(DoubleStatistics { minimum, maximum, sum });
            }
            (&TypeKind::Decimal { scale, .. }, &Datum::Decimal(min), &Datum::Decimal(max)) => {
                let text =
                    |unscaled| Some(Decimal128Type::format_decimal(unscaled, 38, scale as i8));
                let (minimum, maximum) = (text(min), text(max));
                stored.decimal_statistics = Some(DecimalStatistics { minimum, maximum });
            }
            (TypeKind::Timestamp(_), &Datum::Timestamp(min), &Datum::Timestamp(max)) => {
                let millis = |nanos: i128| Some(nanos.div_euclid(NANOS_PER_MILLI) as i64);
                let (minimum_utc, maximum_utc) = (millis(min), millis(max));
                stored.timestamp_statistics =
                    Some(TimestampStatistics { minimum_utc, maximum_utc });
            }
            (TypeKind::VarChar(_), Datum::Bytes(min), Datum::Bytes(max))
                if min.len().max(max.len()) <= MAX_STRING_BYTES =>
            {
                let (minimum, maximum) = (Some(min.to_vec()), Some(max.to_vec()));
                stored.string_statistics =
                    Some(StringStatistics { minimum, maximum, ..Default::default() });
            }
            _ => {}
        }
        stored
    }
}
