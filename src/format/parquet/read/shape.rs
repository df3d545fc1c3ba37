//! Matches a nested Paimon type to the groups that a file stores for it.
//!
//! The parquet crate is shown a schema without annotations, so it gives every group as a struct,
//! every repeated field as a list and every leaf as stored. The wanted type is assembled from that.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, FixedSizeListArray, ListArray, MapArray, StructArray, UInt32Array,
    new_null_array,
};
use arrow_buffer::NullBuffer;
use arrow_schema::DataType as Arrow;
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::schema::types::{Type, TypePtr};

use super::footer::is_repeated;
use super::physical::to_logical;
use super::shredded::typed;
use crate::error::{Error, Result};
use crate::format::{NameMatch, variant};
use crate::types::{DataField, TypeKind};

pub(super) struct Shape {
    /// The part of the stored type that is read.
    pub(super) bare: TypePtr,
    /// The file's numbers for the leaves of `bare`.
    pub(super) leaves: Vec<usize>,
    kind: TypeKind,
    parts: Parts,
}

enum Parts {
    Leaf(TypePtr),
    /// For each wanted field that is stored, its place in `bare` and its shape.
    Row(Vec<Option<(usize, Shape)>>),
    /// Older writers have no group around each element.
    List {
        element: Box<Shape>,
        is_wrapped: bool,
    },
    /// A repeated field outside a LIST is a list of its own values.
    Repeated(Box<Shape>),
    Map(Box<[Shape; 2]>),
    Variant(TypePtr),
}

impl Shape {
    pub(super) fn new(
        stored: &TypePtr,
        first_leaf: usize,
        kind: &TypeKind,
        names: NameMatch,
    ) -> Result<Self> {
        match kind {
            _ if !is_repeated(stored) => Self::of_value(stored, first_leaf, kind, names),
            TypeKind::Array(element) | TypeKind::Vector(element, _) => {
                let element = Box::new(Self::of_value(stored, first_leaf, &element.kind, names)?);
                let (bare, leaves) = (element.bare.clone(), element.leaves.clone());
                Ok(Self { bare, leaves, kind: kind.clone(), parts: Parts::Repeated(element) })
            }
            _ => Err(not_stored_as(stored, kind)),
        }
    }

    /// Of one value of the field, however often that is repeated.
    fn of_value(
        stored: &TypePtr,
        first_leaf: usize,
        kind: &TypeKind,
        names: NameMatch,
    ) -> Result<Self> {
        let mismatch = || not_stored_as(stored, kind);
        let repeated = || match stored.get_fields() {
            [only] if is_repeated(only) => Ok(only),
            _ => Err(mismatch()),
        };
        let (bare, leaves, parts) = match kind {
            // Even for a nested type, since a column of only nulls is stored so.
            _ if stored.is_primitive() => {
                (bare_tree(stored)?, vec![first_leaf], Parts::Leaf(stored.clone()))
            }
            TypeKind::Row(fields) => return Self::row(stored, first_leaf, fields, names),
            TypeKind::Array(element) | TypeKind::Vector(element, _) => {
                let item = repeated()?;
                let is_wrapped = wraps_element(item);
                let inner = if is_wrapped { &item.get_fields()[0] } else { item };
                let element = Box::new(Self::of_value(inner, first_leaf, &element.kind, names)?);
                let bare =
                    if is_wrapped { group(item, &[&element])? } else { element.bare.clone() };
                (
                    regroup(stored, vec![bare])?,
                    element.leaves.clone(),
                    Parts::List { element, is_wrapped },
                )
            }
            TypeKind::Map(key, _) | TypeKind::Multiset(key) => {
                let pair = repeated().ok().filter(|pair| pair.is_group()).ok_or_else(mismatch)?;
                let [stored_key, stored_value] = pair.get_fields() else { return Err(mismatch()) };
                let value =
                    if let TypeKind::Map(_, value) = kind { &value.kind } else { &TypeKind::Int };
                let value =
                    Self::new(stored_value, first_leaf + leaf_count(stored_key), value, names)?;
                let key = Self::new(stored_key, first_leaf, &key.kind, names)?;
                let bare = regroup(stored, vec![group(pair, &[&key, &value])?])?;
                (
                    bare,
                    [&key.leaves[..], &value.leaves].concat(),
                    Parts::Map(Box::new([key, value])),
                )
            }
            TypeKind::Variant => {
                let leaves = first_leaf..first_leaf + leaf_count(stored);
                (bare_tree(stored)?, leaves.collect(), Parts::Variant(stored.clone()))
            }
            _ => return Err(mismatch()),
        };
        Ok(Self { bare, leaves, kind: kind.clone(), parts })
    }

