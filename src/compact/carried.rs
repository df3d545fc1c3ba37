//! A rewrite replaces its inputs for good, so it must be sure to carry over all that they hold.

use super::File;
use crate::blob::SIDECAR_SUFFIX;
use crate::error::{Error, Result};
use crate::index::FileIndex;
use crate::store::FileStore;
use crate::types::DataField;
use crate::write::check_schema_is_current;

/// The files beside a data file that only repeat or index its rows.
const DERIVED_SUFFIXES: [&str; 4] = [FileIndex::SUFFIX, SIDECAR_SUFFIX, ".lookup", ".row"];
/// Paimon 0.2 kept a file's changelog beside it.
const OLD_CHANGELOG_PREFIX: &str = "changelog-";
const KNOWN_FORMATS: [&str; 4] = ["parquet", "orc", "avro", "blob"];

/// Fails unless files with the columns `output` can take the place of `inputs`.
pub(super) fn check_inputs(store: &FileStore, inputs: &[File], output: &[DataField]) -> Result<()> {
    for file in inputs {
        let refuse = |what: String| {
            Err(Error::unsupported(format_args!(
                "compacting {}, which would lose {what}",
                file.file_name
            )))
        };
        let is_derived = |name: &&String| {
            name.starts_with(OLD_CHANGELOG_PREFIX)
                || DERIVED_SUFFIXES.iter().any(|it| name.ends_with(it))
        };
        if let Some(extra) = file.extra_files.iter().find(|name| !is_derived(name)) {
            return refuse(format!("{extra}, a file of an unknown kind"));
        }
        // Otherwise every input is read whole, and into all the columns.
        if !store.options().layout.data_evolution {
            continue;
        }
        if !KNOWN_FORMATS.contains(&file.format()) {
            return refuse(format!("what a file of format '{}' holds", file.format()));
        }
        let mut ids = file.written_fields(&*store.schema_by_id(file.schema_id)?)?.column_ids();
        ids.retain(|id| output.iter().all(|column| column.id != *id));
        if let Some(live) = ids.into_iter().find_map(|id| store.schema().field_by_id(id)) {
            return refuse(format!("its column '{}'", live.name));
        }
    }
    check_schema_is_current(store, inputs)
}

/// With data evolution no row is ever left out, since its position gives its id.
pub(super) fn check_row_count(read: u64, expected: u64) -> Result<()> {
    if read == expected {
        return Ok(());
    }
    Err(Error::corrupt(format_args!(
        "a field group has {read} rows, but its files record {expected}"
    )))
}
