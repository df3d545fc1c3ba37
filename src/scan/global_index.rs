//! Narrows a scan to the row ids that a snapshot's global indexes give for its filter.

use std::ops::Range;

use roaring::RoaringTreemap;

use crate::error::{Result, ResultExt};
use crate::format::RowRanges;
use crate::index::global::{self, Answers};
use crate::index::if_usable;
use crate::meta::{GlobalIndexMeta, IndexManifestEntry, Snapshot};
use crate::options::GlobalIndexKind;
use crate::predicate::{Leaf, Predicate, Test};

use crate::store::FileStore;
use crate::version::{EntryFilter, File, Version};

const ALL_ROW_IDS: Range<u64> = 0..1 << 63;

struct Index<'a> {
    entry: &'a IndexManifestEntry,
    meta: &'a GlobalIndexMeta,
    is_stale: bool,
}

/// `None` if the indexes say nothing about the filter.
pub(super) fn indexed_row_ids(
    store: &FileStore,
    snapshot: &Snapshot,
    partitions: &EntryFilter,
    filter: &Predicate,
) -> Result<Option<RowRanges>> {
    if !store.options().global_index.enabled {
        return Ok(None);
    }
    let (entries, tested) = (store.manifests().index_entries(snapshot)?, filter.field_ids());
    let mut indexes = Vec::new();
    for entry in entries.iter() {
        if let Some(meta) = &entry.file.global_index
            && !matches!(
                Answers::of(&entry.file.index_type),
                Some(Answers::Vectors | Answers::Text)
            )
            && tested.iter().any(|id| meta.holds(*id))
            && partitions.keeps_partition(&entry.partition, store.partition_fields())?
        {
            indexes.push(Index { entry, meta, is_stale: false });
        }
    }
    let version = Version::at(store, snapshot);
    let (files, mut stale) =
        (later_files(store, &version, partitions, &indexes)?, version.stale_indexes());
    for index in &mut indexes {
        index.is_stale = stale.is_stale(&index.entry.file, &files)?;
    }
    evaluate(store, &indexes, filter)
}

/// The files that may have changed indexed rows. The `fast` mode takes it on trust that none has.
fn later_files(
    store: &FileStore,
    version: &Version,
    partitions: &EntryFilter,
    indexes: &[Index<'_>],
) -> Result<Vec<File>> {
    let mut files = Vec::new();
    let oldest = indexes.iter().map(|index| index.meta.built_at().unwrap_or(-1)).min();
    // The commit of a build checks all that came before it.
    let oldest = oldest.filter(|built_at| built_at.saturating_add(1) < version.id());
    if let Some(built_at) = oldest.filter(|_| store.options().global_index.scans_unindexed_rows) {
        let indexed = RowRanges::union_of(indexes.iter().map(|index| index.meta.row_ids()));
        version.for_each_piece(partitions, Some(&indexed), |piece| {
            files
                .extend(piece.files.into_iter().filter(|file| file.max_sequence_number > built_at));
            Ok(())
        })?;
    }
    Ok(files)
}

fn evaluate(
    store: &FileStore,
    indexes: &[Index<'_>],
    filter: &Predicate,
) -> Result<Option<RowRanges>> {
    let of_each = |children: &[Predicate]| {
        children.iter().map(|child| evaluate(store, indexes, child)).collect::<Result<Vec<_>>>()
    };
    Ok(match filter {
        Predicate::Leaf(leaf) => if_usable(store.env(), search(store, indexes, leaf))?,
        Predicate::And(children) => {
            of_each(children)?.into_iter().flatten().reduce(|a, b| a.intersect(&b))
        }
        Predicate::Or(children) => (of_each(children)?.into_iter().collect::<Option<Vec<_>>>())
            .map(|all| {
                RowRanges::union_of(all.iter().flat_map(|ids| ids.ranges().iter().cloned()))
            }),
    })
}

/// A column's indexes may each cover other rows, so all of them must answer, as in Java.
fn search(store: &FileStore, indexes: &[Index<'_>], leaf: &Leaf) -> Result<Option<RowRanges>> {
    let options = &store.options().global_index;
    let field = store.schema().field_by_id(leaf.field_id);
    let field = field.filter(|field| *field.kind() == leaf.kind && !leaf.is_nested());
    let Some(field) = field.filter(|_| global::is_indexable(&leaf.kind)) else { return Ok(None) };
    let walks_keys = match &leaf.test {
        Test::Null | Test::In(_) => false,
        Test::Below(_) | Test::AtMost(_) => true,
        Test::Any(_) => return Ok(None),
        Test::Like(_) if leaf.negated => return Ok(None),
        Test::Like(pattern) => !pattern.is_prefix_test(),
    };
    let (stale, indexes): (Vec<_>, Vec<_>) =
        indexes.iter().filter(|index| index.meta.holds(field.id)).partition(|index| index.is_stale);
    if indexes.is_empty() {
        return Ok(None);
    }
    let mut candidates = Vec::new();
    for Index { entry, meta, .. } in &indexes {
        let kind = Answers::of(&entry.file.index_type);
        // The keys of an index of several columns are tuples.
        let is_of_one_column = meta.extra_field_ids.iter().flatten().next().is_none();
        let Some(Answers::Filters(kind)) = kind.filter(|_| is_of_one_column) else {
            return Ok(None);
        };
        let may_match =
            meta.index_meta.as_ref().map_or(Ok(true), |summary| global::may_match(summary, leaf));
        if may_match.context(|| &entry.file.file_name)? {
            candidates.push((kind, *entry, meta.row_ids()));
        }
    }
    let is_too_large = |kind: GlobalIndexKind| {
        let files = candidates.iter().filter(|(of, ..)| *of == kind);
        let bytes = files.fold(0, |sum, (_, entry, _)| entry.file.file_size.saturating_add(sum));
        bytes > options.of(kind).scan_limit_bytes
    };
    if walks_keys && GlobalIndexKind::ALL.into_iter().any(is_too_large) {
        return Ok(None);
    }
    let mut found = store.env().map_io(candidates, |(kind, entry, row_ids)| {
        let path = store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?;
        let rows =
            global::search(kind, &store.io().open(&path, Some(entry.file.file_size))?, leaf)?;
        Ok(absolute(&rows, row_ids))
    })?;
    if options.scans_unindexed_rows || !stale.is_empty() {
        let covered = RowRanges::union_of(indexes.iter().map(|index| index.meta.row_ids()));
        found.push(covered.gaps_within(ALL_ROW_IDS).collect());
    }
    Ok(Some(RowRanges::union_of(found.iter().flat_map(|ids| ids.ranges().iter().cloned()))))
}

fn absolute(rows: &RoaringTreemap, row_ids: Range<u64>) -> RowRanges {
    let ids = rows.iter().map(|row| row_ids.start.saturating_add(row));
    ids.take_while(|id| *id < row_ids.end).map(|id| id..id + 1).collect()
}
