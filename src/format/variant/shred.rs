//! Takes VARIANT values apart into typed columns.
//!
//! A *schema* is a Paimon type that says which shape most values have. A row keeps its metadata, so
//! whatever does not fit is copied as it is.

use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as Arrow, Fields};

use super::build::{Member, close_container};
use super::{METADATA, TYPED_VALUE, VALUE, basic, malformed};
use crate::error::{Error, Result};
use crate::types::variant::{Names, Value, Variant, binary_column, fitted};
use crate::types::{DataField, DataType, Datum, TypeKind, array_of};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Column,
    Field,
    Element,
}

/// The ROW that is stored for a VARIANT, with Java's field ids. It has at most `depth` levels
/// inside, and what lies deeper stays encoded. `None` if nothing is left to shred.
pub(crate) fn shredded_kind(schema: &TypeKind, depth: usize) -> Option<TypeKind> {
    let group = group_of(schema, Role::Column, depth);
    typed_part(&group).is_some().then_some(group)
}

fn group_of(schema: &TypeKind, role: Role, depth: usize) -> TypeKind {
    use TypeKind::{Array, Binary, Char, Row, Timestamp, TimestampLtz, VarBinary, VarChar};
    let field_of = |field: &DataField| {
        let group = group_of(field.kind(), Role::Field, depth - 2);
        DataField::new(field.id, &field.name, group.not_null())
    };
    let typed = match schema {
        TypeKind::Variant => None,
        Array(_) | Row(_) if depth < 3 => None,
        Array(element) => {
            Some(Array(group_of(&element.kind, Role::Element, depth - 2).nullable().into()))
        }
        Row(fields) if fields.is_empty() => None,
        Row(fields) => Some(Row(fields.iter().map(field_of).collect())),
        // A VARIANT has no lengths, and one precision. Others would change its values.
        Char(_) | VarChar(_) => Some(TypeKind::STRING),
        Binary(_) | VarBinary(_) => Some(TypeKind::BYTES),
        Timestamp(_) => Some(Timestamp(6)),
        TimestampLtz(_) => Some(TimestampLtz(6)),
        scalar => Some(scalar.clone()),
    };
    let value =
        DataType { kind: TypeKind::BYTES, nullable: typed.is_some() || role == Role::Field };
    let parts = [
        (role == Role::Column).then(|| (METADATA, TypeKind::BYTES.not_null())),
        Some((VALUE, value)),
        typed.map(|typed| (TYPED_VALUE, typed.nullable())),
    ];
    let parts = parts.into_iter().flatten().zip(0..);
    Row(parts.map(|((name, data_type), id)| DataField::new(id, name, data_type)).collect())
}

fn typed_part(group: &TypeKind) -> Option<&TypeKind> {
    let TypeKind::Row(parts) = group else { return None };
    parts.last().filter(|last| last.name == TYPED_VALUE).map(DataField::kind)
}

/// `stored` is a [`shredded_kind`].
pub(crate) fn shred(variants: &dyn Array, stored: &TypeKind) -> Result<ArrayRef> {
    let fields = fields_of(&stored.to_arrow())?;
    let rows = Variant::rows_of(variants)?;
    // Putting values together again reads all their names, so one bad row would spoil a file.
    let mut checked = None;
    for Variant { metadata, .. } in rows.iter().flatten() {
        if checked.replace(*metadata) != Some(*metadata) {
            let names = Names::open(metadata)?;
            (0..names.len()).try_for_each(|id| names.get(id).map(drop))?;
        }
    }
    let mut parts = vec![variants.as_struct().column(0).clone()];
    parts.extend(parts_of(&rows, stored, &fields)?);
    Ok(Arc::new(StructArray::try_new(fields, parts, variants.nulls().cloned())?))
}

fn fields_of(arrow: &Arrow) -> Result<Fields> {
    match arrow {
        Arrow::Struct(fields) => Ok(fields.clone()),
        other => Err(Error::internal(format_args!("{other} is no shredded group"))),
    }
}

/// `None` is a missing value.
type Rows<'a> = [Option<Variant<'a>>];

fn group(rows: &Rows<'_>, stored: &TypeKind, arrow: &Arrow) -> Result<ArrayRef> {
    let fields = fields_of(arrow)?;
    let parts = parts_of(rows, stored, &fields)?;
    Ok(Arc::new(StructArray::try_new(fields, parts, None)?))
}

