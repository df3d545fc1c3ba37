//! What only the process that made it may drop.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

/// The child of a `fork` leaks the value. Dropping a socket there would also take it off the
/// parent's event loop.
pub(crate) struct ProcessBound<T> {
    value: ManuallyDrop<T>,
    process_id: u32,
}

impl<T> ProcessBound<T> {
    pub(crate) fn new(value: T) -> Self {
        Self { value: ManuallyDrop::new(value), process_id: std::process::id() }
    }
}

impl<T> Deref for ProcessBound<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for ProcessBound<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if self.process_id == std::process::id() {
            // SAFETY: nothing uses the value after this.
            unsafe { ManuallyDrop::drop(&mut self.value) }
        }
    }
}
