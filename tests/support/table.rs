//! Real tables in a temporary warehouse, with rows as JSON: `json!([[1, "a"], [2, null]])`.
//!
//! Dates, times, timestamps and decimals are text, as Java casts them. Binary values are text too.
//! An ARRAY, VECTOR or ROW is a JSON array, a MAP an array of pairs, and a VARIANT any JSON.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, Int8Array, ListArray, MapArray, RecordBatch, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as Arrow, Field};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::catalog::{Catalog, SchemaChange, TableDefinition, open_catalog};
use crate::error::Result;
use crate::meta::{CommitMessage, TableSchema};
use crate::options::RawOptions;
use crate::predicate::Filter;
use crate::store::FileStore;
use crate::table::{
    CommitContext, Identifier, ReadContext, ScanContext, Table, WriteContext, open_by_path,
};
use crate::types::system_fields::VALUE_KIND;
use crate::types::text::{format_value, parse_value};
use crate::types::{DataField, DataType, Datum, RowKind, TypeKind, array_of, datum_at};

pub(crate) fn options(pairs: &[(&str, &str)]) -> RawOptions {
    pairs.iter().copied().collect()
}

#[derive(Clone)]
pub(crate) struct TestTable {
    pub(crate) table: Arc<dyn Table>,
    warehouse: Arc<TempDir>,
}

impl TestTable {
    /// `columns` is like `id INT, tags ARRAY<STRING>`. The options `primary-key` and `partition`
    /// give the keys.
    pub(crate) fn new(columns: &str, pairs: &[(&str, &str)]) -> Self {
        Self::try_new(columns, pairs).unwrap()
    }

    pub(crate) fn try_new(columns: &str, pairs: &[(&str, &str)]) -> Result<Self> {
        let row: DataType = format!("ROW<{columns}>").parse()?;
        let TypeKind::Row(fields) = row.kind else { panic!("{columns} is no list of columns") };
        let definition = TableDefinition { fields, options: options(pairs), ..Default::default() };
        let warehouse = Arc::new(TempDir::new()?);
        let location = options(&[("warehouse", warehouse.path().to_str().unwrap())]);
        let catalog = open_catalog(&super::env(), location)?;
        let identifier = Identifier::parse("db", "t", None)?;
        catalog.create_database("db", &RawOptions::default())?;
        catalog.create_table(&identifier, &definition)?;
        Ok(Self { table: catalog.load_table(&identifier, RawOptions::default())?, warehouse })
    }

    /// A copy with more options.
    pub(crate) fn with(&self, pairs: &[(&str, &str)]) -> Self {
        Self { table: self.table.copy(&options(pairs)).unwrap(), warehouse: self.warehouse.clone() }
    }

    /// With this table's options.
    pub(crate) fn system(&self, name: &str) -> Self {
        let path = format!("{}${name}", self.table.location());
        let table = open_by_path(&super::env(), &path, None, self.table.options().clone());
        Self { table: table.unwrap(), warehouse: self.warehouse.clone() }
    }

    /// Stores the next schema, and gives the table as it is then.
    pub(crate) fn altered(&self, change: impl FnOnce(&mut TableSchema)) -> Self {
        let mut schema = TableSchema::clone(self.store().schema());
        schema.id += 1;
        change(&mut schema);
        self.store().schemas().put_if_absent(&schema).unwrap();
        self.reloaded()
    }

    pub(crate) fn catalog(&self) -> Arc<dyn Catalog> {
        let location = options(&[("warehouse", self.warehouse.path().to_str().unwrap())]);
        open_catalog(&super::env(), location).unwrap()
    }

    /// With the latest schema, and none of the caller's options.
    pub(crate) fn reloaded(&self) -> Self {
        let table = self.catalog().load_table(self.table.identifier(), RawOptions::default());
        Self { table: table.unwrap(), warehouse: self.warehouse.clone() }
    }

