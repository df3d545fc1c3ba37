//! The files that a table keeps outside its own directory.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::error::{ErrorCode, Result};
use crate::io::{FileIo, path};
use crate::maintain::referenced_files;
use crate::meta::SchemaManager;
use crate::runtime::LogLevel;
use crate::table::Table;

const KEYS: [&str; 2] = ["data-file.external-paths", "global-index.external-path"];

/// Others may share the directories, so only the files that the table refers to are its own.
pub(super) struct ExternalFiles {
    io: FileIo,
    directories: BTreeSet<String>,
    files: Vec<String>,
}

impl ExternalFiles {
    /// `None` also for a table that cannot be read, so that it can still be dropped.
    pub(super) fn of_table(
        io: &FileIo,
        location: &str,
        load: impl FnOnce() -> Result<Arc<dyn Table>>,
    ) -> Result<Option<Self>> {
        use ErrorCode::{Corrupt, InvalidArgument, NotFound, Unsupported};
        let find = || -> Result<Option<Self>> {
            let directories = named_directories(io, location)?;
            if directories.is_empty() {
                return Ok(None);
            }
            let table = load()?;
            let store = table.as_file_store("external files")?.store();
            let mut files = referenced_files(store)?;
            files.retain(|file| is_within_any(file, &directories));
            Ok(Some(Self { io: store.io().clone(), directories, files }))
        };
        match find() {
            Err(error)
                if matches!(error.code(), Corrupt | InvalidArgument | NotFound | Unsupported) =>
            {
                let message = format_args!("any external files of a dropped table stay: {error}");
                io.env().log(LogLevel::Warn, "catalog", message);
                Ok(None)
            }
            found => found,
        }
    }

    /// Also removes the directories that this leaves empty.
    pub(super) fn remove(&self) -> Result<()> {
        self.io.remove_all(&self.files)?;
        let mut parents: BTreeSet<&str> = self.files.iter().map(|f| path::parent(f)).collect();
        // A directory sorts before those in it.
        while let Some(directory) = parents.pop_last() {
            if is_within_any(directory, &self.directories) && self.io.remove(directory).is_ok() {
                parents.extend(Some(path::parent(directory)).filter(|up| *up != directory));
            }
        }
        Ok(())
    }
}

/// Those that any schema of any branch names.
fn named_directories(io: &FileIo, table: &str) -> Result<BTreeSet<String>> {
    let branches = path::join(table, "branch");
    let others = io.list(&branches)?.into_iter().filter(|child| child.is_dir);
    let mut directories = BTreeSet::new();
    for root in others.map(|child| path::join(&branches, &child.name)).chain([table.to_owned()]) {
        let schemas = SchemaManager::new(io.clone(), &root);
        let named = io.env().map_io(schemas.ids()?, |id| {
            let options = schemas.get(id)?.options;
            Ok(KEYS.map(|key| options.list(key)).concat())
        })?;
        directories.extend(named.iter().flatten().filter_map(|text| path::normalize(text).ok()));
    }
    Ok(directories)
}

fn is_within_any(inner: &str, directories: &BTreeSet<String>) -> bool {
    path::normalize(inner)
        .is_ok_and(|inner| directories.iter().any(|outer| path::is_within(&inner, outer)))
}
