//! Avro's binary encoding of values.

use super::{Kind, Schema};
use crate::error::{Error, Result};
use crate::types::{put_varint, take_varint, unzigzag, zigzag};

/// Reads values from the front of a slice. Every failure is CORRUPT.
#[derive(Clone, Copy)]
pub(crate) struct Decoder<'a> {
    rest: &'a [u8],
}

#[cold]
fn truncated() -> Error {
    Error::corrupt("an Avro value runs past the end of its block")
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline(always)]
    pub(crate) fn long(&mut self) -> Result<i64> {
        let stored = match self.rest {
            [first @ ..0x80, rest @ ..] => {
                self.rest = rest;
                u64::from(*first)
            }
            _ => take_varint(&mut self.rest)?,
        };
        Ok(unzigzag(stored))
    }

    #[inline(always)]
    pub(crate) fn int(&mut self) -> Result<i32> {
        i32::try_from(self.long()?).map_err(|_| Error::corrupt("an Avro int exceeds 32 bits"))
    }

    #[inline(always)]
    pub(crate) fn fixed(&mut self, length: usize) -> Result<&'a [u8]> {
        let (value, rest) = self.rest.split_at_checked(length).ok_or_else(truncated)?;
        self.rest = rest;
        Ok(value)
    }

    #[inline(always)]
    pub(crate) fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = usize::try_from(self.long()?).map_err(|_| truncated())?;
        self.fixed(length)
    }

    #[inline(always)]
    pub(crate) fn string(&mut self) -> Result<&'a str> {
        let bytes = self.bytes()?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. That test is several times faster on short strings.
            return Ok(unsafe { std::str::from_utf8_unchecked(bytes) });
        }
        std::str::from_utf8(bytes).map_err(|_| Error::corrupt("a string is not UTF-8"))
    }

    /// Reads a union's index and gives that one of its branches.
    #[inline(always)]
    pub(crate) fn branch<'s, T>(&mut self, branches: &'s [T]) -> Result<&'s T> {
        let branch = branches.get(self.long()? as usize);
        branch.ok_or_else(|| Error::corrupt("an Avro union index is out of range"))
    }

    /// Reads a `["null", T]` union.
    #[inline(always)]
    pub(crate) fn optional<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if *self.branch(&[false, true])? { read(self).map(Some) } else { Ok(None) }
    }

    /// Unlike [`Self::optional`] with a function, it is always inlined whole.
    #[inline(always)]
    pub(crate) fn optional_long(&mut self) -> Result<Option<i64>> {
        if *self.branch(&[false, true])? { self.long().map(Some) } else { Ok(None) }
    }

    /// Skips an optional array of optional longs.
    #[inline(always)]
    pub(crate) fn skip_null_counts(&mut self) -> Result<()> {
        if *self.branch(&[false, true])? { self.skip_optional_longs() } else { Ok(()) }
    }

    /// The number of items in the next block of an array or map; 0 ends it. It is never above the
    /// number of bytes left, so it is safe to allocate by.
    #[inline(always)]
    pub(crate) fn item_count(&mut self) -> Result<usize> {
        let count = self.long()?;
        if count < 0 {
            self.long()?;
        }
        let count = count.unsigned_abs();
        if count > self.rest.len() as u64 { Err(truncated()) } else { Ok(count as usize) }
    }

    /// Calls `read` for each item of an array or map.
    #[inline(always)]
    pub(crate) fn each_item(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        loop {
            match self.item_count()? {
                0 => return Ok(()),
                count => (0..count).try_for_each(|_| read(self))?,
            }
        }
    }

    #[inline]
    pub(crate) fn array<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.each_item(|decoder| read(decoder).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// The bytes that `read` consumes.
    #[inline(always)]
    pub(crate) fn span(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<&'a [u8]> {
        let start = self.rest;
        read(self)?;
        Ok(&start[..start.len() - self.rest.len()])
    }

    /// For a rare path. It reads through a copy, so that this decoder can stay in registers.
    #[inline(always)]
    pub(crate) fn aside<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut copy = *self;
        let value = read(&mut copy);
        *self = copy;
        value
    }

    /// Scalars, optional or not, are skipped without a call.
    #[inline(always)]
    pub(crate) fn skip(&mut self, schema: &Schema) -> Result<()> {
        let schema = match &schema.kind {
            Kind::Union(branches) => self.branch(branches)?,
            _ => schema,
        };
        match schema.kind {
            Kind::Null => Ok(()),
            Kind::Int | Kind::Long | Kind::Enum(_) => self.long().map(drop),
            Kind::Bytes | Kind::String => self.bytes().map(drop),
            _ => self.skip_other(schema),
        }
    }

    /// Skips an array of `["null", "long"]`. Null counts are most of the values in a manifest, and
    /// nearly all fit one byte.
    #[inline(always)]
    fn skip_optional_longs(&mut self) -> Result<()> {
        let mut input = *self;
        while let mut count @ 1.. = input.item_count()? {
            while count > 0 {
                match input.rest.split_first_chunk() {
                    Some((four, rest)) if count >= 4 && are_four_small_longs(*four) => {
                        (input.rest, count) = (rest, count - 4);
                    }
                    _ => {
                        input.optional_long()?;
                        count -= 1;
                    }
                }
            }
        }
        *self = input;
        Ok(())
    }

    fn skip_other(&mut self, schema: &Schema) -> Result<()> {
        match &schema.kind {
            Kind::Boolean => self.fixed(1).map(drop),
            Kind::Float => self.fixed(4).map(drop),
            Kind::Double => self.fixed(8).map(drop),
            Kind::Fixed(length) => self.fixed(*length).map(drop),
            Kind::Array(item) if is_optional_long(item) => self.skip_optional_longs(),
            Kind::Array(item) => self.each_item(|decoder| decoder.skip(item)),
            Kind::Map(value) => self.each_item(|decoder| {
                decoder.bytes()?;
                decoder.skip(value)
            }),
            Kind::Record(fields) => fields.iter().try_for_each(|field| self.skip(&field.schema)),
            _ => self.skip(schema),
        }
    }
}

