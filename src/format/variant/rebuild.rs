//! Puts shredded VARIANT values back together.
//!
//! A row keeps its stored names, so the parts that were not shredded are copied as they are.

use std::sync::Arc;

use ahash::AHashMap;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, FixedSizeBinaryArray, StructArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::{DataType as Arrow, TimeUnit};

use super::build::{self, Member};
use super::{METADATA, TYPED_VALUE, VALUE, basic, malformed, primitive};
use crate::error::{Error, Result};
use crate::format::arrays::{ByteValues, ListItems, widened_integers};
use crate::format::assemble::{self, Offsets};
use crate::format::conversion::UUID;
use crate::types::variant::{self, Value, Variant};
use crate::types::{TypeKind, nanos_per, native_values};

/// Gives VARIANT's Arrow form for a stored group, whose columns have their logical types.
pub(crate) fn rebuild(group: &StructArray) -> Result<ArrayRef> {
    let metadata = group.column_by_name(METADATA).ok_or_else(malformed)?;
    let columns = match (group.column_by_name(VALUE), group.column_by_name(TYPED_VALUE)) {
        (Some(value), None) => vec![metadata.clone(), value.clone()],
        _ => rebuild_rows(group, metadata.as_binary_opt().ok_or_else(malformed)?)?,
    };
    let rebuilt = assemble::rows(&TypeKind::Variant.to_arrow(), columns, group.len());
    let (fields, columns, _) = rebuilt.map_err(|_| malformed())?.into_parts();
    Ok(Arc::new(StructArray::try_new(fields, columns, group.nulls().cloned())?))
}

fn rebuild_rows(group: &StructArray, stored_metadata: &BinaryArray) -> Result<Vec<ArrayRef>> {
    let root = Node::new(group)?;
    let (mut builder, mut value_ends) = (Builder::default(), Offsets::default());
    let (mut metadata, mut metadata_ends) = (Vec::new(), Offsets::default());
    for row in 0..group.len() {
        if group.is_valid(row) {
            builder.names.load(stored_metadata.value(row))?;
            builder.put(&root, row)?;
            builder.names.store(&mut metadata);
        }
        value_ends.push(builder.output.len() - value_ends.end())?;
        metadata_ends.push(metadata.len() - metadata_ends.end())?;
    }
    let metadata = metadata_ends.of_bytes(&Arrow::Binary, metadata)?;
    Ok(vec![metadata, value_ends.of_bytes(&Arrow::Binary, builder.output)?])
}

/// A group of `value` and `typed_value`, of which either may be missing.
struct Node<'a> {
    nulls: Option<&'a NullBuffer>,
    value: Option<&'a BinaryArray>,
    typed: Option<(Option<&'a NullBuffer>, Typed<'a>)>,
}

