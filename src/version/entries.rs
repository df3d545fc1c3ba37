//! From manifests to the files that they leave live, read in parallel.

use std::sync::Arc;

use super::cancelled::{Cancelled, CancelledFiles};
use super::entry_filter::BucketTest;
use super::pruner::{Pruner, Verdict};
use super::stages::FILES_AT_A_TIME;
use super::{Bucket, EntryFilter};
use crate::error::Result;
use crate::meta::{
    DataFileMeta, EncodedFile, EntryView, FileKind, FileView, Manifest, ManifestFileMeta,
};
use crate::store::FileStore;

/// The forms in which a file can be taken from its manifest.
pub(crate) trait Listed: Clone + Send {
    fn of<'a>(entry: &EntryView<'a>, file: &FileView<'a>, share: bool) -> Result<Self>;

    fn row_count(&self) -> u64;

    fn file_size(&self) -> u64;

    fn min_sequence_number(&self) -> i64;
}

impl Listed for Arc<DataFileMeta> {
    fn of<'a>(entry: &EntryView<'a>, file: &FileView<'a>, share: bool) -> Result<Self> {
        entry.to_file(file, share).map(Arc::new)
    }

    fn row_count(&self) -> u64 {
        self.row_count
    }

    fn file_size(&self) -> u64 {
        self.file_size
    }

    fn min_sequence_number(&self) -> i64 {
        self.min_sequence_number
    }
}

impl Listed for EncodedFile {
    fn of<'a>(entry: &EntryView<'a>, file: &FileView<'a>, share: bool) -> Result<Self> {
        entry.to_encoded(file, share)
    }

    fn row_count(&self) -> u64 {
        self.row_count
    }

    fn file_size(&self) -> u64 {
        self.file_size
    }

    fn min_sequence_number(&self) -> i64 {
        self.min_sequence_number
    }
}

/// Gives the buckets of some manifests, in order of first appearance and without index files.
pub(crate) struct EntryReader<'a> {
    pub(crate) store: &'a FileStore,
    pub(crate) filter: &'a EntryFilter,
    pub(crate) pruner: &'a Pruner<'a>,
}

