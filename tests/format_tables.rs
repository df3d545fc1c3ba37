//! Format tables under failing storage.

use std::sync::Arc;

use serde_json::json;

use super::support::faults::{Fault, FaultyFileSystem};
use super::support::table::TestTable;
use crate::commit::{BATCH_IDENTIFIER, PartitionSpec};
use crate::error::ErrorCode;
use crate::table::{CommitContext, Storage};

#[test]
fn an_overwrite_that_fails_anywhere_is_finished_by_a_retry() {
    let stored = [("type", "format-table"), ("file.format", "csv"), ("partition", "p")];
    let (old, new) = (json!([[1, "a"], [2, "b"], [3, "c"]]), json!([[3, "c"], [4, "a"], [5, "b"]]));
    for fault in [Fault::Refuse, Fault::LoseReply] {
        for n in 0.. {
            let table = TestTable::new("k INT, p STRING", &stored);
            table.write(old.clone());
            let changes = table.prepare(json!([[4, "a"], [5, "b"]])).unwrap().into();
            let faults = FaultyFileSystem::default();
            let storage =
                Storage::from(faults.io().env()).with_file_system(Arc::new(faults.clone()));
            let mut context = CommitContext::new(table.table.with_storage(storage));
            context.settings.overwrite = Some(PartitionSpec::new());
            let mut commit = context.new_commit().unwrap();

            faults.fail_nth(n, fault, true);
            let outcome = commit.apply(BATCH_IDENTIFIER, &changes);
            if !faults.heal() {
                assert_eq!((outcome.unwrap(), table.rows()), (None, new.clone()));
                assert!(n >= 4, "two renames and two removals");
                break;
            }
            if outcome.unwrap_err().code() != ErrorCode::CommitUnknown {
                assert_eq!(table.rows(), old, "{fault:?} {n}");
            }
            commit.filter_and_apply(BATCH_IDENTIFIER, &changes).unwrap();
            assert_eq!(table.rows(), new, "{fault:?} {n}");

            table.write(json!([[6, "a"]]));
            commit.filter_and_apply(BATCH_IDENTIFIER, &changes).unwrap();
            assert_eq!(table.rows()[3], json!([6, "a"]), "a late retry replaces nothing");
        }
    }
}
