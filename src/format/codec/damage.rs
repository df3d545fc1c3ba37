//! The errors for compressed bytes that cannot be right.

use std::fmt::Display;

use crate::error::Error;

pub(super) fn damaged(cause: impl Display) -> Error {
    Error::corrupt(format_args!("a block does not decompress: {cause}"))
}

pub(super) fn too_long() -> Error {
    damaged("it expands beyond its size")
}
