//! A process that works on one branch, and keeps its table handle, writer and committer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::RecordBatch;
use serde_json::{Value, json};

use super::model::{Change, Effect, Possible};
use super::readers::as_row;
use super::{catalog, identifier, load};
use crate::catalog::SchemaChange;
use crate::commit::{BATCH_IDENTIFIER, Committable, PartitionSpec, message_bytes};
use crate::compact::Purpose;
use crate::error::{Error, ErrorCode, Result};
use crate::io::PutMode;
use crate::maintain::{self, tags};
use crate::meta::{RollbackTarget, SnapshotMark};
use crate::options::RawOptions;
use crate::predicate::Filter;
use crate::table::{CommitContext, Committer, CompactContext, Storage, Table, WriteContext};
use crate::tests::support::edits::{equals, find};
use crate::tests::support::executor::ManualExecutor;
use crate::tests::support::faults::FaultyFileSystem;
use crate::tests::support::in_memory::MemoryFileSystem;
use crate::tests::support::table::{batch_of, options};
use crate::types::TypeKind;
use crate::write::TableWrite;

/// Every job goes by this name.
const USER: &str = "shared";

/// Rows whose files are written.
#[derive(Clone, Debug)]
pub(super) struct Prepared {
    pub(super) effect: Effect,
    /// No two have the same.
    pub(super) serial: i64,
    /// The latest snapshot when a new writer made it. `None` if a kept writer did.
    pub(super) basis: Option<SnapshotMark>,
    pub(super) has_messages: bool,
    identifier: i64,
    /// As a checkpoint holds the messages.
    bytes: bytes::Bytes,
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    /// With the kept writer.
    Write(Vec<Change>),
    Checkpoint(i64),
    /// With a new writer.
    Stage {
        serial: i64,
        changes: Vec<Change>,
        overwrites: bool,
    },
    /// Stages rows as files from outside the table.
    Adopt {
        serial: i64,
        changes: Vec<Change>,
    },
    /// Of the oldest that is waiting.
    Commit {
        recovers: bool,
    },
    Abort,
    /// Of a batch that was given to a commit before.
    Replay {
        batch: Prepared,
        recovers: bool,
    },
    /// Stages and commits at once.
    Insert {
        serial: i64,
        changes: Vec<Change>,
    },
    /// Of the rows in which the column has the value.
    Edit {
        serial: i64,
        filter: (&'static str, i64),
        action: Action,
        commits_at_once: bool,
    },
    /// Overwrites the table with its own rows.
    Rewrite,
    Clear(Option<i64>),
    Compact {
        full: bool,
    },
    PlanCompaction(i64),
    /// A job that changes no row. With a serial, its messages wait for a later commit.
    Rearrange(Purpose, Option<i64>),
    Expire,
    RemoveOrphans,
    Tag {
        name: String,
        snapshot: i64,
        lifetime: Option<Duration>,
    },
    Untag(String),
    RollBack {
        snapshot: i64,
        to: Possible,
    },
    FastForward {
        source: &'static str,
        discards: bool,
        to: Possible,
    },
    Alter(SchemaChange),
    Reload,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Delete,
    DeleteByFilter,
    /// Gives the column at this place the value, and inserts rows.
    Update(usize, i64, Vec<Change>),
}

#[derive(Debug)]
pub(super) struct Outcome {
    pub(super) result: Result<()>,
    pub(super) effect: Effect,
    /// What it tried to commit.
    pub(super) batch: Option<Prepared>,
}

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

impl Prepared {
    fn new(serial: i64, identifier: i64, effect: Effect, changes: Committable) -> Self {
        let bytes = message_bytes::encode_list(&changes.messages, 0).unwrap().into();
        Self {
            effect,
            serial,
            basis: None,
            has_messages: !changes.messages.is_empty(),
            identifier,
            bytes,
        }
    }

