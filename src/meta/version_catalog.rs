//! A catalog that keeps a table's history itself, in place of the files under the table.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{FileKind, ManifestEntry, PartitionNames, Snapshot};
use crate::error::{ErrorCode, Result};
use crate::runtime::Env;

/// Every call is about one branch, and goes through a [`Keeper`].
pub(crate) trait VersionCatalog: Send + Sync {
    fn latest_snapshot(&self, env: &Env, branch: &str) -> Result<Option<Snapshot>>;

    /// The earliest, without an id.
    fn snapshot(&self, env: &Env, branch: &str, id: Option<i64>) -> Result<Option<Snapshot>>;

    /// Asks once. False if another commit came first, and COMMIT_UNKNOWN without a clear answer.
    fn commit(
        &self,
        env: &Env,
        branch: &str,
        base_uuid: Option<&str>,
        snapshot: &Snapshot,
        statistics: &[PartitionStatistics],
    ) -> Result<bool>;

    fn roll_back(&self, env: &Env, branch: &str, target: RollbackTarget<'_>) -> Result<()>;

    fn create_tag(
        &self,
        env: &Env,
        branch: &str,
        name: &str,
        snapshot_id: Option<i64>,
        lifetime: Option<Duration>,
    ) -> Result<()>;

    fn delete_tag(&self, env: &Env, branch: &str, name: &str) -> Result<()>;

    fn tag_names(&self, env: &Env, branch: &str) -> Result<Vec<String>>;

    fn tagged_snapshot(&self, env: &Env, branch: &str, name: &str) -> Result<Snapshot>;

    fn branch_names(&self, env: &Env, branch: &str) -> Result<Vec<String>>;

    fn change_branch(
        &self,
        env: &Env,
        branch: &str,
        name: &str,
        change: BranchChange<'_>,
    ) -> Result<()>;
}

#[derive(Clone, Copy)]

pub(crate) enum BranchChange<'a> {
    Create { from_tag: Option<&'a str> },
    Rename { to: &'a str },
    Delete,
    FastForward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Matter {
    /// Commits and changes of branches, which a catalog must know of.
    Binding,
    /// The rest, which a catalog leaves to the files by answering UNSUPPORTED.
    Optional,
}

/// The one rule for whether a catalog or the files decide a matter of one branch's history.
#[derive(Clone, Default)]
pub(crate) struct Keeper(Option<(Arc<dyn VersionCatalog>, Env, String)>);

impl Keeper {
    pub(crate) fn new(catalog: Option<Arc<dyn VersionCatalog>>, env: &Env, branch: &str) -> Self {
        Self(catalog.map(|catalog| (catalog, env.clone(), branch.to_owned())))
    }

    pub(crate) fn is_catalog(&self) -> bool {
        self.0.is_some()
    }

    /// `of_catalog` is given the branch to ask about.
    pub(crate) fn decide<T>(
        &self,
        matter: Matter,
        of_catalog: impl FnOnce(&dyn VersionCatalog, &Env, &str) -> Result<T>,
        of_files: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some((catalog, env, branch)) = &self.0 else { return of_files() };
        let answer = of_catalog(&**catalog, env, branch);
        match matter {
            Matter::Binding => answer,
            Matter::Optional => if_offered(answer)?.map_or_else(of_files, Ok),
        }
    }
}

/// `None` if the catalog does not offer what was asked.
pub(crate) fn if_offered<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.code() == ErrorCode::Unsupported => Ok(None),
        answer => answer.map(Some),
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum RollbackTarget<'a> {
    Snapshot { snapshot_id: i64 },
    Tag { tag_name: &'a str },
}

/// What a partition holds, or what a commit adds to that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PartitionStatistics {
    pub(crate) spec: BTreeMap<String, String>,
    pub(crate) record_count: i64,
    pub(crate) file_size_in_bytes: i64,
    pub(crate) file_count: i64,
    /// Milliseconds since 1970.
    pub(crate) last_file_creation_time: i64,
    pub(crate) total_buckets: i32,
    /// Whether a catalog has been told that the partition is complete.
    #[serde(skip_serializing)]
    pub(crate) done: bool,
}

impl PartitionStatistics {
    /// One for each partition, ordered by spec. Deleted files count as negative.
    pub(crate) fn of_entries(
        names: &PartitionNames,
        entries: &[ManifestEntry],
    ) -> Result<Vec<Self>> {
        let mut totals = std::collections::HashMap::<_, Self>::new();
        for ManifestEntry { kind, partition, file, total_buckets, .. } in entries {
            let total = totals.entry(partition).or_default();
            let sign = if *kind == FileKind::Add { 1 } else { -1 };
            let add = |sum: i64, amount: u64| sum.wrapping_add((amount as i64).wrapping_mul(sign));
            total.record_count = add(total.record_count, file.row_count);
            total.file_size_in_bytes = add(total.file_size_in_bytes, file.file_size);
            total.file_count += sign;
            total.last_file_creation_time =
                total.last_file_creation_time.max(file.creation_time.unwrap_or(0));
            total.total_buckets = *total_buckets;
        }
        let named = totals.into_iter().map(|(partition, total)| {
            let spec = names.spec(partition)?.into_iter().map(|(key, value)| (key.into(), value));
            let last_file_creation_time = epoch_millis(total.last_file_creation_time);
            Ok(Self { spec: spec.collect(), last_file_creation_time, ..total })
        });
        let mut named = named.collect::<Result<Vec<_>>>()?;
        named.sort_unstable_by(|a, b| a.spec.cmp(&b.spec));
        Ok(named)
    }
}

/// Files record their creation on the local wall clock.
fn epoch_millis(wall_clock: i64) -> i64 {
    let local = chrono::DateTime::from_timestamp_millis(wall_clock)
        .and_then(|time| time.naive_utc().and_local_timezone(chrono::Local).earliest());
    local.map_or(wall_clock, |time| time.timestamp_millis())
}
