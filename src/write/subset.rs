//! Writing some columns of a partial-update table. The others are null, and so keep their values.

use crate::error::{Error, Result};
use crate::predicate::find_field;
use crate::store::FileStore;

/// Refuses a choice of columns that the merge engine would ignore, or that would clear others.
pub(super) fn check_subset(store: &FileStore, names: &[String]) -> Result<()> {
    let (schema, options) = (store.schema(), store.options());
    for (place, name) in names.iter().enumerate() {
        find_field(&schema.fields, name, true)?;
        if names[..place].contains(name) {
            return Err(Error::invalid_argument(format_args!("column '{name}' is named twice")));
        }
    }
    let require = |name: &String, reason: &str| match names.contains(name) {
        true => Ok(()),
        false => Err(Error::invalid_argument(format_args!(
            "the written columns lack '{name}', which {reason}"
        ))),
    };
    let essentials = [
        (&schema.primary_keys[..], "is in the primary key"),
        (&schema.partition_keys, "is a partition column"),
        (&options.layout.sequence_fields, "is a 'sequence.field'"),
        (options.write.row_kind_field.as_slice(), "is the 'rowkind.field'"),
    ];
    for (columns, reason) in essentials {
        columns.iter().try_for_each(|name| require(name, reason))?;
    }
    let mut not_null = schema.fields.iter().filter(|field| !field.data_type.nullable);
    not_null.try_for_each(|field| require(&field.name, "is NOT NULL"))?;
    for group in &options.merge.sequence_groups {
        if !group.ordering.iter().chain(&group.members).any(|name| names.contains(name)) {
            continue;
        }
        // A group takes a version's values whole, nulls too, but aggregates pass over nulls.
        let takes_nulls = |name: &&String| {
            let function = options.merge.of_field(name).function;
            function.is_none_or(|function| function.eq_ignore_ascii_case("last_value"))
        };
        let mut needed = group.ordering.iter().chain(group.members.iter().filter(takes_nulls));
        needed.try_for_each(|name| require(name, "is in a sequence group with one of them"))?;
    }
    Ok(())
}
