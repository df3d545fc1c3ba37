//! `$audit_log` and `$binlog`: a table's rows with their kinds, retractions included.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, ListArray, StringArray, UInt32Array};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::{Field, SchemaRef};
use arrow_select::concat::concat;
use arrow_select::take::take;

use super::base_scan::{refuse_view, scan_base};
use super::view::{SystemTable, SystemView, schema_of};
use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::predicate::{Filter, find_field};
use crate::read::Facts;
use crate::read::to_micros;
use crate::runtime::Env;
use crate::runtime::Scope;
use crate::scan::Split;
use crate::table::shape::Shape;
use crate::table::{Read, ReadSettings, Scan, ScanSettings, Table};
use crate::types::Encodings;
use crate::types::system_fields::{self, FIRST_SYSTEM_ID, SEQUENCE_NUMBER_ID};
use crate::types::{Batch, BatchStream, DataField, RowKind, TypeKind};

/// One row for each change.
pub(super) struct AuditLog;

/// Each column is an array: of the old and the new value for an update, and otherwise of one.
pub(super) struct Binlog;

impl SystemView for AuditLog {
    fn name(&self) -> &'static str {
        "audit_log"
    }

    fn schema(&self, base: &dyn Table) -> Result<TableSchema> {
        let partition_keys = base.schema().partition_keys.clone();
        Ok(TableSchema { partition_keys, ..led_by_kinds(base, base.schema().fields.clone())? })
    }

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        let is_added = is_added_column(table, settings.ignore_case);
        match &settings.filter {
            Some(filter) if filter.tests_any(&is_added) => {
                scan_base(table, settings, filter.without_columns(&is_added), true)
            }
            filter => scan_base(table, settings, filter.clone(), false),
        }
    }

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        let is_added = is_added_column(table, settings.ignore_case);
        let pushed = settings.filter.as_ref().and_then(|all| all.without_columns(&is_added));
        let filter = settings.filter.clone().filter(|all| all.tests_any(&is_added));
        ChangeRead::start(table, &ReadSettings { filter, ..settings.clone() }, pushed, false)
    }
}

/// No filter reaches the base table, since it could part an update's old row from its new one.
impl SystemView for Binlog {
    fn name(&self) -> &'static str {
        "binlog"
    }

    fn schema(&self, base: &dyn Table) -> Result<TableSchema> {
        let as_array = |field: &DataField| DataField {
            data_type: TypeKind::Array(field.kind().clone().nullable().into()).nullable(),
            default_value: None,
            ..field.clone()
        };
        led_by_kinds(base, base.schema().fields.iter().map(as_array).collect())
    }

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        scan_base(table, settings, None, settings.filter.is_some())
    }

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        ChangeRead::start(table, settings, None, true)
    }
}

fn led_by_kinds(base: &dyn Table, columns: Vec<DataField>) -> Result<TableSchema> {
    let has_sequence = base.options().value_or("table-read.sequence-number.enabled", false)?
        && base.schema().has_primary_key();
    let sequence = has_sequence.then(system_fields::sequence_number);
    Ok(schema_of([system_fields::row_kind()].into_iter().chain(sequence).chain(columns).collect()))
}

fn is_added(field: &DataField) -> bool {
    field.id >= FIRST_SYSTEM_ID
}

fn is_added_column(table: &SystemTable, ignore_case: bool) -> impl Fn(&str) -> bool {
    move |name| find_field(&table.schema.fields, name, !ignore_case).is_ok_and(is_added)
}

struct ChangeRead {
    /// Gives the shape's inputs other than `rowkind`, and then the kinds.
    base: Box<dyn Read>,
    shape: Arc<Shape>,
    as_arrays: bool,
}

impl ChangeRead {
    fn start(
        table: &SystemTable,
        settings: &ReadSettings,
        pushed_filter: Option<Filter>,
        as_arrays: bool,
    ) -> Result<Box<dyn Read>> {
        refuse_view(&settings.view)?;
        let (options, keys) =
            (&table.base_store()?.options().read, &table.base.schema().primary_keys);
        let mut fields = table.schema.fields.clone();
        for field in fields.iter_mut().filter(|field| !is_added(field)) {
            // A retraction may hold nothing but the key.
            field.data_type.nullable |= !keys.is_empty() && !keys.contains(&field.name);
            if options.timestamps_in_micros {
                to_micros(&mut field.data_type);
            }
        }
        let shape = Shape::new(&fields, settings, options.batch_rows)?;
        let stored = shape.inputs.iter().filter(|f| !is_added(f) || f.id == SEQUENCE_NUMBER_ID);
        let base = table.base.new_read(&ReadSettings {
            projection: Some(stored.map(|field| vec![field.name.clone()]).collect()),
            paths: Vec::new(),
            filter: pushed_filter,
            row_kinds: true,
            keep_retractions: true,
            encodings: Encodings::default(),
            system_fields: fields.into_iter().filter(|f| f.id == SEQUENCE_NUMBER_ID).collect(),
            ..settings.clone()
        })?;
        Ok(Box::new(Self { base, shape, as_arrays }))
    }

