//! The system tables of a snapshot's manifests and data files.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::java_text;
use super::listing::{Listing, Request};
use super::rows::{Cell, Row, Rows, row};
use crate::error::{Result, ResultExt};
use crate::meta::{DataFileMeta, TableSchema};
use crate::options::{BucketMode, ScanStart};
use crate::read::check_fits;
use crate::scan::{ScanSpec, Split, TableScan};
use crate::store::FileStore;
use crate::table::FileStoreTable;
use crate::types::cast::Cast;
use crate::types::{BinaryRow, BinaryView, DataField, Datum, array_of, datum_at};
use crate::version::{Bucket, EntryFilter, Version};

pub(super) struct Manifests;

impl Listing for Manifests {
    const NAME: &str = "manifests";
    const COLUMNS: &str = "file_name STRING NOT NULL, file_size BIGINT NOT NULL, \
        num_added_files BIGINT NOT NULL, num_deleted_files BIGINT NOT NULL, \
        schema_id BIGINT NOT NULL, min_partition_stats STRING, max_partition_stats STRING, \
        min_row_id BIGINT, max_row_id BIGINT";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let store = table.store().clone();
        let manifests = request.of_snapshot(&store, |snapshot| {
            let lists = store.manifests();
            Ok([lists.data_manifests(snapshot)?, lists.changelog_manifests(snapshot)?].concat())
        })?;
        Ok(Box::new(manifests.into_iter().map(move |manifest| {
            let stats = manifest.partition_stats.view().context(|| &manifest.file_name)?;
            Ok(row![
                &manifest.file_name,
                manifest.file_size,
                manifest.added_files,
                manifest.deleted_files,
                manifest.schema_id,
                java_text::partition(stats.min, store.partition_fields())?,
                java_text::partition(stats.max, store.partition_fields())?,
                manifest.row_ids.as_ref().map(|ids| *ids.start()),
                manifest.row_ids.as_ref().map(|ids| *ids.end()),
            ])
        })))
    }
}

pub(super) struct ListedBucket {
    /// As text.
    pub(super) partition: String,
    pub(super) number: i32,
    pub(super) path: String,
}

pub(super) type ListedFile = (Arc<ListedBucket>, Arc<DataFileMeta>);

/// The files at every level, less those whose partition or bucket fails the filter.
pub(super) fn list_files(store: &Arc<FileStore>, request: &Request) -> Result<Vec<ListedFile>> {
    let (has_partition, has_bucket) = (request.test_of("partition"), request.test_of("bucket"));
    let mut listed = Vec::new();
    for Bucket { partition: row, number, files, .. } in buckets(store, request)? {
        let partition = java_text::partition(row.view(), store.partition_fields())?;
        if has_partition(Datum::bytes(&partition)) && has_bucket(Datum::Int(number.into())) {
            let bucket = Arc::new(ListedBucket {
                partition,
                number,
                path: store.paths().bucket_path(&row, number)?,
            });
            listed.extend(files.into_iter().map(|file| (bucket.clone(), file)));
        }
    }
    Ok(listed)
}

fn buckets(store: &Arc<FileStore>, request: &Request) -> Result<Vec<Bucket>> {
    use ScanStart::{Between, BetweenTimes, LatestDelta, ToAutoTag};
    let options = &store.options().scan;
    if matches!(options.start, LatestDelta | Between(..) | BetweenTimes(..) | ToAutoTag(_)) {
        let plan = TableScan::new(store.clone(), ScanSpec::default())?.next_plan()?;
        let piece = |split: &Split| {
            let mut piece = Bucket::empty(split.partition().clone(), split.bucket(), 0);
            piece.files.extend(split.files().cloned());
            piece
        };
        return Ok(plan.iter().flat_map(|plan| &plan.splits).map(piece).collect());
    }
    let skip_postponed = store.bucket_mode() == BucketMode::Postpone;
    let filter = EntryFilter { skip_postponed, bucket: options.bucket, ..EntryFilter::default() };
    request.of_snapshot(store, |snapshot| Version::at(store, snapshot).buckets(&filter).collect())
}

/// The cells with which `$files` and `$file_key_ranges` both begin.
fn leading_cells(store: &FileStore, request: &Request, listed: &ListedFile) -> Result<Row> {
    let (bucket, file) = listed;
    let key = |column, key: &BinaryRow| -> Result<Option<String>> {
        if !request.needs(column) || key.view().len() == 0 {
            return Ok(None);
        }
        let fields = store.schema_by_id(file.schema_id)?.key_fields();
        let values = key.values(&fields)?;
        let texts = values.iter().zip(&fields).map(|(v, field)| java_text::object(v, field.kind()));
        Ok(Some(java_text::list(texts.collect::<Result<Vec<_>>>()?)))
    };
    Ok(row![
        &bucket.partition,
        bucket.number,
        file.path(&bucket.path),
        file.format(),
        file.schema_id,
        file.level,
        file.row_count,
        file.file_size,
        key("min_key", &file.min_key)?,
        key("max_key", &file.max_key)?,
    ])
}

