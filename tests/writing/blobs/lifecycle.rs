//! Sidecars follow their data files, and packs stay.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::*;
use crate::maintain::{abort, remove_orphans};
use crate::tests::support::faults::{Fault, FaultyFileSystem};

#[test]
fn compaction_lists_the_surviving_packs_and_changes_none() {
    let histories: [(Options<'_>, Value); 4] = [
        (&[], json!([[1, null, "b"], [2, "two again", null]])),
        (&[("deletion-vectors.enabled", "true")], json!([[1, null, "b"], [2, "two again", null]])),
        (
            &[("merge-engine", "first-row"), ("ignore-delete", "true")],
            json!([[1, "one", "a"], [2, "two", "a"], [3, "three", "a"]]),
        ),
        (
            &[
                ("merge-engine", "partial-update"),
                ("partial-update.remove-record-on-delete", "true"),
            ],
            json!([[1, "one", "b"], [2, "two again", "a"]]),
        ),
    ];
    for (options, expected) in histories {
        let table = keyed("k INT, v BLOB, s STRING", &[options, &[PACK_PER_VALUE]].concat());
        table.write(json!([[1, "one", "a"], [2, "two", "a"], [3, "three", "a"]]));
        table.write(json!([[1, null, "b"], [2, "two again", null], ["-D", 3, "gone", null]]));
        let before = files_ending(table.table.location(), PACK_SUFFIX);
        assert_eq!((before.len(), &table.rows()), (4, &expected));
        compact(&table);
        assert_eq!(table.rows(), expected);
        assert_eq!(listed_packs(&table), used_packs(&table), "{options:?}");
        assert_eq!(files_ending(table.table.location(), PACK_SUFFIX), before);
    }
}

#[test]
fn only_a_writer_deletes_packs_and_only_its_own() {
    for bucket in [("bucket", "2"), POSTPONE] {
        let flushes = [("write-buffer-size", "1 b"), ("write-buffer-spillable", "false")];
        let table =
            keyed(SCALAR, &[bucket, ("blob.target-file-size", "30 b"), flushes[0], flushes[1]]);
        let all_files = || files_below(table.table.location());
        let write_some = |writer: &mut TableWrite| {
            (0..5).for_each(|k| writer.write(&table.batch(&json!([[k, "payload"]]))).unwrap());
        };
        let mut dropped = writer(&table);
        write_some(&mut dropped);
        assert!(!packs(&table).is_empty());
        drop(dropped);
        assert!(all_files().is_empty());

        let mut writer = writer_on(table.store());
        write_some(&mut writer);
        let messages = writer.prepare_commit(1).unwrap();
        let (handed_over, sealed) = (all_files(), packs(&table));
        assert_eq!(handed_over.len(), sealed.len() + 2 * new_files(&messages).len());
        write_some(&mut writer);
        drop(writer);
        assert_eq!(all_files(), handed_over);
        abort(table.store(), &messages).unwrap();
        assert_eq!(all_files(), Vec::from_iter(sealed));
    }
}

#[test]
fn any_failed_call_leaves_no_stray_file_and_no_open_stream() {
    let rolls = ("blob.target-file-size", "40 b");
    let evolution = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true"), rolls];
    let columns = "k INT, v BLOB, a ARRAY<BLOB>";
    let tables = [
        keyed(columns, &[rolls]),
        keyed(columns, &[rolls, POSTPONE]),
        TestTable::new(columns, &evolution),
    ];
    for table in tables {
        table.write(json!([[0, "kept", null]]));
        compact(&table);
        let (root, before) = (table.table.location(), files_below(table.table.location()));
        let batch = table.batch(&rows_of(3, |k| json!([k, "payload", ["a", "b"]])));
        for (fault, store) in [
            (Fault::Refuse, table.store().clone()),
            (Fault::LoseReply, table.with(&[AS_DESCRIPTOR]).store().clone()),
        ] {
            for n in 0.. {
                let storage = FaultyFileSystem::default();
                let mut writer = writer_on(&store.with_io(storage.io()));
                storage.fail_nth(n, fault, false);
                let outcome = writer.write(&batch).and_then(|()| writer.prepare_commit(1));
                let has_failed = storage.heal();
                if let Ok(messages) = &outcome {
                    // An unreadable hint is no failure.
                    abort(table.store(), messages).unwrap();
                    let added = packs(&table).into_iter().filter(|pack| !before.contains(pack));
                    added.for_each(|pack| std::fs::remove_file(pack).unwrap());
                }
                assert_eq!(files_below(root), before, "{fault:?} at call {n}");
                assert_eq!(open_files_below(root), 0, "{fault:?} at call {n}");
                if !has_failed {
                    assert!(n > 10 && outcome.is_ok());
                    break;
                }
            }
        }
        assert_eq!(table.rows(), json!([[0, "kept", null]]));
    }
}

#[test]
fn a_pack_that_cannot_be_sealed_fails_the_commit() {
    let (table, storage) = (keyed(SCALAR, &[]), FaultyFileSystem::default());
    let mut writer = writer_on(&table.store().with_io(storage.io()));
    writer.write(&batch_of_values(&["payload"])).unwrap();
    let is_first = AtomicBool::new(true);
    storage.set_rule(move |call| {
        let seals = call.verb == "finish" && call.path.ends_with(PACK_SUFFIX);
        (seals && is_first.swap(false, Relaxed)).then_some(Fault::Refuse)
    });
    assert_refused(writer.prepare_commit(1), ErrorCode::Io, PACK_SUFFIX);
    assert_refused(writer.prepare_commit(1), ErrorCode::InvalidState, "failed earlier");
}

#[test]
fn expiry_and_orphan_cleaning_take_dead_sidecars_and_no_pack() {
    let table = keyed(SCALAR, &[]);
    table.write(json!([[1, "old"], [2, "kept"]]));
    table.write(json!([[1, "new"]]));
    compact(&table);
    table.prepare(json!([[3, "never committed"]])).unwrap();
    let sidecars = || paths_ending(&table, SIDECAR_SUFFIX).len();
    assert_eq!(sidecars(), 4);
    expire(&table);
    assert_eq!(sidecars(), 2);
    remove_orphans(table.store(), after_all_writes(), false).unwrap();
    assert_eq!((sidecars(), packs(&table).len()), (1, 3));
    assert_eq!(table.rows(), json!([[1, "new"], [2, "kept"]]));
}
