//! Reading a column that was written under another schema, or only some fields of it.

use arrow::array::{Array, ArrayRef, make_array, new_null_array};
use arrow::datatypes::DataType as Arrow;

use crate::error::{Error, Result, ResultExt};
use crate::types::cast::Cast;
use crate::types::{DataField, DataType, TypeKind};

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

    /// What to ask the file for: stored names and types, without the nested fields not needed.
    pub(crate) fn stored_field(&self) -> &DataField {
        &self.stored
    }

    pub(crate) fn adapt(&self, column: ArrayRef) -> Result<ArrayRef> {
        self.step.apply(column).context(|| format!("column '{}'", self.wanted_name))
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
