//! `pk-clustering-override`, under which Java bounds compacted files by other columns than the key.

use std::sync::Arc;

use serde_json::json;

use super::support::table::TestTable;
use crate::error::ErrorCode;
use crate::table::TableLookup;
use crate::types::{BinaryRow, Datum};

#[test]
fn bounds_of_clustering_columns_are_never_taken_for_keys() {
    let options = [("primary-key", "a"), ("bucket", "1"), ("deletion-vectors.enabled", "true")];
    let plain = TestTable::new("a INT, b INT, c INT", &options).with(&[("write-only", "true")]);
    plain.write(json!([[9, 9, 9]]));
    let mut messages = plain.prepare(json!([[1, 1, 5], ["-D", 2, 2, 5]])).unwrap();
    let file = Arc::make_mut(&mut messages[0].data.new_files[0]);
    let bound = BinaryRow::from_values(&plain.table.schema().fields[2..], &[Datum::Int(5)]);
    (file.level, file.min_key, file.max_key) = (1, bound.clone(), bound);
    plain.commit(&messages).unwrap();
    let table = plain.altered(|schema| {
        schema.options.insert("pk-clustering-override".into(), "true".into());
        schema.options.insert("clustering.columns".into(), "c".into());
    });

    assert_eq!(table.rows(), json!([[1, 1, 5]]));
    assert_eq!(table.system("audit_log").rows(), json!([["+I", 1, 1, 5], ["-D", 2, 2, 5]]));
    let diff = [("incremental-between", "1,2"), ("incremental-between-scan-mode", "diff")];
    let refusals = [
        table.with(&diff).select(None).err(),
        table.with(&[("deletion-vectors.merge-on-read", "true")]).select(None).err(),
        TableLookup::new(&*table.table, None, None).err(),
    ];
    for error in refusals.map(Option::unwrap) {
        assert_eq!(error.code(), ErrorCode::Unsupported, "{error}");
        assert!(error.to_string().contains("pk-clustering-override"), "{error}");
    }
}
