//! The database `sys`, whose tables describe a whole catalog. No catalog stores them.

use std::sync::Arc;

use super::interface::{Catalog, TableTotals};
use super::names::SYSTEM_DATABASE;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{MAIN_BRANCH, TableSchema};
use crate::options::{RawOptions, listed, redacted};
use crate::table::system::listing::{self, Request};
use crate::table::system::rows::{Row, Rows, all_of, parse_columns, row};
use crate::table::system::{refusal, schema_of};
use crate::table::{
    FileStoreTable, Identifier, Read, ReadSettings, Scan, ScanSettings, Storage, Table, TableKind,
};
use crate::types::Datum;

struct Definition {
    name: &'static str,
    /// The catalog's option without which the table does not exist.
    switch: Option<&'static str>,
    columns: &'static str,
    rows: fn(&dyn Catalog, &Request) -> Result<Rows>,
}

/// Sorted.
static TABLES: [Definition; 4] = [
    Definition {
        name: "all_table_options",
        switch: None,
        columns: "database_name STRING, table_name STRING, key STRING, value STRING",
        rows: |catalog, request| for_each_table(catalog, request, option_rows),
    },
    Definition {
        name: "catalog_options",
        switch: Some("catalog-options-table.enabled"),
        columns: "key STRING NOT NULL, value STRING NOT NULL",
        rows: |catalog, _| {
            let options = catalog.storage().options.iter();
            all_of(options.map(|(key, value)| row![key, redacted(key, value)]))
        },
    },
    Definition {
        name: "partitions",
        switch: None,
        columns: "database_name STRING, table_name STRING, partition_name STRING, \
            record_count BIGINT, file_size_in_bytes BIGINT, file_count BIGINT, \
            last_file_creation_time BIGINT, done BOOLEAN",
        rows: |catalog, request| for_each_table(catalog, request, partition_rows),
    },
    Definition {
        name: "tables",
        switch: None,
        columns: "database_name STRING, table_name STRING, table_type STRING, \
            partitioned BOOLEAN, primary_key BOOLEAN, owner STRING, created_at BIGINT, \
            created_by STRING, updated_at BIGINT, updated_by STRING, record_count BIGINT, \
            file_size_in_bytes BIGINT, file_count BIGINT, last_file_creation_time BIGINT",
        rows: |catalog, request| for_each_table(catalog, request, table_rows),
    },
];

fn offered(catalog: &dyn Catalog) -> Result<Vec<&'static Definition>> {
    let mut offered = Vec::new();
    for table in &TABLES {
        let is_on = |key| catalog.storage().options.value_or(key, false);
        offered.extend(table.switch.map_or(Ok(true), is_on)?.then_some(table));
    }
    Ok(offered)
}

pub(super) fn list_tables(catalog: &dyn Catalog) -> Result<Vec<String>> {
    Ok(offered(catalog)?.iter().map(|table| table.name.to_owned()).collect())
}

pub(super) fn load_table(
    catalog: &dyn Catalog,
    identifier: &Identifier,
    options: &RawOptions,
) -> Result<Arc<dyn Table>> {
    let name = identifier.naming_branch(options.text("branch"), "load")?.object_name();
    let definition = offered(catalog)?.into_iter().find(|t| t.name.eq_ignore_ascii_case(&name));
    let definition = definition.ok_or_else(|| {
        Error::not_found(format_args!("table '{SYSTEM_DATABASE}.{name}' does not exist"))
    })?;
    let table = CatalogTable {
        catalog: catalog.with_storage(catalog.storage().clone()),
        identifier: Identifier { table: definition.name.to_owned(), ..identifier.clone() },
        schema: Arc::new(schema_of(parse_columns(definition.columns)?)),
        options: RawOptions::default(),
        definition,
    };
    table.copy(options)
}

struct Listed<'a> {
    catalog: &'a dyn Catalog,
    request: &'a Request,
    name: Identifier,
    schema: TableSchema,
}

