//! What a compaction job is asked to do, and in which partitions.

use crate::commit::PartitionSpec;
use crate::error::Result;
use crate::options::SortStrategy;
use crate::predicate::Predicate;
use crate::store::{FileStore, PartitionTime};
use crate::types::BinaryRow;
use crate::version::{Bucket, EntryFilter, Version};

/// What a job is for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Purpose {
    /// Fewer and larger files, or incremental clustering where the table has it.
    #[default]
    Files,
    /// What is left out comes from the table's options.
    Clustering {
        columns: Vec<String>,
        strategy: Option<SortStrategy>,
    },
    /// Without a number, to the table's.
    Rescaling(Option<i32>),
    Deletions,
    Manifests,
    Adoption {
        paths: Vec<String>,
        partition: PartitionSpec,
    },
    Index {
        column: String,
        index_type: String,
    },
}

#[derive(Clone, Default)]
pub(crate) struct CompactSpec {
    pub(crate) purpose: Purpose,
    pub(crate) commit_user: String,
    /// Compact as far as possible, rather than only what the table's options find due.
    pub(crate) full: bool,
    /// On partition columns.
    pub(crate) partition_filter: Option<Predicate>,
}

impl CompactSpec {
    pub(super) fn entry_filter(&self) -> EntryFilter {
        EntryFilter { partition_filter: self.partition_filter.clone(), ..EntryFilter::default() }
    }

    /// Visits the buckets of the job that have files.
    pub(super) fn for_each_bucket(
        &self,
        store: &FileStore,
        version: &Version,
        mut visit: impl FnMut(Bucket) -> Result<()>,
    ) -> Result<()> {
        for bucket in version.buckets(&self.entry_filter()) {
            let bucket = bucket?;
            if !bucket.files.is_empty() && !is_left_to_expire(store, &bucket.partition)? {
                visit(bucket)?;
            }
        }
        Ok(())
    }
}

/// Only a time in the partition's values is sure to stay expired.
pub(super) fn is_left_to_expire(store: &FileStore, partition: &BinaryRow) -> Result<bool> {
    let retention = &store.options().retention.partitions;
    let applies = store.options().compaction.skip_expired_partitions
        && retention.strategy == "values-time"
        && !store.partition_fields().is_empty();
    let Some(lifetime) = retention.lifetime.filter(|_| applies) else { return Ok(false) };
    let time = PartitionTime::new(store)?.of(partition)?;
    let age = time.and_then(|time| (store.env().wall_clock() - time).to_std().ok());
    Ok(age.is_some_and(|age| age > lifetime))
}
