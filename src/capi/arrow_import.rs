//! Arrow schemas and arrays from the host, checked before anything else sees them.

use arrow_array::cast::AsArray;
use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{ArrayRef, OffsetSizeTrait, RecordBatch, RecordBatchOptions, make_array};
use arrow_data::ArrayData;
use arrow_schema::{ArrowError, DataType, Field, Schema};

use super::arrow_buffers::borrow_buffers;
use super::arrow_schema::{Nullability, field_of};
use super::boundary::required;
use crate::error::{Error, ErrorCode, Result, catch_panic};

/// Takes over an input array. Call it first, so that the array is released on every path.
pub(super) fn take_array(array: Option<&mut FFI_ArrowArray>) -> Result<FFI_ArrowArray> {
    let array = std::mem::replace(required(array, "array")?, FFI_ArrowArray::empty());
    if array.is_released() {
        return Err(Error::invalid_argument("'array' has been released"));
    }
    Ok(array)
}

fn import_field(schema: Option<&FFI_ArrowSchema>, nullability: Nullability) -> Result<Field> {
    let schema = required(schema, "schema")?;
    if schema.release.is_none() {
        return Err(Error::invalid_argument("'schema' has been released"));
    }
    refusing("schema", || field_of(schema, nullability, 0))
}

/// The columns of a struct type.
pub(super) fn import_schema(schema: Option<&FFI_ArrowSchema>) -> Result<Schema> {
    match import_field(schema, Nullability::AsStated)?.data_type() {
        DataType::Struct(fields) => Ok(Schema::new(fields.clone())),
        other => Err(not_a_struct(other)),
    }
}

/// Without `check_values` only the layout is checked, and the host vouches for offsets, UTF-8
/// and dictionary keys.
pub(super) fn import_array(
    schema: Option<&FFI_ArrowSchema>,
    array: FFI_ArrowArray,
    check_values: bool,
) -> Result<ArrayRef> {
    let data_type = import_field(schema, Nullability::Ignored)?.data_type().clone();
    refusing("array", || {
        let data = borrow_buffers(array, &data_type)?;
        if check_values { validate(&data) } else { data.validate() }?;
        Ok(make_array(data))
    })
}

pub(super) fn import_batch(
    schema: Option<&FFI_ArrowSchema>,
    array: FFI_ArrowArray,
    check_values: bool,
) -> Result<RecordBatch> {
    let array = import_array(schema, array, check_values)?;
    let rows = array.as_struct_opt().ok_or_else(|| not_a_struct(array.data_type()))?;
    if array.null_count() > 0 {
        return Err(Error::invalid_argument("a batch cannot have null rows, only null values"));
    }
    let (schema, columns) = (Schema::new(rows.fields().clone()), rows.columns().to_vec());
    let count = RecordBatchOptions::new().with_row_count(Some(array.len()));
    refusing("array", || Ok(RecordBatch::try_new_with_options(schema.into(), columns, &count)?))
}

fn not_a_struct(found: &DataType) -> Error {
    Error::invalid_argument(format_args!("'schema' must be a struct of columns, not {found}"))
}

/// Arrow reports some malformed input by panicking.
fn refusing<T>(what: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_panic(work).map_err(|error| {
        error.with_code(ErrorCode::InvalidArgument).context(format_args!("invalid Arrow {what}"))
    })
}

fn validate(data: &ArrayData) -> Result<(), ArrowError> {
    data.validate()?;
    data.validate_nulls()?;
    match data.data_type() {
        _ if data.is_empty() => {}
        DataType::Utf8 => validate_text::<i32>(data)?,
        DataType::LargeUtf8 => validate_text::<i64>(data)?,
        _ => data.validate_values()?,
    }
    data.child_data().iter().try_for_each(validate)
}

/// Arrow's own check starts at the head of the buffer, which for the slices of one large array
/// takes quadratic time. The first and last offsets are known to be in bounds.
fn validate_text<O: OffsetSizeTrait>(data: &ArrayData) -> Result<(), ArrowError> {
    let refuse = |fault: &str| Err(ArrowError::InvalidArgumentError(fault.into()));
    let offsets = &data.buffer::<O>(0)[..=data.len()];
    if !offsets.iter().zip(&offsets[1..]).fold(true, |sorted, (a, b)| sorted & (a <= b)) {
        return refuse("the offsets of a string array decrease");
    }
    let start = offsets[0].as_usize();
    let bytes = &data.buffers()[1][start..offsets[data.len()].as_usize()];
    let is_cut_well =
        |text: &str| offsets.iter().all(|offset| text.is_char_boundary(offset.as_usize() - start));
    if bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok_and(is_cut_well) {
        return Ok(());
    }
    refuse("a string is not UTF-8")
}
