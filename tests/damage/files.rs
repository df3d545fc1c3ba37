//! Damages a data file at many more places than whole tables have time for.

use std::fs;

use super::harm::Harm;
use super::tables::{COLUMNS, PLAIN_FILES, rows};
use super::{confined, run_case};
use crate::error::{ErrorCode, Result};
use crate::format::{RowPick, RowRanges, open_reader};
use crate::tests::support::allowance;
use crate::tests::support::blobs::files_ending;
use crate::tests::support::local_io;
use crate::tests::support::table::TestTable;

const ROWS: usize = 40;

fn read(table: &TestTable, file: &str, format: &str) -> Result<()> {
    let (store, input) = (table.store(), local_io().open(file, None)?);
    let data = open_reader(input, format, &store.options().format)?;
    let mut cursor =
        data.cursor(&store.schema().fields, &RowRanges::all(ROWS as u64), &allowance())?;
    for column in cursor.read(RowPick::Span { start: 0, rows: ROWS })? {
        assert_eq!(column.len(), ROWS);
        column.to_data().validate_full().unwrap();
    }
    Ok(())
}

#[test]
fn changed_bytes_give_valid_arrays_or_name_the_file() {
    confined("files::changed_bytes_give_valid_arrays_or_name_the_file", || {
        let (mut random, mut refusals) = (fastrand::Rng::with_seed(1), 0);
        let formats = ["parquet", "avro", "orc"];
        for format in &formats[..if cfg!(feature = "orc") { 3 } else { 2 }] {
            let table = TestTable::new(COLUMNS, &[("file.format", format), PLAIN_FILES]);
            table.write(rows(0..ROWS as i64));
            let (file, content) = files_ending(table.table.location(), format).pop_first().unwrap();
            read(&table, &file, format).unwrap();
            for round in 1..=250 * super::rounds() {
                let harm = Harm::for_round(round, content.len(), &mut random)[0];
                fs::write(&file, harm.apply(&content).unwrap()).unwrap();
                let name = format!("{format} {harm:?}");
                if let Err(error) = run_case(&name, || read(&table, &file, format)) {
                    assert!(error.to_string().contains(&file), "{error}");
                    assert_ne!(error.code(), ErrorCode::Internal, "{error}");
                    refusals += 1;
                }
            }
        }
        assert!(refusals > 100);
        eprintln!("{refusals} refusals");
    });
}
