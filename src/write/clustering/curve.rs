//! Space-filling curves, which give each row of several columns one position.
//!
//! On both curves, the positions that share their leading bits fill a box: a *cell*. A file that
//! holds just one cell has narrow bounds in every column.

use arrow_array::ArrayRef;

use super::scale::{Sample, Scale};
use crate::error::Result;
use crate::runtime::Reservation;

/// Each then has three bits of a position.
pub(super) const MOST_DIMENSIONS: usize = 16;
/// A sample cannot tell many more ranks apart.
const MOST_BITS: u32 = 12;
/// A cell with less than this fraction of the most rows joins its neighbour.
const SMALLEST_CELL: usize = 8;

pub(super) struct Curve {
    scales: Vec<Scale>,
    /// Of each coordinate.
    bits: u32,
    is_hilbert: bool,
    _memory: Reservation,
}

impl Curve {
    /// Also gives the ascending positions of the sample's rows.
    pub(super) fn through(sample: Sample, is_hilbert: bool) -> (Self, Vec<i64>) {
        let Sample { columns, memory, .. } = sample;
        let bits = MOST_BITS.min((i64::BITS - 1) / columns.len() as u32);
        let scales = columns.iter().map(|values| Scale::of(values, bits)).collect();
        let curve = Self { scales, bits, is_hilbert, _memory: memory };
        let coordinates =
            curve.scales.iter().zip(&columns).map(|(scale, values)| {
                values.iter().map(|value| scale.coordinate(value)).collect()
            });
        let mut positions = curve.positions_at(&coordinates.collect::<Vec<_>>());
        positions.sort_unstable();
        (curve, positions)
    }

    /// None is negative.
    pub(super) fn positions(&self, columns: &[ArrayRef]) -> Result<Vec<i64>> {
        let coordinates = self.scales.iter().zip(columns).map(|(scale, of)| scale.coordinates(of));
        Ok(self.positions_at(&coordinates.collect::<Result<Vec<_>>>()?))
    }

    fn positions_at(&self, coordinates: &[Vec<u16>]) -> Vec<i64> {
        let mut point = vec![0; coordinates.len()];
        let position = |row: usize| {
            point.iter_mut().zip(coordinates).for_each(|(axis, column)| *axis = column[row]);
            if self.is_hilbert {
                fold_for_hilbert(&mut point, self.bits);
            }
            interleaved(&point, self.bits)
        };
        (0..coordinates[0].len()).map(position).collect()
    }
}

fn interleaved(point: &[u16], bits: u32) -> i64 {
    let append = |position, bit| {
        point
            .iter()
            .fold(position, |position: i64, axis| position << 1 | i64::from(axis >> bit & 1))
    };
    (0..bits).rev().fold(0, append)
}

/// Changes a point so that its interleaved bits count along Hilbert's curve (Skilling's method).
fn fold_for_hilbert(point: &mut [u16], bits: u32) {
    // Each level turns and mirrors the box that the levels below it divide.
    for level in (1..bits).rev() {
        let below = (1 << level) - 1;
        for axis in 0..point.len() {
            if point[axis] >> level & 1 == 1 {
                point[0] ^= below;
            } else {
                let differing = (point[0] ^ point[axis]) & below;
                point[0] ^= differing;
                point[axis] ^= differing;
            }
        }
    }
    // The bits are now the position's Gray code.
    for axis in 1..point.len() {
        point[axis] ^= point[axis - 1];
    }
    let last = point[point.len() - 1];
    let carried = (1..bits).fold(0, |carried, level| carried ^ last >> level);
    point.iter_mut().for_each(|axis| *axis ^= carried);
}

/// The starts of cells, but the first, that each hold no more than `most` of the ascending positions,
/// as far as those differ.
pub(super) fn cuts(positions: &[i64], most: usize) -> Vec<i64> {
    let (mut cuts, mut rows_since_cut) = (Vec::new(), 0);
    let (mut pending, mut rows_left) = (vec![(0, positions)], positions.len());
    while let Some((start, cell)) = pending.pop() {
        let (Some(&first), Some(&last)) = (cell.first(), cell.last()) else { continue };
        if cell.len() > most && first != last {
            let bit = (first ^ last).ilog2();
            let middle = last >> bit << bit;
            let (lower, upper) = cell.split_at(cell.partition_point(|position| *position < middle));
            pending.extend([(middle, upper), (start, lower)]);
            continue;
        }
        if rows_since_cut.min(rows_left) > most / SMALLEST_CELL {
            cuts.push(start);
            rows_since_cut = 0;
        }
        rows_since_cut += cell.len();
        rows_left -= cell.len();
    }
    cuts
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn hilberts_curve_visits_every_point_once_and_moves_one_step_at_a_time() {
        for (dimensions, bits) in [(2, 1), (2, 5), (3, 3), (5, 2)] {
            let count = 1_usize << (dimensions * bits);
            let visit = |number: usize| {
                let axis = |axis| (number >> (axis * bits) & ((1 << bits) - 1)) as u16;
                let point: Vec<u16> = (0..dimensions).map(axis).collect();
                let mut folded = point.clone();
                fold_for_hilbert(&mut folded, bits);
                (interleaved(&folded, bits), point)
            };
            let path: BTreeMap<i64, Vec<u16>> = (0..count).map(visit).collect();
            assert!(path.keys().copied().eq(0..count as i64));
            for (from, to) in path.values().zip(path.values().skip(1)) {
                assert_eq!(from.iter().zip(to).map(|(a, b)| a.abs_diff(*b)).sum::<u16>(), 1);
            }
        }
    }

    #[test]
    fn files_end_between_cells_and_none_is_tiny() {
        let even: Vec<i64> = (0..64).collect();
        assert_eq!(cuts(&even, 20), [16, 32, 48]);
        assert!(cuts(&even, 64).is_empty());
        let skewed = [&[0][..], &[8; 30], &[9; 30], &[63]].concat();
        assert_eq!(cuts(&skewed, 20), [9]);
    }
}
