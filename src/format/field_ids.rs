//! The ids that Java gives to the elements, keys and values of lists and maps.

use crate::types::DataField;

/// Generated ids lie around this one, a stride apart for each field.
const BASE: i32 = i32::MAX / 4;
const STRIDE: i32 = 1 << 10;

/// A node's name and id, and how deep it lies in the lists and maps of which field.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) name: &'a str,
    pub(super) id: i32,
    field_id: i32,
    depth: i32,
}

impl<'a> Place<'a> {
    pub(super) fn of(field: &'a DataField) -> Self {
        Self { name: &field.name, id: field.id, field_id: field.id, depth: 0 }
    }

    pub(super) fn element(self) -> Self {
        self.inner("element", 1)
    }

    pub(super) fn key(self) -> Self {
        self.inner("key", -1)
    }

    pub(super) fn value(self) -> Self {
        self.inner("value", 1)
    }

    /// Java's sums wrap too.
    fn inner(self, name: &'static str, direction: i32) -> Self {
        let depth = self.depth + 1;
        let distance = self.field_id.wrapping_mul(STRIDE).wrapping_add(depth);
        Self { name, id: BASE.wrapping_add(distance.wrapping_mul(direction)), depth, ..self }
    }
}
