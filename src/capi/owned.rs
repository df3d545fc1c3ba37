//! Results that the caller owns: bytes and lists of strings.

use std::ffi::{CString, c_char};

use super::boundary::{access, c_string, destroy};
use crate::options::RawOptions;

/// Bytes that you own. Shared between threads.
pub struct paimon_buffer {
    terminated: Vec<u8>,
}

impl paimon_buffer {
    pub(super) fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut terminated = bytes.into();
        terminated.push(0);
        Self { terminated }
    }
}

/// The bytes, which live as long as the buffer. A zero byte that the size does not count follows
/// them, so text can be used as a C string.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_buffer_data(buffer: Option<&paimon_buffer>) -> *const u8 {
    access(buffer, |buffer| buffer.terminated.as_ptr())
}

/// The number of bytes.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_buffer_size(buffer: Option<&paimon_buffer>) -> usize {
    access(buffer, |buffer| buffer.terminated.len() - 1)
}

/// Frees a buffer.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_buffer_destroy(buffer: Option<Box<paimon_buffer>>) {
    destroy(buffer);
}

/// A list of strings that you own. Shared between threads.
pub struct paimon_strings(Vec<CString>);

impl paimon_strings {
    pub(super) fn new(items: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self(items.into_iter().map(|item| c_string(item.as_ref())).collect())
    }

    /// Each key, followed by its value.
    pub(super) fn pairs(options: &RawOptions) -> Self {
        Self::new(options.iter().flat_map(|(key, value)| [key, value]))
    }
}

/// The number of strings.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_strings_count(strings: Option<&paimon_strings>) -> usize {
    access(strings, |strings| strings.0.len())
}

/// A string that lives as long as the list, or NULL past the end.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_strings_get(
    strings: Option<&paimon_strings>,
    index: usize,
) -> *const c_char {
    access(strings.and_then(|strings| strings.0.get(index)), |item| item.as_ptr())
}

/// Frees a list.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_strings_destroy(strings: Option<Box<paimon_strings>>) {
    destroy(strings);
}
