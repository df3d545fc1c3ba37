//! Replaces descriptors by their payloads.
//!
//! Payloads go from the file straight to their places in the Arrow buffer, neighbours in one
//! request. Batches are small enough to stay in the processor's cache, and their buffers are used
//! again once the consumer lets go, which spares the page faults of fresh memory.

use std::sync::{Arc, Mutex, Weak};

use arrow_array::{ArrayRef, LargeBinaryArray};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use bytes::Bytes;

use super::requests::{Framing, fill};
use super::source::OpenFiles;
use super::{BlobColumn, Descriptor, holds_blobs, is_managed};
use crate::error::{Error, Result, ResultExt};
use crate::io::{FileIo, try_zeroed};
use crate::options::BlobOptions;
use crate::runtime::lock;
use crate::types::{Batch, BatchStream, DataField, TypeKind};

const LOCAL_BATCH_BYTES: u64 = 1 << 20;
const REMOTE_BATCH_BYTES: u64 = 16 << 20;

const MAX_SPARE_BUFFERS: usize = 16;

type SpareBuffers = Mutex<Vec<Vec<u8>>>;

/// Batches of descriptors, each worth a bounded number of bytes or else a single row. Clones share
/// them, so that several threads can fetch for one stream.
#[derive(Clone)]
pub(crate) struct Unfetched(Arc<Mutex<Option<BatchStream>>>);

impl Iterator for Unfetched {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut shared = lock(&self.0);
        let mut batches = shared.take()?;
        let next = batches.next()?;
        *shared = next.is_ok().then_some(batches);
        Some(next)
    }
}

#[derive(Clone)]
pub(crate) struct PayloadFetcher {
    /// The places and names of the columns to fetch, and where their payloads lie.
    columns: Arc<[(usize, String, Framing)]>,
    spare: Arc<SpareBuffers>,
}

impl PayloadFetcher {
    /// `None` if batches of these fields are returned as they are stored.
    pub(crate) fn new(fields: &[DataField], options: &BlobOptions) -> Result<Option<Self>> {
        let mut columns = Vec::new();
        for (place, field) in fields.iter().enumerate() {
            let name = &field.name;
            if !holds_blobs(field.kind()) {
                if field.kind().contains(&|kind| *kind == TypeKind::Blob) {
                    return Err(Error::unsupported(format_args!("the nested BLOBs of '{name}'")));
                }
            } else if options.view_fields.contains(name) {
                if options.resolves_views {
                    return Err(Error::unsupported(format_args!(
                        "resolving the BLOB views of column '{name}'; set \
                         'blob-view.resolve.enabled' to false to read the references"
                    )));
                }
            } else if !options.as_descriptor {
                let framing = match field.kind() {
                    _ if !is_managed(field, options) => Framing::Bare,
                    TypeKind::Blob => Framing::RecordEach,
                    _ => Framing::RecordPerRow,
                };
                columns.push((place, name.clone(), framing));
            }
        }
        Ok((!columns.is_empty()).then(|| Self { columns: columns.into(), spare: Arc::default() }))
    }

    pub(crate) fn divide(&self, io: &FileIo, mut batches: BatchStream) -> Unfetched {
        let limit = if io.env().is_remote() { REMOTE_BATCH_BYTES } else { LOCAL_BATCH_BYTES };
        // Each thread fills a batch, and others wait for the consumer.
        let batches_at_once = 4 * io.env().threads().max(1) as u64;
        let limit = limit.min(io.env().memory_limit() / batches_at_once);
        let (fetcher, mut files) = (self.clone(), OpenFiles::new(io));
        let mut parts = Vec::new().into_iter();
        let mut next = move || loop {
            if let Some(part) = parts.next() {
                return Ok(Some(part));
            }
            let Some(batch) = batches.next().transpose()? else { return Ok(None) };
            parts = fetcher.cut(&mut files, &batch, limit)?.into_iter();
        };
        let parts = Box::new(std::iter::from_fn(move || next().transpose()));
        Unfetched(Arc::new(Mutex::new(Some(parts))))
    }

    pub(crate) fn fetch_stream(&self, io: &FileIo, parts: Unfetched) -> BatchStream {
        let (fetcher, mut files) = (self.clone(), OpenFiles::new(io));
        Box::new(parts.map(move |part| fetcher.fetch(&mut files, part?)))
    }

    pub(crate) fn fetch_whole(&self, io: &FileIo, batch: Batch) -> Result<Batch> {
        self.fetch(&mut OpenFiles::new(io), batch)
    }

