//! What must not grow with the job, or not faster than it.

use serde_json::{Value, json};

use super::allocator::{alone, measure};
use super::shapes::{Shape, Values};
use super::{open, read_and_check};
use crate::runtime::ScopeConfig;
use crate::table::{CompactContext, ReadContext, ScanContext};
use crate::tests::support::table::TestTable;

fn open_descriptors() -> usize {
    std::fs::read_dir("/dev/fd").unwrap().count()
}

#[test]
fn a_backlog_is_merged_and_compacted_with_few_open_files() {
    alone(|| {
        let shape = Shape { values: Values::Narrow, keys: 3000, commits: 40 };
        let most = (open_descriptors() + 16) as libc::rlim_t;
        // SAFETY: the argument is a valid `rlimit`, and this process runs no other test.
        let set = unsafe {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: most, rlim_max: most })
        };
        assert_eq!(set, 0);
        for option in [
            ("merge-engine", "partial-update"),
            ("changelog-producer", "lookup"),
            ("deletion-vectors.enabled", "true"),
        ] {
            let stored = shape.table(&[option, ("sort-spill-threshold", "4")]);
            let table = &stored.table;
            let mut context = CompactContext::new(table.clone());
            context.settings.full = true;
            context.apply(&|_| Ok(())).unwrap();
            read_and_check(&shape, table).unwrap();
        }
    });
}

#[test]
fn the_batch_size_bounds_what_is_decoded() {
    alone(|| {
        let shape = Shape { values: Values::Huge(100_000), keys: 300, commits: 1 };
        let table = shape.table(&[]);
        let (table, _) =
            open(table.table.location(), ScopeConfig::default(), &[("read.batch-size", "3")]);
        let plan =
            ScanContext::new(table.clone()).new_scan().unwrap().next_plan().unwrap().unwrap();
        let read = ReadContext::new(table).new_read().unwrap();
        let usage = measure(|| {
            let rows = read.read_splits(plan.splits).unwrap().map(|batch| batch.unwrap().rows);
            assert_eq!(rows.inspect(|rows| assert!(*rows <= 3)).sum::<usize>(), 200);
        });
        // A page and a batch.
        assert!(usage.peak < 2 << 20, "{}", usage.peak);
    });
}

type Case =
    (&'static str, &'static str, &'static [(&'static str, &'static str)], fn(usize) -> Value);

const COLLECTING: [Case; 6] = [
    ("ARRAY<INT>", "collect", &[], |n| json!([n])),
    ("ARRAY<INT>", "collect", &[("fields.v.distinct", "true")], |n| json!([n])),
    ("STRING", "listagg", &[("fields.v.distinct", "true")], |n| json!(format!("u{n}"))),
    ("MAP<INT, INT>", "merge_map", &[], |n| json!([[n, n]])),
    ("ARRAY<ROW<id INT>>", "nested_update", &[("fields.v.nested-key", "id")], |n| json!([[n]])),
    ("ARRAY<ROW<id INT>>", "nested_partial_update", &[("fields.v.nested-key", "id")], |n| {
        json!([[n]])
    }),
];

/// Redoing the result for each version would allocate it again each time.
#[test]
fn a_hot_key_costs_in_proportion_to_its_versions() {
    alone(|| {
        for (kind, function, settings, value) in COLLECTING {
            let usual = [
                ("primary-key", "k"),
                ("bucket", "1"),
                ("merge-engine", "aggregation"),
                ("fields.v.aggregate-function", function),
            ];
            let table = TestTable::new(&format!("k INT, v {kind}"), &[&usual, settings].concat());
            let [few, many] = [500, 5000].map(|count| {
                let rows = (0..count).map(|version| json!([0, value(version)])).collect();
                measure(|| drop(table.prepare(rows).unwrap())).total
            });
            assert!(many < 15 * few, "{function}: {few} and {many} bytes");
        }
    });
}
