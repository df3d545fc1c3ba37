//! One view of Arrow's three kinds of list.

use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType as Arrow;

/// The items of a list, fixed-size list or map.
pub(crate) struct ListItems<'a> {
    /// For a map, the struct of key and value.
    pub(crate) items: &'a dyn Array,
    offsets: &'a [i32],
    fixed_length: usize,
}

impl<'a> ListItems<'a> {
    pub(crate) fn of(array: &'a dyn Array) -> Option<Self> {
        let (items, offsets, fixed_length): (&dyn Array, _, _) = match array.data_type() {
            Arrow::List(_) => {
                let list = array.as_list::<i32>();
                (list.values().as_ref(), list.value_offsets(), 0)
            }
            Arrow::Map(..) => (array.as_map().entries(), array.as_map().value_offsets(), 0),
            Arrow::FixedSizeList(_, length) => {
                (array.as_fixed_size_list().values().as_ref(), &[][..], *length as usize)
            }
            _ => return None,
        };
        Some(Self { items, offsets, fixed_length })
    }

    /// Where in `items` those of some rows lie.
    #[inline]
    pub(crate) fn span(&self, rows: Range<usize>) -> Range<usize> {
        if self.offsets.is_empty() {
            return rows.start * self.fixed_length..rows.end * self.fixed_length;
        }
        self.offsets[rows.start] as usize..self.offsets[rows.end] as usize
    }
}
