//! Commits beside other writers, where the simulation's model does not reach.

use serde_json::json;

use super::support::now_millis;
use super::support::table::TestTable;
use crate::commit::PartitionSpec;
use crate::error::ErrorCode;
use crate::maintain::{expire_snapshots, tags};
use crate::table::{CommitContext, CompactContext};

const ONLY_LATEST: [(&str, &str); 2] =
    [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];

fn keyed(columns: &str, options: &[(&str, &str)]) -> TestTable {
    TestTable::new(columns, &[&[("primary-key", "k"), ("bucket", "1")], options].concat())
}

#[test]
fn a_row_that_expires_takes_its_older_versions_along() {
    let expiry = [
        ("record-level.expire-time", "1 h"),
        ("record-level.time-field", "at"),
        ("num-sorted-run.compaction-trigger", "3"),
    ];
    let (table, now) = (keyed("k INT, at BIGINT", &expiry), now_millis() / 1000);
    table.write((0..3000).map(|k| json!([k, now + k])).collect());
    let mut job = CompactContext::new(table.table.clone());
    job.settings.full = true;
    job.apply(&|_| Ok(())).unwrap();
    // These are compacted among themselves, above the large old file.
    for k in 0..6 {
        table.write(json!([[k, 5]]));
        let rows = table.rows();
        assert!(
            rows.as_array().unwrap().iter().all(|row| row[0].as_i64() > Some(k) || row[1] == 5),
            "after {k}"
        );
    }
    job.apply(&|_| Ok(())).unwrap();
    assert_eq!(table.rows()[0], json!([6, now + 6]));
}

#[test]
fn a_job_commits_the_buckets_that_nobody_else_has_compacted() {
    let table = TestTable::new(
        "p INT, k INT",
        &[("primary-key", "p,k"), ("partition", "p"), ("bucket", "1")],
    );
    (0..2).for_each(|_| table.write(json!([[0, 1], [1, 1], [2, 1]])));
    let mut job = CompactContext::new(table.table.clone());
    job.settings.full = true;
    let messages: Vec<_> =
        job.plan().unwrap().iter().flat_map(|task| task.run(table.store()).unwrap()).collect();
    let spec = PartitionSpec::from([("p".to_owned(), "1".to_owned())]);
    CommitContext::new(table.table.clone()).new_commit().unwrap().drop_matching(&[spec]).unwrap();
    table.commit(&messages).unwrap();
    assert_eq!(table.store().snapshots().latest().unwrap().unwrap().total_record_count, Some(2));
    assert_eq!(table.rows(), json!([[0, 1], [2, 1]]));
}

#[test]
fn another_bucket_count_is_no_conflict_since_a_retry_cannot_cure_it() {
    let table = keyed("k INT", &[]);
    let rescaled = table.altered(|schema| drop(schema.options.insert("bucket".into(), "2".into())));
    let messages = rescaled.prepare(json!([[1]])).unwrap();
    table.write(json!([[2]]));
    assert_eq!(rescaled.commit(&messages).unwrap_err().code(), ErrorCode::InvalidState);
    assert_eq!(rescaled.prepare(json!([[1]])).unwrap_err().code(), ErrorCode::InvalidState);
}

#[test]
fn a_kept_committer_follows_a_longer_retention() {
    let table = keyed("k INT", &ONLY_LATEST);
    let mut committer = CommitContext::new(table.table.clone()).new_commit().unwrap();
    table.write(json!([[1]]));
    table.altered(|schema| {
        drop(schema.options.insert("snapshot.num-retained.max".into(), "9".into()))
    });
    committer.apply(1, &table.prepare(json!([[2]])).unwrap().into()).unwrap();
    assert_eq!(table.store().snapshots().ids().unwrap(), [1, 2]);
}

#[test]
fn a_half_made_branch_does_not_stop_expiry() {
    let table = keyed("k INT", &[]);
    (0..2).for_each(|k| table.write(json!([[k]])));
    table
        .store()
        .io()
        .make_dir(&format!("{}/branch/branch-half/consumer", table.table.location()))
        .unwrap();
    assert_eq!(expire_snapshots(table.with(&ONLY_LATEST).store()).unwrap(), 1);
}

#[test]
fn a_fast_forward_discards_commits_and_tags_only_when_told_to() {
    let table = keyed("k INT", &[]);

    table.write(json!([[1]]));
    tags::create(table.store(), "base", None, None).unwrap();
    table.branches().create("dev", Some("base")).unwrap();
    table.on("dev").write(json!([[2]]));
    table.write(json!([[3]]));
    let refusal = table.branches().fast_forward("dev").unwrap_err();
    assert!(
        refusal.code() == ErrorCode::InvalidState && refusal.to_string().contains("snapshot 2"),
        "{refusal}"
    );
    assert_eq!(table.rows(), json!([[1], [3]]));
    table.discarding().branches().fast_forward("dev").unwrap();
    assert_eq!(table.rows(), json!([[1], [2]]));
}
