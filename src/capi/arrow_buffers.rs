//! Borrows the buffers of a host's array. Arrow's own importer fails on valid input: a slice of
//! nested structs, an empty slice of strings, and an empty array without offsets.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer};
use arrow_data::{ArrayData, BufferSpec, layout};
use arrow_schema::DataType;

use super::arrow_null_slots::with_empty_nulls;
use crate::error::{Error, Result};

/// The result keeps the array alive. It has the shape of its type, but is still to be validated.
pub(super) fn borrow_buffers(array: FFI_ArrowArray, data_type: &DataType) -> Result<ArrayData> {
    let owner = Arc::new(array);
    Node { array: &owner, data_type, owner: &owner }.data(None)
}

#[derive(Clone, Copy)]
struct Node<'a> {
    array: &'a FFI_ArrowArray,
    data_type: &'a DataType,
    owner: &'a Arc<FFI_ArrowArray>,
}

impl<'a> Node<'a> {
    fn refusal(self, fault: &str) -> Error {
        Error::invalid_argument(format_args!("a {} array {fault}", self.data_type))
    }

    /// `rows` are those that the parent uses, if it does not point to them.
    fn data(self, rows: Option<Range<usize>>) -> Result<ArrayData> {
        let children = self.children()?;
        let rows = rows.unwrap_or(0..self.array.len());
        if rows.end > self.array.len() {
            return Err(self.refusal("is shorter than its parent needs"));
        } else if rows.is_empty() {
            return Ok(ArrayData::new_empty(self.data_type));
        }
        let stored = self.array.offset() + rows.start..self.array.offset() + rows.end;
        // These types hand their offset down, since slicing them in Arrow applies it twice.
        let (offset, child_rows) = match self.data_type {
            DataType::Struct(_) => (0, Some(stored.clone())),
            DataType::FixedSizeList(_, width) => {
                let scaled = |row: usize| row.saturating_mul(*width as usize);
                (0, Some(scaled(stored.start)..scaled(stored.end)))
            }
            _ => (stored.start, None),
        };
        let children = children.into_iter().map(|child| child.data(child_rows.clone()));
        let builder = ArrayData::builder(self.data_type.clone())
            .offset(offset)
            .len(rows.len())
            .buffers(self.buffers(stored.end)?)
            .nulls(self.nulls(stored)?)
            .child_data(children.collect::<Result<_>>()?);
        // SAFETY: the caller validates the result before anything reads its values.
        let mut data = unsafe { builder.build_unchecked() };
        data.align_buffers();
        with_empty_nulls(data)
    }

    /// With the dictionary. Checks the counts that all else relies on.
    fn children(self) -> Result<Vec<Self>> {
        let array = self.array;
        let end = array.length.checked_add(array.offset).filter(|end| *end < 1 << 48);
        if array.is_released() || array.length < 0 || array.offset < 0 || end.is_none() {
            return Err(self.refusal("is released, or has an impossible length or offset"));
        }
        let types: Vec<&DataType> = match self.data_type {
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::ListView(item)
            | DataType::LargeListView(item)
            | DataType::FixedSizeList(item, _)
            | DataType::Map(item, _) => vec![item.data_type()],
            DataType::Struct(fields) => fields.iter().map(|field| field.data_type()).collect(),
            DataType::RunEndEncoded(ends, values) => vec![ends.data_type(), values.data_type()],
            DataType::Union(..) => return Err(self.refusal("has no Paimon type")),
            _ => Vec::new(),
        };
        let layout = layout(self.data_type);
        let fixed = (layout.buffers.len() + usize::from(layout.can_contain_null_mask)) as i64;
        let has_buffers = match self.data_type {
            // Polars gives it a place for a validity bitmap.
            DataType::Null => matches!(array.n_buffers, 0 | 1),
            _ if layout.variadic => array.n_buffers > fixed,
            _ => array.n_buffers == fixed,
        };
        let child = |(array, data_type)| Self { array, data_type, ..self };
        match (self.data_type, array.dictionary()) {
            _ if !has_buffers || array.n_children != types.len() as i64 => {
                Err(self.refusal("does not have the buffers and children of its type"))
            }
            (DataType::Dictionary(_, values), Some(words)) => Ok(vec![child((words, values))]),
            (DataType::Dictionary(..), None) => Err(self.refusal("lacks its dictionary")),
            (_, Some(_)) => Err(self.refusal("cannot have a dictionary")),
            _ => {
                Ok((0..types.len()).map(|index| array.child(index)).zip(types).map(child).collect())
            }
        }
    }

