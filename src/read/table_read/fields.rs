//! The columns that a read decodes, and their types.

use std::collections::HashSet;

use super::parts::Origin;
use super::spec::ReadSpec;
use crate::error::{Error, Result};
use crate::merge::Merger;
use crate::predicate::Predicate;
use crate::read::late::LateFilter;
use crate::read::unmerged::FileRead;
use crate::store::FileStore;
use crate::types::{DataField, DataType, TypeKind, system_fields};

/// A field is read in its narrower, wanted form unless something else needs all of it.
pub(super) fn fields_to_read(
    store: &FileStore,
    spec: &ReadSpec,
    origins: &[Origin],
    tested_parts: &[DataField],
) -> Vec<DataField> {
    let wanted = || origins.iter().map(|origin| &origin.read);
    let (table, options) = (store.schema(), store.options());
    let tested = spec.filter.as_ref().map(Predicate::field_ids).unwrap_or_default();
    let is_needed_whole = |field: &DataField| {
        tested.contains(&field.id)
            || wanted().filter(|wanted| wanted.id == field.id).count() > 1
            || (table.has_primary_key() && !Merger::chooses_rows(options))
            || table.primary_keys.contains(&field.name)
            || options.layout.sequence_fields.contains(&field.name)
    };
    let whole_fields = filterable_fields(store);
    let also_tested = whole_fields.iter().filter(|field| tested.contains(&field.id));
    let mut fields: Vec<DataField> = Vec::new();
    for field in wanted().chain(also_tested).chain(tested_parts) {
        if fields.iter().all(|known| known.id != field.id) {
            let whole = whole_fields.iter().find(|whole| whole.id == field.id);
            fields.push(whole.filter(|whole| is_needed_whole(whole)).unwrap_or(field).clone());
        }
    }
    fields
}

pub(super) fn file_read(
    store: &FileStore,
    spec: &ReadSpec,
    origins: &[Origin],
    row_fields: &[DataField],
) -> FileRead {
    let mut fields = row_fields.to_vec();
    for field in store.key_fields().iter().cloned().chain([system_fields::value_kind()]) {
        if fields.iter().all(|known| known.id != field.id) {
            fields.push(field);
        }
    }
    let wanted: HashSet<i32> = origins.iter().map(|origin| origin.read.id).collect();
    FileRead {
        fields,
        returned: wanted.len(),
        filter: spec.filter.clone(),
        encodings: spec.encodings,
        late: LateFilter::default(),
    }
}

/// A row has an address if one place in one file holds all of it.
pub(super) fn check_addresses(store: &FileStore, spec: &ReadSpec) -> Result<()> {
    let obstacle = match store.options() {
        _ if !spec.fields.iter().any(system_fields::is_address) => return Ok(()),
        options if options.layout.data_evolution => "with 'data-evolution.enabled'; use _ROW_ID",
        options if store.has_primary_key() && !Merger::chooses_rows(options) => {
            "under a merge engine that combines rows"
        }
        _ if spec.realtime.is_some() => "in a real-time read",
        options if options.scan.start.is_range() => "in an incremental read",
        _ => return Ok(()),
    };
    Err(Error::unsupported(format_args!("row addresses {obstacle}")))
}

/// The table's columns as filters see them. Reading in microseconds cuts timestamps before they
/// are tested, unless their last digits may decide where a row lies or how it merges.
pub(crate) fn filterable_fields(store: &FileStore) -> Vec<DataField> {
    let (table, options) = (store.schema(), store.options());
    let mut fields = table.fields.clone();
    if options.read.timestamps_in_micros
        && (!table.has_primary_key() || Merger::chooses_rows(options))
    {
        let keys =
            [store.key_fields(), store.partition_fields(), store.bucket_key_fields()].concat();
        for field in &mut fields {
            if keys.iter().all(|key| key.id != field.id)
                && !options.layout.sequence_fields.contains(&field.name)
            {
                to_micros(&mut field.data_type);
            }
        }
    }
    for field in &mut fields {
        field.data_type.nullable |= store.is_in_blob_file(field);
    }
    if options.layout.row_tracking {
        fields.extend(system_fields::row_tracking());
    }
    fields
}

pub(crate) fn to_micros(data_type: &mut DataType) {
    match &mut data_type.kind {
        TypeKind::Timestamp(precision) | TypeKind::TimestampLtz(precision) => {
            *precision = (*precision).min(6)
        }
        TypeKind::Array(element) | TypeKind::Vector(element, _) | TypeKind::Multiset(element) => {
            to_micros(element)
        }
        TypeKind::Map(key, value) => [key, value].into_iter().for_each(|part| to_micros(part)),
        TypeKind::Row(fields) => {
            fields.iter_mut().for_each(|field| to_micros(&mut field.data_type))
        }
        _ => {}
    }
}
