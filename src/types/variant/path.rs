//! A way into VARIANT values, and the type in which what lies there is wanted.

use crate::types::TypeKind;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Segment {
    Key(String),
    /// From 0.
    Index(usize),
    /// Gives an array of what the rest of the path finds in each element.
    Each,
}

/// What becomes of a value that is not of the wanted type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Conversion {
    /// It is cast, or else null.
    #[default]
    TryCast,
    /// It is cast, or else an error.
    Cast,
    /// It is null.
    Matching,
    /// Only such values are given, as VARIANT.
    Others,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct VariantPath {
    pub(crate) segments: Vec<Segment>,
    /// It is scalar unless the conversion casts.
    pub(crate) kind: TypeKind,
    pub(crate) conversion: Conversion,
}
