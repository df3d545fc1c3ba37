//! Commit messages to atomic snapshots.

mod attempt;
mod changes;
mod conflicts;
mod directories;
mod history;
mod index_state;
mod manifest_merge;
mod manifest_order;
pub(crate) mod message_bytes;
mod moved_deletions;
mod new_indexes;
mod next_snapshot;
mod offsets;
mod outdated_indexes;
mod overwrite;
mod publish;
mod recovery;
mod row_ids;
mod row_ranges;
mod schemas;
mod stored_files;
mod through_catalog;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub(crate) use directories::DirectoryCommit;
pub(crate) use overwrite::{PartitionSpec, partition_named};

pub(crate) use stored_files::{stored_name, stored_paths};

use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::meta::{CommitKind, CommitMessage};
use crate::options::{ChangelogProducer, Operation};
use crate::runtime::LogLevel;
use crate::store::{FileStore, check_partition_times};
use crate::types::BinaryRow;
use attempt::Job;
use changes::Changes;
use history::History;
use overwrite::Partitions;
use recovery::Progress;

/// The identifier of every commit that is not part of a stream.
pub(crate) const BATCH_IDENTIFIER: i64 = i64::MAX;

#[derive(Clone)]
pub(crate) struct CommitSpec {
    pub(crate) user: String,
    /// Replace the matching partitions instead of adding to them. An empty spec matches all.
    pub(crate) overwrite: Option<PartitionSpec>,
}

impl CommitSpec {
    pub(crate) fn new(user: impl Into<String>) -> Self {
        Self { user: user.into(), overwrite: None }
    }
}

/// All that one commit is given, apart from its identifier.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Committable {
    pub(crate) messages: Vec<CommitMessage>,
    pub(crate) watermark: Option<i64>,
    pub(crate) properties: BTreeMap<String, String>,
}

impl Committable {
    pub(crate) fn append(&mut self, other: &Self) {
        self.messages.extend_from_slice(&other.messages);
        self.watermark = self.watermark.max(other.watermark);
        self.properties.extend(other.properties.clone());
    }
}

impl From<Vec<CommitMessage>> for Committable {
    fn from(messages: Vec<CommitMessage>) -> Self {
        Self { messages, ..Self::default() }
    }
}

/// After any error but COMMIT_UNKNOWN, the commit that failed has published nothing.
pub(crate) struct TableCommit {
    store: Arc<FileStore>,
    spec: CommitSpec,
    overwritten: Option<Partitions>,
    history: History,
}

impl TableCommit {
    pub(crate) fn new(store: Arc<FileStore>, spec: CommitSpec) -> Result<Self> {
        store.check(Operation::Commit)?;
        let overwritten = (spec.overwrite.as_ref())
            .map(|partition| Partitions::matching(&store, std::slice::from_ref(partition)))
            .transpose()?;
        let history = History::new(&spec.user, store.options().commit.last_safe_snapshot);
        Ok(Self { store, spec, overwritten, history })
    }

    pub(crate) fn store(&self) -> &Arc<FileStore> {
        &self.store
    }

    /// Returns the id of the last snapshot made, if any was.
    pub(crate) fn commit(
        &mut self,
        identifier: i64,
        committable: &Committable,
    ) -> Result<Option<i64>> {
        self.finish(identifier, committable, false)
    }

    /// Commits what an earlier call with this user and identifier has not.
    pub(crate) fn filter_and_commit(
        &mut self,
        identifier: i64,
        committable: &Committable,
    ) -> Result<Option<i64>> {
        self.finish(identifier, committable, true).map_err(|error| match error.code() {
            // The earlier call's outcome stays unknown.
            ErrorCode::Io | ErrorCode::Unavailable => error.with_code(ErrorCode::CommitUnknown),
            _ => error,
        })
    }

    pub(crate) fn truncate(&mut self) -> Result<i64> {
        self.drop_matching(&[PartitionSpec::new()])
    }

    /// A spec may leave columns out.
    pub(crate) fn drop_matching(&mut self, specs: &[PartitionSpec]) -> Result<i64> {
        let partitions = Partitions::matching(&self.store, specs)?;
        self.clear(BATCH_IDENTIFIER, partitions, Some("TRUNCATE"))
    }

    pub(crate) fn drop_partitions(
        &mut self,
        identifier: i64,
        partitions: HashSet<BinaryRow>,
    ) -> Result<i64> {
        self.clear(identifier, Partitions::Exactly(partitions), None)
    }

    fn clear(
        &mut self,
        identifier: i64,
        partitions: Partitions,
        operation: Option<&'static str>,
    ) -> Result<i64> {
        let (nothing, changes) = (Committable::default(), Changes::new(CommitKind::Overwrite));
        let job = Job::new(identifier, &nothing, &changes);
        self.run(&self.store.clone(), &Job { replaced: Some(&partitions), operation, ..job })
    }

