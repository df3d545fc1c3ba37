//! Apache Paimon as a native library. The interface is the C ABI in `include/paimon/paimon.h`.

mod error;
mod format;
mod io;
mod merge;
mod options;
mod predicate;
mod runtime;
mod types;

#[cfg(test)]
#[path = "../tests/main.rs"]
mod tests;
