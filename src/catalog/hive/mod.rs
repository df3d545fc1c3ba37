//! The registry in a Hive metastore.

mod client;
mod connection;
#[cfg(any(test, fuzzing))]
#[path = "../../../fuzz/targets/inside/hive.rs"]
pub(crate) mod fuzzed;
mod lock;
mod record;
mod sasl;
mod settings;
mod socket;
mod tables;
mod thrift;

use std::sync::Arc;

use client::{
    ALTER_DATABASE, CREATE_DATABASE, CREATE_TABLE, Client, DROP_DATABASE, GET_ALL_DATABASES,
    GET_DATABASE, RETURNED,
};
use lock::HiveLocks;
use record::{LOCATION_PROPERTY, Record, columns_of, qualified};
use settings::Settings;
use tables::HivePartitions;
use thrift::Struct;

use super::file_system::DATABASE_SUFFIX;
use super::interface::not_empty;
use super::recording::{remove_if_empty, unlisted};
use super::registry::{Entry, Registry, has_schema, missing, taken};
use crate::error::{Error, Result, ResultExt};
use crate::io::{Locks, path};
use crate::meta::{PartitionRegistry, TableSchema};
use crate::options::RawOptions;
use crate::table::{Identifier, Storage};

const DATABASE_LOCATION: i16 = 3;
const DATABASE_PROPERTIES: i16 = 4;
/// The properties that are fields of `Database`.
const DATABASE_FIELDS: [(&str, i16); 3] =
    [("comment", 2), ("location", DATABASE_LOCATION), ("owner", 6)];

pub(super) struct Metastore {
    client: Arc<Client>,
    locks: Arc<HiveLocks>,
}

fn properties_of(database: &Struct) -> RawOptions {
    let fields = DATABASE_FIELDS.iter().filter_map(|(key, id)| Some((*key, database.text(*id)?)));
    database.pairs(DATABASE_PROPERTIES).overlaid_with(&fields.collect())
}

fn with_properties(mut database: Struct, mut properties: RawOptions) -> Struct {
    for (key, id) in DATABASE_FIELDS {
        database = database.with_optional(id, properties.remove(key).as_deref());
    }
    database.with(DATABASE_PROPERTIES, &properties)
}

impl Metastore {
    /// Connects at the first call. The storage learns where the site files put the warehouse.
    pub(super) fn open(storage: &mut Storage) -> Result<Self> {
        let settings = Settings::parse(&storage.options)?;
        if let Some(warehouse) = &settings.warehouse {
            Arc::make_mut(&mut storage.options).insert("warehouse".into(), warehouse.clone());
        }
        let client = Arc::new(Client::new(settings));
        Ok(Self { locks: Arc::new(HiveLocks::new(client.clone())), client })
    }

    fn database(&self, storage: &Storage, name: &str) -> Result<Struct> {
        let found = self.client.fetch(&storage.env, &GET_DATABASE, &Struct::of(1, name));
        found.optional()?.ok_or_else(|| missing("database", name))
    }

    fn database_location(&self, storage: &Storage, name: &str) -> Result<String> {
        let properties = self.database_properties(storage, name)?;
        let location = properties.get(LOCATION_PROPERTY).or(properties.get("location"));
        path::normalize(location.map_or("", String::as_str)).context(|| "the database's location")
    }
}

impl Registry for Metastore {
    fn list_databases(&self, storage: &Storage) -> Result<Vec<String>> {
        Ok(self.client.call(&storage.env, &GET_ALL_DATABASES, &Struct::default())?.texts(RETURNED))
    }

    fn create_database(
        &self,
        storage: &Storage,
        name: &str,
        properties: &RawOptions,
    ) -> Result<()> {
        if self.database(storage, name).optional()?.is_some() {
            return Err(taken("database", name));
        }
        let settings = &self.client.settings;
        let mut properties = properties.clone();
        let named = properties.remove("location").map(|it| path::normalize(&it)).transpose()?;
        let directory = [name, DATABASE_SUFFIX].concat();
        let usual = settings.warehouse.as_ref().map(|root| path::join(root, &directory));
        if let Some(location) = named.or(usual) {
            let mut key = "location";
            if settings.keeps_location_in_properties {
                storage.io(&location, &[]).make_dir(&location)?;
                key = LOCATION_PROPERTY;
            }
            properties.insert(key.into(), qualified(&location));
        }
        let database = with_properties(Struct::of(1, name), properties);
        self.client.call(&storage.env, &CREATE_DATABASE, &Struct::of(1, database)).map(drop)
    }

    fn database_properties(&self, storage: &Storage, name: &str) -> Result<RawOptions> {
        Ok(properties_of(&self.database(storage, name)?))
    }

