//! What must not grow with the job, or not faster than it.

use serde_json::{Value, json};

use super::allocator::{alone, measure};
use super::shapes::{Shape, Values};
use super::{open, read_and_check};
use crate::merge::{KeyValueBatch, Merger, Versions};
use crate::runtime::ScopeConfig;
use crate::table::{CompactContext, ReadContext, ScanContext};
use crate::tests::support::table::TestTable;
use crate::types::RowKind;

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

fn collecting(kind: &str, function: &str, settings: &[(&str, &str)]) -> TestTable {
    let usual = [
        ("primary-key", "k"),
        ("bucket", "1"),
        ("merge-engine", "aggregation"),
        ("fields.v.aggregate-function", function),
    ];
    TestTable::new(&format!("k INT, v {kind}"), &[&usual, settings].concat())
}

#[test]
fn versions_folded_at_once_give_what_they_give_one_by_one() {
    let mut random = fastrand::Rng::with_seed(19);
    for (kind, function, settings, value) in COLLECTING {
        let table = collecting(kind, function, settings);
        let (schema, options) = (table.store().schema(), table.store().options());
        let merger = Merger::new(schema, options, &schema.fields).unwrap();
        let fold = |batch: &KeyValueBatch| {
            let count = batch.len() as u32;
            merger.merge_groups(batch, &Versions { rows: (0..count).collect(), ends: vec![count] })
        };
        let retracts = !matches!(function, "listagg" | "nested_partial_update");
        for _ in 0..30 {
            let mut row = |_| json!([0, (random.u8(..8) > 0).then(|| value(random.usize(..6)))]);
            let rows = table.batch(&(0..20).map(&mut row).collect());
            let kind = |at| {
                if at > 0 && retracts && random.u8(..3) == 0 {
                    RowKind::DELETE
                } else {
                    RowKind::INSERT
                }
            };
            let (sequence, kinds) = ((0..20).collect(), (0..20).map(kind).collect());
            let all = KeyValueBatch { columns: rows.columns()[..2].to_vec(), sequence, kinds };
            let one_by_one = (1..20).fold(all.slice(0, 1), |so_far, at| {
                fold(&KeyValueBatch::concat(&[so_far, all.slice(at, 1)]).unwrap()).unwrap()
            });
            assert_eq!(fold(&all).unwrap().columns, one_by_one.columns, "{function}");
        }
    }
}

/// Redoing the result for each version would allocate it again each time.
#[test]
fn a_hot_key_costs_in_proportion_to_its_versions() {
    alone(|| {
        for (kind, function, settings, value) in COLLECTING {
            let table = collecting(kind, function, settings);
            let [few, many] = [500, 5000].map(|count| {
                let rows = (0..count).map(|version| json!([0, value(version)])).collect();
                measure(|| drop(table.prepare(rows).unwrap())).total
            });
            assert!(many < 15 * few, "{function}: {few} and {many} bytes");
        }
    });
}
