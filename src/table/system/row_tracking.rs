//! `$row_tracking`: a table's rows with their `_ROW_ID` and `_SEQUENCE_NUMBER`.

use super::base_scan::{refuse_view, scan_base};
use super::view::{SystemTable, SystemView, schema_of};
use crate::error::{Error, Result};
use crate::meta::TableSchema;
use crate::table::{Read, ReadSettings, Scan, ScanSettings, Table};
use crate::types::system_fields::row_tracking;

pub(super) struct RowTracking;

impl SystemView for RowTracking {
    fn name(&self) -> &'static str {
        "row_tracking"
    }

    fn schema(&self, base: &dyn Table) -> Result<TableSchema> {
        if !base.as_file_store("a system table")?.store().options().layout.row_tracking {
            return Err(Error::invalid_argument(format_args!(
                "'{}' has no '$row_tracking', which needs 'row-tracking.enabled'",
                base.identifier()
            )));
        }
        let partition_keys = base.schema().partition_keys.clone();
        let fields = [&base.schema().fields[..], &row_tracking()].concat();
        Ok(TableSchema { partition_keys, ..schema_of(fields) })
    }

    fn new_scan(&self, table: &SystemTable, settings: &ScanSettings) -> Result<Box<dyn Scan>> {
        scan_base(table, settings, settings.filter.clone(), false)
    }

    fn new_read(&self, table: &SystemTable, settings: &ReadSettings) -> Result<Box<dyn Read>> {
        refuse_view(&settings.view)?;
        let all = || table.schema.fields.iter().map(|field| vec![field.name.clone()]).collect();
        let projection = Some(settings.projection.clone().unwrap_or_else(all));
        table.base.new_read(&ReadSettings { projection, ..settings.clone() })
    }
}
