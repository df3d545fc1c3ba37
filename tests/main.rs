//! Tests that span modules. They are compiled into the library's own test binary.

pub(crate) mod support;
