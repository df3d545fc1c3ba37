//! The buckets that a writer has open, and how rows find theirs.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::bucket_writer::BucketWriter;
use super::input::Rows;
use super::restore::{Restorer, numbers_follow_table};
use super::routing::{HashIndexes, HashList, KeyIndex, Router, Routes, WriterSlot};
use super::seen::Following;
use super::{CompactorFactory, WriteSpec};
use crate::error::{Error, Result};
use crate::meta::{Address, Author, CommitMessage};
use crate::options::BucketMode;
use crate::runtime::Reservation;
use crate::store::FileStore;
use crate::types::BinaryRow;
use crate::version::Version;

const RECENT_ADDRESSES: usize = 256;
/// A bucket's writer with its compactor, and the metadata of a new file.
const BYTES_PER_WRITER: usize = 2 << 10;

pub(super) enum Assigner {
    /// The rows' values alone decide.
    None,
    Hashes(HashIndexes),
    Keys(KeyIndex),
}

impl Assigner {
    /// Those whose keys it has read.
    pub(super) fn partitions(&self) -> Vec<&BinaryRow> {
        match self {
            Self::None => Vec::new(),
            Self::Hashes(indexes) => indexes.partitions().collect(),
            Self::Keys(index) => index.partitions().collect(),
        }
    }
}

pub(super) struct Buckets {
    pub(super) store: Arc<FileStore>,
    pub(super) router: Router,
    pub(super) assigner: Assigner,
    pub(super) following: Following,
    /// Whether rows have been given buckets since the last hand-over.
    pub(super) has_placed_rows: bool,
    overwrite: bool,
    compactors: Option<Arc<dyn CompactorFactory>>,
    pub(super) writers: Vec<BucketWriter>,
    by_address: AHashMap<(BinaryRow, i32), u32>,
    pub(super) restorer: Restorer,
    memory: Reservation,
}

impl Buckets {
    pub(super) fn new(store: &Arc<FileStore>, router: &Router, spec: &WriteSpec) -> Result<Self> {
        let assigner = match store.bucket_mode() {
            BucketMode::Dynamic => Assigner::Hashes(HashIndexes::new(router, !spec.overwrite)?),
            BucketMode::CrossPartition => Assigner::Keys(KeyIndex::new(router, !spec.overwrite)?),
            _ => Assigner::None,
        };
        let fixed = match store.paths().partition_names().has_buckets() {
            true => spec.partial.updated_version(store)?,
            false => Some(Version::at(store, None)),
        };
        // Incremental clustering takes the place of compaction, and is left to jobs.
        let compacts = !store.options().layout.write_only
            && router.only_bucket().is_none()
            && (store.has_primary_key() || !store.options().clustering.incremental);
        let author =
            Author::of_writer(store.env(), spec.overwrite, spec.slot != WriterSlot::default())
                .having_read_basis(spec.partial.read_snapshot.is_some());
        Ok(Self {
            store: store.clone(),
            router: router.clone(),
            assigner,
            following: Following::new(author, fixed),
            has_placed_rows: false,
            overwrite: spec.overwrite,
            compactors: spec.compactors.clone().filter(|_| compacts),
            writers: Vec::new(),
            by_address: AHashMap::new(),
            restorer: Restorer::default(),
            memory: store.env().reserve(0)?,
        })
    }

