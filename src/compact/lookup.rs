//! Finds the rows of higher levels that have the keys of some level-0 files. Both sides are sorted,
//! so this is a join over the key columns, which opens only files whose range holds one of the keys.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_row::Rows;
use roaring::RoaringTreemap;

use super::File;
use super::bucket::Bucket;
use crate::error::{Result, ResultExt};
use crate::merge::{KeyValueBatch, comparable_rows};
use crate::read::{BucketFiles, Positions};
use crate::types::{BatchStream, DataField, array_of};

/// The positions, in one file, of rows that are not deleted and have a wanted key.
pub(super) struct Matches {
    pub(super) file: File,
    pub(super) positions: RoaringTreemap,
}

/// Looks in the levels above `level`.
pub(super) fn find_older_rows(
    bucket: &Bucket,
    level_0: &[File],
    level: i32,
) -> Result<Vec<Matches>> {
    let key_fields = bucket.store.key_fields();
    let mut levels: BTreeMap<i32, Vec<Candidate>> = BTreeMap::new();
    for file in bucket.files.iter().filter(|file| file.level > level) {
        let candidate = Candidate::new(file, key_fields).context(|| &file.file_name)?;
        levels.entry(file.level).or_default().push(candidate);
    }
    if levels.is_empty() || level_0.is_empty() {
        return Ok(Vec::new());
    }
    let source = Source { reader: bucket.reader()?, key_fields };
    let mut cursors: Vec<LevelCursor> = levels.into_values().map(LevelCursor::new).collect();
    for wanted in bucket.merged(level_0, key_fields, true)? {
        let wanted = comparable_rows(&wanted?.columns[..key_fields.len()])?;
        bucket.store.env().map(&mut cursors, |cursor| {
            wanted.iter().try_for_each(|key| cursor.seek(key.data(), &source))
        })?;
    }
    Ok(cursors.into_iter().flat_map(|cursor| cursor.found).collect())
}

struct Source<'a> {
    reader: BucketFiles,
    key_fields: &'a [DataField],
}

struct Candidate {
    file: File,
    /// The smallest and the largest key.
    bounds: Rows,
}

impl Candidate {
    fn new(file: &File, key_fields: &[DataField]) -> Result<Self> {
        let (min, max) = (file.min_key.values(key_fields)?, file.max_key.values(key_fields)?);
        let pairs = key_fields.iter().zip(min.into_iter().zip(max));
        let columns = pairs.map(|(field, (min, max))| array_of(field.kind(), &[min, max]));
        let bounds = comparable_rows(&columns.collect::<Result<Vec<ArrayRef>>>()?)?;
        Ok(Self { file: file.clone(), bounds })
    }
}

/// Moves forward through the files of one level.
struct LevelCursor {
    ahead: VecDeque<Candidate>,
    /// The first of `ahead`, once a key has fallen in its range.
    open: Option<FileCursor>,
    found: Vec<Matches>,
}

impl LevelCursor {
    fn new(mut files: Vec<Candidate>) -> Self {
        files.sort_by(|a, b| a.bounds.row(0).data().cmp(b.bounds.row(0).data()));
        Self { ahead: files.into(), open: None, found: Vec::new() }
    }

    fn seek(&mut self, key: &[u8], source: &Source<'_>) -> Result<()> {
        while self.ahead.front().is_some_and(|next| next.bounds.row(1).data() < key) {
            self.ahead.pop_front();
            self.open = None;
        }
        let Some(Candidate { file, bounds }) = self.ahead.front() else { return Ok(()) };
        let cursor = match &mut self.open {
            Some(cursor) => cursor,
            None if key < bounds.row(0).data() => return Ok(()),
            None => self.open.insert(FileCursor::new(file, source)),
        };
        let Some(position) = cursor.seek(key)? else { return Ok(()) };
        if self.found.last().is_none_or(|last| !Arc::ptr_eq(&last.file, file)) {
            self.found.push(Matches { file: file.clone(), positions: RoaringTreemap::new() });
        }
        if let Some(matches) = self.found.last_mut() {
            matches.positions.insert(position.into());
        }
        Ok(())
    }
}

struct FileCursor {
    batches: BatchStream<(Positions, KeyValueBatch)>,
    batch: Option<(Positions, Rows)>,
    /// In `batch`.
    row: usize,
}

impl FileCursor {
    fn new(file: &File, source: &Source<'_>) -> Self {
        Self {
            batches: source.reader.key_values(file, source.key_fields, None),
            batch: None,
            row: 0,
        }
    }

    /// The position of the key, unless it is missing or deleted.
    fn seek(&mut self, key: &[u8]) -> Result<Option<u32>> {
        loop {
            if let Some((positions, keys)) = &self.batch
                && let Some(row) =
                    (self.row..keys.num_rows()).find(|row| keys.row(*row).data() >= key)
            {
                self.row = row;
                return Ok((keys.row(row).data() == key).then(|| positions.get(row)));
            }
            (self.batch, self.row) = (None, 0);
            let Some((positions, rows)) = self.batches.next().transpose()? else { return Ok(None) };
            self.batch = Some((positions, comparable_rows(&rows.columns)?));
        }
    }
}
