//! Types as text, schemas as JSON and options as lines, taken as far as opening a table. Also the
//! names of files and of time zones.

use std::hint::black_box;

use super::memory::io_of;
use super::samples::{ROOT, TABLES, choose_column, schema_of};
use super::{assert_reads_back, choose, each, text};
use crate::catalog::TableDefinition;
use crate::error::Result;
use crate::format::check_writable;
use crate::meta::{Stamp, TableSchema, original_of, serial_of};
use crate::options::RawOptions;
use crate::store::FileStore;
use crate::table::validate_new_schema;
use crate::types::text::{format_value, parse_value};
use crate::types::{DataField, DataType, MAX_TYPE_DEPTH, arrow_schema, java_zone};

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    let forms: [super::Target; 5] = [data_type, schema, options, value, name];
    choose(&mut input, &forms)(input)
}

fn data_type(sql: &[u8]) -> Result<()> {
    let data_type: DataType = text(sql)?.parse()?;
    assert!(data_type.kind.depth() <= MAX_TYPE_DEPTH);
    assert_reads_back(data_type.to_string().parse(), &data_type);
    let field = DataField::new(0, "c", data_type);
    assert_reads_back(DataField::from_json(&serde_json::json!(field)), &field);
    black_box(field.to_arrow());
    Ok(())
}

fn schema(json: &[u8]) -> Result<()> {
    let definition = text(json).and_then(TableDefinition::from_json);
    each([definition.map(drop), TableSchema::from_json(json).and_then(open)])
}

/// Lines of `key=value`, laid over one of the sample tables.
fn options(mut input: &[u8]) -> Result<()> {
    let table = choose(&mut input, &TABLES);
    let mut schema = schema_of(table)?;
    let keys = &schema.primary_keys;
    schema
        .fields
        .iter_mut()
        .for_each(|field| field.data_type.nullable = !keys.contains(&field.name));
    let pairs = text(input)?.lines().filter_map(|line| line.split_once('='));
    schema.options = schema.options.overlaid_with(&pairs.collect());
    open(schema)
}

/// As in a default value or a partition's name.
fn value(mut input: &[u8]) -> Result<()> {
    let kind = choose_column(&mut input)?.fields[0].kind();
    format_value(&parse_value(text(input)?, kind)?, kind).map(drop)
}

fn name(name: &[u8]) -> Result<()> {
    let name = text(name)?;
    assert_eq!(Stamp::of(serial_of(name)), Stamp::of(name));
    black_box((original_of(name), java_zone(name)));
    Ok(())
}

fn open(schema: TableSchema) -> Result<()> {
    assert_reads_back(TableSchema::from_json(schema.to_json()?.as_bytes()), &schema);
    black_box(arrow_schema(&schema.fields));
    let valid = validate_new_schema(&schema, &Default::default());
    let store = FileStore::open(io_of(&[]), ROOT, None, schema, &RawOptions::default());
    let writable = store.and_then(|store| {
        let format = &store.options().format;
        check_writable(&store.schema().fields, format.data_file(0), format)
    });
    each([valid, writable])
}
