//! Input that nests as deeply as is allowed, and deeper.

use serde_json::{Value, json};

use super::trial::{compact, scan};
use super::{STACK_BYTES, confined, load_afresh, run_case, run_case_on};
use crate::catalog::TableDefinition;
use crate::error::{ErrorCode, Result};
use crate::format::avro::Schema;
use crate::meta::{Snapshot, TableSchema};
use crate::predicate::{Filter, Literal, Operator};
use crate::tests::support::table::TestTable;
use crate::types::{DataField, MAX_TYPE_DEPTH};

/// Unoptimized frames are several times larger. `test_stack.py` holds a release build to the limit.
const UNOPTIMIZED_STACK_BYTES: usize = 4 * STACK_BYTES;

/// How a type starts, and a value of it around another.
type Shape = (&'static str, fn(Value) -> Value);

const SHAPES: [Shape; 3] = [
    ("ARRAY<", |inner| json!([inner])),
    ("ROW<f ", |inner| json!([inner])),
    ("MAP<INT, ", |inner| json!([[1, inner]])),
];

/// Writes twice, merges, compacts and reads.
fn round_trip(format: &str, (start, wrap): Shape, depth: usize) -> Result<()> {
    let column = format!("{}INT{}", start.repeat(depth), ">".repeat(depth));
    let options = [("file.format", format), ("primary-key", "k"), ("bucket", "1")];
    let mut table = TestTable::try_new("k INT", &options)?.altered(|schema| {
        schema.fields.push(DataField::new(100, "v", column.parse().unwrap()));
        schema.highest_field_id = 100;
    });
    let rows = json!([[1, (0..depth).fold(json!(7), |inner, _| wrap(inner))]]);
    let batch = table.batch(&rows);
    run_case_on(UNOPTIMIZED_STACK_BYTES, &format!("{format} {start} {depth}"), || {
        table.table = load_afresh(&table)?;
        table.write_batch(&batch)?;
        table.write_batch(&batch)?;
        scan(&table, None)?;
        compact(&table)
    })?;
    assert_eq!(table.rows(), rows);
    Ok(())
}

#[test]
fn the_deepest_types_fit_the_stack() {
    confined("depths::the_deepest_types_fit_the_stack", || {
        for shape in SHAPES {
            #[cfg(feature = "orc")]
            round_trip("orc", shape, MAX_TYPE_DEPTH).unwrap();
            round_trip("avro", shape, 24).unwrap();
            round_trip("parquet", shape, MAX_TYPE_DEPTH).unwrap();
        }
        let unreadable = round_trip("avro", SHAPES[1], MAX_TYPE_DEPTH).unwrap_err();
        assert_eq!(unreadable.code(), ErrorCode::Unsupported, "{unreadable}");
    });
}

#[test]
fn the_deepest_filter_fits_the_stack() {
    confined("depths::the_deepest_filter_fits_the_stack", || {
        let mut table = TestTable::new("k INT", &[("file-index.bitmap.columns", "k")]);
        table.write(json!([[1], [2]]));
        table.table = load_afresh(&table).unwrap();
        let leaf = |operator, k| Filter::leaf(operator, vec!["k".into()], vec![Literal::Int(k)]);
        let around = |inner, level: i64| match level % 2 {
            0 => Filter::and(vec![leaf(Operator::NotEqual, -level)?, inner]),
            _ => Filter::or(vec![leaf(Operator::Equal, -level)?, inner]),
        };
        let deepest = (1..64).try_fold(leaf(Operator::Equal, 2).unwrap(), around).unwrap();
        assert!(around(deepest.clone(), 64).is_err());
        assert_eq!(run_case("filter", || table.select(Some(deepest))).unwrap(), json!([[2]]));
    });
}

#[test]
fn endless_json_and_avro_schemas_are_refused() {
    confined("depths::endless_json_and_avro_schemas_are_refused", || {
        let nested = format!(r#"{{"fields": [{{"x": {}"#, r#"{"x": "#.repeat(100_000));
        let field = |name: &str, of: Value| json!({"name": name, "type": of});
        let record =
            |name: &str, fields: Value| json!({"type": "record", "name": name, "fields": fields});
        let recursive = record("r", json!([field("f", json!("r"))]));
        let first = record("r0", json!([field(&"long".repeat(10_000), json!("int"))]));
        let doubling = (1..30).fold(first, |inner, level| {
            let again = json!(format!("r{}", level - 1));
            record(&format!("r{level}"), json!([field("a", inner), field("b", again)]))
        });
        run_case_on(UNOPTIMIZED_STACK_BYTES, "JSON", || {
            assert!(Snapshot::from_json(nested.as_bytes()).is_err());
            assert!(TableSchema::from_json(nested.as_bytes()).is_err());
            assert!(TableDefinition::from_json(&nested).is_err());
        });
        for schema in [nested, recursive.to_string(), doubling.to_string()] {
            let error =
                run_case_on(UNOPTIMIZED_STACK_BYTES, "Avro", || Schema::parse(schema.as_bytes()))
                    .unwrap_err();
            assert_eq!(error.code(), ErrorCode::Corrupt);
        }
    });
}
