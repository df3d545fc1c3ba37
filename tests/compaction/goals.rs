//! Materializing deletion vectors, and merging manifests.

use serde_json::{Value, json};

use super::jobs::delete_rows;
use super::*;
use crate::meta::CommitKind;
use crate::version::Version;

const VECTORS: (&str, &str) = ("deletion-vectors.enabled", "true");

fn rows(keys: std::ops::Range<i64>, value: i64) -> Value {
    keys.map(|key| json!([key, value])).collect()
}

fn has_indexes(table: &TestTable) -> bool {
    !Version::latest(table.store()).unwrap().indexes().unwrap().is_empty()
}

#[test]
fn only_files_with_deleted_rows_are_rewritten() {
    for layout in
        [&[][..], &[("bucket", "1"), ("bucket-key", "k")], &[("row-tracking.enabled", "true")]]
    {
        let table = TestTable::new("k INT, v INT", &[layout, &[VECTORS]].concat());
        (0..3).for_each(|commit| table.write(rows(0..10, commit)));
        assert_eq!(table.apply(Purpose::Deletions).unwrap(), None);
        let files = table.live_entries();
        delete_rows(&table, "index-a", &[(&files[0], 1), (&files[2], 10)]);
        let expected = table.rows();
        table.apply_despite_faults(Purpose::Deletions);
        assert_eq!(
            (table.rows(), table.stored_rows(), table.live_entries().len()),
            (expected, 19, 2)
        );
        assert!(table.live_entries().contains(&files[1]) && !has_indexes(&table));
    }
}

#[test]
fn a_key_that_is_replaced_while_its_file_is_rewritten_does_not_come_back() {
    let table = TestTable::new("k INT, v INT", &[("primary-key", "k"), ("bucket", "1"), VECTORS]);
    table.write(rows(0..3000, 0));
    table.write(rows(0..5, 1));
    let outdated = table.run_tasks(&table.job(Purpose::Deletions)).unwrap();
    table.write(json!([["-D", 7, null]]));
    let (expected, levels) = (table.rows(), table.levels());
    assert_eq!(table.commit(&outdated).unwrap_err().code(), ErrorCode::Conflict);

    table.apply(Purpose::Deletions).unwrap();
    assert_eq!((table.rows(), table.stored_rows(), table.levels()), (expected, 2999, levels));
    assert!(!has_indexes(&table));
}

#[test]
fn manifests_become_one_without_deletions_even_after_a_lost_race() {
    let table = TestTable::new("k INT, v INT", &[]);
    assert_eq!(table.apply(Purpose::Manifests).unwrap(), None);
    (0..4).for_each(|commit| table.write(rows(0..2, commit)));
    table.compact_here(true).unwrap();
    let (storage, rival) = (FaultyFileSystem::default(), table.clone());
    storage.before("put", "snapshot-6", move || rival.write(rows(0..2, 9)));
    let task = table.job(Purpose::Manifests).plan().unwrap().remove(0);
    assert!(task.run(&table.store().with_io(storage.io())).unwrap().is_empty());

    let latest = table.store().snapshots().latest().unwrap().unwrap();
    let manifests = table.store().manifests().data_manifests(&latest).unwrap();
    let counts: Vec<_> = manifests.iter().map(|it| (it.added_files, it.deleted_files)).collect();
    assert_eq!((latest.id, latest.commit_kind, counts), (7, CommitKind::Compact, vec![(2, 0)]));
    assert_eq!((table.rows().as_array().unwrap().len(), latest.total_record_count), (10, Some(10)));
    assert_eq!(table.apply(Purpose::Manifests).unwrap(), None);
    table.write(rows(0..1, 0));
    assert_eq!(table.apply(Purpose::Manifests).unwrap(), Some(9));
}
