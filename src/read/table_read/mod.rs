//! Chooses how each split is read.

mod data;
mod diff;
mod divide;
mod facts;
mod fetch;
mod fields;
mod parts;
mod payloads;
mod ranked;
mod realtime;
mod retractions;
mod spec;
mod spread;
mod tighten;

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_schema::SchemaRef;

pub(crate) use facts::Facts;
use fields::{check_addresses, fields_to_read, file_read};
pub(crate) use fields::{filterable_fields, to_micros};
use parts::{Origin, plan_parts};
pub(crate) use spec::ReadSpec;

use super::mode::ReadMode;
use super::output::Output;
use super::parallel::{in_order, in_parallel};
use super::unmerged::FileRead;
use super::{BucketFiles, MergeRead, winning_files};
use crate::blob::PayloadFetcher;
use crate::error::{Error, Result};
use crate::io::FileIo;
use crate::merge::{KeyValueBatch, Merger};
use crate::meta::{DataFileMeta, FieldGroup};
use crate::predicate::Predicate;
use crate::read::outgrown::check_fits;
use crate::scan::{DataSplit, FileSet, Split};
use crate::store::FileStore;
use crate::types::system_fields::{self, SEQUENCE_NUMBER_ID, VALUE_KIND_ID, is_address};
use crate::types::{BatchStream, DataField, Encodings, arrow_schema};
use spread::Spread;

#[derive(Clone)]
pub(crate) struct TableRead {
    store: Arc<FileStore>,
    spec: ReadSpec,
    schema: SchemaRef,
    /// For each column of the schema.
    origins: Arc<[Origin]>,
    /// What is read from files that need no merge: each wanted or tested field once.
    row_fields: Vec<DataField>,
    merger: Option<Arc<Merger>>,
    payloads: Option<PayloadFetcher>,
    file_read: Arc<FileRead>,
}

impl TableRead {
    pub(crate) fn new(store: Arc<FileStore>, mut spec: ReadSpec) -> Result<Self> {
        let (options, table) = (store.options(), store.schema());
        spec.fields.extend(spec.row_kinds.then(system_fields::value_kind));
        for field in &mut spec.fields {
            if options.read.timestamps_in_micros {
                to_micros(&mut field.data_type);
            }
            // Retractions and partial updates can leave any column but the key empty.
            field.data_type.nullable |= table.has_primary_key()
                && (spec.row_kinds || spec.keep_retractions || !Merger::chooses_rows(options))
                && table
                    .field_by_id(field.id)
                    .is_some_and(|field| !table.primary_keys.contains(&field.name));
            // As in Java, a row that no blob file covers is null, even in a NOT NULL column.
            field.data_type.nullable |= store.is_in_blob_file(field);
        }
        check_addresses(&store, &spec)?;
        let (origins, tested_parts) = plan_parts(&store, &mut spec)?;
        let row_fields = fields_to_read(&store, &spec, &origins, &tested_parts);
        let payloads = PayloadFetcher::new(&spec.fields, &options.blob)?;
        if payloads.is_some() {
            spec.encodings = Encodings::default();
        }
        let merger = table.has_primary_key().then(|| {
            let stored: Vec<_> = row_fields
                .iter()
                .filter(|field| table.field_by_id(field.column().id).is_some() || is_address(field))
                .cloned()
                .collect();
            Merger::new(table, options, &stored).map(Arc::new)
        });
        Ok(Self {
            schema: arrow_schema(&spec.fields),
            merger: merger.transpose()?,
            payloads,
            file_read: file_read(&store, &spec, &origins, &row_fields).into(),
            origins: origins.into(),
            row_fields,
            spec,
            store,
        })
    }

    pub(crate) fn arrow_schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub(super) fn merger(&self) -> Option<&Arc<Merger>> {
        self.merger.as_ref()
    }

    /// On the caller's thread, and in the order in which Java reads the split.
    pub(crate) fn read_split(&self, split: &Split) -> Result<BatchStream> {
        Ok(in_order(
            self.store.env(),
            self.all_pieces(
                std::slice::from_ref(split),
                Spread::on_one_thread(self.spec.unordered),
            )?,
        ))
    }

    /// On the pool, in any order, unless the splits hold changes, whose order matters.
    pub(crate) fn read_splits(&self, mut splits: Vec<Split>) -> Result<BatchStream> {
        let is_ordered = splits.iter().any(|split| match split {
            Split::Data(split) => split.is_streaming,
            Split::Diff(split) => split.is_streaming,
            _ => false,
        });
        if !is_ordered {
            // Large ones first, so that the threads finish together.
            splits.sort_by_cached_key(|split| std::cmp::Reverse(split.byte_size()));
        }
        let env = self.store.env();
        let spread =
            if is_ordered { Spread::on_one_thread(false) } else { Spread::over(env, &splits) };
        let pieces = self.all_pieces(&splits, spread)?;
        Ok(if is_ordered { in_order(env, pieces) } else { in_parallel(env, pieces) })
    }

    pub(crate) fn io(&self) -> &FileIo {
        self.store.io()
    }

    pub(crate) fn with_io(&self, io: FileIo) -> Self {
        Self { store: self.store.with_io(io), ..self.clone() }
    }

