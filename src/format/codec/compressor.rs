//! The writing end of a compressed stream.

use std::io;
use std::io::Write;

/// Compresses into memory.
pub(in crate::format) trait Compressor: Write + Send {
    /// What is ready to be stored. The caller empties it.
    fn output(&mut self) -> &mut Vec<u8>;

    fn rest(self: Box<Self>) -> io::Result<Vec<u8>>;
}

impl Compressor for Vec<u8> {
    fn output(&mut self) -> &mut Vec<u8> {
        self
    }

    fn rest(self: Box<Self>) -> io::Result<Vec<u8>> {
        Ok(*self)
    }
}
