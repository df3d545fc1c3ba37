//! What the tests of both kinds of BLOB storage share.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int32Array, LargeBinaryArray, RecordBatch};
use serde_json::{Value, json};

use super::table::TestTable;
use crate::blob::Descriptor;
use crate::error::Result;
use crate::io::FileIo;
use crate::read::{ReadSpec, TableRead};
use crate::store::FileStore;
use crate::table::ScanContext;
use crate::types::Batch;

pub(crate) const AS_DESCRIPTOR: (&str, &str) = ("blob-as-descriptor", "true");
pub(crate) const EVERY_SHAPE: &str = "k INT, v BLOB, a ARRAY<BLOB>, m MAP<STRING, BLOB>";

pub(crate) fn rows_of_every_shape() -> Value {
    json!([
        [1, "one", ["a", null, "", "bcd"], [["z", "last"], ["", null], ["é", ""]]],
        [2, null, null, null],
        [3, "", [], []],
        [4, "x".repeat(100_000), [null], [["k", "y".repeat(40_000)]]],
    ])
}

/// For a table `(k INT, v BLOB)`, with keys from 0.
pub(crate) fn batch_of_values(values: &[impl AsRef<[u8]>]) -> RecordBatch {
    let keys: ArrayRef = Arc::new(Int32Array::from_iter_values(0..values.len() as i32));
    let values = Arc::new(LargeBinaryArray::from_iter_values(values));
    RecordBatch::try_from_iter([("k", keys), ("v", values)]).unwrap()
}

pub(crate) fn descriptor(uri: &str, offset: i64, length: i64) -> Vec<u8> {
    Descriptor { uri, offset, length }.to_bytes()
}

/// Without the library's help.
pub(crate) fn bytes_at(descriptor: &[u8]) -> Vec<u8> {
    let Descriptor { uri, offset, length } = Descriptor::parse(descriptor).unwrap();
    std::fs::read(uri).unwrap()[offset as usize..][..length as usize].to_vec()
}

/// The contents of the files below a directory whose names end so, by path.
pub(crate) fn files_ending(directory: impl AsRef<Path>, suffix: &str) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        let path = entry.to_str().unwrap().to_owned();
        if entry.is_dir() {
            files.extend(files_ending(&path, suffix));
        } else if path.ends_with(suffix) {
            files.insert(path, std::fs::read(entry).unwrap());
        }
    }
    files
}

impl TestTable {
    pub(crate) fn write_batch(&self, batch: &RecordBatch) -> Result<()> {
        let mut writer = crate::table::WriteContext::new(self.table.clone()).new_write()?;
        writer.write(batch)?;
        self.commit(&writer.prepare_commit(i64::MAX)?).map(drop)
    }

    /// One column, read through `io`, split by split.
    pub(crate) fn batches_through(&self, io: FileIo, column: &str) -> Result<Vec<Batch>> {
        let plan = ScanContext::new(self.table.clone()).new_scan()?.next_plan()?;
        let store: Arc<FileStore> = self.store().with_io(io);
        let fields = vec![store.schema().field(column).unwrap().clone()];
        let read = TableRead::new(store, ReadSpec { fields, ..ReadSpec::default() })?;
        let mut batches = Vec::new();
        for split in plan.unwrap_or_default().splits {
            batches.extend(read.read_split(&split)?.collect::<Result<Vec<_>>>()?);
        }
        Ok(batches)
    }

    /// The BLOBs of a column that are not null, whatever its shape.
    pub(crate) fn blobs_of(&self, column: &str) -> Result<Vec<Vec<u8>>> {
        let mut blobs = Vec::new();
        for batch in self.batches_through(self.store().io().clone(), column)? {
            let column = &batch.columns[0];
            for row in 0..batch.rows {
                let values = match (column.as_list_opt::<i32>(), column.as_map_opt()) {
                    (Some(lists), _) => lists.value(row),
                    (_, Some(maps)) => maps.value(row).column(1).clone(),
                    _ => column.slice(row, 1),
                };
                blobs.extend(values.as_binary::<i64>().iter().flatten().map(<[u8]>::to_vec));
            }
        }
        Ok(blobs)
    }

    #[track_caller]
    pub(crate) fn assert_descriptors_hold_the_payloads(&self) {
        for column in ["v", "a", "m"] {
            let descriptors = self.with(&[AS_DESCRIPTOR]).blobs_of(column).unwrap();
            let found: Vec<_> = descriptors.iter().map(|value| bytes_at(value)).collect();
            assert!(!found.is_empty() && found == self.blobs_of(column).unwrap(), "{column}");
        }
    }
}
