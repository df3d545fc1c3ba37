//! A sequence group: columns that only take versions whose ordering columns are not behind.

use arrow_array::builder::UInt32Builder;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::NullBuffer;
use arrow_row::Rows;
use arrow_select::take::take;

use crate::error::Result;
use crate::merge::comparable::comparable_rows;
use crate::merge::steps::{Action, Steps};
use crate::merge::{KeyValueBatch, Versions};

pub(super) struct Group {
    /// Column positions.
    pub(super) ordering: Vec<usize>,
    pub(super) deletes_remove_row: bool,
}

/// One group's view of one batch.
pub(super) struct GroupState {
    order: Rows,
    /// Null where all ordering columns are: such a version does not concern the group.
    concerned: Option<NullBuffer>,
    deletes_remove_row: bool,
    /// The version whose ordering values the present key has.
    newest: Option<u32>,
    newest_by_key: UInt32Builder,
    pub(super) steps: Steps,
}

impl GroupState {
    pub(super) fn new(group: &Group, batch: &KeyValueBatch, versions: &Versions) -> Result<Self> {
        let columns: Vec<ArrayRef> =
            group.ordering.iter().map(|at| batch.columns[*at].clone()).collect();
        let any_valid = (columns.iter().map(|column| Some(column.nulls()?.inner().clone())))
            .reduce(|a, b| Some(&a? | &b?));
        Ok(Self {
            order: comparable_rows(&columns)?,
            concerned: any_valid.flatten().map(NullBuffer::new),
            deletes_remove_row: group.deletes_remove_row,
            newest: None,
            newest_by_key: UInt32Builder::with_capacity(versions.group_count()),
            steps: Steps::for_versions(versions),
        })
    }

    pub(super) fn add(&mut self, row: u32) {
        self.apply(row, Action::Add, Action::AddOutdated);
    }

    pub(super) fn retract(&mut self, row: u32) {
        self.apply(row, Action::Retract, Action::RetractOutdated);
    }

    pub(super) fn replace(&mut self, row: u32) {
        self.newest = Some(row);
        self.steps.push(row, Action::Replace);
    }

    pub(super) fn delete_removes_row(&self, row: u32) -> bool {
        self.deletes_remove_row && self.concerns(row) && self.is_up_to_date(row)
    }

    pub(super) fn end_key(&mut self) {
        self.newest_by_key.append_option(self.newest.take());
        self.steps.end_key();
    }

    /// The merged values of one of the ordering columns.
    pub(super) fn newest_values(&self, column: &ArrayRef) -> Result<ArrayRef> {
        let newest: UInt32Array = self.newest_by_key.finish_cloned();
        Ok(take(column, &newest, None)?)
    }

    fn apply(&mut self, row: u32, if_up_to_date: Action, if_outdated: Action) {
        if !self.concerns(row) {
            return;
        }
        if self.is_up_to_date(row) {
            self.newest = Some(row);
            self.steps.push(row, if_up_to_date);
        } else {
            self.steps.push(row, if_outdated);
        }
    }

    fn concerns(&self, row: u32) -> bool {
        self.concerned.as_ref().is_none_or(|rows| rows.is_valid(row as usize))
    }

    fn is_up_to_date(&self, row: u32) -> bool {
        let order = |row: u32| self.order.row(row as usize);
        self.newest.is_none_or(|newest| order(row) >= order(newest))
    }
}
