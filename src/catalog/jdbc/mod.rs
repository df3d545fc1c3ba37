//! The registry in the SQL tables of Java's `JdbcCatalog`. They hold no locations: each table lies
//! where the file-system catalog would put it.

mod lock;
mod postgres;
mod sql;
mod sqlite;
mod url;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use lock::JdbcLocks;
use sql::{Driver, Statement, VIEWS, create_catalog_tables};

use super::file_system::{Directories, check_has_no_path};
use super::interface::not_empty;
use super::recording::{published_options, remove_if_empty, unlisted};
use super::registry::{Entry, Registry, has_schema, missing, taken};
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::{Locks, path};
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::runtime::Env;
use crate::table::{Identifier, Storage};
use url::decoded;

/// The property that keeps a database without tables in being.
const EXISTS: &str = "exists";
const LOCATION: &str = "location";
/// In characters, as Java's columns have them. SQLite would not hold us to these.
const LONGEST_NAME: usize = 255;
const LONGEST_VALUE: usize = 1000;

const OF_DATABASE: &str = "catalog_key = $1 AND database_name = $2";
const OF_TABLE: &str = "catalog_key = $1 AND database_name = $2 AND table_name = $3";

pub(super) struct Jdbc {
    driver: Arc<dyn Driver>,
    /// Tells the catalogs in one SQL database apart.
    key: String,
    directories: Directories,
    syncs_properties: bool,
    locks: Option<Arc<dyn Locks>>,
    has_tables: AtomicBool,
}

fn driver_for(options: &RawOptions) -> Result<Arc<dyn Driver>> {
    let uri = options.filled("uri").unwrap_or_default();
    let (address, query) = uri.split_once('?').unwrap_or((uri, ""));
    let (name, place) = match address.splitn(3, ':').collect::<Vec<_>>()[..] {
        [jdbc, name, place] if jdbc.eq_ignore_ascii_case("jdbc") => (name, place),
        _ => return Err(options.refuse("uri", "jdbc:sqlite:file or jdbc:postgresql://host/name")),
    };
    let properties = options
        .iter()
        .filter_map(|(key, value)| Some((key.strip_prefix("jdbc.")?.to_lowercase(), value)));
    let properties = properties.collect::<RawOptions>().overlaid_with(&decoded(query));
    let pool_size = options.value_or("client-pool-size", 2)?;
    Ok(match name.to_ascii_lowercase().as_str() {
        "sqlite" => Arc::new(sqlite::Sqlite::new(place, query, &properties)?),
        "postgresql" => Arc::new(postgres::Postgres::new(place, &properties, pool_size)?),
        other => {
            return Err(Error::unsupported(format_args!(
                "the JDBC driver '{other}'; there are sqlite and postgresql"
            )));
        }
    })
}

fn fits(text: &str, longest: usize) -> bool {
    text.chars().count() <= longest
}

fn check_length(what: &str, text: &str, longest: usize) -> Result<()> {
    if fits(text, longest) {
        return Ok(());
    }
    Err(Error::invalid_argument(format_args!(
        "{what} has at most {longest} characters in a JDBC catalog"
    )))
}

fn taken_if_duplicate(error: Error, what: &str, name: impl std::fmt::Display) -> Error {
    if error.code() == ErrorCode::AlreadyExists { taken(what, name) } else { error }
}

impl Jdbc {
    /// Connects at the first call.
    pub(super) fn open(options: &RawOptions) -> Result<Self> {
        let driver = driver_for(options)?;
        let key = options.text("catalog-key").unwrap_or("jdbc").to_owned();
        let locks: Arc<dyn Locks> = Arc::new(JdbcLocks::new(driver.clone(), &key, options)?);
        let lock_type = options.filled("lock.type");
        Ok(Self {
            driver,
            key,
            directories: Directories::open(options)?,
            syncs_properties: options.value_or("sync-all-properties", true)?,
            locks: lock_type.is_none_or(|it| it.eq_ignore_ascii_case("jdbc")).then_some(locks),
            has_tables: false.into(),
        })
    }

