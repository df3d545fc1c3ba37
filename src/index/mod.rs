//! Deletion vectors and file indexes.

mod deletion_vector;
mod file_index;
pub(crate) mod global;
mod hash_index;

pub(crate) use deletion_vector::DeletionVector;
pub(crate) use file_index::{FileIndex, FileIndexWriter};
pub(crate) use hash_index::read_hash_index;

/// In the portable format, with runs wherever they are shorter.
fn append_bitmap(
    out: &mut Vec<u8>,
    mut bitmap: roaring::RoaringBitmap,
) -> crate::error::Result<()> {
    bitmap.optimize();
    Ok(bitmap.serialize_into(out)?)
}
