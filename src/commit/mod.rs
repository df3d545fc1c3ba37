//! Commit messages to atomic snapshots.

mod attempt;
mod call;
mod changes;
mod committable;
mod compaction;
mod conflicts;
mod directories;
mod history;
mod index_state;
mod isolation;
mod job;
mod manifest_merge;
mod manifest_order;
pub(crate) mod message_bytes;
mod moved_deletions;
mod new_indexes;
mod next_snapshot;
mod offsets;
mod once;
mod order;
mod outdated_indexes;
mod overwrite;
mod past;
mod publication;
mod publish;
mod registered;
mod row_ids;
mod row_ranges;
mod schemas;
mod stored_files;
mod strict;
mod through_catalog;
mod writers;

use std::collections::HashSet;
use std::sync::Arc;

use crate::error::{Error, ErrorCode, Result};
use crate::meta::{CommitKind, CommitMessage, Increment, SnapshotMark};
use crate::options::{ChangelogProducer, Operation, Tuning};
use crate::runtime::LogLevel;
use crate::store::{Change, FileStore, check_partition_times};
use crate::types::BinaryRow;
use attempt::Attempts;
use call::Call;
use changes::Changes;
use isolation::Isolation;
use job::{Bond, Footing, Job};
use once::Rest;
use overwrite::Partitions;
use past::Past;
use stored_files::check_files_exist;

pub(crate) use attempt::wait_to_retry;
pub(crate) use call::BATCH_IDENTIFIER;
pub(crate) use committable::Committable;
pub(crate) use directories::DirectoryCommit;
pub(crate) use isolation::{ReadBasis, is_hidden};
pub(crate) use manifest_merge::unmerged_manifest_bytes;
pub(crate) use overwrite::{PartitionSpec, partition_named};
pub(crate) use stored_files::{stored_name, stored_paths};

#[derive(Clone)]
pub(crate) struct CommitSpec {
    pub(crate) user: String,
    /// Replace the matching partitions instead of adding to them. An empty spec matches all.
    pub(crate) overwrite: Option<PartitionSpec>,
    pub(crate) read: Option<ReadBasis>,
}

impl CommitSpec {
    pub(crate) fn new(user: impl Into<String>) -> Self {
        Self { user: user.into(), overwrite: None, read: None }
    }
}

/// How a commit that was meant for one snapshot ended.
pub(crate) enum Landing {
    Done(Option<i64>),
    /// Another commit came first, and nothing was published.
    Overtaken,
}

/// Why partitions are dropped.
enum Cause {
    Statement,
    Upkeep,
}

/// After any error but COMMIT_UNKNOWN, the commit that failed has published nothing.
pub(crate) struct TableCommit {
    store: Arc<FileStore>,
    spec: CommitSpec,
    overwritten: Option<Partitions>,
    isolation: Option<Isolation>,
    /// Set in strict mode.
    last_safe_snapshot: Option<i64>,
    dropped: Vec<CommitMessage>,
}

impl TableCommit {
    pub(crate) fn new(store: Arc<FileStore>, spec: CommitSpec) -> Result<Self> {
        store.check(Operation::Commit)?;
        let overwritten = (spec.overwrite.as_ref())
            .map(|partition| Partitions::matching(&store, std::slice::from_ref(partition)))
            .transpose()?;
        let last_safe_snapshot = store.options().commit.last_safe_snapshot;
        let isolation = spec.read.clone().map(|read| Isolation::new(&store, read)).transpose()?;
        Ok(Self { store, spec, overwritten, isolation, last_safe_snapshot, dropped: Vec::new() })
    }

    pub(crate) fn store(&self) -> &Arc<FileStore> {
        &self.store
    }

    /// The compactions that conflicted and were left out of commits that succeeded.
    pub(crate) fn take_dropped(&mut self) -> Vec<CommitMessage> {
        std::mem::take(&mut self.dropped)
    }

    /// Returns the id of the last snapshot made, if any was. What the table has taken in before is
    /// left out; if that is all, the id is that of the snapshot which did.
    pub(crate) fn commit(
        &mut self,
        identifier: i64,
        committable: &Committable,
    ) -> Result<Option<i64>> {
        self.finish(identifier, committable, false, None)
    }

    /// For a call that may repeat an earlier one. It gives no id if nothing is left.
    pub(crate) fn filter_and_commit(
        &mut self,
        identifier: i64,
        committable: &Committable,
    ) -> Result<Option<i64>> {
        self.finish(identifier, committable, true, None).map_err(|error| match error.code() {
            // The earlier call's outcome stays unknown.
            ErrorCode::Io | ErrorCode::Unavailable => error.with_code(ErrorCode::CommitUnknown),
            _ => error,
        })
    }

