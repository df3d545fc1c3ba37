//! Distances to the vectors that the table stores, which are decoded in blocks and cached.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float32Type;
use arrow_array::{Array, ArrayRef};
use roaring::RoaringBitmap;

use super::distance::{comparable, distance, make_comparable, offer};
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global::search::{Best, Piece, VectorQuery};
use crate::runtime::Slot;

/// A block stays in the processor's cache while every query passes over it.
const VALUES_PER_BLOCK: usize = 64 << 10;
const BYTES_PER_SLOT: usize = 64;

/// Why a row's value cannot be compared with others.
#[derive(Clone, Copy)]
pub(super) enum Flaw {
    Dimension(usize),
    NotFinite,
    NullValue,
}

impl Flaw {
    pub(super) fn error(self, row_id: u64, dimension: usize) -> Error {
        let flaw = match self {
            Self::Dimension(found) => format!("has dimension {found} instead of {dimension}"),
            Self::NotFinite => "has a value that is NaN or infinite".into(),
            Self::NullValue => "has a value that is null".into(),
        };
        Error::invalid_argument(format_args!("the vector of row id {row_id} {flaw}"))
    }
}

/// The rows of an ARRAY or VECTOR of floats.
pub(super) struct Vectors<'a> {
    column: &'a ArrayRef,
    floats: &'a arrow_array::Float32Array,
}

impl<'a> Vectors<'a> {
    pub(super) fn new(column: &'a ArrayRef) -> Result<Self> {
        let fixed = column.as_fixed_size_list_opt().map(|lists| lists.values());
        let items = fixed.or_else(|| column.as_list_opt::<i32>().map(|lists| lists.values()));
        let floats = items.and_then(|items| items.as_primitive_opt::<Float32Type>());
        let floats =
            floats.ok_or_else(|| Error::invalid_argument("the column holds no vectors"))?;
        Ok(Self { column, floats })
    }

    /// `None` for a null row. Without a dimension, any but 0 will do.
    pub(super) fn get(
        &self,
        row: usize,
        dimension: Option<usize>,
    ) -> Option<Result<&'a [f32], Flaw>> {
        if self.column.is_null(row) {
            return None;
        }
        let span = match self.column.as_fixed_size_list_opt() {
            Some(lists) => {
                let length = lists.value_length() as usize;
                row * length..(row + 1) * length
            }
            None => {
                let offsets = self.column.as_list::<i32>().value_offsets();
                offsets[row] as usize..offsets[row + 1] as usize
            }
        };
        let vector = &self.floats.values()[span.clone()];
        Some(if vector.len() != dimension.unwrap_or(vector.len().max(1)) {
            Err(Flaw::Dimension(vector.len()))
        } else if self.floats.null_count() > 0 && span.into_iter().any(|at| self.floats.is_null(at))
        {
            Err(Flaw::NullValue)
        } else if !vector.iter().fold(true, |all, value| all & value.is_finite()) {
            Err(Flaw::NotFinite)
        } else {
            Ok(vector)
        })
    }
}

/// Consecutive rows of a piece.
struct Block {
    /// For each row that is not null, where its vector starts. A flaw only counts once the row is
    /// a candidate, so that deleting or filtering it out mends a search.
    rows: Vec<Option<Result<usize, Flaw>>>,
    values: Vec<f32>,
}

struct Slots(Vec<Arc<Slot<Block>>>);

/// The stored vectors of one piece.
pub(super) struct Stored<'a> {
    piece: &'a Piece<'a>,
    query: &'a VectorQuery,
    rows_per_block: u64,
    slots: Arc<Slots>,
}

impl<'a> Stored<'a> {
    pub(super) fn new(piece: &'a Piece<'a>, query: &'a VectorQuery) -> Result<Self> {
        let rows_per_block = (VALUES_PER_BLOCK / query.dimension).max(16) as u64;
        let key = format!("{} {} {:?}", piece.column.identity(), query.dimension, query.metric);
        let slots = piece.env().cache().get_or_load(&key, || {
            let count = piece.rows().div_ceil(rows_per_block) as usize;
            let memory = piece.env().reserve(count * BYTES_PER_SLOT)?;
            Ok((Slots((0..count).map(|_| Arc::default()).collect()), memory.bytes()))
        })?;
        Ok(Self { piece, query, rows_per_block, slots })
    }

