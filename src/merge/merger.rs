//! A table's rule for merging, applied to the versions of each key.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::ArrayRef;

use super::choice::Choice;
use super::comparable::with_one_nan;
use super::key_order::{Arrangement, group_by_key, sort_groups};
use super::rounds::Round;
use super::{
    ColumnRoles, KeyValueBatch, LoneVersion, MergeEngine, Versions, aggregate, partial_update,
};
use crate::error::{Result, ResultExt};
use crate::meta::TableSchema;
use crate::options::{MergeEngineKind, TableOptions};
use crate::types::{DataField, RowKind};

pub(crate) struct Merger {
    pub(super) fields: Vec<DataField>,
    pub(super) roles: Arc<ColumnRoles>,
    is_descending: bool,
    pub(super) rule: Rule,
}

pub(super) enum Rule {
    Choose(Choice),
    Combine(Box<dyn MergeEngine>),
}

impl Merger {
    /// Merges the `wanted` fields, followed by whichever others that takes. Only where
    /// [`Self::chooses_rows`] may a wanted field have a narrower type than in the schema.
    pub(crate) fn new(
        schema: &TableSchema,
        options: &TableOptions,
        wanted: &[DataField],
    ) -> Result<Self> {
        let (keys, layout) = (schema.key_fields(), &options.layout);
        let ordering =
            schema.fields_named(&layout.sequence_fields).context(|| "option 'sequence.field'")?;
        let ids = |fields: &[DataField]| fields.iter().map(|field| field.id).collect::<Vec<_>>();
        let mut needed = [ids(wanted), ids(&keys), ids(&ordering)].concat();
        if layout.merge_engine == MergeEngineKind::PartialUpdate {
            needed.extend(partial_update::dependencies(&schema.fields, &needed, options));
        }
        let (needed, wanted_ids): (HashSet<i32>, HashSet<i32>) =
            (needed.into_iter().collect(), ids(wanted).into_iter().collect());
        let is_extra =
            |field: &&DataField| needed.contains(&field.id) && !wanted_ids.contains(&field.id);
        let fields: Vec<DataField> =
            wanted.iter().chain(schema.fields.iter().filter(is_extra)).cloned().collect();
        let places = |of: &[DataField]| -> Vec<usize> {
            of.iter().filter_map(|field| fields.iter().position(|f| f.id == field.id)).collect()
        };
        let roles = Arc::new(ColumnRoles::new(fields.len(), &places(&keys), &places(&ordering)));
        let key_ids = ids(&schema.fields_named(&schema.primary_keys)?);
        let choose = |wants_first| {
            Rule::Choose(Choice {
                wants_first,
                ignores_retractions: Self::skips_retractions(schema, options),
            })
        };
        let rule = match layout.merge_engine {
            MergeEngineKind::Deduplicate => choose(false),
            MergeEngineKind::FirstRow => choose(true),
            MergeEngineKind::PartialUpdate => {
                Rule::Combine(partial_update::new(&fields, &key_ids, options)?)
            }
            MergeEngineKind::Aggregation => {
                Rule::Combine(aggregate::new(&fields, &key_ids, options)?)
            }
        };
        Ok(Self { fields, roles, is_descending: layout.sequence_descending, rule })
    }

    /// For runs in which no two rows are equal in the columns at `keys`, so that merging only
    /// puts them in order.
    pub(crate) fn of_distinct_keys(fields: Vec<DataField>, keys: &[usize]) -> Self {
        let roles = Arc::new(ColumnRoles::new(fields.len(), keys, &[]));
        let rule = Rule::Choose(Choice { wants_first: false, ignores_retractions: false });
        Self { fields, roles, is_descending: false, rule }
    }

    /// Whether a merged row is always one of its versions, unchanged.
    pub(crate) fn chooses_rows(options: &TableOptions) -> bool {
        matches!(
            options.layout.merge_engine,
            MergeEngineKind::Deduplicate | MergeEngineKind::FirstRow
        )
    }

    /// Whether a key that turns up in another partition is retracted where it was.
    pub(crate) fn retracts_moved_keys(schema: &TableSchema, options: &TableOptions) -> bool {
        options.layout.merge_engine == MergeEngineKind::Deduplicate
            && schema.updates_across_partitions()
    }

