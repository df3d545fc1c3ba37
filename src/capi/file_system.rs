//! File systems: the host's own, and built-in clients with credentials that can be renewed.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::boundary::{Status, Text, destroy, guard, produce_handle, required};
use super::credentials::{HostCredentials, paimon_credentials_provider};
use super::error::paimon_error;
use super::host_file_system::HostFileSystem;
use super::options::{self, paimon_option};
use super::scope::paimon_scope;
use super::vtable::Vtable;
use crate::error::{Error, Result};
use crate::io::{FileStatus, FileSystem};
use crate::options::{Author, RenewableCredentials, built_in_clients};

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

/// Storage to put in place of the one that options and schemes would choose. Each has its own
/// part of the metadata cache, so keep one for as long as you can. Shared between threads.
pub struct paimon_file_system {
    file_system: Arc<dyn FileSystem>,
    credentials: Option<Arc<RenewableCredentials>>,
}

pub(crate) fn file_system_of(handle: Option<&paimon_file_system>) -> Result<Arc<dyn FileSystem>> {
    Ok(required(handle, "file_system")?.file_system.clone())
}

/// Adds an entry. `name` is the last component of its path, and `modified_millis` counts from 1970.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_listing_add(
    listing: Option<&mut paimon_listing>,
    name: Text,
    size: u64,
    is_directory: bool,
    modified_millis: i64,
) -> Status {
    guard(|| {
        let name = name.get("name")?.to_owned();
        if matches!(name.as_str(), "" | "." | "..") || name.contains('/') {
            return Err(Error::invalid_argument(format_args!("'{name}' is not a child's name")));
        }
        let entry = FileStatus { name, size, is_dir: is_directory, modified_millis };
        required(listing, "listing")?.0.push(entry);
        Ok(())
    })
}

/// Wraps the host's storage. Its `destroy` runs when the handle and all that use it are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_file_system_new(
    callbacks: *const paimon_file_system_callbacks,
    out: Option<&mut *mut paimon_file_system>,
) -> Status {
    // SAFETY: the struct has the common head, and the caller states its size.
    let callbacks = unsafe { Vtable::adopt(callbacks, "callbacks") };
    produce_handle(out, || {
        let file_system = Arc::new(HostFileSystem::new(callbacks?)?);
        Ok(paimon_file_system { file_system, credentials: None })
    })
}

/// Makes the built-in clients and the local disk a file system. It is configured by these options
/// alone, such as `s3.endpoint`, which are checked when a store is first used. File systems with
/// the same `local-cache.principal` share their files in the local cache, so they must be allowed
/// to read the same files.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_file_system_new_built_in(
    options: *const paimon_option,
    option_count: usize,
    out: Option<&mut *mut paimon_file_system>,
) -> Status {
    produce_handle(out, || {
        // SAFETY: the caller passes that many options.
        let options = unsafe { options::options(options, option_count, "options") }?;
        let credentials = Arc::new(RenewableCredentials::new());
        let clients = built_in_clients(&[(Author::Host, &options)], Some(credentials.clone()));
        let file_system = Arc::new(clients.with_principal(options.named_principal()));
        Ok(paimon_file_system { file_system, credentials: Some(credentials) })
    })
}

/// Like `paimon_file_system_new_built_in`, but asks `provider` for credentials, which take the
/// place of those in `options`. The provider's `destroy` runs when the file system and all that use
/// it are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_file_system_new_with_credentials(
    options: *const paimon_option,
    option_count: usize,
    provider: *const paimon_credentials_provider,
    out: Option<&mut *mut paimon_file_system>,
) -> Status {
    // SAFETY: the struct has the common head, and the caller states its size.
    let provider = unsafe { Vtable::adopt(provider, "provider") };
    produce_handle(out, || {
        let credentials = Arc::new(HostCredentials::new(provider?)?);
        // SAFETY: the caller passes that many options.
        let options = unsafe { options::options(options, option_count, "options") }?;
        let clients = built_in_clients(&[(Author::Host, &options)], Some(credentials));
        let file_system = Arc::new(clients.with_principal(options.named_principal()));
        Ok(paimon_file_system { file_system, credentials: None })
    })
}

/// Lays these options over those of a built-in file system, in place of any earlier renewal.
/// Every later request uses them, also for open tables and streams. An endpoint among them, or a
/// file system with the host's callbacks, is INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_file_system_renew_credentials(
    file_system: Option<&paimon_file_system>,
    options: *const paimon_option,
    option_count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many options.
        let options = unsafe { options::options(options, option_count, "options") }?;
        match &required(file_system, "file_system")?.credentials {
            Some(credentials) => credentials.replace(options),
            None => Err(Error::invalid_argument("the host's callbacks supply its credentials")),
        }
    })
}

/// Frees the handle. What uses the file system keeps it alive.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_file_system_destroy(file_system: Option<Box<paimon_file_system>>) {
    destroy(file_system);
}
