//! A path reads only its own leaves, and a filter on one skips by their statistics.

use serde_json::{Map, Value, json};

use super::{INFER, KEYED, TestTable, path, path_as, test_of};
use crate::predicate::{ColumnPath, Filter, Operator};
use crate::runtime::Metric;
use crate::types::variant::Conversion;

const ROWS: i64 = 2000;

fn noise(k: i64, field: i64) -> i64 {
    fastrand::Rng::with_seed((k * 100 + field) as u64).i64(..)
}

/// With the footers in the cache.
fn bytes_read(table: &TestTable, paths: &[ColumnPath], filter: Option<Filter>) -> u64 {
    let total = || table.store().env().scope().metric(Metric::BytesRead);
    table.paths(paths, filter.clone()).unwrap();
    let before = total();
    table.paths(paths, filter).unwrap();
    total() - before
}

#[test]
fn one_path_of_fifty_reads_as_many_bytes_as_an_ordinary_column() {
    let row = |k| {
        let mut fields: Map<_, _> =
            (0..49).map(|at| (format!("f{at}"), json!(noise(k, at)))).collect();
        // A gap, and a VARIANT's own null, are no reason to look at encoded values.
        fields.extend(
            (k % 10 > 0).then(|| ("id".into(), if k % 10 == 1 { Value::Null } else { json!(k) })),
        );
        json!([k, [noise(k, 7)], fields])
    };
    let rows: Value = (0..ROWS).map(row).collect();
    for layout in [&[][..], &KEYED] {
        let options = [layout, &[INFER, ("parquet.page.row.count.limit", "100")]].concat();
        let table = TestTable::new("k INT, r ROW<n BIGINT>, v VARIANT", &options);
        table.write(rows.clone());
        let keys = bytes_read(&table, &[], None);
        let cost = |path| bytes_read(&table, &[path], None) - keys;
        let one = cost(path("v.f7 BIGINT"));
        assert!((8..12).contains(&(one / ROWS as u64)), "{one}");
        assert!(one.abs_diff(cost(path("r.n"))) < one / 100);
        assert_eq!(cost(path_as("v.f7 BIGINT", Conversion::Cast)), one);
        assert_eq!(cost(path("v.f7 STRING")), one);
        assert_eq!(cost(path("v.none INT")), 0);
        assert!(cost(path("v")) > 40 * one);

        let cost_where = |text, operator, value: Value| {
            bytes_read(&table, &[path("v.f7 BIGINT")], Some(test_of(path(text), operator, &value)))
        };
        let nothing = cost_where("v.none INT", Operator::Equal, json!(1));
        assert_eq!(cost_where("v.id BIGINT", Operator::Greater, json!(ROWS)), nothing);
        for text in ["v.id BIGINT", "v.id SMALLINT", "v.id DECIMAL(9, 1)"] {
            let few = cost_where(text, Operator::Equal, json!(1234)) - nothing;
            assert!(few > 0 && few < (keys + one) / 2, "{text}: {few} of {keys} + {one}");
        }
    }
}

#[test]
fn a_key_of_a_shredded_map_and_an_absent_element_cost_little() {
    let table = TestTable::new(
        "k INT, m MAP<STRING NOT NULL, BIGINT>, a ARRAY<BIGINT>",
        &[("fields.m.map.storage-layout", "shared-shredding")],
    );
    let entries = |k| (0..20).map(|at| json!([format!("f{at}"), noise(k, at)])).collect::<Value>();
    table.write((0..ROWS).map(|k| json!([k, entries(k), [k, k + 1]])).collect());
    let [one, all] = ["m.f7", "m"].map(|text| bytes_read(&table, &[path(text)], None));
    assert!(5 * one < all, "{one} of {all}");
    let [inside, beyond] = [ROWS, ROWS + 1].map(|element| {
        bytes_read(&table, &[], Some(test_of(path("a[*]"), Operator::Equal, &json!(element))))
    });
    assert!(beyond + ROWS as u64 / 2 < inside, "{beyond} and {inside}");
}
