//! Reading and writing the metastore's records of tables and their partitions.

use std::sync::Arc;

use super::client::{
    ADD_PARTITIONS, ALTER_TABLE, Client, DROP_PARTITION, DROP_TABLE, GET_ALL_TABLES, GET_TABLE,
    GET_TABLES, OLDER_GET_TABLE, OLDER_GET_TABLES, RETURNED,
};
use super::record::Record;
use super::thrift::Struct;
use crate::catalog::registry::missing;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::meta::{PartitionRegistry, RegisteredPartition, if_offered};
use crate::options::RawOptions;
use crate::runtime::Env;
use crate::table::Identifier;

/// Tables or partitions in one call.
const BATCH: usize = 300;

/// Hive 2.3 brought a second form of these calls, and Hive 4 has dropped the first.
impl Client {
    /// Of any kind.
    pub(super) fn record(&self, env: &Env, name: &Identifier) -> Result<Option<Record>> {
        let names = Struct::of(1, &*name.database).with(2, &*name.table);
        let found = match if_offered(self.fetch(env, &GET_TABLE, &Struct::of(1, names.clone()))) {
            Ok(Some(result)) => Ok(result.child(1).cloned().unwrap_or_default()),
            Ok(None) => self.fetch(env, &OLDER_GET_TABLE, &names),
            Err(error) => Err(error),
        };
        Ok(found.optional()?.map(Record))
    }

    pub(super) fn paimon_record(&self, env: &Env, name: &Identifier) -> Result<Record> {
        let record = self.record(env, name)?.ok_or_else(|| missing("table", name))?;
        if !record.is_paimon() {
            return Err(Error::unsupported(format_args!(
                "'{name}' is no Paimon table; Hive's own tables and views in a Hive catalog"
            )));
        }
        Ok(record)
    }

    /// The tables of any kind.
    pub(super) fn table_names(&self, env: &Env, database: &str) -> Result<Vec<String>> {
        Ok(self.call(env, &GET_ALL_TABLES, &Struct::of(1, database))?.texts(RETURNED))
    }

    pub(super) fn paimon_table_names(&self, env: &Env, database: &str) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        for batch in self.table_names(env, database)?.chunks(BATCH) {
            let names = Struct::of(1, database).with(2, batch);
            let newer = self.fetch(env, &GET_TABLES, &Struct::of(1, names.clone()));
            let (result, field) = match if_offered(newer)? {
                Some(result) => (result, 1),
                None => (self.call(env, &OLDER_GET_TABLES, &names)?, RETURNED),
            };
            let records = result.children(field).cloned().map(Record);
            kept.extend(records.filter(Record::is_paimon).map(|it| it.name().to_owned()));
        }
        Ok(kept)
    }

    pub(super) fn replace_record(&self, env: &Env, name: &Identifier, new: Record) -> Result<()> {
        let skips_statistics = self.settings.skips_statistics
            || new.properties().value_or("DO_NOT_UPDATE_STATS", false).unwrap_or(false);
        let context = RawOptions::from_iter([
            ("CASCADE", self.settings.alter_cascades.to_string()),
            ("DO_NOT_UPDATE_STATS", skips_statistics.to_string()),
        ]);
        let names = Struct::of(1, &*name.database).with(2, &*name.table);
        self.call(env, &ALTER_TABLE, &names.with(3, new.0).with(4, Struct::of(1, &context)))?;
        Ok(())
    }

    /// Whatever `with_files` says, the metastore leaves the files of an external table.
    pub(super) fn drop_table(
        &self,
        env: &Env,
        database: &str,
        table: &str,
        with_files: bool,
    ) -> Result<()> {
        let arguments = Struct::of(1, database).with(2, table).with(3, with_files);
        self.call(env, &DROP_TABLE, &arguments).map(drop)
    }
}

pub(super) struct HivePartitions {
    pub(super) client: Arc<Client>,
    pub(super) table: Identifier,
}

impl HivePartitions {
    fn names(&self) -> Struct {
        Struct::of(1, &*self.table.database).with(2, &*self.table.table)
    }
}

impl PartitionRegistry for HivePartitions {
    fn add(&self, env: &Env, partitions: &[RegisteredPartition]) -> Result<()> {
        let record = self.client.paimon_record(env, &self.table)?;
        // A branch or a caller may have set the option for a table that was created without it.
        if !record.is_partitioned() {
            return Ok(());
        }
        for batch in partitions.chunks(BATCH) {
            let batch = batch.iter().map(|it| record.partition(it)).collect::<Result<Vec<_>>>()?;
            let if_absent = Struct::of(1, self.names().with(3, batch).with(4, true).with(5, false));
            // Of two writers that add the same partition at once, one fails.
            let add = || self.client.call(env, &ADD_PARTITIONS, &if_absent);
            add().or_else(|error| if is_refusal(&error) { add() } else { Err(error) })?;
        }
        Ok(())
    }

    fn remove(&self, env: &Env, partition: &RegisteredPartition) -> Result<()> {
        let keeping_files = self.names().with(3, &partition.values[..]).with(4, false);
        self.client.call(env, &DROP_PARTITION, &keeping_files).optional().map(drop)
    }
}

fn is_refusal(error: &Error) -> bool {
    matches!(error.code(), ErrorCode::AlreadyExists | ErrorCode::Io)
}
