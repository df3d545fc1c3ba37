use arrow_array::cast::AsArray;

use super::*;
use crate::error::ErrorCode;
use crate::types::DataType;

fn kind(sql: &str) -> TypeKind {
    sql.parse::<DataType>().unwrap().kind
}

/// Reads the text as the first type, casts it to the second, and prints it. A null comes before
/// the value, and a sliced-off row before that.
fn through(value: &str, from: &str, to: &str) -> Result<String> {
    let (from, to) = (kind(from), kind(to));
    let texts: ArrayRef = Arc::new(StringArray::from(vec![Some(value), None, Some(value)]));
    let result = cast(&cast(&texts, &TypeKind::STRING, &from)?.slice(1, 2), &from, &to)?;
    assert_eq!(*result.data_type(), to.to_arrow());
    let printed = cast(&result, &to, &TypeKind::STRING)?;
    assert!(printed.is_null(0));
    Ok(printed.as_string::<i32>().iter().next_back().flatten().unwrap_or("NULL").to_owned())
}

fn check(cases: &[(&str, &str, &str, &str)]) {
    for (value, from, to, expected) in cases {
        assert_eq!(through(value, from, to).unwrap(), *expected, "{value}: {from} to {to}");
    }
}

#[test]
fn numbers_wrap_saturate_and_round_as_in_java() {
    check(&[
        ("383", "INT", "TINYINT", "127"),
        ("4294967297", "BIGINT", "INT", "1"),
        ("1e20", "DOUBLE", "INT", "2147483647"),
        ("1e20", "DOUBLE", "SMALLINT", "-1"),
        ("NaN", "FLOAT", "BIGINT", "0"),
        ("-2.9", "DOUBLE", "INT", "-2"),
        ("0.1", "FLOAT", "DOUBLE", "0.10000000149011612"),
        ("123456789", "INT", "FLOAT", "1.23456792E8"),
        ("1.005", "DOUBLE", "DECIMAL(5, 2)", "1.01"),
        ("-1.255", "DECIMAL(5, 3)", "DECIMAL(3, 2)", "-1.26"),
        ("9.995", "DECIMAL(5, 3)", "DECIMAL(3, 2)", "NULL"),
        ("1000", "INT", "DECIMAL(5, 2)", "NULL"),
        ("9223372036854775807", "BIGINT", "DECIMAL(38, 30)", "NULL"),
        ("-257.9", "DECIMAL(5, 1)", "TINYINT", "-1"),
        ("18446744073709551617", "DECIMAL(30, 1)", "BIGINT", "1"),
        ("0.1", "DECIMAL(38, 30)", "DOUBLE", "0.1"),
        ("true", "BOOLEAN", "DECIMAL(3, 1)", "1.0"),
        ("-2", "SMALLINT", "BOOLEAN", "true"),
    ]);
}

#[test]
fn strings_are_parsed_cut_and_padded_as_in_java() {
    check(&[
        ("héllo", "STRING", "VARCHAR(2)", "hé"),
        ("é", "STRING", "CHAR(3)", "é  "),
        ("12345", "INT", "VARCHAR(3)", "123"),
        ("ab", "STRING", "BINARY(3)", "ab\0"),
        ("abc", "BYTES", "VARBINARY(2)", "ab"),
        ("abc", "BYTES", "CHAR(1)", "abc"),
        ("+12.9", "STRING", "INT", "12"),
        ("YES", "STRING", "BOOLEAN", "true"),
        (" 1.5e3f ", "STRING", "FLOAT", "1500.0"),
        ("-5E-3", "STRING", "DECIMAL(3, 2)", "-0.01"),
        ("1e999999999", "STRING", "DECIMAL(3, 2)", "NULL"),
        ("2024-2-3 10:00", "STRING", "DATE", "2024-02-03"),
        ("19756", "STRING", "DATE", "2024-02-03"),
        ("1:2:3.0456", "STRING", "TIME(3)", "01:02:03.046"),
        ("2024-02-31T4:5", "STRING", "TIMESTAMP(2)", "2024-02-29 04:05:00.00"),
        ("-1", "STRING", "TIMESTAMP(6)", "1969-12-31 23:59:59.999999"),
    ]);
    for (value, to) in [
        ("128", "TINYINT"),
        (" 1", "INT"),
        ("inf", "DOUBLE"),
        ("", "DECIMAL(3, 1)"),
        ("2023-02-29", "DATE"),
        ("2024-01-01 10:00", "TIMESTAMP(3)"),
        ("maybe", "BOOLEAN"),
        ("{1, 2}", "ROW<a INT>"),
        ("{null -> 1}", "MAP<INT, INT>"),
    ] {
        let error = through(value, "STRING", to).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument, "{value} as {to}: {error}");
    }
}