    fn driver(&self, env: &Env) -> Result<&dyn Driver> {
        if !self.has_tables.load(Relaxed) {
            create_catalog_tables(&*self.driver, env)?;
            self.has_tables.store(true, Relaxed);
        }
        Ok(&*self.driver)
    }

    /// The catalog's key is `$1`, and `names` follow it.
    fn statement<'a>(&'a self, text: &'a str, names: &[&'a str]) -> Statement<'a> {
        Statement::new(text, &[&[self.key.as_str()], names].concat())
    }

    fn texts(&self, env: &Env, text: &str, names: &[&str]) -> Result<Vec<String>> {
        Ok(self.driver(env)?.query(env, self.statement(text, names))?.into_texts())
    }

    /// The databases of which anything is recorded, among those that meet a condition.
    fn databases(&self, env: &Env, condition: &str, names: &[&str]) -> Result<Vec<String>> {
        let mut sources = vec!["paimon_database_properties", "paimon_tables"];
        if self.driver(env)?.has_table(env, VIEWS)? {
            sources.push(VIEWS);
        }
        let select = |source| format!("SELECT database_name FROM {source} WHERE {condition}");
        self.texts(env, &Vec::from_iter(sources.iter().map(select)).join(" UNION "), names)
    }

    fn check_database(&self, env: &Env, name: &str) -> Result<()> {
        if self.databases(env, OF_DATABASE, &[name])?.is_empty() {
            return Err(missing("database", name));
        }
        Ok(())
    }

    fn views(&self, env: &Env, database: &str) -> Result<Vec<String>> {
        if !self.driver(env)?.has_table(env, VIEWS)? {
            return Ok(Vec::new());
        }
        self.texts(env, &format!("SELECT view_name FROM {VIEWS} WHERE {OF_DATABASE}"), &[database])
    }

    fn is_listed(&self, env: &Env, table: &Identifier) -> Result<bool> {
        let text = format!("SELECT table_name FROM paimon_tables WHERE {OF_TABLE}");
        Ok(!self.texts(env, &text, &[&table.database, &table.table])?.is_empty())
    }

    /// The statements that set a database's properties.
    fn setting<'a>(
        &'a self,
        name: &'a str,
        properties: &'a RawOptions,
    ) -> Result<Vec<Statement<'a>>> {
        let text = "INSERT INTO paimon_database_properties
                (catalog_key, database_name, property_key, property_value) VALUES ($1, $2, $3, $4)
            ON CONFLICT (catalog_key, database_name, property_key) DO UPDATE SET property_value = $4";
        let set = |(key, value): (&'a String, &'a String)| {
            check_length("a property's name", key, LONGEST_NAME)?;
            check_length(&format!("the property '{key}'"), value, LONGEST_VALUE)?;
            Ok(self.statement(text, &[name, key, value]))
        };
        properties.iter().map(set).collect()
    }

    /// Java would record another location, and then put the tables in the warehouse all the same.
    fn check_properties(&self, name: &str, properties: &RawOptions) -> Result<()> {
        if properties.contains_key(EXISTS) {
            return Err(Error::invalid_argument("the property 'exists' is the JDBC catalog's own"));
        }
        match properties.text(LOCATION).map(path::normalize).transpose()? {
            Some(location) if location != self.directories.database_path(name) => {
                Err(Error::unsupported("a database outside the warehouse in a JDBC catalog"))
            }
            _ => Ok(()),
        }
    }

    /// Runs `first`, which claims the table's row, and replaces the copy of its options.
    fn record(
        &self,
        env: &Env,
        first: Statement<'_>,
        table: &Identifier,
        schema: Option<&TableSchema>,
    ) -> Result<()> {
        let Identifier { database, table, .. } = table;
        let options = schema.filter(|_| self.syncs_properties).map(published_options);
        let options = options.unwrap_or_default();
        let clear = format!("DELETE FROM paimon_table_properties WHERE {OF_TABLE}");
        let insert = "INSERT INTO paimon_table_properties
                (catalog_key, database_name, table_name, property_key, property_value)
            VALUES ($1, $2, $3, $4, $5)";
        let mut statements = vec![first, self.statement(&clear, &[database, table])];
        for (key, value) in options.iter() {
            if fits(key, LONGEST_NAME) && fits(value, LONGEST_VALUE) {
                statements.push(self.statement(insert, &[database, table, key, value]));
            }
        }
        self.driver(env)?.change(env, &statements)
    }

    fn rename_rows(&self, env: &Env, from: &Identifier, to: &Identifier) -> Result<()> {
        let names = [&*from.database, &from.table, &to.database, &to.table];
        let set = format!("SET database_name = $4, table_name = $5 WHERE {OF_TABLE}");
        let of_table = format!("UPDATE paimon_tables {set} RETURNING table_name");
        let clear = format!("DELETE FROM paimon_table_properties WHERE {OF_TABLE}");
        let of_properties = format!("UPDATE paimon_table_properties {set}");
        let statements = [
            self.statement(&of_table, &names).or_fail(missing("table", from)),
            self.statement(&clear, &names[2..]),
            self.statement(&of_properties, &names),
        ];
        let renamed = self.driver(env)?.change(env, &statements);
        renamed.map_err(|error| taken_if_duplicate(error, "table", to))
    }
}

