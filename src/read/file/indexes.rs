//! Asks a data file's indexes which rows may match.

use crate::error::{Result, ResultExt};
use crate::format::RowRanges;
use crate::index::{FileIndex, if_usable};

use crate::meta::{DataFileMeta, TableSchema};
use crate::predicate::Predicate;
use crate::read::BucketFiles;

/// Whether the file's indexes leave a row. The filter is only made if there are any.
pub(in crate::read) fn may_match_by_index(
    bucket: &BucketFiles,
    meta: &DataFileMeta,
    filter: impl FnOnce() -> Result<Predicate>,
) -> Result<bool> {
    let store = &bucket.store;
    if !store.options().read.use_file_indexes
        || (meta.embedded_index.is_none() && meta.extra_files.is_empty())
    {
        return Ok(true);
    }
    let schema = store.schema_by_id(meta.schema_id)?;
    match filter()?.for_file(&store.schema().fields, &schema.fields) {
        Some(filter) => Ok(!indexed_rows(bucket, meta, &schema, &filter)?.is_empty()),
        None => Ok(true),
    }
}

/// The rows that the file's indexes, if it has any, do not rule out.
pub(super) fn indexed_rows(
    bucket: &BucketFiles,
    meta: &DataFileMeta,
    schema: &TableSchema,
    filter: &Predicate,
) -> Result<RowRanges> {
    let beside = meta.extra_files.iter().find(|name| name.ends_with(FileIndex::SUFFIX));
    let index = match (&meta.embedded_index, beside) {
        (Some(bytes), _) => Ok(FileIndex::embedded(bytes.clone())),
        (None, Some(name)) => bucket
            .store
            .io()
            .open(&meta.extra_file_path(&bucket.path, name), None)
            .map(FileIndex::open),
        (None, None) => return Ok(RowRanges::all(meta.row_count)),
    };
    let selected = index.and_then(|index| index.select(filter, &schema.fields, meta.row_count));
    Ok(match if_usable(bucket.store.env(), selected.context(|| &meta.file_name))? {
        Some(rows) => rows.iter().map(u64::from).map(|row| row..row + 1).collect(),
        None => RowRanges::all(meta.row_count),
    })
}
