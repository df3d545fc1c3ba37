//! The processes, their storage, and what the model expects of each branch.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use fastrand::Rng;
use tempfile::TempDir;

use super::actor::Actor;
use super::layout::Layout;
use super::model::{Possible, Row, State};
use super::operation::Prepared;
use super::readers::Follower;
use super::setting::{catalog, identifier, load};
use crate::error::ResultExt;
use crate::meta::{Snapshot, SnapshotMark};
use crate::store::FileStore;
use crate::table::Storage;
use crate::tests::support::in_memory::MemoryFileSystem;
use crate::tests::support::table::options;

/// A snapshot as it was when it was the latest.
#[derive(Clone)]
pub(super) struct Seen {
    pub(super) visible: Vec<Row>,
    pub(super) possible: Possible,
}

#[derive(Default)]
pub(super) struct Branch {
    pub(super) possible: Possible,
    /// The last few batches that commits were given.
    pub(super) offered: Vec<Prepared>,
    pub(super) follower: Option<Follower>,
    pub(super) followed_to: Option<SnapshotMark>,
}

pub(super) struct World {
    pub(super) layout: Layout,
    pub(super) disk: MemoryFileSystem,
    pub(super) random: Rng,
    pub(super) actors: Vec<Actor>,
    _cache_directory: TempDir,
    pub(super) branches: BTreeMap<&'static str, Branch>,
    /// By the name of the snapshot's delta.
    pub(super) seen: HashMap<String, Seen>,
    pub(super) serial: i64,
    /// For so many more steps the last actor streams, so that its compactions can end.
    pub(super) streak: usize,
    /// The files of batches up to this one may have been deleted on purpose.
    pub(super) cleaned_up_to: i64,
    pub(super) story: Vec<String>,
    /// The kinds of operation that have succeeded.
    pub(super) done: BTreeSet<String>,
}

impl World {
    pub(super) fn new(seed: u64) -> Self {
        let (layout, disk) = (Layout::of_seed(seed), MemoryFileSystem::new(seed));
        // The checks read without it, so that they still see a file that is lost.
        let cache_directory = TempDir::new().unwrap();
        let cache = options(&[
            ("local-cache.enabled", if seed % 5 == 4 { "true" } else { "false" }),
            ("local-cache.dir", cache_directory.path().to_str().unwrap()),
            ("local-cache.max-size", "16 mb"),
        ]);
        let actors = [("main", true), ("main", true), ("main", false), ("dev", true)]
            .map(|(branch, has_background)| Actor::new(&disk, &cache, branch, has_background))
            .into();
        let (branches, seen, story, done) = Default::default();
        let mut world = Self {
            layout,
            disk,
            random: Rng::with_seed(seed),
            actors,
            _cache_directory: cache_directory,
            branches,
            seen,
            serial: 0,
            streak: 0,
            cleaned_up_to: 0,
            story,
            done,
        };
        catalog(&world.new_process()).create_database("db", &options(&[])).unwrap();
        world.create_table();
        world
    }

    pub(super) fn new_process(&self) -> Storage {
        self.disk.process(self.disk.clone())
    }

    pub(super) fn store(&self, branch: &str) -> Option<Arc<FileStore>> {
        let table = load(&self.new_process(), branch, &[]).optional().unwrap()?;
        Some(table.as_file_store("test").unwrap().store().clone())
    }

    /// One that is retained or tagged, and was the latest after some step.
    pub(super) fn known_snapshot(&mut self, branch: &str) -> Option<(Snapshot, Seen)> {
        let store = self.store(branch)?;
        let (first, last) = store.snapshots().id_range().unwrap()?;
        let id = match self.random.u8(..4) {
            0 => self.random.choice(store.tags().all().unwrap())?.1.snapshot.id,
            1 => self.random.i64(first..=last),
            _ => (last - self.random.i64(0..4)).max(first),
        };
        let tagged = || {
            store
                .tags()
                .all()
                .unwrap()
                .into_iter()
                .map(|(_, tag)| tag.snapshot)
                .find(|snapshot| snapshot.id == id)
        };
        let snapshot = store.snapshots().try_get(id).unwrap().or_else(tagged)?;
        let seen = self.seen.get(&snapshot.delta_manifest_list)?.clone();
        Some((snapshot, seen))
    }

    pub(super) fn create_table(&mut self) {
        catalog(&self.new_process())
            .create_table(&identifier("main"), &self.layout.definition())
            .unwrap();
        let old = std::mem::take(&mut self.branches).remove("main").unwrap_or_default();
        self.branches.insert("main", Branch { possible: [State::default()].into(), ..old });
    }
}
