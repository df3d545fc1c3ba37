//! Looks into encoded VARIANT values, one level at a time.

use super::{basic, malformed};
use crate::error::{Error, Result};

const VERSION: u8 = 1;

/// Little-endian numbers of one width.
#[derive(Clone, Copy)]
struct Numbers<'a> {
    bytes: &'a [u8],
    width: usize,
}

impl<'a> Numbers<'a> {
    fn take(input: &mut &'a [u8], count: usize, width: usize) -> Result<Self> {
        let bytes = input.split_off(..count.saturating_mul(width)).ok_or_else(malformed)?;
        Ok(Self { bytes, width })
    }

    fn len(&self) -> usize {
        self.bytes.len() / self.width
    }

    fn get(&self, index: usize) -> usize {
        let bytes = &self.bytes[index * self.width..][..self.width];
        bytes.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte))
    }
}

/// The names that a value's objects refer to by number.
pub(super) fn names_in(metadata: &[u8]) -> Result<impl Iterator<Item = Result<&[u8]>>> {
    let (header, mut rest) = metadata.split_first().ok_or_else(malformed)?;
    if header & 0x0f != VERSION {
        return Err(Error::unsupported(format_args!("VARIANT version {}", header & 0x0f)));
    }
    let width = usize::from(header >> 6) + 1;
    let count = Numbers::take(&mut rest, 1, width)?.get(0);
    let offsets = Numbers::take(&mut rest, count + 1, width)?;
    Ok((0..count)
        .map(move |id| rest.get(offsets.get(id)..offsets.get(id + 1)).ok_or_else(malformed)))
}

pub(super) struct Object<'a> {
    ids: Numbers<'a>,
    offsets: Numbers<'a>,
    /// All members' values, which need not be in the members' order.
    pub(super) data: &'a [u8],
}

impl<'a> Object<'a> {
    pub(super) fn open(value: &'a [u8]) -> Result<Self> {
        let object = value.split_first().filter(|(header, _)| *header & 3 == basic::OBJECT);
        let (header, mut rest) = object.ok_or_else(malformed)?;
        let is_large = header & 0x40 != 0;
        let width = |shift: u8| usize::from(header >> shift & 3) + 1;
        let count = Numbers::take(&mut rest, 1, if is_large { 4 } else { 1 })?.get(0);
        let ids = Numbers::take(&mut rest, count, width(4))?;
        let offsets = Numbers::take(&mut rest, count + 1, width(2))?;
        let data = rest.get(..offsets.get(count)).ok_or_else(malformed)?;
        if (0..count).any(|member| offsets.get(member) >= data.len()) {
            return Err(malformed());
        }
        Ok(Self { ids, offsets, data })
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(super) fn name_id(&self, member: usize) -> usize {
        self.ids.get(member)
    }

    /// In `data`.
    pub(super) fn offset(&self, member: usize) -> usize {
        self.offsets.get(member)
    }
}
