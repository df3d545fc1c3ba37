//! A part of a nested column, as a column of its own.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, UInt32Array, new_null_array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::Field;
use arrow_select::nullif::nullif;
use arrow_select::take::take;

use super::nulls::null_rows;
use super::variant::VariantPath;
use super::{DataField, DataType, Datum, FIELD_ID_KEY, ListItems, TypeKind, datum_at};
use crate::error::{Error, Result, ResultExt};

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

    /// Null where the way leads nowhere. The column has at least the fields of the narrowed one.
    pub(crate) fn extract(&self, column: &ArrayRef) -> Result<ArrayRef> {
        self.follow(column.clone(), &self.steps)
            .context(|| format!("column '{}'", self.column.name))
    }

    fn follow(&self, mut column: ArrayRef, steps: &[PartStep]) -> Result<ArrayRef> {
        for (place, step) in steps.iter().enumerate() {
            column = match step {
                PartStep::Field(id) => field_of(&column, *id)?,
                PartStep::Index(index) => one_item(&column, |mut items| Ok(items.nth(*index)))?,
                PartStep::Key(key) => {
                    let keys = column.as_map_opt().ok_or_else(mismatch)?.keys();
                    one_item(&column, |entries| {
                        for entry in entries {
                            if datum_at(keys, entry)? == *key {
                                return Ok(Some(entry));
                            }
                        }
                        Ok(None)
                    })?
                }
                PartStep::Each | PartStep::EachKey => {
                    let list = ListItems::of(&column).ok_or_else(mismatch)?;
                    let span = list.span(0..column.len());
                    let items = items_of(&list, &column, step).slice(span.start, span.len());
                    let items = self.follow(items, &steps[place + 1..])?;
                    let lengths = (0..column.len()).map(|row| list.span(row..row + 1).len());
                    let field = Field::new("element", items.data_type().clone(), true);
                    let offsets = OffsetBuffer::from_lengths(lengths);
                    let nulls = column.nulls().cloned();
                    return Ok(Arc::new(ListArray::try_new(field.into(), offsets, items, nulls)?));
                }
            };
        }
        match &self.inside {
            Some(path) => path.get(&column),
            None => Ok(column),
        }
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

fn mismatch() -> Error {
    Error::internal("a column lacks the part that is wanted")
}

/// A field of a ROW, null wherever the ROW is.
pub(crate) fn field_at(rows: &ArrayRef, place: usize) -> Result<ArrayRef> {
    let field = rows.as_struct_opt().and_then(|rows| rows.columns().get(place));
    let field = field.ok_or_else(mismatch)?;
    Ok(if rows.null_count() == 0 { field.clone() } else { nullif(field, &null_rows(rows))? })
}

fn field_of(rows: &ArrayRef, id: i32) -> Result<ArrayRef> {
    let id = id.to_string();
    let fields = rows.as_struct_opt().ok_or_else(mismatch)?.fields();
    let place = fields.iter().position(|field| field.metadata().get(FIELD_ID_KEY) == Some(&id));
    field_at(rows, place.ok_or_else(mismatch)?)
}

fn items_of<'a>(list: &ListItems<'a>, column: &'a ArrayRef, step: &PartStep) -> &'a dyn Array {
    match column.as_map_opt() {
        Some(map) if *step == PartStep::EachKey => map.keys().as_ref(),
        Some(map) => map.values().as_ref(),
        None => list.items,
    }
}

/// The element or value that `choose` finds among each row's.
fn one_item(
    column: &ArrayRef,
    choose: impl Fn(std::ops::Range<usize>) -> Result<Option<usize>>,
) -> Result<ArrayRef> {
    let list = ListItems::of(column).ok_or_else(mismatch)?;
    let chosen = (0..column.len()).map(|row| match column.is_valid(row) {
        true => Ok(choose(list.span(row..row + 1))?.map(|item| item as u32)),
        false => Ok(None),
    });
    let chosen = chosen.collect::<Result<UInt32Array>>()?;
    let items = items_of(&list, column, &PartStep::Each);
    if chosen.null_count() == chosen.len() {
        return Ok(new_null_array(items.data_type(), chosen.len()));
    }
    Ok(take(items, &chosen, None)?)
}
