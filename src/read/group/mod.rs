//! Data evolution: a field group read as if it were one file.
//!
//! Each column is decoded by the cursor of the file that wins it, at the same positions, so putting
//! rows together copies nothing.

mod blobs;
mod split_row;
mod stitched;

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::bucket::{lazily, stored_row_bytes};
use super::file::{FileColumns, FileRole, OpenFile};
use super::file_scan::{FileScan, RowSource};
use super::{BucketFiles, Positions};
use crate::error::{Error, Result};
use crate::format::{RowCursor, RowPick, RowRanges};
use crate::index::DeletionVector;
use crate::meta::{DataFileMeta, FieldGroup, WrittenFields};
use crate::predicate::Predicate;
use crate::runtime::Env;
use crate::scan::row_ids_of;
use crate::store::FileStore;
use crate::types::system_fields::{ROW_ID_ID, SEQUENCE_NUMBER_ID, VALUE_KIND_ID};
use crate::types::{Batch, BatchStream, DataField};
use stitched::never_written;

impl BucketFiles {
    /// The rows of a group that are not deleted, have one of `row_ids` and match the filter, whose
    /// fields are among `fields`. Positions count from the group's first row id.
    pub(crate) fn group_rows(
        &self,
        group: FieldGroup,
        fields: &[DataField],
        filter: Option<&Predicate>,
        row_ids: Option<&RowRanges>,
    ) -> BatchStream<(Positions, Batch)> {
        let by_filter = filter.and_then(row_ids_of);
        let rows = [row_ids, by_filter.as_ref()]
            .into_iter()
            .flatten()
            .fold(RowRanges::all(group.rows()), |rows, ids| {
                rows.intersect(&ids.relative_to(group.row_ids.clone()))
            });
        let (bucket, fields, filter) = (self.clone(), fields.to_vec(), filter.cloned());
        lazily(move || {
            let Some(open) = OpenGroup::open(&bucket, group, &fields, filter.as_ref(), rows)?
            else {
                return Ok(Box::new(std::iter::empty()));
            };
            let tested = filter.as_ref().filter(|_| !bucket.mode().prunes_only);
            let batching = bucket.mode().batching(open.env(), &fields, open.stored_row_bytes());
            Ok(bucket
                .mode()
                .skipped
                .until_damage(open.env(), FileScan::batches(&open, &fields, tested, batching)))
        })
    }
}

/// Where a column comes from. Files are given by their place in the group.
#[derive(Clone, PartialEq)]
enum Origin {
    /// The split and the metadata tell, or no file holds it.
    NoFile,
    Normal(usize),
    /// Normal files that each hold some fields of this ROW.
    Split {
        column: i32,
        shares: Vec<split_row::Share>,
    },
    /// The BLOB or vector files that hold it, newest first.
    Dedicated(Vec<usize>),
}

impl Origin {
    fn places(&self) -> Vec<usize> {
        match self {
            Self::NoFile => Vec::new(),
            Self::Normal(place) => vec![*place],
            Self::Split { shares, .. } => shares.iter().map(|share| share.place).collect(),
            Self::Dedicated(places) => places.clone(),
        }
    }
}

struct OpenGroup {
    /// Without deletion vectors, which apply to the group and not to one file.
    bucket: BucketFiles,
    group: FieldGroup,
    origins: Vec<(i32, Origin)>,
    /// The normal files that win a wanted column, by their place in the group.
    open: Vec<(usize, OpenFile)>,
    rows: RowRanges,
    deleted: Option<Arc<DeletionVector>>,
}

