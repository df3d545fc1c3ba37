//! Decodes Avro values straight into the buffers of Arrow arrays.

use std::mem::take;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, new_null_array};
use arrow_buffer::{BooleanBufferBuilder, NullBufferBuilder};
use arrow_schema::{DataType as Arrow, Fields, TimeUnit};

use super::{Decoder, Field, Kind, Schema};
use crate::error::{Error, Result, ResultExt};
use crate::format::NameMatch;
use crate::format::assemble::{self, Offsets};
use crate::format::conversion::{UUID, convert, mismatch};
use crate::types::decimal_from_bytes;

pub(super) struct Builder {
    arrow: Arrow,
    /// What `values` gives, which is then converted.
    decoded: Arrow,
    /// For a union: whether each branch is the one with a value.
    branches: Option<Vec<bool>>,
    nulls: NullBufferBuilder,
    values: Values,
}

enum Values {
    Boolean(BooleanBufferBuilder),
    Integer(Vec<i64>),
    /// So many of them.
    Null(usize),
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
    Enum {
        offsets: Offsets,
        data: Vec<u8>,
        symbols: Vec<String>,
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
    pub(super) fn new(stored: &[Field], wanted: Fields, names: NameMatch) -> Result<Self> {
        let wanted_names = wanted.iter().map(|field| field.name().as_str());
        let places = names.places(wanted_names, stored.iter().map(|field| &*field.name))?;
        let mut steps: Vec<_> =
            stored.iter().map(|field| Step::Skip(field.schema.clone())).collect();
        for (position, place) in places.into_iter().enumerate() {
            let Some(place) = place else { continue };
            let Field { name, schema } = &stored[place];
            let builder = Builder::new(schema, wanted[position].data_type(), names);
            steps[place] = Step::Read(position, builder.context(|| format!("column '{name}'"))?);
        }
        Ok(Self { steps, wanted, count: 0 })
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
    fn new(schema: &Schema, arrow: &Arrow, names: NameMatch) -> Result<Self> {
        let branches = match &schema.kind {
            Kind::Union(all) => Some(all.iter().map(|branch| branch.kind != Kind::Null).collect()),
            _ => None,
        };
        let decoded = decoded_type(schema.non_null(), arrow);
        let values = Values::new(schema.non_null(), &decoded, names)?;
        Ok(Self {
            arrow: arrow.clone(),
            decoded,
            branches,
            nulls: NullBufferBuilder::new(0),
            values,
        })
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
            Values::Null(count) => *count += 1,
            Values::Enum { offsets, data, symbols } => {
                let symbol = symbols.get(input.long()? as usize);
                let symbol = symbol.ok_or_else(|| Error::corrupt("an Avro enum lacks a symbol"))?;
                offsets.push(symbol.len())?;
                data.extend_from_slice(symbol.as_bytes());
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
        let arrow = &self.decoded;
        let values: ArrayRef = match &mut self.values {
            Values::Boolean(values) => Arc::new(BooleanArray::new(values.finish(), None)),
            Values::Integer(values) => assemble::integers(arrow, take(values))?,
            Values::Null(count) => new_null_array(arrow, take(count)),
            Values::Float(values) => assemble::primitives(arrow, take(values))?,
            Values::Double(values) => assemble::primitives(arrow, take(values))?,
            Values::Decimal { values, .. } => assemble::decimals(arrow, take(values))?,
            Values::Bytes { offsets, data, .. } | Values::Enum { offsets, data, .. } => {
                take(offsets).of_bytes(arrow, take(data))?
            }
            Values::Items { offsets, parts } => {
                let items = parts.iter_mut().map(Self::finish).collect::<Result<_>>()?;
                take(offsets).of_items(arrow, items)?
            }
            Values::Record(record) => {
                let count = record.len();
                Arc::new(assemble::rows(arrow, record.finish()?, count)?)
            }
        };
        assemble::spread(convert(values, &self.arrow)?, self.nulls.finish())
    }
}

impl Values {
    fn new(schema: &Schema, arrow: &Arrow, names: NameMatch) -> Result<Self> {
        let mismatch = || mismatch("its Avro type's", arrow);
        let logical = schema.logical.as_ref();
        let width = if let Kind::Fixed(width) = schema.kind { Some(width) } else { None };
        let items = |parts| Self::Items { offsets: Offsets::default(), parts };
        Ok(match (&schema.kind, arrow) {
            (Kind::Null, _) => Self::Null(0),
            (Kind::Union(all), _) if all.iter().all(|branch| branch.kind == Kind::Null) => {
                Self::Null(0)
            }
            (Kind::Union(_), _) => {
                return Err(Error::unsupported("an Avro union of several types"));
            }
            (Kind::Boolean, _) => Self::Boolean(BooleanBufferBuilder::new(0)),
            (Kind::Int | Kind::Long, _) => Self::Integer(Vec::new()),
            (Kind::Float, _) => Self::Float(Vec::new()),
            (Kind::Double, _) => Self::Double(Vec::new()),
            (Kind::Enum(symbols), _) => Self::Enum {
                offsets: Offsets::default(),
                data: Vec::new(),
                symbols: symbols.clone(),
            },
            (Kind::Bytes | Kind::Fixed(_), &Arrow::Decimal128(_, scale)) => {
                let stored_scale = logical.ok_or_else(mismatch)?.scale as i64;
                Self::Decimal { values: Vec::new(), width, stored_scale, scale }
            }
            (Kind::Bytes | Kind::String | Kind::Fixed(_), _) => {
                Self::Bytes { offsets: Offsets::default(), data: Vec::new(), width }
            }
            (Kind::Array(item), Arrow::List(element) | Arrow::FixedSizeList(element, _)) => {
                items(vec![Builder::new(item, element.data_type(), names)?])
            }
            (Kind::Map(_) | Kind::Array(_), Arrow::Map(entries, _)) => {
                let (Arrow::Struct(wanted), Some(stored)) = (entries.data_type(), pair(schema))
                else {
                    return Err(mismatch());
                };
                let parts = stored.iter().zip(wanted);
                let parts = parts.map(|(part, field)| Builder::new(part, field.data_type(), names));
                items(parts.collect::<Result<_>>()?)
            }
            (Kind::Record(stored), Arrow::Struct(wanted)) => {
                Self::Record(Record::new(stored, wanted.clone(), names)?)
            }
            _ => return Err(mismatch()),
        })
    }
}

/// The wanted type where the decoder can give it, and otherwise the stored one.
fn decoded_type(schema: &Schema, wanted: &Arrow) -> Arrow {
    use TimeUnit::{Microsecond, Millisecond, Nanosecond};
    let (logical, scale) = schema.logical.as_ref().map_or(("", 0), |it| (&*it.name, it.scale));
    // Java has the two families of timestamps the wrong way round, so they count the same.
    match (&schema.kind, logical.trim_start_matches("local-"), wanted) {
        (Kind::Boolean, ..) => Arrow::Boolean,
        (Kind::Int, "date", _) => Arrow::Date32,
        (Kind::Int, "time-millis", _) => Arrow::Time32(Millisecond),
        (Kind::Long, "time-micros", _) => Arrow::Time64(Microsecond),
        (Kind::Long, "timestamp-millis", _) => Arrow::Timestamp(Millisecond, None),
        (Kind::Long, "timestamp-micros", _) => Arrow::Timestamp(Microsecond, None),
        (Kind::Long, "timestamp-nanos", _) => Arrow::Timestamp(Nanosecond, None),
        (Kind::Int | Kind::Long, ..) if wanted.is_integer() => wanted.clone(),
        (Kind::Int, ..) => Arrow::Int32,
        (Kind::Long, ..) => Arrow::Int64,
        (Kind::Float, ..) => Arrow::Float32,
        (Kind::Double, ..) => Arrow::Float64,
        (Kind::Bytes | Kind::Fixed(_) | Kind::String, _, Arrow::Binary | Arrow::LargeBinary)
        | (Kind::Bytes | Kind::Fixed(_), "decimal", Arrow::Decimal128(..)) => wanted.clone(),
        (Kind::Bytes | Kind::Fixed(_), "decimal", _) => Arrow::Decimal128(38, scale.min(38) as i8),
        (Kind::Fixed(16), "uuid", _) => UUID,
        (Kind::Bytes | Kind::Fixed(_), ..) => Arrow::Binary,
        (Kind::String | Kind::Enum(_), ..) => Arrow::Utf8,
        _ => wanted.clone(),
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
