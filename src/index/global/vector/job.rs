//! The share of a search that one thread looks up in one file.

use std::sync::Arc;

use super::blocks::Blocks;
use super::layout::Layout;
use crate::index::global::IndexFile;
use crate::index::global::search::{Piece, VectorQuery};

/// Some of a search's vectors, to look up in one file.
pub(super) struct Job<'a> {
    pub(super) file: &'a IndexFile,
    pub(super) layout: &'a Layout,
    pub(super) blocks: &'a Arc<Blocks>,
    pub(super) piece: &'a Piece<'a>,
    pub(super) query: &'a VectorQuery,
    /// From [`comparable`].
    pub(super) vectors: &'a [f32],
    pub(super) limit: usize,
}
