//! The base table's scan, for system tables that add columns to its rows.

use std::sync::Arc;

use super::view::SystemTable;
use crate::error::Result;
use crate::predicate::Filter;
use crate::scan::{Plan, ReadView, TableScan};
use crate::table::{Scan, ScanSettings};

pub(super) fn refuse_view(view: &Option<Arc<ReadView>>) -> Result<()> {
    view.as_ref().map_or(Ok(()), |_| Err(ReadView::refusal("system tables other than '$ro'")))
}

/// `is_weakened` says that `filter` is only a part of the caller's.
pub(super) fn scan_base(
    table: &SystemTable,
    settings: &ScanSettings,
    filter: Option<Filter>,
    is_weakened: bool,
) -> Result<Box<dyn Scan>> {
    refuse_view(&settings.view)?;
    if let Some(whole) = settings.filter.as_ref().filter(|_| is_weakened) {
        whole.bind(&table.schema.fields, !settings.ignore_case)?;
    }
    let limit = settings.limit.filter(|_| !is_weakened);
    let scan = table.base.new_scan(&ScanSettings { filter, limit, ..settings.clone() })?;
    Ok(Box::new(BaseScan { scan, is_weakened }))
}

struct BaseScan {
    scan: Box<dyn Scan>,
    is_weakened: bool,
}

impl Scan for BaseScan {
    fn next_plan(&mut self) -> Result<Option<Plan>> {
        Ok(self.scan.next_plan()?.map(|plan| Plan {
            view: None,
            needs_row_filter: plan.needs_row_filter || self.is_weakened,
            ..plan
        }))
    }

    fn as_stream(&mut self) -> Result<&mut TableScan> {
        self.scan.as_stream()
    }
}
