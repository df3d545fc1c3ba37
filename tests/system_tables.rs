//! System tables: what serves them, and the order of their text.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use super::support::env;
use super::support::faults::FaultyFileSystem;
use super::support::table::{TestTable, options, row_at};
use crate::io::FileSystem;
use crate::runtime::{Env, Runtime, RuntimeConfig};
use crate::table::{CompactContext, ReadContext, ScanContext, open_by_path};

/// The local disk, and the number of calls that it has served.
fn counted() -> (Arc<dyn FileSystem>, Arc<AtomicUsize>) {
    let (disk, calls) = (FaultyFileSystem::default(), Arc::new(AtomicUsize::new(0)));
    let counter = calls.clone();
    disk.set_rule(move |_| {
        counter.fetch_add(1, SeqCst);
        None
    });
    (Arc::new(disk), calls)
}

fn mapping_local_paths_to(file_system: Arc<dyn FileSystem>) -> Env {
    let mut config = RuntimeConfig::default();
    config.file_systems.insert("file".into(), Arc::new(file_system));
    Env::new(Runtime::new(config))
}

#[test]
fn a_context_then_the_scheme_map_then_the_base_table_choose_the_file_system() {
    let base = TestTable::new("k INT, v STRING", &[("primary-key", "k"), ("bucket", "1")]);
    base.write(json!([[1, "a"]]));
    let mut compaction = CompactContext::new(base.table.clone());
    compaction.settings.full = true;
    compaction.apply(&|_| Ok(())).unwrap();

    for (name, expected) in [("ro", json!([1, "a"])), ("audit_log", json!(["+I", 1, "a"]))] {
        let ((own, own_calls), (mapped, mapped_calls)) = (counted(), counted());
        let calls = || [&own_calls, &mapped_calls].map(|calls| calls.swap(0, SeqCst) > 0);
        let read = |env: &Env, file_system: Option<Arc<dyn FileSystem>>| -> Value {
            let path = format!("{}${name}", base.table.location());
            let table = open_by_path(env, &path, None, options(&[])).unwrap();
            calls();
            let (mut scan, mut read) =
                (ScanContext::new(table.clone()), ReadContext::new(table.clone()));
            (scan.file_system, read.file_system) = (file_system.clone(), file_system);
            let splits = scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits;
            let batch = read.new_read().unwrap().read_splits(splits).unwrap().next();
            row_at(&table.schema().fields, &batch.unwrap().unwrap().columns, 0)
        };
        let with_map = mapping_local_paths_to(mapped);
        assert_eq!((read(&with_map, Some(own)), calls()), (expected.clone(), [true, false]));
        assert_eq!((read(&with_map, None), calls()), (expected.clone(), [false, true]));
        assert_eq!((read(&env(), None), calls()), (expected, [false, false]));
    }
}

#[test]
fn options_in_one_bucket_of_a_hash_map_keep_the_order_of_the_schema_file() {
    // `Aa` and `BB` have the same hash in Java.
    let base = TestTable::new("v INT", &[("fields.v.Aa", "1"), ("fields.v.BB", "2")]);
    let file = base.store().schemas().path(0);
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, text.replacen("v.BB", "v.Aa", 1).replacen("v.Aa", "v.BB", 1)).unwrap();
    assert_eq!(base.system("aggregation_fields").rows()[0][3], "[fields.v.BB, fields.v.Aa]");
    let options = base.system("schemas").rows()[0][4].clone();
    assert!(options.as_str().unwrap().contains(r#""fields.v.BB":"1","fields.v.Aa":"2""#));
}
