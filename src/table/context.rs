//! The contexts that start scans, reads, writes and commits. They cannot disagree with their table.

use std::sync::Arc;

use super::commit::{CommitSettings, Committer};
use super::delivery::Delivery;
use super::portions::Portions;
use super::read::{Read, ReadSettings};
use super::scan::{Scan, ScanSettings};
use super::search::SearchScan;
use super::write::{WriteSettings, committable_store, spec_of_file_store};
use super::{Table, Writer};
use crate::edit::{Edit, delete_where};
use crate::error::{Error, Result};
use crate::io::FileSystem;
use crate::meta::{CommitMessage, MAIN_BRANCH, resolve_branch};
use crate::options::{RawOptions, only_tunes, redacted};
use crate::predicate::Filter;
use crate::store::FileStore;
use crate::write::{RealtimeWrite, TableUpdate, TableWrite, WriteSpec};

/// A reusable builder of one kind of operation.
#[derive(Clone)]
pub(crate) struct Context<S> {
    table: Arc<dyn Table>,
    pub(crate) branch: Option<String>,
    pub(crate) options: RawOptions,
    pub(crate) file_system: Option<Arc<dyn FileSystem>>,
    pub(crate) settings: S,
}

impl<S: Default> Context<S> {
    pub(crate) fn new(table: Arc<dyn Table>) -> Self {
        Self {
            table,
            branch: None,
            options: RawOptions::default(),
            file_system: None,
            settings: S::default(),
        }
    }
}

impl<S> Context<S> {
    /// The table that the operation runs on.
    pub(super) fn resolve(&self, operation: &str) -> Result<Arc<dyn Table>> {
        let loaded = self.table.identifier();
        let chosen = loaded.naming_branch(self.branch.as_deref(), operation)?;
        let table = match self.file_system.clone() {
            Some(own) => self.table.with_storage(self.table.storage().with_file_system(own)),
            None => self.table.clone(),
        };
        if chosen != *loaded {
            let io = || match table.store_of_splits(operation) {
                Ok(store) => store.io().clone(),
                Err(_) => table.storage().io(table.location(), &[]),
            };
            chosen.check_unambiguous(io, table.location())?;
        }
        let table = match chosen.branch() {
            branch if branch == loaded.branch() => table,
            branch => table.switch_to_branch(branch)?,
        };
        let tuning = tuning_options(&self.options, table.options())?;
        if tuning.is_empty() { Ok(table) } else { table.copy(&tuning) }
    }
}

/// The context's options that the table lacks, provided that none of them contradicts it.
fn tuning_options(context: &RawOptions, table: &RawOptions) -> Result<RawOptions> {
    let mut tuning = RawOptions::default();
    for (key, value) in context.iter() {
        let agrees = match key.as_str() {
            "branch" => resolve_branch(Some(value))? == table.text(key).unwrap_or(MAIN_BRANCH),
            _ => table.has_value(key, value),
        };
        match table.text(key) {
            _ if agrees => {}
            Some(own) => {
                return Err(Error::invalid_argument(format_args!(
                    "option '{key}' is '{}' in the context but '{}' on the table",
                    redacted(key, value),
                    redacted(key, own)
                )));
            }
            None if only_tunes(key) => drop(tuning.insert(key.clone(), value.clone())),
            None => {
                return Err(Error::invalid_argument(format_args!(
                    "option '{key}' would change the table's layout, storage or snapshot; \
                     give it to the load or to paimon_table_copy, and not to a context"
                )));
            }
        }
    }
    Ok(tuning)
}

pub(crate) type ReadContext = Context<ReadSettings>;

impl ReadContext {
    pub(crate) fn new_read(&self) -> Result<Box<dyn Read>> {
        let table = self.resolve("read")?;
        Ok(Delivery::wrap(table.new_read(&self.settings)?, &*table, &self.settings))
    }
}

pub(crate) type ScanContext = Context<ScanSettings>;

impl ScanContext {
    pub(crate) fn new_scan(&self) -> Result<Box<dyn Scan>> {
        let table = self.resolve("scan")?;
        // Other tables give other rows than their files hold.
        let is_plain = table
            .as_file_store("scan")
            .is_ok_and(|it| it.store().options().scan.other_branch_option.is_none());
        let scan = match &self.settings.search {
            Some(search) => SearchScan::start(&*table, &self.settings, search)?,
            None => table.new_scan(&ScanSettings {
                top_n: self.settings.top_n.clone().filter(|_| is_plain),
                ..self.settings.clone()
            })?,
        };
        match self.settings.max_splits {
            None => Ok(scan),
            Some(_) if self.settings.streaming => Err(Error::invalid_argument(
                "a streaming scan takes no limit on splits, because its checkpoints lie between whole plans",
            )),
            Some(most) => Ok(Box::new(Portions::new(scan, most))),
        }
    }
}

pub(crate) type WriteContext = Context<WriteSettings>;

impl WriteContext {
    pub(crate) fn new_update(&self) -> Result<TableUpdate> {
        let WriteSettings { overwrite, partial, .. } = &self.settings;
        if *overwrite || partial.first_row_id.is_some() {
            return Err(Error::invalid_argument(
                "an update neither overwrites nor has a first row id",
            ));
        }
        let table = self.resolve("update")?;
        TableUpdate::new(committable_store(table.as_file_store("update")?)?, partial)
    }

    pub(crate) fn new_edit(&self, snapshot_id: i64) -> Result<Edit> {
        let (store, spec) = self.edit_spec()?;
        Edit::new(&store, spec, snapshot_id)
    }

    /// See [`delete_where`].
    pub(crate) fn prepare_delete(
        &self,
        snapshot_id: i64,
        filter: Option<&Filter>,
        rows: Option<&mut u64>,
    ) -> Result<Vec<CommitMessage>> {
        let (store, spec) = self.edit_spec()?;
        delete_where(&store, spec, snapshot_id, filter, rows)
    }

    fn edit_spec(&self) -> Result<(Arc<FileStore>, WriteSpec)> {
        if self.settings.realtime.is_some() {
            return Err(Error::unsupported("editing real-time rows"));
        }
        spec_of_file_store(self.resolve("edit")?.as_file_store("editing rows")?, &self.settings)
    }

    pub(crate) fn new_writer(&self) -> Result<Writer> {
        let Some(context) = self.settings.realtime.clone() else {
            return Ok(Writer::Ordinary(self.new_write()?.into()));
        };
        let (store, spec) = self.spec()?;
        Ok(Writer::Realtime(RealtimeWrite::new(store, context, spec)?.into()))
    }

    /// An ordinary writer.
    pub(crate) fn new_write(&self) -> Result<TableWrite> {
        self.spec().and_then(|(store, spec)| TableWrite::new(store, spec))
    }

    fn spec(&self) -> Result<(Arc<FileStore>, WriteSpec)> {
        self.resolve("write")?.write_spec(&self.settings)
    }
}

pub(crate) type CommitContext = Context<CommitSettings>;

impl CommitContext {
    pub(crate) fn new_commit(&self) -> Result<Box<dyn Committer>> {
        self.resolve("commit")?.new_commit(&self.settings)
    }
}
