//! Following rows of an append table into the files that have replaced theirs.
//!
//! Nothing records where a compaction puts a row, and clustering reorders them. But rows with the
//! same values cannot be told apart, so removing any one of them is removing the right one.

use std::collections::HashSet;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::named::{Named, RowSets, rows_have_changed};
use super::since::Since;
use crate::edit::positional::{PositionalEdit, Target, Targets};
use crate::error::{ErrorCode, Result};
use crate::meta::FileKind;
use crate::read::BucketFiles;
use crate::store::FileStore;
use crate::types::{BinaryRow, DataField, system_fields};
use crate::version::File;
use crate::write::{Digest, Digests, SpillingMap, check_schema_is_current};

/// The columns that tell rows apart, and an updated row from what it was.
fn telling_fields(store: &FileStore) -> Vec<DataField> {
    match store.options().layout.row_tracking {
        true => system_fields::row_tracking().into(),
        false => store.schema().fields.clone(),
    }
}

/// The rows of a file that its rewrite has left out. That has the others in their order.
pub(super) fn left_out(
    store: &Arc<FileStore>,
    targets: &Targets,
    target: &Target,
    rewrite: &[File],
) -> Result<RoaringBitmap> {
    let (fields, digests, bucket) =
        (telling_fields(store), Digests::default(), targets.bucket_of(target));
    let files = BucketFiles::new(store.clone(), &bucket.partition, bucket.number)?;
    let mut batches = rewrite.iter().flat_map(|file| files.rows(file, &fields, None));
    let (mut kept, mut left_out) = (Vec::<Digest>::new(), RoaringBitmap::new());
    for next in targets.read(target, &fields, None, None)? {
        let (positions, old) = next?;
        for (position, row) in positions.iter().zip(digests.of(&old.columns)?) {
            if kept.is_empty()
                && let Some(next) = batches.next()
            {
                kept = digests.of(&next?.1.columns)?;
                kept.reverse();
            }
            if kept.pop_if(|next| *next == row).is_none() {
                left_out.insert(position);
            }
        }
    }
    if kept.is_empty() && batches.next().is_none() {
        Ok(left_out)
    } else {
        Err(rows_have_changed())
    }
}

/// Removes, for each of the `lost` rows, an equal one from the files that have replaced its own.
pub(super) fn remove(
    since: &Since<'_>,
    before: &Named<'_>,
    lost: &RowSets,
    after: &Named<'_>,
    edit: &PositionalEdit,
) -> Result<()> {
    let store = since.store;
    let (fields, digests) = (telling_fields(store), Digests::default());
    let mut wanted = SpillingMap::<Digest, u32>::new(
        store.env(),
        store.options().read.spill_directory.as_deref(),
    )?;
    let (mut missing, mut origins) = (0, HashSet::new());
    for (number, rows) in lost {
        let target = &before.targets.all()[*number as usize];
        origins.insert((&before.targets.bucket_of(target).partition, &*target.anchor.file_name));
        missing += rows.len();
        for next in before.targets.read(target, &fields, None, Some(rows))? {
            let rows = digests.of(&next?.1.columns)?;
            let counts = wanted.with_keys(rows.iter().copied())?;
            rows.into_iter().for_each(|row| *counts.entry(row).or_default() += 1);
        }
    }
    let heirs = heirs(since, origins);
    for target in after.targets.all() {
        let name = (&after.targets.bucket_of(target).partition, &*target.anchor.file_name);
        if missing == 0 || !heirs.contains(&name) || before.same_as(after, target).is_some() {
            continue;
        }
        // Rows that differ only in a column which the handle lacks would seem equal.
        check_schema_is_current(store, std::slice::from_ref(&target.anchor)).map_err(|error| {
            if error.code() == ErrorCode::InvalidState {
                error.with_code(ErrorCode::Conflict)
            } else {
                error
            }
        })?;
        let mut found = RoaringBitmap::new();
        for next in after.targets.read(target, &fields, None, None)? {
            let (positions, batch) = next?;
            let rows = digests.of(&batch.columns)?;
            let counts = wanted.with_keys(rows.iter().copied())?;
            for (position, row) in positions.iter().zip(rows) {
                if let Some(count) = counts.get_mut(&row).filter(|count| **count > 0) {
                    *count -= 1;
                    found.insert(position);
                }
            }
            if found.len() == missing {
                break;
            }
        }
        missing -= edit.remove(target, &found)?;
    }
    if missing == 0 { Ok(()) } else { Err(rows_have_changed()) }
}

/// The files that commits added to a partition as they removed one of these, or one of such files.
fn heirs<'a>(
    since: &Since<'a>,
    mut files: HashSet<(&'a BinaryRow, &'a str)>,
) -> HashSet<(&'a BinaryRow, &'a str)> {
    for commit in &since.commits {
        let of_kind = |kind| {
            let entries = commit.files.iter().filter(move |entry| entry.kind == kind);
            entries.map(|entry| (&entry.partition, &*entry.file.file_name))
        };
        let removed = of_kind(FileKind::Delete).filter(|file| files.contains(file));
        let partitions: HashSet<_> = removed.map(|(partition, _)| partition).collect();
        files
            .extend(of_kind(FileKind::Add).filter(|(partition, _)| partitions.contains(partition)));
    }
    files
}