    /// Offers the rows at these positions to each of `best`, for the vector of the same place.
    pub(super) fn rank(
        &self,
        positions: &RoaringBitmap,
        vectors: &[f32],
        best: &mut [Best],
    ) -> Result<()> {
        let (dimension, mut chosen) = (self.query.dimension, Vec::new());
        self.for_each_block(positions, |number, block| {
            self.piece.env().check()?;
            let Range { start, end } = self.positions_of(number);
            chosen.clear();
            for position in positions.range(start as u32..end as u32).map(u64::from) {
                let row_id = self.piece.row_ids.start + position;
                if let Some(row) = block.rows[(position - start) as usize] {
                    chosen.push((row_id, row.map_err(|flaw| flaw.error(row_id, dimension))?));
                }
            }
            for (vector, best) in vectors.chunks_exact(dimension).zip(&mut *best) {
                for &(row_id, at) in &chosen {
                    let stored = &block.values[at..at + dimension];
                    offer(best, distance(self.query.metric, vector, stored), row_id)?;
                }
            }
            Ok(())
        })
    }

    /// The cached ones first, and then the others in one pass over the files.
    fn for_each_block(
        &self,
        positions: &RoaringBitmap,
        mut visit: impl FnMut(u64, &Block) -> Result<()>,
    ) -> Result<()> {
        let mut missing = RowRanges::default();
        let mut next = positions.min();
        while let Some(position) = next {
            let number = u64::from(position) / self.rows_per_block;
            match self.slots.0[number as usize].get() {
                Some(block) => visit(number, &block)?,
                None => missing.push(self.positions_of(number)),
            }
            next = positions.range(self.positions_of(number).end as u32..).next();
        }
        if missing.is_empty() {
            return Ok(());
        }
        let (env, dimension) = (self.piece.env(), self.query.dimension);
        let block_values = self.rows_per_block as usize * dimension;
        let _memory = env.reserve(block_values * size_of::<f32>())?;
        let mut finish = |(number, mut block): (u64, Block)| {
            block.values.shrink_to_fit();
            let bytes = size_of_val(&block.values[..]) + size_of_val(&block.rows[..]);
            visit(
                number,
                &env.lookup_cache().memory().fill(&self.slots.0[number as usize], block, bytes),
            )
        };
        let mut open: Option<(u64, Block)> = None;
        for next in self.piece.column.read(&missing) {
            let (positions, column) = next?;
            let vectors = Vectors::new(&column)?;
            for (row, position) in positions.into_iter().map(u64::from).enumerate() {
                let number = position / self.rows_per_block;
                open.take_if(|(open, _)| *open != number).map_or(Ok(()), &mut finish)?;
                let (_, block) = open.get_or_insert_with(|| {
                    let rows = vec![None; self.rows_per_block as usize];
                    (number, Block { rows, values: Vec::with_capacity(block_values) })
                });
                let keep = |vector| {
                    let at = block.values.len();
                    block.values.extend_from_slice(vector);
                    make_comparable(self.query.metric, &mut block.values[at..]);
                    at
                };
                let kept = vectors.get(row, Some(dimension)).map(|vector| vector.map(keep));
                block.rows[(position % self.rows_per_block) as usize] = kept;
            }
        }
        open.map_or(Ok(()), finish)
    }

    fn positions_of(&self, block: u64) -> Range<u64> {
        block * self.rows_per_block..self.piece.rows().min((block + 1) * self.rows_per_block)
    }
}

/// By brute force.
pub(in crate::index::global) fn best(
    piece: &Piece<'_>,
    query: &VectorQuery,
    limit: usize,
) -> Result<Vec<Best>> {
    let mut best = vec![Best::new(limit); query.values.len() / query.dimension];
    Stored::new(piece, query)?.rank(&piece.candidates, &comparable(query), &mut best)?;
    Ok(best)
}
