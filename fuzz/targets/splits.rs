//! A serialized split, as an engine inspects it and sends it on.

use std::hint::black_box;

use super::memory::io_of;
use super::samples::choose_table;
use super::{assert_reads_back, each};
use crate::error::Result;
use crate::scan::Split;
use crate::store::FileStore;
use crate::table::split::{partition_spec, partition_values, raw_files};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let store = choose_table(&mut input)?(io_of(&[]));
    describe(&store, &round_trip(input)?)
}

pub(super) fn round_trip(bytes: &[u8]) -> Result<Split> {
    let split = Split::deserialize(bytes)?;
    for framed in [false, true] {
        assert_reads_back(Split::deserialize(&split.serialize(0, framed)?), &split);
    }
    let older = Split::deserialize(&split.serialize(8, false)?);
    assert_reads_back(older.map(|older| older.row_count()), &split.row_count());
    Ok(split)
}

pub(super) fn describe(store: &FileStore, split: &Split) -> Result<()> {
    black_box((split.exact_row_count(), split.row_count(), split.byte_size()));
    black_box((split.bucket(), split.snapshot_id()));
    for file in split.files() {
        black_box((file.all_paths("/bucket"), file.format(), file.row_ids().is_ok()));
    }
    each([
        split.serialize(0, false).map(drop),
        split.as_raw().map_or(Ok(()), |_| raw_files(split).map(drop)),
        partition_values(store, split).map(drop),
        partition_spec(store, split).map(drop),
    ])
}
