//! Finds the leaves that hold a part of a nested column.

use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::schema::types::TypePtr;

use super::file::ParquetFile;
use super::footer::{StoredColumn, is_repeated};
use super::shape::{Shape, leaf_count, regroup, wraps_element};
use super::stored_type::scalar;
use crate::error::Result;
use crate::format::variant::{METADATA, TYPED_VALUE, VALUE};
use crate::types::variant::{Segment, VariantPath};
use crate::types::{DataField, Part, PartStep, TypeKind};

pub(super) enum Location {
    /// A scalar inside ROWs.
    Leaf(usize),
    /// Scalars inside arrays or maps, of which the part's values are some.
    Among(usize),
    Path(PathLeaves),
    Groups(Groups),
}

/// A nested column, perhaps without the shredded fields that a path passes by.
pub(super) struct Groups {
    stored: TypePtr,
    /// The file's number for the first leaf, if the others do not follow it.
    metadata: Option<usize>,
    first_leaf: usize,
}

impl Groups {
    pub(super) fn whole(column: &StoredColumn) -> Self {
        Self { stored: column.stored.clone(), metadata: None, first_leaf: column.first_leaf }
    }

    pub(super) fn shape(&self, file: &ParquetFile, kind: &TypeKind) -> Result<Shape> {
        let mut shape = Shape::new(&self.stored, 0, kind, file.names)?;
        for leaf in &mut shape.leaves {
            *leaf = match self.metadata {
                Some(metadata) if *leaf == 0 => metadata,
                Some(_) => self.first_leaf + *leaf - 1,
                None => self.first_leaf + *leaf,
            };
        }
        Ok(shape)
    }
}

/// The leaves, none of them repeated, that hold all that a path into a VARIANT can find.
#[derive(Clone)]
pub(super) struct PathLeaves {
    pub(super) metadata: usize,
    /// Encoded values.
    pub(super) value: Option<usize>,
    pub(super) typed: Option<(usize, TypeKind)>,
    /// What is left of the path. It is empty if there is a typed leaf.
    pub(super) rest: VariantPath,
}

#[derive(Clone, Copy)]
struct Node<'a> {
    stored: &'a TypePtr,
    first_leaf: usize,
}

impl<'a> Node<'a> {
    fn children(self) -> impl Iterator<Item = Self> {
        let fields = if self.stored.is_group() { self.stored.get_fields() } else { &[] };
        fields.iter().scan(self.first_leaf, |next, stored| {
            let first_leaf = *next;
            *next += leaf_count(stored);
            Some(Self { stored, first_leaf })
        })
    }

    fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.stored.name() == name)
    }

    fn annotation(self) -> ConvertedType {
        self.stored.get_basic_info().converted_type()
    }

    fn is_row(self) -> bool {
        self.stored.is_group()
            && !is_repeated(self.stored)
            && self.annotation() == ConvertedType::NONE
    }

    fn is_scalar(self) -> bool {
        self.stored.is_primitive() && !is_repeated(self.stored)
    }

    fn as_binary(self) -> Option<usize> {
        let is_binary = self.is_scalar() && self.stored.get_physical_type() == Physical::BYTE_ARRAY;
        is_binary.then_some(self.first_leaf)
    }

    /// The element of a list, or the key or value of a map, in their usual forms.
    fn item(self, step: &PartStep) -> Option<Self> {
        let items = self.children().next().filter(|items| is_repeated(items.stored))?;
        match self.annotation() {
            ConvertedType::LIST if wraps_element(items.stored) => items.children().next(),
            ConvertedType::MAP => items.children().nth(usize::from(*step != PartStep::EachKey)),
            _ => None,
        }
    }

    /// Of a typed leaf whose values its Paimon type holds just as a VARIANT does.
    fn shredded_kind(self) -> Option<TypeKind> {
        let is_local = matches!(
            self.stored.get_basic_info().logical_type_ref(),
            Some(LogicalType::Timestamp(time)) if !time.is_adjusted_to_u_t_c
        );
        let timestamp = if is_local { TypeKind::Timestamp(6) } else { TypeKind::TimestampLtz(6) };
        scalar(self.stored, &timestamp).filter(|kind| {
            self.is_scalar()
                && self.stored.get_physical_type() != Physical::INT96
                && !matches!(kind, TypeKind::Time(_) | TypeKind::Binary(_))
        })
    }
}

