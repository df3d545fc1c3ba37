//! The catalog behind a server that speaks Paimon's REST protocol.

mod auth;
mod client;
mod dlf_keys;
mod dlf_signature;
mod http;
mod request;
mod secrets;
mod table;

use std::sync::Arc;

use client::{Client, member, sorted};
use reqwest::Method;
use serde_json::{Value, json};
use table::{Address, DataToken, RemoteHistory};

use super::interface::{
    Catalog, TableTotals, home_in, identifier_for_load, not_empty, table_defaults,
};
use super::names::{SYSTEM_DATABASE, check_database, check_not_system, check_whole_table};
use super::system_database;
use super::{SchemaChange, TableDefinition};
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::{MAIN_BRANCH, PartitionStatistics, SchemaManager, TableSchema, if_offered};
use crate::options::RawOptions;
use crate::runtime::{Env, Renewed, fingerprint};
use crate::store::SchemaOrigin;
use crate::table::{Identifier, Storage, Table, TableSource};

#[derive(Clone)]
pub(super) struct RestCatalog {
    storage: Storage,
    client: Client,
    uses_data_tokens: bool,
    /// Another opening may be another user's, who must not see what this one has cached.
    opening: uuid::Uuid,
}

fn options_in(reply: &Value, key: &str) -> Result<RawOptions> {
    member::<Option<_>>(reply, key).map(Option::unwrap_or_default)
}

/// Who made a database or table, and when. Java shows these among its options.
fn audit_options(reply: &Value) -> impl Iterator<Item = (String, String)> {
    ["owner", "createdBy", "createdAt", "updatedBy", "updatedAt"].into_iter().filter_map(|key| {
        let value = reply.get(key)?;
        Some((key.to_owned(), value.as_str().map_or_else(|| value.to_string(), Into::into)))
    })
}

fn schema_in(reply: &Value) -> Result<TableSchema> {
    let definition: TableDefinition = member(reply, "schema")?;
    let mut schema = definition.into_schema(member(reply, "schemaId")?);
    let has_keys = [&schema.primary_keys, &schema.partition_keys]
        .map(|keys| schema.fields_named(keys).is_ok());
    if schema.fields.iter().any(|field| field.id < 0) || has_keys.contains(&false) {
        return Err(Error::corrupt("the catalog's schema lacks field ids or key columns"));
    }
    schema.options.extend(audit_options(reply));
    Ok(schema)
}

impl RestCatalog {
    pub(super) fn open(storage: Storage) -> Result<Self> {
        let client = Client::new(&storage.options)?;
        let warehouse = storage.options.text("warehouse").filter(|name| !name.is_empty());
        let parameter = warehouse.map(|name| ("warehouse", name));
        let config = client.send(&storage.env, Method::GET, &["config"], parameter, None)?;
        let options = options_in(&config, "defaults")?
            .overlaid_with(&storage.options)
            .overlaid_with(&options_in(&config, "overrides")?);
        Ok(Self {
            client: client.with_prefix(options.text("prefix")).with_headers(&options)?,
            uses_data_tokens: options.value_or("data-token.enabled", false)?,
            opening: uuid::Uuid::new_v4(),
            storage: Storage { options: Arc::new(options), ..storage },
        })
    }

    fn env(&self) -> &Env {
        &self.storage.env
    }

    /// A definition whose `path` holds a table already adopts it, and must not contradict it.
    fn existing_external_schema(&self, wanted: &TableDefinition) -> Result<Option<TableSchema>> {
        let Some(given) = wanted.options.text("path") else { return Ok(None) };
        let location = path::normalize(given)?;
        let io = self.storage.io(&location, &[&wanted.options]);
        let Some(mut schema) = SchemaManager::new(io.clone(), &location).latest()? else {
            return io.make_dir(&location).map(|()| None);
        };
        let own = wanted.options.iter().filter(|(key, _)| matches!(key.as_str(), "path" | "owner"));
        schema.options.extend(own.map(|(key, value)| (key.clone(), value.clone())));
        wanted.check_describes(&schema, &location)?;
        Ok(Some(schema))
    }

    fn data_token(&self, client: &Client, address: Address, location: &str) -> DataToken {
        let endpoint = self.storage.options.text("dlf.oss-endpoint");
        DataToken {
            client: client.clone(),
            identity: fingerprint((self.opening, address.path(&[]), location)),
            address,
            oss_endpoint: endpoint.filter(|url| !url.is_empty()).map(Into::into),
            token: Renewed::new(),
        }
    }
}

fn whole_table(identifier: &Identifier) -> Result<Address> {
    check_whole_table(identifier)?;
    Address::of(identifier)
}

