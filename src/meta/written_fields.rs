//! Data evolution: which fields a file holds. Every `schema` here is the file's own, since names
//! and options change.

use super::{DataFileMeta, TableSchema};
use crate::error::{Error, Result};
use crate::options::BlobOptions;
use crate::types::{DataField, DataType, TypeKind, system_fields};

/// In the order in which the file lists them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct WrittenFields(Vec<Written>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Written {
    column: i32,
    /// Only this field of a ROW.
    part: Option<i32>,
}

impl Written {
    fn whole(column: i32) -> Self {
        Self { column, part: None }
    }

    fn id(self) -> i32 {
        self.part.unwrap_or(self.column)
    }
}

impl WrittenFields {
    /// The columns that it holds, whole or in part.
    pub(crate) fn column_ids(&self) -> Vec<i32> {
        let mut ids = Vec::with_capacity(self.0.len());
        for written in &self.0 {
            if written.part.is_none() || !ids.contains(&written.column) {
                ids.push(written.column);
            }
        }
        ids
    }

    pub(crate) fn holds(&self, column: i32) -> bool {
        self.0.iter().any(|written| written.column == column)
    }

    /// The ROW columns of which it holds only some fields. One may be given twice.
    pub(crate) fn partial_columns(&self) -> impl Iterator<Item = i32> {
        self.0.iter().filter(|written| written.part.is_some()).map(|written| written.column)
    }

    /// The ids that two files share if one may replace values of the other.
    pub(crate) fn overwritten_ids(&self, schema: &TableSchema) -> Vec<i32> {
        let rows = schema.fields.iter().filter(|column| !column.row_fields().is_empty());
        let whole = rows.filter(|row| self.0.contains(&Written::whole(row.id)));
        let parts = whole.flat_map(DataField::row_fields).map(|part| part.id);
        self.0.iter().map(|written| written.id()).chain(parts).collect()
    }

    /// A column of the file's schema, without the fields that the file lacks.
    pub(crate) fn as_stored(&self, column: &DataField) -> DataField {
        let is_held = |part: &DataField| self.0.iter().any(|held| held.part == Some(part.id));
        match self.partial_columns().any(|id| id == column.id) {
            true => column.with_only(is_held),
            false => column.clone(),
        }
    }
}

impl DataField {
    /// None unless it is a ROW.
    pub(crate) fn row_fields(&self) -> &[Self] {
        if let TypeKind::Row(fields) = self.kind() { fields } else { &[] }
    }

    /// A ROW with some of its fields.
    pub(crate) fn with_only(&self, keep: impl Fn(&Self) -> bool) -> Self {
        let kind = TypeKind::Row(self.row_fields().iter().filter(|it| keep(it)).cloned().collect());
        Self::new(self.id, &self.name, DataType { kind, nullable: self.data_type.nullable })
    }
}

impl DataFileMeta {
    pub(crate) fn written_fields(&self, schema: &TableSchema) -> Result<WrittenFields> {
        Ok(WrittenFields(match (&self.written_field_ids, &self.write_cols) {
            (Some(ids), _) => schema.written_by_ids(ids),
            (None, Some(paths)) => {
                paths.iter().map(|path| self.written_at(path, schema)).collect::<Result<_>>()?
            }
            (None, None) => schema.unlisted_columns().map(|it| Written::whole(it.id)).collect(),
        }))
    }

    fn written_at(&self, path: &str, schema: &TableSchema) -> Result<Written> {
        if let Some(column) = schema.field(path) {
            return Ok(Written::whole(column.id));
        } else if let Some((column, part)) = schema.field_of_row(path) {
            return Ok(Written { column: column.id, part: Some(part.id) });
        }
        let (file, mut steps) = (&self.file_name, path.split('.'));
        let is_row = |name| schema.field(name).is_some_and(|it| !it.row_fields().is_empty());
        match path {
            system_fields::ROW_ID => Ok(Written::whole(system_fields::ROW_ID_ID)),
            system_fields::SEQUENCE_NUMBER => Ok(Written::whole(system_fields::SEQUENCE_NUMBER_ID)),
            _ if steps.next().is_some_and(is_row) && steps.count() > 1 => Err(Error::unsupported(
                format_args!("{file} holds '{path}', which is a part of a ROW within a ROW"),
            )),
            _ => Err(Error::corrupt(format_args!(
                "{file} is said to hold column '{path}', which its schema {} lacks",
                schema.id
            ))),
        }
    }

    /// Puts the list of columns into the form that manifests store. Messages carry only names.
    pub(crate) fn settle_written_fields(&mut self, schema: &TableSchema) -> Result<()> {
        if self.write_cols.is_none() && !schema.omits_usual_columns() {
            return Ok(());
        }
        let ids: Vec<i32> = self.written_fields(schema)?.0.into_iter().map(Written::id).collect();
        if schema.omits_usual_columns()
            && self.is_normal()
            && schema.unlisted_columns().map(|column| column.id).eq(ids.iter().copied())
        {
            self.write_cols = None;
        }
        let is_all = self.write_cols.is_none() && ids.len() == schema.fields.len();
        self.written_field_ids = (!is_all).then_some(ids);
        Ok(())
    }
}

impl TableSchema {
    /// The ROW column and its field that a path such as `n.a` names.
    pub(crate) fn field_of_row(&self, path: &str) -> Option<(&DataField, &DataField)> {
        self.fields.iter().find_map(|column| {
            let name = path.strip_prefix(column.name.as_str())?.strip_prefix('.')?;
            Some((column, column.row_fields().iter().find(|part| part.name == name)?))
        })
    }

    /// The paths and ids that a file of these columns lists. A ROW may lack some of its fields.
    pub(crate) fn list_written(&self, columns: &[DataField]) -> (Vec<String>, Vec<i32>) {
        let mut listed = Vec::new();
        for column in columns {
            let parts = column.row_fields();
            let is_larger = |whole: &DataField| whole.row_fields().len() > parts.len();
            if !parts.is_empty() && self.field_by_id(column.id).is_some_and(is_larger) {
                listed
                    .extend(parts.iter().map(|it| (format!("{}.{}", column.name, it.name), it.id)));
            } else {
                listed.push((column.name.clone(), column.id));
            }
        }
        listed.into_iter().unzip()
    }

    fn written_by_ids(&self, ids: &[i32]) -> Vec<Written> {
        let rows: Vec<_> = self.fields.iter().filter(|it| !it.row_fields().is_empty()).collect();
        let written = |id: &i32| match rows
            .iter()
            .find(|row| row.row_fields().iter().any(|part| part.id == *id))
        {
            Some(row) if self.field_by_id(*id).is_none() => {
                Written { column: row.id, part: Some(*id) }
            }
            _ => Written::whole(*id),
        };
        ids.iter().map(written).collect()
    }

    fn omits_usual_columns(&self) -> bool {
        self.options.has_value("data-evolution.write-cols-optimization.enabled", "true")
            && self.options.has_value("data-evolution.enabled", "true")
    }

    /// What a file holds that lists no columns.
    fn unlisted_columns(&self) -> impl Iterator<Item = &DataField> {
        let (options, omits) = (&self.options, self.omits_usual_columns());
        let has_own_files = |column: &DataField| match column.kind() {
            TypeKind::Vector(..) => !options.list("vector.file.format").is_empty(),
            kind => {
                kind.contains(&|kind| *kind == TypeKind::Blob)
                    && !BlobOptions::is_inline(options, &column.name)
            }
        };
        self.fields.iter().filter(move |column| !(omits && has_own_files(column)))
    }
}