    fn cut(&self, files: &mut OpenFiles, batch: &Batch, limit: u64) -> Result<Vec<Batch>> {
        let mut row_bytes = vec![0_u64; batch.rows];
        for (place, name, _) in self.columns.iter() {
            let column = BlobColumn::new(&batch.columns[*place])?;
            for (row, bytes) in row_bytes.iter_mut().enumerate() {
                for (_, value) in column.values_of(row) {
                    let blob = measured(files, value).context(|| format!("column '{name}'"))?;
                    *bytes = bytes.saturating_add(blob.length as u64);
                }
            }
        }
        let (mut parts, mut start, mut total) = (Vec::new(), 0, 0_u64);
        for (row, bytes) in row_bytes.into_iter().enumerate() {
            total = total.saturating_add(bytes);
            if total > limit && row > start {
                parts.push(batch.slice(start, row - start));
                (start, total) = (row, bytes);
            }
        }
        parts.push(batch.slice(start, batch.rows - start));
        Ok(parts)
    }

    fn fetch(&self, files: &mut OpenFiles, mut batch: Batch) -> Result<Batch> {
        for (place, name, framing) in self.columns.iter() {
            let fetched = self.fetch_column(files, &batch.columns[*place], *framing);
            batch.columns[*place] = fetched.context(|| format!("column '{name}'"))?;
        }
        Ok(batch)
    }

    fn fetch_column(
        &self,
        files: &mut OpenFiles,
        stored: &ArrayRef,
        framing: Framing,
    ) -> Result<ArrayRef> {
        let column = BlobColumn::new(stored)?;
        let mut blobs = vec![None; column.value_count()];
        for (place, value) in (0..stored.len()).flat_map(|row| column.values_of(row)) {
            blobs[place] = Some(measured(files, value)?);
        }
        let lengths = blobs.iter().map(|blob| blob.map_or(0, |blob| blob.length as usize));
        let total = lengths.clone().fold(0, usize::saturating_add);
        let _memory = files.io.env().reserve(total)?;
        let mut buffer = self.buffer_of(total)?;
        let mut unassigned = &mut buffer.bytes[..total];
        let assign = |blob: &Descriptor<'_>| unassigned.split_off_mut(..blob.length as usize);
        let targets: Vec<_> = blobs.iter().flatten().filter_map(assign).collect();
        fill(files, blobs.iter().flatten().copied().zip(targets).collect(), framing)?;
        let nulls: NullBuffer = blobs.iter().map(Option::is_some).collect();
        column.with_values(LargeBinaryArray::try_new(
            OffsetBuffer::from_lengths(lengths),
            Buffer::from(Bytes::from_owner(buffer).slice(..total)),
            (nulls.null_count() > 0).then_some(nulls),
        )?)
    }

    fn buffer_of(&self, size: usize) -> Result<LentBuffer> {
        if !(LOCAL_BATCH_BYTES / 4..=LOCAL_BATCH_BYTES).contains(&(size as u64)) {
            return Ok(LentBuffer { bytes: try_zeroed(size as u64)?, home: Weak::new() });
        }
        let spare = lock(&self.spare).pop();
        let bytes = spare.map_or_else(|| try_zeroed(LOCAL_BATCH_BYTES), Ok)?;
        Ok(LentBuffer { bytes, home: Arc::downgrade(&self.spare) })
    }
}

/// The descriptor with its true length. A large one is checked before anything is allocated for it.
fn measured<'a>(files: &mut OpenFiles, value: &'a [u8]) -> Result<Descriptor<'a>> {
    let blob = Descriptor::parse(value)?;
    if (0..=LOCAL_BATCH_BYTES as i64).contains(&blob.length) {
        return Ok(blob);
    }
    Ok(Descriptor { length: files.locate(blob)?.size() as i64, ..blob })
}

/// Goes back to its read, if that is still alive, when the consumer releases the batch.
struct LentBuffer {
    bytes: Vec<u8>,
    home: Weak<SpareBuffers>,
}

impl AsRef<[u8]> for LentBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for LentBuffer {
    fn drop(&mut self) {
        // Never waits: in a forked child, the lock's holder may not exist.
        if let Some(home) = self.home.upgrade()
            && let Ok(mut spare) = home.try_lock()
            && spare.len() < MAX_SPARE_BUFFERS
        {
            spare.push(std::mem::take(&mut self.bytes));
        }
    }
}
