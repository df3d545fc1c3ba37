//! Rivals that strike at the worst moment of a commit or of expiry.

use std::sync::Arc;

use super::support::faults::{Fault, FaultyFileSystem};
use super::support::synthetic::{
    Synthetic, commit_as, compaction, data, file, live_names, make_files,
};
use crate::commit::{CommitSpec, PartitionSpec, TableCommit};
use crate::error::ErrorCode;
use crate::maintain::{expire_snapshots, tags};
use crate::runtime::Metric;
use crate::store::FileStore;

const ONLY_LATEST: [(&str, &str); 2] =
    [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];

/// A table with the file `a` in snapshot 1.
fn table(options: &[(&str, &str)]) -> Synthetic {
    let table = Synthetic::unkeyed(&[&ONLY_LATEST, options].concat());
    append(&table.store, "a");
    table
}

fn append(store: &Arc<FileStore>, name: &str) {
    commit_as(store, name, 1, data([file(name)])).unwrap();
}

/// A view of the table in which `rival` acts just before the first such call.
fn raced(
    table: &Synthetic,
    (verb, path): (&'static str, &'static str),
    rival: impl FnOnce(&Arc<FileStore>) + Send + 'static,
) -> Arc<FileStore> {
    let (faults, store) = (FaultyFileSystem::default(), table.store.clone());
    faults.before(verb, path, move || rival(&store));
    table.store.with_io(faults.io())
}

const PUBLISHING: (&str, &str) = ("put", "snapshot/snapshot-");

#[test]
fn the_loser_of_a_race_tries_again_and_leaves_no_manifest_behind() {
    let table = table(&[]);
    let store = raced(&table, PUBLISHING, |store| append(store, "b"));
    assert_eq!(commit_as(&store, "us", 1, data([file("c")])).unwrap(), Some(3));
    assert_eq!(store.env().scope().metric(Metric::CommitAttempts), 2);
    assert_eq!(live_names(&store), "a b c");
    assert_eq!(store.io().list(&store.paths().manifest("")).unwrap().len(), 3 * 3);
}

#[test]
fn retries_are_bounded() {
    let table = table(&[("commit.max-retries", "0")]);
    let store = raced(&table, PUBLISHING, |store| append(store, "b"));
    let error = commit_as(&store, "us", 1, data([file("c")])).unwrap_err();
    assert_eq!((error.code(), live_names(&store)), (ErrorCode::Conflict, "a b".into()));
}

#[test]
fn each_attempt_checks_for_conflicts() {
    let table = table(&[]);
    let rewrite = |name| compaction([file("a").deleted(), file(name)]);
    let store = raced(&table, PUBLISHING, move |store| {
        commit_as(store, "rival", 1, rewrite("x")).unwrap();
    });
    let mut commit = TableCommit::new(store.clone(), CommitSpec::new("us")).unwrap();
    make_files(&store, &rewrite("y"));
    let error = commit.commit(i64::MAX, &rewrite("y").into()).unwrap_err();
    assert_eq!((error.code(), live_names(&store)), (ErrorCode::Conflict, "x".into()));
}

#[test]
fn an_overwrite_also_replaces_what_the_winner_added() {
    let table = table(&[]);
    let store = raced(&table, PUBLISHING, |store| append(store, "b"));
    let spec = CommitSpec { overwrite: Some(PartitionSpec::new()), ..CommitSpec::new("us") };
    make_files(&store, &data([file("c")]));
    TableCommit::new(store.clone(), spec).unwrap().commit(1, &data([file("c")]).into()).unwrap();
    assert_eq!(live_names(&store), "c");
}

#[test]
fn two_calls_with_the_same_messages_make_one_snapshot() {
    let table = table(&[]);
    let store = raced(&table, PUBLISHING, |store| ["b", "c"].iter().for_each(|n| append(store, n)));
    assert_eq!(commit_as(&store, "b", 1, data([file("b")])).unwrap(), Some(2));
    assert_eq!(live_names(&store), "a b c");
}

