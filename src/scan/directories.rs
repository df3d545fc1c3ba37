//! Plans a format table by listing its directories.

use super::packing::pack;
use super::{FormatSplit, PlainFile, Plan, Split};
use crate::error::{Result, ResultExt};
use crate::io::{FileStatus, path};
use crate::meta::SCHEMA_DIRECTORY;
use crate::options::is_hidden;
use crate::predicate::Predicate;
use crate::store::FileStore;
use crate::types::{BinaryRow, Datum};

/// Symbolic links can make a tree endless.
pub(crate) const MAX_DIRECTORY_DEPTH: usize = 32;

pub(crate) struct PartitionDirectory {
    pub(crate) partition: BinaryRow,
    /// At any depth, sorted by path.
    pub(crate) files: Vec<(String, FileStatus)>,
}

pub(crate) fn plan_directories(store: &FileStore, filter: Option<&Predicate>) -> Result<Plan> {
    let mut splits = Vec::new();
    for PartitionDirectory { partition, files } in list_directories(store, filter, &|_| Ok(true))? {
        let files = files.into_iter().map(|(path, status)| PlainFile { path, size: status.size });
        let groups = pack(store, files.filter(|file| file.size > 0).collect(), |file| file.size);
        let split =
            |files| Split::Format(FormatSplit { partition: partition.clone(), files }.into());
        splits.extend(groups.into_iter().map(split));
    }
    Ok(Plan { splits, needs_row_filter: filter.is_some(), ..Plan::default() })
}

/// The visible files of the partitions that both `filter` and `is_wanted` leave. An unpartitioned
/// table is one partition.
pub(crate) fn list_directories(
    store: &FileStore,
    filter: Option<&Predicate>,
    is_wanted: &(dyn Fn(&BinaryRow) -> Result<bool> + Sync),
) -> Result<Vec<PartitionDirectory>> {
    let (keys, names) = (store.partition_fields(), store.paths().partition_names());
    let mut found = vec![(store.paths().root().to_owned(), Vec::<Datum<'static>>::new())];
    for level in 0..keys.len() {
        let place = |id| keys[..=level].iter().position(|key| key.id == id);
        let filter = filter.and_then(|filter| filter.only_fields(|id| place(id).is_some()));
        let below = store.env().map_io(found, |(parent, outer)| {
            let mut kept = Vec::new();
            for child in children(store, &parent)?.into_iter().filter(|child| child.is_dir) {
                let directory = path::join(&parent, &child.name);
                let value = names.value_in(level, &child.name);
                let Some(value) = value.context(|| path::printable(&directory))? else { continue };
                let values = [&outer[..], &[value]].concat();
                let value_of = |id| place(id).map_or(Datum::Null, |at| values[at].clone());
                if filter.as_ref().is_none_or(|test| test.matches(&|leaf| value_of(leaf.field_id)))
                {
                    kept.push((directory, values));
                }
            }
            Ok(kept)
        })?;
        found = below.into_iter().flatten().collect();
    }
    let listed = store.env().map_io(found, |(directory, values)| {
        let (partition, mut files) = (BinaryRow::from_values(keys, &values), Vec::new());
        if !is_wanted(&partition)? {
            return Ok(None);
        }
        gather_files(store, &directory, 0, &mut files)?;
        Ok(Some(PartitionDirectory { partition, files }))
    })?;
    Ok(listed.into_iter().flatten().collect())
}

fn gather_files(
    store: &FileStore,
    directory: &str,
    depth: usize,
    files: &mut Vec<(String, FileStatus)>,
) -> Result<()> {
    if depth > MAX_DIRECTORY_DEPTH {
        let error = crate::error::Error::unsupported("directories nested more than 32 deep");
        return Err(error.context(path::printable(directory)));
    }
    for child in children(store, directory)?.into_iter().filter(|child| !is_hidden(&child.name)) {
        let path = path::join(directory, &child.name);
        if child.is_dir {
            gather_files(store, &path, depth + 1, files)?;
        } else {
            files.push((path, child));
        }
    }
    Ok(())
}

/// Without the directory in which a file-system catalog keeps the table's schemas.
fn children(store: &FileStore, directory: &str) -> Result<Vec<FileStatus>> {
    let mut children = store.io().list(directory)?;
    if directory == store.paths().root()
        && let Some(at) = children.iter().position(|c| c.is_dir && c.name == SCHEMA_DIRECTORY)
        && !store.schemas().ids()?.is_empty()
    {
        children.remove(at);
    }
    Ok(children)
}
