//! A batch or streaming scan of a table.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::TopN;
use super::history::History;
use super::planner::Planner;
use super::position::{next_at, store_consumer};
use super::spec::ScanSpec;
use super::stream::Stream;
use super::{Plan, ReadView, SearchPlan, batch, realtime, search};
use crate::error::{Error, ErrorCode, Result};
use crate::index::global::Answers;
use crate::meta::{Position, Snapshot};
use crate::options::{BucketMode, ChangelogProducer, Operation, ScanStart};
use crate::runtime::Metric;
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;
use crate::types::DataField;
use crate::version::{Bucket, EntryFilter, Version};

/// A host that never completes its checkpoints must not make the scan grow.
const CHECKPOINTS_KEPT: usize = 4096;

pub(crate) struct TableScan {
    pub(super) planner: Planner,
    progress: Progress,
    top_n: Option<TopN>,
    /// The latest that were taken or restored, for when the host names one by its id alone.
    checkpoints: BTreeMap<i64, Position>,
}

enum Progress {
    Batch {
        limit: Option<u64>,
        view: Option<Arc<ReadView>>,
        in_stages: bool,
    },
    /// After a failure some splits may be missing, so it is given again and again.
    Stages(Result<Box<batch::BatchPlan>>),
    Realtime(Arc<RealtimeContext>),
    BatchEnded,
    Stream(Stream),
}

impl TableScan {
    /// Reads nothing.
    pub(crate) fn new(store: Arc<FileStore>, spec: ScanSpec) -> Result<Self> {
        store.check(match (spec.streaming, spec.top_level_only) {
            (true, _) => Operation::StreamScan,
            (false, true) => Operation::TopLevelScan,
            (false, false) => Operation::BatchScan,
        })?;
        if spec.streaming
            && store.options().layout.changelog_producer == ChangelogProducer::FullCompaction
        {
            // Such a stream starts with the top level.
            store.check(Operation::TopLevelScan)?;
        }
        if let Some(context) = &spec.realtime {
            realtime::check(context, &store, &spec)?;
        }
        if spec.streaming && spec.view.is_some() {
            return Err(ReadView::refusal("streaming scans"));
        }
        let options = store.options();
        if spec.row_ids.is_some() {
            check_takes_row_ids(&store, spec.streaming)?;
        }
        let has_changelog = options.layout.changelog_producer != ChangelogProducer::None;
        let mut planner = Planner::new(store.clone(), spec.filter);
        planner.row_ids = spec.row_ids;
        planner.entries.skip_postponed =
            store.bucket_mode() == BucketMode::Postpone && (!spec.streaming || has_changelog);
        if spec.top_level_only && store.has_primary_key() {
            let top_level = options.compaction.universal.top_level;
            planner.entries.levels = Some(top_level..=top_level);
        }
        let progress = if spec.streaming {
            Progress::Stream(Stream::new(&store)?)
        } else {
            planner.entries.bucket = options.scan.bucket;
            spec.realtime.map_or(
                Progress::Batch { limit: spec.limit, view: spec.view, in_stages: spec.in_stages },
                Progress::Realtime,
            )
        };
        Ok(Self {
            planner,
            progress,
            top_n: spec.top_n.filter(|_| !spec.streaming),
            checkpoints: BTreeMap::new(),
        })
    }

    /// `None` at the end: after a batch scan's last plan, or past a stream's last watermark.
    /// A stream with nothing new gives a plan without a snapshot id. It never waits.
    pub(crate) fn next_plan(&mut self) -> Result<Option<Plan>> {
        let env = self.planner.store.env();
        env.check()?;
        if let Progress::Batch { limit, view, in_stages: true } = &self.progress {
            let begun = batch::BatchPlan::new(&self.planner, *limit, view.clone())?;
            self.progress = Progress::Stages(Ok(begun.in_stages(&self.planner.store).into()));
        }
        let mut plan = match &mut self.progress {
            Progress::Stages(state) => {
                let plan = state.as_mut().map_err(|failure| failure.clone())?.next(&self.planner);
                plan.inspect_err(|failure| *state = Err(failure.clone()))?
            }
            Progress::Batch { limit, view, .. } => {
                let plan = batch::plan(&self.planner, *limit, view.clone())?;
                self.progress = Progress::BatchEnded;
                Some(plan)
            }
            Progress::Realtime(context) => {
                let plan = realtime::plan(context, &self.planner)?;
                self.progress = Progress::BatchEnded;
                Some(plan)
            }
            Progress::BatchEnded => None,
            Progress::Stream(stream) => stream.next_plan(&self.planner)?,
        };
        if let Some((top_n, plan)) = self.top_n.as_ref().zip(plan.as_mut()) {
            top_n.apply(&self.planner.store, plan)?;
        }
        let splits = plan.iter().flat_map(|plan| &plan.splits);
        env.count(Metric::FilesPlanned, splits.map(|split| split.file_count() as u64).sum());
        Ok(plan)
    }

