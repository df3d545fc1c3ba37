//! Working under the host's scheduler: its executor, and reads that never block it.

use std::ffi::c_void;
use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_schema::SchemaRef;

use super::arrow_export::{export_batch, fill};
use super::boundary::{Status, access, cleared, destroy, guard, produce_handle, required};
use super::plan::paimon_split;
use super::read::paimon_read;
use super::runtime::paimon_runtime_context;
use super::vtable::Vtable;
use crate::read::Prefetch;
use crate::runtime::Executor;

/// The library's function that runs a submitted task and frees it. Call it exactly once for each
/// task, even if the runtime is gone by then.
pub type paimon_run_task = Option<unsafe extern "C" fn(task: *mut c_void)>;

/// The host's thread pool. Give it to `paimon_runtime_context_set_executor`.
#[repr(C)]
pub struct paimon_executor {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Required. Arranges for one call of `run(task)`, on any thread and at any time, even before
    /// `submit` returns. If the library needs the result before that call, it does the work itself,
    /// and `run` only frees the task. So a busy pool cannot deadlock it.
    pub submit: Option<
        unsafe extern "C" fn(user_data: *mut c_void, run: paimon_run_task, task: *mut c_void),
    >,
}

type Job = Box<dyn FnOnce() + Send>;

unsafe extern "C" fn run_task(task: *mut c_void) {
    // SAFETY: `submit` made the pointer, and the host passes it once.
    access((!task.is_null()).then(|| unsafe { Box::from_raw(task.cast::<Job>()) }), |job| job());
}

impl Executor for Vtable<paimon_executor> {
    fn submit(&self, job: Job) {
        if let Some(submit) = self.submit {
            // SAFETY: the host's own function and data.
            unsafe { submit(self.user_data, Some(run_task), Box::into_raw(Box::new(job)).cast()) };
        }
    }
}

/// Makes the runtime submit its computing to the host's pool, and start no compute threads. The
/// option `threads` then says how many tasks one call may have at a time. `io-threads` still start
/// when they are needed. The executor's `destroy` runs when the context, its runtimes and all that
/// was made from them are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_runtime_context_set_executor(
    context: Option<&mut paimon_runtime_context>,
    executor: *const paimon_executor,
) -> Status {
    guard(|| {
        // SAFETY: `paimon_executor` has the common head, and the caller states its size.
        let vtable = unsafe { Vtable::adopt(executor, "executor") }?;
        required(vtable.submit, "submit")?;
        required(context, "context")?.0.executor = Some(Arc::new(vtable));
        Ok(())
    })
}

/// Tells the host when to poll a prefetch. Give it to `paimon_prefetch_new`.
#[repr(C)]
pub struct paimon_waker {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Required. It is called on any thread, perhaps before `paimon_prefetch_new` has returned. It
    /// should only schedule work, and must not poll or destroy the prefetch.
    pub wake: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

/// A split that is being read ahead, so that its consumer need not wait. One thread at a time.
pub struct paimon_prefetch {
    batches: Prefetch,
    schema: SchemaRef,
}

/// Begins to read a split as `paimon_read_split` would, but on the runtime's `io-threads`, and
/// stays up to two batches ahead. `waker` is called when a batch, the end or a failure becomes
/// ready and nothing was ready before. So after each wake, poll until nothing is ready. The waker's
/// `destroy` runs when the prefetch is gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_prefetch_new(
    read: Option<&paimon_read>,
    split: Option<&paimon_split>,
    waker: *const paimon_waker,
    out: Option<&mut *mut paimon_prefetch>,
) -> Status {
    // SAFETY: `paimon_waker` has the common head, and the caller states its size.
    let waker = unsafe { Vtable::adopt(waker, "waker") };
    produce_handle(out, || {
        let (waker, read) = (waker?, &required(read, "read")?.0);
        let wake = required(waker.wake, "wake")?;
        // SAFETY: the host's own function and data.
        let wake = Box::new(move || unsafe { wake(waker.user_data) });
        let batches =
            Prefetch::start(read.env(), read.read_split(&required(split, "split")?.0)?, wake);
        Ok(paimon_prefetch { batches, schema: read.arrow_schema() })
    })
}

/// Takes the next batch if it is ready. If `out_ready` gets false, poll again after a wake. If it
/// gets true, `out` is the batch, in the schema of `paimon_read_export_schema`, or has `release ==
/// NULL` at the end of the split. A prefetch that has failed keeps failing. The call never waits,
/// except that with `io-threads=0` it does the reading itself.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_prefetch_poll(
    prefetch: Option<&mut paimon_prefetch>,
    out_ready: Option<&mut bool>,
    mut out: Option<&mut FFI_ArrowArray>,
) -> Status {
    let out_ready = cleared(out_ready);
    out.iter_mut().for_each(|out| fill(*out, FFI_ArrowArray::empty()));
    guard(|| {
        let (prefetch, out_ready, out) = (
            required(prefetch, "prefetch")?,
            required(out_ready, "out_ready")?,
            required(out, "out")?,
        );
        let Some(next) = prefetch.batches.poll()? else { return Ok(()) };
        if let Some(batch) = next {
            fill(out, export_batch(&prefetch.schema, batch)?);
        }
        *out_ready = true;
        Ok(())
    })
}

/// Stops reading, and frees the prefetch. It waits for the batch that is being read, so cancel the
/// scope first if it must return quickly. Afterwards the waker is not called.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_prefetch_destroy(prefetch: Option<Box<paimon_prefetch>>) {
    destroy(prefetch);
}
