//! The small JSON files of a table.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result, ResultExt};
use crate::io::{FileIo, path};

pub(super) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(Error::corrupt)
}

pub(super) fn print(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value).map_err(Error::internal)
}

/// `None` if there is no such file.
pub(super) fn read<T>(
    io: &FileIo,
    file: &str,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<Option<T>> {
    let content = io.read(file, None).optional()?;
    content.map(|json| parse(&json).context(|| path::printable(file))).transpose()
}

/// What follows `prefix` in the names of a directory's files, sorted.
pub(super) fn list_names(io: &FileIo, directory: &str, prefix: &str) -> Result<Vec<String>> {
    let mut entries = io.list(directory)?;
    entries.retain(|entry| !entry.is_dir);
    Ok(entries.iter().filter_map(|entry| entry.name.strip_prefix(prefix)).map(From::from).collect())
}

/// The numbers of the files named `<prefix><number>`, ascending.
pub(super) fn list_ids(io: &FileIo, directory: &str, prefix: &str) -> Result<Vec<i64>> {
    let names = list_names(io, directory, prefix)?;
    let mut ids: Vec<i64> = names.iter().filter_map(|id| id.parse().ok()).collect();
    ids.sort_unstable();
    Ok(ids)
}

/// A user's name becomes one component of a path, and must stay one.
pub(super) fn check_name(kind: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() || name.contains(['/', '\\', '\0']) {
        return Err(Error::invalid_argument(format_args!(
            "{kind} '{}' is blank or holds a path separator",
            name.escape_debug()
        )));
    }
    Ok(())
}
