//! Partial update at its most common: each run inserts, and is newer than the runs before it.
//!
//! A column's value is then that of the last run which has one. So the runs are laid over each
//! other without being joined first, and a run with only nulls in a column costs nothing there.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, PrimitiveArray, downcast_primitive_array, make_array,
    new_null_array,
};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::DataType as Arrow;

use super::KeyValueBatch;
use super::key_order::key_ranks;
use super::merger::Merger;
use super::rounds::Round;
use super::steps::check_not_null;
use crate::error::Result;
use crate::types::{Place, gather_under};

/// For so many patterns the nulls are kept. Columns that are written together share one.
const REMEMBERED: usize = 8;

pub(super) fn overlay(merger: &Merger, round: &mut Round<'_>) -> Result<KeyValueBatch> {
    let heads = round.heads()?;
    let (ranks, count) = key_ranks(&heads.columns)?;
    let mut last_rows = vec![0; count];
    (0..).zip(&ranks).for_each(|(row, rank)| last_rows[*rank as usize] = row);

    let tails = (0..round.shares.len()).map(|share| round.tails(share, None));
    let tails = tails.collect::<Result<Vec<_>>>()?;
    let ranks = round.spans().map(|span: Range<usize>| &ranks[span]).collect();
    let mut layers = Layers { ranks, count, known: Vec::new() };
    let column = |index: usize| layers.column(tails.iter().map(|of_run| &*of_run[index]));
    let columns = (0..merger.roles().tails.len()).map(column).collect::<Result<_>>()?;

    let merged = merger.roles().join(heads.take(&last_rows)?, columns);
    for (field, column) in merger.fields().iter().zip(&merged.columns) {
        check_not_null(field, column, &merged.kinds)?;
    }
    Ok(merged)
}

struct Layers<'a> {
    /// For each row of each run, the place of its key in the result. They ascend within a run.
    ranks: Vec<&'a [u32]>,
    count: usize,
    /// The nulls of the result, for some patterns.
    known: Vec<(Pattern, Option<NullBuffer>)>,
}

/// The runs that have a value in a column, and their nulls.
type Pattern = Vec<(usize, Option<NullBuffer>)>;

impl Layers<'_> {
    fn column<'a>(&mut self, of_runs: impl Iterator<Item = &'a dyn Array>) -> Result<ArrayRef> {
        let of_runs: Vec<&dyn Array> = of_runs.collect();
        let with_values = of_runs.iter().enumerate().filter(|(_, it)| it.null_count() < it.len());
        let nulls = |part: &dyn Array| part.nulls().filter(|it| it.null_count() > 0).cloned();
        let (pattern, mut parts): (Pattern, Vec<_>) =
            with_values.map(|(run, part)| ((run, nulls(*part)), *part)).unzip();
        let Some(&first) = parts.first() else {
            return Ok(new_null_array(of_runs[0].data_type(), self.count));
        };
        let nulls = self.nulls(&pattern);
        downcast_primitive_array! {
            first => Ok(self.numbers(first, &parts, &pattern, nulls)),
            Arrow::Utf8 | Arrow::Binary if parts.len() == 1 => {
                Ok(spread_bytes(first, self.ranks[pattern[0].0], self.count, nulls))
            }
            data_type => {
                let null = new_null_array(data_type, 1);
                let none = Place { part: parts.len() as u32, row: 0 };
                let places = self.lay(&pattern, none, |part| move |row| Place { part: part as u32, row: row as u32 });
                parts.push(&null);
                gather_under(&parts, &places, nulls)
            }
        }
    }

    /// For each key, the item of its last value, or else `none`. `items_of` is given a place in the
    /// pattern.
    fn lay<T: Copy, F: Fn(usize) -> T>(
        &self,
        pattern: &Pattern,
        none: T,
        items_of: impl Fn(usize) -> F,
    ) -> Vec<T> {
        let mut items = vec![none; self.count];
        for (part, (run, nulls)) in pattern.iter().enumerate() {
            let (ranks, item) = (self.ranks[*run], items_of(part));
            let put = |row: usize| items[ranks[row] as usize] = item(row);
            match nulls {
                None => (0..ranks.len()).for_each(put),
                Some(nulls) => nulls.valid_indices().for_each(put),
            }
        }
        items
    }

    fn numbers<T: ArrowPrimitiveType>(
        &self,
        first: &PrimitiveArray<T>,
        parts: &[&dyn Array],
        pattern: &Pattern,
        nulls: Option<NullBuffer>,
    ) -> ArrayRef {
        let values = self.lay(pattern, T::default_value(), |part| {
            let values: &[T::Native] = parts[part].as_primitive::<T>().values();
            move |row| values[row]
        });
        let array = PrimitiveArray::<T>::new(values.into(), nulls);
        Arc::new(array.with_data_type(first.data_type().clone()))
    }

    fn nulls(&mut self, pattern: &Pattern) -> Option<NullBuffer> {
        if let Some((_, nulls)) = self.known.iter().find(|(known, _)| known == pattern) {
            return nulls.clone();
        }
        let mut flags = self.lay(pattern, 0_u8, |_| |_| 1);
        flags.resize(self.count.next_multiple_of(8), 0);
        // The product gathers the lowest bit of each byte in its highest byte.
        let bits = |eight: &[u8; 8]| {
            (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
        };
        let bits: Vec<u8> = flags.as_chunks().0.iter().map(bits).collect();
        let nulls = NullBuffer::new(BooleanBuffer::new(bits.into(), 0, self.count));
        let nulls = (nulls.null_count() > 0).then_some(nulls);
        if self.known.len() == REMEMBERED {
            self.known.remove(0);
        }
        self.known.push((pattern.clone(), nulls.clone()));
        nulls
    }
}

/// The strings of one run keep their order, so only their offsets change.
fn spread_bytes(
    column: &dyn Array,
    ranks: &[u32],
    count: usize,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    let data = column.to_data();
    let given = &data.buffer::<i32>(0)[..=column.len()];
    let mut offsets = vec![0; count + 1];
    ranks.iter().zip(&given[1..]).for_each(|(rank, end)| offsets[*rank as usize + 1] = *end);
    let mut end = given[0];
    for offset in &mut offsets {
        end = end.max(*offset);
        *offset = end;
    }
    let buffers = vec![Buffer::from_vec(offsets), data.buffers()[1].clone()];
    let spread = data.into_builder().len(count).offset(0).buffers(buffers).nulls(nulls);
    // SAFETY: the offsets do not decrease, each is one of a valid array over the same bytes, and
    // there is a null flag for each row.
    make_array(unsafe { spread.build_unchecked() })
}
