//! The files that DELETE entries cancel, borrowed from their manifests.

use std::collections::hash_map::Entry;

use ahash::{HashMap, HashSet};

use crate::meta::StoredIdentity;
use crate::types::BinaryRow;

pub(super) type CancelledFiles<'a> = HashSet<StoredIdentity<'a>>;

/// By partition and bucket, so that the files of all others need no test.
#[derive(Default)]
pub(super) struct Cancelled<'a>(HashMap<(BinaryRow, i32), CancelledFiles<'a>>);

impl<'a> Cancelled<'a> {
    pub(super) fn add(&mut self, bucket: (BinaryRow, i32), files: CancelledFiles<'a>) {
        match self.0.entry(bucket) {
            Entry::Occupied(known) => known.into_mut().extend(files),
            Entry::Vacant(new) => _ = new.insert(files),
        }
    }

    pub(super) fn in_bucket(&self, bucket: &(BinaryRow, i32)) -> Option<&CancelledFiles<'a>> {
        self.0.get(bucket)
    }
}
