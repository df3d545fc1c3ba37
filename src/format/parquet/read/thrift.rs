//! As much of Thrift's compact protocol as footers, page headers and page indexes need.

use crate::error::{Error, Result};
use crate::types::{take_varint, unzigzag};

const MAX_DEPTH: usize = 16;

/// The wire type of a field or of a list's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Wire(u8);

impl Wire {
    /// A boolean field's value is its wire type.
    pub(super) fn is_true(self) -> bool {
        self.0 == 1
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.0, 4..=6)
    }

    pub(super) fn is_binary(self) -> bool {
        self.0 == 8
    }

    pub(super) fn is_list(self) -> bool {
        self.0 == 9
    }
}

pub(super) struct Input<'a> {
    pub(super) rest: &'a [u8],
}

impl<'a> Input<'a> {
    pub(super) fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| Error::corrupt("Parquet data ends too early"))
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub(super) fn varint(&mut self) -> Result<u64> {
        take_varint(&mut self.rest)
    }

    pub(super) fn signed(&mut self) -> Result<i64> {
        self.varint().map(unzigzag)
    }

    /// A signed number that must not be negative.
    pub(super) fn position(&mut self) -> Result<u64> {
        u64::try_from(self.signed()?).map_err(|_| Error::corrupt("a size or offset is negative"))
    }

    /// A 32-bit number that must not be negative.
    pub(super) fn count(&mut self) -> Result<usize> {
        let count = i32::try_from(self.position()?);
        count.map(|count| count as usize).map_err(|_| Error::corrupt("a count is too large"))
    }

    pub(super) fn binary(&mut self) -> Result<&'a [u8]> {
        let length = self.varint()?;
        self.take(length as usize)
    }

    /// Visits a struct. The visitor returns false for a field that it leaves unread.
    pub(super) fn fields(
        &mut self,
        mut visit: impl FnMut(&mut Self, i64, Wire) -> Result<bool>,
    ) -> Result<()> {
        let mut id = 0;
        while let Some(wire) = self.field_header(&mut id)? {
            if !visit(self, id, wire)? {
                self.skip(wire, 0)?;
            }
        }
        Ok(())
    }

    /// Visits one field of a struct.
    pub(super) fn within<T>(
        &mut self,
        field: i64,
        mut visit: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<()> {
        self.fields(|input, id, _| if id == field { visit(input).map(|_| true) } else { Ok(false) })
    }

    pub(super) fn list<T>(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.list_header()?.0).map(|_| element(self)).collect()
    }

    fn field_header(&mut self, id: &mut i64) -> Result<Option<Wire>> {
        let header = self.byte()?;
        if header == 0 {
            return Ok(None);
        }
        *id = if header >> 4 == 0 { self.signed()? } else { id.wrapping_add((header >> 4).into()) };
        Ok(Some(Wire(header & 0xf)))
    }

    fn list_header(&mut self) -> Result<(u64, Wire)> {
        let header = self.byte()?;
        let length = if header >> 4 == 15 { self.varint()? } else { (header >> 4).into() };
        Ok((length, Wire(header & 0xf)))
    }

    fn skip(&mut self, wire: Wire, depth: usize) -> Result<()> {
        match wire.0 {
            _ if depth > MAX_DEPTH => return Err(Error::corrupt("Thrift values nest too deeply")),
            1 | 2 => {}
            3 => drop(self.byte()?),
            4..=6 => drop(self.varint()?),
            7 => drop(self.take(8)?),
            8 => drop(self.binary()?),
            9 | 10 => {
                let (length, element) = self.list_header()?;
                // Booleans in a list take a byte each.
                let element = if element.0 <= 2 { Wire(3) } else { element };
                (0..length).try_for_each(|_| self.skip(element, depth + 1))?;
            }
            12 => {
                while let Some(field) = self.field_header(&mut 0)? {
                    self.skip(field, depth + 1)?;
                }
            }
            other => return Err(Error::corrupt(format_args!("unknown Thrift type {other}"))),
        }
        Ok(())
    }
}
