//! Parquet's shredding of VARIANT values into typed columns.

mod build;
mod infer;
mod rebuild;
mod shred;

pub(crate) use infer::infer_schema;
pub(crate) use rebuild::rebuild;
pub(crate) use shred::{shred, shredded_kind};

use crate::types::variant::{basic, malformed, primitive};

/// The fields of a shredded group.
pub(super) const METADATA: &str = "metadata";
pub(super) const VALUE: &str = "value";
pub(super) const TYPED_VALUE: &str = "typed_value";
