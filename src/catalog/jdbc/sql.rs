//! What the catalog needs of a database, and the tables that Java's `JdbcCatalog` keeps there.

use std::time::Duration;

use crate::error::{Error, Result, ResultExt};
use crate::io::Lease;
use crate::runtime::{Env, Reservation};

/// In SQL that SQLite and PostgreSQL share. Names and values travel only as arguments.
pub(super) struct Statement<'a> {
    /// `$1` stands for the first argument. Each argument and each returned column is text.
    pub(super) text: &'a str,
    pub(super) arguments: Vec<&'a str>,
    /// If it returns no row, the transaction is undone and fails with this.
    pub(super) without_rows: Option<Error>,
}

impl<'a> Statement<'a> {
    pub(super) fn new(text: &'a str, arguments: &[&'a str]) -> Self {
        Self { text, arguments: arguments.into(), without_rows: None }
    }

    pub(super) fn or_fail(self, error: Error) -> Self {
        Self { without_rows: Some(error), ..self }
    }

    pub(super) fn check(&self, rows: &Rows) -> Result<()> {
        match &self.without_rows {
            Some(error) if rows.all.is_empty() => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

/// Charged to the scope while they are held. NULL is an empty text.
pub(super) struct Rows {
    pub(super) all: Vec<Vec<String>>,
    memory: Reservation,
}

impl Rows {
    pub(super) fn new(env: &Env) -> Result<Self> {
        Ok(Self { all: Vec::new(), memory: env.reserve(0)? })
    }

    pub(super) fn push(&mut self, row: Vec<String>) -> Result<()> {
        let bytes: usize = row.iter().map(|text| text.len() + 2 * size_of::<String>()).sum();
        self.memory.resize(self.memory.bytes() + bytes)?;
        self.all.push(row);
        Ok(())
    }

    /// Of a result with one column.
    pub(super) fn into_texts(self) -> Vec<String> {
        self.all.into_iter().flatten().collect()
    }
}

/// A taken primary key is ALREADY_EXISTS.
pub(super) trait Driver: Send + Sync {
    fn query(&self, env: &Env, statement: Statement<'_>) -> Result<Rows>;

    /// All or nothing. If it stops with its scope, nothing has changed.
    fn change(&self, env: &Env, statements: &[Statement<'_>]) -> Result<()>;

    fn has_table(&self, env: &Env, name: &str) -> Result<bool>;

    /// Claims a row of [`LOCKS`], unless somebody else has it. Others may take it away once it has
    /// not been confirmed for `lifetime`.
    fn try_lock(&self, env: &Env, id: &str, lifetime: Duration) -> Result<Option<Box<dyn Lease>>>;
}

pub(super) const LOCKS: &str = "paimon_distributed_locks";
/// Only Java creates it.
pub(super) const VIEWS: &str = "paimon_views";

const DATABASE_KEY: &str = "catalog_key VARCHAR(255) NOT NULL, database_name VARCHAR(255) NOT NULL";

pub(super) fn create_catalog_tables(driver: &dyn Driver, env: &Env) -> Result<()> {
    let tables = [
        (
            "paimon_tables",
            "table_name VARCHAR(255) NOT NULL,
             PRIMARY KEY (catalog_key, database_name, table_name)",
        ),
        (
            "paimon_database_properties",
            "property_key VARCHAR(255), property_value VARCHAR(1000),
             PRIMARY KEY (catalog_key, database_name, property_key)",
        ),
        (
            "paimon_table_properties",
            "table_name VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL,
             property_value VARCHAR(1000),
             PRIMARY KEY (catalog_key, database_name, table_name, property_key)",
        ),
    ];
    tables.iter().try_for_each(|(name, rest)| {
        create_table(driver, env, name, &format!("{DATABASE_KEY}, {rest}"))
    })
}

pub(super) fn create_lock_table(driver: &dyn Driver, env: &Env, longest_id: usize) -> Result<()> {
    let columns = format!(
        "lock_id VARCHAR({longest_id}) NOT NULL,
         acquired_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL,
         expire_time_seconds BIGINT DEFAULT 0 NOT NULL, PRIMARY KEY (lock_id)"
    );
    create_table(driver, env, LOCKS, &columns)
}

/// Looks first, since `IF NOT EXISTS` also needs the right to create tables.
fn create_table(driver: &dyn Driver, env: &Env, name: &str, columns: &str) -> Result<()> {
    if driver.has_table(env, name)? {
        return Ok(());
    }
    let text = format!("CREATE TABLE {name} ({columns})");
    match driver.change(env, &[Statement::new(&text, &[])]) {
        // Another process was quicker.
        Err(_) if driver.has_table(env, name)? => Ok(()),
        outcome => outcome.context(|| format!("creating the catalog's table {name}")),
    }
}
