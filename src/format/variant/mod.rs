//! VARIANT values, and Parquet's shredding of them into typed columns.

mod build;
mod rebuild;
mod view;

pub(super) use rebuild::rebuild;

use crate::error::Error;

/// The fields of a shredded group.
const METADATA: &str = "metadata";
const VALUE: &str = "value";
const TYPED_VALUE: &str = "typed_value";

/// The two lowest bits of a value's first byte.
mod basic {
    pub(super) const PRIMITIVE: u8 = 0;
    pub(super) const SHORT_STRING: u8 = 1;
    pub(super) const OBJECT: u8 = 2;
    pub(super) const ARRAY: u8 = 3;
}

/// The other six bits of a primitive's first byte.
mod primitive {
    pub(super) const NULL: u8 = 0;
    pub(super) const TRUE: u8 = 1;
    pub(super) const FALSE: u8 = 2;
    /// Followed by those of 2, 4 and 8 bytes.
    pub(super) const INT8: u8 = 3;
    pub(super) const DOUBLE: u8 = 7;
    /// Followed by those of 8 and 16 bytes.
    pub(super) const DECIMAL4: u8 = 8;
    pub(super) const DATE: u8 = 11;
    pub(super) const TIMESTAMP_LTZ: u8 = 12;
    pub(super) const TIMESTAMP: u8 = 13;
    pub(super) const FLOAT: u8 = 14;
    pub(super) const BINARY: u8 = 15;
    pub(super) const STRING: u8 = 16;
    pub(super) const TIME: u8 = 17;
    pub(super) const TIMESTAMP_LTZ_NANOS: u8 = 18;
    pub(super) const TIMESTAMP_NANOS: u8 = 19;
    pub(super) const UUID: u8 = 20;
}

#[cold]
fn malformed() -> Error {
    Error::corrupt("a VARIANT value is malformed")
}
