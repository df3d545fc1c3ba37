//! Tests that span modules. They are compiled into the library's own test binary.

mod binary_rows;
pub(crate) mod support;
