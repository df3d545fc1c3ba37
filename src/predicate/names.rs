//! Finds a field by the name that a caller gives.

use crate::error::{Error, Result};
use crate::types::DataField;

/// Resolves one name of a filter or a projection.
pub(crate) fn find_field<'a>(
    fields: &'a [DataField],
    name: &str,
    case_sensitive: bool,
) -> Result<&'a DataField> {
    let lower = name.to_lowercase();
    let mut found = fields.iter().filter(|field| {
        field.name == name || (!case_sensitive && field.name.to_lowercase() == lower)
    });
    match (found.next(), found.next()) {
        (Some(field), None) => Ok(field),
        (Some(one), Some(other)) => Err(Error::invalid_argument(format_args!(
            "column name '{name}' is ambiguous: it matches '{}' and '{}'",
            one.name, other.name
        ))),
        (None, _) => {
            let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
            Err(Error::invalid_argument(format_args!(
                "there is no column '{name}' among: {}",
                names.join(", ")
            )))
        }
    }
}
