//! Reading Parquet.
//!
//! The parquet crate parses the footer and assembles nested columns. Flat columns are decoded here,
//! straight from page to result, because a merge or filter wants only some of each page's rows.

mod bits;
mod byte_values;
mod data_page;

mod expected;
mod file;
mod fixed_values;
mod flat;
mod footer;
mod footer_limits;
mod locate;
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
mod variant_path;
mod zones;

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, new_null_array};

use crate::error::{Error, Result, ResultExt};
use crate::format::stored_type::stored_type;
use crate::format::{
    Allowance, Charge, Coded, DataFile, RowCursor, RowPick, RowRanges, SequentialCursor, Zone,
};
use crate::predicate::Predicate;
use crate::types::{DataField, Encodings, Part, TypeKind, bytes_of};

use flat::FlatColumn;
use locate::{Groups, Location, PathLeaves, locate};
use nested::NestedColumn;
use variant_path::SharedLeaves;

pub(crate) use file::ParquetFile;

impl ParquetFile {
    fn column(
        &self,
        field: &DataField,
        rows: &Arc<RowRanges>,
        allowance: &Allowance,
    ) -> Result<Column> {
        let flat = |leaf| {
            let flat = FlatColumn::new(self, leaf, field.kind(), rows.clone(), allowance.pages());
            Column::Flat(Box::new(flat))
        };
        let nested = |shape| {
            let mut nested = NestedColumn::new(self, shape, rows.clone(), allowance)?;
            let decode = Box::new(move |_: &mut Charge| nested.next_stretch());
            let fields = std::slice::from_ref(field.column());
            let cursor = SequentialCursor::new(fields, allowance, allowance.values(), decode);
            Ok(Column::Nested(cursor, field.part.clone()))
        };
        match self.location_of(field)? {
            None => Ok(Column::Missing(field.data_type.to_arrow())),
            Some(Location::Leaf(leaf)) => Ok(flat(leaf)),
            Some(Location::Groups(groups)) => nested(groups.shape(self, field.column().kind())?),
            Some(Location::Path(path)) => {
                let encoded_rows = path.encoded_rows(self).intersect(rows);
                Ok(match path.plain_leaf() {
                    Some(leaf) if encoded_rows.is_empty() => flat(leaf),
                    _ => Column::Path(path, encoded_rows),
                })
            }
            Some(Location::Among(_)) => Err(Error::internal("a part cannot be read alone")),
        }
    }

    /// Of a column, or of a part that [`DataFile::reads_alone`]. `None` if the file lacks it.
    fn location_of(&self, field: &DataField) -> Result<Option<Location>> {
        Ok(match (&field.part, self.footer.column(&field.name)) {
            (Some(part), _) => locate(self, &part.column, part)?,
            (None, None) => None,
            (None, Some(column)) if column.is_flat() => Some(Location::Leaf(column.first_leaf)),
            (None, Some(column)) => Some(Location::Groups(Groups::whole(column))),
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

    fn reads_alone(&self, part: &Part) -> bool {
        let location = locate(self, &part.column, part);
        matches!(location, Ok(Some(Location::Leaf(_) | Location::Path(_) | Location::Groups(_))))
    }

    fn depth_of(&self, field: &DataField) -> usize {
        if let Ok(Some(Location::Leaf(_) | Location::Path(_))) = self.location_of(field) {
            return field.kind().depth();
        }
        let stored = self.footer.column(&field.column().name).map_or(0, |column| column.depth);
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
        let leaves = SharedLeaves::new(file, rows, allowance);
        Ok(Box::new(Cursor { columns, leaves, allowance: allowance.clone() }))
    }
}

enum Column {
    Flat(Box<FlatColumn>),
    /// With the part to take out of it.
    Nested(SequentialCursor, Option<Arc<Part>>),
    /// With its [`PathLeaves::encoded_rows`].
    Path(PathLeaves, RowRanges),
    Missing(arrow_schema::DataType),
}

struct Cursor {
    columns: Vec<(String, Column)>,
    leaves: SharedLeaves,
    allowance: Allowance,
}

impl RowCursor for Cursor {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let mut memory = self.allowance.values();
        let read = |(name, column): &mut (String, Column)| {
            let array = match column {
                Column::Flat(flat) => flat.read(pick, &mut memory),
                Column::Nested(nested, part) => {
                    nested.read_charging(pick, &mut memory).and_then(|mut arrays| {
                        let Some(part) = part else { return Ok(arrays.remove(0)) };
                        let values = [part.extract(&arrays[0])?];
                        memory.grow(bytes_of(&values)).map(|()| values[0].clone())
                    })
                }
                Column::Path(path, encoded_rows) => {
                    path.read(&mut self.leaves, encoded_rows, pick, &mut memory)
                }
                Column::Missing(data_type) => Ok(new_null_array(data_type, pick.len())),
            };
            array.map_err(|error| error.context(format_args!("column '{name}'")))
        };
        let columns = self.columns.iter_mut().map(read).collect();
        self.leaves.end_pick();
        columns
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
                Column::Nested(nested, _) => nested.load(row),
                Column::Path(..) | Column::Missing(_) => Ok(()),
            };
            loaded.context(|| format!("column '{name}'"))
        })
    }

    fn read_coded(&mut self, rows: Range<u64>) -> Result<Option<Coded>> {
        let [(name, Column::Flat(flat))] = &mut self.columns[..] else { return Ok(None) };
        flat.read_coded(rows, &mut self.allowance.values()).context(|| format!("column '{name}'"))
    }
}
