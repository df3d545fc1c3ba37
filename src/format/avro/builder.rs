//! Decodes Avro values straight into the buffers of Arrow arrays.

use std::mem::take;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, BooleanBufferBuilder, NullBufferBuilder, new_null_array,
};
use arrow::datatypes::{DataType as Arrow, Fields, TimeUnit};

use super::{Decoder, Field, Kind, Schema};
use crate::error::{Error, Result, ResultExt};
use crate::format::assemble::{self, Offsets};
use crate::types::decimal_from_bytes;

pub(super) struct Builder {
    arrow: Arrow,
    /// For a union: whether each branch is the one with a value.
    branches: Option<Vec<bool>>,
    nulls: NullBufferBuilder,
    values: Values,
}

enum Values {
    Boolean(BooleanBufferBuilder),
    Integer(Vec<i64>),
    /// Stored so many to the second, which is not the wanted unit.
    Timestamp {
        values: Vec<i64>,
        per_second: i64,
        unit: TimeUnit,
    },
    Float(Vec<f32>),
    Double(Vec<f64>),
    Decimal {
        values: Vec<i128>,
        width: Option<usize>,
        stored_scale: i64,
        scale: i8,
    },
    Bytes {
        offsets: Offsets,
        data: Vec<u8>,
        width: Option<usize>,
    },
    /// Each item is an element, or a key and a value.
    Items {
        offsets: Offsets,
        parts: Vec<Builder>,
    },
    Record(Record),
}

pub(super) struct Record {
    /// One for each stored field.
    steps: Vec<Step>,
    wanted: Fields,
    count: usize,
}

enum Step {
    /// Into the wanted field at this position.
    Read(usize, Builder),
    Skip(Schema),
}

impl Record {
    pub(super) fn new(stored: &[Field], wanted: Fields) -> Result<Self> {
        let step = |Field { name, schema }: &Field| {
            let Some((position, field)) = wanted.find(name) else {
                return Ok(Step::Skip(schema.clone()));
            };
            let builder = Builder::new(schema, field.data_type());
            Ok(Step::Read(position, builder.context(|| format!("column '{name}'"))?))
        };
        Ok(Self { steps: stored.iter().map(step).collect::<Result<_>>()?, wanted, count: 0 })
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    pub(super) fn read(&mut self, input: &mut Decoder<'_>) -> Result<()> {
        self.count += 1;
        self.steps.iter_mut().try_for_each(|step| match step {
            Step::Read(_, builder) => builder.read(input),
            Step::Skip(schema) => input.skip(schema),
        })
    }

    /// The wanted columns of what was read since the last call.
    pub(super) fn finish(&mut self) -> Result<Vec<ArrayRef>> {
        let count = take(&mut self.count);
        let mut columns = vec![None; self.wanted.len()];
        for step in &mut self.steps {
            if let Step::Read(position, builder) = step {
                let name = || format!("column '{}'", self.wanted[*position].name());
                columns[*position] = Some(builder.finish().context(name)?);
            }
        }
        let columns = columns.into_iter().zip(&self.wanted);
        let nulls = |arrow| new_null_array(arrow, count);
        Ok(columns.map(|(read, field)| read.unwrap_or_else(|| nulls(field.data_type()))).collect())
    }
}

impl Builder {
    fn new(schema: &Schema, arrow: &Arrow) -> Result<Self> {
        let branches = match &schema.kind {
            Kind::Union(all) => Some(all.iter().map(|branch| branch.kind != Kind::Null).collect()),
            _ => None,
        };
        let values = Values::new(schema.non_null(), arrow)?;
        Ok(Self { arrow: arrow.clone(), branches, nulls: NullBufferBuilder::new(0), values })
    }

