//! The partition of each row of a batch.

use ahash::AHashMap;
use arrow_array::ArrayRef;

use crate::error::Result;
use crate::merge::comparable_rows;
use crate::types::{BinaryRow, DataField, datum_at};

pub(crate) struct Partitions {
    pub(crate) distinct: Vec<BinaryRow>,
    /// Indices into `distinct`.
    pub(crate) of_row: Vec<u32>,
}

impl Partitions {
    pub(crate) fn of(fields: &[DataField], columns: &[ArrayRef], rows: usize) -> Result<Self> {
        if fields.is_empty() {
            return Ok(Self { distinct: vec![BinaryRow::EMPTY], of_row: vec![0; rows] });
        }
        let encoded = comparable_rows(columns)?;
        let (mut known, mut first_rows, mut previous) = (AHashMap::new(), Vec::new(), None);
        let of_row = encoded.iter().enumerate().map(|(row, value)| match previous {
            Some((same, index)) if same == value => index,
            _ => {
                let index = *known.entry(value).or_insert_with(|| {
                    first_rows.push(row);
                    first_rows.len() as u32 - 1
                });
                previous = Some((value, index));
                index
            }
        });
        let of_row = of_row.collect();
        let partition = |row: usize| {
            let values = columns.iter().map(|column| datum_at(column.as_ref(), row));
            Ok(BinaryRow::from_values(fields, &values.collect::<Result<Vec<_>>>()?))
        };
        Ok(Self { distinct: first_rows.into_iter().map(partition).collect::<Result<_>>()?, of_row })
    }
}
