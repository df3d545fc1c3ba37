//! Adopted files stay safe. `test_adoption.py` has those of other writers, and their types.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;
use crate::maintain::{abort, expire_snapshots, remove_orphans};
use crate::tests::support::blobs::files_ending;
use crate::tests::support::now_millis;
use crate::tests::support::synthetic::equal;

/// A directory with a file of rows `(k, v)` under each name.
fn directory_of(files: &[(&str, Value)]) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, rows) in files {
        let (source, target) = (TestTable::new("k INT, v INT", &[]), directory.path().join(name));
        source.write(rows.clone());
        let content = files_ending(source.table.location(), ".parquet").into_values().next();
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::write(target, content.unwrap()).unwrap();
    }
    directory
}

fn adopting(path: impl AsRef<Path>) -> Purpose {
    let paths = vec![path.as_ref().to_str().unwrap().to_owned()];
    Purpose::Adoption { paths, partition: Default::default() }
}

#[test]
fn nothing_that_the_table_does_touches_the_originals_nor_they_the_table() {
    let source = directory_of(&[("p=1/a", json!([[1, 1]])), ("p=2/b", json!([[2, 2], [3, 3]]))]);
    let originals = files_ending(&source, "");
    let indexed = [
        ("partition", "p"),
        ("file-index.bitmap.columns", "k"),
        ("file-index.in-manifest-threshold", "1b"),
    ];
    let table = TestTable::new("p INT, k INT, v INT", &indexed);
    table.write(json!([[0, 0, 0]]));
    abort(table.store(), &table.run_tasks(&table.job(adopting(&source))).unwrap()).unwrap();
    table.run_tasks(&table.job(adopting(&source))).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(20));
    assert_eq!(remove_orphans(table.store(), Some(now_millis()), false).unwrap().len(), 4);
    table.apply_despite_faults(adopting(&source));
    let copies = files_ending(table.table.location(), ".parquet");
    assert!(originals.values().all(|content| copies.values().any(|copy| copy == content)));

    let expected = json!([[0, 0, 0], [1, 1, 1], [2, 2, 2], [2, 3, 3]]);
    originals.keys().for_each(|path| std::fs::write(path, "changed in place").unwrap());
    assert_eq!(
        (table.rows(), table.select(equal("k", 3)).unwrap()),
        (expected, json!([[2, 3, 3]]))
    );
    originals.iter().for_each(|(path, content)| std::fs::write(path, content).unwrap());

    table.with(&[("compaction.force-rewrite-all-files", "true")]).compact_here(true).unwrap();
    let latest_only = [("snapshot.num-retained.min", "1"), ("snapshot.num-retained.max", "1")];
    assert_eq!(expire_snapshots(table.with(&latest_only).store()).unwrap(), 2);
    table.catalog().drop_table(table.table.identifier()).unwrap();
    assert_eq!(files_ending(&source, ""), originals);
}

#[test]
fn repeated_messages_add_their_rows_once_and_the_rows_get_ids() {
    let source = directory_of(&[("a", json!([[1, 1], [2, 2]]))]);
    let evolving = [("row-tracking.enabled", "true"), ("data-evolution.enabled", "true")];
    let table = TestTable::new("k INT, v INT", &evolving);
    let messages = table.run_tasks(&table.job(adopting(source.path().join("a")))).unwrap();
    table.write(json!([[0, 0]]));
    assert_eq!([(); 2].map(|()| table.commit(&messages).unwrap()), [Some(2); 2]);
    assert_eq!(
        table.system("row_tracking").rows(),
        json!([[0, 0, 0, 1], [1, 1, 1, 2], [2, 2, 2, 2]])
    );
}

#[test]
fn what_would_be_at_risk_or_has_no_place_is_refused() {
    use ErrorCode::{InvalidArgument, NotFound, Unsupported};
    let source =
        directory_of(&[("delta/a", json!([[1, 1]])), ("delta/_delta_log/0", json!([[1, 1]]))]);
    let table = TestTable::new("k INT, v INT", &[]);
    let (root, file) = (Path::new(table.table.location()), source.path().join("delta/a"));
    for (path, code, cause) in [
        (root.join("bucket-0"), InvalidArgument, "overlaps the table"),
        (root.join("../"), InvalidArgument, "overlaps the table"),
        (source.path().join("none"), NotFound, "none does not exist"),
        (source.path().to_owned(), Unsupported, "_delta_log"),
    ] {
        assert_refused(table.apply(adopting(path)), code, cause);
    }
    for layout in [&[("primary-key", "k")][..], &[("bucket", "1"), ("bucket-key", "k")]] {
        assert_refused(
            TestTable::new("k INT, v INT", layout).apply(adopting(&file)),
            Unsupported,
            "write their rows",
        );
    }
}
