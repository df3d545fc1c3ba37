//! One data or changelog file while it is written, with its metadata and the files beside it.

use super::layout::{FileLayout, FileRole};
use super::location::NewFile;
use super::stats;
use crate::blob::{BlobColumn, PackReferences, SIDECAR_SUFFIX};
use crate::error::Result;
use crate::format::FileWriter;
use crate::index::{FileIndex, FileIndexWriter};
use crate::io::PutMode;
use crate::meta::DataFileMeta;
use crate::runtime::Metric;
use crate::store::FileStore;
use crate::types::{Batch, RowKind, native_values};

pub(super) struct OpenFile {
    pub(super) writer: Box<dyn FileWriter>,
    pub(super) meta: DataFileMeta,
    index: Option<FileIndexWriter>,
    packs: PackReferences,
    path: String,
}

impl OpenFile {
    pub(super) fn new(
        store: &FileStore,
        layout: &FileLayout,
        file: NewFile,
        writer: Box<dyn FileWriter>,
    ) -> Result<Self> {
        let index = match layout.role {
            FileRole::Changelog => None,
            _ => index_writer(store)?,
        };
        let (write_cols, written_field_ids) = store.written_columns().unzip();
        let meta = DataFileMeta {
            write_cols,
            written_field_ids,
            file_name: file.name,
            min_sequence_number: i64::MAX,
            max_sequence_number: i64::MIN,
            schema_id: store.schema().id,
            level: layout.role.level(),
            delete_row_count: Some(0),
            file_source: Some(layout.role.source()),
            external_path: file.is_external.then(|| file.path.clone()),
            ..DataFileMeta::default()
        };
        Ok(Self { writer, meta, index, packs: PackReferences::default(), path: file.path })
    }

    /// The memory that stays until the file is finished.
    pub(super) fn state_bytes(&self) -> usize {
        self.writer.footer_bytes() + self.index.as_ref().map_or(0, FileIndexWriter::memory_bytes)
    }

    /// The batch has the layout's columns.
    pub(super) fn write(&mut self, layout: &FileLayout, batch: &Batch) -> Result<()> {
        self.writer.write(batch)?;
        if let Some(index) = &mut self.index {
            index.write(&batch.columns[layout.first_value_column..])?;
        }
        for place in &layout.pack_columns {
            let kinds = native_values::<i8>(&batch.columns[layout.first_value_column - 1]);
            let kept = (0..batch.rows).filter(|row| !RowKind::is_retraction(kinds[*row]));
            self.packs.add_rows(&BlobColumn::new(&batch.columns[*place])?, kept);
        }
        self.meta.row_count += batch.rows as u64;
        Ok(())
    }

    /// The path of each file beside it goes into `created` before that file is written.
    pub(super) fn finish(
        self,
        store: &FileStore,
        layout: &FileLayout,
        created: &mut Vec<String>,
    ) -> Result<DataFileMeta> {
        let Self { writer, mut meta, index, packs, path } = self;
        let written = writer.finish()?;
        let (fields, options) = (&store.schema().fields, store.options());
        let summaries = &written.columns[layout.first_value_column..];
        let keys = layout.key_columns.iter().map(|at| (&fields[*at], &summaries[*at]));
        meta.file_size = written.size;
        meta.key_stats = stats::key_stats(keys);
        (meta.value_stats, meta.value_stats_cols) =
            stats::value_stats(fields, summaries, &layout.stats_modes, options.write.stats.dense);
        if options.layout.row_tracking && !layout.stores_row_tracking() {
            // The commit puts its snapshot's id here.
            (meta.min_sequence_number, meta.max_sequence_number) = (0, 0);
        }
        meta.creation_time = Some(store.env().wall_clock_millis());
        let mut put_beside = |suffix: &str, content: Vec<u8>| {
            let path = [&path, suffix].concat();
            created.push(path.clone());
            meta.extra_files.push([&meta.file_name, suffix].concat());
            store.io().put(&path, content, PutMode::Fresh)
        };
        match index.map(FileIndexWriter::finish).transpose()? {
            Some(index) if index.len() as u64 > options.file_index.in_manifest_threshold => {
                put_beside(FileIndex::SUFFIX, index)?;
            }
            index => meta.embedded_index = index.map(Into::into),
        }
        if !layout.pack_columns.is_empty() {
            put_beside(SIDECAR_SUFFIX, packs.to_bytes()?)?;
        }
        store.env().count(Metric::FilesWritten, 1);
        Ok(meta)
    }
}

pub(super) fn index_writer(store: &FileStore) -> Result<Option<FileIndexWriter>> {
    let start = if store.is_narrowed() { FileIndexWriter::of_some } else { FileIndexWriter::new };
    start(&store.schema().fields, store.options())
}
