//! Where each row's kind comes from, and which kinds a table ignores.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};

use super::convert;
use crate::error::{Error, Result, ResultExt};
use crate::options::TableOptions;
use crate::types::system_fields::VALUE_KIND;
use crate::types::{Batch, DataField, RowKind, TypeKind, native_values};

pub(super) struct RowKinds {
    /// The position and name of the column that `rowkind.field` names.
    source: Option<(usize, String)>,
    /// By kind.
    ignored: [bool; 4],
}

impl RowKinds {
    pub(super) fn new(fields: &[DataField], options: &TableOptions) -> Result<Self> {
        let locate = |name: &String| {
            let at = fields.iter().position(|field| field.name == *name && field.kind().is_text());
            let refuse = || options.raw.refuse("rowkind.field", "the name of a string column");
            at.map(|at| (at, name.clone())).ok_or_else(refuse)
        };
        let deletes = options.layout.ignore_delete;
        Ok(Self {
            source: options.write.row_kind_field.as_ref().map(locate).transpose()?,
            ignored: [false, deletes || options.write.ignore_update_before, false, deletes],
        })
    }

    pub(super) fn read(&self, given: &RecordBatch, rows: &Batch) -> Result<ScalarBuffer<i8>> {
        match (&self.source, given.column_by_name(VALUE_KIND)) {
            (Some((at, name)), _) => {
                from_names(&rows.columns[*at]).context(|| format!("column '{name}'"))
            }
            (None, Some(column)) => from_codes(column).context(|| format!("column '{VALUE_KIND}'")),
            (None, None) => Ok(vec![RowKind::INSERT; rows.rows].into()),
        }
    }

    /// The rows that stay, or `None` if all do.
    pub(super) fn kept(&self, kinds: &[i8]) -> Option<BooleanArray> {
        let is_ignored = |kind: &i8| self.ignored[*kind as usize];
        (self.ignored.contains(&true) && kinds.iter().any(is_ignored))
            .then(|| BooleanBuffer::collect_bool(kinds.len(), |row| !is_ignored(&kinds[row])).into())
    }
}

fn from_codes(column: &ArrayRef) -> Result<ScalarBuffer<i8>> {
    let column = convert(column, &TypeKind::TinyInt)?;
    let kinds = native_values::<i8>(&column);
    if column.null_count() > 0 || kinds.iter().any(|kind| !(0..4).contains(kind)) {
        return Err(Error::invalid_argument("expected 0 (+I), 1 (-U), 2 (+U) or 3 (-D)"));
    }
    Ok(kinds)
}

fn from_names(column: &ArrayRef) -> Result<ScalarBuffer<i8>> {
    let kind = |text: Option<&str>| {
        let text = text.unwrap_or("null");
        let kind = RowKind::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text));
        kind.map(|kind| kind as i8).ok_or_else(|| {
            Error::invalid_argument(format_args!(
                "'{text:.20}' is no row kind; rowkind.field expects +I, -U, +U or -D"
            ))
        })
    };
    column.as_string::<i32>().iter().map(kind).collect()
}
