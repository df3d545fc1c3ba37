//! Small tables in memory. Their files have the same names in every process, so that seeds can
//! name them.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use arrow_array::types::Float32Type;
use arrow_array::{
    ArrayRef, Int32Array, Int64Array, ListArray, MapArray, RecordBatch, StringArray,
};

use super::memory::{CONFIG, Files, Memory};
use super::samples::{ROOT, fields_of};
use super::searches::{text_of, vector_of};
use crate::error::{Error, Result};
use crate::format::create_writer;
use crate::index::global::index_type;
use crate::io::PutMode;
use crate::maintain::tags;
use crate::meta::{CommitMessage, DeletionJournal, Offsets, Position, TableSchema};
use crate::options::RawOptions;
use crate::predicate::{Filter, Literal, Operator};
use crate::runtime::{Ambient, Env, Runtime, RuntimeConfig};
use crate::scan::Split;
use crate::store::FileStore;
use crate::table::{
    CommitContext, ReadContext, ScanContext, ScanSettings, Storage, Table, TableIndex,
    WriteContext, analyze, open_by_path,
};
use crate::types::{Batch, BatchStream, DataField, TypeKind};

const COLUMNS: &str =
    "k INT NOT NULL, n BIGINT, s STRING, v ARRAY<FLOAT>, m MAP<STRING NOT NULL, BIGINT>";
/// Nobody's file, which has the first two columns.
pub(crate) const FOREIGN_FILE: &str = "/outside/part.parquet";
pub(crate) const CONSUMER: &str = "reader";
/// A damaged count may promise endless rows of nulls.
const MOST_BATCHES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sample {
    /// With deleted rows, a shredded map, statistics, tags, a consumer, and all of `metadata/`.
    Append,
    /// Its two files share keys.
    Merged,
    /// A primary-key table with deletion vectors and scalar indexes.
    Indexed,
    /// With data evolution. The rows of its first file have a vector and a full-text index.
    Searched,
}

pub(crate) const SAMPLES: [Sample; 4] =
    [Sample::Append, Sample::Merged, Sample::Indexed, Sample::Searched];

/// For each of [`SAMPLES`].
static FILES: LazyLock<Result<Vec<Files>>> =
    LazyLock::new(|| SAMPLES.into_iter().map(Sample::write).collect());

/// Its clock moves only by sleeping, and its UUIDs are the same in each run.
struct Replayed {
    uuids: AtomicU64,
    millis: AtomicU64,
}

impl Ambient for Replayed {
    fn now_millis(&self) -> i64 {
        1_900_000_000_000 + self.millis.load(Relaxed) as i64
    }

    fn uptime(&self) -> Duration {
        Duration::from_millis(self.millis.load(Relaxed))
    }

    fn sleep(&self, time: Duration) {
        self.millis.fetch_add(time.as_millis() as u64 + 1, Relaxed);
    }

    fn uuid(&self) -> uuid::Uuid {
        let count = u128::from(self.uuids.fetch_add(1, Relaxed));
        let spread = count.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
        uuid::Builder::from_random_bytes(spread.to_be_bytes()).into_uuid()
    }
}

fn storage_of(memory: Memory, first_uuid: u64) -> Storage {
    let ambient = Arc::new(Replayed { uuids: first_uuid.into(), millis: 0.into() });
    let env = Env::new(Runtime::new(RuntimeConfig { ambient, ..CONFIG.clone() }));
    Storage::from(&env).with_file_system(Arc::new(memory))
}

/// With empty caches. What it writes is lost with it.
pub(crate) fn open(files: Files) -> Result<Arc<dyn Table>> {
    open_by_path(storage_of(Memory::of(files), 1 << 32), ROOT, None, RawOptions::default())
}

pub(crate) fn store_of(table: &Arc<dyn Table>) -> Result<&Arc<FileStore>> {
    Ok(table.as_file_store("fuzzing")?.store())
}

impl Sample {
    pub(crate) fn files(self) -> Result<Files> {
        Ok(FILES.as_ref().map_err(Error::clone)?[self as usize].clone())
    }

    fn options(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Append => &[
                ("deletion-vectors.enabled", "true"),
                ("fields.m.map.storage-layout", "shared-shredding"),
                ("fields.m.map.shared-shredding.max-columns", "2"),
            ],
            Self::Merged => &[("bucket", "1")],
            Self::Indexed => &[
                ("bucket", "1"),
                ("deletion-vectors.enabled", "true"),
                ("pk-btree.index.columns", "s"),
                ("pk-bitmap.index.columns", "n"),
            ],
            Self::Searched => &[
                ("row-tracking.enabled", "true"),
                ("data-evolution.enabled", "true"),
                ("fields.v.nlist", "2"),
            ],
        }
    }

    fn schema(self) -> Result<TableSchema> {
        let fields = fields_of(COLUMNS)?;
        let plain = [("file.compression", "none"), ("manifest.compression", "none")];
        let has_key = matches!(self, Self::Merged | Self::Indexed);
        Ok(TableSchema {
            version: TableSchema::VERSION,
            highest_field_id: fields.len() as i32 - 1,
            fields,
            primary_keys: Vec::from_iter(has_key.then(|| "k".into())),
            options: self.options().iter().copied().chain(plain).collect(),
            ..TableSchema::default()
        })
    }

    fn write(self) -> Result<Files> {
        let memory = Memory::default();
        let storage = storage_of(memory.clone(), 1);
        let schema = self.schema()?.to_json()?;
        storage.io(ROOT, &[]).put(&format!("{ROOT}/schema/schema-0"), schema, PutMode::Fresh)?;
        let table = &open_by_path(storage, ROOT, None, RawOptions::default())?;
        write_rows(table, 0..40)?;
        if self == Self::Searched {
            for (column, index) in [("v", "ivf-sq"), ("s", "full-text")] {
                if index_type(index).is_ok() {
                    TableIndex::new(table.clone(), column, index, None)?.build()?;
                }
            }
        }
        write_rows(table, 30..50)?;
        if self == Self::Append {
            add_side_files(table)?;
        }
        Ok(memory.files())
    }
}

