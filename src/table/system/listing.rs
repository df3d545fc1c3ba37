//! Scanning and reading the system tables that list metadata. Each has one split.

use std::sync::Arc;

use arrow_schema::SchemaRef;

use super::base_scan::refuse_view;
use super::rows::{Row, Rows, column_of, parse_columns};
use super::view::{SystemTable, SystemView, schema_of};
use crate::error::{Error, Result};
use crate::meta::{Snapshot, TableSchema};
use crate::options::RawOptions;
use crate::read::Facts;
use crate::runtime::{Env, Metric, Scope};
use crate::scan::{ListingSplit, Plan, Split, named_snapshot};
use crate::store::FileStore;
use crate::table::shape::Shape;
use crate::table::{
    FileStoreTable, Read, ReadSettings, Scan, ScanSettings, SinglePlan, Storage, Table,
};
use crate::types::{Batch, BatchStream, DataField, Datum};

const THESE_TABLES: &str = "system tables that list metadata";
const BATCH_ROWS: usize = 4096;

pub(super) trait Listing: Sync {
    const NAME: &str;
    /// In SQL.
    const COLUMNS: &str;
    /// Whether the rows describe one snapshot, which the scan then chooses.
    const OF_SNAPSHOT: bool = false;

    /// It may return rows that fail the filter.
    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows>;
}

/// What a read asks for, so that a listing can save work.
#[derive(Clone)]
pub(crate) struct Request {
    shape: Arc<Shape>,
    snapshot_id: Option<i64>,
    digest: Option<u32>,
}

impl Request {
    /// Other columns may be left null.
    pub(crate) fn needs(&self, column: &str) -> bool {
        self.shape.needs(column)
    }

    /// Tells of a value whether a row that holds it in the column can pass the filter.
    pub(crate) fn test_of(&self, column: &str) -> impl Fn(Datum<'_>) -> bool + Send + use<> {
        let id = self.shape.inputs.iter().find(|field| field.name == column).map(|field| field.id);
        let filter =
            self.shape.filter.as_ref().and_then(|all| all.only_fields(|of| Some(of) == id));
        move |value| filter.as_ref().is_none_or(|filter| filter.matches(&|_| value.clone()))
    }

    /// Reads something of the planned snapshot; the default if the table was empty.
    pub(super) fn of_snapshot<T: Default>(
        &self,
        store: &FileStore,
        read: impl FnOnce(&Snapshot) -> Result<T>,
    ) -> Result<T> {
        let Some(id) = self.snapshot_id else { return Ok(T::default()) };
        let snapshot = match store.pinned_snapshot().filter(|pinned| pinned.id == id) {
            Some(pinned) => pinned.clone(),
            None => store.snapshots().get(id)?.into(),
        };
        if self.digest.is_some_and(|planned| planned != snapshot.mark().digest()) {
            return Err(Error::invalid_state(format_args!(
                "another snapshot {id} has replaced the one that was planned; scan again"
            )));
        }
        read(&snapshot).map_err(|error| store.snapshots().unless_gone(snapshot.mark(), error))
    }
}

impl<L: Listing> SystemView for L {
    fn name(&self) -> &'static str {
        L::NAME
    }

    fn schema(&self, _base: &dyn Table) -> Result<TableSchema> {
        parse_columns(L::COLUMNS).map(schema_of)
    }

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        let store = table.base_store()?.clone();
        let choose = move || if L::OF_SNAPSHOT { chosen_snapshot(&store) } else { Ok(None) };
        scan(L::NAME, &table.schema.fields, settings, Box::new(choose))
    }

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        let base = table.base.clone();
        let list = move |storage, request| {
            let base = base.with_storage(storage);
            let table = base.as_file_store("a system table")?;
            table.store().check_can_read(None)?;
            L::rows(table, request)
        };
        read(L::NAME, table, settings, Arc::new(list))
    }
}

pub(super) fn chosen_snapshot(store: &FileStore) -> Result<Option<Arc<Snapshot>>> {
    if let Some(pinned) = store.pinned_snapshot() {
        return Ok(Some(pinned.clone()));
    }
    let named = named_snapshot(store)?;
    Ok(if named.is_some() { named } else { store.latest_snapshot()? }.map(Arc::new))
}

