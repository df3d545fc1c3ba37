//! Vectors rounded to one byte per value. Distances wait for memory, and a quarter of it is enough
//! to rule most vectors out.

use crate::options::DistanceMetric;
use crate::runtime::vectorized;

const HIGHEST_CODE: f32 = u8::MAX as f32;
/// More than floats lose by rounding, as a share of a distance or of a unit vector.
const ROUNDING: f32 = 1e-3;

/// Each value is within half a step of its dimension's lowest plus its code in steps.
pub(super) struct Coarse {
    lowest: Vec<f32>,
    step: f32,
    codes: Vec<u8>,
    is_cosine: bool,
}

impl Coarse {
    /// The values are finite and comparable. `None` where codes would rule nothing out.
    pub(super) fn new(metric: DistanceMetric, dimension: usize, values: &[f32]) -> Option<Self> {
        let first = values.get(..dimension).filter(|_| metric != DistanceMetric::InnerProduct)?;
        let (mut lowest, mut highest) = (first.to_vec(), first.to_vec());
        for vector in values.chunks_exact(dimension) {
            for ((low, high), value) in lowest.iter_mut().zip(&mut highest).zip(vector) {
                (*low, *high) = (low.min(*value), high.max(*value));
            }
        }
        let widest = highest.iter().zip(&lowest).map(|(high, low)| high - low).fold(0.0, f32::max);
        let step = Some(widest / HIGHEST_CODE).filter(|step| (step * step).is_normal())?;
        let mut codes = Vec::with_capacity(values.len());
        for vector in values.chunks_exact(dimension) {
            codes.extend(vector.iter().zip(&lowest).map(|(value, low)| code((value - low) / step)));
        }
        Some(Self { lowest, step, codes, is_cosine: metric == DistanceMetric::Cosine })
    }

    pub(super) fn byte_size(&self) -> usize {
        size_of_val(&self.lowest[..]) + self.codes.len()
    }

    /// For the vectors at these places, what their distances from `query` are at least.
    pub(super) fn floors(&self, query: &[f32], places: &[usize]) -> Vec<f32> {
        let steps = || query.iter().zip(&self.lowest).map(|(value, low)| (value - low) / self.step);
        let own = Vec::from_iter(steps().map(code));
        let beyond_codes: f32 = steps().map(|at| (at - at.clamp(0.0, HIGHEST_CODE)).powi(2)).sum();
        let slack = (query.len() as f32).sqrt() * (1.0 + ROUNDING);
        let mut floors = vec![f32::NEG_INFINITY; places.len()];
        if !beyond_codes.is_finite() {
            return floors;
        }
        vectorized(
            #[inline(always)]
            || {
                for (floor, place) in floors.iter_mut().zip(places) {
                    let codes = &self.codes[place * own.len()..][..own.len()];
                    let apart = (beyond_codes + squared_distance(&own, codes) as f32).sqrt();
                    let squared = ((apart - slack).max(0.0) * self.step).powi(2) * (1.0 - ROUNDING);
                    *floor = if self.is_cosine { squared / 2.0 - ROUNDING } else { squared };
                }
            },
        );
        floors
    }
}

/// The cast clamps.
fn code(steps: f32) -> u8 {
    (steps + 0.5) as u8
}

/// A sum that wraps is only lower.
#[inline(always)]
fn squared_distance(a: &[u8], b: &[u8]) -> u32 {
    let squares = a.iter().zip(b).map(|(a, b)| (i32::from(*a) - i32::from(*b)).pow(2));
    squares.fold(0, i32::wrapping_add) as u32
}

#[cfg(test)]
mod tests {
    use super::super::distance::{distance, make_comparable};
    use super::*;

    #[test]
    fn a_floor_is_never_above_the_distance_and_mostly_near_it() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut floor_sum, mut count) = (0.0, 0.0);
        for round in 0..300 {
            let metric = [DistanceMetric::L2, DistanceMetric::Cosine][round % 2];
            let (dimension, scale) = (random.usize(2..70), 10_f32.powi(random.i32(-12..12)));
            let centre = [0.0, 1.0, 1000.0][round % 3];
            let mut vector = |spread: f32| {
                let value = |_| scale * (centre + spread * (random.f32() - 0.5));
                let mut vector = Vec::from_iter((0..dimension).map(value));
                make_comparable(metric, &mut vector);
                vector
            };
            let mut stored = Vec::from_iter((0..20).map(|_| vector(1.0)));
            if round % 5 == 0 {
                stored.push(vec![0.0; dimension]);
            }
            let coarse = Coarse::new(metric, dimension, &stored.concat()).unwrap();
            for query in [vector(1.0), vector(30.0), stored[3].clone(), vec![0.0; dimension]] {
                let floors = coarse.floors(&query, &Vec::from_iter(0..stored.len()));
                for (floor, vector) in floors.iter().zip(&stored) {
                    let exact = distance(metric, &query, vector);
                    assert!(*floor <= exact, "{floor} > {exact} in round {round}");
                    if metric == DistanceMetric::L2 && exact > 0.0 && round % 5 != 0 {
                        (floor_sum, count) = (floor_sum + floor / exact, count + 1.0);
                    }
                }
            }
        }
        assert!(floor_sum / count > 0.9, "{}", floor_sum / count);
    }

    #[test]
    fn equal_and_huge_values_get_no_codes() {
        for values in [[1.0, 1.0], [f32::MIN, f32::MAX], [0.0, f32::MIN_POSITIVE]] {
            assert!(Coarse::new(DistanceMetric::L2, 1, &values).is_none());
        }
    }
}
