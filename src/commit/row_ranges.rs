//! Data evolution: conflicts between files that cover the same rows.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::changes::{Changes, conflict};
use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::meta::{CommitKind, FileKind, IndexManifestEntry, ManifestEntry, Snapshot};
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::types::system_fields::FIRST_SYSTEM_ID;
use crate::write::VectorUpdate;

/// The added files that name their rows: those of updates and compactions.
pub(super) fn placed_files<'a>(
    store: &FileStore,
    changes: &'a Changes,
) -> impl Iterator<Item = &'a ManifestEntry> {
    let applies = store.options().layout.data_evolution;
    changes.of_kind(FileKind::Add).filter(move |entry| applies && entry.file.first_row_id.is_some())
}

/// The added files that change rows which exist.
pub(super) fn updated_files<'a>(
    store: &FileStore,
    changes: &'a Changes,
) -> impl Iterator<Item = &'a ManifestEntry> {
    placed_files(store, changes).filter(move |_| changes.kind != CommitKind::Compact)
}

/// The normal files whose rows a compaction gives new ids, or drops.
pub(super) fn vacated_files<'a>(store: &FileStore, changes: &'a Changes) -> Vec<&'a ManifestEntry> {
    if !store.options().layout.data_evolution || changes.kind != CommitKind::Compact {
        return Vec::new();
    }
    let kept = row_ids_of(placed_files(store, changes));
    let is_vacated = |entry: &&ManifestEntry| {
        entry.file.is_normal()
            && entry.file.row_ids().is_ok_and(|ids| !ids.is_empty() && !kept.overlaps(ids))
    };
    changes.of_kind(FileKind::Delete).filter(is_vacated).collect()
}

fn row_ids_of<'a>(entries: impl IntoIterator<Item = &'a ManifestEntry>) -> RowRanges {
    RowRanges::union_of(entries.into_iter().filter_map(|entry| entry.file.row_ids().ok()))
}

/// The row ids outside which no file can clash with the changes, if that is known.
pub(super) fn reach(store: &FileStore, changes: &Changes) -> Option<RowRanges> {
    // A compaction's new deletion vectors are those of its own files.
    let stays_within = |index: &IndexManifestEntry| {
        index.kind == FileKind::Delete
            || changes.kind == CommitKind::Compact && index.file.deletion_vectors.is_some()
    };
    if !store.options().layout.data_evolution || !changes.indexes.iter().all(stays_within) {
        return None;
    }
    let ids_of = |entry: &ManifestEntry| entry.file.row_ids().ok().filter(|ids| !ids.is_empty());
    let ranges = changes.files.iter().map(ids_of).collect::<Option<Vec<_>>>()?;
    (!ranges.is_empty()).then(|| RowRanges::union_of(ranges))
}

/// The row ids of the field groups in each partition, in order.
struct Groups<'a>(HashMap<&'a BinaryRow, Vec<Range<u64>>>);

impl<'a> Groups<'a> {
    fn of(files: &'a [ManifestEntry]) -> Result<Self> {
        let mut groups: HashMap<_, Vec<_>> = HashMap::new();
        for entry in files.iter().filter(|e| e.file.is_normal() && e.file.first_row_id.is_some()) {
            groups.entry(&entry.partition).or_default().push(entry.file.row_ids()?);
        }
        for ranges in groups.values_mut() {
            ranges.retain(|ids| !ids.is_empty());
            ranges.sort_unstable_by_key(|ids| (ids.start, ids.end));
            ranges.dedup();
        }
        Ok(Self(groups))
    }

    /// The last group that starts at or before the file.
    fn around(&self, entry: &ManifestEntry) -> Result<Option<&Range<u64>>> {
        let start = entry.file.row_ids()?.start;
        let ranges = self.0.get(&entry.partition).map_or(&[][..], Vec::as_slice);
        Ok(ranges[..ranges.partition_point(|group| group.start <= start)].last())
    }

    /// Whether a normal file has exactly a group's rows, or another file lies within one.
    fn fits(&self, entry: &ManifestEntry) -> Result<bool> {
        let (ids, group) = (entry.file.row_ids()?, self.around(entry)?);
        Ok(group.is_some_and(|group| match entry.file.is_normal() {
            true => *group == ids,
            false => ids.end <= group.end,
        }))
    }
}

