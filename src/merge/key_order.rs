//! Sorts rows by key and groups the equal ones.
//!
//! Each row becomes one word: the leading bits of its key, then its index. Sorting plain words is
//! fast, and whole keys are compared only among rows whose leading bits tie.

use std::cmp::Ordering;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray};
use arrow_schema::DataType as Arrow;

use super::Versions;
use super::comparable::comparable_rows;
use crate::error::Result;
use crate::runtime::vectorized;

/// The counts of so many keys stay in the processor's cache.
const MOST_COUNTED_KEYS: u64 = 1 << 17;

/// Whether the rows are a few sorted stretches, one after the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrangement {
    SortedRuns,
    Unsorted,
}

/// Rows with equal keys stay in the order of their indices.
pub(crate) fn group_by_key(keys: &[ArrayRef], arrangement: Arrangement) -> Result<Versions> {
    if keys.first().is_none_or(|column| column.is_empty()) {
        return Ok(Versions::default());
    }
    group(keys, packed_integers(keys), arrangement)
}

/// `packed` is what [`packed_integers`] makes of the keys.
fn group(
    keys: &[ArrayRef],
    packed: Option<(Vec<u64>, u64)>,
    arrangement: Arrangement,
) -> Result<Versions> {
    if let Some((words, most)) = packed {
        let (versions, is_exact) = group_by_word(&words, (0, most), arrangement);
        return Ok(if is_exact {
            versions
        } else {
            split_ties(versions, |row| words[row as usize])
        });
    }
    let bytes = key_bytes(keys)?;
    let words = leading_words(&bytes);
    let (versions, _) = group_by_word(&words, bounds(&words), arrangement);
    Ok(split_ties(versions, |row| bytes.value(row as usize)))
}

/// For each row, how many distinct keys are lower than its own, and how many there are. The rows
/// are sorted runs, and there is one.
pub(super) fn key_ranks(keys: &[ArrayRef]) -> Result<(Vec<u32>, usize)> {
    let packed = packed_integers(keys);
    if let Some((words, most)) = packed.as_ref().filter(|(words, most)| are_close(words, *most)) {
        let (mut ranks, mut count) = (vec![0_u32; *most as usize + 1], 0);
        words.iter().for_each(|word| ranks[*word as usize] = 1);
        ranks.iter_mut().for_each(|rank| count += std::mem::replace(rank, count));
        return Ok((words.iter().map(|word| ranks[*word as usize]).collect(), count as usize));
    }
    let versions = group(keys, packed, Arrangement::SortedRuns)?;
    let mut ranks = vec![0; versions.rows.len()];
    for (rank, rows) in (0..).zip(versions.groups()) {
        rows.iter().for_each(|row| ranks[*row as usize] = rank);
    }
    Ok((ranks, versions.group_count()))
}

/// Whether counting through the span is cheaper than comparing.
fn are_close(words: &[u64], span: u64) -> bool {
    span < MOST_COUNTED_KEYS.min(4 * words.len() as u64)
}

/// Bytes that compare as the keys do.
pub(super) fn key_bytes(keys: &[ArrayRef]) -> Result<BinaryArray> {
    Ok(match keys {
        [only] if only.null_count() == 0 && *only.data_type() == Arrow::Utf8 => {
            BinaryArray::from(only.as_string::<i32>().clone())
        }
        [only] if only.null_count() == 0 && *only.data_type() == Arrow::Binary => {
            only.as_binary().clone()
        }
        _ => comparable_rows(keys)?.try_into_binary()?,
    })
}

/// The keys themselves as words, if they are integers whose ranges fit into one together. No
/// word is above the number that comes with them.
pub(super) fn packed_integers(keys: &[ArrayRef]) -> Option<(Vec<u64>, u64)> {
    let (mut words, mut highest) = (vec![0; keys[0].len()], 0);
    for column in keys {
        if column.null_count() > 0 || column.data_type().is_floating() {
            return None;
        }
        let (data, words, highest) = (column.to_data(), words.as_mut_slice(), &mut highest);
        match column.data_type().primitive_width()? {
            1 => {
                append_bits(data.buffer::<i8>(0), words, highest, |a, b| Some(a.abs_diff(b).into()))
            }
            2 => append_bits(data.buffer::<i16>(0), words, highest, |a, b| {
                Some(a.abs_diff(b).into())
            }),
            4 => append_bits(data.buffer::<i32>(0), words, highest, |a, b| {
                Some(a.abs_diff(b).into())
            }),
            8 => append_bits(data.buffer::<i64>(0), words, highest, |a, b| Some(a.abs_diff(b))),
            _ => append_bits(data.buffer::<i128>(0), words, highest, |a, b| {
                a.abs_diff(b).try_into().ok()
            }),
        }?;
    }
    Some((words, highest))
}

fn append_bits<T: Copy + Ord>(
    values: &[T],
    words: &mut [u64],
    highest: &mut u64,
    distance: impl Fn(T, T) -> Option<u64>,
) -> Option<()> {
    let (least, most) = bounds(&values[..words.len()]);
    let span = distance(most, least)?;
    let bits = u64::BITS - span.leading_zeros();
    *highest = (bits <= highest.leading_zeros()).then(|| highest.unbounded_shl(bits) | span)?;
    for (word, value) in words.iter_mut().zip(values) {
        *word = word.unbounded_shl(bits) | distance(*value, least).unwrap_or(0);
    }
    Some(())
}