/// `column` has the file's names and types. `None` if all its leaves are needed, or none.
pub(super) fn locate(
    file: &ParquetFile,
    column: &DataField,
    part: &Part,
) -> Result<Option<Location>> {
    let Some(top) = file.footer.column(&column.name) else { return Ok(None) };
    let mut node = Node { stored: &top.stored, first_leaf: top.first_leaf };
    let (mut kind, mut trail, mut is_among) = (column.kind(), Vec::new(), false);
    for step in &part.steps {
        let inner = match (step, kind) {
            (PartStep::Field(id), TypeKind::Row(fields)) if node.is_row() => {
                let stored = node.stored.get_fields().iter().map(|child| child.name());
                let places = file.names.places(fields.iter().map(|field| &*field.name), stored)?;
                let wanted = fields.iter().position(|field| field.id == *id);
                wanted.and_then(|wanted| node.children().nth(places[wanted]?))
            }
            (PartStep::Field(_), _) => None,
            _ => node.item(step),
        };
        let Some(next) = inner.zip(step.enter(kind)) else { return Ok(None) };
        is_among |= !matches!(step, PartStep::Field(_));
        trail.push(node);
        (node, kind) = next;
    }
    Ok(match &part.inside {
        Some(path) if !is_among && node.is_row() => {
            return in_variant(&trail, node, path);
        }
        None if node.is_scalar() && !kind.is_nested() => {
            Some(if is_among { Location::Among } else { Location::Leaf }(node.first_leaf))
        }
        _ => None,
    })
}

/// By the specification, a shredded field is never in the `value` of a group around it.
fn in_variant(
    rows_around: &[Node<'_>],
    root: Node<'_>,
    path: &VariantPath,
) -> Result<Option<Location>> {
    let Some(metadata) = root.child(METADATA).filter(|it| it.as_binary().is_some()) else {
        return Ok(None);
    };
    let (mut node, mut rest, mut trail) = (root, &path.segments[..], Vec::new());
    while let [Segment::Key(name), further @ ..] = rest
        && let Some(fields) = node.child(TYPED_VALUE).filter(|typed| typed.is_row())
        && let Some(field) = fields.child(name).filter(|field| field.is_row())
    {
        trail.extend([node, fields]);
        (node, rest) = (field, further);
    }
    if let Some(leaves) = flat_leaves(node, metadata.first_leaf, path, rest) {
        return Ok(Some(Location::Path(leaves)));
    }
    let Some((_, below_root)) = trail.split_first() else { return Ok(None) };
    let wrap = |inner, outer: &Node<'_>| regroup(outer.stored, vec![inner]);
    let typed = below_root.iter().rev().try_fold(node.stored.clone(), wrap)?;
    let variant = regroup(root.stored, vec![metadata.stored.clone(), typed])?;
    let stored = rows_around.iter().rev().try_fold(variant, wrap)?;
    let metadata = Some(metadata.first_leaf);
    Ok(Some(Location::Groups(Groups { stored, metadata, first_leaf: node.first_leaf })))
}

fn flat_leaves(
    node: Node<'_>,
    metadata: usize,
    path: &VariantPath,
    rest: &[Segment],
) -> Option<PathLeaves> {
    let value = match node.child(VALUE) {
        Some(value) => Some(value.as_binary()?),
        None => None,
    };
    let typed = match (node.child(TYPED_VALUE), rest) {
        (None, _) => None,
        (Some(typed), []) => Some((typed.first_leaf, typed.shredded_kind()?)),
        (Some(typed), [Segment::Index(_) | Segment::Each, ..])
            if typed.annotation() == ConvertedType::LIST =>
        {
            return None;
        }
        (Some(_), _) => None,
    };
    let rest = VariantPath { segments: rest.to_vec(), ..path.clone() };
    Some(PathLeaves { metadata, value, typed, rest })
}
