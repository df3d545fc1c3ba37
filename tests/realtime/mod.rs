//! Real-time writes.

mod commits;
mod memory;
mod scans;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch};
use serde_json::Value;

use super::support::table::{TestTable, row_at, sorted};
use crate::commit::{BATCH_IDENTIFIER, Committable};
use crate::error::Result;
use crate::predicate::Filter;
use crate::store::realtime::RealtimeContext;
use crate::table::{
    CommitContext, ReadContext, ScanContext, WriteContext, Writer, committed_offset,
};

const COLUMNS: &str = "p STRING, k INT, a INT, b INT";
const KEYED: (&str, &str) = ("primary-key", "p,k");

fn table(more: &[(&str, &str)]) -> TestTable {
    let base =
        [("realtime.enabled", "true"), ("partition", "p"), ("bucket", "1"), ("bucket-key", "k")];
    TestTable::new(COLUMNS, &[&base[..], more].concat())
}

/// A table with a real-time context.
#[derive(Clone)]
struct Live {
    table: TestTable,
    context: Arc<RealtimeContext>,
}

impl Live {
    fn new(table: &TestTable) -> Self {
        Self { table: table.clone(), context: RealtimeContext::new(table.store()).unwrap() }
    }

    fn writer(&self) -> Writer {
        let mut write = WriteContext::new(self.table.table.clone());
        write.settings.realtime = Some(self.context.clone());
        write.new_writer().unwrap()
    }

    fn write(&self, writer: &mut Writer, offsets: &[i64], rows: Value) -> Result<()> {
        let batch = self.table.batch(&rows);
        let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str());
        let offsets: ArrayRef = Arc::new(Int64Array::from(offsets.to_vec()));
        let columns =
            [("_REALTIME_OFFSET", offsets)].into_iter().chain(names.zip(batch.columns().to_vec()));
        writer.write(&RecordBatch::try_from_iter(columns).unwrap())
    }

    fn commit(&self, prepared: &Committable) -> Result<Option<i64>> {
        CommitContext::new(self.table.table.clone()).new_commit()?.apply(BATCH_IDENTIFIER, prepared)
    }

    fn contexts(&self, filter: Option<Filter>) -> (ScanContext, ReadContext) {
        let mut scan = ScanContext::new(self.table.table.clone());
        let mut read = ReadContext::new(self.table.table.clone());
        (scan.settings.filter, read.settings.filter) = (filter.clone(), filter);
        scan.settings.realtime = Some(self.context.clone());
        read.settings.realtime = Some(self.context.clone());
        (scan, read)
    }

    fn select(&self, filter: Option<Filter>) -> Value {
        let (scan, read) = self.contexts(filter);
        let splits = scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits;
        let (fields, mut rows) = (&self.table.store().schema().fields, Vec::new());
        for batch in read.new_read().unwrap().read_splits(splits).unwrap().map(Result::unwrap) {
            rows.extend((0..batch.rows).map(|row| row_at(fields, &batch.columns, row)));
        }
        sorted(rows)
    }
}

fn prepare(writer: &mut Writer) -> Committable {
    writer.prepare_commit(BATCH_IDENTIFIER).unwrap()
}

fn offset(table: &TestTable, partition: &str) -> Option<i64> {
    committed_offset(table.store(), &[("p".into(), partition.into())].into(), 0).unwrap()
}

/// Rows of one partition.
fn rows(partition: &str, keys: &[i64]) -> Value {
    keys.iter().map(|k| serde_json::json!([partition, k, 0, 0])).collect()
}
