//! Manifests in ORC or Parquet, as `manifest.format` allows. Their rows become Avro records, so
//! that one decoder serves all formats.

use super::records::Records;
use super::schemas::Layout;
use crate::error::{Error, Result};
use crate::format::avro::{Field, Kind, Schema, encode_rows, schema_of};
use crate::format::{Allowance, DataFile, RowPick, RowRanges};
use crate::runtime::Env;
use crate::types::{Batch, DataField, DataType, TypeKind};

const BLOCK_ROWS: usize = 1024;

/// `None` for Avro. A manifest's name has no suffix.
pub(super) fn format_of(content: &[u8]) -> Option<&'static str> {
    let formats = [("ORC", "orc"), ("PAR1", "parquet")];
    let found = formats.into_iter().find(|(magic, _)| content.starts_with(magic.as_bytes()));
    found.map(|(_, format)| format)
}

pub(super) fn read(file: &dyn DataFile, layout: &Layout, env: &Env) -> Result<Records> {
    let (Kind::Record(wanted), Some(row_count)) = (&layout.schema()?.kind, file.row_count()) else {
        return Err(Error::internal("a manifest has no records"));
    };
    let fields = fields_of(wanted);
    let resolver = layout.resolver_from(schema_of(&fields)?.as_bytes())?;
    let mut cursor = file.cursor(&fields, &RowRanges::all(row_count), &Allowance::new(env)?)?;
    let mut records = Records::default();
    for start in (0..row_count).step_by(BLOCK_ROWS) {
        let rows = (row_count - start).min(BLOCK_ROWS as u64) as usize;
        let batch = Batch { columns: cursor.read(RowPick::Span { start, rows })?, rows };
        records.push_block(&resolver, &encode_rows(&fields, &batch)?, rows)?;
    }
    Ok(records)
}

fn fields_of(record: &[Field]) -> Vec<DataField> {
    record.iter().map(|field| DataField::new(0, &field.name, type_of(&field.schema))).collect()
}

/// All are nullable, since a field that the writer did not know yet is read as null.
fn type_of(schema: &Schema) -> DataType {
    let schema = schema.non_null();
    let kind = match &schema.kind {
        Kind::Int => TypeKind::Int,
        Kind::Long if schema.logical.is_some() => TypeKind::Timestamp(3),
        Kind::Long => TypeKind::BigInt,
        Kind::String => TypeKind::STRING,
        Kind::Array(item) => TypeKind::Array(type_of(item).into()),
        Kind::Record(fields) => TypeKind::Row(fields_of(fields)),
        _ => TypeKind::BYTES,
    };
    kind.nullable()
}
