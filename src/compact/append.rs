//! Compaction of append tables: small files become large ones, and deleted rows go.

use std::collections::HashMap;

use super::File;
use super::bucket::{Bucket, is_small};
use crate::error::Result;
use crate::meta::IndexFileMeta;
use crate::store::Change;
use crate::store::FileStore;
use crate::types::system_fields::row_tracking;
use crate::write::{DataFileWriter, FileRole};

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
    let takes_part = |file: &File| is_small(store, file) || must_rewrite(file);
    let fewest = if full { 2 } else { options.small_files.fewest_files };
    let mut files = files.to_vec();
    files.sort_by_key(|file| file.min_sequence_number);
    let worth_it = |stretch: &&[File]| stretch.len() >= fewest || stretch.iter().any(must_rewrite);
    files.split(|file| !takes_part(file)).filter(worth_it).map(<[File]>::to_vec).collect()
}

/// Writes the rows of some files, in that order, to as few files as the target size allows.
pub(super) fn rewrite(bucket: &mut Bucket, files: &[File]) -> Result<()> {
    bucket.check_can_be_rewritten()?;
    let first_sequence = files.iter().map(|file| file.min_sequence_number).min().unwrap_or(0);
    let mut store = bucket.store.clone();
    if store.options().layout.row_tracking {
        // The rows move, so their ids and sequence numbers must be stored with them.
        store = store.with(Change::Columns([&store.schema().fields[..], &row_tracking()].concat()));
    }
    let role = FileRole::Compacted { level: 0 };
    let mut output = DataFileWriter::new(&store, &bucket.partition, bucket.number, role)?
        .with_first_sequence(first_sequence);
    let reader = bucket.reader()?.fetching_ahead(files);
    for file in files {
        for rows in reader.rows(file, &store.schema().fields, None) {
            output.write(&rows?.1)?;
        }
    }
    bucket.replace(files, output.finish()?);
    Ok(())
}

/// Files of a table without buckets that one task rewrites, with the index files that it replaces.
#[derive(Default)]
pub(super) struct Pack {
    pub(super) files: Vec<File>,
    pub(super) index_files: Vec<IndexFileMeta>,
    weight: u64,
    /// Worth running even with few files.
    urgent: bool,
}

impl Pack {
    fn absorb(&mut self, other: Self) {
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
    for unit in indivisible_packs(store, files, index_files, full) {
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

/// Oldest first. Files whose vectors share an index file stay together, since one task replaces it.
fn indivisible_packs(
    store: &FileStore,
    files: &[File],
    index_files: &[IndexFileMeta],
    full: bool,
) -> Vec<Pack> {
    let options = &store.options().compaction;
    let mut vectors = HashMap::new();
    for (index, index_file) in index_files.iter().enumerate() {
        for vector in index_file.deletion_vectors.iter().flatten() {
            vectors.insert(vector.data_file_name.as_str(), (index, vector.cardinality));
        }
    }
    let mut files = files.to_vec();
    files.sort_by_key(|file| (file.creation_time, file.min_sequence_number));
    let mut packs: Vec<Pack> = Vec::new();
    let mut pack_of_index = HashMap::new();
    for file in files {
        let vector = vectors.get(file.file_name.as_str());
        let tolerated = if full { 0.0 } else { options.small_files.deleted_share };
        let too_many = |count: u64| count as f64 > file.row_count as f64 * tolerated;
        let urgent = vector.is_some_and(|(_, count)| count.is_none_or(too_many))
            || full && options.rewrite_all_files;
        if !urgent && !is_small(store, &file) {
            continue;
        }
        let place =
            vector.map_or(packs.len(), |(at, _)| *pack_of_index.entry(at).or_insert(packs.len()));
        if place == packs.len() {
            let index_files = vector.map(|(at, _)| index_files[*at].clone()).into_iter().collect();
            packs.push(Pack { index_files, ..Pack::default() });
        }
        // A full compaction wants few files, however many it has to open.
        let open_cost = if full { 0 } else { options.small_files.open_file_cost };
        let weight = file.file_size.saturating_add(open_cost);
        packs[place].absorb(Pack { files: vec![file], index_files: Vec::new(), weight, urgent });
    }
    packs
}
