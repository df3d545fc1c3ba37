//! Values of any type as bytes that compare and hash as Java compares the values.

use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::DataType as Arrow;

use crate::error::Result;

/// One byte string per row of the columns. Nulls come first.
pub(crate) fn comparable_rows(columns: &[ArrayRef]) -> Result<Rows> {
    let columns: Vec<ArrayRef> = columns.iter().map(with_one_nan).collect();
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
    Ok(RowConverter::new(fields.collect())?.convert_columns(&columns)?)
}

/// Numbers the rows from 0 so that equal rows get equal numbers.
pub(super) fn identities(columns: &[ArrayRef]) -> Result<Vec<u32>> {
    let rows = comparable_rows(columns)?;
    let mut numbers = AHashMap::new();
    let number = |row| {
        let next = numbers.len() as u32;
        *numbers.entry(row).or_insert(next)
    };
    Ok(rows.iter().map(number).collect())
}

/// Java has one NaN, above every number; Arrow's order tells NaNs apart by their bits.
pub(super) fn with_one_nan(column: &ArrayRef) -> ArrayRef {
    match column.data_type() {
        Arrow::Float32 => {
            let one = |value: f32| if value.is_nan() { f32::NAN.copysign(1.0) } else { value };
            Arc::new(column.as_primitive::<Float32Type>().unary::<_, Float32Type>(one))
        }
        Arrow::Float64 => {
            let one = |value: f64| if value.is_nan() { f64::NAN.copysign(1.0) } else { value };
            Arc::new(column.as_primitive::<Float64Type>().unary::<_, Float64Type>(one))
        }
        _ => column.clone(),
    }
}
