//! Copies the rows that were found out of their blocks.

use std::cmp::Reverse;
use std::ops::Deref;

use arrow::array::{Array, ArrayRef};

use super::block::Block;
use super::{Call, Hit, Lookup};
use crate::error::Result;
use crate::format::RowPick;
use crate::runtime::lock;
use crate::types::spanned_bytes;
use crate::types::{Place, gather};

impl Lookup {
    /// The fields at `places` of each hit. Columns that are not cached are decoded in parallel.
    pub(super) fn read(
        &self,
        call: &Call<'_>,
        hits: &[Hit<'_>],
        places: &[usize],
    ) -> Result<Vec<ArrayRef>> {
        let mut columns: Vec<_> =
            places.iter().map(|place| self.cached(call, hits, *place)).collect();
        let mut missing: Vec<_> =
            columns.iter_mut().zip(places).filter(|(column, _)| column.is_none()).collect();
        if let Some(hit) = hits.first().filter(|_| !missing.is_empty()) {
            let keys = &self.merger.roles().heads[..self.stored_key.len()];
            let others = places.iter().filter(|place| !keys.contains(place));
            let used: Vec<usize> = keys.iter().chain(others).copied().collect();
            self.ahead.after_miss(hit.layout, &self.fields, &used);
            // The wide columns take longest.
            missing.sort_by_cached_key(|(_, place)| {
                let is_primitive = self.fields[**place].data_type.to_arrow().is_primitive();
                (Reverse(hit.file.block_bytes(**place)), is_primitive)
            });
            let fill = |(column, place): (&mut Option<Result<ArrayRef>>, &usize)| {
                *column = Some(self.decoded(call, hits, *place));
                Ok(())
            };
            if self.ahead.leaves_no_thread() {
                missing.into_iter().try_for_each(fill)?;
            } else {
                call.store.env().map(missing, fill)?;
            }
        }
        columns.into_iter().flatten().collect()
    }

    /// `None` unless all the blocks are in the cache.
    fn cached(&self, call: &Call<'_>, hits: &[Hit<'_>], place: usize) -> Option<Result<ArrayRef>> {
        let cell = |hit: &Hit<'_>| {
            let (block, rows) =
                self.reader(call, &hit.bucket.files, hit.file).cached(place, hit.row)?;
            Some((block, (hit.row - rows.start) as usize))
        };
        let cells = hits.iter().map(cell).collect::<Option<Vec<_>>>()?;
        Some(self.copied(call, place, &cells))
    }

    fn copied(
        &self,
        call: &Call<'_>,
        place: usize,
        cells: &[(impl Deref<Target = Block>, usize)],
    ) -> Result<ArrayRef> {
        if call.store.env().is_memory_limited() {
            lock(&call.memory)
                .grow(cells.iter().map(|(block, row)| block.value_bytes(*row)).sum())?;
        }
        Block::collect(self.fields[place].kind(), cells)
    }

    /// Decodes each block once and holds one at a time, however few of them the cache keeps.
    fn decoded(&self, call: &Call<'_>, hits: &[Hit<'_>], place: usize) -> Result<ArrayRef> {
        let mut order: Vec<usize> = (0..hits.len()).collect();
        order.sort_unstable_by_key(|at| (std::ptr::from_ref(hits[*at].file), hits[*at].row));
        let (mut parts, mut places) = (Vec::new(), vec![Place::default(); hits.len()]);
        let mut rest = order.as_slice();
        while let Some(first) = rest.first().map(|at| &hits[*at]) {
            call.store.env().check()?;
            let files = first.bucket.files.under(call.store);
            let reader = self.reader(call, &files, first.file);
            let (block, rows) = reader.whole_block(place, first.row)?;
            let is_in_block = |at: &&usize| {
                std::ptr::eq(hits[**at].file, first.file) && hits[**at].row < rows.end
            };
            let here;
            (here, rest) = rest.split_at(1 + rest[1..].iter().take_while(is_in_block).count());
            let Some(block) = block else {
                let rows = here.iter().map(|at| hits[*at].row..hits[*at].row + 1);
                let mut cursor = reader.cursor(place, rows.collect())?;
                for same in here.chunk_by(|a, b| hits[*a].row == hits[*b].row) {
                    same.iter()
                        .for_each(|at| places[*at] = Place { part: parts.len() as u32, row: 0 });
                    let value = cursor.read(RowPick::Span { start: hits[same[0]].row, rows: 1 })?;
                    let block = Block::Plain(value[0].clone());
                    parts.push(self.copied(call, place, &[(&block, 0)])?);
                }
                continue;
            };
            for (row, at) in (0..).zip(here) {
                places[*at] = Place { part: parts.len() as u32, row };
            }
            let cells = here.iter().map(|at| (&*block, (hits[*at].row - rows.start) as usize));
            parts.push(self.copied(call, place, &cells.collect::<Vec<_>>())?);
        }
        let size = |at: &Place| {
            spanned_bytes(&parts[at.part as usize], at.row as usize..at.row as usize + 1)
        };
        let env = call.store.env();
        let _copy =
            env.reserve(if env.is_memory_limited() { places.iter().map(size).sum() } else { 0 })?;
        gather(&parts.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>(), &places)
    }
}
