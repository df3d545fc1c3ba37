//! Readers whose place in a table's history is taken by another.

use std::path::Path;

use serde_json::json;

use super::support::table::TestTable;
use crate::catalog::TableDefinition;
use crate::error::ErrorCode;
use crate::maintain::{consumers, roll_back};
use crate::meta::{RollbackTarget, TableSchema};
use crate::scan::{ScanSpec, Split, TableScan};
use crate::table::{Identifier, ReadContext, ScanContext, TableIndex, TableLookup};

const CONSUMER: [(&str, &str); 1] = [("consumer-id", "c")];
const REPLACED: Result<Option<i64>, ErrorCode> = Err(ErrorCode::InvalidState);

fn write(table: &TestTable, commits: usize) {
    (0..commits).for_each(|k| table.write(json!([[k]])));
}

fn table_of(commits: usize) -> TestTable {
    let table = TestTable::new("k INT", &[]);
    write(&table, commits);
    table
}

fn stream(table: &TestTable) -> TableScan {
    let spec = ScanSpec { streaming: true, ..ScanSpec::default() };
    TableScan::new(table.store().clone(), spec).unwrap()
}

fn next(scan: &mut TableScan) -> Result<Option<i64>, ErrorCode> {
    scan.next_plan().map(|plan| plan.unwrap().snapshot_id).map_err(|error| error.code())
}

fn roll_back_to(table: &TestTable, snapshot_id: i64) {
    roll_back(table.store(), RollbackTarget::Snapshot { snapshot_id }).unwrap();
}

fn recreate(table: &TestTable) -> TestTable {
    table.catalog().drop_table(table.table.identifier()).unwrap();
    create_like(table)
}

fn create_like(table: &TestTable) -> TestTable {
    let (catalog, schema) = (table.catalog(), table.table.schema().clone());
    while super::support::now_millis() <= schema.time_millis {
        std::thread::yield_now();
    }
    let TableSchema { fields, primary_keys, options, .. } = schema;
    let definition = TableDefinition { fields, primary_keys, options, ..Default::default() };
    catalog.create_table(table.table.identifier(), &definition).unwrap();
    table.reloaded()
}

#[test]
fn no_stream_checkpoint_or_consumer_goes_on_in_another_history() {
    let events: [fn(&TestTable); 4] = [
        |table| {
            let (catalog, other) =
                (table.catalog(), Identifier::parse("db", "other", None).unwrap());
            catalog.rename_table(table.table.identifier(), &other).unwrap();
            create_like(table);
        },
        |table| roll_back_to(table, 1),
        |table| drop(recreate(table)),
        |table| {
            table
                .with(&[("fast-forward.discard-commits", "true")])
                .branches()
                .fast_forward("dev")
                .unwrap()
        },
    ];
    for (event, later_commits) in events.into_iter().flat_map(|it| [0, 2, 3, 5].map(|n| (it, n))) {
        let table = table_of(1);
        table.fork("dev");
        write(&table, 2);
        let mut running = stream(&table.with(&CONSUMER));
        assert_eq!(next(&mut running), Ok(Some(3)));
        let (checkpoint, position) = (running.checkpoint().unwrap(), running.position().unwrap());
        running.notify_checkpoint_complete(checkpoint).unwrap();
        event(&table);
        let table = table.reloaded();
        write(&table, later_commits);

        assert_eq!([next(&mut running), next(&mut running)], [REPLACED; 2]);
        let refusal = running.notify_checkpoint_complete(checkpoint).unwrap_err();
        assert_eq!(refusal.code(), ErrorCode::InvalidState);
        let mut restored = stream(&table);
        restored.restore_position(position).unwrap();
        assert_eq!(next(&mut restored), REPLACED);
        if consumers::next_snapshot(table.store(), "c").is_ok() {
            assert_eq!(next(&mut stream(&table.with(&CONSUMER))), REPLACED);
            consumers::reset(table.store(), "c", 1).unwrap();
            assert_eq!(next(&mut stream(&table.with(&CONSUMER))), Ok(Some(1)));
        }
    }
}

