//! Data evolution: pruning and splitting by whole field groups.

use std::sync::Arc;

use ahash::HashMap;

use super::packing::{Group, pack};
use crate::error::{Result, ResultExt};
use crate::format::RowRanges;
use crate::index::{FileIndex, if_usable};
use crate::meta::{DataFileMeta, FieldGroup, TableSchema};
use crate::predicate::{ColumnStats, Predicate};
use crate::store::FileStore;
use crate::types::DataField;
use crate::version::column_stats;

/// Leaves out the groups in which no row has one of `row_ids` and passes the filter.
pub(super) fn split_field_groups(
    store: &FileStore,
    files: Vec<Arc<DataFileMeta>>,
    filter: Option<&Predicate>,
    row_ids: Option<&RowRanges>,
) -> Result<Vec<Group>> {
    // No one file tells about a ROW whose fields may lie in several.
    let is_in_one_file = |id| {
        !store.options().evolution.splits_rows
            || store.schema().field_by_id(id).is_none_or(|column| column.row_fields().is_empty())
    };
    let filter = filter.and_then(|filter| filter.only_fields(is_in_one_file));
    let mut test =
        filter.as_ref().map(|filter| GroupTest { store, filter, layouts: HashMap::default() });
    let mut kept = Vec::new();
    for mut group in FieldGroup::gather(files)? {
        if let Some(wanted) = row_ids {
            group.files.retain(|file| file.row_ids().is_ok_and(|ids| wanted.overlaps(ids)));
        }
        if !group.files.is_empty() && test.as_mut().map_or(Ok(true), |t| t.may_match(&group))? {
            kept.push(group);
        }
    }
    let options = store.options();
    let size = |file: &Arc<DataFileMeta>| match file.is_blob() {
        true if !options.evolution.splits_weigh_blobs => options.scan.open_file_cost,
        _ => file.file_size,
    };
    let weight = |group: &FieldGroup| group.files.iter().map(size).fold(0, u64::saturating_add);
    let split = |groups: Vec<FieldGroup>| Group {
        raw_convertible: groups.iter().all(|group| group.files.len() == 1),
        files: groups.into_iter().flat_map(|group| group.files).collect(),
    };
    Ok(pack(store, kept, weight).into_iter().map(split).collect())
}

struct GroupTest<'a> {
    store: &'a FileStore,
    filter: &'a Predicate,
    /// The filter over stored values, by the schema that each tested field is read through.
    layouts: HashMap<Vec<Option<i64>>, Option<Predicate>>,
}

/// The file that a tested field is read from.
struct Winner<'a> {
    field_id: i32,
    file: &'a DataFileMeta,
    schema: Arc<TableSchema>,
    /// The field's place in the file's statistics.
    place: Option<usize>,
}

impl GroupTest<'_> {
    fn may_match(&mut self, group: &FieldGroup) -> Result<bool> {
        let (store, tested) = (self.store, self.filter.field_ids());
        let Some(winners) = self.winners(group, &tested)? else { return Ok(true) };
        let winner = |id: i32| winners.iter().find(|winner| winner.field_id == id);
        let layout = tested.iter().map(|id| Some(winner(*id)?.schema.id)).collect();
        let stored = self.layouts.entry(layout).or_insert_with(|| {
            let won = winners.iter().filter_map(|of| of.schema.field_by_id(of.field_id));
            let fields: Vec<DataField> = won.chain(store.partition_fields()).cloned().collect();
            self.filter.for_file(&store.schema().fields, &fields)
        });
        let Some(stored) = stored else { return Ok(true) };
        let mut statistics = Vec::new();
        for Winner { field_id, file, place, .. } in &winners {
            if let Some(place) = place {
                let stats = file.value_stats.view().context(|| &file.file_name)?;
                statistics.push((*field_id, stats, *place));
            }
        }
        let rows = group.rows();
        let by_statistics = stored.may_match(&|leaf| match statistics
            .iter()
            .find(|(id, ..)| *id == leaf.field_id && !leaf.is_nested())
        {
            Some((_, stats, place)) => column_stats(stats, *place, &leaf.kind, rows),
            None => ColumnStats::unknown(rows),
        });
        if !by_statistics || !store.options().read.use_file_indexes {
            return Ok(by_statistics);
        }
        for Winner { field_id, file, schema, .. } in winners.iter().filter(|w| w.file.is_normal()) {
            let Some(index) = &file.embedded_index else { continue };
            let Some(test) = stored.only_fields(|id| id == *field_id) else { continue };
            let selected = FileIndex::embedded(index.clone()).select(&test, &schema.fields, rows);
            let selected = if_usable(store.env(), selected.context(|| &file.file_name))?;
            if selected.is_some_and(|rows| rows.is_empty()) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// `None` if a file holds only a part of a tested column.
    fn winners<'g>(
        &self,
        group: &'g FieldGroup,
        tested: &[i32],
    ) -> Result<Option<Vec<Winner<'g>>>> {
        let mut winners: Vec<Winner<'_>> = Vec::new();
        for file in &group.files {
            let schema = self.store.schema_by_id(file.schema_id)?;
            let written = file.written_fields(&schema)?;
            if written.partial_columns().any(|id| tested.contains(&id)) {
                return Ok(None);
            }
            let ids = written.column_ids();
            for (position, field_id) in ids.iter().copied().enumerate() {
                if !tested.contains(&field_id) || winners.iter().any(|w| w.field_id == field_id) {
                    continue;
                }
                let Some(field) = schema.field_by_id(field_id) else { continue };
                // A normal file without a list of its columns may only seem to hold this one.
                let is_told = file.is_normal() && !self.store.is_in_blob_file(field);
                let (place, columns) = match &file.value_stats_cols {
                    Some(names) => (names.iter().position(|name| *name == field.name), names.len()),
                    None => (Some(position), ids.len()),
                };
                // With another number of columns, nothing says which they are.
                let is_whole =
                    file.value_stats.view().is_ok_and(|stats| stats.min.len() == columns);
                let place = place.filter(|_| is_whole && is_told);
                winners.push(Winner { field_id, file, schema: schema.clone(), place });
            }
        }
        Ok(Some(winners))
    }
}
