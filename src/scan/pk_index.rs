//! Narrows the splits of a primary-key table to the rows that its indexes give for a filter.
//!
//! An index names its data files, which never change. So it is right for each of them, whatever has
//! become of the others.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use roaring::RoaringTreemap;

use super::split_files::SplitFiles;
use super::{DataSplit, RowSelection, Split};
use crate::error::{Error, ErrorCode, Result};
use crate::format::RowRanges;
use crate::index::global::{self, Probe};
use crate::index::if_usable;
use crate::meta::{IndexManifestEntry, IndexedLevel};
use crate::options::GlobalIndexKind;
use crate::predicate::{Leaf, Predicate, Test};
use crate::store::FileStore;
use crate::version::{PkIndex, Version};

/// Java's limit. Rows that are more scattered than this leave no page to skip.
const MOST_RANGES_PER_FILE: usize = 4096;
/// Reading more than one of so many parts of an index takes longer than testing the column.
const PARTS_PER_INDEX: u64 = 16;
const ALWAYS_WORTH_READING_BYTES: u64 = 256 << 10;
/// A byte of an index can stand for a row, whose number is listed and then put into a bitmap.
const MEMORY_PER_BYTE: u64 = 12;

/// By the name of a data file, the positions that may match. A file that is missing may match anywhere.
type Matches = HashMap<String, RoaringTreemap>;

/// The splits must be of `version`, and no key may have live rows in two of their files.
pub(super) fn narrow(
    store: &FileStore,
    version: &Version,
    filter: &Predicate,
    splits: Vec<Split>,
) -> Result<Vec<Split>> {
    let tested = filter.field_ids();
    let indexes: Vec<_> =
        PkIndex::all(store).flatten().filter(|index| tested.contains(&index.field.id)).collect();
    if indexes.is_empty() || splits.is_empty() || !store.options().global_index.enabled {
        return Ok(splits);
    }
    let entries = version.indexes()?;
    let mut by_bucket = HashMap::<_, Vec<_>>::new();
    for entry in entries.iter().filter(|entry| entry.file.is_pk_index()) {
        by_bucket.entry((&entry.partition, entry.bucket)).or_default().push(entry);
    }
    let buckets =
        splits.chunk_by(|a, b| a.partition() == b.partition() && a.bucket() == b.bucket());
    let narrowed = store.env().map_io(buckets, |splits| {
        let Some(entries) = by_bucket.get(&(splits[0].partition(), splits[0].bucket())) else {
            return Ok(splits.to_vec());
        };
        let files = splits.iter().flat_map(Split::files);
        let planned = files.map(|file| (file.file_name.as_str(), file.row_count)).collect();
        let matches = Search { store, version, indexes: &indexes, entries, planned }.of(filter)?;
        let mut narrowed = Vec::new();
        for split in splits {
            match split {
                Split::Data(data) if data.raw_convertible => {
                    narrowed.extend(select(store, data, &matches)?.into_iter().map(Split::Data));
                }
                _ => narrowed.push(split.clone()),
            }
        }
        Ok(narrowed)
    })?;
    Ok(narrowed.concat())
}

/// As in Java, a split that selects rows has one file. The files that are read whole stay together.
fn select(
    store: &FileStore,
    split: &Arc<DataSplit>,
    matches: &Matches,
) -> Result<Vec<Arc<DataSplit>>> {
    let part = |places: &[usize], ranges: usize| -> Result<DataSplit> {
        let files = split.data.pick(places);
        let bytes = files.files.iter().map(|file| file.memory_size()).sum::<usize>();
        let memory = store.env().reserve(bytes + ranges * 2 * size_of::<u64>())?;
        let data = SplitFiles::from(files).charged_to(Some(memory.into()));
        Ok(DataSplit { data, ..split.with_files(Default::default()) })
    };
    let mut splits = Vec::new();
    let mut whole = Vec::new();
    for (place, file) in split.data.files.iter().enumerate() {
        let rows = matches.get(&file.file_name).filter(|rows| rows.len() < file.row_count);
        match rows.and_then(few_ranges) {
            None => whole.push(place),
            Some(row_ids) if row_ids.is_empty() => {}
            Some(row_ids) => {
                let alone = part(&[place], row_ids.ranges().len())?;
                let selection = Some(RowSelection { row_ids, ranking: None, stray_scores: None });
                splits.push(Arc::new(DataSplit { selection, raw_convertible: false, ..alone }));
            }
        }
    }
    if whole.len() == split.data.files.len() {
        splits.push(split.clone());
    } else if !whole.is_empty() {
        splits.push(Arc::new(part(&whole, 0)?));
    }
    Ok(splits)
}

fn few_ranges(rows: &RoaringTreemap) -> Option<RowRanges> {
    let mut ranges = RowRanges::default();
    for row in rows {
        ranges.push(row..row + 1);
        if ranges.ranges().len() > MOST_RANGES_PER_FILE {
            return None;
        }
    }
    Some(ranges)
}

/// Of one bucket.
struct Search<'a> {
    store: &'a FileStore,
    version: &'a Version,
    indexes: &'a [PkIndex<'a>],
    entries: &'a [&'a IndexManifestEntry],
    /// The data files of the plan, each with its number of rows.
    planned: HashMap<&'a str, u64>,
}