impl Catalog for RestCatalog {
    fn storage(&self) -> &Storage {
        &self.storage
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Catalog> {
        Arc::new(Self { storage, ..self.clone() })
    }

    fn list_databases(&self) -> Result<Vec<String>> {
        self.client.list(self.env(), &["databases"], "databases").map(sorted)
    }

    fn create_database(&self, name: &str, properties: &RawOptions) -> Result<()> {
        check_database(name)?;
        self.client.post(self.env(), &["databases"], json!({"name": name, "options": properties}))
    }

    fn database_properties(&self, name: &str) -> Result<RawOptions> {
        check_database(name)?;
        let reply = self.client.get(self.env(), &["databases", name])?;
        let mut properties = options_in(&reply, "options")?;
        properties.extend(reply["location"].as_str().map(|path| ("location".into(), path.into())));
        properties.extend(audit_options(&reply));
        Ok(properties)
    }

    fn alter_database(&self, name: &str, updates: &RawOptions, removals: &[String]) -> Result<()> {
        check_database(name)?;
        let body = json!({"removals": removals, "updates": updates});
        self.client.post(self.env(), &["databases", name], body)
    }

    fn drop_database(&self, name: &str, cascade: bool) -> Result<()> {
        check_database(name)?;
        if !cascade && !self.list_tables(name)?.is_empty() {
            return Err(not_empty(name));
        }
        self.client.delete(self.env(), &["databases", name])
    }

    fn list_tables(&self, database: &str) -> Result<Vec<String>> {
        if database == SYSTEM_DATABASE {
            return system_database::list_tables(self);
        }
        check_database(database)?;
        self.client.list(self.env(), &["databases", database, "tables"], "tables").map(sorted)
    }

    fn create_table(&self, identifier: &Identifier, definition: &TableDefinition) -> Result<()> {
        let address = whole_table(identifier)?;
        let schema = match self.existing_external_schema(definition)? {
            Some(existing) => existing,
            None => definition.to_schema(&table_defaults(&self.storage.options))?,
        };
        let body = json!({
            "identifier": address.to_json(),
            "schema": {
                "fields": schema.fields,
                "partitionKeys": schema.partition_keys,
                "primaryKeys": schema.primary_keys,
                "options": schema.options,
                "comment": schema.comment,
            },
        });
        self.client.post(self.env(), &["databases", &identifier.database, "tables"], body)
    }

    fn load_table(&self, identifier: &Identifier, options: RawOptions) -> Result<Arc<dyn Table>> {
        if identifier.database == SYSTEM_DATABASE {
            return system_database::load_table(self, identifier, &options);
        }
        let identifier = identifier_for_load(identifier, &options)?;
        let address = Address::of(&identifier)?;
        let client = self.client.with_headers(&self.storage.options.overlaid_with(&options))?;
        let reply = client.get(self.env(), &address.path(&[]))?;
        let location = path::normalize(&member::<String>(&reply, "path")?)?;
        let (mut storage, mut home) = (self.storage.clone(), home_in(self));
        if member::<Option<bool>>(&reply, "isExternal")? != Some(true) {
            if self.uses_data_tokens {
                storage.credentials = Some(Arc::new(self.data_token(&client, address, &location)));
            }
            let (identifier, table_id) = (identifier.clone(), member(&reply, "id")?);
            home.versions = Some(Arc::new(RemoteHistory { client, identifier, table_id }));
        }
        let source = TableSource { storage, identifier, location, overrides: options, home };
        let schema = schema_in(&reply)?;
        // A branch's schema comes from its directory, which does not show who may see which rows.
        let is_guarded = schema.options.value_or("query-auth.enabled", false)?;
        match source.identifier.branch() == MAIN_BRANCH || is_guarded {
            true => source.with_schema(schema, SchemaOrigin::Catalog),
            false => source.load(),
        }
    }

    fn alter_table(&self, identifier: &Identifier, changes: &[SchemaChange]) -> Result<()> {
        check_not_system(identifier)?;
        let address = Address::of(identifier)?;
        self.client.post(self.env(), &address.path(&[]), json!({"changes": changes}))
    }

    fn table_schema(&self, identifier: &Identifier) -> Result<TableSchema> {
        let reply = self.client.get(self.env(), &whole_table(identifier)?.path(&[]))?;
        let mut schema = schema_in(&reply)?;
        schema.options.insert("path".into(), member(&reply, "path")?);
        Ok(schema)
    }

    fn table_totals(&self, identifier: &Identifier) -> Result<TableTotals> {
        let reply = self.client.get(self.env(), &whole_table(identifier)?.path(&["snapshot"]));
        let Some(reply) = if_offered(reply).optional()?.flatten() else {
            return Ok(TableTotals::default());
        };
        member::<Option<_>>(&reply, "snapshot").map(Option::unwrap_or_default)
    }

    fn rename_table(&self, from: &Identifier, to: &Identifier) -> Result<()> {
        let (source, destination) = (whole_table(from)?.to_json(), whole_table(to)?.to_json());
        let body = json!({"source": source, "destination": destination});
        self.client.post(self.env(), &["tables", "rename"], body)
    }

    fn drop_table(&self, identifier: &Identifier) -> Result<()> {
        self.client.delete(self.env(), &whole_table(identifier)?.path(&[]))
    }

    fn list_partitions(&self, identifier: &Identifier) -> Result<Vec<PartitionStatistics>> {
        check_not_system(identifier)?;
        let address = Address::of(identifier)?;
        let listed = self.client.list(self.env(), &address.path(&["partitions"]), "partitions");
        let Some(mut partitions) = if_offered::<Vec<PartitionStatistics>>(listed)? else {
            return self.load_table(identifier, RawOptions::default())?.partitions();
        };
        partitions.sort_unstable_by(|a, b| a.spec.cmp(&b.spec));
        Ok(partitions)
    }
}
