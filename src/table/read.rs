//! A read's settings and calls, and the read of a file store.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::projection::project;
use crate::error::Result;
use crate::error::{Error, ResultExt};
use crate::predicate::{ColumnPath, Filter};
use crate::read::ColumnTest;
use crate::read::Facts;
use crate::read::{ReadSpec, TableRead, filterable_fields};
use crate::runtime::Env;
use crate::runtime::Scope;
use crate::scan::{ReadView, Split};
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;
use crate::types::Encodings;
use crate::types::system_fields::{VALUE_KIND, part_id};
use crate::types::{BatchStream, DataField, system_fields};

#[derive(Clone, Default)]
pub(crate) struct ReadSettings {
    /// Each is a column's name, followed by the names of fields inside it. `None` is all columns.
    pub(crate) projection: Option<Vec<Vec<String>>>,
    /// Further columns, each with its name.
    pub(crate) paths: Vec<(String, ColumnPath)>,
    pub(crate) filter: Option<Filter>,
    /// The filter may leave rows that do not match.
    pub(crate) inexact: bool,
    pub(crate) ignore_case: bool,
    pub(crate) row_kinds: bool,
    pub(crate) batch_rows: Option<usize>,
    pub(crate) encodings: Encodings,
    /// The rows of one split need not come in the order of their keys.
    pub(crate) unordered: bool,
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

    fn env(&self) -> &Env;

    fn facts(&self, splits: &[Split]) -> Result<Facts>;

    /// The columns by which [`Self::read_split`] gives the rows in ascending order.
    fn sort_order(&self, _split: &Split) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Pieces of about so many stored rows, which together give the split's rows.
    fn divide(&self, split: &Split, _rows: u64) -> Result<Vec<Split>> {
        Ok(vec![split.clone()])
    }

    /// Running and later streams may skip the rows that fail it.
    fn set_late_filter(&self, _filter: &Filter) -> Result<()> {
        Ok(())
    }

    /// Like [`Self::set_late_filter`], but beside all earlier tests.
    fn add_late_test(&self, _column: &str, _test: Arc<dyn ColumnTest>) -> Result<()> {
        Ok(())
    }

    fn fetch(&self, _splits: &[Split], _addresses: &RecordBatch) -> Result<BatchStream> {
        Err(Error::unsupported("fetching rows by address from this kind of table"))
    }
}

pub(super) fn read_store(store: &Arc<FileStore>, settings: &ReadSettings) -> Result<Box<dyn Read>> {
    settings.realtime.iter().try_for_each(|context| context.check_serves(store))?;
    let store = &settings.view.as_ref().map_or(Ok(store.clone()), |view| view.apply(store))?;
    let all = &[&store.schema().fields[..], &settings.system_fields].concat();
    let case_sensitive = !settings.ignore_case;
    let mut spec = ReadSpec {
        fields: match &settings.projection {
            Some(paths) => {
                let tracking = system_fields::row_tracking()
                    .into_iter()
                    .filter(|_| store.options().layout.row_tracking);
                let search = system_fields::search()
                    .into_iter()
                    .filter(|_| store.options().layout.data_evolution);
                let address = system_fields::address()
                    .into_iter()
                    .chain(search)
                    .filter(|hidden| all.iter().all(|own| own.name != hidden.name));
                let is_named = |hidden: &DataField| {
                    paths
                        .iter()
                        .flat_map(|path| path.first())
                        .any(|name| name.eq_ignore_ascii_case(&hidden.name))
                };
                project(
                    &all.iter()
                        .cloned()
                        .chain(tracking)
                        .chain(address.filter(is_named))
                        .collect::<Vec<_>>(),
                    paths,
                    case_sensitive,
                )?
            }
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
        encodings: settings.encodings,
        unordered: settings.unordered,
        ignore_case: settings.ignore_case,
    };
    add_paths(&mut spec.fields, &filterable_fields(store), settings)?;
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

    fn env(&self) -> &Env {
        self.io().env()
    }

    fn facts(&self, splits: &[Split]) -> Result<Facts> {
        TableRead::facts(self, splits)
    }

    fn sort_order(&self, split: &Split) -> Result<Vec<String>> {
        TableRead::sort_order(self, split)
    }

    fn divide(&self, split: &Split, rows: u64) -> Result<Vec<Split>> {
        TableRead::divide(self, split, rows)
    }

    fn set_late_filter(&self, filter: &Filter) -> Result<()> {
        TableRead::set_late_filter(self, filter)
    }

    fn add_late_test(&self, column: &str, test: Arc<dyn ColumnTest>) -> Result<()> {
        TableRead::add_late_test(self, column, test)
    }

    fn fetch(&self, splits: &[Split], addresses: &RecordBatch) -> Result<BatchStream> {
        TableRead::fetch(self, splits, addresses)
    }
}

/// Appends a field for each of the read's paths into `columns`.
pub(super) fn add_paths(
    wanted: &mut Vec<DataField>,
    columns: &[DataField],
    settings: &ReadSettings,
) -> Result<()> {
    let mut names: HashSet<String> = wanted.iter().map(|field| field.name.clone()).collect();
    names.extend(settings.row_kinds.then(|| VALUE_KIND.to_owned()));
    for (name, path) in &settings.paths {
        if !names.insert(name.clone()) {
            return Err(Error::invalid_argument(format_args!("'{name}' is projected twice")));
        }
        let part =
            path.bind(columns, !settings.ignore_case).context(|| format!("column '{name}'"))?;
        wanted.push(part.into_field(part_id(wanted.len()), name));
    }
    Ok(())
}
