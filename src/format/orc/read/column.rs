//! Decodes one ORC column into Arrow arrays.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array, new_null_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType as Arrow, Fields, TimeUnit};
use arrow_select::take::take;

use super::runs::{Bits, Encoding, Integers};
use super::stream::Stream;
use super::stripe::{Streams, Stripe};
use super::timestamps::Timestamps;
use crate::error::{Error, Result, ResultExt};
use crate::format::arrays::ByteValues;

use crate::format::assemble::{self, Offsets};
use crate::format::conversion::{convert_with_text, mismatch};
use crate::format::orc::proto::StreamKind::{Data, DictionaryData, Length, Secondary};
use crate::format::orc::proto::{EncodingKind, Kind, Type};
use crate::format::orc::text;
use crate::format::orc::zone::Zone;
use crate::format::{Allowance, Charge, NameMatch};
use crate::io::allocatable;
use crate::types::read_varint;
use crate::types::spanned_bytes;

/// The part of a file that decoders are opened on.
pub(super) struct Extent<'a> {
    pub(super) types: &'a [Type],
    pub(super) stripe: &'a Stripe,
    /// `None` is the whole stripe.
    pub(super) groups: Option<Range<usize>>,
    pub(super) legacy_local_zone: bool,
    pub(super) allowance: &'a Allowance,
    pub(super) names: NameMatch,
}

pub(super) struct Column {
    arrow: Arrow,
    /// What `values` gives, which is then converted.
    decoded: Arrow,
    presence: Option<Bits>,
    values: Values,
    /// The length of a CHAR or VARCHAR, and whether it is a CHAR.
    text_limit: Option<(usize, bool)>,
}

enum Values {
    /// The file has no such field.
    Missing,
    Boolean(Bits),
    Integer(Integers),
    Float(Stream),
    Double(Stream),
    Decimal {
        unscaled: Stream,
        scales: Integers,
        scale: i8,
    },
    Timestamp(Box<Timestamps>),
    Bytes {
        data: Stream,
        lengths: Integers,
    },
    Dictionary {
        entries: ArrayRef,
        ids: Integers,
        _memory: Charge,
    },
    /// Each item is an element, or a key and a value.
    Items {
        lengths: Integers,
        parts: Vec<Column>,
    },
    Struct(Vec<Column>),
}

pub(super) fn field_id(parent: &Type, name: &str) -> Option<u32> {
    parent.subtypes.get(parent.field_names.iter().position(|stored| stored == name)?).copied()
}

