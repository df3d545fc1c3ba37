//! Each record of a blob file or pack ends with a CRC-32 of all its other bytes.

use std::ops::Range;

use crc32fast::Hasher;

use super::record::{RECORD_MAGIC, record_of_only};
use super::{BlobFile, PACK_SUFFIX};
use crate::error::{Error, ErrorCode, Result};
use crate::io::{InputFile, path, try_zeroed};

/// The CRC-32 of any bytes that end with their own.
const RESIDUE: u32 = 0x2144_DF1C;
const CHUNK_BYTES: u64 = 4 << 20;

/// Whether the name is that of a blob file or pack. A user's own file may have it too.
pub(super) fn may_have_records(uri: &str) -> bool {
    uri.ends_with(".blob")
}

/// `whole` has been given all the bytes of the record that ends at `end`.
pub(super) fn check_record(file: &InputFile, end: u64, whole: Hasher) -> Result<()> {
    if whole.finalize() == RESIDUE {
        return Ok(());
    }
    let error = Error::corrupt(format_args!("the BLOB that ends at byte {end} fails its checksum"));
    Err(error.context(path::printable(file.path())))
}

/// For a payload that is read in pieces, from a file that may be anyone's.
#[derive(Clone)]
pub(super) struct PayloadSum(Hasher);

impl PayloadSum {
    pub(super) fn new() -> Self {
        let mut hasher = Hasher::new();
        hasher.update(&RECORD_MAGIC);
        Self(hasher)
    }

    pub(super) fn add(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    /// `following` are the bytes after the payload, as many as end a record. Otherwise the payload
    /// is damaged, or shares its record, or has none.
    pub(super) fn fills_intact_record(mut self, following: &[u8]) -> bool {
        self.add(following);
        self.0.finalize() == RESIDUE
    }
}

/// The bytes that [`PayloadSum::fills_intact_record`] asks for.
pub(super) fn trailer_after(file: &InputFile, payload: &Range<u64>) -> Range<u64> {
    payload.end..record_of_only(payload).end.min(file.size())
}

/// Judges the payloads of one file that do not fill an intact record.
pub(super) struct Records {
    file: InputFile,
    /// `None` if the file is a user's.
    index: Option<BlobFile>,
    last_verified: Range<u64>,
}

impl Records {
    pub(super) fn open(file: &InputFile) -> Result<Self> {
        let index = match BlobFile::open(file.clone()) {
            Err(error)
                if error.code() == ErrorCode::Corrupt && !file.path().ends_with(PACK_SUFFIX) =>
            {
                None
            }
            other => Some(other?),
        };
        Ok(Self { file: file.clone(), index, last_verified: 0..0 })
    }

    pub(super) fn around(&self, payload: &Range<u64>) -> Option<Range<u64>> {
        self.index.as_ref()?.record_around(payload)
    }

    /// Reads the payload's whole record, unless that was the last to be verified.
    pub(super) fn verify(&mut self, payload: &Range<u64>) -> Result<()> {
        let Some(record) = self.around(payload).filter(|it| *it != self.last_verified) else {
            return Ok(());
        };
        let size = CHUNK_BYTES.min(record.end - record.start);
        let _memory = self.file.env().reserve(size as usize)?;
        let (mut chunk, mut whole) = (try_zeroed(size)?, Hasher::new());
        for start in record.clone().step_by(chunk.len()) {
            let piece = &mut chunk[..size.min(record.end - start) as usize];
            self.file.read_at(start, piece)?;
            whole.update(piece);
        }
        check_record(&self.file, record.end, whole)?;
        self.last_verified = record;
        Ok(())
    }
}
