//! The partial-update merge engine: each version sets some columns of its key's row.

mod rules;
mod sequence_groups;

pub(super) use rules::{dependencies, validate};

use self::sequence_groups::{Group, GroupState};
use super::steps::{Action, Outcomes, Steps};
use super::{KeyValueBatch, LoneVersion, MergeEngine, Versions};
use crate::error::{Error, Result};
use crate::options::TableOptions;
use crate::types::{DataField, RowKind};
use rules::{Column, OnRetraction};

/// `key_ids` is the whole primary key, with any partition columns.
pub(super) fn new(
    fields: &[DataField],
    key_ids: &[i32],
    options: &TableOptions,
) -> Result<Box<dyn MergeEngine>> {
    let on_retraction = rules::on_retraction(options)?;
    let (groups, columns) = rules::bind(fields, key_ids, &options.merge)?;
    Ok(Box::new(PartialUpdate { fields: fields.to_vec(), columns, groups, on_retraction }))
}

struct PartialUpdate {
    fields: Vec<DataField>,
    columns: Vec<Column>,
    groups: Vec<Group>,
    on_retraction: OnRetraction,
}

impl MergeEngine for PartialUpdate {
    fn merge(
        &self,
        batch: &KeyValueBatch,
        versions: &Versions,
        lone: LoneVersion,
    ) -> Result<KeyValueBatch> {
        let groups = self.groups.iter().map(|group| GroupState::new(group, batch, versions));
        let mut plan = Plan {
            batch,
            on_retraction: self.on_retraction,
            free: Steps::for_versions(versions),
            groups: groups.collect::<Result<_>>()?,
            outcomes: Outcomes::for_versions(versions),
        };
        if self.groups.is_empty() && batch.has_only_inserts() {
            versions.groups().for_each(|rows| plan.add_inserts(rows));
        } else {
            versions.groups().try_for_each(|rows| plan.add_key(rows, lone))?;
        }
        let Plan { mut free, mut groups, outcomes, .. } = plan;
        outcomes.into_batch(&self.fields, batch, |index, column| match &self.columns[index] {
            Column::Key => Ok(None),
            Column::Free => free.last_non_null(column).map(Some),
            Column::Ordering(group) => groups[*group].newest_values(column).map(Some),
            Column::Member(group, aggregator) => {
                aggregator.reduce(column, &mut groups[*group].steps).map(Some)
            }
        })
    }

    fn overlays_inserts(&self) -> bool {
        self.columns.iter().all(|column| matches!(column, Column::Key | Column::Free))
    }
}

/// Works out, from kinds and ordering columns alone, what each version does to the other columns.
struct Plan<'a> {
    batch: &'a KeyValueBatch,
    on_retraction: OnRetraction,
    free: Steps,
    groups: Vec<GroupState>,
    outcomes: Outcomes,
}

impl Plan<'_> {
    /// The common case, without its branches: only inserts, and no sequence group.
    #[inline]
    fn add_inserts(&mut self, rows: &[u32]) {
        rows.iter().for_each(|row| self.free.push(*row, Action::Add));
        self.free.end_key();
        self.outcomes.push(self.batch.sequence[rows[rows.len() - 1] as usize], RowKind::INSERT);
    }

    fn add_key(&mut self, rows: &[u32], lone: LoneVersion) -> Result<()> {
        let (sequence, kind) = match *rows {
            [only] if lone == LoneVersion::Untouched => {
                self.replace_row(only);
                (self.batch.sequence[only as usize], self.batch.kinds[only as usize])
            }
            _ => self.add_versions(rows)?,
        };
        self.free.end_key();
        self.groups.iter_mut().for_each(GroupState::end_key);
        self.outcomes.push(sequence, kind);
        Ok(())
    }

    fn add_versions(&mut self, rows: &[u32]) -> Result<(i64, i8)> {
        let (mut sequence, mut inserted, mut removed) = (0, false, false);
        if RowKind::is_retraction(self.batch.kinds[rows[0] as usize]) {
            self.replace_row(rows[0]);
        }
        for &row in rows {
            let kind = self.batch.kinds[row as usize];
            removed = false;
            if !RowKind::is_retraction(kind) {
                inserted = true;
                self.free.push(row, Action::Add);
                self.groups.iter_mut().for_each(|group| group.add(row));
            } else if self.on_retraction == OnRetraction::Ignore {
                continue;
            } else {
                removed = self.retract(row, kind)?;
            }
            sequence = self.batch.sequence[row as usize];
        }
        Ok((sequence, if inserted && !removed { RowKind::INSERT } else { RowKind::DELETE }))
    }

    /// Whether the version removes the whole row.
    fn retract(&mut self, row: u32, kind: i8) -> Result<bool> {
        if self.on_retraction == OnRetraction::Fail {
            return Err(Error::invalid_argument(
                "a partial-update table takes no deleted or retracted rows unless it has \
                 'ignore-delete', 'partial-update.remove-record-on-delete' or sequence groups",
            ));
        }
        let removes = kind == RowKind::DELETE
            && (self.on_retraction == OnRetraction::RemoveRowIfDelete
                || self.groups.iter().any(|group| group.delete_removes_row(row)));
        if removes {
            self.replace_row(row);
        } else {
            self.groups.iter_mut().for_each(|group| group.retract(row));
        }
        Ok(removes)
    }

    /// As in Java, later versions build on the values of a delete, not on nulls.
    fn replace_row(&mut self, row: u32) {
        self.free.push(row, Action::Replace);
        self.groups.iter_mut().for_each(|group| group.replace(row));
    }
}
