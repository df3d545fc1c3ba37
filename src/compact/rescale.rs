//! Rescaling: a partition's rows move into another number of buckets.
//!
//! In a primary-key table, versions keep their level, kind and sequence number. So rows that scans
//! do not show yet are not lost, and neither is the changelog that a later compaction owes for them.
//!
//! The messages name each old file, and no commit may leave a partition with buckets of two counts.
//! So whatever another commit adds, deletes or compacts meanwhile makes them conflict.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array};

use super::bucket::Bucket;
use super::meter::{Listener, Meter};
use super::task::{Work, input_of};
use super::{CompactSpec, CompactTask, File};
use crate::error::{Error, Result};
use crate::merge::KeyValueBatch;
use crate::meta::{CommitMessage, POSTPONE_BUCKET, total_rows};
use crate::options::Operation;
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, DataField, TypeKind, native_values, system_fields};
use crate::version::Version;
use crate::write::{DataFileWriter, FileRole, Sorter};

/// One for each partition that has another number of buckets.
pub(super) fn tasks(
    store: &FileStore,
    version: &Version,
    spec: &CompactSpec,
    requested: Option<i32>,
) -> Result<Vec<CompactTask>> {
    let buckets = target_count(store, requested)?;
    check_routes(store, buckets)?;
    let mut partitions: BTreeMap<BinaryRow, Vec<CommitMessage>> = BTreeMap::new();
    spec.for_each_bucket(store, version, |bucket| {
        if bucket.number != POSTPONE_BUCKET {
            let input = input_of(&bucket, bucket.files.clone(), bucket.dependent_index_files());
            partitions.entry(bucket.partition).or_default().push(input);
        }
        Ok(())
    })?;
    partitions.retain(|_, inputs| inputs.iter().any(|input| input.total_buckets != Some(buckets)));
    let task = |inputs| CompactTask::new(store, Work::Rescale { buckets }, inputs);
    Ok(partitions.into_values().map(task).collect())
}

/// Writers go by the stored option, whatever this handle was loaded with.
fn target_count(store: &FileStore, requested: Option<i32>) -> Result<i32> {
    let declared = store.current()?.schema().options.value_or("bucket", -1)?;
    let obstacle = match (declared, requested) {
        (POSTPONE_BUCKET, Some(count)) => return Ok(count),
        (1.., _) if requested.is_none_or(|count| count == declared) => return Ok(declared),
        (1.., _) => "alter it first, or writers could not add to the new buckets",
        (POSTPONE_BUCKET, None) => "give the number of buckets",
        _ => "the table has no fixed buckets",
    };
    Err(Error::invalid_argument(format_args!(
        "cannot rescale while option 'bucket' is {declared}: {obstacle}"
    )))
}

fn check_routes(store: &FileStore, buckets: i32) -> Result<()> {
    if buckets > 1 && store.bucket_key_fields().is_empty() {
        return Err(store
            .options()
            .raw
            .refuse("bucket-key", "the columns that choose a row's bucket"));
    }
    store.check(Operation::Route)
}

/// The messages make an overwrite, as Java's readers expect when rows change their bucket.
pub(super) fn run(
    store: &Arc<FileStore>,
    inputs: &[CommitMessage],
    buckets: i32,
    listener: Listener<'_>,
) -> Result<Vec<CommitMessage>> {
    check_routes(store, buckets)?;
    let files = || inputs.iter().flat_map(|input| &input.data.new_files);
    let meter = Meter::new(listener, total_rows(files()).saturating_mul(2));
    let partition = &inputs[0].partition;
    let mut mover = Mover { store, partition, buckets, meter, filled: BTreeMap::new() };
    let old =
        inputs.iter().map(|input| Bucket::of_input(store, input)).collect::<Result<Vec<_>>>()?;
    old.iter().try_for_each(Bucket::check_can_be_rewritten)?;
    if store.has_primary_key() {
        for level in files().map(|file| file.level).collect::<BTreeSet<_>>() {
            mover.move_level(&old, level)?;
        }
    } else {
        mover.move_rows(&old)?;
    }
    mover.filled.values_mut().try_for_each(Bucket::index_levels)?;
    let mut messages = Vec::new();
    for input in inputs {
        let mut emptied = CommitMessage::new(partition.clone(), input.bucket, input.total_buckets);
        emptied.data.deleted_files.clone_from(&input.data.new_files);
        emptied.data.deleted_index_files.clone_from(&input.data.new_index_files);
        messages.push(emptied);
    }
    for (number, mut bucket) in mover.filled {
        let message = CommitMessage::new(partition.clone(), number, Some(buckets));
        messages.push(CommitMessage { data: bucket.hand_over()?, ..message });
    }
    Ok(messages)
}