    fn convert(&self, changes: BatchStream, pairs_updates: bool) -> BatchStream {
        let (shape, as_arrays) = (self.shape.clone(), self.as_arrays);
        let changes = if pairs_updates { keeping_pairs_together(changes) } else { changes };
        self.shape.apply(Box::new(changes.map(move |batch| {
            let batch = batch?;
            match as_arrays {
                true => packed(&shape, &batch, pairs_updates),
                false => with_kind_names(&shape, batch),
            }
        })))
    }

    fn pairs_updates(&self, split: &Split) -> bool {
        self.as_arrays && matches!(split.plain(), Split::Data(split) if split.is_streaming)
    }
}

impl Read for ChangeRead {
    fn arrow_schema(&self) -> SchemaRef {
        self.shape.schema.clone()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        Ok(self.convert(self.base.read_split(split)?, self.pairs_updates(split)))
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        if !splits.iter().any(|split| self.pairs_updates(split)) {
            return Ok(self.convert(self.base.read_splits(splits)?, false));
        }
        let streams = splits.iter().map(|split| self.read_split(split));
        Ok(Box::new(streams.collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    fn env(&self) -> &Env {
        self.base.env()
    }

    fn facts(&self, _: &[Split]) -> Result<Facts> {
        Ok(Facts::unknown(&self.shape.outputs))
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        Box::new(Self { base: self.base.with_scope(scope), shape: self.shape.clone(), ..*self })
    }
}

fn kinds_of(batch: &Batch) -> Result<&[i8]> {
    let kinds = batch.columns.last().and_then(|kinds| kinds.as_primitive_opt::<Int8Type>());
    Ok(kinds.ok_or_else(|| Error::internal("the row kinds were not read"))?.values())
}

fn kind_names(kinds: impl Iterator<Item = i8>) -> Result<ArrayRef> {
    let name = |kind: i8| RowKind::NAMES[kind as usize % RowKind::NAMES.len()].bytes();
    let text: Vec<u8> = kinds.flat_map(name).collect();
    let offsets = OffsetBuffer::from_repeated_length(2, text.len() / 2);
    Ok(Arc::new(StringArray::try_new(offsets, Buffer::from_vec(text), None)?))
}

fn with_kind_names(shape: &Shape, mut batch: Batch) -> Result<Batch> {
    if shape.needs(&system_fields::row_kind().name) {
        batch.columns.insert(0, kind_names(kinds_of(&batch)?.iter().copied())?);
    }
    batch.columns.pop();
    Ok(batch)
}

/// Where each row of `$binlog` starts, and where the last one ends. As in Java, whatever follows an
/// update's old row is its new one.
fn row_bounds(kinds: &[i8], pairs_updates: bool) -> Vec<i32> {
    let (mut bounds, mut end) = (vec![0], 0);
    while let Some(kind) = kinds.get(end) {
        end += if pairs_updates && *kind == RowKind::UPDATE_BEFORE { 2 } else { 1 };
        bounds.push(end.min(kinds.len()) as i32);
    }
    bounds
}

/// Moves an update's old row from the end of one batch to the start of the next.
fn keeping_pairs_together(changes: BatchStream) -> BatchStream {
    let (mut changes, mut held) = (changes.fuse(), None::<Batch>);
    let mut next = move || -> Result<Option<Batch>> {
        let Some(mut batch) = changes.next().transpose()? else { return Ok(held.take()) };
        if let Some(old) = held.take() {
            let joined = old.columns.iter().zip(&batch.columns).map(|(a, b)| concat(&[a, b]));
            batch = Batch { columns: joined.collect::<Result<_, _>>()?, rows: batch.rows + 1 };
        }
        let is_old = |kind: &&i8| **kind == RowKind::UPDATE_BEFORE;
        let unpaired = kinds_of(&batch)?.iter().rev().take_while(is_old).count() % 2;
        held = (unpaired == 1).then(|| batch.slice(batch.rows - 1, 1));
        Ok(Some(batch.slice(0, batch.rows - unpaired)))
    };
    Box::new(std::iter::from_fn(move || next().transpose()))
}

fn packed(shape: &Shape, batch: &Batch, pairs_updates: bool) -> Result<Batch> {
    let kinds = kinds_of(batch)?;
    let bounds = OffsetBuffer::new(row_bounds(kinds, pairs_updates).into());
    let (rows, mut stored) = (bounds.len() - 1, batch.columns.iter());
    let mut next_stored = || stored.next().ok_or_else(|| Error::internal("a column was not read"));
    let columns = shape.inputs.iter().map(|field| match field.id {
        SEQUENCE_NUMBER_ID => {
            let firsts = UInt32Array::from_iter_values(bounds[..rows].iter().map(|at| *at as u32));
            Ok(take(next_stored()?, &firsts, None)?)
        }
        _ if is_added(field) => kind_names(bounds[1..].iter().map(|end| kinds[*end as usize - 1])),
        _ => {
            let values = next_stored()?.clone();
            let element = Field::new("element", values.data_type().clone(), true);
            Ok(Arc::new(ListArray::try_new(element.into(), bounds.clone(), values, None)?) as _)
        }
    });
    Ok(Batch { columns: columns.collect::<Result<_>>()?, rows })
}
