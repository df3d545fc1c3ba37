//! Row tracking and data evolution, on real tables.

mod blobs;
mod carried;
mod compaction;
mod history;
mod indexes;
mod materializing;
mod planning;
#[cfg(any(feature = "vector", feature = "full-text"))]
mod search;
mod split_rows;
mod updates;
mod vectors;

use arrow_array::RecordBatch;
use serde_json::Value;

use super::support::table::{TestTable, column_of, row_at, sorted};
use crate::compact::CompactTask;
use crate::error::{ErrorCode, Result};
use crate::meta::{CommitMessage, ManifestEntry};
use crate::predicate::{Filter, find_field};
use crate::read::filterable_fields;
use crate::scan::Split;
use crate::table::{CompactContext, ReadContext, ScanContext, WriteContext};
use crate::tests::support::live_files;
use crate::write::PartialWrite;

const EVOLUTION: [(&str, &str); 2] =
    [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
const DELETIONS: (&str, &str) = ("deletion-vectors.enabled", "true");

fn evolving(columns: &str, options: &[(&str, &str)]) -> TestTable {
    TestTable::new(columns, &[&EVOLUTION, options].concat())
}

fn names(list: &str) -> Vec<String> {
    list.split(' ').map(str::to_owned).collect()
}

fn code<T>(outcome: Result<T>) -> Option<ErrorCode> {
    outcome.err().map(|error| error.code())
}

/// Columns are named with spaces between them.
impl TestTable {
    fn batch_of(&self, columns: &str, rows: &Value) -> RecordBatch {
        let fields = filterable_fields(self.store());
        let column = |(index, name): (usize, &str)| {
            let values: Vec<_> = rows.as_array().unwrap().iter().map(|row| &row[index]).collect();
            let part = self.store().schema().field_of_row(name).map(|(_, part)| part);
            let field = part.unwrap_or_else(|| find_field(&fields, name, true).unwrap());
            (name.to_owned(), column_of(field.kind(), &values))
        };
        RecordBatch::try_from_iter(columns.split(' ').enumerate().map(column)).unwrap()
    }

    fn prepare_columns(
        &self,
        columns: &str,
        first_row_id: Option<i64>,
        rows: Value,
    ) -> Result<Vec<CommitMessage>> {
        let mut context = WriteContext::new(self.table.clone());
        context.settings.partial =
            PartialWrite { columns: Some(names(columns)), first_row_id, read_snapshot: None };
        let mut writer = context.new_write()?;
        writer.write(&self.batch_of(columns, &rows))?;
        writer.prepare_commit(i64::MAX)
    }

    fn write_columns(&self, columns: &str, first_row_id: Option<i64>, rows: Value) {
        self.commit(&self.prepare_columns(columns, first_row_id, rows).unwrap()).unwrap();
    }

    /// Each row starts with its id.
    fn prepare_update(&self, columns: &str, rows: Value) -> Result<Vec<CommitMessage>> {
        let mut update = WriteContext::new(self.table.clone()).new_update()?;
        update.write(&self.batch_of(&format!("_ROW_ID {columns}"), &rows))?;
        update.prepare_commit()
    }

    fn update(&self, columns: &str, rows: Value) {
        self.commit(&self.prepare_update(columns, rows).unwrap()).unwrap();
    }

    fn prepare_delete(&self, row_ids: &[i64]) -> Result<Vec<CommitMessage>> {
        let mut update = WriteContext::new(self.table.clone()).new_update()?;
        update.delete(row_ids)?;
        update.prepare_commit()
    }

    fn tasks(&self, partitions: Option<Filter>) -> Result<Vec<CompactTask>> {
        let mut context = CompactContext::new(self.table.clone());
        (context.settings.full, context.settings.partition_filter) = (true, partitions);
        context.plan()
    }

    fn prepare_compaction(&self, partitions: Option<Filter>) -> Vec<CommitMessage> {
        let run = |task: CompactTask| {
            let sent = CompactTask::deserialize(&task.serialize(0).unwrap()).unwrap();
            sent.run(self.store()).unwrap()
        };
        self.tasks(partitions).unwrap().into_iter().flat_map(run).collect()
    }

    fn compact_fully(&self) {
        let mut context = CompactContext::new(self.table.clone());
        context.settings.full = true;
        context.apply(&|_| Ok(())).unwrap();
    }

    fn files_by_row_id(&self) -> Vec<ManifestEntry> {
        let snapshot = self.store().snapshots().latest().unwrap().unwrap();
        let mut files = live_files(self.store(), &snapshot);
        files.sort_by_key(|entry| (entry.file.first_row_id, entry.file.max_sequence_number));
        files
    }

    fn columns(&self, columns: &str) -> Value {
        self.columns_where(columns, None)
    }

    fn columns_where(&self, columns: &str, filter: Option<Filter>) -> Value {
        let mut scan = ScanContext::new(self.table.clone());
        scan.settings.filter = filter.clone();
        let splits = scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits;
        self.columns_in(splits, columns, filter).unwrap()
    }

    fn columns_in(
        &self,
        splits: Vec<Split>,
        columns: &str,
        filter: Option<Filter>,
    ) -> Result<Value> {
        let mut read = ReadContext::new(self.table.clone());
        read.settings.projection =
            Some(names(columns).into_iter().map(|name| vec![name]).collect());
        read.settings.filter = filter;
        let all = filterable_fields(self.store());
        let field = |name: &str| find_field(&all, name, true).unwrap().clone();
        let (fields, mut rows) = (columns.split(' ').map(field).collect::<Vec<_>>(), Vec::new());
        for batch in read.new_read()?.read_splits(splits)? {
            let batch = batch?;
            rows.extend((0..batch.rows).map(|row| row_at(&fields, &batch.columns, row)));
        }
        Ok(sorted(rows))
    }
}
