//! The new values that an update gives to some columns.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};

use crate::blob::{PayloadFetcher, holds_blobs, managed_columns};
use crate::error::{Error, Result};
use crate::predicate::find_field;
use crate::store::{Change, FileStore};
use crate::types::{Batch, DataField};
use crate::write::{InputColumn, check_blobs};

/// Ascending places among the table's columns.
pub(super) type Places = Arc<[usize]>;

/// Some columns of some rows, in the table's types.
pub(super) struct Values {
    pub(super) places: Places,
    pub(super) batch: Batch,
}

impl Values {
    pub(super) fn column_at(&self, place: usize) -> Option<&ArrayRef> {
        self.places.binary_search(&place).ok().map(|index| &self.batch.columns[index])
    }
}

/// The columns that a caller's batch sets.
pub(super) struct Assignment {
    places: Places,
    inputs: Vec<InputColumn>,
    /// The table with only these columns, if they have BLOBs to check.
    with_blobs: Option<Arc<FileStore>>,
}

impl Assignment {
    pub(super) fn of(store: &FileStore, given: &RecordBatch) -> Result<Self> {
        let all = &store.schema().fields;
        let named = given.schema_ref().fields().iter();
        let named = named.map(|field| find_field(all, field.name(), true).cloned());
        let mut places = store.schema().positions_of(&named.collect::<Result<Vec<_>>>()?);
        places.sort_unstable();
        places.dedup();
        if places.is_empty() || places.len() < given.num_columns() {
            return Err(Error::invalid_argument("set at least one column, and none twice"));
        }
        let fields: Vec<DataField> = places.iter().map(|place| all[*place].clone()).collect();
        let has_blobs = fields.iter().any(|field| holds_blobs(field.kind()));
        Ok(Self {
            places: places.into(),
            inputs: fields.iter().map(InputColumn::without_default).collect(),
            with_blobs: has_blobs.then(|| store.with(Change::Columns(fields))),
        })
    }

    pub(super) fn read(&self, given: &RecordBatch) -> Result<Values> {
        let columns = self.inputs.iter().map(|input| input.read(given)).collect::<Result<_>>()?;
        let batch = Batch { columns, rows: given.num_rows() };
        self.with_blobs.iter().try_for_each(|narrow| check_blobs(narrow, &batch, |_| true))?;
        Ok(Values { places: self.places.clone(), batch })
    }
}

/// Stored rows have descriptors for their BLOBs, but a writer takes what a caller would give it.
/// The columns at the `replaced` places are left as they are.
pub(super) fn with_payloads(
    store: &FileStore,
    mut rows: Batch,
    replaced: &[usize],
) -> Result<Batch> {
    let (all, options) = (&store.schema().fields, &store.options().blob);
    let mut places = managed_columns(all, options);
    places.retain(|place| !replaced.contains(place));
    let fields: Vec<DataField> = places.iter().map(|place| all[*place].clone()).collect();
    if let Some(fetcher) = PayloadFetcher::new(&fields, options)? {
        let columns = places.iter().map(|place| rows.columns[*place].clone()).collect();
        let fetched = fetcher.fetch_whole(store.io(), Batch { columns, rows: rows.rows })?;
        for (place, column) in places.into_iter().zip(fetched.columns) {
            rows.columns[place] = column;
        }
    }
    Ok(rows)
}