/// The group's `value`, and its `typed_value` if it has one.
fn parts_of(rows: &Rows<'_>, stored: &TypeKind, fields: &Fields) -> Result<Vec<ArrayRef>> {
    let mut leftovers = Vec::new();
    let encoded = rows.iter().map(|row| row.map(Variant::own_bytes).transpose());
    let mut encoded = encoded.collect::<Result<Vec<_>>>()?;
    let typed = match (typed_part(stored), fields[fields.len() - 1].data_type()) {
        (None, _) => None,
        (Some(TypeKind::Row(shredded)), Arrow::Struct(arrow)) => {
            Some(objects(rows, shredded, arrow, &mut encoded, &mut leftovers)?)
        }
        (Some(TypeKind::Array(element)), Arrow::List(item)) => {
            let (mut elements, mut lengths) = (Vec::new(), vec![None; rows.len()]);
            for (row, variant) in rows.iter().enumerate() {
                if let Some(Value::Array(list)) = variant.map(Variant::decode).transpose()? {
                    list.elements().try_for_each(|it| it.map(|it| elements.push(Some(it))))?;
                    (encoded[row], lengths[row]) = (None, Some(list.len()));
                }
            }
            let nulls = Some(lengths.iter().map(Option::is_some).collect());
            let offsets =
                OffsetBuffer::from_lengths(lengths.into_iter().map(Option::unwrap_or_default));
            let items = group(&elements, &element.kind, item.data_type())?;
            Some(Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls)?) as ArrayRef)
        }
        (Some(scalar), _) => {
            let mut datums = vec![Datum::Null; rows.len()];
            for (row, variant) in rows.iter().enumerate() {
                let value = variant.map(Variant::decode).transpose()?;
                if let Some(datum) = value.and_then(|value| fitted(&value, scalar)) {
                    (encoded[row], datums[row]) = (None, datum);
                }
            }
            Some(array_of(scalar, &datums)?)
        }
    };
    Ok([binary_column(&encoded)?].into_iter().chain(typed).collect())
}

/// In `encoded`, each object gives way to an object of its other fields, which lies in `leftovers`.
fn objects<'a>(
    rows: &Rows<'_>,
    shredded: &[DataField],
    arrow: &Fields,
    encoded: &mut [Option<&'a [u8]>],
    leftovers: &'a mut Vec<u8>,
) -> Result<ArrayRef> {
    let places: AHashMap<&[u8], usize> =
        shredded.iter().map(|field| field.name.as_bytes()).zip(0..).collect();
    let mut columns = vec![vec![None; rows.len()]; shredded.len()];
    let mut spans = vec![None; rows.len()];
    let mut others = Vec::new();
    for (row, variant) in rows.iter().enumerate() {
        let Some(Value::Object(object)) = variant.map(Variant::decode).transpose()? else {
            continue;
        };
        let start = leftovers.len();
        others.clear();
        for member in object.members()? {
            let member = member?;
            match places.get(member.name) {
                Some(place) if columns[*place][row].is_some() => return Err(malformed()),
                Some(place) => columns[*place][row] = Some(member.value),
                None => {
                    others.push((
                        member.name,
                        Member { name_id: member.name_id, offset: leftovers.len() - start },
                    ));
                    leftovers.extend_from_slice(member.value.value);
                }
            }
        }
        if !others.is_empty() {
            others.sort_by_key(|(name, _)| *name);
            if others.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                return Err(malformed());
            }
            let members: Vec<Member> = others.iter().map(|(_, member)| *member).collect();
            close_container(leftovers, start, basic::OBJECT, &members);
        }
        spans[row] = Some(start..leftovers.len());
    }
    let leftovers: &'a [u8] = leftovers;
    let nulls: NullBuffer = spans.iter().map(Option::is_some).collect();
    for (encoded, span) in encoded.iter_mut().zip(spans) {
        if let Some(span) = span {
            *encoded = (!span.is_empty()).then_some(&leftovers[span]);
        }
    }
    let groups = columns.iter().zip(shredded).zip(arrow);
    let groups = groups.map(|((rows, field), arrow)| group(rows, field.kind(), arrow.data_type()));
    Ok(Arc::new(StructArray::try_new(arrow.clone(), groups.collect::<Result<_>>()?, Some(nulls))?))
}
