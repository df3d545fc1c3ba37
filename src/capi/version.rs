//! Versions of the library and of its ABI.

use std::ffi::c_char;

/// Counts the releases that added to the ABI. Nothing is ever removed or changed.
pub const PAIMON_ABI_VERSION: i32 = 2;

/// The `PAIMON_ABI_VERSION` that the loaded library was built with. It serves programs built
/// against that version or an earlier one.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_loaded_abi_version() -> i32 {
    PAIMON_ABI_VERSION
}

/// The release of the loaded library, as "major.minor.patch". Never freed.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_release_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
