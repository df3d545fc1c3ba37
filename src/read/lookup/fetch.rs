//! Copies the rows that were found out of their blocks.

use std::borrow::Cow;
use std::cmp::Reverse;

use arrow_array::ArrayRef;

use super::picks::Picks;
use super::{Call, Hit, Lookup};
use crate::error::Result;
use crate::runtime::lock;

/// Hits in the order of their files and rows, in which each block is visited once.
pub(super) struct Visits<'a, 'b> {
    hits: Cow<'b, [Hit<'a>]>,
    /// For each of the given hits, its place among these. `None` if they were in order.
    places: Option<Vec<u32>>,
}

impl<'a, 'b> Visits<'a, 'b> {
    pub(super) fn new(hits: &'b [Hit<'a>]) -> Self {
        let position = |hit: &Hit<'_>| (std::ptr::from_ref(hit.file).addr(), hit.row as u32);
        if hits.is_sorted_by_key(position) {
            return Self { hits: hits.into(), places: None };
        }
        let word = |(at, hit): (usize, &Hit<'_>)| {
            let (file, row) = position(hit);
            (file as u128) << 64 | u128::from(row) << 32 | at as u128
        };
        let mut order: Vec<u128> = hits.iter().enumerate().map(word).collect();
        order.sort_unstable();
        let mut places = vec![0; hits.len()];
        (0..).zip(&order).for_each(|(place, word)| places[*word as u32 as usize] = place);
        let hits = order.iter().map(|word| hits[*word as u32 as usize]).collect();
        Self { hits, places: Some(places) }
    }

    /// Of one of the given hits.
    pub(super) fn place(&self, hit: u32) -> u32 {
        self.places.as_ref().map_or(hit, |places| places[hit as usize])
    }
}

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