enum Typed<'a> {
    Boolean(&'a BooleanArray),
    Integer(ScalarBuffer<i64>),
    /// The low bytes of a number, with the primitive type and their count.
    Fixed(ScalarBuffer<i64>, u8, usize),
    Decimal(ScalarBuffer<i128>, u8),
    Bytes(ByteValues<'a>, u8),
    Uuid(&'a FixedSizeBinaryArray),
    Array(ListItems<'a>, Box<Node<'a>>),
    Object(Vec<(&'a [u8], Node<'a>)>),
}

impl<'a> Node<'a> {
    fn new(group: &'a dyn Array) -> Result<Self> {
        let group = group.as_struct_opt().ok_or_else(malformed)?;
        let value =
            group.column_by_name(VALUE).map(|value| value.as_binary_opt().ok_or_else(malformed));
        let typed = (group.column_by_name(TYPED_VALUE))
            .map(|typed| Typed::new(typed.as_ref()).map(|values| (typed.nulls(), values)));
        Ok(Self { nulls: group.nulls(), value: value.transpose()?, typed: typed.transpose()? })
    }

    fn parts(&self, row: usize) -> (Option<&Typed<'a>>, Option<&'a [u8]>) {
        let is_valid = |nulls: Option<&NullBuffer>| nulls.is_none_or(|nulls| nulls.is_valid(row));
        if !is_valid(self.nulls) {
            return (None, None);
        }
        let typed = self.typed.as_ref().filter(|(nulls, _)| is_valid(*nulls));
        let value = self.value.filter(|values| values.is_valid(row));
        (typed.map(|(_, typed)| typed), value.map(|values| values.value(row)))
    }
}

impl<'a> Typed<'a> {
    fn new(array: &'a dyn Array) -> Result<Self> {
        let fixed = |kind, width| Self::Fixed(widened_integers(array), kind, width);
        let bytes = |kind| ByteValues::of(array).map(|values| Self::Bytes(values, kind));
        let typed = match array.data_type() {
            Arrow::Boolean => Some(Self::Boolean(array.as_boolean())),
            other if *other == UUID => Some(Self::Uuid(array.as_fixed_size_binary())),
            other if other.is_signed_integer() => Some(Self::Integer(widened_integers(array))),
            Arrow::Float32 => Some(fixed(primitive::FLOAT, 4)),
            Arrow::Float64 => Some(fixed(primitive::DOUBLE, 8)),
            Arrow::Date32 => Some(fixed(primitive::DATE, 4)),
            Arrow::Time64(TimeUnit::Microsecond) => Some(fixed(primitive::TIME, 8)),
            Arrow::Timestamp(TimeUnit::Nanosecond, None) => {
                Some(fixed(primitive::TIMESTAMP_NANOS, 8))
            }
            Arrow::Timestamp(TimeUnit::Nanosecond, Some(_)) => {
                Some(fixed(primitive::TIMESTAMP_LTZ_NANOS, 8))
            }
            Arrow::Timestamp(unit @ (TimeUnit::Millisecond | TimeUnit::Microsecond), zone) => {
                let to_micros = |count: &i64| count.saturating_mul(nanos_per(*unit) / 1000);
                let micros = native_values::<i64>(array).iter().map(to_micros).collect();
                let kind =
                    if zone.is_some() { primitive::TIMESTAMP_LTZ } else { primitive::TIMESTAMP };
                Some(Self::Fixed(micros, kind, 8))
            }
            Arrow::Decimal128(_, scale) => Some(Self::Decimal(native_values(array), *scale as u8)),
            Arrow::Utf8 => bytes(primitive::STRING),
            Arrow::Binary => bytes(primitive::BINARY),
            Arrow::List(_) => {
                let list = ListItems::of(array).ok_or_else(malformed)?;
                let element = Box::new(Node::new(list.items)?);
                Some(Self::Array(list, element))
            }
            Arrow::Struct(fields) => {
                let fields = fields.iter().zip(array.as_struct().columns());
                let nodes =
                    fields.map(|(field, group)| Ok((field.name().as_bytes(), Node::new(group)?)));
                Some(Self::Object(nodes.collect::<Result<_>>()?))
            }
            _ => None,
        };
        let unknown =
            || Error::unsupported(format_args!("VARIANT shredded as {}", array.data_type()));
        typed.ok_or_else(unknown)
    }
}

/// The names of the current row. Neighbouring rows often have the same.
#[derive(Default)]
struct Names<'a> {
    /// `None` once a name has been added.
    stored: Option<&'a [u8]>,
    by_id: Vec<&'a [u8]>,
    ids: AHashMap<&'a [u8], usize>,
}

impl<'a> Names<'a> {
    fn load(&mut self, metadata: &'a [u8]) -> Result<()> {
        if self.stored.replace(metadata) == Some(metadata) {
            return Ok(());
        }
        self.by_id.clear();
        let names = variant::Names::open(metadata)?;
        (0..names.len()).try_for_each(|id| names.get(id).map(|name| self.by_id.push(name)))?;
        self.ids.clear();
        self.ids.extend(self.by_id.iter().copied().zip(0..));
        Ok(())
    }

    /// Writers should list shredded names too, but Java's reader does not insist.
    fn id_of(&mut self, name: &'a [u8]) -> usize {
        *self.ids.entry(name).or_insert_with(|| {
            self.stored = None;
            self.by_id.push(name);
            self.by_id.len() - 1
        })
    }

    fn store(&self, output: &mut Vec<u8>) {
        match self.stored {
            Some(stored) => output.extend_from_slice(stored),
            None => build::put_metadata(output, &self.by_id),
        }
    }
}

#[derive(Default)]
struct Builder<'a> {
    output: Vec<u8>,
    names: Names<'a>,
    /// Of all the containers that are open.
    members: Vec<Member>,
}

impl<'a> Builder<'a> {
    fn put(&mut self, node: &Node<'a>, row: usize) -> Result<()> {
        let output = &mut self.output;
        match node.parts(row) {
            (None, None) => build::put_primitive(output, primitive::NULL, &[]),
            (None, Some([])) => return Err(malformed()),
            (None, Some(value)) => output.extend_from_slice(value),
            (Some(Typed::Boolean(values)), _) => {
                let kind = if values.value(row) { primitive::TRUE } else { primitive::FALSE };
                build::put_primitive(output, kind, &[]);
            }
            (Some(Typed::Integer(values)), _) => build::put_integer(output, values[row]),
            (Some(Typed::Fixed(values, kind, width)), _) => {
                build::put_primitive(output, *kind, &values[row].to_le_bytes()[..*width]);
            }
            (Some(Typed::Decimal(values, scale)), _) => {
                build::put_decimal(output, values[row], *scale)
            }
            (Some(Typed::Bytes(values, kind)), _) => {
                build::put_bytes(output, *kind, values.get(row))
            }
            (Some(Typed::Uuid(values)), _) => {
                build::put_primitive(output, primitive::UUID, values.value(row))
            }
            (Some(Typed::Array(list, element)), _) => {
                let (start, first) = (output.len(), self.members.len());
                for item in list.span(row..row + 1) {
                    self.members.push(Member { name_id: 0, offset: self.output.len() - start });
                    self.put(element, item)?;
                }
                build::close_container(
                    &mut self.output,
                    start,
                    basic::ARRAY,
                    &self.members[first..],
                );
                self.members.truncate(first);
            }
            (Some(Typed::Object(fields)), others) => self.put_object(fields, others, row)?,
        }
        Ok(())
    }