#[test]
fn a_stream_goes_on_if_all_that_it_has_read_stays() {
    let table = table_of(2);
    let mut scan = stream(&table);
    assert_eq!(next(&mut scan), Ok(Some(2)));
    write(&table, 2);
    roll_back_to(&table, 2);
    assert_eq!(next(&mut scan), Ok(None));
    write(&table.fork("dev"), 1);
    table.branches().fast_forward("dev").unwrap();
    table.expire_to("1");
    assert_eq!([next(&mut scan), next(&mut scan)], [Ok(Some(3)), Ok(None)]);
}

#[test]
fn a_start_that_was_resolved_and_a_consumer_that_was_reset_know_their_history() {
    let table = table_of(3);
    let from_three = table.with(&[("scan.snapshot-id", "3")]);
    consumers::reset(table.store(), "c", 3).unwrap();
    roll_back_to(&table, 1);
    write(&table, 3);
    assert_eq!(next(&mut stream(&from_three)), REPLACED);
    assert_eq!(next(&mut stream(&table.with(&CONSUMER))), REPLACED);
}

#[test]
fn a_checkpoint_brings_back_no_branch_or_table() {
    let main = table_of(1);
    for table in [main.fork("dev"), main.clone()] {
        let mut scan = stream(&table.with(&CONSUMER));
        assert_eq!(next(&mut scan), Ok(Some(1)));
        match table.store().branch() {
            "dev" => main.branches().delete("dev").unwrap(),
            _ => main.catalog().drop_table(main.table.identifier()).unwrap(),
        }
        for checkpoint in [scan.checkpoint().unwrap(), Some(1)] {
            let refusal = scan.notify_checkpoint_complete(checkpoint).unwrap_err();
            assert_eq!(refusal.code(), ErrorCode::NotFound);
        }
        assert_eq!(next(&mut scan), Err(ErrorCode::NotFound));
        assert!(!Path::new(table.store().paths().branch_root()).exists());
    }
}

#[test]
fn no_kind_of_scan_or_index_build_takes_a_new_table_for_the_old() {
    let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let old = TestTable::new("k INT", &evolving);
    write(&old, 1);
    let starts = [
        ("incremental-between", "0,1"),
        ("incremental-between-timestamp", "0,99999999999999"),
        ("scan.mode", "latest-delta"),
        ("scan.mode", "compacted-full"),
        ("scan.creation-time-millis", "0"),
        ("scan.snapshot-id", "2"),
    ];
    let scans = starts.map(|option| old.with(&[option]));
    let listings = ["snapshots", "schemas", "files", "options"].map(|name| old.system(name));
    write(&recreate(&old), 2);
    for table in scans.iter().chain(&listings) {
        let code = table.select(None).map_err(|error| error.code());
        assert_eq!(code, Err(ErrorCode::InvalidState), "{}", table.table.identifier());
    }
    let build = TableIndex::new(old.table.clone(), "k", "btree", None);
    assert_eq!(build.err().unwrap().code(), ErrorCode::InvalidState);
}

#[test]
fn a_listing_is_of_the_snapshot_that_was_planned() {
    let table = table_of(2);
    let files = table.system("files").table;
    let plan = ScanContext::new(files.clone()).new_scan().unwrap().next_plan().unwrap().unwrap();
    let split = Split::deserialize(&plan.splits[0].serialize(0, false).unwrap()).unwrap();
    let read = ReadContext::new(files).new_read().unwrap();
    assert_eq!(read.read_split(&split).unwrap().next().unwrap().unwrap().rows, 2);
    roll_back_to(&table, 1);
    write(&table, 1);
    assert_eq!(read.read_split(&split).err().unwrap().code(), ErrorCode::InvalidState);
}

#[test]
fn a_lookup_or_time_travel_never_reads_the_snapshot_that_took_its_id() {
    let events: [fn(&TestTable); 2] =
        [|table| roll_back_to(table, 1), |table| drop(recreate(table))];
    for event in events {
        let table = TestTable::new("k INT", &[("primary-key", "k"), ("bucket", "1")]);
        write(&table, 2);
        let lookup = TableLookup::new(&*table.table, None, None).unwrap();
        let past = table.with(&[("scan.snapshot-id", "2")]);
        event(&table);
        write(&table.reloaded(), 2);
        let found = lookup.get(&table.batch(&json!([[1]])), None);
        assert_eq!(found.unwrap_err().code(), ErrorCode::SnapshotExpired);
        assert!(past.select(None).is_err());
    }
}
