//! A part of a nested column, as a column of its own.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::variant::VariantPath;
use super::{DataField, DataType, Datum, TypeKind};

/// One move into a value whose type the schema tells.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PartStep {
    /// Into a ROW, by field id.
    Field(i32),
    /// Into an array, from 0.
    Index(usize),
    /// To the value of a map's first entry with this key.
    Key(Datum<'static>),
    /// Gives an array of what the other steps find in each element of an array or value of a map.
    Each,
    /// Likewise for a map's keys.
    EachKey,
}

/// The steps fit the column's type, and end at a VARIANT if there is a path to go on with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub(crate) steps: Vec<PartStep>,
    pub(crate) inside: Option<VariantPath>,
    /// Of the result.
    pub(crate) kind: TypeKind,
    pub(crate) column: DataField,
}

/// A column's type may be large, and its id says as much.
impl Hash for Part {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.column.id, &self.steps, &self.inside).hash(state);
    }
}

impl PartStep {
    /// The type that it leads to. `None` if that is not inside `kind`.
    pub(crate) fn enter<'a>(&self, kind: &'a TypeKind) -> Option<&'a TypeKind> {
        use TypeKind::{Array, Map, Multiset, Row, Vector};
        Some(match (self, kind) {
            (Self::Field(id), Row(fields)) => fields.iter().find(|field| field.id == *id)?.kind(),
            (Self::Index(_) | Self::Each, Array(element) | Vector(element, _)) => &element.kind,
            (Self::Key(_) | Self::Each, Map(_, value)) => &value.kind,
            (Self::Key(_) | Self::Each, Multiset(_)) => &TypeKind::Int,
            (Self::EachKey, Map(key, _) | Multiset(key)) => &key.kind,
            _ => return None,
        })
    }
}

impl Part {
    /// As a column of a read.
    pub(crate) fn into_field(self: Arc<Self>, id: i32, name: &str) -> DataField {
        let field = DataField::new(id, name, self.kind.clone().nullable());
        DataField { part: Some(self), ..field }
    }

    /// The column without the fields of ROWs that the steps pass by.
    pub(crate) fn narrowed_column(&self) -> DataField {
        let mut column = self.column.clone();
        let mut reached = &mut column.data_type;
        for step in &self.steps {
            reached = match (step, &mut reached.kind) {
                (PartStep::Field(id), TypeKind::Row(fields)) => {
                    fields.retain(|field| field.id == *id);
                    let Some(field) = fields.first_mut() else { break };
                    &mut field.data_type
                }
                (PartStep::EachKey, _) => break,
                (_, TypeKind::Array(inner) | TypeKind::Map(_, inner)) => inner,
                _ => break,
            };
        }
        column
    }
}

impl DataField {
    /// Itself, or the column that it is a part of.
    pub(crate) fn column(&self) -> &Self {
        self.part.as_ref().map_or(self, |part| &part.column)
    }
}

impl TypeKind {
    /// Inside so many levels of arrays.
    pub(crate) fn in_arrays(self, levels: usize) -> Self {
        (0..levels).fold(self, |kind, _| Self::Array(DataType { kind, nullable: true }.into()))
    }
}
