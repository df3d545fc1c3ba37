//! Collecting packs.

use super::*;
use crate::maintain::{collect_packs, tags};
use crate::table::open_by_path;
use crate::tests::support::env;
use crate::tests::support::faults::FaultyFileSystem;
use crate::tests::support::table::options;

/// Replaces the only row, and gives its pack.
fn replace(table: &TestTable, payload: &str) -> String {
    table.write(json!([[1, payload]]));
    compact(table);
    used_packs(table).pop_first().unwrap()
}

fn collect(table: &TestTable) -> Result<Vec<String>, Error> {
    collect_packs(table.store(), after_all_writes(), false).map(|(paths, _)| paths)
}

#[test]
fn only_old_unreachable_packs_go() {
    let table = keyed(SCALAR, &[]);
    let dead = replace(&table, "dead");
    let tagged = replace(&table, "tagged");
    tags::create(table.store(), "tag", None, None).unwrap();
    let branches = table.table.as_file_store("test").unwrap().branches();
    branches.create("side", None).unwrap();
    let mut side = table.clone();
    let on_side = options(&[("branch", "side")]);
    side.table = open_by_path(&env(), table.table.location(), None, on_side).unwrap();
    let of_branch = replace(&side, "branch");
    let of_old_snapshot = replace(&table, "old");
    expire(&table);
    replace(&table, "latest");
    let cutoff = after_all_writes();
    // File times lag behind the clock by up to a tick.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let young = table.prepare(json!([[2, "young"]])).unwrap();

    let (mut all, size) = (packs(&table), std::fs::metadata(&dead).unwrap().len());
    assert_eq!(collect_packs(table.store(), None, false).unwrap(), (vec![], 0));
    assert_eq!(collect_packs(side.store(), cutoff, true).unwrap(), (vec![dead.clone()], size));
    assert_eq!(packs(&table), all);
    assert_eq!(collect_packs(table.store(), cutoff, false).unwrap(), (vec![dead.clone()], size));
    all.remove(&dead);
    assert_eq!(packs(&table), all);
    table.commit(&young).unwrap();
    assert_eq!(table.rows(), json!([[1, "latest"], [2, "young"]]));

    tags::delete(table.store(), "tag").unwrap();
    assert_eq!(collect(&table).unwrap(), [tagged]);
    branches.delete("side").unwrap();
    assert_eq!(collect(&table).unwrap(), [of_branch]);
    expire(&table);
    assert_eq!(collect(&table).unwrap(), [of_old_snapshot]);
    let future = collect_packs(table.store(), Some(i64::MAX), false);
    assert_refused(future, ErrorCode::InvalidArgument, "future");
}

#[test]
fn postponed_packs_stay_where_they_are_and_are_kept() {
    let table =
        keyed("k INT, p INT, v BLOB", &[POSTPONE, ("partition", "p"), ("primary-key", "k,p")]);
    table.write(json!([[1, 1, "dead"]]));
    let dead = Vec::from_iter(packs(&table));
    table.write(json!([[1, 1, "live"]]));
    assert!(collect(&table).unwrap().is_empty());
    compact(&table);
    expire(&table);
    assert_eq!(collect(&table).unwrap(), dead);
    assert_eq!(table.rows(), json!([[1, 1, "live"]]));
}

#[test]
fn nothing_goes_while_anything_is_damaged_or_missing() {
    let table = keyed(SCALAR, &[]);
    let dead = replace(&table, "dead");
    replace(&table, "live");
    expire(&table);
    let (root, all) = (table.table.location(), packs(&table));
    let snapshot = table.store().snapshots().latest().unwrap().unwrap();
    let manifest =
        table.store().manifests().delta_manifests(&snapshot).unwrap()[0].file_name.clone();
    for file in [
        paths_ending(&table, SIDECAR_SUFFIX).pop_first().unwrap(),
        format!("{root}/manifest/{manifest}"),
        format!("{root}/manifest/{}", snapshot.base_manifest_list),
    ] {
        let good = std::fs::read(&file).unwrap();
        let mut cold = table.clone();
        cold.table = open_by_path(&env(), root, None, options(&[])).unwrap();
        std::fs::write(&file, &good[..good.len() - 1]).unwrap();
        assert_refused(collect(&cold), ErrorCode::Corrupt, "nothing was deleted");
        std::fs::remove_file(&file).unwrap();
        assert_refused(collect(&cold), ErrorCode::NotFound, "nothing was deleted");
        std::fs::write(&file, good).unwrap();
        assert_eq!(packs(&table), all);
    }
    assert_eq!(collect(&table).unwrap(), [dead]);

    let mut messages = table.prepare(json!([[2, "unlisted"]])).unwrap();
    Arc::make_mut(&mut messages[0].data.new_files[0]).extra_files.clear();
    table.commit(&messages).unwrap();
    assert_refused(collect(&table), ErrorCode::Corrupt, "no sidecar");
}

#[test]
fn roots_that_come_and_go_meanwhile_are_followed() {
    let table = keyed(SCALAR, &[]);
    let dead = replace(&table, "dead");
    let (late, storage) =
        (table.prepare(json!([[1, "late"]])).unwrap(), FaultyFileSystem::default());
    let rival = table.clone();
    storage.before("read", SIDECAR_SUFFIX, move || {
        rival.commit(&late).unwrap();
        compact(&rival);
        expire(&rival);
    });
    let collected = collect_packs(&table.store().with_io(storage.io()), after_all_writes(), false);
    assert_eq!(collected.unwrap().0, [dead]);
    assert_eq!(table.rows(), json!([[1, "late"]]));
}
