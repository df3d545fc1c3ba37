//! Finds the last row of each key without sorting, for merges whose rows may come in any order.
//!
//! Every row writes its index into the slot of its key, so a slot ends up with its last writer. The
//! few rows that find another key's row there go through the same again, with other slots.

use std::hash::{BuildHasher, Hasher};

use ahash::RandomState;
use arrow_array::{ArrayRef, BinaryArray};

use super::key_order::{key_bytes, packed_integers};
use crate::error::Result;

/// Integers that spread no wider than this for each row are their own slots.
const MOST_SLOTS_PER_ROW: u64 = 8;

/// For each row, whether no later one has its key. There is a row.
pub(super) fn are_last_of_key(keys: &[ArrayRef]) -> Result<Vec<bool>> {
    let hasher = RandomState::new();
    if let Some((words, most)) = packed_integers(keys) {
        return Ok(match most < MOST_SLOTS_PER_ROW * words.len() as u64 {
            true => by_flags(&words, most),
            false => {
                (0..).zip(last_with_word(&words, &hasher)).map(|(row, last)| row == last).collect()
            }
        });
    }
    Ok(by_hashes(&key_bytes(keys)?, |key| hash(key, &hasher), &hasher))
}

fn by_hashes(keys: &BinaryArray, hash: impl Fn(&[u8]) -> u64, hasher: &RandomState) -> Vec<bool> {
    let (offsets, data) = (keys.value_offsets(), keys.value_data());
    let key = |row: usize| &data[offsets[row] as usize..offsets[row + 1] as usize];
    let hashes: Vec<u64> = (0..offsets.len() - 1).map(|row| hash(key(row))).collect();
    let lasts = last_with_word(&hashes, hasher);
    let are_last: Vec<bool> = (0..).zip(&lasts).map(|(row, last)| row == *last).collect();
    let are_losers: Vec<bool> = are_last.iter().map(|is_last| !is_last).collect();
    let is_true = |row: &u32| are_equal(key(*row as usize), key(lasts[*row as usize] as usize));
    if set_places(&are_losers).iter().all(is_true) {
        return are_last;
    }
    // Two keys have one hash.
    let mut seen = ahash::AHashSet::new();
    let mut are_last: Vec<bool> = (0..lasts.len()).rev().map(|row| seen.insert(key(row))).collect();
    are_last.reverse();
    are_last
}

/// Without a branch, since nothing predicts the flags.
pub(super) fn set_places(flags: &[bool]) -> Vec<u32> {
    let (mut places, mut count) = (vec![0; flags.len()], 0);
    for (place, flag) in (0..).zip(flags) {
        places[count] = place;
        count += usize::from(*flag);
    }
    places.truncate(count);
    places
}

#[inline(always)]
fn hash(key: &[u8], hasher: &RandomState) -> u64 {
    let mut state = hasher.build_hasher();
    match ends_of(key) {
        Some([first, last]) => {
            state.write_u128(first);
            state.write_u128(last);
            state.write_usize(key.len());
        }
        None => state.write(key),
    }
    state.finish()
}

#[inline(always)]
fn are_equal(a: &[u8], b: &[u8]) -> bool {
    match ends_of(a).zip(ends_of(b)) {
        Some((ends_of_a, ends_of_b)) => a.len() == b.len() && ends_of_a == ends_of_b,
        None => a == b,
    }
}

/// The first and the last 16 bytes, if those are all. They take no call and no loop.
#[inline(always)]
fn ends_of(key: &[u8]) -> Option<[u128; 2]> {
    let ends = key.first_chunk().zip(key.last_chunk()).filter(|_| key.len() <= 32)?;
    Some([u128::from_ne_bytes(*ends.0), u128::from_ne_bytes(*ends.1)])
}

fn by_flags(words: &[u64], most: u64) -> Vec<bool> {
    let (mut is_seen, mut are_last) = (vec![false; most as usize + 1], vec![false; words.len()]);
    for (is_last, word) in are_last.iter_mut().zip(words).rev() {
        *is_last = !std::mem::replace(&mut is_seen[*word as usize], true);
    }
    are_last
}

/// For each row, the last one with its word.
fn last_with_word(words: &[u64], hasher: &RandomState) -> Vec<u32> {
    let mut lasts = vec![0; words.len()];
    let mut owners = vec![0_u32; (2 * words.len()).next_power_of_two()];
    let mut open: Vec<u32> = (0..words.len() as u32).collect();
    while !open.is_empty() {
        let bits = (4 * open.len()).next_power_of_two().min(owners.len()).ilog2();
        let factor = hasher.hash_one(open.len()) | 1;
        let slot = |row: u32| (words[row as usize].wrapping_mul(factor) >> (64 - bits)) as usize;
        open.iter().for_each(|row| owners[slot(*row)] = *row);
        open.iter().for_each(|row| lasts[*row as usize] = owners[slot(*row)]);
        let is_open = |row: &u32| words[lasts[*row as usize] as usize] != words[*row as usize];
        let left = set_places(&open.iter().map(is_open).collect::<Vec<_>>());
        open = left.into_iter().map(|at| open[at as usize]).collect();
    }
    lasts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_share_a_hash_stay_apart() {
        let long = "sixteen bytes or more";
        let keys = ["a", "b", "a", long, "sixteen bytes OR more", long, "c"];
        let keys = BinaryArray::from_iter_values(keys);
        let are_last = by_hashes(&keys, |key| key.len() as u64, &RandomState::new());
        assert_eq!(are_last, [false, true, true, false, true, true, true]);
    }
}
