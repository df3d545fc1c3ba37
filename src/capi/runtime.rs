//! The runtime and its context.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::boundary::{Status, Text, c_string, destroy, guard, produce_handle, required};
use super::options::option;
use super::vtable::Vtable;
use crate::error::Error;
use crate::options::{ByteSize, RawOptions};
use crate::runtime::{Env, LogLevel, Logger, Runtime, RuntimeConfig};
use crate::table::Storage;

const MAX_THREADS: usize = 4096;

/// Details for those who look for a fault.
pub const PAIMON_LOG_DEBUG: i32 = 1;
/// Events in the life of a table.
pub const PAIMON_LOG_INFO: i32 = 2;
/// Failures that no call reports, such as a file that could not be cleaned up.
pub const PAIMON_LOG_WARN: i32 = 3;

/// The host's log. The strings last until `log` returns.
#[repr(C)]
pub struct paimon_logger {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    pub log: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            level: i32,
            target: *const c_char,
            message: *const c_char,
        ),
    >,
}

struct HostLogger {
    vtable: Vtable<paimon_logger>,
    least_level: i32,
}

impl Logger for HostLogger {
    fn wants(&self, level: LogLevel) -> bool {
        level as i32 >= self.least_level
    }

    fn log(&self, level: LogLevel, target: &str, message: &str) {
        let (target, message) = (c_string(target), c_string(message));
        if let Some(log) = self.vtable.log {
            // SAFETY: the host's own function and data; the strings outlive the call.
            unsafe { log(self.vtable.user_data, level as i32, target.as_ptr(), message.as_ptr()) };
        }
    }
}

/// The settings of a runtime. One thread at a time.
pub struct paimon_runtime_context(
    pub(super) RuntimeConfig,
    /// The options of the local cache.
    RawOptions,
);

/// Threads, caches and hooks, for any number of tables. Shared between threads.
pub struct paimon_runtime(pub(super) Storage);

/// Makes a context with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_context_new(
    out: Option<&mut *mut paimon_runtime_context>,
) -> Status {
    produce_handle(out, || {
        Ok(paimon_runtime_context(RuntimeConfig::default(), RawOptions::default()))
    })
}

/// Sets an option. An unknown key or a bad value is INVALID_ARGUMENT.
///
/// - `threads`: the size of the compute pool, by default the number of cores and at most 4096.
///   With 0, all work runs on the caller's thread.
/// - `io-threads`: how many threads may wait for remote storage, at most 4096. The default is 32,
///   or 0 if `threads` is 0.
/// - `read-ahead.size`: memory for what readers fetch before they need it, by default `256 mb`.
/// - `metadata-cache.size`: memory for parsed metadata, by default `128 mb`.
/// - `lookup-cache.size`: memory for the data that lookups and searches decode, by default `512 mb`.
/// - `lookup-cache.disk-size`, `lookup-cache.dir`: room on the local disk for what does not fit
///   there, by default `16 gb` in the temporary directory.
/// - `local-cache.enabled`, `local-cache.dir`, `local-cache.max-size`, `local-cache.block-size` and
///   `local-cache.whitelist`: a cache of remote files on the local disk, by default off.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_context_set_option(
    context: Option<&mut paimon_runtime_context>,
    key: Text,
    value: Text,
) -> Status {
    guard(|| {
        let paimon_runtime_context(config, local_cache) = required(context, "context")?;
        let (key, value) = option(key, value)?;
        let given = RawOptions::from_iter([(&key, value)]);
        let threads = || match given.value_or(&key, 0)? {
            threads @ ..=MAX_THREADS => Ok(threads),
            _ => Err(given.refuse(&key, format_args!("at most {MAX_THREADS}"))),
        };
        match key.as_str() {
            "lookup-cache.size" => {
                config.lookup_cache.memory_bytes = given.value_or(&key, ByteSize(0))?.0 as usize;
            }
            "lookup-cache.disk-size" => {
                config.lookup_cache.disk_bytes = given.value_or(&key, ByteSize(0))?.0;
            }
            "lookup-cache.dir" => config.lookup_cache.directory = given.get(&key).map(Into::into),
            "threads" => config.threads = threads()?,
            "io-threads" => config.io_threads = Some(threads()?),
            "read-ahead.size" => config.read_ahead_bytes = given.value_or(&key, ByteSize(0))?.0,
            "metadata-cache.size" => {
                config.metadata_cache_bytes = given.value_or(&key, ByteSize(0))?.0 as usize;
            }
            _ if given.check_local_cache_option(&key)? => {
                *local_cache = local_cache.overlaid_with(&given);
            }
            _ => {
                return Err(Error::invalid_argument(format_args!(
                    "a runtime has no option '{key}'"
                )));
            }
        }
        Ok(())
    })
}

/// Sends messages of `least_level` and above to `logger`. Without one the library is silent.
/// Its `destroy` runs when the context and all runtimes made from it are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_runtime_context_set_logger(
    context: Option<&mut paimon_runtime_context>,
    logger: *const paimon_logger,
    least_level: i32,
) -> Status {
    guard(|| {
        // SAFETY: `paimon_logger` has the common head, and the caller states its size.
        let vtable = unsafe { Vtable::adopt(logger, "logger") }?;
        if ![PAIMON_LOG_DEBUG, PAIMON_LOG_INFO, PAIMON_LOG_WARN].contains(&least_level) {
            return Err(Error::invalid_argument(format_args!("{least_level} is no log level")));
        }
        required(context, "context")?.0.logger = Some(Arc::new(HostLogger { vtable, least_level }));
        Ok(())
    })
}

/// Frees a context. Runtimes made from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_context_destroy(context: Option<Box<paimon_runtime_context>>) {
    destroy(context);
}

/// Makes a runtime. `context` may be NULL for the defaults. Threads start when work first needs
/// them. After `fork`, an inherited runtime answers INVALID_STATE, and a new one works.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_new(
    context: Option<&paimon_runtime_context>,
    out: Option<&mut *mut paimon_runtime>,
) -> Status {
    produce_handle(out, || {
        let config = context.map_or_else(RuntimeConfig::default, |context| context.0.clone());
        let storage = Storage::from(&Env::new(Runtime::new(config)));
        let options = context.map(|context| context.1.clone()).unwrap_or_default();
        Ok(paimon_runtime(storage.with_runtime_cache(&options)?))
    })
}

/// Stops the runtime's logging. When this returns, no call of `log` is running and none will
/// begin. It must not be called from inside `log`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_remove_logger(runtime: Option<&paimon_runtime>) -> Status {
    guard(|| required(runtime, "runtime")?.0.env.remove_logger())
}

/// Gives up this reference. The threads are joined once everything made from the runtime is gone.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_runtime_destroy(runtime: Option<Box<paimon_runtime>>) {
    destroy(runtime);
}
