//! Fails each I/O call in turn: of a write and its commit, and of maintenance.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, Int32Array, RecordBatch};

use super::support::faults::{Fault, FaultyFileSystem};
use super::support::synthetic::Synthetic;
use crate::commit::{CommitSpec, Committable};
use crate::compact;
use crate::error::{ErrorCode, Result, ResultExt};
use crate::io::path::file_name;
use crate::maintain::{expire_snapshots, remove_orphans, roll_back, tags};
use crate::meta::RollbackTarget;
use crate::read::{ReadSpec, TableRead};
use crate::scan::{ScanSpec, TableScan};
use crate::store::FileStore;
use crate::table::{Commit, Committer};
use crate::tests::support::{live_files, with_options};
use crate::write::{TableWrite, WriteSpec};

const BUSY: [(&str, &str); 4] = [
    ("snapshot.num-retained.min", "2"),
    ("snapshot.num-retained.max", "2"),
    ("manifest.merge-min-count", "3"),
    ("num-sorted-run.compaction-trigger", "2"),
];

/// Step `n` writes the key `n`, and the key 0 again.
fn prepare(store: &Arc<FileStore>, step: i32) -> Result<Committable> {
    let column = |values: [i32; 2]| Arc::new(Int32Array::from(values.to_vec())) as ArrayRef;
    let columns = [("p", column([0, 0])), ("k", column([0, step])), ("v", column([step, step]))];
    let compactors = Some(compact::in_writer(store, true));
    let spec = WriteSpec { commit_user: "job".into(), compactors, ..WriteSpec::default() };
    let mut writer = TableWrite::new(store.clone(), spec)?;
    writer.write(&RecordBatch::try_from_iter(columns).unwrap())?;
    Ok(writer.prepare_commit(step.into())?.into())
}

fn committer(store: &Arc<FileStore>) -> Commit {
    Commit::new(store.clone(), CommitSpec::new("job")).unwrap()
}

/// The number of steps whose rows the table holds, which must be exactly those.
fn steps_in(store: &Arc<FileStore>) -> i32 {
    let plan = TableScan::new(store.clone(), ScanSpec::default()).unwrap().next_plan().unwrap();
    let spec = ReadSpec { fields: store.schema().fields.clone(), ..ReadSpec::default() };
    let read = TableRead::new(store.clone(), spec).unwrap();
    let mut rows = Vec::new();
    for batch in read.read_splits(plan.unwrap().splits).unwrap() {
        let columns = batch.unwrap().columns;
        let [k, v] = [1, 2].map(|at| columns[at].as_primitive::<Int32Type>().values().to_vec());
        rows.extend(k.into_iter().zip(v));
    }
    rows.sort_unstable();
    let steps = rows.last().unwrap().0;
    let first_kept = if store.has_primary_key() { steps } else { 1 };
    let expected = (first_kept..=steps).map(|v| (0, v)).chain((1..=steps).map(|k| (k, k)));
    assert_eq!(rows, expected.collect::<Vec<_>>());
    steps
}

fn needed_files(store: &FileStore) -> BTreeSet<String> {
    let (manifests, mut names) = (store.manifests(), BTreeSet::new());
    let retained = store.snapshots().ids().unwrap().into_iter();
    let retained = retained.map(|id| (store.snapshots().get(id).unwrap(), true));
    let tagged = store.tags().all().unwrap().into_iter().map(|(_, tag)| (tag.snapshot, false));
    for (snapshot, has_changelog) in retained.chain(tagged) {
        let mut files = live_files(store, &snapshot);
        let mut listed = manifests.data_manifests(&snapshot).unwrap();
        if has_changelog {
            let changelog = manifests.changelog_manifests(&snapshot).unwrap();
            files.extend(changelog.iter().flat_map(|file| manifests.read(file).unwrap()));
            listed.extend(changelog);
            names.extend(snapshot.changelog_manifest_list.clone());
        }
        let indexes = manifests.index_entries(&snapshot).unwrap();
        names.extend(indexes.iter().map(|entry| entry.file.file_name.clone()));
        names.extend(files.iter().map(|entry| entry.file.file_name.clone()));
        names.extend(listed.into_iter().map(|manifest| manifest.file_name));
        names.extend([snapshot.base_manifest_list, snapshot.delta_manifest_list]);
        names.extend(snapshot.index_manifest);
    }
    names
}

fn files_under(directory: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let expand = |path: std::path::PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![path.to_str().unwrap().to_owned()],
    };
    entries.flat_map(expand).collect()
}

fn present_files(store: &FileStore) -> BTreeSet<String> {
    let roots = ["schema-", "snapshot-", "tag-", "LATEST", "EARLIEST"];
    let files = files_under(Path::new(store.paths().root()));
    let names = files.iter().map(|file| file_name(file).to_owned());
    names.filter(|name| !roots.iter().any(|root| name.starts_with(root))).collect()
}

fn assert_whole(store: &FileStore) {
    let present = present_files(store);
    assert_eq!(needed_files(store).difference(&present).next(), None);
}

fn assert_tidy_after_cleaning(store: &FileStore) {
    expire_snapshots(store).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(2));
    remove_orphans(store, Some(store.env().now_millis()), false).unwrap();
    assert_eq!(present_files(store), needed_files(store));
}

