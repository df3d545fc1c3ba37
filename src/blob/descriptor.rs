//! Where a payload lies: a file and a range of it.

use crate::error::{Error, Result};

const VERSION: u8 = 2;
const MAGIC: [u8; 8] = 0x424C_4F42_4445_5343_u64.to_le_bytes();
const VIEW_MAGIC: [u8; 8] = 0x424C_4F42_5649_4557_u64.to_le_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Descriptor<'a> {
    pub(crate) uri: &'a str,
    pub(crate) offset: i64,
    /// -1 is up to the end of the file.
    pub(crate) length: i64,
}

impl<'a> Descriptor<'a> {
    /// Whether the bytes say that they are a descriptor. Those of version 1 cannot.
    pub(crate) fn is_announced_by(bytes: &[u8]) -> bool {
        // Java compares the version as a signed byte.
        matches!(bytes, [version, rest @ ..]
            if *version as i8 <= VERSION as i8 && rest.starts_with(&MAGIC))
    }

    /// As in Java, trailing bytes are ignored.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        Self::fields(bytes).ok_or_else(|| Error::corrupt("the value is no BLOB descriptor"))
    }

    fn fields(bytes: &'a [u8]) -> Option<Self> {
        let rest = match bytes {
            [1, rest @ ..] => rest,
            [VERSION, rest @ ..] => rest.strip_prefix(&MAGIC)?,
            _ => return None,
        };
        let (size, rest) = rest.split_first_chunk()?;
        let (uri, rest) = rest.split_at_checked(i32::from_le_bytes(*size).try_into().ok()?)?;
        let (offset, rest) = rest.split_first_chunk()?;
        Some(Self {
            uri: str::from_utf8(uri).ok()?,
            offset: i64::from_le_bytes(*offset),
            length: i64::from_le_bytes(*rest.first_chunk()?),
        })
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let size = (self.uri.len() as i32).to_le_bytes();
        let (offset, length) = (self.offset.to_le_bytes(), self.length.to_le_bytes());
        [&[VERSION][..], &MAGIC, &size, self.uri.as_bytes(), &offset, &length].concat()
    }
}

/// Whether the bytes refer to a BLOB of another table.
pub(crate) fn is_view(bytes: &[u8]) -> bool {
    matches!(bytes, [1, rest @ ..] if rest.starts_with(&VIEW_MAGIC))
}
