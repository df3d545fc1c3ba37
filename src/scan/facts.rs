//! What the metadata of splits tells about the rows that they give when read without a filter.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::split::live_rows;
use super::{DataSplit, Split};
use crate::error::Result;
use crate::merge::Merger;
use crate::meta::{DataFileMeta, DeletionFile};
use crate::predicate::ColumnStats;
use crate::store::FileStore;
use crate::types::{DataField, Datum, TypeKind};
use crate::version::column_stats;

/// Of one column in some rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ColumnFacts {
    pub(crate) values: Values,
    /// No more are null. `None` is unknown.
    pub(crate) nulls: Option<u64>,
    pub(crate) are_nulls_exact: bool,
}

/// Those that are not null.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Values {
    None,
    /// The least and the greatest that there can be, each with whether a row is known to have it.
    Between([(Datum<'static>, bool); 2]),
    Unknown,
}

impl ColumnFacts {
    pub(crate) const UNKNOWN: Self =
        Self { values: Values::Unknown, nulls: None, are_nulls_exact: false };
    const NO_ROWS: Self = Self { values: Values::None, nulls: Some(0), are_nulls_exact: true };

    fn join(&mut self, other: Self) {
        self.nulls = self.nulls.zip(other.nulls).and_then(|(a, b)| a.checked_add(b));
        self.are_nulls_exact &= other.are_nulls_exact && self.nulls.is_some();
        match (&mut self.values, other.values) {
            (Values::Unknown, _) | (_, Values::None) => {}
            (Values::Between(own), Values::Between(theirs)) => {
                for ((own, theirs), beyond) in own
                    .iter_mut()
                    .zip(theirs)
                    .zip([std::cmp::Ordering::Less, std::cmp::Ordering::Greater])
                {
                    if theirs.0.cmp(&own.0) == beyond {
                        *own = theirs;
                    } else if theirs.0 == own.0 {
                        own.1 |= theirs.1;
                    }
                }
            }
            (own, theirs) => *own = theirs,
        }
    }
}

/// Where the files of one layout have a column's statistics.
#[derive(Clone, Copy)]
enum Place {
    Partition(usize),
    Key(usize),
    /// And how many columns the statistics have.
    Value(usize, usize),
    /// The files are older than the column.
    Absent,
    Unknown,
}

/// A schema id, and the columns that have statistics.
type Layout<'a> = (i64, Option<&'a [String]>);

pub(crate) struct FactFinder<'a> {
    store: &'a FileStore,
    fields: &'a [DataField],
    layouts: HashMap<Layout<'a>, Vec<Place>>,
}

impl<'a> FactFinder<'a> {
    /// A field that differs from the table's has no facts.
    pub(crate) fn new(store: &'a FileStore, fields: &'a [DataField]) -> Self {
        Self { store, fields, layouts: HashMap::new() }
    }

    pub(crate) fn of_splits(&mut self, splits: &'a [Split]) -> Result<Vec<ColumnFacts>> {
        let mut all = vec![ColumnFacts::NO_ROWS; self.fields.len()];
        for split in splits {
            self.store.env().check()?;
            let split = match split {
                Split::Data(split) if split.ranking().is_none() => split,
                _ => return Ok(vec![ColumnFacts::UNKNOWN; all.len()]),
            };
            for (file, deletions) in split.data.iter() {
                all.iter_mut()
                    .zip(self.of_file(split, file, deletions)?)
                    .for_each(|(all, more)| all.join(more));
            }
        }
        Ok(all)
    }

