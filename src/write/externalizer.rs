//! Moves the payloads of a primary-key table into packs, before their rows enter the buffer.

use arrow_array::{BooleanArray, LargeBinaryArray};
use arrow_select::nullif::nullif;

use super::bucket_writer::BucketWriter;
use super::input::Rows;
use crate::blob;
use crate::blob::{BlobColumn, PayloadSource};
use crate::error::{Result, ResultExt};
use crate::store::FileStore;
use crate::types::RowKind;

/// Past this many, packs and blob files are ended after each batch, which bounds handles and buffers.
pub(super) const MAX_OPEN_BLOB_FILES: usize = 128;

pub(super) struct Externalizer {
    columns: Vec<usize>,
    source: PayloadSource,
}

impl Externalizer {
    /// `None` if the table has no packs.
    pub(super) fn new(store: &FileStore) -> Option<Self> {
        let options = &store.options().blob;
        let columns = blob::managed_columns(&store.schema().fields, options);
        (store.has_primary_key() && !columns.is_empty())
            .then(|| Self { columns, source: PayloadSource::new(store.blob_source(), options) })
    }

    /// Replaces payloads by descriptors. `targets` has each row's place among the `writers`.
    pub(super) fn apply(
        &mut self,
        store: &FileStore,
        rows: &mut Rows,
        targets: &[u32],
        writers: &mut [BucketWriter],
    ) -> Result<()> {
        let retracted: Vec<bool> = rows.kinds.iter().copied().map(RowKind::is_retraction).collect();
        let retracted = BooleanArray::from(retracted);
        let mut by_bucket: Vec<usize> = (0..rows.batch.rows).collect();
        by_bucket.sort_by_key(|row| targets[*row]);
        let mut open_packs: usize = writers.iter().map(|writer| writer.packs.open.len()).sum();
        for &place in &self.columns {
            let column = BlobColumn::new(&nullif(&rows.batch.columns[place], &retracted)?)?;
            let mut descriptors = vec![None; column.value_count()];
            for bucket_rows in by_bucket.chunk_by(|a, b| targets[*a] == targets[*b]) {
                let writer = &mut writers[targets[bucket_rows[0]] as usize];
                let (partition, bucket) = writer.address();
                let (address, packs) = ((&partition.clone(), bucket), &mut writer.packs);
                open_packs -= packs.open.len();
                for (at, value) in bucket_rows.iter().flat_map(|row| column.values_of(*row)) {
                    let added = packs.add(store, address, place, value, &mut self.source);
                    let name = &store.schema().fields[place].name;
                    descriptors[at] = Some(added.context(|| format!("column '{name}'"))?);
                }
                if open_packs >= MAX_OPEN_BLOB_FILES {
                    packs.seal()?;
                }
                open_packs += packs.open.len();
            }
            rows.batch.columns[place] =
                column.with_values(LargeBinaryArray::from_iter(descriptors))?;
        }
        self.source.close_files();
        Ok(())
    }
}
