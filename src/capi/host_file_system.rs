//! The host's callbacks as a back end.

use std::ffi::{CStr, CString, c_char, c_void};
use std::hash::Hasher;
use std::sync::Arc;

use bytes::Bytes;

use super::boundary::paimon_error;
use super::scope::paimon_scope;
use super::vtable::Vtable;
use crate::error::{Error, Result};
use crate::io::{FileStatus, FileSystem, Principal, PutMode, ReadableFile, WritableFile, path};
use crate::runtime::{Env, fingerprint};

/// Collects the entries of a directory during the `list` callback. One thread at a time.
pub struct paimon_listing(pub(super) Vec<FileStatus>);

/// The host's storage. Callbacks block, run on any thread, also at the same time, and must not
/// throw. They return NULL or a `paimon_error_new`; a missing path is NOT_FOUND in all of them.
/// A NULL slot makes the operations that need it UNSUPPORTED.
///
/// Paths arrive whole and verbatim: `%2F` is part of a name. Local ones have no `file:`. Writing
/// makes missing parent directories. `scope` is never NULL and lasts for the call.
#[repr(C)]
pub struct paimon_file_system_callbacks {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Whether requests are slow, so that they should be large, parallel and made ahead of need.
    /// Without this slot, any path with a scheme is remote.
    pub is_remote:
        Option<unsafe extern "C" fn(user_data: *mut c_void, path: *const c_char) -> bool>,
    /// Opens a file for reading and sets `*size`, which on entry is the size that the table
    /// records, or -1. Trusting that one saves a request.
    pub open: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
            size: *mut i64,
            file: *mut *mut c_void,
        ) -> *mut paimon_error,
    >,
    /// Reads up to `length` bytes and sets `*count`, which is 0 only at the end of the file.
    /// Several threads may read one file at once.
    pub read: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            file: *mut c_void,
            offset: u64,
            buffer: *mut u8,
            length: usize,
            count: *mut usize,
        ) -> *mut paimon_error,
    >,
    /// Follows each successful `open`.
    pub close: Option<unsafe extern "C" fn(user_data: *mut c_void, file: *mut c_void)>,
    /// Starts a file whose name is new. It ends with a successful `finish`, or with `discard`.
    pub create: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
            file: *mut *mut c_void,
        ) -> *mut paimon_error,
    >,
    /// Appends all of the bytes.
    pub write: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            file: *mut c_void,
            bytes: *const u8,
            length: usize,
        ) -> *mut paimon_error,
    >,
    /// Makes the file durable and visible. After a failure, `discard` follows.
    pub finish: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            file: *mut c_void,
        ) -> *mut paimon_error,
    >,
    /// Removes the unfinished file.
    pub discard: Option<unsafe extern "C" fn(user_data: *mut c_void, file: *mut c_void)>,
    /// Stores a whole file atomically and durably. With `only_if_absent`, exactly one of any
    /// number of racing callers may succeed, and the others get ALREADY_EXISTS. Commits rest on
    /// that: if the storage cannot promise it, answer UNSUPPORTED.
    pub put: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
            bytes: *const u8,
            length: usize,
            only_if_absent: bool,
        ) -> *mut paimon_error,
    >,
    /// Describes a file or directory. The time is in milliseconds since 1970.
    pub stat: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
            size: *mut u64,
            is_directory: *mut bool,
            modified_millis: *mut i64,
        ) -> *mut paimon_error,
    >,
    /// Calls `paimon_listing_add` for each direct child, in any order.
    pub list: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
            listing: *mut paimon_listing,
        ) -> *mut paimon_error,
    >,
    /// Makes a directory and its parents. One that exists is no error.
    pub make_directory: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
        ) -> *mut paimon_error,
    >,
    /// Removes a file or an empty directory, and only with `recursive` a whole tree.
    pub remove: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            path: *const c_char,
            recursive: bool,
        ) -> *mut paimon_error,
    >,
    /// Moves a file or directory, or answers ALREADY_EXISTS if `to` is taken.
    pub rename: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            from: *const c_char,
            to: *const c_char,
        ) -> *mut paimon_error,
    >,
    /// Optional, and only for the local cache. Names the store and the user who reads it, such as
    /// `alice@hdfs-prod`. File systems with the same name share their cached files, across
    /// processes too, so they must be allowed to read the same files. Without this slot, or if the
    /// name is NULL or blank, nothing is shared with another file system or runtime.
    /// `paimon_file_system_new` calls it once, and copies the name.
    pub principal: Option<unsafe extern "C" fn(user_data: *mut c_void) -> *const c_char>,
}

