//! A ROW column whose fields lie in several files of a group.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, new_null_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType as Arrow, Fields};
use arrow_select::nullif::nullif;

use crate::error::{Error, Result};
use crate::format::{RowCursor, RowPick};
use crate::types::DataField;
use crate::types::null_rows;

/// A file that is the newest to hold some fields of the ROW.
#[derive(Clone, PartialEq)]
pub(super) struct Share {
    /// In the group.
    pub(super) place: usize,
    field_ids: Vec<i32>,
}

/// `holders` are the files with the column as each stores it, newest first, and whether that is
/// whole. `now` is the table's.
pub(super) fn shares(now: &DataField, holders: &[(usize, DataField, bool)]) -> Vec<Share> {
    let (mut shares, mut taken, mut is_replaced) = (Vec::new(), Vec::new(), false);
    for (place, stored, is_whole) in holders {
        // Behind a whole ROW only fields count that its writer did not know yet.
        let counts = |id: &i32| !is_replaced || now.row_fields().iter().any(|live| live.id == *id);
        let ids = stored.row_fields().iter().map(|field| field.id);
        let field_ids: Vec<i32> = ids.filter(|id| !taken.contains(id) && counts(id)).collect();
        taken.extend(&field_ids);
        is_replaced |= is_whole;
        shares.extend((!field_ids.is_empty()).then_some(Share { place: *place, field_ids }));
    }
    shares
}

/// The ROW is null where it is in all its files, even in those whose fields are not wanted.
pub(super) fn cursor(
    wanted: &DataField,
    shares: &[Share],
    open: impl Fn(usize, &DataField) -> Result<Box<dyn RowCursor>>,
) -> Result<Box<dyn RowCursor>> {
    let Arrow::Struct(fields) = wanted.data_type.to_arrow() else {
        return Err(Error::internal("a column that is no ROW is split"));
    };
    let open =
        |share: &Share| open(share.place, &wanted.with_only(|it| share.field_ids.contains(&it.id)));
    let files = shares.iter().map(open).collect::<Result<_>>()?;
    Ok(Box::new(SplitRow { name: wanted.name.clone(), fields, files }))
}

struct SplitRow {
    name: String,
    fields: Fields,
    /// No two of them yield the same field.
    files: Vec<Box<dyn RowCursor>>,
}

impl RowCursor for SplitRow {
    fn read(&mut self, pick: RowPick<'_>) -> Result<Vec<ArrayRef>> {
        let mut parts: Vec<StructArray> = Vec::new();
        for file in &mut self.files {
            parts.extend(file.read(pick)?.iter().map(|column| column.as_struct().clone()));
        }
        let present = parts.iter().map(|part| part.nulls().map(|nulls| nulls.inner().clone()));
        let nulls = present.reduce(|a, b| Some(&a? | &b?)).flatten().map(NullBuffer::new);
        let mut children = Vec::new();
        for field in &self.fields {
            let holder =
                parts.iter().find_map(|part| Some((part, part.column_by_name(field.name())?)));
            children.push(match holder {
                Some((part, child)) if part.null_count() == 0 => child.clone(),
                // What lies under a file's null ROW is no value.
                Some((part, child)) => nullif(child, &null_rows(part))?,
                None => new_null_array(field.data_type(), pick.len()),
            });
        }
        let row =
            StructArray::try_new_with_length(self.fields.clone(), children, nulls, pick.len());
        let lacking = |error| Error::invalid_state(format_args!("column '{}': {error}", self.name));
        Ok(vec![Arc::new(row.map_err(lacking)?)])
    }
}