    /// The rows to store, each with the index of its writer. They differ from the given ones where
    /// keys move between partitions.
    pub(super) fn assign(
        &mut self,
        mut rows: Rows,
        mut routes: Routes,
    ) -> Result<(Rows, Vec<u32>)> {
        let needs_version = match &self.assigner {
            Assigner::None => {
                !self.has_placed_rows && self.is_followed() && !self.store.has_primary_key()
            }
            Assigner::Hashes(indexes) => {
                !self.has_placed_rows || indexes.lacks_any(&routes.partitions.distinct)
            }
            Assigner::Keys(index) => !self.has_placed_rows || !index.has_all_keys(),
        };
        let version = needs_version.then(|| self.follow()).transpose()?;
        self.has_placed_rows = true;
        match (&mut self.assigner, self.router.only_bucket()) {
            (Assigner::Hashes(indexes), _) => {
                version
                    .iter()
                    .try_for_each(|version| indexes.load(version, &routes.partitions.distinct))?;
                indexes.assign(&mut routes)?;
            }
            (Assigner::Keys(index), _) => {
                (rows, routes) = index.assign(rows, &routes, version.as_ref())?;
            }
            (Assigner::None, Some(bucket)) => routes.codes.fill(bucket),
            (Assigner::None, None) => {}
        }
        Ok((rows, self.writers_of(&routes, version)?))
    }

    /// Whether what others commit to a bucket matters to the rows that come next.
    pub(super) fn is_followed(&self) -> bool {
        !self.overwrite && numbers_follow_table(&self.store)
    }