    /// The table as it is afterwards.
    pub(crate) fn alter(&self, changes: &[SchemaChange]) -> Self {
        self.catalog().alter_table(self.table.identifier(), changes).unwrap();
        self.reloaded()
    }

    pub(crate) fn store(&self) -> &Arc<FileStore> {
        self.table.as_file_store("test").unwrap().store()
    }

    /// A row with one value too many starts with its kind: `["-D", 1, null]`.
    pub(crate) fn batch(&self, rows: &Value) -> RecordBatch {
        batch_of(&self.table.schema().fields, rows)
    }

    /// Writes with a new writer, without committing.
    pub(crate) fn prepare(&self, rows: Value) -> Result<Vec<CommitMessage>> {
        let mut writer = WriteContext::new(self.table.clone()).new_write()?;
        writer.write(&self.batch(&rows))?;
        writer.prepare_commit(i64::MAX)
    }

    pub(crate) fn commit(&self, messages: &[CommitMessage]) -> Result<Option<i64>> {
        CommitContext::new(self.table.clone())
            .new_commit()?
            .apply(i64::MAX, &messages.to_vec().into())
    }

    /// One commit.
    pub(crate) fn write(&self, rows: Value) {
        self.commit(&self.prepare(rows).unwrap()).unwrap();
    }

    /// All rows, as [`sorted`] orders them.
    pub(crate) fn rows(&self) -> Value {
        self.select(None).unwrap()
    }

    pub(crate) fn select(&self, filter: Option<Filter>) -> Result<Value> {
        select(&self.table, filter).map(sorted)
    }
}

/// See [`TestTable::batch`].
pub(crate) fn batch_of(fields: &[DataField], rows: &Value) -> RecordBatch {
    let split = |row| {
        let (kind, values): (&[Value], _) = items(row).split_at(items(row).len() - fields.len());
        let kind = kind.first().map(|kind| RowKind::NAMES.iter().position(|name| kind == name));
        (kind.map_or(RowKind::INSERT, |position| position.unwrap() as i8), values)
    };
    let (kinds, rows): (Vec<i8>, Vec<&[Value]>) = items(rows).iter().map(split).unzip();
    let columns = fields.iter().enumerate().map(|(index, field)| {
        let values: Vec<&Value> = rows.iter().map(|row| &row[index]).collect();
        (field.name.as_str(), column_of(field.kind(), &values))
    });
    let kinds: ArrayRef = Arc::new(Int8Array::from(kinds));
    RecordBatch::try_from_iter(columns.chain([(VALUE_KIND, kinds)])).unwrap()
}

/// The rows of a batch scan, in any order.
pub(crate) fn select(table: &Arc<dyn Table>, filter: Option<Filter>) -> Result<Vec<Value>> {
    let mut scan = ScanContext::new(table.clone());
    let mut read = ReadContext::new(table.clone());
    (scan.settings.filter, read.settings.filter) = (filter.clone(), filter);
    let splits = scan.new_scan()?.next_plan()?.unwrap_or_default().splits;
    let mut rows = Vec::new();
    for batch in read.new_read()?.read_splits(splits)? {
        let batch = batch?;
        rows.extend((0..batch.rows).map(|row| row_at(&table.schema().fields, &batch.columns, row)));
    }
    Ok(rows)
}

/// Orders rows column by column: nulls, then numbers by value, then the rest by their text.
pub(crate) fn sorted(mut rows: Vec<Value>) -> Value {
    let key = |value: &Value| match value.as_f64() {
        Some(number) => (Datum::Float(number), value.as_i64()),
        None if value.is_null() => (Datum::Null, None),
        None => (Datum::Bytes(value.to_string().into_bytes().into()), None),
    };
    rows.sort_by_cached_key(|row| items(row).iter().map(key).collect::<Vec<_>>());
    rows.into()
}

