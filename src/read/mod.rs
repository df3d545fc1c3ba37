//! Splits to batches.

pub(crate) mod evolution;