pub(super) fn rows(keys: Range<u32>) -> Result<RecordBatch> {
    let each = || keys.clone();
    let vectors = each().map(|key| Some(vector_of(key).map(Some)));
    let names = each().flat_map(|key| ["a", "b", ["c", "d"][key as usize % 2]]);
    let ends = Vec::from_iter((0..=keys.len() as u32).map(|row| 3 * row));
    let values = Int64Array::from_iter_values(0..3 * keys.len() as i64);
    let columns: [(_, ArrayRef); 5] = [
        ("k", Arc::new(Int32Array::from_iter_values(each().map(|key| key as i32)))),
        (
            "n",
            Arc::new(Int64Array::from_iter(
                each().map(|key| key.checked_rem(key % 5).map(i64::from)),
            )),
        ),
        ("s", Arc::new(StringArray::from_iter_values(each().map(text_of)))),
        ("v", Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(vectors))),
        (
            "m",
            Arc::new(MapArray::new_from_strings(
                Vec::from_iter(names).into_iter(),
                &values,
                &ends,
            )?),
        ),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn write_rows(table: &Arc<dyn Table>, keys: Range<u32>) -> Result<()> {
    let mut writer = WriteContext::new(table.clone()).new_write()?;
    writer.write(&rows(keys)?)?;
    commit(table, writer.prepare_commit(i64::MAX)?)
}

pub(super) fn commit(table: &Arc<dyn Table>, messages: Vec<CommitMessage>) -> Result<()> {
    CommitContext::new(table.clone()).new_commit()?.apply(i64::MAX, &messages.into()).map(drop)
}

fn add_side_files(table: &Arc<dyn Table>) -> Result<()> {
    let store = store_of(table)?;
    let (io, paths) = (store.io(), store.paths());
    let deleting = WriteContext::new(table.clone());
    commit(table, deleting.prepare_delete(2, Some(&filter()?), None)?)?;
    analyze(&**table, None)?;
    for name in ["a", "b", "c", "d"] {
        tags::create(store, name, Some(1), Some(Duration::from_secs(60)))?;
    }
    store.consumers().reset(CONSUMER, Position::after(store.snapshots().get(1)?.mark()))?;
    Offsets([((Default::default(), 0), 7)].into()).write_hint(io, paths, 1)?;
    // The note of a deletion that fails stays.
    let fail = || Err::<(), _>(Error::io("cannot delete"));
    drop(DeletionJournal::new(io.clone(), ROOT).while_noted(["data-1"].into_iter(), fail));

    let fields = [
        DataField::new(0, "k", TypeKind::Int.not_null()),
        DataField::new(1, "n", TypeKind::BigInt.nullable()),
    ];
    let format = &store.options().format;
    let mut writer = create_writer(io, FOREIGN_FILE, &fields, format.data_file(0), format)?;
    writer.write(&Batch { columns: rows(0..9)?.columns()[..2].into(), rows: 9 })?;
    writer.finish().map(drop)
}

/// Both scalar indexes answer a part of it.
pub(crate) fn filter() -> Result<Filter> {
    let equal = |name: &str, value| Filter::leaf(Operator::Equal, vec![name.into()], vec![value]);
    Filter::and(vec![equal("s", Literal::Bytes(text_of(7).into()))?, equal("n", Literal::Int(1))?])
}

pub(crate) fn plan(table: &Arc<dyn Table>, settings: ScanSettings) -> Result<Vec<Split>> {
    let mut scan = ScanContext::new(table.clone());
    scan.settings = settings;
    Ok(scan.new_scan()?.next_plan()?.unwrap_or_default().splits)
}

pub(super) fn read(
    table: &Arc<dyn Table>,
    filter: Option<Filter>,
    splits: Vec<Split>,
) -> Result<()> {
    let mut context = ReadContext::new(table.clone());
    context.settings.filter = filter;
    validate(context.new_read()?.read_splits(splits)?)
}

pub(super) fn validate(batches: BatchStream) -> Result<()> {
    for batch in batches.take(MOST_BATCHES) {
        let batch = batch?;
        for column in &batch.columns {
            assert_eq!(column.len(), batch.rows);
            column.to_data().validate_full()?;
        }
    }
    Ok(())
}
