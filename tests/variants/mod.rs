//! Shredding, and paths into nested columns.

mod casts;
mod containers;
mod costs;
mod layouts;
mod shredding;

use serde_json::{Value, json};

use super::support::table::{TestTable, row_at, sorted};
use crate::error::Result;
use crate::predicate::{ColumnPath, Filter, Literal, Operator};
use crate::table::{ReadContext, ScanContext};
use crate::types::variant::Conversion;
use crate::types::{DataField, DataType, TypeKind};

const INFER: (&str, &str) = ("variant.inferShreddingSchema", "true");
const KEYED: [(&str, &str); 3] = [("primary-key", "k"), ("bucket", "1"), ("write-only", "true")];

/// The value of `variant.shreddingSchema` for the column `v`.
fn schema_of_v(sql: &str) -> String {
    format!("ROW<v {sql}>").parse::<DataType>().unwrap().to_json().to_string()
}

/// From a column's name, its path without the `$`, and perhaps a type: `v.a[0] INT`.
fn path_as(text: &str, conversion: Conversion) -> ColumnPath {
    let (path, kind) = text.split_once(' ').map_or((text, None), |(path, kind)| (path, Some(kind)));
    let (column, steps) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
    ColumnPath::new(column, &format!("${steps}"), kind, conversion).unwrap()
}

fn path(text: &str) -> ColumnPath {
    path_as(text, Conversion::TryCast)
}

fn test_of(path: ColumnPath, operator: Operator, value: &Value) -> Filter {
    let literal = match value {
        Value::Null => None,
        Value::String(text) => Some(Literal::Bytes(text.clone().into())),
        number => Some(Literal::Int(number.as_i64().unwrap())),
    };
    Filter::path_leaf(operator, path, literal.into_iter().collect()).unwrap()
}

impl TestTable {
    /// The column `k`, and then the paths.
    fn paths(&self, paths: &[ColumnPath], filter: Option<Filter>) -> Result<Value> {
        let mut scan = ScanContext::new(self.table.clone());
        let mut read = ReadContext::new(self.table.clone());
        scan.settings.filter = filter.clone();
        read.settings.filter = filter;
        read.settings.projection = Some(vec![vec!["k".into()]]);
        read.settings.paths = (0..).map(|n: u32| n.to_string()).zip(paths.to_vec()).collect();
        let read = read.new_read()?;
        let mut fields = vec![DataField::new(0, "k", TypeKind::Int.nullable())];
        for path in paths {
            fields.push(path.bind(&self.table.schema().fields, true)?.into_field(0, ""));
        }
        let mut rows = Vec::new();
        for batch in read.read_splits(scan.new_scan()?.next_plan()?.unwrap_or_default().splits)? {
            let batch = batch?;
            let schema = read.arrow_schema();
            assert!(
                batch
                    .columns
                    .iter()
                    .map(|it| it.data_type())
                    .eq(schema.fields().iter().map(|it| it.data_type()))
            );
            rows.extend((0..batch.rows).map(|row| row_at(&fields, &batch.columns, row)));
        }
        Ok(sorted(rows))
    }

    /// In the order of the keys.
    fn found_by(&self, path: ColumnPath) -> Value {
        let rows = self.paths(&[path], None).unwrap();
        rows.as_array().unwrap().iter().map(|row| row[1].clone()).collect()
    }

    fn keys_where(&self, filter: Filter) -> Value {
        let rows = self.paths(&[], Some(filter)).unwrap();
        rows.as_array().unwrap().iter().map(|row| row[0].clone()).collect()
    }

    /// Into the columns `k` and `v`, with keys from 0.
    fn write_values(&self, values: Value) {
        self.write(
            values.as_array().unwrap().iter().zip(0..).map(|(v, k)| json!([k, v])).collect(),
        );
    }
}
