//! Judging files by their bucket, statistics and embedded index.

use std::sync::{Arc, Mutex};

use ahash::HashMap;
use chrono::{Local, TimeZone};

use super::bucket_selector::BucketSelector;
use crate::error::{Result, ResultExt};
use crate::format::RowRanges;
use crate::index::{FileIndex, if_usable};
use crate::meta::{DataFileMeta, SimpleStats};
use crate::meta::{EntryView, FileView, ManifestFileMeta, StatsView, TableSchema};
use crate::predicate::{ColumnStats, Predicate};
use crate::runtime::lock;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::types::{DataField, Datum, TypeKind};

/// What follows when no row of a file passes the filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ValuePruning {
    /// Only keys are tested.
    Off,
    /// The file's rows stand alone, so it is skipped.
    ByFile,
    /// The file may replace or complete rows of other files, so it is only marked.
    BySection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Skip,
    NoValueMatches,
    Read,
}

pub(crate) struct Pruner<'a> {
    store: &'a FileStore,
    filter: Option<&'a Predicate>,
    values: ValuePruning,
    buckets: Option<BucketSelector<'a>>,
    /// On this machine's wall clock, which is what files record.
    created_from: Option<i64>,
    row_ids: Option<&'a RowRanges>,
    layouts: Mutex<HashMap<Layout<Vec<u8>>, Arc<LayoutTests>>>,
}

/// A schema id, and the encoded list of the columns that have statistics.
type Layout<Columns> = (i64, Columns);

/// The filter as it applies to files of one layout.
struct LayoutTests {
    keys: Option<StatsTest>,
    values: Option<StatsTest>,
    schema: Arc<TableSchema>,
    /// Otherwise the file's rows were hashed as other types.
    same_bucket_key: bool,
}

struct StatsTest {
    predicate: Predicate,
    /// The field id at each position of the statistics.
    columns: Vec<Option<i32>>,
}

impl<'a> Pruner<'a> {
    pub(crate) fn none(store: &'a FileStore) -> Self {
        Self::new(store, None, ValuePruning::Off)
    }

    pub(crate) fn new(
        store: &'a FileStore,
        filter: Option<&'a Predicate>,
        values: ValuePruning,
    ) -> Self {
        let buckets = filter.and_then(|filter| BucketSelector::new(store, filter));
        Self {
            store,
            filter,
            values,
            buckets,
            created_from: None,
            row_ids: None,
            layouts: Mutex::default(),
        }
    }

    pub(crate) fn created_from(self, epoch_millis: Option<i64>) -> Self {
        let on_wall_clock = |millis| match Local.timestamp_millis_opt(millis).single() {
            Some(time) => time.naive_local().and_utc().timestamp_millis(),
            None => millis,
        };
        Self { created_from: epoch_millis.map(on_wall_clock), ..self }
    }

    /// Skips the manifests and files that have none of these rows.
    pub(crate) fn within(self, row_ids: Option<&'a RowRanges>) -> Self {
        Self { row_ids, ..self }
    }

    pub(super) fn keeps_everything(&self) -> bool {
        self.filter.is_none() && self.created_from.is_none() && self.row_ids.is_none()
    }

    /// For the manifest's ADD entries.
    pub(super) fn keeps_manifest(&self, manifest: &ManifestFileMeta) -> Result<bool> {
        if let (Some(wanted), Some(held)) = (self.row_ids, &manifest.row_ids)
            && let (Ok(first), Ok(last)) =
                (u64::try_from(*held.start()), u64::try_from(*held.end()))
            && !wanted.overlaps(first..last + 1)
        {
            return Ok(false);
        }
        // The types of a primary key never change, but those of an append table's bucket key may.
        let same_types = self.store.has_primary_key() || self.store.schema().id == 0;
        match (&self.buckets, manifest.total_buckets, &manifest.buckets) {
            (Some(selector), Some(total @ 1..), Some(range)) if same_types => {
                let buckets = selector.buckets(total)?;
                Ok(*range.start() < 0 || buckets.iter().any(|bucket| range.contains(bucket)))
            }
            _ => Ok(true),
        }
    }

