//! What the fuzzer runs. Each target parses its input, uses the result, and writes it again.
//!
//! An input starts with a byte for each choice that its target makes. A target may return any error
//! but INTERNAL. It reaches no network, and no path in an input reaches the disk.
//!
//! The files in `inside` are children of the modules whose private parsers they call.

pub(crate) mod blobs;
pub(crate) mod data_files;
mod deletion_vectors;
pub(crate) mod indexes;
pub(crate) mod jobs;
pub(crate) mod manifests;
pub(crate) mod memory;
pub(crate) mod messages;
mod rows;
pub(crate) mod samples;
mod schemas;
mod scratch;
pub(crate) mod searches;
pub(crate) mod services;
pub(crate) mod shredded_maps;
mod sidecars;
mod sketches;
mod splits;
pub(crate) mod stored;
pub(crate) mod tables;
pub(crate) mod variants;

use crate::error::{Error, ErrorCode, Result};

type Target = fn(&[u8]) -> Result<()>;

/// Between the sections of an input.
pub(crate) const SEPARATOR: &[u8] = b"\xffNEXT\xff";

pub(crate) const TARGETS: [(&str, Target); 16] = [
    ("manifests", manifests::run),
    ("rows", rows::run),
    ("splits", splits::run),
    ("messages", messages::run),
    ("deletion_vectors", deletion_vectors::run),
    ("indexes", indexes::run),
    ("blobs", blobs::run),
    ("sidecars", sidecars::run),
    ("schemas", schemas::run),
    ("data_files", data_files::run),
    ("sketches", sketches::run),
    ("variants", variants::run),
    ("codecs", crate::format::fuzzed::run),
    ("tables", tables::run),
    ("jobs", jobs::run),
    ("services", services::run),
];

/// Returns why the input was refused, if it was, and panics at a fault.
pub(crate) fn run(name: &str, input: &[u8]) -> Result<()> {
    let target = TARGETS.iter().find(|(known, _)| *known == name);
    assert!(target.is_some(), "'{name}' is none of {:?}", TARGETS.map(|(known, _)| known));
    each(target.map(|(_, target)| target(input)))
}

/// The first error, after all steps have run.
pub(crate) fn each(steps: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut first = Ok(());
    for step in steps {
        if let Err(error) = &step {
            assert_ne!(error.code(), ErrorCode::Internal, "{error}");
            // Under the fuzzer, the panic hook tells our panics from those of dependencies.
            assert!(cfg!(fuzzing) || !error.to_string().contains("panic: "), "{error}");
        }
        first = first.and(step);
    }
    first
}

pub(crate) fn byte(input: &mut &[u8]) -> u8 {
    input.split_off_first().copied().unwrap_or(0)
}

pub(crate) fn choose<'a, T>(input: &mut &[u8], choices: &'a [T]) -> &'a T {
    &choices[usize::from(byte(input)) % choices.len()]
}

pub(crate) fn flag(input: &mut &[u8]) -> bool {
    byte(input) % 2 == 1
}

fn take_section<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    let end = memchr::memmem::find(input, SEPARATOR).unwrap_or(input.len());
    let section = &input[..end];
    *input = input.get(end + SEPARATOR.len()..).unwrap_or_default();
    section
}

pub(crate) fn text(input: &[u8]) -> Result<&str> {
    str::from_utf8(input).map_err(Error::invalid_argument)
}

/// What we wrote must read back as it was.
#[track_caller]
pub(crate) fn assert_reads_back<T: PartialEq + std::fmt::Debug>(read: Result<T>, written: &T) {
    assert_eq!(read.as_ref().map_err(Error::to_string), Ok(written));
}
