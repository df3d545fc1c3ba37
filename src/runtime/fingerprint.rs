//! Keyed hashes that stand for values in memory.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::LazyLock;

/// Equal for equal values, within this process. Nobody can aim at a collision.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    KEYS.hash_one(value)
}