/// Gives `run` a copy of the table after three steps, with the first tagged, once for each call
/// that can fail and each way of failing. `run` gets a faulty and a sound view of it.
fn for_each_fault(table: &Synthetic, run: impl Fn(&Arc<FileStore>, &Arc<FileStore>)) {
    for step in 1..=3 {
        committer(&table.store).apply(step.into(), &prepare(&table.store, step).unwrap()).unwrap();
        if step == 1 {
            tags::create(&table.store, "first", None, None).unwrap();
        }
    }
    let source = table.store.paths().root();
    let files = files_under(Path::new(source));
    for (fault, outage) in
        [(Fault::Refuse, false), (Fault::LoseReply, false), (Fault::LoseReply, true)]
    {
        for n in 0.. {
            let directory = tempfile::tempdir().unwrap();
            let root = directory.path().to_str().unwrap();
            for file in &files {
                let copy = file.replacen(source, root, 1);
                std::fs::create_dir_all(Path::new(&copy).parent().unwrap()).unwrap();
                std::fs::hard_link(file, copy).unwrap();
            }
            let open = |faults: &FaultyFileSystem| {
                let schema = table.store.schema().clone();
                FileStore::open(faults.io(), root, None, schema, &Default::default()).unwrap()
            };
            let faults = FaultyFileSystem::default();
            faults.fail_nth(n, fault, outage);
            eprintln!("call {n}: {fault:?}, outage: {outage}");
            let sound = open(&FaultyFileSystem::default());
            run(&open(&faults), &sound);
            assert_tidy_after_cleaning(&sound);
            if !faults.heal() {
                assert!(n > 3);
                break;
            }
        }
    }
}

fn commit_under_faults(table: &Synthetic) {
    for_each_fault(table, |faulty, sound| {
        let before = sound.snapshots().latest().unwrap();
        let changes = prepare(faulty, 4).unwrap_or_else(|_| prepare(sound, 4).unwrap());
        match committer(faulty).apply(4, &changes) {
            Ok(_) => assert_eq!(steps_in(sound), 4),
            Err(error) if error.code() == ErrorCode::CommitUnknown => assert!(steps_in(sound) >= 3),
            Err(_) => assert_eq!(sound.snapshots().latest().unwrap(), before),
        }
        assert_whole(sound);
        committer(sound).filter_and_apply(4, &changes).unwrap();
        assert_eq!(committer(sound).filter_and_apply(4, &changes).unwrap(), None);
        assert_eq!(steps_in(sound), 4);
    });
}

#[test]
fn a_commit_to_an_append_table_applies_once_whichever_call_fails() {
    commit_under_faults(&Synthetic::unkeyed(&BUSY));
}

#[test]
fn a_commit_with_indexes_compaction_and_changelog_applies_once_whichever_call_fails() {
    let options =
        [("bucket", "-1"), ("deletion-vectors.enabled", "true"), ("changelog-producer", "input")];
    commit_under_faults(&Synthetic::keyed(&[&BUSY[..], &options].concat()));
}

#[test]
fn a_commit_of_rows_and_their_compaction_lists_the_deletion_journal_once() {
    let table = Synthetic::keyed(&[("deletion-vectors.enabled", "true")]);
    let changes = prepare(&table.store, 1).unwrap();
    let (list, listed) = std::sync::mpsc::channel();
    let storage = FaultyFileSystem::default();
    storage.set_rule(move |call| {
        if call.verb == "list" && call.path.ends_with("metadata/deleting") {
            list.send(()).unwrap();
        }
        None
    });
    assert_eq!(committer(&table.store.with_io(storage.io())).apply(1, &changes).unwrap(), Some(2));
    assert_eq!(listed.try_iter().count(), 1);
}

#[test]
fn an_expiry_that_stops_anywhere_leaves_only_orphans() {
    let options = [("deletion-vectors.enabled", "true"), ("changelog-producer", "input"), BUSY[3]];
    let one = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
    let orphaned = std::cell::Cell::new(false);
    for_each_fault(&Synthetic::keyed(&options), |faulty, sound| {
        drop(expire_snapshots(&with_options(faulty, &one).unwrap()));
        assert_whole(sound);
        assert_eq!(steps_in(sound), 3);
        let (first, last) = sound.snapshots().id_range().unwrap().unwrap();
        assert_eq!(sound.snapshots().ids().unwrap(), Vec::from_iter(first..=last));
        orphaned.set(orphaned.get() || present_files(sound) != needed_files(sound));
    });
    assert!(orphaned.get());
}

#[test]
fn a_rollback_can_be_repeated_whichever_call_fails() {
    for_each_fault(&Synthetic::keyed(&BUSY), |faulty, sound| {
        let failed = roll_back(faulty, RollbackTarget::Tag { tag_name: "first" }).is_err();
        assert_whole(sound);
        if failed {
            steps_in(sound);
            roll_back(sound, RollbackTarget::Tag { tag_name: "first" }).unwrap();
        }
        assert_eq!(steps_in(sound), 1);
    });
}

#[test]
fn deleting_a_tag_and_cleaning_lose_nothing_whichever_call_fails() {
    for_each_fault(&Synthetic::keyed(&BUSY), |faulty, sound| {
        drop(remove_orphans(faulty, Some(faulty.env().now_millis()), false));
        drop(tags::delete(faulty, "first"));
        assert_whole(sound);
        tags::delete(sound, "first").optional().unwrap();
        assert_eq!(steps_in(sound), 3);
    });
}
