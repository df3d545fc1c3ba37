//! From paths of names to the fields that a read returns.

use std::collections::HashMap;

use crate::error::{Error, Result, ResultExt};
use crate::predicate::find_field;
use crate::types::{DataField, DataType, TypeKind};

/// Fields come in the order of their first mention, at every level. A path leads through arrays
/// and map values to the rows inside them. Naming a field whole wins over naming its parts.
pub(super) fn project(
    fields: &[DataField],
    paths: &[impl AsRef<[String]>],
    case_sensitive: bool,
) -> Result<Vec<DataField>> {
    let mut chosen: Vec<(&DataField, Vec<&[String]>)> = Vec::new();
    let mut positions = HashMap::new();
    for path in paths {
        let (name, rest) = (path.as_ref().split_first())
            .ok_or_else(|| Error::invalid_argument("a projected path has no name"))?;
        let field = find_field(fields, name, case_sensitive)?;
        let position = *positions.entry(&field.name).or_insert(chosen.len());
        if position == chosen.len() {
            chosen.push((field, Vec::new()));
        }
        let parts = &mut chosen[position].1;
        if rest.is_empty() && parts.contains(&rest) {
            return Err(Error::invalid_argument(format_args!("'{name}' is projected twice")));
        }
        parts.push(rest);
    }
    let narrowed = chosen.into_iter().map(|(field, parts)| {
        if parts.iter().any(|part| part.is_empty()) {
            return Ok(field.clone());
        }
        let data_type = narrow(&field.data_type, &parts, case_sensitive)
            .context(|| format!("inside '{}'", field.name))?;
        Ok(DataField { data_type, ..field.clone() })
    });
    narrowed.collect()
}

fn narrow(data_type: &DataType, paths: &[&[String]], case_sensitive: bool) -> Result<DataType> {
    let inner = |of: &DataType| narrow(of, paths, case_sensitive).map(Box::new);
    let kind = match &data_type.kind {
        TypeKind::Row(fields) => TypeKind::Row(project(fields, paths, case_sensitive)?),
        TypeKind::Array(element) => TypeKind::Array(inner(element)?),
        TypeKind::Map(key, value) => TypeKind::Map(key.clone(), inner(value)?),
        other => return Err(Error::invalid_argument(format_args!("{other} has no fields"))),
    };
    Ok(DataType { kind, nullable: data_type.nullable })
}
