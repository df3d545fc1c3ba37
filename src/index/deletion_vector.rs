//! The deleted rows of a data file, and the index files that hold them.

use std::ops::{Deref, DerefMut, Range};

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use roaring::{RoaringBitmap, RoaringTreemap};

use crate::error::{Error, Result, ResultExt};
use crate::io::{FileIo, PutMode, path};
use crate::meta::{DeletionFile, DeletionVectorMeta, IndexFileMeta};

const FILE_VERSION: u8 = 1;
const NARROW_MAGIC: [u8; 4] = 1_581_511_376u32.to_be_bytes();
const WIDE_MAGIC: [u8; 4] = 1_681_511_377u32.to_le_bytes();
/// The size before a vector's body and the checksum after it. Only the recorded length of a
/// 64-bit vector counts them.
const FRAME_BYTES: u64 = 8;
/// Far beyond any file's rows. The 64-bit form grows with the last position.
const POSITION_BITS: u32 = 40;

/// Physical positions, counted from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct DeletionVector(RoaringTreemap);

impl Deref for DeletionVector {
    type Target = RoaringTreemap;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for DeletionVector {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl DeletionVector {
    pub(crate) fn read(io: &FileIo, place: &DeletionFile) -> Result<Self> {
        let end = place.offset.saturating_add(place.length).saturating_add(FRAME_BYTES);
        let bytes = io.read_part(&place.path, place.offset..end)?;
        Self::decode(&bytes, place.length).context(|| {
            format!("deletion vector at byte {} of {}", place.offset, path::printable(&place.path))
        })
    }

    fn decode(bytes: &[u8], recorded_length: u64) -> Result<Self> {
        let cut_short = || Error::corrupt("it is cut short");
        let (size, rest) = bytes.split_first_chunk().ok_or_else(cut_short)?;
        let size = u32::from_be_bytes(*size);
        let (body, rest) = rest.split_at_checked(size as usize).ok_or_else(cut_short)?;
        if *rest.first_chunk().ok_or_else(cut_short)? != crc32fast::hash(body).to_be_bytes() {
            return Err(Error::corrupt("its checksum is wrong"));
        }
        let (positions, frame) = match body.split_first_chunk().ok_or_else(cut_short)? {
            (&NARROW_MAGIC, bitmap) => {
                let low = RoaringBitmap::deserialize_from(bitmap);
                (low.map(|low| RoaringTreemap::from_bitmaps([(0, low)])), 0)
            }
            (&WIDE_MAGIC, bitmap) => (RoaringTreemap::deserialize_from(bitmap), FRAME_BYTES),
            _ => return Err(Error::corrupt("its magic number is unknown")),
        };
        if u64::from(size) + frame != recorded_length {
            return Err(Error::corrupt(format_args!(
                "its size is {size}, but its recorded length is {recorded_length}"
            )));
        }
        // Java writes empty bitmaps, which `roaring` expects never to hold.
        let positions = positions.map_err(Error::corrupt)?;
        let used = positions.bitmaps().filter(|(_, low)| !low.is_empty());
        Ok(Self(RoaringTreemap::from_bitmaps(used.map(|(high, low)| (high, low.clone())))))
    }

    /// Set for the rows of the range that remain; `None` if all do.
    pub(crate) fn survivors(&self, rows: Range<u64>) -> Option<BooleanBuffer> {
        let mut positions = self.0.iter();
        positions.advance_to(rows.start);
        let mut deleted =
            positions.skip_while(|at| *at < rows.start).take_while(|at| *at < rows.end).peekable();
        deleted.peek()?;
        let count = (rows.end - rows.start) as usize;
        let mut mask = BooleanBufferBuilder::new(count);
        mask.append_n(count, true);
        deleted.for_each(|position| mask.set_bit((position - rows.start) as usize, false));
        Some(mask.finish())
    }

    /// Writes one index file with the vectors of some data files, given by name. `wide` asks for
    /// the 64-bit form.
    pub(crate) fn write_file<'a>(
        io: &FileIo,
        file_path: &str,
        vectors: impl IntoIterator<Item = (&'a str, &'a Self)>,
        wide: bool,
    ) -> Result<IndexFileMeta> {
        let (mut bytes, mut places) = (vec![FILE_VERSION], Vec::new());
        for (name, vector) in vectors {
            let (offset, body) = (bytes.len() as u64, vector.body(wide).context(|| name)?);
            if bytes.len() + body.len() > i32::MAX as usize - FRAME_BYTES as usize {
                return Err(Error::unsupported("a deletion vector file of more than 2 GiB"));
            }
            bytes.extend((body.len() as u32).to_be_bytes());
            bytes.extend(&body);
            bytes.extend(crc32fast::hash(&body).to_be_bytes());
            places.push(DeletionVectorMeta {
                data_file_name: name.to_owned(),
                offset,
                length: body.len() as u64 + if wide { FRAME_BYTES } else { 0 },
                cardinality: Some(vector.len()),
            });
        }
        let file_size = bytes.len() as u64;
        io.put(file_path, bytes, PutMode::Fresh)?;
        Ok(IndexFileMeta {
            index_type: IndexFileMeta::DELETION_VECTORS.to_owned(),
            file_name: file_path.rsplit('/').next().unwrap_or_default().to_owned(),
            file_size,
            row_count: places.len() as u64,
            deletion_vectors: Some(places),
            ..IndexFileMeta::default()
        })
    }

    fn body(&self, wide: bool) -> Result<Vec<u8>> {
        let low_bits = |high| {
            let found = self.0.bitmaps().find(|(key, _)| *key == high);
            found.map(|(_, low)| low.clone()).unwrap_or_default()
        };
        if !wide {
            if self.0.max().is_some_and(|last| last > i32::MAX as u64) {
                return Err(Error::unsupported(
                    "deleting a row beyond position 2^31 without 'deletion-vectors.bitmap64'",
                ));
            }
            let mut body = NARROW_MAGIC.to_vec();
            super::append_bitmap(&mut body, low_bits(0))?;
            return Ok(body);
        }
        if self.0.max().is_some_and(|last| last >> POSITION_BITS != 0) {
            return Err(Error::unsupported(format_args!(
                "deleting a row beyond position 2^{POSITION_BITS}"
            )));
        }
        // Like Java, list every high word up to the last one used.
        let count = self.0.max().map_or(0, |last| (last >> 32) + 1);
        let mut body = [&WIDE_MAGIC[..], &count.to_le_bytes()].concat();
        for high in 0..count as u32 {
            body.extend(high.to_le_bytes());
            super::append_bitmap(&mut body, low_bits(high))?;
        }
        Ok(body)
    }
}
