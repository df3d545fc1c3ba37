//! Narrows a scan to the row ids that a snapshot's global indexes give for its filter.

use std::ops::Range;

use roaring::RoaringTreemap;

use super::EntryFilter;
use crate::error::{Result, ResultExt};
use crate::format::RowRanges;
use crate::index::global;
use crate::meta::{GlobalIndexMeta, IndexManifestEntry, ManifestEntry, Snapshot};
use crate::options::GlobalIndexKind;
use crate::predicate::{Leaf, Predicate, Test};
use crate::store::FileStore;

const ALL_ROW_IDS: Range<u64> = 0..1 << 63;

type Index<'a> = (&'a IndexManifestEntry, &'a GlobalIndexMeta);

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
        if let Some(meta) =
            entry.file.global_index.as_ref().filter(|meta| tested.contains(&meta.index_field_id))
            && partitions.keeps_partition(&entry.partition, store.partition_fields())?
        {
            indexes.push((entry, meta));
        }
    }
    evaluate(store, &indexes, filter)
}

fn evaluate(
    store: &FileStore,
    indexes: &[Index<'_>],
    filter: &Predicate,
) -> Result<Option<RowRanges>> {
    let of_each = |children: &[Predicate]| {
        children.iter().map(|child| evaluate(store, indexes, child)).collect::<Result<Vec<_>>>()
    };
    let common =
        |all: Vec<Option<RowRanges>>| all.into_iter().flatten().reduce(|a, b| a.intersect(&b));
    Ok(match filter {
        Predicate::Leaf(leaf) => {
            let by_kind =
                GlobalIndexKind::ALL.into_iter().map(|kind| search(store, indexes, kind, leaf));
            common(by_kind.collect::<Result<_>>()?)
        }
        Predicate::And(children) => common(of_each(children)?),
        Predicate::Or(children) => (of_each(children)?.into_iter().collect::<Option<Vec<_>>>())
            .map(|all| {
                RowRanges::union_of(all.iter().flat_map(|ids| ids.ranges().iter().cloned()))
            }),
    })
}

fn search(
    store: &FileStore,
    indexes: &[Index<'_>],
    kind: GlobalIndexKind,
    leaf: &Leaf,
) -> Result<Option<RowRanges>> {
    let options = &store.options().global_index;
    let is_stored_type =
        store.schema().field_by_id(leaf.field_id).is_some_and(|field| *field.kind() == leaf.kind);
    let serves = |(entry, meta): &&Index<'_>| {
        meta.index_field_id == leaf.field_id && entry.file.index_type == kind.name()
    };
    let indexes: Vec<&Index<'_>> = indexes.iter().filter(serves).collect();
    if indexes.is_empty()
        || leaf.is_nested()
        || !is_stored_type
        || !global::is_indexable(&leaf.kind)
    {
        return Ok(None);
    }
    let mut candidates = Vec::new();
    for (entry, meta) in &indexes {
        let may_match =
            meta.index_meta.as_ref().map_or(Ok(true), |summary| global::may_match(summary, leaf));
        if may_match.context(|| &entry.file.file_name)? {
            candidates.push((*entry, meta.row_ids()));
        }
    }
    let walks_keys = match &leaf.test {
        Test::Null | Test::In(_) => false,
        Test::Below(_) | Test::AtMost(_) => true,
        Test::Like(_) if leaf.negated => return Ok(None),
        Test::Like(pattern) => !pattern.is_prefix_test(),
    };
    let bytes: u64 = candidates.iter().map(|(entry, _)| entry.file.file_size).sum();
    if walks_keys && bytes > options.of(kind).scan_limit_bytes {
        return Ok(None);
    }
    let mut found = store.env().map_io(candidates, |(entry, row_ids)| {
        let path = store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?;
        let rows =
            global::search(kind, &store.io().open(&path, Some(entry.file.file_size))?, leaf)?;
        Ok(absolute(&rows, row_ids))
    })?;
    if options.scans_unindexed_rows {
        let covered = RowRanges::union_of(indexes.iter().map(|(_, meta)| meta.row_ids()));
        found.push(covered.gaps_within(ALL_ROW_IDS).collect());
    }
    Ok(Some(RowRanges::union_of(found.iter().flat_map(|ids| ids.ranges().iter().cloned()))))
}

fn absolute(rows: &RoaringTreemap, row_ids: Range<u64>) -> RowRanges {
    let ids = rows.iter().map(|row| row_ids.start.saturating_add(row));
    ids.take_while(|id| *id < row_ids.end).map(|id| id..id + 1).collect()
}

/// Whether one of the files wrote the indexed column, in the index's rows, after it was built.
pub(crate) fn outdates_index(
    store: &FileStore,
    index: &GlobalIndexMeta,
    files: &[ManifestEntry],
) -> Result<bool> {
    let Some(built_at) = index.built_at() else { return Ok(false) };
    let indexed = index.row_ids();
    for file in
        files.iter().map(|entry| &entry.file).filter(|file| file.max_sequence_number > built_at)
    {
        let (rows, schema) = (file.row_ids()?, store.schema_by_id(file.schema_id)?);
        if rows.start < indexed.end
            && indexed.start < rows.end
            && file.written_fields(&schema)?.into_ids(&schema).contains(&index.index_field_id)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
