//! The host's lock around commits and alters.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::boundary::{Status, c_string, paimon_error, produce_handle, required};
use super::runtime::paimon_runtime;
use super::scope::paimon_scope;
use super::vtable::Vtable;
use crate::error::Result;
use crate::io::{Lease, Locks};
use crate::runtime::Env;
use crate::table::Storage;

/// The host's exclusive locks, one for each table. Every other writer of those tables must take
/// them too. Give it to `paimon_runtime_with_lock`. `acquire` and `confirm` may block, and return
/// NULL or an error from `paimon_error_new`. `scope` is never NULL. It and the strings are lent for
/// the call.
#[repr(C)]
pub struct paimon_lock {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Required. Waits until it has the lock, or until `paimon_scope_check` fails. It may store any
    /// pointer in `*lease`, which the other callbacks then get. A change of branch `b` locks the
    /// table `t`, and then also `t$branch_b`.
    pub acquire: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            database: *const c_char,
            table: *const c_char,
            lease: *mut *mut c_void,
        ) -> *mut paimon_error,
    >,
    /// Required. Releases the lock. It is called once for each `acquire` that succeeded.
    pub unlock: Option<unsafe extern "C" fn(user_data: *mut c_void, lease: *mut c_void)>,
    /// Optional, for locks that can expire. It is called just before the change is published.
    /// Return an error if the lock is no longer held, and nothing is published under it.
    pub confirm: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            lease: *mut c_void,
        ) -> *mut paimon_error,
    >,
}

struct HostLocks(Arc<Vtable<paimon_lock>>);

impl Locks for HostLocks {
    fn acquire(&self, env: &Env, database: &str, object: &str) -> Result<Box<dyn Lease>> {
        let acquire = required(self.0.acquire, "acquire")?;
        let scope = paimon_scope(env.scope().clone());
        let [database, object] = [database, object].map(c_string);
        let mut lease = std::ptr::null_mut();
        // SAFETY: the host's own function and data. Every pointer outlives the call, and the
        // result is NULL or an error that the host has made for us.
        unsafe {
            let data = self.0.user_data;
            let error = acquire(data, &scope, database.as_ptr(), object.as_ptr(), &mut lease);
            paimon_error::adopt(error)?;
        }
        Ok(Box::new(HostLease { callbacks: self.0.clone(), lease }))
    }
}

struct HostLease {
    callbacks: Arc<Vtable<paimon_lock>>,
    lease: *mut c_void,
}

// SAFETY: the header requires callbacks that any thread may call.
unsafe impl Send for HostLease {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostLease {}

impl Lease for HostLease {
    fn confirm(&self, env: &Env) -> Result<()> {
        let Some(confirm) = self.callbacks.confirm else { return Ok(()) };
        let scope = paimon_scope(env.scope().clone());
        // SAFETY: the host's own function, data and lease. The result is NULL or an error that the
        // host has made for us.
        unsafe { paimon_error::adopt(confirm(self.callbacks.user_data, &scope, self.lease)) }
    }
}

impl Drop for HostLease {
    fn drop(&mut self) {
        if let Some(unlock) = self.callbacks.unlock {
            // SAFETY: the host's own function, data and lease, which is used for the last time.
            unsafe { unlock(self.callbacks.user_data, self.lease) };
        }
    }
}

/// Makes another handle of the same threads and caches. Catalogs and tables that are opened with it
/// hold `lock` while they create a snapshot, schema, tag or branch. They do not if their catalog
/// takes a lock of its own, or if `lock.enabled` is false. The lock's `destroy` runs when the new
/// handle and all that was made from it are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_runtime_with_lock(
    runtime: Option<&paimon_runtime>,
    lock: *const paimon_lock,
    out: Option<&mut *mut paimon_runtime>,
) -> Status {
    // SAFETY: the struct has the common head, and the caller states its size.
    let callbacks = unsafe { Vtable::adopt(lock, "lock") };
    produce_handle(out, || {
        let callbacks = callbacks?;
        required(callbacks.acquire, "acquire")?;
        required(callbacks.unlock, "unlock")?;
        let locks: Arc<dyn Locks> = Arc::new(HostLocks(Arc::new(callbacks)));
        let storage = required(runtime, "runtime")?.0.clone();
        Ok(paimon_runtime(Storage { locks: Some(locks), ..storage }))
    })
}
