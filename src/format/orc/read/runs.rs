//! Decoders of ORC's run-length encodings.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};

use super::stream::Stream;
use crate::error::{Error, Result};
use crate::types::{read_varint, unzigzag};

/// The widths that the five-bit codes above 23 stand for. Lower codes are the width less one.
const WIDE_WIDTHS: [usize; 8] = [26, 28, 30, 32, 40, 48, 56, 64];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Bytes,
    Version1 { signed: bool },
    Version2 { signed: bool },
}

pub(super) struct Integers {
    stream: Stream,
    encoding: Encoding,
    run: Vec<i64>,
    position: usize,
}

impl Integers {
    pub(super) fn new(stream: Stream, encoding: Encoding) -> Self {
        Self { stream, encoding, run: Vec::new(), position: 0 }
    }

    pub(super) fn read(&mut self, count: usize) -> Result<Vec<i64>> {
        let mut values = Vec::with_capacity(count.min(1 << 16));
        while values.len() < count {
            if self.position == self.run.len() {
                self.next_run()?;
            }
            let end = self.run.len().min(self.position.saturating_add(count - values.len()));
            values.try_reserve(end - self.position).map_err(Error::memory_limit)?;
            values.extend_from_slice(&self.run[self.position..end]);
            self.position = end;
        }
        Ok(values)
    }

    fn next_run(&mut self) -> Result<()> {
        self.run.clear();
        self.position = 0;
        let header = self.stream.byte()?;
        let (repeats, literals) = (usize::from(header) + 3, 256 - usize::from(header));
        match (self.encoding, header) {
            (Encoding::Bytes, ..0x80) => {
                self.run.resize(repeats, (self.stream.byte()? as i8).into())
            }
            (Encoding::Bytes, _) => self.stream.consume(literals, |bytes| {
                self.run.extend(bytes.iter().map(|byte| i64::from(*byte as i8)));
            })?,
            (Encoding::Version1 { signed }, ..0x80) => {
                let step = i64::from(self.stream.byte()? as i8);
                let first = self.number(signed)?;
                self.run.extend((0..repeats as i64).map(|index| first.wrapping_add(index * step)));
            }
            (Encoding::Version1 { signed }, _) => {
                for _ in 0..literals {
                    let value = self.number(signed)?;
                    self.run.push(value);
                }
            }
            (Encoding::Version2 { signed }, _) => self.version_2_run(header, signed)?,
        }
        Ok(())
    }

    fn version_2_run(&mut self, header: u8, signed: bool) -> Result<()> {
        let decoded = |stored: i64| if signed { unzigzag(stored as u64) } else { stored };
        if header >> 6 == 0 {
            let value = self.big_endian(usize::from(header >> 3) + 1)?;
            self.run.resize(usize::from(header & 7) + 3, decoded(value));
            return Ok(());
        }
        let code = header >> 1 & 0x1f;
        let count = (usize::from(header & 1) << 8 | usize::from(self.stream.byte()?)) + 1;
        match header >> 6 {
            1 => {
                self.run = self.unpack(count, width_of(code))?;
                self.run.iter_mut().for_each(|value| *value = decoded(*value));
            }
            2 => self.run = self.patched(count, width_of(code))?,
            _ => {
                let (mut value, first_step) = (self.number(signed)?, self.number(true)?);
                let sign = if first_step < 0 { -1 } else { 1 };
                let steps = match code {
                    0 => vec![first_step.wrapping_mul(sign); count.saturating_sub(2)],
                    _ => self.unpack(count.saturating_sub(2), width_of(code))?,
                };
                let steps = steps.into_iter().map(|step| step.wrapping_mul(sign));
                self.run.extend([0, first_step].into_iter().chain(steps).take(count).map(|step| {
                    value = value.wrapping_add(step);
                    value
                }));
            }
        }
        Ok(())
    }

    /// Narrow offsets from a base, and a list of high bits for the few that need more.
    fn patched(&mut self, count: usize, width: usize) -> Result<Vec<i64>> {
        let damaged = || Error::corrupt("a patched ORC run is damaged");
        let (third, fourth) = (self.stream.byte()?, self.stream.byte()?);
        let (base_bytes, patch_width) = (usize::from(third >> 5) + 1, width_of(third & 0x1f));
        let entry_width = usize::from(fourth >> 5) + 1 + patch_width;
        let entry_width = (0..32).map(width_of).find(|fixed| *fixed >= entry_width);
        let base = self.big_endian(base_bytes)?;
        let sign_bit = 1 << (8 * base_bytes - 1);
        let base = if base & sign_bit == 0 { base } else { -(base & !sign_bit) };
        let mut values = self.unpack(count, width)?;
        let mut index = 0;
        for entry in self.unpack(usize::from(fourth & 0x1f), entry_width.ok_or_else(damaged)?)? {
            index += (entry as u64 >> patch_width) as usize;
            let high_bits = (entry & ((1 << patch_width) - 1)).checked_shl(width as u32);
            *values.get_mut(index).ok_or_else(damaged)? |= high_bits.unwrap_or(0);
        }
        values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
        Ok(values)
    }

    fn unpack(&mut self, count: usize, width: usize) -> Result<Vec<i64>> {
        let mut bytes = self.stream.bytes((count * width).div_ceil(8))?;
        bytes.extend([0; 8]);
        // Widths above 56 are whole bytes, so eight bytes always hold a value.
        let value = |bit: usize| {
            let word = u64::from_be_bytes(*bytes[bit / 8..].first_chunk().unwrap_or(&[0; 8]));
            (word << (bit % 8) >> (64 - width)) as i64
        };
        Ok((0..count).map(|index| value(index * width)).collect())
    }

    fn big_endian(&mut self, length: usize) -> Result<i64> {
        (0..length).try_fold(0, |value, _| Ok(value << 8 | i64::from(self.stream.byte()?)))
    }

    fn number(&mut self, signed: bool) -> Result<i64> {
        let stored = read_varint(|| self.stream.byte())?;
        Ok(if signed { unzigzag(stored) } else { stored as i64 })
    }
}

fn width_of(code: u8) -> usize {
    usize::from(code).checked_sub(24).map_or(usize::from(code) + 1, |wide| WIDE_WIDTHS[wide])
}

/// Bits, the highest of each byte first, in runs of bytes.
pub(super) struct Bits {
    bytes: Integers,
    /// The last byte read, lowest bit first, and how many of its bits are left.
    last: u8,
    unused: usize,
}

impl Bits {
    pub(super) fn new(bytes: Integers) -> Self {
        Self { bytes, last: 0, unused: 0 }
    }

    pub(super) fn read(&mut self, count: usize) -> Result<BooleanBuffer> {
        let fresh = self.bytes.read(count.saturating_sub(self.unused).div_ceil(8))?;
        let fresh = fresh.iter().map(|byte| (*byte as u8).reverse_bits());
        let bytes: Vec<u8> = [self.last].into_iter().chain(fresh).collect();
        let start = 8 - self.unused;
        (self.last, self.unused) = (bytes[bytes.len() - 1], 8 * bytes.len() - start - count);
        let mut bits = BooleanBufferBuilder::new(count);
        bits.append_packed_range(start..start + count, &bytes);
        Ok(bits.finish())
    }
}
