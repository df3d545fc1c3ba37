//! The buckets that a filter which fixes the bucket key can find rows in.

use std::sync::{Arc, Mutex};

use ahash::HashMap;

use crate::error::Result;
use crate::options::BucketMode;
use crate::predicate::Predicate;
use crate::runtime::lock;
use crate::store::FileStore;
use crate::types::Datum;

/// With more keys than this, most buckets hold one.
const MAX_KEYS: usize = 1000;

pub(super) struct BucketSelector<'a> {
    store: &'a FileStore,
    keys: Vec<Vec<Datum<'static>>>,
    by_total: Mutex<HashMap<i32, Arc<[i32]>>>,
}

impl<'a> BucketSelector<'a> {
    pub(super) fn new(store: &'a FileStore, filter: &Predicate) -> Option<Self> {
        let is_hashed = matches!(store.bucket_mode(), BucketMode::Fixed | BucketMode::Postpone);
        if !is_hashed
            || store.options().write.has_foreign_bucket_function
            || store.bucket_key_fields().is_empty()
        {
            return None;
        }
        let mut keys = vec![Vec::new()];
        for field in store.bucket_key_fields() {
            let values = filter.equal_values(field.id)?;
            if keys.len() * values.len() > MAX_KEYS || values.iter().any(has_several_hashes) {
                return None;
            }
            let extend = |key: Vec<_>| {
                values.iter().map(move |v| [&key[..], std::slice::from_ref(v)].concat())
            };
            keys = keys.into_iter().flat_map(extend).collect();
        }
        Some(Self { store, keys, by_total: Mutex::default() })
    }

    /// Ascending.
    pub(super) fn buckets(&self, total: i32) -> Result<Arc<[i32]>> {
        if let Some(known) = lock(&self.by_total).get(&total) {
            return Ok(known.clone());
        }
        let (function, fields) =
            (self.store.options().write.bucket_function, self.store.bucket_key_fields());
        let buckets = self.keys.iter().map(|key| function.bucket_of(fields, key, total));
        let mut buckets = buckets.collect::<Result<Vec<_>>>()?;
        buckets.sort_unstable();
        Ok(lock(&self.by_total).entry(total).or_insert(buckets.into()).clone())
    }
}

/// NaNs differ in their bits, and writers in how they lay out a null.
fn has_several_hashes(value: &Datum<'_>) -> bool {
    value.is_null() || matches!(value, Datum::Float(number) if number.is_nan())
}