#[test]
fn a_commit_does_not_vanish_into_an_id_that_has_expired() {
    for (rivals, moment) in [2, 3].into_iter().flat_map(|rivals| {
        [PUBLISHING, ("put", "manifest/"), ("read", "manifest/")].map(|moment| (rivals, moment))
    }) {
        let table = table(&[]);
        let names = &["b", "c", "d"][..rivals];
        let store = raced(&table, moment, move |store| {
            names.iter().for_each(|name| append(store, name));
            expire_snapshots(store).unwrap();
        });
        let id = commit_as(&store, "us", 1, data([file("z")])).unwrap().unwrap();
        assert_eq!(live_names(&store), format!("a {} z", names.join(" ")));
        assert_eq!(store.snapshots().ids().unwrap(), [id - 1, id]);
    }
}

#[test]
fn a_commit_stands_if_it_expires_right_after_it_is_published() {
    for merge_count in ["2", "30"] {
        let table = table(&[("manifest.merge-min-count", merge_count)]);
        let (faults, rival) = (FaultyFileSystem::default(), table.store.clone());
        faults.set_rule(move |call| {
            if call.verb == "stat" && rival.snapshots().ids().unwrap() == [1, 2] {
                append(&rival, "c");
                rival.io().remove(&rival.snapshots().path(1)).unwrap();
            }
            None
        });
        let store = table.store.with_io(faults.io());
        assert_eq!(commit_as(&store, "us", 1, data([file("b")])).unwrap(), Some(2));
        assert_eq!(live_names(&store), "a b c");
    }
}

#[test]
fn a_lost_reply_is_settled_by_reading_back_or_else_is_unknown() {
    for can_read_back in [true, false] {
        let (table, faults) = (table(&[]), FaultyFileSystem::default());
        faults.set_rule(move |call| match (call.verb, call.path.ends_with("snapshot-2")) {
            ("put", true) => Some(Fault::LoseReply),
            ("read", true) if !can_read_back => Some(Fault::Refuse),
            _ => None,
        });
        let outcome = commit_as(&table.store.with_io(faults.io()), "us", 1, data([file("b")]));
        let expected = if can_read_back { Ok(Some(2)) } else { Err(ErrorCode::CommitUnknown) };
        assert_eq!(outcome.map_err(|error| error.code()), expected);
        assert_eq!(live_names(&table.load(&[]).unwrap()), "a b");
    }
}

#[test]
fn cancelling_stops_a_commit_only_until_it_begins_to_publish() {
    for (path, expected) in [("manifest/", "a"), ("snapshot/snapshot-", "x")] {
        let (table, faults) = (table(&[]), FaultyFileSystem::default());
        let store = table.store.with_io(faults.io());
        let scope = store.env().scope().clone();
        faults.before("put", path, move || scope.cancel());
        let merged = compaction([file("a").deleted(), file("b").deleted(), file("x")]);
        let outcome = commit_as(&store, "us", 1, [data([file("b")]), merged].concat());
        assert_eq!(live_names(&table.store), expected);
        assert_eq!(
            outcome.err().map(|e| e.code()),
            (expected == "a").then_some(ErrorCode::Cancelled)
        );
    }
}

/// Returns the path of `a`, which is stored and which only snapshot 1 has.
fn replace_stored_file(table: &Synthetic) -> String {
    let path = format!("{}/p=0/bucket-0/a", table.store.paths().root());

    commit_as(&table.store, "us", i64::MAX, compaction([file("a").deleted(), file("x")])).unwrap();
    path
}

#[test]
fn a_tag_that_is_made_during_expiry_keeps_its_files() {
    let table = table(&[]);
    let path = replace_stored_file(&table);
    let store = raced(&table, ("remove", "snapshot-1"), |store| {
        tags::create(store, "late", Some(1), None).unwrap();
    });
    assert_eq!(expire_snapshots(&store).unwrap(), 1);
    assert!(store.io().exists(&path).unwrap());
    tags::delete(&store, "late").unwrap();
    assert!(!store.io().exists(&path).unwrap());
}

#[test]
fn a_tag_that_comes_too_late_is_refused() {
    let table = table(&[]);
    replace_stored_file(&table);
    let store = raced(&table, ("put", "tag-late"), |store| {
        expire_snapshots(store).unwrap();
    });
    let error = tags::create(&store, "late", Some(1), None).unwrap_err();
    assert_eq!((error.code(), store.tags().names().unwrap()), (ErrorCode::SnapshotExpired, vec![]));
}
