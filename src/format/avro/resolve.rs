//! Re-encodes records from the schema they were written with to the one a reader wants, matching
//! fields by name. The reader can then decode one fixed layout with straight-line code.

use super::binary::is_optional_long;
use super::{Decoder, Encode, Field, Kind, Schema};
use crate::error::{Error, Result};

pub(crate) struct Resolver(Step);

enum Step {
    /// Both sides encode these values alike.
    Copy(Vec<Value>),
    Skip(Schema),
    Emit(Vec<u8>),
    Fail(String),
    /// By the writer's union index.
    Branch(Vec<Step>),
    Array(Box<Step>),
    Sequence(Vec<Step>),
    /// The writer's fields, and steps that each start at the field in some position among them.
    Reorder(Vec<Schema>, Vec<(usize, Step)>),
}

/// A schema, with the kinds that manifests are full of told apart in one step.
enum Value {
    Long,
    Bytes,
    OptionalLong,
    OptionalLongs,
    /// A zero byte is a whole value of it, and most often that is all.
    MostlyEmpty(Schema),
    Other(Schema),
}

impl Value {
    fn of(schema: &Schema) -> Self {
        match &schema.kind {
            Kind::Int | Kind::Long => Self::Long,
            Kind::Bytes | Kind::String => Self::Bytes,
            Kind::Array(_) => Self::MostlyEmpty(schema.clone()),
            Kind::Union(_) if is_optional_long(schema) => Self::OptionalLong,
            Kind::Union(both) if both.len() == 2 && both[0].kind == Kind::Null => {
                match &both[1].kind {
                    Kind::Array(item) if is_optional_long(item) => Self::OptionalLongs,
                    _ => Self::MostlyEmpty(schema.clone()),
                }
            }
            _ => Self::Other(schema.clone()),
        }
    }

    fn skip_all<'a>(values: &[Self], mut input: Decoder<'a>) -> Result<Decoder<'a>> {
        for value in values {
            match value {
                Self::Long => _ = input.long()?,
                Self::Bytes => _ = input.bytes()?,
                Self::OptionalLong => _ = input.optional_long()?,
                Self::OptionalLongs => input.skip_null_counts()?,
                Self::MostlyEmpty(_) if matches!(input.rest(), [0, ..]) => _ = input.fixed(1)?,
                Self::MostlyEmpty(schema) | Self::Other(schema) => {
                    input.aside(|input| input.skip(schema))?;
                }
            }
        }
        Ok(input)
    }
}

impl Resolver {
    /// The unions of `wanted` must be `["null", T]`. Where the writer has no value, an optional
    /// field is null, and arrays, bytes and records of those are empty. Otherwise it is an error.
    pub(crate) fn new(written: &Schema, wanted: &Schema) -> Self {
        Self(resolve(written, wanted, "record"))
    }

    /// Moves one record from `input` to `output`. Returns whether an unwanted field held a value.
    pub(crate) fn convert(&self, input: &mut Decoder<'_>, output: &mut Vec<u8>) -> Result<bool> {
        let mut converter = Converter::new(input.rest(), output);
        converter.run(&self.0)?;
        converter.flush();
        *input = converter.input;
        Ok(converter.has_dropped)
    }
}

fn resolve(written: &Schema, wanted: &Schema, name: &str) -> Step {
    if encoded_alike(written, wanted) {
        return copy(written);
    }
    match (&written.kind, &wanted.kind) {
        (Kind::Union(branches), _) => {
            Step::Branch(branches.iter().map(|branch| resolve(branch, wanted, name)).collect())
        }
        (Kind::Null, _) => absent(wanted, name),
        (_, Kind::Union(_)) => {
            sequence(vec![Step::Emit(vec![2]), resolve(written, wanted.non_null(), name)])
        }
        (Kind::Array(from), Kind::Array(to)) => Step::Array(Box::new(resolve(from, to, name))),
        (Kind::Record(from), Kind::Record(to)) => resolve_record(from, to),
        _ => Step::Fail(format!("field {name} has an unexpected type")),
    }
}

