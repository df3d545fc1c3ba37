//! The dictionary of one column chunk.

use ahash::RandomState;

use super::plain;
use crate::format::arrays::ByteValues;

const MOST_ENTRIES: usize = 1 << 16;
/// Fewer values than this cannot pay for a dictionary page.
const FEWEST_VALUES: usize = 16;
/// If a sample of this size has under 1 repeat in 32, the column has too many distinct values.
const SAMPLE: usize = 4096;
const SHORT_RUN: usize = 16;
const FREE: u32 = u32::MAX;
/// Marks keys that are hashes. Other keys of byte values hold the value and its length.
const HASHED: u64 = 1 << 63;

/// The values of a page.
pub(super) enum Values<'a> {
    Four(&'a [[u8; 4]]),
    Eight(&'a [[u8; 8]]),
    Bytes(ByteValues<'a>),
}

pub(super) struct Dictionary {
    /// Open addressing, and never more than a quarter full.
    slots: Vec<Slot>,
    /// PLAIN-encoded.
    entries: Vec<u8>,
    /// Where each entry ends.
    ends: Vec<usize>,
    most_bytes: usize,
    hasher: RandomState,
    multiplier: u64,
}

#[derive(Clone, Copy)]
struct Slot {
    key: u64,
    id: u32,
}

/// The free slot where a new key belongs, until the dictionary next changes.
struct Vacancy {
    index: usize,
    key: u64,
}

impl Dictionary {
    pub(super) fn new(most_bytes: usize) -> Self {
        let hasher = RandomState::new();
        let multiplier = hasher.hash_one(0) | 1;
        Self { slots: vec![], entries: vec![], ends: vec![], most_bytes, hasher, multiplier }
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn entries(&self) -> &[u8] {
        &self.entries
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of_val(&self.slots[..]) + size_of_val(&self.ends[..]) + self.entries.len()
    }

    /// The values' ids. After `None`, which says that they do not fit or that the dictionary does
    /// not pay, it holds just the earlier entries and must not be asked again.
    pub(super) fn encode(&mut self, values: &Values<'_>) -> Option<Vec<u16>> {
        let before = self.len();
        let ids = match values {
            Values::Four(values) => self.encode_numbers(values, |it| u32::from_le_bytes(it).into()),
            Values::Eight(values) => self.encode_numbers(values, u64::from_le_bytes),
            Values::Bytes(values) => self.encode_each(
                values.len(),
                |this, row| this.find_bytes(values, row),
                |this, row, free| this.add(free, values.get(row), plain::put_bytes),
            ),
        };
        // Numbers that come in short runs and never return, as sorted keys do, are smaller as they are.
        let is_numbers = !matches!(values, Values::Bytes(_));
        let is_passing =
            |ids: &Vec<u16>| before == 0 && self.len() > ids.len() / SHORT_RUN && ids.is_sorted();
        let ids = ids.filter(|ids| !(is_numbers && is_passing(ids)));
        if ids.is_none() {
            self.slots = Vec::new();
            self.ends.truncate(before);
            self.entries.truncate(self.ends.last().copied().unwrap_or(0));
        }
        ids
    }

    fn encode_numbers<const WIDTH: usize>(
        &mut self,
        values: &[[u8; WIDTH]],
        key: impl Fn([u8; WIDTH]) -> u64,
    ) -> Option<Vec<u16>> {
        self.encode_each(
            values.len(),
            |this, row| this.find(key(values[row]), |_| true),
            |this, row, free| this.add(free, &values[row], Vec::extend_from_slice),
        )
    }

    fn encode_each(
        &mut self,
        count: usize,
        find: impl Fn(&Self, usize) -> Result<u16, Vacancy>,
        add: impl Fn(&mut Self, usize, Vacancy) -> Option<u16>,
    ) -> Option<Vec<u16>> {
        let sampled = if self.ends.is_empty() { count.min(SAMPLE) } else { 0 };
        if (1..FEWEST_VALUES).contains(&sampled) {
            return None;
        }
        if self.slots.is_empty() {
            // Many slots spare collisions, but would dwarf the short pages of a wide table.
            self.grow((count / 2).next_power_of_two().clamp(64, 1024));
        }
        let mut ids = vec![0; count];
        for rows in [0..sampled, sampled..count] {
            if rows.start > 0 && self.len() > sampled - sampled / 32 - 1 {
                return None;
            }
            let mut next = rows.start;
            while let Some((row, free)) = self.find_until_new(&mut ids[..rows.end], next, &find) {
                ids[row] = add(self, row, free)?;
                next = row + 1;
            }
        }
        Some(ids)
    }

    /// Nothing changes the dictionary in this loop, so its fields stay in registers.
    #[inline(never)]
    fn find_until_new(
        &self,
        ids: &mut [u16],
        start: usize,
        find: impl Fn(&Self, usize) -> Result<u16, Vacancy>,
    ) -> Option<(usize, Vacancy)> {
        for (id, row) in ids[start..].iter_mut().zip(start..) {
            match find(self, row) {
                Ok(found) => *id = found,
                Err(free) => return Some((row, free)),
            }
        }
        None
    }

    #[inline(always)]
    fn find_bytes(&self, values: &ByteValues<'_>, row: usize) -> Result<u16, Vacancy> {
        let value = values.get(row);
        match value.len() {
            length @ ..8 => self.find(values.first_word(row) | (length as u64) << 56, |_| true),
            _ => {
                self.find(self.hasher.hash_one(value) | HASHED, |id| self.entry(id)[4..] == *value)
            }
        }
    }

    fn entry(&self, id: usize) -> &[u8] {
        &self.entries[id.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[id]]
    }

    #[inline(always)]
    fn find(&self, key: u64, is_same: impl Fn(usize) -> bool) -> Result<u16, Vacancy> {
        let product = u128::from(key) * u128::from(self.multiplier);
        let folded = (product as u64 ^ (product >> 64) as u64).wrapping_mul(self.multiplier);
        let mut index = (folded >> 40) as usize;
        loop {
            index &= self.slots.len() - 1;
            match self.slots[index] {
                Slot { id: FREE, .. } => return Err(Vacancy { index, key }),
                slot if slot.key == key && is_same(slot.id as usize) => return Ok(slot.id as u16),
                _ => index += 1,
            }
        }
    }

    #[cold]
    fn add(&mut self, free: Vacancy, value: &[u8], put: fn(&mut Vec<u8>, &[u8])) -> Option<u16> {
        let id = self.len();
        if id == MOST_ENTRIES || self.entries.len() + value.len() > self.most_bytes {
            return None;
        }
        put(&mut self.entries, value);
        self.ends.push(self.entries.len());
        self.slots[free.index] = Slot { key: free.key, id: id as u32 };
        if self.len() * 4 > self.slots.len() {
            self.grow(self.slots.len() * 4);
        }
        Some(id as u16)
    }

    fn grow(&mut self, slots: usize) {
        let larger = vec![Slot { key: 0, id: FREE }; slots];
        for slot in std::mem::replace(&mut self.slots, larger) {
            if slot.id != FREE
                && let Err(free) = self.find(slot.key, |_| false)
            {
                self.slots[free.index] = slot;
            }
        }
    }
}