    fn row(
        stored: &TypePtr,
        first_leaf: usize,
        fields: &[DataField],
        names: NameMatch,
    ) -> Result<Self> {
        let stored_names = stored.get_fields().iter().map(|child| child.name());
        let places = names.places(fields.iter().map(|field| &*field.name), stored_names)?;
        let kind = TypeKind::Row(fields.to_vec());
        let mut shapes: Vec<_> = fields.iter().map(|_| None).collect();
        let (mut children, mut leaves, mut next_leaf) = (Vec::new(), Vec::new(), first_leaf);
        for (place, child) in stored.get_fields().iter().enumerate() {
            if let Some(index) = places.iter().position(|found| *found == Some(place)) {
                let shape = Self::new(child, next_leaf, fields[index].kind(), names)?;
                leaves.extend_from_slice(&shape.leaves);
                children.push(shape.bare.clone());
                shapes[index] = Some((children.len() - 1, shape));
            }
            next_leaf += leaf_count(child);
        }
        if children.is_empty() {
            if stored.get_basic_info().converted_type() != ConvertedType::NONE {
                return Err(not_stored_as(stored, &kind));
            }
            // Some leaf must tell which rows are null.
            children.extend(stored.get_fields().first().map(bare_tree).transpose()?);
            leaves.extend(first_leaf..first_leaf + children.iter().map(leaf_count).sum::<usize>());
        }
        Ok(Self { bare: regroup(stored, children)?, leaves, kind, parts: Parts::Row(shapes) })
    }

    /// `read` is the parquet crate's form of `bare`.
    pub(super) fn assemble(&self, read: &ArrayRef) -> Result<ArrayRef> {
        let (nulls, rows) = (read.nulls().cloned(), read.len());
        let list = || read.as_struct().column(0).as_list::<i32>();
        Ok(match (&self.parts, self.kind.to_arrow()) {
            (Parts::Leaf(stored), _) => to_logical(read.clone(), stored, &self.kind)?,
            (Parts::Row(shapes), Arrow::Struct(fields)) => {
                let columns = shapes.iter().zip(&fields).map(|(shape, field)| match shape {
                    Some((place, shape)) => shape.assemble(read.as_struct().column(*place)),
                    None => Ok(new_null_array(field.data_type(), rows)),
                });
                let columns = columns.collect::<Result<_>>()?;
                Arc::new(StructArray::try_new_with_length(fields, columns, nulls, rows)?)
            }
            (Parts::List { element, is_wrapped }, target) => {
                let items = list().values();
                let items = element.assemble(if *is_wrapped {
                    items.as_struct().column(0)
                } else {
                    items
                })?;
                into_list(target, list(), items, nulls)?
            }
            (Parts::Repeated(element), target) => {
                let list = read.as_list::<i32>();
                into_list(target, list, element.assemble(list.values())?, nulls)?
            }
            (Parts::Map(shapes), Arrow::Map(entries, _)) => {
                let Arrow::Struct(fields) = entries.data_type() else { return Ok(read.clone()) };
                let pairs = shapes.iter().zip(list().values().as_struct().columns());
                let columns =
                    pairs.map(|(shape, read)| shape.assemble(read)).collect::<Result<_>>()?;
                let pairs = StructArray::try_new(fields.clone(), columns, None)
                    .map_err(|_| Error::unsupported("a map with a null key"))?;
                Arc::new(MapArray::try_new(entries, list().offsets().clone(), pairs, nulls, false)?)
            }
            (Parts::Variant(stored), target) => {
                let group = typed(read, stored, 0)?;
                let mismatch = || Error::corrupt(format_args!("a list is stored for {target}"));
                variant::rebuild(group.as_struct_opt().ok_or_else(mismatch)?)?
            }
            (_, target) => return Err(Error::internal(format_args!("{target} has no such parts"))),
        })
    }
}