    /// Of those rows of the split that come from this file.
    pub(super) fn of_file(
        &mut self,
        split: &DataSplit,
        file: &'a DataFileMeta,
        deletions: Option<&DeletionFile>,
    ) -> Result<Vec<ColumnFacts>> {
        let store = self.store;
        let places = match self.layouts.entry((file.schema_id, file.value_stats_cols.as_deref())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(places_in(store, self.fields, file)?),
        };
        let may_skip = store.options().scan.skipped_files.skips_any();
        let stands_alone =
            split.raw_convertible && !split.is_streaming && !store.may_hold_retractions(file);
        let is_whole = stands_alone
            && !may_skip
            && split.part.is_none()
            && split.selection.is_none()
            && live_rows(file.row_count, deletions) == Some(file.row_count);
        // Any other engine makes values that no file has.
        let keeps_values =
            !store.has_primary_key() || stands_alone || Merger::chooses_rows(store.options());
        let (keys, values, rows) =
            (file.key_stats.view()?, file.value_stats.view()?, file.row_count);
        let facts = |(field, place): (&DataField, &Place)| {
            let (kind, all_null) = (
                field.kind(),
                ColumnStats { null_count: Some(rows), ..ColumnStats::unknown(rows) },
            );
            Ok(match *place {
                Place::Partition(index) => {
                    let value = split.partition.view().get(index, kind)?.into_owned();
                    let nulls = Some(if value.is_null() { rows } else { 0 });
                    let values = if value.is_null() {
                        Values::None
                    } else {
                        Values::Between([
                            (value.clone(), is_whole && rows > 0),
                            (value, is_whole && rows > 0),
                        ])
                    };
                    ColumnFacts { values, nulls, are_nulls_exact: is_whole }
                }
                Place::Key(index) => {
                    believed(column_stats(&keys, index, kind, rows), kind, is_whole, file)
                }
                Place::Value(index, count) if keeps_values && values.min.len() >= count => {
                    believed(column_stats(&values, index, kind, rows), kind, is_whole, file)
                }
                Place::Absent if keeps_values => believed(all_null, kind, is_whole, file),
                _ => ColumnFacts::UNKNOWN,
            })
        };
        self.fields.iter().zip(places.iter()).map(facts).collect()
    }
}

fn places_in(store: &FileStore, fields: &[DataField], file: &DataFileMeta) -> Result<Vec<Place>> {
    let schema = store.schema_by_id(file.schema_id)?;
    let names: Vec<&String> = match &file.value_stats_cols {
        Some(names) => names.iter().collect(),
        None => schema.fields.iter().map(|field| &field.name).collect(),
    };
    let (by_name, keys): (HashMap<_, _>, _) =
        (names.iter().copied().zip(0..).collect(), schema.key_fields());
    let place = |field: &DataField| {
        let among = |fields: &[DataField]| fields.iter().position(|other| other.id == field.id);
        if store.schema().field_by_id(field.id).map(DataField::kind) != Some(field.kind())
            || field.kind().is_nested()
        {
            return Place::Unknown;
        } else if let Some(index) = among(store.partition_fields()) {
            return Place::Partition(index);
        }
        match schema.field_by_id(field.id) {
            // A later file may hold other values for the same rows, or none.
            _ if store.options().layout.data_evolution => Place::Unknown,
            None => Place::Absent,
            Some(stored) if stored.kind() != field.kind() => Place::Unknown,
            Some(stored) => match (among(&keys), by_name.get(&stored.name)) {
                (Some(index), _) => Place::Key(index),
                (None, Some(index)) => Place::Value(*index, names.len()),
                (None, None) => Place::Unknown,
            },
        }
    };
    Ok(fields.iter().map(place).collect())
}

/// Writers shorten strings, cut timestamps, and differ on NaN and on the sign of zero.
fn believed(
    stats: ColumnStats<'_>,
    kind: &TypeKind,
    is_whole: bool,
    file: &DataFileMeta,
) -> ColumnFacts {
    use TypeKind::{
        BigInt, Boolean, Date, Decimal, Int, SmallInt, Timestamp, TimestampLtz, TinyInt, VarChar,
    };
    let bounds = stats
        .min
        .zip(stats.max)
        .map(<[_; 2]>::from)
        .filter(|bounds| !bounds.iter().any(Datum::is_null));
    let is_text =
        |bound: &Datum<'_>| bound.as_bytes().is_some_and(|text| str::from_utf8(text).is_ok());
    let are_values = match kind {
        Boolean | TinyInt | SmallInt | Int | BigInt | Decimal { .. } | Date => Some(true),
        Timestamp(3 | 6) | TimestampLtz(3 | 6) if file.format() == "parquet" => Some(true),
        VarChar(_) if bounds.iter().flatten().all(is_text) => Some(false),
        _ => None,
    };
    let values = match bounds.zip(are_values) {
        _ if stats.null_count == Some(stats.row_count) => Values::None,
        Some((bounds, are_values)) => {
            Values::Between(bounds.map(|bound| (bound.into_owned(), are_values && is_whole)))
        }
        None => Values::Unknown,
    };
    ColumnFacts {
        values,
        nulls: stats.null_count,
        are_nulls_exact: is_whole && stats.null_count.is_some(),
    }
}
