//! Finding the files that failed writers and commits have left behind.

use std::time::Duration;

use super::candidates::Candidates;
use super::millis_ago;
use super::reachable::{remove_empty_directories, unreachable};
use super::roots::branch_directories;
use crate::error::{Error, Result};
use crate::io::path;
use crate::runtime::now_millis;
use crate::store::FileStore;

const DEFAULT_AGE: Duration = Duration::from_secs(24 * 3600);

/// Deletes the unreachable files that were last changed before the cutoff, and returns their paths.
pub(crate) fn remove_orphans(
    store: &FileStore,
    older_than_millis: Option<i64>,
    dry_run: bool,
) -> Result<Vec<String>> {
    let cutoff = checked_cutoff(older_than_millis)?;
    let list_old = |(directory, suffix): (String, &str)| {
        let mut files = store.io().list(&directory)?;
        files.retain(|f| !f.is_dir && f.modified_millis < cutoff && is_of_kind(&f.name, suffix));
        Ok(files.iter().map(|file| path::join(&directory, &file.name)).collect::<Vec<_>>())
    };
    let mut candidates = Candidates::new(store);
    for file in store.env().map_io(places(store)?, list_old)?.into_iter().flatten() {
        candidates.add_unknown_file(file);
    }
    let orphans = unreachable(store, candidates, &[], || Ok(()))?;
    if !dry_run {
        store.io().remove_all(&orphans)?;
        remove_empty_directories(store, &orphans);
    }
    Ok(orphans)
}

/// Age is all that protects the files of writers that have not committed yet.
pub(super) fn checked_cutoff(older_than_millis: Option<i64>) -> Result<i64> {
    let cutoff = older_than_millis.unwrap_or_else(|| millis_ago(DEFAULT_AGE));
    if cutoff > now_millis() {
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
    for branch in branch_directories(store)? {
        let own = ["schema", "snapshot", "changelog", "tag", "consumer"];
        places.extend(own.map(|name| (path::join(&branch, name), TEMPORARY)));
        places.push((path::join(&branch, "metadata"), ".offsets"));
    }
    Ok(places)
}

pub(super) fn bucket_directories(store: &FileStore) -> Result<Vec<String>> {
    let data_directory = store.options().metadata.data_directory.as_deref();
    let mut directories = vec![store.paths().data_root()];
    for external in store.options().raw.list("data-file.external-paths") {
        directories
            .push(data_directory.map_or(external.clone(), |data| path::join(&external, data)));
    }
    let depth = store.partition_fields().len();
    for level in 0..=depth {
        let is_next = |name: &str| match level < depth {
            true => name.contains('='),
            false => name.starts_with("bucket-"),
        };
        let descend = |directory: &String| {
            let children = store.io().list(directory)?.into_iter();
            let children = children.filter(|child| child.is_dir && is_next(&child.name));
            Ok(children.map(|child| path::join(directory, &child.name)).collect::<Vec<_>>())
        };
        directories = store.env().map_io(&directories, descend)?.concat();
    }
    Ok(directories)
}
