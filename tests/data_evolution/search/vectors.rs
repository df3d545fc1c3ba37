//! Vector search against a plain model, and what it refuses.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::error::ErrorCode::{Cancelled, InvalidArgument, MemoryLimit, Unsupported};
use crate::options::VECTOR_INDEX_TYPES;
use crate::runtime::Metric;

const DIMENSION: usize = 8;
const L2: (&str, &str) = ("fields.v.distance.metric", "L2");

fn vector(random: &mut Rng) -> Vec<f32> {
    (0..DIMENSION).map(|_| random.f32() * 2.0 - 1.0).collect()
}

fn nearest(vectors: &[f32], dimension: usize, limit: usize) -> Asked {
    let query = Query::vectors(vectors.to_vec(), dimension).unwrap();
    Asked { column: "v", query, limit, filter: None }
}

fn score(metric: &str, a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    match metric {
        "l2" => 1.0 / (1.0 + a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>()),
        "cosine" => dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
        _ => dot(a, b),
    }
}

fn filled(rows: usize, options: &[(&str, &str)]) -> TestTable {
    let (table, mut random) = (evolving("k INT, v ARRAY<FLOAT>", options), Rng::with_seed(7));
    table.write((0..rows).map(|k| json!([k, vector(&mut random)])).collect());
    table
}

#[test]
fn no_search_gives_an_old_row_or_misses_a_new_one() {
    for (seed, index_type) in (0..).zip(VECTOR_INDEX_TYPES.into_iter().chain(["ivf-flat"])) {
        let (metric, as_pypaimon) = (["l2", "cosine", "inner_product"][seed % 3], seed % 2 == 1);
        let mut options =
            vec![DELETIONS, IGNORING, ("partition", "p"), ("fields.v.metric", metric)];
        options.push(("global-index.row-count-per-shard", "150"));
        options.extend((seed == 0).then_some(("vector.file.format", "parquet")));
        options.extend((seed == 5).then_some(("snapshot.num-retained.min", "1")));
        options.extend((seed == 5).then_some(("snapshot.num-retained.max", "1")));
        let kind = if seed % 2 == 0 { "VECTOR<FLOAT, 8>" } else { "ARRAY<FLOAT>" };
        let table = evolving(&format!("k INT, p INT, v {kind}"), &options);
        let (mut random, mut model) = (Rng::with_seed(seed as u64), BTreeMap::new());
        let mut next_key = 0;
        for step in "append index update delete append compact index update materialize append index delete update".split(' ') {
            let queries = [vector(&mut random), vector(&mut random)];
            let mut asked = nearest(&queries.concat(), DIMENSION, 5);
            // The rows that a search would give are the ones whose change must show.
            let top = table.search(&asked).unwrap().concat();
            let ids = if top.is_empty() { json!([]) } else { table.columns("k _ROW_ID") };
            let id_of = |k: i32| ids.as_array().unwrap().iter().find(|row| row[0] == k).unwrap()[1].as_i64().unwrap();
            let keys = std::collections::BTreeSet::from_iter(top.iter().map(|row| row.0));
            match step {
                "append" => {
                    let keys = next_key..next_key + 240;
                    next_key = keys.end;
                    model.extend(keys.clone().map(|k| (k, (k % 17 > 0).then(|| vector(&mut random)))));
                    table.write(keys.map(|k| json!([k, i32::from(k % 5 == 0), model[&k]])).collect());
                }
                "update" => {
                    let mut changes = BTreeMap::from_iter(keys.iter().map(|k| (*k, vector(&mut random))));
                    changes.insert(*model.keys().find(|k| !keys.contains(k)).unwrap(), queries[0].clone());
                    table.update("v", changes.iter().map(|(k, v)| json!([id_of(*k), v])).collect());
                    model.extend(changes.into_iter().map(|(k, v)| (k, Some(v))));
                }
                "delete" => {
                    let ids = Vec::from_iter(keys.iter().map(|k| id_of(*k)));
                    table.commit(&table.prepare_delete(&ids).unwrap()).unwrap();
                    model.retain(|k, _| !keys.contains(k));
                }
                "index" => table.index_by_tasks("v", index_type, as_pypaimon),
                "compact" => table.compact_fully(),
                _ => {
                    let mut job = CompactContext::new(table.table.clone());
                    job.settings.purpose = Purpose::Deletions;
                    job.apply(&|_| Ok(())).unwrap().unwrap();
                }
            }
            for bound in [i32::MAX, 170, 3] {
                asked.filter = (bound < i32::MAX).then(|| k_below(bound.into()));
                for (query, found) in queries.iter().zip(table.search(&asked).unwrap()) {
                    let scored = model.range(..bound).filter_map(|(k, v)| Some((*k, score(metric, query, v.as_ref()?))));
                    let mut expected = Vec::from_iter(scored);
                    expected.sort_by(|a, b| b.1.total_cmp(&a.1));
                    expected.truncate(5);
                    assert_close(&found, &expected, &format!("{seed} {index_type} after {step}, k < {bound}"));
                }
            }
        }
    }
}

