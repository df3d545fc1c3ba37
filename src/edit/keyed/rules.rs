//! Which versions bring a change about under a table's merge engine, if any do.
//!
//! Sequence fields, sequence groups and aggregates can each make a version come to nothing. So each
//! is merged with the stored row on trial, and refused unless that gives the wanted one.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, new_null_array};

use crate::error::{Error, Result};
use crate::merge::{KeyValueBatch, Merger, Versions};
use crate::options::{ChangelogProducer, MergeEngineKind};
use crate::store::FileStore;
use crate::types::{Batch, DataField, RowKind};
use crate::write::Rows;

pub(super) struct Rules {
    store: Arc<FileStore>,
    /// `None` if the last version always is the row.
    merger: Option<Merger>,
    /// For each column, whether a `-D` has its value. Under an engine that combines rows, later
    /// versions would build on the others.
    in_removals: Vec<bool>,
    /// For each column, whether it takes a null, and not its value, to stay as it is.
    accumulates: Vec<bool>,
}

impl Rules {
    pub(super) fn new(store: &Arc<FileStore>) -> Result<Self> {
        let (schema, options) = (store.schema(), store.options());
        let (layout, merge) = (&options.layout, &options.merge);
        let is_essential = |field: &DataField| {
            let lists = [&schema.primary_keys, &schema.partition_keys, &layout.sequence_fields];
            !field.data_type.nullable || lists.iter().any(|names| names.contains(&field.name))
        };
        let decides_removal = |field: &DataField| {
            let orderings = merge.sequence_groups.iter().map(|group| &group.ordering);
            orderings
                .filter(|names| names.contains(&field.name))
                .flatten()
                .any(|name| merge.removing_sequence_fields.contains(name))
        };
        let accumulates = |field: &DataField| {
            let is_ordering =
                merge.sequence_groups.iter().any(|it| it.ordering.contains(&field.name));
            let function = merge.of_field(&field.name).function;
            !Merger::chooses_rows(options)
                && !is_essential(field)
                && !is_ordering
                && function.is_some_and(|name| !name.eq_ignore_ascii_case("last_value"))
        };
        let is_plain = layout.merge_engine == MergeEngineKind::Deduplicate
            && layout.sequence_fields.is_empty();
        let in_removals =
            |field| logs_old_rows(store) || is_essential(field) || decides_removal(field);
        Ok(Self {
            store: store.clone(),
            merger: (!is_plain)
                .then(|| Merger::new(schema, options, &schema.fields))
                .transpose()?,
            in_removals: schema.fields.iter().map(in_removals).collect(),
            accumulates: schema.fields.iter().map(accumulates).collect(),
        })
    }

    /// The places of the columns that [`Self::removal`] needs.
    pub(super) fn read_for_deletes(&self) -> Vec<usize> {
        (0..self.in_removals.len()).filter(|place| self.in_removals[*place]).collect()
    }

    pub(super) fn takes_last_version(&self) -> bool {
        self.merger.is_none()
    }

    pub(super) fn check_takes_deletes(&self) -> Result<()> {
        let (layout, merge) = (&self.store.options().layout, &self.store.options().merge);
        let obstacle = match layout.merge_engine {
            _ if layout.ignore_delete => "with option 'ignore-delete'",
            MergeEngineKind::FirstRow => "under the first-row merge engine",
            MergeEngineKind::Aggregation if !merge.aggregation_removes_on_delete => {
                "without option 'aggregation.remove-record-on-delete'"
            }
            MergeEngineKind::PartialUpdate
                if !merge.partial_update_removes_on_delete
                    && merge.removing_sequence_fields.is_empty() =>
            {
                "without option 'partial-update.remove-record-on-delete' or \
                 'partial-update.remove-record-on-sequence-group'"
            }
            _ => return Ok(()),
        };
        Err(Error::unsupported(format_args!("deleting rows {obstacle}")))
    }

    /// The versions that delete these rows.
    pub(super) fn removal(&self, old: &Batch) -> Result<Rows> {
        self.check_takes_deletes()?;
        let removal = of_kind(RowKind::DELETE, with_nulls(old, |place| !self.in_removals[place]));
        let merged = self.merged(&[&of_kind(RowKind::INSERT, old.clone()), &removal])?;
        if merged.is_some_and(|rows| !rows.kinds.iter().copied().all(RowKind::is_retraction)) {
            return Err(Error::unsupported(
                "deleting a row whose 'partial-update.remove-record-on-sequence-group' is null",
            ));
        }
        Ok(removal)
    }