impl Extent<'_> {
    /// Decoders for fields of a struct. The recursion follows the wanted types, so it ends even if
    /// the stored ones form a cycle.
    pub(super) fn fields(&self, parent: &Type, wanted: &Fields) -> Result<Vec<Column>> {
        let stored = parent.field_names.iter().map(String::as_str);
        let places = self.names.places(wanted.iter().map(|field| field.name().as_str()), stored)?;
        let column = |place: Option<usize>, name: &str, arrow: &Arrow| match place
            .and_then(|at| parent.subtypes.get(at).copied())
        {
            Some(id) => self.column(id, arrow).context(|| format!("column '{name}'")),
            None => Ok(Column {
                arrow: arrow.clone(),
                decoded: arrow.clone(),
                presence: None,
                values: Values::Missing,
                text_limit: None,
            }),
        };
        wanted
            .iter()
            .zip(places)
            .map(|(field, place)| column(place, field.name(), field.data_type()))
            .collect()
    }

    fn column(&self, id: u32, arrow: &Arrow) -> Result<Column> {
        let stored = self.types.get(id as usize);
        let stored = stored.ok_or_else(|| Error::corrupt("an ORC type is missing"))?;
        let mut streams = self.stripe.column(id, self.groups.as_ref())?;
        let (presence, decoded) = (streams.presence()?, decoded_type(stored, arrow));
        let values = match (stored.kind(), &stored.subtypes[..], arrow) {
            (Kind::Struct, _, Arrow::Struct(fields)) => {
                Values::Struct(self.fields(stored, fields)?)
            }
            (Kind::List, ids @ [_], Arrow::List(element) | Arrow::FixedSizeList(element, _)) => {
                self.items(ids, &Fields::from([element.clone()]), &mut streams)?
            }
            (Kind::Map, ids @ [_, _], Arrow::Map(entries, _)) => match entries.data_type() {
                Arrow::Struct(pair) => self.items(ids, pair, &mut streams)?,
                other => return Err(Error::internal(format_args!("{other} as map entries"))),
            },
            (kind, ..) => self.scalars(id, kind, &decoded, &mut streams)?,
        };
        let text_limit = (stored.maximum_length)
            .filter(|_| matches!(stored.kind(), Kind::Char | Kind::Varchar))
            .map(|length| (length as usize, stored.kind() == Kind::Char));
        Ok(Column { arrow: arrow.clone(), decoded, presence, values, text_limit })
    }

    fn items(&self, ids: &[u32], wanted: &Fields, streams: &mut Streams<'_>) -> Result<Values> {
        let parts = ids.iter().zip(wanted).map(|(id, part)| self.column(*id, part.data_type()));
        let parts = parts.collect::<Result<_>>()?;
        Ok(Values::Items { lengths: streams.integers(Length, false)?, parts })
    }

    #[inline(never)]
    fn scalars(
        &self,
        id: u32,
        kind: Kind,
        arrow: &Arrow,
        from: &mut Streams<'_>,
    ) -> Result<Values> {
        Ok(match (kind, arrow) {
            (Kind::Boolean, _) => Values::Boolean(from.bits(Data)?),
            (Kind::Byte, _) => Values::Integer(from.runs(Data, Encoding::Bytes)?),
            (Kind::Short | Kind::Int | Kind::Long | Kind::Date, _) => {
                Values::Integer(from.integers(Data, true)?)
            }
            (Kind::Float, _) => Values::Float(from.bytes(Data)?),
            (Kind::Double, _) => Values::Double(from.bytes(Data)?),
            (Kind::Decimal, &Arrow::Decimal128(_, scale)) => {
                let unscaled = from.bytes(Data)?;
                Values::Decimal { unscaled, scales: from.integers(Secondary, true)?, scale }
            }
            (Kind::Timestamp | Kind::TimestampInstant, Arrow::Timestamp(unit, zone)) => {
                let is_shifted = zone.is_none() || self.legacy_local_zone;
                let (epoch_zone, wall_zone) = match kind {
                    Kind::Timestamp => (self.stripe.writer_zone()?, self.stripe.writer_zone()?),
                    _ => (Zone::Utc, Zone::Machine),
                };
                let (seconds, nanos) =
                    (from.integers(Data, true)?, from.integers(Secondary, false)?);
                let wall_zone = if is_shifted { wall_zone } else { Zone::Utc };
                let decoder = Timestamps::new(seconds, nanos, *unit, epoch_zone, wall_zone);
                Values::Timestamp(Box::new(decoder))
            }
            (Kind::String | Kind::Varchar | Kind::Char | Kind::Binary, _) => {
                match from.encoding.kind() {
                    EncodingKind::Direct | EncodingKind::DirectV2 => Values::Bytes {
                        data: from.bytes(Data)?,
                        lengths: from.integers(Length, false)?,
                    },
                    EncodingKind::Dictionary | EncodingKind::DictionaryV2 => {
                        let mut whole = self.stripe.column(id, None)?;
                        let (mut data, mut lengths) =
                            (whole.bytes(DictionaryData)?, whole.integers(Length, false)?);
                        let count = from.encoding.dictionary_size() as usize;
                        let mut memory = self.allowance.pages();
                        memory.grow(count * size_of::<i32>())?;
                        let entries =
                            byte_values(arrow, &mut data, &mut lengths, count, &mut memory)?;
                        Values::Dictionary {
                            entries,
                            ids: from.integers(Data, false)?,
                            _memory: memory,
                        }
                    }
                }
            }
            (Kind::Union, _) => return Err(Error::unsupported("ORC's UNION type")),
            _ => return Err(mismatch(format_args!("ORC's {kind:?}"), arrow)),
        })
    }
}

/// The wanted type where the decoder can give it, and otherwise the stored one.
fn decoded_type(stored: &Type, wanted: &Arrow) -> Arrow {
    match (stored.kind(), wanted) {
        (Kind::Byte | Kind::Short | Kind::Int | Kind::Long, _) if wanted.is_integer() => {
            wanted.clone()
        }
        (Kind::Decimal, Arrow::Decimal128(..))
        | (Kind::Timestamp | Kind::TimestampInstant, Arrow::Timestamp(..))
        | (Kind::String | Kind::Binary, Arrow::Binary | Arrow::LargeBinary)
        | (Kind::List | Kind::Map | Kind::Struct | Kind::Union, _) => wanted.clone(),
        (Kind::Boolean, _) => Arrow::Boolean,
        (Kind::Byte | Kind::Short, _) => Arrow::Int16,
        (Kind::Int, _) => Arrow::Int32,
        (Kind::Long, _) => Arrow::Int64,
        (Kind::Float, _) => Arrow::Float32,
        (Kind::Double, _) => Arrow::Float64,
        (Kind::Date, _) => Arrow::Date32,
        // Hive 0.11 states no scale, and keeps up to 18 digits after the point.
        (Kind::Decimal, _) => Arrow::Decimal128(38, stored.scale.unwrap_or(18).min(38) as i8),
        (Kind::Timestamp | Kind::TimestampInstant, _) => {
            Arrow::Timestamp(TimeUnit::Nanosecond, None)
        }
        (Kind::String | Kind::Varchar | Kind::Char, _) => Arrow::Utf8,
        (Kind::Binary, _) => Arrow::Binary,
    }
}

