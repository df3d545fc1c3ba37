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
            Values::Four(values) => self.encode_each(values.len(), |this, row| {
                this.id_of_number(u32::from_le_bytes(values[row]).into(), &values[row])
            }),
            Values::Eight(values) => self.encode_each(values.len(), |this, row| {
                this.id_of_number(u64::from_le_bytes(values[row]), &values[row])
            }),
            Values::Bytes(values) => {
                self.encode_each(values.len(), |this, row| this.id_of_bytes(values, row))
            }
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

    fn encode_each(
        &mut self,
        count: usize,
        id_of: impl Fn(&mut Self, usize) -> Option<u16>,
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
            for (id, row) in ids[rows.clone()].iter_mut().zip(rows) {
                *id = id_of(self, row)?;
            }
        }
        Some(ids)
    }

    #[inline(always)]
    fn id_of_number(&mut self, key: u64, stored: &[u8]) -> Option<u16> {
        match self.find(key, |_| true) {
            Ok(id) => Some(id),
            Err(free) => self.add(free, key, stored, Vec::extend_from_slice),
        }
    }

    #[inline(always)]
    fn id_of_bytes(&mut self, values: &ByteValues<'_>, row: usize) -> Option<u16> {
        let value = values.get(row);
        let key = match value.len() {
            length @ ..8 => values.first_word(row) | (length as u64) << 56,
            _ => self.hasher.hash_one(value) | HASHED,
        };
        match self.find(key, |id| key < HASHED || self.entry(id)[4..] == *value) {
            Ok(id) => Some(id),
            Err(free) => self.add(free, key, value, plain::put_bytes),
        }
    }

    fn entry(&self, id: usize) -> &[u8] {
        &self.entries[id.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[id]]
    }

    /// The id under a key, or else the free slot where it belongs.
    #[inline(always)]
    fn find(&self, key: u64, is_same: impl Fn(usize) -> bool) -> Result<u16, usize> {
        let product = u128::from(key) * u128::from(self.multiplier);
        let folded = (product as u64 ^ (product >> 64) as u64).wrapping_mul(self.multiplier);
        let mut index = (folded >> 40) as usize;
        loop {
            index &= self.slots.len() - 1;
            match self.slots[index] {
                Slot { id: FREE, .. } => return Err(index),
                slot if slot.key == key && is_same(slot.id as usize) => return Ok(slot.id as u16),
                _ => index += 1,
            }
        }
    }

    #[cold]
    fn add(
        &mut self,
        free: usize,
        key: u64,
        value: &[u8],
        put: fn(&mut Vec<u8>, &[u8]),
    ) -> Option<u16> {
        let id = self.len();
        if id == MOST_ENTRIES || self.entries.len() + value.len() > self.most_bytes {
            return None;
        }
        put(&mut self.entries, value);
        self.ends.push(self.entries.len());
        self.slots[free] = Slot { key, id: id as u32 };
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
                self.slots[free] = slot;
            }
        }
    }
}
