//! CSV, JSON lines and plain text, as format tables keep them.

mod column;
mod compression;
mod csv;
mod decoder;
mod json;
mod json_syntax;
mod read;
mod records;
mod scalar;
mod write;

pub(crate) use read::read_text;
pub(super) use write::TextLayout;

use crate::error::{Error, Result};
use crate::options::TextSyntax;
use crate::types::{DataField, TypeKind};

/// Refuses columns that the format cannot hold.
pub(crate) fn check_text_columns(syntax: &TextSyntax, fields: &[DataField]) -> Result<()> {
    use TypeKind::{Blob, Geospatial, Map, Multiset, Variant};
    let (name, is_refused): (_, fn(&TypeKind) -> bool) = match syntax {
        TextSyntax::Lines if matches!(fields, [only] if only.kind().is_text()) => return Ok(()),
        TextSyntax::Lines => {
            return Err(Error::invalid_argument(
                "the text format needs exactly one STRING column besides the partition columns",
            ));
        }
        TextSyntax::Csv(_) => {
            ("CSV", |kind| kind.is_nested() || matches!(kind, Blob | Geospatial(_)))
        }
        TextSyntax::Json { .. } => ("JSON", |kind| match kind {
            Map(key, _) => key.kind.is_nested() || scalar::is_binary(&key.kind),
            _ => matches!(kind, Blob | Geospatial(_) | Multiset(_) | Variant),
        }),
    };
    match fields.iter().find(|field| field.kind().contains(&is_refused)) {
        Some(DataField { name: column, data_type, .. }) => Err(Error::unsupported(format_args!(
            "column '{column}' of type {data_type} in {name} files"
        ))),
        None => Ok(()),
    }
}
