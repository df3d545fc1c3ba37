//! What a writer is asked to do.

use std::sync::Arc;

use super::routing::WriterSlot;
use super::{CompactorFactory, PartialWrite};

#[derive(Clone, Default)]
pub(crate) struct WriteSpec {
    pub(crate) commit_user: String,
    /// The files will replace those of their partitions, so those are not looked at.
    pub(crate) overwrite: bool,
    pub(crate) slot: WriterSlot,
    pub(crate) partial: PartialWrite,
    /// The rows come from the table's own files, so their BLOBs already lie in packs.
    pub(crate) keeps_descriptors: bool,
    pub(crate) compactors: Option<Arc<dyn CompactorFactory>>,
}