fn copy(schema: &Schema) -> Step {
    match &schema.kind {
        Kind::Record(fields) => sequence(fields.iter().map(|field| copy(&field.schema)).collect()),
        _ => Step::Copy(vec![Value::of(schema)]),
    }
}

fn resolve_record(written: &[Field], wanted: &[Field]) -> Step {
    let mut last = 0;
    let mut in_order = true;
    let mut steps = Vec::new();
    for Field { name, schema } in wanted {
        steps.push(match written.iter().position(|field| field.name == *name) {
            Some(position) => {
                in_order &= position >= last;
                last = position;
                (Some(position), resolve(&written[position].schema, schema, name))
            }
            None => (None, absent(schema, name)),
        });
    }
    let schemas = written.iter().map(|field| field.schema.clone());
    if !in_order {
        let steps = steps.into_iter().map(|(position, step)| (position.unwrap_or(0), step));
        let is_unwanted = |field: &Field| wanted.iter().all(|own| own.name != field.name);
        let unwanted = written.iter().enumerate().filter(|(_, field)| is_unwanted(field));
        let skips = unwanted.map(|(position, field)| (position, Step::Skip(field.schema.clone())));
        return Step::Reorder(schemas.collect(), steps.chain(skips).collect());
    }
    let (mut unread, mut next, mut all) = (schemas.map(Step::Skip), 0, Vec::new());
    for (position, step) in steps {
        if let Some(position) = position {
            all.extend(unread.by_ref().take(position - next));
            unread.next();
            next = position + 1;
        }
        all.push(step);
    }
    all.extend(unread);
    sequence(all)
}

/// Flattens and joins, so that running it makes few calls.
fn sequence(steps: Vec<Step>) -> Step {
    let flat = steps.into_iter().flat_map(|step| match step {
        Step::Sequence(inner) => inner,
        other => vec![other],
    });
    let mut joined = Vec::new();
    for step in flat {
        match (joined.last_mut(), step) {
            (Some(Step::Copy(before)), Step::Copy(values)) => before.extend(values),
            (Some(Step::Emit(before)), Step::Emit(bytes)) => before.extend(bytes),
            (_, step) => joined.push(step),
        }
    }
    if joined.len() == 1 { joined.remove(0) } else { Step::Sequence(joined) }
}

fn absent(wanted: &Schema, name: &str) -> Step {
    match &wanted.kind {
        Kind::Union(_) | Kind::Array(_) | Kind::Bytes => Step::Emit(vec![0]),
        Kind::Record(fields) => {
            sequence(fields.iter().map(|field| absent(&field.schema, &field.name)).collect())
        }
        _ => Step::Fail(format!("field {name} has no value")),
    }
}

fn encoded_alike(a: &Schema, b: &Schema) -> bool {
    match (&a.kind, &b.kind) {
        (Kind::Int | Kind::Long, Kind::Int | Kind::Long) => true,
        (Kind::Bytes | Kind::String, Kind::Bytes | Kind::String) => true,
        (Kind::Array(a), Kind::Array(b)) => encoded_alike(a, b),
        (Kind::Union(a), Kind::Union(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| encoded_alike(a, b))
        }
        (Kind::Record(a), Kind::Record(b)) => {
            let alike =
                |(a, b): (&Field, &Field)| a.name == b.name && encoded_alike(&a.schema, &b.schema);
            a.len() == b.len() && a.iter().zip(b).all(alike)
        }
        (a, b) => a == b,
    }
}

struct Converter<'a, 'o> {
    input: Decoder<'a>,
    /// Input from here to the current position is still to be copied, so neighbours go at once.
    unwritten: &'a [u8],
    output: &'o mut Vec<u8>,
    has_dropped: bool,
}

impl<'a, 'o> Converter<'a, 'o> {
    fn new(input: &'a [u8], output: &'o mut Vec<u8>) -> Self {
        Self { input: Decoder::new(input), unwritten: input, output, has_dropped: false }
    }

