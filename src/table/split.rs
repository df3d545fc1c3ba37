//! What an engine needs to schedule a split, or to read its files with a reader of its own.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, StringArray};
use arrow_schema::{Field, Schema, SchemaRef};

use crate::error::{Error, Result, ResultExt};
use crate::index::DeletionVector;
use crate::meta::DataFileMeta;
use crate::scan::{DataSplit, Split};
use crate::store::FileStore;
use crate::types::{Batch, DataField, array_of, arrow_schema};

fn raw(split: &Split) -> Result<&DataSplit> {
    split.as_raw().ok_or_else(|| {
        Error::unsupported("this split's files need a merge or hold changes, so they are not raw")
    })
}

/// One row for each file.
pub(crate) fn raw_files(split: &Split) -> Result<(SchemaRef, Batch)> {
    let split = raw(split)?;
    let texts = |of: &dyn Fn(&DataFileMeta) -> String| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(split.data.files.iter().map(|file| of(file))))
    };
    let numbers = |of: fn(&DataFileMeta) -> Option<i64>| -> ArrayRef {
        Arc::new(Int64Array::from_iter(split.data.files.iter().map(|file| of(file))))
    };
    let deleted = split.data.iter().map(|(_, deletion)| {
        deletion.map_or(Some(0), |deletion| deletion.cardinality).map(|count| count as i64)
    });
    let columns = [
        ("path", texts(&|file| file.path(&split.bucket_path)), false),
        ("size", numbers(|file| Some(file.file_size as i64)), false),
        ("format", texts(&|file| file.format().to_ascii_lowercase()), false),
        ("schema_id", numbers(|file| Some(file.schema_id)), false),
        ("row_count", numbers(|file| Some(file.row_count as i64)), false),
        ("first_row_id", numbers(|file| file.first_row_id), true),
        ("deleted_row_count", Arc::new(Int64Array::from_iter(deleted)), true),
    ];
    let fields = (columns.each_ref())
        .map(|(name, column, nullable)| Field::new(*name, column.data_type().clone(), *nullable));
    let columns = columns.map(|(_, column, _)| column).into();
    Ok((Schema::new(fields.to_vec()).into(), Batch { columns, rows: split.data.files.len() }))
}

/// Ascending.
pub(crate) fn deleted_positions(store: &FileStore, split: &Split, file: usize) -> Result<ArrayRef> {
    let files = &raw(split)?.data;
    let Some((file, deletion)) = files.iter().nth(file) else {
        let count = files.files.len();
        return Err(Error::invalid_argument(format_args!("no file {file} in a split of {count}")));
    };
    let mut deleted = match deletion {
        Some(place) => DeletionVector::read(store.io(), place)?,
        None => DeletionVector::default(),
    };
    deleted.remove_range(file.row_count..);
    let count = deleted.len() as usize;
    let _reservation = store.env().reserve(count.saturating_mul(size_of::<i64>()))?;
    let mut positions = Vec::new();
    positions.try_reserve_exact(count).map_err(Error::memory_limit)?;
    positions.extend(deleted.iter().map(|position| position as i64));
    Ok(Arc::new(Int64Array::from(positions)))
}

/// One row, of the partition columns.
pub(crate) fn partition_values(store: &FileStore, split: &Split) -> Result<(SchemaRef, Batch)> {
    check_belongs(store, split)?;
    let fields = store.partition_fields();
    let column =
        |(field, value): (&DataField, _)| array_of(field.kind(), &[value]).context(|| &field.name);
    let columns = fields.iter().zip(split.partition().values(fields)?).map(column);
    Ok((arrow_schema(fields), Batch { columns: columns.collect::<Result<_>>()?, rows: 1 }))
}

/// Each partition column's name, followed by its value as the directory spells it, unescaped.
pub(crate) fn partition_spec(store: &FileStore, split: &Split) -> Result<Vec<String>> {
    check_belongs(store, split)?;
    let spec = store.paths().partition_names().spec(split.partition())?;
    Ok(spec.into_iter().flat_map(|(name, value)| [name.to_owned(), value]).collect())
}

fn check_belongs(store: &FileStore, split: &Split) -> Result<()> {
    let (found, expected) = (split.partition().view().len(), store.partition_fields().len());
    if found != expected {
        return Err(Error::invalid_argument(format_args!(
            "the split is of another table: it has {found} partition columns, not {expected}"
        )));
    }
    Ok(())
}
