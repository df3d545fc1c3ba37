//! Append tables: an edit stands if each row that it changes is still there, unchanged. Where other
//! commits have replaced its files or their deletion vectors, it is made again on what they left.

use std::collections::HashSet;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::by_value;
use super::named::{Named, RowSets, rows_have_changed};
use super::since::{Since, overlapping_edits, partitions_of, rival};
use crate::edit::editor::Editor;
use crate::edit::positional::{PositionalEdit, Target, Targets, read_vector};
use crate::edit::values::Values;
use crate::error::{Error, ErrorCode, Result};
use crate::format::RowRanges;
use crate::meta::{CommitKind, CommitMessage, FieldGroup, FileKind, Increment};
use crate::read::BucketFiles;
use crate::store::{Change, FileStore};
use crate::version::{File, PastCommit};
use crate::write::WriteSpec;

/// The messages for the latest snapshot, if they are others.
pub(super) fn rebase(
    since: &Since<'_>,
    messages: &[CommitMessage],
) -> Result<Option<Vec<CommitMessage>>> {
    let store = since.store;
    check_disjoint(store, messages)?;
    let (changing, mut kept): (Vec<_>, Vec<_>) = messages.iter().cloned().partition(|message| {
        !message.data.deleted_files.is_empty() || has_vectors(message) || is_update(store, message)
    });
    let with_vectors = changing.iter().filter(|message| has_vectors(message));
    let share_vectors = HashSet::<_>::from_iter(with_vectors.clone().map(CommitMessage::address))
        .len()
        < with_vectors.count();
    if changing.is_empty() || !share_vectors && !is_disturbed(since)? {
        return Ok(None);
    }
    let partitions = partitions_of(&changing);
    let before = Targets::new(&since.as_read()?, &partitions)?;
    let latest = store.with(Change::Pin(since.latest.snapshot().cloned().map(Arc::new)));
    let after = PositionalEdit::new(&latest, WriteSpec::default(), &partitions)?;
    let mut rebase = Rebase {
        since,
        before: Named::of(&before),
        after: Named::of(after.targets()),
        edit: &after,
        removed: RowSets::new(),
    };
    for message in changing {
        kept.extend(rebase.take_in(message)?);
    }
    match store.options().layout.data_evolution {
        true => rebase.remove_by_id()?,
        false => rebase.remove_from_files()?,
    }
    let redone = Box::new(after).finish().map_err(|error| match error.code() {
        // The edit was possible as it was made, and may be again.
        ErrorCode::Unsupported => error.with_code(ErrorCode::Conflict),
        _ => error,
    })?;
    kept.extend(redone.hand_over());
    Ok(Some(kept))
}

fn has_vectors(message: &CommitMessage) -> bool {
    let Increment { new_index_files, deleted_index_files, .. } = &message.data;
    new_index_files.iter().chain(deleted_index_files).any(|file| file.holds_deletions())
}

/// Whether it has new columns for a field group.
fn is_update(store: &FileStore, message: &CommitMessage) -> bool {
    store.options().layout.data_evolution
        && message.data.new_files.iter().any(|file| file.first_row_id.is_some())
}

/// Neither of two rewrites has the other's changes.
fn check_disjoint(store: &FileStore, messages: &[CommitMessage]) -> Result<()> {
    let (mut removed, mut removed_groups, mut written) =
        (HashSet::new(), HashSet::new(), HashSet::new());
    for message in messages {
        for file in &message.data.deleted_files {
            removed_groups.extend(file.first_row_id);
            if !removed.insert((&message.partition, message.bucket, &file.file_name)) {
                return Err(overlapping_edits("file"));
            }
        }
    }
    for file in messages.iter().filter(|it| is_update(store, it)).flat_map(|it| &it.data.new_files)
    {
        let columns = file.written_fields(&*store.schema_by_id(file.schema_id)?)?.column_ids();
        if file.first_row_id.is_some_and(|first| removed_groups.contains(&first))
            || !columns.into_iter().all(|column| written.insert((file.first_row_id, column)))
        {
            return Err(overlapping_edits("field group"));
        }
    }
    Ok(())
}

