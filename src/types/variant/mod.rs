//! VARIANT values: looking into their encoding, and taking typed values out of them.

mod cast;
mod get;
mod json;
mod path;
mod view;

pub(crate) use cast::{binary_column, fitted, variant_column};
pub(crate) use path::{Conversion, Segment, VariantPath};
pub(crate) use view::{Names, Value, Variant};

use crate::error::Error;

/// The metadata of a value that has no object in it.
pub(crate) const NO_NAMES: &[u8] = &[1, 0, 0];

/// The two lowest bits of a value's first byte.
pub(crate) mod basic {
    pub(crate) const PRIMITIVE: u8 = 0;
    pub(crate) const SHORT_STRING: u8 = 1;
    pub(crate) const OBJECT: u8 = 2;
    pub(crate) const ARRAY: u8 = 3;
}

/// The other six bits of a primitive's first byte.
pub(crate) mod primitive {
    pub(crate) const NULL: u8 = 0;
    pub(crate) const TRUE: u8 = 1;
    pub(crate) const FALSE: u8 = 2;
    /// Followed by those of 2, 4 and 8 bytes.
    pub(crate) const INT8: u8 = 3;
    pub(crate) const DOUBLE: u8 = 7;
    /// Followed by those of 8 and 16 bytes.
    pub(crate) const DECIMAL4: u8 = 8;
    pub(crate) const DATE: u8 = 11;
    pub(crate) const TIMESTAMP_LTZ: u8 = 12;
    pub(crate) const TIMESTAMP: u8 = 13;
    pub(crate) const FLOAT: u8 = 14;
    pub(crate) const BINARY: u8 = 15;
    pub(crate) const STRING: u8 = 16;
    pub(crate) const TIME: u8 = 17;
    pub(crate) const TIMESTAMP_LTZ_NANOS: u8 = 18;
    pub(crate) const TIMESTAMP_NANOS: u8 = 19;
    pub(crate) const UUID: u8 = 20;
}

#[cold]
pub(crate) fn malformed() -> Error {
    Error::corrupt("a VARIANT value is malformed")
}
