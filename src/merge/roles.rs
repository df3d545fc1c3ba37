//! A merge takes a batch apart into *heads*, the columns that order its rows, and *tails*.

use arrow_array::ArrayRef;

use super::KeyValueBatch;

/// Where a batch's columns go when it is taken apart.
#[derive(Clone, Debug)]
pub(crate) struct ColumnRoles {
    /// The key columns come first.
    pub(crate) heads: Vec<usize>,
    pub(crate) key_count: usize,
    pub(crate) tails: Vec<usize>,
}

impl ColumnRoles {
    pub(crate) fn new(column_count: usize, keys: &[usize], other_heads: &[usize]) -> Self {
        let heads = [keys, other_heads].concat();
        let tails = (0..column_count).filter(|column| !heads.contains(column)).collect();
        Self { heads, key_count: keys.len(), tails }
    }

    pub(crate) fn heads_of(&self, batch: &KeyValueBatch) -> KeyValueBatch {
        let columns = self.heads.iter().map(|column| batch.columns[*column].clone()).collect();
        KeyValueBatch { columns, sequence: batch.sequence.clone(), kinds: batch.kinds.clone() }
    }

    pub(super) fn join(&self, heads: KeyValueBatch, tails: Vec<ArrayRef>) -> KeyValueBatch {
        let places = self.heads.iter().chain(&self.tails);
        let mut columns: Vec<_> = places.zip(heads.columns.into_iter().chain(tails)).collect();
        columns.sort_by_key(|(place, _)| *place);
        columns.dedup_by_key(|(place, _)| *place);
        KeyValueBatch { columns: columns.into_iter().map(|(_, column)| column).collect(), ..heads }
    }
}