type Callbacks = Arc<Vtable<paimon_file_system_callbacks>>;

/// Calls a slot with the host's data, the scope and the given arguments.
macro_rules! call {
    ($callbacks:expr, $slot:ident, $env:expr $(, $argument:expr)*) => {{
        let slot = $callbacks.$slot.ok_or_else(|| lacking(stringify!($slot)))?;
        let scope = paimon_scope($env.scope().clone());
        // SAFETY: the host's own function and data. Every pointer outlives the call, and the
        // result is NULL or an error that the host has made for us.
        unsafe { paimon_error::adopt(slot($callbacks.user_data, &scope $(, $argument)*)) }
    }};
}

fn lacking(slot: &str) -> Error {
    Error::unsupported(format_args!("the host's file system has no '{slot}' callback"))
}

/// Stored paths, such as external ones, may still carry `file:`.
fn c_path(path: &str) -> Result<CString> {
    let is_local = path::scheme(path).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file"));
    CString::new(if is_local { path::split(path).2 } else { path })
        .map_err(|_| Error::invalid_argument("a path cannot hold a zero byte"))
}

pub(super) struct HostFileSystem {
    callbacks: Callbacks,
    identity: u64,
    principal: Principal,
}

impl HostFileSystem {
    pub(super) fn new(callbacks: Vtable<paimon_file_system_callbacks>) -> Result<Self> {
        let identity = fingerprint(uuid::Uuid::new_v4());
        // SAFETY: the host's own function and data, and it returns NULL or a string.
        let name = callbacks.principal.and_then(|principal| unsafe {
            let name = principal(callbacks.user_data);
            (!name.is_null()).then(|| CStr::from_ptr(name))
        });
        let name = name.map(CStr::to_str).transpose();
        let name =
            name.map_err(|_| Error::invalid_argument("the principal's name is not UTF-8"))?;
        let principal = name.and_then(Principal::named).unwrap_or(Principal::Transient(identity));
        Ok(Self { callbacks: Arc::new(callbacks), identity, principal })
    }
}

impl FileSystem for HostFileSystem {
    fn open(&self, env: &Env, path: &str, size: Option<u64>) -> Result<Box<dyn ReadableFile>> {
        let (path, mut file) = (c_path(path)?, std::ptr::null_mut());
        let mut size = size.and_then(|size| i64::try_from(size).ok()).unwrap_or(-1);
        call!(self.callbacks, open, env, path.as_ptr(), &mut size, &mut file)?;
        let mut input = Input { callbacks: self.callbacks.clone(), file: HostFile(file), size: 0 };
        input.size = size.try_into().map_err(|_| Error::io("the host's 'open' set no size"))?;
        Ok(Box::new(input))
    }

    fn create(&self, env: &Env, path: &str) -> Result<Box<dyn WritableFile>> {
        let (path, mut file) = (c_path(path)?, std::ptr::null_mut());
        call!(self.callbacks, create, env, path.as_ptr(), &mut file)?;
        let callbacks = self.callbacks.clone();
        Ok(Box::new(Output { callbacks, file: HostFile(file), is_finished: false }))
    }

    fn put(&self, env: &Env, path: &str, content: Bytes, mode: PutMode) -> Result<()> {
        let (path, if_absent) = (c_path(path)?, mode == PutMode::IfAbsent);
        call!(self.callbacks, put, env, path.as_ptr(), content.as_ptr(), content.len(), if_absent)
    }

