//! Scans that are given the view of an earlier plan.

use std::sync::Arc;

use serde_json::json;

use super::support::env;
use super::support::faults::{Fault, FaultyFileSystem};
use super::support::table::TestTable;
use crate::error::{ErrorCode, Result};
use crate::maintain::expire_snapshots;
use crate::meta::TableSchema;
use crate::options::RawOptions;
use crate::scan::{Plan, ReadView};
use crate::table::{
    CompactContext, ReadContext, ScanContext, Table, TableLookup, TableSource, open_by_path,
};
use crate::types::{DataField, TypeKind};

fn keyed() -> TestTable {
    TestTable::new("k INT, v STRING", &[("primary-key", "k"), ("bucket", "1")])
}

fn plan(table: &Arc<dyn Table>, view: Option<&Arc<ReadView>>) -> Result<Plan> {
    let mut scan = ScanContext::new(table.clone());
    scan.settings.view = view.cloned();
    Ok(scan.new_scan()?.next_plan()?.unwrap())
}

/// The number of rows and of columns.
fn read(table: &Arc<dyn Table>, view: &Arc<ReadView>) -> Result<(usize, usize)> {
    let mut context = ReadContext::new(table.clone());
    context.settings.view = Some(view.clone());
    let read = context.new_read()?;
    let rows = read.read_splits(plan(table, Some(view))?.splits)?.map(|batch| Ok(batch?.rows));
    Ok((rows.sum::<Result<_>>()?, read.arrow_schema().fields().len()))
}

pub(super) fn reload(table: &TestTable, file_system: &FaultyFileSystem) -> Arc<dyn Table> {
    let (identifier, location) =
        (table.table.identifier().clone(), table.table.location().to_owned());
    let storage = crate::table::Storage::from(file_system.io().env())
        .with_file_system(Arc::new(file_system.clone()));
    TableSource {
        storage,
        identifier,
        location,
        overrides: RawOptions::default(),
        home: Default::default(),
    }
    .load()
    .unwrap()
}

#[test]
fn a_scan_with_a_view_touches_no_snapshot_or_schema_and_sees_no_later_change() {
    let (table, file_system) = (keyed(), FaultyFileSystem::default());
    let empty = plan(&table.table, None).unwrap();
    table.write(json!([[1, "a"], [2, "b"]]));
    let first = plan(&table.table, None).unwrap();
    table.write(json!([[3, "c"]]));
    let mut wider =
        TableSchema { id: 1, highest_field_id: 2, ..(**table.store().schema()).clone() };
    wider.fields.push(DataField::new(2, "added", TypeKind::Int.nullable()));
    table.store().schemas().put_if_absent(&wider).unwrap();

    let reloaded = reload(&table, &file_system);
    let latest = plan(&reloaded, None).unwrap().view.unwrap();
    assert_eq!(read(&reloaded, &latest).unwrap(), (3, 3));
    let is_metadata = |path: &str| path.contains("/snapshot") || path.contains("/schema");
    file_system.set_rule(move |call| is_metadata(call.path).then_some(Fault::Refuse));
    for (earlier, rows) in [(empty, 0), (first, 2)] {
        let view = earlier.view.unwrap();
        let again = plan(&reloaded, Some(&view)).unwrap();
        assert_eq!((again.splits, again.snapshot_id), (earlier.splits, earlier.snapshot_id));
        assert!(Arc::ptr_eq(&again.view.unwrap(), &view));
        assert_eq!(read(&reloaded, &view).unwrap(), (rows, 2));
    }
    assert!(!file_system.heal());
}

#[test]
fn a_table_and_its_read_optimized_table_share_views_on_each_branch() {
    let main = keyed();
    let write_compacted = |table: &TestTable, rows| {
        table.write(rows);
        let mut compaction = CompactContext::new(table.table.clone());
        compaction.settings.full = true;
        compaction.apply(&|_| Ok(())).unwrap();
    };
    write_compacted(&main, json!([[1, "a"]]));
    let branch = main.fork("rt");
    write_compacted(&branch, json!([[2, "b"]]));
    branch.write(json!([[3, "not compacted"]]));

    let (root, json) = (main.table.location(), main.store().schema().to_json().unwrap());
    let open = |suffix: &str, schema: Option<&str>| {
        open_by_path(&env(), &format!("{root}{suffix}"), schema, RawOptions::default()).unwrap()
    };
    let handles = ["", "$ro", "$branch_rt", "$branch_rt$ro"].map(|suffix| open(suffix, None));
    let plans = handles.each_ref().map(|table| plan(table, None).unwrap());
    let views = plans.each_ref().map(|plan| plan.view.as_ref().unwrap());
    let refusing = [open("$snapshots", None), open("$audit_log", None), handles[3].clone()];
    for table in &refusing {
        assert_eq!(plan(table, Some(views[0])).unwrap_err().code(), ErrorCode::InvalidArgument);
    }

    for directory in ["schema", "snapshot", "branch/branch-rt/schema", "branch/branch-rt/snapshot"]
    {
        std::fs::remove_dir_all(format!("{root}/{directory}")).unwrap();
    }
    for (index, rows) in [1, 1, 3, 2].into_iter().enumerate() {
        for view in [views[index], views[index ^ 1]] {
            assert_eq!(plan(&handles[index], Some(view)).unwrap().splits, plans[index].splits);
            assert_eq!(read(&handles[index], view).unwrap(), (rows, 2));
        }
    }
    assert_eq!(read(&open("$ro", Some(&json)), views[0]).unwrap(), (1, 2));
}

#[test]
fn other_tables_and_other_kinds_of_scan_refuse_a_view() {
    let (table, other) = (keyed(), keyed());
    table.write(json!([[1, "a"]]));
    let view = plan(&table.table, None).unwrap().view.unwrap();
    let message = plan(&other.table, Some(&view)).unwrap_err().to_string();
    assert!(message.contains(table.table.location()) && message.contains(other.table.location()));

    for option in
        [("scan.snapshot-id", "1"), ("incremental-between", "0,1"), ("scan.mode", "compacted-full")]
    {
        let table = table.with(&[option]).table;
        assert!(plan(&table, None).unwrap().view.is_none(), "{option:?}");
        assert_eq!(plan(&table, Some(&view)).unwrap_err().code(), ErrorCode::InvalidArgument);
    }
    let mut stream = ScanContext::new(table.table.clone());
    stream.settings.streaming = true;
    assert!(stream.new_scan().unwrap().next_plan().unwrap().unwrap().view.is_none());
    stream.settings.view = Some(view);
    assert_eq!(stream.new_scan().err().unwrap().code(), ErrorCode::InvalidArgument);
}

#[test]
fn a_view_of_an_expired_snapshot_says_so() {
    let table = keyed();
    table.write(json!([[1, "old"]]));
    let view = plan(&table.table, None).unwrap().view.unwrap();
    table.write(json!([[1, "new"]]));
    let mut compaction = CompactContext::new(table.table.clone());
    compaction.settings.full = true;
    compaction.apply(&|_| Ok(())).unwrap();
    let keep_one = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
    expire_snapshots(table.with(&keep_one).store()).unwrap();

    // The first handle still has the manifests in its cache, and so misses only the data file.
    for handle in [table.table.clone(), reload(&table, &FaultyFileSystem::default())] {
        assert_eq!(read(&handle, &view).unwrap_err().code(), ErrorCode::SnapshotExpired);
        let found = TableLookup::new(&*handle, Some(&view), None)
            .unwrap()
            .get(&table.batch(&json!([[1, null]])), None);
        assert_eq!(found.unwrap_err().code(), ErrorCode::SnapshotExpired);
    }
}