    fn read(&mut self, input: &mut Decoder<'_>) -> Result<()> {
        if let Some(branches) = &self.branches {
            let present = *input.branch(branches)?;
            self.nulls.append(present);
            if !present {
                return Ok(());
            }
        }
        match &mut self.values {
            Values::Boolean(values) => values.append(fixed(input)? != [0]),
            Values::Integer(values) => values.push(input.long()?),
            Values::Timestamp { values, per_second, unit } => {
                let count = input.long()?;
                let nanos = count.rem_euclid(*per_second) * (1_000_000_000 / *per_second);
                values.push(assemble::timestamp_in(*unit, count.div_euclid(*per_second), nanos)?);
            }
            Values::Float(values) => values.push(f32::from_le_bytes(fixed(input)?)),
            Values::Double(values) => values.push(f64::from_le_bytes(fixed(input)?)),
            Values::Decimal { values, width, stored_scale, scale } => {
                let unscaled = decimal_from_bytes(bytes(input, *width)?);
                let unscaled = unscaled.ok_or_else(|| Error::corrupt("a decimal is too wide"))?;
                values.push(assemble::rescale(unscaled, *stored_scale, *scale)?);
            }
            Values::Bytes { offsets, data, width } => {
                let value = bytes(input, *width)?;
                offsets.push(value.len())?;
                data.extend_from_slice(value);
            }
            Values::Items { offsets, parts } => {
                let mut count = 0;
                input.each_item(|input| {
                    count += 1;
                    parts.iter_mut().try_for_each(|part| part.read(input))
                })?;
                offsets.push(count)?;
            }
            Values::Record(record) => record.read(input)?,
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<ArrayRef> {
        let arrow = &self.arrow;
        let values: ArrayRef = match &mut self.values {
            Values::Boolean(values) => Arc::new(BooleanArray::new(values.finish(), None)),
            Values::Integer(values) | Values::Timestamp { values, .. } => {
                assemble::integers(arrow, take(values))?
            }
            Values::Float(values) => assemble::primitives(arrow, take(values))?,
            Values::Double(values) => assemble::primitives(arrow, take(values))?,
            Values::Decimal { values, .. } => assemble::primitives(arrow, take(values))?,
            Values::Bytes { offsets, data, .. } => take(offsets).of_bytes(arrow, take(data))?,
            Values::Items { offsets, parts } => {
                let items = parts.iter_mut().map(Self::finish).collect::<Result<_>>()?;
                take(offsets).of_items(arrow, items)?
            }
            Values::Record(record) => {
                let count = record.len();
                Arc::new(assemble::rows(arrow, record.finish()?, count)?)
            }
        };
        assemble::spread(values, self.nulls.finish())
    }
}

impl Values {
    fn new(schema: &Schema, arrow: &Arrow) -> Result<Self> {
        let mismatch = || Error::corrupt(format_args!("its Avro type cannot be read as {arrow}"));
        let logical = schema.logical.as_ref();
        let width = if let Kind::Fixed(width) = schema.kind { Some(width) } else { None };
        let items = |parts| Self::Items { offsets: Offsets::default(), parts };
        Ok(match (&schema.kind, arrow) {
            (Kind::Boolean, Arrow::Boolean) => Self::Boolean(BooleanBufferBuilder::new(0)),
            (Kind::Long, &Arrow::Timestamp(unit, _)) => {
                let stored = logical.and_then(|logical| logical.name.rsplit('-').next());
                let (stored, per_second) = match stored {
                    Some("millis") => (TimeUnit::Millisecond, 1_000),
                    Some("micros") => (TimeUnit::Microsecond, 1_000_000),
                    Some("nanos") => (TimeUnit::Nanosecond, 1_000_000_000),
                    _ => return Err(mismatch()),
                };
                match stored == unit {
                    true => Self::Integer(Vec::new()),
                    false => Self::Timestamp { values: Vec::new(), per_second, unit },
                }
            }
            (Kind::Int, Arrow::Date32 | Arrow::Time32(_)) => Self::Integer(Vec::new()),
            (Kind::Int | Kind::Long, _) if arrow.is_integer() => Self::Integer(Vec::new()),
            (Kind::Float, Arrow::Float32) => Self::Float(Vec::new()),
            (Kind::Double, Arrow::Float64) => Self::Double(Vec::new()),
            (Kind::Bytes | Kind::Fixed(_), &Arrow::Decimal128(_, scale)) => {
                let stored_scale = logical.ok_or_else(mismatch)?.scale as i64;
                Self::Decimal { values: Vec::new(), width, stored_scale, scale }
            }
            (
                Kind::Bytes | Kind::String | Kind::Fixed(_),
                Arrow::Utf8 | Arrow::Binary | Arrow::LargeBinary,
            ) => Self::Bytes { offsets: Offsets::default(), data: Vec::new(), width },
            (Kind::Array(item), Arrow::List(element) | Arrow::FixedSizeList(element, _)) => {
                items(vec![Builder::new(item, element.data_type())?])
            }
            (Kind::Map(_) | Kind::Array(_), Arrow::Map(entries, _)) => {
                let (Arrow::Struct(wanted), Some(stored)) = (entries.data_type(), pair(schema))
                else {
                    return Err(mismatch());
                };
                let parts = stored.iter().zip(wanted);
                let parts = parts.map(|(part, field)| Builder::new(part, field.data_type()));
                items(parts.collect::<Result<_>>()?)
            }
            (Kind::Record(stored), Arrow::Struct(wanted)) => {
                Self::Record(Record::new(stored, wanted.clone())?)
            }
            _ => return Err(mismatch()),
        })
    }
}

/// The key and value of a map. Java stores one whose keys are not text as an array of pairs.
fn pair(map: &Schema) -> Option<[Schema; 2]> {
    match &map.kind {
        Kind::Map(value) => Some([Schema { kind: Kind::String, logical: None }, (**value).clone()]),
        Kind::Array(item) => match &item.kind {
            Kind::Record(fields) if fields.len() == 2 => {
                Some([0, 1].map(|index| fields[index].schema.clone()))
            }
            _ => None,
        },
        _ => None,
    }
}

fn fixed<const N: usize>(input: &mut Decoder<'_>) -> Result<[u8; N]> {
    let mut value = [0; N];
    value.copy_from_slice(input.fixed(N)?);
    Ok(value)
}

fn bytes<'a>(input: &mut Decoder<'a>, width: Option<usize>) -> Result<&'a [u8]> {
    match width {
        Some(width) => input.fixed(width),
        None => input.bytes(),
    }
}
