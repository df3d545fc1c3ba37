//! Storing the offsets of real-time writers in the snapshot that holds their rows.

use super::Committable;
use super::attempt::Job;
use crate::error::{Error, Result, ResultExt};
use crate::io::PutMode;
use crate::meta::{CommitKind, OffsetRange, Offsets, Snapshot};
use crate::store::FileStore;
use crate::store::realtime::stored_offsets;

/// Ranges travel as properties, so that a serialized committable keeps them.
const RANGES_PREFIX: &str = "realtime.progress.";

impl Committable {
    pub(crate) fn add_offset_ranges(&mut self, ranges: &[OffsetRange]) -> Result<()> {
        if !ranges.is_empty() {
            let json = serde_json::to_string(ranges).map_err(Error::internal)?;
            self.properties.insert(format!("{RANGES_PREFIX}{}", uuid::Uuid::new_v4()), json);
        }
        Ok(())
    }

    pub(crate) fn has_offset_ranges(&self) -> bool {
        self.properties.keys().any(|key| is_ranges_property(key))
    }

    /// Sorted by bucket and start.
    pub(crate) fn offset_ranges(&self) -> Result<Vec<OffsetRange>> {
        let mut all = Vec::new();
        for (key, json) in self.properties.iter().filter(|(key, _)| is_ranges_property(key)) {
            let ranges = serde_json::from_str::<Vec<OffsetRange>>(json).map_err(Error::corrupt);
            all.extend(ranges.context(|| format!("property '{key}'"))?);
        }
        if all.iter().any(|range| range.start < 0 || range.start >= range.end) {
            return Err(Error::corrupt("a range of real-time offsets is empty or negative"));
        }
        all.sort();
        Ok(all)
    }
}

pub(super) fn is_ranges_property(key: &str) -> bool {
    key.starts_with(RANGES_PREFIX)
}

/// Whether the latest snapshot covers all ranges, so that this is a retry.
pub(super) fn are_committed(store: &FileStore, committable: &Committable) -> Result<bool> {
    let ranges = committable.offset_ranges()?;
    let stored = stored_offsets(store, store.snapshots().latest()?.as_ref())?;
    Ok(ranges.iter().all(|range| stored.0.get(&range.bucket_name()) >= Some(&range.end)))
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
        _ => job.committable.offset_ranges()?,
    };
    if ranges.is_empty() && (file.is_none() || job.replaced.is_none()) {
        return Ok(file.map(str::to_owned));
    }
    let stored = stored_offsets(store, base)?;
    let mut offsets = Offsets::default();
    for (name, offset) in &stored.0 {
        if !job.replaced.map_or(Ok(false), |replaced| replaced.contains_named(store, &name.0))? {
            offsets.0.insert(name.clone(), *offset);
        }
    }
    for range in ranges {
        let known = offsets.0.insert(range.bucket_name(), range.end);
        if let Some(known) = known.filter(|known| *known != range.start) {
            let OffsetRange { partition, bucket, start, end } = range;
            let fault =
                if known > start { "overlap what is committed" } else { "leave a range out" };
            return Err(Error::conflict(format_args!(
                "offsets {start} to {end} of bucket {bucket} in partition {partition:?} {fault}: \
                 the stored offset is {known}"
            )));
        }
    }
    match offsets {
        _ if offsets == stored => Ok(file.map(str::to_owned)),
        _ if offsets.0.is_empty() => Ok(None),
        _ => offsets.write(store.io(), store.paths().branch_root(), PutMode::Fresh).map(Some),
    }
}
