//! What vector and full-text searches share: the question, a piece of the table, and its best rows.
#![cfg_attr(not(all(feature = "vector", feature = "full-text")), allow(dead_code))]

use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};

use super::{Answers, IndexFile};
use crate::error::{Error, ErrorCode, Result, catch_panic};
use crate::format::RowRanges;
use crate::io::{FileIo, path};
use crate::options::{DistanceMetric, SearchEffort};
use crate::runtime::{Env, Slot};
use crate::types::BatchStream;

/// Values of a column, with their ascending positions in a range of row ids.
pub(crate) type Values = BatchStream<(Vec<u32>, ArrayRef)>;

/// Its JSON, and that of its parts, is part of serialized splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Search {
    pub(crate) field_id: i32,
    /// Rows for each query.
    pub(crate) limit: usize,
    pub(crate) query: Query,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Query {
    Vectors(VectorQuery),
    Text(TextQuery),
}

/// At least one vector, all of finite values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VectorQuery {
    pub(super) dimension: usize,
    pub(super) values: Vec<f32>,
    pub(super) metric: DistanceMetric,
    pub(super) effort: SearchEffort,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TextQuery {
    pub(super) text: String,
    pub(super) column: String,
    /// How rows without an index are cut into terms.
    pub(super) tokenizer: serde_json::Value,
    pub(super) corpus: Corpus,
}

/// What BM25 needs to know of all pieces together, so that their scores compare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Corpus {
    pub(super) documents: u64,
    pub(super) tokens: u64,
    /// For each term of the query, the documents that have it.
    pub(super) frequencies: BTreeMap<String, u64>,
}

/// A row that one of the queries has found.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub(crate) row_id: u64,
    pub(crate) query: u32,
    /// Higher is better.
    pub(crate) score: f32,
}

impl PartialEq for Hit {
    fn eq(&self, other: &Self) -> bool {
        let bits = |hit: &Self| (hit.row_id, hit.query, hit.score.to_bits());
        bits(self) == bits(other)
    }
}

/// The searched column in one piece, as the table stores it.
pub(crate) trait StoredColumn: Sync {
    /// No other values have it.
    fn identity(&self) -> String;

    /// With deleted rows, and without the positions at which the piece has no row.
    fn read(&self, positions: &RowRanges) -> Values;
}

/// Rows that are searched together. Positions count from the first of `row_ids`.
pub(crate) struct Piece<'a> {
    pub(crate) io: &'a FileIo,
    /// Fewer than 2^32.
    pub(crate) row_ids: Range<u64>,
    /// It has exactly these row ids, and describes each of the candidates.
    pub(crate) index: Option<&'a IndexFile>,
    pub(crate) column: &'a dyn StoredColumn,
    /// The positions that may be found.
    pub(crate) candidates: RoaringBitmap,
}

impl Piece<'_> {
    pub(super) fn env(&self) -> &Env {
        self.io.env()
    }

    pub(super) fn rows(&self) -> u64 {
        self.row_ids.end - self.row_ids.start
    }
}

impl Query {
    /// `values` are the vectors, one after another.
    pub(crate) fn vectors(values: Vec<f32>, dimension: usize) -> Result<Self> {
        let (metric, effort) = Default::default();
        let query = Self::Vectors(VectorQuery { dimension, values, metric, effort });
        query.check().map(|()| query)
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::Text(TextQuery { text: text.into(), ..TextQuery::default() })
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self::Vectors(VectorQuery { dimension, values, .. }) = self else { return Ok(()) };
        if values.is_empty() || !values.len().is_multiple_of(*dimension) {
            return Err(Error::invalid_argument("a search needs a vector of at least one value"));
        }
        if i32::try_from(self.count()).is_err() {
            return Err(Error::invalid_argument("a search takes fewer than 2^31 vectors"));
        }
        match values.iter().position(|value| !value.is_finite()) {
            None => Ok(()),
            Some(at) => Err(Error::invalid_argument(format_args!(
                "value {} of query vector {} is {}, and must be finite",
                at % dimension,
                at / dimension,
                values[at]
            ))),
        }
    }

    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Vectors(query) => query.values.len() / query.dimension,
            Self::Text(_) => 1,
        }
    }

    pub(crate) fn needs(&self) -> Answers {
        match self {
            Self::Vectors(_) => Answers::Vectors,
            Self::Text(_) => Answers::Text,
        }
    }
}