impl Column {
    pub(super) fn read(&mut self, rows: usize, memory: &mut Charge) -> Result<ArrayRef> {
        memory.grow(rows * self.arrow.primitive_width().unwrap_or(size_of::<i32>()))?;
        let nulls = self.presence.as_mut().map(|bits| bits.read(rows).map(NullBuffer::new));
        let nulls = nulls.transpose()?;
        let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        let values: ArrayRef = match &mut self.values {
            Values::Items { lengths, parts } => {
                let offsets = Offsets::from_lengths(&lengths.read(count)?)?;
                let items = read_all(parts, offsets.end(), memory)?;
                offsets.of_items(&self.arrow, items)?
            }
            Values::Struct(fields) => {
                Arc::new(assemble::rows(&self.arrow, read_all(fields, count, memory)?, count)?)
            }
            scalars => scalars.read_scalars(&self.decoded, count, memory)?,
        };
        let values = match self.text_limit {
            Some((length, is_char)) => text::fit(values, length, is_char),
            None => values,
        };
        assemble::spread(convert_with_text(values, &self.arrow)?, nulls)
    }
}

fn read_all(columns: &mut [Column], rows: usize, memory: &mut Charge) -> Result<Vec<ArrayRef>> {
    columns.iter_mut().map(|column| column.read(rows, memory)).collect()
}

impl Values {
    #[inline(never)]
    fn read_scalars(
        &mut self,
        arrow: &Arrow,
        count: usize,
        memory: &mut Charge,
    ) -> Result<ArrayRef> {
        match self {
            Self::Boolean(bits) => Ok(Arc::new(BooleanArray::new(bits.read(count)?, None))),
            Self::Integer(values) => assemble::integers(arrow, values.read(count)?),
            Self::Float(data) => {
                let bytes = data.bytes(count * 4)?;
                let values = bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value));
                assemble::primitives(arrow, values.collect())
            }
            Self::Double(data) => {
                let bytes = data.bytes(count * 8)?;
                let values = bytes.as_chunks().0.iter().map(|value| f64::from_le_bytes(*value));
                assemble::primitives(arrow, values.collect())
            }
            Self::Decimal { unscaled, scales, scale } => {
                let value = |stored_scale: i64| {
                    let zigzag: u128 = read_varint(|| unscaled.byte())?;
                    let value = (zigzag >> 1) as i128 ^ -((zigzag & 1) as i128);
                    assemble::rescale(value, stored_scale, *scale)
                };
                let values = scales.read(count)?.into_iter().map(value);
                assemble::decimals(arrow, values.collect::<Result<_>>()?)
            }
            Self::Timestamp(values) => assemble::primitives(arrow, values.read(count)?),
            Self::Bytes { data, lengths } => byte_values(arrow, data, lengths, count, memory),
            Self::Dictionary { entries, ids, .. } => {
                let ids = ids.read(count)?;
                if ids.iter().any(|id| *id as usize >= entries.len()) {
                    return Err(Error::corrupt("an ORC dictionary lacks an entry"));
                }
                memory.grow(match ByteValues::of(entries) {
                    Some(entries) => ids.iter().map(|id| entries.get(*id as usize).len()).sum(),
                    None => ids
                        .iter()
                        .map(|id| spanned_bytes(entries, *id as usize..*id as usize + 1))
                        .sum(),
                })?;
                Ok(take(entries, &Int64Array::from(ids), None)?)
            }
            Self::Missing | Self::Items { .. } | Self::Struct(_) => {
                // Inside a list, no stored bytes vouch for this count.
                allocatable(count as u64 * size_of::<i128>() as u64)?;
                Ok(new_null_array(arrow, count))
            }
        }
    }
}

fn byte_values(
    arrow: &Arrow,
    data: &mut Stream,
    lengths: &mut Integers,
    count: usize,
    memory: &mut Charge,
) -> Result<ArrayRef> {
    let offsets = Offsets::from_lengths(&lengths.read(count)?)?;
    memory.grow(offsets.end())?;
    let data = data.bytes(offsets.end())?;
    offsets.of_bytes(arrow, data)
}
