//! `$ro`: the rows that the last full compaction left, which need no merge.

use super::view::{SystemTable, SystemView};
use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::table::{Read, ReadSettings, Scan, ScanSettings, Table};

pub(super) struct ReadOptimized;

impl SystemView for ReadOptimized {
    fn name(&self) -> &'static str {
        "ro"
    }

    fn schema(&self, base: &dyn Table) -> Result<TableSchema> {
        Ok(base.schema().clone())
    }

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        if settings.streaming && table.schema.has_primary_key() {
            return Err(Error::unsupported("'$ro' of a primary-key table cannot be streamed"));
        }
        table.base.new_scan(&ScanSettings { top_level_only: true, ..settings.clone() })
    }

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        table.base.new_read(settings)
    }
}
