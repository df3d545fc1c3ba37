//! Java's `DataInput` and `DataOutput`, in which splits and commit messages travel.

use std::borrow::Borrow;
use std::sync::Arc;

use bytes::Bytes;

use super::data_file_row::{FileEncoder, stored_row};
use super::{DataFileMeta, data_file_row};
use crate::error::{Error, Result};
use crate::types::BinaryRow;

/// Up to this size, the first file of a list tells that of the others.
const USUAL_FILE_BYTES: usize = 4 << 10;

/// Every failure is CORRUPT.
pub(crate) struct JavaReader<'a> {
    rest: &'a [u8],
}

fn truncated() -> Error {
    Error::corrupt("the bytes end too early")
}

impl<'a> JavaReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// Checks that nothing is left.
    pub(crate) fn finish(&self) -> Result<()> {
        match self.rest.len() {
            0 => Ok(()),
            left => Err(Error::corrupt(format_args!("{left} bytes are left over"))),
        }
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub(crate) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| truncated())
    }

    pub(crate) fn boolean(&mut self) -> Result<bool> {
        Ok(self.array()? != [0])
    }

    pub(crate) fn int(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub(crate) fn long(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    pub(crate) fn unsigned_long(&mut self) -> Result<u64> {
        self.long()?.try_into().map_err(|_| Error::corrupt("a size or offset is negative"))
    }

    /// An int length, then that many bytes.
    pub(crate) fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.int()?.try_into().map_err(|_| truncated())?;
        self.take(length)
    }

    /// Modified UTF-8: each UTF-16 unit on its own, after a 16-bit length.
    pub(crate) fn utf(&mut self) -> Result<String> {
        let invalid = || Error::corrupt("a string is not in Java's encoding");
        let length = u16::from_be_bytes(self.array()?);
        let (mut bytes, mut units) = (self.take(length.into())?.iter(), Vec::new());
        while let Some(first) = bytes.next() {
            let (mut unit, following) = match *first {
                ..0x80 => (u16::from(*first), 0),
                0xc0..0xe0 => (u16::from(first & 0x1f), 1),
                0xe0..0xf0 => (u16::from(first & 0x0f), 2),
                _ => return Err(invalid()),
            };
            for _ in 0..following {
                let next = bytes.next().filter(|next| *next & 0xc0 == 0x80).ok_or_else(invalid)?;
                unit = unit << 6 | u16::from(next & 0x3f);
            }
            units.push(unit);
        }
        String::from_utf16(&units).map_err(|_| invalid())
    }

    /// A boolean, then the value if that is true.
    pub(crate) fn optional<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.boolean()? { read(self).map(Some) } else { Ok(None) }
    }

    /// An int count, then the items.
    pub(crate) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let count = usize::try_from(self.int()?).ok().filter(|count| *count <= self.rest.len());
        (0..count.ok_or_else(truncated)?).map(|_| read(self)).collect()
    }

    pub(crate) fn row(&mut self) -> Result<BinaryRow> {
        stored_row(self.sized()?, Bytes::copy_from_slice)
    }

    /// A list of files, each a row of `field_count` fields: 15 to 21, by the format's version.
    pub(crate) fn data_files(&mut self, field_count: usize) -> Result<Vec<Arc<DataFileMeta>>> {
        self.list(|input| data_file_row::decode(input.sized()?, field_count).map(Arc::new))
    }
}

/// The counterpart of [`JavaReader`].
#[derive(Default)]
pub(crate) struct JavaWriter {
    bytes: Vec<u8>,
}

impl JavaWriter {
    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub(crate) fn boolean(&mut self, value: bool) {
        self.bytes.push(value.into());
    }

    pub(crate) fn int(&mut self, value: i32) {
        self.bytes.extend(value.to_be_bytes());
    }

    pub(crate) fn long(&mut self, value: i64) {
        self.bytes.extend(value.to_be_bytes());
    }

    pub(crate) fn sized(&mut self, bytes: &[u8]) {
        self.int(bytes.len() as i32);
        self.bytes.extend_from_slice(bytes);
    }

    pub(crate) fn utf(&mut self, text: &str) -> Result<()> {
        let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, 1..0x80));
        let mut encoded = Vec::new();
        for unit in text.encode_utf16().take_while(|_| !is_plain) {
            let following = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
            match unit {
                1..0x80 => encoded.push(unit as u8),
                0 | 0x80..0x800 => encoded.extend([0xc0 | (unit >> 6) as u8, following(0)]),
                _ => encoded.extend([0xe0 | (unit >> 12) as u8, following(6), following(0)]),
            }
        }
        let encoded = if is_plain { text.as_bytes() } else { &encoded };
        let too_long = |_| Error::invalid_argument("Java cannot read a path above 65535 bytes");
        self.bytes.extend(u16::try_from(encoded.len()).map_err(too_long)?.to_be_bytes());
        self.bytes.extend_from_slice(encoded);
        Ok(())
    }

    pub(crate) fn list<T>(
        &mut self,
        items: &[T],
        mut write: impl FnMut(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        self.int(items.len() as i32);
        items.iter().try_for_each(|item| write(self, item))
    }

    pub(crate) fn row(&mut self, row: &BinaryRow) {
        self.sized(row.serialized());
    }

    pub(crate) fn data_files(
        &mut self,
        files: impl IntoIterator<Item = impl Borrow<DataFileMeta>, IntoIter: ExactSizeIterator>,
        field_count: usize,
    ) -> Result<()> {
        let (files, mut encoder) = (files.into_iter(), FileEncoder::default());
        self.int(files.len() as i32);
        let count = files.len();
        for (place, file) in files.enumerate() {
            let row = encoder.encode(file.borrow(), field_count)?;
            if place == 0 {
                self.bytes.reserve(count * (row.len() + 16).min(USUAL_FILE_BYTES));
            }
            self.sized(row);
        }
        Ok(())
    }
}
