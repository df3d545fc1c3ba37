//! Seeds for vector and full-text search.

use serde_json::json;

use super::Seeds;
use crate::fuzz::indexes::{FORMS, Form};
use crate::fuzz::samples::TABLES;
use crate::fuzz::searches::{ROWS, text_of, vector_of};
use crate::index::global::{Query, index_type};
use crate::options::VECTOR_INDEX_TYPES;
use crate::table::{ScanContext, SearchSettings, TableIndex};
use crate::tests::support::table::TestTable;

const TEXT_QUERIES: [&str; 3] = [
    r#"{"match":{"query":"lake1 hous","operator":"And","fuzziness":"auto","prefix_length":1}}"#,
    r#"{"boost":{"positive":{"phrase":{"query":"lake1 house1","slop":1}},"negative":{"match":{"query":"lake2"}}}}"#,
    r#"{"boolean":{"should":[{"multi_match":{"query":"lake0","columns":["c"],"boosts":[2]}}],"queries":[["MustNot",{"match":{"query":"house0"}}]]}}"#,
];

/// Only of the features that are on.
pub(super) fn add_all(seeds: &mut Seeds) {
    let options_of_table = [
        ("row-tracking.enabled", "true"),
        ("data-evolution.enabled", "true"),
        ("fields.v.distance.metric", "l2"),
        ("fields.v.nlist", "3"),
        ("partition", "p"),
    ];
    let table = TestTable::new("p STRING, v VECTOR<FLOAT, 2>, s STRING", &options_of_table);
    table.write((0..ROWS).map(|row| json!(["a", vector_of(row), text_of(row)])).collect());
    let place = |form| FORMS.iter().position(|known| *known == form).unwrap();
    let vectors = VECTOR_INDEX_TYPES.map(|name| (name, "v", Form::VectorIndex));
    for (name, column, form) in vectors.into_iter().chain([("full-text", "s", Form::TextIndex)]) {
        if index_type(name).is_err() {
            continue;
        }
        TableIndex::new(table.table.clone(), column, name, None).unwrap().build().unwrap();
        let (store, snapshot) = (table.store(), table.store().latest_snapshot().unwrap().unwrap());
        let entries = store.manifests().index_entries(&snapshot).unwrap();
        let entry = entries.iter().find(|entry| entry.file.index_type == name).unwrap();
        let path = store.paths().index_file(&entry.partition, 0, &entry.file).unwrap();
        seeds.add("indexes", &[place(form), 0], std::fs::read(path).unwrap());
    }
    if cfg!(feature = "full-text") {
        for query in TEXT_QUERIES {
            seeds.add("indexes", &[place(Form::TextQuery), 0], query);
        }
    }
    let evolving =
        TABLES.iter().position(|options| options.contains(&options_of_table[1])).unwrap();
    for is_deferred in [false, true].into_iter().filter(|_| cfg!(feature = "vector")) {
        let mut scan = ScanContext::new(table.table.clone());
        let query = Query::vectors(vec![1.0, 2.0, 3.0, 4.0], 2).unwrap();
        scan.settings.search = Some(SearchSettings { column: "v".into(), query, limit: 2 });
        scan.settings.defers_search = is_deferred;
        let plan = scan.new_scan().unwrap().next_plan().unwrap().unwrap();
        seeds.add("splits", &[evolving], plan.splits[0].serialize(0, false).unwrap());
    }
}

/// The fuzzer may take hours to reach what matters most: the sizes at the start of a file.
#[test]
fn indexes_without_checksums_survive_damage() {
    crate::tests::damage::confined(
        "fuzzed::search_seeds::indexes_without_checksums_survive_damage",
        || {
            let (mut seeds, mut random) = (Seeds::default(), fastrand::Rng::with_seed(1));
            add_all(&mut seeds);
            for (target, seed) in seeds.0.iter().filter(|(target, _)| *target == "indexes") {
                let header = (2..seed.len().min(210)).map(|at| (at, 0x7f));
                let anywhere =
                    Vec::from_iter((0..150).map(|_| (random.usize(2..seed.len()), random.u8(1..))));
                for (at, bits) in header.chain(anywhere) {
                    let mut damaged = seed.clone();
                    damaged[at] ^= bits;
                    let case =
                        format!("form {}, {} bytes, byte {at} ^ {bits}", seed[0], seed.len());
                    drop(crate::tests::damage::run_case(&case, || {
                        crate::fuzz::run(target, &damaged)
                    }));
                }
            }
        },
    );
}
