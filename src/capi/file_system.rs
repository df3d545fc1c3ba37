//! File systems: the host's own, and built-in clients with credentials that can be renewed.

use std::sync::Arc;

use super::boundary::{Status, Text, destroy, guard, produce_handle, required};
use super::credentials::{HostCredentials, paimon_credentials_provider};
use super::host_file_system::{HostFileSystem, paimon_file_system_callbacks, paimon_listing};
use super::options::{self, paimon_option};
use super::vtable::Vtable;
use crate::error::{Error, Result};
use crate::io::{FileStatus, FileSystem};
use crate::options::{Author, RenewableCredentials, built_in_clients};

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
