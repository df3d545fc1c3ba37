//! Which partitions an overwrite replaces, and with what.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::changes::Changes;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{CommitKind, FileKind, IndexManifestEntry, ManifestEntry, Snapshot};
use crate::options::BucketMode;
use crate::runtime::LogLevel;
use crate::store::FileStore;
use crate::types::text::parse_value;
use crate::types::{BinaryRow, Datum};
use crate::version::{Bucket, EntryFilter, Version, sorted_sections};
use crate::write::{Retractions, bucket_sharing_a_key, is_in_key_index};

/// Partition columns and their values as text. `partition.default-name` stands for null.
pub(crate) type PartitionSpec = BTreeMap<String, String>;

/// A value for each partition column that a spec names.
type Pattern = Vec<Option<Datum<'static>>>;

#[derive(Clone)]
pub(super) enum Partitions {
    Exactly(HashSet<BinaryRow>),
    Matching(Vec<Pattern>),
}

impl Partitions {
    pub(super) fn matching(store: &FileStore, specs: &[PartitionSpec]) -> Result<Self> {
        if specs.is_empty() {
            return Err(Error::invalid_argument("the list of partitions is empty"));
        }
        let patterns = specs.iter().map(|spec| pattern(store, spec)).collect::<Result<Vec<_>>>()?;
        let whole = |pattern: &Pattern| {
            let values = pattern.iter().cloned().collect::<Option<Vec<_>>>()?;
            Some(BinaryRow::from_values(store.partition_fields(), &values))
        };
        let exact = patterns.iter().map(whole).collect::<Option<HashSet<_>>>();
        Ok(exact.map_or(Self::Matching(patterns), Self::Exactly))
    }

    pub(super) fn check_covers(
        &self,
        store: &FileStore,
        written: &HashSet<BinaryRow>,
    ) -> Result<()> {
        for partition in written {
            if !self.contains(store, partition)? {
                return Err(Error::invalid_argument(format_args!(
                    "rows were written to {}, which is not being overwritten",
                    store.paths().partition_names().directory(partition)?
                )));
            }
        }
        Ok(())
    }

    pub(super) fn contains(&self, store: &FileStore, partition: &BinaryRow) -> Result<bool> {
        let patterns = match self {
            Self::Exactly(partitions) => return Ok(partitions.contains(partition)),
            Self::Matching(patterns) => patterns,
        };
        let values = partition.values(store.partition_fields())?;
        Ok(patterns.iter().any(|pattern| {
            (pattern.iter().zip(&values))
                .all(|(wanted, value)| wanted.as_ref().is_none_or(|wanted| wanted == value))
        }))
    }

    /// For a partition that is known only by the text of its values.
    pub(super) fn contains_named(&self, store: &FileStore, name: &PartitionSpec) -> Result<bool> {
        let Self::Exactly(partitions) = self else {
            return self.contains(store, &partition_named(store, name)?);
        };
        let names = store.paths().partition_names();
        Ok(partitions.iter().any(|own| names.owned_spec(own).is_ok_and(|own| own == *name)))
    }

    /// Where keys move between partitions, a new row's key may live in one that stays. Java's
    /// static overwrite fails then too. Its dynamic one empties that partition.
    pub(super) fn check_keys_stay_unique(
        &self,
        store: &Arc<FileStore>,
        base: &Snapshot,
        changes: &Changes,
    ) -> Result<()> {
        if store.bucket_mode() != BucketMode::CrossPartition || changes.files.is_empty() {
            return Ok(());
        }
        let mut staying = Vec::new();
        for bucket in Version::at(store, base).buckets(&EntryFilter::default()) {
            let bucket = bucket?;
            staying.extend((!self.contains(store, &bucket.partition)?).then_some(bucket));
        }
        if staying.is_empty() {
            return Ok(());
        }
        let new = Bucket::of_entries(changes.of_kind(FileKind::Add));
        staying.retain(|bucket| is_in_key_index(store, bucket));
        let Some((other, _)) = bucket_sharing_a_key(store, &new, &staying, Retractions::Hide)?
        else {
            return Ok(());
        };
        Err(Error::invalid_argument(format_args!(
            "a key of the overwrite lives in {}, which is not being overwritten; delete it there \
             first, or overwrite that partition too",
            store.paths().partition_names().directory(&other)?
        )))
    }

