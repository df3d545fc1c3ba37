//! What scan, read, write and commit contexts share: they cannot disagree with their table.

use std::sync::Arc;

use super::Table;
use crate::error::{Error, Result};
use crate::io::FileSystem;
use crate::meta::{MAIN_BRANCH, resolve_branch};
use crate::options::{RawOptions, only_tunes, redacted};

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
