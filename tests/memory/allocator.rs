//! Counts what the library really allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

/// Set in the process that runs one test alone.
const ALONE: &str = "PAIMON_TEST_ALONE";

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);
static TOTAL: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static IS_EXCUSED: Cell<bool> = const { Cell::new(false) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    if IS_COUNTING.load(Relaxed) && !IS_EXCUSED.get() {
        PEAK.fetch_max(LIVE.fetch_add(change, Relaxed) + change, Relaxed);
        TOTAL.fetch_add(change.max(0), Relaxed);
    }
}

// SAFETY: each call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises hold for this call too.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// In bytes, on all threads together.
pub(super) struct Usage {
    pub(super) peak: usize,
    /// Of all allocations, whether or not they were freed.
    pub(super) total: usize,
}

/// Runs the calling test again in a process of its own, where no other test allocates.
pub(super) fn alone(test: impl FnOnce()) {
    if std::env::var_os(ALONE).is_some() {
        return test();
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args([&name, "--exact", "--nocapture"]).env(ALONE, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

/// What `work` allocates beyond what there was before it. The test must run [`alone`].
pub(super) fn measure(work: impl FnOnce()) -> Usage {
    assert!(std::env::var_os(ALONE).is_some());
    [&LIVE, &PEAK, &TOTAL].iter().for_each(|counter| counter.store(0, Relaxed));
    IS_COUNTING.store(true, Relaxed);
    work();
    IS_COUNTING.store(false, Relaxed);
    Usage { peak: PEAK.load(Relaxed) as usize, total: TOTAL.load(Relaxed) as usize }
}

/// For the test's own work. What is allocated in here must be freed in here too.
pub(super) fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_EXCUSED.replace(true);
    let result = work();
    IS_EXCUSED.set(before);
    result
}