    /// On remote storage, each file that is opened starts the requests for the next ones.
    fn all_pieces(&self, splits: &[Split], spread: Spread) -> Result<Vec<BatchStream>> {
        let data = splits.iter().filter_map(|split| match split {
            // A search may need none of its files.
            Split::Data(split) if split.ranking().is_none() => Some(split),
            _ => None,
        });
        let files = data.flat_map(|split| {
            let files = self.files_to_open(split).into_iter();
            files.map(|file| (file.path(&split.bucket_path), file.file_size))
        });
        let ahead = self.io().with_upcoming(files).map(|io| self.with_io(io));
        let mut pieces = Vec::new();
        for split in splits {
            let of_split = ahead.as_ref().unwrap_or(self).pieces(split, spread)?;
            pieces.extend(of_split.into_iter().map(|piece| (piece, split.snapshot_id())));
        }
        Ok(self.completed(pieces, spread.threads))
    }

    /// Each piece comes with its snapshot's id.
    fn completed(&self, pieces: Vec<(BatchStream, i64)>, threads: usize) -> Vec<BatchStream> {
        match &self.payloads {
            Some(payloads) => self.with_payloads(payloads, pieces, threads),
            None => {
                pieces.into_iter().map(|(piece, id)| explained(&self.store, piece, id)).collect()
            }
        }
    }

    fn files_to_open(&self, split: &DataSplit) -> Vec<Arc<DataFileMeta>> {
        if !self.store.options().layout.data_evolution {
            return split.data.files.clone();
        }
        let groups = FieldGroup::gather(split.data.files.iter().cloned()).unwrap_or_default();
        groups.iter().flat_map(|of| winning_files(&self.store, of, &self.row_fields)).collect()
    }

    /// The parts of a split that can be read independently. None has opened a file yet.
    fn pieces(&self, split: &Split, spread: Spread) -> Result<Vec<BatchStream>> {
        self.store.env().check()?;
        if !matches!(split, Split::Branch(_)) {
            self.check_fits(split)?;
        }
        let check = self.check_for_retractions(split);
        let pieces = match split {
            Split::Data(split) => self.data_pieces(split, spread),
            Split::Diff(split) => self.diff_pieces(split),
            Split::Realtime(split) => self.realtime_pieces(split),
            Split::Listing(_) | Split::Format(_) | Split::Branch(_) => {
                Err(Split::of_another_table())
            }
        };
        Ok(check.into_iter().chain(pieces?).collect())
    }

    /// Opening the files would tell too, but perhaps only after some rows.
    fn check_fits(&self, split: &Split) -> Result<()> {
        let ids = split.files().map(|file| file.schema_id);
        let later: BTreeSet<_> = ids.filter(|id| *id > self.store.schema().id).collect();
        for id in later {
            let schema = self.store.schema_by_id(id)?;
            self.row_fields
                .iter()
                .try_for_each(|it| check_fits(&self.store, &schema, it.column().id))?;
        }
        Ok(())
    }

    fn shape_merged(
        &self,
        merger: &Merger,
        pieces: Vec<BatchStream<KeyValueBatch>>,
    ) -> Result<Vec<BatchStream>> {
        let ids =
            merger.fields().iter().map(|field| field.id).chain([SEQUENCE_NUMBER_ID, VALUE_KIND_ID]);
        let output = self.output(ids.collect())?;
        let shape = |piece: BatchStream<KeyValueBatch>| {
            output.shape(Box::new(piece.map(|batch| Ok(batch?.into_batch()))))
        };
        Ok(pieces.into_iter().map(shape).collect())
    }

    fn merge_read(
        &self,
        merger: &Arc<Merger>,
        filter: Option<Predicate>,
        keep_retractions: bool,
    ) -> MergeRead {
        MergeRead { merger: merger.clone(), filter, keep_retractions }
    }

    fn tuned(&self, bucket: BucketFiles, set: &FileSet) -> BucketFiles {
        bucket.with_deletions_of(set).in_mode(ReadMode::requested(
            self.batch_rows(),
            self.spec.exact,
            self.spec.skipped,
        ))
    }

    fn batch_rows(&self) -> usize {
        self.spec.batch_rows.unwrap_or(self.store.options().read.batch_rows).max(1)
    }

    /// `ids` names the columns that were read.
    fn output(&self, ids: Vec<i32>) -> Result<Output> {
        let place = |id| ids.iter().position(|read| *read == id);
        let places = self.origins.iter().zip(self.spec.fields.iter()).map(|(origin, field)| {
            let planned = place(origin.read.id).map(|place| (place, origin.part.clone()));
            // A diff reads whole columns.
            planned.or_else(|| Some((place(field.column().id)?, field.part.clone())))
        });
        Ok(Output {
            env: self.store.env().clone(),
            schema: self.schema.clone(),
            places: places
                .collect::<Option<_>>()
                .ok_or_else(|| Error::internal("a wanted column was not read"))?,
            batch_rows: self.batch_rows(),
            // The host tightens its filter by the rows that it gets.
            joins: self.spec.encodings.is_plain() && self.file_read.late.current().filter.is_none(),
        })
    }
}

/// A missing file may mean that the snapshot has expired.
fn explained(store: &Arc<FileStore>, piece: BatchStream, snapshot_id: i64) -> BatchStream {
    let store = store.clone();
    let explain = move |error| store.snapshots().unless_expired(snapshot_id, error);
    Box::new(piece.map(move |next| next.map_err(&explain)))
}
