//! Moves the payloads of a primary-key table into packs, before their rows enter the buffer.

use arrow_array::{BooleanArray, LargeBinaryArray};
use arrow_select::nullif::nullif;

use super::bucket_writer::BucketWriter;
use super::data_file::FileLocation;
use super::input::Rows;
use crate::blob::{self, BlobColumn, BlobFileWriter, PACK_SUFFIX, PayloadSource};
use crate::error::{Result, ResultExt};
use crate::io::FileIo;
use crate::store::FileStore;
use crate::types::{BinaryRow, RowKind};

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

/// One bucket's packs. Dropping it deletes those that it has not handed over.
pub(super) struct Packs {
    io: FileIo,
    location: Option<FileLocation>,
    /// With the place of their column.
    open: Vec<(usize, BlobFileWriter)>,
    created: Vec<String>,
}

impl Packs {
    pub(super) fn new(io: &FileIo) -> Self {
        Self { io: io.clone(), location: None, open: Vec::new(), created: Vec::new() }
    }

    pub(super) fn seal(&mut self) -> Result<()> {
        self.open.drain(..).try_for_each(|(_, pack)| pack.finish().map(drop))
    }

    /// The packs are sealed. From here on only collecting deletes them.
    pub(super) fn hand_over(&mut self) {
        self.created.clear();
    }

    /// Returns the payload's descriptor.
    fn add(
        &mut self,
        store: &FileStore,
        address: (&BinaryRow, i32),
        column: usize,
        value: &[u8],
        source: &mut PayloadSource,
    ) -> Result<Vec<u8>> {
        let mut pack = match self.open.iter().position(|(of, _)| *of == column) {
            Some(place) => self.open.swap_remove(place).1,
            None => self.create(store, address)?,
        };
        let descriptor = pack.add(value, source)?.to_bytes();
        if pack.size() >= store.options().blob.target_file_size {
            pack.finish()?;
        } else {
            self.open.push((column, pack));
        }
        Ok(descriptor)
    }

    fn create(&mut self, store: &FileStore, address: (&BinaryRow, i32)) -> Result<BlobFileWriter> {
        let location = match &mut self.location {
            Some(location) => location,
            none => none.insert(FileLocation::of_data(store, address.0, address.1)?),
        };
        let path = location.next(&store.options().write.files.data_prefix, PACK_SUFFIX).path;
        self.created.push(path.clone());
        BlobFileWriter::create(&self.io, &path)
    }
}

impl Drop for Packs {
    fn drop(&mut self) {
        self.open.clear();
        self.created.iter().for_each(|path| self.io.remove_quietly(path));
    }
}
