//! `schema/schema-<id>`: a table's columns, keys and options.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::json;
use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::options::TableShape;
use crate::types::DataField;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TableSchema {
    #[serde(default = "first_version")]
    pub(crate) version: i32,
    pub(crate) id: i64,
    pub(crate) fields: Vec<DataField>,
    pub(crate) highest_field_id: i32,
    pub(crate) partition_keys: Vec<String>,
    pub(crate) primary_keys: Vec<String>,
    #[serde(deserialize_with = "options_as_text")]
    pub(crate) options: RawOptions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) comment: Option<String>,
    #[serde(default)]
    pub(crate) time_millis: i64,
}

fn first_version() -> i32 {
    1
}

/// Like Java, takes a number or boolean for its text.
fn options_as_text<'de, D: Deserializer<'de>>(json: D) -> Result<RawOptions, D::Error> {
    let pairs = serde_json::Map::deserialize(json)?.into_iter().map(|(key, value)| match value {
        Value::String(text) => (key, text),
        other => (key, other.to_string()),
    });
    Ok(pairs.collect())
}

impl TableSchema {
    pub(crate) const VERSION: i32 = 3;

    /// Writes out the option defaults that older versions implied.
    pub(crate) fn from_json(json: &[u8]) -> Result<Self> {
        let mut schema: Self = json::parse(json)?;
        for (last_version, key, value) in [(1, "bucket", "1"), (2, "file.format", "orc")] {
            if schema.version <= last_version {
                schema.options.entry(key.into()).or_insert_with(|| value.into());
            }
        }
        for keys in [&schema.partition_keys, &schema.primary_keys] {
            schema.fields_named(keys).map_err(Error::corrupt)?;
        }
        Ok(schema)
    }

    pub(crate) fn to_json(&self) -> Result<String> {
        json::print(self)
    }

    /// Whether both are the same version of the same table. Only a schema's file records its time.
    pub(crate) fn is_same_version(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|schema| schema.fields.iter().map(|it| (it.id, &it.name, it.kind())));
        let times = [self.time_millis, other.time_millis];
        ours.eq(theirs)
            && self.primary_keys == other.primary_keys
            && self.partition_keys == other.partition_keys
            && (times[0] == times[1] || times.contains(&0))
    }

    /// Tells apart the schemas that have had one id, as far as the meaning of a data file goes.
    pub(crate) fn columns_digest(&self) -> u16 {
        let mut digest = crc32fast::Hasher::new();
        for field in &self.fields {
            digest.update(format!("{} {} {}\n", field.id, field.name, field.kind()).as_bytes());
        }
        for keys in [&self.primary_keys, &self.partition_keys] {
            digest.update(format!("{}\n", keys.join(",")).as_bytes());
        }
        digest.finalize() as u16
    }

    pub(crate) fn field(&self, name: &str) -> Option<&DataField> {
        self.fields.iter().find(|field| field.name == name)
    }

    pub(crate) fn field_by_id(&self, id: i32) -> Option<&DataField> {
        // Ids are places until a column is dropped, moved or nested.
        let usual = self.fields.get(id as usize).filter(|field| field.id == id);
        usual.or_else(|| self.fields.iter().find(|field| field.id == id))
    }

    pub(crate) fn fields_named(&self, names: &[String]) -> Result<Vec<DataField>> {
        let missing = |name| Error::invalid_argument(format_args!("there is no column '{name}'"));
        names.iter().map(|name| self.field(name).cloned().ok_or_else(|| missing(name))).collect()
    }

    /// Where some of the table's fields are among all of them.
    pub(crate) fn positions_of(&self, fields: &[DataField]) -> Vec<usize> {
        let position = |field: &DataField| self.fields.iter().position(|own| own.id == field.id);
        fields.iter().filter_map(position).collect()
    }

    pub(crate) fn shape(&self) -> TableShape<'_> {
        TableShape {
            columns: &self.fields,
            has_primary_key: self.has_primary_key(),
            is_partitioned: !self.partition_keys.is_empty(),
        }
    }

    pub(crate) fn has_primary_key(&self) -> bool {
        !self.primary_keys.is_empty()
    }

    pub(crate) fn partition_fields(&self) -> Vec<DataField> {
        self.partition_keys.iter().filter_map(|name| self.field(name)).cloned().collect()
    }

    pub(crate) fn unpartitioned_fields(&self) -> Vec<DataField> {
        self.fields
            .iter()
            .filter(|field| !self.partition_keys.contains(&field.name))
            .cloned()
            .collect()
    }

    /// The stored key: the primary key without the partition columns.
    pub(crate) fn key_fields(&self) -> Vec<DataField> {
        let names = self.primary_keys.iter().filter(|name| !self.partition_keys.contains(name));
        names.filter_map(|name| self.field(name)).cloned().collect()
    }

    /// Whether an update can move a row to another partition.
    pub(crate) fn updates_across_partitions(&self) -> bool {
        self.has_primary_key()
            && self.partition_keys.iter().any(|name| !self.primary_keys.contains(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_versions_imply_their_defaults() {
        let options_of = |version: &str| {
            let json = format!(
                r#"{{{version}"id":0,"fields":[{{"id":0,"name":"a","type":"INT"}}],
                "highestFieldId":0,"partitionKeys":[],"primaryKeys":["a"],"options":{{"n":4}}}}"#
            );
            format!("{:?}", TableSchema::from_json(json.as_bytes()).unwrap().options)
        };
        assert_eq!(options_of(""), r#"{"bucket": "1", "file.format": "orc", "n": "4"}"#);
        assert_eq!(options_of(r#""version":2,"#), r#"{"file.format": "orc", "n": "4"}"#);
        assert_eq!(options_of(r#""version":3,"#), r#"{"n": "4"}"#);
    }
}
