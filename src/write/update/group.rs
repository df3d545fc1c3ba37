//! The new values for some rows of one field group, and the file that they become.

use std::sync::Arc;

use roaring::RoaringBitmap;

use super::GroupColumns;
use crate::error::Result;
use crate::meta::{DataFileMeta, FieldGroup};
use crate::runtime::{Env, Metric, Reservation};
use crate::store::FileStore;
use crate::types::{Batch, BinaryRow, Place};
use crate::write::{DataFileWriter, FileRole, place_at};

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
        let part = batch.take(&Vec::from_iter(rows.iter().map(|&(row, _)| row)))?;
        self.held_bytes += part.byte_size() + rows.len() * size_of::<(u32, Place)>();
        self.memory.resize(self.held_bytes)?;
        let (index, positions) = (self.parts.len() as u32, rows.iter().map(|(_, at)| *at));
        self.positions.extend(positions.clone());
        self.waiting.extend(positions.zip((0..).map(|row| Place { part: index, row })));
        self.parts.push(part);
        Ok(())
    }

    pub(super) fn write(
        &mut self,
        store: &Arc<FileStore>,
        columns: &GroupColumns,
        partition: &BinaryRow,
        group: &FieldGroup,
    ) -> Result<()> {
        let (mut waiting, parts) =
            (std::mem::take(&mut self.waiting), std::mem::take(&mut self.parts));
        if waiting.is_empty() {
            return Ok(());
        }
        waiting.sort_by_key(|(position, _)| *position);
        let new: Vec<&Batch> = parts.iter().collect();
        if waiting.len() as u64 == group.rows() {
            let mut output =
                DataFileWriter::new(&columns.narrow, partition, 0, FileRole::Appended)?;
            for step in waiting.chunks(ROWS_PER_STEP) {
                let places: Vec<Place> = step.iter().map(|(_, place)| *place).collect();
                output.write(&Batch::gather(&new, &places)?)?;
            }
            self.files = output.finish()?;
            place_at(&mut self.files, group.row_ids.start as i64);
        } else {
            let mut ahead = &waiting[..];
            self.files = columns.rewrite(
                store,
                partition,
                group,
                self.positions.clone(),
                |at, old, output| {
                    let (start, part) = (at.get(0), new.len() as u32);
                    let mut places: Vec<Place> =
                        (0..old.rows as u32).map(|row| Place { part, row }).collect();
                    let here;
                    (here, ahead) = ahead
                        .split_at(ahead.partition_point(|(at, _)| *at < start + old.rows as u32));
                    here.iter().for_each(|(at, place)| places[(at - start) as usize] = *place);
                    match here {
                        [] => output.write(old),
                        _ => output.write(&Batch::gather(&[&new[..], &[old]].concat(), &places)?),
                    }
                },
            )?;
        }
        store.env().count(Metric::RowsWritten, waiting.len() as u64);
        self.memory.resize(0)
    }

    pub(super) fn take_files(&mut self) -> Vec<Arc<DataFileMeta>> {
        std::mem::take(&mut self.files)
    }
}
