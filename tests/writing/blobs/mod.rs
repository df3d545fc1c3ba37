//! BLOBs in primary-key tables: packs and sidecars.

mod collection;
mod lifecycle;
mod rules;
mod values;

use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::blob::{Descriptor, PACK_SUFFIX, PackReferences, SIDECAR_SUFFIX};
use crate::table::CompactContext;
use crate::tests::support::blobs::*;
use crate::tests::support::live_files;

const SCALAR: &str = "k INT, v BLOB";
const WRITE_ONLY: (&str, &str) = ("write-only", "true");
const PACK_PER_VALUE: (&str, &str) = ("blob.target-file-size", "1 b");
const POSTPONE: (&str, &str) = ("bucket", "-2");

fn paths_ending(table: &TestTable, suffix: &str) -> BTreeSet<String> {
    files_ending(table.table.location(), suffix).into_keys().collect()
}

fn packs(table: &TestTable) -> BTreeSet<String> {
    paths_ending(table, PACK_SUFFIX)
}

fn compact(table: &TestTable) {
    let mut context = CompactContext::new(table.table.clone());
    context.settings.full = true;
    context.apply(&|_| Ok(())).unwrap();
}

fn expire(table: &TestTable) {
    let one = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
    crate::maintain::expire_snapshots(table.with(&one).store()).unwrap();
}

/// A cutoff that every file so far lies before.
fn after_all_writes() -> Option<i64> {
    std::thread::sleep(std::time::Duration::from_millis(2));
    Some(crate::tests::support::now_millis())
}

/// What the sidecars of the latest snapshot name.
fn listed_packs(table: &TestTable) -> BTreeSet<String> {
    let (store, mut listed) = (table.store(), BTreeSet::new());
    let snapshot = store.snapshots().latest().unwrap().unwrap();
    for entry in live_files(store, &snapshot) {
        let name = entry.file.file_name.clone() + SIDECAR_SUFFIX;
        assert_eq!(entry.file.extra_files, std::slice::from_ref(&name));
        let directory = store.paths().bucket_path(&entry.partition, entry.bucket).unwrap();
        let sidecar = std::fs::read(format!("{directory}/{name}")).unwrap();
        let references = PackReferences::parse(&sidecar).unwrap().0;
        listed.extend(references.iter().map(|(directory, name)| format!("{directory}/{name}")));
    }
    listed
}

/// What the rows of column `v` point into.
fn used_packs(table: &TestTable) -> BTreeSet<String> {
    let descriptors = table.with(&[AS_DESCRIPTOR]).blobs_of("v").unwrap();
    descriptors.iter().map(|value| Descriptor::parse(value).unwrap().uri.to_owned()).collect()
}