    /// They are counted here, since a count may be unknown (-1) or be of other rows.
    fn nulls(self, rows: Range<usize>) -> Result<Option<NullBuffer>> {
        let stated = self.array.null_count;
        if stated == 0
            || !layout(self.data_type).can_contain_null_mask
            || (stated < 0 && self.array.buffer(0).is_null())
        {
            return Ok(None);
        }
        let bits = self.buffer(0, rows.end.div_ceil(8))?;
        Ok(Some(BooleanBuffer::new(bits, rows.start, rows.len()).into()))
    }

    /// Those after the validity bitmap, as far as the rows before `end` need them.
    fn buffers(self, end: usize) -> Result<Vec<Buffer>> {
        use DataType::{Binary, LargeBinary, LargeList, LargeUtf8, List, Map, Utf8};
        let has_offsets = matches!(
            self.data_type,
            Utf8 | LargeUtf8 | Binary | LargeBinary | List(_) | LargeList(_) | Map(..)
        );
        let (layout, mut buffers) = (layout(self.data_type), Vec::<Buffer>::new());
        for (index, spec) in (1..).zip(&layout.buffers) {
            let bytes = match spec {
                BufferSpec::FixedWidth { byte_width, .. } => {
                    byte_width.saturating_mul(end + usize::from(has_offsets))
                }
                BufferSpec::VariableWidth => {
                    let offsets = &buffers[0];
                    size_in(&offsets[offsets.len() / (end + 1) * end..])
                }
                BufferSpec::BitMap => end.div_ceil(8),
                BufferSpec::AlwaysNull => 0,
            };
            buffers.push(self.buffer(index, bytes)?);
        }
        if layout.variadic {
            let (first, last) = (1 + buffers.len(), self.array.num_buffers() - 1);
            let sizes = self.buffer(last, (last - first).saturating_mul(8))?;
            for (index, size) in (first..).zip(sizes.chunks(8)) {
                buffers.push(self.buffer(index, size_in(size))?);
            }
        }
        Ok(buffers)
    }

    fn buffer(self, index: usize, bytes: usize) -> Result<Buffer> {
        match NonNull::new(self.array.buffer(index).cast_mut()) {
            _ if bytes == 0 => Ok(MutableBuffer::new(0).into()),
            _ if bytes >= 1 << 56 => Err(self.refusal("has a negative or impossible size")),
            None => Err(self.refusal(&format!("has NULL for buffer {index}"))),
            Some(start) => {
                // SAFETY: the interface obliges the host to provide this many bytes, and to leave
                // them as they are until `owner` is released.
                Ok(unsafe { Buffer::from_custom_allocation(start, bytes, self.owner.clone()) })
            }
        }
    }
}

