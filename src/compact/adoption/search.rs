//! Finds the files to adopt, and what their directories say of their partitions.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::commit::PartitionSpec;
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::options::is_hidden;
use crate::scan::MAX_DIRECTORY_DEPTH;
use crate::store::FileStore;

const HIVE_NULL: &str = "__HIVE_DEFAULT_PARTITION__";
/// Beside these lie files that their table has replaced or deleted.
const OTHER_TABLE_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];

/// A file to adopt. Its JSON is part of a task's bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Original {
    pub(super) path: String,
    pub(in crate::compact) size: u64,
    /// What its directories and the caller say. A key that is no partition column must be a column
    /// of the file.
    pub(super) partition: PartitionSpec,
}

/// Each file once, in the order of their paths.
pub(super) fn originals(
    store: &FileStore,
    paths: &[String],
    given: &PartitionSpec,
) -> Result<Vec<Original>> {
    let keys = &store.schema().partition_keys;
    if let Some(name) = given.keys().find(|name| !keys.contains(name)) {
        return Err(Error::invalid_argument(format_args!(
            "'{name}' is not among the partition columns {keys:?}"
        )));
    }
    let mut found = BTreeMap::new();
    for root in paths {
        let root = path::normalize(root)?;
        for (file, size) in files_at(store, &root)? {
            let partition =
                partition_of(store, &root, &file, given).context(|| path::printable(&file))?;
            found.entry(file.clone()).or_insert(Original { path: file, size, partition });
        }
    }
    Ok(found.into_values().collect())
}

/// With their sizes. Hive leaves empty ones behind.
fn files_at(store: &FileStore, root: &str) -> Result<Vec<(String, u64)>> {
    let (table, name) = (store.paths().root(), path::printable(root));
    if path::is_within(root, table) || path::is_within(table, root) {
        return Err(Error::invalid_argument(format_args!(
            "{name} overlaps the table's directory, whose unknown files are cleaned up as orphans"
        )));
    }
    let status = store.io().stat(root)?;
    let status = status.ok_or_else(|| Error::not_found(format_args!("{name} does not exist")))?;
    let (mut files, mut level) = (Vec::new(), vec![(root.to_owned(), status)]);
    for _ in 0..=MAX_DIRECTORY_DEPTH {
        let (directories, others): (Vec<_>, Vec<_>) =
            level.into_iter().partition(|(_, it)| it.is_dir);
        files.extend(
            others.into_iter().map(|(path, it)| (path, it.size)).filter(|(_, size)| *size > 0),
        );
        if directories.is_empty() {
            return Ok(files);
        }
        let listed = store.env().map_io(&directories, |(directory, _)| {
            let children = store.io().list(directory)?;
            if let Some(log) = children.iter().find(|it| OTHER_TABLE_LOGS.contains(&&*it.name)) {
                return Err(Error::unsupported(format_args!(
                    "adopting {}, where only {} tells which files count",
                    path::printable(directory),
                    log.name
                )));
            }
            // A partition column's name may start as a hidden file's does.
            let is_partition = |name: &str| {
                key_and_value(name)
                    .is_some_and(|(key, _)| store.schema().partition_keys.contains(&key))
            };
            let visible =
                children.into_iter().filter(|it| !is_hidden(&it.name) || is_partition(&it.name));
            Ok(visible.map(|child| (path::join(directory, &child.name), child)).collect::<Vec<_>>())
        })?;
        level = listed.into_iter().flatten().collect();
    }
    Err(Error::unsupported(format_args!(
        "directories nested more than {MAX_DIRECTORY_DEPTH} deep in {name}"
    )))
}

/// Above `root`, only the names of partition columns mean anything.
fn partition_of(
    store: &FileStore,
    root: &str,
    file: &str,
    given: &PartitionSpec,
) -> Result<PartitionSpec> {
    let directory = path::parent(file);
    let (above, below) = directory.split_at(root.len().min(directory.len()));
    let is_key = |(key, _): &(String, String)| store.schema().partition_keys.contains(key);
    let named = above.split('/').filter_map(key_and_value).filter(is_key);
    let mut partition: PartitionSpec =
        named.chain(below.split('/').filter_map(key_and_value)).collect();
    for value in partition.values_mut().filter(|value| *value == HIVE_NULL) {
        value.clone_from(&store.options().metadata.default_partition_name);
    }
    for (key, value) in given {
        if let Some(named) =
            partition.insert(key.clone(), value.clone()).filter(|named| named != value)
        {
            return Err(Error::invalid_argument(format_args!(
                "its directory has '{named}' for partition column '{key}', and not '{value}'"
            )));
        }
    }
    Ok(partition)
}

fn key_and_value(directory: &str) -> Option<(String, String)> {
    let (key, value) = directory.split_once('=')?;
    Some((percent_decoded(key), percent_decoded(value)))
}

/// Hive escapes only ASCII. Arrow and DuckDB also escape the bytes of other characters.
fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits =
            piece.get(..2).filter(|digits| digits.bytes().all(|it| it.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.to_owned())
}
