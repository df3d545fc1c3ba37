//! A snapshot that is ready to be published, through files or through a catalog.

use crate::error::Error;
use crate::meta::{ManifestEntry, Snapshot};

pub(crate) struct Publication<'a> {
    pub(crate) base: Option<&'a Snapshot>,
    pub(crate) snapshot: &'a Snapshot,
    /// The snapshot's delta.
    pub(crate) files: &'a [ManifestEntry],
}

pub(super) fn unknown(id: i64, cause: impl std::fmt::Display) -> Error {
    Error::commit_unknown(format_args!("snapshot {id} may or may not be published: {cause}"))
}
