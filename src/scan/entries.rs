//! From manifests to the files that they leave live, read in parallel.

use ahash::HashSet;

use super::EntryFilter;
use super::entry_filter::BucketTest;
use super::pruner::{Pruner, Verdict};
use crate::error::Result;
use crate::meta::{FileIdentity, FileKind, ManifestEntry, ManifestFileMeta, Snapshot};
use crate::store::FileStore;

/// The ADD entries of a snapshot that no DELETE cancels, in the order of their commits.
pub(crate) fn live_files(
    store: &FileStore,
    snapshot: &Snapshot,
    filter: &EntryFilter,
) -> Result<Vec<ManifestEntry>> {
    let reader = EntryReader { store, filter, pruner: &Pruner::none(store) };
    let live = reader.live(&store.manifests().data_manifests(snapshot)?, None)?;
    Ok(live.into_iter().flatten().map(|candidate| candidate.entry).collect())
}

pub(super) struct Candidate {
    pub(super) entry: ManifestEntry,
    /// If not, the file is needed only to hide or complete the rows of others.
    pub(super) values_may_match: bool,
}

/// By manifest.
pub(super) type Candidates = Vec<Vec<Candidate>>;

pub(super) struct EntryReader<'a> {
    pub(super) store: &'a FileStore,
    pub(super) filter: &'a EntryFilter,
    pub(super) pruner: &'a Pruner<'a>,
}

impl EntryReader<'_> {
    /// May stop reading once the files hold `enough_rows`.
    pub(super) fn live(
        &self,
        manifests: &[ManifestFileMeta],
        enough_rows: Option<u64>,
    ) -> Result<Candidates> {
        let deletes = self.deleted(manifests)?;
        let cancelled = Cancelled::new(deletes.iter().flatten().map(|delete| &delete.entry));
        let manifests = self.choose(manifests, FileKind::Add)?;
        let Some(mut missing_rows) = enough_rows else {
            return self.read_all(&manifests, FileKind::Add, &cancelled);
        };
        let mut live = Vec::new();
        for some in manifests.chunks(self.store.env().threads().max(1)) {
            let read = self.read_all(some, FileKind::Add, &cancelled)?;
            let rows = read.iter().flatten().map(|candidate| candidate.entry.file.row_count);
            missing_rows = rows.fold(missing_rows, u64::saturating_sub);
            live.extend(read);
            if missing_rows == 0 {
                break;
            }
        }
        Ok(live)
    }

    pub(super) fn added(&self, manifests: &[ManifestFileMeta]) -> Result<Candidates> {
        self.read_all(&self.choose(manifests, FileKind::Add)?, FileKind::Add, &Cancelled::default())
    }

    /// A DELETE may lack statistics, so it is never pruned by them.
    pub(super) fn deleted(&self, manifests: &[ManifestFileMeta]) -> Result<Candidates> {
        let unpruned = EntryReader { pruner: &Pruner::none(self.store), ..*self };
        let manifests = unpruned.choose(manifests, FileKind::Delete)?;
        unpruned.read_all(&manifests, FileKind::Delete, &Cancelled::default())
    }

    fn choose<'m>(
        &self,
        manifests: &'m [ManifestFileMeta],
        kind: FileKind,
    ) -> Result<Vec<&'m ManifestFileMeta>> {
        let mut chosen = Vec::new();
        for manifest in manifests {
            let count = match kind {
                FileKind::Add => manifest.added_files,
                FileKind::Delete => manifest.deleted_files,
            };
            if count > 0
                && self.filter.keeps_manifest(manifest, self.store.partition_fields())?
                && self.pruner.keeps_manifest(manifest)?
            {
                chosen.push(manifest);
            }
        }
        Ok(chosen)
    }

    fn read_all(
        &self,
        manifests: &[&ManifestFileMeta],
        kind: FileKind,
        cancelled: &Cancelled<'_>,
    ) -> Result<Candidates> {
        self.store.env().map_io(manifests, |manifest| self.read(manifest, kind, cancelled))
    }

    fn read(
        &self,
        listed: &ManifestFileMeta,
        kind: FileKind,
        cancelled: &Cancelled<'_>,
    ) -> Result<Vec<Candidate>> {
        let manifest = self.store.manifests().open(listed)?;
        let mut bucket_test = BucketTest::new(self.filter, self.store.partition_fields());
        let mut file_test = self.pruner.file_test();
        let share = self.filter.keeps_everything() && self.pruner.keeps_everything();
        let mut candidates = Vec::new();
        manifest.for_each(|view| {
            if view.kind != kind || !bucket_test.keeps(&view)? {
                return Ok(());
            }
            let file = view.file()?;
            if !self.filter.keeps_level(file.level) {
                return Ok(());
            }
            let verdict = file_test.judge(&view, &file)?;
            if verdict != Verdict::Skip {
                let entry = view.to_entry(&file, share)?;
                if !cancelled.0.contains(&entry.identity()) {
                    candidates
                        .push(Candidate { entry, values_may_match: verdict == Verdict::Read });
                }
            }
            Ok(())
        })?;
        Ok(candidates)
    }
}

#[derive(Default)]
struct Cancelled<'a>(HashSet<FileIdentity<'a>>);

impl<'a> Cancelled<'a> {
    fn new(deletes: impl Iterator<Item = &'a ManifestEntry>) -> Self {
        Self(deletes.map(ManifestEntry::identity).collect())
    }
}
