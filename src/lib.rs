//! Apache Paimon as a native library. The interface is the C ABI in `include/paimon/paimon.h`.

// The fuzzer is built without the exports, so that only what it reaches is compiled.
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod blob;
#[cfg(not(fuzzing))]
mod capi;
mod catalog;
mod commit;
mod compact;
mod edit;
mod error;
mod format;
mod index;
mod io;
mod maintain;
mod merge;
mod meta;
mod options;
mod predicate;
mod read;
mod runtime;
mod scan;
mod store;
mod table;
mod types;
mod version;
mod write;

#[cfg(test)]
#[path = "../tests/main.rs"]
mod tests;

#[cfg(any(test, fuzzing))]
#[path = "../fuzz/targets/mod.rs"]
mod fuzz;

/// Panics if the input brings out a fault.
#[cfg(fuzzing)]
pub fn fuzz(target: &str, input: &[u8]) {
    drop(fuzz::run(target, input));
}