    /// Whether an engine that chooses rows passes over stored retractions. Writers drop the users'
    /// own, but old ones stored them.
    pub(crate) fn skips_retractions(schema: &TableSchema, options: &TableOptions) -> bool {
        options.layout.ignore_delete
            && Self::chooses_rows(options)
            && !Self::retracts_moved_keys(schema, options)
    }

    /// The columns of the batches that go in and come out.
    pub(crate) fn fields(&self) -> &[DataField] {
        &self.fields
    }

    pub(crate) fn roles(&self) -> &Arc<ColumnRoles> {
        &self.roles
    }

    /// Groups rows by their heads, and puts each key's versions in the order of merging.
    pub(crate) fn order(
        &self,
        heads: &KeyValueBatch,
        arrangement: Arrangement,
    ) -> Result<Versions> {
        let mut versions = group_by_key(&heads.columns[..self.roles.key_count], arrangement)?;
        // Each group is in the order of its rows' indices, which often is that of their ages.
        let pairs = heads.sequence.iter().zip(heads.sequence.iter().skip(1));
        let ascends = pairs.fold(true, |ascends, (before, after)| ascends & (before <= after));
        if !ascends || heads.columns.len() > self.roles.key_count || heads.has_retractions() {
            self.sort_versions(heads, &mut versions)?;
        }
        Ok(versions)
    }

    /// Puts each group's rows in the order of merging.
    pub(crate) fn sort_versions(
        &self,
        heads: &KeyValueBatch,
        versions: &mut Versions,
    ) -> Result<()> {
        if versions.group_count() == versions.rows.len() {
            return Ok(());
        }
        let ordering = &heads.columns[self.roles.key_count..];
        let (sequence, kinds) = (&*heads.sequence, &*heads.kinds);
        let age = |row: u32| (sequence[row as usize], !RowKind::is_retraction(kinds[row as usize]));
        if ordering.is_empty() {
            sort_groups(versions, |a, b| age(a).cmp(&age(b)));
        } else {
            let rows = self.comparable(ordering)?;
            let rank = |row: u32| (rows.row(row as usize), age(row));
            sort_groups(versions, |a, b| rank(a).cmp(&rank(b)));
        }
        Ok(())
    }

    /// Nulls come first in either direction.
    fn comparable(&self, ordering: &[ArrayRef]) -> Result<arrow_row::Rows> {
        let options =
            arrow_schema::SortOptions { descending: self.is_descending, nulls_first: true };
        let field = |column: &ArrayRef| {
            arrow_row::SortField::new_with_options(column.data_type().clone(), options)
        };
        let converter = arrow_row::RowConverter::new(ordering.iter().map(field).collect())?;
        Ok(converter.convert_columns(&ordering.iter().map(with_one_nan).collect::<Vec<_>>())?)
    }

    /// A row for each group, retractions included. A group of only ignored rows gives none.
    pub(crate) fn merge_groups(
        &self,
        batch: &KeyValueBatch,
        versions: &Versions,
    ) -> Result<KeyValueBatch> {
        self.merge_groups_with(batch, versions, LoneVersion::Untouched)
    }

    pub(crate) fn merge_groups_with(
        &self,
        batch: &KeyValueBatch,
        versions: &Versions,
        lone: LoneVersion,
    ) -> Result<KeyValueBatch> {
        match &self.rule {
            Rule::Choose(choice) => batch.take(&choice.winners(batch, versions)?),
            Rule::Combine(engine) => engine.merge(batch, versions, lone),
        }
    }

    /// Whether the winner among the winners of groups of runs is always the winner of all.
    pub(super) fn can_choose_in_groups(&self) -> bool {
        matches!(self.rule, Rule::Choose(Choice { ignores_retractions: false, .. }))
    }

    /// [`Self::order`], for the heads of a round.
    pub(super) fn order_round(&self, round: &Round<'_>, heads: &KeyValueBatch) -> Result<Versions> {
        match round.is_in_order_of_age(&self.roles) {
            true => group_by_key(&heads.columns, Arrangement::SortedRuns),
            false => self.order(heads, Arrangement::SortedRuns),
        }
    }
}