pub(super) struct FileKeyRanges;

impl Listing for FileKeyRanges {
    const NAME: &str = "file_key_ranges";
    const COLUMNS: &str = "partition STRING, bucket INT NOT NULL, file_path STRING NOT NULL, \
        file_format STRING NOT NULL, schema_id BIGINT NOT NULL, level INT NOT NULL, \
        record_count BIGINT NOT NULL, file_size_in_bytes BIGINT NOT NULL, min_key STRING, \
        max_key STRING, first_row_id BIGINT";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let store = table.store().clone();
        Ok(Box::new(list_files(&store, &request)?.into_iter().map(move |listed| {
            let mut row = leading_cells(&store, &request, &listed)?;
            row.push(listed.1.first_row_id.into());
            Ok(row)
        })))
    }
}

pub(super) struct Files;

impl Listing for Files {
    const NAME: &str = "files";
    const COLUMNS: &str = "partition STRING, bucket INT NOT NULL, file_path STRING NOT NULL, \
        file_format STRING NOT NULL, schema_id BIGINT NOT NULL, level INT NOT NULL, \
        record_count BIGINT NOT NULL, file_size_in_bytes BIGINT NOT NULL, min_key STRING, \
        max_key STRING, null_value_counts STRING NOT NULL, min_value_stats STRING NOT NULL, \
        max_value_stats STRING NOT NULL, min_sequence_number BIGINT, max_sequence_number BIGINT, \
        creation_time TIMESTAMP(3), deleteRowCount BIGINT, file_source STRING, \
        first_row_id BIGINT, write_cols ARRAY<STRING>";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let store = table.store().clone();
        let needs_stats = ["null_value_counts", "min_value_stats", "max_value_stats"]
            .into_iter()
            .any(|column| request.needs(column));
        Ok(Box::new(list_files(&store, &request)?.into_iter().map(move |listed| {
            let (mut row, file) = (leading_cells(&store, &request, &listed)?, &listed.1);
            let stats = match needs_stats {
                true => value_stats(&store, file).context(|| &file.file_name)?,
                false => Default::default(),
            };
            row.extend(stats.map(Cell::from));
            row.extend(row![
                file.min_sequence_number,
                file.max_sequence_number,
                file.creation_time.map(Cell::wall_clock),
                file.delete_row_count,
                file.file_source.map(|source| format!("{source:?}").to_ascii_uppercase()),
                file.first_row_id,
                file.write_cols.as_ref().map(Cell::from_iter),
            ]);
            Ok(row)
        })))
    }
}

/// The null counts, minimums and maximums, under the names and types of the table's columns.
fn value_stats(store: &FileStore, file: &DataFileMeta) -> Result<[String; 3]> {
    let (stats, schema) = (file.value_stats.view()?, store.schema_by_id(file.schema_id)?);
    let (written, mut columns) = (file.written_fields(&schema)?.column_ids(), BTreeMap::new());
    for field in &store.schema().fields {
        check_fits(store, &schema, field.id)?;
        let null = || "null".to_owned();
        let texts = match stats_place(&schema, file, &written, field.id) {
            None => [file.row_count.to_string(), null(), null()],
            Some((_, None)) => [null(), null(), null()],
            Some((stored, Some(index))) => [
                stats.null_count(index).map_or_else(null, |count| count.to_string()),
                bound(stats.min, index, stored, field)?,
                bound(stats.max, index, stored, field)?,
            ],
        };
        columns.insert(&field.name, texts);
    }
    Ok([0, 1, 2].map(|part| java_text::map(columns.iter().map(|(name, all)| (name, &all[part])))))
}

/// The column as the file holds it, if it does, and its place in the statistics, if it has one.
fn stats_place<'a>(
    schema: &'a TableSchema,
    file: &DataFileMeta,
    written: &[i32],
    id: i32,
) -> Option<(&'a DataField, Option<usize>)> {
    let stored = schema.field_by_id(id)?;
    let among = |names: &Vec<String>| names.iter().position(|name| *name == stored.name);
    let in_file = written.iter().position(|column| *column == id)?;
    Some((stored, file.value_stats_cols.as_ref().map_or(Some(in_file), among)))
}

fn bound(row: BinaryView<'_>, index: usize, stored: &DataField, now: &DataField) -> Result<String> {
    let value = if index < row.len() { row.get(index, stored.kind())? } else { Datum::Null };
    if value.is_null() || stored.kind() == now.kind() {
        return java_text::object(&value, now.kind());
    }
    // A bound that was cut short may not survive the cast, and is then unknown.
    let cast = Cast::new(stored.kind(), now.kind())?;
    match cast.apply(&array_of(stored.kind(), &[value])?) {
        Ok(converted) => java_text::object(&datum_at(&converted, 0)?, now.kind()),
        Err(_) => java_text::object(&Datum::Null, now.kind()),
    }
}
