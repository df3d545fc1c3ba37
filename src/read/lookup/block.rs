//! Some consecutive rows of one column, decoded and kept for lookups.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt16Array};
use arrow_select::take::take;

use super::cells::{Body, Cells};
use super::guide::Guide;
use super::packing::{Packed, Packing, Unit, Values, pack};
use crate::error::Result;
use crate::io::try_zeroed;
use crate::runtime::{Env, Slot};
use crate::types::{Datum, datum_at};

/// What a block takes beside its values and its guide.
const OVERHEAD_BYTES: usize = 256;
/// So far from its first row, a search mostly finds the others that it needs.
const SEARCH_MARGIN: usize = 768;

/// A search among more rows reads too few of them.
const MOST_EXPECTED_ROWS: usize = 192;

pub(super) enum Block {
    /// Of a type that is not flat.
    Arrow(ArrayRef),
    Packed {
        packing: Packing,
        body: Body,
        guide: Option<Arc<Guide>>,
    },
}

/// What is to become of decoded values.
#[derive(Clone, Copy, Default)]
pub(super) struct Purpose<'a> {
    /// They ascend, and will be searched.
    pub(super) is_first_key: bool,
    /// Gets a copy that lies on the disk.
    pub(super) shelved: Option<&'a Arc<Slot<Block>>>,
}

/// Where a search ended.
#[derive(Clone, Copy)]
pub(super) struct Boundary {
    pub(super) row: usize,
    /// Whether that row was among those searched, and has the very value.
    pub(super) is_equal: bool,
}

impl Block {
    /// `codes` give each row's place among the values.
    pub(super) fn new(
        env: &Env,
        mut values: ArrayRef,
        codes: Option<Vec<u16>>,
        purpose: Purpose<'_>,
    ) -> Result<Self> {
        let Some(Packed { packing, parts }) = pack(&values, codes.as_deref()) else {
            if let Some(codes) = codes {
                values = take(&values, &UInt16Array::from(codes), None)?;
            }
            values.shrink_to_fit();
            return Ok(Self::Arrow(values));
        };
        let rows = codes.as_ref().map_or(values.len(), Vec::len);
        let key = |row: usize| datum_at(&values, codes.as_ref().map_or(row, |it| it[row].into()));
        let guide =
            purpose.is_first_key.then(|| Guide::new(rows, key).map(Arc::new)).transpose()?;
        let (cache, parts) = (env.lookup_cache(), parts.each_ref().map(|part| part.as_slice()));
        if let Some(slot) = purpose.shelved {
            let rest = OVERHEAD_BYTES + guide.as_ref().map_or(0, |guide| guide.byte_size());
            let guide = guide.clone();
            let on_disk = |shelved| Self::Packed { packing, body: Body::Disk(shelved), guide };
            cache.shelve(env, slot, &parts, rest, on_disk);
        }
        Ok(Self::Packed { packing, body: Body::Memory(cache.frames().copy(&parts)), guide })
    }

    /// In memory.
    pub(super) fn byte_size(&self) -> usize {
        let content = match self {
            Self::Arrow(column) => column.get_buffer_memory_size(),
            Self::Packed { body, guide, .. } => {
                let body = if let Body::Memory(frames) = body { frames.byte_size() } else { 0 };
                body + guide.as_ref().map_or(0, |guide| guide.byte_size())
            }
        };
        content + OVERHEAD_BYTES
    }

    /// `None` unless it is on a disk that works.
    pub(super) fn disk_bytes(&self) -> Option<usize> {
        let Self::Packed { body: Body::Disk(shelved), .. } = self else { return None };
        shelved.is_readable().then(|| shelved.len())
    }

    /// A copy of a block on the disk, unless that cannot be had.
    pub(super) fn brought_into_memory(&self, env: &Env) -> Option<Self> {
        let Self::Packed { packing, body: Body::Disk(shelved), guide } = self else { return None };
        let _memory = env.reserve_spare(shelved.len())?;
        let mut bytes = try_zeroed(shelved.len() as u64).ok()?;
        shelved.read(0, &mut bytes).ok()?;
        let body = Body::Memory(env.lookup_cache().frames().copy(&[&bytes]));
        Some(Self::Packed { packing: *packing, body, guide: guide.clone() })
    }

    /// Asks for the memory that reading the row will start with.
    pub(super) fn expect(&self, row: usize) {
        if let Self::Packed { packing, body, .. } = self {
            Cells::new(packing, body, 0).expect(std::iter::once(row));
        }
    }

