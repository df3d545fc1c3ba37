//! Reading a column that was written under another schema, or only some fields of it.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, make_array, new_null_array};
use arrow_schema::DataType as Arrow;

use crate::error::{Error, Result, ResultExt};
use crate::types::cast::Cast;
use crate::types::{DataField, DataType, Part, TypeKind};

/// Turns a stored column into a wanted one. Fields of rows are matched by id, at any depth.
#[derive(Clone, Debug)]
pub(crate) struct ColumnAdapter {
    wanted_name: String,
    stored: DataField,
    step: Step,
}

#[derive(Clone, Debug)]
enum Step {
    Keep,
    Cast(Cast),
    /// Keeps the nulls and offsets, and makes each child from a stored one.
    Rebuild {
        wanted: Arrow,
        children: Vec<Child>,
    },
    /// Takes a part out of what another step gives.
    Extract(Box<Step>, Arc<Part>),
}

#[derive(Clone, Debug)]
enum Child {
    From(usize, Step),
    Nulls(Arrow),
}

impl ColumnAdapter {
    pub(crate) fn new(wanted: &DataField, stored: &DataField) -> Result<Self> {
        let (data_type, step) = plan(&wanted.data_type, &stored.data_type)
            .context(|| format!("column '{}'", wanted.name))?;
        let stored = DataField::new(stored.id, &stored.name, data_type);
        Ok(Self { wanted_name: wanted.name.clone(), stored, step })
    }

    /// Gives only a part of the wanted column. Unless the column changes, that is the file's job.
    pub(crate) fn for_part(self, part: &Arc<Part>) -> Self {
        if !self.changes_nothing() {
            return Self { step: Step::Extract(self.step.into(), part.clone()), ..self };
        }
        let stored_part = Part { column: self.stored.clone(), ..Part::clone(part) };
        Self { stored: Arc::new(stored_part).into_field(self.stored.id, &self.stored.name), ..self }
    }

    /// What to ask the file for: stored names and types, without the nested fields not needed.
    pub(crate) fn stored_field(&self) -> &DataField {
        &self.stored
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        matches!(self.step, Step::Keep)
    }

    pub(crate) fn adapt(&self, column: ArrayRef) -> Result<ArrayRef> {
        self.step.apply(column).context(|| format!("column '{}'", self.wanted_name))
    }
}

/// What is left of a stored type for the column as it is `now`. As in Java, a row whose stored
/// fields have all been dropped is null, and so is an array or map of such rows.
pub(super) fn surviving(stored: &DataType, now: &DataType) -> Option<DataType> {
    let (kind, has_values) = surviving_parts(&stored.kind, &now.kind);
    (has_values || !now.nullable).then_some(DataType { kind, nullable: stored.nullable })
}

fn surviving_parts(stored: &TypeKind, now: &TypeKind) -> (TypeKind, bool) {
    use TypeKind::{Array, Map, Row};
    let part = |stored: &DataType, now: &DataType| {
        let (kind, has_values) = surviving_parts(&stored.kind, &now.kind);
        (DataType { kind, nullable: stored.nullable }, has_values)
    };
    match (stored, now) {
        (Array(stored), Array(now)) => {
            let (element, has_values) = part(stored, now);
            (Array(element.into()), has_values)
        }
        (Map(key, stored), Map(_, now)) => {
            let (value, has_values) = part(stored, now);
            (Map(key.clone(), value.into()), has_values)
        }
        (Row(stored), Row(now)) => {
            let (mut fields, mut any_has_values) = (Vec::new(), false);
            for field in stored {
                let Some(now) = now.iter().find(|now| now.id == field.id) else {
                    fields.push(field.clone());
                    continue;
                };
                let (data_type, has_values) = part(&field.data_type, &now.data_type);
                any_has_values |= has_values;
                if has_values || !now.data_type.nullable {
                    fields.push(DataField::new(field.id, &field.name, data_type));
                }
            }
            (Row(if fields.is_empty() { stored.clone() } else { fields }), any_has_values)
        }
        _ => (stored.clone(), true),
    }
}