/// Sorts rows by their new bucket, so that one file is open at a time however many buckets there are.
struct Mover<'a> {
    store: &'a Arc<FileStore>,
    partition: &'a BinaryRow,
    buckets: i32,
    meter: Meter<'a>,
    /// They own the new files.
    filled: BTreeMap<i32, Bucket>,
}

impl Mover<'_> {
    /// The rows of a bucket key come from one old bucket, and keep their order.
    fn move_rows(&mut self, old: &[Bucket]) -> Result<()> {
        let fields = &self.store.schema().fields;
        let mut sorter = self.sorter(fields, &[])?;
        for bucket in old {
            let mut files = bucket.files.clone();
            files.sort_by_key(|file| file.min_sequence_number);
            let reader = bucket.reader()?.fetching_ahead(&files);
            for rows in files.iter().flat_map(|file| reader.rows(file, fields, None)) {
                sorter.push(self.routed(rows?.1)?)?;
            }
        }
        self.write(sorter, 0, |output, batch| output.write(&batch))
    }

    fn move_level(&mut self, old: &[Bucket], level: i32) -> Result<()> {
        let schema = self.store.schema();
        let stored = [system_fields::sequence_number(), system_fields::value_kind()];
        let keys = schema.positions_of(self.store.key_fields());
        let mut sorter = self.sorter(&[&schema.fields[..], &stored].concat(), &keys)?;
        for bucket in old {
            let files: Vec<File> =
                bucket.files.iter().filter(|it| it.level == level).cloned().collect();
            for rows in bucket.merged(&files, &schema.fields, true)? {
                sorter.push(self.routed(rows?.into_batch())?)?;
            }
        }
        self.write(sorter, level, |output, batch| {
            output.write_key_values(&KeyValueBatch::from_columns(batch.columns)?)
        })
    }

    /// For what [`Self::routed`] makes of rows of these fields.
    fn sorter(&self, fields: &[DataField], keys: &[usize]) -> Result<Sorter> {
        let routed = [fields, &[DataField::new(-1, "", TypeKind::Int.not_null())]].concat();
        Sorter::new(self.store, &routed, &[&[fields.len()], keys].concat())
    }

    /// Appends each row's new bucket.
    fn routed(&mut self, mut batch: Batch) -> Result<Batch> {
        let fields = self.store.bucket_key_fields();
        let places = self.store.schema().positions_of(fields);
        let key: Vec<ArrayRef> = places.into_iter().map(|at| batch.columns[at].clone()).collect();
        let numbers = match self.buckets {
            1 => vec![0; batch.rows],
            count => self
                .store
                .options()
                .write
                .bucket_function
                .buckets(fields, &key, batch.rows, count)?,
        };
        batch.columns.push(Arc::new(Int32Array::from(numbers)));
        self.meter.advance(batch.rows)?;
        Ok(batch)
    }

    fn write(
        &mut self,
        sorter: Sorter,
        level: i32,
        write: impl Fn(&mut DataFileWriter, Batch) -> Result<()>,
    ) -> Result<()> {
        let mut open: Option<(i32, DataFileWriter)> = None;
        for batch in sorter.finish()? {
            let (mut batch, mut start) = (batch?, 0);
            let numbers =
                batch.columns.pop().ok_or_else(|| Error::internal("rows lost their bucket"))?;
            for same in native_values::<i32>(&numbers).chunk_by(|a, b| a == b) {
                let number = same[0];
                self.finish(open.take_if(|(open, _)| *open != number))?;
                let (_, output) = match &mut open {
                    Some(open) => open,
                    None => {
                        let role = FileRole::Compacted { level };
                        open.insert((
                            number,
                            DataFileWriter::new(self.store, self.partition, number, role)?,
                        ))
                    }
                };
                write(output, batch.slice(start, same.len()))?;
                start += same.len();
            }
            self.meter.advance(batch.rows)?;
        }
        self.finish(open)
    }

    fn finish(&mut self, open: Option<(i32, DataFileWriter)>) -> Result<()> {
        let Some((number, output)) = open else { return Ok(()) };
        let empty = Bucket::open(self.store, self.partition, number, &[], &[])?;
        self.filled.entry(number).or_insert(empty).add(output.finish()?);
        Ok(())
    }
}
