//! The corners of the aggregate functions, and the options that the merge engines refuse.

use serde_json::{Value, json};

use super::support::table::TestTable;
use crate::error::{ErrorCode, Result};

type Options<'a> = &'a [(&'a str, &'a str)];

/// Folds the values of one key. `["-U", value]` retracts.
fn fold(sql_type: &str, function: &str, settings: Options<'_>, values: Value) -> Result<Value> {
    let keys: Vec<String> = settings.iter().map(|(key, _)| format!("fields.v.{key}")).collect();
    let mut options = vec![
        ("primary-key", "k"),
        ("bucket", "1"),
        ("merge-engine", "aggregation"),
        ("fields.v.aggregate-function", function),
    ];
    options.extend(keys.iter().zip(settings).map(|(key, (_, value))| (key.as_str(), *value)));
    let table = TestTable::try_new(&format!("k INT, v {sql_type}"), &options)?;
    let row = |value: &Value| match value[0] == "-U" {
        true => json!(["-U", 1, value[1]]),
        false => json!([1, value]),
    };
    table.commit(&table.prepare(values.as_array().unwrap().iter().map(row).collect())?)?;
    Ok(table.rows()[0][1].take())
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, code: ErrorCode, naming: &str) {
    let error = result.err().expect("it was accepted");
    assert!(error.code() == code && error.to_string().contains(naming), "{error:?}");
}

#[test]
fn integers_that_overflow_are_errors() {
    assert_eq!(fold("TINYINT", "sum", &[], json!([100, 27])).unwrap(), 127);
    for (sql_type, function, values) in [
        ("TINYINT", "sum", json!([100, 28])),
        ("BIGINT", "sum", json!([["-U", i64::MIN], 0])),
        ("INT", "product", json!([65536, 65536])),
        ("INT", "product", json!([6, ["-U", 0]])),
    ] {
        assert_refused(fold(sql_type, function, &[], values), ErrorCode::InvalidArgument, "'v'");
    }
}

#[test]
fn decimals_round_half_up_and_never_overflow() {
    let product = |values| fold("DECIMAL(4, 2)", "product", &[], values);
    assert_eq!(product(json!(["-0.05", "0.50"])).unwrap(), "-0.03");
    assert_eq!(product(json!(["1.00", ["-U", "8.00"]])).unwrap(), "0.13");
    assert_refused(product(json!(["10.00", "10.00"])), ErrorCode::InvalidArgument, "overflows");
    assert_refused(product(json!(["1.00", ["-U", "3.00"]])), ErrorCode::InvalidArgument, "endless");
    for digits in [4, 9, 18, 20, 38] {
        let nines = "9".repeat(digits);
        let sum = |values| fold(&format!("DECIMAL({digits}, 0)"), "sum", &[], values);
        assert_refused(sum(json!([nines, "1"])), ErrorCode::InvalidArgument, "overflows");
        assert_eq!(sum(json!([nines, "1", "-1"])).unwrap(), nines);
    }
}

#[test]
fn nan_is_the_largest_float_and_negative_zero_is_below_zero() {
    assert_eq!(fold("DOUBLE", "max", &[], json!([1.0, "NaN", "Infinity"])).unwrap(), "NaN");
    let least = fold("DOUBLE", "min", &[], json!([0.0, "NaN", "-0.0", 0.0])).unwrap();
    assert!(least.as_f64().unwrap().is_sign_negative());
}

#[test]
fn listagg_skips_blanks_and_can_skip_repeats() {
    let values = json!([" ", "a|b", null, "\t", "b|c||a", "\u{a0}"]);
    let list = |settings| fold("STRING", "listagg", settings, values.clone()).unwrap();
    assert_eq!(list(&[]), "a|b,b|c||a,\u{a0}");
    assert_eq!(list(&[("distinct", "true"), ("list-agg-delimiter", "|")]), "a|b|c|\u{a0}");
}