    pub(super) fn file_test(&self) -> FileTest<'_> {
        FileTest { pruner: self, last_layout: None, last_buckets: None }
    }

    fn index_may_match(
        &self,
        predicate: &Predicate,
        schema: &TableSchema,
        file: &FileView<'_>,
    ) -> Result<bool> {
        let index = file.embedded_index.filter(|_| self.store.options().read.use_file_indexes);
        let Some(index) = index else { return Ok(true) };
        let index = FileIndex::embedded(index.to_vec().into());
        let rows = index.select(predicate, &schema.fields, file.row_count);
        Ok(if_usable(self.store.env(), rows.context(|| file.file_name))?
            .is_none_or(|rows| !rows.is_empty()))
    }

    fn layout_tests(&self, filter: &Predicate, file: &FileView<'_>) -> Result<Arc<LayoutTests>> {
        let key = (file.schema_id, file.value_stats_cols_key.to_vec());
        if let Some(known) = lock(&self.layouts).get(&key) {
            return Ok(known.clone());
        }
        let schema = self.store.schema_by_id(file.schema_id)?;
        let on_values = Some(filter).filter(|_| self.values != ValuePruning::Off);
        let tests = LayoutTests::new(
            self.store,
            schema,
            file.value_stats_cols()?.as_deref(),
            filter,
            on_values,
        );
        Ok(lock(&self.layouts).entry(key).or_insert(Arc::new(tests)).clone())
    }
}

/// Judges the files of one manifest, and takes the pruner's locks only when their layout changes.
pub(super) struct FileTest<'a> {
    pruner: &'a Pruner<'a>,
    last_layout: Option<(Layout<&'a [u8]>, Arc<LayoutTests>)>,
    last_buckets: Option<(i32, Arc<[i32]>)>,
}

impl<'a> FileTest<'a> {
    pub(super) fn judge(&mut self, entry: &EntryView<'a>, file: &FileView<'a>) -> Result<Verdict> {
        let pruner = self.pruner;
        if pruner.created_from.zip(file.creation_time).is_some_and(|(from, time)| time < from) {
            return Ok(Verdict::Skip);
        }
        if let Some(wanted) = pruner.row_ids
            && file.row_ids()?.is_some_and(|ids| !wanted.overlaps(ids))
        {
            return Ok(Verdict::Skip);
        }
        let Some(filter) = pruner.filter else { return Ok(Verdict::Read) };
        let in_bucket = self.is_in_selected_bucket(entry)?;
        let layout = (file.schema_id, file.value_stats_cols_key);
        let (_, tests) = match &mut self.last_layout {
            Some(last) if last.0 == layout => last,
            other => other.insert((layout, pruner.layout_tests(filter, file)?)),
        };
        if !in_bucket && tests.same_bucket_key {
            return Ok(Verdict::Skip);
        }
        if let Some(keys) = &tests.keys
            && !keys.may_match(&file.key_stats()?, file.row_count)
        {
            return Ok(Verdict::Skip);
        }
        let Some(values) = &tests.values else { return Ok(Verdict::Read) };
        let may_match = values.may_match(&file.value_stats()?, file.row_count)
            && pruner.index_may_match(&values.predicate, &tests.schema, file)?;
        Ok(match (may_match, pruner.values) {
            (true, _) => Verdict::Read,
            (false, ValuePruning::ByFile) => Verdict::Skip,
            (false, _) => Verdict::NoValueMatches,
        })
    }

    /// By the bucket count that the file was written with.
    fn is_in_selected_bucket(&mut self, entry: &EntryView<'_>) -> Result<bool> {
        let (Some(selector), 0.., total @ 1..) =
            (&self.pruner.buckets, entry.bucket, entry.total_buckets)
        else {
            return Ok(true);
        };
        let (_, buckets) = match &mut self.last_buckets {
            Some(last) if last.0 == total => last,
            other => other.insert((total, selector.buckets(total)?)),
        };
        Ok(buckets.binary_search(&entry.bucket).is_ok())
    }
}

impl LayoutTests {
    fn new(
        store: &FileStore,
        schema: Arc<TableSchema>,
        with_stats: Option<&[impl AsRef<str>]>,
        on_keys: &Predicate,
        on_values: Option<&Predicate>,
    ) -> Self {
        let ids = |fields: &[DataField]| fields.iter().map(|field| Some(field.id)).collect();
        let key_columns: Vec<_> = ids(&schema.key_fields());
        let value_columns = match with_stats {
            Some(names) => names.iter().map(|name| Some(schema.field(name.as_ref())?.id)).collect(),
            None => ids(&schema.fields),
        };
        let stored = |filter: &Predicate| filter.for_file(&store.schema().fields, &schema.fields);
        let on_keys = on_keys.only_fields(|id| key_columns.contains(&Some(id)));
        let is_unchanged = |field: &DataField| {
            schema.field_by_id(field.id).map(DataField::kind) == Some(field.kind())
        };
        Self {
            keys: on_keys
                .as_ref()
                .and_then(stored)
                .map(|predicate| StatsTest { predicate, columns: key_columns }),
            values: on_values
                .and_then(stored)
                .map(|predicate| StatsTest { predicate, columns: value_columns }),
            same_bucket_key: store.bucket_key_fields().iter().all(is_unchanged),
            schema,
        }
    }
}

