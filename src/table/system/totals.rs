//! The system tables that sum up the files of each partition and bucket.

use std::collections::HashMap;
use std::hash::Hash;

use super::java_text;
use super::listing::{Listing, Request, chosen_snapshot};
use super::rows::{Cell, Rows, all_of, row};
use crate::error::Result;
use crate::meta::{EntryView, FileKind, IndexFileMeta, Snapshot};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::table::FileStoreTable;
use crate::types::text::format_value;
use crate::types::{BinaryRow, Datum};

#[derive(Clone, Copy, Default)]
struct Totals {
    rows: i64,
    bytes: i64,
    files: i64,
    /// Milliseconds on the writer's wall clock. Files that have gone count too, as in Java.
    last_created: Option<i64>,
    total_buckets: i32,
}

impl Totals {
    fn of(entry: &EntryView<'_>) -> Result<Self> {
        let file = entry.to_file(&entry.file()?, true)?;
        let sign = if entry.kind == FileKind::Add { 1 } else { -1 };
        Ok(Self {
            rows: (file.row_count as i64).wrapping_mul(sign),
            bytes: (file.file_size as i64).wrapping_mul(sign),
            files: sign,
            last_created: file.creation_time,
            total_buckets: entry.total_buckets,
        })
    }

    fn add(&mut self, later: Self) {
        self.rows = self.rows.wrapping_add(later.rows);
        self.bytes = self.bytes.wrapping_add(later.bytes);
        self.files += later.files;
        self.last_created = self.last_created.max(later.last_created);
        self.total_buckets = later.total_buckets;
    }
}

