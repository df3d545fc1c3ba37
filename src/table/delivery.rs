//! The last step of any table's read: the caller's limit and encodings.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{FieldRef, Schema, SchemaRef};

use super::{Read, ReadSettings, Table};
use crate::error::Result;
use crate::predicate::Filter;
use crate::read::ColumnTest;
use crate::read::Facts;
use crate::runtime::Env;
use crate::runtime::Scope;
use crate::scan::Split;
use crate::types::{Batch, BatchStream, ColumnEncoder, system_fields};

pub(super) struct Delivery {
    read: Box<dyn Read>,
    schema: SchemaRef,
    /// For each stream. It counts the rows that pass the filter, so none is skipped for a late one.
    limit: Option<u64>,
}

impl Delivery {
    pub(super) fn wrap(
        read: Box<dyn Read>,
        table: &dyn Table,
        settings: &ReadSettings,
    ) -> Box<dyn Read> {
        if settings.limit.is_none() && settings.encodings.is_plain() {
            return read;
        }
        let (plain, [path, _]) = (read.arrow_schema(), system_fields::address());
        let encoded = |field: &FieldRef| {
            let is_constant =
                *field.name() == path.name || table.schema().partition_keys.contains(field.name());
            (**field)
                .clone()
                .with_data_type(settings.encodings.column_type(field.data_type(), is_constant))
        };
        let schema = Schema::new_with_metadata(
            plain.fields().iter().map(encoded).collect::<Vec<_>>(),
            plain.metadata().clone(),
        );
        Box::new(Self { read, schema: schema.into(), limit: settings.limit })
    }

    fn deliver(&self, mut batches: BatchStream) -> BatchStream {
        let mut left = self.limit.and_then(|rows| usize::try_from(rows).ok()).unwrap_or(usize::MAX);
        let mut encoders: Vec<_> = self
            .schema
            .fields()
            .iter()
            .map(|field| ColumnEncoder::new(field.data_type().clone()))
            .collect();
        Box::new(std::iter::from_fn(move || {
            let next = if left > 0 { batches.next() } else { None }?;
            Some(next.and_then(|batch| {
                let Batch { columns, rows } =
                    if batch.rows > left { batch.slice(0, left) } else { batch };
                left -= rows;
                let columns = encoders
                    .iter_mut()
                    .zip(&columns)
                    .map(|(encoder, column)| encoder.encode(column));
                Ok(Batch { columns: columns.collect::<Result<_>>()?, rows })
            }))
        }))
    }
}

#[deny(clippy::missing_trait_methods, reason = "a default would hide the table's own")]
impl Read for Delivery {
    fn arrow_schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn read_split(&self, split: &Split) -> Result<BatchStream> {
        Ok(self.deliver(self.read.read_split(split)?))
    }

    fn read_splits(&self, splits: Vec<Split>) -> Result<BatchStream> {
        Ok(self.deliver(self.read.read_splits(splits)?))
    }

    fn env(&self) -> &Env {
        self.read.env()
    }

    fn facts(&self, splits: &[Split]) -> Result<Facts> {
        let facts = self.read.facts(splits)?;
        Ok(Facts { may_lack_rows: facts.may_lack_rows || self.limit.is_some(), ..facts })
    }

    fn sort_order(&self, split: &Split) -> Result<Vec<String>> {
        self.read.sort_order(split)
    }

    fn with_scope(&self, scope: Arc<Scope>) -> Box<dyn Read> {
        Box::new(Self {
            read: self.read.with_scope(scope),
            schema: self.schema.clone(),
            limit: self.limit,
        })
    }

    fn divide(&self, split: &Split, rows: u64) -> Result<Vec<Split>> {
        self.read.divide(split, rows)
    }

    fn set_late_filter(&self, filter: &Filter) -> Result<()> {
        if self.limit.is_some() { Ok(()) } else { self.read.set_late_filter(filter) }
    }

    fn add_late_test(&self, column: &str, test: Arc<dyn ColumnTest>) -> Result<()> {
        if self.limit.is_some() { Ok(()) } else { self.read.add_late_test(column, test) }
    }

    fn fetch(&self, splits: &[Split], addresses: &RecordBatch) -> Result<BatchStream> {
        Ok(self.deliver(self.read.fetch(splits, addresses)?))
    }
}
