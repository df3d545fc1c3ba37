//! BLOB descriptors, reading one BLOB by range, and collecting packs.

use super::boundary::{
    Status, Text, access, cleared, destroy, items, produce, produce_handle, required,
};
use super::maintenance::current_store_of;
use super::owned::{paimon_buffer, paimon_strings};
use super::table::{paimon_table, table_of};
use crate::blob::{BlobRange, Descriptor, blame_caller};
use crate::error::Error;
use crate::maintain::collect_packs;

/// One BLOB, open for reading by range. Shared between threads.
pub struct paimon_blob(BlobRange);

/// Makes the descriptor of `length` bytes of a file, from `offset` on. A length of -1 reaches to
/// the file's end. With `blob-as-descriptor`, a writer that is given it copies those bytes.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_blob_descriptor_encode(
    uri: Text,
    offset: i64,
    length: i64,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    produce_handle(out, || {
        let uri = uri.get("uri")?;
        if uri.is_empty() || offset < 0 || length < -1 {
            return Err(Error::invalid_argument(
                "a descriptor needs a URI, an offset of at least 0 and a length of at least -1",
            ));
        }
        Ok(paimon_buffer::new(Descriptor { uri, offset, length }.to_bytes()))
    })
}

/// Takes a descriptor apart, into `offset`, `length` and its URI, which `out` gets. Bytes that are
/// no descriptor are INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_blob_descriptor_decode(
    descriptor: *const u8,
    size: usize,
    offset: Option<&mut i64>,
    length: Option<&mut i64>,
    out: Option<&mut *mut paimon_buffer>,
) -> Status {
    let (offset, length) = (cleared(offset), cleared(length));
    produce_handle(out, || {
        let (offset, length) = (required(offset, "offset")?, required(length, "length")?);
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { items(descriptor, size, "descriptor") }?;
        let parts = Descriptor::parse(bytes).map_err(blame_caller)?;
        (*offset, *length) = (parts.offset, parts.length);
        Ok(paimon_buffer::new(parts.uri))
    })
}

/// Opens the BLOB of a descriptor, such as a read with `blob-as-descriptor` returns, with the
/// table's file system and scope. A file that is too short for it is CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_blob_open(
    table: Option<&paimon_table>,
    descriptor: *const u8,
    size: usize,
    out: Option<&mut *mut paimon_blob>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many bytes.
        let bytes = unsafe { items(descriptor, size, "descriptor") }?;
        let descriptor = Descriptor::parse(bytes).map_err(blame_caller)?;
        let store = table_of(table)?.store_of_splits("reading a BLOB")?;
        BlobRange::open(store.io(), descriptor).map(paimon_blob)
    })
}

/// The BLOB's length in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_blob_size(blob: Option<&paimon_blob>) -> u64 {
    access(blob, |blob| blob.0.size())
}

/// Copies the BLOB's bytes from `offset` on into `buffer`. `out` gets their number, which is less
/// than `capacity` only at the BLOB's end. On remote storage each call is one request.
/// The call that ends a pass from start to end also verifies the checksum, and may be CORRUPT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_blob_read_at(
    blob: Option<&paimon_blob>,
    offset: u64,
    buffer: *mut u8,
    capacity: usize,
    out: Option<&mut usize>,
) -> Status {
    produce(out, || {
        let blob = &required(blob, "blob")?.0;
        let count = blob.size().saturating_sub(offset).min(capacity as u64) as usize;
        required((capacity == 0 || !buffer.is_null()).then_some(()), "buffer")?;
        if count == 0 {
            return Ok(0);
        }
        // SAFETY: the caller lends `capacity` bytes, which we only write to.
        blob.read_at(offset, unsafe { std::slice::from_raw_parts_mut(buffer, count) })
    })
}

/// Frees the handle, and closes its file.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_blob_destroy(blob: Option<Box<paimon_blob>>) {
    destroy(blob);
}

/// Deletes the BLOB packs that no snapshot, tag or changelog of any branch points into, and that
/// were last changed before `older_than_millis`, counted from 1970. With 0 that is one day ago. It
/// must precede the start of every write that may yet be committed. `out` gets the paths, and
/// `bytes`, which may be NULL, their size in all. A dry run only lists them.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_collect_blob_packs(
    table: Option<&paimon_table>,
    older_than_millis: i64,
    dry_run: bool,
    bytes: Option<&mut u64>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    let bytes = cleared(bytes);
    produce_handle(out, || {
        let cutoff = (older_than_millis != 0).then_some(older_than_millis);
        let (paths, size) =
            collect_packs(&*current_store_of(table, "collecting packs")?, cutoff, dry_run)?;
        if let Some(bytes) = bytes {
            *bytes = size;
        }
        Ok(paimon_strings::new(paths))
    })
}
