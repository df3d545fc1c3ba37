//! Whether the table has all the files that it names. If not, a name may be damaged, and the file
//! that was meant would look unused.

use std::collections::{HashMap, HashSet};

use super::reachable::Contents;
use super::roots::list_roots;
use crate::commit::stored_paths;
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::FileKind;
use crate::store::FileStore;
use crate::version::Root;
use crate::version::RootKind;

/// Checks each tag, and the latest snapshot of each branch. Older snapshots may be half expired.
/// `listed` are the names of files that are known to exist.
pub(super) fn check_intact(store: &FileStore, listed: &HashSet<&str>) -> Result<()> {
    let roots = list_roots(store)?;
    let snapshots = roots.iter().filter(|root| root.kind == RootKind::Snapshot);
    let mut latest: HashMap<&str, &Root> = HashMap::new();
    for root in snapshots {
        let newest = latest.entry(path::parent(&root.path)).or_insert(root);
        if (root.path.len(), &root.path) > (newest.path.len(), &newest.path) {
            *newest = root;
        }
    }
    for root in roots.iter().filter(|root| root.kind == RootKind::Tag).chain(latest.into_values()) {
        match check_root(store, root, listed) {
            Err(_) if root.is_gone(store)? => {}
            outcome => outcome
                .context(|| format!("nothing was deleted: {}", path::printable(&root.path)))?,
        }
    }
    Ok(())
}

fn check_root(store: &FileStore, root: &Root, listed: &HashSet<&str>) -> Result<()> {
    let Contents { base, delta, indexes, .. } = Contents::read(store, root)?;
    let manifests = base.iter().chain(&delta).flatten();
    let entries = store.env().map_io(manifests, |manifest| store.manifests().read(manifest))?;
    let mut live = HashMap::new();
    for entry in entries.iter().flatten() {
        if entry.kind == FileKind::Add {
            live.insert(entry.identity(), entry);
        } else if live.remove(&entry.identity()).is_none() {
            let name = &entry.file.file_name;
            return Err(Error::corrupt(format_args!("it deletes {name} without having added it")));
        }
    }
    let is_unlisted = |file: &String| !listed.contains(path::file_name(file));
    let mut unlisted = Vec::new();
    for entry in live.into_values() {
        unlisted.extend(stored_paths(store, entry)?.into_iter().filter(is_unlisted));
    }
    for entry in indexes.iter() {
        let file = store.paths().index_file(&entry.partition, entry.bucket, &entry.file)?;
        unlisted.extend(Some(file).filter(is_unlisted));
    }
    let check = |file: String| match store.io().is_file(&file)? {
        true => Ok(()),
        false => Err(Error::corrupt(format_args!("{} is missing", path::printable(&file)))),
    };
    store.env().map_io(unlisted, check).map(drop)
}