/// Whether the repeated field of a LIST is a group around the element, and not the element itself.
pub(super) fn wraps_element(item: &Type) -> bool {
    item.is_group()
        && matches!(item.get_fields(), [only] if !is_repeated(only))
        && item.name() != "array"
        && !item.name().ends_with("_tuple")
}

fn not_stored_as(stored: &Type, kind: &TypeKind) -> Error {
    Error::corrupt(format_args!("'{}' is not stored as {kind}", stored.name()))
}

fn into_list(
    target: Arrow,
    list: &ListArray,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let offsets = list.offsets();
    Ok(match target {
        Arrow::FixedSizeList(field, length) => {
            // Null rows take up space in a list of fixed size.
            let mut places = Vec::new();
            for (row, size) in offsets.lengths().enumerate() {
                let is_valid = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
                if is_valid && size != length as usize {
                    return Err(Error::corrupt(format_args!("a VECTOR of {length} holds {size}")));
                }
                places.extend((0..length).map(|at| is_valid.then_some((offsets[row] + at) as u32)));
            }
            let items = match nulls {
                Some(_) => arrow_select::take::take(&items, &UInt32Array::from(places), None)?,
                None => items,
            };
            Arc::new(FixedSizeListArray::try_new(field, length, items, nulls)?)
        }
        Arrow::List(field) => Arc::new(ListArray::try_new(field, offsets.clone(), items, nulls)?),
        other => return Err(Error::internal(format_args!("{other} is no list"))),
    })
}

pub(super) fn leaf_count(stored: &TypePtr) -> usize {
    if stored.is_primitive() { 1 } else { stored.get_fields().iter().map(leaf_count).sum() }
}

fn group(stored: &Type, children: &[&Shape]) -> Result<TypePtr> {
    regroup(stored, children.iter().map(|child| child.bare.clone()).collect())
}

pub(super) fn regroup(stored: &Type, children: Vec<TypePtr>) -> Result<TypePtr> {
    let builder = Type::group_type_builder(stored.name()).with_fields(children);
    let built = builder.with_repetition(stored.get_basic_info().repetition()).build();
    built.map(Arc::new).map_err(Error::corrupt)
}

/// INT96 is read as its twelve bytes: the crate would let distant dates wrap around.
fn bare_tree(stored: &TypePtr) -> Result<TypePtr> {
    let (physical, length) = match **stored {
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => {
            (Physical::FIXED_LEN_BYTE_ARRAY, 12)
        }
        Type::PrimitiveType { physical_type, type_length, .. } => (physical_type, type_length),
        Type::GroupType { ref fields, .. } if fields.is_empty() => {
            return Err(Error::corrupt(format_args!("the group '{}' is empty", stored.name())));
        }
        Type::GroupType { ref fields, .. } => {
            return regroup(stored, fields.iter().map(bare_tree).collect::<Result<_>>()?);
        }
    };
    let builder = Type::primitive_type_builder(stored.name(), physical).with_length(length);
    let built = builder.with_repetition(stored.get_basic_info().repetition()).build();
    built.map(Arc::new).map_err(Error::corrupt)
}
