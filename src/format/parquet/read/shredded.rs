//! The parts of a VARIANT, whose types only the file tells.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, StructArray};
use arrow_schema::{DataType as Arrow, Field};
use parquet::basic::{ConvertedType, Type as Physical};
use parquet::schema::types::{Type, TypePtr};

use super::footer::is_repeated;
use super::physical::as_annotated;
use crate::error::{Error, Result};
use crate::format::conversion::convert;

/// Java shreds up to 50 levels of a value, and each takes two groups.
const MAX_DEPTH: usize = 104;

/// `read` is the parquet crate's form of `stored` without annotations. The result has them applied.
pub(super) fn typed(read: &ArrayRef, stored: &Type, depth: usize) -> Result<ArrayRef> {
    if depth > MAX_DEPTH {
        return Err(Error::unsupported("VARIANT shredded more than 50 levels deep"));
    } else if stored.is_primitive() {
        return typed_leaf(read, stored);
    }
    let part = |read: &ArrayRef, stored: &TypePtr| {
        if is_repeated(stored) {
            return Err(Error::unsupported(
                "VARIANT shredded into a repeated field outside a LIST",
            ));
        }
        let values = typed(read, stored, depth + 1)?;
        Ok((Arc::new(Field::new(stored.name(), values.data_type().clone(), true)), values))
    };
    let (group, nulls) = (read.as_struct(), read.nulls().cloned());
    if stored.get_basic_info().converted_type() == ConvertedType::LIST
        && let [items] = stored.get_fields()
        && items.is_group()
        && is_repeated(items)
        && let [element] = items.get_fields()
    {
        let list = group.column(0).as_list::<i32>();
        let (field, values) = part(list.values().as_struct().column(0), element)?;
        return Ok(Arc::new(ListArray::try_new(field, list.offsets().clone(), values, nulls)?));
    }
    let parts = group.columns().iter().zip(stored.get_fields());
    let (fields, columns): (Vec<_>, _) =
        parts.map(|(read, stored)| part(read, stored)).collect::<Result<_>>()?;
    Ok(Arc::new(StructArray::try_new_with_length(fields.into(), columns, nulls, read.len())?))
}

fn typed_leaf(read: &ArrayRef, stored: &Type) -> Result<ArrayRef> {
    let values = as_annotated(read.clone(), stored, &Arrow::Null)?;
    match (values.data_type(), stored.get_physical_type(), stored.get_basic_info()) {
        (Arrow::Binary, _, info) if info.converted_type() == ConvertedType::UTF8 => {
            convert(values, &Arrow::Utf8)
        }
        (Arrow::Binary, Physical::BYTE_ARRAY, info) if info.logical_type_ref().is_none() => {
            Ok(values)
        }
        (Arrow::Binary, physical, info) => {
            let logical = info.logical_type_ref();
            Err(Error::unsupported(format_args!("VARIANT shredded as {physical} ({logical:?})")))
        }
        _ => Ok(values),
    }
}
