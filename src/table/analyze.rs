//! ANALYZE: reads a table's rows, and commits what an optimizer wants to know of them.

use arrow_array::{Array, ArrayRef};
use serde_json::{Value, json};

use super::commit::user_or_random;
use super::read::read_store;
use super::scan::table_scan;
use super::{ReadSettings, ScanSettings, Table};
use crate::commit::{CommitSpec, TableCommit};
use crate::error::{Error, ErrorCode, Result};
use crate::merge::comparable_rows;
use crate::meta::Analysis;
use crate::predicate::find_field;
use crate::scan::Split;
use crate::types::{DataField, TypeKind, spanned_bytes};

/// Estimates are then off by about 0.8%.
const REGISTER_BITS: u32 = 14;

/// Returns the new snapshot's id. Without names, it takes all columns that can be compared.
pub(crate) fn analyze(table: &dyn Table, columns: Option<&[String]>) -> Result<i64> {
    let store = table.as_file_store("analyze")?.store();
    let mut commit = TableCommit::new(store.clone(), CommitSpec::new(user_or_random(None, store)))?;
    let (all, mut fields) = (&store.schema().fields, Vec::new());
    match columns {
        None => fields.extend(all.iter().filter(|field| is_comparable(field))),
        Some(names) => {
            for name in names {
                let field = find_field(all, name, true)?;
                if !is_comparable(field) {
                    return Err(Error::unsupported(format_args!(
                        "analyzing column '{name}' of type {}",
                        field.kind()
                    )));
                }
                fields.push(field);
            }
        }
    }
    let plan = table_scan(store, &ScanSettings::default())?.next_plan()?.unwrap_or_default();
    let snapshot_id = plan
        .snapshot_id
        .ok_or_else(|| Error::invalid_state("a table without a snapshot cannot be analyzed"))?;
    let size = |splits: &[Split], of: fn(&Split) -> u64| {
        splits.iter().map(of).fold(0, u64::saturating_add)
    };
    let (stored_rows, stored_bytes) =
        (size(&plan.splits, Split::row_count), size(&plan.splits, Split::byte_size));
    let projection = Some(fields.iter().map(|field| vec![field.name.clone()]).collect());
    let _registers = store.env().reserve(fields.len() << REGISTER_BITS)?;
    let (mut tallies, mut rows) = (vec![Tally::default(); fields.len()], 0);
    for batch in read_store(store, &ReadSettings { projection, ..ReadSettings::default() })?
        .read_splits(plan.splits)?
    {
        let batch = batch?;
        let _comparable = store.env().reserve(2 * batch.byte_size())?;
        rows += batch.rows as u64;
        store
            .env()
            .map(tallies.iter_mut().zip(&batch.columns), |(tally, column)| tally.add(column))?;
    }
    let analysis = Analysis {
        snapshot_id,
        schema_id: store.schema().id,
        merged_record_count: Some(rows as i64),
        merged_record_size: Some(
            (stored_bytes as f64 * rows as f64 / stored_rows.max(1) as f64) as i64,
        ),
        col_stats: Some(
            fields
                .iter()
                .zip(tallies)
                .map(|(field, tally)| (field.name.clone(), tally.summary(field, rows)))
                .collect(),
        ),
    };
    let name = store.file_names().next("stat-", "");
    analysis.write(store.io(), store.paths(), &name)?;
    commit.record_analysis(&name, analysis.schema_id).inspect_err(|error| {
        if error.code() != ErrorCode::CommitUnknown {
            store.io().remove_quietly(&store.paths().statistics(&name));
        }
    })
}

fn is_comparable(field: &DataField) -> bool {
    !field.kind().is_nested() && !matches!(field.kind(), TypeKind::Blob | TypeKind::Geospatial(_))
}

#[derive(Clone, Default)]
struct Tally {
    /// Of a HyperLogLog.
    registers: Vec<u8>,
    nulls: u64,
    bytes: u64,
    longest: u64,
}

impl Tally {
    fn add(&mut self, column: &ArrayRef) -> Result<()> {
        self.registers.resize(1 << REGISTER_BITS, 0);
        self.nulls += column.null_count() as u64;
        let offset_bytes = if column.data_type().is_primitive() { 0 } else { size_of::<i32>() };
        for (place, value) in comparable_rows(std::slice::from_ref(column))?
            .iter()
            .enumerate()
            .filter(|(place, _)| column.is_valid(*place))
        {
            let hash = twox_hash::XxHash64::oneshot(0, value.data());
            let register = &mut self.registers[(hash >> (u64::BITS - REGISTER_BITS)) as usize];
            *register = (*register).max(hash.trailing_zeros() as u8 + 1);
            let length = spanned_bytes(column, place..place + 1);
            let length = length.checked_sub(offset_bytes).unwrap_or(length) as u64;
            (self.bytes, self.longest) = (self.bytes + length, self.longest.max(length));
        }
        Ok(())
    }

    fn distinct(&self) -> u64 {
        let (count, empty) = (
            self.registers.len() as f64,
            self.registers.iter().filter(|rank| **rank == 0).count() as f64,
        );
        let sum: f64 = self.registers.iter().map(|rank| 0.5_f64.powi((*rank).into())).sum();
        let estimate = 0.7213 / (1.0 + 1.079 / count) * count * count / sum;
        // While many registers are empty, their share tells more.
        (if estimate <= 2.5 * count && empty > 0.0 {
            count * (count / empty).ln()
        } else {
            estimate
        })
        .round() as u64
    }

    fn summary(&self, field: &DataField, rows: u64) -> Value {
        let values = rows - self.nulls;
        json!({
            Analysis::COLUMN_ID: field.id,
            Analysis::DISTINCT_COUNT: self.distinct().min(values),
            "nullCount": self.nulls,
            "avgLen": self.bytes.div_ceil(values.max(1)),
            "maxLen": self.longest,
        })
    }
}
