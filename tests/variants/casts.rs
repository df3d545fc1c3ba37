//! What a path gives for each kind of value, shredded or not.

use serde_json::{Value, json};

use super::{KEYED, TestTable, path, path_as, schema_of_v, test_of};
use crate::error::ErrorCode::{InvalidArgument, Unsupported};
use crate::predicate::{ColumnPath, Filter, Operator};
use crate::types::variant::Conversion::{Cast, Matching, Others, TryCast};

fn tables_of(values: &Value) -> impl Iterator<Item = TestTable> {
    let schemas = ["BIGINT", "DECIMAL(18, 2)", "STRING", "ROW<b INT>", "ARRAY<INT>", "VARIANT"];
    let schemas = schemas.map(|kind| schema_of_v(&format!("ROW<a {kind}>")));
    schemas.into_iter().chain([String::new()]).map(|schema| {
        let table = TestTable::new("k INT, v VARIANT", &[("variant.shreddingSchema", &schema)]);
        table.write_values(values.clone());
        table
    })
}

#[test]
fn each_value_has_one_cast_however_it_is_stored() {
    let big = 5_000_000_000_i64;
    let of_a = json!([7, big, -2.5, 1e300, "12", "x", true, null, {"b": 1}, [1, "y"]]);
    let mut values: Vec<Value> = of_a.as_array().unwrap().iter().map(|a| json!({"a": a})).collect();
    values.extend([json!({}), json!(3), Value::Null]);
    let n = || Value::Null;
    let cases = [
        ("v.a INT", TryCast, json!([7, n(), -2, n(), 12, n(), 1])),
        ("v.a BIGINT", TryCast, json!([7, big, -2, n(), 12, n(), 1])),
        ("v.a DOUBLE", TryCast, json!([7.0, 5e9, -2.5, 1e300, 12.0, n(), 1.0])),
        ("v.a DECIMAL(3, 0)", TryCast, json!(["7", n(), "-3", n(), "12", n(), "1"])),
        ("v.a BOOLEAN", TryCast, json!([true, true, n(), n(), n(), n(), true])),
        (
            "v.a STRING",
            TryCast,
            json!([
                "7",
                "5000000000",
                "-2.5",
                "1.0E300",
                "12",
                "x",
                "true",
                n(),
                "{\"b\":1}",
                "[1,\"y\"]"
            ]),
        ),
        (
            "v.a",
            TryCast,
            json!([7, big, -2.5, 1e300, "12", "x", true, "<null>", {"b": 1}, [1, "y"]]),
        ),
        ("v.a INT", Matching, json!([7])),
        (
            "v.a INT",
            Others,
            json!([n(), big, -2.5, 1e300, "12", "x", true, n(), {"b": 1}, [1, "y"]]),
        ),
        ("v.a STRING", Matching, json!([n(), n(), n(), n(), "12", "x"])),
        ("v.a.b INT", Cast, json!([n(), n(), n(), n(), n(), n(), n(), n(), 1])),
        (
            "v.a ROW<c INT, b STRING>",
            TryCast,
            json!([n(), n(), n(), n(), n(), n(), n(), n(), [n(), "1"]]),
        ),
        (
            "v.a MAP<STRING, INT>",
            TryCast,
            json!([n(), n(), n(), n(), n(), n(), n(), n(), [["b", 1]]]),
        ),
        ("v.a[1] STRING", Cast, json!([n(), n(), n(), n(), n(), n(), n(), n(), n(), "y"])),
        ("v.a[*] INT", TryCast, json!([n(), n(), n(), n(), n(), n(), n(), n(), n(), [1, n()]])),
        ("v.a ARRAY<INT>", TryCast, json!([n(), n(), n(), n(), n(), n(), n(), n(), n(), [1, n()]])),
        ("v.z INT", Cast, json!([])),
    ];
    for table in tables_of(&json!(values)) {
        for (text, conversion, leading) in &cases {
            let mut expected = leading.as_array().unwrap().clone();
            expected.resize(values.len(), n());
            let found = table.found_by(path_as(text, *conversion));
            assert_eq!(found, json!(expected), "{text} {conversion:?} {:?}", table.table.options());
        }
        let error = table.paths(&[path_as("v.a BIGINT", Cast)], None).unwrap_err();
        assert_eq!(error.code(), InvalidArgument);
        assert!(error.to_string().contains("value 1.0E300 cannot be cast to BIGINT"), "{error}");
    }
}

#[test]
fn only_returned_rows_can_fail_a_cast() {
    for layout in [&[][..], &KEYED] {
        let table = TestTable::new("k INT, v VARIANT", layout);
        table.write_values(json!([{"a": 1, "b": 1}, {"a": "x", "b": 2}]));
        table.write(json!([[0, {"a": 1, "b": 3}], [2, {"a": 5, "b": 1}]]));
        let filter = test_of(path("v.b INT"), Operator::Greater, &json!(2));
        assert_eq!(
            table.paths(&[path_as("v.a INT", Cast)], Some(filter)).unwrap(),
            json!([[0, 1]])
        );
    }
}

#[test]
fn a_path_that_does_not_fit_names_the_cause() {
    let table = TestTable::new("k INT, v VARIANT, m MAP<INT, ROW<x INT>>, a ARRAY<INT>", &[]);
    for (path, code, cause) in [
        (path("w.a"), InvalidArgument, "no column 'w'"),
        (path("k"), InvalidArgument, "no parts"),
        (path("m.one"), InvalidArgument, "'one' is not a value of type INT"),
        (path("m[1].y"), InvalidArgument, "no column 'y'"),
        (path("m[*]"), InvalidArgument, "`.key` or `.value`"),
        (path("a.x"), InvalidArgument, "no field 'x'"),
        (path("a[0][0]"), InvalidArgument, "INT has no elements"),
        (path("a[0] BIGINT"), InvalidArgument, "values of type INT"),
        (path("v.a MAP<INT, INT>"), Unsupported, "cast from VARIANT"),
        (path_as("v.a ARRAY<INT>", Matching), InvalidArgument, "only a scalar type"),
        (path(&format!("v{}", "[*]".repeat(33))), InvalidArgument, "32 deep"),
    ] {
        let error = table.paths(&[path], None).unwrap_err();
        assert!(error.code() == code && error.to_string().contains(cause), "{error}");
    }
    assert!(ColumnPath::new("v", "a.b", None, TryCast).is_err());
    assert!(Filter::path_leaf(Operator::IsNull, path_as("v.a INT", Cast), Vec::new()).is_err());
}
