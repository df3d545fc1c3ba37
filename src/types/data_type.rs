//! Paimon's logical types.

use std::sync::Arc;

use super::Part;

/// The length of STRING and BYTES.
pub(crate) const MAX_LENGTH: u32 = i32::MAX as u32;

/// How deeply types may nest. Code that walks a type may recurse.
pub(crate) const MAX_TYPE_DEPTH: usize = 32;
/// A null VECTOR takes as much memory as any other, and no bytes of a file vouch for it.
pub(crate) const MAX_VECTOR_LENGTH: u32 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DataType {
    pub(crate) kind: TypeKind,
    pub(crate) nullable: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TypeKind {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Char(u32),
    VarChar(u32),
    Binary(u32),
    VarBinary(u32),
    Date,
    Time(u8),
    Timestamp(u8),
    TimestampLtz(u8),
    Variant,
    Blob,
    /// GEOMETRY or GEOGRAPHY, spelled as in the schema. Values are well-known binary.
    Geospatial(Box<str>),
    Array(Box<DataType>),
    Vector(Box<DataType>, u32),
    Multiset(Box<DataType>),
    Map(Box<DataType>, Box<DataType>),
    Row(Vec<DataField>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DataField {
    pub(crate) id: i32,
    pub(crate) name: String,
    pub(crate) data_type: DataType,
    pub(crate) description: Option<String>,
    pub(crate) default_value: Option<String>,
    /// Only in a read, for a column whose values are taken out of another. No schema has its id.
    pub(crate) part: Option<Arc<Part>>,
}

impl TypeKind {
    pub(crate) const STRING: Self = Self::VarChar(MAX_LENGTH);
    pub(crate) const BYTES: Self = Self::VarBinary(MAX_LENGTH);

    pub(crate) fn nullable(self) -> DataType {
        DataType { kind: self, nullable: true }
    }

    pub(crate) fn not_null(self) -> DataType {
        DataType { kind: self, nullable: false }
    }

    /// Whether values have parts, and so no [`super::Datum`] form or order.
    pub(crate) fn is_nested(&self) -> bool {
        use TypeKind::{Array, Map, Multiset, Row, Variant, Vector};
        matches!(self, Array(_) | Vector(..) | Multiset(_) | Map(..) | Row(_) | Variant)
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Char(_) | Self::VarChar(_))
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub(crate) fn is_number(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    /// The types directly inside this one.
    pub(crate) fn children(&self) -> Vec<&DataType> {
        match self {
            Self::Array(element) | Self::Vector(element, _) | Self::Multiset(element) => {
                vec![element]
            }
            Self::Map(key, value) => vec![key, value],
            Self::Row(fields) => fields.iter().map(|field| &field.data_type).collect(),
            _ => Vec::new(),
        }
    }

    /// How many levels of types lie inside this one.
    pub(crate) fn depth(&self) -> usize {
        self.children().iter().map(|child| 1 + child.kind.depth()).max().unwrap_or(0)
    }

    /// Whether this type, or one at any depth inside it, passes the test.
    pub(crate) fn contains(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.kind.contains(test))
    }
}

impl DataField {
    pub(crate) fn new(id: i32, name: impl Into<String>, data_type: DataType) -> Self {
        Self {
            id,
            name: name.into(),
            data_type,
            description: None,
            default_value: None,
            part: None,
        }
    }

    pub(crate) fn kind(&self) -> &TypeKind {
        &self.data_type.kind
    }
}
