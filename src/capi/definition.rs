//! Definitions of new tables.

use arrow_array::ffi::FFI_ArrowSchema;

use super::arrow_import::import_schema;
use super::boundary::{Status, Text, destroy, guard, produce_handle, required, texts};
use super::options::option;
use crate::catalog::TableDefinition;

/// The columns, keys and options of a table to create. `paimon_catalog_add_table` validates
/// them. One thread at a time.
pub struct paimon_table_definition(pub(super) TableDefinition);

/// Starts from a struct of Arrow columns. Large binary stands for BLOB, a fixed-size list of
/// numbers for VECTOR, and `struct<metadata: binary, value: binary>` for VARIANT. A type without
/// a counterpart is UNSUPPORTED.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_definition_new(
    schema: Option<&FFI_ArrowSchema>,
    out: Option<&mut *mut paimon_table_definition>,
) -> Status {
    produce_handle(out, || {
        TableDefinition::from_arrow(&import_schema(schema)?).map(paimon_table_definition)
    })
}

/// Starts from Paimon's schema JSON, which can spell every type. Only `fields` is needed, and ids
/// may be left out: `{"fields": [{"name": "id", "type": "BIGINT"}], "primaryKeys": ["id"]}`.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_definition_new_from_json(
    json: Text,
    out: Option<&mut *mut paimon_table_definition>,
) -> Status {
    produce_handle(out, || {
        TableDefinition::from_json(json.get("json")?).map(paimon_table_definition)
    })
}

/// Sets the primary key. Its columns become NOT NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_table_definition_set_primary_keys(
    definition: Option<&mut paimon_table_definition>,
    names: *const Text,
    name_count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many names.
        let names = unsafe { texts(names, name_count, "names") }?;
        required(definition, "definition")?.0.primary_keys = names;
        Ok(())
    })
}

/// Sets the partition columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn paimon_table_definition_set_partition_keys(
    definition: Option<&mut paimon_table_definition>,
    names: *const Text,
    name_count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller passes that many names.
        let names = unsafe { texts(names, name_count, "names") }?;
        required(definition, "definition")?.0.partition_keys = names;
        Ok(())
    })
}

/// Sets an option to store with the table.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_definition_set_option(
    definition: Option<&mut paimon_table_definition>,
    key: Text,
    value: Text,
) -> Status {
    guard(|| {
        required(definition, "definition")?.0.options.extend([option(key, value)?]);
        Ok(())
    })
}

/// Sets the table's comment. NULL removes it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_definition_set_comment(
    definition: Option<&mut paimon_table_definition>,
    comment: Text,
) -> Status {
    guard(|| {
        let comment = comment.optional("comment")?.map(str::to_owned);
        required(definition, "definition")?.0.comment = comment;
        Ok(())
    })
}

/// Frees a definition.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_definition_destroy(
    definition: Option<Box<paimon_table_definition>>,
) {
    destroy(definition);
}
