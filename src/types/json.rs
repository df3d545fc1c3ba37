//! Types as they stand in schema files: scalars as SQL text, the others as objects.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::{DataField, DataType, MAX_TYPE_DEPTH, MAX_VECTOR_LENGTH, TypeKind, sql};
use crate::error::{Error, Result};

impl DataType {
    pub(crate) fn to_json(&self) -> Value {
        let head =
            |name: &str| if self.nullable { name.into() } else { format!("{name} NOT NULL") };
        match &self.kind {
            TypeKind::Array(element) => json!({"type": head("ARRAY"), "element": element}),
            TypeKind::Multiset(element) => json!({"type": head("MULTISET"), "element": element}),
            TypeKind::Vector(element, length) => {
                json!({"type": head("VECTOR"), "element": element, "length": length})
            }
            TypeKind::Map(key, value) => json!({"type": head("MAP"), "key": key, "value": value}),
            TypeKind::Row(fields) => json!({"type": head("ROW"), "fields": fields}),
            _ => Value::String(self.to_string()),
        }
    }

    pub(crate) fn from_json(json: &Value, depth: usize) -> Result<Self> {
        if depth > MAX_TYPE_DEPTH {
            return Err(sql::too_deep());
        }
        let parse = |text: &str| match text.parse::<Self>()? {
            parsed if depth + parsed.kind.depth() > MAX_TYPE_DEPTH => Err(sql::too_deep()),
            parsed => Ok(parsed),
        };
        if let Some(text) = json.as_str() {
            return parse(text);
        }
        let head = text(json, "type")?.to_ascii_uppercase();
        let child = |key| Self::from_json(member(json, key)?, depth + 1).map(Box::new);
        let kind = match head.split([' ', '<']).next().unwrap_or_default() {
            "ARRAY" => TypeKind::Array(child("element")?),
            "MULTISET" => TypeKind::Multiset(child("element")?),
            "VECTOR" => {
                let length = member(json, "length")?.as_u64().filter(|length| *length > 0);
                let length = length.ok_or_else(|| bad("length"))?;
                if length > MAX_VECTOR_LENGTH.into() {
                    return Err(Error::unsupported(format_args!(
                        "a VECTOR longer than {MAX_VECTOR_LENGTH}"
                    )));
                }
                TypeKind::Vector(child("element")?, length as u32)
            }
            "MAP" => TypeKind::Map(child("key")?, child("value")?),
            "ROW" => {
                let fields = member(json, "fields")?.as_array().ok_or_else(|| bad("fields"))?;
                let fields =
                    fields.iter().map(|field| DataField::from_nested_json(field, depth + 1));
                TypeKind::Row(fields.collect::<Result<_>>()?)
            }
            _ => return parse(&head),
        };
        Ok(Self { kind, nullable: !head.ends_with("NOT NULL") })
    }
}

impl DataField {
    /// A field without an id gets -1, for the creator of the table to replace.
    pub(crate) fn from_json(json: &Value) -> Result<Self> {
        Self::from_nested_json(json, 0)
    }

    fn from_nested_json(json: &Value, depth: usize) -> Result<Self> {
        let name = text(json, "name")?;
        let id = json.get("id").map_or(Some(-1), |id| i32::try_from(id.as_i64()?).ok());
        let data_type = member(json, "type").and_then(|json| DataType::from_json(json, depth));
        let optional = |key| json.get(key).and_then(Value::as_str).map(str::to_owned);
        Ok(Self {
            id: id.ok_or_else(|| bad("id"))?,
            name: name.to_owned(),
            data_type: data_type.map_err(|error| error.context(format_args!("field '{name}'")))?,
            description: optional("description"),
            default_value: optional("defaultValue"),
            part: None,
        })
    }
}

fn bad(key: &str) -> Error {
    Error::invalid_argument(format_args!("'{key}' is missing or malformed"))
}

fn member<'a>(json: &'a Value, key: &str) -> Result<&'a Value> {
    json.get(key).ok_or_else(|| bad(key))
}

fn text<'a>(json: &'a Value, key: &str) -> Result<&'a str> {
    member(json, key)?.as_str().ok_or_else(|| bad(key))
}

impl Serialize for DataType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl Serialize for DataField {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut json = json!({"id": self.id, "name": self.name, "type": self.data_type});
        for (key, value) in
            [("description", &self.description), ("defaultValue", &self.default_value)]
        {
            if let Some(value) = value {
                json[key] = json!(value);
            }
        }
        json.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for DataField {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_json(&Value::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
