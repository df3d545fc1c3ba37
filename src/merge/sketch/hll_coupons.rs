//! The coupons of a small HyperLogLog sketch. Their stored order is that of Java's hash table.

use super::hll_header::{COMPACT_FLAG, EMPTY_FLAG, Header, LIST_MODE, SET_MODE, SLOT_BITS};
use super::malformed;
use crate::error::Result;

const LOG_LIST_SIZE: u8 = 3;
const LOG_FIRST_SET_SIZE: u8 = 5;

/// Open addressing, with 0 for a free place.
pub(super) struct CouponTable {
    places: Vec<u32>,
    len: usize,
}

impl CouponTable {
    pub(super) fn new(log_size: u8) -> Self {
        Self { places: vec![0; 1 << log_size], len: 0 }
    }

    pub(super) fn log_size(&self) -> u8 {
        self.places.len().ilog2() as u8
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> + use<'_> {
        self.places.iter().copied().filter(|coupon| *coupon != 0)
    }

    /// The table must have a free place. An odd stride reaches them all.
    pub(super) fn insert(&mut self, coupon: u32) {
        let slot = (coupon & ((1 << SLOT_BITS) - 1)) as usize;
        let (mask, stride) = (self.places.len() - 1, slot >> self.log_size() | 1);
        let mut place = slot & mask;
        while self.places[place] != 0 && self.places[place] != coupon {
            place = (place + stride) & mask;
        }
        self.len += usize::from(self.places[place] == 0);
        self.places[place] = coupon;
    }

    pub(super) fn is_crowded(&self) -> bool {
        4 * self.len > 3 * self.places.len()
    }

    pub(super) fn grow(&mut self) {
        let old = std::mem::replace(self, Self::new(self.log_size() + 1));
        old.iter().for_each(|coupon| self.insert(coupon));
    }
}

pub(super) struct Coupons {
    log_size: u8,
    list: Vec<u32>,
    /// Replaces the list once that is full.
    set: Option<CouponTable>,
}

impl Coupons {
    pub(super) fn list(log_size: u8) -> Self {
        Self { log_size, list: Vec::new(), set: None }
    }

    pub(super) fn set(log_size: u8) -> Self {
        Self { set: Some(CouponTable::new(LOG_FIRST_SET_SIZE)), ..Self::list(log_size) }
    }

    /// `places` is a stored hash table, whose length is a power of two.
    pub(super) fn from_table(log_size: u8, places: Vec<u32>) -> Result<Self> {
        let len = places.iter().filter(|coupon| **coupon != 0).count();
        let table = CouponTable { places, len };
        if table.is_crowded() || !(LOG_FIRST_SET_SIZE..=log_size - 3).contains(&table.log_size()) {
            return Err(malformed("the sketch's hash table has the wrong size"));
        }
        Ok(Self { set: Some(table), ..Self::list(log_size) })
    }

    pub(super) fn log_size(&self) -> u8 {
        self.log_size
    }

    pub(super) fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = u32> + use<'_> {
        self.list.iter().copied().chain(self.set.iter().flat_map(CouponTable::iter))
    }

    /// Whether there is room for more; if not, registers must take over.
    pub(super) fn add(&mut self, coupon: u32) -> bool {
        if let Some(set) = &mut self.set {
            set.insert(coupon);
            if set.is_crowded() {
                if set.log_size() + 3 == self.log_size {
                    return false;
                }
                set.grow();
            }
        } else if !self.list.contains(&coupon) {
            self.list.push(coupon);
            if self.list.len() == 1 << LOG_LIST_SIZE {
                if self.log_size < 8 {
                    return false;
                }
                let set = self.set.insert(CouponTable::new(LOG_FIRST_SET_SIZE));
                self.list.drain(..).for_each(|coupon| set.insert(coupon));
            }
        }
        true
    }

    /// How many distinct values give this many coupons: a cubic through four known points.
    pub(super) fn estimate(&self) -> f64 {
        const POINTS: [(f64, f64); 7] = [
            (1.0, 1.0),
            (20.0, 20.000_000_943_740_26),
            (400.0, 400.000_396_371_338_4),
            (8_000.0, 8_000.158_929_460_209),
            (160_000.0, 160_063.606_776_375_96),
            (300_000.0, 300_223.707_159_766_35),
            (600_000.0, 600_895.593_385_617),
        ];
        let count = self.iter().count() as f64;
        let points = match POINTS.iter().rposition(|(known, _)| *known <= count).unwrap_or(0) {
            0 => [(0.0, 0.0), POINTS[0], POINTS[1], POINTS[2]],
            below => std::array::from_fn(|at| POINTS[below.min(4) - 1 + at]),
        };
        let term = |at: usize| {
            let others = || (0..4).filter(move |other| *other != at).map(|other| points[other].0);
            let product = |from: f64| others().map(|other| from - other).product::<f64>();
            points[at].1 * product(count) / product(points[at].0)
        };
        (0..4).map(term).sum::<f64>().max(count)
    }

    pub(super) fn serialize(&self) -> Vec<u8> {
        let header = Header {
            log_size: self.log_size,
            log_table: self.set.as_ref().map_or(LOG_LIST_SIZE, CouponTable::log_size),
            flags: COMPACT_FLAG | if self.is_empty() { EMPTY_FLAG } else { 0 },
            count_or_minimum: self.list.len() as u8,
            mode: if self.set.is_some() { SET_MODE } else { LIST_MODE },
        };
        let mut out = header.serialize();
        let count = self.set.iter().map(|set| set.len() as u32);
        out.extend(count.chain(self.iter()).flat_map(u32::to_le_bytes));
        out
    }
}
