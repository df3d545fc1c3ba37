//! Takes the filters that a host gives while a read runs.

use std::sync::Arc;

use super::parts::part_ids;
use super::{TableRead, filterable_fields};
use crate::blob::PayloadFetcher;
use crate::error::{Error, Result};
use crate::predicate::{Filter, find_field};
use crate::read::ColumnTest;
use crate::types::{DataField, Part};

impl TableRead {
    /// It takes the place of the one before.
    pub(crate) fn set_late_filter(&self, filter: &Filter) -> Result<()> {
        let fields = filterable_fields(&self.store);
        // The host judges values as it gets them, which may be with fewer digits or fields.
        let is_as_returned = |id| {
            let [tested, returned] = [&fields, &self.spec.fields]
                .map(|all| all.iter().find(|field| field.id == id).map(DataField::kind));
            returned.is_none() || returned == tested
        };
        let filter = filter.bind(&fields, !self.spec.ignore_case)?.only_fields(is_as_returned);
        let is_cut = |part: &Arc<Part>| {
            self.spec
                .fields
                .iter()
                .any(|it| it.part.as_ref() == Some(part) && *it.kind() != part.kind)
        };
        let ids = part_ids(&self.row_fields);
        let filter = filter
            .and_then(|all| {
                all.weaken(|leaf| (!leaf.part.iter().any(is_cut)).then(|| leaf.clone().into()))
            })
            .map(|filter| filter.on_part_fields(|part| ids.get(part).copied()));
        self.file_read.late.change(|late| late.filter = filter);
        Ok(())
    }

    pub(crate) fn add_late_test(&self, column: &str, test: Arc<dyn ColumnTest>) -> Result<()> {
        let field = find_field(&self.spec.fields, column, !self.spec.ignore_case)
            .map_err(|error| error.context("a test needs a projected column"))?;
        if self.payloads.is_some()
            && PayloadFetcher::new(std::slice::from_ref(field), &self.store.options().blob)?
                .is_some()
        {
            return Err(Error::unsupported("a test of a BLOB column"));
        }
        if self.row_fields.iter().any(|read| read.id == field.id && read.kind() == field.kind()) {
            self.file_read.late.change(|late| late.tests.push((field.id, test)));
        }
        Ok(())
    }
}
