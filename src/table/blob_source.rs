//! Whose credentials read the files that a writer's BLOB descriptors name.

use std::sync::Arc;

use super::{FileStoreTable, Identifier, Storage, Table};
use crate::error::{Error, Result, ResultExt};
use crate::io::FileIo;
use crate::options::RawOptions;
use crate::store::Change;
use crate::store::FileStore;

const PREFIX: &str = "blob-descriptor.";

pub(super) fn store_for_writing(table: &FileStoreTable) -> Result<Arc<FileStore>> {
    let store = table.store();
    let source = match &store.options().blob.source_table {
        Some(name) => {
            Some(of_table(table, name).context(|| format!("option '{PREFIX}source-table'"))?)
        }
        None => of_prefixed_options(table),
    };
    Ok(source.map_or_else(|| store.clone(), |io| store.with(Change::BlobSource(io))))
}

fn of_table(table: &FileStoreTable, name: &str) -> Result<FileIo> {
    let (database, object) = name.split_once('.').ok_or_else(|| {
        Error::invalid_argument(format_args!("'{name}' is not of the form database.table"))
    })?;
    let source = table.load_related(&Identifier::parse(database, object, None)?)?;
    let source = source.ok_or_else(|| {
        Error::invalid_argument("it needs a catalog, but the table was opened by its path")
    })?;
    Ok(source.store_of_splits("copying BLOBs")?.io().clone())
}

/// As in Java, they replace the table's own storage options and are not laid over them.
fn of_prefixed_options(table: &FileStoreTable) -> Option<FileIo> {
    let prefixed = |options: &RawOptions| -> RawOptions {
        options.iter().filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?, value))).collect()
    };
    let all = prefixed(table.options());
    (!all.is_empty()).then(|| {
        let storage =
            Storage { options: Arc::default(), credentials: None, ..table.storage().clone() };
        storage.table_io(table.location(), &all, &prefixed(table.overrides()))
    })
}
