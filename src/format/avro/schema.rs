//! Avro schemas, with references to named types written out.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::error::{Error, Result};

/// These bound what references can expand to; a recursive type runs into them.
const MAX_DEPTH: usize = 128;
const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    pub(crate) kind: Kind,
    pub(crate) logical: Option<Logical>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Vec<String>),
    Array(Box<Schema>),
    Map(Box<Schema>),
    Union(Vec<Schema>),
    Record(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) schema: Schema,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Logical {
    /// As in the file: `decimal`, `timestamp-millis` and so on.
    pub(crate) name: String,
    /// Of a decimal.
    pub(crate) scale: u64,
}

impl Schema {
    pub(crate) fn parse(json: &[u8]) -> Result<Self> {
        let json = serde_json::from_slice(json).map_err(invalid)?;
        Parser::default().parse(&json, 0)
    }

    /// The other branch of a union of null and one type, and otherwise the schema itself.
    pub(crate) fn non_null(&self) -> &Self {
        let Kind::Union(branches) = &self.kind else { return self };
        let mut others = branches.iter().filter(|branch| branch.kind != Kind::Null);
        match (others.next(), others.next()) {
            (Some(only), None) => only,
            _ => self,
        }
    }
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::corrupt(format_args!("invalid Avro schema: {reason}"))
}

#[derive(Default)]
struct Parser<'a> {
    /// By the last part of the name.
    definitions: HashMap<&'a str, &'a Value>,
    /// The memory of what has been parsed.
    bytes: usize,
}

fn short_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl<'a> Parser<'a> {
    fn parse(&mut self, json: &'a Value, depth: usize) -> Result<Schema> {
        self.bytes += size_of::<Field>();
        if depth > MAX_DEPTH || self.bytes > MAX_BYTES {
            return Err(invalid("it is recursive or too large"));
        }
        let depth = depth + 1;
        let name = match json {
            Value::Array(branches) => {
                let branches = branches.iter().map(|branch| self.parse(branch, depth));
                let kind = Kind::Union(branches.collect::<Result<_>>()?);
                return Ok(Schema { kind, logical: None });
            }
            Value::String(name) => name,
            Value::Object(_) => match &json["type"] {
                Value::String(name) => name,
                wrapped => return self.parse(wrapped, depth),
            },
            _ => return Err(invalid("a type is missing")),
        };
        if let ("record" | "enum" | "fixed", Some(defined)) = (&**name, json["name"].as_str()) {
            self.definitions.insert(short_name(defined), json);
        }
        let kind = match name.as_str() {
            "null" => Kind::Null,
            "boolean" => Kind::Boolean,
            "int" => Kind::Int,
            "long" => Kind::Long,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "bytes" => Kind::Bytes,
            "string" => Kind::String,
            "fixed" => {
                Kind::Fixed(json["size"].as_u64().ok_or_else(|| invalid("no size"))? as usize)
            }
            "enum" => {
                let symbols: Vec<String> =
                    serde_json::from_value(json["symbols"].clone()).map_err(invalid)?;
                self.bytes +=
                    symbols.iter().map(|it| size_of::<String>() + it.len()).sum::<usize>();
                Kind::Enum(symbols)
            }
            "array" => Kind::Array(Box::new(self.parse(&json["items"], depth)?)),
            "map" => Kind::Map(Box::new(self.parse(&json["values"], depth)?)),
            "record" => Kind::Record(self.fields(&json["fields"], depth)?),
            reference => {
                let definition = self.definitions.get(short_name(reference)).copied();
                let unknown = || invalid(format_args!("unknown type '{reference}'"));
                return self.parse(definition.ok_or_else(unknown)?, depth);
            }
        };
        let scale = json["scale"].as_u64().unwrap_or(0);
        let logical = json["logicalType"].as_str().map(|name| Logical { name: name.into(), scale });
        self.bytes += logical.as_ref().map_or(0, |logical| logical.name.len());
        Ok(Schema { kind, logical })
    }

    fn fields(&mut self, json: &'a Value, depth: usize) -> Result<Vec<Field>> {
        let (mut fields, mut names) = (Vec::new(), HashSet::new());
        for field in json.as_array().ok_or_else(|| invalid("a record has no fields"))? {
            let name = field["name"].as_str().ok_or_else(|| invalid("a field has no name"))?;
            if !names.insert(name) {
                return Err(invalid(format_args!("a record has two fields named '{name}'")));
            }
            self.bytes += name.len();
            fields.push(Field { name: name.into(), schema: self.parse(&field["type"], depth)? });
        }
        Ok(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_written_out() {
        let json = br#"{"type":"record","name":"r","namespace":"n","fields":[
            {"name":"a","type":{"type":"fixed","name":"f","size":3}},
            {"name":"b","type":["n.f","null"]}]}"#;
        let Kind::Record(fields) = Schema::parse(json).unwrap().kind else { panic!() };
        assert_eq!(fields[1].schema.non_null().kind, Kind::Fixed(3));
    }

    #[test]
    fn a_recursive_type_is_refused() {
        let json = br#"{"type":"record","name":"r","fields":[{"name":"a","type":["null","r"]}]}"#;
        assert!(Schema::parse(json).unwrap_err().to_string().contains("recursive"));
    }
}
