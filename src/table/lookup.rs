//! Starting point lookups, and checking their keys.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType as Arrow, Field, Schema, SchemaRef};

use super::Table;
use super::projection::project;
use crate::blob::PayloadFetcher;
use crate::error::{Error, Result, ResultExt};
use crate::options::Operation;
use crate::read::Lookup;
use crate::runtime::Scope;
use crate::scan::ReadView;
use crate::store::Change;
use crate::types::{Batch, DataField};
use crate::write::convert;

const FOUND: &str = "_FOUND";

pub(crate) struct TableLookup {
    lookup: Lookup,
    payloads: Option<PayloadFetcher>,
    schema: SchemaRef,
}

impl TableLookup {
    /// Without a view, it takes the table's own snapshot, which is the latest but for time travel.
    pub(crate) fn new(
        table: &dyn Table,
        view: Option<&ReadView>,
        columns: Option<Vec<String>>,
    ) -> Result<Self> {
        let store = table.as_file_store("a lookup")?.store();
        store.check(Operation::Lookup)?;
        let store = match view {
            None if store.pinned_snapshot().is_some() => store.clone(),
            None if !ReadView::suits(store) => {
                return Err(Error::invalid_argument(
                    "a lookup needs a table that is read at one snapshot",
                ));
            }
            None => store.with(Change::Pin(store.latest_snapshot()?.map(Arc::new))),
            Some(view) => view.apply(store)?.with(Change::Pin(view.snapshot.clone())),
        };
        let fields = match columns {
            Some(names) => project(
                &store.schema().fields,
                &names.into_iter().map(|name| vec![name]).collect::<Vec<_>>(),
                true,
            )?,
            None => store.schema().fields.clone(),
        };
        let payloads = PayloadFetcher::new(&fields, &store.options().blob)?;
        let lookup = Lookup::new(store, fields)?;
        let columns = lookup
            .arrow_schema()
            .fields()
            .iter()
            .map(|field| Field::clone(field).with_nullable(true));
        let schema = Schema::new(
            columns.chain([Field::new(FOUND, Arrow::Boolean, false)]).collect::<Vec<_>>(),
        );
        Ok(Self { lookup, payloads, schema: Arc::new(schema) })
    }

    pub(crate) fn arrow_schema(&self) -> &SchemaRef {
        &self.schema
    }

    pub(crate) fn get(&self, keys: &RecordBatch, scope: Option<Arc<Scope>>) -> Result<Batch> {
        let column = |field: &DataField| {
            let given = keys
                .column_by_name(&field.name)
                .ok_or_else(|| Error::invalid_argument("missing from the keys"));
            given
                .and_then(|given| convert(given, field.kind()))
                .context(|| format!("column '{}'", field.name))
        };
        let columns = self.lookup.primary_key().iter().map(column).collect::<Result<_>>()?;
        let own = self.lookup.store();
        let scoped = scope.map(|scope| own.with_io(own.io().with_scope(scope)));
        let store = scoped.as_ref().unwrap_or(own);
        let found = self.lookup.get(store, &Batch { columns, rows: keys.num_rows() });
        let (mut columns, flags) = found.map_err(|error| match store.pinned_snapshot() {
            Some(snapshot) => store.snapshots().unless_gone(snapshot.mark(), error),
            None => error,
        })?;
        if let Some(payloads) = &self.payloads {
            columns =
                payloads.fetch_whole(store.io(), Batch { columns, rows: keys.num_rows() })?.columns;
        }
        columns.push(Arc::new(flags));
        Ok(Batch { columns, rows: keys.num_rows() })
    }
}