/// Of each group that has files. An entry without a key is left out.
fn sum_by<K: Hash + Eq + Send>(
    store: &FileStore,
    snapshot: &Snapshot,
    key: impl Fn(&EntryView<'_>) -> Result<Option<K>> + Sync,
) -> Result<Vec<(K, Totals)>> {
    let parts = store.env().map_io(store.manifests().data_manifests(snapshot)?, |listed| {
        let mut sums = HashMap::<K, Totals>::new();
        store.manifests().open(&listed)?.for_each(|entry| {
            if let Some(key) = key(&entry)? {
                sums.entry(key).or_default().add(Totals::of(&entry)?);
            }
            Ok(())
        })?;
        Ok(sums)
    })?;
    let mut sums = HashMap::<K, Totals>::new();
    for (key, totals) in parts.into_iter().flatten() {
        sums.entry(key).or_default().add(totals);
    }
    Ok(sums.into_iter().filter(|(_, totals)| totals.files > 0).collect())
}

/// In no order. Files that await their bucket do not count.
fn partition_totals(store: &FileStore, snapshot: &Snapshot) -> Result<Vec<(BinaryRow, Totals)>> {
    let postpones = store.bucket_mode() == BucketMode::Postpone;
    sum_by(store, snapshot, |entry| {
        (!postpones || entry.bucket >= 0).then(|| entry.partition_row()).transpose()
    })
}

/// Each partition comes from the branch that a scan would read it from.
fn with_other_branch(
    table: &FileStoreTable,
    own: Vec<(BinaryRow, Totals)>,
) -> Result<Vec<(BinaryRow, Totals)>> {
    let Some(branch) = table.other_branch()? else { return Ok(own) };
    let Some(store) = branch.load()? else { return Ok(own) };
    let other = match chosen_snapshot(&store)? {
        Some(snapshot) => partition_totals(&store, &snapshot)?,
        None => Vec::new(),
    };
    let (preferred, fallback) = if branch.is_primary() { (other, own) } else { (own, other) };
    Ok(fallback.into_iter().chain(preferred).collect::<HashMap<_, _>>().into_iter().collect())
}

pub(super) struct Partitions;

impl Listing for Partitions {
    const NAME: &str = "partitions";
    const COLUMNS: &str = "partition STRING, record_count BIGINT NOT NULL, \
        file_size_in_bytes BIGINT NOT NULL, file_count BIGINT NOT NULL, \
        last_update_time TIMESTAMP(3), created_at TIMESTAMP(3), created_by STRING, \
        updated_by STRING, options STRING, total_buckets INT NOT NULL, done BOOLEAN NOT NULL, \
        deleted_record_count BIGINT";
    const OF_SNAPSHOT: bool = true;

    fn rows(table: &FileStoreTable, request: Request) -> Result<Rows> {
        let store = table.store();
        let (totals, deleted) = request.of_snapshot(store, |snapshot| {
            let counts = request.needs("deleted_record_count");
            let deleted = if counts { deleted_rows(store, snapshot)? } else { HashMap::new() };
            Ok((partition_totals(store, snapshot)?, deleted))
        })?;
        let totals = with_other_branch(table, totals)?;
        let named = totals.iter().map(|(row, sum)| Ok((partition_name(store, row)?, row, sum)));
        let mut named = named.collect::<Result<Vec<_>>>()?;
        named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        all_of(named.into_iter().map(|(name, partition, totals)| {
            row![
                name,
                totals.rows,
                totals.bytes,
                totals.files,
                totals.last_created.map(Cell::wall_clock),
                Cell::NULL,
                Cell::NULL,
                Cell::NULL,
                Cell::NULL,
                totals.total_buckets,
                false,
                deleted.get(partition).copied().unwrap_or(Some(0)),
            ]
        }))
    }
}

/// Unlike a directory's name, it is never escaped nor in the legacy spelling.
fn partition_name(store: &FileStore, partition: &BinaryRow) -> Result<String> {
    let (fields, default) = (store.partition_fields(), &store.options().metadata);
    let pairs = fields.iter().zip(partition.values(fields)?).map(|(field, value)| {
        let text = match value {
            Datum::Null => String::new(),
            _ => format_value(&value, field.kind())?,
        };
        let text = if text.trim().is_empty() { &default.default_partition_name } else { &text };
        Ok(format!("{}={text}", field.name))
    });
    Ok(pairs.collect::<Result<Vec<_>>>()?.join("/"))
}

/// `None` for a partition with a deletion vector whose size was not recorded.
fn deleted_rows(store: &FileStore, snapshot: &Snapshot) -> Result<HashMap<BinaryRow, Option<u64>>> {
    let mut counts = HashMap::new();
    let entries = store.manifests().index_entries(snapshot)?;
    for entry in entries.iter().filter(|e| e.file.index_type == IndexFileMeta::DELETION_VECTORS) {
        let count = counts.entry(entry.partition.clone()).or_insert(Some(0_u64));
        for vector in entry.file.deletion_vectors.iter().flatten() {
            *count = count.zip(vector.cardinality).map(|(sum, more)| sum.saturating_add(more));
        }
    }
    Ok(counts)
}

pub(super) struct Buckets;

impl Listing for Buckets {
    const NAME: &str = "buckets";
    const COLUMNS: &str = "partition STRING, bucket INT NOT NULL, record_count BIGINT NOT NULL, \
        file_size_in_bytes BIGINT NOT NULL, file_count BIGINT NOT NULL, \
        last_update_time TIMESTAMP(3)";

    /// Java lists the latest snapshot whatever the time travel.
    fn rows(table: &FileStoreTable, _: Request) -> Result<Rows> {
        let store = table.store();
        let Some(latest) = store.snapshots().latest()? else { return all_of([]) };
        let sums =
            sum_by(store, &latest, |entry| Ok(Some((entry.partition_row()?, entry.bucket))))?;
        let named = sums.into_iter().map(|((partition, bucket), totals)| {
            Ok((
                (java_text::partition(partition.view(), store.partition_fields())?, bucket),
                totals,
            ))
        });
        let mut named = named.collect::<Result<Vec<_>>>()?;
        named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        all_of(named.into_iter().map(|((partition, bucket), totals)| {
            let updated = totals.last_created.map(Cell::wall_clock);
            row![partition, bucket, totals.rows, totals.bytes, totals.files, updated]
        }))
    }
}
