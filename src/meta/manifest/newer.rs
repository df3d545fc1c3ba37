//! Fields that a newer writer added. A record that passes unchanged into a new file keeps them.

use std::collections::HashMap;

use serde_json::Value;

use crate::error::{Error, Result};
use crate::format::avro::{Decoder, Kind, Resolver, Schema};

/// The records of one file that hold a value in a field that we do not know.
#[derive(Default)]
pub(super) struct Originals {
    pub(super) schema_json: Vec<u8>,
    /// Each one's position in the file, and its bytes as they are stored.
    pub(super) records: Vec<(usize, Vec<u8>)>,
}

impl Originals {
    /// In memory.
    pub(super) fn size(&self) -> usize {
        self.schema_json.len() + self.records.iter().map(|(_, it)| it.len() + 32).sum::<usize>()
    }
}

/// The originals of several files.
#[derive(Default)]
pub(crate) struct NewerFields {
    schemas: Vec<Vec<u8>>,
    /// By our own encoding of the record: the number of its schema, and its stored bytes.
    records: HashMap<Vec<u8>, (usize, Vec<u8>)>,
}

impl NewerFields {
    /// `encode` writes one of the file's `entries` as the new file's writer will.
    pub(super) fn keep<T>(
        &mut self,
        originals: &Originals,
        entries: &[T],
        encode: impl Fn(&T, &mut Vec<u8>),
    ) {
        if originals.records.is_empty() {
            return;
        }
        let known = self.schemas.iter().position(|json| *json == originals.schema_json);
        let schema = known.unwrap_or_else(|| {
            self.schemas.push(originals.schema_json.clone());
            self.schemas.len() - 1
        });
        for (position, stored) in &originals.records {
            let mut own = Vec::new();
            encode(&entries[*position], &mut own);
            self.records.insert(own, (schema, stored.clone()));
        }
    }

    /// `None` if our own schema loses nothing.
    pub(super) fn widening(&self, own_json: &str) -> Result<Option<Widening<'_>>> {
        let Some((first, others)) = self.schemas.split_first() else { return Ok(None) };
        let parse = |json: &[u8]| serde_json::from_slice::<Value>(json).map_err(Error::corrupt);
        // Their order comes first, because Java checks it.
        let mut wide = parse(first)?;
        for json in others.iter().map(Vec::as_slice).chain([own_json.as_bytes()]) {
            add_fields(&mut wide, &parse(json)?);
        }
        let schema_json = wide.to_string();
        let wide = Schema::parse(schema_json.as_bytes())?;
        if !has_plain_unions(&wide) {
            return Err(cannot_keep("a union is not of null and one type"));
        }
        let resolver = |json: &[u8]| Ok(Resolver::new(&Schema::parse(json)?, &wide));
        Ok(Some(Widening {
            newer: self,
            from_own: resolver(own_json.as_bytes())?,
            from_theirs: self.schemas.iter().map(|json| resolver(json)).collect::<Result<_>>()?,
            schema_json,
        }))
    }
}

/// Converts our records to a schema that has everybody's fields.
pub(super) struct Widening<'a> {
    pub(super) schema_json: String,
    newer: &'a NewerFields,
    from_own: Resolver,
    from_theirs: Vec<Resolver>,
}

impl Widening<'_> {
    pub(super) fn convert(&self, own: &[u8], output: &mut Vec<u8>) -> Result<()> {
        let (resolver, record) = match self.newer.records.get(own) {
            Some((schema, stored)) => (&self.from_theirs[*schema], &stored[..]),
            None => (&self.from_own, own),
        };
        match resolver.convert(&mut Decoder::new(record), output).map_err(cannot_keep)? {
            true => Err(cannot_keep("two writers define one differently")),
            false => Ok(()),
        }
    }
}

fn cannot_keep(reason: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("keeping the manifest fields of a newer writer: {reason}"))
}

/// Appends to each record of `wide` the fields that only `other` has there.
fn add_fields(wide: &mut Value, other: &Value) {
    let other = other.as_array().and_then(|branches| branches.last()).unwrap_or(other);
    let definition = match wide {
        Value::Array(branches) => return branches.iter_mut().for_each(|it| add_fields(it, other)),
        Value::Object(definition) => definition,
        _ => return,
    };
    if let Some(items) = definition.get_mut("items") {
        add_fields(items, &other["items"]);
    }
    let Some(fields) = definition.get_mut("fields").and_then(Value::as_array_mut) else { return };
    for field in other["fields"].as_array().into_iter().flatten() {
        match fields.iter_mut().find(|own| own["name"] == field["name"]) {
            Some(own) => {
                own.get_mut("type").into_iter().for_each(|own| add_fields(own, &field["type"]));
            }
            None => fields.push(field.clone()),
        }
    }
}

/// A resolver can write no others.
fn has_plain_unions(schema: &Schema) -> bool {
    match &schema.kind {
        Kind::Union(branches) => {
            matches!(&branches[..], [null, other] if null.kind == Kind::Null && has_plain_unions(other))
        }
        Kind::Array(inner) => has_plain_unions(inner),
        Kind::Record(fields) => fields.iter().all(|field| has_plain_unions(&field.schema)),
        _ => true,
    }
}
