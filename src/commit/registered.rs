//! Keeps a catalog's list of partitions in step with commits. The list may name an empty partition,
//! but must not lack one that has rows.

use std::collections::HashSet;

use super::changes::Changes;
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::{CommitKind, FileKind, MAIN_BRANCH, PartitionRegistry, RegisteredPartition};
use crate::runtime::LogLevel;
use crate::store::{Change, FileStore};
use crate::types::BinaryRow;
use crate::version::{EntryFilter, Version, branch_directories};

type Partitions = HashSet<BinaryRow>;

/// Comes before the snapshot, so that a failure leaves nothing published.
pub(super) fn announce(store: &FileStore, changes: &Changes) -> Result<()> {
    if store.partition_registry().is_some() && store.options().commit.previews_tag_partitions {
        return Err(Error::unsupported(
            "committing with option 'metastore.tag-to-partition.preview'",
        ));
    }
    let Some(registry) = registry_for(store, changes) else { return Ok(()) };
    add(store, registry, &touched(changes, FileKind::Add))
}

/// Removes the partitions that the commit has emptied. It also adds the others again, since another
/// writer may have removed them while they were still empty.
pub(super) fn note_published(store: &FileStore, changes: &Changes) {
    let Some(registry) = registry_for(store, changes) else { return };
    let filled = touched(changes, FileKind::Add);
    let emptied = &touched(changes, FileKind::Delete) - &filled;
    let outcome = add(store, registry, &filled).and_then(|()| {
        let unused = &emptied - &in_use(store, &emptied)?;
        for partition in &unused {
            registry.remove(store.env(), &registered(store, partition)?)?;
        }
        let store = &*store.with_io(store.io().uncancellable());
        add(store, registry, &in_use(store, &unused)?)
    });
    if let Err(error) = outcome {
        let message = format_args!("the catalog's list of partitions may be stale: {error}");
        store.env().log(LogLevel::Warn, "commit", message);
    }
}

fn registry_for<'a>(store: &'a FileStore, changes: &Changes) -> Option<&'a dyn PartitionRegistry> {
    let is_wanted = store.options().commit.registers_partitions
        && !store.partition_fields().is_empty()
        && changes.kind != CommitKind::Compact;
    if is_wanted { store.partition_registry() } else { None }
}

fn touched(changes: &Changes, kind: FileKind) -> Partitions {
    let entries = changes.files.iter().filter(|entry| entry.kind == kind);
    entries.map(|entry| entry.partition.clone()).collect()
}

fn registered(store: &FileStore, partition: &BinaryRow) -> Result<RegisteredPartition> {
    Ok(store.registered_partition(store.paths().partition_names().spec(partition)?))
}

fn add(store: &FileStore, registry: &dyn PartitionRegistry, partitions: &Partitions) -> Result<()> {
    if partitions.is_empty() {
        return Ok(());
    }
    let listed = partitions.iter().map(|it| registered(store, it)).collect::<Result<Vec<_>>>()?;
    registry.add(store.env(), &listed).context(|| "registering partitions")
}

/// Those of `partitions` in which any branch has a file.
fn in_use(store: &FileStore, partitions: &Partitions) -> Result<Partitions> {
    let mut used = Partitions::new();
    if partitions.is_empty() {
        return Ok(used);
    }
    let filter = EntryFilter::of_partitions(partitions.iter().cloned());
    let directories = branch_directories(store)?;
    let others =
        directories[1..].iter().filter_map(|it| path::file_name(it).strip_prefix("branch-"));
    for branch in others.chain([MAIN_BRANCH]) {
        for bucket in Version::latest(&store.with(Change::Branch(branch)))?.buckets(&filter) {
            let bucket = bucket?;
            if !bucket.files.is_empty() {
                used.insert(bucket.partition.clone());
            }
        }
    }
    Ok(used)
}
