//! Where each row's kind comes from, and which kinds a table ignores or refuses.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use super::convert;
use super::rows::Rows;
use crate::error::{Error, Result, ResultExt};
use crate::merge::{KeyValueBatch, Merger, Versions};
use crate::options::MergeEngineKind;
use crate::store::FileStore;
use crate::types::system_fields::VALUE_KIND;
use crate::types::{Batch, RowKind, TypeKind, native_values};

pub(super) struct RowKinds {
    /// The position and name of the column that `rowkind.field` names.
    source: Option<(usize, String)>,
    /// By kind.
    ignored: [bool; 4],
    retractions: Retractions,
}

enum Retractions {
    Refused,
    Taken,
    /// The merge engine decides.
    Tried(Merger),
}

impl RowKinds {
    pub(super) fn new(store: &FileStore) -> Result<Self> {
        let (schema, options) = (store.schema(), store.options());
        let fields = &schema.fields;
        let locate = |name: &String| {
            let at = fields.iter().position(|field| field.name == *name && field.kind().is_text());
            let refuse = || options.raw.refuse("rowkind.field", "the name of a string column");
            at.map(|at| (at, name.clone())).ok_or_else(refuse)
        };
        let deletes = options.layout.ignore_delete;
        Ok(Self {
            source: options.write.row_kind_field.as_ref().map(locate).transpose()?,
            ignored: [false, deletes || options.write.ignore_update_before, false, deletes],
            retractions: match options.layout.merge_engine {
                _ if !store.has_primary_key() => Retractions::Refused,
                MergeEngineKind::Deduplicate => Retractions::Taken,
                _ => Retractions::Tried(Merger::new(schema, options, fields)?),
            },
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

    /// A stored retraction that cannot be merged would fail every later read of its bucket, so
    /// each is tried here against an earlier version of itself.
    pub(super) fn check_retractions(&self, rows: &Rows) -> Result<()> {
        let retractions = (0..).zip(&rows.kinds).filter(|(_, kind)| RowKind::is_retraction(**kind));
        match &self.retractions {
            Retractions::Taken => Ok(()),
            _ if retractions.clone().next().is_none() => Ok(()),
            Retractions::Refused => Err(Error::invalid_argument(
                "a table without a primary key takes no -U or -D rows unless it has 'ignore-delete'",
            )),
            Retractions::Tried(merger) => {
                let twice: Vec<u32> = retractions.clone().flat_map(|(row, _)| [row; 2]).collect();
                let (columns, kinds) = (rows.batch.columns.clone(), rows.kinds.clone());
                let sequence = vec![0; kinds.len()].into();
                let mut pairs = KeyValueBatch { columns, sequence, kinds }.take(&twice)?;
                pairs.kinds = retractions.flat_map(|(_, kind)| [RowKind::INSERT, *kind]).collect();
                let count = twice.len() as u32;
                let ends = (2..=count).step_by(2).collect();
                merger
                    .merge_groups(&pairs, &Versions { rows: (0..count).collect(), ends })
                    .map(drop)
            }
        }
    }

    /// The rows that stay, or `None` if all do.
    pub(super) fn kept(&self, kinds: &[i8]) -> Option<BooleanArray> {
        let is_ignored = |kind: &i8| self.ignored[*kind as usize];
        (self.ignored.contains(&true) && kinds.iter().any(is_ignored)).then(|| {
            BooleanBuffer::collect_bool(kinds.len(), |row| !is_ignored(&kinds[row])).into()
        })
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
