//! Data evolution: changing and deleting rows by their ids.

mod columns;
mod group;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use roaring::RoaringTreemap;

use super::input::InputColumn;
use super::partial::require_data_evolution;
use super::{DeletionEdit, PartialWrite, remove_new_files};
use crate::error::{Error, Result, catch_panic};
use crate::meta::{Author, CommitMessage, FieldGroup, IndexFileMeta, Snapshot, SnapshotMark};
use crate::store::{Change, FileStore};
use crate::types::BinaryRow;
use crate::types::system_fields::{self, ROW_ID};
use crate::version::{Bucket, EntryFilter, Version};
pub(crate) use columns::GroupColumns;
use group::GroupUpdate;

/// Works on one snapshot, for one commit. Dropping it deletes the files not handed over.
pub(crate) struct TableUpdate {
    store: Arc<FileStore>,
    snapshot: Option<Snapshot>,
    /// In the order of their row ids.
    groups: Vec<(BinaryRow, FieldGroup)>,
    /// Once they are known.
    columns: Option<GroupColumns>,
    /// These two are by the group's place in `groups`.
    updates: BTreeMap<usize, GroupUpdate>,
    deletes: BTreeMap<usize, RoaringTreemap>,
    messages: HashMap<BinaryRow, CommitMessage>,
    /// Why nothing more can be done.
    ended: Option<String>,
}

/// For each group, the rows of the input that belong to it, with their positions in the group.
type Located = BTreeMap<usize, Vec<(u32, u32)>>;

impl TableUpdate {
    pub(crate) fn new(store: Arc<FileStore>, spec: &PartialWrite) -> Result<Self> {
        require_data_evolution(&store, "updating by row id")?;
        let snapshots = store.snapshots();
        let snapshot = spec
            .read_snapshot
            .map_or_else(|| store.latest_snapshot(), |id| snapshots.get(id).map(Some))?;
        let author = Author::new(store.env()).having_read_basis(true);
        let store = store.with(Change::Stamp(SnapshotMark::of(snapshot.as_ref()), author));
        let mut groups = Vec::new();
        for bucket in Version::at(&store, &snapshot).buckets(&EntryFilter::default()) {
            let Bucket { partition, files, .. } = bucket?;
            groups.extend(FieldGroup::gather(files)?.into_iter().map(|of| (partition.clone(), of)));
        }
        groups.sort_by_key(|(_, group)| group.row_ids.start);
        let columns = spec
            .columns
            .as_ref()
            .map(|names| GroupColumns::new(&store, &Version::at(&store, &snapshot), names))
            .transpose()?;
        let (updates, deletes, messages) = Default::default();
        Ok(Self { store, snapshot, groups, columns, updates, deletes, messages, ended: None })
    }