    /// `others` is an object of the fields that were not shredded.
    fn put_object(
        &mut self,
        fields: &[(&'a [u8], Node<'a>)],
        others: Option<&[u8]>,
        row: usize,
    ) -> Result<()> {
        let (start, first) = (self.output.len(), self.members.len());
        if let Some(others) = others {
            let Value::Object(others) = (Variant { metadata: &[], value: others }).decode()? else {
                return Err(malformed());
            };
            self.output.extend_from_slice(others.data);
            let member = |at| Member { name_id: others.name_id(at), offset: others.offset(at) };
            self.members.extend((0..others.len()).map(member));
            let is_astray = |member: &Member| {
                member.name_id >= self.names.by_id.len() || member.offset >= others.data.len()
            };
            if self.members[first..].iter().any(is_astray) {
                return Err(malformed());
            }
        }
        for (name, field) in fields {
            if !matches!(field.parts(row), (None, None)) {
                let name_id = self.names.id_of(name);
                self.members.push(Member { name_id, offset: self.output.len() - start });
                self.put(field, row)?;
            }
        }
        let (members, names) = (&mut self.members[first..], &self.names.by_id);
        members.sort_unstable_by_key(|member| names[member.name_id]);
        if members.windows(2).any(|pair| names[pair[0].name_id] == names[pair[1].name_id]) {
            return Err(malformed());
        }
        build::close_container(&mut self.output, start, basic::OBJECT, members);
        self.members.truncate(first);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::{Decimal128Array, Int64Array, ListArray, StringArray};
    use arrow_buffer::OffsetBuffer;
    use arrow_schema::Field;

    use super::*;
    use crate::error::ErrorCode;

    /// The names `z` and `a`.
    const NAMES: &[u8] = &[1, 2, 0, 1, 2, b'z', b'a'];

    fn group(fields: Vec<(&str, ArrayRef)>) -> ArrayRef {
        Arc::new(StructArray::try_from(fields).unwrap())
    }

    fn typed(values: impl Array + 'static) -> ArrayRef {
        group(vec![(TYPED_VALUE, Arc::new(values))])
    }

    fn rebuilt(value: Option<&[u8]>, typed_value: ArrayRef) -> Result<[Vec<u8>; 2]> {
        let binary = |value| Arc::new(BinaryArray::from(vec![value])) as ArrayRef;
        let parts = [(METADATA, binary(Some(NAMES))), (VALUE, binary(value))];
        let row = rebuild(group([&parts[..], &[(TYPED_VALUE, typed_value)]].concat()).as_struct())?;
        Ok([0, 1].map(|part| row.as_struct().column(part).as_binary::<i32>().value(0).to_vec()))
    }

    #[test]
    fn shredded_and_other_fields_join_in_the_order_of_their_names() {
        let z_is_true = [2, 1, 0, 0, 1, 4];
        let fields = group(vec![
            ("absent", typed(Int64Array::from(vec![None]))),
            ("m", typed(StringArray::from(vec!["hi"]))),
            ("a", typed(Int64Array::from(vec![-129]))),
        ]);
        let [metadata, value] = rebuilt(Some(&z_is_true), fields).unwrap();
        assert_eq!(metadata, [1, 3, 0, 1, 2, 3, b'z', b'a', b'm']);
        let (ids, offsets, data) = ([1, 2, 0], [4, 1, 0, 7], [4, 9, b'h', b'i', 16, 0x7f, 0xff]);
        assert_eq!(value, [&[2, 3][..], &ids, &offsets, &data].concat());
    }

    #[test]
    fn an_element_without_either_part_is_a_variant_null() {
        let decimals = Decimal128Array::from(vec![Some(150), None]).with_precision_and_scale(20, 2);
        let items = typed(decimals.unwrap());
        let element = Arc::new(Field::new("element", items.data_type().clone(), true));
        let list = ListArray::new(element, OffsetBuffer::from_lengths([2]), items, None);
        let [metadata, value] = rebuilt(None, Arc::new(list)).unwrap();
        assert_eq!(metadata, NAMES);
        assert_eq!(value, [3, 2, 0, 6, 7, 32, 2, 150, 0, 0, 0, 0]);
    }

    #[test]
    fn other_fields_must_be_an_object_with_names_of_its_own() {
        let (no_object, repeats_a, unknown_name) = ([4], [2, 1, 1, 0, 1, 4], [2, 1, 9, 0, 1, 4]);
        for others in [&no_object[..], &repeats_a, &unknown_name, &repeats_a[..4]] {
            let fields = group(vec![("a", typed(Int64Array::from(vec![1])))]);
            assert_eq!(rebuilt(Some(others), fields).unwrap_err().code(), ErrorCode::Corrupt);
        }
    }
}
