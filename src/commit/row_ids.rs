//! Row tracking: a commit gives new rows their ids and their sequence number.

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::meta::{DataFileMeta, FileKind, FileSource, ManifestEntry};
use crate::store::FileStore;
use crate::types::system_fields::ROW_ID;

/// Returns the next free row id.
pub(super) fn assign(
    store: &FileStore,
    snapshot_id: i64,
    mut next_row_id: i64,
    entries: &mut [ManifestEntry],
) -> Result<i64> {
    if store.options().commit.row_ids_by_partition {
        entries.sort_by(|a, b| a.partition.cmp(&b.partition));
    }
    // Files of a single BLOB or vector column cover the rows of the ordinary file before them.
    let mut ordinary_start = next_row_id;
    let mut column_ends: HashMap<Option<Vec<String>>, i64> = HashMap::new();
    for entry in entries.iter_mut().filter(|entry| entry.kind == FileKind::Add) {
        let file = Arc::make_mut(&mut entry.file);
        if file.min_sequence_number == 0 {
            (file.min_sequence_number, file.max_sequence_number) = (snapshot_id, snapshot_id);
        } else if file.max_sequence_number == 0 {
            file.max_sequence_number = snapshot_id;
        }
        if store.options().layout.data_evolution {
            file.settle_written_fields(&*store.schema_by_id(file.schema_id)?)?;
        }
        if !has_new_rows(file) {
            continue;
        }
        if !file.is_normal() {
            let end = column_ends.entry(file.write_cols.clone()).or_insert(ordinary_start);
            if *end >= next_row_id {
                return Err(Error::invalid_argument(format_args!(
                    "{} does not follow the data file whose rows it belongs to",
                    file.file_name
                )));
            }
            file.first_row_id = Some(*end);
            *end = end.saturating_add_unsigned(file.row_count);
        } else {
            column_ends.clear();
            ordinary_start = next_row_id;
            file.first_row_id = Some(next_row_id);
            next_row_id = next_row_id.saturating_add_unsigned(file.row_count);
        }
    }
    Ok(next_row_id)
}

fn has_new_rows(file: &DataFileMeta) -> bool {
    file.file_source != Some(FileSource::Compact)
        && file.first_row_id.is_none()
        && !file.write_cols.iter().flatten().any(|column| column == ROW_ID)
}
