//! The versions of a key merge in the order of their commits.
//!
//! A writer numbers its rows after all that it has seen, but others may commit before it does.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::changes::{Changes, conflict};
use super::history::is_news;
use super::past::Past;
use crate::error::{Error, Result};
use crate::merge::{Aligned, Cascade, KeyValueBatch, Merger, run_of};
use crate::meta::{Address, Author, CommitKind, FileKind, ManifestEntry, Stamp};
use crate::options::Tuning;
use crate::read::BucketFiles;
use crate::store::{Change, FileStore};
use crate::types::{DataField, RowKind};
use crate::version::{Bucket, EntryFilter, File, KeyOrder, runs_oldest_first};
use crate::write::{DataFileWriter, FileRole, remove_data_file};

/// Copies of new files, numbered after the rows that beat them to the table. Dropping it deletes them.
pub(super) struct Renumbered<'a> {
    store: &'a FileStore,
    /// Each with its original.
    copies: Vec<(ManifestEntry, File)>,
}

impl<'a> Renumbered<'a> {
    pub(super) fn nothing(store: &'a FileStore) -> Self {
        Self { store, copies: Vec::new() }
    }

    /// Puts copies in place of the files of each bucket in which a row would lose to an earlier commit's.
    pub(super) fn put_last(
        &mut self,
        store: &Arc<FileStore>,
        past: &mut Past,
        changes: &mut Cow<'_, Changes>,
    ) -> Result<()> {
        let applies = store.has_primary_key()
            && changes.kind == CommitKind::Append
            && !store.options().commit.sequence_is_snapshot_id;
        let Some(since) = changes
            .bases
            .values()
            .copied()
            .min()
            .filter(|since| applies && *since < past.base.id())
        else {
            return Ok(());
        };
        let is_covered = past.reach(since)?;
        let added = highest_numbers(past.after(since).flat_map(|commit| &commit.files));
        let mut racing = HashMap::new();
        for bucket in changes.buckets(FileKind::Add) {
            let is_ours = bucket.number >= 0
                && bucket.files.iter().all(|file| Stamp::of(&file.file_name).is_some());
            if is_ours
                && (!is_covered
                    || added.get(&bucket.address()) >= Some(&lowest_number(&bucket.files)))
            {
                racing.insert(bucket.address(), bucket);
            }
        }
        if racing.is_empty() {
            return Ok(());
        }
        for stored in past.base.buckets(&EntryFilter::of_partitions(
            racing.keys().map(|(partition, _)| partition.clone()),
        )) {
            let stored = stored?;
            let Some(new) = racing.get(&stored.address()) else { continue };
            let lowest = lowest_number(&new.files);
            let rivals: Vec<_> = stored
                .files
                .iter()
                .filter(|file| file.max_sequence_number >= lowest)
                .cloned()
                .collect();
            if precedes(store, new, &new.files, &rivals, |rows, ours, theirs| {
                rows.sequence[ours] <= rows.sequence[theirs]
            })? {
                let shift = highest_number(&rivals).saturating_sub(lowest).saturating_add(1);
                for entry in new.entries(FileKind::Add) {
                    self.copies.push((
                        ManifestEntry {
                            file: copy_shifted(store, &entry, shift)?,
                            ..entry.clone()
                        },
                        entry.file,
                    ));
                }
            }
        }
        let copies: HashMap<_, _> =
            self.copies.iter().map(|(copy, original)| (&original.file_name, &copy.file)).collect();
        for entry in changes.to_mut().files.iter_mut() {
            if let Some(copy) = copies.get(&entry.file.file_name) {
                entry.file = Arc::clone(copy);
            }
        }
        Ok(())
    }

    /// CONFLICT if the compaction, which has the old numbers, is of one of these buckets.
    pub(super) fn check_spares(&self, compaction: &Changes) -> Result<()> {
        let compacted: HashSet<_> =
            compaction.files.iter().map(|entry| (&entry.partition, entry.bucket)).collect();
        match self
            .copies
            .iter()
            .find(|(copy, _)| compacted.contains(&(&copy.partition, copy.bucket)))
        {
            Some((copy, _)) => Err(conflict(
                self.store,
                &copy.partition,
                copy.bucket,
                "another commit wrote the same keys",
            )),
            None => Ok(()),
        }
    }

