//! The one table that all processes work on, and how small its ranges of values are.

use std::sync::Arc;

use crate::catalog::{Catalog, open_catalog};
use crate::error::Result;
use crate::table::{Identifier, Storage, Table};
use crate::tests::support::table::options;

pub(super) const PARTITIONS: i64 = 2;
pub(super) const KEYS: i64 = 5;
pub(super) const BRANCHES: [&str; 3] = ["main", "dev", "qa"];

pub(super) fn catalog(storage: &Storage) -> Arc<dyn Catalog> {
    open_catalog(storage.clone(), options(&[("warehouse", "/warehouse")])).unwrap()
}

pub(super) fn identifier(branch: &str) -> Identifier {
    Identifier::parse("db", "t", Some(branch)).unwrap()
}

pub(super) fn load(
    storage: &Storage,
    branch: &str,
    pairs: &[(&str, &str)],
) -> Result<Arc<dyn Table>> {
    catalog(storage).load_table(&identifier(branch), options(pairs))
}