impl Registry for Jdbc {
    fn list_databases(&self, storage: &Storage) -> Result<Vec<String>> {
        self.databases(&storage.env, "catalog_key = $1", &[])
    }

    fn create_database(
        &self,
        storage: &Storage,
        name: &str,
        properties: &RawOptions,
    ) -> Result<()> {
        let env = &storage.env;
        check_length("a database's name", name, LONGEST_NAME)?;
        self.check_properties(name, properties)?;
        if self.check_database(env, name).optional()?.is_some() {
            return Err(taken("database", name));
        }
        let mut properties = properties.clone();
        properties.insert(LOCATION.into(), self.directories.database_path(name));
        let claim = "INSERT INTO paimon_database_properties
            (catalog_key, database_name, property_key, property_value) VALUES ($1, $2, $3, 'true')";
        let mut statements = vec![self.statement(claim, &[name, EXISTS])];
        statements.extend(self.setting(name, &properties)?);
        let created = self.driver(env)?.change(env, &statements);
        created.map_err(|error| taken_if_duplicate(error, "database", name))
    }

    fn database_properties(&self, storage: &Storage, name: &str) -> Result<RawOptions> {
        self.check_database(&storage.env, name)?;
        let text = format!(
            "SELECT property_key, property_value FROM paimon_database_properties
             WHERE {OF_DATABASE} AND property_key <> $3"
        );
        let texts = self.texts(&storage.env, &text, &[name, EXISTS])?;
        let mut properties: RawOptions = texts.chunks_exact(2).map(|it| (&it[0], &it[1])).collect();
        properties.entry(LOCATION.into()).or_insert_with(|| self.directories.database_path(name));
        Ok(properties)
    }

    fn alter_database(
        &self,
        storage: &Storage,
        name: &str,
        updates: &RawOptions,
        removals: &[String],
    ) -> Result<()> {
        let env = &storage.env;
        self.check_database(env, name)?;
        self.check_properties(name, updates)?;
        let remove = format!(
            "DELETE FROM paimon_database_properties WHERE {OF_DATABASE} AND property_key = $3"
        );
        let mut statements = self.setting(name, updates)?;
        let removals = removals.iter().filter(|key| *key != EXISTS);
        statements.extend(removals.map(|key| self.statement(&remove, &[name, key])));
        self.driver(env)?.change(env, &statements)
    }

    /// A table that has been created meanwhile stays, and keeps the database in being.
    fn remove_database(&self, storage: &Storage, name: &str, cascade: bool) -> Result<()> {
        let env = &storage.env;
        let mut sources = vec!["paimon_database_properties"];
        if !self.views(env, name)?.is_empty() {
            if !cascade {
                return Err(not_empty(name));
            }
            sources.push(VIEWS);
        }
        let texts =
            sources.iter().map(|source| format!("DELETE FROM {source} WHERE {OF_DATABASE}"));
        let texts = Vec::from_iter(texts);
        let statements = Vec::from_iter(texts.iter().map(|text| self.statement(text, &[name])));
        self.driver(env)?.change(env, &statements)?;
        remove_if_empty(storage, &self.directories.database_path(name));
        Ok(())
    }

