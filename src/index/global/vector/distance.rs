//! The distance between two vectors under each metric.

use paimon_vindex_core::distance::{fvec_inner_product, fvec_l2sqr, fvec_normalize};

use crate::error::{Error, Result};
use crate::index::global::search::{Best, VectorQuery};
use crate::options::DistanceMetric;

/// The query's vectors, as [`distance`] takes them.
pub(super) fn comparable(query: &VectorQuery) -> Vec<f32> {
    let mut values = query.values.clone();
    for vector in values.chunks_exact_mut(query.dimension) {
        make_comparable(query.metric, vector);
    }
    values
}

pub(super) fn make_comparable(metric: DistanceMetric, vector: &mut [f32]) {
    if metric == DistanceMetric::Cosine {
        fvec_normalize(vector);
    }
}

/// Lower is nearer. It is NaN only if the sum overflows.
#[inline]
pub(super) fn distance(metric: DistanceMetric, a: &[f32], b: &[f32]) -> f32 {
    match metric {
        DistanceMetric::L2 => fvec_l2sqr(a, b),
        DistanceMetric::Cosine => 1.0 - fvec_inner_product(a, b),
        DistanceMetric::InnerProduct => -fvec_inner_product(a, b),
    }
}

/// Returns whether the row is kept.
#[inline]
pub(super) fn offer(best: &mut Best, distance: f32, row_id: u64) -> Result<bool> {
    if !distance.is_finite() {
        return Err(Error::invalid_argument(format_args!(
            "the distance to the vector of row id {row_id} is too large for a FLOAT"
        )));
    }
    Ok(distance <= best.bound() && best.offer(distance, row_id))
}
