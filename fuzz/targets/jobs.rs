//! A serialized split that is then read, or a task that is then run and committed, on a sample table.

use std::hint::black_box;
use std::sync::Arc;

use super::stored::{self, SAMPLES, store_of};
use super::{assert_reads_back, choose, each, flag, splits, take_section};
use crate::compact::CompactTask;
use crate::error::Result;
use crate::table::{ReadContext, Table, statistics};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let files = choose(&mut input, &SAMPLES).files()?;
    let is_task = flag(&mut input);
    let is_filtered = flag(&mut input);
    let bytes = with_json_length(input);
    let table = || stored::open(files);
    if is_task { run_task(&bytes, table) } else { read_split(&bytes, is_filtered, table) }
}

/// A second section is JSON, which can then grow and shrink.
fn with_json_length(mut input: &[u8]) -> Vec<u8> {
    let head = take_section(&mut input);
    if input.is_empty() {
        return head.to_vec();
    }
    let json = take_section(&mut input);
    [head, &(json.len() as u32).to_be_bytes(), json, input].concat()
}

fn run_task(bytes: &[u8], table: impl FnOnce() -> Result<Arc<dyn Table>>) -> Result<()> {
    let task = CompactTask::deserialize(&[bytes, &crc32fast::hash(bytes).to_be_bytes()].concat())?;
    let again = CompactTask::deserialize(&task.serialize(0)?);
    assert_reads_back(again.map(|again| again.inputs), &task.inputs);
    black_box(task.input_bytes());
    let table = table()?;
    stored::commit(&table, task.run(store_of(&table)?)?)
}

fn read_split(
    bytes: &[u8],
    is_filtered: bool,
    table: impl FnOnce() -> Result<Arc<dyn Table>>,
) -> Result<()> {
    let split = splits::round_trip(bytes)?;
    let table = table()?;
    let mut context = ReadContext::new(table.clone());
    context.settings.filter = is_filtered.then(stored::filter).transpose()?;
    context.settings.unordered = is_filtered;
    let read = context.new_read()?;
    each([
        splits::describe(store_of(&table)?, &split),
        statistics(&*read, std::slice::from_ref(&split)).map(drop),
        read.sort_order(&split).map(drop),
        read.divide(&split, 16).map(drop),
        read.read_split(&split).and_then(stored::validate),
    ])
}