/// `live` are the files within reach before the changes.
pub(super) fn check_before(
    store: &FileStore,
    live: &[ManifestEntry],
    changes: &Changes,
) -> Result<()> {
    if placed_files(store, changes).next().is_none() {
        return Ok(());
    }
    let removed: HashMap<_, _> =
        changes.of_kind(FileKind::Delete).map(|e| (e.identity(), e.file.first_row_id)).collect();
    let was_renumbered = |entry: &&ManifestEntry| {
        removed.get(&entry.identity()).is_some_and(|first| *first != entry.file.first_row_id)
    };
    if let Some(entry) = live.iter().find(was_renumbered) {
        return Err(misfit(store, entry, "were renumbered by another commit"));
    }
    if changes.kind == CommitKind::Compact {
        return Ok(());
    }
    let groups = Groups::of(live)?;
    for entry in placed_files(store, changes) {
        if !groups.fits(entry)? {
            return Err(misfit(store, entry, "are not, or no longer, those of one field group"));
        }
    }
    check_written_once(store, changes)?;
    check_vector_updates(store, live, changes)
}

/// The files of one commit get one sequence number, so neither of two would be the newer.
fn check_written_once(store: &FileStore, changes: &Changes) -> Result<()> {
    let mut written = Vec::new();
    for entry in updated_files(store, changes) {
        let ids = entry.file.row_ids()?;
        written.extend(columns_of(store, entry)?.into_iter().map(|id| (id, ids.start, ids.end)));
    }
    written.sort_unstable();
    for (&(column, _, end), &(next_column, start, _)) in written.iter().zip(written.iter().skip(1))
    {
        if column == next_column && start < end {
            return Err(Error::invalid_argument(format_args!(
                "two updates in one commit write the same column of row id {start}; all changes \
                 to a field group's column must go through one update"
            )));
        }
    }
    Ok(())
}

fn check_vector_updates(
    store: &FileStore,
    live: &[ManifestEntry],
    changes: &Changes,
) -> Result<()> {
    let mut updates: HashMap<_, Vec<_>> = HashMap::new();
    for entry in placed_files(store, changes).filter(|entry| entry.file.is_vector_store()) {
        let kind = VectorUpdate::of_file(store, &entry.file)?;
        updates.entry(kind).or_default().push(entry.file.row_ids()?);
    }
    for (update, ranges) in updates {
        let rows = RowRanges::union_of(ranges);
        let mut replaced =
            live.iter().filter(|old| old.file.row_ids().is_ok_and(|ids| rows.overlaps(ids)));
        replaced.try_for_each(|old| update.check_replaces(store, &old.file))?;
    }
    Ok(())
}

/// `live` are the files within reach after the changes.
pub(super) fn check_after(
    store: &FileStore,
    live: &[ManifestEntry],
    changes: &Changes,
) -> Result<()> {
    // A file that stayed behind would show those rows a second time, deleted ones too.
    let vacated = row_ids_of(vacated_files(store, changes));
    let stays =
        |entry: &&ManifestEntry| entry.file.row_ids().is_ok_and(|ids| vacated.overlaps(ids));
    if !vacated.is_empty()
        && let Some(entry) = live.iter().find(stays)
    {
        return Err(misfit(store, entry, "were updated by another commit"));
    }
    if placed_files(store, changes).next().is_none() {
        return Ok(());
    }
    let groups = Groups::of(live)?;
    for (partition, ranges) in &groups.0 {
        if let Some([a, b]) = ranges.windows(2).find(|pair| pair[1].start < pair[0].end) {
            let reason = format_args!("another commit left files for row ids {a:?} and {b:?}");
            return Err(conflict(store, partition, 0, reason));
        }
    }
    for entry in live.iter().filter(|e| !e.file.is_normal() && e.file.first_row_id.is_some()) {
        if !groups.fits(entry)? {
            return Err(misfit(store, entry, "would not lie within one field group"));
        }
    }
    check_vectors_cover_groups(store, live, changes, &groups)?;
    check_blobs_cover_groups(store, live, changes, &groups)
}

/// Java reads a group's vector files only if each write of them has all of its rows. Groups that are
/// joined while one of them is updated would break that, whichever commits first.
fn check_vectors_cover_groups(
    store: &FileStore,
    live: &[ManifestEntry],
    changes: &Changes,
    groups: &Groups<'_>,
) -> Result<()> {
    let is_vectors = |entry: &&ManifestEntry| entry.file.is_vector_store();
    let added: HashSet<_> = placed_files(store, changes).map(|it| &it.file.file_name).collect();
    let (own, others): (Vec<_>, Vec<_>) =
        live.iter().filter(is_vectors).partition(|entry| added.contains(&entry.file.file_name));
    let placed = row_ids_of(placed_files(store, changes));
    let is_joining = changes.kind == CommitKind::Compact && !own.is_empty();
    let mut written: HashMap<_, Vec<&ManifestEntry>> = HashMap::new();
    for entry in if is_joining { others } else { own } {
        if let Some(group) = groups.around(entry)?.filter(|it| placed.overlaps((*it).clone())) {
            let commit = is_joining.then_some(entry.file.max_sequence_number);
            written.entry((group, commit)).or_default().push(entry);
        }
    }
    for ((group, _), files) in written {
        if row_ids_of(files.iter().copied()).gaps_within(group.clone()).next().is_some() {
            return Err(misfit(store, files[0], "would be only a part of their field group"));
        }
    }
    Ok(())
}

