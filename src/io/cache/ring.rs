//! Values by key in one file of bounded size, which any number of processes share.
//!
//! | Part | Holds |
//! |---|---|
//! | Header | The file's size and secret, their checksum, and the *head*: the bytes ever appended |
//! | Index | Buckets of entries: a key, the position of its value, and a checksum of both |
//! | Ring | Values, each at its position modulo the ring's length, so new ones overwrite the oldest |
//!
//! A value counts only if it matches its entry's checksum. So a crash, a race or damage can cause
//! nothing but a miss, and nothing is synced, recovered or cleaned up.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use twox_hash::XxHash64;

use crate::error::{Error, Result};
use crate::runtime::{Env, LogLevel, Metric, lock};

/// Another layout takes another number, and so another file.
const VERSION: u32 = 1;
const HEAD_OFFSET: u64 = 32;
const INDEX_OFFSET: u64 = 512;
const ENTRY_BYTES: usize = 32;
const BUCKET_BYTES: usize = 16 * ENTRY_BYTES;
/// Smaller values than 4 KB on average fill the index before the ring.
const FILE_BYTES_PER_BUCKET: u64 = 64 << 10;
/// File systems limit the size of a file.
const MOST_FILE_BYTES: u64 = 8 << 40;
/// The file stops growing when the disk has only this much left, or a twentieth if that is less.
const SPARED_DISK_BYTES: u64 = 1 << 30;
/// A holder of the lock that takes longer may have been stopped.
const LOCK_PATIENCE_MILLIS: u32 = 20;

pub(super) struct Ring {
    directory: PathBuf,
    /// For a file that this process sets up. Otherwise the header's size holds.
    file_bytes: u64,
    /// Also keeps apart the threads that append, which a lock on the file does not.
    file: Mutex<Option<Arc<File>>>,
    is_lock_stuck: AtomicBool,
    has_warned: AtomicBool,
}

/// The file as its header described it a moment ago.
pub(super) struct View<'a> {
    ring: &'a Ring,
    env: &'a Env,
    file: Arc<File>,
    header: Header,
}

#[derive(Clone, Copy)]
struct Header {
    file_bytes: u64,
    secret: u128,
    head: u64,
}

impl Ring {
    /// Empties a file that was set up for another size.
    pub(super) fn open(env: &Env, directory: PathBuf, most_bytes: u64) -> Result<Self> {
        if let Err(error) = make_directory(&directory)
            && !is_full(&error)
        {
            return Err(Error::invalid_argument(format_args!(
                "cannot keep the local cache in {}: {error}",
                directory.display()
            )));
        }
        let file_bytes = most_bytes.min(MOST_FILE_BYTES);
        let ring = Self {
            directory,
            file_bytes,
            file: Mutex::default(),
            is_lock_stuck: false.into(),
            has_warned: false.into(),
        };
        if let Some(view) = ring.view(env)
            && view.header.file_bytes != file_bytes
        {
            ring.tolerate(env, Header::start_anew(&view.file, file_bytes));
        }
        Ok(ring)
    }

    /// `None` while the file cannot be used.
    pub(super) fn view<'a>(&'a self, env: &'a Env) -> Option<View<'a>> {
        let (file, header) = self.tolerate(env, self.current())?;
        Some(View { ring: self, env, file, header })
    }

    /// Makes the file again if it was removed, and its header if that is damaged.
    fn current(&self) -> io::Result<(Arc<File>, Header)> {
        let mut held = lock(&self.file);
        let is_linked = |file: &Arc<File>| file.metadata().is_ok_and(|status| status.nlink() > 0);
        let file = match held.take().filter(is_linked) {
            Some(file) => file,
            None => Arc::new(open_private(&self.directory)?),
        };
        *held = Some(file.clone());
        let header = match Header::read(&file) {
            Some(header) => header,
            None => self.exclusively(&file, || match Header::read(&file) {
                Some(of_another_process) => Ok(of_another_process),
                None => Header::start_anew(&file, self.file_bytes),
            })?,
        };
        Ok((file, header))
    }

    /// The lock only saves processes from spoiling each other's values, so nobody waits long for
    /// it. The caller holds the mutex.
    fn exclusively<T>(&self, file: &File, work: impl FnOnce() -> T) -> T {
        let mut patience = if self.is_lock_stuck.load(Relaxed) { 0 } else { LOCK_PATIENCE_MILLIS };
        let is_stuck = loop {
            match file.try_lock() {
                Err(TryLockError::WouldBlock) if patience == 0 => break true,
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
                _ => break false,
            }
            patience -= 1;
        };
        self.is_lock_stuck.store(is_stuck, Relaxed);
        let outcome = work();
        drop(file.unlock());
        outcome
    }

