//! Runs Apache's parallel code on our threads. Outside a pool, rayon would start its global one.

use std::sync::{Arc, Mutex, Once};

use crate::error::{Error, Result, catch_panic};
use crate::runtime::{Env, lock};

/// Makes a rayon pool whose workers are this thread, and up to `threads - 1` of the runtime's that
/// are free. The pool starts no thread, and is gone when this returns.
pub(super) fn with_rayon<T: Send>(
    env: &Env,
    threads: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    silence_log();
    let mut workers = Vec::new();
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads.max(1));
    let keep = |worker| {
        workers.push(worker);
        Ok(())
    };
    let pool = builder.spawn_handler(keep).build().map_err(Error::internal)?;
    let outcome = Arc::new(Mutex::new(None));
    let slot = outcome.clone();
    let job: Box<dyn FnOnce() + Send + '_> =
        Box::new(move || *lock(&slot) = Some(catch_panic(work)));
    // SAFETY: only the lifetime changes. Nothing but a worker can run the job, none ends before the
    // job has, and `map` returns when all that it started have ended.
    pool.spawn(unsafe {
        std::mem::transmute::<Box<dyn FnOnce() + Send + '_>, Box<dyn FnOnce() + Send>>(job)
    });
    // From here on the workers end as soon as they run out of work.
    drop(pool);
    env.map(workers, |worker: rayon::ThreadBuilder| {
        worker.run();
        Ok(())
    })?;
    lock(&outcome).take().unwrap_or_else(|| Err(Error::internal("rayon dropped a job")))
}

/// Standard error is the host's. The sink belongs to this library's own copy of the crate.
fn silence_log() {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| drop(paimon_vindex_core::logging::set_log_sink(Box::new(|_, _| {}))));
}