    /// In place of a batch scan's plan.
    pub(crate) fn search_plan(&self, column: &DataField, needs: Answers) -> Result<SearchPlan> {
        self.store().env().check()?;
        match &self.progress {
            Progress::Batch { view, .. } => {
                search::plan(&self.planner, view.clone(), column, needs)
            }
            _ => Err(Error::invalid_state("only a batch scan that has not begun can search")),
        }
    }

    /// With the schema of the scan's view.
    pub(crate) fn store(&self) -> &Arc<FileStore> {
        &self.planner.store
    }

    /// What a batch plan of the pinned snapshot is made from, before it is pruned by value.
    pub(crate) fn visible_buckets(&self) -> Result<Vec<Bucket>> {
        let store = &self.planner.store;
        let filter =
            EntryFilter { levels: batch::visible_levels(store), ..self.planner.entries.clone() };
        let mut buckets = Version::pinned(store).buckets(&filter).collect::<Result<Vec<_>>>()?;
        buckets.retain(|bucket| !bucket.files.is_empty());
        Ok(buckets)
    }

    /// `None` before the stream has begun.
    pub(crate) fn position(&mut self) -> Result<Option<Position>> {
        let position = self.stream()?.position();
        self.checkpoints.extend(position.map(|position| (position.next_snapshot, position)));
        if self.checkpoints.len() > CHECKPOINTS_KEPT {
            self.checkpoints.pop_first();
        }
        Ok(position)
    }

    /// The id of the snapshot that the stream plans next.
    pub(crate) fn checkpoint(&mut self) -> Result<Option<i64>> {
        Ok(self.position()?.map(|position| position.next_snapshot))
    }

    pub(crate) fn restore(&mut self, checkpoint: Option<i64>) -> Result<()> {
        self.restore_position(checkpoint.map(|id| self.position_of(id)))
    }

    pub(crate) fn restore_position(&mut self, position: Option<Position>) -> Result<()> {
        self.check_position(position)?;
        self.progress = Progress::Stream(Stream::at(position));
        if position.is_none() {
            self.checkpoints.clear();
        }
        self.position().map(drop)
    }

    /// Records under `consumer-id`, if that is set, that all before the checkpoint is processed.
    pub(crate) fn notify_checkpoint_complete(&self, checkpoint: Option<i64>) -> Result<()> {
        let (store, position) = (&self.planner.store, checkpoint.map(|id| self.position_of(id)));
        self.check_position(position)?;
        let Some((consumer, position)) = store.options().scan.consumer_id.as_ref().zip(position)
        else {
            return Ok(());
        };
        match next_at(store, &History::of_changes(store), position) {
            // The stream itself may be well ahead of this checkpoint.
            Err(error) if error.code() != ErrorCode::SnapshotExpired => Err(error),
            _ => store_consumer(store, consumer, position),
        }
    }

    fn stream(&self) -> Result<&Stream> {
        match &self.progress {
            Progress::Stream(stream) => Ok(stream),
            _ => Err(Error::invalid_state("only a streaming scan has checkpoints")),
        }
    }

    fn position_of(&self, checkpoint: i64) -> Position {
        self.checkpoints.get(&checkpoint).copied().unwrap_or(Position::at(checkpoint))
    }

    fn check_position(&self, position: Option<Position>) -> Result<()> {
        self.stream()?;
        match position.map(|position| position.next_snapshot) {
            Some(id @ ..Snapshot::FIRST_ID) => {
                Err(Error::invalid_argument(format_args!("checkpoint {id} is no snapshot id")))
            }
            _ => Ok(()),
        }
    }
}

fn check_takes_row_ids(store: &FileStore, streaming: bool) -> Result<()> {
    use ScanStart::{Between, BetweenTimes, LatestDelta, ToAutoTag};
    let options = store.options();
    if !options.layout.data_evolution {
        return Err(Error::invalid_argument("a scan of row ids needs 'data-evolution.enabled'"));
    }
    if streaming
        || matches!(options.scan.start, LatestDelta | Between(..) | BetweenTimes(..) | ToAutoTag(_))
    {
        return Err(Error::invalid_argument("streaming and incremental scans take no row ids"));
    }
    Ok(())
}
