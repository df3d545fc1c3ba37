//! Format tables: directories of Parquet, ORC, CSV, JSON or text files, without snapshots.

mod commit;
mod read;

use std::sync::Arc;

use super::file_store::changes;
use super::validation::schema_of_files;
use super::{
    CommitSettings, Committer, FileStoreTable, Identifier, Read, ReadSettings, Scan, ScanSettings,
    SinglePlan, Storage, Table, TableKind, TableSource, WriteSettings,
};
use crate::commit::DirectoryCommit;
use crate::error::{Error, Result};
use crate::meta::{MAIN_BRANCH, PartitionStatistics, TableSchema, resolve_branch};
use crate::options::{Operation, RawOptions};
use crate::read::filterable_fields;
use crate::scan::{list_directories, plan_directories};
use crate::store::FileStore;
use crate::write::WriteSpec;
use read::THESE_TABLES;
const UNKNOWN: i32 = -1;

#[derive(Clone)]
pub(super) struct FormatTable {
    source: TableSource,
    schema: Arc<TableSchema>,
    options: RawOptions,
    /// Has only the options that apply to plain files.
    files: Arc<FileStore>,
}

impl FormatTable {
    pub(super) fn open(source: TableSource, schema: Arc<TableSchema>) -> Result<Arc<dyn Table>> {
        check_branch(source.identifier.branch())?;
        let options = schema.options.overlaid_with(&changes(&schema, &source.overrides)?);
        // As in Java, the catalog's word on letter case goes before the table's.
        let of_catalog = source.storage.options.iter().filter(|(key, _)| *key == "case-sensitive");
        let of_files = schema_of_files(&schema, &options.overlaid_with(&of_catalog.collect()))?;
        let io = source.io(&schema.options);
        let files = FileStore::open(io, &source.location, None, of_files, &RawOptions::default())?;
        files.options().check_changes_from(&schema.options)?;
        Ok(Arc::new(Self { source, schema, options, files }))
    }

    fn writable(&self) -> Result<Arc<FileStore>> {
        self.options.check(Operation::WriteFormatTable)?;
        Ok(self.files.clone())
    }
}

fn check_branch(branch: &str) -> Result<()> {
    match resolve_branch(Some(branch))? {
        MAIN_BRANCH => Ok(()),
        other => Err(Error::unsupported(format_args!("branch '{other}' of a format table"))),
    }
}

impl Table for FormatTable {
    fn kind(&self) -> TableKind {
        TableKind::Format
    }

    fn identifier(&self) -> &Identifier {
        &self.source.identifier
    }

    fn location(&self) -> &str {
        &self.source.location
    }

    fn schema(&self) -> &TableSchema {
        &self.schema
    }

    fn options(&self) -> &RawOptions {
        &self.options
    }

    fn copy(&self, options: &RawOptions) -> Result<Arc<dyn Table>> {
        Self::open(self.source.copied_with(options), self.schema.clone())
    }

    fn switch_to_branch(&self, branch: &str) -> Result<Arc<dyn Table>> {
        check_branch(branch)?;
        Ok(Arc::new(self.clone()))
    }

    fn storage(&self) -> &Storage {
        &self.source.storage
    }

    fn with_storage(&self, storage: Storage) -> Arc<dyn Table> {
        let source = TableSource { storage, ..self.source.clone() };
        let files = self.files.with_io(source.io(&self.schema.options));
        Arc::new(Self { source, files, ..self.clone() })
    }

    fn new_scan(&self, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        let (files, fields) = (self.files.clone(), filterable_fields(&self.files));
        let filter = settings.filter.as_ref().map(|f| f.bind(&fields, !settings.ignore_case));
        let filter = filter.transpose()?;
        SinglePlan::start(THESE_TABLES, settings, move || plan_directories(&files, filter.as_ref()))
    }

    fn new_read(&self, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        read::start(&self.files, settings)
    }

    fn write_spec(&self, settings: &WriteSettings) -> Result<(Arc<FileStore>, WriteSpec)> {
        if settings.realtime.is_some() {
            return Err(Error::unsupported("real-time writes to a format table"));
        }
        // As for an overwrite, there are no earlier files to take up.
        let (slot, partial) = (settings.slot, settings.partial.clone());
        Ok((self.writable()?, WriteSpec { overwrite: true, slot, partial, ..WriteSpec::default() }))
    }

    fn new_commit(&self, settings: &CommitSettings) -> Result<Box<dyn Committer>> {
        if settings.read.is_some() {
            return Err(Error::unsupported(
                "naming a snapshot that was read, since a format table has none",
            ));
        }
        Ok(Box::new(DirectoryCommit::new(self.writable()?, settings.overwrite.as_ref())?))
    }

    fn partitions(&self) -> Result<Vec<PartitionStatistics>> {
        let (names, mut partitions) = (self.files.paths().partition_names(), Vec::new());
        for directory in list_directories(&self.files, None, &|_| Ok(true))? {
            let spec = names.spec(&directory.partition)?.into_iter();
            let files = || directory.files.iter().map(|(_, status)| status);
            partitions.push(PartitionStatistics {
                spec: spec.map(|(key, value)| (key.to_owned(), value)).collect(),
                record_count: UNKNOWN.into(),
                file_size_in_bytes: files().map(|file| file.size as i64).sum(),
                file_count: files().count() as i64,
                last_file_creation_time: files()
                    .map(|file| file.modified_millis)
                    .max()
                    .unwrap_or(0),
                total_buckets: UNKNOWN,
                done: false,
            });
        }
        partitions.sort_unstable_by(|a, b| a.spec.cmp(&b.spec));
        Ok(partitions)
    }

    fn as_file_store(&self, operation: &str) -> Result<&FileStoreTable> {
        Err(Error::unsupported(format_args!(
            "{operation} on '{}', a format table",
            self.identifier()
        )))
    }

    fn store_of_splits(&self, _operation: &str) -> Result<&FileStore> {
        Ok(&self.files)
    }
}