    /// The versions that turn the old rows into the new ones, which have the same keys and differ
    /// at most in the columns at the places that are `set`.
    pub(super) fn update(&self, old: &Batch, new: &Batch, set: &[usize]) -> Result<Vec<Rows>> {
        let options = self.store.options();
        if options.layout.merge_engine == MergeEngineKind::FirstRow {
            return Err(Error::unsupported("updating rows under the first-row merge engine"));
        }
        let after = with_nulls(new, |place| self.accumulates[place] && !set.contains(&place));
        let after = of_kind(RowKind::UPDATE_AFTER, after);
        self.check_outcome(&[&of_kind(RowKind::INSERT, old.clone()), &after], new)?;
        let logs_before = logs_old_rows(&self.store)
            && !options.layout.ignore_delete
            && !options.write.ignore_update_before;
        let before = logs_before.then(|| of_kind(RowKind::UPDATE_BEFORE, old.clone()));
        Ok(before.into_iter().chain([after]).collect())
    }

    /// For new rows whose keys had the versions `before`, and have lost them if they were rows.
    pub(super) fn check_arrivals(&self, before: &Rows, new: &Batch) -> Result<()> {
        let arrivals = of_kind(RowKind::INSERT, new.clone());
        let removal = with_nulls(&before.batch, |place| !self.in_removals[place]);
        // The write buffer may merge the removal away before either meets the stored version.
        self.check_outcome(&[before, &arrivals], new)?;
        self.check_outcome(&[before, &of_kind(RowKind::DELETE, removal), &arrivals], new)
    }

    fn check_outcome(&self, versions: &[&Rows], wanted: &Batch) -> Result<()> {
        let Some(merged) = self.merged(versions)? else { return Ok(()) };
        let is_wrong =
            |place: &usize| merged.columns[*place].to_data() != wanted.columns[*place].to_data();
        let Some(place) = (0..wanted.columns.len()).find(is_wrong) else { return Ok(()) };
        let (name, options) = (&self.store.schema().fields[place].name, self.store.options());
        let groups = &options.merge.sequence_groups;
        let lowers_sequence = options.layout.sequence_fields.iter().any(|name| {
            let place = self.store.schema().fields.iter().position(|field| field.name == *name);
            place.is_some_and(|place| is_wrong(&place))
        });
        let cause = match options.merge.of_field(name).function {
            _ if lowers_sequence => "the stored version has a later 'sequence.field'".to_owned(),
            Some(function) => format!("it is aggregated by '{function}'"),
            None if groups
                .iter()
                .any(|it| it.ordering.contains(name) || it.members.contains(name)) =>
            {
                "its sequence group takes only versions that are not null and not older".to_owned()
            }
            None => "the merge engine takes NULL to mean that a value stays".to_owned(),
        };
        Err(Error::unsupported(format_args!("giving column '{name}' the new value, since {cause}")))
    }

    /// Merges the first rows of all the versions in that order, then the second ones, and so on.
    /// `None` if there is nothing to find out.
    fn merged(&self, versions: &[&Rows]) -> Result<Option<KeyValueBatch>> {
        let (count, rows) = (versions.len() as u32, versions[0].batch.rows as u32);
        let Some(merger) = self.merger.as_ref().filter(|_| rows > 0) else { return Ok(None) };
        let bytes: usize = versions.iter().map(|rows| rows.batch.byte_size()).sum();
        let _copies = self.store.env().reserve(2 * bytes)?;
        let numbered = |(age, Rows { batch, kinds }): (i64, &Rows)| KeyValueBatch {
            columns: batch.columns.clone(),
            sequence: vec![age; batch.rows].into(),
            kinds: kinds.clone(),
        };
        let all = KeyValueBatch::concat(&Vec::from_iter(
            (0..).zip(versions.iter().copied()).map(numbered),
        ))?;
        let mut groups = Versions {
            rows: (0..rows).flat_map(|row| (0..count).map(move |age| age * rows + row)).collect(),
            ends: (1..=rows).map(|row| row * count).collect(),
        };
        merger.sort_versions(&merger.roles().heads_of(&all), &mut groups)?;
        merger.merge_groups(&all, &groups).map(Some)
    }
}

/// Whether what is written is the changelog, in which a retraction has the whole old row.
fn logs_old_rows(store: &FileStore) -> bool {
    let layout = &store.options().layout;
    layout.changelog_producer == ChangelogProducer::Input
        && layout.merge_engine == MergeEngineKind::Deduplicate
}

fn of_kind(kind: i8, batch: Batch) -> Rows {
    Rows { kinds: vec![kind; batch.rows].into(), batch }
}

fn with_nulls(rows: &Batch, is_null: impl Fn(usize) -> bool) -> Batch {
    let column = |(place, column): (usize, &ArrayRef)| match is_null(place) {
        true => new_null_array(column.data_type(), rows.rows),
        false => column.clone(),
    };
    Batch { columns: rows.columns.iter().enumerate().map(column).collect(), rows: rows.rows }
}