    fn alter_database(
        &self,
        storage: &Storage,
        name: &str,
        updates: &RawOptions,
        removals: &[String],
    ) -> Result<()> {
        let database = self.database(storage, name)?;
        let old = properties_of(&database);
        let mut new = old.overlaid_with(updates);
        new.retain(|key, _| !removals.contains(key));
        if new.get("location") != old.get("location") {
            return Err(Error::unsupported("moving a database in a Hive catalog"));
        }
        let replace = |properties: RawOptions| {
            let database = with_properties(database.clone(), properties);
            self.client.call(&storage.env, &ALTER_DATABASE, &Struct::of(1, name).with(2, database))
        };
        replace(new.clone())?;
        // Hive 2 passes over a new comment in silence.
        if new.get("comment") != old.get("comment")
            && self.database_properties(storage, name)?.get("comment") == old.get("comment")
        {
            replace(old)?;
            return Err(Error::unsupported("changing a database's comment in this metastore"));
        }
        Ok(())
    }

    fn remove_database(&self, storage: &Storage, name: &str, cascade: bool) -> Result<()> {
        let env = &storage.env;
        let location = self.database_location(storage, name)?;
        for table in self.client.table_names(env, name)? {
            if !cascade {
                return Err(not_empty(name));
            }
            self.client.drop_table(env, name, &table, true).optional()?;
        }
        // The metastore would delete the directory with any external tables in it.
        let keeping_files = Struct::of(1, name).with(2, false).with(3, cascade);
        self.client.call(env, &DROP_DATABASE, &keeping_files)?;
        remove_if_empty(storage, &location);
        Ok(())
    }

    fn list_tables(&self, storage: &Storage, database: &str) -> Result<Vec<String>> {
        self.database(storage, database)?;
        self.client.paimon_table_names(&storage.env, database)
    }

    fn existing(&self, storage: &Storage, table: &Identifier) -> Result<Entry> {
        self.client.paimon_record(&storage.env, table)?.entry()
    }

    fn vacancy(
        &self,
        storage: &Storage,
        table: &Identifier,
        options: &RawOptions,
    ) -> Result<Entry> {
        let directory = self.database_location(storage, &table.database)?;
        let check_free = || match self.client.record(&storage.env, table)? {
            Some(_) => Err(taken("table", table)),
            None => Ok(()),
        };
        check_free()?;
        if let Some(location) = options.text("path") {
            return Ok(Entry { location: path::normalize(location)?, is_external: true });
        }
        let location = path::join(&directory, &table.table);
        let is_external = self.client.settings.makes_external_tables
            || options.value_or(options.first_set("external", &["EXTERNAL"]), false)?;
        if !is_external && has_schema(&storage.io(&location, &[]), &location)? {
            check_free()?;
            let advice = "create that one with the option 'path', or remove it";
            return Err(unlisted(&location, table, advice));
        }
        Ok(Entry { location, is_external })
    }

    fn check_new(&self, schema: &TableSchema) -> Result<()> {
        if schema.options.is_of_format_table() {
            return Err(Error::unsupported("format tables in a Hive catalog"));
        }
        columns_of(schema).map(drop)
    }

    fn add(
        &self,
        storage: &Storage,
        table: &Identifier,
        entry: &Entry,
        schema: &TableSchema,
    ) -> Result<()> {
        let env = &storage.env;
        let record = Record::new(&self.client.settings, table, entry, schema, env.now_millis())?;
        self.client.call(env, &CREATE_TABLE, &Struct::of(1, record.0)).map(drop)
    }

    fn update(
        &self,
        storage: &Storage,
        table: &Identifier,
        old: &TableSchema,
        new: &TableSchema,
    ) -> Result<()> {
        let record = self.client.paimon_record(&storage.env, table)?;
        let record = record.following(&self.client.settings, old, new)?;
        self.client.replace_record(&storage.env, table, record)
    }

    /// The metastore decides whether the directory moves, and usually moves it itself.
    fn rename(
        &self,
        storage: &Storage,
        from: &Identifier,
        old: &Entry,
        to: &Identifier,
    ) -> Result<()> {
        let record = self.client.paimon_record(&storage.env, from)?;
        self.client.replace_record(&storage.env, from, record.named(to))?;
        let storage = storage.with_scope(storage.env.scope().shielded().into());
        let new = self.location(&storage, to)?;
        let io = storage.io(&old.location, &[]);
        if new != old.location && has_schema(&io, &old.location)? {
            let left = || format!("the files are still in {}", path::printable(&old.location));
            io.rename(&old.location, &new).context(left)?;
        }
        Ok(())
    }

    fn remove(&self, storage: &Storage, table: &Identifier, entry: &Entry) -> Result<()> {
        self.client.drop_table(&storage.env, &table.database, &table.table, !entry.is_external)
    }

    fn locks(&self) -> Option<Arc<dyn Locks>> {
        if self.client.settings.has_own_locks { Some(self.locks.clone()) } else { None }
    }

    fn partitions(&self, table: &Identifier) -> Option<Arc<dyn PartitionRegistry>> {
        Some(Arc::new(HivePartitions { client: self.client.clone(), table: table.clone() }))
    }
}
