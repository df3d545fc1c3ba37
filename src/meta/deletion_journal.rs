//! `metadata/deleting/<uuid>`: the data files that are being deleted, while that lasts.
//!
//! A file that exists and that no snapshot names has never been committed, unless it is listed here.

use std::collections::HashSet;

use super::{json, serial_of};
use crate::error::Result;
use crate::io::{FileIo, PutMode, path};

pub(crate) struct DeletionJournal {
    io: FileIo,
    directory: String,
}

impl DeletionJournal {
    pub(crate) fn new(io: FileIo, table_root: &str) -> Self {
        Self { io, directory: path::join(table_root, "metadata/deleting") }
    }

    pub(crate) fn directory(&self) -> &str {
        &self.directory
    }

    /// Lists these files, if there are any, while `delete` runs. After a failure the note stays.
    pub(crate) fn while_noted<'a, T>(
        &self,
        names: impl Iterator<Item = &'a str>,
        delete: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let serials: Vec<_> = names.map(serial_of).collect();
        if serials.is_empty() {
            return delete();
        }
        let note = path::join(&self.directory, &self.io.env().uuid().to_string());
        self.io.put(&note, json::print(&serials)?, PutMode::Replace)?;
        let outcome = delete()?;
        self.io.remove(&note).map(|()| outcome)
    }

    /// What [`serial_of`] gives for each file of all notes.
    pub(crate) fn serials(&self) -> Result<HashSet<String>> {
        let mut notes = json::list_names(&self.io, &self.directory, "")?;
        notes.retain(|name| !name.starts_with('.'));
        let read = |name: String| {
            json::read(&self.io, &path::join(&self.directory, &name), json::parse::<Vec<String>>)
        };
        Ok(self.io.env().map_io(notes, read)?.into_iter().flatten().flatten().collect())
    }
}