    /// No failure of the cache fails a read. Each is counted, and the first is logged.
    fn tolerate<T>(&self, env: &Env, outcome: io::Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            env.count(Metric::CacheFailures, 1);
            if !self.has_warned.swap(true, Relaxed) {
                let place = self.directory.display();
                let message = format_args!("reads go past the local cache in {place}: {error}");
                env.log(LogLevel::Warn, "io", message);
            }
        }
        outcome.ok()
    }
}

impl View<'_> {
    pub(super) fn secret(&self) -> u128 {
        self.header.secret
    }

    /// Whether there is a value of just the buffer's length. If not, the buffer holds anything.
    pub(super) fn get(&self, key: u128, value: &mut [u8]) -> bool {
        let Some(entry) = self.bucket(key).find(|entry| entry.key == key) else { return false };
        let ring_bytes = self.header.ring_bytes();
        let age = self.header.head.saturating_sub(entry.position);
        let is_intact = age <= ring_bytes
            && self.file.read_exact_at(value, self.header.offset_of(entry.position)).is_ok()
            && entry.checksum == checksum(key, value);
        // What is still in use escapes being overwritten.
        if is_intact && age > ring_bytes - ring_bytes / 8 {
            self.put(key, value);
        }
        is_intact
    }

    pub(super) fn put(&self, key: u128, value: &[u8]) {
        // Another process may have made the file smaller than this one's blocks were cut for.
        if value.len() as u64 <= self.header.ring_bytes() / 4
            && self.ring.tolerate(self.env, self.append(key, value)).is_some()
        {
            self.env.count(Metric::CacheBytesWritten, value.len() as u64);
        }
    }

    fn append(&self, key: u128, value: &[u8]) -> io::Result<()> {
        let length = value.len() as u64;
        let checksum = checksum(key, value);
        let position = self.with_head(|head| {
            let position = self.place_for(*head, length)?;
            *head = position.wrapping_add(length);
            let rank = |entry: &Entry| (entry.key == key, head.wrapping_sub(entry.position));
            let replaced = self.bucket(key).enumerate().max_by_key(|(_, entry)| rank(entry));
            let way = replaced.map_or(0, |(way, _)| way);
            let offset = self.header.bucket_offset(key) + (way * ENTRY_BYTES) as u64;
            write_at(&self.file, &Entry { key, position, checksum }.encode(), offset)?;
            Ok(position)
        })?;
        write_at(&self.file, value, self.header.offset_of(position)).inspect_err(|error| {
            // The space that the file has already can still be used.
            if is_full(error) {
                drop(self.with_head(|head| {
                    *head = self.header.next_lap(position);
                    Ok(())
                }));
            }
        })
    }

    /// At the head, or at the ring's start if the ring or the disk ends too soon.
    fn place_for(&self, head: u64, length: u64) -> io::Result<u64> {
        let held_bytes = self.file.metadata()?.len();
        if held_bytes > self.header.file_bytes {
            self.file.set_len(self.header.file_bytes)?;
        }
        let fits = |position: &u64| {
            let end = self.header.offset_of(*position) + length;
            end <= self.header.file_bytes && (end <= held_bytes || may_grow(&self.file))
        };
        let places = [head, self.header.next_lap(head)];
        places.into_iter().find(fits).ok_or_else(|| ErrorKind::StorageFull.into())
    }

    fn with_head<T>(&self, change: impl FnOnce(&mut u64) -> io::Result<T>) -> io::Result<T> {
        let _threads = lock(&self.ring.file);
        self.ring.exclusively(&self.file, || {
            let mut stored = [0; 8];
            self.file.read_exact_at(&mut stored, HEAD_OFFSET)?;
            let mut head = u64::from_le_bytes(stored);
            let outcome = change(&mut head)?;
            write_at(&self.file, &head.to_le_bytes(), HEAD_OFFSET).map(|()| outcome)
        })
    }

    fn bucket(&self, key: u128) -> impl Iterator<Item = Entry> {
        let mut bytes = [0; BUCKET_BYTES];
        // What lies beyond the file's end, or cannot be read, is as good as empty.
        drop(self.file.read_at(&mut bytes, self.header.bucket_offset(key)));
        (0..BUCKET_BYTES).step_by(ENTRY_BYTES).map(move |start| Entry::decode(&bytes[start..]))
    }
}