/// The type to read, and the way from there to the wanted one.
fn plan(wanted: &DataType, stored: &DataType) -> Result<(DataType, Step)> {
    use TypeKind::{Array, Map, Multiset, Row, Vector};
    let part = |wanted, stored| plan(wanted, stored).map(|(read, step)| (Box::new(read), step));
    let (kind, children) = match (&wanted.kind, &stored.kind) {
        (Row(wanted), Row(stored)) => plan_row(wanted, stored)?,
        (Array(wanted), Array(stored)) => {
            let (element, step) = part(wanted, stored)?;
            (Array(element), vec![Child::From(0, step)])
        }
        (Vector(wanted, length), Vector(stored, same)) if length == same => {
            let (element, step) = part(wanted, stored)?;
            (Vector(element, *length), vec![Child::From(0, step)])
        }
        (Multiset(wanted_key), Multiset(stored_key)) => {
            let (key, step) = part(wanted_key, stored_key)?;
            let kind = Multiset(key);
            let entries = plan_entries(&wanted.kind, &kind, [step, Step::Keep]);
            (kind, entries)
        }
        (Map(wanted_key, wanted_value), Map(stored_key, stored_value)) => {
            let (key, key_step) = part(wanted_key, stored_key)?;
            let (value, value_step) = part(wanted_value, stored_value)?;
            let kind = Map(key, value);
            let entries = plan_entries(&wanted.kind, &kind, [key_step, value_step]);
            (kind, entries)
        }
        (wanted, _) => {
            let kind = coarsest_reading(wanted, &stored.kind);
            let step =
                if *wanted == kind { Step::Keep } else { Step::Cast(Cast::new(&kind, wanted)?) };
            return Ok((DataType { kind, nullable: stored.nullable }, step));
        }
    };
    let step = rebuild(wanted.to_arrow(), &kind.to_arrow(), children);
    Ok((DataType { kind, nullable: stored.nullable }, step))
}

/// Nanoseconds do not reach every year, so they are read only if the wanted type shows them.
fn coarsest_reading(wanted: &TypeKind, stored: &TypeKind) -> TypeKind {
    use TypeKind::{Timestamp, TimestampLtz};
    let shows_nanos = wanted.is_text() || matches!(wanted, Timestamp(7..) | TimestampLtz(7..));
    match stored {
        Timestamp(7..) if !shows_nanos => Timestamp(6),
        TimestampLtz(7..) if !shows_nanos => TimestampLtz(6),
        _ => stored.clone(),
    }
}

fn plan_row(wanted: &[DataField], stored: &[DataField]) -> Result<(TypeKind, Vec<Child>)> {
    let nulls = |field: &DataField| Child::Nulls(field.data_type.to_arrow());
    let mut children: Vec<Child> = wanted.iter().map(nulls).collect();
    let mut read = Vec::new();
    for field in stored {
        let Some(index) = wanted.iter().position(|wanted| wanted.id == field.id) else { continue };
        let (data_type, step) = plan(&wanted[index].data_type, &field.data_type)?;
        children[index] = Child::From(read.len(), step);
        read.push(DataField::new(field.id, &field.name, data_type));
    }
    // Only a field of the row can tell whether the row itself is null.
    if let (true, Some(any)) = (read.is_empty(), stored.iter().min_by_key(|f| f.kind().is_nested()))
    {
        let lightest = match any.kind() {
            TypeKind::Row(inner) => plan_row(&[], inner)?.0,
            other => coarsest_reading(&TypeKind::Date, other),
        };
        read.push(DataField::new(any.id, &any.name, DataType { kind: lightest, ..any.data_type }));
    }
    Ok((TypeKind::Row(read), children))
}

/// In Arrow, a map's one child is a row of key and value.
fn plan_entries(wanted: &TypeKind, read: &TypeKind, [key, value]: [Step; 2]) -> Vec<Child> {
    let entries = |map: &TypeKind| match map.to_arrow() {
        Arrow::Map(entries, _) => entries.data_type().clone(),
        other => other,
    };
    let children = vec![Child::From(0, key), Child::From(1, value)];
    vec![Child::From(0, rebuild(entries(wanted), &entries(read), children))]
}

fn rebuild(wanted: Arrow, read: &Arrow, children: Vec<Child>) -> Step {
    let kept = children.iter().all(|child| matches!(child, Child::From(_, Step::Keep)));
    if kept && wanted == *read { Step::Keep } else { Step::Rebuild { wanted, children } }
}