pub(crate) fn scan(
    name: &'static str,
    fields: &[DataField],
    settings: &ScanSettings,
    choose_snapshot: Box<dyn Fn() -> Result<Option<Arc<Snapshot>>> + Send>,
) -> Result<Box<dyn Scan>> {
    settings.filter.as_ref().map(|f| f.bind(fields, !settings.ignore_case)).transpose()?;
    SinglePlan::start(THESE_TABLES, settings, move || {
        let mark = choose_snapshot()?.map(|snapshot| snapshot.mark());
        let (snapshot_id, digest) = mark.map(|mark| (mark.id, mark.digest())).unzip();
        let split = ListingSplit { table: name.to_owned(), snapshot_id, digest };
        Ok(Plan { snapshot_id, splits: vec![Split::Listing(split.into())], ..Plan::default() })
    })
}

pub(crate) fn batch_rows(options: &RawOptions) -> Result<usize> {
    options.at_least("read.batch-size", BATCH_ROWS, 1)
}

pub(crate) type Lister = Arc<dyn Fn(Storage, Request) -> Result<Rows> + Send + Sync>;

pub(crate) fn read(
    name: &'static str,
    table: &dyn Table,
    settings: &ReadSettings,
    list: Lister,
) -> Result<Box<dyn Read>> {
    refuse_view(&settings.view)?;
    let shape = Shape::new(&table.schema().fields, settings, batch_rows(table.options())?)?;
    Ok(Box::new(ListingRead { name, storage: table.storage().clone(), shape, list }))
}

#[derive(Clone)]
struct ListingRead {
    name: &'static str,
    storage: Storage,
    shape: Arc<Shape>,
    list: Lister,
}

impl Read for ListingRead {
    fn arrow_schema(&self) -> SchemaRef {
        self.shape.schema.clone()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        let (snapshot_id, digest) = match split {
            Split::Listing(split) if split.table == self.name => (split.snapshot_id, split.digest),
            _ => return Err(Split::of_another_table()),
        };
        let (shape, env) = (self.shape.clone(), self.storage.env.clone());
        env.check()?;
        let request = Request { shape: shape.clone(), snapshot_id, digest };
        let mut rows = (self.list)(self.storage.clone(), request)?.fuse();
        let next = move || next_batch(&env, &shape.inputs, &mut rows).transpose();
        Ok(self.shape.apply(Box::new(std::iter::from_fn(next))))
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        let streams = splits.iter().map(|split| self.read_split(split));
        Ok(Box::new(streams.collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    fn env(&self) -> &Env {
        &self.storage.env
    }

    fn facts(&self, _: &[Split]) -> Result<Facts> {
        Ok(Facts::unknown(&self.shape.outputs))
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        Box::new(Self { storage: self.storage.with_scope(scope), ..self.clone() })
    }
}

fn next_batch(
    env: &Env,
    fields: &[DataField],
    rows: &mut dyn Iterator<Item = Result<Row>>,
) -> Result<Option<Batch>> {
    env.check()?;
    let rows = rows.take(BATCH_ROWS).collect::<Result<Vec<_>>>()?;
    if rows.is_empty() {
        return Ok(None);
    }
    env.count(Metric::RowsRead, rows.len() as u64);
    let columns = fields.iter().map(|field| {
        let cells: Option<Vec<_>> = rows.iter().map(|row| row.get(field.id as usize)).collect();
        column_of(field.kind(), &cells.ok_or_else(|| Error::internal("a row lacks a cell"))?)
    });
    Ok(Some(Batch { columns: columns.collect::<Result<_>>()?, rows: rows.len() }))
}

/// Makes rows of items that each cost a request: some at a time, and only as they are asked for.
pub(super) fn fetched<T: Send + 'static>(
    env: &Env,
    items: Vec<T>,
    fetch: impl Fn(T) -> Result<Vec<Row>> + Send + Sync + 'static,
) -> Result<Rows> {
    const ITEMS_AT_A_TIME: usize = 256;
    let (env, mut items) = (env.clone(), items.into_iter());
    let groups = std::iter::from_fn(move || {
        let some: Vec<_> = items.by_ref().take(ITEMS_AT_A_TIME).collect();
        (!some.is_empty()).then(|| env.map_io(some, &fetch))
    });
    Ok(Box::new(groups.flat_map(|group| match group {
        Ok(rows) => rows.into_iter().flatten().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })))
}