/// Whether a commit has done more than append rows.
fn is_disturbed(since: &Since<'_>) -> Result<bool> {
    let entries = || since.commits.iter().flat_map(|commit| &commit.files);
    let mut indexes = since.commits.iter().flat_map(|commit| &commit.new_indexes);
    if entries().any(|entry| entry.kind == FileKind::Delete)
        || indexes.any(|it| it.file.holds_deletions())
    {
        return Ok(true);
    }
    if !since.store.options().layout.data_evolution || entries().next().is_none() {
        return Ok(false);
    }
    let first_new = since.as_read()?.pinned_snapshot().and_then(|snapshot| snapshot.next_row_id);
    Ok(first_new.is_none() || entries().any(|entry| entry.file.first_row_id < first_new))
}

struct Rebase<'a> {
    since: &'a Since<'a>,
    before: Named<'a>,
    after: Named<'a>,
    /// Of the latest snapshot.
    edit: &'a PositionalEdit,
    /// What the messages remove from the snapshot that was read.
    removed: RowSets,
}

impl Rebase<'_> {
    /// Gives the message back if it fits the latest snapshot as it is.
    fn take_in(&mut self, message: CommitMessage) -> Result<Option<CommitMessage>> {
        let (store, data) = (self.since.store, &message.data);
        let (partition, bucket) = (&message.partition, message.bucket);
        let updates = is_update(store, &message);
        if let ([file], [_, ..], false) = (&data.deleted_files[..], &data.new_files[..], updates) {
            if self
                .after
                .get(partition, bucket, &file.file_name)
                .is_some_and(|it| it.anchor == *file && it.vector.is_none())
            {
                return Ok(Some(message));
            }
            let target = self
                .before
                .get(partition, bucket, &file.file_name)
                .ok_or_else(rows_have_changed)?;
            self.add(
                target,
                by_value::left_out(store, self.before.targets, target, &data.new_files)?,
            )?;
            return Ok(None);
        }
        for file in &data.deleted_files {
            // The other files of a group go with its anchor.
            if let Some(target) = self.before.get(partition, bucket, &file.file_name) {
                self.add(target, target.all_rows())?;
            }
        }
        for index in &data.new_index_files {
            for (name, place) in store.paths().deletion_files(partition, bucket, index)? {
                let Some(target) = self.before.get(partition, bucket, name) else { continue };
                if target.vector.as_ref().is_none_or(|old| old.cardinality != place.cardinality) {
                    self.add(target, read_vector(store, &place)?)?;
                }
            }
        }
        let (placed, mut new_files): (Vec<File>, Vec<File>) =
            data.new_files.iter().cloned().partition(|file| updates && file.first_row_id.is_some());
        if !placed.is_empty() && self.keeps_or_redoes(&placed)? {
            new_files.extend(placed);
        }
        let data = Increment { new_files, ..Increment::default() };
        let rest =
            CommitMessage { data, check_from_snapshot: Some(self.since.latest.id()), ..message };
        Ok((!rest.is_empty()).then_some(rest))
    }

    /// `rows` may include those that were deleted before.
    fn add(&mut self, target: &Target, rows: RoaringBitmap) -> Result<()> {
        let rows = rows - self.before.targets.deleted(target)?;
        let known = self.removed.entry(target.number).or_default();
        if !known.is_disjoint(&rows) {
            return Err(overlapping_edits("row"));
        }
        *known |= rows;
        Ok(())
    }

    fn remove_from_files(&self) -> Result<()> {
        let mut lost = RowSets::new();
        for (number, rows) in self.removed.iter().filter(|(_, rows)| !rows.is_empty()) {
            let target = &self.before.targets.all()[*number as usize];
            match self.after.same_as(&self.before, target) {
                Some(same) if self.edit.remove(same, rows)? == rows.len() => {}
                Some(_) => return Err(rows_have_changed()),
                None => _ = lost.insert(*number, rows.clone()),
            }
        }
        by_value::remove(self.since, &self.before, &lost, &self.after, self.edit)
    }

    fn remove_by_id(&self) -> Result<()> {
        let removed = self.removed.iter().filter(|(_, rows)| !rows.is_empty());
        let removed =
            removed.map(|(number, rows)| (&self.before.targets.all()[*number as usize], rows));
        self.check_not_updated(&RowRanges::union_of(
            removed.clone().map(|(old, _)| old.row_ids()),
        ))?;
        for (old, rows) in removed {
            let (new, first) = self.heir_of(old)?;
            if self.edit.remove(new, &rows.iter().map(|at| first + at).collect())? != rows.len() {
                return Err(rows_have_changed());
            }
        }
        Ok(())
    }

    /// The group that has the rows of an old one, and where in it they start. Compaction only joins
    /// groups, or else gives their rows new ids.
    fn heir_of(&self, old: &Target) -> Result<(&Target, u32)> {
        let ids = old.row_ids();
        let heir =
            self.after.targets.group_holding(ids.start).filter(|new| ids.end <= new.row_ids().end);
        heir.map(|new| (new, (ids.start - new.row_ids().start) as u32))
            .ok_or_else(rows_have_changed)
    }

    /// A file of new columns does not tell which rows of its group have changed.
    fn check_not_updated(&self, row_ids: &RowRanges) -> Result<()> {
        let updates = |commit: &&&PastCommit| {
            commit.snapshot.commit_kind != CommitKind::Compact
                && commit
                    .files
                    .iter()
                    .any(|entry| entry.file.row_ids().is_ok_and(|ids| row_ids.overlaps(ids)))
        };
        self.since
            .commits
            .iter()
            .find(updates)
            .map_or(Ok(()), |commit| Err(rival(commit, "changed the same field group")))
    }

    /// For files of new columns: true if their groups are still there, and otherwise their values go
    /// to the groups that those were joined into.
    fn keeps_or_redoes(&self, files: &[File]) -> Result<bool> {
        let mut heirs = Vec::new();
        for file in files {
            let old = self
                .before
                .targets
                .group_holding(file.row_ids()?.start)
                .ok_or_else(rows_have_changed)?;
            self.check_not_updated(&RowRanges::union_of([old.row_ids()]))?;
            let (new, first) = self.heir_of(old)?;
            let deleted = self
                .after
                .targets
                .deleted(new)?
                .range_cardinality(first..first + old.anchor.row_count as u32);
            if deleted != self.before.targets.deleted(old)?.len() {
                return Err(Error::conflict(
                    "another commit has deleted rows of an updated field group",
                ));
            }
            heirs.push((old, new, first));
        }
        if heirs.iter().all(|(old, new, _)| old.row_ids() == new.row_ids()) {
            return Ok(true);
        }
        for (file, (_, new, first)) in files.iter().zip(heirs) {
            self.redo_columns(file, new, first)?;
        }
        Ok(false)
    }

    fn redo_columns(&self, file: &File, group: &Target, first: u32) -> Result<()> {
        let store = self.since.store;
        let written = file.written_fields(&*store.schema_by_id(file.schema_id)?)?;
        if !file.is_normal()
            || written.partial_columns().next().is_some()
            || file.schema_id != store.schema().id
        {
            return Err(Error::conflict(
                "a compaction has joined an updated field group with others",
            ));
        }
        let mut fields = store.schema().fields.clone();
        fields.retain(|field| written.holds(field.id));
        let places: Arc<[usize]> = store.schema().positions_of(&fields).into();
        let alone = FieldGroup { row_ids: file.row_ids()?, files: vec![file.clone()] };
        let partition = &self.after.targets.bucket_of(group).partition;
        for next in
            BucketFiles::new(store.clone(), partition, 0)?.group_rows(alone, &fields, None, None)
        {
            let (positions, batch) = next?;
            self.edit.rewrite(
                group,
                first,
                &positions,
                &Values { places: places.clone(), batch },
            )?;
        }
        Ok(())
    }
}
