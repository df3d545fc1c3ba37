//! The columns of an open file: stored, derived from its metadata, or constant.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, new_null_array};

use crate::error::{Error, Result};
use crate::format::{Coded, RowCursor, RowPick};
use crate::meta::FieldGroup;
use crate::read::BucketFiles;
use crate::read::decoder::Decoder;
use crate::read::evolution::ColumnAdapter;
use crate::read::row_tracking::Tracked;
use crate::types::system_fields::{SEQUENCE_NUMBER_ID, VALUE_KIND_ID};
use crate::types::{DataField, Datum, Encodings, Place, RowKind, array_of, gather, one_run, plain};

/// Moves forward through some of a file's columns.
pub(in crate::read) struct FileColumns {
    pub(super) cursor: Option<Decoder>,
    pub(super) sources: Vec<Source>,
    /// Whether constants may be given as one run.
    pub(super) gives_runs: bool,
}

pub(super) enum Source {
    Stored(ColumnAdapter),
    Tracked {
        tracked: Tracked,
        stored: Option<DataField>,
    },
    /// One value, repeated as often as any batch has needed so far.
    Constant {
        values: ArrayRef,
    },
}

impl Source {
    pub(super) fn constant(field: &DataField, value: Datum<'_>) -> Result<Self> {
        Ok(Self::Constant { values: array_of(field.kind(), &[value])? })
    }

    pub(super) fn nulls(field: &DataField) -> Self {
        Self::Constant { values: new_null_array(&field.data_type.to_arrow(), 1) }
    }

    /// For a column that is the same in all files of the bucket.
    pub(super) fn of_bucket(bucket: &BucketFiles, field: &DataField) -> Result<Option<Self>> {
        let keys = bucket.store.partition_fields();
        let value = match keys.iter().position(|key| key.id == field.id) {
            Some(place) => bucket.partition.view().get(place, keys[place].kind())?,
            None if field.id == VALUE_KIND_ID && !bucket.store.has_primary_key() => {
                Datum::Int(RowKind::INSERT.into())
            }
            None => return Ok(None),
        };
        Self::constant(field, value).map(Some)
    }
}

impl RowCursor for FileColumns {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        Self::read(self, pick)
    }

    fn allow(&mut self, encodings: Encodings) {
        self.gives_runs = encodings.run_ends;
        self.cursor.iter_mut().for_each(|cursor| cursor.allow(encodings));
    }

    fn load(&mut self, row: u64) -> Result<()> {
        self.cursor.as_mut().map_or(Ok(()), |cursor| cursor.load(row))
    }
}

impl FileColumns {
    /// Columns of a field group that none of its files stores.
    pub(in crate::read) fn unstored(
        bucket: &BucketFiles,
        group: &FieldGroup,
        fields: &[DataField],
    ) -> Result<Self> {
        let newest = group.files.first().ok_or_else(|| Error::internal("an empty field group"))?;
        let first = group.files.iter().min_by_key(|file| file.first_row_id).unwrap_or(newest);
        let source = |field: &DataField| {
            let file = if field.id == SEQUENCE_NUMBER_ID { newest } else { first };
            Ok(match Tracked::of(field.id, file) {
                Some(tracked) => Source::Tracked { tracked, stored: None },
                None => Source::of_bucket(bucket, field)?.unwrap_or_else(|| Source::nulls(field)),
            })
        };
        Ok(Self {
            cursor: None,
            gives_runs: false,
            sources: fields.iter().map(source).collect::<Result<_>>()?,
        })
    }

    /// See [`RowCursor::read_coded`].
    pub(in crate::read) fn coded(&mut self, rows: Range<u64>) -> Result<Option<Coded>> {
        match (&mut self.cursor, &self.sources[..]) {
            (Some(cursor), [Source::Stored(adapter)]) if adapter.changes_nothing() => {
                cursor.read_coded(rows)
            }
            _ => Ok(None),
        }
    }

    pub(in crate::read) fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let stored = self.cursor.as_mut().map(|cursor| cursor.read(pick)).transpose()?;
        let mut stored = stored.into_iter().flatten();
        let column = |source: &mut Source| match source {
            Source::Stored(adapter) => {
                let column =
                    stored.next().ok_or_else(|| Error::internal("a column was not read"))?;
                if adapter.changes_nothing() { Ok(column) } else { adapter.adapt(plain(&column)?) }
            }
            Source::Tracked { tracked, stored: field } => {
                tracked.read(pick, field.as_ref().and_then(|_| stored.next()))
            }
            Source::Constant { values } if self.gives_runs && values.null_count() == 0 => {
                one_run(values, pick.len())
            }
            Source::Constant { values } => {
                if values.len() < pick.len() {
                    *values = gather(&[&values.slice(0, 1)], &vec![Place::default(); pick.len()])?;
                }
                Ok(values.slice(0, pick.len()))
            }
        };
        self.sources.iter_mut().map(column).collect()
    }
}
