//! A table's rule for merging, applied to batches and to sorted runs.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};

use super::cascade::Keyed;
use super::comparable::with_one_nan;
use super::key_order::{Arrangement, group_by_key, sort_groups};
use super::rounds::{Round, Rounds};
use super::{
    ColumnRoles, KeyValueBatch, LoneVersion, MergeEngine, Run, Versions, aggregate, partial_update,
};
use crate::error::{Error, Result, ResultExt};
use crate::meta::TableSchema;
use crate::options::{MergeEngineKind, TableOptions};
use crate::runtime::Env;
use crate::types::{BatchStream, DataField, Place, RowKind, gather, usual_row_bytes};

pub(crate) struct Merger {
    fields: Vec<DataField>,
    roles: Arc<ColumnRoles>,
    is_descending: bool,
    rule: Rule,
}

enum Rule {
    Choose(Choice),
    Combine(Box<dyn MergeEngine>),
}

/// Deduplicate or first-row.
#[derive(Clone, Copy)]
struct Choice {
    wants_first: bool,
    ignores_retractions: bool,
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
    fn comparable(&self, ordering: &[ArrayRef]) -> Result<arrow::row::Rows> {
        let options =
            arrow::compute::SortOptions { descending: self.is_descending, nulls_first: true };
        let field = |column: &ArrayRef| {
            arrow::row::SortField::new_with_options(column.data_type().clone(), options)
        };
        let converter = arrow::row::RowConverter::new(ordering.iter().map(field).collect())?;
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

    /// Streams the merged rows in key order, with all the runs open. Of two versions that tie, that
    /// of the later run is the later.
    pub(crate) fn merge_runs(
        self: &Arc<Self>,
        env: &Env,
        runs: Vec<Run>,
        keep_retractions: bool,
    ) -> BatchStream<KeyValueBatch> {
        let (merger, mut rounds) = (self.clone(), self.rounds(env, runs));
        let next =
            move || rounds.next(|round| merger.merge_round(round, keep_retractions)).transpose();
        Box::new(
            std::iter::from_fn(next).filter(|rows| !matches!(rows, Ok(rows) if rows.len() == 0)),
        )
    }

    /// Streams every version in key order, and those of a key in the order of the runs.
    pub(super) fn interleave(&self, env: &Env, runs: Vec<Run>) -> BatchStream<Keyed> {
        let (roles, mut rounds) = (self.roles.clone(), self.rounds(env, runs));
        let in_order = move |round: &mut Round<'_>| {
            let batch = round.whole_rows(&roles)?;
            let keys = &roles.heads_of(&batch).columns[..roles.key_count];
            let Versions { rows, ends } = group_by_key(keys, Arrangement::SortedRuns)?;
            Ok((if round.shares.len() == 1 { batch } else { batch.take(&rows)? }, Some(ends)))
        };
        Box::new(std::iter::from_fn(move || rounds.next(&in_order).transpose()))
    }

    pub(super) fn rounds(&self, env: &Env, runs: Vec<Run>) -> Rounds {
        Rounds::new(env, runs, self.roles.key_count, usual_row_bytes(&self.fields))
    }

    /// Whether the winner among the winners of groups of runs is always the winner of all.
    pub(super) fn can_choose_in_groups(&self) -> bool {
        matches!(self.rule, Rule::Choose(Choice { ignores_retractions: false, .. }))
    }

    fn merge_round(&self, round: &mut Round<'_>, keep_retractions: bool) -> Result<KeyValueBatch> {
        let batch = match &self.rule {
            _ if round.is_merged() => round.whole_rows(&self.roles)?,
            Rule::Choose(choice) => return self.choose_then_read(*choice, round, keep_retractions),
            Rule::Combine(_) => {
                let batch = round.whole_rows(&self.roles)?;
                let versions = self.order(&self.roles.heads_of(&batch), Arrangement::SortedRuns)?;
                self.merge_groups(&batch, &versions)?
            }
        };
        if keep_retractions { Ok(batch) } else { batch.without_retractions() }
    }

    /// Settles the winners on their heads, so that the tails of the losers are never decoded.
    fn choose_then_read(
        &self,
        choice: Choice,
        round: &mut Round<'_>,
        keep_retractions: bool,
    ) -> Result<KeyValueBatch> {
        let heads = KeyValueBatch::concat(
            &round.shares.iter().map(|share| share.heads.clone()).collect::<Vec<_>>(),
        )?;
        let mut winners = choice.winners(&heads, &self.order(&heads, Arrangement::SortedRuns)?)?;
        if !keep_retractions && heads.has_retractions() {
            winners.retain(|row| !RowKind::is_retraction(heads.kinds[*row as usize]));
        }
        let mut has_won = vec![false; heads.len()];
        winners.iter().for_each(|row| has_won[*row as usize] = true);

        let mut place_of = vec![Place::default(); heads.len()];
        let (mut tails, mut keep, mut start) = (Vec::new(), Vec::new(), 0);
        for (part, share) in (0..).zip(0..round.shares.len()) {
            let (rows, mut kept) = (round.shares[share].heads.len(), 0);
            keep.resize(rows, 0);
            for ((offset, has_won), place) in
                (0..).zip(&has_won[start..start + rows]).zip(&mut place_of[start..])
            {
                (keep[kept], *place) = (offset, Place { part, row: kept as u32 });
                kept += usize::from(*has_won);
            }
            tails.push(round.tails(share, (kept < rows).then(|| &keep[..kept]))?);
            start += rows;
        }
        let places: Vec<Place> = winners.iter().map(|row| place_of[*row as usize]).collect();
        let column = |index: usize| {
            gather(
                &tails.iter().map(|part| part[index].as_ref()).collect::<Vec<&dyn Array>>(),
                &places,
            )
        };
        let tails = (0..self.roles.tails.len()).map(column).collect::<Result<_>>()?;
        Ok(self.roles.join(heads.take(&winners)?, tails))
    }
}

impl Choice {
    fn winners(self, batch: &KeyValueBatch, versions: &Versions) -> Result<Vec<u32>> {
        let minds_kinds = self.wants_first || self.ignores_retractions;
        if !minds_kinds || !batch.has_retractions() {
            let place = |span: std::ops::Range<usize>| {
                if self.wants_first { span.start } else { span.end - 1 }
            };
            return Ok(versions.spans().map(|span| versions.rows[place(span)]).collect());
        }
        let is_addition = |row: &&u32| !RowKind::is_retraction(batch.kinds[**row as usize]);
        let mut winners = Vec::with_capacity(versions.group_count());
        for group in versions.groups() {
            let mut additions = group.iter().filter(is_addition);
            winners.extend(match group {
                [only] => Some(only),
                _ if !self.ignores_retractions && additions.clone().count() < group.len() => {
                    return Err(Error::invalid_argument(
                        "the first-row merge engine takes no retractions; set 'ignore-delete'",
                    ));
                }
                _ if self.wants_first => additions.next(),
                _ => additions.next_back(),
            });
        }
        Ok(winners)
    }
}
