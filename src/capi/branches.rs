//! Managing branches.

use super::boundary::{Status, Text, guard, produce_handle};
use super::owned::paimon_strings;
use super::table::{paimon_table, table_of};
use crate::error::Result;
use crate::table::Branches;

fn branches_of(table: Option<&paimon_table>) -> Result<Branches<'_>> {
    Ok(table_of(table)?.as_file_store("branches")?.branches())
}

/// The names of the table's branches, sorted and without main.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_list_branches(
    table: Option<&paimon_table>,
    out: Option<&mut *mut paimon_strings>,
) -> Status {
    produce_handle(out, || branches_of(table)?.list().map(paimon_strings::new))
}

/// Makes a branch with the schemas of the table's own branch. It starts at the snapshot of
/// `from_tag`, or empty if that is NULL. The name is not blank, all digits or `main`, and holds no
/// `/`, `\` or `$`. ALREADY_EXISTS if it is taken.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_create_branch(
    table: Option<&paimon_table>,
    name: Text,
    from_tag: Text,
) -> Status {
    guard(|| branches_of(table)?.create(name.get("name")?, from_tag.optional("from_tag")?))
}

/// Renames a branch, whose writers must have stopped. ALREADY_EXISTS if the new name is taken.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_rename_branch(
    table: Option<&paimon_table>,
    name: Text,
    new_name: Text,
) -> Status {
    guard(|| branches_of(table)?.rename(name.get("name")?, new_name.get("new_name")?))
}

/// Deletes a branch, unless it is main or `scan.fallback-branch` or `scan.primary-branch` names it.
/// The files that no other branch reaches go with it.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_delete_branch(table: Option<&paimon_table>, name: Text) -> Status {
    guard(|| branches_of(table)?.delete(name.get("name")?))
}

/// Replaces the snapshots, tags and schemas of the table's own branch, from the earliest snapshot
/// of `source` on, by those of `source`. INVALID_STATE if that would discard a commit or a tag,
/// unless `fast-forward.discard-commits` is set. CONFLICT if a commit lands while it runs. If it
/// fails, call it again. Load the table anew to see a changed schema.
#[unsafe(no_mangle)]
pub extern "C" fn paimon_table_fast_forward(table: Option<&paimon_table>, source: Text) -> Status {
    guard(|| branches_of(table)?.fast_forward(source.get("source")?))
}
