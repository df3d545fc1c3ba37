//! Compaction of append tables: small files become large ones, and deleted rows go.

use std::collections::HashMap;
use std::sync::Arc;

use super::File;
use super::bucket::{Bucket, is_small};
use crate::error::Result;
use crate::meta::{DeletionVectorMeta, IndexFileMeta};
use crate::read::BucketFiles;
use crate::store::Change;
use crate::store::FileStore;
use crate::types::system_fields::row_tracking;
use crate::write::{DataFileWriter, FileRole};

/// Files above level 0 are clustered, and joining them would widen their bounds.
fn may_join(store: &FileStore, file: &File) -> bool {
    file.level == 0 && is_small(store, file)
}

/// Compacts a fixed bucket. Only neighbours are merged, so that rows keep their order.
pub(super) fn compact_in_order(bucket: &mut Bucket, full: bool) -> Result<()> {
    let has_deletions = |file: &File| bucket.has_deleted_rows(file);
    let stretches = stretches(&bucket.store, &bucket.files, full, has_deletions);
    stretches.iter().try_for_each(|files| rewrite(bucket, files))
}

/// The runs of neighbouring files that are worth rewriting.
pub(super) fn stretches(
    store: &FileStore,
    files: &[File],
    full: bool,
    has_deletions: impl Fn(&File) -> bool,
) -> Vec<Vec<File>> {
    let options = &store.options().compaction;
    let must_rewrite = |file: &File| full && (options.rewrite_all_files || has_deletions(file));
    let takes_part = |file: &File| may_join(store, file) || must_rewrite(file);
    let fewest = if full { 2 } else { options.small_files.fewest_files };
    let mut files = files.to_vec();
    files.sort_by_key(|file| file.min_sequence_number);
    let worth_it = |stretch: &&[File]| stretch.len() >= fewest || stretch.iter().any(must_rewrite);
    files.split(|file| !takes_part(file)).filter(worth_it).map(<[File]>::to_vec).collect()
}

/// Writes the rows of some files, in that order, to as few files as the target size allows.
/// Clustered ones stay apart, and in their level.
pub(super) fn rewrite(bucket: &mut Bucket, files: &[File]) -> Result<()> {
    bucket.check_can_be_rewritten()?;
    let reader = bucket.reader()?.fetching_ahead(files);
    for joined in files.chunk_by(|a, b| a.level == 0 && b.level == 0) {
        bucket.add(copy(bucket, &reader, joined, joined[0].level, &mut |_| Ok(()))?);
    }
    bucket.replace(files, Vec::new());
    Ok(())
}

/// New files with the rows that are not deleted. `advance` is told of those rows.
pub(super) fn copy(
    bucket: &Bucket,
    reader: &BucketFiles,
    files: &[File],
    level: i32,
    advance: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<Vec<File>> {
    let (store, mut output) = writer_in_place_of(bucket, files, level)?;
    for file in files {
        for rows in reader.rows(file, &store.schema().fields, None) {
            let (_, batch) = rows?;
            output.write(&batch)?;
            advance(batch.rows)?;
        }
    }
    output.finish()
}

/// With the table as it writes it, whose columns are those to read from the files.
pub(super) fn writer_in_place_of(
    bucket: &Bucket,
    files: &[File],
    level: i32,
) -> Result<(Arc<FileStore>, DataFileWriter)> {
    let first_sequence = files.iter().map(|file| file.min_sequence_number).min().unwrap_or(0);
    let mut store = bucket.store.clone();
    if store.options().layout.row_tracking {
        // The rows move, so their ids and sequence numbers must be stored with them.
        store = store.with(Change::Columns([&store.schema().fields[..], &row_tracking()].concat()));
    }
    let role = FileRole::Compacted { level };
    let output = DataFileWriter::new(&store, &bucket.partition, bucket.number, role)?;
    Ok((store, output.with_first_sequence(first_sequence)))
}

/// Files that one task rewrites, with the index files that it replaces.
#[derive(Default)]
pub(super) struct Pack {
    pub(super) files: Vec<File>,
    pub(super) index_files: Vec<IndexFileMeta>,
    pub(super) weight: u64,
    /// Worth running even with few files.
    urgent: bool,
}

impl Pack {
    /// It weighs what the file does.
    pub(super) fn of(file: &File) -> Self {
        Self { files: vec![file.clone()], weight: file.file_size, ..Self::default() }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.files.extend(other.files);
        self.index_files.extend(other.index_files);
        self.weight = self.weight.saturating_add(other.weight);
        self.urgent |= other.urgent;
    }
}

/// Divides a partition's work into packs of about twice the target size.
pub(super) fn packs(
    store: &FileStore,
    files: &[File],
    index_files: &[IndexFileMeta],
    full: bool,
) -> Vec<Pack> {
    let options = &store.options().compaction.small_files;
    let enough = store.options().write.files.target_size(false).saturating_mul(2);
    let (mut packs, mut open) = (Vec::new(), Pack::default());
    for unit in due_packs(store, files, index_files, full) {
        open.absorb(unit);
        let is_heavy = open.weight >= enough && (open.files.len() > 1 || open.urgent);
        if is_heavy || open.files.len() >= options.most_files {
            packs.push(std::mem::take(&mut open));
        }
    }
    if open.urgent || open.files.len() >= if full { 2 } else { options.fewest_files } {
        packs.push(open);
    }
    packs
}

/// Oldest first.
fn due_packs(
    store: &FileStore,
    files: &[File],
    index_files: &[IndexFileMeta],
    full: bool,
) -> Vec<Pack> {
    let options = &store.options().compaction;
    let tolerated = if full { 0.0 } else { options.small_files.deleted_share };
    // A full compaction wants few files, however many it has to open.
    let open_cost = if full { 0 } else { options.small_files.open_file_cost };
    let mut files = files.to_vec();
    files.sort_by_key(|file| (file.creation_time, file.min_sequence_number));
    indivisible_packs(&files, index_files, |file, vector| {
        let too_many = |count: u64| count as f64 > file.row_count as f64 * tolerated;
        let urgent = vector.is_some_and(|vector| vector.cardinality.is_none_or(too_many))
            || full && options.rewrite_all_files;
        let weight = file.file_size.saturating_add(open_cost);
        (urgent || may_join(store, file)).then(|| Pack { weight, urgent, ..Pack::of(file) })
    })
}

/// The packs that `choose` makes of single files, given each one's deletion vector. Those whose
/// vectors share an index file are joined, since one task replaces it.
pub(super) fn indivisible_packs(
    files: &[File],
    index_files: &[IndexFileMeta],
    choose: impl Fn(&File, Option<&DeletionVectorMeta>) -> Option<Pack>,
) -> Vec<Pack> {
    let mut vectors = HashMap::new();
    for (index, index_file) in index_files.iter().enumerate() {
        for vector in index_file.deletion_vectors.iter().flatten() {
            vectors.insert(vector.data_file_name.as_str(), (index, vector));
        }
    }
    let mut packs: Vec<Pack> = Vec::new();
    let mut pack_of_index = HashMap::new();
    for file in files {
        let (index, vector) = vectors.get(file.file_name.as_str()).copied().unzip();
        let Some(chosen) = choose(file, vector) else { continue };
        let place = index.map_or(packs.len(), |at| *pack_of_index.entry(at).or_insert(packs.len()));
        if place == packs.len() {
            let index_files = Vec::from_iter(index.map(|at| index_files[at].clone()));
            packs.push(Pack { index_files, ..Pack::default() });
        }
        packs[place].absorb(chosen);
    }
    packs
}
