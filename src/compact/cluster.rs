//! Clustering: an append table's files are written again, sorted by some columns.
//!
//! New files are in level 0, and each higher level is what one clustering wrote. An incremental one
//! chooses among these runs as universal compaction does.

use std::collections::BTreeMap;

use super::append::{Pack, indivisible_packs, writer_in_place_of};
use super::bucket::{self, total_bytes};
use super::meter::{Listener, Meter};
use super::spec::is_left_to_expire;
use super::task::{Work, input_of};
use super::universal::{Choice, Levels};
use super::{CompactSpec, CompactTask, File};
use crate::error::{Error, Result};
use crate::meta::total_rows;
use crate::options::{BucketMode, ClusteringOptions, SortStrategy};
use crate::read::BucketFiles;
use crate::store::FileStore;
use crate::types::{Batch, DataField};
use crate::version::{Bucket, EntryFilter, Version};
use crate::write::{Clustering, Unsorted};

/// With `clustering.incremental.mode=local-sort`, a task takes about so many target sizes.
const FILES_PER_LOCAL_TASK: u64 = 4;

pub(super) fn is_incremental(store: &FileStore) -> bool {
    store.options().clustering.incremental && !store.has_primary_key()
}

/// One for each bucket, with all its files.
pub(super) fn tasks(
    store: &FileStore,
    version: &Version,
    spec: &CompactSpec,
    columns: &[String],
    strategy: Option<SortStrategy>,
) -> Result<Vec<CompactTask>> {
    let options = &store.options().clustering;
    let columns = if columns.is_empty() { &options.columns } else { columns };
    let mut planner = Planner::new(store, columns, strategy.unwrap_or(options.strategy))?;
    // Later jobs take the top level for sorted as the options say.
    if options.incremental && !planner.follows(options) {
        return Err(Error::invalid_argument(
            "a table with 'clustering.incremental' is clustered only as its options say; alter \
             'clustering.columns' and 'clustering.strategy'",
        ));
    }
    spec.for_each_bucket(store, version, |bucket| {
        planner.add(&bucket, |levels| Some(levels.everything()));
        Ok(())
    })?;
    Ok(planner.tasks)
}

pub(super) fn incremental_tasks(
    store: &FileStore,
    version: &Version,
    spec: &CompactSpec,
) -> Result<Vec<CompactTask>> {
    let options = &store.options().clustering;
    let mut planner = Planner::new(store, &options.columns, options.strategy)?;
    spec.for_each_bucket(store, version, |bucket| {
        let is_due = spec.full && !planner.is_settled(&bucket)?;
        planner.add(&bucket, |levels| match spec.full {
            true => is_due.then(|| levels.everything()),
            false => levels.choose(store.env().wall_clock()),
        });
        Ok(())
    })?;
    for bucket in idle_partitions(store, version, spec)? {
        planner.add(&bucket, |levels| Some(levels.everything()));
    }
    Ok(planner.tasks)
}

/// Those outside the job's filter that are not fully clustered, and have rested longest.
fn idle_partitions(
    store: &FileStore,
    version: &Version,
    spec: &CompactSpec,
) -> Result<Vec<Bucket>> {
    let (options, mut idle) = (store.options(), BTreeMap::new());
    let applies = spec.partition_filter.is_some() && store.bucket_mode() == BucketMode::Unaware;
    let Some(time) = options.clustering.idle_time.filter(|_| applies) else {
        return Ok(Vec::new());
    };
    let since = store.env().wall_clock_millis().saturating_sub_unsigned(time.as_millis() as u64);
    let filter = spec.entry_filter();
    for bucket in version.buckets(&EntryFilter::default()) {
        let bucket = bucket?;
        let top = options.compaction.universal.top_level;
        let unsettled = bucket.files.iter().filter(|file| file.level < top);
        if let Some(newest) = unsettled.map(|file| file.creation_time.unwrap_or(0)).max()
            && newest < since
            && !filter.keeps_bucket(&bucket.partition, bucket.number, store.partition_fields())?
            && !is_left_to_expire(store, &bucket.partition)?
        {
            idle.insert((newest, bucket.partition.clone()), bucket);
        }
        if idle.len() > options.clustering.most_idle_partitions {
            idle.pop_last();
        }
    }
    Ok(idle.into_values().collect())
}

/// Of a table that can be clustered so.
struct Planner<'a> {
    store: &'a FileStore,
    names: &'a [String],
    ids: Vec<i32>,
    /// Not `Auto`.
    strategy: SortStrategy,
    tasks: Vec<CompactTask>,
}

impl<'a> Planner<'a> {
    fn new(store: &'a FileStore, names: &'a [String], strategy: SortStrategy) -> Result<Self> {
        check_table(store)?;
        Clustering::new(&store.schema().fields, names, strategy)?;
        let ids = store.schema().fields_named(names)?.iter().map(|field| field.id).collect();
        Ok(Self {
            store,
            names,
            ids,
            strategy: strategy.for_columns(names.len()),
            tasks: Vec::new(),
        })
    }

