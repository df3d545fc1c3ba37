//! Reads the rows that a real-time split finds in memory, alone or merged with its files.

use std::sync::Arc;

use arrow_array::ArrayRef;

use super::TableRead;
use crate::error::{Error, Result};
use crate::merge::{Arrangement, KeyValueBatch, Merger, run_of};
use crate::predicate::Predicate;
use crate::read::bucket::lazily;
use crate::read::merged::filtered;
use crate::read::output::narrow;
use crate::read::{BucketFiles, MergeRead};
use crate::scan::RealtimeSplit;
use crate::store::FileStore;
use crate::store::realtime::{RealtimeContext, Segment, joinable};
use crate::types::system_fields::{SEQUENCE_NUMBER_ID, VALUE_KIND_ID};
use crate::types::{BatchStream, DataField};

impl TableRead {
    pub(super) fn realtime_pieces(&self, split: &RealtimeSplit) -> Result<Vec<BatchStream>> {
        let memory = MemoryRows::of(&self.store, self.spec.realtime.as_deref(), split)?;
        let filter = self.spec.filter.clone();
        let Some(merger) = &self.merger else {
            let mut fields = self.row_fields.clone();
            fields.retain(|field| field.id != VALUE_KIND_ID);
            let ids =
                fields.iter().map(|field| field.id).chain([SEQUENCE_NUMBER_ID, VALUE_KIND_ID]);
            let output = self.output(ids.collect())?;
            let rows = memory.appended(fields, filter).map(|batch| Ok(batch?.into_batch()));
            return Ok(vec![output.shape(Box::new(rows))]);
        };
        let bucket = BucketFiles::new(self.store.clone(), &split.partition, split.bucket)?;
        let read = self.merge_read(merger, filter, self.spec.keep_retractions);
        self.shape_merged(
            merger,
            vec![memory.merged(self.tuned(bucket, &split.data), split, read)?],
        )
    }
}

#[derive(Clone)]
struct MemoryRows {
    store: Arc<FileStore>,
    segments: Arc<[Arc<Segment>]>,
    first_offset: i64,
}

impl MemoryRows {
    /// Uses up the split's ticket.
    fn of(
        store: &Arc<FileStore>,
        context: Option<&RealtimeContext>,
        split: &RealtimeSplit,
    ) -> Result<Self> {
        let missing = || Error::invalid_argument("reading a real-time split needs its context");
        let segments = context.ok_or_else(missing)?.redeem(&split.ticket)?.into();
        Ok(Self { store: store.clone(), segments, first_offset: split.first_offset })
    }

    /// In the order of their offsets. `fields` are columns of the table.
    fn appended(
        self,
        fields: Vec<DataField>,
        filter: Option<Predicate>,
    ) -> BatchStream<KeyValueBatch> {
        let (indices, columns) = (0..self.segments.len(), fields.clone());
        let batches = indices.map(move |index| self.load(&self.segments[index], &columns));
        filtered(Box::new(batches), &fields, filter)
    }

    /// In key order. The filter tests merged rows, so it cannot bring an old version back.
    fn merged(
        self,
        bucket: BucketFiles,
        split: &RealtimeSplit,
        read: MergeRead,
    ) -> Result<BatchStream<KeyValueBatch>> {
        let MergeRead { merger, filter, keep_retractions } = read;
        let is_key = |id| self.store.key_fields().iter().any(|key| key.id == id);
        let on_keys = filter.as_ref().and_then(|filter| filter.only_fields(is_key));
        let bucket = bucket.in_mode(bucket.mode().among_runs(false));
        let on_disk = MergeRead { merger: merger.clone(), filter: on_keys, keep_retractions: true };
        let stored = bucket.merged(&split.data.files, &on_disk)?;
        let newest = split.data.files.iter().map(|file| file.max_sequence_number).max();
        let mut sequence = newest.map_or(0, |newest| newest.saturating_add(1));
        Ok(lazily(move || {
            let mut runs = vec![run_of(stored, merger.roles())];
            for segments in joinable(&self.segments) {
                let run = self.sorted_run(segments, &merger, &mut sequence)?;
                // The merge charges for the batch once it has it.
                let mut charge = Some(self.store.env().reserve(run.byte_size())?);
                let batch = std::iter::once(Ok(run)).inspect(move |_| drop(charge.take()));
                runs.push(run_of(Box::new(batch), merger.roles()));
            }
            let merged = merger.merge_runs(self.store.env(), runs, keep_retractions);
            Ok(filtered(merged, merger.fields(), filter))
        }))
    }

    /// One version of each key, numbered as a writer would.
    fn sorted_run(
        &self,
        segments: &[Arc<Segment>],
        merger: &Merger,
        next_sequence: &mut i64,
    ) -> Result<KeyValueBatch> {
        let parts = segments.iter().map(|segment| self.load(segment, merger.fields()));
        let mut rows = KeyValueBatch::concat(&parts.collect::<Result<Vec<_>>>()?)?;
        let first = *next_sequence;
        *next_sequence = first.saturating_add(rows.len() as i64);
        rows.sequence = (0..rows.len() as i64).map(|row| first.saturating_add(row)).collect();
        let versions = merger.order(&merger.roles().heads_of(&rows), Arrangement::Unsorted)?;
        merger.merge_groups(&rows, &versions)
    }

    fn load(&self, segment: &Segment, fields: &[DataField]) -> Result<KeyValueBatch> {
        self.store.env().check()?;
        let rows = segment.rows_from(self.first_offset)?;
        let column = |field: &DataField| -> Result<ArrayRef> {
            let position = self.store.schema().fields.iter().position(|own| own.id == field.id);
            let missing = || Error::unsupported(format_args!("'{}' of real-time rows", field.name));
            narrow(&rows.columns[position.ok_or_else(missing)?], &field.kind().to_arrow())
        };
        Ok(KeyValueBatch { columns: fields.iter().map(column).collect::<Result<_>>()?, ..rows })
    }
}
