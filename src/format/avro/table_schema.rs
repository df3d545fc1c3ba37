//! Java's Avro schema for a Paimon type.

use serde_json::{Value, json};

use crate::error::{Error, Result, ResultExt};
use crate::types::{DataField, DataType, TypeKind};

/// A file whose schema nests deeper could not be read back.
const MAX_JSON_DEPTH: usize = 127;

pub(crate) fn schema_of(fields: &[DataField]) -> Result<String> {
    let schema = Converter { records: 0 }.record(fields)?;
    if depth_of(&schema) > MAX_JSON_DEPTH {
        return Err(Error::unsupported(
            "types nested this deeply in Avro; set file.format=parquet",
        ));
    }
    Ok(schema.to_string())
}

fn depth_of(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

struct Converter {
    /// Each record type needs a name of its own.
    records: usize,
}

impl Converter {
    fn record(&mut self, fields: &[DataField]) -> Result<Value> {
        let name = match self.records {
            0 => "record".to_owned(),
            number => format!("record_{number}"),
        };
        self.records += 1;
        let mut converted = Vec::new();
        for DataField { name, data_type, .. } in fields {
            let schema = self.convert(data_type).context(|| format!("column '{name}'"))?;
            converted.push(match data_type.nullable {
                true => json!({"name": name, "type": schema, "default": null}),
                false => json!({"name": name, "type": schema}),
            });
        }
        let namespace = "org.apache.paimon.avro.generated";
        Ok(json!({"type": "record", "name": name, "namespace": namespace, "fields": converted}))
    }

    fn convert(&mut self, data_type: &DataType) -> Result<Value> {
        let logical = |base: &str, name: &str| json!({"type": base, "logicalType": name});
        let schema = match &data_type.kind {
            TypeKind::Boolean => json!("boolean"),
            TypeKind::TinyInt | TypeKind::SmallInt | TypeKind::Int => json!("int"),
            TypeKind::BigInt => json!("long"),
            TypeKind::Float => json!("float"),
            TypeKind::Double => json!("double"),
            TypeKind::Decimal { precision, scale } => json!({
                "type": "bytes", "logicalType": "decimal", "precision": precision, "scale": scale
            }),
            TypeKind::Char(_) | TypeKind::VarChar(_) => json!("string"),
            TypeKind::Binary(_) | TypeKind::VarBinary(_) | TypeKind::Blob => json!("bytes"),
            TypeKind::Date => logical("int", "date"),
            TypeKind::Time(..=3) => logical("int", "time-millis"),
            // Java has the two families of names the wrong way round.
            TypeKind::Timestamp(..=3) => logical("long", "timestamp-millis"),
            TypeKind::Timestamp(..=6) => logical("long", "timestamp-micros"),
            TypeKind::TimestampLtz(..=3) => logical("long", "local-timestamp-millis"),
            TypeKind::TimestampLtz(..=6) => logical("long", "local-timestamp-micros"),
            TypeKind::Array(element) | TypeKind::Vector(element, _) => {
                json!({"type": "array", "items": self.convert(element)?})
            }
            TypeKind::Multiset(key) => self.map(key, &TypeKind::Int.nullable())?,
            TypeKind::Map(key, value) => self.map(key, value)?,
            TypeKind::Row(fields) => self.record(fields)?,
            other => {
                return Err(Error::unsupported(format_args!(
                    "Paimon's Avro files cannot hold {other}; set file.format=parquet"
                )));
            }
        };
        Ok(if data_type.nullable { json!(["null", schema]) } else { schema })
    }

    fn map(&mut self, key: &DataType, value: &DataType) -> Result<Value> {
        if key.kind.is_text() {
            return Ok(json!({"type": "map", "values": self.convert(value)?}));
        }
        let pair =
            [DataField::new(0, "key", key.clone()), DataField::new(1, "value", value.clone())];
        Ok(json!({"type": "array", "logicalType": "map", "items": self.record(&pair)?}))
    }
}
