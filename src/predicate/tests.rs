use std::sync::Arc;

use arrow_array::types::Int8Type;
use arrow_array::*;
use arrow_cast::cast;
use arrow_schema::{DataType as Arrow, Field, TimeUnit};

use super::Operator::*;
use super::*;
use crate::error::{ErrorCode, Result};
use crate::tests::support::random_filters::{self, Samples};
use crate::types::cast::Cast;
use crate::types::{DataField, DataType, Datum, TypeKind, array_of};

fn field(sql: &str) -> DataField {
    DataField::new(0, "c", sql.parse::<DataType>().unwrap())
}

fn leaf(operator: Operator, literals: &[Literal]) -> Filter {
    Filter::leaf(operator, vec!["c".into()], literals.to_vec()).unwrap()
}

fn text(value: &str) -> Literal {
    Literal::Bytes(value.into())
}

fn selected(predicate: &Predicate, column: &ArrayRef) -> Vec<usize> {
    predicate.evaluate(column.len(), &|_| column).unwrap().set_indices().collect()
}

/// The rows that pass, of values given as text.
fn rows(sql: &str, values: &[&str], filter: Filter) -> Result<Vec<usize>> {
    let field = field(sql);
    let texts = values.iter().map(|value| Some(value).filter(|value| **value != "null"));
    let texts: ArrayRef = Arc::new(texts.collect::<StringArray>());
    let column = Cast::new(&TypeKind::STRING, field.kind())?.apply(&texts)?;
    Ok(selected(&filter.bind(&[field], true)?, &column))
}

#[test]
fn nulls_follow_sql() {
    let rows = |filter| rows("INT", &["1", "null", "2"], filter).unwrap();
    let (one, null) = (Literal::Int(1), Literal::Null);
    let both = [one.clone(), null.clone()];
    assert_eq!(rows(leaf(Equal, &both[..1]).negate()), [2]);
    assert_eq!(rows(leaf(In, &both)), [0]);
    assert_eq!(rows(leaf(NotIn, &both).negate()), [0]);
    assert_eq!(rows(leaf(IsNotNull, &[]).negate()), [1]);
    assert_eq!(rows(leaf(NotIn, &[])), [0, 2]);
    for never in [leaf(NotIn, &both), leaf(Less, &both[1..]).negate(), leaf(In, &[])] {
        assert!(rows(never).is_empty());
    }
    // NOT (UNKNOWN AND FALSE) is TRUE.
    let and = Filter::and(vec![leaf(Equal, &[null]), leaf(Equal, &[one])]).unwrap();
    assert_eq!(rows(and.negate()), [2]);
}

#[test]
fn floats_are_ordered_as_in_java() {
    let values = [f64::NEG_INFINITY, -0.0, 0.0, f64::INFINITY, f64::NAN, -f64::NAN];
    for sql in ["FLOAT", "DOUBLE"] {
        let column = array_of(field(sql).kind(), &values.map(Datum::Float)).unwrap();
        let rows = |operator, value| {
            let filter = leaf(operator, &[Literal::Float(value)]);
            selected(&filter.bind(&[field(sql)], true).unwrap(), &column)
        };
        assert_eq!(rows(Less, 0.0), [0, 1]);
        assert_eq!(rows(Equal, -0.0), [1]);
        assert_eq!(rows(Greater, f64::INFINITY), [4, 5]);
        assert_eq!(rows(Equal, -f64::NAN), [4, 5]);
    }
}