    /// Commits only as the very next snapshot after `base`.
    pub(crate) fn commit_onto(
        &mut self,
        base: SnapshotMark,
        identifier: i64,
        committable: &Committable,
        is_retry: bool,
    ) -> Result<Landing> {
        let footing = Footing::on(base);
        match self.finish(identifier, committable, is_retry, Some(&footing)) {
            Err(_) if footing.is_lost() => Ok(Landing::Overtaken),
            outcome => outcome.map(Landing::Done),
        }
    }

    /// Whether a snapshot, even one that has expired, has had one of the messages' new data files.
    pub(crate) fn has_taken_in(&self, messages: &[CommitMessage]) -> Result<bool> {
        let with_files: Vec<_> =
            messages.iter().filter(|it| !it.data.new_files.is_empty()).cloned().collect();
        let call = Call { user: &self.spec.user, identifier: BATCH_IDENTIFIER, is_retry: false };
        let mut past = Past::new(&self.store, &with_files, false)?;
        Ok(once::uncommitted(&self.store, &mut past, call, &with_files)?.lacks_data)
    }

    pub(crate) fn overwrites(&self) -> bool {
        self.overwritten.is_some()
    }

    /// Whether [`Self::take_dropped`] has anything.
    pub(crate) fn has_dropped(&self) -> bool {
        !self.dropped.is_empty()
    }

    pub(crate) fn truncate(&mut self) -> Result<i64> {
        self.drop_matching(&[PartitionSpec::new()])
    }

    /// A spec may leave columns out.
    pub(crate) fn drop_matching(&mut self, specs: &[PartitionSpec]) -> Result<i64> {
        let partitions = Partitions::matching(&self.store, specs)?;
        self.clear(BATCH_IDENTIFIER, partitions, Cause::Statement)
    }

    pub(crate) fn drop_partitions(
        &mut self,
        identifier: i64,
        partitions: HashSet<BinaryRow>,
    ) -> Result<i64> {
        self.clear(identifier, Partitions::Exactly(partitions), Cause::Upkeep)
    }

    fn clear(&mut self, identifier: i64, partitions: Partitions, cause: Cause) -> Result<i64> {
        self.without_messages(identifier, CommitKind::Overwrite, |attempts, job| {
            let job = Job { replaced: Some(&partitions), ..job };
            attempts.run(&match cause {
                Cause::Statement => Job { operation: Some("TRUNCATE"), ..job },
                Cause::Upkeep => Job { isolation: None, ..job },
            })
        })
    }

    /// Makes a snapshot that changes no row, and names this file of statistics.
    pub(crate) fn record_analysis(&mut self, file_name: &str, schema_id: i64) -> Result<i64> {
        self.without_messages(BATCH_IDENTIFIER, CommitKind::Analyze, |attempts, job| {
            attempts.run(&Job { analysis: Some((file_name, schema_id)), ..job })
        })
    }

    fn without_messages(
        &mut self,
        identifier: i64,
        kind: CommitKind,
        run: impl FnOnce(&mut Attempts<'_>, Job<'_>) -> Result<i64>,
    ) -> Result<i64> {
        let job = Job {
            call: Call { user: &self.spec.user, identifier, is_retry: false },
            committable: &Committable::default(),
            changes: &Changes::new(kind),
            authors: &HashSet::new(),
            replaced: None,
            followed_by: None,
            operation: None,
            analysis: None,
            isolation: self.isolation.as_ref(),
            footing: None,
        };
        let (store, past) =
            (self.store.clone(), Past::new(&self.store, &[], self.isolation.is_some())?);
        run(&mut Attempts { store, past, last_safe_snapshot: &mut self.last_safe_snapshot }, job)
    }