#[test]
fn an_index_spares_the_data_files_until_its_rows_are_updated() {
    for as_pypaimon in [false, true] {
        let table = filled(100, &[L2, IGNORING]);
        table.write(json!([[100, vec![9; DIMENSION]]]));
        table.update("v", json!([[0, vec![5; DIMENSION]]]));
        table.index_by_tasks("v", "ivf-flat", as_pypaimon);
        let files_read = || {
            let scope = Arc::new(Scope::default());
            let mut scan = ScanContext::new(table.under(scope.clone()).table);
            let Asked { query, limit, .. } = nearest(&[5.0; DIMENSION], DIMENSION, 1);
            scan.settings.search = Some(SearchSettings { column: "v".into(), query, limit });
            assert_eq!(
                scan.new_scan().unwrap().next_plan().unwrap().unwrap().exact_row_count(),
                Some(1)
            );
            scope.metric(Metric::FilesRead)
        };
        table.update("k", json!([[1, -1]]));
        assert_eq!(files_read(), 0);
        table.update("v", json!([[100, vec![8; DIMENSION]]]));
        assert_eq!(files_read(), 1);
        assert!(table.index("v", "ivf-flat").unwrap().is_some());
        assert_eq!((files_read(), table.index("v", "IVF_FLAT").unwrap()), (0, None));
    }
}

#[test]
fn the_metric_stays_that_of_the_index() {
    let table = evolving("k INT, v ARRAY<FLOAT>", &[]);
    let asked = nearest(&[1.0, 0.0], 2, 1);
    assert_eq!(table.search(&asked).unwrap(), [[]]);
    table.write(json!([[0, [1, 0]], [1, [3, 0]]]));
    assert_eq!(table.search(&asked).unwrap(), [[(1, 3.0)]]);
    table.with(&[("ivf-flat.distance.metric", "l2")]).index("v", "ivf-flat").unwrap();
    table.write(json!([[2, [4, 0]]]));
    assert_eq!(table.search(&asked).unwrap(), [[(0, 1.0)]]);
    let other = table.with(&[("fields.v.distance.metric", "inner-product")]);
    assert_eq!(other.search(&asked).unwrap(), [[(2, 4.0)]]);
    assert_refused(other.index("v", "ivf-flat"), InvalidArgument, "drop it first");
    let (fast, all) =
        (table.with(&[("vector-index.search-mode", "fast")]), nearest(&[1.0, 0.0], 2, usize::MAX));
    assert_eq!(fast.search(&all).unwrap(), [[(0, 1.0), (1, 0.2)]]);
    table.index("v", "ivf-flat").unwrap();
    assert_eq!(fast.search(&all).unwrap(), [[(0, 1.0), (1, 0.2), (2, 0.1)]]);
}

