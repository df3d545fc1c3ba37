//! Cleaning deletes only where no other table can have files.

use std::fs::File;
use std::path::Path;

use serde_json::json;

use super::support::blobs::files_ending;
use super::support::table::TestTable;
use crate::blob::PACK_SUFFIX;
use crate::maintain::{collect_packs, remove_orphans};

fn make_old(directory: impl AsRef<Path>) {
    for file in files_ending(directory, "").keys() {
        File::open(file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
}

#[test]
fn a_directory_outside_the_table_is_searched_only_if_it_is_said_to_be_exclusive() {
    for key in ["data-file.external-paths", "data-file.path-directory"] {
        let shared = tempfile::tempdir().unwrap();
        let path = format!("file://{}", shared.path().display());
        let mut options = vec![(key, &*path)];
        if key.ends_with("paths") {
            options.push(("data-file.external-paths.strategy", "round-robin"));
        }
        let [ours, theirs] = [1, 2].map(|_| TestTable::new("k INT", &options));
        ours.write(json!([[1]]));
        theirs.write(json!([[2]]));
        make_old(shared.path());
        assert!(remove_orphans(ours.store(), None, false).unwrap().is_empty());
        assert_eq!(theirs.rows(), json!([[2]]));
        let exclusive = ours.with(&[("data-file.external-paths.exclusive", "true")]);
        assert_eq!(remove_orphans(exclusive.store(), None, false).unwrap().len(), 1, "{key}");
        assert_eq!(ours.rows(), json!([[1]]));
    }
}

#[test]
fn tables_and_other_directories_inside_a_table_are_left_alone() {
    let table = TestTable::new("p INT, k INT", &[("partition", "p")]);
    table.write(json!([[1, 1]]));
    let root = Path::new(table.table.location());
    let places =
        ["p=1/bucket-0", "p=2/bucket-0", "p=1/bucket-7", "backup=1/bucket-0", "p=1/bucket-old"];
    for directory in places.into_iter().chain(["p=2/schema", "p=1/bucket-7/schema"]) {
        std::fs::create_dir_all(root.join(directory)).unwrap();
        for name in ["data-1.parquet", &format!("data-1{PACK_SUFFIX}")] {
            File::create(root.join(directory).join(name)).unwrap();
        }
    }
    make_old(root);
    let own = format!("{}/p=1/bucket-0/data-1", root.display());
    assert_eq!(remove_orphans(table.store(), None, false).unwrap(), [format!("{own}.parquet")]);
    assert_eq!(collect_packs(table.store(), None, false).unwrap().0, [own + PACK_SUFFIX]);
}
