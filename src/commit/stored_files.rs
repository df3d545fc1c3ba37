//! The files in storage that a manifest entry stands for.

use std::borrow::Cow;

use crate::error::Result;
use crate::meta::ManifestEntry;
use crate::store::FileStore;

/// The data file, then its extra files.
pub(crate) fn stored_paths(store: &FileStore, entry: &ManifestEntry) -> Result<Vec<String>> {
    let Some((bucket, name)) = changelog_pack(&entry.file.file_name) else {
        return Ok(entry
            .file
            .all_paths(&store.paths().bucket_path(&entry.partition, entry.bucket)?));
    };
    Ok(vec![format!("{}/{name}", store.paths().bucket_path(&entry.partition, bucket)?)])
}

pub(crate) fn stored_name(file_name: &str) -> Cow<'_, str> {
    changelog_pack(file_name).map_or(file_name.into(), |(_, name)| name.into())
}

/// Flink packs small changelog files into one. The name `<id>$<bucket>-<n>-<offset>-<length>.<x>`
/// then means a part of `<id>$<bucket>-<n>.<x>` in that bucket.
fn changelog_pack(file_name: &str) -> Option<(i32, String)> {
    let (id, rest) = file_name.strip_prefix("compacted-changelog-")?.split_once('$')?;
    let (numbers, suffix) = rest.split_once('.')?;
    let [bucket, length, _, _] = numbers.split('-').collect::<Vec<_>>()[..] else { return None };
    Some((bucket.parse().ok()?, format!("compacted-changelog-{id}${bucket}-{length}.{suffix}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_changelog_pack_is_stored_under_the_name_of_the_pack() {
        let pack = "compacted-changelog-a-b$3-100.cc-parquet";
        assert_eq!(stored_name("compacted-changelog-a-b$3-100-100-42.cc-parquet"), pack);
        assert_eq!(stored_name(pack), pack);
    }
}
