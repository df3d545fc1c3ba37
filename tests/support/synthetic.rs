//! A table of metadata alone, with columns `p` (the partition), `k` and `v`, for testing plans.

use std::sync::Arc;

use super::local_io;
use crate::commit::{CommitSpec, TableCommit};
use crate::error::Result;
use crate::io::PutMode;
use crate::meta::{
    CommitKind, CommitMessage, DataFileMeta, FileKind, ManifestEntry, SimpleStats, Snapshot,
    TableSchema,
};
use crate::predicate::{Filter, Literal, Operator};
use crate::scan::{Plan, ScanSpec, TableScan, time_travel};
use crate::store::FileStore;
use crate::tests::support::live_files;
use crate::types::{BinaryRow, DataField, Datum, TypeKind};

pub(crate) type Options<'a> = &'a [(&'a str, &'a str)];

pub(crate) struct Synthetic {
    pub(crate) store: Arc<FileStore>,
    _directory: tempfile::TempDir,
}

fn columns() -> Vec<DataField> {
    let column = |(id, name)| DataField::new(id, name, TypeKind::Int.nullable());
    (0..).zip(["p", "k", "v"]).map(column).collect()
}

pub(crate) fn int_row(values: &[i64]) -> BinaryRow {
    let values: Vec<_> = values.iter().copied().map(Datum::Int).collect();
    BinaryRow::from_values(&columns()[..values.len()], &values)
}

/// An ADD of ten rows at level 0 of the only bucket of partition 0, without statistics.
pub(crate) fn file(name: &str) -> ManifestEntry {
    let file = Arc::new(DataFileMeta {
        file_name: name.into(),
        file_size: 1000,
        row_count: 10,
        delete_row_count: Some(0),
        value_stats_cols: Some(Vec::new()),
        ..DataFileMeta::default()
    });
    ManifestEntry {
        kind: FileKind::Add,
        partition: int_row(&[0]),
        bucket: 0,
        total_buckets: 1,
        file,
    }
}

impl ManifestEntry {
    pub(crate) fn with(mut self, change: impl FnOnce(&mut DataFileMeta)) -> Self {
        change(Arc::make_mut(&mut self.file));
        self
    }

    pub(crate) fn keys(self, min: i64, max: i64) -> Self {
        self.with(|file| {
            (file.min_key, file.max_key) = (int_row(&[min]), int_row(&[max]));
            file.key_stats = SimpleStats::new(&file.min_key, &file.max_key, &[Some(0)]);
        })
    }

    pub(crate) fn values(self, min: i64, max: i64) -> Self {
        self.with(|file| {
            file.value_stats_cols = Some(vec!["v".into()]);
            file.value_stats = SimpleStats::new(&int_row(&[min]), &int_row(&[max]), &[Some(0)]);
        })
    }

    pub(crate) fn level(self, level: i32) -> Self {
        self.with(|file| file.level = level)
    }

    pub(crate) fn in_partition(self, partition: i64) -> Self {
        Self { partition: int_row(&[partition]), ..self }
    }

    pub(crate) fn in_bucket(self, bucket: i32, total_buckets: i32) -> Self {
        Self { bucket, total_buckets, ..self }
    }

    pub(crate) fn deleted(self) -> Self {
        Self { kind: FileKind::Delete, ..self }
    }
}

pub(crate) fn equal(column: &str, value: i64) -> Option<Filter> {
    Some(Filter::leaf(Operator::Equal, vec![column.into()], vec![Literal::Int(value)]).unwrap())
}

/// The files' names, with a bar between splits.
pub(crate) fn names(plan: &Plan) -> String {
    let splits = plan
        .splits
        .iter()
        .map(|split| split.files().map(|file| &*file.file_name).collect::<Vec<_>>().join(" "));
    splits.collect::<Vec<_>>().join(" | ")
}

impl Synthetic {
    pub(crate) fn keyed(options: Options<'_>) -> Self {
        Self::new(&["p", "k"], &[&[("bucket", "1")], options].concat())
    }

    pub(crate) fn unkeyed(options: Options<'_>) -> Self {
        Self::new(&[], options)
    }

    fn new(primary_keys: &[&str], options: Options<'_>) -> Self {
        let schema = TableSchema {
            version: TableSchema::VERSION,
            fields: columns(),
            highest_field_id: 2,
            partition_keys: vec!["p".into()],
            primary_keys: primary_keys.iter().map(|&name| name.into()).collect(),
            options: options.iter().copied().collect(),
            ..TableSchema::default()
        };
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().to_str().unwrap();
        let store = FileStore::open(local_io(), root, None, schema, &Default::default()).unwrap();
        store.schemas().put_if_absent(store.schema()).unwrap();
        Self { store, _directory: directory }
    }