/// There must be a value.
pub(crate) fn bounds<T: Copy + Ord>(values: &[T]) -> (T, T) {
    let widen = |(least, most): (T, T), value: &T| (least.min(*value), most.max(*value));
    vectorized(
        #[inline(always)]
        || values.iter().fold((values[0], values[0]), widen),
    )
}

/// The eight bytes after the prefix that all keys share.
fn leading_words(keys: &BinaryArray) -> Vec<u64> {
    let (offsets, data) = (keys.value_offsets(), keys.value_data());
    let word = |bounds: &[i32], skipped: usize| {
        let (start, end) = (bounds[0] as usize + skipped, bounds[1] as usize);
        let Some(length @ 1..) = end.checked_sub(start) else { return 0 };
        let bytes = data[start..].first_chunk().copied().unwrap_or_else(|| {
            std::array::from_fn(|at| data.get(start + at).copied().unwrap_or(0))
        });
        u64::from_be_bytes(bytes) & u64::MAX << (8 * 8_usize.saturating_sub(length))
    };
    let (mut skipped, first_length) = (0, keys.value(0).len());
    loop {
        let words: Vec<u64> = offsets.windows(2).map(|bounds| word(bounds, skipped)).collect();
        let differing = words.iter().fold(0, |bits, word| bits | word ^ words[0]);
        let shared = differing.leading_zeros() as usize / 8;
        // The index displaces about two bytes of each word anyway.
        if shared <= 2 || skipped >= first_length {
            return words;
        }
        skipped += shared;
    }
}

/// Also tells whether whole words were compared, or only their leading bits.
fn group_by_word(
    words: &[u64],
    (least, most): (u64, u64),
    arrangement: Arrangement,
) -> (Versions, bool) {
    let index_bits = usize::BITS - words.len().leading_zeros();
    if are_close(words, most - least) {
        return (group_by_counting(words, least, most), true);
    }
    let dropped_bits = index_bits.saturating_sub((most - least).leading_zeros());
    let pack =
        |(index, word): (usize, &u64)| (word - least) >> dropped_bits << index_bits | index as u64;
    let mut packed: Vec<u64> = words.iter().enumerate().map(pack).collect();
    match arrangement {
        // The stable sort finds the runs and merges them without branches.
        Arrangement::SortedRuns => packed.sort(),
        Arrangement::Unsorted => {
            let key_bits = u64::BITS - ((most - least) >> dropped_bits).leading_zeros();
            sort_by_bits(&mut packed, index_bits..index_bits + key_bits);
        }
    }
    let (mut ends, mut groups) = (vec![0; packed.len()], 0);
    for (next, pair) in (1..).zip(packed.windows(2)) {
        ends[groups] = next;
        groups += usize::from((pair[0] ^ pair[1]) >> index_bits != 0);
    }
    ends[groups] = packed.len() as u32;
    ends.truncate(groups + 1);
    let rows = packed.iter().map(|word| (word & ((1 << index_bits) - 1)) as u32).collect();
    (Versions { rows, ends }, dropped_bits == 0)
}

/// For keys that lie close together, as generated ids do. It needs no comparison.
fn group_by_counting(words: &[u64], least: u64, most: u64) -> Versions {
    let mut next = vec![0_u32; (most - least) as usize + 1];
    words.iter().for_each(|word| next[(word - least) as usize] += 1);
    let (mut ends, mut groups, mut total) = (vec![0; next.len().min(words.len() + 1)], 0, 0);
    for place in &mut next {
        let count = std::mem::replace(place, total);
        total += count;
        ends[groups] = total;
        groups += usize::from(count > 0);
    }
    ends.truncate(groups);
    let mut rows = vec![0; words.len()];
    for (row, word) in (0..).zip(words) {
        let place = &mut next[(word - least) as usize];
        rows[*place as usize] = row;
        *place += 1;
    }
    Versions { rows, ends }
}

/// The words ascend in their bits below the range, and have none above it.
fn sort_by_bits(words: &mut Vec<u64>, bits: Range<u32>) {
    const DIGIT_BITS: usize = 11;
    const DIGITS: usize = 1 << DIGIT_BITS;
    // Radix sorting pays for many short keys, unless they are in order already.
    if words.len() < 4 * DIGITS || bits.len() > 3 * DIGIT_BITS || words.is_sorted() {
        return words.sort_unstable();
    }
    let mut sorted = vec![0; words.len()];
    for shift in bits.step_by(DIGIT_BITS) {
        let digit = |word: u64| (word >> shift) as usize % DIGITS;
        let (mut next, mut total) = (vec![0_u32; DIGITS], 0);
        words.iter().for_each(|word| next[digit(*word)] += 1);
        for count in &mut next {
            total += std::mem::replace(count, total);
        }
        for word in words.iter() {
            let place = &mut next[digit(*word)];
            sorted[*place as usize] = *word;
            *place += 1;
        }
        std::mem::swap(words, &mut sorted);
    }
}