impl EntryReader<'_> {
    /// May stop reading once the files hold `enough_rows`.
    pub(super) fn live<F: Listed>(
        &self,
        manifests: &[ManifestFileMeta],
        enough_rows: Option<u64>,
    ) -> Result<Vec<Bucket<F>>> {
        let deletes = self.open_deletes(manifests)?;
        let cancelled = self.cancelled(&deletes)?;
        let manifests = self.choose(manifests, FileKind::Add)?;
        let Some(mut missing_rows) = enough_rows else {
            return self.read_all(&manifests, FileKind::Add, &cancelled).map(Bucket::gather);
        };
        let mut live = Vec::new();
        for some in manifests.chunks(self.store.env().threads().max(1)) {
            let read = self.read_all::<F>(some, FileKind::Add, &cancelled)?;
            let rows = read.iter().flat_map(|piece| &piece.files).map(F::row_count);
            missing_rows = rows.fold(missing_rows, u64::saturating_sub);
            live.extend(read);
            if missing_rows == 0 {
                break;
            }
        }
        Ok(Bucket::gather(live))
    }

    /// Holds only a few manifests' files at a time.
    pub(super) fn for_each_piece(
        &self,
        manifests: &[ManifestFileMeta],
        mut visit: impl FnMut(Bucket) -> Result<()>,
    ) -> Result<()> {
        let deletes = self.open_deletes(manifests)?;
        let (cancelled, chosen) =
            (self.cancelled(&deletes)?, self.choose(manifests, FileKind::Add)?);
        let largest = chosen.iter().map(|manifest| manifest.added_files).fold(1, u64::max);
        for some in chosen.chunks((FILES_AT_A_TIME / largest).max(1) as usize) {
            self.read_all(some, FileKind::Add, &cancelled)?.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    pub(crate) fn added(&self, manifests: &[ManifestFileMeta]) -> Result<Vec<Bucket>> {
        self.read_all(&self.choose(manifests, FileKind::Add)?, FileKind::Add, &Cancelled::default())
            .map(Bucket::gather)
    }

    /// A DELETE may lack statistics, so it is never pruned by them.
    pub(crate) fn deleted(&self, manifests: &[ManifestFileMeta]) -> Result<Vec<Bucket>> {
        let unpruned = EntryReader { pruner: &Pruner::none(self.store), ..*self };
        let manifests = unpruned.choose(manifests, FileKind::Delete)?;
        unpruned.read_all(&manifests, FileKind::Delete, &Cancelled::default()).map(Bucket::gather)
    }

    fn open_deletes(&self, manifests: &[ManifestFileMeta]) -> Result<Vec<Arc<Manifest>>> {
        let unpruned = EntryReader { pruner: &Pruner::none(self.store), ..*self };
        let chosen = unpruned.choose(manifests, FileKind::Delete)?;
        self.store.env().map_io(chosen, |one| self.store.manifests().open(one))
    }

    fn cancelled<'m>(&self, manifests: &'m [Arc<Manifest>]) -> Result<Cancelled<'m>> {
        let read = |manifest: &'m Arc<Manifest>| {
            let mut bucket_test = BucketTest::new(self.filter, self.store.partition_fields());
            let (mut pieces, mut last_place) = (Vec::new(), None);
            manifest.for_each(|view| {
                if view.kind != FileKind::Delete || !bucket_test.keeps(&view)? {
                    return Ok(());
                }
                let place = Some((view.bucket, view.partition));
                if std::mem::replace(&mut last_place, place) != place {
                    let files = CancelledFiles::default();
                    pieces.push(((view.partition_row()?, view.bucket), files));
                }
                if let Some((_, files)) = pieces.last_mut() {
                    files.insert(view.file()?.identity()?);
                }
                Ok(())
            })?;
            Ok(pieces)
        };
        let mut cancelled = Cancelled::default();
        for (bucket, files) in self.store.env().map(manifests, read)?.into_iter().flatten() {
            cancelled.add(bucket, files);
        }
        Ok(cancelled)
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

    /// A piece of a bucket for each stretch of neighbouring entries that share one.
    fn read_all<F: Listed>(
        &self,
        manifests: &[&ManifestFileMeta],
        kind: FileKind,
        cancelled: &Cancelled<'_>,
    ) -> Result<Vec<Bucket<F>>> {
        let read =
            self.store.env().map_io(manifests, |one| self.read::<F>(one, kind, cancelled))?;
        Ok(read.into_iter().flatten().filter(|piece| !piece.files.is_empty()).collect())
    }

    fn read<F: Listed>(
        &self,
        listed: &ManifestFileMeta,
        kind: FileKind,
        cancelled: &Cancelled<'_>,
    ) -> Result<Vec<Bucket<F>>> {
        let manifest = self.store.manifests().open(listed)?;
        let mut bucket_test = BucketTest::new(self.filter, self.store.partition_fields());
        let mut file_test = self.pruner.file_test();
        let share = self.filter.keeps_everything() && self.pruner.keeps_everything();
        let (mut pieces, mut last_place) = (Vec::<Bucket<F>>::new(), None);
        let mut cancelled_here = None;
        manifest.for_each(|view| {
            if view.kind != kind || !bucket_test.keeps(&view)? {
                return Ok(());
            }
            let file = view.file()?;
            if !self.filter.keeps_level(file.level) {
                return Ok(());
            }
            let verdict = file_test.judge(&view, &file)?;
            if verdict == Verdict::Skip {
                return Ok(());
            }
            let place = Some((view.bucket, view.total_buckets, view.partition));
            if std::mem::replace(&mut last_place, place) != place {
                let bucket = (view.partition_row()?, view.bucket);
                cancelled_here = cancelled.in_bucket(&bucket);
                let mut piece = Bucket::empty(bucket.0, bucket.1, view.total_buckets);
                // Neighbouring buckets mostly have about as many files.
                piece.files.reserve(pieces.last().map_or(0, |last| last.files.len()));
                pieces.push(piece);
            }
            if let Some(files) = cancelled_here
                && files.contains(&file.identity()?)
            {
                return Ok(());
            }
            if let Some(piece) = pieces.last_mut() {
                piece.push(F::of(&view, &file, share)?, verdict == Verdict::Read);
            }
            Ok(())
        })?;
        Ok(pieces)
    }
}
