//! Scopes: one query's cancellation, deadline, memory and metrics.

use std::ffi::{c_char, c_void};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::boundary::{Status, Text, access, destroy, guard, produce, produce_handle, required};
use super::vtable::Vtable;
use crate::error::{Error, Result};
use crate::runtime::{MemoryAccountant, Metric, Scope, ScopeConfig};

/// The host's memory account. `reserve` answers false to refuse; the library then frees what it
/// can and may ask again. Each granted byte is released, perhaps on another thread and in other
/// portions. Neither callback may call into the library.
#[repr(C)]
pub struct paimon_memory_account {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    pub reserve: Option<unsafe extern "C" fn(user_data: *mut c_void, bytes: usize) -> bool>,
    pub release: Option<unsafe extern "C" fn(user_data: *mut c_void, bytes: usize)>,
}

impl MemoryAccountant for Vtable<paimon_memory_account> {
    fn reserve(&self, bytes: usize) -> bool {
        // SAFETY: the host's own function and data.
        self.reserve.is_none_or(|reserve| unsafe { reserve(self.user_data, bytes) })
    }

    fn release(&self, bytes: usize) {
        if let Some(release) = self.release {
            // SAFETY: the host's own function and data.
            unsafe { release(self.user_data, bytes) };
        }
    }
}

/// The settings of scopes, reusable. One thread at a time.
#[derive(Default)]
pub struct paimon_scope_context {
    config: ScopeConfig,
    timeout: Option<Duration>,
}

/// What one query's work runs under. The `_with_scope` functions apply it. Shared between threads.
pub struct paimon_scope(pub(super) Arc<Scope>);

pub(super) fn scope_of(scope: Option<&paimon_scope>) -> Result<Arc<Scope>> {
    Ok(required(scope, "scope")?.0.clone())
}

fn assign(
    context: Option<&mut paimon_scope_context>,
    change: impl FnOnce(&mut paimon_scope_context),
) -> Status {
    guard(|| required(context, "context").map(change))
}

/// Makes a context for scopes without a deadline or memory limit.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_context_new(out: Option<&mut *mut paimon_scope_context>) -> Status {
    produce_handle(out, || Ok(paimon_scope_context::default()))
}

/// Work fails with DEADLINE_EXCEEDED once this long has passed since `paimon_scope_new`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_context_set_timeout(
    context: Option<&mut paimon_scope_context>,
    timeout_millis: u64,
) -> Status {
    assign(context, |context| context.timeout = Some(Duration::from_millis(timeout_millis)))
}

/// Bounds the large buffers of all work in the scope. Near the limit, writers spill or flush and
/// readers slow down; only then do they fail with MEMORY_LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_context_set_memory_limit(
    context: Option<&mut paimon_scope_context>,
    bytes: u64,
) -> Status {
    assign(context, |context| context.config.memory_limit = Some(bytes))
}

/// Also charges those buffers to `account`, whose refusal counts as the limit does. Its `destroy`
/// runs when the context and all scopes made from it are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_scope_context_set_memory_account(
    context: Option<&mut paimon_scope_context>,
    account: *const paimon_memory_account,
) -> Status {
    guard(|| {
        // SAFETY: `paimon_memory_account` has the common head, and the caller states its size.
        let account = unsafe { Vtable::adopt(account, "account") }?;
        required(context, "context")?.config.accountant = Some(Arc::new(account));
        Ok(())
    })
}

/// Frees a context. Scopes made from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_context_destroy(context: Option<Box<paimon_scope_context>>) {
    destroy(context);
}

/// Makes a scope. `context` may be NULL, for one that only cancels and counts.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_new(
    context: Option<&paimon_scope_context>,
    out: Option<&mut *mut paimon_scope>,
) -> Status {
    produce_handle(out, || {
        let config = context.map(|context| context.config.clone()).unwrap_or_default();
        let deadline = context.and_then(|context| Instant::now().checked_add(context.timeout?));
        Ok(paimon_scope(Arc::new(Scope::new(ScopeConfig { deadline, ..config }))))
    })
}

/// Makes another handle of the same scope, as a callback needs to keep the one it was given.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_clone(
    scope: Option<&paimon_scope>,
    out: Option<&mut *mut paimon_scope>,
) -> Status {
    produce_handle(out, || scope_of(scope).map(paimon_scope))
}

/// Makes all work in the scope, now and later, fail with CANCELLED. Does not wait. A commit that
/// has begun to publish finishes, as does a tag that has been stored.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_cancel(scope: Option<&paimon_scope>) {
    access(scope, |scope| scope.0.cancel());
}

/// CANCELLED or DEADLINE_EXCEEDED once work should stop. A callback that waits should poll this
/// and return the error.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_check(scope: Option<&paimon_scope>) -> Status {
    guard(|| required(scope, "scope")?.0.check())
}

/// A number that no other scope has. It tells a callback which query it works for.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_id(scope: Option<&paimon_scope>) -> u64 {
    access(scope, |scope| scope.0.id())
}

/// The name of a metric, which ends in its unit, or NULL past the last. Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_metric_name(index: usize) -> *const c_char {
    access(Metric::ALL.get(index), |metric| metric.name().as_ptr())
}

/// A metric's present value. An unknown name is NOT_FOUND.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_get_metric(
    scope: Option<&paimon_scope>,
    name: Text,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || {
        let name = name.get("name")?;
        let metric = Metric::ALL.iter().find(|metric| metric.name().to_bytes() == name.as_bytes());
        let metric = metric.ok_or_else(|| Error::not_found(format_args!("no metric '{name}'")))?;
        Ok(required(scope, "scope")?.0.metric(*metric) as i64)
    })
}

/// Frees the handle. Work in the scope goes on.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_scope_destroy(scope: Option<Box<paimon_scope>>) {
    destroy(scope);
}