/// Leaves out what the filter rules out by name, and what is dropped meanwhile.
fn for_each_table(
    catalog: &dyn Catalog,
    request: &Request,
    rows_of: fn(&Listed<'_>) -> Result<Vec<Row>>,
) -> Result<Rows> {
    let env = &catalog.storage().env;
    let (has_database, has_table) =
        (request.test_of("database_name"), request.test_of("table_name"));
    let mut databases = catalog.list_databases()?;
    databases.retain(|name| name != SYSTEM_DATABASE && has_database(Datum::bytes(name)));
    let tables = env.map_io(databases, |database| {
        let names = catalog.list_tables(&database).optional()?.unwrap_or_default();
        let named = |table| Identifier {
            database: database.clone(),
            table,
            named_branch: None,
            system_table: None,
        };
        Ok(names.into_iter().map(named).collect::<Vec<_>>())
    })?;
    let wanted = tables.into_iter().flatten().filter(|name| has_table(Datum::bytes(&name.table)));
    let rows = env.map_io(wanted.collect::<Vec<_>>(), |name| {
        let Some(schema) = catalog.table_schema(&name).optional()? else { return Ok(None) };
        let listed = Listed { catalog, request, name, schema };
        rows_of(&listed).context(|| &listed.name).optional()
    })?;
    all_of(rows.into_iter().flatten().flatten())
}

fn option_rows(Listed { name, schema, .. }: &Listed<'_>) -> Result<Vec<Row>> {
    let options = schema.options.iter();
    Ok(options
        .map(|(key, value)| row![&name.database, &name.table, key, listed(key, value)])
        .collect())
}

fn partition_rows(Listed { catalog, name, schema, .. }: &Listed<'_>) -> Result<Vec<Row>> {
    if schema.partition_keys.is_empty() {
        return Ok(Vec::new());
    }
    let rows = catalog.list_partitions(name)?.into_iter().map(|partition| {
        let pair = |key: &String| Some(format!("{key}={}", partition.spec.get(key)?));
        row![
            &name.database,
            &name.table,
            schema.partition_keys.iter().filter_map(pair).collect::<Vec<_>>().join("/"),
            partition.record_count,
            partition.file_size_in_bytes,
            partition.file_count,
            partition.last_file_creation_time,
            partition.done,
        ]
    });
    Ok(rows.collect())
}

fn table_rows(Listed { catalog, request, name, schema }: &Listed<'_>) -> Result<Vec<Row>> {
    let counts = ["record_count", "file_size_in_bytes", "file_count", "last_file_creation_time"];
    let totals = match counts.into_iter().any(|column| request.needs(column)) {
        true => catalog.table_totals(name)?,
        false => TableTotals::default(),
    };
    let text = |key: &str| schema.options.text(key);
    let time = |key: &str| text(key).and_then(|millis| millis.parse::<i64>().ok());
    Ok(vec![row![
        &name.database,
        &name.table,
        text("type").unwrap_or("table"),
        !schema.partition_keys.is_empty(),
        schema.has_primary_key(),
        text("owner"),
        time("createdAt"),
        text("createdBy"),
        time("updatedAt"),
        text("updatedBy"),
        totals.record_count,
        totals.file_size_in_bytes,
        totals.file_count,
        totals.last_file_creation_time,
    ]])
}

#[derive(Clone)]
struct CatalogTable {
    catalog: Arc<dyn Catalog>,
    definition: &'static Definition,
    identifier: Identifier,
    schema: Arc<TableSchema>,
    options: RawOptions,
}

impl Table for CatalogTable {
    fn kind(&self) -> TableKind {
        TableKind::System
    }

    fn identifier(&self) -> &Identifier {
        &self.identifier
    }

    fn location(&self) -> &str {
        ""
    }

    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn options(&self) -> &RawOptions {
        &self.options
    }

    fn copy(&self, options: &RawOptions) -> Result<Arc<dyn Table>> {
        let options = self.options.overlaid_with(&options.for_copy());
        listing::batch_rows(&options)?;
        Ok(Arc::new(Self { options, ..self.clone() }))
    }

    fn switch_to_branch(&self, branch: &str) -> Result<Arc<dyn Table>> {
        match self.identifier.on_branch(branch)?.branch() {
            MAIN_BRANCH => Ok(Arc::new(self.clone())),
            _ => Err(refusal(&self.identifier, "a branch")),
        }
    }

    fn storage(&self) -> &Storage {
        self.catalog.storage()
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Table> {
        Arc::new(Self { catalog: self.catalog.with_storage(storage), ..self.clone() })
    }

    fn new_scan(&self, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        listing::scan(self.definition.name, &self.schema.fields, settings, Box::new(|| Ok(None)))
    }

    fn new_read(&self, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        let (catalog, rows) = (self.catalog.clone(), self.definition.rows);
        let list = move |storage, request: Request| rows(&*catalog.with_storage(storage), &request);
        listing::read(self.definition.name, self, settings, Arc::new(list))
    }

    fn as_file_store(&self, operation: &str) -> Result<&FileStoreTable> {
        Err(refusal(&self.identifier, operation))
    }
}
