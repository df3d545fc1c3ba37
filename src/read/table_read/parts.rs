//! Decides which parts of nested columns a read gets from its files as columns of their own.

use std::collections::HashMap;
use std::sync::Arc;

use super::spec::ReadSpec;
use crate::error::{Error, Result};
use crate::merge::Merger;
use crate::store::FileStore;
use crate::types::system_fields::part_id;
use crate::types::variant::{Conversion, Segment, VariantPath};
use crate::types::{DataField, Part, PartStep, TypeKind};

/// Where a column of the result comes from.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) read: DataField,
    /// What is taken out of that, once the rows are merged and filtered.
    pub(super) part: Option<Arc<Part>>,
}

/// Gives the origin of each wanted column, and further fields that the filter needs. The filter is
/// made to test those.
pub(super) fn plan_parts(
    store: &FileStore,
    spec: &mut ReadSpec,
) -> Result<(Vec<Origin>, Vec<DataField>)> {
    let is_alone = |part: &Part| spec.realtime.is_none() && can_read_alone(store, part);
    let origin = |field: &DataField| {
        let Some(part) = &field.part else { return Ok(Origin { read: field.clone(), part: None }) };
        if part.kind.contains(&|kind| *kind == TypeKind::Blob) {
            return Err(Error::unsupported("a path that leads to BLOB values"));
        }
        Ok(match &part.inside {
            _ if !is_alone(part) => Origin { read: part.column.clone(), part: Some(part.clone()) },
            Some(path) if path.conversion == Conversion::Cast && store.has_primary_key() => {
                cast_last(field, part, path)
            }
            _ => Origin { read: part.clone().into_field(field.id, &field.name), part: None },
        })
    };
    let origins = spec.fields.iter().map(origin).collect::<Result<Vec<_>>>()?;
    let mut ids = part_ids(origins.iter().map(|origin| &origin.read));
    let mut tested = Vec::new();
    let Some(filter) = &spec.filter else { return Ok((origins, tested)) };
    filter.for_each_leaf(&mut |leaf| {
        let Some(part) = leaf.part.as_ref().filter(|part| !ids.contains_key(*part)) else { return };
        // Only a VARIANT is so dear to decode that a second pass over some of it pays.
        let is_at_hand =
            part.inside.is_none() && origins.iter().any(|it| it.read.id == leaf.field_id);
        if is_alone(part) && !is_at_hand {
            let id = part_id(spec.fields.len() + tested.len());
            tested.push(part.clone().into_field(id, &part.column.name));
            ids.insert(part.clone(), id);
        }
    });
    spec.filter = Some(filter.on_part_fields(|part| ids.get(part).copied()));
    Ok((origins, tested))
}

pub(super) fn part_ids<'a>(
    fields: impl IntoIterator<Item = &'a DataField>,
) -> HashMap<Arc<Part>, i32> {
    fields.into_iter().filter_map(|field| Some((field.part.clone()?, field.id))).collect()
}

/// Whether a row's part is that of the column in one of its files.
fn can_read_alone(store: &FileStore, part: &Part) -> bool {
    let may_lie_in_several_files = store.options().layout.data_evolution
        && matches!(part.column.kind(), TypeKind::Row(_) | TypeKind::Vector(..));
    (!store.has_primary_key() || Merger::chooses_rows(store.options()))
        && !may_lie_in_several_files
        && !part.column.kind().contains(&|kind| *kind == TypeKind::Blob)
}

/// A merge decodes versions that it does not return, and those must not fail a cast.
fn cast_last(field: &DataField, part: &Part, path: &VariantPath) -> Origin {
    let is_each = |step: &&PartStep| matches!(step, PartStep::Each | PartStep::EachKey);
    let levels = part.steps.iter().filter(is_each).count()
        + path.segments.iter().filter(|segment| **segment == Segment::Each).count();
    let uncast = Part {
        inside: Some(VariantPath { kind: TypeKind::Variant, ..path.clone() }),
        kind: TypeKind::Variant.in_arrays(levels),
        ..part.clone()
    };
    let read = Arc::new(uncast).into_field(field.id, &field.name);
    let cast = Part {
        steps: vec![PartStep::Each; levels],
        inside: Some(VariantPath { segments: Vec::new(), ..path.clone() }),
        kind: part.kind.clone(),
        column: read.clone(),
    };
    Origin { read, part: Some(cast.into()) }
}
