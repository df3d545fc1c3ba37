//! The new values for some rows of one field group, and the file that they become.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use roaring::RoaringBitmap;

use crate::error::{Error, Result};
use crate::meta::{DataFileMeta, FieldGroup};
use crate::read::BucketFiles;
use crate::runtime::{Env, Metric, Reservation};
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, Place, gather};
use crate::write::{DataFileWriter, FileRole, check_schema_is_current, place_at};

const ROWS_PER_STEP: usize = 8192;

pub(super) struct GroupUpdate {
    /// Also those that are written already.
    positions: RoaringBitmap,
    parts: Vec<Batch>,
    /// Each position with the place of its values in `parts`.
    waiting: Vec<(u32, Place)>,
    held_bytes: usize,
    memory: Reservation,
    files: Vec<Arc<DataFileMeta>>,
}

impl GroupUpdate {
    pub(super) fn new(env: &Env) -> Result<Self> {
        let (positions, parts, waiting, files) = Default::default();
        Ok(Self { positions, parts, waiting, held_bytes: 0, memory: env.reserve(0)?, files })
    }

    pub(super) fn has(&self, position: u32) -> bool {
        self.positions.contains(position)
    }

    pub(super) fn rows(&self) -> u64 {
        self.positions.len()
    }

    /// `rows` pairs rows of the batch with their positions.
    pub(super) fn add(&mut self, batch: &Batch, rows: &[(u32, u32)]) -> Result<()> {
        let own = Place::in_one_part(rows.iter().map(|&(row, _)| row));
        let part = pick(&[batch], &own)?;
        self.held_bytes += part.byte_size() + rows.len() * size_of::<(u32, Place)>();
        self.memory.resize(self.held_bytes)?;
        let (index, positions) = (self.parts.len() as u32, rows.iter().map(|(_, at)| *at));
        self.positions.extend(positions.clone());
        self.waiting.extend(positions.zip((0..).map(|row| Place { part: index, row })));
        self.parts.push(part);
        Ok(())
    }

    /// A file covers its whole group, so the other rows are copied, deleted ones too. Only their
    /// BLOBs stay where they are.
    pub(super) fn write(
        &mut self,
        store: &Arc<FileStore>,
        narrow: &Arc<FileStore>,
        partition: &BinaryRow,
        group: &FieldGroup,
    ) -> Result<()> {
        let (mut waiting, parts) =
            (std::mem::take(&mut self.waiting), std::mem::take(&mut self.parts));
        if waiting.is_empty() {
            return Ok(());
        }
        waiting.sort_by_key(|(position, _)| *position);
        let mut output = DataFileWriter::new(narrow, partition, 0, FileRole::Appended)?;
        let new: Vec<&Batch> = parts.iter().collect();
        if waiting.len() as u64 == group.rows() {
            for step in waiting.chunks(ROWS_PER_STEP) {
                let places: Vec<Place> = step.iter().map(|(_, place)| *place).collect();
                output.write(&pick(&new, &places)?)?;
            }
        } else {
            check_schema_is_current(store, &group.files)?;
            output.keep_older_blobs_except(self.positions.clone());
            let (reader, fields) =
                (BucketFiles::new(store.clone(), partition, 0)?, &narrow.schema().fields);
            let (mut start, mut ahead) = (0, &waiting[..]);
            for next in reader.group_rows(group.clone(), fields, None, None) {
                let (old, part) = (next?.1, new.len() as u32);
                let mut places: Vec<Place> =
                    (0..old.rows as u32).map(|row| Place { part, row }).collect();
                let end = start + old.rows as u32;
                let here;
                (here, ahead) = ahead.split_at(ahead.partition_point(|(at, _)| *at < end));
                here.iter().for_each(|(at, place)| places[(at - start) as usize] = *place);
                match here {
                    [] => output.write(&old)?,
                    _ => output.write(&pick(&[&new[..], &[&old]].concat(), &places)?)?,
                }
                start = end;
            }
            if u64::from(start) != group.rows() {
                return Err(Error::corrupt("a field group has fewer rows than its files record"));
            }
        }
        self.files = output.finish()?;
        place_at(&mut self.files, group.row_ids.start as i64);
        store.env().count(Metric::RowsWritten, waiting.len() as u64);
        self.memory.resize(0)
    }

    pub(super) fn take_files(&mut self) -> Vec<Arc<DataFileMeta>> {
        std::mem::take(&mut self.files)
    }
}

fn pick(parts: &[&Batch], places: &[Place]) -> Result<Batch> {
    let column = |index: usize| -> Result<ArrayRef> {
        let arrays: Vec<&dyn Array> = parts.iter().map(|part| &*part.columns[index]).collect();
        gather(&arrays, places)
    };
    let count = parts.first().map_or(0, |part| part.columns.len());
    Ok(Batch { columns: (0..count).map(column).collect::<Result<_>>()?, rows: places.len() })
}