#[test]
fn bad_vectors_and_options_are_named() {
    assert_refused(
        Query::vectors(vec![0.0, 1.0, f32::NAN, 0.0], 2),
        InvalidArgument,
        "value 0 of query vector 1 is NaN",
    );
    assert_refused(Query::vectors(vec![], 0), InvalidArgument, "at least one value");
    let asked = nearest(&[1.0, 0.0], 2, 1);
    for (bad, words) in [
        (json!([1]), "dimension 1 instead of 2"),
        (json!([1, "NaN"]), "NaN"),
        (json!([1, null]), "null"),
    ] {
        let table = evolving("k INT, v ARRAY<FLOAT>", &[DELETIONS]);
        table.write(json!([[0, [1, 0]], [1, bad]]));
        for outcome in [table.search(&asked).map(drop), table.index("v", "ivf-sq").map(drop)] {
            assert_refused(outcome.clone(), InvalidArgument, "row id 1");
            assert_refused(outcome, InvalidArgument, words);
        }
        table.commit(&table.prepare_delete(&[1]).unwrap()).unwrap();
        assert_eq!(table.search(&asked).unwrap(), [[(0, 1.0)]]);
    }
    for index_type in VECTOR_INDEX_TYPES {
        let table = evolving("k INT, v ARRAY<FLOAT>", &[("fields.v.nlist", "1000000000")]);
        table.write(json!([[0, [1, 0]]]));
        table.index("v", index_type).unwrap().unwrap();
        assert_eq!(table.search(&asked).unwrap(), [[(0, 1.0)]]);
        assert_refused(table.search(&nearest(&[1.0; 3], 3, 1)), InvalidArgument, "has dimension 2");
    }
    let table = evolving("k INT, v VECTOR<FLOAT, 3>, w ARRAY<DOUBLE>", &[]);
    assert_refused(table.search(&asked), InvalidArgument, "column 'v' has dimension 3");
    assert_refused(
        table.search(&Asked { column: "w", ..nearest(&[1.0], 1, 1) }),
        InvalidArgument,
        "of FLOAT",
    );
    assert_refused(table.index("w", "ivf-flat"), Unsupported, "ivf-flat global index");
    table.write(json!([[0, [1, 2, 3], null]]));
    assert_refused(table.search(&nearest(&[3e38; 3], 3, 1)), InvalidArgument, "too large");
    assert_refused(
        table.with(&[("ivf-rq.rq.bits", "9")]).index("v", "ivf-rq"),
        InvalidArgument,
        "bits",
    );
    assert_refused(
        table.with(&[("ivf.nprobe", "0")]).search(&nearest(&[1.0; 3], 3, 1)),
        InvalidArgument,
        "ivf.nprobe",
    );
    assert_refused(
        TestTable::new("v ARRAY<FLOAT>", &[]).search(&asked),
        Unsupported,
        "data-evolution",
    );
}

#[test]
fn a_damaged_index_is_corrupt() {
    for index_type in VECTOR_INDEX_TYPES {
        let table = filled(200, &[L2]);
        table.index("v", index_type).unwrap();
        table.check_notices_damage(&nearest(&[0.5; DIMENSION], DIMENSION, 3));
    }
}

#[test]
fn builds_and_searches_keep_to_their_scope() {
    let table = filled(20_000, &[L2]);
    let asked = nearest(&[0.5; DIMENSION], DIMENSION, 3);
    let expected = table.search(&asked).unwrap();
    table.within(2 << 20).index("v", "ivf-flat").unwrap();
    assert!(table.index_paths().len() > 1);
    assert_eq!(table.within(2 << 20).search(&asked).unwrap(), expected);
    assert_refused(
        table.within(2 << 20).search(&nearest(&[0.5; 100 * DIMENSION], DIMENSION, 9999)),
        MemoryLimit,
        "",
    );
    let scope = Arc::new(Scope::default());
    let stopped = table.under(scope.clone());
    stopped.search(&asked).unwrap();
    scope.cancel();
    assert_refused(stopped.search(&asked), Cancelled, "");
}
