//! Reads a host's schema. Arrow's own importer refuses some that Arrow C++ takes: metadata that is
//! not text, and maps whose entries or keys are marked nullable.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_schema::{DataType, Field, FieldRef};

use crate::error::{Error, Result};
use crate::types::MAX_TYPE_DEPTH;

/// A map takes two Arrow levels, and the batch and a dictionary one each.
const MAX_ARROW_DEPTH: usize = 2 * MAX_TYPE_DEPTH + 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nullability {
    AsStated,
    /// Producers do not keep to the flag, and only a table's own NOT NULL matters for its rows.
    Ignored,
}

pub(super) fn field_of(
    schema: &FFI_ArrowSchema,
    nullability: Nullability,
    depth: usize,
) -> Result<Field> {
    if depth > MAX_ARROW_DEPTH {
        return Err(Error::invalid_argument(format_args!(
            "types nest more than {MAX_TYPE_DEPTH} deep"
        )));
    } else if schema.release.is_none() {
        return Err(Error::invalid_argument("a child or dictionary has been released"));
    } else if schema.n_children < 0 {
        return Err(Error::invalid_argument("the number of children is negative"));
    }
    let inner = |schema| field_of(schema, nullability, depth + 1).map(Arc::new);
    let children = schema.children().map(inner).collect::<Result<Vec<_>>>()?;
    let data_type = match schema.dictionary().map(inner).transpose()? {
        Some(values) => dictionary_type(schema.format(), &values)?,
        None => type_of(schema, &children)?,
    };
    let is_nullable = schema.nullable() || nullability == Nullability::Ignored;
    let field = Field::new(schema.name().unwrap_or_default(), data_type, is_nullable);
    Ok(field.with_metadata(schema.metadata().unwrap_or_default()))
}

fn dictionary_type(format: &str, values: &Field) -> Result<DataType> {
    let keys = DataType::try_from(&FFI_ArrowSchema::try_new(format, Vec::new(), None)?)?;
    if !keys.is_dictionary_key_type() {
        return Err(Error::invalid_argument(format_args!("a dictionary's keys are {keys}")));
    }
    Ok(DataType::Dictionary(keys.into(), values.data_type().clone().into()))
}

fn type_of(schema: &FFI_ArrowSchema, children: &[FieldRef]) -> Result<DataType> {
    let format = schema.format();
    let malformed =
        || Error::invalid_argument(format_args!("the type '{format:.40}' is malformed"));
    let required = |field: &FieldRef| Arc::new(Field::clone(field).with_nullable(false));
    Ok(match (format, children) {
        ("+s", _) => DataType::Struct(children.into()),
        ("+l", [item]) => DataType::List(item.clone()),
        ("+L", [item]) => DataType::LargeList(item.clone()),
        ("+vl", [item]) => DataType::ListView(item.clone()),
        ("+vL", [item]) => DataType::LargeListView(item.clone()),
        ("+r", [ends, values]) => DataType::RunEndEncoded(required(ends), values.clone()),
        ("+m", [entries]) => match entries.data_type() {
            DataType::Struct(pair) if pair.len() == 2 => {
                let pair = vec![required(&pair[0]), pair[1].clone()];
                DataType::Map(Field::new_struct(entries.name(), pair, false).into(), false)
            }
            _ => return Err(malformed()),
        },
        (_, [item]) if format.starts_with("+w:") => {
            let length = format[3..].parse().ok().filter(|length| *length >= 0);
            DataType::FixedSizeList(item.clone(), length.ok_or_else(malformed)?)
        }
        _ => DataType::try_from(schema)?,
    })
}
