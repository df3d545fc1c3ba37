//! Deletion vectors and file indexes.

mod deletion_vector;
mod file_index;
pub(crate) mod global;
mod hash_index;

pub(crate) use deletion_vector::DeletionVector;
pub(crate) use file_index::{FileIndex, FileIndexWriter};
pub(crate) use hash_index::{for_each_hash_piece, read_hash_index};

use crate::error::{ErrorCode, Result};
use crate::runtime::{Env, LogLevel};

/// In the portable format, with runs wherever they are shorter.
fn append_bitmap(out: &mut Vec<u8>, mut bitmap: roaring::RoaringBitmap) -> Result<()> {
    bitmap.optimize();
    Ok(bitmap.serialize_into(out)?)
}

/// An index only saves time, so one that is missing or cannot be understood gives no answer.
pub(crate) fn if_usable<T>(env: &Env, answer: Result<Option<T>>) -> Result<Option<T>> {
    answer.or_else(|error| match error.code() {
        ErrorCode::Unsupported | ErrorCode::Corrupt | ErrorCode::NotFound => {
            env.log(LogLevel::Warn, "index", format_args!("an index is not used: {error}"));
            Ok(None)
        }
        _ => Err(error),
    })
}
