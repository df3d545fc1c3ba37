//! Tags.

use std::time::Duration;

use super::boundary::{Status, Text, guard, produce, produce_handle};
use super::maintenance::current_store_of;
use super::owned::paimon_strings;
use super::table::paimon_table;
use crate::maintain::{create_tag, delete_tag, tag_names, tagged_snapshot, tags};

fn snapshot(id: i64) -> Option<i64> {
    (id != 0).then_some(id)
}

fn lifetime(millis: u64) -> Option<Duration> {
    (millis != 0).then(|| Duration::from_millis(millis.min(i64::MAX as u64)))
}

/// Names a snapshot, or with 0 the latest, and keeps its files after it has expired. The tag itself
/// expires after `lifetime_millis`; with 0, after `tag.default-time-retained` if that is set.
/// ALREADY_EXISTS if the name is taken.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_create_tag(
    table: Option<&paimon_table>,
    name: Text,
    snapshot_id: i64,
    lifetime_millis: u64,
) -> Status {
    guard(|| {
        let (store, name) = (&*current_store_of(table, "tags")?, name.get("name")?);
        create_tag(store, name, snapshot(snapshot_id), lifetime(lifetime_millis))
    })
}

/// Like `paimon_table_create_tag`, for a tag that exists. Deletes the files that only it kept.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_replace_tag(
    table: Option<&paimon_table>,
    name: Text,
    snapshot_id: i64,
    lifetime_millis: u64,
) -> Status {
    guard(|| {
        let (store, name) = (&*current_store_of(table, "tags")?, name.get("name")?);
        tags::replace(store, name, snapshot(snapshot_id), lifetime(lifetime_millis))
    })
}

/// Renames a tag. ALREADY_EXISTS if the new name is taken.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_rename_tag(
    table: Option<&paimon_table>,
    name: Text,
    new_name: Text,
) -> Status {
    guard(|| {
        tags::rename(
            &*current_store_of(table, "tags")?,
            name.get("name")?,
            new_name.get("new_name")?,
        )
    })
}

/// Deletes a tag and the files that only it kept. NOT_FOUND if there is none of this name.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_delete_tag(table: Option<&paimon_table>, name: Text) -> Status {
    guard(|| delete_tag(&*current_store_of(table, "tags")?, name.get("name")?))
}

/// The names of the branch's tags, sorted.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_tags(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || tag_names(&*current_store_of(table, "tags")?).map(paimon_strings::new))
}

/// `out` gets the id of a tag's snapshot. NOT_FOUND if there is no such tag.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_get_tag(
    table: Option<&paimon_table>,
    name: Text,
    out: Option<&mut i64>,
) -> Status {
    produce(out, || Ok(tagged_snapshot(&*current_store_of(table, "tags")?, name.get("name")?)?.id))
}

/// Deletes the tags whose lifetime is over. `out` gets their names.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_expire_tags(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || {
        tags::expire(&*current_store_of(table, "tags")?).map(paimon_strings::new)
    })
}
