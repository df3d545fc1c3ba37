//! Batch scans and reads of a table with `scan.fallback-branch` or `scan.primary-branch`.

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};

use super::read::read_store;
use super::scan::{SinglePlan, table_scan};
use super::{FileStoreTable, Read, ReadSettings, Scan, ScanSettings};
use crate::error::{Error, Result, ResultExt};
use crate::meta::{Snapshot, TableSchema, resolve_branch};
use crate::options::chooses_snapshot;
use crate::predicate::Filter;
use crate::predicate::find_field;
use crate::read::ColumnTest;
use crate::read::Facts;
use crate::runtime::Env;
use crate::runtime::{LogLevel, Scope};
use crate::scan::BranchSplit;
use crate::scan::{Plan, Split, contemporary, named_snapshot, plan_both};
use crate::store::{Change, FileStore};
use crate::types::system_fields;
use crate::types::{BatchStream, DataField};

/// The second branch that a table's options name.
pub(super) struct OtherBranch<'a> {
    table: &'a FileStoreTable,
    option: &'static str,
    name: &'a str,
}

impl FileStoreTable {
    /// A branch inherits the option from its source, so it may name itself.
    pub(super) fn other_branch(&self) -> Result<Option<OtherBranch<'_>>> {
        let options = self.store().options();
        let Some(option) = options.scan.other_branch_option else { return Ok(None) };
        let name =
            resolve_branch(options.raw.text(option)).context(|| format!("option '{option}'"))?;
        Ok((name != self.store().branch()).then_some(OtherBranch { table: self, option, name }))
    }

    /// The branch whose schemas and snapshots a split refers to.
    pub(crate) fn branch_of(&self, split: &Split) -> Result<&str> {
        Ok(match (split, self.other_branch()?) {
            (Split::Branch(split), Some(other)) if split.is_fallback != other.is_primary() => {
                other.name
            }
            (Split::Branch(_), None) => return Err(Split::of_another_table()),
            _ => self.store().branch(),
        })
    }
}

impl OtherBranch<'_> {
    pub(super) fn is_primary(&self) -> bool {
        self.option == "scan.primary-branch"
    }

    /// `None` if the branch does not exist, which Java lets pass too, or was empty at the time.
    pub(super) fn new_scan(&self, settings: &ScanSettings) -> Result<Option<Box<dyn Scan>>> {
        if settings.realtime.is_some() {
            return Err(Error::unsupported(format_args!("real-time scans with '{}'", self.option)));
        }
        let (store, is_primary, limit) = (self.table.store(), self.is_primary(), settings.limit);
        let own = table_scan(store, settings)?;
        let Some(other) = self.load()? else {
            if store.pinned_snapshot().is_none() {
                let note = format_args!("'{}' names no branch: '{}'", self.option, self.name);
                store.env().log(LogLevel::Warn, "scan", note);
            }
            return Ok(None);
        };
        let rename = |name: &str| name_in(&other, store, name, settings.ignore_case);
        let filter = settings.filter.as_ref().map(|filter| filter.renamed(&rename));
        let other = table_scan(&other, &ScanSettings { filter, ..settings.clone() })?;
        let plan = move || {
            let scans = if is_primary { [&other, &own] } else { [&own, &other] };
            let [mut first, mut second] = plan_both(scans, limit)?;
            let mut splits = std::mem::take(&mut first.splits);
            splits.append(&mut second.splits);
            let needs_row_filter = first.needs_row_filter || second.needs_row_filter;
            Ok(Plan { splits, needs_row_filter, ..if is_primary { second } else { first } })
        };
        SinglePlan::start("fallback-branch scans", settings, plan).map(Some)
    }

    pub(super) fn new_read(&self, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        let store = self.table.store();
        let own = read_store(store, settings)?;
        if system_fields::address().iter().any(|field| {
            store.schema().field(&field.name).is_none()
                && own.arrow_schema().column_with_name(&field.name).is_some()
        }) {
            return Err(Error::unsupported(format_args!("row addresses with '{}'", self.option)));
        }
        let other = self.load().and_then(|other| {
            let missing =
                || Error::not_found(format_args!("branch '{}' does not exist", self.name));
            let other = other.ok_or_else(missing)?;
            let rename = |name: &str| name_in(&other, store, name, settings.ignore_case);
            let mut settings = settings.clone();
            settings.filter = settings.filter.map(|filter| filter.renamed(&rename));
            let columns =
                settings.projection.iter_mut().flatten().filter_map(|path| path.first_mut());
            let columns =
                columns.chain(settings.paths.iter_mut().map(|(_, path)| &mut path.column));
            columns.for_each(|name| *name = rename(name));
            read_store(&other, &settings)
        });
        Ok(Box::new(TwoReads { own, other, other_is_primary: self.is_primary() }))
    }

    /// With the caller's options, as Java passes them on.
    pub(super) fn load(&self) -> Result<Option<Arc<FileStore>>> {
        let (own, mut options) = (self.table.store(), self.table.overrides().clone());
        options.remove("bucket");
        let loaded = self.table.plain_branch(self.name).optional();
        let Some(plain) = loaded.context(|| format!("option '{}'", self.option))? else {
            // An alter checks a stored name, but the caller's may be misspelled.
            if options.contains_key(self.option) {
                return Err(Error::not_found(format_args!(
                    "option '{}': branch '{}' does not exist",
                    self.option, self.name
                )));
            }
            return Ok(None);
        };
        let named = match own.pinned_snapshot() {
            Some(pinned) => Some(Snapshot::clone(pinned)),
            None => named_snapshot(own)?,
        };
        if named.is_some() {
            options.retain(|key, _| !chooses_snapshot(key));
        }
        let in_branch = || format!("branch '{}'", self.name);
        let table = plain.copy(&options).context(in_branch)?;
        let mut other = table.as_file_store(self.option)?.store().clone();
        if let Some(named) = named {
            let Some(then) = contemporary(own, &named, &other).context(in_branch)? else {
                return Ok(None);
            };
            let schema = nearest_matching_schema(own.schema(), &other, then.schema_id)?;
            other = other.at_schema(schema)?.with(Change::Pin(Some(then.into())));
        }
        if !have_same_shape(own.schema(), other.schema()) {
            return Err(Error::invalid_argument(format_args!(
                "option '{}' needs the same column types and partitions in branches '{}' and '{}'",
                self.option,
                own.branch(),
                self.name
            )));
        }
        Ok(Some(other))
    }
}