/// An integer of 4 or 8 bytes at any alignment. A negative one comes out impossibly large.
fn size_in(bytes: &[u8]) -> usize {
    match <[u8; 4]>::try_from(bytes) {
        Ok(narrow) => i32::from_ne_bytes(narrow) as usize,
        Err(_) => bytes.try_into().map_or(-1, i64::from_ne_bytes) as usize,
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::cast::AsArray;
    use arrow_array::types::Int32Type;
    use arrow_array::{
        Array, ArrayRef, FixedSizeListArray, Int32Array, Int32RunArray, StringArray, StructArray,
        make_array,
    };
    use arrow_cast::cast;
    use arrow_schema::Field;

    use super::*;

    /// Imports a copy of the array's struct that has these buffers.
    fn with_buffers(
        array: &dyn Array,
        buffers: &mut [*const u8],
        null_count: i64,
    ) -> Result<ArrayRef> {
        let mut exported = FFI_ArrowArray::new(&array.to_data());
        (exported.buffers, exported.null_count) = (buffers.as_mut_ptr().cast(), null_count);
        let data = borrow_buffers(exported, array.data_type())?;
        data.validate_full()?;
        Ok(make_array(data))
    }

    #[test]
    fn an_offset_selects_the_same_rows_in_every_layout() {
        let texts = [Some("1"), None, Some("0"), Some("longer than a view holds"), None, Some("1")];
        let strings = StringArray::from(texts.to_vec());
        let item = |of: DataType| Arc::new(Field::new("item", of, true));
        let row = |of: ArrayRef| -> ArrayRef {
            let (fields, nulls) = (vec![item(of.data_type().clone())], of.logical_nulls());
            Arc::new(StructArray::new(fields.into(), vec![of], nulls))
        };
        let types = [
            DataType::Boolean,
            DataType::Decimal128(9, 2),
            DataType::LargeBinary,
            DataType::Utf8View,
            DataType::Dictionary(DataType::Int8.into(), DataType::Utf8.into()),
            DataType::LargeList(item(DataType::Utf8)),
            DataType::ListView(item(DataType::Utf8)),
        ];
        let mut arrays = types.map(|to| cast(&strings, &to).unwrap()).to_vec();
        let rows = row(row(Arc::new(strings)));
        let pairs = FixedSizeListArray::new(item(rows.data_type().clone()), 2, rows.clone(), None);
        arrays.extend([rows, Arc::new(pairs), Arc::new(Int32RunArray::from_iter(texts))]);
        for array in arrays.iter().cloned().chain(arrays.iter().cloned().map(row)) {
            for length in [0, array.len() - 2] {
                let mut exported = FFI_ArrowArray::new(&array.to_data());
                (exported.offset, exported.length, exported.null_count) = (1, length as i64, -1);
                let data = borrow_buffers(exported, array.data_type()).unwrap();
                data.validate_full().unwrap();
                let text = |array: &dyn Array| -> Vec<_> {
                    let cell = |row| arrow_cast::display::array_value_to_string(array, row);
                    (0..length).map(|row| cell(row).unwrap()).collect()
                };
                assert_eq!(text(&make_array(data)), text(&array.slice(1, length)), "{array:?}");
            }
        }
    }

    #[test]
    fn buffers_may_be_null_only_where_nothing_is_read() {
        let null = std::ptr::null();
        let empty = StringArray::from(Vec::<&str>::new());
        assert!(with_buffers(&empty, &mut [null; 3], -1).unwrap().is_empty());
        let (blank, offsets) = (StringArray::from(vec![""]), [0_i32; 2]);
        let mut buffers = [null, offsets.as_ptr().cast(), null];
        assert_eq!(with_buffers(&blank, &mut buffers, -1).unwrap().as_string::<i32>(), &blank);

        let error = with_buffers(&blank, &mut buffers, 1).unwrap_err();
        assert!(error.to_string().contains("NULL for buffer 0"), "{error}");
        assert!(with_buffers(&blank, &mut [null; 3], 0).is_err());
        let negative = [0_i32, -1];
        assert!(
            with_buffers(&blank, &mut [null, negative.as_ptr().cast(), b"".as_ptr()], 0).is_err()
        );
    }

    #[test]
    fn unaligned_values_and_an_unknown_null_count_are_taken() {
        let numbers = Int32Array::from(vec![None, Some(7)]);
        let shifted = Buffer::from_iter([0; 5].into_iter().chain(7_i32.to_ne_bytes()));
        let validity = [0b10];
        let mut buffers = [validity.as_ptr(), shifted[1..].as_ptr()];
        let imported = with_buffers(&numbers, &mut buffers, -1).unwrap();
        assert_eq!(imported.as_primitive::<Int32Type>(), &numbers);
    }
}