/// Java cannot read a group in which a column has blob files for only some of the rows. That comes
/// about when groups are joined while one of them gets its first such file.
fn check_blobs_cover_groups(
    store: &FileStore,
    live: &[ManifestEntry],
    changes: &Changes,
    groups: &Groups<'_>,
) -> Result<()> {
    let added: HashSet<_> =
        placed_files(store, changes).map(|entry| &entry.file.file_name).collect();
    // By group and column: the rows with a blob file, and whether all those files are new.
    let mut covered: HashMap<_, (Vec<_>, bool)> = HashMap::new();
    for entry in live.iter().filter(|e| e.file.is_blob() && e.file.first_row_id.is_some()) {
        let Some(group) = groups.around(entry)? else { continue };
        let (rows, is_new) =
            covered.entry((group, columns_of(store, entry)?)).or_insert((Vec::new(), true));
        rows.push(entry.file.row_ids()?);
        *is_new &= added.contains(&entry.file.file_name);
    }
    // A group that was uneven before is not this commit's fault.
    let normal = |kind| {
        changes
            .of_kind(kind)
            .filter(|e| e.file.is_normal())
            .filter_map(|e| e.file.row_ids().ok())
            .collect::<HashSet<_>>()
    };
    let (removed, written) = (normal(FileKind::Delete), normal(FileKind::Add));
    for ((group, _), (rows, is_new)) in covered {
        let is_to_blame = match changes.kind {
            CommitKind::Compact => written.contains(group) && !removed.contains(group),
            _ => is_new,
        };
        if is_to_blame && RowRanges::union_of(rows).gaps_within(group.clone()).next().is_some() {
            return Err(Error::conflict(format_args!(
                "a BLOB column would have files for only a part of the field group of row ids {group:?}"
            )));
        }
    }
    Ok(())
}

/// An update must not undo what was written to its columns and rows after the snapshot it read.
pub(super) fn check_since_read(
    store: &FileStore,
    base: &Snapshot,
    changes: &Changes,
) -> Result<()> {
    let mut updates = Vec::new();
    for entry in updated_files(store, changes) {
        if let Some(read_at) = changes.read_at.get(&(entry.partition.clone(), entry.bucket)) {
            updates.push((entry.file.row_ids()?, *read_at, columns_of(store, entry)?, entry));
        }
    }
    let Some(since) = updates.iter().map(|(_, read_at, ..)| *read_at).min() else { return Ok(()) };
    if since > base.id {
        return Err(Error::conflict(format_args!(
            "the update read snapshot {since}, which is gone"
        )));
    }
    updates.sort_by_key(|(ids, ..)| ids.start);
    let longest = updates.iter().map(|(ids, ..)| ids.end - ids.start).max().unwrap_or(0);
    for id in (since + 1..=base.id).rev() {
        let Some(snapshot) = store.snapshots().try_get(id)? else {
            return Err(Error::conflict(format_args!(
                "snapshot {id} has expired, so an update of snapshot {since} cannot be checked"
            )));
        };
        if snapshot.commit_kind == CommitKind::Compact {
            continue;
        }
        for manifest in store.manifests().delta_manifests(&snapshot)? {
            for other in store.manifests().read(&manifest)? {
                let Ok(rows) = other.file.row_ids() else { continue };
                let first = updates.partition_point(|(ids, ..)| ids.start + longest <= rows.start);
                let near = updates[first..].iter().take_while(|(ids, ..)| ids.start < rows.end);
                for (ids, read_at, columns, entry) in near {
                    if *read_at < id
                        && rows.start < ids.end
                        && columns_of(store, &other)?.iter().any(|id| columns.contains(id))
                    {
                        let fate = format!("had the same column written by snapshot {id}");
                        return Err(misfit(store, entry, &fate));
                    }
                }
            }
        }
    }
    Ok(())
}

/// Without partition columns, which a file holds only to be routed.
pub(super) fn columns_of(store: &FileStore, entry: &ManifestEntry) -> Result<Vec<i32>> {
    let schema = store.schema_by_id(entry.file.schema_id)?;
    let mut ids = entry.file.written_fields(&schema)?.overwritten_ids(&schema);
    ids.retain(|id| *id < FIRST_SYSTEM_ID && store.partition_fields().iter().all(|k| k.id != *id));
    Ok(ids)
}

fn misfit(store: &FileStore, entry: &ManifestEntry, fate: &str) -> Error {
    let (file, ids) = (&entry.file.file_name, entry.file.row_ids().unwrap_or_default());
    let reason = format_args!("the row ids {ids:?} of file {file} {fate}");
    conflict(store, &entry.partition, entry.bucket, reason)
}
