//! Other Arrow forms of a column's values, which a host may prefer to the plain one.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal32Type, Decimal64Type, Decimal128Type, Int32Type};
use arrow_array::{Array, ArrayRef, DictionaryArray, Int32Array, RunArray, make_array};
use arrow_cast::cast;
use arrow_schema::{DataType as Arrow, Field};

use crate::error::Result;

/// The forms that are welcome. They apply to top-level columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Encodings {
    /// Of strings and binaries, as are the views.
    pub(crate) dictionaries: bool,
    pub(crate) views: bool,
    /// Of columns that are the same throughout a file.
    pub(crate) run_ends: bool,
    pub(crate) narrow_decimals: bool,
}

impl Encodings {
    pub(crate) fn is_plain(self) -> bool {
        self == Self::default()
    }

    /// For a column that is neither a dictionary nor made of runs.
    pub(crate) fn value_type(self, plain: &Arrow) -> Arrow {
        match *plain {
            Arrow::Utf8 if self.views => Arrow::Utf8View,
            Arrow::Binary if self.views => Arrow::BinaryView,
            Arrow::Decimal128(precision @ ..=9, scale) if self.narrow_decimals => {
                Arrow::Decimal32(precision, scale)
            }
            Arrow::Decimal128(precision @ ..=18, scale) if self.narrow_decimals => {
                Arrow::Decimal64(precision, scale)
            }
            _ => plain.clone(),
        }
    }

    pub(crate) fn column_type(self, plain: &Arrow, is_constant: bool) -> Arrow {
        let values = self.value_type(plain);
        if self.run_ends && is_constant {
            let (ends, values) =
                (Field::new("run_ends", Arrow::Int32, false), Field::new("values", values, true));
            Arrow::RunEndEncoded(ends.into(), values.into())
        } else if self.dictionaries && matches!(plain, Arrow::Utf8 | Arrow::Binary) {
            Arrow::Dictionary(Arrow::Int32.into(), values.into())
        } else {
            values
        }
    }
}

/// Whether a column of this type has another form than a table's columns usually do.
pub(crate) fn is_encoded(arrow: &Arrow) -> bool {
    matches!(
        arrow,
        Arrow::Dictionary(..)
            | Arrow::RunEndEncoded(..)
            | Arrow::Decimal32(..)
            | Arrow::Decimal64(..)
    )
}

/// With a value of its own for each row.
pub(crate) fn expanded(column: &ArrayRef) -> Result<ArrayRef> {
    match column.data_type() {
        Arrow::Dictionary(_, values) => Ok(cast(column, values)?),
        Arrow::RunEndEncoded(_, values) => Ok(cast(column, values.data_type())?),
        _ => Ok(column.clone()),
    }
}

/// In the usual form of its type.
pub(crate) fn plain(column: &ArrayRef) -> Result<ArrayRef> {
    let column = expanded(column)?;
    let (wide, precision, scale) = match *column.data_type() {
        Arrow::Decimal32(precision, scale) => (
            column.as_primitive::<Decimal32Type>().unary::<_, Decimal128Type>(i128::from),
            precision,
            scale,
        ),
        Arrow::Decimal64(precision, scale) => {
            (column.as_primitive::<Decimal64Type>().unary(i128::from), precision, scale)
        }
        _ => return Ok(column),
    };
    Ok(Arc::new(wide.with_data_type(Arrow::Decimal128(precision, scale))))
}

/// One value, so many times.
pub(crate) fn one_run(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    let ends = Int32Array::from_iter_values((rows > 0).then_some(rows as i32));
    Ok(Arc::new(RunArray::try_new(&ends, &value.slice(0, ends.len()))?))
}

/// `wanted` is a [value type](Encodings::value_type) of the column.
pub(crate) fn as_values(column: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    if column.data_type() == wanted {
        return Ok(column.clone());
    }
    let column = plain(column)?;
    let wide = || column.as_primitive::<Decimal128Type>();
    Ok(match wanted {
        Arrow::Decimal32(..) => Arc::new(
            wide().unary::<_, Decimal32Type>(|value| value as i32).with_data_type(wanted.clone()),
        ),
        Arrow::Decimal64(..) => Arc::new(
            wide().unary::<_, Decimal64Type>(|value| value as i64).with_data_type(wanted.clone()),
        ),
        _ => cast(&column, wanted)?,
    })
}

/// Gives the successive arrays of one column its [type](Encodings::column_type).
pub(crate) struct ColumnEncoder {
    wanted: Arrow,
    /// The last dictionary, as it came and as it went, so that a host can tell that it is the same.
    dictionary: Option<[ArrayRef; 2]>,
    /// 0, 1, 2 and so on.
    counting: Int32Array,
}

impl ColumnEncoder {
    pub(crate) fn new(wanted: Arrow) -> Self {
        Self { wanted, dictionary: None, counting: Vec::<i32>::new().into() }
    }

    pub(crate) fn encode(&mut self, column: &ArrayRef) -> Result<ArrayRef> {
        match self.wanted.clone() {
            Arrow::Dictionary(_, values) => self.as_dictionary(column, &values),
            Arrow::RunEndEncoded(_, values) => as_runs(column, values.data_type()),
            wanted => as_values(column, &wanted),
        }
    }

    fn as_dictionary(&mut self, column: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
        let (keys, values) = match column.as_dictionary_opt::<Int32Type>() {
            Some(coded) => {
                let [_, values] = match self
                    .dictionary
                    .take()
                    .filter(|[last, _]| Arc::ptr_eq(last, coded.values()))
                {
                    Some(last) => self.dictionary.insert(last),
                    None => self
                        .dictionary
                        .insert([coded.values().clone(), as_values(coded.values(), wanted)?]),
                };
                (coded.keys().clone(), values.clone())
            }
            None => {
                let (values, rows) = (as_values(column, wanted)?, column.len());
                if self.counting.len() < rows {
                    self.counting = Int32Array::from_iter_values(0..rows as i32);
                }
                (
                    Int32Array::new(self.counting.values().slice(0, rows), values.logical_nulls()),
                    values,
                )
            }
        };
        // SAFETY: the keys are those of a valid dictionary of as many values, or count its values.
        Ok(Arc::new(unsafe { DictionaryArray::new_unchecked(keys, values) }))
    }
}

/// The result has no offset, whether or not the column is a slice.
fn as_runs(column: &ArrayRef, wanted: &Arrow) -> Result<ArrayRef> {
    if let Some(runs) = column.as_run_opt::<Int32Type>().filter(|runs| runs.values().len() == 1) {
        return one_run(&as_values(runs.values(), wanted)?, column.len());
    }
    let column = plain(column)?;
    let ranges = arrow_ord::partition::partition(std::slice::from_ref(&column))?.ranges();
    let firsts = Int32Array::from_iter_values(ranges.iter().map(|run| run.start as i32));
    let ends = Int32Array::from_iter_values(ranges.iter().map(|run| run.end as i32));
    let values = as_values(&arrow_select::take::take(&column, &firsts, None)?, wanted)?;
    Ok(make_array(RunArray::try_new(&ends, &values)?.into_data()))
}
