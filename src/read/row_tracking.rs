//! `_ROW_ID` and `_SEQUENCE_NUMBER`, which come from a file's metadata unless it stores them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array};

use crate::error::{Error, Result};
use crate::format::RowPick;
use crate::meta::DataFileMeta;
use crate::types::system_fields::{ROW_ID_ID, SEQUENCE_NUMBER_ID};

#[derive(Clone)]
pub(super) enum Tracked {
    RowId(Arc<DataFileMeta>),
    SequenceNumber(i64),
    /// The position in the file.
    RowIndex,
}

impl Tracked {
    pub(super) fn of(field_id: i32, file: &Arc<DataFileMeta>) -> Option<Self> {
        match field_id {
            ROW_ID_ID => Some(Self::RowId(file.clone())),
            SEQUENCE_NUMBER_ID => Some(Self::SequenceNumber(file.max_sequence_number)),
            _ => None,
        }
    }

    /// The stored values, with those of the metadata in place of nulls.
    pub(super) fn read(&self, pick: RowPick<'_>, stored: Option<ArrayRef>) -> Result<ArrayRef> {
        if let Some(whole) = stored.as_ref().filter(|stored| stored.null_count() == 0) {
            return Ok(whole.clone());
        }
        let mut values = match self {
            Self::SequenceNumber(number) => vec![*number; pick.len()],
            Self::RowIndex => row_ids(0, pick),
            Self::RowId(file) => row_ids(file.row_ids()?.start, pick),
        };
        if let Some(stored) = stored {
            let stored = (stored.as_primitive_opt::<Int64Type>())
                .ok_or_else(|| Error::internal("a row-tracking column is not BIGINT"))?;
            values.iter_mut().zip(stored).for_each(|(value, own)| *value = own.unwrap_or(*value));
        }
        Ok(Arc::new(Int64Array::from(values)))
    }
}

fn row_ids(first: u64, pick: RowPick<'_>) -> Vec<i64> {
    match pick {
        RowPick::Span { start, rows } => {
            (0..rows as u64).map(|row| (first + start + row) as i64).collect()
        }
        RowPick::Offsets { base, offsets } => {
            offsets.iter().map(|offset| (first + base + u64::from(*offset)) as i64).collect()
        }
    }
}
