//! A process that works on one branch, and keeps its table handle, writer and committer.

use std::collections::VecDeque;
use std::sync::Arc;

use super::model::{Change, Effect};
use super::operation::{Operation, Outcome, Prepared};
use super::setting::{catalog, identifier, load};
use super::staging::{USER, new_writer, stage, stage_edit, write};
use crate::commit::{BATCH_IDENTIFIER, PartitionSpec};
use crate::compact::Purpose;
use crate::error::{ErrorCode, Result};
use crate::io::PutMode;
use crate::maintain::{self, tags};
use crate::meta::RollbackTarget;
use crate::options::RawOptions;
use crate::table::{CommitContext, Committer, CompactContext, Storage, Table};
use crate::tests::support::edits::{equals, find};
use crate::tests::support::executor::ManualExecutor;
use crate::tests::support::faults::FaultyFileSystem;
use crate::tests::support::in_memory::MemoryFileSystem;
use crate::tests::support::table::{batch_of, options};
use crate::write::TableWrite;

pub(super) struct Actor {
    pub(super) branch: &'static str,
    pub(super) faults: FaultyFileSystem,
    /// Oldest first. They survive a crash.
    pub(super) waiting: VecDeque<Prepared>,
    storage: Storage,
    /// Without one, it has no background.
    executor: Option<Arc<ManualExecutor>>,
    /// The options of its local cache.
    cache: RawOptions,
    table: Option<Arc<dyn Table>>,
    committer: Option<Box<dyn Committer>>,

    writer: Option<KeptWriter>,
}

struct KeptWriter {
    writer: TableWrite,
    table: Arc<dyn Table>,
    /// Since its last checkpoint.
    changes: Vec<Change>,
}

impl Actor {
    pub(super) fn new(
        disk: &MemoryFileSystem,
        cache: &RawOptions,
        branch: &'static str,
        has_background: bool,
    ) -> Self {
        let faults = FaultyFileSystem::over(Arc::new(disk.clone()));
        let executor = has_background.then(Arc::<ManualExecutor>::default);
        let storage = disk.process_on(executor.clone().map(|it| it as _), faults.clone());
        let storage = storage.with_catalog_cache(cache).unwrap();
        let waiting = VecDeque::new();
        Self {
            branch,
            faults,
            waiting,
            storage,
            executor,
            cache: cache.clone(),
            table: None,
            committer: None,
            writer: None,
        }
    }

    /// Its files stay if its storage is failing.
    pub(super) fn restart(&mut self, disk: &MemoryFileSystem) {
        *self = Self {
            waiting: std::mem::take(&mut self.waiting),
            ..Self::new(disk, &self.cache, self.branch, self.executor.is_some())
        };
    }

    pub(super) fn kept_table(&self) -> Option<&Arc<dyn Table>> {
        self.table.as_ref()
    }

    pub(super) fn perform(&mut self, operation: &Operation) -> Outcome {
        let mut outcome = Outcome { result: Ok(()), effect: Effect::Nothing, batch: None };
        outcome.result = self.attempt(operation, &mut outcome);
        // What the manual asks for after these.
        if let Err(error) = &outcome.result
            && matches!(
                error.code(),
                ErrorCode::InvalidState | ErrorCode::NotFound | ErrorCode::Conflict
            )
        {
            (self.table, self.committer) = (None, None);
        }
        outcome
    }

