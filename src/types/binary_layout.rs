//! Where the null flags and the slots of Java's binary rows and arrays lie.

use super::TypeKind;

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) count: usize,
    pub(super) first_null_bit: usize,
    header: usize,
    pub(super) slot_width: usize,
}

impl Layout {
    pub(super) fn row(count: usize) -> Self {
        Self { count, first_null_bit: 8, header: (count + 71) / 64 * 8, slot_width: 8 }
    }

    pub(super) fn array(count: usize, element: &TypeKind) -> Self {
        let header = 4 + count.div_ceil(32) * 4;
        Self { count, first_null_bit: 32, header, slot_width: value_width(element) }
    }

    pub(super) fn slot(&self, index: usize) -> usize {
        self.header + index * self.slot_width
    }
}

/// How many bytes of its slot a value fills.
pub(super) fn value_width(kind: &TypeKind) -> usize {
    match kind {
        TypeKind::Boolean | TypeKind::TinyInt => 1,
        TypeKind::SmallInt => 2,
        TypeKind::Int | TypeKind::Date | TypeKind::Time(_) | TypeKind::Float => 4,
        _ => 8,
    }
}