/// Four times the index of a union's second branch and a varint of one byte.
fn are_four_small_longs(bytes: [u8; 8]) -> bool {
    u64::from_le_bytes(bytes) & 0x80ff_80ff_80ff_80ff == 0x0002_0002_0002_0002
}

/// An int counts, since it is encoded as a long.
pub(super) fn is_optional_long(schema: &Schema) -> bool {
    let Kind::Union(branches) = &schema.kind else { return false };
    matches!(
        branches[..],
        [Schema { kind: Kind::Null, .. }, Schema { kind: Kind::Int | Kind::Long, .. }]
    )
}

/// Appends values to a buffer. An int is written as a long, and a string as bytes.
pub(crate) trait Encode {
    fn put_long(&mut self, value: impl Into<i64>);

    fn put_bytes(&mut self, value: impl AsRef<[u8]>);

    /// Writes a `["null", T]` union.
    fn put_optional<T>(&mut self, value: Option<T>, put: impl FnOnce(&mut Self, T)) {
        self.put_long(value.is_some());
        if let Some(value) = value {
            put(self, value);
        }
    }

    fn put_array<I>(&mut self, items: I, mut put: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        if items.len() > 0 {
            self.put_long(items.len() as i64);
            items.for_each(|item| put(self, item));
        }
        self.put_long(0);
    }
}

impl Encode for Vec<u8> {
    #[inline]
    fn put_long(&mut self, value: impl Into<i64>) {
        put_varint(self, zigzag(value.into()));
    }

    #[inline]
    fn put_bytes(&mut self, value: impl AsRef<[u8]>) {
        let value = value.as_ref();
        self.put_long(value.len() as i64);
        self.extend_from_slice(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longs_are_zigzag_varints() {
        let most = [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
        let cases: [(i64, &[u8]); 5] =
            [(0, &[0]), (-1, &[1]), (-64, &[0x7f]), (64, &[0x80, 1]), (i64::MAX, &most)];
        for (value, bytes) in cases {
            let mut written = Vec::new();
            written.put_long(value);
            assert_eq!(written, bytes);
            assert_eq!(Decoder::new(bytes).long().unwrap(), value);
        }
    }

    #[test]
    fn arrays_may_come_in_blocks_that_state_their_size() {
        let bytes = [3, 4, 2, 4, 2, 6, 0];
        assert_eq!(Decoder::new(&bytes).array(Decoder::long).unwrap(), [1, 2, 3]);
    }

    #[test]
    fn skipping_optional_longs_ends_where_reading_them_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..12).cycle().take(300) {
            let values = [None, Some(200), Some(0), Some(1), Some(1), Some(63)];
            let mut bytes = Vec::new();
            bytes.put_array(0..length, |out, _| {
                out.put_optional(values[random.usize(..values.len())], Vec::put_long);
            });
            bytes.extend([2; 9]);
            let mut input = Decoder::new(&bytes);
            input.skip_optional_longs().unwrap();
            assert_eq!(input.rest().len(), 9);
        }
    }

    #[test]
    fn lengths_beyond_the_input_are_refused() {
        assert!(Decoder::new(&[0xff; 11]).long().is_err());
        assert!(Decoder::new(&[6, 1]).bytes().is_err());
        assert!(Decoder::new(&[1]).bytes().is_err());
        assert!(Decoder::new(&[0xfe, 0xff, 0xff, 0x7f]).item_count().is_err());
    }
}
