//! Partition values as text and as directory names.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::SCHEMA_DIRECTORY;
use crate::error::{Error, Result};
use crate::options::{Directories, MetadataOptions, is_hidden};
use crate::types::text::{format_legacy, format_value, is_java_whitespace, parse_value};
use crate::types::{BinaryRow, DataField, Datum, TypeKind};

#[derive(Clone)]
pub(crate) struct PartitionNames {
    fields: Vec<DataField>,
    default_name: String,
    legacy: bool,
    directories: Directories,
}

impl PartitionNames {
    pub(crate) fn new(fields: Vec<DataField>, options: &MetadataOptions) -> Self {
        let default_name = options.default_partition_name.clone();
        Self {
            fields,
            default_name,
            legacy: options.legacy_partition_names,
            directories: options.directories,
        }
    }

    pub(crate) fn has_buckets(&self) -> bool {
        self.directories == Directories::WithBuckets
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
        for (level, (name, value)) in self.spec(partition)?.into_iter().enumerate() {
            if !directory.is_empty() {
                directory.push('/');
            }
            let start = directory.len();
            if self.directories != Directories::Values {
                push_escaped(&mut directory, name);
                directory.push('=');
            }
            push_escaped(&mut directory, &value);
            if self.hides(&directory[start..]) || directory == SCHEMA_DIRECTORY {
                return Err(Error::invalid_argument(format_args!(
                    "readers of a format table would pass over the partition '{directory}'"
                )));
            }
            // A format table has the value nowhere else.
            if !self.has_buckets() {
                let (kind, read) =
                    (self.fields[level].kind(), self.value_in(level, &directory[start..]));
                if read.ok().flatten() != Some(partition.view().get(level, kind)?) {
                    return Err(Error::invalid_argument(format_args!(
                        "the value of the partition column '{name}' ({kind}) could not be read back from \
             the directory name '{directory}'"
                    )));
                }
            }
        }
        Ok(directory)
    }

    /// The value of the partition column at `level` in a format table's directory of this name.
    /// `None` if the directory is no partition.
    pub(crate) fn value_in(&self, level: usize, name: &str) -> Result<Option<Datum<'static>>> {
        let field = &self.fields[level];
        let text = match name.rsplit_once('=') {
            _ if self.hides(name) => return Ok(None),
            _ if self.directories == Directories::Values => unescaped(name),
            Some((key, value)) if unescaped(key) == field.name && !value.is_empty() => {
                unescaped(value)
            }
            _ => return Ok(None),
        };
        Ok(Some(match *field.kind() {
            _ if text == self.default_name => Datum::Null,
            // The legacy name of an instant is in UTC.
            TypeKind::TimestampLtz(digits) if self.legacy && text.contains('T') => {
                parse_value(&text, &TypeKind::Timestamp(digits))?
            }
            _ => parse_value(&text, field.kind())?,
        }))
    }

    /// Whether a directory's name starts with that of the partition column at `level`.
    pub(crate) fn is_of_level(&self, level: usize, name: &str) -> bool {
        name.split_once('=').is_some_and(|(key, _)| unescaped(key) == self.fields[level].name)
    }

    fn hides(&self, name: &str) -> bool {
        !self.has_buckets() && is_hidden(name) && name != self.default_name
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

pub(super) fn push_escaped(path: &mut String, text: &str) {
    for c in text.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?\\{}[]^".contains(c) {
            let _infallible = write!(path, "%{:02X}", c as u8);
        } else {
            path.push(c);
        }
    }
}

/// As in Java, two digits stand for a character and not for a byte.
fn unescaped(name: &str) -> String {
    let mut pieces = name.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => text.extend([char::from(code)].into_iter().chain(piece[2..].chars())),
            None => text.extend(["%", piece]),
        }
    }
    text
}
