//! A data file with one column, in any format, read whole, in parts and through its statistics.

use std::sync::LazyLock;

use arrow_array::ArrayRef;

use super::memory::file_of;
use super::samples::{Column, ROWS, choose_column};
use super::{choose, each};
use crate::error::{Error, Result};
use crate::format::{
    Allowance, DataFile, RowPick, RowRanges, check_text_columns, open_reader, read_text,
};
use crate::options::TableOptions;
use crate::types::Encodings;

const ALL_ENCODINGS: Encodings =
    Encodings { dictionaries: true, views: true, run_ends: true, narrow_decimals: true };

pub(crate) const FORMATS: [&str; 5] = ["parquet", "orc", "avro", "csv", "json"];

/// For each of [`FORMATS`].
pub(crate) static OPTIONS: LazyLock<Result<Vec<(&str, TableOptions)>>> = LazyLock::new(|| {
    let parse = |format| {
        let pairs = [("type", "format-table"), ("file.format", format)];
        Ok((format, TableOptions::parse(pairs.into_iter().collect())?))
    };
    FORMATS.into_iter().map(parse).collect()
});

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let (format, options) = choose(&mut input, OPTIONS.as_ref().map_err(Error::clone)?);
    let (column, file) = (choose_column(&mut input)?, file_of(input)?);
    if let Some(text) = &options.format.text {
        check_text_columns(&text.syntax, &column.fields)?;
        let mut batches = read_text(file, text, &column.fields, column.fields.clone(), 100)?;
        return batches.try_for_each(|batch| {
            batch.and_then(|batch| validate(column, &batch.columns, batch.rows))
        });
    }
    let allowance = &Allowance::new(file.env())?;
    let file = open_reader(file, format, &options.format)?;
    let rows = file.row_count().unwrap_or(ROWS as u64).min(1000);
    let prune = |filter| file.prune(&column.fields, filter, RowRanges::all(rows)).map(drop);
    let offsets: Vec<u32> = (0..rows as u32 / 4).step_by(3).collect();
    let last_quarter = RowPick::Offsets { base: rows - rows / 4, offsets: &offsets };
    // Adoption asks for it, and does not take every valid file.
    drop(each([file.stored_type(&column.fields[0]).map(drop)]));
    let reads = [
        read(&*file, allowance, column, rows, RowPick::Span { start: 0, rows: rows as usize }),
        read(&*file, allowance, column, rows, last_quarter),
        read_coded(&*file, allowance, column, rows),
        read_encoded(&*file, allowance, column, rows),
        file.zones(&column.fields[0]).map(drop),
    ];
    each(reads.into_iter().chain(column.filters.iter().step_by(2).map(prune)))
}

fn read(
    file: &dyn DataFile,
    allowance: &Allowance,
    column: &Column,
    rows: u64,
    pick: RowPick<'_>,
) -> Result<()> {
    let wanted = std::iter::once(pick.first().unwrap_or(0)..rows).collect();
    let arrays = file.cursor(&column.fields, &wanted, allowance)?.read(pick)?;
    validate(column, &arrays, pick.len())
}

fn read_coded(
    file: &dyn DataFile,
    allowance: &Allowance,
    column: &Column,
    rows: u64,
) -> Result<()> {
    let coded =
        file.cursor(&column.fields, &RowRanges::all(rows), allowance)?.read_coded(0..rows)?;
    let Some(coded) = coded else { return Ok(()) };
    assert!(coded.codes.iter().all(|code| usize::from(*code) < coded.values.len()));
    Ok(coded.values.to_data().validate_full()?)
}

fn read_encoded(
    file: &dyn DataFile,
    allowance: &Allowance,
    column: &Column,
    rows: u64,
) -> Result<()> {
    let mut cursor = file.cursor(&column.fields, &RowRanges::all(rows), allowance)?;
    cursor.allow(ALL_ENCODINGS);
    let array = cursor.read(RowPick::Span { start: 0, rows: rows as usize })?.remove(0);
    assert_eq!(array.len() as u64, rows);
    Ok(array.to_data().validate_full()?)
}

fn validate(column: &Column, arrays: &[ArrayRef], rows: usize) -> Result<()> {
    let array = &arrays[0];
    assert_eq!((array.len(), array.data_type()), (rows, &column.fields[0].kind().to_arrow()));
    Ok(array.to_data().validate_full()?)
}
