//! Storing the offsets of real-time writers in the snapshot that holds their rows.

use std::collections::{BTreeMap, BTreeSet};

use twox_hash::XxHash64;

use super::committable::Committable;
use super::job::Job;
use crate::error::{Error, Result, ResultExt};
use crate::io::PutMode;
use crate::meta::{CommitKind, OffsetRange, Offsets, PreparedRange, Snapshot};
use crate::runtime::LogLevel;
use crate::store::FileStore;
use crate::store::realtime::{offsets_since, restate_offsets_hint, stored_offsets};

/// Ranges travel as properties, so that a serialized committable keeps them.
const RANGES_PREFIX: &str = "realtime.progress.";
/// Of a bucket that nothing was ever committed to.
const NO_OFFSET: i64 = -1;

impl Committable {
    pub(crate) fn add_offset_ranges(&mut self, ranges: &[PreparedRange]) -> Result<()> {
        if !ranges.is_empty() {
            let json = serde_json::to_string(ranges).map_err(Error::internal)?;
            // Keyed by content, so that the ranges of several writers can be put together.
            let key = format!("{RANGES_PREFIX}{:016x}", XxHash64::oneshot(0, json.as_bytes()));
            self.properties.insert(key, json);
        }
        Ok(())
    }

    pub(crate) fn has_offset_ranges(&self) -> bool {
        self.properties.keys().any(|key| is_ranges_property(key))
    }

    /// Sorted by bucket and start.
    pub(crate) fn offset_ranges(&self) -> Result<Vec<OffsetRange>> {
        Ok(self.prepared_ranges()?.into_iter().map(|prepared| prepared.range).collect())
    }

    pub(crate) fn prepared_ranges(&self) -> Result<Vec<PreparedRange>> {
        let mut all = Vec::new();
        for (key, json) in self.properties.iter().filter(|(key, _)| is_ranges_property(key)) {
            let ranges = serde_json::from_str::<Vec<PreparedRange>>(json).map_err(Error::corrupt);
            all.extend(ranges.context(|| format!("property '{key}'"))?);
        }
        if all.iter().any(|it| it.range.start < 0 || it.range.start >= it.range.end) {
            return Err(Error::corrupt("a range of real-time offsets is empty or negative"));
        }
        all.sort();
        Ok(all)
    }
}

pub(super) fn is_ranges_property(key: &str) -> bool {
    key.starts_with(RANGES_PREFIX)
}

/// Whether all ranges are committed, so that this is a retry.
pub(super) fn are_committed(store: &FileStore, committable: &Committable) -> Result<bool> {
    let (ranges, latest) = (committable.prepared_ranges()?, store.snapshots().latest()?);
    let stored = stored_offsets(store, latest.as_ref())?;
    let reached = reached_offsets(store, latest.as_ref(), &stored, &ranges)?;
    Ok(ranges.iter().all(|it| reached.0.get(&it.range.bucket_name()) >= Some(&it.range.end)))
}

/// How far the ranges' buckets are committed, even if `base`, which stores `stored`, has forgotten.
/// A bucket is left out if its range may start anywhere.
fn reached_offsets(
    store: &FileStore,
    base: Option<&Snapshot>,
    stored: &Offsets,
    ranges: &[PreparedRange],
) -> Result<Offsets> {
    let (mut reached, mut buckets) = (stored.clone(), BTreeSet::new());
    let mut unknown: BTreeMap<i64, Vec<&PreparedRange>> = BTreeMap::new();
    for prepared in ranges {
        let name = prepared.range.bucket_name();
        if !stored.0.contains_key(&name) && buckets.insert(name) {
            unknown.entry(prepared.after_snapshot).or_default().push(prepared);
        }
    }
    for (after, ranges) in unknown {
        let history = offsets_since(store, after, base)?;
        for PreparedRange { range, awaits_previous, .. } in ranges {
            let name = range.bucket_name();
            let never = (*awaits_previous && history.is_complete).then_some(NO_OFFSET);
            reached.0.extend(history.highest.0.get(&name).copied().or(never).map(|at| (name, at)));
        }
    }
    Ok(reached)
}

/// The path for the new snapshot's property. Unchanged offsets keep their file.
pub(super) fn carry_forward(
    store: &FileStore,
    job: &Job<'_>,
    base: Option<&Snapshot>,
) -> Result<Option<String>> {
    let file = base.and_then(Offsets::file_of);
    let ranges = match job.changes.kind {
        CommitKind::Compact => Vec::new(),
        _ => job.committable.prepared_ranges()?,
    };
    // Our own snapshots have the property if there are offsets.
    let may_be_dropped =
        store.options().realtime.enabled && base.is_some_and(|base| base.parent().is_none());
    let is_settled = if file.is_some() { job.replaced.is_none() } else { !may_be_dropped };
    if ranges.is_empty() && is_settled {
        return Ok(file.map(str::to_owned));
    }
    let stored = stored_offsets(store, base)?;
    let mut offsets = Offsets::default();
    for (name, offset) in &stored.0 {
        if !job.replaced.map_or(Ok(false), |replaced| replaced.contains_named(store, &name.0))? {
            offsets.0.insert(name.clone(), *offset);
        }
    }
    let mut reached = reached_offsets(store, base, &stored, &ranges)?;
    for PreparedRange { range, .. } in ranges {
        offsets.0.insert(range.bucket_name(), range.end);
        let known = reached.0.insert(range.bucket_name(), range.end);
        if let Some(known) = known.filter(|known| *known != range.start) {
            let OffsetRange { partition, bucket, start, end } = range;
            let fault =
                if known > start { "overlap what is committed" } else { "leave a range out" };
            return Err(Error::conflict(format_args!(
                "offsets {start} to {end} of bucket {bucket} in partition {partition:?} {fault}: \
                 the committed offset is {known}"
            )));
        }
    }
    match offsets {
        _ if offsets == stored && file.is_some() => Ok(file.map(str::to_owned)),
        _ if offsets.0.is_empty() => Ok(None),
        _ => offsets.write(store.io(), store.paths().branch_root(), PutMode::Fresh).map(Some),
    }
}

/// The snapshot stands whatever happens here.
pub(super) fn note_published(store: &FileStore, base: Option<&Snapshot>, snapshot: &Snapshot) {
    if Offsets::file_of(snapshot) != base.and_then(Offsets::file_of)
        && let Err(error) =
            restate_offsets_hint(&store.with_io(store.io().uncancellable()), snapshot)
    {
        store.env().log(LogLevel::Warn, "commit", format_args!("left a stale hint: {error}"));
    }
}