#[test]
fn nested_updates_follow_keys_sequences_and_limits() {
    const ROWS: &str = "ARRAY<ROW<id INT, at INT, note STRING>>";
    let values =
        json!([[[1, 5, "a"], null, [null, 0, "n"]], [[1, 4, null], [2, 1, "b"], [3, 1, "c"]]]);
    let update = |function, settings| fold(ROWS, function, settings, values.clone());
    assert_eq!(
        update("nested_update", &[("count-limit", "3")]).unwrap(),
        json!([[1, 5, "a"], [null, 0, "n"], [1, 4, null]])
    );
    let newest = [
        ("nested-key", "id"),
        ("nested-sequence-field", "at"),
        ("nested-key-null-strategy", "IGNORE"),
        ("count-limit", "2"),
    ];
    assert_eq!(update("nested_update", &newest).unwrap(), json!([[1, 5, "a"], [2, 1, "b"]]));
    assert_eq!(
        update("nested_partial_update", &[("nested-key", "id")]).unwrap(),
        json!([[1, 4, "a"], [null, 0, "n"], [2, 1, "b"], [3, 1, "c"]])
    );
    let strict = [("nested-key", "id"), ("nested-key-null-strategy", "error")];
    assert_refused(update("nested_update", &strict), ErrorCode::InvalidArgument, "null");
}

#[test]
fn map_entries_with_times_keep_the_latest() {
    let values = json!([
        [[1, ["2", "old"]], [2, ["2", "old"]], [3, ["2", "old"]], [4, ["2", "old"]]],
        [[1, ["3", "new"]], [2, ["2", "new"]], [3, null], [4, [null, "new"]]],
    ]);
    let of = "MAP<INT, ROW<t STRING, v STRING>>";
    assert_eq!(
        fold(of, "merge_map_with_keytime", &[("ts-field", "t")], values).unwrap(),
        json!([[1, ["3", "new"]], [2, ["2", "old"]], [4, ["2", "old"]]])
    );
}

#[test]
fn what_a_function_cannot_do_is_refused() {
    let refused = ErrorCode::InvalidArgument;
    assert_refused(fold("INT", "max", &[], json!([1, ["-U", 1]])), refused, "ignore-retract");
    assert_refused(fold("STRING", "sum", &[], json!(["a"])), refused, "needs a number");
    assert_refused(fold("BYTES", "rbm32", &[], json!(["junk", "junk"])), refused, "rbm32");
    assert_refused(fold("INT", "median", &[], json!([1])), ErrorCode::Unsupported, "median");
    let emptied = fold("INT NOT NULL", "last_value", &[], json!([1, ["-U", 1]]));
    assert_refused(emptied, refused, "NOT NULL");
}

#[test]
fn partition_columns_of_the_key_are_not_aggregated() {
    let options = [
        ("primary-key", "p,k"),
        ("partition", "p"),
        ("merge-engine", "aggregation"),
        ("fields.default-aggregate-function", "sum"),
    ];
    let table = TestTable::new("p INT, k INT, v INT", &options);
    table.write(json!([[7, 1, 1], [7, 1, 2]]));
    table.write(json!([[7, 1, 3]]));
    assert_eq!(table.rows(), json!([[7, 1, 6]]));
}

#[test]
fn partial_update_options_that_cannot_work_are_refused() {
    let group = ("fields.g.sequence-group", "a");
    let remove = ("partial-update.remove-record-on-delete", "true");
    for (options, naming) in [
        (&[("fields.a.aggregate-function", "sum")][..], "needs a sequence group"),
        (&[("fields.g.sequence-group", "k")], "primary key"),
        (&[("fields.g.sequence-group", "missing")], "missing"),
        (&[group, ("fields.h.sequence-group", "a")], "more than one"),
        (&[group, remove], "cannot both"),
        (&[("ignore-delete", "true"), remove], "cannot both"),
        (&[group, ("partial-update.remove-record-on-sequence-group", "a")], "orders no"),
    ] {
        let options =
            [&[("primary-key", "k"), ("merge-engine", "partial-update")], options].concat();
        let created = TestTable::try_new("k INT, a INT, g INT, h INT", &options);
        assert_refused(created, ErrorCode::InvalidArgument, naming);
    }
}