#[test]
fn times_are_truncated_as_in_java() {
    let late = "1969-12-31 23:59:58.987654321";
    check(&[
        (late, "TIMESTAMP(9)", "TIMESTAMP(5)", "1969-12-31 23:59:58.98765"),
        (late, "TIMESTAMP(9)", "TIMESTAMP(3)", "1969-12-31 23:59:58.987"),
        (late, "TIMESTAMP(9)", "TIMESTAMP(0)", "1969-12-31 23:59:59"),
        (late, "TIMESTAMP(9)", "DATE", "1969-12-31"),
        (late, "TIMESTAMP(9)", "TIME(3)", "23:59:58.987"),
        (late, "TIMESTAMP(9)", "BIGINT", "-1"),
        (late, "TIMESTAMP(3)", "TIMESTAMP(6) WITH LOCAL TIME ZONE", "1969-12-31 23:59:58.987000"),
        ("86401", "INT", "TIMESTAMP(0)", "1970-01-02 00:00:01"),
        ("2024-02-03", "DATE", "TIMESTAMP(3)", "2024-02-03 00:00:00.000"),
        ("10:00:00.5", "TIME(3)", "TIMESTAMP(3)", "1970-01-01 10:00:00.500"),
    ]);
    let error = through("9999-01-01", "DATE", "TIMESTAMP(9)").unwrap_err();
    assert!(error.to_string().contains("read.timestamp-unit"), "{error}");
}

#[test]
fn nested_values_go_to_text_and_back() {
    check(&[
        ("[1,null, 3]", "ARRAY<INT>", "VARCHAR(1)", "[1, null, 3]"),
        ("array([1], [], null)", "ARRAY<ARRAY<DOUBLE>>", "STRING", "[[1.0], [], null]"),
        ("MAP(a, 1, \"b,\", 2, a, 3)", "MAP<STRING, INT>", "STRING", "{b, -> 2, a -> 3}"),
        ("{1 -> {2 -> null}}", "MAP<INT, MAP<INT, INT>>", "STRING", "{1 -> {2 -> null}}"),
        ("STRUCT(1, [x, y])", "ROW<a INT, b ARRAY<STRING>>", "STRING", "{1, [x, y]}"),
        ("{}", "ROW<a INT, b DATE>", "STRING", "{null, null}"),
    ]);
}

#[test]
fn casts_that_java_lacks_are_unsupported() {
    for (from, to) in [
        ("DOUBLE", "BOOLEAN"),
        ("DATE", "INT"),
        ("DATE", "VARCHAR(10)"),
        ("SMALLINT", "TIMESTAMP(3)"),
        ("INT", "BYTES"),
        ("ARRAY<VARIANT>", "STRING"),
    ] {
        assert_eq!(Cast::new(&kind(from), &kind(to)).unwrap_err().code(), ErrorCode::Unsupported);
    }
}

#[test]
fn a_default_value_may_be_quoted() {
    let field = |text: &str| DataField {
        default_value: Some(text.to_owned()),
        ..DataField::new(0, "day", TypeKind::Date.nullable())
    };
    let value = default_value(&field("'1970-01-03'")).unwrap().unwrap();
    assert_eq!(value.as_primitive::<arrow_array::types::Date32Type>().values(), &[2]);
    assert!(default_value(&field("today")).unwrap_err().to_string().contains("column 'day'"));
}
