//! Creating, renaming, deleting and fast-forwarding.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::super::support::env;
use super::super::support::faults::{Fault, FaultyFileSystem};
use super::super::support::table::options;
use super::TestTable;
use crate::error::ErrorCode::{AlreadyExists, InvalidArgument, InvalidState, NotFound};
use crate::maintain::{change_branch, roll_back, tags};
use crate::meta::{BranchChange, RollbackTarget};
use crate::table::{ScanContext, TableLookup, open_by_path};

fn keyed() -> TestTable {
    TestTable::new("k INT, v STRING", &[("primary-key", "k"), ("bucket", "1")])
}

fn files(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let content = |path: PathBuf| match path.is_dir() {
        true => files(&path),
        false => [(path.clone(), std::fs::read(path).unwrap())].into(),
    };
    entries.flat_map(content).collect()
}

#[test]
fn refusals_leave_the_files_untouched() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev");
    let branches = main.branches();
    branches.create("empty", None).unwrap();
    let before = files(main.table.location().as_ref());

    for name in ["", " ", "123", "main", "MAIN", "a/b", "../x", "a\\b", "a$b"] {
        assert_eq!(branches.create(name, None).unwrap_err().code(), InvalidArgument, "{name}");
        assert_eq!(branches.rename("dev", name).unwrap_err().code(), InvalidArgument, "{name}");
    }
    let falling_back = main.with(&[("scan.fallback-branch", "dev")]);
    let preferring = main.with(&[("scan.primary-branch", "dev")]);
    let refusals = [
        (branches.create("dev", None), AlreadyExists),
        (branches.create("qa", Some("no-such-tag")), NotFound),
        (branches.rename("dev", "empty"), AlreadyExists),
        (branches.rename("qa", "other"), NotFound),
        (branches.rename("main", "other"), InvalidArgument),
        (branches.delete("Main"), InvalidArgument),
        (branches.delete(""), InvalidArgument),
        (branches.delete("qa"), NotFound),
        (falling_back.branches().delete("dev"), InvalidArgument),
        (preferring.branches().delete("dev"), InvalidArgument),
        (preferring.branches().rename("dev", "other"), InvalidArgument),
        (dev.branches().fast_forward("main"), InvalidArgument),
        (dev.branches().fast_forward("dev"), InvalidArgument),
        (branches.fast_forward("empty"), InvalidArgument),
        (branches.fast_forward("qa"), NotFound),
    ];
    for (index, (outcome, code)) in refusals.into_iter().enumerate() {
        assert_eq!(outcome.unwrap_err().code(), code, "refusal {index}");
    }
    assert!(files(main.table.location().as_ref()) == before);
    assert_eq!(branches.list().unwrap(), ["dev", "empty"]);
}

#[test]
fn equal_snapshot_ids_keep_their_own_rows_in_one_runtime() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev");
    main.write(json!([[1, "main"]]));
    for value in ["first", "second"] {
        dev.write(json!([[1, value]]));
        for (table, value) in [(&main, "main"), (&dev, value)] {
            assert_eq!(table.with(&[("scan.snapshot-id", "2")]).rows(), json!([[1, value]]));
            assert_eq!(table.rows(), json!([[1, value]]));
        }
        main.branches().delete("dev").unwrap();
        main.branches().create("dev", Some("dev")).unwrap();
        assert_eq!(dev.rows(), json!([[1, "a"]]));
    }
}

#[test]
fn a_fast_forward_that_fails_anywhere_completes_when_run_again() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev");
    dev.write(json!([[2, "dev"]]));
    tags::create(dev.store(), "checked", None, None).unwrap();
    let faulty = FaultyFileSystem::default();
    for n in 0.. {
        main.write(json!([[3, "lost"]]));
        tags::create(main.store(), "lost", None, None).unwrap();
        faulty.fail_nth(n, Fault::LoseReply, true);
        let outcome = change_branch(
            &main.discarding().store().with_io(faulty.io()),
            "dev",
            BranchChange::FastForward,
        );
        let has_failed = faulty.heal();
        if outcome.is_err() {
            main.discarding().branches().fast_forward("dev").unwrap();
        }
        assert_eq!(main.rows(), json!([[1, "a"], [2, "dev"]]), "fault {n}");
        assert_eq!(main.store().tags().names().unwrap(), ["checked", "dev"]);
        if !has_failed {
            return assert!(n > 4);
        }
        roll_back(main.store(), RollbackTarget::Snapshot { snapshot_id: 1 }).unwrap();
    }
}