    /// Makes up to two snapshots: one of the new data, then one of the compaction.
    fn finish(
        &mut self,
        identifier: i64,
        committable: &Committable,
        is_retry: bool,
        footing: Option<&Footing>,
    ) -> Result<Option<i64>> {
        let store = self.store.clone();
        let has_offsets = committable.has_offset_ranges();
        if has_offsets && self.overwritten.is_some() {
            return Err(Error::invalid_argument("a real-time writer's messages cannot overwrite"));
        }
        if has_offsets && offsets::are_committed(&store, committable)? {
            return Ok(None);
        }
        let call = Call { user: &self.spec.user, identifier, is_retry };
        let (all_data, all_compaction) = Changes::collect(&store, &committable.messages)?;
        let authors = all_data.authors().chain(all_compaction.authors()).collect();
        let mut past = Past::new(&store, &committable.messages, self.isolation.is_some())?;
        footing.map_or(Ok(()), |footing| footing.check(&past))?;
        if let Err(error) = history::check_lineage(&store, &past.base, &all_data) {
            // A handle of another table is the deeper cause.
            return store.check_not_replaced().and(Err(error));
        }
        let Rest { mut messages, lacks_data, found_in } =
            once::uncommitted(&store, &mut past, call, &committable.messages)?;
        let (mut data, mut compaction) = Changes::collect(&store, &messages)?;
        check_partition_times(&store, &data.partitions())?;
        let mut replaced = None;
        if let Some(requested) = &self.overwritten {
            if lacks_data && !data.is_empty() {
                return Err(Error::invalid_state(
                    "some of the overwrite's messages were committed before",
                ));
            }
            replaced = overwrite::prepare(&store, requested, &mut data, &mut compaction)?;
            messages.iter_mut().for_each(|message| message.compact.changelog_files.clear());
        }
        let is_done =
            if lacks_data { data.is_empty() } else { call.repeats(&store, &mut past, &data)? };
        if is_done && !lacks_data && !data.is_empty() {
            return Ok(None);
        }
        let wants_data_snapshot = match self.overwritten {
            _ if is_done => false,
            Some(_) => replaced.is_some(),
            None => has_offsets || !data.is_empty() || !self.skips_empty(identifier)?,
        };
        if !is_done {
            check_files_exist(&store, &[&data, &compaction])
                .or_else(|error| store.check_not_replaced().and(Err(error)))?;
            writers::check_keys_have_one_home(&store, &data)?;
        }
        let job = Job {
            call,
            committable,
            changes: &data,
            authors: &authors,
            replaced: None,
            followed_by: None,
            operation: None,
            analysis: None,
            isolation: None,
            footing: None,
        };
        let mut attempts = Attempts {
            store: store.clone(),
            past,
            last_safe_snapshot: &mut self.last_safe_snapshot,
        };
        let mut published = None;
        if wants_data_snapshot {
            let followed_by = bond(&store, call, &data)
                .filter(|_| !compaction.is_empty())
                .map(|bond| (&compaction, bond));
            let isolation = self.isolation.as_ref();
            published = Some(attempts.run(&Job {
                replaced: replaced.as_ref(),
                followed_by,
                isolation,
                footing,
                ..job
            })?);
        }
        if compaction.is_empty() {
            return Ok(published.or(found_in.filter(|_| !is_retry)));
        }
        if published.is_none() && !is_done {
            return attempts.compact(&job, &messages, &mut self.dropped).map(Some);
        }
        // The rows are in the table by now, so no error may suggest that they are not.
        attempts.store = store.with_io(store.io().uncancellable());
        let ready = if is_done {
            check_files_exist(&attempts.store, &[&compaction])
        } else {
            attempts.past.refresh(&attempts.store)
        };
        match ready.and_then(|()| attempts.compact(&job, &messages, &mut self.dropped)) {
            Ok(id) => Ok(Some(id)),
            Err(error)
                if matches!(
                    error.code(),
                    ErrorCode::Conflict | ErrorCode::NotFound | ErrorCode::InvalidState
                ) =>
            {
                store.env().log(
                    LogLevel::Warn,
                    "commit",
                    format_args!("committed the rows without their compaction: {error}"),
                );
                self.dropped.extend(
                    messages
                        .into_iter()
                        .map(|message| CommitMessage { data: Increment::default(), ..message }),
                );
                Ok(published.or(found_in.filter(|_| !is_retry)))
            }
            Err(error) => Err(error
                .context("the rows are committed, but perhaps not their compaction")
                .with_code(ErrorCode::CommitUnknown)),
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
}

/// A stream that recovers has no way to write its rows again, and its new writer compacts them.
fn bond(store: &FileStore, call: Call<'_>, data: &Changes) -> Option<Bond> {
    let layout = &store.options().layout;
    if call.is_retry && !call.is_batch() {
        None
    } else if layout.needs_lookup()
        || layout.changelog_producer == ChangelogProducer::FullCompaction
    {
        Some(Bond::Readers)
    } else {
        (!call.is_batch() || data.is_empty()).then_some(Bond::Writer)
    }
}

/// Makes a snapshot with the same files in as few manifests as can be, unless the latest is such.
pub(crate) fn merge_manifests(store: &FileStore, user: &str) -> Result<Option<i64>> {
    let store = store.with(Change::Tuning(Tuning::MergeManifests));
    let mut commit = TableCommit::new(store.clone(), CommitSpec::new(user))?;
    let publish = |_| {
        commit.without_messages(BATCH_IDENTIFIER, CommitKind::Compact, |attempts, job| {
            attempts.run(&job)
        })
    };
    unmerged_manifest_bytes(&store)?.map(publish).transpose()
}
