use std::sync::Arc;

use arrow_array::types::{Float32Type, Int32Type, Int64Type};
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::cast;
use arrow_schema::{DataType as Arrow, Field};

use super::convert::convert;
use crate::error::{ErrorCode, Result};
use crate::types::DataType;

fn to(kind: &str, array: impl Array + 'static) -> Result<ArrayRef> {
    let kind = kind.parse::<DataType>().unwrap().kind;
    let converted = convert(&(Arc::new(array) as ArrayRef), &kind)?;
    assert_eq!(*converted.data_type(), kind.to_arrow());
    converted.to_data().validate_full().unwrap();
    Ok(converted)
}

#[track_caller]
fn gives(kind: &str, array: impl Array + 'static, expected: &[&str]) {
    let converted = to(kind, array).unwrap();
    let options = arrow_cast::display::FormatOptions::new().with_null("null");
    let formatter = arrow_cast::display::ArrayFormatter::try_new(&converted, &options).unwrap();
    let shown: Vec<String> = (0..converted.len()).map(|i| formatter.value(i).to_string()).collect();
    assert_eq!(shown, expected);
}

#[track_caller]
fn refuses(kind: &str, array: impl Array + 'static, reason: &str) {
    let error = to(kind, array).unwrap_err();
    assert_eq!(error.code(), ErrorCode::InvalidArgument, "{error}");
    assert!(error.to_string().contains(reason), "{error}");
}

fn decimals(values: &[i128], precision: u8, scale: i8) -> Decimal128Array {
    Decimal128Array::from(values.to_vec()).with_precision_and_scale(precision, scale).unwrap()
}

#[test]
fn every_encoding_of_strings_and_bytes_is_taken() {
    let values = [Some("skipped"), Some("a string too long for a view"), None, Some("é")];
    let plain = StringArray::from(values.to_vec());
    let dictionary = |of: Arrow| Arrow::Dictionary(Box::new(Arrow::UInt8), Box::new(of));
    for encoding in [Arrow::LargeUtf8, Arrow::Utf8View, dictionary(Arrow::LargeUtf8)] {
        let encoded = cast(&plain, &encoding).unwrap().slice(1, 3);
        gives("VARCHAR(50)", encoded, &["a string too long for a view", "null", "é"]);
    }
    let runs: RunArray<Int32Type> = ["a", "a", "b", "b"].into_iter().collect();
    gives("STRING", runs.slice(1, 2), &["a", "b"]);
    gives("BYTES", BinaryViewArray::from_iter_values([b"\x01"]), &["01"]);
    gives("BYTES", FixedSizeBinaryArray::try_from_iter([[1, 2]].into_iter()).unwrap(), &["0102"]);
    gives("STRING", NullArray::new(1), &["null"]);
    refuses("STRING", BinaryArray::from_iter_values([b"a"]), "Binary does not convert to STRING");
    refuses("INT", plain, "Utf8 does not convert to INT; expected Int32");
}

#[test]
fn numbers_convert_only_without_loss() {
    gives("TINYINT", UInt64Array::from(vec![Some(127), None]), &["127", "null"]);
    refuses("TINYINT", Int64Array::from(vec![128]), "128");
    gives("DOUBLE", Float32Array::from(vec![1.5]), &["1.5"]);
    refuses("FLOAT", Float64Array::from(vec![1.5]), "does not convert");
    refuses("DOUBLE", Int64Array::from(vec![1]), "does not convert");
    gives("DECIMAL(5, 2)", decimals(&[-15], 38, 1), &["-1.50"]);
    gives("DECIMAL(5, 2)", decimals(&[1500], 10, 3), &["1.50"]);
    refuses("DECIMAL(5, 2)", decimals(&[1505], 10, 3), "digits that DECIMAL(5, 2) cannot hold");
    refuses("DECIMAL(5, 2)", decimals(&[100_000], 10, 2), "too large");
    refuses("DECIMAL(5, 2)", decimals(&[100_000], 5, 2), "too large");
}