    fn stat(&self, env: &Env, path: &str) -> Result<FileStatus> {
        let (name, path) = (path::file_name(path).to_owned(), c_path(path)?);
        let (mut size, mut is_dir, mut modified) = (0, false, 0);
        call!(self.callbacks, stat, env, path.as_ptr(), &mut size, &mut is_dir, &mut modified)?;
        Ok(FileStatus { name, size, is_dir, modified_millis: modified })
    }

    fn list(&self, env: &Env, directory: &str) -> Result<Vec<FileStatus>> {
        let (path, mut listing) = (c_path(directory)?, paimon_listing(Vec::new()));
        call!(self.callbacks, list, env, path.as_ptr(), &mut listing)?;
        Ok(listing.0)
    }

    fn make_dir(&self, env: &Env, path: &str) -> Result<()> {
        let path = c_path(path)?;
        call!(self.callbacks, make_directory, env, path.as_ptr())
    }

    fn remove(&self, env: &Env, path: &str, recursive: bool) -> Result<()> {
        let path = c_path(path)?;
        call!(self.callbacks, remove, env, path.as_ptr(), recursive)
    }

    fn rename(&self, env: &Env, from: &str, to: &str) -> Result<()> {
        let (from, to) = (c_path(from)?, c_path(to)?);
        call!(self.callbacks, rename, env, from.as_ptr(), to.as_ptr())
    }

    fn identity(&self) -> u64 {
        self.identity
    }

    fn hash_principal(&self, env: &Env, _: &str, state: &mut dyn Hasher) -> Result<()> {
        self.principal.hash_into(env, state);
        Ok(())
    }

    fn is_remote(&self, path: &str) -> bool {
        let Ok(path) = c_path(path) else { return false };
        match self.callbacks.is_remote {
            // SAFETY: the host's own function and data; the path outlives the call.
            Some(is_remote) => unsafe { is_remote(self.callbacks.user_data, path.as_ptr()) },
            None => path.to_str().is_ok_and(|path| path::scheme(path).is_some()),
        }
    }
}

struct HostFile(*mut c_void);

// SAFETY: the header requires files that any thread may use, and several may read at once.
unsafe impl Send for HostFile {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostFile {}

struct Input {
    callbacks: Callbacks,
    file: HostFile,
    size: u64,
}

impl ReadableFile for Input {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, env: &Env, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let (start, length, mut count) = (buffer.as_mut_ptr(), buffer.len(), 0);
            call!(self.callbacks, read, env, self.file.0, offset, start, length, &mut count)?;
            if count == 0 {
                return Err(Error::corrupt(format_args!(
                    "the file is cut short before byte {offset}"
                )));
            }
            buffer = (buffer.get_mut(count..)).ok_or_else(|| {
                Error::io("the host's 'read' counted more bytes than were wanted")
            })?;
            offset += count as u64;
        }
        Ok(())
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        if let Some(close) = self.callbacks.close {
            // SAFETY: the host's own function, data and file, which is used for the last time.
            unsafe { close(self.callbacks.user_data, self.file.0) };
        }
    }
}

struct Output {
    callbacks: Callbacks,
    file: HostFile,
    is_finished: bool,
}

impl WritableFile for Output {
    fn write(&mut self, env: &Env, bytes: &[u8]) -> Result<()> {
        call!(self.callbacks, write, env, self.file.0, bytes.as_ptr(), bytes.len())
    }

    fn finish(mut self: Box<Self>, env: &Env) -> Result<()> {
        call!(self.callbacks, finish, env, self.file.0)?;
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let Some(discard) = self.callbacks.discard.filter(|_| !self.is_finished) {
            // SAFETY: the host's own function, data and file, which is used for the last time.
            unsafe { discard(self.callbacks.user_data, self.file.0) };
        }
    }
}
