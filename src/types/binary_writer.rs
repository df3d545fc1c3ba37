//! Writing Java's binary rows and arrays, byte for byte: hashes and equality depend on it.

use super::binary_layout::{Layout, value_width};
use super::{DataField, Datum, NANOS_PER_MILLI, TypeKind, decimal_to_bytes};

/// Values must be set once each, in order.
pub(crate) struct BinaryWriter {
    bytes: Vec<u8>,
    layout: Layout,
}

impl Default for BinaryWriter {
    /// It must be restarted before use.
    fn default() -> Self {
        Self { bytes: Vec::new(), layout: Layout::row(0) }
    }
}

impl BinaryWriter {
    pub(crate) fn row(field_count: usize) -> Self {
        let mut writer = Self::default();
        writer.restart_row(field_count);
        writer
    }

    pub(crate) fn row_of(fields: &[DataField], values: &[Datum<'_>]) -> Self {
        let mut writer = Self::row(fields.len());
        for (index, (field, value)) in fields.iter().zip(values).enumerate() {
            writer.set(index, field.kind(), value);
        }
        writer
    }

    pub(crate) fn array(length: usize, element: &TypeKind) -> Self {
        let mut writer = Self::default();
        writer.restart_array(length, element);
        writer
    }

    /// Starts again as a row, in the same memory.
    pub(crate) fn restart_row(&mut self, field_count: usize) {
        self.restart(Layout::row(field_count));
    }

    pub(crate) fn restart_array(&mut self, length: usize, element: &TypeKind) {
        self.restart(Layout::array(length, element));
        self.bytes[..4].copy_from_slice(&(length as u32).to_le_bytes());
    }

    fn restart(&mut self, layout: Layout) {
        self.bytes.clear();
        self.bytes.resize(layout.slot(layout.count).next_multiple_of(8), 0);
        self.layout = layout;
    }

    pub(crate) fn len(&self) -> usize {
        self.layout.count
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// A null that takes no space, as in arrays and nested rows.
    pub(crate) fn set_null(&mut self, index: usize) {
        let bit = self.layout.first_null_bit + index;
        self.bytes[bit / 8] |= 1 << (bit % 8);
    }

    /// A null keeps the space of a wide decimal or a fine timestamp, as in keys and partitions.
    /// A nested value is given as its bytes.
    #[inline(always)]
    pub(crate) fn set(&mut self, index: usize, kind: &TypeKind, value: &Datum<'_>) {
        let is_wide_decimal = matches!(kind, TypeKind::Decimal { precision: 19.., .. });
        let is_fine_time = matches!(kind, TypeKind::Timestamp(4..) | TypeKind::TimestampLtz(4..));
        let slot = match *value {
            Datum::Null => {
                self.set_null(index);
                match (is_wide_decimal, is_fine_time) {
                    (true, _) => self.append(&[], 16),
                    (_, true) => self.append(&[], 8),
                    _ => 0,
                }
            }
            Datum::Bool(value) => value.into(),
            Datum::Int(value) => value as u64,
            Datum::Float(value) if *kind == TypeKind::Float => (value as f32).to_bits().into(),
            Datum::Float(value) => value.to_bits(),
            Datum::Decimal(unscaled) if is_wide_decimal => {
                let mut buffer = [0; 16];
                let digits = decimal_to_bytes(unscaled, &mut buffer);
                self.append(digits, 16) | digits.len() as u64
            }
            Datum::Decimal(unscaled) => unscaled as u64,
            Datum::Timestamp(nanos) => {
                let millis = nanos.div_euclid(NANOS_PER_MILLI) as i64;
                if is_fine_time {
                    self.append(&millis.to_le_bytes(), 8) | nanos.rem_euclid(NANOS_PER_MILLI) as u64
                } else {
                    millis as u64
                }
            }
            Datum::Bytes(ref bytes) if bytes.len() <= 7 && !kind.is_nested() => {
                let mut inline = [0, 0, 0, 0, 0, 0, 0, 0x80 | bytes.len() as u8];
                inline[..bytes.len()].copy_from_slice(bytes);
                u64::from_le_bytes(inline)
            }
            Datum::Bytes(ref bytes) => {
                self.append(bytes, bytes.len().next_multiple_of(8)) | bytes.len() as u64
            }
        };
        let (at, width) = (self.layout.slot(index), value_width(kind));
        self.bytes[at..at + width].copy_from_slice(&slot.to_le_bytes()[..width]);
    }

    /// Pads the bytes to `space`, and returns their offset in the upper half of a slot.
    fn append(&mut self, bytes: &[u8], space: usize) -> u64 {
        let offset = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(offset + space, 0);
        (offset as u64) << 32
    }
}
