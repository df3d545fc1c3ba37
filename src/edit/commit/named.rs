//! The files that an edit's messages name, and sets of their rows.

use std::collections::{BTreeMap, HashMap};

use roaring::RoaringBitmap;

use crate::edit::positional::{Target, Targets};
use crate::error::Error;
use crate::types::BinaryRow;

/// By the number of their target.
pub(super) type RowSets = BTreeMap<u32, RoaringBitmap>;

pub(super) fn rows_have_changed() -> Error {
    Error::conflict("another commit has deleted or changed one of the same rows")
}

/// Targets, by the name of their anchor.
pub(super) struct Named<'a> {
    pub(super) targets: &'a Targets,
    by_name: HashMap<(&'a BinaryRow, i32, &'a str), &'a Target>,
}

impl<'a> Named<'a> {
    pub(super) fn of(targets: &'a Targets) -> Self {
        let named = |target: &'a Target| {
            let bucket = targets.bucket_of(target);
            ((&bucket.partition, bucket.number, &*target.anchor.file_name), target)
        };
        Self { targets, by_name: targets.all().iter().map(named).collect() }
    }

    pub(super) fn get(&self, partition: &BinaryRow, bucket: i32, name: &str) -> Option<&'a Target> {
        let by_name: &HashMap<(&BinaryRow, i32, &str), &'a Target> = &self.by_name;
        by_name.get(&(partition, bucket, name)).copied()
    }

    /// The one that has the same file as a target of `other`.
    pub(super) fn same_as(&self, other: &Named<'_>, target: &Target) -> Option<&'a Target> {
        let bucket = other.targets.bucket_of(target);
        self.get(&bucket.partition, bucket.number, &target.anchor.file_name)
    }
}
