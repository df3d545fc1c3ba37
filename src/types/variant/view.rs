//! Looks into encoded VARIANT values, one level at a time.

use arrow_array::Array;
use arrow_array::cast::AsArray;

use super::{basic, malformed, primitive};
use crate::error::{Error, Result};

const VERSION: u8 = 1;
/// As in Java, smaller objects are searched from the start, so their order does not matter.
const LEAST_BISECTED_MEMBERS: usize = 32;
/// Characters whose UTF-8 starts with this byte or a higher one have another order in UTF-16.
const FIRST_REORDERED_BYTE: u8 = 0xee;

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

    #[inline]
    fn get(&self, index: usize) -> usize {
        let bytes = &self.bytes[index * self.width..][..self.width];
        bytes.iter().rfold(0, |number, byte| number << 8 | usize::from(*byte))
    }
}

/// The names that a value's objects refer to by number.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    count: usize,
    offsets: Numbers<'a>,
    text: &'a [u8],
}

impl<'a> Names<'a> {
    pub(crate) fn open(metadata: &'a [u8]) -> Result<Self> {
        let (header, mut rest) = metadata.split_first().ok_or_else(malformed)?;
        if header & 0x0f != VERSION {
            return Err(Error::unsupported(format_args!("VARIANT version {}", header & 0x0f)));
        }
        let width = usize::from(header >> 6) + 1;
        let count = Numbers::take(&mut rest, 1, width)?.get(0);
        let offsets = Numbers::take(&mut rest, count + 1, width)?;
        Ok(Self { count, offsets, text: rest })
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub(crate) fn get(&self, id: usize) -> Result<&'a [u8]> {
        if id >= self.count {
            return Err(malformed());
        }
        self.text.get(self.offsets.get(id)..self.offsets.get(id + 1)).ok_or_else(malformed)
    }
}

/// A value with the metadata of its row. Nothing in it has been checked.
#[derive(Clone, Copy)]
pub(crate) struct Variant<'a> {
    pub(crate) metadata: &'a [u8],
    /// Other bytes may follow the value's own.
    pub(crate) value: &'a [u8],
}

/// The top level of a value.
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    /// An integer or a decimal, which shredding does not keep apart. No zero ends its fraction.
    Exact {
        unscaled: i128,
        scale: u8,
    },
    Float(f32),
    Double(f64),
    Text(&'a [u8]),
    Binary(&'a [u8]),
    Date(i32),
    /// In microseconds.
    Time(i64),
    Timestamp {
        nanos: i128,
        /// 6 or 9.
        precision: u8,
        is_instant: bool,
    },
    Uuid([u8; 16]),
    Object(Object<'a>),
    Array(List<'a>),
}

impl<'a> Variant<'a> {
    /// The rows of a column of VARIANT's Arrow type.
    pub(crate) fn rows_of(column: &'a dyn Array) -> Result<Vec<Option<Self>>> {
        let parts = column.as_struct_opt().and_then(|parts| match parts.columns() {
            [metadata, value] => metadata.as_binary_opt::<i32>().zip(value.as_binary_opt::<i32>()),
            _ => None,
        });
        let (metadata, values) = parts.ok_or_else(|| Error::internal("a column is no VARIANT"))?;
        let nulls = column.nulls();
        let row = |row| {
            let is_valid = nulls.is_none_or(|nulls| nulls.is_valid(row));
            is_valid.then(|| Self { metadata: metadata.value(row), value: values.value(row) })
        };
        Ok((0..column.len()).map(row).collect())
    }

    /// Whether an encoded value is an object or an array. Only those need metadata.
    pub(crate) fn is_container(value: &[u8]) -> bool {
        value.first().is_some_and(|header| matches!(header & 3, basic::OBJECT | basic::ARRAY))
    }

    pub(crate) fn decode(self) -> Result<Value<'a>> {
        self.decode_sized().map(|(value, _)| value)
    }

    /// Without what follows it.
    pub(crate) fn own_bytes(self) -> Result<&'a [u8]> {
        self.decode_sized().map(|(_, rest)| &self.value[..self.value.len() - rest.len()])
    }

    /// Also gives the bytes after the value.
    fn decode_sized(self) -> Result<(Value<'a>, &'a [u8])> {
        let (header, mut rest) = self.value.split_first().ok_or_else(malformed)?;
        let value = match header & 3 {
            basic::PRIMITIVE => decode_primitive(header >> 2, &mut rest)?,
            basic::SHORT_STRING => Value::Text(take(&mut rest, usize::from(header >> 2))?),
            basic::OBJECT => Value::Object(Object::take(*header, &mut rest, self.metadata)?),
            _ => Value::Array(List::take(*header, &mut rest, self.metadata)?),
        };
        Ok((value, rest))
    }
}

fn take<'a>(input: &mut &'a [u8], length: usize) -> Result<&'a [u8]> {
    input.split_off(..length).ok_or_else(malformed)
}

fn fixed<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
    take(input, N)?.try_into().map_err(|_| malformed())
}

fn signed(input: &mut &[u8], width: usize) -> Result<i128> {
    let mut wide = [0; 16];
    wide[16 - width..].copy_from_slice(take(input, width)?);
    Ok(i128::from_le_bytes(wide) >> (8 * (16 - width)))
}

