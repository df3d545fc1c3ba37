//! One JSON object to a line, with a member for each column.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};

use super::column::ColumnBuilder;
use super::decoder::{Decoded, Decoder};
use super::json_syntax::{Members, Node, parse_object};
use super::records::{Records, as_utf8};
use super::scalar;
use crate::error::{Error, Result, ResultExt};
use crate::types::text::not_a_value;
use crate::types::{DataField, Datum, TypeKind, datum_at};

pub(super) struct JsonDecoder {
    fields: Vec<DataField>,
    /// Skips lines that are no JSON, and takes values that do not fit for null.
    ignore_errors: bool,
}

impl Decoder for JsonDecoder {
    fn decode(&mut self, records: &mut Records, columns: &mut [ColumnBuilder]) -> Result<Decoded> {
        let Some(line) = records.next_line()? else { return Ok(Decoded::EndOfFile) };
        match as_utf8(line).and_then(parse_object) {
            Ok(members) => self.push_fields(&self.fields, &members, columns).map(|()| Decoded::Row),
            Err(_) if self.ignore_errors || line.trim_ascii().is_empty() => Ok(Decoded::Skipped),
            Err(error) => Err(error),
        }
    }
}

impl JsonDecoder {
    pub(super) fn new(fields: &[DataField], ignore_errors: bool) -> Self {
        Self { fields: fields.to_vec(), ignore_errors }
    }

    /// Of two members with one name, the last counts.
    fn push_fields(
        &self,
        fields: &[DataField],
        members: &Members,
        columns: &mut [ColumnBuilder],
    ) -> Result<()> {
        fields.iter().zip(columns).try_for_each(|(field, column)| {
            let member = members.iter().rfind(|(name, _)| *name == field.name);
            let node = member.map_or(&Node::Null, |(_, node)| node);
            self.push(node, column).context(|| format!("field '{}'", field.name))
        })
    }

    fn push(&self, node: &Node, column: &mut ColumnBuilder) -> Result<()> {
        let text = match node {
            Node::Null => {
                column.push_null();
                return Ok(());
            }
            Node::Scalar(text) => &**text,
            Node::Array(text, _) | Node::Object(text, _) => text,
        };
        let pushed = match (column.kind, node) {
            (TypeKind::Vector(_, length), Node::Array(_, items))
                if items.len() != *length as usize =>
            {
                Err(not_a_value(text, column.kind))
            }
            (TypeKind::Array(_) | TypeKind::Vector(..), Node::Array(_, items)) => {
                items.iter().try_for_each(|item| self.push(item, &mut column.children[0]))
            }
            (TypeKind::Row(fields), Node::Object(_, members)) => {
                self.push_fields(fields, members, &mut column.children)
            }
            (TypeKind::Map(..), Node::Object(_, members)) => {
                self.push_entries(members, &mut column.children)
            }
            (kind, _) if kind.is_nested() => Err(not_a_value(text, kind)),
            _ => column.push_scalar(text),
        };
        match pushed {
            Ok(()) if column.kind.is_nested() => column.close(true),
            Ok(()) => {}
            // The parts of a value do not fail in this mode, so nothing has been added.
            Err(_) if self.ignore_errors => column.push_null(),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn push_entries(&self, members: &Members, columns: &mut [ColumnBuilder]) -> Result<()> {
        let mut seen = HashSet::new();
        let latest: Vec<_> = members.iter().rev().filter(|(key, _)| seen.insert(&**key)).collect();
        latest.into_iter().rev().try_for_each(|(key, value)| match columns[0].push_scalar(key) {
            Ok(()) => self.push(value, &mut columns[1]),
            Err(_) if self.ignore_errors => Ok(()),
            Err(error) => Err(error),
        })
    }
}

pub(super) struct JsonEncoder<'a> {
    pub(super) out: &'a mut Vec<u8>,
    pub(super) scratch: &'a mut String,
}

impl JsonEncoder<'_> {
    pub(super) fn object(
        &mut self,
        fields: &[DataField],
        of: &[ArrayRef],
        row: usize,
    ) -> Result<()> {
        self.list(b"{}", 0..fields.len(), |this, index| {
            let field = &fields[index];
            write_string(this.out, &field.name)?;
            this.out.push(b':');
            this.value(field.kind(), &of[index], row).context(|| format!("field '{}'", field.name))
        })
    }

    fn list(
        &mut self,
        brackets: &[u8; 2],
        indices: std::ops::Range<usize>,
        item: impl Fn(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        self.out.push(brackets[0]);
        for index in indices.clone() {
            self.out.extend((index > indices.start).then_some(b','));
            item(self, index)?;
        }
        self.out.push(brackets[1]);
        Ok(())
    }

    fn value(&mut self, kind: &TypeKind, column: &dyn Array, row: usize) -> Result<()> {
        let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match kind {
            _ if column.is_null(row) => self.out.extend_from_slice(b"null"),
            TypeKind::Row(fields) => self.object(fields, column.as_struct().columns(), row)?,
            TypeKind::Array(of) => {
                let list = column.as_list::<i32>();
                self.list(b"[]", span(list.offsets()), |this, at| {
                    this.value(&of.kind, list.values(), at)
                })?;
            }
            TypeKind::Vector(of, _) => {
                let items = column.as_fixed_size_list().value(row);
                self.list(b"[]", 0..items.len(), |this, at| this.value(&of.kind, &items, at))?;
            }
            TypeKind::Map(key, value) => {
                let map = column.as_map();
                self.list(b"{}", span(map.offsets()), |this, at| {
                    scalar::spell(this.scratch, &datum_at(map.keys(), at)?, &key.kind)?;
                    write_string(this.out, this.scratch)?;
                    this.out.push(b':');
                    this.value(&value.kind, map.values(), at)
                })?;
            }
            _ => {
                let value = datum_at(column, row)?;
                scalar::spell(self.scratch, &value, kind)?;
                if needs_no_quotes(&value, kind) {
                    self.out.extend_from_slice(self.scratch.as_bytes());
                } else {
                    write_string(self.out, self.scratch)?;
                }
            }
        }
        Ok(())
    }
}

/// Decimals are quoted, or Java would round them through a double.
fn needs_no_quotes(value: &Datum<'_>, kind: &TypeKind) -> bool {
    match value {
        Datum::Bool(_) => true,
        Datum::Int(_) => !matches!(kind, TypeKind::Date | TypeKind::Time(_)),
        Datum::Float(number) => number.is_finite(),
        _ => false,
    }
}

fn write_string(out: &mut Vec<u8>, text: &str) -> Result<()> {
    serde_json::to_writer(out, text).map_err(Error::internal)
}