fn split_ties<K: Ord>(ties: Versions, key: impl Fn(u32) -> K) -> Versions {
    let Versions { mut rows, ends: tie_ends } = ties;
    let (mut ends, mut start) = (Vec::with_capacity(rows.len()), 0);
    for end in tie_ends {
        let tie = &mut rows[start as usize..end as usize];
        if tie.windows(2).any(|pair| key(pair[0]) != key(pair[1])) {
            tie.sort_by_key(|row| key(*row));
            let changes = (start + 1..).zip(tie.windows(2));
            ends.extend(changes.filter(|(_, pair)| key(pair[0]) != key(pair[1])).map(|(at, _)| at));
        }
        ends.push(end);
        start = end;
    }
    Versions { rows, ends }
}

/// Sorts the rows within each group.
pub(super) fn sort_groups(versions: &mut Versions, compare: impl Fn(u32, u32) -> Ordering) {
    let mut start = 0;
    for end in versions.ends.iter().map(|end| *end as usize) {
        let group = &mut versions.rows[start..end];
        if !group.is_sorted_by(|a, b| compare(*a, *b).is_le()) {
            group.sort_by(|a, b| compare(*a, *b));
        }
        start = end;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::types::{DataType, Datum, TypeKind, array_of};

    fn random_value(kind: &TypeKind, spread: u8, random: &mut fastrand::Rng) -> Datum<'static> {
        let extreme = [i64::MIN, i64::MIN + 1, -1, 0, i64::MAX - 1, i64::MAX][random.usize(..6)];
        let number = if spread == 0 { random.i64(-3..4) } else { extreme };
        match kind {
            _ if spread == 2 && random.u8(..9) == 0 => Datum::Null,
            TypeKind::TinyInt => Datum::Int((number as i8).into()),
            TypeKind::BigInt => Datum::Int(number),
            TypeKind::Decimal { .. } => Datum::Decimal(i128::from(number) * 7),
            TypeKind::Double => {
                Datum::Float([f64::NAN, -f64::NAN, -0.0, 0.0, 1.5][random.usize(..5)])
            }
            _ => {
                let stem = "shared prefix, a long one"
                    [..random.usize(20 * usize::from(spread == 0)..25)]
                    .bytes();
                let tail = (0..random.usize(..12)).map(|_| b"\0a"[random.usize(..2)]);
                Datum::Bytes(stem.chain(tail).collect::<Vec<_>>().into())
            }
        }
    }

    #[test]
    fn many_short_keys_sort_as_by_comparison() {
        let mut random = fastrand::Rng::with_seed(8);
        for bits in [1, 11, 12, 15, 16, 22, 23, 33, 34] {
            let words: Vec<u64> = (0..9000).map(|_| 77 + random.u64(..1 << bits)).collect();
            let mut expected = BTreeMap::<_, Vec<u32>>::new();
            (0..).zip(&words).for_each(|(row, word)| expected.entry(word).or_default().push(row));
            for arrangement in [Arrangement::Unsorted, Arrangement::SortedRuns] {
                let (versions, _) = group_by_word(&words, bounds(&words), arrangement);
                assert!(versions.groups().eq(expected.values()), "{bits} bits");
            }
        }
    }

    #[test]
    fn groups_equal_those_of_a_sorted_map() {
        let mut random = fastrand::Rng::with_seed(7);
        let types = ["TINYINT", "BIGINT", "DECIMAL(38, 0)", "DOUBLE", "STRING", "BYTES"];
        for _ in 0..400 {
            let (rows, spread) = (random.usize(1..120), random.u8(..3));
            let (mut keys, mut columns) = (vec![Vec::new(); rows], Vec::new());
            for _ in 0..random.usize(1..4) {
                let kind = types[random.usize(..types.len())].parse::<DataType>().unwrap().kind;
                let values: Vec<_> =
                    (0..=rows).map(|_| random_value(&kind, spread, &mut random)).collect();
                columns.push(array_of(&kind, &values).unwrap().slice(1, rows));
                keys.iter_mut().zip(&values[1..]).for_each(|(key, value)| key.push(value.clone()));
            }
            let mut expected = BTreeMap::<_, Vec<u32>>::new();
            (0..).zip(keys).for_each(|(row, key)| expected.entry(key).or_default().push(row));
            let (mut are_last, mut ranks) = (vec![false; rows], vec![0; rows]);
            for (rank, rows) in (0..).zip(expected.values()) {
                are_last[rows[rows.len() - 1] as usize] = true;
                rows.iter().for_each(|row| ranks[*row as usize] = rank);
            }
            assert_eq!(super::super::last_versions::are_last_of_key(&columns).unwrap(), are_last);
            assert_eq!(key_ranks(&columns).unwrap(), (ranks, expected.len()));
            let versions = group_by_key(&columns, Arrangement::Unsorted).unwrap();
            assert_eq!(
                versions.groups().collect::<Vec<_>>(),
                expected.values().collect::<Vec<_>>()
            );
        }
    }
}