    /// The first of the rows that compares to `wanted` as `least` or higher. Their values ascend.
    pub(super) fn search(
        &self,
        rows: Range<usize>,
        wanted: &Datum<'_>,
        least: Ordering,
    ) -> Result<Boundary> {
        match self {
            Self::Arrow(column) => {
                bisect(rows, least, |row| Ok(datum_at(column, row)?.cmp(wanted)))
            }
            Self::Packed { packing, body, guide } => {
                let near = guide.as_ref().map_or(rows.clone(), |guide| guide.rows_around(wanted));
                let [start, end] = [near.start, near.end].map(|at| at.clamp(rows.start, rows.end));
                let mut cells = Cells::new(packing, body, SEARCH_MARGIN);
                if guide.is_some() && end - start <= MOST_EXPECTED_ROWS {
                    // The next key of a batch is mostly a little further on.
                    cells.expect(
                        (start..rows.end.min(start + MOST_EXPECTED_ROWS))
                            .step_by(cells.rows_per_line()),
                    );
                }
                let found = match (packing.values, wanted) {
                    (Values::Numbers { unit: Unit::Int, .. }, Datum::Int(wanted)) => {
                        let wanted = Some(i128::from(*wanted));
                        bisect(start..end, least, |row| Ok(cells.number(row).cmp(&wanted)))
                    }
                    _ => bisect(start..end, least, |row| Ok(cells.datum(row).cmp(wanted))),
                };
                cells.finish().and(found)
            }
        }
    }
}

#[inline(always)]
fn bisect(
    rows: Range<usize>,
    least: Ordering,
    mut compare: impl FnMut(usize) -> Result<Ordering>,
) -> Result<Boundary> {
    let (Range { start: mut low, end: mut high }, mut at_high) = (rows, Ordering::Greater);
    while low < high {
        let middle = low.midpoint(high);
        let order = compare(middle)?;
        let (lower, upper) = ((low, middle, order), (middle + 1, high, at_high));
        (low, high, at_high) = std::hint::select_unpredictable(order >= least, lower, upper);
    }
    Ok(Boundary { row: low, is_equal: at_high.is_eq() })
}

#[cfg(test)]
mod tests {
    use super::super::picks::Picks;
    use super::*;
    use crate::runtime::{Runtime, RuntimeConfig};
    use crate::types::{DataType, TypeKind, array_of};

    fn random_value(kind: &TypeKind, bits: u32, random: &mut fastrand::Rng) -> Datum<'static> {
        let number = (random.u64(..).unbounded_shr(64 - bits) as i64).wrapping_sub(5);
        match kind {
            _ if bits % 2 == 1 && random.u8(..7) == 0 => Datum::Null,
            TypeKind::Boolean => Datum::Bool(number % 2 == 0),
            TypeKind::TinyInt => Datum::Int((number as i8).into()),
            TypeKind::Int => Datum::Int((number as i32).into()),
            TypeKind::BigInt => Datum::Int(number),
            TypeKind::Float => Datum::Float((number as f32).into()),
            TypeKind::Double => Datum::Float(f64::from_bits(number as u64)),
            TypeKind::Decimal { .. } => Datum::Decimal(i128::from(number) * 3),
            TypeKind::Timestamp(_) => Datum::Timestamp(i128::from(number) * 1000),
            _ => Datum::bytes(&format!("key {}{}", "é".repeat(bits as usize % 9), number))
                .into_owned(),
        }
    }

    #[test]
    fn a_block_finds_and_gives_back_its_rows_from_memory_and_from_the_disk() {
        let env = Env::new(Runtime::new(RuntimeConfig::default()));
        let mut random = fastrand::Rng::with_seed(2);
        let types =
            "BOOLEAN;TINYINT;INT;BIGINT;FLOAT;DOUBLE;DECIMAL(38, 2);TIMESTAMP(6);STRING;BYTES";
        let widths = [0, 1, 8, 9, 17, 33, 63, 64];
        for (name, bits) in types.split(';').flat_map(|name| widths.map(|bits| (name, bits))) {
            let kind = name.parse::<DataType>().unwrap().kind;
            let mut values: Vec<_> =
                (0..700).map(|_| random_value(&kind, bits, &mut random)).collect();
            values.sort();
            let column = array_of(&kind, &values).unwrap().slice(3, 690);
            let codes =
                (bits < 10).then(|| (0..1000).map(|row| row / 2 + 100).collect::<Vec<u16>>());
            let places = codes.clone().unwrap_or_else(|| (0..690).collect());
            let expected = take(&column, &UInt16Array::from(places), None).unwrap();
            let keys: Vec<_> =
                (0..expected.len()).map(|row| datum_at(&expected, row).unwrap()).collect();

            let slot = Arc::default();
            let purpose = Purpose { is_first_key: true, shelved: Some(&slot) };
            let in_memory = Block::new(&env, column, codes, purpose).unwrap();
            let on_disk = slot.get().unwrap();
            for block in [&in_memory, &on_disk, &on_disk.brought_into_memory(&env).unwrap()] {
                let mut picks = Picks::new(expected.data_type(), keys.len());
                picks.append(block, 0..keys.len(), None).unwrap();
                assert_eq!(&picks.finish().unwrap(), &expected, "{name}, {bits} bits");
                let absent = (0..20).map(|_| random_value(&kind, bits, &mut random));
                for key in values.iter().step_by(13).cloned().chain(absent) {
                    let search = |least| block.search(0..keys.len(), &key, least).unwrap();
                    let first = search(Ordering::Equal);
                    assert_eq!(first.row, keys.partition_point(|it| *it < key), "{name} {key:?}");
                    assert_eq!(first.is_equal, keys.contains(&key));
                    assert_eq!(
                        search(Ordering::Greater).row,
                        keys.partition_point(|it| *it <= key)
                    );
                }
            }
        }
    }
}
