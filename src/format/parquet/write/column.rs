//! One top-level column of the open row group: its waiting rows and its finished pages.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_select::concat::concat;

use super::chunk::{self, Chunk};
use super::page::{ChunkState, DataPage, Leaf, Scratch};
use crate::error::{Result, ResultExt};
use crate::format::ColumnSummary;
use crate::format::parquet::MAX_PAGE_ROWS;
use crate::options::ParquetOptions;
use crate::types::{DataField, Datum, spanned_bytes};

pub(super) struct Column {
    field: DataField,
    leaves: Vec<Leaf>,
    /// One for each leaf, and none between row groups.
    states: Vec<ChunkState>,
    /// Per leaf.
    pages: Vec<Vec<DataPage>>,
    /// Per leaf: whether a dictionary is still worth trying in this file.
    try_dictionary: Vec<bool>,
    waiting: Vec<ArrayRef>,
    /// The memory of the finished pages, beside their content.
    pub(super) page_overhead: usize,
    pub(super) summary: ColumnSummary,
}

/// The rows of one page, in the pieces that they arrived in.
struct PageRows {
    pieces: Vec<ArrayRef>,
    bytes: usize,
}

/// Pages that one thread encodes in order.
pub(super) struct Job<'a> {
    field: &'a DataField,
    leaves: &'a [Leaf],
    states: Option<&'a mut [ChunkState]>,
    pages: Vec<PageRows>,
}

impl Column {
    pub(super) fn new(field: DataField, leaves: Vec<Leaf>) -> Self {
        Self {
            field,
            states: Vec::new(),
            pages: vec![Vec::new(); leaves.len()],
            try_dictionary: vec![true; leaves.len()],
            leaves,
            waiting: Vec::new(),
            page_overhead: 0,
            summary: ColumnSummary::EMPTY,
        }
    }

    /// Lets each value take so many more bytes where that makes it quicker to read.
    pub(super) fn favour_speed(&mut self, spare_bytes: f64) {
        self.leaves.iter_mut().for_each(|leaf| leaf.spare_bytes = spare_bytes);
    }

    pub(super) fn push(&mut self, rows: ArrayRef) {
        if self.field.kind().is_nested() {
            self.summary.null_count += rows.null_count() as u64;
        }
        self.waiting.push(rows);
    }

    /// Whether the waiting rows are the very same as another column's and would give the same
    /// pages, as those of a key and its copy do. If so, they are dropped.
    pub(super) fn defer_to(&mut self, other: &Self) -> bool {
        let is_independent = |column: &Self| match (&column.states[..], &column.leaves[..]) {
            ([state], [leaf]) if !state.orders_pages() => Some(leaf.codec),
            _ => None,
        };
        let mut pairs = self.waiting.iter().zip(&other.waiting);
        let is_same = self.field.data_type == other.field.data_type
            && is_independent(self).is_some_and(|codec| is_independent(other) == Some(codec))
            && self.waiting.len() == other.waiting.len()
            && pairs.all(|(own, others)| own.to_data().ptr_eq(&others.to_data()));
        if is_same {
            self.waiting.clear();
        }
        is_same
    }

