//! Tables of host callbacks, which all start with `struct_size`, `user_data` and `destroy`.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Deref;

use super::boundary::required;
use crate::error::{Error, Result};

#[repr(C)]
struct Head {
    struct_size: usize,
    user_data: *mut c_void,
    destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
}

/// Our copy of a host's table. Dropping it calls `destroy`.
pub(super) struct Vtable<T>(T);

// SAFETY: the header requires callbacks that any thread may call, also at the same time.
unsafe impl<T> Send for Vtable<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Vtable<T> {}

impl<T> Vtable<T> {
    /// Slots that an older host does not have are NULL. Call this before anything else that can
    /// fail, so that `destroy` runs on every path.
    ///
    /// # Safety
    /// `T` is `repr(C)`, starts like [`Head`] and is valid when zeroed. Unless NULL, `host` points
    /// to as many bytes as its `struct_size` says.
    pub(super) unsafe fn adopt(host: *const T, name: &str) -> Result<Self> {
        // SAFETY: the table starts with its size.
        let size = *required(unsafe { host.cast::<usize>().as_ref() }, name)?;
        if size < size_of::<Head>() {
            return Err(Error::invalid_argument(format_args!(
                "'{name}' has a struct_size of {size}; set it to the struct's sizeof"
            )));
        }
        let whole_slots = size.min(size_of::<T>()) / size_of::<usize>() * size_of::<usize>();
        let mut copy = MaybeUninit::<T>::zeroed();
        // SAFETY: both sides hold that many bytes, and the zeros after them are valid.
        unsafe {
            copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(host.cast(), whole_slots);
            Ok(Self(copy.assume_init()))
        }
    }
}

impl<T> Deref for Vtable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Drop for Vtable<T> {
    fn drop(&mut self) {
        // SAFETY: `adopt` was promised this prefix.
        let head = unsafe { &*(&raw const self.0).cast::<Head>() };
        if let Some(destroy) = head.destroy {
            // SAFETY: the host's own function and data, used for the last time.
            unsafe { destroy(head.user_data) };
        }
    }
}