impl OpenGroup {
    /// `None` if no row can match.
    fn open(
        bucket: &BucketFiles,
        group: FieldGroup,
        fields: &[DataField],
        filter: Option<&Predicate>,
        mut rows: RowRanges,
    ) -> Result<Option<Self>> {
        if group.rows() > u32::MAX.into() {
            return Err(Error::unsupported("over 2^32 rows in a field group"));
        }
        if rows.is_empty() {
            return Ok(None);
        }
        let origins = origins(&bucket.store, &group, fields)?;
        let used: BTreeSet<usize> =
            origins.iter().flat_map(|(_, origin)| origin.places()).collect();
        let mut wanted = Vec::new();
        for place in 0..group.normal_files().count() {
            let wins = |id| origins.contains(&(id, Origin::Normal(place)));
            if used.contains(&place) {
                wanted.push((place, filter.and_then(|filter| filter.only_fields(wins))));
            }
        }
        // The files that may rule out every row come first, to spare opening the others.
        wanted.sort_by_key(|(_, test)| test.is_none());
        let (plain, mut open) = (bucket.without_deletions(), Vec::new());
        for (place, test) in wanted {
            let file = OpenFile::open(&plain, &group.files[place], test.as_ref(), FileRole::Rows)?;
            let Some(file) = file else { return Ok(None) };
            rows = rows.intersect(&file.rows);
            if rows.is_empty() {
                return Ok(None);
            }
            open.push((place, file));
        }
        open.iter_mut().for_each(|(_, file)| file.rows = rows.clone());
        let deleted = group.anchor().map_or(Ok(None), |anchor| bucket.deletion_vector(anchor))?;
        // A BLOB or vector file is opened in mid-scan, too late to pass over it.
        let plain = plain.in_mode(plain.mode().skipping_nothing());
        Ok(Some(Self { bucket: plain, group, origins, open, rows, deleted }))
    }

    fn stored_row_bytes(&self) -> u64 {
        let width = |place: &usize| {
            let file = &self.group.files[*place];
            // A blob file yields only descriptors here.
            if file.is_blob() { 0 } else { stored_row_bytes(file) }
        };
        let dedicated = self.origins.iter().filter_map(|(_, origin)| match origin {
            Origin::Dedicated(places) => places.iter().map(width).max(),
            _ => None,
        });
        let normal = self.open.iter().map(|(place, _)| width(place));
        normal.chain(dedicated).fold(0, u64::saturating_add)
    }

    fn normal_cursor(&self, place: usize, fields: &[DataField]) -> Result<Box<dyn RowCursor>> {
        match self.open.iter().find(|(open, _)| *open == place) {
            Some((_, file)) => file.cursor_of(fields),
            None => Err(Error::internal("a file of the group was not opened")),
        }
    }

    fn cursor(&self, origin: &Origin, fields: &[DataField]) -> Result<Box<dyn RowCursor>> {
        match origin {
            Origin::NoFile => {
                Ok(Box::new(FileColumns::unstored(&self.bucket, &self.group, fields)?))
            }
            Origin::Normal(place) => self.normal_cursor(*place, fields),
            Origin::Split { shares, .. } => split_row::cursor(&fields[0], shares, |place, part| {
                self.normal_cursor(place, std::slice::from_ref(part))
            }),
            Origin::Dedicated(places) => {
                let files: Vec<Arc<DataFileMeta>> =
                    places.iter().map(|place| self.group.files[*place].clone()).collect();
                if files.iter().any(|file| file.is_blob()) {
                    return blobs::cursor(&self.bucket, &self.group.row_ids, &files, fields);
                }
                stitched::cursor(&self.bucket, &self.group.row_ids, &files, fields, &self.rows)
            }
        }
    }
}

/// The files that reading these fields opens, for fetching ahead. The read itself reports errors.
pub(crate) fn winning_files(
    store: &FileStore,
    group: &FieldGroup,
    fields: &[DataField],
) -> Vec<Arc<DataFileMeta>> {
    let origins = origins(store, group, fields).unwrap_or_default();
    let places: BTreeSet<usize> = origins.iter().flat_map(|(_, origin)| origin.places()).collect();
    places.into_iter().map(|place| group.files[place].clone()).collect()
}