impl Search {
    /// What the best of so many rows take for all queries, as they are kept and then read.
    pub(crate) fn memory_for(&self, rows: u64) -> usize {
        let kept = self.limit.min(usize::try_from(rows).unwrap_or(usize::MAX));
        let each = kept.saturating_mul(3 * size_of::<Hit>()).saturating_add(size_of::<Best>());
        each.saturating_mul(self.query.count())
    }

    /// Ordered by row id, and then by query.
    pub(crate) fn hits(&self, of_each_query: Vec<Best>) -> Vec<Hit> {
        let score = |cost: f32| match &self.query {
            Query::Vectors(VectorQuery { metric: DistanceMetric::L2, .. }) => 1.0 / (1.0 + cost),
            Query::Vectors(VectorQuery { metric: DistanceMetric::Cosine, .. }) => 1.0 - cost,
            _ => 0.0 - cost,
        };
        let mut hits = Vec::new();
        for (query, best) in (0..).zip(of_each_query) {
            let hit = |row: Ranked| Hit { row_id: row.row_id, query, score: score(row.cost) };
            hits.extend(best.kept.into_iter().map(hit));
        }
        hits.sort_unstable_by_key(|hit| (hit.row_id, hit.query));
        hits.dedup_by_key(|hit| (hit.row_id, hit.query));
        hits
    }
}

/// The rows of least cost among those that were offered. Of equal ones, those of lower id.
#[derive(Clone)]
pub(crate) struct Best {
    limit: usize,
    kept: BinaryHeap<Ranked>,
}

#[derive(Clone, Copy, PartialEq)]
struct Ranked {
    /// Never NaN.
    cost: f32,
    row_id: u64,
}

impl Eq for Ranked {}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.cost.total_cmp(&other.cost).then(self.row_id.cmp(&other.row_id))
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Best {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, kept: BinaryHeap::new() }
    }

    pub(super) fn is_full(&self) -> bool {
        self.kept.len() >= self.limit
    }

    /// No row that costs more is kept.
    pub(super) fn bound(&self) -> f32 {
        match self.kept.peek() {
            Some(worst) if self.is_full() => worst.cost,
            _ => f32::INFINITY,
        }
    }

    /// Returns whether the row is kept.
    pub(super) fn offer(&mut self, cost: f32, row_id: u64) -> bool {
        // Adding zero makes both zeros one.
        let row = Ranked { cost: cost + 0.0, row_id };
        if !self.is_full() {
            self.kept.push(row);
            return true;
        }
        match self.kept.peek_mut() {
            Some(mut worst) if row < *worst => *worst = row,
            _ => return false,
        }
        true
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for row in other.kept {
            self.offer(row.cost, row.row_id);
        }
    }

    pub(super) fn row_ids(&self) -> impl Iterator<Item = u64> {
        self.kept.iter().map(|row| row.row_id)
    }
}

/// The value of a slot in the runtime's cache of decoded data. `load` also gives its size.
pub(super) fn kept_in<T: Send + Sync + 'static>(
    env: &Env,
    slot: &Arc<Slot<T>>,
    load: impl FnOnce() -> Result<(T, usize)>,
) -> Result<Arc<T>> {
    match slot.get() {
        Some(value) => Ok(value),
        None => load().map(|(value, bytes)| env.lookup_cache().memory().fill(slot, value, bytes)),
    }
}

/// Like [`kept_in`], for a key that never names another value of this type.
pub(super) fn kept_as<T: Send + Sync + 'static>(
    env: &Env,
    key: &str,
    load: impl FnOnce() -> Result<(T, usize)>,
) -> Result<Arc<T>> {
    kept_in(env, &env.cache().get_or_load(key, || Ok((Slot::default(), 0)))?, load)
}

/// For code of other crates that is given a file's bytes, and may panic if they are damaged.
pub(super) fn reading<T>(file: &IndexFile, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(read).map_err(|error| match error.code() {
        ErrorCode::Internal | ErrorCode::Corrupt => {
            let context = format_args!("the index {} is damaged", path::printable(&file.path));
            error.context(context).with_code(ErrorCode::Corrupt)
        }
        _ => error,
    })
}