    fn attempt(&mut self, operation: &Operation, outcome: &mut Outcome) -> Result<()> {
        if self.table.is_none()
            || matches!(
                operation,
                Operation::Reload | Operation::Insert { .. } | Operation::Rewrite
            )
        {
            (self.table, self.committer) = (Some(load(&self.storage, self.branch, &[])?), None);
        }
        let table = self.table.clone().unwrap();
        let current = || table.as_file_store("test")?.store().current();
        match operation {
            Operation::Reload => {}
            Operation::Write(changes) => {
                let mut kept = match self.writer.take() {
                    Some(kept) => kept,
                    None => {
                        let mut writer = new_writer(&table, false)?;
                        // Few writers live long, and none begins a job at its first checkpoint.
                        if self.executor.is_some() {
                            writer.prepare_commit(0)?;
                        }
                        KeptWriter { writer, table, changes: Vec::new() }
                    }
                };
                kept.changes.extend(write(&mut kept.writer, &kept.table, changes)?);
                self.writer = Some(kept);
            }
            Operation::Checkpoint(serial) => {
                let Some(mut kept) = self.writer.take() else { return Ok(()) };
                // Some compactions outlast a checkpoint.
                if let Some(executor) = self.executor.as_ref().filter(|_| serial % 4 != 0) {
                    executor.run_waiting();
                }
                let effect = Effect::Commit {
                    identifier: *serial,
                    changes: std::mem::take(&mut kept.changes),
                    overwrites: false,
                };
                self.waiting.push_back(Prepared::new(
                    *serial,
                    *serial,
                    effect,
                    kept.writer.prepare_commit(*serial)?.into(),
                ));
                self.writer = Some(kept);
            }
            Operation::Stage { serial, changes, overwrites } => {
                self.waiting.push_back(stage(&table, *serial, changes, *overwrites)?);
            }
            Operation::Adopt { serial, changes } => {
                let (written, outside) =
                    (stage(&table, *serial, changes, false)?, format!("/outside/{serial}"));
                let store = table.as_file_store("test")?.store();
                for message in written.committable().messages {
                    let bucket = store.paths().bucket_path(&message.partition, message.bucket)?;
                    for file in &message.data.new_files {
                        let content = store.io().read(&file.path(&bucket), None)?;
                        self.storage.io(&outside, &[]).put(
                            &format!("{outside}/{}", file.file_name),
                            content,
                            PutMode::Replace,
                        )?;
                    }
                }
                let purpose =
                    Purpose::Adoption { paths: vec![outside], partition: PartitionSpec::new() };
                self.stage_job(&table, purpose, *serial, written.effect)?;
            }
            Operation::PlanCompaction(serial) => {
                self.stage_job(&table, Purpose::Files, *serial, Effect::Nothing)?
            }
            Operation::Rearrange(purpose, Some(serial)) => {
                self.stage_job(&table, purpose.clone(), *serial, Effect::Nothing)?
            }
            Operation::Rearrange(purpose, None) => {
                let mut job = CompactContext::new(table.clone());
                job.settings.purpose = purpose.clone();
                job.apply(&|_| Ok(()))?;
            }
            Operation::Commit { recovers } => {
                let Some(batch) = self.waiting.front().cloned() else { return Ok(()) };
                let result = self.commit(&table, batch, *recovers, outcome);
                match result.as_ref().map_err(|error| error.code()) {
                    Ok(()) => drop(self.waiting.pop_front()),
                    Err(ErrorCode::Io | ErrorCode::CommitUnknown) => {}
                    Err(_) => self.give_up(),
                }
                result?;
            }
            Operation::Abort => {
                let Some(batch) = self.waiting.front().cloned() else { return Ok(()) };
                self.give_up();
                CommitContext::new(table.clone()).new_commit()?.abort(&batch.committable())?;
            }
            Operation::Replay { batch, recovers } => {
                self.commit(&table, batch.clone(), *recovers, outcome)?
            }
            Operation::Insert { serial, changes } => {
                self.commit(&table, stage(&table, *serial, changes, false)?, false, outcome)?;
            }
            Operation::Edit { serial, filter, action, commits_at_once } => {
                match stage_edit(&table, *serial, equals(filter.0, filter.1), action)? {
                    Some(batch) if *commits_at_once => {
                        self.commit(&table, batch, false, outcome)?
                    }
                    batch => self.waiting.extend(batch),
                }
            }
            Operation::Rewrite => {
                let found = find(&table, None)?;
                let mut writer = new_writer(&table, true)?;
                writer.write(&batch_of(&table.schema().fields, &found.rows.into()))?;
                let mut context = CommitContext::new(table.clone());
                context.settings.overwrite = Some(PartitionSpec::new());
                context.settings.read = Some((found.snapshot_id, None));
                context
                    .new_commit()?
                    .apply(BATCH_IDENTIFIER, &writer.prepare_commit(BATCH_IDENTIFIER)?.into())?;
            }
            Operation::Clear(partition) => {
                outcome.effect = Effect::Clear(*partition);
                let spec =
                    partition.iter().map(|value| ("p".to_owned(), value.to_string())).collect();
                CommitContext::new(table.clone()).new_commit()?.drop_matching(&[spec])?;
            }
            Operation::Compact { full } => {
                let mut job = CompactContext::new(table.clone());
                (job.settings.full, job.settings.commit_user) = (*full, Some(USER.into()));
                job.apply(&|_| Ok(()))?;
            }
            Operation::Expire => {
                let one = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
                maintain::expire_snapshots(
                    &*table.copy(&options(&one))?.as_file_store("test")?.store().current()?,
                )?;
            }
            Operation::RemoveOrphans => {
                maintain::remove_orphans(&*current()?, Some(self.storage.env.now_millis()), false)?;
            }
            Operation::Tag { name, snapshot, lifetime } => {
                tags::create(&*current()?, name, Some(*snapshot), *lifetime)?
            }
            Operation::Untag(name) => tags::delete(&*current()?, name)?,
            Operation::RollBack { snapshot, to } => {
                outcome.effect = Effect::Become(to.clone());
                maintain::roll_back(
                    &*current()?,
                    RollbackTarget::Snapshot { snapshot_id: *snapshot },
                )?;
            }
            Operation::FastForward { source, discards, to } => {
                outcome.effect = Effect::Become(to.clone());
                let table = table
                    .copy(&options(&[("fast-forward.discard-commits", &discards.to_string())]))?;
                table.as_file_store("test")?.branches().fast_forward(source)?;
            }
            Operation::Alter(change) => {
                catalog(&self.storage)
                    .alter_table(&identifier(self.branch), std::slice::from_ref(change))?;
            }
        }
        Ok(())
    }