#[test]
fn literals_are_never_rounded() {
    let decimal = |unscaled, scale| Literal::Decimal { unscaled, scale };
    let bytes = ["-128", "1", "2", "127", "null"];
    let times = ["1969-12-31 23:59:59.999", "1970-01-01", "1970-01-01 00:00:00.001"];
    let cases: [(_, &[_], _, _, &[_]); 14] = [
        ("TINYINT", &bytes, Less, Literal::Float(1.5), &[0, 1]),
        ("TINYINT", &bytes, GreaterOrEqual, decimal(15, 1), &[2, 3]),
        ("TINYINT", &bytes, Equal, Literal::Int(257), &[]),
        ("TINYINT", &bytes, NotEqual, decimal(15, 1), &[0, 1, 2, 3]),
        ("TINYINT", &bytes, Less, decimal(1, -100), &[0, 1, 2, 3]),
        ("TINYINT", &bytes, Greater, decimal(-1285, 1), &[0, 1, 2, 3]),
        ("TINYINT", &bytes, Greater, decimal(-1, 100), &[1, 2, 3]),
        ("DECIMAL(38, 30)", &bytes, Less, Literal::Int(i64::MAX), &[0, 1, 2, 3]),
        ("DECIMAL(5, 2)", &bytes, Equal, decimal(2000, 3), &[2]),
        ("DOUBLE", &bytes, Greater, decimal(150, 2), &[2, 3]),
        ("TIMESTAMP(3)", &times, Less, Literal::Timestamp(1), &[0, 1]),
        ("TIMESTAMP(3)", &times, Greater, Literal::Timestamp(-1), &[1, 2]),
        ("TIMESTAMP(9)", &times, Less, Literal::Timestamp(1 << 70), &[0, 1, 2]),
        ("TIME(3)", &["0", "1"], LessOrEqual, Literal::Time(999_999), &[0]),
    ];
    for (sql, values, operator, literal, expected) in cases {
        let found = rows(sql, values, leaf(operator, std::slice::from_ref(&literal))).unwrap();
        assert_eq!(found, expected, "{sql} {operator:?} {literal:?}");
    }
    for (sql, literal) in [
        ("FLOAT", Literal::Float(0.1)),
        ("DOUBLE", Literal::Int((1 << 53) + 1)),
        ("DOUBLE", decimal(1, 1)),
        ("DECIMAL(5, 2)", Literal::Float(0.1)),
        ("INT", Literal::Float(f64::NAN)),
        ("INT", text("1")),
        ("DATE", Literal::Int(1)),
    ] {
        let error = rows(sql, &[], leaf(Equal, &[literal])).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidArgument, "{sql}");
        assert!(error.to_string().contains("filter on 'c'"), "{error}");
    }
}

#[test]
fn literals_come_from_any_arrow_encoding() {
    let numbers = Int32Array::from(vec![Some(7), None]);
    let strings = StringArray::from(vec![Some("é"), None]);
    let dictionary = Arrow::Dictionary(Box::new(Arrow::Int8), Box::new(Arrow::Utf8));
    let run_ends = Arrow::RunEndEncoded(
        Arc::new(Field::new("run_ends", Arrow::Int32, false)),
        Arc::new(Field::new("values", Arrow::Int32, true)),
    );
    let longs = cast(&numbers, &Arrow::Int64).unwrap();
    let cases: [(&dyn Array, Arrow, Literal); 14] = [
        (&numbers, Arrow::UInt8, Literal::Int(7)),
        (&numbers, Arrow::UInt64, Literal::Decimal { unscaled: 7, scale: 0 }),
        (&numbers, Arrow::Float32, Literal::Float(7.0)),
        (&numbers, Arrow::Decimal32(5, 2), Literal::Decimal { unscaled: 700, scale: 2 }),
        (&numbers, Arrow::Decimal256(50, 1), Literal::Decimal { unscaled: 70, scale: 1 }),
        (&numbers, Arrow::Date32, Literal::Date(7)),
        (&numbers, Arrow::Time32(TimeUnit::Second), Literal::Time(7_000_000_000)),
        (&numbers, run_ends, Literal::Int(7)),
        (&longs, Arrow::Time64(TimeUnit::Microsecond), Literal::Time(7000)),
        (&longs, Arrow::Date64, Literal::Timestamp(7_000_000)),
        (&longs, Arrow::Timestamp(TimeUnit::Second, None), Literal::Timestamp(7_000_000_000)),
        (&strings, Arrow::Utf8View, text("é")),
        (&strings, Arrow::BinaryView, text("é")),
        (&strings, dictionary, text("é")),
    ];
    for (array, encoding, expected) in cases {
        let literals = Literal::from_array(&cast(array, &encoding).unwrap()).unwrap();
        assert_eq!(literals, [expected, Literal::Null], "{encoding}");
    }
    let zoned = TimestampMillisecondArray::from(vec![1]).with_timezone("Asia/Shanghai");
    assert_eq!(Literal::from_array(&zoned).unwrap(), [Literal::Timestamp(1_000_000)]);
    let list = ListArray::from_iter_primitive::<Int8Type, _, _>([Some([Some(1)])]);
    assert_eq!(Literal::from_array(&list).unwrap_err().code(), ErrorCode::Unsupported);
}

