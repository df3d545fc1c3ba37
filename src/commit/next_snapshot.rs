//! Writes the manifests of a snapshot that is about to be published.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::changes::{Changes, count_rows};
use super::job::Job;
use super::{manifest_merge, offsets, row_ids};
use crate::error::{Error, Result};
use crate::meta::{
    CommitKind, FileKind, FileSource, IndexManifestEntry, ManifestEntry, Offsets, SimpleStats,
    Snapshot,
};
use crate::store::FileStore;
use crate::version::{EntryFilter, File, Version};

pub(super) struct Draft<'a> {
    pub(super) job: &'a Job<'a>,
    pub(super) base: Option<&'a Snapshot>,
    pub(super) schema_id: i64,
    /// All index files, with the changes applied.
    pub(super) indexes: &'a [IndexManifestEntry],
    pub(super) merges_manifests: bool,
}

impl Draft<'_> {
    /// Completes `changes` with what depends on the snapshot's id.
    pub(super) fn write(&self, store: &FileStore, changes: &mut Changes) -> Result<Snapshot> {
        let (base, manifests) = (self.base, store.manifests());
        let id = base.map_or(Snapshot::FIRST_ID, |base| base.id + 1);
        let mut next_row_id = base.and_then(|base| base.next_row_id).unwrap_or(0);
        if store.options().layout.row_tracking {
            next_row_id = row_ids::assign(store, id, next_row_id, &mut changes.files)?;
        }
        adjust_entries(store, id, changes);

        let mut carried = base.map_or(Ok(Vec::new()), |base| manifests.data_manifests(base))?;
        if self.merges_manifests {
            carried = manifest_merge::merge(store, carried)?;
        }
        let write_list =
            |entries: &[ManifestEntry]| manifests.write_list(&manifests.write(entries)?);
        let (base_list, base_size) = manifests.rewrite_list(&carried, base)?;
        let (delta_list, delta_size) = write_list(&changes.files)?;
        let has_changelog = !changes.changelog.is_empty();
        let changelog = has_changelog.then(|| write_list(&changes.changelog)).transpose()?;
        let (changelog_manifest_list, changelog_manifest_list_size) = changelog.unzip();
        let index_manifest = match changes.indexes.is_empty() {
            true => base.and_then(|base| base.index_manifest.clone()),
            false => Some(manifests.write_index(self.indexes, base)?),
        };

        let rows_before = match base.and_then(|base| base.total_record_count) {
            Some(rows) => rows,
            None => self.fold_base(store, 0_i64, |rows, file| {
                rows.saturating_add_unsigned(file.row_count)
            })?,
        };

        Ok(Snapshot {
            version: Some(Snapshot::VERSION),
            uuid: Some(store.env().uuid().to_string()),
            id,
            schema_id: self.schema_id,
            base_manifest_list: base_list,
            base_manifest_list_size: Some(base_size),
            delta_manifest_list: delta_list,
            delta_manifest_list_size: Some(delta_size),
            changelog_manifest_list,
            changelog_manifest_list_size,
            index_manifest,
            commit_user: self.job.call.user.to_owned(),
            writer_version: Some(Snapshot::WRITER_VERSION.to_owned()),
            commit_identifier: self.job.call.identifier,
            commit_kind: changes.kind,
            time_millis: store.env().now_millis(),
            total_record_count: Some(rows_before.saturating_add(changes.net_rows())),
            delta_record_count: Some(changes.net_rows()),
            changelog_record_count: has_changelog.then(|| count_rows(&changes.changelog)),
            watermark: self.job.committable.watermark.max(base.and_then(|base| base.watermark)),
            statistics: self.statistics()?,
            properties: Some(self.properties(store, changes)?).filter(|all| !all.is_empty()),
            next_row_id: Some(next_row_id),
            operation: self.job.operation.map(str::to_owned),
            ..Snapshot::default()
        })
    }

    /// They hold for one schema.
    fn statistics(&self) -> Result<Option<String>> {
        match self.job.analysis {
            Some((name, schema_id)) if schema_id == self.schema_id => Ok(Some(name.to_owned())),
            Some(_) => Err(Error::conflict("the table was altered while it was analyzed")),
            None => Ok(self
                .base
                .filter(|base| base.schema_id == self.schema_id)
                .and_then(|base| base.statistics.clone())),
        }
    }

    /// For totals that the base's writer did not record.
    fn fold_base<T>(&self, store: &FileStore, start: T, add: impl Fn(T, &File) -> T) -> Result<T> {
        Version::at(store, self.base)
            .buckets(&EntryFilter::default())
            .try_fold(start, |total, bucket| Ok(bucket?.files.iter().fold(total, &add)))
    }

    fn properties(&self, store: &FileStore, changes: &Changes) -> Result<BTreeMap<String, String>> {
        let mut properties = self.job.committable.properties.clone();
        properties.retain(|key, _| key != Offsets::PROPERTY && !offsets::is_ranges_property(key));
        let offsets_file = offsets::carry_forward(store, self.job, self.base)?;
        properties.extend(offsets_file.map(|file| (Offsets::PROPERTY.to_owned(), file)));
        if !store.options().commit.records_max_sequence {
            return Ok(properties);
        }
        let sequence = |entry: &ManifestEntry| entry.file.max_sequence_number;
        let before = match self.base.map_or(Ok(None), Snapshot::max_sequence_number)? {
            Some(recorded) => Some(recorded),
            None => self.fold_base(store, None, |highest, file| {
                highest.max(Some(file.max_sequence_number))
            })?,
        };
        if let Some(highest) = changes.of_kind(FileKind::Add).map(sequence).max().max(before) {
            properties.insert(Snapshot::MAX_SEQUENCE_PROPERTY.to_owned(), highest.to_string());
        }
        Ok(properties)
    }
}

fn adjust_entries(store: &FileStore, snapshot_id: i64, changes: &mut Changes) {
    let options = &store.options().commit;
    let stamps = options.sequence_is_snapshot_id && changes.kind != CommitKind::Compact;
    for entry in &mut changes.files {
        match entry.kind {
            // Rows that are only moved keep the snapshot ids that they store.
            FileKind::Add if stamps && entry.file.file_source != Some(FileSource::Compact) => {
                let file = Arc::make_mut(&mut entry.file);
                (file.min_sequence_number, file.max_sequence_number) = (snapshot_id, snapshot_id);
            }
            FileKind::Delete if options.manifests.drop_deleted_stats => {
                let file = Arc::make_mut(&mut entry.file);
                (file.value_stats, file.value_stats_cols) = (SimpleStats::EMPTY, Some(Vec::new()));
            }
            _ => {}
        }
    }
}
