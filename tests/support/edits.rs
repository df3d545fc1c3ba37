//! What a host does around an edit: it finds rows, and gives some columns new values.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use serde_json::Value;

use super::table::{column_of, row_at};
use crate::edit::{Edit, address_fields};
use crate::error::Result;
use crate::meta::CommitMessage;
use crate::predicate::{Filter, Literal, Operator};
use crate::table::{ReadContext, ScanContext, Table, WriteContext};

/// The rows that a statement has read.
pub(crate) struct Found {
    table: Arc<dyn Table>,
    pub(crate) snapshot_id: i64,
    /// For each split: the table's columns, then those of the address that are not among them.
    pub(crate) by_split: Vec<RecordBatch>,
    /// All splits together.
    pub(crate) addresses: RecordBatch,
    pub(crate) rows: Vec<Value>,
}

pub(crate) fn compare(column: &str, operator: Operator, value: i64) -> Filter {
    Filter::leaf(operator, vec![column.to_owned()], vec![Literal::Int(value)]).unwrap()
}

pub(crate) fn equals(column: &str, value: i64) -> Filter {
    compare(column, Operator::Equal, value)
}

pub(crate) fn find(table: &Arc<dyn Table>, filter: impl Into<Option<Filter>>) -> Result<Found> {
    let (fields, filter) = (&table.schema().fields, filter.into());
    let mut address = address_fields(table.as_file_store("test")?.store())?;
    address.retain(|field| !fields.contains(field));
    let mut scan = ScanContext::new(table.clone());
    let mut read = ReadContext::new(table.clone());
    read.settings.projection =
        Some(fields.iter().chain(&address).map(|it| vec![it.name.clone()]).collect());
    (scan.settings.filter, read.settings.filter) = (filter.clone(), filter);
    let (plan, read) = (scan.new_scan()?.next_plan()?.unwrap_or_default(), read.new_read()?);
    let (schema, mut by_split) = (read.arrow_schema(), Vec::new());
    for split in &plan.splits {
        let batches = read
            .read_split(split)?
            .map(|it| Ok(RecordBatch::try_new(schema.clone(), it?.columns)?));
        by_split.push(concat_batches(&schema, &batches.collect::<Result<Vec<_>>>()?)?);
    }
    let addresses = concat_batches(&schema, &by_split)?;
    let rows =
        (0..addresses.num_rows()).map(|row| row_at(fields, addresses.columns(), row)).collect();
    Ok(Found {
        table: table.clone(),
        snapshot_id: plan.snapshot_id.unwrap_or(0),
        by_split,
        addresses,
        rows,
    })
}

impl Found {
    pub(crate) fn edit(&self) -> Result<Edit> {
        WriteContext::new(self.table.clone()).new_edit(self.snapshot_id)
    }

    /// These columns of the rows, which have all the table's.
    pub(crate) fn values(&self, columns: &[&str], rows: &[Value]) -> RecordBatch {
        let fields = &self.table.schema().fields;
        let column = |name: &&str| {
            let place = fields.iter().position(|field| field.name == *name).unwrap();
            let values: Vec<_> = rows.iter().map(|row| &row[place]).collect();
            (name.to_string(), column_of(fields[place].kind(), &values))
        };
        RecordBatch::try_from_iter(columns.iter().map(column)).unwrap()
    }

    pub(crate) fn delete(&self) -> Result<Vec<CommitMessage>> {
        let mut edit = self.edit()?;
        edit.delete(&self.addresses)?;
        edit.prepare_commit()
    }

    /// `change` is given each whole row, of which these columns count.
    pub(crate) fn update(
        &self,
        columns: &[&str],
        change: impl Fn(&mut Value),
    ) -> Result<Vec<CommitMessage>> {
        let mut rows = self.rows.clone();
        rows.iter_mut().for_each(change);
        let mut edit = self.edit()?;
        edit.update(&self.addresses, &self.values(columns, &rows))?;
        edit.prepare_commit()
    }
}
