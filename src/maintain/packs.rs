//! Collecting the BLOB packs that no data file points to any more.

use std::collections::{HashMap, HashSet};

use super::intact::check_intact;
use super::orphans::{bucket_directories, checked_cutoff, is_table};
use super::reachable::{Contents, MAX_LISTINGS};
use super::roots::list_roots;
use crate::blob::{PACK_SUFFIX, PackReferences, SIDECAR_SUFFIX, has_packs};
use crate::commit::stored_paths;
use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::meta::{CommitKind, FileKind, ManifestEntry, ManifestFileMeta, SchemaManager};
use crate::store::FileStore;
use crate::version::Root;
use crate::version::RootKind;

/// Deletes the unreachable packs that were last changed before the cutoff. Returns their paths, and
/// their size in all.
pub(crate) fn collect_packs(
    store: &FileStore,
    older_than_millis: Option<i64>,
    dry_run: bool,
) -> Result<(Vec<String>, u64)> {
    let cutoff = checked_cutoff(store, older_than_millis)?;
    let directories = bucket_directories(store)?;
    let listings = store.env().map_io(&directories, |directory| store.io().list(directory))?;
    let mut packs = Vec::new();
    for (directory, files) in
        directories.iter().zip(&listings).filter(|(_, files)| !is_table(files))
    {
        let old = files.iter().filter(|file| !file.is_dir && file.modified_millis < cutoff);
        let old = old.filter(|file| file.name.ends_with(PACK_SUFFIX));
        packs.extend(old.map(|file| (path::join(directory, &file.name), file.size)));
    }
    if !packs.is_empty() {
        let used = Marker::default().used_packs(store).context(|| "nothing was deleted")?;
        packs.retain(|(pack, _)| !used.contains(path::file_name(pack)));
    }
    if !packs.is_empty() {
        check_intact(store, &listings.iter().flatten().map(|file| &*file.name).collect())?;
    }
    let (paths, sizes): (Vec<_>, Vec<_>) = packs.into_iter().unzip();
    if !dry_run {
        store.io().remove_all(&paths)?;
    }
    Ok((paths, sizes.into_iter().sum()))
}

#[derive(Default)]
struct Marker {
    /// By name, since a directory can be spelled in several ways.
    packs: HashSet<String>,
    roots: HashSet<Root>,
    data_files: HashSet<String>,
    /// Whether files of a branch's schema need a sidecar.
    has_packs: HashMap<(String, i64), bool>,
    /// The manifests of the snapshot that was marked last. Its successor mostly starts with them.
    last_manifests: Vec<ManifestFileMeta>,
}

impl Marker {
    fn used_packs(mut self, store: &FileStore) -> Result<HashSet<String>> {
        for _ in 0..MAX_LISTINGS {
            let mut roots = list_roots(store)?;
            roots.retain(|root| !self.roots.contains(root));
            if roots.is_empty() {
                return Ok(self.packs);
            }
            for root in roots {
                match self.mark_root(store, &root) {
                    Ok(()) => drop(self.roots.insert(root)),
                    // The next listing shows what has taken over its files.
                    Err(error) if error.is_not_found() && root.is_gone(store)? => {}
                    Err(error) => return Err(error.context(path::printable(&root.path))),
                }
            }
        }
        Err(Error::unavailable("snapshots and tags keep changing"))
    }

    fn mark_root(&mut self, store: &FileStore, root: &Root) -> Result<()> {
        let Contents { snapshot, base, delta, changelog, .. } = Contents::read(store, root)?;
        let (base, delta) = (base.unwrap_or_default(), delta.unwrap_or_default());
        let branch = path::parent(path::parent(&root.path));
        self.mark_files(store, branch, &changelog.unwrap_or_default())?;
        match root.kind {
            RootKind::Snapshot | RootKind::Tag => {
                let known = if base == self.last_manifests { base.len() } else { 0 };
                let manifests = [base, delta].concat();
                self.mark_files(store, branch, &manifests[known..])?;
                self.last_manifests = manifests;
                Ok(())
            }
            RootKind::DeltaChangelog if snapshot.commit_kind != CommitKind::Compact => {
                self.mark_files(store, branch, &delta)
            }
            _ => Ok(()),
        }
    }

    /// Marks the packs of the files that these manifests add and do not delete afterwards.
    fn mark_files(
        &mut self,
        store: &FileStore,
        branch: &str,
        manifests: &[ManifestFileMeta],
    ) -> Result<()> {
        let read = store.env().map_io(manifests, |manifest| store.manifests().read(manifest))?;
        let mut live = HashMap::new();
        for entry in read.iter().flatten() {
            match entry.kind {
                FileKind::Add => live.insert(entry.identity(), entry),
                FileKind::Delete => live.remove(&entry.identity()),
            };
        }
        live.retain(|_, entry| !self.data_files.contains(&entry.file.file_name));
        let mut sidecars = Vec::new();
        for entry in live.values() {
            sidecars.extend(self.sidecar_of(store, branch, entry)?);
        }
        let read = |sidecar: String| {
            PackReferences::parse(&store.io().read(&sidecar, None)?)
                .context(|| path::printable(&sidecar))
        };
        for references in store.env().map_io(sidecars, read)? {
            self.packs.extend(references.0.into_iter().map(|(_, name)| name));
        }
        self.data_files.extend(live.values().map(|entry| entry.file.file_name.clone()));
        Ok(())
    }

    fn sidecar_of(
        &mut self,
        store: &FileStore,
        branch: &str,
        entry: &ManifestEntry,
    ) -> Result<Option<String>> {
        let mut paths = stored_paths(store, entry)?.into_iter();
        if let Some(sidecar) = paths.find(|path| path.ends_with(SIDECAR_SUFFIX)) {
            return Ok(Some(sidecar));
        }
        let key = (branch.to_owned(), entry.file.schema_id);
        if !self.has_packs.contains_key(&key) {
            let schema = SchemaManager::new(store.io().clone(), branch).get(key.1)?;
            self.has_packs.insert(key.clone(), has_packs(&schema));
        }
        if self.has_packs[&key] {
            let name = &entry.file.file_name;
            return Err(Error::corrupt(format_args!("{name} has managed BLOBs but no sidecar")));
        }
        Ok(None)
    }
}
