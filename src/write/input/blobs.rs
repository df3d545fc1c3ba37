//! What is checked of BLOB values before any of them is stored.

use crate::blob::{BlobColumn, Descriptor, PayloadSource, holds_blobs, is_view, map_keys_of};
use crate::error::{Error, Result, ResultExt};
use crate::store::FileStore;
use crate::types::{Batch, DataField};

/// The batch has the columns of `store`. Of a row that is not `stored`, the BLOBs are ignored.
pub(crate) fn check_blobs(
    store: &FileStore,
    batch: &Batch,
    stored: impl Fn(usize) -> bool,
) -> Result<()> {
    let columns = store.schema().fields.iter().zip(&batch.columns);
    for (field, column) in columns.filter(|(field, _)| holds_blobs(field.kind())) {
        let rows = (0..batch.rows).filter(|row| stored(*row));
        check_column(store, field, &BlobColumn::new(column)?, rows)
            .context(|| format!("column '{}'", field.name))?;
    }
    Ok(())
}

fn check_column(
    store: &FileStore,
    field: &DataField,
    column: &BlobColumn,
    rows: impl Iterator<Item = usize> + Clone,
) -> Result<()> {
    let options = &store.options().blob;
    let mut values = rows.clone().flat_map(|row| column.values_of(row)).map(|(_, value)| value);
    let require = |holds: bool, kind: &str| match holds {
        true => Ok(()),
        false => Err(Error::invalid_argument(format_args!("a value is no BLOB {kind}"))),
    };
    if options.view_fields.contains(&field.name) {
        return require(values.all(is_view), "view");
    }
    if options.descriptor_fields.contains(&field.name) {
        return require(values.all(|value| Descriptor::parse(value).is_ok()), "descriptor");
    }
    for row in rows.filter(|_| !store.has_primary_key()) {
        map_keys_of(field.kind(), column, row)?;
    }
    PayloadSource::new(store.blob_source(), options).check(values)
}