    fn follows(&self, options: &ClusteringOptions) -> bool {
        options.columns == self.names
            && options.strategy.for_columns(self.ids.len()) == self.strategy
    }

    /// Whether a full clustering would change nothing. A file's schema tells how it was sorted.
    fn is_settled(&self, bucket: &Bucket) -> Result<bool> {
        let options = &self.store.options().compaction;
        if options.rewrite_all_files
            || !bucket.deletion_vector_files().is_empty()
            || !Levels::new(&bucket.files, &options.universal).is_fully_compacted()
        {
            return Ok(false);
        }
        let oldest = bucket.files.iter().map(|file| file.schema_id).min().unwrap_or(0);
        let then = ClusteringOptions::parse(&self.store.schema_by_id(oldest)?.options);
        Ok(then.is_ok_and(|then| self.follows(&then)))
    }

    fn add(&mut self, bucket: &Bucket, choose: impl FnOnce(&Levels<'_>) -> Option<Choice>) {
        let options = self.store.options();
        let levels = Levels::new(&bucket.files, &options.compaction.universal);
        let Some(Choice { run_count, level }) = choose(&levels) else { return };
        let runs = levels.runs[..run_count].iter().rev();
        let files: Vec<File> = runs.flat_map(|run| run.files.iter().cloned()).collect();
        let enough = match options.clustering.sorts_locally {
            true => options.write.files.target_size(false).saturating_mul(FILES_PER_LOCAL_TASK),
            false => u64::MAX,
        };
        let mut packs: Vec<Pack> = Vec::new();
        let index_files = bucket.deletion_vector_files();
        for pack in indivisible_packs(&files, &index_files, |file, _| Some(Pack::of(file))) {
            match packs.last_mut().filter(|open| open.weight < enough) {
                Some(open) => open.absorb(pack),
                None => packs.push(pack),
            }
        }
        for Pack { files, index_files, .. } in packs {
            let work = Work::Cluster { columns: self.ids.clone(), strategy: self.strategy, level };
            let input = input_of(bucket, files, index_files);
            self.tasks.push(CompactTask::new(self.store, work, vec![input]));
        }
    }
}

fn check_table(store: &FileStore) -> Result<()> {
    let options = store.options();
    if store.has_primary_key() {
        Err(Error::unsupported(
            "clustering a table with a primary key, whose files are in key order",
        ))
    } else if options.layout.data_evolution {
        Err(Error::unsupported("clustering a table with 'data-evolution.enabled'"))
    } else if store.bucket_mode() != BucketMode::Unaware && options.write.append_ordered {
        Err(Error::invalid_argument(
            "clustering changes the order of a bucket's rows; set 'bucket-append-ordered' to false",
        ))
    } else {
        Ok(())
    }
}

/// Sorts all of the bucket's files into one level.
pub(super) fn run(
    bucket: &mut bucket::Bucket,
    column_ids: &[i32],
    strategy: SortStrategy,
    level: i32,
    listener: Listener<'_>,
) -> Result<()> {
    check_table(&bucket.store)?;
    bucket.check_can_be_rewritten()?;
    let schema = bucket.store.schema();
    let names = column_ids.iter().map(|id| Some(schema.field_by_id(*id)?.name.clone()));
    let names: Vec<String> = names.collect::<Option<_>>().ok_or_else(|| {
        Error::invalid_state("this table handle lacks a column that the task clusters by")
    })?;
    let clustering = Clustering::new(&schema.fields, &names, strategy)?;
    let files = bucket.files.clone();
    let (store, mut output) = writer_in_place_of(bucket, &files, level)?;
    let rows =
        StoredRows { reader: bucket.reader()?, files: &files, fields: &store.schema().fields };
    let mut meter = Meter::new(listener, rows.row_count().saturating_mul(2));
    clustering.write(&store, &rows, &mut output, &mut |rows| meter.advance(rows))?;
    bucket.replace(&files, output.finish()?);
    Ok(())
}

struct StoredRows<'a> {
    reader: BucketFiles,
    files: &'a [File],
    fields: &'a [DataField],
}

impl Unsorted for StoredRows<'_> {
    fn row_count(&self) -> u64 {
        total_rows(self.files)
    }

    fn stored_bytes(&self) -> Option<u64> {
        Some(total_bytes(self.files))
    }

    fn read(&self, columns: &[usize], take: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()> {
        let fields: Vec<DataField> = columns.iter().map(|at| self.fields[*at].clone()).collect();
        let reader = self.reader.fetching_ahead(self.files);
        let mut batches = self.files.iter().flat_map(|file| reader.rows(file, &fields, None));
        batches.try_for_each(|rows| take(rows?.1))
    }
}