/// For a filter that came after planning: whether the file's partition and statistics leave a row.
pub(crate) fn file_may_match(
    store: &FileStore,
    partition: &BinaryRow,
    file: &DataFileMeta,
    filter: &Predicate,
) -> Result<bool> {
    let keys = store.partition_fields();
    let place = |id: i32| keys.iter().position(|key| key.id == id);
    if let Some(on_partition) = filter.only_fields(|id| place(id).is_some()) {
        let values = partition.values(keys)?;
        if !on_partition.matches(&|leaf| values[place(leaf.field_id).unwrap_or(0)].clone()) {
            return Ok(false);
        }
    }
    // The values of a retraction may lack its key.
    let on_values = filter
        .only_fields(|id| place(id).is_none() && store.key_fields().iter().all(|key| key.id != id));
    let on_values = on_values.filter(|_| !store.options().layout.data_evolution);
    let tests = LayoutTests::new(
        store,
        store.schema_by_id(file.schema_id)?,
        file.value_stats_cols.as_deref(),
        filter,
        on_values.as_ref(),
    );
    let passes = |test: &Option<StatsTest>, stats: &SimpleStats| {
        test.as_ref().map_or(Ok(true), |test| {
            stats.view().map(|stats| test.may_match(&stats, file.row_count))
        })
    };
    Ok(passes(&tests.keys, &file.key_stats)? && passes(&tests.values, &file.value_stats)?)
}

impl StatsTest {
    fn may_match(&self, stats: &StatsView<'_>, rows: u64) -> bool {
        // With fewer columns than there should be, nothing says which they are.
        let is_whole = stats.min.len() >= self.columns.len();
        self.predicate.may_match(&|leaf| match self
            .columns
            .iter()
            .position(|id| *id == Some(leaf.field_id))
        {
            Some(index) if is_whole && !leaf.is_nested() => {
                column_stats(stats, index, &leaf.kind, rows)
            }
            _ => ColumnStats::unknown(rows),
        })
    }
}

/// A bound that cannot be decoded is unknown.
pub(crate) fn column_stats<'a>(
    stats: &StatsView<'a>,
    index: usize,
    kind: &TypeKind,
    row_count: u64,
) -> ColumnStats<'a> {
    let [min, max] =
        [stats.min, stats.max].map(|row| row.get(index, kind).ok().filter(|_| !kind.is_nested()));
    let mut stats = ColumnStats { min, max, null_count: stats.null_count(index), row_count }
        .unless_implausible();
    match kind {
        TypeKind::Char(_) => stats.min = stats.min.map(before_padding),
        TypeKind::Binary(_) | TypeKind::VarBinary(_) => widen_signed_bounds(&mut stats),
        _ => {}
    }
    stats
}

/// Older Java versions compare bytes as signed, so bounds say nothing past their first difference.
fn widen_signed_bounds(stats: &mut ColumnStats<'_>) {
    let [min, max] = [&stats.min, &stats.max].map(|bound| bound.as_ref()?.as_bytes());
    let Some((min, max)) = min.zip(max).filter(|(min, max)| min != max) else { return };
    let shared = min.iter().zip(max).take_while(|(low, high)| low == high).count();
    // Where the lower bound ends, any byte may follow.
    let length = min.len().min(shared + 1);
    let above = max[..length].iter().rposition(|byte| *byte < u8::MAX);
    let above = above.map(|last| [&max[..last], &[max[last] + 1]].concat());
    let below = min[..length].to_vec();
    (stats.min, stats.max) =
        (Some(Datum::Bytes(below.into())), above.map(|it| Datum::Bytes(it.into())));
}

/// Java bounds a CHAR in ORC by padded values, but they are read without their padding.
fn before_padding(min: Datum<'_>) -> Datum<'_> {
    let unpadded = min.as_bytes().and_then(|text| text.split(|byte| *byte <= b' ').next());
    unpadded.map_or(Datum::Null, |text| Datum::bytes(text).into_owned())
}
