//! What a search adds to a split: the rows that it found, or the work of finding them.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global::{Hit, IndexFile, Search};
use crate::meta::{JavaReader, JavaWriter};

const FOUND: i32 = 1;
const DUE: i32 = 2;

/// Where a piece lies. Its JSON is part of serialized splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PieceExtent {
    pub(crate) row_ids: Range<u64>,
    /// It has exactly those row ids.
    pub(crate) index: Option<IndexFile>,
}

impl PieceExtent {
    /// For one that was deserialized.
    pub(super) fn check(&self) -> Result<()> {
        let Range { start, end } = self.row_ids;
        let is_whole = self.index.as_ref().is_none_or(|file| file.row_ids == self.row_ids);
        if is_whole && start < end && end - start <= u32::MAX.into() && end <= 1 << 63 {
            return Ok(());
        }
        Err(Error::corrupt("a piece of a search has no valid row ids"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ranking {
    /// Of exactly the selected rows, ordered by row id and then by query.
    Found(Arc<[Hit]>),
    /// Reading the split searches the selected rows.
    Due(Arc<Search>, Arc<PieceExtent>),
}

impl Ranking {
    /// Java's scores follow its ranges, in whatever order those are. `None` unless each row has one.
    pub(super) fn of_java(ranges: &[std::ops::Range<u64>], score_bits: &[i32]) -> Option<Self> {
        let rows = ranges.iter().map(|range| range.end - range.start).fold(0, u64::saturating_add);
        if rows != score_bits.len() as u64 {
            return None;
        }
        let hit = |(row_id, bits)| Hit { row_id, query: 0, score: f32::from_bits(bits as u32) };
        Some(Self::found(
            ranges.iter().cloned().flatten().zip(score_bits.iter().copied()).map(hit).collect(),
        ))
    }

    fn found(mut hits: Vec<Hit>) -> Self {
        hits.sort_by_key(|hit| (hit.row_id, hit.query));
        hits.dedup_by_key(|hit| (hit.row_id, hit.query));
        Self::Found(hits.into())
    }

    /// The hits, if Java's `IndexedSplit` can hold them.
    pub(crate) fn of_one_query(&self) -> Option<&[Hit]> {
        match self {
            Self::Found(hits) if hits.iter().all(|hit| hit.query == 0) => Some(hits),
            _ => None,
        }
    }

    /// A read gives no more.
    pub(super) fn most_rows(&self, selected: &RowRanges) -> u64 {
        match self {
            Self::Found(hits) => hits.len() as u64,
            Self::Due(search, _) => {
                let rows = selected.ranges().iter().map(|range| range.end - range.start);
                let each = rows.fold(0, u64::saturating_add).min(search.limit as u64);
                each.saturating_mul(search.query.count() as u64)
            }
        }
    }

    pub(super) fn write(&self, out: &mut JavaWriter) -> Result<()> {
        match self {
            Self::Found(hits) => {
                out.int(FOUND);
                out.list(hits, |out, hit| {
                    out.long(hit.row_id as i64);
                    out.int(hit.query as i32);
                    out.int(hit.score.to_bits() as i32);
                    Ok(())
                })
            }
            Self::Due(search, extent) => {
                let json = serde_json::to_vec(&(&**search, &**extent)).map_err(Error::internal)?;
                if i32::try_from(json.len()).is_err() {
                    return Err(Error::unsupported("serializing a search of over 2 GiB"));
                }
                out.int(DUE);
                out.sized(&json);
                Ok(())
            }
        }
    }

    pub(super) fn read(input: &mut JavaReader<'_>, selected: &RowRanges) -> Result<Self> {
        match input.int()? {
            FOUND => {
                let hits = input.list(|input| {
                    let (row_id, query) = (input.unsigned_long()?, input.int()? as u32);
                    Ok(Hit { row_id, query, score: f32::from_bits(input.int()? as u32) })
                })?;
                if rows_of(&hits) != *selected {
                    return Err(Error::corrupt("its scores do not match its rows"));
                }
                Ok(Self::found(hits))
            }
            DUE => {
                let (search, extent): (Search, PieceExtent) =
                    serde_json::from_slice(input.sized()?).map_err(Error::corrupt)?;
                search.query.check().map_err(Error::corrupt)?;
                extent.check()?;
                Ok(Self::Due(search.into(), extent.into()))
            }
            other => Err(Error::unsupported(format_args!("searching splits of kind {other}"))),
        }
    }
}

pub(crate) fn rows_of(hits: &[Hit]) -> RowRanges {
    RowRanges::union_of(hits.iter().map(|hit| hit.row_id..hit.row_id + 1))
}
