//! Runs the target that `PAIMON_FUZZ_TARGET` names under libFuzzer.

#![no_main]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::LazyLock;

/// Inputs have a few kilobytes.
const MOST_BYTES_AT_ONCE: usize = 16 << 20;
/// Zeroed pages cost nothing until they are used, so the library takes up to 64 MiB of them on trust.
const MOST_ZEROED_BYTES_AT_ONCE: usize = 64 << 20;
/// The library turns their panics into CORRUPT.
const FOREIGN_DECODERS: [&str; 4] =
    ["/parquet-", "/lzokay-native-", "/paimon-vindex-", "/tantivy-"];

/// libFuzzer's own limit on allocations needs a sanitizer.
struct Limited;

// SAFETY: each call either fails or is passed on to the system's allocator.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST_BYTES_AT_ONCE {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises hold for this call too.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST_ZEROED_BYTES_AT_ONCE {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises hold for this call too.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the system's allocator gave this pointer.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Limited = Limited;

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("PAIMON_FUZZ_TARGET").unwrap_or_default());

fn spare_foreign_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let file = panic.location().map_or("", |location| location.file());
        if !FOREIGN_DECODERS.iter().any(|name| file.contains(name)) {
            abort(panic);
        }
    }));
}

/// Without it, libFuzzer could not save the input that overflows the stack.
fn give_signals_a_stack() {
    let memory = vec![0_u8; 256 << 10].leak();
    let stack =
        libc::stack_t { ss_sp: memory.as_mut_ptr().cast(), ss_flags: 0, ss_size: memory.len() };
    // SAFETY: the memory is never freed, and has no other use.
    assert_eq!(unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) }, 0);
}

libfuzzer_sys::fuzz_target!(
    init: {
        spare_foreign_panics();
        give_signals_a_stack();
        // Samples are made at their first use, which must not count as the time of an input.
        paimon::fuzz("jobs", &[]);
    },
    |input: &[u8]| paimon::fuzz(&TARGET, input)
);
