//! The types of global index in this build. A new one implements [`IndexType`] and joins [`TYPES`].
#![cfg_attr(
    not(all(feature = "vector", feature = "full-text")),
    allow(unused_imports, unused_variables, reason = "each kind of search needs its own")
)]

use super::IndexFile;
use super::answers::{Answers, FULL_TEXT};
use super::search::{Best, Piece, Query, Search};
use super::sorted::Sorted;
use super::types::IndexType;
use crate::error::{Error, Result};
use crate::io::FileIo;
use crate::options::{GlobalIndexKind, RawOptions, VECTOR_INDEX_TYPES};
use crate::types::DataField;

const TYPES: &[&[&dyn IndexType]] = &[
    &[&Sorted(GlobalIndexKind::BTree), &Sorted(GlobalIndexKind::Bitmap)],
    #[cfg(feature = "vector")]
    &super::vector::TYPES,
    #[cfg(feature = "full-text")]
    &[&super::text::FullText],
];

/// In any letter case.
pub(crate) fn index_type(name: &str) -> Result<&'static dyn IndexType> {
    let wanted = name.trim().to_ascii_lowercase().replace('_', "-");
    let all = || TYPES.iter().copied().flatten().copied();
    all().find(|known| known.name() == wanted).ok_or_else(|| match &*wanted {
        FULL_TEXT => Answers::Text.not_built_in(),
        _ if VECTOR_INDEX_TYPES.contains(&&*wanted) => Answers::Vectors.not_built_in(),
        _ => Error::unsupported(format_args!(
            "global indexes of type '{name}'; there are {}",
            Vec::from_iter(all().map(IndexType::name)).join(", ")
        )),
    })
}

impl Answers {
    /// Also for the types that this build of the library lacks.
    pub(crate) fn of(name: &str) -> Option<Self> {
        match name {
            FULL_TEXT => Some(Self::Text),
            _ if VECTOR_INDEX_TYPES.contains(&name) => Some(Self::Vectors),
            _ => index_type(name).ok().map(IndexType::answers),
        }
    }
}

impl Search {
    /// Settles all that the pieces must agree on. `leading` is the file of the column's indexes that
    /// says how it is searched. The pieces' candidates do not matter.
    pub(crate) fn prepare(
        &mut self,
        io: &FileIo,
        options: &RawOptions,
        column: &DataField,
        leading: Option<&IndexFile>,
        pieces: &[Piece<'_>],
    ) -> Result<()> {
        match &mut self.query {
            #[cfg(feature = "vector")]
            Query::Vectors(query) => super::vector::prepare(query, io, options, column, leading),
            #[cfg(feature = "full-text")]
            Query::Text(query) => super::text::prepare(query, io, options, column, leading, pieces),
            #[allow(unreachable_patterns, reason = "only with both features")]
            query => Err(query.needs().not_built_in()),
        }
    }

    /// For each query, the piece's best rows.
    pub(crate) fn run(&self, piece: &Piece<'_>) -> Result<Vec<Best>> {
        piece.env().check()?;
        match (piece.index, &self.query) {
            _ if piece.candidates.is_empty() => Ok(Vec::new()),
            (Some(file), _) => index_type(&file.index_type)?.best(file, piece, self),
            #[cfg(feature = "vector")]
            (None, Query::Vectors(query)) => super::vector::exact::best(piece, query, self.limit),
            #[cfg(feature = "full-text")]
            (None, Query::Text(query)) => super::text::best(piece, query, self.limit),
            #[allow(unreachable_patterns, reason = "only with both features")]
            (None, query) => Err(query.needs().not_built_in()),
        }
    }
}