    fn flush(&mut self) {
        let length = self.unwritten.len() - self.input.rest().len();
        self.output.extend_from_slice(&self.unwritten[..length]);
        self.unwritten = self.input.rest();
    }

    /// Reads without copying what is read.
    fn consume<T>(&mut self, read: impl FnOnce(&mut Decoder<'a>) -> Result<T>) -> Result<T> {
        self.flush();
        let value = read(&mut self.input)?;
        self.unwritten = self.input.rest();
        Ok(value)
    }

    #[inline(always)]
    fn copy(&mut self, values: &[Value]) -> Result<()> {
        self.input = Value::skip_all(values, self.input)?;
        Ok(())
    }

    fn run(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Copy(values) => self.copy(values),
            Step::Skip(schema) => {
                let present = match &schema.kind {
                    Kind::Union(branches) => { self.input }.branch(branches)?,
                    _ => schema,
                };
                self.has_dropped |= present.kind != Kind::Null;
                self.consume(|input| input.skip(schema))
            }
            Step::Emit(bytes) => {
                self.flush();
                self.output.extend_from_slice(bytes);
                Ok(())
            }
            Step::Fail(reason) => Err(Error::corrupt(reason)),
            Step::Branch(steps) => {
                let step = self.consume(|input| input.branch(steps))?;
                self.run(step)
            }
            Step::Array(item) => loop {
                let count = self.consume(Decoder::item_count)?;
                self.output.put_long(count as i64);
                if count == 0 {
                    return Ok(());
                }
                (0..count).try_for_each(|_| self.run(item))?;
            },
            Step::Sequence(steps) => steps.iter().try_for_each(|step| match step {
                Step::Copy(values) => self.copy(values),
                other => self.run(other),
            }),
            Step::Reorder(fields, steps) => {
                let spans = self.consume(|input| {
                    let spans = fields.iter().map(|field| input.span(|input| input.skip(field)));
                    spans.collect::<Result<Vec<_>>>()
                })?;
                steps.iter().try_for_each(|(position, step)| {
                    let mut field = Converter::new(spans[*position], self.output);
                    field.run(step)?;
                    field.flush();
                    self.has_dropped |= field.has_dropped;
                    Ok(())
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WANTED: &str = r#"{"name":"a","type":"long"},{"name":"b","type":["null","string"]},
        {"name":"c","type":{"type":"array","items":["null","long"]}}"#;

    fn convert(written_fields: &str, record: &[u8]) -> Result<Vec<u8>> {
        let parse = |fields| {
            let json = format!(r#"{{"type":"record","name":"r","fields":[{fields}]}}"#);
            Schema::parse(json.as_bytes()).unwrap()
        };
        let (mut input, mut output) = (Decoder::new(record), Vec::new());
        Resolver::new(&parse(written_fields), &parse(WANTED)).convert(&mut input, &mut output)?;
        assert!(input.rest().is_empty());
        Ok(output)
    }

    #[test]
    fn unknown_fields_go_and_missing_ones_are_empty() {
        let fields = r#"{"name":"x","type":"string"},{"name":"a","type":["int","null"]},
            {"name":"y","type":"boolean"}"#;
        assert_eq!(convert(fields, &[2, b'x', 0, 14, 1]).unwrap(), [14, 0, 0]);
        let error = convert(fields, &[2, b'x', 2, 1]).unwrap_err();
        assert_eq!(error.to_string(), "field a has no value");
    }

    #[test]
    fn fields_may_come_in_another_order_and_nullability() {
        let fields = r#"{"name":"c","type":{"type":"array","items":"long"}},
            {"name":"b","type":"string"},{"name":"a","type":"long"}"#;
        let converted = convert(fields, &[4, 6, 8, 0, 2, b'x', 14]).unwrap();
        assert_eq!(converted, [14, 2, 2, b'x', 4, 2, 6, 2, 8, 0]);
    }
}