    fn list_tables(&self, storage: &Storage, database: &str) -> Result<Vec<String>> {
        self.check_database(&storage.env, database)?;
        let text = format!("SELECT table_name FROM paimon_tables WHERE {OF_DATABASE}");
        self.texts(&storage.env, &text, &[database])
    }

    fn existing(&self, storage: &Storage, table: &Identifier) -> Result<Entry> {
        if !self.is_listed(&storage.env, table)? {
            return Err(missing("table", table));
        }
        Ok(Entry { location: self.directories.location(storage, table)?, is_external: false })
    }

    fn vacancy(&self, storage: &Storage, table: &Identifier, _: &RawOptions) -> Result<Entry> {
        let env = &storage.env;
        check_length("a table's name", &table.table, LONGEST_NAME)?;
        self.check_database(env, &table.database)?;
        let location = self.directories.location(storage, table)?;
        let has_files = has_schema(&storage.io(&location, &[]), &location)?;
        if self.is_listed(env, table)? || self.views(env, &table.database)?.contains(&table.table) {
            return Err(taken("table", table));
        }
        if has_files {
            return Err(unlisted(&location, table, "move it away first"));
        }
        Ok(Entry { location, is_external: false })
    }

    fn check_new(&self, schema: &TableSchema) -> Result<()> {
        if schema.options.is_of_format_table() {
            return Err(Error::unsupported("format tables in a JDBC catalog"));
        }
        check_has_no_path(schema, "a JDBC catalog")
    }

    fn add(
        &self,
        storage: &Storage,
        table: &Identifier,
        _: &Entry,
        schema: &TableSchema,
    ) -> Result<()> {
        let text = "INSERT INTO paimon_tables (catalog_key, database_name, table_name) VALUES ($1, $2, $3)";
        let insert = self.statement(text, &[&table.database, &table.table]);
        let added = self.record(&storage.env, insert, table, Some(schema));
        added.map_err(|error| taken_if_duplicate(error, "table", table))
    }

    fn update(
        &self,
        storage: &Storage,
        table: &Identifier,
        _: &TableSchema,
        new: &TableSchema,
    ) -> Result<()> {
        if !self.syncs_properties {
            return Ok(());
        }
        // It changes nothing, but makes racing alters take turns.
        let text = format!(
            "UPDATE paimon_tables SET table_name = $3 WHERE {OF_TABLE} RETURNING table_name"
        );
        let hold = self.statement(&text, &[&table.database, &table.table]);
        self.record(&storage.env, hold.or_fail(missing("table", table)), table, Some(new))
    }

    /// The rows follow the files, which are slower to move and likelier to fail.
    fn rename(
        &self,
        storage: &Storage,
        from: &Identifier,
        old: &Entry,
        to: &Identifier,
    ) -> Result<()> {
        let new = self.directories.location(storage, to)?;
        storage.env.check()?;
        let io = storage.io(&old.location, &[]).uncancellable();
        io.rename(&old.location, &new)?;
        let Err(error) = self.rename_rows(io.env(), from, to) else { return Ok(()) };
        let stranded = || format!("the files of '{from}' are now in {}", path::printable(&new));
        // The reply may have been lost.
        if error.code() == ErrorCode::Unavailable
            && self.is_listed(io.env(), to).context(stranded)?
        {
            return Ok(());
        }
        io.rename(&new, &old.location).context(stranded).and(Err(error))
    }

    fn remove(&self, storage: &Storage, table: &Identifier, _: &Entry) -> Result<()> {
        let text = format!("DELETE FROM paimon_tables WHERE {OF_TABLE} RETURNING table_name");
        let delete = self.statement(&text, &[&table.database, &table.table]);
        self.record(&storage.env, delete.or_fail(missing("table", table)), table, None)
    }

    fn locks(&self) -> Option<Arc<dyn Locks>> {
        self.locks.clone()
    }
}
