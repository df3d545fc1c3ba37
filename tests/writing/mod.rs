//! Writers, from batches to committed files.

mod blobs;
mod buckets;
mod failures;
mod files;
mod histories;
mod memory;
mod rows;

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::support::table::TestTable;
use crate::commit::BATCH_IDENTIFIER;
use crate::error::{Error, ErrorCode};
use crate::meta::{CommitMessage, DataFileMeta};
use crate::store::FileStore;
use crate::table::WriteContext;
use crate::write::{TableWrite, WriteSpec};

type Options<'a> = &'a [(&'a str, &'a str)];

/// With the primary key `k` and, unless the options say otherwise, one bucket.
fn keyed(columns: &str, options: Options<'_>) -> TestTable {
    TestTable::new(columns, &[&[("primary-key", "k"), ("bucket", "1")], options].concat())
}

fn writer(table: &TestTable) -> TableWrite {
    WriteContext::new(table.table.clone()).new_write().unwrap()
}

/// One that does not compact.
fn writer_on(store: &Arc<FileStore>) -> TableWrite {
    TableWrite::new(store.clone(), WriteSpec::default()).unwrap()
}

fn finish(mut writer: TableWrite) -> Vec<CommitMessage> {
    writer.prepare_commit(BATCH_IDENTIFIER).unwrap()
}

fn rows_of(count: i64, row: impl Fn(i64) -> Value) -> Value {
    (0..count).map(row).collect()
}

fn new_files(messages: &[CommitMessage]) -> Vec<Arc<DataFileMeta>> {
    messages.iter().flat_map(|message| message.data.new_files.clone()).collect()
}

/// How many of this process's descriptors are of files there, named or not.
fn open_files_below(directory: impl AsRef<Path>) -> usize {
    let handles = std::fs::read_dir("/proc/self/fd").unwrap().flatten();
    let files = handles.filter_map(|handle| std::fs::read_link(handle.path()).ok());
    files.filter(|file| file.starts_with(&directory)).count()
}

/// Everything below a directory but schemas.
fn files_below(directory: impl AsRef<Path>) -> Vec<String> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        match entry.is_dir() {
            true if entry.ends_with("schema") => {}
            true => files.extend(files_below(entry)),
            false => files.push(entry.to_str().unwrap().to_owned()),
        }
    }
    files.sort();
    files
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, code: ErrorCode, reason: &str) {
    let Err(error) = outcome else { panic!("expected an error about {reason}") };
    assert!(error.code() == code && error.to_string().contains(reason), "{error:?}");
}
