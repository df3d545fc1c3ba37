//! Partition values as text and as directory names.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::error::Result;
use crate::options::MetadataOptions;
use crate::types::text::{format_legacy, format_value};
use crate::types::{BinaryRow, DataField, Datum, TypeKind};

#[derive(Clone)]
pub(crate) struct PartitionNames {
    fields: Vec<DataField>,
    default_name: String,
    legacy: bool,
}

impl PartitionNames {
    pub(crate) fn new(fields: Vec<DataField>, options: &MetadataOptions) -> Self {
        let default_name = options.default_partition_name.clone();
        Self { fields, default_name, legacy: options.legacy_partition_names }
    }

    pub(crate) fn fields(&self) -> &[DataField] {
        &self.fields
    }

    /// Each column's name and unescaped value.
    pub(crate) fn spec(&self, partition: &BinaryRow) -> Result<Vec<(&str, String)>> {
        let values = partition.values(&self.fields)?;
        let pairs = self.fields.iter().zip(&values);
        pairs.map(|(field, value)| Ok((&*field.name, self.text(field.kind(), value)?))).collect()
    }

    pub(crate) fn owned_spec(&self, partition: &BinaryRow) -> Result<BTreeMap<String, String>> {
        Ok(self.spec(partition)?.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// As in `a=1/b=x%2Fy`, and empty without partition columns.
    pub(crate) fn directory(&self, partition: &BinaryRow) -> Result<String> {
        let mut directory = String::new();
        for (name, value) in self.spec(partition)? {
            if !directory.is_empty() {
                directory.push('/');
            }
            push_escaped(&mut directory, name);
            directory.push('=');
            push_escaped(&mut directory, &value);
        }
        Ok(directory)
    }

    fn text(&self, kind: &TypeKind, value: &Datum<'_>) -> Result<String> {
        let text = match value {
            Datum::Null => String::new(),
            _ if self.legacy => format_legacy(value, kind)?,
            _ => format_value(value, kind)?,
        };
        Ok(if text.chars().all(is_java_whitespace) { self.default_name.clone() } else { text })
    }
}

/// `Character.isWhitespace`, which leaves out no-break spaces and takes in four separators.
fn is_java_whitespace(c: char) -> bool {
    match c {
        '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}' => false,
        '\u{1c}'..='\u{1f}' => true,
        _ => c.is_whitespace(),
    }
}

fn push_escaped(path: &mut String, text: &str) {
    for c in text.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?\\{}[]^".contains(c) {
            let _infallible = write!(path, "%{:02X}", c as u8);
        } else {
            path.push(c);
        }
    }
}
