//! The local disk.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, IoSliceMut, Read, Write};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use bytes::Bytes;

use super::{FileStatus, FileSystem, PutMode, ReadableFile, WritableFile, path};
use crate::error::{Error, Result, ResultExt};
use crate::runtime::Env;

const FILES_SYNCED_TOGETHER: usize = 16;
/// With their gaps, they stay within `IOV_MAX`.
const TARGETS_READ_TOGETHER: usize = 512;
/// Between two looks at whether the work should stop.
const BYTES_COPIED_TOGETHER: u64 = 64 << 20;
/// The disk gets a growing file in such pieces, so that little is left to wait for at its end.
const WRITEBACK_BYTES: u64 = 1 << 20;

pub(crate) struct LocalFileSystem;

impl FileSystem for LocalFileSystem {
    fn open(&self, _: &Env, path: &str, _: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        let file = File::open(on_disk(path))?;
        Ok(Box::new(LocalInput { size: file.metadata()?.len(), file }))
    }

    fn create(&self, _: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        Ok(Box::new(LocalOutput::create(on_disk(path).to_owned())?))
    }

    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        let target = on_disk(path);
        if mode == PutMode::Fresh {
            let mut output = self.create(env, target)?;
            output.write(env, &content)?;
            return output.finish(env);
        }
        let directory = path::parent(target);
        let staged_name = format!(".{}.{}.tmp", path::file_name(target), uuid::Uuid::new_v4());
        let mut staged = LocalOutput::create(path::join(directory, &staged_name))?;
        staged.file.write_all(&content)?;
        if mode != PutMode::Hint {
            staged.file.sync_data()?;
        }
        if mode == PutMode::IfAbsent {
            publish_if_absent(&staged.path, target)?;
        } else {
            fs::rename(&staged.path, target)?;
            staged.keep = true;
        }
        drop(staged);
        if mode != PutMode::Hint {
            sync_directory(directory)?;
        }
        Ok(())
    }

    /// The disk writes them side by side, and their directory is synced once.
    fn put_fresh(&self, env: &Env, files: &[(String, Bytes)]) -> Result<()> {
        for group in files.chunks(FILES_SYNCED_TOGETHER) {
            let mut outputs = Vec::with_capacity(group.len());
            for (path, content) in group {
                let mut output = LocalOutput::create(on_disk(path).to_owned())?;
                output.write(env, content)?;
                outputs.push(output);
            }
            outputs.iter().for_each(|output| start_writeback(&output.file, 0..output.size));
            for output in &mut outputs {
                output.file.sync_data()?;
                output.keep = true;
            }
        }
        files.first().map_or(Ok(()), |(path, _)| Ok(sync_directory(path::parent(on_disk(path)))?))
    }

    /// The kernel copies, and shares the blocks where the file system can.
    fn copy(&self, env: &Env, from: &str, to: &str, _: u64) -> Result<bool> {
        let original = File::open(on_disk(from))?;
        let mut output = Box::new(LocalOutput::create(on_disk(to).to_owned())?);
        while io::copy(&mut (&original).take(BYTES_COPIED_TOGETHER), &mut output.file)? > 0 {
            env.check()?;
        }
        output.finish(env).map(|()| true)
    }

    fn stat(&self, _: &Env, path: &str) -> Result<FileStatus> {
        Ok(status(path::file_name(path).to_owned(), &fs::metadata(on_disk(path))?))
    }

    fn list(&self, _: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        let mut children = Vec::new();
        for entry in fs::read_dir(on_disk(directory))? {
            let entry = entry?;
            // No table has a name that is not UTF-8, and others may delete files while we list.
            if let Ok(name) = entry.file_name().into_string()
                && let Some(metadata) = fs::metadata(entry.path()).optional()?
            {
                children.push(status(name, &metadata));
            }
        }
        Ok(children)
    }

    fn make_dir(&self, _: &Env, path: &str) -> Result<()> {
        Ok(make_durable_dirs(on_disk(path))?)
    }

    fn remove(&self, _: &Env, path: &str, recursive: bool) -> Result<()> {
        let path = on_disk(path);
        match fs::symlink_metadata(path)?.is_dir() {
            false => fs::remove_file(path)?,
            true if recursive => fs::remove_dir_all(path)?,
            true => fs::remove_dir(path)?,
        }
        Ok(())
    }

    fn rename(&self, _: &Env, from: &str, to: &str) -> Result<()> {
        let (from, to) = (on_disk(from), on_disk(to));
        let is_dir = fs::symlink_metadata(from)?.is_dir();
        make_durable_dirs(path::parent(to))?;
        if is_dir {
            // Claiming the name is atomic, and a rename replaces the empty directory.
            fs::create_dir(to)?;
            fs::rename(from, to).inspect_err(|_| drop(fs::remove_dir(to)))?;
        } else {
            publish_if_absent(from, to)?;
            fs::remove_file(from).optional()?;
        }
        sync_directory(path::parent(to))?;
        Ok(sync_directory(path::parent(from))?)
    }

    fn is_remote(&self, _: &str) -> bool {
        false
    }
}

