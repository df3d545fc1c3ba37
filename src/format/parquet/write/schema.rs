//! Java's Parquet schema for a Paimon type, and the way from a column to each of its leaves.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{Type, TypePtr};

use super::error::parquet_error;
use crate::error::Result;
use crate::format::field_ids::Place;
use crate::types::{DataField, DataType, TypeKind};

/// One move from an array towards a leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// The array may hold nulls, which takes a definition level.
    Optional,
    /// The array must hold none.
    Required,
    /// Into the items of a list or map, which takes a level of each kind.
    Items,
    /// Into a field of a struct.
    Field(usize),
}

#[derive(Clone, Debug)]
pub(super) struct LeafPath {
    pub(super) steps: Vec<Step>,
    pub(super) kind: TypeKind,
}

/// The Parquet type of a top-level column, with its leaves in the file's order.
pub(super) fn convert_column(field: &DataField) -> Result<(TypePtr, Vec<LeafPath>)> {
    let mut converter = Converter::default();
    let node = converter.field(field)?;
    Ok((node, converter.leaves))
}

pub(super) fn message(columns: Vec<TypePtr>) -> Result<TypePtr> {
    let root = Type::group_type_builder("paimon_schema").with_fields(columns);
    root.build().map(Arc::new).map_err(parquet_error)
}

#[derive(Default)]
struct Converter {
    steps: Vec<Step>,
    leaves: Vec<LeafPath>,
}

impl Converter {
    fn field(&mut self, field: &DataField) -> Result<TypePtr> {
        self.node(Place::of(field), &field.data_type)
    }

    fn inside<T>(&mut self, step: Step, convert: impl FnOnce(&mut Self) -> T) -> T {
        self.steps.push(step);
        let converted = convert(self);
        self.steps.pop();
        converted
    }

    fn node(&mut self, place: Place<'_>, data_type: &DataType) -> Result<TypePtr> {
        let (step, repetition) = match data_type.nullable {
            true => (Step::Optional, Repetition::OPTIONAL),
            false => (Step::Required, Repetition::REQUIRED),
        };
        let kind = &data_type.kind;
        let node = self.inside(step, |this| {
            if !kind.is_nested() {
                this.leaves.push(LeafPath { steps: this.steps.clone(), kind: kind.clone() });
                return primitive(place, kind, repetition);
            }
            let (logical, fields) = this.group(place, kind)?;
            let group = Type::group_type_builder(place.name).with_id(Some(place.id));
            let group = group.with_repetition(repetition).with_logical_type(logical);
            group.with_fields(fields).build().map_err(parquet_error)
        });
        node.map(Arc::new)
    }

    fn group(
        &mut self,
        place: Place<'_>,
        kind: &TypeKind,
    ) -> Result<(Option<LogicalType>, Vec<TypePtr>)> {
        match kind {
            TypeKind::Array(element) | TypeKind::Vector(element, _) => {
                let element =
                    self.inside(Step::Items, |this| this.node(place.element(), element))?;
                Ok((Some(LogicalType::List), repeated("list", vec![element])?))
            }
            TypeKind::Multiset(key) => self.map(place, key, &TypeKind::Int.not_null()),
            TypeKind::Map(key, value) => self.map(place, key, value),
            TypeKind::Row(fields) => Ok((None, self.fields(fields.iter().enumerate())?)),
            // VARIANT. Java stores the value first, while Arrow has the metadata first.
            _ => {
                let part = |id, name| DataField::new(id, name, TypeKind::BYTES.not_null());
                Ok((None, self.fields([(1, &part(0, "value")), (0, &part(1, "metadata"))])?))
            }
        }
    }

    fn fields<'a>(
        &mut self,
        fields: impl IntoIterator<Item = (usize, &'a DataField)>,
    ) -> Result<Vec<TypePtr>> {
        let convert = |(index, field)| self.inside(Step::Field(index), |this| this.field(field));
        fields.into_iter().map(convert).collect()
    }

    fn map(
        &mut self,
        place: Place<'_>,
        key: &DataType,
        value: &DataType,
    ) -> Result<(Option<LogicalType>, Vec<TypePtr>)> {
        let key = key.kind.clone().not_null();
        let pair: Result<_> = self.inside(Step::Items, |this| {
            Ok(vec![
                this.inside(Step::Field(0), |this| this.node(place.key(), &key))?,
                this.inside(Step::Field(1), |this| this.node(place.value(), value))?,
            ])
        });
        Ok((Some(LogicalType::Map), repeated("key_value", pair?)?))
    }
}

