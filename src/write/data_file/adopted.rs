//! A data file that is a copy of a foreign one, byte for byte.

use std::sync::Arc;

use super::layout::{FileLayout, FileRole};
use super::location::FileLocation;
use super::open_file::OpenFile;
use crate::error::Result;
use crate::format::summarizer;
use crate::meta::DataFileMeta;
use crate::runtime::Metric;
use crate::store::FileStore;
use crate::types::{BatchStream, BinaryRow};

/// Copies `original` into a table without buckets. `read` is given the copy's path, and gives its
/// rows with all of the table's columns, from which statistics and indexes are made. The original
/// is only read, and after a failure no new file is left.
pub(crate) fn adopt_file(
    store: &FileStore,
    partition: &BinaryRow,
    original: &str,
    format: &str,
    read: impl FnOnce(&str) -> Result<BatchStream>,
) -> Result<Arc<DataFileMeta>> {
    let layout = FileLayout::new(store, FileRole::Appended)?;
    let file =
        FileLocation::of_data(store, partition, 0)?.next(&layout.prefix, &format!(".{format}"));
    let (path, mut created) = (file.path.clone(), vec![file.path.clone()]);
    let describe = || {
        let size = store.io().copy(original, &path)?;
        let mut open = OpenFile::new(store, &layout, file, summarizer(&layout.fields, size))?;
        let mut memory = store.env().reserve(0)?;
        for batch in read(&path)? {
            open.write(&layout, &batch?)?;
            memory.resize(open.state_bytes())?;
        }
        store.env().count(Metric::RowsWritten, open.meta.row_count);
        open.meta.min_sequence_number = 0;
        open.meta.max_sequence_number = open.meta.row_count as i64 - 1;
        open.finish(store, &layout, &mut created)
    };
    let described = describe().map(Arc::new);
    described.inspect_err(|_| created.iter().for_each(|path| store.io().remove_quietly(path)))
}