/// Stored paths, such as external ones, may still carry `file:`.
fn on_disk(path: &str) -> &str {
    path::split(path).2
}

fn status(name: String, metadata: &Metadata) -> FileStatus {
    FileStatus {
        name,
        size: metadata.len(),
        is_dir: metadata.is_dir(),
        modified_millis: metadata.mtime() * 1000 + metadata.mtime_nsec() / 1_000_000,
    }
}

/// A hard link fails if the name is taken, which a check and a rename cannot promise.
fn publish_if_absent(staged: &str, target: &str) -> Result<()> {
    fs::hard_link(staged, target).map_err(|error| match error.raw_os_error() {
        Some(libc::EPERM | libc::EOPNOTSUPP | libc::ENOSYS) => Error::unsupported(
            "the file system has no hard links, which atomic create-if-absent needs",
        ),
        _ => error.into(),
    })
}

/// Only a head start for the sync that follows, which reports any failure.
fn start_writeback(_file: &File, _bytes: Range<u64>) {
    #[cfg(target_os = "linux")]
    // SAFETY: the descriptor is open, and the call touches no memory of ours.
    unsafe {
        let (start, length) = (_bytes.start as _, (_bytes.end - _bytes.start) as _);
        libc::sync_file_range(_file.as_raw_fd(), start, length, libc::SYNC_FILE_RANGE_WRITE);
    }
}

fn sync_directory(directory: &str) -> io::Result<()> {
    match File::open(directory)?.sync_all() {
        // Some network and FUSE file systems cannot sync directories.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        outcome => outcome,
    }
}

fn make_durable_dirs(directory: &str) -> io::Result<()> {
    let mut missing = Vec::new();
    let mut ancestor = directory;
    while !fs::exists(ancestor)? && path::parent(ancestor) != ancestor {
        missing.push(ancestor);
        ancestor = path::parent(ancestor);
    }
    fs::create_dir_all(directory)?;
    missing.into_iter().try_for_each(|created| sync_directory(path::parent(created)))
}

struct LocalInput {
    file: File,
    size: u64,
}

impl ReadableFile for LocalInput {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, _: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.file.read_exact_at(buffer, offset)?)
    }

    fn read_scattered(&self, _: &Env, targets: &mut [(u64, &mut [u8])]) -> Result<()> {
        for group in targets.chunks_mut(TARGETS_READ_TOGETHER) {
            let span = super::span_of(group);
            let wanted: usize = group.iter().map(|(_, target)| target.len()).sum();
            let mut gaps = vec![0; (span.end - span.start) as usize - wanted];
            let (mut gaps, mut end, mut slices) = (&mut gaps[..], span.start, Vec::new());
            for (offset, target) in group {
                slices.extend(gaps.split_off_mut(..(*offset - end) as usize).map(IoSliceMut::new));
                end = *offset + target.len() as u64;
                slices.push(IoSliceMut::new(target));
            }
            read_exact_vectored(&self.file, span, &mut slices)?;
        }
        Ok(())
    }
}

/// The slices are as long as the range in all.
fn read_exact_vectored(
    file: &File,
    mut range: Range<u64>,
    mut slices: &mut [IoSliceMut<'_>],
) -> io::Result<()> {
    while !range.is_empty() {
        let (vectors, count) = (slices.as_mut_ptr().cast(), slices.len() as libc::c_int);
        // SAFETY: `IoSliceMut` has the layout of `iovec`, and each is borrowed for this call.
        let read = unsafe { libc::preadv(file.as_raw_fd(), vectors, count, range.start as _) };
        match usize::try_from(read).map_err(|_| io::Error::last_os_error()) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(read) => {
                IoSliceMut::advance_slices(&mut slices, read);
                range.start += read as u64;
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

struct LocalOutput {
    file: File,
    path: String,
    size: u64,
    keep: bool,
}

impl LocalOutput {
    fn create(path: String) -> Result<Self> {
        // Expiry in another process may remove an empty directory that we have just made.
        let mut tries_left = 3;
        loop {
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound && tries_left > 0 => {
                    make_durable_dirs(path::parent(&path)).optional()?;
                    tries_left -= 1;
                }
                outcome => return Ok(Self { file: outcome?, path, size: 0, keep: false }),
            }
        }
    }
}

impl WritableFile for LocalOutput {
    fn write(&mut self, _: &Env, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes)?;
        let whole_pieces = |size: u64| size - size % WRITEBACK_BYTES;
        let completed = whole_pieces(self.size)..whole_pieces(self.size + bytes.len() as u64);
        self.size += bytes.len() as u64;
        if !completed.is_empty() {
            start_writeback(&self.file, completed);
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &Env) -> Result<()> {
        self.file.sync_data()?;
        sync_directory(path::parent(&self.path))?;
        self.keep = true;
        Ok(())
    }
}

impl Drop for LocalOutput {
    fn drop(&mut self) {
        if !self.keep {
            drop(fs::remove_file(&self.path));
        }
    }
}
