//! Exports a batch. Arrow's own exporter allocates a dozen times for each column, which is most of
//! the time of a lookup. Flat columns need one allocation here.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use arrow_array::cast::AsArray;
use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::{Array, ArrayRef, downcast_primitive_array};
use arrow_data::ArrayData;
use arrow_schema::DataType;

use super::boundary::access;

/// Whose memory the pointers of a flat column's struct lead to.
struct FlatColumn {
    _column: ArrayRef,
    buffers: [*const c_void; 3],
}

/// Dropping a child releases it, unless the host has moved it.
struct Columns {
    children: Vec<FFI_ArrowArray>,
    pointers: Vec<*mut FFI_ArrowArray>,
    validity: [*const c_void; 1],
}

/// Each column has so many rows.
pub(super) fn export_columns(columns: Vec<ArrayRef>, rows: usize) -> FFI_ArrowArray {
    let children = columns.into_iter().map(export_column).collect();
    let owner = Box::leak(Box::new(Columns { children, pointers: Vec::new(), validity: [null()] }));
    owner.pointers = owner.children.iter_mut().map(std::ptr::from_mut).collect();
    let mut array = FFI_ArrowArray::empty();
    (array.length, array.n_children) = (rows as i64, owner.pointers.len() as i64);
    (array.n_buffers, array.buffers) = (1, owner.validity.as_mut_ptr());
    array.children = owner.pointers.as_mut_ptr();
    owned_by(array, owner)
}

fn export_column(column: ArrayRef) -> FFI_ArrowArray {
    let Some((count, buffers)) = flat_buffers(&*column) else {
        return export_array(column.to_data());
    };
    let mut array = FFI_ArrowArray::empty();
    (array.length, array.null_count) = (column.len() as i64, column.null_count() as i64);
    let owner = Box::leak(Box::new(FlatColumn { _column: column, buffers }));
    (array.n_buffers, array.buffers) = (count, owner.buffers.as_mut_ptr());
    owned_by(array, owner)
}

/// `None` unless the column is flat, and its bits start at a byte.
fn flat_buffers(column: &dyn Array) -> Option<(i64, [*const c_void; 3])> {
    let bits = |bits: &arrow_buffer::BooleanBuffer| {
        bits.offset().is_multiple_of(8).then(|| bits.values()[bits.offset() / 8..].as_ptr().cast())
    };
    let validity = column.nulls().map_or(Some(null()), |nulls| bits(nulls.inner()))?;
    let strings = |offsets: &[i32], data: &[u8]| {
        (3, [validity, offsets.as_ptr().cast(), data.as_ptr().cast()])
    };
    Some(downcast_primitive_array! {
        column => (2, [validity, column.values().as_ptr().cast(), null()]),
        DataType::Boolean => (2, [validity, bits(column.as_boolean().values())?, null()]),
        DataType::Utf8 => {
            let texts = column.as_string::<i32>();
            strings(texts.value_offsets(), texts.value_data())
        }
        DataType::Binary => {
            let bytes = column.as_binary::<i32>();
            strings(bytes.value_offsets(), bytes.value_data())
        }
        _ => return None,
    })
}

/// `owner` is a leaked box.
fn owned_by<T>(mut array: FFI_ArrowArray, owner: *mut T) -> FFI_ArrowArray {
    unsafe extern "C" fn release<T>(array: *mut FFI_ArrowArray) {
        // SAFETY: the host passes NULL or the struct that has this callback, and does so once.
        let Some(array) = (unsafe { array.as_mut() }) else { return };
        array.release = None;
        let owner = std::mem::replace(&mut array.private_data, null_mut()).cast::<T>();
        // SAFETY: it is the box that was leaked for this struct, which no longer holds it.
        access((!owner.is_null()).then(|| unsafe { Box::from_raw(owner) }), drop);
    }
    array.private_data = owner.cast();
    array.release = Some(release::<T>);
    array
}

/// The interface lets consumers refuse an array whose offset is not 0, and Velox does.
pub(super) fn export_array(data: ArrayData) -> FFI_ArrowArray {
    FFI_ArrowArray::new(&if has_offset(&data) { without_offsets(data) } else { data })
}

fn has_offset(data: &ArrayData) -> bool {
    data.offset() > 0 || data.child_data().iter().any(has_offset)
}

/// A slice of any other type that we export has moved the start of its buffers instead.
fn without_offsets(data: ArrayData) -> ArrayData {
    let builder = match data.data_type() {
        DataType::Boolean => {
            let bits = data.buffers()[0].bit_slice(data.offset(), data.len());
            data.into_builder().offset(0).buffers(vec![bits])
        }
        _ => {
            let children = data.child_data().iter().cloned().map(without_offsets).collect();
            data.into_builder().child_data(children)
        }
    };
    // SAFETY: it has the values and nulls of a valid array, and only bits have moved.
    unsafe { builder.build_unchecked() }
}
