//! Finding the files that failed writers and commits have left behind.

use std::collections::HashSet;
use std::time::Duration;

use super::age::millis_ago;
use super::candidates::Candidates;
use super::intact::check_intact;
use super::reachable::{remove_empty_directories, unreachable};
use crate::blob::SIDECAR_SUFFIX;
use crate::error::{Error, Result};
use crate::index::FileIndex;
use crate::io::{FileStatus, path};
use crate::meta::SCHEMA_DIRECTORY;
use crate::store::FileStore;
use crate::version::branch_directories;

const DEFAULT_AGE: Duration = Duration::from_secs(24 * 3600);

/// Deletes the unreachable files that were last changed before the cutoff, and returns their paths.
pub(crate) fn remove_orphans(
    store: &FileStore,
    older_than_millis: Option<i64>,
    dry_run: bool,
) -> Result<Vec<String>> {
    let cutoff = checked_cutoff(store, older_than_millis)?;
    let places = places(store)?;
    let listings = store.env().map_io(&places, |(directory, _)| store.io().list(directory))?;
    let mut candidates = Candidates::new(store);
    for ((directory, suffix), files) in
        places.iter().zip(&listings).filter(|(_, files)| !is_table(files))
    {
        for file in files.iter().filter(|file| !file.is_dir && file.modified_millis < cutoff) {
            if is_of_kind(&file.name, suffix) {
                candidates.add_unknown_file(path::join(directory, &file.name));
            }
        }
    }
    let mut orphans = unreachable(store, &candidates)?;
    if !orphans.is_empty() {
        let mut names: HashSet<_> = listings.iter().flatten().map(|file| &*file.name).collect();
        check_intact(store, &names)?;
        orphans.iter().for_each(|orphan| _ = names.remove(path::file_name(orphan)));
        // Even if a damaged manifest has lost its name.
        orphans.retain(|orphan| described_file(orphan).is_none_or(|name| !names.contains(name)));
    }
    if !dry_run {
        // Last, since it speaks of the others.
        let is_note = |file: &String| path::parent(file) == store.deletion_journal().directory();
        let (notes, others): (Vec<_>, Vec<_>) = orphans.iter().cloned().partition(is_note);
        [others, notes].iter().try_for_each(|files| store.io().remove_all(files))?;
        remove_empty_directories(store, &orphans);
    }
    Ok(orphans)
}

/// The name of the data file that a file index or a list of packs lies beside.
fn described_file(file: &str) -> Option<&str> {
    let name = path::file_name(file);
    name.strip_suffix(FileIndex::SUFFIX).or_else(|| name.strip_suffix(SIDECAR_SUFFIX))
}

/// Age is all that protects the files of writers that have not committed yet.
pub(super) fn checked_cutoff(store: &FileStore, older_than_millis: Option<i64>) -> Result<i64> {
    let cutoff = older_than_millis.unwrap_or_else(|| millis_ago(store.env(), DEFAULT_AGE));
    if cutoff > store.env().now_millis() {
        return Err(Error::invalid_argument(
            "the cutoff lies in the future, so files that are being written would count as orphans",
        ));
    }
    Ok(cutoff)
}

const ANY: &str = "";
const TEMPORARY: &str = ".tmp";

/// A tag may be named `x.tmp`, but only temporary files are hidden too.
fn is_of_kind(name: &str, suffix: &str) -> bool {
    name.ends_with(suffix) && (suffix != TEMPORARY || name.starts_with('.'))
}

/// The directories to search, each with the suffix of the files in it that can be orphans.
fn places(store: &FileStore) -> Result<Vec<(String, &'static str)>> {
    let shared = ["manifest", "index", "statistics"];
    let mut places = shared.map(|name| (path::join(store.paths().root(), name), ANY)).to_vec();
    places.extend(bucket_directories(store)?.into_iter().map(|bucket| (bucket, ANY)));
    places.push((store.deletion_journal().directory().to_owned(), ANY));
    for branch in branch_directories(store)? {
        let own = ["schema", "snapshot", "changelog", "tag", "consumer", "metadata"];
        places.extend(own.map(|name| (path::join(&branch, name), TEMPORARY)));
        places.push((path::join(&branch, "metadata"), ".offsets"));
    }
    Ok(places)
}

/// Only those in which no other table can have files. Nothing in a file says whose it is.
pub(super) fn bucket_directories(store: &FileStore) -> Result<Vec<String>> {
    let (root, options) = (store.paths().root(), store.options());
    let mut directories = vec![store.paths().data_root()];
    if options.retention.owns_external_paths {
        for external in options.raw.list("data-file.external-paths") {
            let data_directory = options.metadata.data_directory.as_deref();
            directories
                .push(data_directory.map_or(external.clone(), |data| path::join(&external, data)));
        }
    } else if !path::join(&path::normalize(&directories[0])?, "").starts_with(&path::join(root, ""))
    {
        return Ok(Vec::new());
    }
    let (depth, names) = (store.partition_fields().len(), store.paths().partition_names());
    for level in 0..=depth {
        let is_next = |name: &str| match level < depth {
            true => names.is_of_level(level, name),
            false => name
                .strip_prefix("bucket-")
                .is_some_and(|it| it == "postpone" || it.parse::<i32>().is_ok()),
        };
        let descend = |directory: &String| {
            let mut children = store.io().list(directory)?;
            if is_table(&children) && path::normalize(directory)? != root {
                return Ok(Vec::new());
            }
            children.retain(|child| child.is_dir && is_next(&child.name));
            Ok(children.iter().map(|child| path::join(directory, &child.name)).collect::<Vec<_>>())
        };
        directories = store.env().map_io(&directories, descend)?.concat();
    }
    Ok(directories)
}

/// By the listing of a directory.
pub(super) fn is_table(children: &[FileStatus]) -> bool {
    children.iter().any(|child| child.is_dir && child.name == SCHEMA_DIRECTORY)
}