#[test]
fn snapshots_before_a_gap_expire_later() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev");
    (2..5).for_each(|k| dev.write(json!([[k, "b"]])));
    dev.expire_to("1");
    main.branches().fast_forward("dev").unwrap();
    assert_eq!(main.store().snapshots().id_range().unwrap(), Some((4, 4)));
    main.write(json!([["-D", 2, null]]));
    main.expire_to("1");
    assert_eq!(main.store().snapshots().ids().unwrap().len(), 1);
    assert_eq!(main.rows(), json!([[1, "a"], [3, "b"], [4, "b"]]));
}

#[test]
fn a_fast_forward_never_changes_the_columns_of_a_snapshot_that_stays() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev").altered(|schema| schema.fields[1].name = "on_dev".into());
    let main = main.altered(|schema| schema.fields[1].name = "on_main".into());
    main.write(json!([[2, "main"]]));
    (2..4).for_each(|k| dev.write(json!([[k, "dev"]])));
    dev.expire_to("1");
    assert_eq!(main.branches().fast_forward("dev").unwrap_err().code(), InvalidState);
    assert_eq!(main.rows(), json!([[1, "a"], [2, "main"]]));
}

#[test]
fn a_branch_whose_tag_goes_meanwhile_is_not_made() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    tags::create(main.store(), "t", None, None).unwrap();
    let (faulty, rival) = (FaultyFileSystem::default(), main.clone());
    faulty.before("put", "branch-dev/tag", move || tags::delete(rival.store(), "t").unwrap());
    let outcome = change_branch(
        &main.store().with_io(faulty.io()),
        "dev",
        BranchChange::Create { from_tag: Some("t") },
    );
    assert_eq!(outcome.unwrap_err().code(), NotFound);
    assert!(main.branches().list().unwrap().is_empty());
}

#[test]
fn a_handle_whose_schema_was_fast_forwarded_away_commits_nothing() {
    for dev_has_the_id in [false, true] {
        let main = keyed();
        main.write(json!([[1, "a"]]));
        let dev = main.fork("dev");
        if dev_has_the_id {
            dev.altered(|schema| schema.fields[1].name = "on_dev".into());
        }
        let stale = main.altered(|schema| schema.fields[1].name = "on_main".into());
        stale.branches().fast_forward("dev").unwrap();
        let outcome = stale.prepare(json!([[2, "b"]])).and_then(|messages| stale.commit(&messages));
        assert_eq!(outcome.unwrap_err().code(), InvalidState);
        assert_eq!(main.on("main").rows(), json!([[1, "a"]]));
    }
}

#[test]
fn a_kept_handle_reads_files_of_a_later_schema_id_that_was_reused() {
    let main = TestTable::new("k INT, v STRING", &[("file.format", "avro")]);
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev").altered(|schema| schema.fields[1].name = "on_dev".into());
    dev.write(json!([[2, "dev"]]));
    main.altered(|schema| schema.fields[1].name = "on_main".into()).write(json!([[2, "main"]]));
    assert_eq!(main.rows(), json!([[1, "a"], [2, "main"]]));
    dev.on("main").discarding().branches().fast_forward("dev").unwrap();
    assert_eq!(main.rows(), json!([[1, "a"], [2, "dev"]]));
}

#[test]
fn a_branch_that_is_gone_is_not_an_empty_table() {
    let main = keyed();
    main.write(json!([[1, "a"]]));
    let dev = main.fork("dev");
    let messages = dev.prepare(json!([[2, "b"]])).unwrap();
    main.branches().rename("dev", "qa").unwrap();
    let lookup = TableLookup::new(&*dev.table, None, None).err().unwrap();
    for error in [dev.select(None).unwrap_err(), dev.commit(&messages).unwrap_err(), lookup] {
        assert!(error.code() == NotFound && error.to_string().contains("'dev'"), "{error}");
    }
    assert_eq!(main.branches().list().unwrap(), ["qa"]);
}

#[test]
fn a_branch_that_java_stored_as_main_in_capitals_is_not_taken_for_main() {
    let main = keyed();
    let location = main.table.location();
    let attempts = || {
        let mut scan = ScanContext::new(main.table.clone());
        scan.branch = Some("MAIN".into());
        [
            open_by_path(&env(), location, None, options(&[("branch", "MAIN")])).err(),
            open_by_path(&env(), &format!("{location}$branch_MAIN"), None, options(&[])).err(),
            main.table.switch_to_branch("MAIN").err(),
            scan.new_scan().err(),
        ]
        .map(|error| error.map(|error| error.code()))
    };
    assert_eq!(attempts(), [None; 4]);
    std::fs::create_dir_all(format!("{location}/branch/branch-MAIN")).unwrap();
    assert_eq!(attempts(), [Some(InvalidArgument); 4]);
}