fn repeated(name: &str, fields: Vec<TypePtr>) -> Result<Vec<TypePtr>> {
    let group = Type::group_type_builder(name).with_repetition(Repetition::REPEATED);
    Ok(vec![Arc::new(group.with_fields(fields).build().map_err(parquet_error)?)])
}

fn primitive(place: Place<'_>, kind: &TypeKind, repetition: Repetition) -> Result<Type> {
    let (physical, logical) = storage(kind);
    let mut node = Type::primitive_type_builder(place.name, physical)
        .with_id(Some(place.id))
        .with_repetition(repetition)
        .with_logical_type(logical);
    if let TypeKind::Decimal { precision, scale } = *kind {
        node = node.with_precision(precision.into()).with_scale(scale.into());
        if physical == Physical::FIXED_LEN_BYTE_ARRAY {
            node = node.with_length(decimal_width(precision) as i32);
        }
    }
    node.build().map_err(parquet_error)
}

fn storage(kind: &TypeKind) -> (Physical, Option<LogicalType>) {
    match *kind {
        TypeKind::Boolean => (Physical::BOOLEAN, None),
        TypeKind::TinyInt => (Physical::INT32, Some(LogicalType::integer(8, true))),
        TypeKind::SmallInt => (Physical::INT32, Some(LogicalType::integer(16, true))),
        TypeKind::Int => (Physical::INT32, None),
        TypeKind::BigInt => (Physical::INT64, None),
        TypeKind::Float => (Physical::FLOAT, None),
        TypeKind::Double => (Physical::DOUBLE, None),
        TypeKind::Decimal { precision, scale } => {
            let physical = match precision {
                ..=9 => Physical::INT32,
                10..=18 => Physical::INT64,
                _ => Physical::FIXED_LEN_BYTE_ARRAY,
            };
            (physical, Some(LogicalType::decimal(scale.into(), precision.into())))
        }
        TypeKind::Char(_) | TypeKind::VarChar(_) => {
            (Physical::BYTE_ARRAY, Some(LogicalType::String))
        }
        TypeKind::Date => (Physical::INT32, Some(LogicalType::Date)),
        TypeKind::Time(_) => (Physical::INT32, Some(LogicalType::time(true, TimeUnit::MILLIS))),
        TypeKind::Timestamp(7..) | TypeKind::TimestampLtz(7..) => (Physical::INT96, None),
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            let unit = if precision <= 3 { TimeUnit::MILLIS } else { TimeUnit::MICROS };
            let in_utc = matches!(kind, TypeKind::TimestampLtz(_));
            (Physical::INT64, Some(LogicalType::timestamp(in_utc, unit)))
        }
        TypeKind::Geospatial(ref spelling) => (Physical::BYTE_ARRAY, Some(geospatial(spelling))),
        _ => (Physical::BYTE_ARRAY, None),
    }
}

/// From `GEOMETRY(crs)` or `GEOGRAPHY(crs, algorithm)`, whose parameters are optional.
fn geospatial(spelling: &str) -> LogicalType {
    use parquet::basic::EdgeInterpolationAlgorithm as Edges;
    let (name, parameters) = spelling.split_once('(').unwrap_or((spelling, ""));
    let parameters = parameters.strip_suffix(')').unwrap_or(parameters);
    let unquoted = |text: &str| text.trim().trim_matches('\'').to_owned();
    let crs = |text: &str| Some(unquoted(text)).filter(|crs| !crs.is_empty());
    if name.eq_ignore_ascii_case("GEOMETRY") {
        return LogicalType::geometry(crs(parameters));
    }
    let (reference, algorithm) = parameters.rsplit_once(',').unwrap_or((parameters, ""));
    let algorithm = match unquoted(algorithm).to_ascii_lowercase().as_str() {
        "vincenty" => Edges::VINCENTY,
        "thomas" => Edges::THOMAS,
        "andoyer" => Edges::ANDOYER,
        "karney" => Edges::KARNEY,
        _ => Edges::SPHERICAL,
    };
    LogicalType::geography(crs(reference), Some(algorithm))
}

/// The fewest bytes that hold any number of so many digits, and its sign.
pub(super) fn decimal_width(precision: u8) -> usize {
    (10u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8)
}
