//! Filters that arrive, or tighten, while a read runs.

use std::ffi::c_void;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, Buffer};

use super::arrow_export::export_array;
use super::boundary::{Status, Text, guard, required};
use super::encodings::encodings_of;
use super::error::paimon_error;
use super::predicate::paimon_predicate;
use super::read::paimon_read;
use super::vtable::Vtable;
use crate::error::Result;
use crate::read::ColumnTest;
use crate::types::{Encodings, as_values, plain};

/// The host's own test of a column, such as a Bloom filter or an expression. Any thread may call
/// it, several at once.
#[repr(C)]
pub struct paimon_column_test {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Sets bit `i % 8` of `passing[i / 8]` if value `i` passes. `passing` is zeroed and has whole
    /// 64-bit words. The values are those of some rows, or the entries of a dictionary, so the
    /// answer must depend on the value alone. They are only lent. No null passes. An error, from
    /// `paimon_error_new`, fails the stream.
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

/// Lets the read's streams, running ones too, skip the rows for which the filter is not true, with
/// their files and pages. Such rows may still be returned, so test them again. It replaces the
/// late filter before it, and rows that that one has skipped stay skipped. It may be called from
/// any thread, and holds for the copies that `paimon_read_with_scope` makes.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_read_set_late_filter(
    read: Option<&paimon_read>,
    filter: Option<&paimon_predicate>,
) -> Status {
    guard(|| required(read, "read")?.0.set_late_filter(&required(filter, "filter")?.0))
}

/// Like `paimon_read_set_late_filter`, for a test of your own on a projected column. Tests add up.
/// Of the `PAIMON_ENCODING` flags, those for views and decimals say how it gets the values.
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
