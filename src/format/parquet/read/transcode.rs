//! Rewrites a page's values from the rarer encodings to PLAIN, so that one path reads them all.

use parquet::basic::{Encoding, Type as Physical};

use super::bits::{decode_flags, word_at};
use super::pages::PADDING;
use super::thrift::Input;
use crate::error::{Error, Result};
use crate::io::try_resize;

/// The most that a page may expand to, which is also the limit of its stored size.
const MAX_PLAIN_BYTES: usize = i32::MAX as usize;

pub(super) struct Encoded<'a> {
    /// The values and then [`PADDING`].
    pub(super) padded: &'a [u8],
    pub(super) count: usize,
    pub(super) encoding: Encoding,
    pub(super) physical: Physical,
    /// Of one value, for the types of a fixed size.
    pub(super) width: usize,
}

impl Encoded<'_> {
    /// Replaces the content of `plain`, without padding it.
    pub(super) fn to_plain(&self, plain: &mut Vec<u8>) -> Result<()> {
        use Physical::{BOOLEAN, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY, INT32, INT64};
        plain.clear();
        let mut input = Input { rest: &self.padded[..self.padded.len() - PADDING] };
        match (self.encoding, self.physical) {
            _ if self.count == 0 => {}
            (Encoding::RLE, BOOLEAN) => {
                input.take(4)?;
                match decode_flags(input.rest, self.count, 1)? {
                    Some(flags) => plain.extend_from_slice(flags.as_slice()),
                    None => plain.resize(self.count.div_ceil(8), 0xff),
                }
            }
            (Encoding::DELTA_BINARY_PACKED, INT32) => self.deltas::<4>(&mut input, plain)?,
            (Encoding::DELTA_BINARY_PACKED, INT64) => self.deltas::<8>(&mut input, plain)?,
            (Encoding::DELTA_LENGTH_BYTE_ARRAY, BYTE_ARRAY) => {
                self.byte_arrays(&mut input, &[], plain)?;
            }
            (Encoding::DELTA_BYTE_ARRAY, BYTE_ARRAY | FIXED_LEN_BYTE_ARRAY) => {
                let shared = self.lengths(&mut input)?;
                self.byte_arrays(&mut input, &shared, plain)?;
            }
            (Encoding::BYTE_STREAM_SPLIT, _) if self.width > 0 => {
                let streams = input.take(self.count * self.width)?;
                plain.resize(streams.len(), 0);
                for (place, stream) in streams.chunks_exact(self.count).enumerate() {
                    let values = plain.chunks_exact_mut(self.width);
                    values.zip(stream).for_each(|(value, byte)| value[place] = *byte);
                }
            }
            (encoding, physical) => {
                return Err(Error::unsupported(format_args!("{physical} encoded as {encoding}")));
            }
        }
        Ok(())
    }

    fn deltas<const SIZE: usize>(&self, input: &mut Input<'_>, plain: &mut Vec<u8>) -> Result<()> {
        let (block, miniblocks, count) = (input.varint()?, input.varint()?, input.varint()?);
        let per_miniblock = block.checked_div(miniblocks).unwrap_or(0) as usize;
        if count != self.count as u64 || !(1..=1 << 24).contains(&per_miniblock) {
            return Err(Error::corrupt("a delta-encoded page has a bad header"));
        }
        try_resize(plain, self.count * SIZE)?;
        let (first, mut slots) = plain.as_chunks_mut::<SIZE>().0.split_at_mut(1);
        let mut value = input.signed()?;
        first[0].copy_from_slice(&value.to_le_bytes()[..SIZE]);
        while !slots.is_empty() {
            let least = input.signed()?;
            for width in input.take(miniblocks as usize)?.iter().map(|width| usize::from(*width)) {
                let Some(now) = slots.split_off_mut(..per_miniblock.min(slots.len())) else {
                    break;
                };
                if now.is_empty() {
                    break;
                }
                if width > 64 || (now.len() * width).div_ceil(8) > input.rest.len() {
                    return Err(Error::corrupt("a delta-encoded page is cut short"));
                }
                let packed = &self.padded[self.padded.len() - PADDING - input.rest.len()..];
                input.take((per_miniblock * width / 8).min(input.rest.len()))?;
                let mask = u64::MAX.checked_shr(64 - width as u32).unwrap_or(0);
                for (index, slot) in now.iter_mut().enumerate() {
                    let (byte, shift) = (index * width / 8, index * width % 8);
                    let mut delta = word_at(packed, byte) >> shift;
                    if width > 56 {
                        delta |= u64::from(packed[byte + 8]) << 1 << (63 - shift);
                    }
                    value = value.wrapping_add(least.wrapping_add((delta & mask) as i64));
                    slot.copy_from_slice(&value.to_le_bytes()[..SIZE]);
                }
            }
        }
        Ok(())
    }

    fn lengths(&self, input: &mut Input<'_>) -> Result<Vec<usize>> {
        let mut plain = Vec::new();
        self.deltas::<4>(input, &mut plain)?;
        Ok(plain.as_chunks().0.iter().map(|length| u32::from_le_bytes(*length) as usize).collect())
    }

    /// `shared` is how much of the previous value each one starts with, if any do.
    fn byte_arrays(
        &self,
        input: &mut Input<'_>,
        shared: &[usize],
        plain: &mut Vec<u8>,
    ) -> Result<()> {
        let mut previous = 0..0;
        for (index, own) in self.lengths(input)?.into_iter().enumerate() {
            let shared = shared.get(index).copied().unwrap_or(0);
            if shared > previous.len() || plain.len() + shared + own > MAX_PLAIN_BYTES {
                return Err(Error::corrupt("a delta-encoded value has a bad length"));
            }
            if self.physical == Physical::BYTE_ARRAY {
                plain.extend_from_slice(&((shared + own) as u32).to_le_bytes());
            }
            plain.try_reserve(shared + own + 4).map_err(Error::memory_limit)?;
            let start = plain.len();
            plain.extend_from_within(previous.start..previous.start + shared);
            plain.extend_from_slice(input.take(own)?);
            previous = start..plain.len();
        }
        Ok(())
    }
}
