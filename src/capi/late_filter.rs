//! Filters that arrive, or tighten, while a read runs.

use std::ffi::c_void;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, Buffer};

use super::arrow_columns::export_array;
use super::boundary::{Status, Text, guard, paimon_error, required};
use super::encodings::encodings_of;
use super::predicate::paimon_predicate;
use super::read::paimon_read;
use super::vtable::Vtable;
use crate::error::Result;
use crate::read::ColumnTest;
use crate::types::{Encodings, as_values, plain};

/// The host's own test of a column, such as a Bloom filter or an expression. Give it to
/// `paimon_read_add_late_test`.
#[repr(C)]
pub struct paimon_column_test {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Required. Sets bit `i % 8` of `passing[i / 8]` if value `i` passes. `passing` is zeroed, and
    /// has room for whole 64-bit words. A null never passes, whatever its bit. The values are those
    /// of some rows, or the entries of a dictionary, so the answer must depend on the value alone.
    /// `schema` and `values` are lent for the call: do not release them. Return NULL, or an error
    /// from `paimon_error_new`, which fails the stream.
    pub test: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            schema: *const FFI_ArrowSchema,
            values: *const FFI_ArrowArray,
            passing: *mut u8,
        ) -> *mut paimon_error,
    >,
}

struct HostTest {
    vtable: Vtable<paimon_column_test>,
    encodings: Encodings,
}

impl ColumnTest for HostTest {
    fn passing(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        let (rows, nulls) = (values.len(), values.logical_nulls());
        let Some(test) = self.vtable.test.filter(|_| values.logical_null_count() < rows) else {
            return Ok(BooleanBuffer::new_unset(rows));
        };
        let wanted = self.encodings.value_type(plain(&values.slice(0, 0))?.data_type());
        let (schema, array) = (
            FFI_ArrowSchema::try_from(&wanted)?,
            export_array(as_values(values, &wanted)?.to_data()),
        );
        let mut words = vec![0_u64; rows.div_ceil(64)];
        // SAFETY: the host's own function and data. The rest outlives the call, and has the size
        // that the header promises. What it returns is NULL or an error that is now ours.
        unsafe {
            paimon_error::adopt(test(
                self.vtable.user_data,
                &schema,
                &array,
                words.as_mut_ptr().cast(),
            ))
        }?;
        let passing = BooleanBuffer::new(Buffer::from_vec(words), 0, rows);
        Ok(nulls.map(|nulls| nulls.inner() & &passing).unwrap_or(passing))
    }
}

/// Gives a read a filter that is known only while the query runs, such as the keys of a join. Any
/// thread may call it at any time. The read's streams, running ones too, may then skip files, pages
/// and rows for which the filter is not true. They may also return such rows, so test the rows
/// yourself.
///
/// It replaces the late filter before it, but rows that were skipped do not come back. `filter`
/// cannot be NULL. A read and its copies from `paimon_read_with_scope` share their late filter and
/// tests, so make a new read for each query that sets one.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_set_late_filter(
    read: Option<&paimon_read>,
    filter: Option<&paimon_predicate>,
) -> Status {
    guard(|| required(read, "read")?.0.set_late_filter(&required(filter, "filter")?.0))
}

/// Like `paimon_read_set_late_filter`, for a test of your own on a projected column. It holds
/// beside all earlier tests, and cannot be removed. `encodings` chooses the type in which it gets
/// the values: 0, or `PAIMON_ENCODING_STRING_VIEW` and `PAIMON_ENCODING_NARROW_DECIMAL`. The other
/// flags have no effect. The test's `destroy` runs at the latest when the read, its copies and its
/// streams are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_read_add_late_test(
    read: Option<&paimon_read>,
    column: Text,
    encodings: u32,
    test: *const paimon_column_test,
) -> Status {
    guard(|| {
        // SAFETY: the struct has that layout, and the caller passes one.
        let vtable = unsafe { Vtable::adopt(test, "test") }?;
        required(vtable.test, "test")?;
        let test = HostTest { vtable, encodings: encodings_of(encodings)? };
        required(read, "read")?.0.add_late_test(column.get("column")?, Arc::new(test))
    })
}
