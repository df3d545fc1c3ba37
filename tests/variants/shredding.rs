//! What a shredding writer stores.

use std::fs::File;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int32Array, RecordBatch, StructArray};
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value, json};

use super::{INFER, TestTable, path, schema_of_v};
use crate::catalog::SchemaChange;
use crate::error::ErrorCode;
use crate::table::WriteContext;
use crate::tests::support::blobs::files_ending;
use crate::types::variant::NO_NAMES;

/// The typed leaves of each file, without the word `typed_value`.
fn typed_leaves(table: &TestTable) -> Vec<String> {
    let leaves = |(path, _): (&String, _)| {
        let reader = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
        let columns = reader.metadata().file_metadata().schema_descr().columns().iter();
        let typed = columns.filter(|column| column.name() == "typed_value");
        let describe = typed.map(|it| format!("{}:{}", it.path().string(), it.physical_type()));
        describe.collect::<Vec<_>>().join(" ").replace(".typed_value", "")
    };
    let mut files: Vec<_> =
        files_ending(table.table.location(), ".parquet").iter().map(leaves).collect();
    files.sort();
    files
}

#[test]
fn inference_takes_the_common_fields_that_have_one_type() {
    let document = |k: i64| {
        let mut document = json!({"n": k, "d": if k == 3 { json!(0.25) } else { json!(k) }, "l": [], " ": 1,
            "mixed": if k == 5 { json!("x") } else { json!(k) }, "o": {"s": "t", "z": null}});
        match k {
            7 => document["rare"] = json!(true),
            8 => document["l"] = json!([1e300]),
            _ => {}
        }
        document
    };
    let values: Value = (0..20).map(document).collect();
    let usual = "v.d:INT64 v.l.list.element:DOUBLE v.n:INT64 v.o.s:BYTE_ARRAY";
    for (option, value, expected) in [
        ("inferenceMode", "adaptive", usual),
        ("minFieldCardinalityRatio", "0.05", &format!("{usual} v.rare:BOOLEAN")),
        ("maxInferBufferRow", "2", "v.d:INT64 v.mixed:INT64 v.n:INT64 v.o.s:BYTE_ARRAY"),
        ("maxSchemaDepth", "1", "v.d:INT64 v.n:INT64"),
        ("maxSchemaWidth", "4", "v.d:INT64"),
        ("maxSchemaWidth", "0", ""),
    ] {
        let table = TestTable::new(
            "k INT, v VARIANT",
            &[INFER, (&format!("variant.shredding.{option}"), value)],
        );
        table.write_values(values.clone());
        assert_eq!(typed_leaves(&table), [expected], "{option}");
        assert_eq!(table.found_by(path("v")), values, "{option}");
    }
}

#[test]
fn deep_values_are_shredded_as_deep_as_types_go() {
    let table = TestTable::new("k INT, v VARIANT", &[INFER]);
    let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
    let values = json!([{"deep": nested(60), "deepest_typed": nested(14)}]);
    table.write_values(values.clone());
    assert_eq!(
        typed_leaves(&table),
        [format!("v.deepest_typed{}:INT64", ".list.element".repeat(14))]
    );
    assert_eq!(table.rows()[0][1], values[0]);
}

#[test]
fn a_given_schema_follows_its_column_and_is_checked() {
    let schema = schema_of_v("ROW<a INT NOT NULL, s CHAR(1)>");
    let table =
        TestTable::new("k INT, v VARIANT", &[("parquet.variant.shreddingSchema", &schema), INFER]);
    let table = table.alter(&[SchemaChange::RenameColumn {
        field_names: vec!["v".into()],
        new_name: "w".into(),
    }]);
    let values = json!([{"s": "long", "b": 1}, {"a": 1_i64 << 40}, [], null]);
    table.write_values(values.clone());
    assert_eq!(typed_leaves(&table), ["w.a:INT32 w.s:BYTE_ARRAY"]);
    assert_eq!(table.found_by(path("w")), values);
    for (schema, cause) in [
        ("ROW<v INT>".to_owned(), "must be the JSON of a ROW"),
        (schema_of_v("MAP<STRING, INT>"), "not shredded as MAP"),
        (schema_of_v("INT").replace("\"v\"", "\"V\""), "names 'V', which is no column"),
        (schema_of_v("INT").replace("\"v\"", "\"k\""), "is no VARIANT"),
    ] {
        let error = TestTable::try_new("k INT, v VARIANT", &[("variant.shreddingSchema", &schema)])
            .err()
            .unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_malformed_value_is_the_callers_fault() {
    let table = TestTable::new("k INT, v VARIANT", &[INFER]);
    for (metadata, value) in
        [(NO_NAMES, &[2, 1, 0, 0, 1, 0][..]), (NO_NAMES, &[]), (&[1, 1, 0, 9], &[12, 1])]
    {
        let part = |bytes| Arc::new(BinaryArray::from_vec(vec![bytes])) as ArrayRef;
        let variant =
            StructArray::try_from(vec![("metadata", part(metadata)), ("value", part(value))]);
        let columns: [(_, ArrayRef); 2] =
            [("k", Arc::new(Int32Array::from(vec![1]))), ("v", Arc::new(variant.unwrap()))];
        let mut writer = WriteContext::new(table.table.clone()).new_write().unwrap();
        let written = writer.write(&RecordBatch::try_from_iter(columns).unwrap());
        let error = written.and_then(|()| writer.prepare_commit(i64::MAX)).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument);
        assert!(error.to_string().contains("column 'v': a VARIANT value is malformed"), "{error}");
    }
    assert!(typed_leaves(&table).is_empty());
}