    /// Cuts the waiting rows into pages. They make one job if they share a dictionary or a Bloom
    /// filter, and otherwise a job each.
    pub(super) fn jobs(&mut self, options: &ParquetOptions) -> Result<Vec<Job<'_>>> {
        if self.states.is_empty() {
            let leaves = self.leaves.iter().zip(&self.try_dictionary);
            self.states =
                leaves.map(|(leaf, try_)| leaf.start_chunk(*try_)).collect::<Result<_>>()?;
        }
        let most_bytes = options.page_bytes.saturating_mul(self.leaves.len());
        let pages = cut(
            &std::mem::take(&mut self.waiting),
            options.page_rows.min(MAX_PAGE_ROWS),
            most_bytes,
        );
        let (field, leaves) = (&self.field, &self.leaves[..]);
        if self.states.iter().any(ChunkState::orders_pages) {
            return Ok(vec![Job { field, leaves, states: Some(&mut self.states), pages }]);
        }
        Ok(pages
            .into_iter()
            .map(|page| Job { field, leaves, states: None, pages: vec![page] })
            .collect())
    }

    /// Takes what a job gave, and says how many bytes that is in the file.
    pub(super) fn accept(&mut self, pages: Vec<DataPage>, options: &ParquetOptions) -> usize {
        // One byte more than is ever stored still tells that a bound was cut.
        let length = options.statistics_length.max(options.page_index_length).saturating_add(1);
        let bytes = pages.iter().map(|page| page.stored.len()).sum();
        for (mut page, leaf) in pages.into_iter().zip((0..self.leaves.len()).cycle()) {
            if !self.field.kind().is_nested() {
                self.summary.include(&page.summary);
            }
            for bound in [&mut page.summary.min, &mut page.summary.max] {
                if let Some(prefix) = bound.as_bytes().and_then(|bytes| bytes.get(..length)) {
                    *bound = Datum::bytes(prefix).into_owned();
                }
                self.page_overhead += bound.as_bytes().map_or(0, <[u8]>::len);
            }
            self.page_overhead += size_of::<DataPage>() * 3 / 2;
            self.pages[leaf].push(page);
        }
        bytes
    }

    /// The bytes that the dictionaries will take in the file at most, and that they take in memory.
    pub(super) fn dictionary_bytes(&self) -> (usize, usize) {
        let all =
            self.states.iter().flat_map(|state| [&state.dictionary, &state.closed_dictionary]);
        all.flatten().fold((0, 0), |(stored, held), dictionary| {
            (stored + dictionary.entries().len(), held + dictionary.memory_bytes())
        })
    }

    pub(super) fn close_chunks(
        &mut self,
        options: &ParquetOptions,
        scratch: &mut Scratch,
    ) -> Result<Vec<Chunk>> {
        self.page_overhead = 0;
        let mut chunks = Vec::new();
        for (index, state) in self.states.drain(..).enumerate() {
            if state.closed_dictionary.as_ref().is_some_and(|refused| refused.len() == 0) {
                self.try_dictionary[index] = false;
            }
            let pages = std::mem::take(&mut self.pages[index]);
            chunks.push(chunk::assemble(&self.leaves[index], state, pages, options, scratch)?);
        }
        Ok(chunks)
    }
}

impl Job<'_> {
    pub(super) fn bytes(&self) -> usize {
        self.pages.iter().map(|page| page.bytes).sum()
    }

    pub(super) fn largest_page_bytes(&self) -> usize {
        self.pages.iter().map(|page| page.bytes).max().unwrap_or(0)
    }

    /// Until it is accepted, a page has its smallest and its largest value whole.
    pub(super) fn bounds_bytes(&self) -> usize {
        let rows = |page: &PageRows| page.pieces.iter().map(|piece| piece.len()).sum::<usize>();
        self.pages.iter().map(|page| 2 * page.bytes / rows(page).max(1)).sum()
    }

    /// For each page's rows, a page of each leaf.
    pub(super) fn run(mut self, scratch: &mut Scratch) -> Result<Vec<DataPage>> {
        let mut encoded = Vec::new();
        for PageRows { pieces, .. } in &self.pages {
            let rows = concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>())?;
            for (index, leaf) in self.leaves.iter().enumerate() {
                let mut unshared = ChunkState::default();
                let state = self.states.as_mut().map_or(&mut unshared, |states| &mut states[index]);
                let page = leaf.encode(&rows, state, scratch);
                encoded.push(page.context(|| format!("column '{}'", self.field.name))?);
            }
        }
        Ok(encoded)
    }
}

/// Pages of equal length, each halved for as long as it has too many bytes.
fn cut(arrays: &[ArrayRef], most_rows: usize, most_bytes: usize) -> Vec<PageRows> {
    let mut starts = vec![0];
    arrays.iter().for_each(|array| starts.push(starts[starts.len() - 1] + array.len()));
    let rows = starts[arrays.len()];
    let count = rows.div_ceil(most_rows);
    let mut open: Vec<Range<usize>> =
        (0..count).rev().map(|page| page * rows / count..(page + 1) * rows / count).collect();
    let mut pages = Vec::new();
    while let Some(Range { start, end }) = open.pop() {
        let first = starts.partition_point(|at| *at <= start) - 1;
        let piece = |(array, at): (&ArrayRef, &usize)| {
            let from = start.saturating_sub(*at);
            array.slice(from, array.len().min(end - at) - from)
        };
        let touched = arrays[first..].iter().zip(&starts[first..]).take_while(|(_, at)| **at < end);
        let pieces: Vec<ArrayRef> = touched.map(piece).collect();
        let bytes = pieces.iter().map(|piece| spanned_bytes(piece, 0..piece.len())).sum();
        if bytes > most_bytes && end - start > 1 {
            let middle = start.midpoint(end);
            open.extend([middle..end, start..middle]);
        } else {
            pages.push(PageRows { pieces, bytes });
        }
    }
    pages
}
