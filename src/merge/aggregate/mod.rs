//! The aggregation merge engine, and the aggregate functions that partial-update shares.

mod arithmetic;
mod bytes;
mod collections;
mod elements;
mod function;
mod keyed_list;
mod keyed_rows;
mod pick;
mod reducer;

pub(super) use function::{Aggregator, LAST_NON_NULL_VALUE};

use super::steps::{Action, Outcomes, Steps};
use super::{KeyValueBatch, LoneVersion, MergeEngine, Versions};
use crate::error::Result;
use crate::options::{MergeOptions, TableOptions};
use crate::types::{DataField, RowKind};

/// `key_ids` is the whole primary key, with any partition columns.
pub(super) fn new(
    fields: &[DataField],
    key_ids: &[i32],
    options: &TableOptions,
) -> Result<Box<dyn MergeEngine>> {
    let removes_on_delete = options.merge.aggregation_removes_on_delete;
    let aggregator = |field: &DataField| {
        if key_ids.contains(&field.id) {
            return Ok(None);
        }
        let mut settings = options.merge.of_field(&field.name);
        if removes_on_delete && settings.ignore_retract {
            let ignore_retract = format!("fields.{}.ignore-retract", field.name);
            return Err(MergeOptions::conflict(
                "aggregation.remove-record-on-delete",
                &ignore_retract,
            ));
        }
        if options.layout.sequence_fields.contains(&field.name) {
            settings.function = Some("last_value".to_owned());
        }
        Aggregator::new(field, settings).map(Some)
    };
    let aggregators = fields.iter().map(aggregator).collect::<Result<_>>()?;
    Ok(Box::new(Aggregation { fields: fields.to_vec(), aggregators, removes_on_delete }))
}

struct Aggregation {
    fields: Vec<DataField>,
    /// `None` for key columns.
    aggregators: Vec<Option<Aggregator>>,
    removes_on_delete: bool,
}

impl Aggregation {
    fn action(&self, kind: i8) -> Action {
        match kind {
            RowKind::DELETE if self.removes_on_delete => Action::Replace,
            RowKind::DELETE | RowKind::UPDATE_BEFORE => Action::Retract,
            _ => Action::Add,
        }
    }
}

impl MergeEngine for Aggregation {
    fn merge(
        &self,
        batch: &KeyValueBatch,
        versions: &Versions,
        lone: LoneVersion,
    ) -> Result<KeyValueBatch> {
        let mut steps = Steps::for_versions(versions);
        let mut outcomes = Outcomes::for_versions(versions);
        for rows in versions.groups() {
            let last = rows[rows.len() - 1];
            let mut kind = batch.kinds[last as usize];
            if rows.len() == 1 && lone == LoneVersion::Untouched {
                steps.push(last, Action::Replace);
            } else {
                for row in rows {
                    steps.push(*row, self.action(batch.kinds[*row as usize]));
                }
                if self.action(kind) != Action::Replace {
                    kind = RowKind::INSERT;
                }
            }
            steps.end_key();
            outcomes.push(batch.sequence[last as usize], kind);
        }
        outcomes.into_batch(&self.fields, batch, |index, column| {
            let aggregator = self.aggregators[index].as_ref();
            aggregator.map(|aggregator| aggregator.reduce(column, &mut steps)).transpose()
        })
    }
}
