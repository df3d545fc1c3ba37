//! `manifest-sort.enabled`: entries that lie together give their manifests narrow bounds.

use crate::error::{Result, ResultExt};
use crate::meta::ManifestEntry;
use crate::store::FileStore;

/// Stable, so that the entries of one file keep their order.
pub(super) fn sorted<'e>(
    store: &FileStore,
    entries: Vec<&'e ManifestEntry>,
) -> Result<Vec<&'e ManifestEntry>> {
    let (options, fields) = (store.options(), store.partition_fields());
    if !options.commit.manifests.sorted {
        return Ok(entries);
    }
    let by_row_id = options.layout.data_evolution;
    let columns = match options.commit.manifests.sort_field.as_deref() {
        Some(name) => {
            let unknown =
                || options.raw.refuse("manifest-sort.partition-field", "a partition column");
            let index = fields.iter().position(|field| *field.name == *name).ok_or_else(unknown)?;
            index..index + 1
        }
        None if by_row_id => 0..fields.len(),
        None => 0..fields.len().min(1),
    };
    let mut keyed = Vec::with_capacity(entries.len());
    for entry in entries {
        let values = columns.clone().map(|at| entry.partition.view().get(at, fields[at].kind()));
        let values = values.collect::<Result<Vec<_>>>().context(|| &entry.file.file_name)?;
        keyed.push(((values, entry.file.first_row_id.filter(|_| by_row_id)), entry));
    }
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(keyed.into_iter().map(|(_, entry)| entry).collect())
}