/// Null has no items.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn column_of(kind: &TypeKind, values: &[&Value]) -> ArrayRef {
    let nulls = Some(values.iter().map(|value| !value.is_null()).collect::<NullBuffer>());
    let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| items(value).len()));
    let inner: Vec<&Value> = values.iter().flat_map(|value| items(value)).collect();
    let part = |of: &DataType, holders: &[&Value], index: usize| {
        column_of(&of.kind, &holders.iter().map(|holder| &holder[index]).collect::<Vec<_>>())
    };
    let fields_in = |field: &Field| match field.data_type() {
        Arrow::Struct(fields) => fields.clone(),
        other => panic!("{other} is no struct"),
    };
    match (kind, kind.to_arrow()) {
        (TypeKind::Array(of), Arrow::List(item)) => {
            Arc::new(ListArray::new(item, offsets, column_of(&of.kind, &inner), nulls))
        }
        (TypeKind::Vector(of, _), Arrow::FixedSizeList(item, length)) => {
            let places = || 0..length as usize;
            let all: Vec<_> =
                values.iter().flat_map(|of| places().map(move |at| &of[at])).collect();
            Arc::new(FixedSizeListArray::new(item, length, column_of(&of.kind, &all), nulls))
        }
        (TypeKind::Map(key, value), Arrow::Map(entry, _)) => {
            let pairs = vec![part(key, &inner, 0), part(value, &inner, 1)];
            let entries = StructArray::new(fields_in(&entry), pairs, None);
            Arc::new(MapArray::new(entry, offsets, entries, nulls, false))
        }
        (TypeKind::Variant, _) => super::variants::variants_of(values),
        (TypeKind::Row(fields), Arrow::Struct(arrow)) => {
            let parts = fields.iter().enumerate().map(|(at, f)| part(&f.data_type, values, at));
            Arc::new(StructArray::new(arrow, parts.collect(), nulls))
        }
        _ => {
            let datum = |value: &&Value| match value {
                Value::Null => Datum::Null,
                Value::String(text) if *kind == TypeKind::Blob => {
                    Datum::Bytes(text.clone().into_bytes().into())
                }
                Value::String(text) => parse_value(text, kind).unwrap().into_owned(),
                other => parse_value(&other.to_string(), kind).unwrap().into_owned(),
            };
            array_of(kind, &values.iter().map(datum).collect::<Vec<_>>()).unwrap()
        }
    }
}

pub(crate) fn row_at(fields: &[DataField], columns: &[ArrayRef], row: usize) -> Value {
    fields.iter().zip(columns).map(|(field, column)| value_at(field.kind(), column, row)).collect()
}

fn value_at(kind: &TypeKind, column: &dyn Array, row: usize) -> Value {
    match kind {
        _ if column.is_null(row) => Value::Null,
        TypeKind::Variant => super::variants::variant_at(column, row),
        TypeKind::Row(fields) => row_at(fields, column.as_struct().columns(), row),
        TypeKind::Array(of) | TypeKind::Vector(of, _) => {
            let fixed = column.as_fixed_size_list_opt().map(|vectors| vectors.value(row));
            let list = fixed.unwrap_or_else(|| column.as_list::<i32>().value(row));
            (0..list.len()).map(|item| value_at(&of.kind, &list, item)).collect()
        }
        TypeKind::Map(key, value) => {
            let pairs = column.as_map().value(row);
            let part = |of: &DataType, side, at| value_at(&of.kind, pairs.column(side), at);
            (0..pairs.len()).map(|at| json!([part(key, 0, at), part(value, 1, at)])).collect()
        }
        _ => match datum_at(column, row).unwrap() {
            Datum::Bytes(blob) if *kind == TypeKind::Blob => str::from_utf8(&blob).unwrap().into(),
            Datum::Bool(value) => value.into(),
            Datum::Int(value) if !matches!(kind, TypeKind::Date | TypeKind::Time(_)) => {
                value.into()
            }
            Datum::Float(value) if value.is_finite() => value.into(),
            other => format_value(&other, kind).unwrap().into(),
        },
    }
}
