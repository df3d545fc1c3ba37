//! Data evolution: files that hold different columns of the same rows.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::{DataFileMeta, TableSchema};
use crate::error::{Error, Result};
use crate::types::system_fields;

/// The fields that a file holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum WrittenFields<'a> {
    /// Every column of the file's own schema.
    All,
    Only(Cow<'a, [i32]>),
}

impl WrittenFields<'_> {
    /// In the order of the file's columns. `schema` is the file's own.
    pub(crate) fn into_ids(self, schema: &TableSchema) -> Vec<i32> {
        match self {
            Self::All => schema.fields.iter().map(|field| field.id).collect(),
            Self::Only(ids) => ids.into_owned(),
        }
    }
}

impl DataFileMeta {
    pub(crate) fn is_blob(&self) -> bool {
        self.file_name.ends_with(".blob")
    }

    pub(crate) fn is_vector_store(&self) -> bool {
        self.file_name.contains(".vector.")
    }

    /// The other files hold BLOB or VECTOR columns, and may cover only a part of their group.
    pub(crate) fn is_normal(&self) -> bool {
        !self.is_blob() && !self.is_vector_store()
    }

    pub(crate) fn row_ids(&self) -> Result<Range<u64>> {
        let first = self.first_row_id.and_then(|first| u64::try_from(first).ok());
        let ids = first.map(|first| first..first.saturating_add(self.row_count));
        ids.filter(|ids| i64::try_from(ids.end).is_ok()).ok_or_else(|| {
            Error::corrupt(format_args!("{} has no valid first row id", self.file_name))
        })
    }

    /// `schema` is the file's own, since names change.
    pub(crate) fn written_fields(&self, schema: &TableSchema) -> Result<WrittenFields<'_>> {
        let id_of = |name: &String| match schema.field(name) {
            Some(field) => Ok(field.id),
            None if name == system_fields::ROW_ID => Ok(system_fields::ROW_ID_ID),
            None if name == system_fields::SEQUENCE_NUMBER => Ok(system_fields::SEQUENCE_NUMBER_ID),
            None => Err(Error::corrupt(format_args!(
                "{} is said to hold column '{name}', which its schema {} lacks",
                self.file_name, schema.id
            ))),
        };
        Ok(match (&self.written_field_ids, &self.write_cols) {
            (Some(ids), _) => WrittenFields::Only(ids.into()),
            (None, Some(names)) => {
                WrittenFields::Only(names.iter().map(id_of).collect::<Result<_>>()?)
            }
            (None, None) => WrittenFields::All,
        })
    }
}

/// The normal files of one exact range of row ids, and the BLOB and vector files within it.
#[derive(Clone, Debug)]
pub(crate) struct FieldGroup {
    pub(crate) row_ids: Range<u64>,
    /// Normal files, then the others, each newest first. The first that holds a field wins.
    pub(crate) files: Vec<Arc<DataFileMeta>>,
}

impl FieldGroup {
    /// In the order of their row ids. Normal files that overlap without being equal are CORRUPT.
    pub(crate) fn gather(files: impl IntoIterator<Item = Arc<DataFileMeta>>) -> Result<Vec<Self>> {
        let files = files.into_iter().filter(|file| file.row_count > 0);
        let mut files =
            files.map(|file| Ok((file.row_ids()?, file))).collect::<Result<Vec<_>>>()?;
        files.sort_by_key(|(ids, _)| ids.start);
        let mut groups: Vec<Self> = Vec::new();
        for (row_ids, file) in files {
            match groups.last_mut() {
                Some(last) if row_ids.start < last.row_ids.end => {
                    last.row_ids.end = last.row_ids.end.max(row_ids.end);
                    last.files.push(file);
                }
                _ => groups.push(Self { row_ids, files: vec![file] }),
            }
        }
        for group in &mut groups {
            group.files.sort_by_key(|file| (!file.is_normal(), Reverse(file.max_sequence_number)));
            if let Some(file) = group.normal_files().find(|file| file.row_count != group.rows()) {
                return Err(Error::corrupt(format_args!(
                    "{} has row ids {:?}, which overlap those of other files without being equal",
                    file.file_name,
                    file.row_ids()?
                )));
            }
        }
        Ok(groups)
    }

    pub(crate) fn rows(&self) -> u64 {
        self.row_ids.end - self.row_ids.start
    }

    pub(crate) fn normal_files(&self) -> impl Iterator<Item = &Arc<DataFileMeta>> {
        self.files.iter().take_while(|file| file.is_normal())
    }

    /// The file that the group's deletion vector is attached to.
    pub(crate) fn anchor(&self) -> Option<&Arc<DataFileMeta>> {
        self.normal_files().min_by_key(|file| (file.max_sequence_number, &file.file_name))
    }
}
