//! The columns that an update writes, and how they come from the caller's batches.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StructArray};
use arrow_schema::Fields;
use roaring::RoaringBitmap;

use crate::error::{Error, Result};
use crate::meta::FieldGroup;
use crate::options::Tuning;
use crate::read::{BucketFiles, Positions};
use crate::store::{Change, FileStore};
use crate::types::{Batch, BinaryRow, DataField};
use crate::version::{File, Version};
use crate::write::features::check_writable;
use crate::write::input::{InputColumn, check_blobs};
use crate::write::partial::named_columns;
use crate::write::update_rules::Obstacles;
use crate::write::{DataFileWriter, FileRole, check_schema_is_current, place_at};

pub(crate) struct GroupColumns {
    /// The table with only these columns.
    pub(super) narrow: Arc<FileStore>,
    obstacles: Obstacles,
    names: Vec<String>,
    inputs: Vec<Input>,
}

enum Input {
    Whole(InputColumn),
    /// Fields of a ROW, each of which comes as a column of its own.
    Parts(Fields, Vec<InputColumn>),
}

impl GroupColumns {
    pub(crate) fn new(store: &FileStore, version: &Version, names: &[String]) -> Result<Self> {
        if let Some(key) = store.partition_fields().iter().find(|key| names.contains(&key.name)) {
            let message = format!("partition column '{}' cannot be updated", key.name);
            return Err(Error::invalid_argument(message));
        }
        let fields = named_columns(store, names)?;
        let inputs = fields.iter().map(|field| Input::new(field, names)).collect::<Result<_>>()?;
        let narrow =
            store.with(Change::Tuning(Tuning::UnlimitedFiles)).with(Change::Columns(fields));
        check_writable(&narrow)?;
        DataFileWriter::check(&narrow, FileRole::Appended)?;
        Ok(Self {
            obstacles: Obstacles::new(&narrow, version)?,
            narrow,
            names: names.to_vec(),
            inputs,
        })
    }

    /// Refuses an update of this group that could not be committed.
    pub(crate) fn check(
        &self,
        store: &FileStore,
        partition: &BinaryRow,
        group: &FieldGroup,
    ) -> Result<()> {
        self.obstacles.check_partition(store, partition)?;
        self.obstacles.check_files(store, &group.files)
    }

    /// A file covers its whole group, so `patch` is given the old values of all rows, deleted ones too,
    /// and writes the new. Only the BLOBs of rows that are not `changed` stay where they are.
    pub(crate) fn rewrite(
        &self,
        store: &Arc<FileStore>,
        partition: &BinaryRow,
        group: &FieldGroup,
        changed: RoaringBitmap,
        mut patch: impl FnMut(&Positions, &Batch, &mut DataFileWriter) -> Result<()>,
    ) -> Result<Vec<File>> {
        check_schema_is_current(store, &group.files)?;
        let mut output = DataFileWriter::new(&self.narrow, partition, 0, FileRole::Appended)?;
        output.keep_older_blobs_except(changed);
        let (reader, mut rows) = (BucketFiles::new(store.clone(), partition, 0)?, 0);
        for next in reader.group_rows(group.clone(), &self.narrow.schema().fields, None, None) {
            let (positions, old) = next?;
            patch(&positions, &old, &mut output)?;
            rows += old.rows as u64;
        }
        if rows != group.rows() {
            return Err(Error::corrupt("a field group has fewer rows than its files record"));
        }
        let mut files = output.finish()?;
        place_at(&mut files, group.row_ids.start as i64);
        Ok(files)
    }

    /// `names` are the batch's, without `_ROW_ID`.
    pub(super) fn read(&self, given: &RecordBatch, names: &[String]) -> Result<Batch> {
        let expected = &self.names;
        if names.len() != expected.len() || expected.iter().any(|name| !names.contains(name)) {
            let message = format!("this update writes {expected:?}, but the batch has {names:?}");
            return Err(Error::invalid_argument(message));
        }
        let columns = self.inputs.iter().map(|input| input.read(given)).collect::<Result<_>>()?;
        let batch = Batch { columns, rows: given.num_rows() };
        check_blobs(&self.narrow, &batch, |_| true)?;
        Ok(batch)
    }
}

impl Input {
    fn new(column: &DataField, names: &[String]) -> Result<Self> {
        match column.data_type.to_arrow() {
            arrow_schema::DataType::Struct(fields) if !names.contains(&column.name) => {
                let input = |part: &DataField| {
                    let name = format!("{}.{}", column.name, part.name);
                    InputColumn::new(&DataField { name, ..part.clone() })
                };
                Ok(Self::Parts(
                    fields,
                    column.row_fields().iter().map(input).collect::<Result<_>>()?,
                ))
            }
            _ => InputColumn::new(column).map(Self::Whole),
        }
    }

    fn read(&self, given: &RecordBatch) -> Result<ArrayRef> {
        match self {
            Self::Whole(column) => column.read(given),
            Self::Parts(fields, parts) => {
                let parts = parts.iter().map(|part| part.read(given)).collect::<Result<_>>()?;
                Ok(Arc::new(StructArray::try_new(fields.clone(), parts, None)?))
            }
        }
    }
}
