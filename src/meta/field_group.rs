//! Data evolution: files that hold different columns of the same rows.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::DataFileMeta;
use crate::error::{Error, Result};

impl DataFileMeta {
    /// It holds one BLOB column, as payloads or as frames of videos.
    pub(crate) fn is_blob(&self) -> bool {
        self.file_name.ends_with(".blob") || self.is_video()
    }

    pub(crate) fn is_video(&self) -> bool {
        self.file_name.ends_with(".video")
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
