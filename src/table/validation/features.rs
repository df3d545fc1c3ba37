//! Rules on features that need or exclude each other.

use super::{Rules, refuse_any};
use crate::error::Result;
use crate::options::{ChangelogProducer, MergeEngineKind};

const KNOWN_FORMATS: [(&str, ()); 9] = [
    ("parquet", ()),
    ("orc", ()),
    ("avro", ()),
    ("csv", ()),
    ("json", ()),
    ("row", ()),
    ("lance", ()),
    ("mosaic", ()),
    ("vortex", ()),
];

impl Rules<'_> {
    /// What a load may override, but a stored schema must keep to.
    pub(super) fn stored_options(&self) -> Result<()> {
        self.options.raw.choice("file.format", &KNOWN_FORMATS)?;
        self.options.raw.choice("vector.file.format", &KNOWN_FORMATS)?;
        refuse_any([
            (self.is_on("auto-create")?, "'auto-create' cannot be stored"),
            (
                self.is_on("sequence.snapshot-ordering")? && !self.options.layout.write_only,
                "'sequence.snapshot-ordering' needs 'write-only'",
            ),
            (
                self.is_set("scan.fallback-branch") && self.is_set("scan.primary-branch"),
                "'scan.fallback-branch' excludes 'scan.primary-branch'",
            ),
        ])
    }

    pub(super) fn feature_pairs(&self) -> Result<()> {
        self.needs_of_key()?;
        self.changelog()?;
        self.clustering()?;
        let (layout, has_key) = (&self.options.layout, self.schema.has_primary_key());
        let sorts_manifests = self.is_on("manifest-sort.enabled")?;
        let sort_fields = self.options.raw.list("manifest-sort.partition-field");
        refuse_any([
            (layout.row_tracking && has_key, "'row-tracking.enabled' excludes a primary key"),
            (
                layout.row_tracking && layout.bucket != -1,
                "'row-tracking.enabled' needs 'bucket'='-1'",
            ),
            (
                layout.data_evolution && !layout.row_tracking,
                "'data-evolution.enabled' needs 'row-tracking.enabled'",
            ),
            (
                self.is_on("sequence.snapshot-ordering")? && !layout.sequence_fields.is_empty(),
                "'sequence.snapshot-ordering' excludes 'sequence.field'",
            ),
            (
                sorts_manifests && !layout.data_evolution && self.schema.partition_keys.is_empty(),
                "'manifest-sort.enabled' needs a partitioned table",
            ),
            (
                sorts_manifests
                    && !sort_fields.iter().all(|name| self.schema.partition_keys.contains(name)),
                "'manifest-sort.partition-field' must be a partition column",
            ),
        ])
    }

    fn needs_of_key(&self) -> Result<()> {
        let switches = [
            "primary-key.nullable",
            "sequence.snapshot-ordering",
            "streaming-read-overwrite",
            "table-read.sequence-number.enabled",
        ];
        let is_append = !self.schema.has_primary_key();
        for key in switches {
            refuse_any([(is_append && self.is_on(key)?, &format!("'{key}' needs a primary key"))])?;
        }
        let has_changelog = self.options.layout.changelog_producer != ChangelogProducer::None;
        refuse_any([(is_append && has_changelog, "'changelog-producer' needs a primary key")])
    }

    fn changelog(&self) -> Result<()> {
        use ChangelogProducer::{FullCompaction, Input, Lookup};
        let layout = &self.options.layout;
        let producer = layout.changelog_producer;
        let is_first_row = layout.merge_engine == MergeEngineKind::FirstRow;
        refuse_any([
            (
                matches!(producer, FullCompaction | Lookup)
                    && self.is_on("streaming-read-overwrite")?,
                "'streaming-read-overwrite' would repeat the changes of this 'changelog-producer'",
            ),
            (
                producer == Lookup && self.is_set("full-compaction.delta-commits"),
                "'full-compaction.delta-commits' excludes 'changelog-producer'='lookup'",
            ),
            (
                is_first_row && matches!(producer, FullCompaction | Input),
                "the first-row engine needs a 'changelog-producer' of none or lookup",
            ),
            (
                layout.deletion_vectors && producer == FullCompaction,
                "'deletion-vectors.enabled' excludes 'changelog-producer'='full-compaction'",
            ),
            (
                layout.deletion_vectors && is_first_row && !self.is_on("pk-clustering-override")?,
                "the first-row engine takes no 'deletion-vectors.enabled'",
            ),
        ])
    }

    fn clustering(&self) -> Result<()> {
        use ChangelogProducer::{FullCompaction, Lookup};
        let layout = &self.options.layout;
        if self.is_on("clustering.incremental")? {
            let is_ordered = self.options.raw.value_or("bucket-append-ordered", true)?;
            refuse_any([
                (self.schema.has_primary_key(), "'clustering.incremental' excludes a primary key"),
                (
                    layout.data_evolution,
                    "'clustering.incremental' excludes 'data-evolution.enabled'",
                ),
                (
                    layout.bucket != -1 && (is_ordered || layout.deletion_vectors),
                    "with buckets, 'clustering.incremental' excludes order and deletion vectors",
                ),
            ])?;
        }
        let fits_override = self.is_set("clustering.columns")
            && layout.sequence_fields.is_empty()
            && !self.is_set("record-level.expire-time")
            && !matches!(layout.changelog_producer, FullCompaction | Lookup)
            && match layout.merge_engine {
                MergeEngineKind::Deduplicate => layout.deletion_vectors,
                engine => engine == MergeEngineKind::FirstRow,
            };
        refuse_any([(
            self.is_on("pk-clustering-override")? && !fits_override,
            "'pk-clustering-override' needs 'clustering.columns', and first-row or deduplicate \
             with deletion vectors; it excludes sequence fields, row expiry and computed changelogs",
        )])
    }
}
