//! The keys of cached values. They cover credentials, and tenants choose parts of them, so they
//! come from a hash with a secret: nobody can work one out or aim at a collision.

#![allow(deprecated, reason = "no other hasher of the standard library takes a key")]

use std::hash::{Hash, Hasher, SipHasher};

/// Two SipHashes, which make 128 bits.
#[derive(Clone)]
pub(super) struct KeyHasher([SipHasher; 2]);

impl KeyHasher {
    pub(super) fn new(secret: u128) -> Self {
        Self([0, 1].map(|lane| {
            let mut hasher = SipHasher::new_with_keys(secret as u64, (secret >> 64) as u64);
            hasher.write_u8(lane);
            hasher
        }))
    }

    /// The key of what has been hashed so far, followed by `part`.
    pub(super) fn key(&self, part: impl Hash) -> u128 {
        let mut whole = self.clone();
        part.hash(&mut whole);
        let [low, high] = whole.0.map(|hasher| u128::from(hasher.finish()));
        high << 64 | low
    }
}

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.iter_mut().for_each(|hasher| hasher.write(bytes));
    }

    fn finish(&self) -> u64 {
        self.0[0].finish()
    }
}
