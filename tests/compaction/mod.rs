//! Compaction, inside writers and as jobs.

mod adoption;
mod background;
mod clustering;
mod goals;
mod histories;
mod jobs;
mod pk_indexes;
mod rescaling;

use std::collections::BTreeSet;
use std::path::Path;

use super::support::table::TestTable;
use crate::compact::{CompactTask, Purpose};
use crate::error::{ErrorCode, Result};
use crate::meta::{CommitMessage, ManifestEntry};
use crate::table::CompactContext;
use crate::tests::support::faults::{Fault, FaultyFileSystem};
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

    fn compact_by_tasks(&self, full: bool) {
        self.commit(&self.run_tasks(&self.compaction(full)).unwrap()).unwrap();
    }

    pub(crate) fn job(&self, purpose: Purpose) -> CompactContext {
        let mut context = self.compaction(false);
        context.settings.purpose = purpose;
        context
    }

    pub(crate) fn apply(&self, purpose: Purpose) -> Result<Option<i64>> {
        self.job(purpose).apply(&|_| Ok(()))
    }

    /// As a coordinator and its workers would.
    pub(crate) fn run_tasks(&self, job: &CompactContext) -> Result<Vec<CommitMessage>> {
        let mut messages = Vec::new();
        for task in job.plan()? {
            let received = CompactTask::deserialize(&task.serialize(0).unwrap()).unwrap();
            assert!(received.work == task.work && received.serialize(0)? == task.serialize(0)?);
            messages.extend(received.run(self.store())?);
        }
        Ok(messages)
    }

    /// Runs the job's only task with a failure at each call in turn, and commits its first success.
    fn apply_despite_faults(&self, purpose: Purpose) {
        let [task] = &self.job(purpose).plan().unwrap()[..] else { panic!("not one task") };
        for call in 0.. {
            let storage = FaultyFileSystem::default();
            storage.fail_nth(call, Fault::LoseReply, false);
            match task.run(&self.store().with_io(storage.io())) {
                Err(_) => self.assert_no_file_is_lost_or_left(),
                Ok(messages) => {
                    assert!(call > 2 && self.commit(&messages).unwrap().is_some());
                    return self.assert_no_file_is_lost_or_left();
                }
            }
        }
    }

    fn levels(&self) -> BTreeSet<i32> {
        self.live_entries().iter().map(|entry| entry.file.level).collect()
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
                named.extend(entries.iter().flat_map(|entry| entry.file.extra_files.clone()));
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

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, code: ErrorCode, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code() == code && error.to_string().contains(cause), "{error:?}");
}

fn file_names(path: &Path) -> BTreeSet<String> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| file_names(&entry.unwrap().path())).collect(),
        Err(_) => [path.file_name().unwrap().to_str().unwrap().to_owned()].into(),
    }
}