impl Header {
    fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; HEAD_OFFSET as usize + 8];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let header = Self {
            file_bytes: u64::from_le_bytes(field(&bytes, 0)),
            secret: u128::from_le_bytes(field(&bytes, 8)),
            head: u64::from_le_bytes(field(&bytes, HEAD_OFFSET as usize)),
        };
        let is_possible =
            (2 * INDEX_OFFSET + BUCKET_BYTES as u64..=MOST_FILE_BYTES).contains(&header.file_bytes);
        (is_possible && header.encode() == bytes).then_some(header)
    }

    fn encode(&self) -> Vec<u8> {
        let fixed = [&self.file_bytes.to_le_bytes()[..], &self.secret.to_le_bytes()].concat();
        let checksum = XxHash64::oneshot(VERSION.into(), &fixed);
        [&fixed[..], &checksum.to_le_bytes(), &self.head.to_le_bytes()].concat()
    }

    /// With a new secret, no old entry has a key that anybody looks for.
    fn start_anew(file: &File, file_bytes: u64) -> io::Result<Self> {
        let mut header = Self { file_bytes, secret: uuid::Uuid::new_v4().as_u128(), head: 0 };
        // Empty entries have the position 0, and must be the oldest.
        header.head = header.ring_bytes();
        let bytes = header.encode();
        write_at(file, &bytes, 0)?;
        file.set_len(bytes.len() as u64)?;
        Ok(header)
    }

    fn buckets(&self) -> u64 {
        self.file_bytes.div_ceil(FILE_BYTES_PER_BUCKET)
    }

    fn bucket_offset(&self, key: u128) -> u64 {
        INDEX_OFFSET + (key >> 64) as u64 % self.buckets() * BUCKET_BYTES as u64
    }

    fn ring_offset(&self) -> u64 {
        INDEX_OFFSET + self.buckets() * BUCKET_BYTES as u64
    }

    fn ring_bytes(&self) -> u64 {
        self.file_bytes - self.ring_offset()
    }

    fn offset_of(&self, position: u64) -> u64 {
        self.ring_offset() + position % self.ring_bytes()
    }

    /// The first position from this one on that lies at the ring's start.
    fn next_lap(&self, position: u64) -> u64 {
        position.checked_next_multiple_of(self.ring_bytes()).unwrap_or(0)
    }
}

struct Entry {
    key: u128,
    position: u64,
    checksum: u64,
}

impl Entry {
    fn decode(bytes: &[u8]) -> Self {
        Self {
            key: u128::from_le_bytes(field(bytes, 0)),
            position: u64::from_le_bytes(field(bytes, 16)),
            checksum: u64::from_le_bytes(field(bytes, 24)),
        }
    }

    fn encode(&self) -> Vec<u8> {
        let key = self.key.to_le_bytes();
        [&key[..], &self.position.to_le_bytes(), &self.checksum.to_le_bytes()].concat()
    }
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| bytes[offset + index])
}

/// It covers the key, so that half of one entry and half of another vouch for nothing.
fn checksum(key: u128, value: &[u8]) -> u64 {
    XxHash64::oneshot(key as u64 ^ (key >> 64) as u64, value)
}

fn make_directory(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

/// Each user has a file of their own. In a directory that others can write to, what has its name
/// may be theirs, or a link to something that must not be overwritten.
fn open_private(directory: &Path) -> io::Result<File> {
    make_directory(directory)?;
    // SAFETY: the call takes no arguments and cannot fail.
    let user = unsafe { libc::geteuid() };
    let name = format!("paimon-cache-v{VERSION}-{user}");
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o600);
    let file = options.custom_flags(libc::O_NOFOLLOW).open(directory.join(&name))?;
    let status = file.metadata()?;
    if !status.is_file() || status.uid() != user || status.mode() & 0o077 != 0 || status.nlink() > 1
    {
        return Err(io::Error::other(format!("{name} is not a file of this user alone")));
    }
    Ok(file)
}

fn is_full(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge)
}

/// A write beyond the process's limit on file sizes would kill it with SIGXFSZ.
fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the call only fills in the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    if u128::from(offset) + bytes.len() as u128 > u128::from(limit.rlim_cur) {
        return Err(ErrorKind::FileTooLarge.into());
    }
    file.write_all_at(bytes, offset)
}

/// Spill files and the host need the disk more than a cache does.
fn may_grow(file: &File) -> bool {
    let mut disk = MaybeUninit::<libc::statvfs>::zeroed();
    // SAFETY: the descriptor is open, the call only fills in the struct, and zeros are valid in it.
    let disk = unsafe {
        libc::fstatvfs(file.as_raw_fd(), disk.as_mut_ptr());
        disk.assume_init()
    };
    let bytes = |blocks| u128::from(blocks) * u128::from(disk.f_frsize);
    bytes(disk.f_bavail) >= (bytes(disk.f_blocks) / 20).min(SPARED_DISK_BYTES.into())
}
