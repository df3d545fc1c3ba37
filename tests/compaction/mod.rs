//! Compaction, inside writers and as jobs.

mod histories;
mod jobs;

use std::collections::BTreeSet;
use std::path::Path;

use super::support::table::TestTable;
use crate::compact::CompactTask;
use crate::error::Result;
use crate::meta::ManifestEntry;
use crate::table::CompactContext;
use crate::tests::support::live_files;

type Options<'a> = &'a [(&'a str, &'a str)];

impl TestTable {
    fn compaction(&self, full: bool) -> CompactContext {
        let mut context = CompactContext::new(self.table.clone());
        context.settings.full = full;
        context
    }

    fn compact_here(&self, full: bool) -> Result<Option<i64>> {
        self.compaction(full).apply(&|_| Ok(()))
    }

    /// As a coordinator and its workers would.
    fn compact_by_tasks(&self, full: bool) {
        let run = |task: &CompactTask| {
            let received = CompactTask::deserialize(&task.serialize(0).unwrap()).unwrap();
            assert_eq!(&received, task);
            received.run(self.store()).unwrap()
        };
        let messages: Vec<_> = self.compaction(full).plan().unwrap().iter().flat_map(run).collect();
        self.commit(&messages).unwrap();
    }

    fn live_entries(&self) -> Vec<ManifestEntry> {
        let snapshot = self.store().snapshots().latest().unwrap().unwrap();
        live_files(self.store(), &snapshot)
    }

    fn stored_rows(&self) -> u64 {
        self.live_entries().iter().map(|entry| entry.file.row_count).sum()
    }

    /// Data, changelog and index files are exactly those that some snapshot names.
    #[track_caller]
    fn assert_no_file_is_lost_or_left(&self) {
        let (store, mut named) = (self.store(), BTreeSet::new());
        let manifests = store.manifests();
        for snapshot in store.snapshots().newest_first().map(Result::unwrap) {
            let lists =
                [manifests.delta_manifests(&snapshot), manifests.changelog_manifests(&snapshot)];
            for manifest in lists.into_iter().flat_map(Result::unwrap) {
                let entries = manifests.read(&manifest).unwrap();
                named.extend(entries.iter().map(|entry| entry.file.file_name.clone()));
            }
            let indexes = manifests.index_entries(&snapshot).unwrap();
            named.extend(indexes.iter().map(|entry| entry.file.file_name.clone()));
        }
        let mut stored = file_names(Path::new(store.paths().root()));
        stored.retain(|name| {
            ["data-", "changelog-", "index-"].iter().any(|prefix| name.starts_with(prefix))
                && !name.starts_with("index-manifest")
        });
        assert_eq!(stored, named);
    }
}

fn file_names(path: &Path) -> BTreeSet<String> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| file_names(&entry.unwrap().path())).collect(),
        Err(_) => [path.file_name().unwrap().to_str().unwrap().to_owned()].into(),
    }
}
