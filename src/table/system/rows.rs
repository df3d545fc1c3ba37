//! Rows of metadata, and their way into columns.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{ArrayRef, ListArray, StructArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType as Arrow;

use crate::error::{Error, Result};
use crate::types::text::to_local;
use crate::types::{DataField, DataType, Datum, NANOS_PER_MILLI, TypeKind, array_of};

#[derive(Clone)]
pub(crate) enum Cell {
    Value(Datum<'static>),
    /// The elements of an array, or the fields of a row.
    Parts(Vec<Cell>),
}

/// A cell for each of the table's columns.
pub(crate) type Row = Vec<Cell>;
pub(crate) type Rows = Box<dyn Iterator<Item = Result<Row>> + Send>;

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($crate::table::system::rows::Cell::from($cell)),*] };
}
pub(crate) use row;

pub(crate) fn all_of(rows: impl IntoIterator<Item = Row>) -> Result<Rows> {
    Ok(Box::new(rows.into_iter().map(Ok).collect::<Vec<_>>().into_iter()))
}

impl Cell {
    pub(super) const NULL: Self = Self::Value(Datum::Null);

    pub(super) fn wall_clock(millis: i64) -> Self {
        Self::Value(Datum::Timestamp(i128::from(millis) * NANOS_PER_MILLI))
    }

    /// An instant on this machine's clock, as Java shows it.
    pub(super) fn local_time(epoch_millis: i64) -> Self {
        Self::Value(Datum::Timestamp(to_local(i128::from(epoch_millis) * NANOS_PER_MILLI)))
    }

    fn parts(&self) -> Option<&[Self]> {
        if let Self::Parts(parts) = self { Some(parts) } else { None }
    }
}

macro_rules! cells_from {
    ($($value:ident: $type:ty => $datum:expr),* $(,)?) => {$(
        impl From<$type> for Cell {
            fn from($value: $type) -> Self {
                Self::Value($datum)
            }
        }
    )*};
}

cells_from! {
    value: bool => Datum::Bool(value),
    value: i32 => Datum::Int(value.into()),
    value: i64 => Datum::Int(value),
    value: u64 => Datum::Int(value as i64),
    text: String => Datum::Bytes(Cow::Owned(text.into_bytes())),
    text: &str => Datum::bytes(text).into_owned(),
    text: &String => Datum::bytes(text).into_owned(),
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NULL, Into::into)
    }
}

impl<T: Into<Cell>> FromIterator<T> for Cell {
    fn from_iter<I: IntoIterator<Item = T>>(parts: I) -> Self {
        Self::Parts(parts.into_iter().map(Into::into).collect())
    }
}

/// From SQL, such as `a INT, b STRING`. A field's id is its position, as in Java.
pub(crate) fn parse_columns(columns: &str) -> Result<Vec<DataField>> {
    fn number(kind: &mut TypeKind) {
        match kind {
            TypeKind::Array(element) => number(&mut element.kind),
            TypeKind::Row(fields) => (0..).zip(fields).for_each(|(id, field)| {
                field.id = id;
                number(&mut field.data_type.kind);
            }),
            _ => {}
        }
    }
    let mut row = format!("ROW<{columns}>").parse::<DataType>()?.kind;
    number(&mut row);
    if let TypeKind::Row(fields) = row { Ok(fields) } else { Err(Error::internal(columns)) }
}

pub(super) fn column_of(kind: &TypeKind, cells: &[&Cell]) -> Result<ArrayRef> {
    let nulls = || Some(NullBuffer::from_iter(cells.iter().map(|cell| cell.parts().is_some())));
    let parts = || cells.iter().map(|cell| cell.parts().unwrap_or_default());
    Ok(match (kind, kind.to_arrow()) {
        (TypeKind::Array(element), Arrow::List(field)) => {
            let values = column_of(&element.kind, &parts().flatten().collect::<Vec<_>>())?;
            let offsets = OffsetBuffer::from_lengths(parts().map(<[Cell]>::len));
            Arc::new(ListArray::try_new(field, offsets, values, nulls())?)
        }
        (TypeKind::Row(fields), Arrow::Struct(arrow_fields)) => {
            let null = Cell::NULL;
            let columns = fields.iter().enumerate().map(|(index, field)| {
                let cells: Vec<_> = parts().map(|row| row.get(index).unwrap_or(&null)).collect();
                column_of(field.kind(), &cells)
            });
            Arc::new(StructArray::try_new(arrow_fields, columns.collect::<Result<_>>()?, nulls())?)
        }
        _ => {
            let values = cells.iter().map(|cell| match cell {
                Cell::Value(Datum::Bytes(bytes)) => Datum::bytes(&**bytes),
                Cell::Value(value) => value.clone(),
                Cell::Parts(_) => Datum::Null,
            });
            array_of(kind, &values.collect::<Vec<_>>())?
        }
    })
}
