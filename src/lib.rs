//! Apache Paimon as a native library. The interface is the C ABI in `include/paimon/paimon.h`.

mod blob;
mod capi;
mod catalog;
mod commit;
mod compact;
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
mod write;

#[cfg(test)]
#[path = "../tests/main.rs"]
mod tests;
