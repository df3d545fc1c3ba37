//! Filters that the host gives while a read runs. They only skip: rows that fail may be returned.

use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;

use super::row_test::RowTest;
use crate::error::Result;
use crate::predicate::Predicate;
use crate::runtime::lock;
use crate::types::DataField;

/// The host's own test of one column's values.
pub(crate) trait ColumnTest: Send + Sync {
    /// A flag for each value. No null passes.
    fn passing(&self, values: &ArrayRef) -> Result<BooleanBuffer>;
}

/// All that the host has said so far.
#[derive(Clone, Default)]
pub(super) struct Late {
    pub(super) filter: Option<Predicate>,
    /// By field id.
    pub(super) tests: Vec<(i32, Arc<dyn ColumnTest>)>,
}

/// Shared by a read's streams. Each change makes a new [`Late`], which is how they notice.
#[derive(Clone, Default)]
pub(super) struct LateFilter(Arc<Mutex<Arc<Late>>>);

impl LateFilter {
    pub(super) fn current(&self) -> Arc<Late> {
        lock(&self.0).clone()
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Late)) {
        let mut current = lock(&self.0);
        let mut next = Late::clone(&current);
        change(&mut next);
        *current = Arc::new(next);
    }
}

impl Late {
    /// What the filter implies about some columns.
    pub(super) fn on(&self, fields: &[DataField]) -> Option<Predicate> {
        self.filter.as_ref()?.only_fields(|id| fields.iter().any(|field| field.id == id))
    }

    /// Those that need no other columns than these. `None` if no row can match.
    pub(super) fn row_tests(&self, fields: &[DataField]) -> Option<Vec<RowTest>> {
        let own = self.tests.iter().filter(|(id, _)| fields.iter().any(|field| field.id == *id));
        let own = own.cloned().map(|(id, test)| {
            RowTest::new(vec![id], Box::new(move |columns| test.passing(&columns[0])))
        });
        Some(
            RowTest::of_filter(self.on(fields).as_ref())?
                .into_iter()
                .chain(own)
                .map(RowTest::optional)
                .collect(),
        )
    }
}

/// `None` if there is nothing to test.
pub(super) fn all_of<const N: usize>(filters: [Option<Predicate>; N]) -> Option<Predicate> {
    Predicate::and(filters.into_iter().flatten().collect())
}