    /// Makes up to two snapshots: one of the new data, then one of the compaction.
    fn finish(
        &mut self,
        identifier: i64,
        committable: &Committable,
        is_retry: bool,
    ) -> Result<Option<i64>> {
        let store = self.store.clone();
        let has_offsets = committable.has_offset_ranges();
        if has_offsets && self.overwritten.is_some() {
            return Err(Error::invalid_argument("a real-time writer's messages cannot overwrite"));
        }
        if has_offsets && offsets::are_committed(&store, committable)? {
            return Ok(None);
        }
        let (mut data, mut compaction) = Changes::collect(&store, &committable.messages)?;
        check_partition_times(&store, &data.partitions())?;
        let replaced = match &self.overwritten {
            Some(requested) => overwrite::prepare(&store, requested, &mut data, &mut compaction)?,
            None => None,
        };
        let progress = match is_retry {
            true => recovery::progress(&store, &self.spec.user, identifier, &data, &compaction)?,
            false => Progress::Nothing,
        };
        if progress == Progress::Everything {
            return Ok(None);
        }

        let wants_data_snapshot = match self.overwritten {
            Some(_) => replaced.is_some(),
            None => has_offsets || !data.is_empty() || !self.skips_empty(identifier)?,
        };
        let mut published = None;
        if progress == Progress::Nothing {
            if is_retry {
                recovery::check_files_exist(&store, [&data, &compaction])?;
            }
            if wants_data_snapshot {
                let is_bound = !compaction.is_empty() && self.needs_compaction(identifier, &data);
                let job = Job {
                    replaced: replaced.as_ref(),
                    followed_by: is_bound.then_some(&compaction),
                    is_retry,
                    ..Job::new(identifier, committable, &data)
                };
                published = Some(self.run(&store, &job)?);
            }
        }
        if compaction.is_empty() {
            return Ok(published);
        }
        let job = Job::new(identifier, committable, &compaction);
        if published.is_none() && progress == Progress::Nothing {
            return self.run(&store, &job).map(Some);
        }
        Ok(self.compact_after_data(&job, is_retry)?.or(published))
    }

    /// The rows are in the table by now, so no error may suggest that they are not.
    fn compact_after_data(&mut self, job: &Job<'_>, is_retry: bool) -> Result<Option<i64>> {
        let store = self.store.with_io(self.store.io().uncancellable());
        let checked =
            if is_retry { recovery::check_files_exist(&store, [job.changes]) } else { Ok(()) };
        match checked.and_then(|()| self.run(&store, job)) {
            Err(error) if matches!(error.code(), ErrorCode::Conflict | ErrorCode::NotFound) => {
                let note = format_args!("committed the rows without their compaction: {error}");
                store.env().log(LogLevel::Warn, "commit", note);
                Ok(None)
            }
            outcome => (outcome.map(Some))
                .context(|| "the rows are committed, but perhaps not their compaction")
                .map_err(|error| error.with_code(ErrorCode::CommitUnknown)),
        }
    }

    fn skips_empty(&self, identifier: i64) -> Result<bool> {
        let options = &self.store.options().commit;
        if identifier == BATCH_IDENTIFIER {
            return Ok(options.ignore_empty.unwrap_or(true));
        }
        Ok(options.ignore_empty == Some(true) && !options.force_snapshot && !self.is_idle()?)
    }

    /// Whether automatic tags have waited too long for a snapshot with a later watermark.
    fn is_idle(&self) -> Result<bool> {
        let options = self.store.options();
        let follows_watermark = !options.layout.write_only
            && options.retention.tags.automatic.as_ref().is_some_and(|tags| tags.by_watermark);
        let Some(timeout) = options.commit.watermark_idle_timeout.filter(|_| follows_watermark)
        else {
            return Ok(false);
        };
        let watermark = self.store.snapshots().latest()?.and_then(|latest| latest.watermark);
        let age = watermark
            .map(|watermark| i128::from(self.store.env().now_millis()) - i128::from(watermark));
        Ok(age.is_some_and(|age| age >= timeout.as_millis() as i128))
    }

    /// Whether new rows should rather fail than lose their compaction: a streaming writer builds
    /// on its result, and some tables show rows or changes only once they are compacted.
    fn needs_compaction(&self, identifier: i64, data: &Changes) -> bool {
        let layout = &self.store.options().layout;
        identifier != BATCH_IDENTIFIER
            || data.is_empty()
            || layout.needs_lookup()
            || layout.changelog_producer == ChangelogProducer::FullCompaction
    }
}