    /// Takes `_ROW_ID` and new values. A batch that does not fit is refused whole.
    pub(crate) fn write(&mut self, given: &RecordBatch) -> Result<()> {
        self.check_usable()?;
        let names = given.schema_ref().fields().iter().map(|field| field.name().clone());
        let names: Vec<String> = names.filter(|name| name != ROW_ID).collect();
        let mut first = None;
        let columns = match &self.columns {
            Some(columns) => columns,
            None => {
                let version = Version::at(&self.store, &self.snapshot);
                first.insert(GroupColumns::new(&self.store, &version, &names)?)
            }
        };
        let batch = columns.read(given, &names)?;
        let [row_id, _] = system_fields::row_tracking();
        let ids = InputColumn::new(&row_id)?.read(given)?;

        let mut located = self.locate(ids.as_primitive::<Int64Type>().values())?;
        for (place, rows) in &mut located {
            rows.sort_unstable_by_key(|(_, position)| *position);
            let (earlier, (partition, group)) = (self.updates.get(place), &self.groups[*place]);
            if earlier.is_none() {
                columns.check(&self.store, partition, group)?;
            }
            let repeated = rows.windows(2).find(|pair| pair[0].1 == pair[1].1).map(|pair| &pair[0]);
            let known =
                || rows.iter().find(|(_, at)| earlier.is_some_and(|update| update.has(*at)));
            if let Some((_, position)) = repeated.or_else(known) {
                let id = group.row_ids.start + u64::from(*position);
                return Err(Error::invalid_argument(format_args!("row id {id} is updated twice")));
            }
        }
        self.columns = self.columns.take().or(first);
        self.change(|this| {
            for (place, rows) in located {
                let update = match this.updates.entry(place) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(GroupUpdate::new(this.store.env())?),
                };
                update.add(&batch, &rows)?;
                // No more can come for a group that has all its rows.
                if update.rows() == this.groups[place].1.rows() {
                    this.write_groups(place..place + 1)?;
                }
            }
            Ok(())
        })
    }

    /// Deleting a row again changes nothing.
    pub(crate) fn delete(&mut self, row_ids: &[i64]) -> Result<()> {
        self.check_usable()?;
        if !self.store.options().layout.deletion_vectors {
            return Err(Error::invalid_argument("deleting rows needs 'deletion-vectors.enabled'"));
        }
        for (place, rows) in self.locate(row_ids)? {
            let positions = rows.into_iter().map(|(_, position)| u64::from(position));
            self.deletes.entry(place).or_default().extend(positions);
        }
        Ok(())
    }

    pub(crate) fn prepare_commit(&mut self) -> Result<Vec<CommitMessage>> {
        self.check_usable()?;
        self.change(|this| {
            this.write_groups(0..this.groups.len())?;
            this.write_deletions()
        })?;
        self.ended = Some("it has handed over its files".to_owned());
        let messages = std::mem::take(&mut self.messages).into_values();
        Ok(messages.filter(|message| !message.is_empty()).collect())
    }

    fn check_usable(&self) -> Result<()> {
        match &self.ended {
            Some(why) => Err(Error::invalid_state(format_args!("this update has ended: {why}"))),
            None => self.store.env().check(),
        }
    }

    /// After a failure midway some rows may be lost, so nothing more can be committed.
    fn change(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let outcome = catch_panic(|| work(self));
        outcome.inspect_err(|failure| self.ended = Some(failure.to_string()))
    }

    fn locate(&self, row_ids: &[i64]) -> Result<Located> {
        let (mut located, mut row) = (Located::new(), 0);
        let as_unsigned = |id: &i64| u64::try_from(*id).unwrap_or(u64::MAX);
        while let Some(first) = row_ids.get(row) {
            let id = as_unsigned(first);
            let place = self.groups.partition_point(|(_, group)| group.row_ids.end <= id);
            let ids = self.groups.get(place).map(|(_, group)| &group.row_ids);
            let ids = ids.filter(|ids| ids.contains(&id)).ok_or_else(|| {
                Error::invalid_argument(format_args!("the table has no row with id {first}"))
            })?;
            if ids.end - ids.start > u32::MAX.into() || row_ids.len() > u32::MAX as usize {
                return Err(Error::unsupported("over 2^32 rows in a field group or a batch"));
            }
            let neighbours =
                row_ids[row..].iter().map(as_unsigned).take_while(|id| ids.contains(id));
            let rows = located.entry(place).or_default();
            for id in neighbours {
                rows.push((row as u32, (id - ids.start) as u32));
                row += 1;
            }
        }
        Ok(located)
    }

    fn write_groups(&mut self, places: Range<usize>) -> Result<()> {
        let Some(columns) = &self.columns else { return Ok(()) };
        let waiting = self.updates.range_mut(places.clone());
        let (store, groups) = (&self.store, &self.groups);
        let outcome = store.env().map(waiting, |(place, update)| {
            let (partition, group) = &groups[*place];
            update.write(store, columns, partition, group)
        });
        // Also after a failure, so that they are deleted.
        let written = self.updates.range_mut(places).map(|(at, update)| (*at, update.take_files()));
        for (place, files) in written.collect::<Vec<_>>() {
            self.message_of(self.groups[place].0.clone()).data.new_files.extend(files);
        }
        outcome.map(drop)
    }

    fn write_deletions(&mut self) -> Result<()> {
        let Some(snapshot) = self.snapshot.as_ref().filter(|_| !self.deletes.is_empty()) else {
            return Ok(());
        };
        let (store, indexes) =
            (self.store.clone(), self.store.manifests().index_entries(snapshot)?);
        let mut partitions: HashMap<BinaryRow, HashMap<String, RoaringTreemap>> = HashMap::new();
        for (place, positions) in std::mem::take(&mut self.deletes) {
            let (partition, group) = &self.groups[place];
            let anchor =
                group.anchor().ok_or_else(|| Error::corrupt("rows have no normal file"))?;
            partitions
                .entry(partition.clone())
                .or_default()
                .insert(anchor.file_name.clone(), positions);
        }
        for (partition, anchors) in partitions {
            let files = indexes.iter().filter(|entry| entry.partition == partition);
            let is_affected = |file: &&IndexFileMeta| {
                file.deletion_vectors
                    .iter()
                    .flatten()
                    .any(|of| anchors.contains_key(&of.data_file_name))
            };
            let affected: Vec<_> =
                files.map(|entry| &entry.file).filter(is_affected).cloned().collect();
            let mut edit = DeletionEdit::load(&store, &partition, 0, &affected)?;
            anchors.iter().for_each(|(name, positions)| edit.delete_rows(name, positions));
            edit.store(&store, &partition, 0, &mut self.message_of(partition.clone()).data)?;
        }
        Ok(())
    }

    fn message_of(&mut self, partition: BinaryRow) -> &mut CommitMessage {
        self.messages.entry(partition).or_insert_with_key(|partition| CommitMessage {
            check_from_snapshot: self.snapshot.as_ref().map(|snapshot| snapshot.id),
            ..CommitMessage::new(partition.clone(), 0, None)
        })
    }
}

impl Drop for TableUpdate {
    fn drop(&mut self) {
        self.messages.values().for_each(|message| remove_new_files(&self.store, message));
    }
}
