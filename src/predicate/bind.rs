//! From names and literals to field ids and values of the fields' types.

use std::sync::Arc;

use super::filter::{Node, Subject};
use super::leaf::ValueSet;
use super::literal::Position;
use super::names::find_field;
use super::pattern::Pattern;
use super::{Filter, Leaf, Literal, Operator, Predicate, Test};
use crate::error::{Error, Result, ResultExt};
use crate::types::{DataField, Part, PartStep, TypeKind};

impl Filter {
    pub(crate) fn bind(&self, fields: &[DataField], case_sensitive: bool) -> Result<Predicate> {
        self.bind_signed(fields, case_sensitive, false)
    }

    fn bind_signed(
        &self,
        fields: &[DataField],
        case_sensitive: bool,
        negated: bool,
    ) -> Result<Predicate> {
        let negated = negated != self.negated;
        match &*self.node {
            Node::Leaf { operator, subject: Subject::Names(column), literals } => {
                resolve(fields, column, case_sensitive)
                    .and_then(|leaf| Leaf { negated, ..leaf }.testing(*operator, literals))
                    .context(|| format!("filter on '{}'", column.join(".")))
            }
            Node::Leaf { operator, subject: Subject::Path(path), literals } => (path
                .bind(fields, case_sensitive))
            .map(|part| Leaf { negated, ..Leaf::of_part(part) })
            .and_then(|leaf| leaf.testing_any(path.array_levels(), *operator, literals))
            .context(|| format!("filter on '{}'", path.column)),
            Node::Compound { all, children } => {
                let mut parts = Vec::with_capacity(children.len());
                for child in children {
                    parts.push(child.bind_signed(fields, case_sensitive, negated)?);
                }
                if *all == negated {
                    return Ok(Predicate::or(parts));
                }
                Predicate::and(parts).ok_or_else(|| Error::internal("an AND without operands"))
            }
        }
    }
}

/// An IS NULL test of the column.
fn resolve(fields: &[DataField], column: &[String], case_sensitive: bool) -> Result<Leaf> {
    let whole = find_field(fields, &column[0], case_sensitive)?;
    let (mut field, mut steps) = (whole, Vec::new());
    for name in &column[1..] {
        let TypeKind::Row(inner) = field.kind() else {
            return Err(Error::invalid_argument(format_args!(
                "'{}' has type {}, and so no field '{name}'",
                field.name,
                field.kind()
            )));
        };
        field = find_field(inner, name, case_sensitive)?;
        steps.push(PartStep::Field(field.id));
    }
    if steps.is_empty() {
        return Ok(Leaf::of(whole, Test::Null, false));
    }
    let part = Part { steps, inside: None, kind: field.kind().clone(), column: whole.clone() };
    Ok(Leaf::of_part(part.into()))
}

impl Leaf {
    /// An IS NULL test.
    fn of_part(part: Arc<Part>) -> Self {
        let (field_id, kind) = (part.column.id, part.kind.clone());
        Self { field_id, part: Some(part), kind, test: Test::Null, negated: false }
    }

    /// Like [`Self::testing`], for a test that some value inside so many levels of arrays must pass.
    fn testing_any(
        self,
        levels: usize,
        operator: Operator,
        literals: &[Literal],
    ) -> Result<Predicate> {
        let (TypeKind::Array(element), 1..) = (&self.kind, levels) else {
            return self.testing(operator, literals);
        };
        let kind = element.kind.clone();
        let element = Self { part: None, kind, negated: false, ..self.clone() };
        Ok(match element.testing_any(levels - 1, operator, literals)? {
            Predicate::Leaf(inner) => Self { test: Test::Any(inner), ..self }.into(),
            _ => self.constant(false),
        })
    }
    /// Gives the leaf a new test, negated if the leaf is.
    pub(super) fn testing(mut self, operator: Operator, literals: &[Literal]) -> Result<Predicate> {
        use Operator::{Equal, NotEqual, NotIn};
        use Operator::{Greater, GreaterOrEqual, In, IsNotNull, IsNull, Less, LessOrEqual};
        let opaque = matches!(self.kind, TypeKind::Blob | TypeKind::Geospatial(_));
        if (opaque || self.kind.is_nested()) && !matches!(operator, IsNull | IsNotNull) {
            return Err(Error::unsupported(format_args!(
                "values of type {} can only be tested for null",
                self.kind
            )));
        }
        self.negated ^= matches!(operator, NotEqual | NotIn | IsNotNull | Greater | GreaterOrEqual);
        self.test = match (operator, literals) {
            (IsNull | IsNotNull, _) => Test::Null,
            (Equal | NotEqual | In | NotIn, _) => {
                let mut values = Vec::with_capacity(literals.len());
                for literal in literals.iter().filter(|literal| **literal != Literal::Null) {
                    if let Position::At(value) = literal.position(&self.kind)? {
                        values.push(value);
                    }
                }
                if self.negated && literals.contains(&Literal::Null) {
                    return Ok(Predicate::never());
                }
                if values.is_empty() {
                    return Ok(self.constant(false));
                }
                Test::In(ValueSet::new(values))
            }
            (_, [] | [Literal::Null, ..]) => return Ok(Predicate::never()),
            (Less | LessOrEqual | Greater | GreaterOrEqual, [literal, ..]) => {
                match literal.position(&self.kind)? {
                    Position::At(value) if matches!(operator, Less | GreaterOrEqual) => {
                        Test::Below(value)
                    }
                    Position::At(value) | Position::After(value) => Test::AtMost(value),
                    Position::BelowAll => return Ok(self.constant(false)),
                    Position::AboveAll => return Ok(self.constant(true)),
                }
            }
            (_, [literal, ..]) => Test::Like(Arc::new(pattern(operator, literal, &self.kind)?)),
        };
        Ok(self.into())
    }

    /// For a test that every value passes, or none.
    fn constant(self, passes: bool) -> Predicate {
        if passes == self.negated {
            return Predicate::never();
        }
        Self { test: Test::Null, negated: true, ..self }.into()
    }
}

fn pattern(operator: Operator, literal: &Literal, kind: &TypeKind) -> Result<Pattern> {
    let binary = matches!(kind, TypeKind::Binary(_) | TypeKind::VarBinary(_));
    match (operator, literal) {
        (Operator::Like, Literal::Bytes(text)) if kind.is_text() => Pattern::like(text),
        (_, Literal::Bytes(text)) if operator != Operator::Like && (binary || kind.is_text()) => {
            Ok(Pattern::around(
                text,
                operator != Operator::StartsWith,
                operator != Operator::EndsWith,
            ))
        }
        _ => Err(Error::invalid_argument(format_args!(
            "operator {operator:?} needs a string column and a string literal; the column is {kind}"
        ))),
    }
}
