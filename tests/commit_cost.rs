//! A commit's reads do not grow with the history.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::support::in_memory::MemoryFileSystem;
use super::support::table::{batch_of, options};
use crate::catalog::{TableDefinition, open_catalog};
use crate::maintain::tags;
use crate::runtime::{Ambient, Metric};
use crate::store::FileStore;
use crate::table::{CommitContext, Identifier, Table, WriteContext};

const RETAINED: i64 = 3600;
const TAGS: i64 = 500;

fn load(disk: &MemoryFileSystem, pairs: &[(&str, &str)]) -> Arc<dyn Table> {
    let catalog =
        open_catalog(disk.process(disk.clone()), options(&[("warehouse", "/w")])).unwrap();
    let name = Identifier::parse("db", "t", None).unwrap();
    if catalog.create_database("db", &options(&[])).is_ok() {
        let schema = json!({
            "fields": [{"name": "k", "type": "INT"}, {"name": "v", "type": "INT"}],
            "primaryKeys": ["k"],
            "options": {"bucket": 1, "file.compression": "none", "snapshot.num-retained.max": RETAINED},
        });
        catalog
            .create_table(&name, &TableDefinition::from_json(&schema.to_string()).unwrap())
            .unwrap();
    }
    catalog.load_table(&name, options(pairs)).unwrap()
}

fn store(table: &Arc<dyn Table>) -> &FileStore {
    table.as_file_store("test").unwrap().store()
}

/// Returns the reads of the commit, and how many snapshots it expired.
fn commit(table: &Arc<dyn Table>, number: i64) -> (u64, i64) {
    let mut writer = WriteContext::new(table.clone()).new_write().unwrap();
    writer.write(&batch_of(&table.schema().fields, &json!([[number % 100, number]]))).unwrap();
    let messages = writer.prepare_commit(number).unwrap();
    let reads = || store(table).env().scope().metric(Metric::ReadRequests);
    let earliest = || store(table).snapshots().earliest_id().unwrap().unwrap_or(1);
    let (earliest_before, reads_before) = (earliest(), reads());
    CommitContext::new(table.clone())
        .new_commit()
        .unwrap()
        .apply(number, &messages.into())
        .unwrap();
    (reads() - reads_before, earliest() - earliest_before)
}

/// The most reads among some commits that each expire one snapshot.
fn most_reads(disk: &MemoryFileSystem, table: impl Fn() -> Arc<dyn Table>) -> u64 {
    let costs = (0..36).map(|number| {
        disk.clock.sleep(Duration::from_secs(1));
        commit(&table(), number)
    });
    // The first ones warm the cache up.
    costs.skip(3).filter(|(_, expired)| *expired == 1).map(|(reads, _)| reads).max().unwrap()
}

#[test]
fn a_commit_that_expires_one_of_thousands_of_snapshots_beside_hundreds_of_tags_reads_little() {
    let disk = MemoryFileSystem::new(1);
    let long = [("snapshot.time-retained", "9 d")];
    let table = load(&disk, &long);
    let mut number = 0;
    while store(&table).snapshots().latest_id().unwrap() < Some(RETAINED) {
        number += 1;
        commit(&table, number);
    }
    for tag in 0..TAGS {
        tags::create(
            store(&table),
            &format!("t{tag}"),
            Some(2 + tag * RETAINED / TAGS),
            Some(Duration::from_secs(1 << 24)),
        )
        .unwrap();
    }
    let (warm, fresh) =
        (most_reads(&disk, || table.clone()), most_reads(&disk, || load(&disk, &long)));
    eprintln!("{warm} reads from a warm runtime, {fresh} from a fresh one");
    assert!(warm <= 30 && fresh <= 150, "{warm} warm, {fresh} fresh");

    table.as_file_store("test").unwrap().branches().create("dev", Some("t499")).unwrap();
    let (warm, fresh) =
        (most_reads(&disk, || table.clone()), most_reads(&disk, || load(&disk, &long)));
    eprintln!("with a branch: {warm} and {fresh}");
    assert!(warm <= 30 && fresh <= 150, "{warm} warm, {fresh} fresh");
}