fn decode_primitive<'a>(kind: u8, input: &mut &'a [u8]) -> Result<Value<'a>> {
    use primitive::*;
    Ok(match kind {
        NULL => Value::Null,
        TRUE | FALSE => Value::Bool(kind == TRUE),
        INT8..DOUBLE => Value::Exact { unscaled: signed(input, 1 << (kind - INT8))?, scale: 0 },
        DOUBLE => Value::Double(f64::from_le_bytes(fixed(input)?)),
        DECIMAL4..DATE => {
            let [mut scale] = fixed(input)?;
            let mut unscaled = signed(input, 4 << (kind - DECIMAL4))?;
            if scale > 38 || unscaled.unsigned_abs() >= 10_u128.pow(38) {
                return Err(malformed());
            }
            while scale > 0 && unscaled % 10 == 0 {
                unscaled /= 10;
                scale -= 1;
            }
            Value::Exact { unscaled, scale }
        }
        DATE => Value::Date(i32::from_le_bytes(fixed(input)?)),
        TIMESTAMP_LTZ | TIMESTAMP => Value::Timestamp {
            nanos: signed(input, 8)? * 1000,
            precision: 6,
            is_instant: kind == TIMESTAMP_LTZ,
        },
        TIMESTAMP_LTZ_NANOS | TIMESTAMP_NANOS => Value::Timestamp {
            nanos: signed(input, 8)?,
            precision: 9,
            is_instant: kind == TIMESTAMP_LTZ_NANOS,
        },
        FLOAT => Value::Float(f32::from_le_bytes(fixed(input)?)),
        BINARY | STRING => {
            let length = u32::from_le_bytes(fixed(input)?);
            let bytes = take(input, length as usize)?;
            if kind == STRING { Value::Text(bytes) } else { Value::Binary(bytes) }
        }
        TIME => Value::Time(i64::from_le_bytes(fixed(input)?)),
        UUID => Value::Uuid(fixed(input)?),
        _ => return Err(Error::unsupported(format_args!("VARIANT values of type {kind}"))),
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Object<'a> {
    metadata: &'a [u8],
    ids: Numbers<'a>,
    offsets: Numbers<'a>,
    /// All members' values, which need not be in the members' order.
    pub(crate) data: &'a [u8],
}

/// A field of an object.
pub(crate) struct Member<'a> {
    pub(crate) name_id: usize,
    pub(crate) name: &'a [u8],
    /// With no bytes after its own.
    pub(crate) value: Variant<'a>,
}

impl<'a> Object<'a> {
    fn take(header: u8, input: &mut &'a [u8], metadata: &'a [u8]) -> Result<Self> {
        let is_large = header & 0x40 != 0;
        let width = |shift: u8| usize::from(header >> shift & 3) + 1;
        let count = Numbers::take(input, 1, if is_large { 4 } else { 1 })?.get(0);
        let ids = Numbers::take(input, count, width(4))?;
        let offsets = Numbers::take(input, count + 1, width(2))?;
        Ok(Self { metadata, ids, offsets, data: take(input, offsets.get(count))? })
    }

    pub(crate) fn len(&self) -> usize {
        self.ids.len()
    }

    pub(crate) fn name_id(&self, member: usize) -> usize {
        self.ids.get(member)
    }

    /// In `data`, unless the object is malformed.
    pub(crate) fn offset(&self, member: usize) -> usize {
        self.offsets.get(member)
    }

    fn value(&self, member: usize) -> Result<Variant<'a>> {
        let value = self.data.get(self.offset(member)..).ok_or_else(malformed)?;
        Ok(Variant { metadata: self.metadata, value })
    }

    /// Together they take no more bytes than the object, so a walk of all levels is linear.
    pub(crate) fn members(self) -> Result<impl Iterator<Item = Result<Member<'a>>>> {
        let names = Names::open(self.metadata)?;
        let mut unused = self.data.len();
        Ok((0..self.len()).map(move |member| {
            let value = self.value(member)?.own_bytes()?;
            unused = unused.checked_sub(value.len()).ok_or_else(malformed)?;
            let name_id = self.name_id(member);
            let value = Variant { metadata: self.metadata, value };
            Ok(Member { name_id, name: names.get(name_id)?, value })
        }))
    }

    pub(crate) fn get(&self, name: &[u8]) -> Result<Option<Variant<'a>>> {
        let names = Names::open(self.metadata)?;
        let name_of = |member| names.get(self.name_id(member));
        let mut candidates = 0..self.len();
        // Older Java versions order names by their UTF-16.
        if self.len() >= LEAST_BISECTED_MEMBERS && name.iter().all(|it| *it < FIRST_REORDERED_BYTE)
        {
            while candidates.len() > 1 {
                let middle = candidates.start.midpoint(candidates.end);
                if name_of(middle)? <= name {
                    candidates.start = middle;
                } else {
                    candidates.end = middle;
                }
            }
        }
        for member in candidates {
            if name_of(member)? == name {
                return self.value(member).map(Some);
            }
        }
        Ok(None)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct List<'a> {
    metadata: &'a [u8],
    offsets: Numbers<'a>,
    data: &'a [u8],
}

impl<'a> List<'a> {
    fn take(header: u8, input: &mut &'a [u8], metadata: &'a [u8]) -> Result<Self> {
        let is_large = header & 0x10 != 0;
        let count = Numbers::take(input, 1, if is_large { 4 } else { 1 })?.get(0);
        let offsets = Numbers::take(input, count + 1, usize::from(header >> 2 & 3) + 1)?;
        Ok(Self { metadata, offsets, data: take(input, offsets.get(count))? })
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The index is below the length.
    pub(crate) fn get(&self, index: usize) -> Result<Variant<'a>> {
        let value = self.data.get(self.offsets.get(index)..self.offsets.get(index + 1));
        Ok(Variant { metadata: self.metadata, value: value.ok_or_else(malformed)? })
    }

    pub(crate) fn elements(self) -> impl Iterator<Item = Result<Variant<'a>>> {
        (0..self.len()).map(move |index| self.get(index))
    }
}
