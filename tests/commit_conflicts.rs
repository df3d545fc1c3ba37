//! Which commits conflict, shown with made-up files.

use super::support::synthetic::{
    Synthetic, commit_as, compaction, data, file, int_row, live_names,
};
use crate::commit::BATCH_IDENTIFIER;
use crate::error::ErrorCode;
use crate::meta::{CommitMessage, DeletionVectorMeta, IndexFileMeta, ManifestEntry};
use crate::tests::support::live_files;

fn keyed(name: &str) -> ManifestEntry {
    file(name).keys(1, 5)
}

fn commit(table: &Synthetic, messages: Vec<CommitMessage>) {
    commit_as(&table.store, "first", BATCH_IDENTIFIER, messages).unwrap();
}

fn assert_conflict(table: &Synthetic, identifier: i64, messages: Vec<CommitMessage>, reason: &str) {
    let manifests = || table.store.io().list(&table.store.paths().manifest("")).unwrap();
    let before = (table.store.snapshots().ids().unwrap(), manifests());
    let error = commit_as(&table.store, "second", identifier, messages).unwrap_err();
    assert_eq!(error.code(), ErrorCode::Conflict, "{error}");
    assert!(error.to_string().contains(reason), "{error}");
    assert_eq!((table.store.snapshots().ids().unwrap(), manifests()), before);
}

fn vectors(name: &str, deleted_rows: &[(&str, u64)]) -> IndexFileMeta {
    let vector = |(file, count): &(&str, u64)| DeletionVectorMeta {
        data_file_name: (*file).into(),
        offset: 1,
        length: 9,
        cardinality: Some(*count),
    };
    IndexFileMeta {
        index_type: IndexFileMeta::DELETION_VECTORS.into(),
        file_name: name.into(),
        deletion_vectors: Some(deleted_rows.iter().map(vector).collect()),
        ..IndexFileMeta::default()
    }
}

fn reindex(old: Option<&IndexFileMeta>, new: &IndexFileMeta) -> Vec<CommitMessage> {
    let mut message = CommitMessage::new(int_row(&[0]), 0, None);
    message.compact.deleted_index_files.extend(old.cloned());
    message.compact.new_index_files.push(new.clone());
    vec![message]
}

#[test]
fn compactions_conflict_over_files_and_over_keys_in_a_level() {
    let table = Synthetic::keyed(&[]);
    commit(&table, data([keyed("a"), keyed("b"), file("c").keys(6, 9)]));
    commit(&table, compaction([keyed("a").deleted(), keyed("a").level(5)]));
    let again = compaction([keyed("a").deleted(), keyed("x").level(4)]);
    assert_conflict(&table, 1, again, "p=0/bucket-0: file a was removed");
    let overlapping = compaction([keyed("b").deleted(), keyed("x").level(5)]);
    assert_conflict(&table, 1, overlapping, "same keys in level 5");
    commit(&table, compaction([file("c").deleted(), file("x").keys(6, 9).level(5)]));
    assert_eq!(live_names(&table.store), "a b x");
}

#[test]
fn a_stale_compaction_fails_a_streaming_commit_whole_but_not_the_rows_of_a_batch() {
    let table = Synthetic::keyed(&[]);
    commit(&table, data([keyed("a")]));
    commit(&table, compaction([keyed("a").deleted(), keyed("x").level(5)]));
    let merged = [keyed("a").deleted(), keyed("b").deleted(), keyed("y").level(5)];
    let messages = [data([keyed("b")]), compaction(merged)].concat();
    assert_conflict(&table, 1, messages.clone(), "file a was removed");
    commit(&table, messages);
    assert_eq!(live_names(&table.store), "b x");
}

#[test]
fn deletion_vectors_of_a_bucket_are_never_lost() {
    let table = Synthetic::keyed(&[("deletion-vectors.enabled", "true")]);
    commit(&table, data([keyed("a").level(5), keyed("b").level(4)]));
    let (first, second) = (vectors("i1", &[("a", 1)]), vectors("i2", &[("a", 2)]));
    commit(&table, reindex(None, &first));
    commit(&table, reindex(Some(&first), &second));

    let superset = vectors("i3", &[("a", 2), ("b", 1)]);
    assert_conflict(&table, 1, reindex(Some(&first), &superset), "changed the DELETION_VECTORS");
    let rewrite = compaction([keyed("a").level(5).deleted(), keyed("x").level(5)]);
    assert_conflict(&table, 1, rewrite, "file a had rows deleted");
    let dangling = vectors("i3", &[("a", 2), ("gone", 1)]);
    assert_conflict(&table, 1, reindex(Some(&second), &dangling), "file gone was removed");
    // As from Java, which does not name the file that it replaces.
    assert_conflict(&table, 1, reindex(None, &vectors("i3", &[("a", 1), ("b", 1)])), "changed");
    commit(&table, reindex(None, &superset));
}

#[test]
fn a_file_of_an_append_table_has_one_deletion_vector() {
    let table = Synthetic::unkeyed(&[("deletion-vectors.enabled", "true")]);
    commit(&table, data(["a", "b"].map(|name| file(name).in_bucket(0, -1))));
    commit(&table, reindex(None, &vectors("i1", &[("a", 1)])));
    assert_conflict(&table, 1, reindex(None, &vectors("i2", &[("a", 1)])), "file a got a deletion");
    commit(&table, reindex(None, &vectors("i2", &[("b", 1)])));
    let latest = table.store.snapshots().latest().unwrap().unwrap();
    assert_eq!(table.store.manifests().index_entries(&latest).unwrap().len(), 2);
}

#[test]
fn a_lookup_compaction_conflicts_with_another_one_of_its_bucket() {
    let table = Synthetic::keyed(&[("changelog-producer", "lookup")]);
    let other = || file("b").keys(6, 9);
    commit(&table, data([other()]));
    commit(&table, data([keyed("a")]));
    commit(&table, compaction([keyed("a").deleted(), keyed("a").level(5)]));
    let mut blind = compaction([other().deleted(), other().level(4)]);
    blind[0].check_from_snapshot = Some(1);
    assert_conflict(&table, 1, blind.clone(), "snapshot 3 of user 'first'");
    blind[0].check_from_snapshot = Some(3);
    assert_eq!(commit_as(&table.store, "second", BATCH_IDENTIFIER, blind).unwrap(), Some(4));
}

#[test]
fn new_rows_get_consecutive_ids_and_the_snapshot_as_their_sequence_number() {
    let table = Synthetic::unkeyed(&[("row-tracking.enabled", "true")]);
    commit(&table, data([file("a"), file("c").in_partition(1), file("b"), file("b.blob")]));
    commit(&table, data([file("d")]));
    let latest = table.store.snapshots().latest().unwrap().unwrap();
    let entries = live_files(&table.store, &latest);
    let assigned = |entry: &ManifestEntry| {
        let file = &entry.file;
        format!("{} {} {}", file.file_name, file.first_row_id.unwrap(), file.max_sequence_number)
    };
    let assigned: Vec<_> = entries.iter().map(assigned).collect();
    assert_eq!(assigned, ["a 0 1", "b 10 1", "b.blob 10 1", "d 30 2", "c 20 1"]);
    assert_eq!(latest.next_row_id, Some(40));
}
