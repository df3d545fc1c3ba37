//! The kinds of question that global indexes answer, and the columns that suit each.

use crate::error::Error;
use crate::options::GlobalIndexKind;
use crate::types::TypeKind;

pub(super) const FULL_TEXT: &str = "full-text";

/// The questions that an index answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answers {
    Filters(GlobalIndexKind),
    Vectors,
    Text,
}

impl Answers {
    pub(crate) fn suits(self, column: &TypeKind) -> bool {
        match (self, column) {
            (Self::Filters(_), _) => super::is_indexable(column),
            (Self::Vectors, TypeKind::Array(of) | TypeKind::Vector(of, _)) => {
                of.kind == TypeKind::Float
            }
            (Self::Vectors, _) => false,
            (Self::Text, _) => column.is_text(),
        }
    }

    pub(super) fn not_built_in(self) -> Error {
        let feature = if self == Self::Text { FULL_TEXT } else { "vector" };
        Error::unsupported(format_args!(
            "{feature} search, since this library was built without the feature '{feature}'"
        ))
    }
}
