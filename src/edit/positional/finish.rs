//! Turns the marks of an edit into files: moved rows, new columns, what is left of a file, and
//! deletion vectors.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::new_null_array;
use arrow_schema::DataType as Arrow;
use roaring::{RoaringBitmap, RoaringTreemap};

use super::marks::{Changes, Marks, needs_vectors};
use super::new_values::NewValues;
use super::{Target, Targets};
use crate::blob::managed_columns;
use crate::commit::BATCH_IDENTIFIER;
use crate::compact::rewrite_without;
use crate::edit::editor::Unhanded;
use crate::edit::values::with_payloads;
use crate::error::Result;
use crate::meta::{CommitMessage, FieldGroup, Increment, IndexFileMeta};
use crate::options::BucketMode;
use crate::read::Positions;
use crate::runtime::lock;
use crate::store::{Change, FileStore};
use crate::types::{Batch, RowKind, system_fields};
use crate::version::Bucket;
use crate::write::{DeletionEdit, GroupColumns, Rows, TableWrite, WriteSpec};

/// Payloads may be of any size.
const ROWS_PER_FETCH: usize = 8;

pub(super) fn write_changes(
    store: &Arc<FileStore>,
    spec: WriteSpec,
    targets: &Targets,
    changes: &Changes,
    written: Unhanded,
) -> Result<Unhanded> {
    let layout = &store.options().layout;
    let marked =
        changes.marks.iter().map(|(number, marks)| (&targets.all()[*number as usize], marks));
    let marked: Vec<_> = marked.collect();
    let loses_some = |(_, marks): &(_, &Marks)| !marks.removed.is_empty() && !marks.is_emptied();
    if layout.data_evolution && !targets.uses_vectors && marked.iter().any(loses_some) {
        return Err(needs_vectors());
    }
    let keeps_ids = layout.row_tracking && !layout.data_evolution;
    let mut fields = store.schema().fields.clone();
    if keeps_ids {
        // The commit numbers the rows whose sequence number is null.
        let [row_id, mut sequence] = system_fields::row_tracking();
        sequence.data_type.nullable = true;
        fields.extend([row_id, sequence]);
    }
    let wide = if keeps_ids { store.with(Change::Columns(fields)) } else { store.clone() };
    let finisher = Finisher {
        store,
        targets,
        values: &changes.values,
        keeps_ids,
        moved: TableWrite::new(wide, spec)?.into(),
        written: written.into(),
    };
    store.env().map(&marked, |(target, marks)| finisher.visit(target, marks))?;
    let mut by_bucket: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (target, marks) in marked.into_iter().filter(|(_, marks)| !marks.removed.is_empty()) {
        by_bucket.entry(target.bucket).or_default().push((target, marks));
    }
    store.env().map(by_bucket, |(bucket, marked)| {
        finisher.write_vectors(&targets.buckets[bucket], &marked)
    })?;
    let moved = lock(&finisher.moved).prepare_commit(BATCH_IDENTIFIER)?;
    let mut written = finisher.written.into_inner().unwrap_or_else(PoisonError::into_inner);
    written.messages.extend(moved);
    Ok(written)
}

struct Finisher<'a> {
    store: &'a Arc<FileStore>,
    targets: &'a Targets,
    values: &'a NewValues,
    /// Whether moved rows store their ids.
    keeps_ids: bool,
    moved: Mutex<TableWrite>,
    written: Mutex<Unhanded>,
}