    pub(super) fn writer_at(
        &mut self,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Option<&mut BucketWriter> {
        self.writers.get_mut(*self.by_address.get(&(partition.clone(), bucket))? as usize)
    }

    /// Charges for the writers, of which there may be more.
    pub(super) fn reserve_memory(&mut self) -> Result<()> {
        self.memory.resize(self.writers.len() * BYTES_PER_WRITER)
    }

    /// The memory that the index of keys would like to have for so many rows.
    pub(super) fn index_growth(&self, rows: usize) -> usize {
        match &self.assigner {
            Assigner::None => 0,
            Assigner::Hashes(indexes) => indexes.growth(rows),
            Assigner::Keys(index) => index.growth(rows),
        }
    }

    /// Each writer, with its new hash index if it needs one.
    pub(super) fn with_index_changes(&mut self) -> Vec<(&mut BucketWriter, Option<&HashList>)> {
        let mut changes = match &mut self.assigner {
            Assigner::Hashes(indexes) => indexes.take_changes(),
            _ => AHashMap::new(),
        };
        let mut paired = Vec::with_capacity(self.writers.len());
        for writer in &mut self.writers {
            let (partition, bucket) = writer.address();
            let list = changes.remove(&(partition.clone(), bucket));
            writer.has_new_keys = list.is_some_and(|(_, has_new_keys)| has_new_keys);
            let is_due = writer.has_new_keys || writer.relies_on_awaited_keys();
            paired.push((writer, list.map(|(hashes, _)| hashes).filter(|_| is_due)));
        }
        paired
    }

    /// Of the compactions that have ended in the background since it was last asked.
    pub(super) fn take_failure(&mut self) -> Result<Option<Error>> {
        let mut compactors = self.writers.iter_mut().filter_map(BucketWriter::active_compactor);
        if !compactors.any(|compactor| compactor.has_failed()) {
            return Ok(None);
        }
        // A commit may have taken their files away. Such a bucket starts again, without its job.
        self.catch_up()?;
        let compactors = self.writers.iter_mut().filter_map(BucketWriter::active_compactor);
        Ok(compactors.filter_map(|compactor| compactor.take_failure()).reduce(|first, _| first))
    }

    pub(super) fn hand_over(&mut self) -> Result<Vec<CommitMessage>> {
        self.close_idle()?;
        self.has_placed_rows = false;
        let is_followed = self.is_followed();
        let messages = self.writers.iter_mut().filter_map(|writer| writer.hand_over(is_followed));
        let messages = messages.collect();
        if self.router.only_bucket().is_some() {
            self.writers.clear();
        }
        let addresses = self.writers.iter().map(BucketWriter::address);
        self.by_address = addresses.map(|(p, bucket)| (p.clone(), bucket)).zip(0..).collect();
        self.restorer = Restorer::default();
        self.reserve_memory()?;
        Ok(messages)
    }

    /// Forgets the partitions that have nothing new and whose earlier files are all committed, so
    /// that an endless stream does not hold on to every partition that it has touched.
    fn close_idle(&mut self) -> Result<()> {
        if !self.is_followed() {
            return Ok(());
        }
        let is_busy = |writer: &&BucketWriter| {
            let standing = &writer.standing;
            !writer.is_idle()
                || standing.awaited_files().next().is_some()
                || standing.awaits_anything() && !standing.is_outdated
        };
        let busy: AHashSet<_> =
            self.writers.iter().filter(is_busy).map(|writer| writer.address().0.clone()).collect();
        self.writers.retain(|writer| busy.contains(writer.address().0));
        match &mut self.assigner {
            Assigner::Hashes(indexes) => indexes.retain(|partition| busy.contains(partition)),
            _ => Ok(()),
        }
    }

    /// `version` is the latest, if the caller has just read it.
    fn writers_of(&mut self, routes: &Routes, version: Option<Version>) -> Result<Vec<u32>> {
        let (mut seen, mut new_addresses) = (AHashMap::new(), Vec::new());
        let mut find = |(partition, bucket): (u32, i32)| {
            let address = (routes.partitions.distinct[partition as usize].clone(), bucket);
            *self.by_address.entry(address).or_insert_with_key(|address| {
                new_addresses.push(address.clone());
                (self.writers.len() + new_addresses.len() - 1) as u32
            })
        };
        let rows = routes.partitions.of_row.iter().copied().zip(routes.codes.iter().copied());
        // Neighbouring rows seldom share a bucket, but a batch has few, and this spares hashing.
        let mut recent = [None; RECENT_ADDRESSES];
        let writers = rows.map(|address @ (partition, bucket)| {
            let place = partition.wrapping_mul(37).wrapping_add(bucket as u32) as usize;
            match &mut recent[place % RECENT_ADDRESSES] {
                Some((same, writer)) if *same == address => *writer,
                other => {
                    let writer = *seen.entry(address).or_insert_with(|| find(address));
                    other.insert((address, writer)).1
                }
            }
        });
        let writers = writers.collect();
        if !new_addresses.is_empty() {
            self.open(new_addresses, version)?;
        }
        Ok(writers)
    }

    fn open(&mut self, addresses: Vec<Address>, version: Option<Version>) -> Result<()> {
        let version = match version {
            Some(version) => version,
            None if numbers_follow_table(&self.store) => self.follow()?,
            None => Version::at(&self.store, None),
        };
        let store = self.store.clone();
        let held = self.following.held_version(&store).cloned();
        let (is_outdated, version) = (held.is_some(), held.unwrap_or(version));
        let layout = &store.options().layout;
        let looks_up =
            !self.overwrite && (layout.needs_lookup() || !matches!(self.assigner, Assigner::None));
        for (bucket, first_sequence) in
            self.restorer.restore(&store, &version, addresses, self.overwrite)?
        {
            let (partition, number) = (&bucket.partition, bucket.number);
            let mut message = CommitMessage::new(partition.clone(), number, Some(layout.bucket));
            message.check_from_snapshot = looks_up.then_some(version.id());
            // Two writers that compact one bucket conflict. That is better only than rows which
            // stay hidden, as they do in lookup tables until they are compacted.
            let compacts = layout.needs_lookup() || self.router.owns(partition, number);
            let factory = self.compactors.as_ref().filter(|_| compacts);
            let compactor = factory.map(|factory| factory.create(&bucket)).transpose()?;

            let mut writer = BucketWriter::new(&self.store, message, first_sequence, compactor);
            if let Assigner::Hashes(indexes) = &self.assigner {
                writer.hash_index = indexes.restored_file(partition, number);
            }
            if let Some(basis) = self.following.basis() {
                writer.stamp(basis, self.following.author);
            }
            writer.standing.is_outdated = is_outdated;
            self.writers.push(writer);
        }
        Ok(())
    }
}
