//! Java's ORC types for a Paimon type.

use crate::error::{Error, Result, ResultExt};
use crate::format::field_ids::Place;
use crate::format::orc::proto::{Kind, Note, Type};
use crate::types::{DataField, MAX_LENGTH, TypeKind};

/// The types of a file in ORC's order: each before its children, from a root struct.
pub(super) fn types_of(fields: &[DataField]) -> Result<Vec<Type>> {
    let mut types = Vec::new();
    add(&mut types, &TypeKind::Row(fields.to_vec()), None)?;
    Ok(types)
}

/// Gives the column id of the type.
fn add(types: &mut Vec<Type>, kind: &TypeKind, place: Option<Place<'_>>) -> Result<u32> {
    let id = types.len();
    let mut stored = own_type(kind)?;
    stored.attributes.extend(place.map(|place| Note {
        name: Some("paimon.id".into()),
        value: Some(place.id.to_string().into()),
    }));
    types.push(stored);
    let (element, key, value) =
        (place.map(Place::element), place.map(Place::key), place.map(Place::value));
    types[id].subtypes = match kind {
        TypeKind::Array(of) => vec![add(types, &of.kind, element)?],
        TypeKind::Multiset(of) => {
            vec![add(types, &of.kind, key)?, add(types, &TypeKind::Int, value)?]
        }
        TypeKind::Map(keys, values) => {
            vec![add(types, &keys.kind, key)?, add(types, &values.kind, value)?]
        }
        TypeKind::Row(fields) => {
            let add_field = |field: &DataField| {
                add(types, field.kind(), Some(Place::of(field)))
                    .context(|| format!("column '{}'", field.name))
            };
            fields.iter().map(add_field).collect::<Result<_>>()?
        }
        _ => Vec::new(),
    };
    Ok(id as u32)
}

fn own_type(kind: &TypeKind) -> Result<Type> {
    let mut stored = Type::default();
    let orc_kind = match *kind {
        TypeKind::Boolean => Kind::Boolean,
        TypeKind::TinyInt => Kind::Byte,
        TypeKind::SmallInt => Kind::Short,
        TypeKind::Int | TypeKind::Time(_) => Kind::Int,
        TypeKind::BigInt => Kind::Long,
        TypeKind::Float => Kind::Float,
        TypeKind::Double => Kind::Double,
        TypeKind::Decimal { precision, scale } => {
            (stored.precision, stored.scale) = (Some(precision.into()), Some(scale.into()));
            Kind::Decimal
        }
        TypeKind::VarChar(MAX_LENGTH) => Kind::String,
        TypeKind::Char(length) | TypeKind::VarChar(length) => {
            stored.maximum_length = Some(length);
            if matches!(kind, TypeKind::Char(_)) { Kind::Char } else { Kind::Varchar }
        }
        TypeKind::Binary(_) | TypeKind::VarBinary(_) | TypeKind::Blob => Kind::Binary,
        TypeKind::Date => Kind::Date,
        TypeKind::Timestamp(_) => Kind::Timestamp,
        TypeKind::TimestampLtz(_) => Kind::TimestampInstant,
        TypeKind::Array(_) => Kind::List,
        TypeKind::Multiset(_) | TypeKind::Map(..) => Kind::Map,
        TypeKind::Row(ref fields) => {
            stored.field_names = fields.iter().map(|field| field.name.clone()).collect();
            Kind::Struct
        }
        TypeKind::Variant | TypeKind::Vector(..) | TypeKind::Geospatial(_) => {
            return Err(Error::unsupported(format_args!(
                "Paimon's ORC files cannot hold {kind}; set file.format=parquet"
            )));
        }
    };
    stored.set_kind(orc_kind);
    Ok(stored)
}