impl Finisher<'_> {
    fn visit(&self, target: &Target, marks: &Marks) -> Result<()> {
        let bucket = self.targets.bucket_of(target);
        if !marks.moved.is_empty() {
            self.move_rows(target, &marks.moved)?;
        }
        if let Some(group) = &target.group {
            for (places, rows) in self.column_sets(marks) {
                self.rewrite_columns(target, group, &places, rows)?;
            }
        }
        if marks.is_emptied() {
            self.add(
                bucket,
                Increment { deleted_files: target.files().to_vec(), ..Increment::default() },
            );
        } else if !marks.removed.is_empty() && !self.targets.uses_vectors {
            self.add(
                bucket,
                rewrite_without(self.store, bucket, &target.anchor, &wide(&marks.removed))?,
            );
        }
        Ok(())
    }

    /// Each gets a message of its own, so that a commit can tell what replaces what.
    fn add(&self, bucket: &Bucket, data: Increment) {
        if !data.is_empty() {
            lock(&self.written).messages.push(CommitMessage {
                data,
                check_from_snapshot: Some(self.targets.version.id()),
                ..CommitMessage::new(bucket.partition.clone(), bucket.number, Some(bucket.total))
            });
        }
    }

    fn move_rows(&self, target: &Target, rows: &RoaringBitmap) -> Result<()> {
        let mut fields = self.store.schema().fields.clone();
        let has_blobs = !managed_columns(&fields, &self.store.options().blob).is_empty();
        let places: Vec<usize> = (0..fields.len()).collect();
        fields.extend(system_fields::row_tracking().into_iter().take(self.keeps_ids.into()));
        let mut patch = self.values.patch(target, &places)?;
        let write = |mut batch: Batch| {
            if self.keeps_ids {
                batch.columns.push(new_null_array(&Arrow::Int64, batch.rows));
            }
            let kinds = vec![RowKind::INSERT; batch.rows].into();
            lock(&self.moved).write_rows(std::iter::once(Ok(Rows { batch, kinds })))
        };
        for next in self.targets.read(target, &fields, None, Some(rows))? {
            let (positions, old) = next?;
            let positions: Vec<u32> = positions.iter().collect();
            let step = if has_blobs { ROWS_PER_FETCH } else { old.rows };
            for (index, positions) in positions.chunks(step).enumerate() {
                let old = with_payloads(self.store, old.slice(index * step, positions.len()), &[])?;
                patch.apply(&Positions::List(positions.to_vec()), &old, write)?;
            }
        }
        Ok(())
    }

    /// Columns that change in the same rows share a file. Partition columns are in none.
    fn column_sets(&self, marks: &Marks) -> Vec<(Vec<usize>, RoaringBitmap)> {
        let schema = self.store.schema();
        let keys = schema.positions_of(self.store.partition_fields());
        let mut sets: Vec<(Vec<usize>, RoaringBitmap)> = Vec::new();
        for place in (0..schema.fields.len()).filter(|place| !keys.contains(place)) {
            let setting = marks.rewritten.iter().filter(|(places, _)| places.contains(&place));
            let rows = setting.fold(RoaringBitmap::new(), |all, (_, rows)| all | rows);
            match sets.iter_mut().find(|(_, same)| *same == rows) {
                Some((places, _)) => places.push(place),
                None if rows.is_empty() => {}
                None => sets.push((vec![place], rows)),
            }
        }
        sets
    }

    fn rewrite_columns(
        &self,
        target: &Target,
        group: &FieldGroup,
        places: &[usize],
        rows: RoaringBitmap,
    ) -> Result<()> {
        let (bucket, all) = (self.targets.bucket_of(target), &self.store.schema().fields);
        let names: Vec<String> = places.iter().map(|place| all[*place].name.clone()).collect();
        let columns = GroupColumns::new(self.store, &self.targets.version, &names)?;
        columns.check(self.store, &bucket.partition, group)?;
        let mut patch = self.values.patch(target, places)?;
        let new_files =
            columns.rewrite(self.store, &bucket.partition, group, rows, |at, old, output| {
                patch.apply(at, old, |batch| output.write(&batch))
            })?;
        self.add(bucket, Increment { new_files, ..Increment::default() });
        Ok(())
    }

    fn write_vectors(&self, bucket: &Bucket, marked: &[(&Target, &Marks)]) -> Result<()> {
        let names: HashSet<_> = marked.iter().map(|(target, _)| &target.anchor.file_name).collect();
        // A table with buckets has one index file in each.
        let is_affected = |file: &IndexFileMeta| {
            self.store.bucket_mode() != BucketMode::Unaware
                || file
                    .deletion_vectors
                    .iter()
                    .flatten()
                    .any(|of| names.contains(&of.data_file_name))
        };
        let mut files = bucket.deletion_vector_files();
        files.retain(is_affected);
        let stored: u64 = files.iter().map(|file| file.file_size).sum();
        let new: usize = marked.iter().map(|(_, marks)| marks.removed.serialized_size()).sum();
        // As bitmaps, and as the bytes of the new file.
        let _memory = self.store.env().reserve(2 * (stored as usize + new))?;
        let mut vectors = DeletionEdit::load(self.store, &bucket.partition, bucket.number, &files)?;
        for (target, marks) in marked {
            if self.targets.uses_vectors && !marks.is_emptied() {
                vectors.delete_rows(&target.anchor.file_name, &wide(&marks.removed));
            } else {
                vectors.forget(&target.anchor.file_name);
            }
        }
        let mut increment = Increment::default();
        vectors.store(self.store, &bucket.partition, bucket.number, &mut increment)?;
        self.add(bucket, increment);
        Ok(())
    }
}

fn wide(rows: &RoaringBitmap) -> RoaringTreemap {
    RoaringTreemap::from_bitmaps([(0, rows.clone())])
}
