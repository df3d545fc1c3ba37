//! Lets a portable build use the vector and bit instructions of newer processors in hot loops.

/// Runs `work`, which is compiled a second time for them. That reaches only what is inlined into it,
/// so mark the closure `#[inline(always)]` and let it loop over slices.
#[inline(always)]
pub(crate) fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt") {
            // SAFETY: the processor has these features.
            return unsafe { wide(work) };
        }
    }
    work()
}

/// Asks for memory that will be read soon, so that several such waits overlap.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it is only a hint, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
