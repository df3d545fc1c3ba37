//! The names that every catalog refuses.

use crate::error::{Error, Result};
use crate::meta::MAIN_BRANCH;
use crate::table::Identifier;

pub(super) const SYSTEM_DATABASE: &str = "sys";

/// A name is one component of a path, so that it cannot lead out of the warehouse.
pub(super) fn check_name(name: &str, of: &str) -> Result<()> {
    let is_forbidden = |c: char| c == '/' || c == '\\' || c.is_control();
    if name.trim().is_empty() || name == "." || name == ".." || name.contains(is_forbidden) {
        return Err(Error::invalid_argument(format_args!(
            "{name:?} cannot name a {of}: it must be one plain component of a path"
        )));
    }
    Ok(())
}

/// For a database that the catalog stores.
pub(super) fn check_database(name: &str) -> Result<()> {
    if name == SYSTEM_DATABASE {
        return Err(Error::unsupported(
            "the database 'sys' can only have its tables listed and read",
        ));
    }
    check_name(name, "database")
}

pub(super) fn check_not_system(identifier: &Identifier) -> Result<()> {
    if identifier.system_table.is_some() {
        return Err(Error::invalid_argument(format_args!("'{identifier}' is a system table")));
    }
    Ok(())
}

/// For a table that is to be created, moved or dropped with all its branches.
pub(super) fn check_whole_table(identifier: &Identifier) -> Result<()> {
    if identifier.branch() != MAIN_BRANCH || identifier.system_table.is_some() {
        return Err(Error::invalid_argument(format_args!(
            "'{identifier}' names a branch or a system table, not a table"
        )));
    }
    Ok(())
}