    fn stage_job(
        &mut self,
        table: &Arc<dyn Table>,
        purpose: Purpose,
        serial: i64,
        effect: Effect,
    ) -> Result<()> {
        let (store, mut messages) = (table.as_file_store("test")?.store(), Vec::new());
        let mut job = CompactContext::new(table.clone());
        job.settings.full = true;
        job.settings.purpose = purpose;
        for task in job.plan()? {
            messages.extend(task.run(store)?);
        }
        self.waiting.push_back(Prepared::new(serial, BATCH_IDENTIFIER, effect, messages.into()));
        Ok(())
    }

    /// A writer's later batches build on the one that it gives up.
    fn give_up(&mut self) {
        self.writer = None;
        self.waiting.pop_front();
        self.waiting.retain(|batch| batch.identifier == BATCH_IDENTIFIER);
    }

    fn commit(
        &mut self,
        table: &Arc<dyn Table>,
        batch: Prepared,
        recovers: bool,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let (changes, identifier) = (batch.committable(), batch.identifier);
        let overwrites = matches!(batch.effect, Effect::Commit { overwrites: true, .. });
        (outcome.effect, outcome.batch) = (batch.effect.clone(), Some(batch));
        let mut context = CommitContext::new(table.clone());
        (context.settings.commit_user, context.settings.overwrite) =
            (Some(USER.into()), overwrites.then(PartitionSpec::new));
        let mut own = None;
        let slot = if overwrites { &mut own } else { &mut self.committer };
        let committer = match slot {
            Some(kept) => kept,
            None => slot.insert(context.new_commit()?),
        };
        if recovers {
            committer.filter_and_apply(identifier, &changes)
        } else {
            committer.apply(identifier, &changes)
        }
        .map(drop)
    }
}