impl Search<'_> {
    fn of(&self, filter: &Predicate) -> Result<Matches> {
        match filter {
            Predicate::Leaf(_) => self.of_all(std::slice::from_ref(filter)),
            Predicate::And(children) => self.of_all(children),
            Predicate::Or(children) => {
                let Some((first, others)) = children.split_first() else {
                    return Ok(Matches::new());
                };
                let mut matches = self.of(first)?;
                for child in others {
                    if matches.is_empty() {
                        break;
                    }
                    let more = self.of(child)?;
                    matches.retain(|name, rows| more.get(name).map(|more| *rows |= more).is_some());
                }
                Ok(matches)
            }
        }
    }

    /// The tests of one column are searched together, since each bound of a range passes much.
    fn of_all(&self, conjuncts: &[Predicate]) -> Result<Matches> {
        let mut matches = Matches::new();
        let mut leaves = Vec::new();
        for conjunct in conjuncts {
            match conjunct {
                Predicate::Leaf(leaf) => leaves.push(&**leaf),
                _ => intersect(&mut matches, self.of(conjunct)?),
            }
        }
        for index in self.indexes {
            let is_answered = |leaf: &&Leaf| {
                leaf.field_id == index.field.id
                    && !leaf.is_nested()
                    && leaf.kind == *index.field.kind()
                    && leaf.kind == *index.key_type
                    && (leaf.test != Test::Null || leaf.matches_null())
            };
            let mut own: Vec<&Leaf> = leaves.iter().copied().filter(is_answered).collect();
            if let Some(is_null) = own.iter().copied().find(|leaf| leaf.matches_null()) {
                own = vec![is_null];
            }
            for entry in self.entries {
                if !own.is_empty() && index.owns(self.version, &entry.file)? {
                    let found = self.in_file(index.options.kind.format(), entry, &own);
                    intersect(&mut matches, self.unless_damaged(entry, found)?);
                }
            }
        }
        Ok(matches)
    }

    /// There is at least one leaf.
    fn in_file(
        &self,
        format: GlobalIndexKind,
        entry: &IndexManifestEntry,
        leaves: &[&Leaf],
    ) -> Result<Matches> {
        let covered = IndexedLevel::of(&entry.file)?.into_ranges();
        let covered: Vec<_> = covered
            .filter(|(name, rows)| {
                self.planned.get(name.as_str()) == Some(&(rows.end - rows.start))
            })
            .collect();
        if covered.is_empty() {
            return Ok(Matches::new());
        }
        let Some(found) = self.rows_in(format, entry, leaves)? else { return Ok(Matches::new()) };
        if found.max().is_some_and(|last| last >= entry.file.row_count) {
            return Err(Error::corrupt("it names a row that its data files do not have"));
        }
        let mut rest = found.iter().peekable();
        let mut matches = Matches::new();
        for (name, range) in covered {
            let rows = std::iter::from_fn(|| rest.next_if(|row| *row < range.end));
            matches.insert(name, rows.filter_map(|row| row.checked_sub(range.start)).collect());
        }
        Ok(matches)
    }

    /// `None` if too many rows match to be worth it, or the scope has no memory to spare.
    fn rows_in(
        &self,
        format: GlobalIndexKind,
        entry: &IndexManifestEntry,
        leaves: &[&Leaf],
    ) -> Result<Option<RoaringTreemap>> {
        let IndexManifestEntry { partition, bucket, file, .. } = entry;
        if let Some(summary) = file.global_index.as_ref().and_then(|it| it.index_meta.as_ref()) {
            for leaf in leaves {
                if !global::may_match(summary, leaf)? {
                    return Ok(Some(RoaringTreemap::new()));
                }
            }
        }
        let allowed = Cell::new((file.file_size / PARTS_PER_INDEX).max(ALWAYS_WORTH_READING_BYTES));
        let memory = RefCell::new(Vec::new());
        let admits = |bytes: u64| {
            let Some(left) = allowed.get().checked_sub(bytes) else { return false };
            allowed.set(left);
            let charge = self.store.env().reserve_spare((bytes * MEMORY_PER_BYTE) as usize);
            charge.map(|charge| memory.borrow_mut().push(charge)).is_some()
        };
        let path = self.store.paths().index_file(partition, *bucket, file)?;
        let input = self.store.io().open(&path, Some(file.file_size))?;
        Probe { leaf: leaves[0], others: &leaves[1..], admits: &admits }.run(format, &input)
    }

    /// A scan does without an index of a later version, and without a damaged one if it may skip files.
    fn unless_damaged(
        &self,
        entry: &IndexManifestEntry,
        found: Result<Matches>,
    ) -> Result<Matches> {
        let may_skip = self.store.options().scan.skipped_files.skips_any();
        match found {
            Err(error)
                if matches!(error.code(), ErrorCode::Corrupt | ErrorCode::NotFound)
                    && !may_skip =>
            {
                Err(error.context(format_args!(
                    "primary-key index {} is damaged; scan with 'global-index.enabled' off, or \
                     compact fully with 'compaction.force-rewrite-all-files'",
                    entry.file.file_name
                )))
            }
            found => Ok(if_usable(self.store.env(), found.map(Some))?.unwrap_or_default()),
        }
    }
}

fn intersect(matches: &mut Matches, other: Matches) {
    for (name, rows) in other {
        matches.entry(name).and_modify(|known| *known &= &rows).or_insert(rows);
    }
}
