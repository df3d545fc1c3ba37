//! Reads the splits of a search: a row for each hit, with its score and its query.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float32Array, Int32Array, Int64Array};

use super::TableRead;
use crate::error::Result;
use crate::index::global::Hit;
use crate::meta::FieldGroup;
use crate::read::BucketFiles;
use crate::read::bucket::lazily;
use crate::read::search::search_split;
use crate::scan::{DataSplit, Ranking, rows_of};
use crate::types::system_fields::{ROW_ID_ID, SEARCH_QUERY_ID, SEARCH_SCORE_ID};
use crate::types::{Batch, BatchStream, DataField};

impl TableRead {
    pub(super) fn ranked_rows(&self, split: &DataSplit, ranking: &Ranking) -> BatchStream {
        let (read, split, ranking) = (Arc::new(self.clone()), split.clone(), ranking.clone());
        lazily(move || {
            let hits = match ranking {
                Ranking::Found(hits) => hits,
                Ranking::Due(search, extent) => {
                    search_split(&read.store, &split, &search, &extent, read.spec.filter.as_ref())?
                }
            };
            let (bucket, output) = (read.bucket_of(&split), read.unmerged_output()?);
            let groups = FieldGroup::gather(split.data.files.iter().cloned())?.into_iter();
            let rows = groups.flat_map(move |group| {
                let (read, bucket, hits) = (read.clone(), bucket.clone(), hits.clone());
                lazily(move || read.hits_in_group(&bucket, group, &hits))
            });
            Ok(output.shape(Box::new(rows)))
        })
    }

    fn hits_in_group(
        self: Arc<Self>,
        bucket: &BucketFiles,
        group: FieldGroup,
        hits: &[Hit],
    ) -> Result<BatchStream> {
        let (first, place) =
            (group.row_ids.start, |id| hits.partition_point(|hit| hit.row_id < id));
        let mut hits = hits[place(first)..place(group.row_ids.end)].to_vec();
        let (filter, batch_rows) = (self.spec.filter.as_ref(), self.batch_rows());
        if filter.is_none() && self.row_fields.iter().all(|field| of_hits(field, &[]).is_some()) {
            if let Some(deleted) = bucket.cached_deletions(&group)? {
                hits.retain(|hit| !deleted.contains(hit.row_id - first));
            }
            let columns = self.row_fields.iter().filter_map(|field| of_hits(field, &hits));
            let batch = Batch { columns: columns.collect(), rows: hits.len() };
            return Ok(Box::new((batch.rows > 0).then_some(Ok(batch)).into_iter()));
        }
        let rows = bucket.group_rows(group, &self.row_fields, filter, Some(&rows_of(&hits)));
        Ok(Box::new(rows.flat_map(move |next| -> BatchStream {
            let (positions, batch) = match next {
                Ok(next) => next,
                Err(error) => return Box::new(std::iter::once(Err(error))),
            };
            // Several queries may have found a row, which is then repeated.
            let (mut places, mut own) = (Vec::new(), Vec::new());
            for (place, row_id) in (0..).zip(positions.iter().map(|at| first + u64::from(at))) {
                let later = &hits[hits.partition_point(|hit| hit.row_id < row_id)..];
                own.extend(later.iter().take_while(|hit| hit.row_id == row_id));
                places.resize(own.len(), place);
            }
            let read = self.clone();
            let step = batch.rows.clamp(1, batch_rows);
            Box::new((0..own.len()).step_by(step).map(move |start| {
                let part = start..own.len().min(start + step);
                let mut rows = match own.len() == batch.rows {
                    true => batch.slice(start, part.len()),
                    false => batch.take(&places[part.clone()])?,
                };
                for (column, field) in rows.columns.iter_mut().zip(&read.row_fields) {
                    *column = of_hits(field, &own[part.clone()]).unwrap_or_else(|| column.clone());
                }
                Ok(rows)
            }))
        })))
    }
}

/// The column, if the hits tell it.
fn of_hits(field: &DataField, hits: &[Hit]) -> Option<ArrayRef> {
    let hits = hits.iter();
    Some(match field.id {
        ROW_ID_ID => Arc::new(Int64Array::from_iter_values(hits.map(|hit| hit.row_id as i64))),
        SEARCH_SCORE_ID => Arc::new(Float32Array::from_iter_values(hits.map(|hit| hit.score))),
        SEARCH_QUERY_ID => Arc::new(Int32Array::from_iter_values(hits.map(|hit| hit.query as i32))),
        _ => return None,
    })
}
