//! `metadata/deleting/<uuid>`: the data files that are being deleted, while that lasts.
//!
//! A file that exists and that no snapshot names has never been committed, unless it is listed here.

use std::collections::HashSet;

use super::json;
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

    /// Returns the path of the note, which is to be removed after the files.
    pub(crate) fn note(&self, serials: &[&str]) -> Result<String> {
        let file = path::join(&self.directory, &self.io.env().uuid().to_string());
        self.io.put(&file, json::print(&serials)?, PutMode::Replace).map(|()| file)
    }

    /// What [`super::serial_of`] gives for each file of all notes.
    pub(crate) fn serials(&self) -> Result<HashSet<String>> {
        let mut notes = json::list_names(&self.io, &self.directory, "")?;
        notes.retain(|name| !name.starts_with('.'));
        let read = |name: String| {
            json::read(&self.io, &path::join(&self.directory, &name), json::parse::<Vec<String>>)
        };
        Ok(self.io.env().map_io(notes, read)?.into_iter().flatten().flatten().collect())
    }
}
