//! The system tables of a snapshot's indexes.

use super::files::{ListedFile, list_files};
use super::java_text;
use super::listing::{Listing, Request, fetched};
use super::rows::{Cell, Row, Rows, row};
use crate::error::Result;
use crate::index::FileIndex;
use crate::meta::{DeletionVectorMeta, GlobalIndexMeta, TableSchema};
use crate::store::FileStore;
use crate::table::FileStoreTable;
use crate::types::Datum;

/// Hash indexes, deletion vectors and global indexes.
pub(super) struct TableIndexes;

impl Listing for TableIndexes {
    const NAME: &str = "table_indexes";
    const COLUMNS: &str = "partition STRING, bucket INT NOT NULL, index_type STRING NOT NULL, \
        file_name STRING NOT NULL, file_size BIGINT NOT NULL, row_count BIGINT NOT NULL, \
        dv_ranges ARRAY<ROW<f0 STRING NOT NULL, f1 INT NOT NULL, f2 INT NOT NULL, \
        _CARDINALITY BIGINT>>, row_range_start BIGINT, row_range_end BIGINT, index_field_id INT, \
        index_field_name STRING";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let store = table.store().clone();
        let entries =
            request.of_snapshot(&store, |snapshot| store.manifests().index_entries(snapshot))?;
        let range = |vector: &DeletionVectorMeta| {
            let DeletionVectorMeta { data_file_name, offset, length, cardinality } = vector;
            Cell::Parts(row![data_file_name, *offset, *length, *cardinality])
        };
        Ok(Box::new((0..entries.len()).map(move |index| {
            let (entry, file) = (&entries[index], &entries[index].file);
            let global = file.global_index.as_ref();
            Ok(row![
                java_text::partition(entry.partition.view(), store.partition_fields())?,
                entry.bucket,
                &file.index_type,
                &file.file_name,
                file.file_size,
                file.row_count,
                file.deletion_vectors.as_ref().map(|all| all.iter().map(range).collect::<Cell>()),
                global.map(|index| index.row_range_start),
                global.map(|index| index.row_range_end),
                global.map(|index| index.index_field_id),
                global.and_then(|index| indexed_names(store.schema(), index)),
            ])
        })))
    }
}

/// `None` once one of the columns has been dropped.
fn indexed_names(schema: &TableSchema, index: &GlobalIndexMeta) -> Option<String> {
    let ids = [&index.index_field_id].into_iter().chain(index.extra_field_ids.iter().flatten());
    let names = ids.map(|id| Some(schema.field_by_id(*id)?.name.as_str()));
    Some(names.collect::<Option<Vec<_>>>()?.join(","))
}

/// One row for each index of each column of each data file.
pub(super) struct FileIndexes;

impl Listing for FileIndexes {
    const NAME: &str = "file_indexes";
    const COLUMNS: &str = "partition STRING, bucket INT NOT NULL, file_path STRING NOT NULL, \
        file_size_in_bytes BIGINT NOT NULL, record_count BIGINT NOT NULL, \
        schema_id BIGINT NOT NULL, column_name STRING NOT NULL, index_type STRING NOT NULL, \
        storage_type STRING NOT NULL, index_file_path STRING, index_size_in_bytes BIGINT NOT NULL, \
        index_container_size_in_bytes BIGINT NOT NULL, is_empty BOOLEAN NOT NULL";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let (store, is_wanted) = (table.store().clone(), request.test_of("file_path"));
        let mut files = list_files(&store, &request)?;
        files.retain(|(bucket, file)| is_wanted(Datum::bytes(&file.path(&bucket.path))));
        fetched(table.store().env(), files, move |listed| index_rows(&store, &listed))
    }
}

fn index_rows(store: &FileStore, (bucket, file): &ListedFile) -> Result<Vec<Row>> {
    let beside = file.extra_files.iter().find(|name| name.ends_with(FileIndex::SUFFIX));
    let (size, index, path) = match (&file.embedded_index, beside) {
        (Some(bytes), _) => (bytes.len() as u64, FileIndex::embedded(bytes.clone()), None),
        (None, Some(name)) => {
            let path = file.extra_file_path(&bucket.path, name);
            let input = store.io().open(&path, None)?;
            (input.size(), FileIndex::open(input), Some(path))
        }
        (None, None) => return Ok(Vec::new()),
    };
    let rows = index.sections()?.into_iter().map(|section| {
        row![
            &bucket.partition,
            bucket.number,
            file.path(&bucket.path),
            file.file_size,
            file.row_count,
            file.schema_id,
            section.column,
            section.index,
            if path.is_some() { "FILE" } else { "EMBEDDED" },
            path.as_ref(),
            section.range.end - section.range.start,
            size,
            section.is_empty,
        ]
    });
    Ok(rows.collect())
}
