//! Room for decoders that recurse in frames of up to 10 KiB, since a host's thread may have only
//! 256 KiB.

use crate::error::{Error, Result, catch_panic};

const SHALLOW_LEVELS: usize = 12;
const LARGE_STACK_BYTES: usize = 16 << 20;

/// Runs work that recurses this many levels: here, or else on a thread that lasts as long.
pub(crate) fn with_stack_for<T: Send>(
    levels: usize,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    if levels <= SHALLOW_LEVELS {
        return work();
    }
    let thread = std::thread::Builder::new().name("paimon-deep".into());
    std::thread::scope(|scope| {
        let thread = thread.stack_size(LARGE_STACK_BYTES).spawn_scoped(scope, || catch_panic(work));
        let refused = |error| Error::memory_limit(error).context("a thread for deeply nested data");
        thread.map_err(refused)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
