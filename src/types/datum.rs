//! Single values, for metadata and literals. Data stays in columns.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

pub(crate) const NANOS_PER_MILLI: i128 = 1_000_000;
pub(crate) const NANOS_PER_DAY: i128 = 86_400_000 * NANOS_PER_MILLI;

/// A value of a type that the holder knows. Order and equality are Java's, with null first.
#[derive(Clone, Debug)]
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    /// Any integer; DATE in days; TIME in milliseconds.
    Int(i64),
    /// DOUBLE, or FLOAT widened.
    Float(f64),
    /// Unscaled, at the type's scale.
    Decimal(i128),
    /// Nanoseconds since 1970, whatever the precision.
    Timestamp(i128),
    /// Text as UTF-8, binary values, and nested values in their binary-row form.
    Bytes(Cow<'a, [u8]>),
}

impl<'a> Datum<'a> {
    pub(crate) fn bytes(value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self::Bytes(Cow::Borrowed(value.as_ref()))
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    pub(crate) fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(value) = self { Some(value) } else { None }
    }

    pub(crate) fn into_owned(self) -> Datum<'static> {
        match self {
            Self::Null => Datum::Null,
            Self::Bool(value) => Datum::Bool(value),
            Self::Int(value) => Datum::Int(value),
            Self::Float(value) => Datum::Float(value),
            Self::Decimal(value) => Datum::Decimal(value),
            Self::Timestamp(value) => Datum::Timestamp(value),
            Self::Bytes(value) => Datum::Bytes(Cow::Owned(value.into_owned())),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Int(_) => 2,
            Self::Float(_) => 3,
            Self::Decimal(_) => 4,
            Self::Timestamp(_) => 5,
            Self::Bytes(_) => 6,
        }
    }
}

/// Java's `Double.compare`: -0.0 is below 0.0, and all NaNs are equal and above every number.
pub(crate) fn compare_floats(a: f64, b: f64) -> Ordering {
    one_nan(a).total_cmp(&one_nan(b))
}

fn one_nan(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7ff8 << 48) } else { value }
}

impl Ord for Datum<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            _ => self.compare_others(other),
        }
    }
}

impl Datum<'_> {
    fn compare_others(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => compare_floats(*a, *b),
            (Self::Decimal(a), Self::Decimal(b)) | (Self::Timestamp(a), Self::Timestamp(b)) => {
                a.cmp(b)
            }
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Datum<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Datum<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Datum<'_> {}

impl Hash for Datum<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => state.write_u8(0),
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => one_nan(*value).to_bits().hash(state),
            Self::Decimal(value) | Self::Timestamp(value) => value.hash(state),
            Self::Bytes(value) => value.hash(state),
        }
    }
}

/// From big-endian two's complement; `None` if it does not fit.
pub(crate) fn decimal_from_bytes(bytes: &[u8]) -> Option<i128> {
    let fill = if bytes.first().is_some_and(|first| *first >= 0x80) { 0xff } else { 0 };
    let (padding, digits) = bytes.split_at(bytes.len().saturating_sub(16));
    let mut wide = [fill; 16];
    wide[16 - digits.len()..].copy_from_slice(digits);
    let fits = padding.iter().all(|byte| *byte == fill) && (wide[0] ^ fill) < 0x80;
    fits.then_some(i128::from_be_bytes(wide))
}

/// The shortest big-endian two's complement form, as `BigInteger.toByteArray` gives it.
pub(crate) fn decimal_to_bytes(unscaled: i128, buffer: &mut [u8; 16]) -> &[u8] {
    *buffer = unscaled.to_be_bytes();
    let sign_bits = (unscaled ^ (unscaled >> 127)).leading_zeros() as usize;
    &buffer[(sign_bits - 1) / 8..]
}