fn have_same_shape(a: &TableSchema, b: &TableSchema) -> bool {
    let partitions = |schema: &TableSchema| schema.positions_of(&schema.partition_fields());
    a.fields.iter().map(DataField::kind).eq(b.fields.iter().map(DataField::kind))
        && partitions(a) == partitions(b)
}

/// Branches are altered one after the other, and either may have had no commit since.
fn nearest_matching_schema(
    own: &TableSchema,
    other: &FileStore,
    id: i64,
) -> Result<Arc<TableSchema>> {
    for id in (id..=other.schema().id).chain((0..id).rev()) {
        let schema = other.schema_by_id(id).optional()?;
        if let Some(schema) = schema.filter(|schema| have_same_shape(own, schema)) {
            return Ok(schema);
        }
    }
    other.schema_by_id(id)
}

/// Columns correspond by position.
fn name_in(other: &FileStore, own: &FileStore, name: &str, ignore_case: bool) -> String {
    let fields = &own.schema().fields;
    let found = find_field(fields, name, !ignore_case).ok();
    let position = found.and_then(|found| fields.iter().position(|field| field.id == found.id));
    position.map_or(name, |position| &other.schema().fields[position].name).to_owned()
}

struct TwoReads {
    own: Box<dyn Read>,
    /// Streams never need it, so its failure waits for a split that does.
    other: Result<Box<dyn Read>>,
    other_is_primary: bool,
}

impl TwoReads {
    /// Whether the split is the other branch's, and what it wraps.
    fn sort<'a>(&self, split: &'a Split) -> (bool, &'a Split) {
        match split {
            Split::Branch(of) => (of.is_fallback != self.other_is_primary, &of.split),
            plain => (false, plain),
        }
    }

    fn other(&self) -> Result<&dyn Read> {
        self.other.as_deref().map_err(Clone::clone)
    }
}

impl Read for TwoReads {
    fn arrow_schema(&self) -> SchemaRef {
        let own = self.own.arrow_schema();
        let Ok(other) = self.other().map(Read::arrow_schema) else { return own };
        let fields = own.fields().iter().zip(other.fields()).map(|(own, other)| {
            (**own).clone().with_nullable(own.is_nullable() || other.is_nullable())
        });
        Schema::new_with_metadata(fields.collect::<Vec<_>>(), own.metadata().clone()).into()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        match self.sort(split) {
            (true, split) => self.other()?.read_split(split),
            (false, split) => self.own.read_split(split),
        }
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        let (mut own, mut other) = (Vec::new(), Vec::new());
        for (is_other, split) in splits.iter().map(|split| self.sort(split)) {
            if is_other { &mut other } else { &mut own }.push(split.clone());
        }
        let own = self.own.read_splits(own)?;
        if other.is_empty() {
            return Ok(own);
        }
        Ok(Box::new(own.chain(self.other()?.read_splits(other)?)))
    }

    fn env(&self) -> &Env {
        self.own.env()
    }

    fn facts(&self, splits: &[Split]) -> Result<Facts> {
        self.own.facts(splits)
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        let other = self.other().map(|other| other.with_scope(scope.clone()));
        Box::new(Self { own: self.own.with_scope(scope), other, ..*self })
    }

    fn divide(&self, split: &Split, rows: u64) -> Result<Vec<Split>> {
        let Split::Branch(of) = split else { return self.own.divide(split, rows) };
        let read = if self.sort(split).0 { self.other()? } else { &*self.own };
        let marked =
            |split| Split::Branch(Arc::new(BranchSplit { split, is_fallback: of.is_fallback }));
        Ok(read.divide(&of.split, rows)?.into_iter().map(marked).collect())
    }

    /// The other branch may have other names.
    fn set_late_filter(&self, filter: &Filter) -> Result<()> {
        self.own.set_late_filter(filter)
    }

    fn add_late_test(&self, column: &str, test: Arc<dyn ColumnTest>) -> Result<()> {
        self.own.add_late_test(column, test)
    }
}
