//! Filter, projection and batch size, for tables whose rows come from no file store's reader.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int8Array};
use arrow_schema::SchemaRef;
use arrow_select::filter::FilterBuilder;

use super::ReadSettings;
use super::projection::project;
use super::read::add_paths;
use crate::error::{Error, Result};
use crate::predicate::Predicate;
use crate::read::narrow;
use crate::types::{Batch, BatchStream, DataField, RowKind, arrow_schema, system_fields};

pub(super) struct Shape {
    /// The columns to supply: each wanted or tested one, whole, in the table's order.
    pub(super) inputs: Vec<DataField>,
    pub(super) filter: Option<Predicate>,
    pub(super) outputs: Vec<DataField>,
    pub(super) schema: SchemaRef,
    /// For each wanted column, its place among the inputs.
    places: Vec<usize>,
    row_kinds: bool,
    batch_rows: usize,
}

impl Shape {
    pub(super) fn new(
        fields: &[DataField],
        settings: &ReadSettings,
        default_batch_rows: usize,
    ) -> Result<Arc<Self>> {
        let case_sensitive = !settings.ignore_case;
        let mut wanted = match &settings.projection {
            Some(paths) => project(fields, paths, case_sensitive)?,
            None => fields.to_vec(),
        };
        add_paths(&mut wanted, fields, settings)?;
        let filter =
            settings.filter.as_ref().map(|f| f.bind(fields, case_sensitive)).transpose()?;
        let mut ids = filter.as_ref().map(Predicate::field_ids).unwrap_or_default();
        ids.extend(wanted.iter().map(|field| field.column().id));
        let inputs: Vec<_> = fields.iter().filter(|f| ids.contains(&f.id)).cloned().collect();
        let place =
            |field: &DataField| inputs.iter().position(|input| input.id == field.column().id);
        let places = wanted.iter().filter_map(place).collect();
        wanted.extend(settings.row_kinds.then(system_fields::value_kind));
        Ok(Arc::new(Self {
            schema: arrow_schema(&wanted),
            outputs: wanted,
            places,
            inputs,
            filter,
            row_kinds: settings.row_kinds,
            batch_rows: settings.batch_rows.unwrap_or(default_batch_rows).max(1),
        }))
    }

    pub(super) fn needs(&self, column: &str) -> bool {
        self.inputs.iter().any(|field| field.name == column)
    }

    pub(super) fn apply(self: &Arc<Self>, mut inputs: BatchStream) -> BatchStream {
        let (shape, mut rest) = (self.clone(), Batch { columns: Vec::new(), rows: 0 });
        let mut next = move || -> Result<Option<Batch>> {
            while rest.rows == 0 {
                let Some(batch) = inputs.next().transpose()? else { return Ok(None) };
                rest = shape.of_batch(&batch)?;
            }
            let batch = rest.slice(0, rest.rows.min(shape.batch_rows));
            rest = rest.slice(batch.rows, rest.rows - batch.rows);
            Ok(Some(batch))
        };
        Box::new(std::iter::from_fn(move || next().transpose()))
    }

    fn of_batch(&self, batch: &Batch) -> Result<Batch> {
        if batch.columns.len() != self.inputs.len() {
            return Err(Error::internal("a batch lacks some columns"));
        }
        let mut columns: Vec<ArrayRef> =
            self.places.iter().map(|place| batch.columns[*place].clone()).collect();
        let mut rows = batch.rows;
        if let Some(filter) = &self.filter {
            let place = |id| self.inputs.iter().take_while(|field| field.id != id).count();
            let matches = filter.evaluate(rows, &|id| &batch.columns[place(id)])?;
            rows = matches.count_set_bits();
            let picker = FilterBuilder::new(&BooleanArray::new(matches, None)).optimize().build();
            columns = columns.iter().map(|all| picker.filter(all)).collect::<Result<_, _>>()?;
        }
        for ((column, output), field) in
            columns.iter_mut().zip(&self.outputs).zip(self.schema.fields())
        {
            *column = match &output.part {
                Some(part) => part.extract(column)?,
                None => narrow(column, field.data_type())?,
            };
        }
        if self.row_kinds {
            columns.push(Arc::new(Int8Array::from_value(RowKind::INSERT, rows)));
        }
        Ok(Batch { columns, rows })
    }
}