#[test]
fn like_agrees_with_backtracking() {
    fn model(pattern: &[char], text: &[char]) -> bool {
        match (pattern, text) {
            (['%', rest @ ..], _) => (0..=text.len()).any(|skip| model(rest, &text[skip..])),
            ([wanted, rest @ ..], [found, tail @ ..]) => {
                (*wanted == '_' && *found != '\n' || wanted == found) && model(rest, tail)
            }
            _ => pattern.is_empty() && text.is_empty(),
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = |letters: &[char]| -> Vec<char> {
        (0..random.usize(..7)).map(|_| *random.choice(letters).unwrap()).collect()
    };
    for _ in 0..20_000 {
        let (wanted, found) =
            (word(&['a', 'é', '😀', '%', '%', '_']), word(&['a', 'é', '😀', '\n']));
        let compiled = pattern::Pattern::like(String::from_iter(&wanted).as_bytes()).unwrap();
        let matches = compiled.matches(String::from_iter(&found).as_bytes());
        assert_eq!(matches, model(&wanted, &found), "{wanted:?} {found:?}");
    }
}

#[test]
fn only_the_percent_sign_matches_a_line_break() {
    for line_break in ["\n", "\r", "\u{85}", "\u{2028}", "\u{2029}"] {
        let matches = |like: &str| {
            let text = format!("a{line_break}b");
            pattern::Pattern::like(like.as_bytes()).unwrap().matches(text.as_bytes())
        };
        assert_eq!(["a_b", "%_b", "%a_%", "_%_"].map(matches), [false, false, false, true]);
    }
}

#[test]
fn only_like_has_wildcards() {
    let values = ["5%", "50", r"a\_", "", "null"];
    let rows = |operator, pattern| rows("STRING", &values, leaf(operator, &[text(pattern)]));
    assert_eq!(rows(Like, r"_\%").unwrap(), [0]);
    assert_eq!(rows(Like, r"%\\\_").unwrap(), [2]);
    assert_eq!(rows(StartsWith, "5%").unwrap(), [0]);
    assert_eq!(rows(EndsWith, "_").unwrap(), [2]);
    assert_eq!(rows(Contains, "").unwrap(), [0, 1, 2, 3]);
    assert_eq!(rows(Like, r"\a").unwrap_err().code(), ErrorCode::InvalidArgument);
}

#[test]
fn a_nested_field_is_null_where_its_row_is() {
    let inner = vec![DataField::new(1, "a.b", TypeKind::Int.nullable())];
    let fields = [DataField::new(0, "Row", TypeKind::Row(inner).nullable())];
    let Arrow::Struct(children) = fields[0].kind().to_arrow() else { panic!() };
    let values: ArrayRef = Arc::new(Int32Array::from(vec![Some(1), Some(1), None]));
    let nulls = Some(vec![true, false, true].into());
    let column: ArrayRef = Arc::new(StructArray::new(children, vec![values], nulls));
    let filter = |operator, literals| {
        Filter::leaf(operator, vec!["ROW".into(), "A.B".into()], literals).unwrap()
    };
    let rows = |filter: Filter| selected(&filter.bind(&fields, false).unwrap(), &column);
    assert_eq!(rows(filter(Equal, vec![Literal::Int(1)])), [0]);
    assert_eq!(rows(filter(IsNull, vec![])), [1, 2]);
    let error = filter(IsNull, vec![]).bind(&fields, true).unwrap_err();
    assert!(error.to_string().contains("no column 'ROW'"), "{error}");
}

#[test]
fn names_that_differ_only_in_case_are_ambiguous() {
    let fields = [field("INT"), DataField::new(1, "C", TypeKind::Int.nullable())];
    assert_eq!(leaf(IsNull, &[]).bind(&fields, true).unwrap().field_ids(), [0]);
    let error = leaf(IsNull, &[]).bind(&fields, false).unwrap_err();
    assert!(error.to_string().contains("ambiguous"), "{error}");
}

#[test]
fn depth_and_size_are_limited_but_chains_are_flat() {
    let one = |value| leaf(Equal, &[Literal::Int(value)]);
    let chain = (1..500).fold(one(0), |chain, value| Filter::or(vec![chain, one(value)]).unwrap());
    assert_eq!(rows("INT", &["499", "500"], chain).unwrap(), [0]);

    let nest = |levels| (1..levels).try_fold(one(0), |f, _| Filter::or(vec![f.negate(), one(1)]));
    let deepest = nest(64).unwrap();
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    let found = small_stack.spawn(|| rows("INT", &["0", "1", "2"], deepest).unwrap());
    assert_eq!(found.unwrap().join().unwrap(), [1, 2]);
    assert!(nest(65).unwrap_err().to_string().contains("64 levels"));

    let doubled = (0..20).try_fold(one(0), |f, _| Filter::and(vec![f.clone(), f]));
    assert!(doubled.unwrap_err().to_string().contains("comparisons"));
}

#[test]
fn long_lists_filter_and_prune() {
    let evens: Vec<_> = (0..100_000).rev().map(|half| Literal::Int(2 * half)).collect();
    let predicate = leaf(In, &evens).bind(&[field("BIGINT")], true).unwrap();
    let column: ArrayRef = Arc::new(Int64Array::from_iter_values(199_995..200_003));
    assert_eq!(selected(&predicate, &column), [1, 3]);
    let between = |min, max| {
        let (min, max) = (Some(Datum::Int(min)), Some(Datum::Int(max)));
        predicate.may_match(&|_| ColumnStats {
            min: min.clone(),
            max: max.clone(),
            ..ColumnStats::unknown(9)
        })
    };
    assert!(between(7, 8) && !between(7, 7) && !between(-9, -1) && !between(199_999, 200_005));
}

#[test]
fn missing_statistics_keep_the_rows() {
    let may_match =
        |sql, filter: Filter, min: Option<Datum<'static>>, max: Option<Datum<'static>>| {
            let stats = ColumnStats { min, max, null_count: None, row_count: 3 };
            filter.bind(&[field(sql)], true).unwrap().may_match(&|_| stats.clone())
        };
    let (five, nine) = ([Literal::Int(5)], || Some(Datum::Int(9)));
    assert!(may_match("INT", leaf(Equal, &five), None, Some(Datum::Null)));
    assert!(may_match("INT", leaf(Less, &five), None, nine()));
    assert!(may_match("INT", leaf(IsNull, &[]), nine(), nine()));
    assert!(!may_match("INT", leaf(Less, &five), nine(), None));
    // Bounds may leave out NaN, and the sign of zero.
    let zero = || Some(Datum::Float(0.0));
    assert!(may_match("DOUBLE", leaf(Greater, &five), zero(), zero()));
    assert!(may_match("DOUBLE", leaf(Less, &[Literal::Float(0.0)]), zero(), zero()));
    assert!(!may_match("DOUBLE", leaf(Equal, &five), zero(), zero()));
    let between = Filter::and(vec![leaf(Greater, &five), leaf(Less, &[Literal::Int(9)])]);
    assert!(!may_match("DOUBLE", between.unwrap(), zero(), zero()));
    // Stored timestamps reach further than nanoseconds in 64 bits.
    let far = || Some(Datum::Timestamp(1 << 67));
    assert!(may_match("TIMESTAMP(9)", leaf(Greater, &[Literal::Timestamp(1 << 66)]), far(), far()));
}

#[test]
fn equal_values_meet_and_join() {
    let among =
        |values: &[i64]| leaf(In, &values.iter().map(|v| Literal::Int(*v)).collect::<Vec<_>>());
    let values = |filter: Result<Filter>| {
        filter.unwrap().bind(&[field("INT")], true).unwrap().equal_values(0)
    };
    let less = leaf(Less, &[Literal::Int(9)]);
    let common = Filter::and(vec![among(&[1, 2]), less.clone(), among(&[2, 3])]);
    assert_eq!(values(common), Some(vec![Datum::Int(2)]));
    let either = Filter::or(vec![among(&[1]), leaf(IsNull, &[])]);
    assert_eq!(values(either), Some(vec![Datum::Null, Datum::Int(1)]));
    assert_eq!(values(Filter::or(vec![among(&[1]), less])), None);
    assert_eq!(values(Ok(among(&[1]).negate())), None);
}

#[test]
fn columns_rows_and_statistics_agree_with_a_three_valued_model() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut pruned = 0;
    for samples in random_filters::samples() {
        let fields = [DataField::new(0, "c", samples.kind.clone().nullable())];
        for round in 0..150 {
            let values = samples.draw(&mut random, if round % 10 == 0 { 150 } else { 4 });
            let column = array_of(&samples.kind, &values).unwrap().slice(1, values.len() - 1);
            let values = &values[1..];
            let model = random_filters::model(&mut random, &[("c", &samples)], 2);
            let predicate = model.filter().bind(&fields, true).unwrap();
            let passing = |test: &dyn Fn(&Datum<'_>) -> bool| -> Vec<usize> {
                (0..values.len()).filter(|row| test(&values[*row])).collect()
            };
            let expected = passing(&|value| model.truth(std::slice::from_ref(value)) == Some(true));
            assert_eq!(selected(&predicate, &column), expected, "{model:?} {values:?}");
            assert_eq!(passing(&|value| predicate.matches(&|_| value.clone())), expected);

            let present = values.iter().filter(|value| !value.is_null());
            let stats = ColumnStats {
                min: present.clone().min().cloned(),
                max: present.clone().max().cloned(),
                null_count: Some((values.len() - present.count()) as u64),
                row_count: values.len() as u64,
            };
            if !predicate.may_match(&|_| stats.clone()) {
                assert!(expected.is_empty(), "{model:?} {values:?}");
                pruned += 1;
            }
        }
    }
    assert!(pruned > 300, "{pruned}");
}

#[test]
fn a_predicate_for_an_older_file_keeps_every_row_that_matches_after_the_cast() {
    let mut random = fastrand::Rng::with_seed(3);
    let (all, mut translated) = (random_filters::samples(), 0);
    let fields = |of: &Samples| [DataField::new(0, "c", of.kind.clone().nullable())];
    for (old, new) in all.iter().flat_map(|old| all.iter().map(move |new| (old, new))) {
        let stored = array_of(&old.kind, &old.values).unwrap();
        let Ok(read) = Cast::new(&old.kind, &new.kind).and_then(|cast| cast.apply(&stored)) else {
            continue;
        };
        for _ in 0..40 {
            let model = random_filters::model(&mut random, &[("c", new)], 1);
            let predicate = model.filter().bind(&fields(new), true).unwrap();
            let Some(for_file) = predicate.for_file(&fields(new), &fields(old)) else { continue };
            let kept = selected(&for_file, &stored);
            let lost = selected(&predicate, &read).into_iter().find(|row| !kept.contains(row));
            assert_eq!(lost, None, "{} to {}: {model:?}", old.kind, new.kind);
            translated += usize::from(old.kind != new.kind && !predicate.is_never());
        }
    }
    assert!(translated > 300, "{translated}");
}

#[test]
fn a_column_that_a_file_lacks_is_null_there() {
    let (table, file) = ([field("INT")], [DataField::new(7, "c", TypeKind::Int.nullable())]);
    let for_file = |filter: Filter| filter.bind(&table, true).unwrap().for_file(&table, &file);
    assert_eq!(for_file(leaf(IsNull, &[])), None);
    assert_eq!(for_file(leaf(NotEqual, &[Literal::Int(1)])), Some(Predicate::never()));
}

#[test]
fn statistics_that_contradict_themselves_say_nothing() {
    let is_believed = |bounds: Option<[&'static str; 2]>, nulls| {
        let [min, max] = bounds.map_or([None, None], |it| it.map(|text| Some(Datum::bytes(text))));
        let stats = ColumnStats { min, max, null_count: Some(nulls), row_count: 3 };
        stats.unless_implausible().null_count.is_some()
    };
    assert!(is_believed(Some(["", "a"]), 2) && is_believed(None, 3));
    assert!(!is_believed(Some(["b", "a"]), 0) && !is_believed(Some(["", ""]), 0));
    assert!(!is_believed(Some(["a", "b"]), 3) && !is_believed(None, 4));
}
