//! Materializing deletion vectors: each file that has one is written again without those rows.

use std::collections::HashMap;
use std::slice;

use super::append::{self, Pack, indivisible_packs};
use super::bucket::Bucket;
use super::meter::{Listener, Meter};
use super::task::{Work, input_of};
use super::{CompactSpec, CompactTask, File};
use crate::error::Result;
use crate::meta::{FieldGroup, total_rows};
use crate::options::Tuning;
use crate::read::BucketFiles;
use crate::store::{Change, FileStore};
use crate::version::Version;
use crate::write::{DataFileWriter, FileRole};

/// One for each index file of vectors.
pub(super) fn tasks(
    store: &FileStore,
    version: &Version,
    spec: &CompactSpec,
) -> Result<Vec<CompactTask>> {
    let mut tasks = Vec::new();
    if !version.has_deletion_vectors() {
        return Ok(tasks);
    }
    spec.for_each_bucket(store, version, |bucket| {
        if store.has_primary_key() {
            // The index of a level is built from all its files.
            let vectors = bucket.deletion_vectors(store)?;
            if bucket.files.iter().any(|file| vectors.contains_key(&*file.file_name)) {
                let input = input_of(&bucket, bucket.files.clone(), bucket.dependent_index_files());
                tasks.push(CompactTask::new(store, Work::Materialize, vec![input]));
            }
            return Ok(());
        }
        let groups = match store.options().layout.data_evolution {
            true => FieldGroup::gather(bucket.files.iter().cloned())?,
            false => Vec::new(),
        };
        let by_anchor: HashMap<_, _> =
            groups.iter().filter_map(|of| Some((&of.anchor()?.file_name, &of.files))).collect();
        let packs =
            indivisible_packs(&bucket.files, &bucket.deletion_vector_files(), |file, vector| {
                let mut pack = vector.map(|_| Pack::of(file))?;
                if let Some(group) = by_anchor.get(&file.file_name) {
                    pack.files.clone_from(group);
                }
                Some(pack)
            });
        for Pack { files, index_files, .. } in packs {
            let input = input_of(&bucket, files, index_files);
            tasks.push(CompactTask::new(store, Work::Materialize, vec![input]));
        }
        Ok(())
    })?;
    Ok(tasks)
}

/// Files keep their level and their place among the others.
pub(super) fn run(bucket: &mut Bucket, listener: Listener<'_>) -> Result<()> {
    bucket.check_can_be_rewritten()?;
    let reader = bucket.reader()?;
    let mut files = bucket.files.clone();
    if bucket.store.has_primary_key() {
        files.retain(|file| bucket.has_deleted_rows(file));
    }
    if bucket.store.options().layout.data_evolution {
        let groups = FieldGroup::gather(files.iter().cloned())?;
        let mut meter = Meter::new(listener, groups.iter().map(FieldGroup::rows).sum());
        for group in groups {
            bucket.add(copy_group(bucket, &reader, group, &mut meter)?);
        }
    } else {
        let (reader, mut meter) =
            (reader.fetching_ahead(&files), Meter::new(listener, total_rows(&files)));
        for file in &files {
            bucket.add(if bucket.store.has_primary_key() {
                copy_versions(bucket, &reader, file, &mut meter)?
            } else {
                let advance = &mut |rows| meter.advance(rows);
                append::copy(bucket, &reader, slice::from_ref(file), file.level, advance)?
            });
        }
    }
    bucket.replace(&files, Vec::new());
    Ok(())
}

fn copy_versions(
    bucket: &Bucket,
    reader: &BucketFiles,
    file: &File,
    meter: &mut Meter<'_>,
) -> Result<Vec<File>> {
    let mut output = bucket.writer(FileRole::Compacted { level: file.level })?;
    for rows in reader.key_values(file, &bucket.store.schema().fields, None) {
        let (_, rows) = rows?;
        output.write_key_values(&rows)?;
        meter.advance(rows.len())?;
    }
    output.finish()
}

/// A row's id is its position, so the rows are written as new ones, which the commit numbers.
fn copy_group(
    bucket: &Bucket,
    reader: &BucketFiles,
    group: FieldGroup,
    meter: &mut Meter<'_>,
) -> Result<Vec<File>> {
    let store = bucket.store.with(Change::Tuning(Tuning::CopyBlobs));
    let mut output =
        DataFileWriter::new(&store, &bucket.partition, bucket.number, FileRole::Appended)?;
    for rows in reader.group_rows(group, &store.schema().fields, None, None) {
        let (_, batch) = rows?;
        output.write(&batch)?;
        meter.advance(batch.rows)?;
    }
    output.finish()
}