fn origins(
    store: &FileStore,
    group: &FieldGroup,
    fields: &[DataField],
) -> Result<Vec<(i32, Origin)>> {
    let held =
        group.files.iter().map(|file| file.written_fields(&*store.schema_by_id(file.schema_id)?));
    let held = held.collect::<Result<Vec<_>>>()?;
    let origin = |field: &DataField| {
        if matches!(field.id, ROW_ID_ID | SEQUENCE_NUMBER_ID) {
            // A file that does not list its columns may store these too.
            let newest = group.normal_files().next();
            let may_store =
                newest.is_some_and(|file| file.write_cols.is_none() || held[0].holds(field.id));
            return Ok(if may_store { Origin::Normal(0) } else { Origin::NoFile });
        }
        if field.id == VALUE_KIND_ID || store.partition_fields().iter().any(|of| of.id == field.id)
        {
            return Ok(Origin::NoFile);
        }
        let mut holders: Vec<usize> =
            (0..held.len()).filter(|at| held[*at].holds(field.id)).collect();
        let is_normal = |place: &usize| group.files[*place].is_normal();
        if store.is_in_blob_file(field) && !holders.iter().all(is_normal) {
            // A normal file only seems to hold it, for lack of a list of its columns.
            holders.retain(|place| !is_normal(place));
        }
        match holders.first() {
            Some(place) if is_normal(place) => {
                holders.retain(is_normal);
                among_normal_files(store, group, &held, &holders, field.id)
            }
            Some(_) => Ok(Origin::Dedicated(holders)),
            None if field.data_type.nullable => Ok(Origin::NoFile),
            None => Err(never_written(field, &group.row_ids)),
        }
    };
    fields.iter().map(|field| Ok((field.id, origin(field.column())?))).collect()
}

/// `holders` are at least one, newest first.
fn among_normal_files(
    store: &FileStore,
    group: &FieldGroup,
    held: &[WrittenFields],
    holders: &[usize],
    column: i32,
) -> Result<Origin> {
    let newest = Origin::Normal(holders[0]);
    let is_whole = |place: usize| held[place].partial_columns().all(|id| id != column);
    if is_whole(holders[0]) && !store.options().evolution.splits_rows {
        return Ok(newest);
    }
    let now = store.schema().field_by_id(column);
    let Some(now) = now.filter(|now| !now.row_fields().is_empty()) else { return Ok(newest) };
    let mut stored = Vec::new();
    for &place in holders {
        let schema = store.schema_by_id(group.files[place].schema_id)?;
        let own = schema.field_by_id(column).map(|whole| held[place].as_stored(whole));
        stored.extend(own.map(|own| (place, own, is_whole(place))));
    }
    let shares = split_row::shares(now, &stored);
    Ok(if shares.len() > 1 { Origin::Split { column, shares } } else { newest })
}

impl RowSource for OpenGroup {
    fn env(&self) -> &Env {
        self.bucket.store.env()
    }

    fn is_columnar(&self) -> bool {
        self.open.iter().all(|(_, file)| file.is_columnar())
    }

    fn candidates(&self) -> (RowRanges, Option<Arc<DeletionVector>>) {
        (self.rows.clone(), self.deleted.clone())
    }

    fn cursor_of(&self, fields: &[DataField]) -> Result<Box<dyn RowCursor>> {
        let mut parts: Vec<(&Origin, Vec<DataField>)> = Vec::new();
        let mut places = Vec::new();
        for field in fields {
            let (_, origin) = (self.origins.iter().find(|(id, _)| *id == field.id))
                .ok_or_else(|| Error::internal("a column of the group was not planned"))?;
            let part = parts.iter().position(|(same, _)| *same == origin).unwrap_or_else(|| {
                parts.push((origin, Vec::new()));
                parts.len() - 1
            });
            places.push((part, parts[part].1.len()));
            parts[part].1.push(field.clone());
        }
        let parts = parts.iter().map(|(origin, fields)| self.cursor(origin, fields));
        Ok(Box::new(SideBySide { parts: parts.collect::<Result<_>>()?, places }))
    }
}

struct SideBySide {
    parts: Vec<Box<dyn RowCursor>>,
    /// For each column, its part and its place in that.
    places: Vec<(usize, usize)>,
}

impl RowCursor for SideBySide {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let read = self.parts.iter_mut().map(|part| part.read(pick)).collect::<Result<Vec<_>>>()?;
        Ok(self.places.iter().map(|(part, column)| read[*part][*column].clone()).collect())
    }
}
