//! Updates of columns that have a global index.

use serde_json::json;

use super::*;
use crate::meta::{GlobalIndexMeta, IndexFileMeta};
use crate::tests::support::synthetic::make_files;

/// Each of two partitions gets an index named after it, on `a` with `b` as an extra field.
pub(super) fn add_indexes(table: &TestTable) {
    let message = |entry: ManifestEntry| {
        let row_id = entry.file.first_row_id.unwrap();
        let mut message = CommitMessage::new(entry.partition, 0, None);
        message.data.new_index_files.push(IndexFileMeta {
            index_type: "btree".into(),
            file_name: row_id.to_string(),
            global_index: Some(GlobalIndexMeta {
                row_range_start: row_id,
                row_range_end: row_id,
                index_field_id: 1,
                extra_field_ids: Some(vec![2]),
                index_meta: None,
                source_meta: None,
            }),
            ..IndexFileMeta::default()
        });
        message
    };
    let messages: Vec<_> = table.files_by_row_id().into_iter().map(message).collect();
    make_files(table.store(), &messages);
    table.commit(&messages).unwrap();
}

#[test]
fn an_update_meets_the_indexes_that_exist_when_it_commits() {
    for (action, column, refusal, left) in [
        ("THROW_ERROR", "a", Some(ErrorCode::InvalidState), "0 1"),
        ("THROW_ERROR", "b", Some(ErrorCode::InvalidState), "0 1"),
        ("THROW_ERROR", "c", None, "0 1"),
        ("drop_partition_index", "a", None, "1"),
        ("drop_partition_index", "c", None, "0 1"),
        ("Ignore", "a", None, "0 1"),
    ] {
        let options = [("partition", "p"), ("global-index.column-update-action", action)];
        let table = evolving("p INT, a INT, b INT, c INT", &options);
        table.write(json!([[0, 0, 0, 0], [1, 0, 0, 0]]));
        let update = table.prepare_update(column, json!([[0, 9]])).unwrap();
        add_indexes(&table);
        assert_eq!(code(table.prepare_update(column, json!([[0, 9]]))), refusal, "before any file");
        let by_writer = table.prepare_columns(&format!("p {column}"), Some(0), json!([[0, 9]]));
        assert_eq!(code(by_writer), refusal, "before any file");
        assert_eq!(code(table.commit(&update)), refusal, "{action} of {column}");
        table.compact_fully();
        let snapshot = table.store().snapshots().latest().unwrap().unwrap();
        let indexes = table.store().manifests().index_entries(&snapshot).unwrap();
        let mut found: Vec<_> = indexes.iter().map(|entry| entry.file.file_name.clone()).collect();
        found.sort();
        assert_eq!(found, names(left), "{action} of {column}");
    }
}
