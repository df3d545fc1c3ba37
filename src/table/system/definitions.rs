//! The system tables made of schema files.

use serde::Serialize;
use serde_json::Value;

use super::java_text::{in_hash_order, list};
use super::listing::{Listing, Request, fetched};
use super::rows::{Cell, Rows, all_of, row};
use crate::error::{Error, Result};
use crate::options::listed;
use crate::table::FileStoreTable;
use crate::types::Datum;

pub(super) struct Schemas;

impl Listing for Schemas {
    const NAME: &str = "schemas";
    const COLUMNS: &str = "schema_id BIGINT NOT NULL, fields STRING NOT NULL, \
        partition_keys STRING NOT NULL, primary_keys STRING NOT NULL, options STRING NOT NULL, \
        comment STRING, update_time TIMESTAMP(3) NOT NULL";

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let (store, is_wanted) = (table.store().clone(), request.test_of("schema_id"));
        let mut ids = store.schemas().ids()?;
        ids.retain(|id| is_wanted(Datum::Int(*id)));
        fetched(table.store().env(), ids, move |id| {
            let schema = store.schema_by_id(id)?;
            let options =
                in_hash_order(&schema.options, &store.schemas().option_keys(id)?).into_iter();
            let options: Value = options.map(|(key, value)| (key, listed(key, value))).collect();
            Ok(vec![row![
                id,
                flat_json(&schema.fields)?,
                flat_json(&schema.partition_keys)?,
                flat_json(&schema.primary_keys)?,
                flat_json(&options)?,
                schema.comment.as_ref(),
                Cell::local_time(schema.time_millis),
            ]])
        })
    }
}

fn flat_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(Error::internal)
}

pub(super) struct Options;

impl Listing for Options {
    const NAME: &str = "options";
    const COLUMNS: &str = "key STRING NOT NULL, value STRING NOT NULL";

    fn rows(table: &FileStoreTable, _: Request) -> Result<Rows> {
        all_of(
            table.latest_schema()?.options.iter().map(|(key, value)| row![key, listed(key, value)]),
        )
    }
}

pub(super) struct AggregationFields;

impl Listing for AggregationFields {
    const NAME: &str = "aggregation_fields";
    const COLUMNS: &str = "field_name STRING NOT NULL, field_type STRING NOT NULL, \
        function STRING, function_options STRING, comment STRING";

    fn rows(table: &FileStoreTable, _: Request) -> Result<Rows> {
        let schema = table.latest_schema()?;
        let options =
            in_hash_order(&schema.options, &table.store().schemas().option_keys(schema.id)?);
        all_of(schema.fields.iter().map(|field| {
            let own = options.iter().filter(|(key, _)| {
                let parts = key.strip_prefix("fields.").and_then(|rest| rest.split_once('.'));
                parts.is_some_and(|(column, _)| column == field.name)
            });
            row![
                &field.name,
                field.data_type.to_string(),
                list(own.clone().map(|(_, value)| value)),
                list(own.map(|(key, _)| key)),
                field.description.as_ref(),
            ]
        }))
    }
}
