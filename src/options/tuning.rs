//! What one part of the library asks of another, apart from the options that a user sets.

use super::{ByteSize, TableOptions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tuning {
    /// The normal files of a field group have equal ranges, so no size may end one early.
    UnlimitedFiles,
    /// Payloads are copied from where their descriptors point, into one file.
    JoinBlobFiles,
    /// Payloads are copied from where their descriptors point.
    CopyBlobs,
    /// Every attempt at a commit merges all manifests that are short or delete files.
    MergeManifests,
    /// Timestamps keep all their digits, whatever unit the caller reads.
    ExactTimestamps,
    /// Scans merge level 0, also in a table with deletion vectors.
    ShowLevel0,
    /// Rows keep all their digits, and each key is found where it lives, however old it is.
    Editing,
    /// A table of postponed rows is written as if it had so many fixed buckets.
    Buckets(i32),
    /// Postponed rows are written again, as to a table with so many fixed buckets.
    PlacePostponed { buckets: i32, compacts_fully: bool },
}

impl TableOptions {
    /// [`Self::raw`] stays as the user gave it.
    pub(crate) fn tuned(&self, tuning: Tuning) -> Self {
        let mut tuned = self.clone();
        match tuning {
            Tuning::UnlimitedFiles => {
                tuned.write.files.target_size = Some(ByteSize(u64::MAX));
                tuned.write.files.target_rows = u64::MAX;
            }
            Tuning::JoinBlobFiles => {
                tuned.blob.as_descriptor = true;
                tuned.blob.target_file_size = u64::MAX;
            }
            Tuning::CopyBlobs => tuned.blob.as_descriptor = true,
            Tuning::MergeManifests => {
                let manifests = &mut tuned.commit.manifests;
                manifests.is_due = true;
                manifests.full_merge_bytes = 0;
                manifests.min_count = 2;
            }
            Tuning::ExactTimestamps => tuned.read.timestamps_in_micros = false,
            Tuning::Editing => {
                tuned.read.timestamps_in_micros = false;
                tuned.write.dynamic_bucket.index_ttl = None;
            }
            Tuning::Buckets(total) => tuned.layout.bucket = total,
            Tuning::ShowLevel0 => tuned.scan.merge_level_0_with_deletion_vectors = true,
            Tuning::PlacePostponed { buckets, compacts_fully } => {
                tuned.layout.bucket = buckets;
                tuned.layout.write_only = false;
                tuned.blob.as_descriptor = false;
                if compacts_fully {
                    tuned.compaction.full_every_commits = Some(1);
                }
            }
        }
        tuned
    }
}
