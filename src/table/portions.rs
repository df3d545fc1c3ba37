//! A batch scan's splits, a few at a time.

use std::num::NonZeroUsize;

use super::Scan;
use crate::error::Result;
use crate::scan::{Plan, Split, TableScan};

/// Cuts the plans of any scan. Only a scan without any split gives an empty one.
pub(super) struct Portions {
    scan: Box<dyn Scan>,
    most_splits: NonZeroUsize,
    /// The latest plan, whose splits are in `waiting`.
    plan: Option<Plan>,
    waiting: std::vec::IntoIter<Split>,
    has_given_any: bool,
}

impl Portions {
    pub(super) fn new(scan: Box<dyn Scan>, most_splits: NonZeroUsize) -> Self {
        Self { scan, most_splits, plan: None, waiting: Default::default(), has_given_any: false }
    }
}

impl Scan for Portions {
    fn next_plan(&mut self) -> Result<Option<Plan>> {
        while self.waiting.len() == 0 {
            let Some(mut plan) = self.scan.next_plan()? else {
                return Ok(self.plan.take().filter(|_| !self.has_given_any));
            };
            self.waiting = std::mem::take(&mut plan.splits).into_iter();
            self.plan = Some(plan);
        }
        self.has_given_any = true;
        let splits = self.waiting.by_ref().take(self.most_splits.get()).collect();
        Ok(self.plan.clone().map(|plan| Plan { splits, ..plan }))
    }

    fn as_stream(&mut self) -> Result<&mut TableScan> {
        self.scan.as_stream()
    }
}
