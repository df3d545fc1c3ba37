//! Writes an append table's rows so that each file covers a narrow range of some columns.

mod curve;
mod scale;

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};

use super::{DataFileWriter, Sorter};
use crate::error::{Error, Result};
use crate::format::has_order;
use crate::options::SortStrategy;
use crate::store::FileStore;
use crate::types::{Batch, DataField, TypeKind, native_values};
use curve::{Curve, MOST_DIMENSIONS};
use scale::Sample;

/// Two columns get eight ranges each, so that a filter on either skips three quarters of the files
/// even if it lies across a border.
const WANTED_FILES: f64 = 64.0;
/// No file is aimed at less than this share of the target size for the sake of that.
const LEAST_SHARE: f64 = 1.0 / 16.0;
/// Sizes are estimates, and a file that reaches the target ends in the middle of its cell.
const MOST_SHARE: f64 = 0.9;

/// Some distinct columns whose types have an order, and a strategy that can take so many.
#[derive(Clone)]
pub(crate) struct Clustering {
    /// Places among the table's columns.
    columns: Vec<usize>,
    strategy: SortStrategy,
}

/// Rows that can be read more than once.
pub(crate) trait Unsorted {
    /// No fewer than there are.
    fn row_count(&self) -> u64;

    /// What they will about take in files, if that is known.
    fn stored_bytes(&self) -> Option<u64>;

    /// The columns at these places of the written ones.
    fn read(&self, columns: &[usize], take: &mut dyn FnMut(Batch) -> Result<()>) -> Result<()>;
}

impl Clustering {
    pub(crate) fn new(
        fields: &[DataField],
        names: &[String],
        strategy: SortStrategy,
    ) -> Result<Self> {
        let refuse =
            |cause: String| Err(Error::invalid_argument(format_args!("cannot cluster {cause}")));
        let mut columns = Vec::new();
        for name in names {
            let Some(place) = fields.iter().position(|field| field.name == *name) else {
                return refuse(format!("by '{name}': the table has no such column"));
            };
            if !has_order(fields[place].kind()) {
                return refuse(format!("by '{name}': {} has no order", fields[place].kind()));
            } else if columns.contains(&place) {
                return refuse(format!("by '{name}' twice"));
            }
            columns.push(place);
        }
        let strategy = strategy.for_columns(columns.len());
        if columns.is_empty() {
            return refuse("without columns; name some, or set 'clustering.columns'".to_owned());
        } else if strategy != SortStrategy::Order && columns.len() > MOST_DIMENSIONS {
            return refuse(format!("along a curve through more than {MOST_DIMENSIONS} columns"));
        }
        Ok(Self { columns, strategy })
    }

    /// The rows have the columns of `store`, which start with the table's. `advance` is told of each
    /// row twice: when it is read for sorting, and when it is written.
    pub(crate) fn write(
        &self,
        store: &Arc<FileStore>,
        rows: &dyn Unsorted,
        output: &mut DataFileWriter,
        advance: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let mut fields = store.schema().fields.clone();
        let all: Vec<usize> = (0..fields.len()).collect();
        let (curve, cuts) = self.survey(store, rows)?.unzip();
        let mut keys = self.columns.clone();
        if curve.is_some() {
            keys = vec![fields.len()];
            fields.push(DataField::new(-1, "", TypeKind::BigInt.not_null()));
        }
        let mut sorter = Sorter::new(store, &fields, &keys)?;
        rows.read(&all, &mut |mut batch| {
            if let Some(curve) = &curve {
                let columns: Vec<ArrayRef> =
                    self.columns.iter().map(|at| batch.columns[*at].clone()).collect();
                batch.columns.push(Arc::new(Int64Array::from(curve.positions(&columns)?)));
            }
            advance(batch.rows)?;
            sorter.push(batch)
        })?;
        let mut cuts = cuts.into_iter().flatten().peekable();
        for batch in sorter.finish()? {
            let (mut batch, mut start) = (batch?, 0);
            if let Some(positions) = batch.columns.split_off(all.len()).pop() {
                let positions = native_values::<i64>(&positions);
                while let Some(cut) = cuts.next_if(|cut| Some(cut) <= positions.last()) {
                    let end = positions.partition_point(|position| *position < cut);
                    output.write(&batch.slice(start, end - start))?;
                    output.close_file()?;
                    start = end;
                }
            }
            output.write(&batch.slice(start, batch.rows - start))?;
            advance(batch.rows)?;
        }
        Ok(())
    }

    /// The curve through these rows, and the ascending positions on it at which a new file starts.
    fn survey(&self, store: &FileStore, rows: &dyn Unsorted) -> Result<Option<(Curve, Vec<i64>)>> {
        if self.strategy == SortStrategy::Order {
            return Ok(None);
        }
        let mut sample = Sample::new(store.env(), self.columns.len(), rows.row_count())?;
        rows.read(&self.columns, &mut |batch| sample.add(&batch))?;
        let (curve, positions) = Curve::through(sample, self.strategy == SortStrategy::Hilbert);
        let cuts = rows.stored_bytes().map_or(Vec::new(), |bytes| {
            let (total, target) =
                (bytes as f64, store.options().write.files.target_size(false) as f64);
            // Halving a cell that is above this gives two that are about as wanted.
            let largest =
                std::f64::consts::SQRT_2 * (total / WANTED_FILES).max(target * LEAST_SHARE);
            let share = largest.min(target * MOST_SHARE) / total;
            curve::cuts(&positions, (share * positions.len() as f64) as usize)
        });
        Ok(Some((curve, cuts)))
    }
}
