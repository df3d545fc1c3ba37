//! Paths into maps, arrays and rows, in each format and layout.

use serde_json::{Value, json};

use super::{KEYED, TestTable, path, test_of};
use crate::predicate::Operator::{Equal, Greater, IsNull, NotEqual, StartsWith};
use crate::predicate::{Filter, Literal};
use crate::table::ScanContext;

const SHREDDED: (&str, &str) = ("fields.m.map.storage-layout", "shared-shredding");
const TWO_COLUMNS: (&str, &str) = ("fields.m.map.shared-shredding.max-columns", "2");
const POLICY: &str = "fields.m.map.shared-shredding.column-placement-policy";

fn layouts() -> Vec<Vec<(&'static str, &'static str)>> {
    let mut layouts = vec![
        vec![],
        vec![("file.format", "avro")],
        KEYED.to_vec(),
        [&KEYED[..], &[("merge-engine", "partial-update")]].concat(),
        vec![SHREDDED],
        vec![SHREDDED, TWO_COLUMNS, ("file.compression", "lz4")],
        [&KEYED[..], &[SHREDDED, TWO_COLUMNS, (POLICY, "Plain"), ("file.compression", "none")]]
            .concat(),
    ];
    if cfg!(feature = "orc") {
        layouts.push(vec![("file.format", "orc")]);
        layouts.push(vec![("file.format", "orc"), SHREDDED, TWO_COLUMNS, (POLICY, "sequential")]);
    }
    layouts
}

#[test]
fn keys_and_elements_are_projected_and_tested() {
    let columns =
        "k INT, m MAP<STRING NOT NULL, INT>, a ARRAY<INT>, r ARRAY<ROW<s STRING, t ARRAY<INT>>>";
    for layout in layouts() {
        let table = TestTable::new(columns, &layout);
        table.write(json!([
            [0, [["x", 1], ["y", null]], [1, 2], [["ab", [5]], ["c", [6, 7]]]],
            [1, [["z", 3], ["é", 4], ["x", 2], ["x", 9]], [null, 3], [null, ["b", null]]],
            [4, null, null, null],
        ]));
        table.write(json!([[2, [], [], []], [3, null, null, null]]));
        for (text, leading) in [
            ("m.x", json!([1, 2])),
            ("m['é']", json!([null, 4])),
            ("m.absent", json!([])),
            ("a[1]", json!([2, 3])),
            ("a[2]", json!([])),
            ("r[1].t[1]", json!([7])),
            ("r[*].s", json!([["ab", "c"], [null, "b"], []])),
            ("r[*].t[*]", json!([[[5], [6, 7]], [null, null], []])),
        ] {
            let mut expected = leading.as_array().unwrap().clone();
            expected.resize(5, Value::Null);
            assert_eq!(table.found_by(path(text)), json!(expected), "{text} {layout:?}");
        }
        let together = ["m.x", "m.z", "r[0].s", "r[1].t"].map(path);
        assert_eq!(table.paths(&together, None).unwrap()[0], json!([0, 1, null, "ab", [6, 7]]));
        for (text, operator, value, matching, failing) in [
            ("m.x", Equal, json!(2), json!([1]), json!([0])),
            ("m.y", IsNull, Value::Null, json!([0, 1, 2, 3, 4]), json!([])),
            ("m[*].key", Equal, json!("y"), json!([0]), json!([1, 2])),
            ("m[*].value", Greater, json!(8), json!([1]), json!([0, 2])),
            ("a[0]", Equal, json!(1), json!([0]), json!([])),
            ("a[*]", Equal, json!(3), json!([1]), json!([0, 2])),
            ("a[*]", NotEqual, json!(3), json!([0]), json!([1, 2])),
            ("a[*]", IsNull, Value::Null, json!([1]), json!([0, 2])),
            ("a[*]", Equal, json!(1_i64 << 40), json!([]), json!([0, 1, 2])),
            ("r[*].s", StartsWith, json!("a"), json!([0]), json!([1, 2])),
            ("r[*].t[*]", Equal, json!(7), json!([0]), json!([1, 2])),
        ] {
            let filter = test_of(path(text), operator, &value);
            assert_eq!(
                table.keys_where(filter.clone()),
                matching,
                "{text} {operator:?} {layout:?}"
            );
            assert_eq!(table.keys_where(filter.clone().negate()), failing, "{text} {layout:?}");
            let whole = table.select(Some(filter)).unwrap();
            assert_eq!(
                whole.as_array().unwrap().iter().map(|row| row[0].clone()).collect::<Value>(),
                matching
            );
        }
    }
}

#[test]
fn two_fields_of_a_row_are_tested_in_every_format() {
    for layout in layouts().into_iter().filter(|layout| !layout.contains(&SHREDDED)) {
        let table = TestTable::new("k INT, r ROW<a INT, b INT>", &layout);
        table.write(json!([[0, [1, 1]], [1, [1, 2]], [2, null], [3, [null, 2]]]));
        let is = |name: &str, value| {
            Filter::leaf(Equal, vec!["r".into(), name.into()], vec![Literal::Int(value)]).unwrap()
        };
        assert_eq!(
            table.keys_where(Filter::and(vec![is("a", 1), is("b", 2)]).unwrap()),
            json!([1])
        );
        assert_eq!(
            table.keys_where(Filter::or(vec![is("a", 1), is("b", 2)]).unwrap()),
            json!([0, 1, 3])
        );
    }
}

#[test]
fn the_index_of_a_key_skips_files() {
    let table = TestTable::new(
        "k INT, m MAP<STRING, INT>",
        &[("file-index.bitmap.columns", "m[x]"), ("file-index.in-manifest-threshold", "1 mb")],
    );
    table.write(json!([[0, [["x", 1]]], [1, [["y", 2]]], [2, [["x", 3]]]]));
    let plans = |filter| {
        let mut scan = ScanContext::new(table.table.clone());
        scan.settings.filter = Some(filter);
        scan.new_scan().unwrap().next_plan().unwrap().unwrap().splits.len()
    };
    let is = |text, value: i64| test_of(path(text), Equal, &json!(value));
    assert_eq!([is("m.x", 2), is("m.x", 3), is("m.y", 2)].map(plans), [0, 1, 1]);
    assert_eq!(table.keys_where(is("m.x", 3)), json!([2]));
}