    /// A snapshot has, or may have, the copies.
    pub(super) fn keep(mut self, is_published: bool) {
        for (copy, original) in self.copies.drain(..).filter(|_| is_published) {
            remove_data_file(self.store, &copy.partition, copy.bucket, &original);
        }
    }
}

impl Drop for Renumbered<'_> {
    fn drop(&mut self) {
        self.copies.iter().for_each(|(copy, _)| {
            remove_data_file(self.store, &copy.partition, copy.bucket, &copy.file)
        });
    }
}

/// A compaction must not change what becomes of the versions that it left out, as it does when it
/// drops the retraction of one or merges around one. `after` are the live files after it.
pub(super) fn check_compaction(
    store: &Arc<FileStore>,
    past: &mut Past,
    changes: &Changes,
    after: &[ManifestEntry],
    authors: &HashSet<Author>,
) -> Result<()> {
    if !store.has_primary_key() || changes.kind != CommitKind::Compact {
        return Ok(());
    }
    let layout = &store.options().layout;
    let by_number = layout.sequence_fields.is_empty();
    // A sequence field admits late versions at any time, so only retractions can be protected.
    let all_order_matters =
        by_number && (layout.needs_lookup() || !Merger::chooses_rows(store.options()));
    let since = changes.bases.values().copied().min().unwrap_or(past.base.id());
    past.reach(since)?;
    let by_address = |buckets: Vec<Bucket>| {
        buckets
            .into_iter()
            .map(|bucket| (bucket.address(), bucket.files))
            .collect::<HashMap<_, _>>()
    };
    let (outputs, live) =
        (by_address(changes.buckets(FileKind::Add)), by_address(Bucket::of_entries(after)));
    let news = past.after(since).flat_map(|commit| {
        commit.files.iter().filter(move |entry| is_news(changes, commit, entry))
    });
    let news: HashSet<_> = news.map(|entry| &entry.file.file_name).collect();
    for mut inputs in
        changes.buckets(FileKind::Delete).into_iter().filter(|bucket| bucket.number >= 0)
    {
        let outputs = outputs.get(&inputs.address()).map_or(&[][..], Vec::as_slice);
        let made: HashSet<_> = outputs.iter().map(|file| &file.file_name).collect();
        // Without lookups, a file that only changes its level keeps its numbers and all its rows.
        inputs.files.retain(|file| {
            (all_order_matters || store.may_hold_retractions(file))
                && (layout.needs_lookup() || !made.contains(&file.file_name))
        });
        let top = if layout.needs_lookup() {
            0
        } else {
            outputs.iter().map(|file| file.level).max().unwrap_or(i32::MAX)
        };
        let highest = highest_number(&inputs.files);
        let was_unknown = |file: &&File| {
            !made.contains(&file.file_name)
                && (file.level <= top || !layout.needs_lookup() && news.contains(&file.file_name))
        };
        let left_out = live.get(&inputs.address()).into_iter().flatten().filter(was_unknown);
        // What its own writer has added since it began counts as having come after it.
        let is_own =
            |file: &File| Author::of(&file.file_name).is_some_and(|it| authors.contains(&it));
        // A merge within level 0 keeps its retractions, and so may lie on top of any older file.
        let stays_in_level_0 = top == 0 && !layout.needs_lookup();
        let lowest = lowest_number(&inputs.files);
        let left_out: Vec<_> = left_out
            .filter(|file| !stays_in_level_0 || file.max_sequence_number >= lowest)
            .filter(|file| file.min_sequence_number <= highest || !by_number && !is_own(file))
            .cloned()
            .collect();
        if precedes(store, &inputs, &left_out, &inputs.files, |rows, _, input| {
            all_order_matters || RowKind::is_retraction(rows.kinds[input])
        })? {
            return Err(conflict(
                store,
                &inputs.partition,
                inputs.number,
                "another commit added earlier versions of the compacted keys",
            ));
        }
    }
    Ok(())
}

