//! The files in storage that manifest entries stand for.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use super::changes::Changes;
use crate::blob::{PackReferences, SIDECAR_SUFFIX};
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::{CommitKind, FileKind, ManifestEntry, serial_of};
use crate::store::FileStore;

/// The data file, then its extra files.
pub(crate) fn stored_paths(store: &FileStore, entry: &ManifestEntry) -> Result<Vec<String>> {
    let Some((bucket, name)) = changelog_pack(&entry.file.file_name) else {
        return Ok(entry
            .file
            .all_paths(&store.paths().bucket_path(&entry.partition, entry.bucket)?));
    };
    Ok(vec![format!("{}/{name}", store.paths().bucket_path(&entry.partition, bucket)?)])
}

pub(crate) fn stored_name(file_name: &str) -> Cow<'_, str> {
    changelog_pack(file_name).map_or(file_name.into(), |(_, name)| name.into())
}

/// Flink packs small changelog files into one. The name `<id>$<bucket>-<n>-<offset>-<length>.<x>`
/// then means a part of `<id>$<bucket>-<n>.<x>` in that bucket.
fn changelog_pack(file_name: &str) -> Option<(i32, String)> {
    let (id, rest) = file_name.strip_prefix("compacted-changelog-")?.split_once('$')?;
    let (numbers, suffix) = rest.split_once('.')?;
    let [bucket, length, _, _] = numbers.split('-').collect::<Vec<_>>()[..] else { return None };
    Some((bucket.parse().ok()?, format!("compacted-changelog-{id}${bucket}-{length}.{suffix}")))
}

/// NOT_FOUND if the changes name a new file that has been cleaned up.
pub(super) fn check_files_exist(store: &FileStore, all: &[&Changes]) -> Result<()> {
    let mut paths = Vec::new();
    let mut sidecars = Vec::new();
    for changes in all {
        let new = new_paths(store, changes)?;
        // The packs of a compaction's files belong to the table already.
        if changes.kind != CommitKind::Compact {
            sidecars.extend(new.iter().filter(|file| file.ends_with(SIDECAR_SUFFIX)).cloned());
        }
        paths.extend(new);
    }
    // Read first, since a note goes only after its files.
    let doomed =
        if paths.is_empty() { HashSet::new() } else { store.deletion_journal().serials()? };
    let is_doomed = |file: &str| doomed.contains(serial_of(path::file_name(file)));
    let check = |file: &String| match !is_doomed(file) && store.io().is_file(file)? {
        true => Ok(()),
        false => Err(Error::not_found(format_args!(
            "{} is gone: the messages were aborted, rolled back, cleaned up as orphans, or \
             committed before the oldest retained snapshot",
            path::printable(file)
        ))),
    };
    store.env().map_io(&paths, check)?;
    let packs = store.env().map_io(&sidecars, |file| {
        PackReferences::parse(&store.io().read(file, None)?).context(|| path::printable(file))
    })?;
    let packs: BTreeSet<_> = packs
        .iter()
        .flat_map(|packs| &packs.0)
        .map(|(directory, name)| path::join(directory, name))
        .collect();
    store.env().map_io(&packs, check).map(drop)
}

fn new_paths(store: &FileStore, changes: &Changes) -> Result<Vec<String>> {
    let moved: HashSet<_> =
        changes.of_kind(FileKind::Delete).map(|entry| &entry.file.file_name).collect();
    let mut paths = Vec::new();
    for entry in changes
        .of_kind(FileKind::Add)
        .filter(|entry| !moved.contains(&entry.file.file_name))
        .chain(&changes.changelog)
    {
        paths.extend(stored_paths(store, entry)?);
    }
    for entry in changes.indexes.iter().filter(|entry| entry.kind == FileKind::Add) {
        paths.push(store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?);
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_changelog_pack_is_stored_under_the_name_of_the_pack() {
        let pack = "compacted-changelog-a-b$3-100.cc-parquet";
        assert_eq!(stored_name("compacted-changelog-a-b$3-100-100-42.cc-parquet"), pack);
        assert_eq!(stored_name(pack), pack);
    }
}
