//! The rows that a file of a primary-key index describes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{DataFileMeta, FileSource, IndexFileMeta, JavaReader, JavaWriter};
use crate::error::{Error, Result};
use crate::options::PkIndexKind;

const VERSION: i32 = 1;

/// Data files of one level, in the order of their names. The index numbers their rows from 0,
/// file after file, and the deleted ones too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IndexedLevel {
    level: i32,
    /// Each name with its number of rows.
    files: Vec<(String, u64)>,
}

impl IndexedLevel {
    /// Those that a bucket's indexes are to describe, each with its files. Java rejects an index
    /// of any other list, such as one with a file that no compaction wrote.
    pub(crate) fn all_of<'a>(
        files: impl IntoIterator<Item = &'a Arc<DataFileMeta>>,
    ) -> Vec<(Self, Vec<Arc<DataFileMeta>>)> {
        let mut levels = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            if file.level > 0 && Self::can_hold(file) {
                levels.entry(file.level).or_default().push(file.clone());
            }
        }
        let describe = |(level, mut files): (i32, Vec<Arc<DataFileMeta>>)| {
            files.sort_by(|a, b| a.file_name.encode_utf16().cmp(b.file_name.encode_utf16()));
            let listed = files.iter().map(|file| (file.file_name.clone(), file.row_count));
            (Self { level, files: listed.collect() }, files)
        };
        levels.into_iter().map(describe).filter(|(level, _)| level.row_count() > 0).collect()
    }

    /// Whether a file is indexed once it lies above level 0.
    pub(crate) fn can_hold(file: &DataFileMeta) -> bool {
        file.file_source == Some(FileSource::Compact)
    }

    /// Of a file for which [`IndexFileMeta::is_pk_index`] holds.
    pub(crate) fn of(index: &IndexFileMeta) -> Result<Self> {
        let stored = index.global_index.as_ref().and_then(|meta| meta.source_meta.as_deref());
        let mut input = JavaReader::new(stored.unwrap_or_default());
        let version = input.int()?;
        if version != VERSION {
            return Err(Error::unsupported(format_args!("primary-key index version {version}")));
        }
        let level = input.int()?;
        let files = input.list(|input| Ok((input.utf()?, input.unsigned_long()?)))?;
        input.finish()?;
        let level = Self { level, files };
        if level.row_count() != index.row_count {
            return Err(Error::corrupt("it has another number of rows than its data files"));
        }
        Ok(level)
    }

    pub(crate) fn encode(&self) -> Result<Bytes> {
        let mut out = JavaWriter::default();
        out.int(VERSION);
        out.int(self.level);
        out.list(&self.files, |out, (name, rows)| out.utf(name).map(|()| out.long(*rows as i64)))?;
        Ok(out.into_bytes().into())
    }

    pub(crate) fn row_count(&self) -> u64 {
        self.files.iter().map(|(_, rows)| *rows).fold(0, u64::saturating_add)
    }

    /// Each file's name, with the numbers that its rows have in the index.
    pub(crate) fn into_ranges(self) -> impl Iterator<Item = (String, Range<u64>)> {
        self.files.into_iter().scan(0_u64, |next, (name, rows)| {
            let start = std::mem::replace(next, next.saturating_add(rows));
            Some((name, start..*next))
        })
    }
}

impl IndexFileMeta {
    /// Whether it belongs to a scalar index of a primary-key table.
    pub(crate) fn is_pk_index(&self) -> bool {
        let meta = self.global_index.as_ref();
        meta.is_some_and(|meta| meta.source_meta.is_some() && meta.built_at().is_none())
            && PkIndexKind::named(&self.index_type).is_some()
    }
}
