//! Carrying a predicate back to the schema that a file was written with.

use super::{Leaf, Literal, Operator, Predicate, Test};
use crate::types::TypeKind::{Timestamp, TimestampLtz};
use crate::types::{DataField, Datum, MAX_LENGTH, PartStep, TypeKind};

impl Predicate {
    /// A predicate over a file's stored values, statistics and indexes that holds for every row
    /// which matches `self` once it is read as `table_fields`. It may hold for more.
    pub(crate) fn for_file(
        &self,
        table_fields: &[DataField],
        file_fields: &[DataField],
    ) -> Option<Self> {
        self.on_whole_columns().weaken(|leaf| {
            let Some(stored) = with_id(file_fields, leaf.field_id) else {
                // System fields are in neither schema, and are not null for that.
                return with_id(table_fields, leaf.field_id).and_then(|_| leaf.on_nulls());
            };
            let Some(part) = &leaf.part else { return leaf.on_stored(stored.kind()) };
            let (mut stored, mut now, mut levels) = (stored.kind(), part.column.kind(), 0);
            for step in &part.steps {
                let keys = |map| PartStep::EachKey.enter(map);
                if matches!(step, PartStep::Key(_)) && keys(stored) != keys(now) {
                    return None;
                }
                stored = match step.enter(stored) {
                    None if levels == 0 && matches!(stored, TypeKind::Row(_)) => {
                        return leaf.on_nulls();
                    }
                    inner => inner?,
                };
                now = step.enter(now)?;
                levels += usize::from(matches!(step, PartStep::Each | PartStep::EachKey));
            }
            match part.inside {
                Some(_) => (stored == now).then(|| leaf.clone().into()),
                None => leaf.on_stored(&stored.clone().in_arrays(levels)),
            }
        })
    }
}

fn with_id(fields: &[DataField], id: i32) -> Option<&DataField> {
    fields.iter().find(|field| field.id == id)
}

impl Leaf {
    fn on_nulls(&self) -> Option<Predicate> {
        (!self.matches_null()).then(Predicate::never)
    }

    fn on_stored(&self, stored: &TypeKind) -> Option<Predicate> {
        let leaf = Self { kind: stored.clone(), ..self.clone() };
        if *stored == self.kind {
            return Some(leaf.into());
        }
        if let (Timestamp(7..), Timestamp(6)) | (TimestampLtz(7..), TimestampLtz(6)) =
            (stored, &self.kind)
        {
            return leaf.before_cut_to_micros();
        }
        if !cast_keeps_values(stored, &self.kind) {
            return None;
        }
        let (operator, values) = match &self.test {
            Test::Null | Test::Like(_) => return Some(leaf.into()),
            Test::Any(_) => return None,
            Test::In(set) => (Operator::In, set.values()),
            Test::Below(bound) => (Operator::Less, std::slice::from_ref(bound)),
            Test::AtMost(bound) => (Operator::LessOrEqual, std::slice::from_ref(bound)),
        };
        let literals: Vec<_> = values.iter().map(|value| Literal::of(value, &self.kind)).collect();
        leaf.testing(operator, &literals).ok()
    }

    /// Each microsecond stands for a thousand stored nanoseconds.
    fn before_cut_to_micros(self) -> Option<Predicate> {
        let below = |value: &Datum<'_>, micros: i128, negated| {
            let Datum::Timestamp(nanos) = value else { return None };
            let test = Test::Below(Datum::Timestamp(nanos + micros * 1000));
            Some(Self { test, negated, ..self.clone() }.into())
        };
        match &self.test {
            Test::AtMost(bound) => below(bound, 1, self.negated),
            Test::In(_) if self.negated => None,
            Test::In(set) => Predicate::and(vec![
                below(set.values().first()?, 0, true)?,
                below(set.values().last()?, 1, false)?,
            ]),
            _ => Some(self.into()),
        }
    }
}

/// Whether the cast gives every stored value back unchanged in meaning. Java stores strings that
/// exceed their declared length, so only a cast to an unbounded type is sure to keep them.
pub(crate) fn cast_keeps_values(from: &TypeKind, to: &TypeKind) -> bool {
    use TypeKind::{Binary, Char, Date, Time, VarBinary, VarChar};
    // The digits before and after the point.
    let digits = |kind: &TypeKind| match *kind {
        TypeKind::TinyInt => Some((3, 0)),
        TypeKind::SmallInt => Some((5, 0)),
        TypeKind::Int => Some((10, 0)),
        TypeKind::BigInt => Some((19, 0)),
        TypeKind::Decimal { precision, scale } => Some((precision - scale, scale)),
        _ => None,
    };
    let is_decimal = |kind: &TypeKind| matches!(kind, TypeKind::Decimal { .. });
    match (from, to) {
        (Char(_) | VarChar(_), VarChar(MAX_LENGTH))
        | (Binary(_) | VarBinary(_), VarBinary(MAX_LENGTH))
        | (TypeKind::Float, TypeKind::Double)
        | (Time(_), Time(_))
        | (Date, Timestamp(_)) => true,
        (Timestamp(from), Timestamp(to)) | (TimestampLtz(from), TimestampLtz(to)) => from <= to,
        _ if is_decimal(from) && !is_decimal(to) => false,
        _ => {
            digits(from).zip(digits(to)).is_some_and(|(from, to)| from.0 <= to.0 && from.1 <= to.1)
        }
    }
}