/// Whether, for some key, a version in `first` merges before one in `second` and the pair `counts`.
fn precedes(
    store: &Arc<FileStore>,
    bucket: &Bucket,
    first: &[File],
    second: &[File],
    counts: impl Fn(&KeyValueBatch, usize, usize) -> bool,
) -> Result<bool> {
    let key_fields = store.key_fields();
    let (first, second) =
        (overlapping(first, second, key_fields)?, overlapping(second, first, key_fields)?);
    if first.is_empty() {
        return Ok(false);
    }
    let merger = Arc::new(Merger::new(store.schema(), store.options(), key_fields)?);
    let (reader, roles) =
        (BucketFiles::new(store.clone(), &bucket.partition, bucket.number)?, merger.roles());
    let cascade =
        Cascade { keeps_losers: true, ..Cascade::new(store.env(), &store.options().read, &merger) };
    let reader = reader.among(first.len() + second.len());
    let open = |run: Vec<File>| {
        let (reader, fields) = (reader.clone(), merger.fields().to_vec());
        let batches = run.into_iter().flat_map(move |file| reader.key_values(&file, &fields, None));
        run_of(Box::new(batches.map(|next| Ok(next?.1))), roles)
    };
    let runs_of = |files: Vec<&File>| {
        cascade.reduce(runs_oldest_first(files, key_fields)?.into_iter().map(open).collect())
    };
    let mut runs = runs_of(first)?;
    let first_runs = runs.len();
    runs.extend(runs_of(second)?);
    for aligned in merger.align(store.env(), runs) {
        let Aligned { batch, stream_ends, mut versions } = aligned?;
        merger.sort_versions(&roles.heads_of(&batch), &mut versions)?;
        let is_first = |row: u32| row < stream_ends[first_runs - 1];
        let has_pair = |rows: &[u32]| {
            let mut rest = rows.iter().copied().skip_while(|row| !is_first(*row));
            rest.next().is_some_and(|early| {
                rest.any(|late| !is_first(late) && counts(&batch, early as usize, late as usize))
            })
        };
        if versions.groups().any(has_pair) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Those of `files` whose range of keys meets that of one of the `others`.
fn overlapping<'f>(
    files: &'f [File],
    others: &[File],
    key_fields: &[DataField],
) -> Result<Vec<&'f File>> {
    fn range<'k>(file: &'k File, key_fields: &[DataField]) -> Result<(KeyOrder<'k>, KeyOrder<'k>)> {
        Ok((KeyOrder::new(&file.min_key, key_fields)?, KeyOrder::new(&file.max_key, key_fields)?))
    }
    let mut others =
        others.iter().map(|file| range(file, key_fields)).collect::<Result<Vec<_>>>()?;
    others.sort_unstable();
    // Each then ends where the furthest so far does.
    for place in 1..others.len() {
        others[place].1 = others[place].1.clone().max(others[place - 1].1.clone());
    }
    let mut found = Vec::new();
    for file in files {
        let (min, max) = range(file, key_fields)?;
        let begun = &others[..others.partition_point(|(start, _)| *start <= max)];
        found.extend(begun.last().is_some_and(|(_, end)| *end >= min).then_some(file));
    }
    Ok(found)
}

fn copy_shifted(store: &Arc<FileStore>, entry: &ManifestEntry, shift: i64) -> Result<File> {
    let ManifestEntry { partition, bucket, file, .. } = entry;
    let store = store
        .at_schema(store.schema_by_id(file.schema_id)?)?
        .with(Change::Tuning(Tuning::UnlimitedFiles));
    let mut output = DataFileWriter::new(&store, partition, *bucket, FileRole::Appended)?
        .copying(&file.file_name);
    for next in BucketFiles::new(store.clone(), partition, *bucket)?.key_values(
        file,
        &store.schema().fields,
        None,
    ) {
        let rows = next?.1;
        let sequence = rows.sequence.iter().map(|number| number.saturating_add(shift)).collect();
        output.write_key_values(&KeyValueBatch { sequence, ..rows })?;
    }
    output
        .finish()?
        .pop()
        .ok_or_else(|| Error::corrupt(format_args!("{} has no rows", file.file_name)))
}

fn highest_numbers<'e>(entries: impl Iterator<Item = &'e ManifestEntry>) -> HashMap<Address, i64> {
    let added = Bucket::of_entries(entries.filter(|entry| entry.kind == FileKind::Add));
    added.iter().map(|bucket| (bucket.address(), highest_number(&bucket.files))).collect()
}

fn lowest_number(files: &[File]) -> i64 {
    files.iter().map(|file| file.min_sequence_number).fold(i64::MAX, i64::min)
}

fn highest_number(files: &[File]) -> i64 {
    files.iter().map(|file| file.max_sequence_number).fold(i64::MIN, i64::max)
}
