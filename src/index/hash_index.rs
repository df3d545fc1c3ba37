//! The files that list the hash codes of a dynamic bucket's keys.

use crate::error::{Error, Result};
use crate::io::{FileIo, path};

/// `count` is the row count in the index manifest.
pub(crate) fn read_hash_index(io: &FileIo, file: &str, count: u64) -> Result<Vec<i32>> {
    let content = io.read(file, None)?;
    match content.as_chunks::<4>() {
        (hashes, []) if hashes.len() as u64 == count => {
            Ok(hashes.iter().map(|hash| i32::from_be_bytes(*hash)).collect())
        }
        _ => Err(Error::corrupt(format_args!("{}: not {count} hash codes", path::printable(file)))),
    }
}