#[test]
fn times_change_their_unit_only_without_loss() {
    let hidden = Some(NullBuffer::from(vec![true, false]));
    let nanos = TimestampNanosecondArray::new(vec![-1_000_000, 1].into(), hidden);
    gives("TIMESTAMP(3)", nanos, &["1969-12-31T23:59:59.999", "null"]);
    gives("TIMESTAMP(9)", TimestampSecondArray::from(vec![1]), &["1970-01-01T00:00:01"]);
    refuses("TIMESTAMP(3)", TimestampMicrosecondArray::from(vec![1]), "cannot hold");
    refuses("TIMESTAMP(9)", TimestampSecondArray::from(vec![1 << 40]), "outside the range");
    gives("TIME(3)", Time64MicrosecondArray::from(vec![5000]), &["00:00:00.005"]);
    gives("TIME(0)", Time32SecondArray::from(vec![61]), &["00:01:01"]);
    gives("DATE", Date64Array::from(vec![-86_400_000]), &["1969-12-31"]);
    refuses("DATE", Date64Array::from(vec![1]), "cannot hold");
}

#[test]
fn an_instant_is_not_a_local_time() {
    let local = TimestampSecondArray::from(vec![7]);
    let instant = local.clone().with_timezone("Asia/Shanghai");
    let stored = to("TIMESTAMP(3) WITH LOCAL TIME ZONE", instant.clone()).unwrap();
    assert_eq!(*crate::types::native_values::<i64>(&stored), [7000]);
    refuses("TIMESTAMP(3)", instant, "does not convert");
    refuses("TIMESTAMP(3) WITH LOCAL TIME ZONE", local, "does not convert");
}

#[test]
fn every_encoding_of_lists_is_taken() {
    let values = [Some(vec![Some(9)]), Some(vec![Some(1), None]), None, Some(vec![])];
    let plain = ListArray::from_iter_primitive::<Int64Type, _, _>(values);
    let item = Arc::new(Field::new("item", Arrow::Int64, true));
    for encoding in [Arrow::List, Arrow::LargeList, Arrow::ListView, Arrow::LargeListView] {
        let encoded = cast(&plain, &encoding(item.clone())).unwrap().slice(1, 3);
        gives("ARRAY<INT>", encoded, &["[1, null]", "null", "[]"]);
    }
    let pairs = [Some(vec![Some(0.0); 2]), Some(vec![Some(1.0), Some(2.0)]), None];
    let pairs = FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(pairs, 2).slice(1, 2);
    gives("ARRAY<DOUBLE>", pairs.clone(), &["[1.0, 2.0]", "null"]);
    gives("VECTOR<FLOAT, 2>", pairs.clone(), &["[1.0, 2.0]", "null"]);
    assert_eq!(to("VECTOR<FLOAT, 3>", pairs).unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn only_visible_values_must_fit() {
    let numbers: ArrayRef = Arc::new(Int64Array::from(vec![None, Some(1 << 40), Some(3)]));
    let item = Arc::new(Field::new("n", Arrow::Int64, true));
    let list = |valid: [bool; 2]| {
        let offsets = OffsetBuffer::from_lengths([2, 1]);
        ListArray::new(item.clone(), offsets, numbers.clone(), Some(valid.to_vec().into()))
    };
    gives("ARRAY<INT NOT NULL>", list([false, true]), &["null", "[3]"]);
    refuses("ARRAY<BIGINT NOT NULL>", list([true, true]), "element: null where the type is BIGINT");
    let row = |valid: [bool; 3]| {
        StructArray::new(
            vec![item.clone()].into(),
            vec![numbers.clone()],
            Some(valid.to_vec().into()),
        )
    };
    gives("ROW<n INT NOT NULL>", row([false, false, true]), &["null", "null", "{n: 3}"]);
    refuses("ROW<n BIGINT NOT NULL>", row([true, false, true]), "field 'n': null where");
}

#[test]
fn nested_fields_are_matched_by_name() {
    let row = StructArray::try_from(vec![
        ("b", Arc::new(LargeStringArray::from(vec!["x"])) as ArrayRef),
        ("a", Arc::new(Int8Array::from(vec![1]))),
    ])
    .unwrap();
    gives("ROW<a INT, b STRING>", row.clone(), &["{a: 1, b: x}"]);
    refuses("ROW<a INT>", row.clone(), r#"the fields are ["b", "a"]; expected ["a"]"#);
    refuses("ROW<a INT, c STRING>", row, "expected");

    let values = Int64Array::from(vec![Some(1), Some(2), None]);
    let maps =
        MapArray::new_from_strings(["k", "l", "m"].into_iter(), &values, &[0, 1, 3]).unwrap();
    gives("MAP<STRING, INT>", maps.slice(1, 1), &["{l: 2, m: null}"]);
    gives("MULTISET<STRING>", maps.slice(0, 1), &["{k: 1}"]);
    refuses("MULTISET<STRING>", maps, "value: null where");
}
