//! The lookup cache's file on the local disk. Values are appended, and each gives its room back to
//! the file system when it is dropped.

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::unnamed_file;
use crate::error::{Error, Result};

/// File systems give back only whole blocks.
const ALIGNMENT: u64 = 4096;

pub(super) struct Shelf {
    directory: PathBuf,
    /// Made on first use, or never if that fails.
    file: OnceLock<Result<Arc<ShelfFile>>>,
}

struct ShelfFile {
    file: File,
    process_id: u32,
    end: AtomicU64,
    used: AtomicU64,
    /// Once room could not be given back, or bytes could not be read.
    is_closed: AtomicBool,
}

/// Bytes that no longer change.
pub(crate) struct Shelved {
    file: Arc<ShelfFile>,
    offset: u64,
    length: usize,
}

impl Shelf {
    pub(super) fn new(directory: PathBuf) -> Self {
        Self { directory, file: OnceLock::new() }
    }

    /// The room that so many bytes take.
    pub(super) fn room_for(bytes: usize) -> u64 {
        (bytes as u64).next_multiple_of(ALIGNMENT)
    }

    /// Joins the parts. It leaves the file system at least as much free room as it has taken.
    pub(super) fn put(&self, parts: &[&[u8]]) -> Result<Shelved> {
        let create = || {
            let (file, process_id) = (unnamed_file(&self.directory)?, std::process::id());
            let (end, used, is_closed) = Default::default();
            Ok(Arc::new(ShelfFile { file, process_id, end, used, is_closed }))
        };
        let file = self.file.get_or_init(create).clone()?;
        let length = parts.iter().map(|part| part.len()).sum();
        let room = Self::room_for(length);
        if file.is_closed.load(Relaxed) {
            return Err(Error::io("the disk has failed, or cannot free a part of a file"));
        } else if file.used.load(Relaxed) + 2 * room > file.free_bytes()? {
            return Err(Error::io("the disk is short of room"));
        }
        file.used.fetch_add(room, Relaxed);
        let shelved = Shelved { offset: file.end.fetch_add(room, Relaxed), length, file };
        let mut offset = shelved.offset;
        for part in parts {
            shelved.file.file.write_all_at(part, offset)?;
            offset += part.len() as u64;
        }
        Ok(shelved)
    }
}

impl ShelfFile {
    fn free_bytes(&self) -> std::io::Result<u64> {
        let mut facts = MaybeUninit::<libc::statvfs>::uninit();
        // SAFETY: the descriptor is open, and the call fills the struct if it succeeds.
        let facts = unsafe {
            if libc::fstatvfs(self.file.as_raw_fd(), facts.as_mut_ptr()) != 0 {
                return Err(std::io::Error::last_os_error());
            }
            facts.assume_init()
        };
        Ok(facts.f_bavail.saturating_mul(facts.f_frsize))
    }
}

impl Shelved {
    pub(crate) fn len(&self) -> usize {
        self.length
    }

    pub(crate) fn is_readable(&self) -> bool {
        !self.file.is_closed.load(Relaxed)
    }

    pub(crate) fn read(&self, start: usize, bytes: &mut [u8]) -> Result<()> {
        self.file.file.read_exact_at(bytes, self.offset + start as u64).map_err(|error| {
            self.file.is_closed.store(true, Relaxed);
            Error::from(error).context("the lookup cache's file")
        })
    }
}

impl Drop for Shelved {
    fn drop(&mut self) {
        let (ShelfFile { file, used, .. }, room) = (&*self.file, Shelf::room_for(self.length));
        // After a `fork`, the parent still reads these bytes.
        if room == 0 || self.file.process_id != std::process::id() {
            return;
        }
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the descriptor is open, and no memory is passed.
        if unsafe { libc::fallocate(file.as_raw_fd(), mode, self.offset as _, room as _) } == 0 {
            used.fetch_sub(room, Relaxed);
        } else {
            self.file.is_closed.store(true, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_dropped_value_frees_its_room_and_spares_its_neighbours() {
        let directory = tempfile::tempdir().unwrap();
        let shelf = Shelf::new(directory.path().into());
        let [first, second, third] =
            [1, 2, 3].map(|byte| shelf.put(&[&[byte; 100_001], b"end"]).unwrap());
        let blocks = || first.file.file.metadata().unwrap().blocks();
        let before = blocks();
        drop(second);
        assert!(before - blocks() >= 100_000 / 512);
        for (value, byte) in [(&first, 1), (&third, 3)] {
            let mut bytes = vec![0; value.len()];
            value.read(0, &mut bytes).unwrap();
            assert_eq!(bytes, [&[byte; 100_001][..], b"end"].concat());
        }
        assert_eq!(std::fs::read_dir(&directory).unwrap().count(), 0);
    }
}
