//! Whether to look through stored keys for those of one batch, or to index them all.

/// Indexing a key costs a few times as much as passing it by.
const MOST_SEARCHES: u8 = 2;
const LEAST_KEYS_PER_ROW: u64 = 16;

#[derive(Default)]
pub(super) struct Searches {
    made: u8,
    has_all_keys: bool,
}

impl Searches {
    /// For an index of nothing stored.
    pub(super) const NEEDLESS: Self = Self { made: 0, has_all_keys: true };

    pub(super) fn has_all_keys(&self) -> bool {
        self.has_all_keys
    }

    pub(super) fn is_first(&self) -> bool {
        self.made == 0 && !self.has_all_keys
    }

    /// After false, the caller must index all keys.
    pub(super) fn try_another(&mut self, rows: usize, stored_keys: u64) -> bool {
        self.has_all_keys =
            self.made == MOST_SEARCHES || rows as u64 * LEAST_KEYS_PER_ROW > stored_keys;
        self.made += 1;
        !self.has_all_keys
    }
}
