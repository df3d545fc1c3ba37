//! A writer that fails or is dropped leaves the table as it was.

use serde_json::json;

use super::*;
use crate::tests::support::faults::{Fault, FaultyFileSystem};

const BUSY: Options<'static> = &[
    ("bucket", "-1"),
    ("dynamic-bucket.target-row-num", "4"),
    ("changelog-producer", "input"),
    ("file-index.bitmap.columns", "v"),
    ("file-index.in-manifest-threshold", "1 b"),
    ("write-buffer-size", "1 b"),
    ("write-buffer-spillable", "false"),
];

#[test]
fn dropping_a_writer_deletes_what_it_has_not_handed_over() {
    let table = keyed("k INT, v INT", BUSY);
    let mut writer = writer(&table);
    writer.write(&table.batch(&json!([[1, 1]]))).unwrap();
    let messages = writer.prepare_commit(1).unwrap();
    let handed_over = files_below(table.table.location());
    // Enough files that the writer compacts them, together with the one that it has handed over.
    (0..12).for_each(|v| writer.write(&table.batch(&json!([[1, v], [2, v]]))).unwrap());
    assert!(files_below(table.table.location()).len() > handed_over.len());
    drop(writer);
    assert_eq!(files_below(table.table.location()), handed_over);
    table.commit(&messages).unwrap();
    assert_eq!(table.rows(), json!([[1, 1]]));
}

#[test]
fn after_any_failed_call_the_writer_stays_failed_and_leaves_no_file() {
    let table = keyed("k INT, v INT", BUSY);
    table.write(json!([[0, 0]]));
    let before = files_below(table.table.location());
    let batches = [0, 3].map(|first| table.batch(&rows_of(3, |k| json!([first + k, 1]))));
    for fault in [Fault::Refuse, Fault::LoseReply] {
        for n in 0.. {
            let storage = FaultyFileSystem::default();
            let mut writer = writer_on(&table.store().with_io(storage.io()));
            storage.fail_nth(n, fault, false);
            let written = batches.iter().try_for_each(|batch| writer.write(batch));
            let outcome = written.and_then(|()| writer.prepare_commit(1));
            let has_failed = storage.heal();
            if let Ok(messages) = outcome {
                // An unreadable hint is no failure.
                assert_eq!(new_files(&messages).iter().map(|file| file.row_count).sum::<u64>(), 6);
                crate::maintain::abort(table.store(), &messages).unwrap();
            } else {
                assert_refused(
                    writer.write(&batches[0]),
                    ErrorCode::InvalidState,
                    "failed earlier",
                );
                assert_refused(writer.prepare_commit(1), ErrorCode::InvalidState, "failed earlier");
            }
            assert_eq!(files_below(table.table.location()), before, "{fault:?} at call {n}");
            if !has_failed {
                assert!(n > 20);
                break;
            }
        }
    }
}
