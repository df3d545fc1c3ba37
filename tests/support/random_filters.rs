//! Awkward values of each type, random filters over them, and a row-by-row model of SQL.

use fastrand::Rng;

use crate::predicate::{Filter, Literal, Operator};
use crate::types::text::parse_value;
use crate::types::{DataType, Datum, TypeKind};

pub(crate) struct Samples {
    pub(crate) kind: TypeKind,
    /// The first is null.
    pub(crate) values: Vec<Datum<'static>>,
}

pub(crate) fn samples() -> Vec<Samples> {
    let floats = "-Infinity|-1.5|-0.0|0.0|0.1|1|16777217|Infinity|NaN";
    let strings = "|a|ab|abc|b|a%|é|aaaaaaaaaaaaaaaaaaaa|aaaaaaaaaaaaaaaaaaab";
    let times = "1969-12-31 23:59:58.999999999|1970-01-01|1970-01-01 00:00:00.000000001|\
                 1970-01-01 00:00:00.000001|1970-01-01 00:00:00.001|1970-01-02|2030-05-06 7:8:9.25";
    let all = [
        ("BOOLEAN", "true|false"),
        ("TINYINT", "-128|-1|0|1|2|127"),
        ("SMALLINT", "-32768|-129|-1|0|1|127|383|32767"),
        ("INT", "-2147483648|-1|0|1|2|127|383|16777217|2147483647"),
        ("BIGINT", "-9223372036854775807|-2|-1|0|1|127|4294967297|9223372036854775807"),
        ("FLOAT", floats),
        ("DOUBLE", floats),
        ("DECIMAL(5, 2)", "-999.99|-1|0|0.01|1|1.5|127|999.99"),
        ("DECIMAL(30, 3)", "-999.995|-1|0|0.005|1|1.5|1.501|4294967297"),
        ("STRING", strings),
        ("VARCHAR(2)", "|a|ab|b|é"),
        ("BYTES", strings),
        ("DATE", "-1|0|1|2|22040"),
        ("TIME(3)", "0|1|1000|86399999"),
        ("TIMESTAMP(3)", times),
        ("TIMESTAMP(6)", times),
        ("TIMESTAMP(9)", times),
        ("TIMESTAMP(6) WITH LOCAL TIME ZONE", times),
    ];
    let parse = |(sql, texts): (&str, &str)| {
        let kind = sql.parse::<DataType>().unwrap().kind;
        let values = texts.split('|').map(|text| parse_value(text, &kind).unwrap());
        Samples { values: [Datum::Null].into_iter().chain(values).collect(), kind }
    };
    all.into_iter().map(parse).collect()
}

impl Samples {
    pub(crate) fn draw(&self, random: &mut Rng, count: usize) -> Vec<Datum<'static>> {
        (0..count).map(|_| random.choice(&self.values).unwrap().clone()).collect()
    }
}

#[derive(Debug)]
pub(crate) enum Model {
    Leaf {
        column: usize,
        name: String,
        kind: TypeKind,
        operator: Operator,
        values: Vec<Datum<'static>>,
    },
    Not(Box<Model>),
    And(Box<[Model; 2]>),
    Or(Box<[Model; 2]>),
}

pub(crate) fn model(random: &mut Rng, columns: &[(&str, &Samples)], depth: u32) -> Model {
    use Operator::*;
    let shape = if depth == 0 { 3 } else { random.u8(..5) };
    let mut child = || model(random, columns, depth - 1);
    match shape {
        0 => return Model::Not(Box::new(child())),
        1 => return Model::And(Box::new([child(), child()])),
        2 => return Model::Or(Box::new([child(), child()])),
        _ => {}
    }
    let column = random.usize(..columns.len());
    let (name, samples) = columns[column];
    let mut operators =
        vec![Equal, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual, In, NotIn];
    operators.extend([IsNull, IsNotNull]);
    if samples.kind.is_text() {
        operators.extend([StartsWith, StartsWith, EndsWith, Contains]);
    }
    let operator = random.choice(operators).unwrap();
    let count = match operator {
        IsNull | IsNotNull => 0,
        In | NotIn => random.choice([1, 2, 3, 15]).unwrap(),
        _ => 1,
    };
    let (kind, values) = (samples.kind.clone(), samples.draw(random, count));
    Model::Leaf { column, name: name.to_owned(), kind, operator, values }
}

impl Model {
    pub(crate) fn filter(&self) -> Filter {
        match self {
            Self::Leaf { name, kind, operator, values, .. } => {
                let literals = values.iter().map(|value| Literal::of(value, kind)).collect();
                Filter::leaf(*operator, vec![name.clone()], literals).unwrap()
            }
            Self::Not(child) => child.filter().negate(),
            Self::And(pair) => Filter::and(pair.iter().map(Self::filter).collect()).unwrap(),
            Self::Or(pair) => Filter::or(pair.iter().map(Self::filter).collect()).unwrap(),
        }
    }

    /// `None` is UNKNOWN.
    pub(crate) fn truth(&self, row: &[Datum<'_>]) -> Option<bool> {
        match self {
            Self::Leaf { column, operator, values, .. } => {
                compare(&row[*column], *operator, values)
            }
            Self::Not(child) => child.truth(row).map(|truth| !truth),
            Self::And(pair) => decide(false, pair.iter().map(|child| child.truth(row)).collect()),
            Self::Or(pair) => decide(true, pair.iter().map(|child| child.truth(row)).collect()),
        }
    }
}

/// OR if `decisive` is true, else AND.
fn decide(decisive: bool, truths: Vec<Option<bool>>) -> Option<bool> {
    match truths.contains(&Some(decisive)) {
        true => Some(decisive),
        false => (!truths.contains(&None)).then_some(!decisive),
    }
}

fn compare(value: &Datum<'_>, operator: Operator, literals: &[Datum<'_>]) -> Option<bool> {
    use Operator::*;
    let text = |value: &Datum<'_>| String::from_utf8(value.as_bytes().unwrap().to_vec()).unwrap();
    Some(match operator {
        IsNull | IsNotNull => value.is_null() == (operator == IsNull),
        In | NotIn => {
            let each = literals.chunks(1).map(|literal| compare(value, Equal, literal));
            decide(true, each.collect())? == (operator == In)
        }
        _ if value.is_null() || literals[0].is_null() => return None,
        Equal => *value == literals[0],
        NotEqual => *value != literals[0],
        Less => *value < literals[0],
        LessOrEqual => *value <= literals[0],
        Greater => *value > literals[0],
        GreaterOrEqual => *value >= literals[0],
        StartsWith => text(value).starts_with(&text(&literals[0])),
        EndsWith => text(value).ends_with(&text(&literals[0])),
        Contains => text(value).contains(&text(&literals[0])),
        Like => panic!("the model has no LIKE"),
    })
}
