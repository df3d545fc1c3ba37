//! The list of a table's partitions.

use std::sync::Arc;

use arrow_array::builder::{MapBuilder, StringBuilder};
use arrow_array::{ArrayRef, Int32Array, Int64Array, RecordBatch};
use arrow_schema::SchemaRef;

use crate::error::Result;
use crate::meta::PartitionStatistics;
use crate::types::Batch;

pub(crate) fn partitions_as_batch(
    partitions: &[PartitionStatistics],
) -> Result<(SchemaRef, Batch)> {
    let mut specs = MapBuilder::new(None, StringBuilder::new(), StringBuilder::new());
    for partition in partitions {
        specs.keys().extend(partition.spec.keys().map(Some));
        specs.values().extend(partition.spec.values().map(Some));
        specs.append(true)?;
    }
    let longs = |get: fn(&PartitionStatistics) -> i64| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(partitions.iter().map(get)))
    };
    let buckets = Int32Array::from_iter_values(partitions.iter().map(|one| one.total_buckets));
    let batch = RecordBatch::try_from_iter([
        ("spec", Arc::new(specs.finish()) as ArrayRef),
        ("record_count", longs(|one| one.record_count)),
        ("file_size_in_bytes", longs(|one| one.file_size_in_bytes)),
        ("file_count", longs(|one| one.file_count)),
        ("last_file_creation_time", longs(|one| one.last_file_creation_time)),
        ("total_buckets", Arc::new(buckets)),
    ])?;
    let (schema, columns, rows) = batch.into_parts();
    Ok((schema, Batch { columns, rows }))
}
