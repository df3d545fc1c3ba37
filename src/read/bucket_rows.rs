//! The rows of one of a bucket's files, as a stream.

use std::sync::Arc;

use super::Positions;
use super::bucket::{BucketFiles, lazily, stored_row_bytes, with_sequence_and_kind};
use super::file::{FileRole, OpenFile};
use super::file_scan::FileScan;
use super::mode::ReadMode;
use crate::error::ResultExt;
use crate::merge::KeyValueBatch;
use crate::meta::DataFileMeta;
use crate::predicate::Predicate;
use crate::types::{Batch, BatchStream, DataField};

impl BucketFiles {
    /// The rows of a file that are not deleted and match the filter, whose fields are among `fields`.
    pub(crate) fn rows(
        &self,
        file: &Arc<DataFileMeta>,
        fields: &[DataField],
        filter: Option<&Predicate>,
    ) -> BatchStream<(Positions, Batch)> {
        self.scan(file, fields.to_vec(), filter, FileRole::Rows)
    }

    /// Like [`Self::rows`], with the sequence numbers and kinds of a primary-key table.
    pub(crate) fn key_values(
        &self,
        file: &Arc<DataFileMeta>,
        fields: &[DataField],
        filter: Option<&Predicate>,
    ) -> BatchStream<(Positions, KeyValueBatch)> {
        let name = file.file_name.clone();
        let batches = self.scan(file, with_sequence_and_kind(fields), filter, FileRole::KeyValues);
        Box::new(batches.map(move |next| {
            let (positions, batch) = next?;
            Ok((positions, KeyValueBatch::from_columns(batch.columns).context(|| &name)?))
        }))
    }

    /// The keys that match the filter, those of retractions too.
    pub(super) fn keys(
        &self,
        file: &Arc<DataFileMeta>,
        filter: Option<&Predicate>,
    ) -> BatchStream<(Positions, Batch)> {
        let bucket = self.in_mode(ReadMode {
            prunes_only: false,
            batch_rows: usize::from(u16::MAX),
            ..self.mode
        });
        bucket.scan(file, self.store.key_fields().to_vec(), filter, FileRole::KeyValues)
    }

    fn scan(
        &self,
        file: &Arc<DataFileMeta>,
        fields: Vec<DataField>,
        filter: Option<&Predicate>,
        role: FileRole,
    ) -> BatchStream<(Positions, Batch)> {
        let (bucket, file, filter) = (self.clone(), file.clone(), filter.cloned());
        lazily(move || {
            let Some(open) = OpenFile::open(&bucket, &file, filter.as_ref(), role)? else {
                return Ok(Box::new(std::iter::empty()));
            };
            let tested = filter.as_ref().filter(|_| !bucket.mode().prunes_only);
            let batching = bucket.mode().batching(open.env(), &fields, stored_row_bytes(&file));
            Ok(bucket
                .mode()
                .skipped
                .until_damage(open.env(), FileScan::batches(&open, &fields, tested, batching)))
        })
    }
}
