//! A read's facts as one row of Arrow.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array, StructArray, new_null_array};
use arrow_schema::{Field, FieldRef, Schema, SchemaRef};

use super::Read;
use crate::error::Result;
use crate::scan::{ColumnFacts, Split, Values};
use crate::types::{Batch, DataField, array_of};

pub(crate) fn statistics(read: &dyn Read, splits: &[Split]) -> Result<(SchemaRef, Batch)> {
    let facts = read.facts(splits)?;
    let is_whole = !facts.may_lack_rows || splits.is_empty();
    let rows = facts
        .exact_rows
        .or_else(|| splits.iter().map(Split::row_count).try_fold(0, u64::checked_add));
    let mut columns = Vec::new();
    for (field, facts, distinct) in &facts.columns {
        let distinct = distinct.map(|count| count.min(rows.unwrap_or(count)));
        columns.push((field.name.as_str(), of_column(field, facts.clone(), distinct, is_whole)?));
    }
    let all = [
        ("rows", count(rows)),
        ("rows_exact", flag(is_whole && facts.exact_rows.is_some())),
        ("columns", row_of(columns)),
    ];
    let fields: Vec<_> = all.iter().map(|(name, column)| named(name, column)).collect();
    Ok((
        Schema::new(fields).into(),
        Batch { columns: all.map(|(_, column)| column).into(), rows: 1 },
    ))
}

fn of_column(
    field: &DataField,
    facts: ColumnFacts,
    distinct: Option<u64>,
    is_whole: bool,
) -> Result<ArrayRef> {
    let unknown =
        |is_exact| [(); 2].map(|()| (new_null_array(&field.data_type.to_arrow(), 1), is_exact));
    let [(min, min_exact), (max, max_exact)] = match facts.values {
        Values::Between([(least, has_least), (greatest, has_greatest)]) => [
            (array_of(field.kind(), &[least])?, has_least && is_whole),
            (array_of(field.kind(), &[greatest])?, has_greatest && is_whole),
        ],
        Values::None => unknown(true),
        Values::Unknown => unknown(false),
    };
    Ok(row_of(vec![
        ("min", min),
        ("min_exact", flag(min_exact)),
        ("max", max),
        ("max_exact", flag(max_exact)),
        ("nulls", count(facts.nulls)),
        ("nulls_exact", flag(facts.nulls == Some(0) || facts.are_nulls_exact && is_whole)),
        ("distinct", count(distinct)),
    ]))
}

fn count(count: Option<u64>) -> ArrayRef {
    Arc::new(Int64Array::from(vec![count.and_then(|count| i64::try_from(count).ok())]))
}

fn flag(flag: bool) -> ArrayRef {
    Arc::new(BooleanArray::from(vec![flag]))
}

fn named(name: &str, column: &ArrayRef) -> FieldRef {
    Field::new(name, column.data_type().clone(), true).into()
}

fn row_of(members: Vec<(&str, ArrayRef)>) -> ArrayRef {
    if members.is_empty() {
        return Arc::new(StructArray::new_empty_fields(1, None));
    }
    Arc::new(StructArray::from(
        members
            .into_iter()
            .map(|(name, column)| (named(name, &column), column))
            .collect::<Vec<_>>(),
    ))
}
