//! A scan's settings and calls, and the scan of a file store.

use std::num::NonZeroUsize;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::format::RowRanges;
use crate::index::global::Query;
use crate::predicate::Filter;
use crate::predicate::find_field;
use crate::read::filterable_fields;
use crate::scan::TopN;
use crate::scan::{Plan, ReadView, ScanSpec, TableScan};
use crate::store::FileStore;
use crate::store::realtime::RealtimeContext;

#[derive(Clone, Default)]
pub(crate) struct ScanSettings {
    pub(crate) filter: Option<Filter>,
    pub(crate) ignore_case: bool,
    pub(crate) limit: Option<u64>,
    pub(crate) top_n: Option<TopN<String>>,
    /// A batch scan gives plans of at most so many splits.
    pub(crate) max_splits: Option<NonZeroUsize>,
    pub(crate) row_ids: Option<RowRanges>,
    pub(crate) search: Option<SearchSettings>,
    /// The search is left to the reads.
    pub(crate) defers_search: bool,
    pub(crate) streaming: bool,
    /// Set by `$ro`.
    pub(crate) top_level_only: bool,
    pub(crate) view: Option<Arc<ReadView>>,
    pub(crate) realtime: Option<Arc<RealtimeContext>>,
}

pub(crate) trait Scan: Send {
    /// `None` once the scan has ended.
    fn next_plan(&mut self) -> Result<Option<Plan>>;

    /// The scan that keeps the position, for checkpoints.
    fn as_stream(&mut self) -> Result<&mut TableScan>;
}

pub(super) fn table_scan(store: &Arc<FileStore>, settings: &ScanSettings) -> Result<TableScan> {
    let store = &settings.view.as_ref().map_or(Ok(store.clone()), |view| view.apply(store))?;
    let bind = |filter: &Filter| filter.bind(&filterable_fields(store), !settings.ignore_case);
    let filter = settings.filter.as_ref().map(bind).transpose()?;
    let top_n = match &settings.top_n {
        Some(_) if settings.limit.is_some() => {
            return Err(Error::invalid_argument("a scan takes a limit or a top-N, not both"));
        }
        Some(TopN { column, is_descending, nulls_first, rows }) => {
            let column =
                find_field(&filterable_fields(store), column, !settings.ignore_case)?.clone();
            Some(TopN {
                column,
                is_descending: *is_descending,
                nulls_first: *nulls_first,
                rows: *rows,
            })
        }
        None => None,
    };
    let spec = ScanSpec {
        filter,
        top_n,
        limit: settings.limit,
        row_ids: settings.row_ids.clone(),
        streaming: settings.streaming,
        in_stages: settings.max_splits.is_some(),
        top_level_only: settings.top_level_only,
        view: settings.view.clone(),
        realtime: settings.realtime.clone(),
    };
    TableScan::new(store.clone(), spec)
}

impl Scan for TableScan {
    fn next_plan(&mut self) -> Result<Option<Plan>> {
        TableScan::next_plan(self)
    }

    fn as_stream(&mut self) -> Result<&mut TableScan> {
        Ok(self)
    }
}

/// The batch scan of a table that cannot be streamed.
pub(crate) struct SinglePlan(Option<Box<dyn Fn() -> Result<Plan> + Send>>);

impl SinglePlan {
    /// `tables` names the kind of table in refusals.
    pub(crate) fn start(
        tables: &str,
        settings: &ScanSettings,
        plan: impl Fn() -> Result<Plan> + Send + 'static,
    ) -> Result<Box<dyn Scan>> {
        if settings.view.is_some() {
            return Err(ReadView::refusal(tables));
        }
        if settings.row_ids.is_some() {
            return Err(Error::invalid_argument(format_args!("{tables} have no row ids")));
        }
        if settings.streaming {
            return Err(Error::unsupported(format_args!("{tables} cannot be streamed")));
        }
        Ok(Box::new(Self(Some(match settings.limit {
            Some(0) => Box::new(|| Ok(Plan::default())),
            _ => Box::new(plan),
        }))))
    }
}

impl Scan for SinglePlan {
    fn next_plan(&mut self) -> Result<Option<Plan>> {
        let plan = self.0.as_ref().map(|plan| plan()).transpose()?;
        self.0 = None;
        Ok(plan)
    }

    fn as_stream(&mut self) -> Result<&mut TableScan> {
        Err(Error::invalid_state("only a streaming scan has checkpoints"))
    }
}

#[derive(Clone)]
pub(crate) struct SearchSettings {
    pub(crate) column: String,
    pub(crate) query: Query,
    /// Rows for each query.
    pub(crate) limit: usize,
}
