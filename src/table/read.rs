//! Starting a read.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::Context;
use super::projection::project;
use crate::error::Result;
use crate::predicate::Filter;
use crate::read::{ReadSpec, TableRead, filterable_fields};
use crate::runtime::Scope;
use crate::scan::{ReadView, Split};
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;
use crate::types::{BatchStream, DataField, system_fields};

pub(crate) type ReadContext = Context<ReadSettings>;

#[derive(Clone, Default)]
pub(crate) struct ReadSettings {
    /// Each is a column's name, followed by the names of fields inside it. `None` is all columns.
    pub(crate) projection: Option<Vec<Vec<String>>>,
    pub(crate) filter: Option<Filter>,
    /// The filter may leave rows that do not match.
    pub(crate) inexact: bool,
    pub(crate) ignore_case: bool,
    pub(crate) row_kinds: bool,
    pub(crate) batch_rows: Option<usize>,
    /// For each stream.
    pub(crate) limit: Option<u64>,
    pub(crate) view: Option<Arc<ReadView>>,
    pub(crate) realtime: Option<Arc<RealtimeContext>>,
    /// Set by system tables, as is the next.
    pub(crate) keep_retractions: bool,
    /// They follow the table's columns, and can be projected like them.
    pub(crate) system_fields: Vec<DataField>,
}

pub(crate) trait Read: Send + Sync {
    fn arrow_schema(&self) -> SchemaRef;

    /// Keeps the split's order of rows.
    fn read_split(&self, split: &Split) -> Result<BatchStream>;

    /// Reads in parallel, and returns batches in any order.
    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream>;

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read>;
}

impl ReadContext {
    pub(crate) fn new_read(&self) -> Result<Box<dyn Read>> {
        let read = self.resolve("read")?.new_read(&self.settings)?;
        Ok(match self.settings.limit {
            Some(rows) => Box::new(Limited { read, rows }),
            None => read,
        })
    }
}

pub(super) fn read_store(store: &Arc<FileStore>, settings: &ReadSettings) -> Result<Box<dyn Read>> {
    settings.realtime.iter().try_for_each(|context| context.check_serves(store))?;
    let store = &settings.view.as_ref().map_or(Ok(store.clone()), |view| view.apply(store))?;
    let all = &[&store.schema().fields[..], &settings.system_fields].concat();
    let case_sensitive = !settings.ignore_case;
    let spec = ReadSpec {
        fields: match &settings.projection {
            Some(paths) if store.options().layout.row_tracking => {
                project(&[all, &system_fields::row_tracking()[..]].concat(), paths, case_sensitive)?
            }
            Some(paths) => project(all, paths, case_sensitive)?,
            None => all.clone(),
        },
        filter: settings
            .filter
            .as_ref()
            .map(|f| f.bind(&filterable_fields(store), case_sensitive))
            .transpose()?,
        row_kinds: settings.row_kinds,
        batch_rows: settings.batch_rows,
        // A limit that counted rows which the caller then drops would lose rows.
        exact: !settings.inexact || settings.limit.is_some(),
        keep_retractions: settings.keep_retractions,
        realtime: settings.realtime.clone(),
        skipped: store.options().scan.skipped_files,
    };
    Ok(Box::new(TableRead::new(store.clone(), spec)?))
}

impl Read for TableRead {
    fn arrow_schema(&self) -> SchemaRef {
        TableRead::arrow_schema(self).clone()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        TableRead::read_split(self, split)
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        TableRead::read_splits(self, splits)
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        Box::new(self.with_io(self.io().with_scope(scope)))
    }
}

struct Limited {
    read: Box<dyn Read>,
    rows: u64,
}

impl Limited {
    fn cut(&self, mut batches: BatchStream) -> BatchStream {
        let mut left = usize::try_from(self.rows).unwrap_or(usize::MAX);
        Box::new(std::iter::from_fn(move || {
            let next = if left > 0 { batches.next() } else { None }?;
            Some(next.map(|batch| {
                let rows = batch.rows.min(left);
                left -= rows;
                batch.slice(0, rows)
            }))
        }))
    }
}

impl Read for Limited {
    fn arrow_schema(&self) -> SchemaRef {
        self.read.arrow_schema()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        Ok(self.cut(self.read.read_split(split)?))
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        Ok(self.cut(self.read.read_splits(splits)?))
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        Box::new(Self { read: self.read.with_scope(scope), rows: self.rows })
    }
}
