//! Starting a scan that searches.

use std::sync::Arc;

use super::scan::{SearchSettings, table_scan};
use super::{Scan, ScanSettings, Table};
use crate::error::{Error, Result};
use crate::index::global::{Answers, Search};
use crate::predicate::find_field;
use crate::read::plan_search;
use crate::scan::{Plan, TableScan};
use crate::store::FileStore;
use crate::types::DataField;

pub(super) struct SearchScan {
    store: Arc<FileStore>,
    scan: TableScan,
    column: DataField,
    /// `None` once the plan is given out.
    search: Option<Search>,
    is_deferred: bool,
}

impl SearchScan {
    pub(super) fn start(
        table: &dyn Table,
        settings: &ScanSettings,
        asked: &SearchSettings,
    ) -> Result<Box<dyn Scan>> {
        let store = table.as_file_store("searching")?.store();
        let (options, needs) = (store.options(), asked.query.needs());
        if !options.layout.data_evolution {
            return Err(Error::unsupported("searching a table without 'data-evolution.enabled'"));
        }
        if options.scan.other_branch_option.is_some() {
            return Err(Error::unsupported("searching a table with a fallback branch"));
        }
        if settings.streaming || settings.realtime.is_some() || options.scan.start.is_range() {
            return Err(Error::invalid_argument(
                "streaming, incremental and real-time scans cannot search",
            ));
        }
        if settings.limit.is_some() || settings.top_n.is_some() {
            return Err(Error::invalid_argument(
                "a search has its own limit, and its scan takes no limit or top-N",
            ));
        }
        let scan = table_scan(store, settings)?;
        let store = scan.store().clone();
        let column =
            find_field(&store.schema().fields, &asked.column, !settings.ignore_case)?.clone();
        if !needs.suits(column.kind()) {
            let wanted =
                if needs == Answers::Text { "text" } else { "an ARRAY or VECTOR of FLOAT" };
            return Err(Error::invalid_argument(format_args!(
                "column '{}' is {}, but this search needs {wanted}",
                column.name,
                column.kind()
            )));
        }
        let search = Search { field_id: column.id, limit: asked.limit, query: asked.query.clone() };
        Ok(Box::new(Self {
            store,
            scan,
            column,
            search: Some(search),
            is_deferred: settings.defers_search,
        }))
    }
}

impl Scan for SearchScan {
    fn next_plan(&mut self) -> Result<Option<Plan>> {
        let Some(search) = &self.search else { return Ok(None) };
        let planned = self.scan.search_plan(&self.column, search.query.needs())?;
        let plan = plan_search(&self.store, planned, search.clone(), self.is_deferred)?;
        self.search = None;
        Ok(Some(plan))
    }

    fn as_stream(&mut self) -> Result<&mut TableScan> {
        Ok(&mut self.scan)
    }
}