    /// Puts the removal of all that `base` holds in these partitions before `changes`.
    pub(super) fn remove_contents(
        &self,
        store: &FileStore,
        base: &Snapshot,
        changes: &mut Changes,
    ) -> Result<()> {
        let partitions = match self {
            Self::Exactly(partitions) => Some(partitions.clone()),
            Self::Matching(_) => None,
        };
        // Rescaling a postpone table sets a bucket count, and must keep the postponed files.
        let takes_postponed = store.bucket_mode() == BucketMode::Postpone;
        let (mut files, mut indexes) = (Vec::new(), Vec::new());
        for bucket in
            Version::at(store, base).buckets(&EntryFilter { partitions, ..Default::default() })
        {
            let (kind, bucket) = (FileKind::Delete, bucket?);
            if (bucket.number >= 0 || takes_postponed) && self.contains(store, &bucket.partition)? {
                files.extend(bucket.entries(kind));
                let entry = |file| IndexManifestEntry {
                    kind,
                    partition: bucket.partition.clone(),
                    bucket: bucket.number,
                    file,
                };
                indexes.extend(bucket.indexes.iter().cloned().map(entry));
            }
        }
        changes.files.splice(..0, files);
        changes.indexes.splice(..0, indexes);
        Ok(())
    }
}

pub(crate) fn partition_named(store: &FileStore, spec: &PartitionSpec) -> Result<BinaryRow> {
    let values =
        pattern(store, spec)?.into_iter().collect::<Option<Vec<_>>>().ok_or_else(|| {
            let keys = &store.schema().partition_keys;
            Error::invalid_argument(format_args!("a partition needs a value for each of {keys:?}"))
        })?;
    Ok(BinaryRow::from_values(store.partition_fields(), &values))
}

fn pattern(store: &FileStore, spec: &PartitionSpec) -> Result<Pattern> {
    let fields = store.partition_fields();
    let mut pattern = vec![None; fields.len()];
    for (name, text) in spec {
        let Some(index) = fields.iter().position(|field| *field.name == **name) else {
            return Err(Error::invalid_argument(format_args!(
                "'{name}' is not among the partition columns {:?}",
                store.schema().partition_keys
            )));
        };
        pattern[index] = Some(match *text == store.options().metadata.default_partition_name {
            true => Datum::Null,
            false => parse_value(text, fields[index].kind())
                .context(|| format!("partition column '{name}'"))?,
        });
    }
    Ok(pattern)
}

/// Turns new data into an overwrite, and returns what it replaces. A dynamic overwrite without
/// rows replaces nothing.
pub(super) fn prepare(
    store: &FileStore,
    requested: &Partitions,
    data: &mut Changes,
    compaction: &mut Changes,
) -> Result<Option<Partitions>> {
    if !data.changelog.is_empty() || !compaction.changelog.is_empty() {
        store.env().log(LogLevel::Warn, "commit", format_args!("an overwrite has no changelog"));
    }
    for changes in [&mut *data, &mut *compaction] {
        changes.changelog.clear();
        changes.read_at.clear();
        changes.bases.clear();
    }
    data.kind = CommitKind::Overwrite;
    if compaction.is_empty() {
        upgrade(store, &mut data.files)?;
    }
    let written: HashSet<_> = data.files.iter().map(|entry| entry.partition.clone()).collect();
    requested.check_covers(store, &written)?;
    if store.options().commit.dynamic_overwrite && !store.partition_fields().is_empty() {
        return Ok((!written.is_empty()).then_some(Partitions::Exactly(written)));
    }
    Ok(Some(requested.clone()))
}

/// A bucket's files need no merging if they do not overlap, so they go to the top level.
fn upgrade(store: &FileStore, entries: &mut [ManifestEntry]) -> Result<()> {
    let Some(level) = store.options().commit.overwrite_level else { return Ok(()) };
    if !store.has_primary_key() || entries.iter().any(|e| e.file.level > 0 || e.bucket < 0) {
        return Ok(());
    }
    let mut buckets: HashMap<_, Vec<_>> = HashMap::new();
    for entry in entries {
        buckets.entry((entry.partition.clone(), entry.bucket)).or_default().push(&mut entry.file);
    }
    for files in buckets.into_values() {
        let shared: Vec<_> = files.iter().map(|file| Arc::clone(file)).collect();
        if sorted_sections(&shared, store.key_fields())?.iter().all(|runs| runs.len() == 1) {
            files.into_iter().for_each(|file| Arc::make_mut(file).level = level);
        }
    }
    Ok(())
}