    fn committable(&self) -> Committable {
        message_bytes::decode_list(&self.bytes, 0).unwrap().into()
    }
}

fn new_writer(table: &Arc<dyn Table>, overwrites: bool) -> Result<TableWrite> {
    let mut context = WriteContext::new(table.clone());
    (context.settings.commit_user, context.settings.overwrite) = (Some(USER.into()), overwrites);
    context.new_write()
}

fn stage(
    table: &Arc<dyn Table>,
    serial: i64,
    changes: &[Change],
    overwrites: bool,
) -> Result<Prepared> {
    let store = table.as_file_store("test")?.store();
    let (before, mut writer) = (store.snapshots().latest()?, new_writer(table, overwrites)?);
    let effect = Effect::Commit {
        identifier: serial,
        changes: write(&mut writer, table, changes)?,
        overwrites,
    };
    let prepared = Prepared::new(
        serial,
        BATCH_IDENTIFIER,
        effect,
        writer.prepare_commit(BATCH_IDENTIFIER)?.into(),
    );
    let basis = (before == store.snapshots().latest()?).then(|| SnapshotMark::of(before.as_ref()));
    Ok(Prepared { basis, ..prepared })
}

/// `None` if it finds no row.
fn stage_edit(
    table: &Arc<dyn Table>,
    serial: i64,
    filter: Filter,
    action: &Action,
) -> Result<Option<Prepared>> {
    let store = table.as_file_store("test")?.store();
    let before = store.snapshots().latest()?;
    let found = find(table, filter.clone())?;
    // A host must plan again if a rollback may have given the id to another snapshot.
    let keeps_its_id = || {
        Ok::<_, Error>(
            before.as_ref().is_some_and(|it| it.id == found.snapshot_id)
                && store.snapshots().try_get(found.snapshot_id)? == before,
        )
    };
    let (mut new, mut inserts) = (None, Vec::new());
    let messages = match action {
        _ if found.rows.is_empty() => return Ok(None),
        Action::Delete => found.delete()?,
        Action::DeleteByFilter => WriteContext::new(table.clone()).prepare_delete(
            found.snapshot_id,
            Some(&filter),
            None,
        )?,
        Action::Update(place, value, changes) => {
            let rows = new.insert(found.rows.clone());
            rows.iter_mut().for_each(|row| row[place] = json!(value));
            let mut edit = found.edit()?;
            edit.update(
                &found.addresses,
                &found.values(&[&table.schema().fields[*place].name], rows),
            )?;
            let batch;
            (inserts, batch) = as_batch(table, changes);
            edit.insert(&batch)?;
            edit.prepare_commit()?
        }
    };
    if !keeps_its_id()? {
        return Ok(None);
    }
    let outcome = |(place, old)| {
        (as_row(old), new.as_ref().map(|new: &Vec<Value>| as_row(&new[place as usize])))
    };
    let effect = Effect::Edit {
        identifier: serial,
        rows: (0_u32..).zip(&found.rows).map(outcome).collect(),
        inserts,
    };
    let prepared = Prepared::new(serial, BATCH_IDENTIFIER, effect, messages.into());
    Ok(Some(Prepared { basis: Some(SnapshotMark::of(before.as_ref())), ..prepared }))
}

/// Returns what it wrote.
fn write(
    writer: &mut TableWrite,
    table: &Arc<dyn Table>,
    changes: &[Change],
) -> Result<Vec<Change>> {
    let (changes, batch) = as_batch(table, changes);
    writer.write(&batch).map(|()| changes)
}

/// Where `v` has become a BIGINT, it gets values that need one.
fn as_batch(table: &Arc<dyn Table>, changes: &[Change]) -> (Vec<Change>, RecordBatch) {
    let (fields, mut changes) = (&table.schema().fields, changes.to_vec());
    if *fields[2].kind() == TypeKind::BigInt {
        changes
            .iter_mut()
            .flat_map(|change| &mut change.row[2])
            .for_each(|value| *value += 1 << 40);
    }
    let row = |change: &Change| {
        let values = (0..fields.len()).map(|place| json!(change.row.get(place)));
        [json!(if change.deletes { "-D" } else { "+I" })]
            .into_iter()
            .chain(values)
            .collect::<Value>()
    };
    let batch = batch_of(fields, &changes.iter().map(row).collect());
    (changes, batch)
}
