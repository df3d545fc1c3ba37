//! Copies the rows that were found out of their blocks.

use std::cmp::Reverse;

use arrow_array::ArrayRef;

use super::hits::{Hit, Visits};
use super::picks::Picks;
use super::{Call, Lookup};
use crate::error::Result;
use crate::runtime::lock;

impl Lookup {
    /// The fields at `places` of each visit. Columns that are not cached are decoded in parallel.
    pub(super) fn read(
        &self,
        call: &Call<'_>,
        Visits { hits, .. }: &Visits<'_, '_>,
        places: &[usize],
    ) -> Result<Vec<ArrayRef>> {
        if let [hit] = &hits[..] {
            self.expect(call, hit, places);
        }
        // One more, for the flags that the caller adds.
        let (mut columns, mut missing) = (Vec::with_capacity(places.len() + 1), Vec::new());
        for (at, place) in places.iter().enumerate() {
            match self.column(call, hits, *place, Decoding::Refused)? {
                Some(column) => columns.push(column),
                None => missing.push((at, *place)),
            }
        }
        let Some(hit) = hits.first().filter(|_| !missing.is_empty()) else { return Ok(columns) };
        self.ahead.after_miss(hit.layout, &self.columns, places);
        // The wide columns take longest.
        missing.sort_by_cached_key(|(_, place)| {
            (Reverse(hit.file.block_bytes(*place)), self.types[*place].is_primitive())
        });
        let decode = |(at, place)| Ok((at, self.column(call, hits, place, Decoding::Allowed)?));
        let env = call.store.env();
        let mut decoded = env.map_io_within(self.ahead.threads_left(env), missing, decode)?;
        decoded.sort_unstable_by_key(|(at, _)| *at);
        decoded.into_iter().for_each(|(at, column)| drop(columns.splice(at..at, column)));
        Ok(columns)
    }

    /// Each column of a row lies apart, so the waits for their memory are made to overlap.
    fn expect(&self, call: &Call<'_>, hit: &Hit<'_>, places: &[usize]) {
        let reader = self.reader(call, hit.bucket, hit.file);
        for column in places.iter().filter_map(|place| reader.known_column(*place)) {
            let index = column.block_with(hit.row);
            let row = (hit.row - column.rows(index).start) as usize;
            column.blocks[index].memory.peek(|block| block.expect(row));
        }
    }

    /// Holds one block at a time. `None` if one is not cached and decoding is refused.
    fn column(
        &self,
        call: &Call<'_>,
        mut hits: &[Hit<'_>],
        place: usize,
        decoding: Decoding,
    ) -> Result<Option<ArrayRef>> {
        let (env, mut picks) = (call.store.env(), Picks::new(&self.types[place], hits.len()));
        // What a refused attempt has copied is not kept.
        let mut memory = env.is_memory_limited().then(|| env.reserve(0)).transpose()?;
        while let Some(first) = hits.first() {
            let reader = self.reader(call, first.bucket, first.file);
            let column = match reader.known_column(place) {
                Some(column) => column,
                None if decoding == Decoding::Refused => return Ok(None),
                None => reader.column(place)?,
            };
            let index = column.block_with(first.row);
            let rows = column.rows(index);
            let is_in_block =
                |hit: &&Hit<'_>| std::ptr::eq(hit.file, first.file) && hit.row < rows.end;
            let here;
            (here, hits) = hits.split_at(1 + hits[1..].iter().take_while(is_in_block).count());
            let block = match decoding {
                Decoding::Refused => column.blocks[index].cached(env, here.len()),
                Decoding::Allowed => {
                    env.check().and_then(|()| reader.whole_block(place, index, here.len()))?
                }
            };
            if let Some(block) = block {
                let offsets = here.iter().map(|hit| (hit.row - rows.start) as usize);
                picks.append(&block, offsets, memory.as_mut())?;
            } else if decoding == Decoding::Refused {
                return Ok(None);
            } else {
                let rows = here.iter().map(|hit| hit.row..hit.row + 1);
                let mut cursor = reader.cursor(place, rows.collect())?;
                for same in here.chunk_by(|a, b| a.row == b.row) {
                    let value = reader.lone_value(&mut cursor, same[0].row)?;
                    picks.append(&value, same.iter().map(|_| 0), memory.as_mut())?;
                }
            }
        }
        let column = picks.finish()?;
        if let Some(bytes) = memory.map(|memory| memory.bytes()) {
            lock(&call.memory).grow(bytes)?;
        }
        Ok(Some(column))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Decoding {
    Refused,
    Allowed,
}