impl Step {
    fn apply(&self, column: ArrayRef) -> Result<ArrayRef> {
        let (wanted, children) = match self {
            Self::Keep => return Ok(column),
            Self::Cast(cast) => return cast.apply(&column),
            Self::Extract(step, part) => return part.extract(&step.apply(column)?),
            Self::Rebuild { wanted, children } => (wanted, children),
        };
        let data = column.to_data();
        let mut parts = Vec::with_capacity(children.len());
        for child in children {
            let part = match child {
                Child::From(index, step) => {
                    step.apply(make_array(data.child_data()[*index].clone()))?
                }
                Child::Nulls(of) => new_null_array(of, data.len()),
            };
            parts.push(part.to_data());
        }
        let rebuilt = data.into_builder().data_type(wanted.clone()).child_data(parts).build();
        Ok(make_array(rebuilt.map_err(Error::invalid_argument)?))
    }
}

#[cfg(test)]
mod tests {
    use arrow_array::StringArray;
    use arrow_array::cast::AsArray;

    use super::*;
    use crate::error::ErrorCode;

    /// Each nested field's id is the digit that ends its name.
    fn field(sql: &str) -> DataField {
        fn number(kind: &mut TypeKind) {
            match kind {
                TypeKind::Array(inner) | TypeKind::Map(_, inner) => number(&mut inner.kind),
                TypeKind::Row(fields) => fields.iter_mut().for_each(|field| {
                    field.id = field.name[1..].parse().unwrap();
                    number(&mut field.data_type.kind);
                }),
                _ => {}
            }
        }
        let mut data_type: DataType = sql.parse().unwrap();
        number(&mut data_type.kind);
        DataField::new(0, "c", data_type)
    }

    /// Checks what is asked of the file, and gives the adapted rows after the first as text.
    fn adapted(stored: &str, wanted: &str, asked: &str, rows: &[Option<&str>]) -> Vec<String> {
        let (adapter, wanted) = (ColumnAdapter::new(&field(wanted), &field(stored)), field(wanted));
        let adapter = adapter.unwrap();
        assert_eq!(*adapter.stored_field(), field(asked));
        let cast = |column, from, to| Cast::new(from, to).unwrap().apply(&column).unwrap();
        let text = std::sync::Arc::new(StringArray::from(rows.to_vec()));
        let column = cast(text as ArrayRef, &TypeKind::STRING, adapter.stored_field().kind());
        let column = adapter.adapt(column.slice(1, rows.len() - 1)).unwrap();
        assert_eq!(*column.data_type(), wanted.data_type.to_arrow());
        let text = cast(column, wanted.kind(), &TypeKind::STRING);
        text.as_string::<i32>().iter().map(|row| row.unwrap_or("null").to_owned()).collect()
    }

    #[test]
    fn nested_fields_are_renamed_moved_added_dropped_and_cast() {
        let rows = adapted(
            "MAP<INT, ARRAY<ROW<a1 INT, b2 STRING, c3 ROW<d4 INT, e5 INT>>>>",
            "MAP<INT, ARRAY<ROW<x3 ROW<e5 TINYINT>, b6 STRING, z1 DOUBLE>>>",
            "MAP<INT, ARRAY<ROW<a1 INT, c3 ROW<e5 INT>>>>",
            &[Some("{0 -> [{0, {0}}]}"), Some("{1 -> [{2, {383}}, null, {3, null}]}"), None],
        );
        assert_eq!(rows, ["{1 -> [{{127}, null, 2.0}, null, {null, null, 3.0}]}", "null"]);
    }

    #[test]
    fn a_projection_of_only_new_fields_is_still_null_where_it_was() {
        let rows = [Some("{0}"), None, Some("{1}")];
        let rows = adapted("ROW<a1 ARRAY<INT>, b2 INT>", "ROW<c3 INT>", "ROW<b2 INT>", &rows);
        assert_eq!(rows, ["null", "{null}"]);
    }

    #[test]
    fn narrowed_timestamps_reach_beyond_the_range_of_nanoseconds() {
        let rows = adapted("TIMESTAMP(9)", "DATE", "TIMESTAMP(6)", &[None, Some("9999-12-31")]);
        assert_eq!(rows, ["9999-12-31"]);
    }

    #[test]
    fn a_change_without_a_cast_names_the_column() {
        let error = ColumnAdapter::new(&field("ARRAY<DATE>"), &field("ARRAY<INT>")).unwrap_err();
        assert_eq!(error.code(), ErrorCode::Unsupported);
        assert!(error.to_string().contains("column 'c': a cast from INT to DATE"), "{error}");
    }
}