    pub(crate) fn append(&self, entries: impl IntoIterator<Item = ManifestEntry>) -> Snapshot {
        self.commit(CommitKind::Append, entries, |_| {})
    }

    /// Snapshot `n` is from time `1000 * n`.
    pub(crate) fn commit(
        &self,
        commit_kind: CommitKind,
        entries: impl IntoIterator<Item = ManifestEntry>,
        adjust: impl FnOnce(&mut Snapshot),
    ) -> Snapshot {
        let (manifests, snapshots) = (self.store.manifests(), self.store.snapshots());
        let previous = snapshots.latest().unwrap();
        let base = previous.as_ref().map(|previous| manifests.data_manifests(previous).unwrap());
        let id = previous.map_or(0, |previous| previous.id) + 1;
        let mut snapshot = Snapshot {
            id,
            commit_kind,
            time_millis: id * 1000,
            base_manifest_list: manifests.write_list(&base.unwrap_or_default()).unwrap().0,
            delta_manifest_list: self.list_of(entries),
            ..Snapshot::default()
        };
        adjust(&mut snapshot);
        snapshots.put_if_absent(&snapshot).unwrap();
        snapshot
    }

    pub(crate) fn list_of(&self, entries: impl IntoIterator<Item = ManifestEntry>) -> String {
        let (manifests, entries) = (self.store.manifests(), Vec::from_iter(entries));
        manifests.write_list(&manifests.write(&entries).unwrap()).unwrap().0
    }

    /// As another process would load it: with cold caches, and counters at zero.
    pub(crate) fn load(&self, options: Options<'_>) -> Result<Arc<FileStore>> {
        let (root, schema) = (self.store.paths().root(), self.store.schemas().latest()?.unwrap());
        let options = options.iter().copied().collect();
        time_travel(FileStore::open(local_io(), root, None, schema, &options)?)
    }

    pub(crate) fn plan(&self, options: Options<'_>, filter: Option<Filter>) -> Plan {
        plan_of(&self.load(options).unwrap(), filter, None).unwrap()
    }
}

pub(crate) fn plan_of(
    store: &Arc<FileStore>,
    filter: Option<Filter>,
    limit: Option<u64>,
) -> Result<Plan> {
    let filter = filter.map(|filter| filter.bind(&store.schema().fields, true)).transpose()?;
    let mut scan =
        TableScan::new(store.clone(), ScanSpec { filter, limit, ..ScanSpec::default() })?;
    let plan = scan.next_plan()?.unwrap();
    assert!(scan.next_plan()?.is_none());
    Ok(plan)
}

/// A message for each entry, with the entry in its new data.
pub(crate) fn data(entries: impl IntoIterator<Item = ManifestEntry>) -> Vec<CommitMessage> {
    let message = |entry: ManifestEntry| {
        let mut message =
            CommitMessage::new(entry.partition, entry.bucket, Some(entry.total_buckets));
        match entry.kind {
            FileKind::Add => message.data.new_files.push(entry.file),
            FileKind::Delete => message.data.deleted_files.push(entry.file),
        }
        message
    };
    entries.into_iter().map(message).collect()
}

/// A message for each entry, with the entry in its compaction.
pub(crate) fn compaction(entries: impl IntoIterator<Item = ManifestEntry>) -> Vec<CommitMessage> {
    let mut messages = data(entries);
    messages.iter_mut().for_each(|message| std::mem::swap(&mut message.data, &mut message.compact));
    messages
}

/// The names of the latest snapshot's files, sorted.
pub(crate) fn live_names(store: &FileStore) -> String {
    let latest = store.snapshots().latest().unwrap().unwrap();
    let entries = live_files(store, &latest);
    let mut names: Vec<_> = entries.iter().map(|entry| &*entry.file.file_name).collect();
    names.sort_unstable();
    names.join(" ")
}

pub(crate) fn commit_as(
    store: &Arc<FileStore>,
    user: &str,
    identifier: i64,
    messages: Vec<CommitMessage>,
) -> Result<Option<i64>> {
    make_files(store, &messages);
    TableCommit::new(store.clone(), CommitSpec::new(user))?.commit(identifier, &messages.into())
}

/// Empty ones, since a commit checks that they exist.
pub(crate) fn make_files(store: &FileStore, messages: &[CommitMessage]) {
    let (io, paths) = (local_io(), store.paths());
    for CommitMessage { partition, bucket, data, compact, .. } in messages {
        let directory = paths.bucket_path(partition, *bucket).unwrap();
        for increment in [data, compact] {
            let files = increment.written_files().flat_map(|file| file.all_paths(&directory));
            let indexes = increment
                .new_index_files
                .iter()
                .flat_map(|file| paths.index_file(partition, *bucket, file));
            for path in files.chain(indexes).filter(|path| !io.exists(path).unwrap()) {
                io.put(&path, "", PutMode::Hint).unwrap();
            }
        }
    }
}
