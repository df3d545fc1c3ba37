//! Reading Parquet.
//!
//! The parquet crate parses the footer and assembles nested columns. Flat columns are decoded here,
//! straight from page to result, because a merge or filter wants only some of each page's rows.

mod bits;
mod byte_values;
mod data_page;

mod expected;
mod flat;
mod footer;
mod footer_limits;
mod nested;
mod nested_size;
mod page_header;
mod page_index;
mod pages;
mod physical;
mod plain_strings;
mod prune;
mod shape;
mod shredded;
mod stored_type;
#[cfg(test)]
mod tests;
mod thrift;
mod transcode;
mod values;
mod zones;

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};

use crate::error::{Error, Result, ResultExt};
use crate::format::stored_type::stored_type;
use crate::format::{
    Allowance, Charge, Coded, DataFile, NameMatch, RowCursor, RowPick, RowRanges, SequentialCursor,
    Zone,
};
use crate::io::InputFile;
use crate::predicate::Predicate;
use crate::runtime::Reservation;
use crate::types::{DataField, Encodings, TypeKind};

use flat::FlatColumn;
use footer::Footer;
use nested::NestedColumn;

#[derive(Clone)]
pub(crate) struct ParquetFile {
    input: InputFile,
    footer: Arc<Footer>,
    /// The cache may let go of the footer while the file is open.
    _footer_memory: Arc<Reservation>,
    names: NameMatch,
}

impl ParquetFile {
    pub(crate) fn open(input: InputFile, names: NameMatch) -> Result<Self> {
        let footer = Footer::load(&input)?;
        Ok(Self { _footer_memory: input.env().reserve(footer.bytes)?.into(), footer, input, names })
    }

    fn column(
        &self,
        field: &DataField,
        rows: &Arc<RowRanges>,
        allowance: &Allowance,
    ) -> Result<Column> {
        Ok(match self.footer.column(&field.name) {
            None => Column::Missing(field.data_type.to_arrow()),
            Some(column) if column.is_flat() => Column::Flat(Box::new(FlatColumn::new(
                self,
                column.first_leaf,
                field.kind(),
                rows.clone(),
                allowance.pages(),
            ))),
            Some(column) => {
                let mut nested =
                    NestedColumn::new(self, column, field.kind(), rows.clone(), allowance)?;
                let decode = Box::new(move |_: &mut Charge| nested.next_stretch());
                let fields = std::slice::from_ref(field);
                Column::Nested(SequentialCursor::new(fields, allowance, allowance.values(), decode))
            }
        })
    }
}

impl DataFile for ParquetFile {
    fn column_names(&self) -> Vec<&str> {
        self.footer.schema().root_schema().get_fields().iter().map(|field| field.name()).collect()
    }

    fn has_column(&self, name: &str) -> bool {
        self.footer.column(name).is_some()
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.footer.row_count())
    }

    fn note(&self, key: &str) -> Option<&[u8]> {
        let notes = self.footer.metadata.file_metadata().key_value_metadata()?;
        Some(notes.iter().find(|note| note.key == key)?.value.as_ref()?.as_bytes())
    }

    fn stored_type(&self, field: &DataField) -> Result<TypeKind> {
        let column =
            self.footer.column(&field.name).ok_or_else(|| Error::corrupt("an empty group"))?;
        stored_type(&*column.stored, field.kind(), &stored_type::describe)
    }

    fn depth_of(&self, field: &DataField) -> usize {
        let stored = self.footer.column(&field.name).map_or(0, |column| column.depth);
        stored.max(field.kind().depth())
    }

    fn group_ends(&self) -> Vec<u64> {
        self.footer.row_groups().map(|(_, rows)| rows.end).collect()
    }

    fn is_columnar(&self) -> bool {
        true
    }

    fn prune(
        &self,
        fields: &[DataField],
        filter: &Predicate,
        rows: RowRanges,
    ) -> Result<RowRanges> {
        if let Some(last) = rows.ranges().last() {
            self.footer.row_group_with(last.end - 1)?;
        }
        prune::prune(self, fields, filter, &rows)
    }

    fn zones(&self, field: &DataField) -> Result<Vec<Zone>> {
        zones::zones(self, field)
    }

    fn cursor(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Box<dyn RowCursor>> {
        let expected = || expected::stretches(self, fields, rows);
        let file = Self { input: self.input.expecting(expected)?, ..self.clone() };
        let rows = Arc::new(rows.clone());
        let named =
            |field: &DataField| Ok((field.name.clone(), file.column(field, &rows, allowance)?));
        let columns = fields.iter().map(named).collect::<Result<_>>()?;
        Ok(Box::new(Cursor { columns, allowance: allowance.clone() }))
    }
}

enum Column {
    Flat(Box<FlatColumn>),
    Nested(SequentialCursor),
    Missing(arrow::datatypes::DataType),
}

struct Cursor {
    columns: Vec<(String, Column)>,
    allowance: Allowance,
}

impl RowCursor for Cursor {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let mut memory = self.allowance.values();
        let read = |(name, column): &mut (String, Column)| {
            let array = match column {
                Column::Flat(flat) => flat.read(pick, &mut memory),
                Column::Nested(nested) => {
                    nested.read_charging(pick, &mut memory).map(|mut arrays| arrays.remove(0))
                }
                Column::Missing(data_type) => Ok(new_null_array(data_type, pick.len())),
            };
            array.map_err(|error| error.context(format_args!("column '{name}'")))
        };
        self.columns.iter_mut().map(read).collect()
    }

    fn allow(&mut self, encodings: Encodings) {
        for (_, column) in &mut self.columns {
            if let Column::Flat(flat) = column {
                flat.allow(encodings);
            }
        }
    }

    fn load(&mut self, row: u64) -> Result<()> {
        self.columns.iter_mut().try_for_each(|(name, column)| {
            let loaded = match column {
                Column::Flat(flat) => flat.load(row),
                Column::Nested(nested) => nested.load(row),
                Column::Missing(_) => Ok(()),
            };
            loaded.context(|| format!("column '{name}'"))
        })
    }

    fn read_coded(&mut self, rows: Range<u64>) -> Result<Option<Coded>> {
        let [(name, Column::Flat(flat))] = &mut self.columns[..] else { return Ok(None) };
        flat.read_coded(rows, &mut self.allowance.values()).context(|| format!("column '{name}'"))
    }
}
