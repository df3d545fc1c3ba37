//! From manifests to the files that they leave live, read in parallel.

use std::sync::{Arc, Mutex};

use super::cancelled::{Cancelled, CancelledFiles};
use super::entry_filter::BucketTest;
use super::pass::{BYTES_PER_BUCKET, Pass, Unpaid};
use super::pruner::{Pruner, Verdict};
use super::share::{Cut, SLOTS};
use super::{Bucket, EntryFilter, Listed};
use crate::error::Result;
use crate::meta::{FileKind, Manifest, ManifestFileMeta};
use crate::runtime::lock;
use crate::store::FileStore;

/// A DELETE's place in a set, with the set's spare room.
const BYTES_PER_DELETE: usize = 160;
/// Beside its stored bytes, a manifest that is being read has a few blocks decoded.
const BYTES_PER_OPEN_MANIFEST: u64 = 256 << 10;

/// Gives the buckets of some manifests, in order of first appearance and without index files.
pub(crate) struct EntryReader<'a> {
    pub(crate) store: &'a FileStore,
    pub(crate) filter: &'a EntryFilter,
    pub(crate) pruner: &'a Pruner<'a>,
}

impl EntryReader<'_> {
    /// The pieces of buckets that `adding` has and `deleting` does not cancel. May stop reading
    /// once the files hold `enough_rows`.
    pub(super) fn live<F: Listed>(
        &self,
        adding: &[ManifestFileMeta],
        deleting: &[ManifestFileMeta],
        pass: &Pass<'_>,
        enough_rows: Option<u64>,
    ) -> Result<Vec<Bucket<F>>> {
        let deletes = self.open_deletes(deleting, pass)?;
        let cancelled = self.cancelled(&deletes)?;
        let manifests = self.choose(adding, FileKind::Add)?;
        let Some(mut missing_rows) = enough_rows else {
            return self.read_all(&manifests, FileKind::Add, &cancelled, pass);
        };
        let mut live = Vec::new();
        for some in manifests.chunks(self.store.env().threads().max(1)) {
            let read = self.read_all::<F>(some, FileKind::Add, &cancelled, pass)?;
            let rows = read.iter().flat_map(|piece| &piece.files).map(F::row_count);
            missing_rows = rows.fold(missing_rows, u64::saturating_sub);
            live.extend(read);
            if missing_rows == 0 {
                break;
            }
        }
        Ok(live)
    }

    pub(crate) fn added(&self, manifests: &[ManifestFileMeta]) -> Result<Vec<Bucket>> {
        self.of_kind(manifests, FileKind::Add)
    }

    /// A DELETE may lack statistics, so it is never pruned by them.
    pub(crate) fn deleted(&self, manifests: &[ManifestFileMeta]) -> Result<Vec<Bucket>> {
        EntryReader { pruner: &Pruner::none(self.store), ..*self }
            .of_kind(manifests, FileKind::Delete)
    }

    fn of_kind(&self, manifests: &[ManifestFileMeta], kind: FileKind) -> Result<Vec<Bucket>> {
        let pass = Pass::whole(self.store.env())?;
        let pieces =
            self.read_all(&self.choose(manifests, kind)?, kind, &Cancelled::default(), &pass)?;
        pass.hand_over(pieces)
    }

    /// The memory that the entries of each slot would take, if none were pruned or cancelled.
    pub(super) fn slot_sizes<F: Listed>(
        &self,
        manifests: &[ManifestFileMeta],
        cut: Cut,
    ) -> Result<Vec<usize>> {
        let (sizes, fields) = (Mutex::new(vec![0; SLOTS]), self.store.partition_fields());
        self.map_manifests(&self.choose(manifests, FileKind::Add)?, |listed| {
            let (mut position, mut own) = (0, vec![0; SLOTS]);
            self.store.manifests().for_each_part(listed, |part| {
                let (mut bucket_test, mut last_place) =
                    (BucketTest::new(self.filter, fields), None);
                part.for_each(|view| {
                    if bucket_test.keeps(&view)? {
                        let place = Some((view.bucket, view.partition));
                        let is_new_piece = std::mem::replace(&mut last_place, place) != place;
                        own[cut.slot(&view, position, listed)] += F::BYTES
                            + view.encoded_size()
                            + usize::from(is_new_piece) * BYTES_PER_BUCKET;
                    }
                    position += 1;
                    Ok(())
                })
            })?;
            lock(&sizes).iter_mut().zip(own).for_each(|(size, own)| *size += own);
            Ok(())
        })?;
        Ok(std::mem::take(&mut *lock(&sizes)))
    }

    /// Parts of manifests that have all the DELETEs of the pass, and under a limit nothing else.
    fn open_deletes(
        &self,
        manifests: &[ManifestFileMeta],
        pass: &Pass<'_>,
    ) -> Result<Vec<Arc<Manifest>>> {
        let unpruned = EntryReader { pruner: &Pruner::none(self.store), ..*self };
        let share = pass.share.filter(|share| share.cut == Cut::BetweenBuckets);
        let opened =
            self.map_manifests(&unpruned.choose(manifests, FileKind::Delete)?, |listed| {
                if !self.store.env().is_memory_limited() {
                    let whole = self.store.manifests().open(listed)?;
                    pass.charge_deletes(whole.memory_size())?;
                    return Ok(vec![whole]);
                }
                let mut parts = Vec::new();
                self.store.manifests().for_each_part(listed, |part| {
                    let (mut bucket_test, mut count) =
                        (BucketTest::new(self.filter, self.store.partition_fields()), 0);
                    let deletes = part.only(|view| {
                        let keeps = view.kind == FileKind::Delete
                            && share.is_none_or(|share| share.has(view, 0, listed))
                            && bucket_test.keeps(view)?;
                        count += usize::from(keeps);
                        Ok(keeps)
                    })?;
                    pass.charge_deletes(deletes.memory_size() + count * BYTES_PER_DELETE)?;
                    parts.extend((count > 0).then(|| Arc::new(deletes)));
                    Ok(())
                })?;
                Ok(parts)
            })?;
        Ok(opened.concat())
    }

    /// As many at a time as fit in an eighth of the limit.
    fn map_manifests<T: Send>(
        &self,
        manifests: &[&ManifestFileMeta],
        work: impl Fn(&ManifestFileMeta) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let env = self.store.env();
        let largest = manifests.iter().map(|manifest| manifest.file_size).max().unwrap_or(0);
        let at_once = env.limit_over(8) / largest.saturating_add(BYTES_PER_OPEN_MANIFEST) as usize;
        env.map_io_within(at_once, manifests.iter().copied(), work)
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

    pub(super) fn choose<'m>(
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
        pass: &Pass<'_>,
    ) -> Result<Vec<Bucket<F>>> {
        let read = self.map_manifests(manifests, |listed| {
            let mut progress = Progress { listed, position: 0, pieces: Vec::new() };
            self.store.manifests().for_each_part(listed, |part| {
                self.read::<F>(part, kind, cancelled, pass, &mut progress)
            })?;
            Ok(progress.pieces)
        })?;
        Ok(read.into_iter().flatten().collect())
    }

    fn read<F: Listed>(
        &self,
        manifest: &Manifest,
        kind: FileKind,
        cancelled: &Cancelled<'_>,
        pass: &Pass<'_>,
        progress: &mut Progress<'_, F>,
    ) -> Result<()> {
        let Progress { listed, position, pieces } = progress;
        let mut bucket_test = BucketTest::new(self.filter, self.store.partition_fields());
        let mut file_test = self.pruner.file_test();
        // A shared block stays alive with its cancelled entries, for which nobody is charged.
        let share = self.filter.keeps_everything()
            && self.pruner.keeps_everything()
            && !self.store.env().is_memory_limited();
        let (mut last_place, mut cancelled_here, mut unpaid) = (None, None, Unpaid::default());
        let mut new_piece = None;
        manifest.for_each(|view| {
            let at = std::mem::replace(position, *position + 1);
            if view.kind != kind
                || pass.share.is_some_and(|share| !share.has(&view, at, listed))
                || !bucket_test.keeps(&view)?
            {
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
                new_piece = Some(Bucket::empty(bucket.0, bucket.1, view.total_buckets));
            }
            if let Some(files) = cancelled_here
                && files.contains(&file.identity()?)
            {
                return Ok(());
            }
            if let Some(mut piece) = new_piece.take() {
                pass.charge_file(&mut unpaid, BYTES_PER_BUCKET)?;
                if share {
                    // Neighbouring buckets mostly have about as many files.
                    piece.files.reserve(pieces.last().map_or(0, |last| last.files.len()));
                }
                pieces.push(piece);
            }
            pass.charge_file(&mut unpaid, F::BYTES + view.encoded_size())?;
            if let Some(piece) = pieces.last_mut() {
                piece.push(F::of(&view, &file, share)?, verdict == Verdict::Read);
            }
            Ok(())
        })?;
        pass.settle(&mut unpaid)
    }
}

/// How far one manifest has been read.
struct Progress<'a, F> {
    listed: &'a ManifestFileMeta,
    position: u64,
    pieces: Vec<Bucket<F>>,
}
