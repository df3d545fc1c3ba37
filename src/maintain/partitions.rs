//! Dropping the partitions that have outlived `partition.expiration-time`.

use std::collections::HashMap;

use super::age::wall_clock_millis_ago;
use crate::commit::TableCommit;
use crate::error::{Error, Result};
use crate::options::Operation;
use crate::runtime::LogLevel;
use crate::store::{FileStore, PartitionTime};
use crate::version::{EntryFilter, Version};

pub(super) enum Strategy<'a> {
    ValuesTime(PartitionTime<'a>),
    UpdateTime,
}

impl<'a> Strategy<'a> {
    pub(super) fn new(store: &'a FileStore) -> Result<Self> {
        match store.options().retention.partitions.strategy.as_str() {
            "values-time" => PartitionTime::new(store).map(Self::ValuesTime),
            "update-time" => Ok(Self::UpdateTime),
            other => Err(Error::unsupported(format_args!(
                "option 'partition.expiration-strategy' is '{other}'; only values-time and \
                 update-time are supported"
            ))),
        }
    }
}

/// Returns the dropped partitions' directories, as in `dt=2024-01-01/hour=3`.
pub(crate) fn expire_partitions(
    store: &FileStore,
    commit: &mut TableCommit,
    identifier: i64,
) -> Result<Vec<String>> {
    store.check(Operation::Upkeep)?;
    let options = &store.options().retention.partitions;
    let Some(lifetime) = options.lifetime.filter(|_| !store.partition_fields().is_empty()) else {
        return Err(Error::invalid_argument(
            "expiring partitions takes a partitioned table and 'partition.expiration-time'",
        ));
    };
    let strategy = Strategy::new(store)?;

    let mut last_updates = HashMap::new();
    for bucket in Version::latest(store)?.buckets(&EntryFilter::default()) {
        let bucket = bucket?;
        if let Some(created) =
            bucket.files.iter().map(|file| file.creation_time.unwrap_or(i64::MAX)).max()
        {
            let last = last_updates.entry(bucket.partition).or_insert(created);
            *last = created.max(*last);
        }
    }

    let mut dated = Vec::new();
    for (partition, last_update) in last_updates {
        let name = store.paths().partition_names().directory(&partition)?;
        let time = match &strategy {
            Strategy::UpdateTime => Some(last_update),
            Strategy::ValuesTime(times) => {
                times.of(&partition)?.map(|time| time.and_utc().timestamp_millis())
            }
        };
        match time {
            Some(time) => dated.push((time, name, partition)),
            None => {
                let note = format_args!("partition {name} is not a time, so it never expires");
                store.env().log(LogLevel::Warn, "maintain", note);
            }
        }
    }
    let mut cutoff = wall_clock_millis_ago(store.env(), lifetime);
    if options.retains_latest
        && let Some(newest) = dated.iter().map(|(time, ..)| *time).max()
    {
        cutoff = cutoff.min(newest);
    }
    let mut expired: Vec<_> = dated.into_iter().filter(|(time, ..)| *time < cutoff).collect();
    expired.sort_unstable();
    expired.truncate(options.max_count);
    for batch in expired.chunks(options.batch_size.unwrap_or(usize::MAX)) {
        commit.drop_partitions(identifier, batch.iter().map(|(.., row)| row.clone()).collect())?;
    }
    Ok(expired.into_iter().map(|(_, name, _)| name).collect())
}
