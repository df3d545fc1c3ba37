//! The one Arrow type of each Paimon type.
//!
//! Everything inside a column is nullable, map keys aside, because stored data does not always
//! keep to a nested NOT NULL.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field, Fields, Schema, SchemaRef, TimeUnit};

use super::{DataField, DataType, TypeKind};
use crate::error::Error;

pub(crate) const FIELD_ID_KEY: &str = "PARQUET:field_id";

pub(crate) fn timestamp_unit(precision: u8) -> TimeUnit {
    match precision {
        0..=3 => TimeUnit::Millisecond,
        4..=6 => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    }
}

pub(crate) fn nanos_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

pub(crate) fn timestamp_out_of_range() -> Error {
    Error::unsupported(
        "a timestamp lies outside the range of its Arrow type, which in nanoseconds is the years \
         1677 to 2262; set 'read.timestamp-unit' to 'micros'",
    )
}

pub(crate) fn arrow_schema(fields: &[DataField]) -> SchemaRef {
    Arc::new(Schema::new(fields.iter().map(DataField::to_arrow).collect::<Fields>()))
}

impl DataField {
    pub(crate) fn to_arrow(&self) -> Field {
        Field::new(&self.name, self.data_type.to_arrow(), self.data_type.nullable)
            .with_metadata(HashMap::from([(FIELD_ID_KEY.to_owned(), self.id.to_string())]))
    }
}

impl DataType {
    pub(crate) fn to_arrow(&self) -> Arrow {
        self.kind.to_arrow()
    }
}

impl TypeKind {
    pub(crate) fn to_arrow(&self) -> Arrow {
        let element = |of: &DataType| Arc::new(Field::new("element", of.to_arrow(), true));
        match self {
            Self::Boolean => Arrow::Boolean,
            Self::TinyInt => Arrow::Int8,
            Self::SmallInt => Arrow::Int16,
            Self::Int => Arrow::Int32,
            Self::BigInt => Arrow::Int64,
            Self::Float => Arrow::Float32,
            Self::Double => Arrow::Float64,
            Self::Decimal { precision, scale } => Arrow::Decimal128(*precision, *scale as i8),
            Self::Char(_) | Self::VarChar(_) => Arrow::Utf8,
            Self::Binary(_) | Self::VarBinary(_) | Self::Geospatial(_) => Arrow::Binary,
            Self::Blob => Arrow::LargeBinary,
            Self::Date => Arrow::Date32,
            Self::Time(_) => Arrow::Time32(TimeUnit::Millisecond),
            Self::Timestamp(precision) => Arrow::Timestamp(timestamp_unit(*precision), None),
            Self::TimestampLtz(precision) => {
                Arrow::Timestamp(timestamp_unit(*precision), Some("UTC".into()))
            }
            Self::Variant => Arrow::Struct(Fields::from(vec![
                Field::new("metadata", Arrow::Binary, true),
                Field::new("value", Arrow::Binary, true),
            ])),
            Self::Array(of) => Arrow::List(element(of)),
            Self::Vector(of, length) => Arrow::FixedSizeList(element(of), *length as i32),
            Self::Multiset(of) => map(of.to_arrow(), Arrow::Int32),
            Self::Map(key, value) => map(key.to_arrow(), value.to_arrow()),
            Self::Row(fields) => Arrow::Struct(
                fields.iter().map(|field| field.to_arrow().with_nullable(true)).collect(),
            ),
        }
    }
}

fn map(key: Arrow, value: Arrow) -> Arrow {
    let pair = vec![Field::new("key", key, false), Field::new("value", value, true)];
    Arrow::Map(Arc::new(Field::new("entries", Arrow::Struct(pair.into()), false)), false)
}
