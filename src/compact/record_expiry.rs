//! `record-level.expire-time`: compaction drops the rows whose time column is too old.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_cast::cast;
use arrow_schema::DataType as Arrow;

use super::File;
use crate::error::{Error, Result};
use crate::merge::KeyValueBatch;
use crate::store::FileStore;
use crate::types::{Datum, TypeKind, nanos_per};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy)]
pub(super) struct RecordExpiry {
    column: usize,
    field_id: i32,
    oldest_live_second: i64,
}

impl RecordExpiry {
    pub(super) fn of(store: &FileStore) -> Result<Option<Self>> {
        let Some((name, lifetime)) = &store.options().compaction.record_expiry else {
            return Ok(None);
        };
        use TypeKind::{BigInt, Int, Timestamp, TimestampLtz};
        let fields = &store.schema().fields;
        let column = fields.iter().position(|field| {
            field.name == *name
                && matches!(field.kind(), Int | BigInt | Timestamp(_) | TimestampLtz(_))
        });
        let column = column.ok_or_else(|| {
            Error::invalid_argument(format_args!(
                "option 'record-level.time-field' is '{name}'; \
                 expected an INT, BIGINT or TIMESTAMP column"
            ))
        })?;
        let oldest_live_second =
            (store.env().now_millis() / 1000).saturating_sub_unsigned(lifetime.as_secs());
        Ok(Some(Self { column, field_id: fields[column].id, oldest_live_second }))
    }

    /// Goes by statistics: a file without them keeps its rows until it is merged with another.
    pub(super) fn affects(&self, store: &FileStore, file: &File) -> Result<bool> {
        let schema = store.schema_by_id(file.schema_id)?;
        let Some(field) = schema.field_by_id(self.field_id) else { return Ok(false) };
        let position = match &file.value_stats_cols {
            Some(names) => names.iter().position(|name| *name == field.name),
            None => schema.fields.iter().position(|other| other.id == field.id),
        };
        let minimums = file.value_stats.view()?.min;
        let Some(position) = position.filter(|at| *at < minimums.len()) else { return Ok(false) };
        let second = match minimums.get(position, field.kind())? {
            Datum::Int(number) => number_to_seconds(number),
            Datum::Timestamp(nanos) => (nanos / i128::from(NANOS_PER_SECOND)) as i64,
            _ => return Ok(false),
        };
        Ok(second < self.oldest_live_second)
    }

    /// The places of the merged rows that stay. Those without a time do.
    pub(super) fn live_rows(&self, rows: &KeyValueBatch) -> Result<Vec<u32>> {
        let column = &rows.columns[self.column];
        let ticks_per_second = match column.data_type() {
            Arrow::Timestamp(unit, _) => Some(NANOS_PER_SECOND / nanos_per(*unit)),
            _ => None,
        };
        let times = cast(column, &Arrow::Int64)?;
        let times = times.as_primitive::<Int64Type>();
        let is_live = |row: &u32| {
            let time = times.values()[*row as usize];
            let second = ticks_per_second.map_or(number_to_seconds(time), |ticks| time / ticks);
            times.is_null(*row as usize) || second >= self.oldest_live_second
        };
        Ok((0..rows.len() as u32).filter(is_live).collect())
    }
}

/// As in Java, a number of 13 digits or more is in milliseconds.
fn number_to_seconds(number: i64) -> i64 {
    if number >= 1_000_000_000_000 { number / 1000 } else { number }
}
