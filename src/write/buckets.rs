//! The buckets that a writer has open, and how rows find theirs.

use std::sync::Arc;

use ahash::{AHashMap, AHashSet};

use super::bucket_writer::BucketWriter;
use super::input::Rows;
use super::restore::Restored;
use super::routing::{HashIndexes, KeyIndex, Router, Routes};
use super::{CompactorFactory, WriteSpec};
use crate::error::Result;
use crate::meta::{CommitMessage, Snapshot};
use crate::options::BucketMode;
use crate::store::FileStore;
use crate::types::BinaryRow;

const RECENT_ADDRESSES: usize = 256;

enum Assigner {
    /// The rows' values alone decide.
    None,
    Hashes(HashIndexes),
    Keys(KeyIndex),
}

pub(super) struct Buckets {
    store: Arc<FileStore>,
    router: Router,
    assigner: Assigner,
    overwrite: bool,
    compactors: Option<Arc<dyn CompactorFactory>>,
    pub(super) writers: Vec<BucketWriter>,
    by_address: AHashMap<(BinaryRow, i32), u32>,
}

impl Buckets {
    pub(super) fn new(store: &Arc<FileStore>, router: &Router, spec: &WriteSpec) -> Result<Self> {
        let assigner = match store.bucket_mode() {
            BucketMode::Dynamic => Assigner::Hashes(HashIndexes::new(router, !spec.overwrite)?),
            BucketMode::CrossPartition => Assigner::Keys(KeyIndex::new(router, !spec.overwrite)?),
            _ => Assigner::None,
        };
        let compacts = !store.options().layout.write_only && router.only_bucket().is_none();
        Ok(Self {
            store: store.clone(),
            router: router.clone(),
            assigner,
            overwrite: spec.overwrite,
            compactors: spec.compactors.clone().filter(|_| compacts),
            writers: Vec::new(),
            by_address: AHashMap::new(),
        })
    }

    /// The rows to store, each with the index of its writer. They differ from the given ones where
    /// keys move between partitions.
    pub(super) fn assign(
        &mut self,
        mut rows: Rows,
        mut routes: Routes,
    ) -> Result<(Rows, Vec<u32>)> {
        match (&mut self.assigner, self.router.only_bucket()) {
            (Assigner::Hashes(indexes), _) => indexes.assign(&mut routes)?,
            (Assigner::Keys(index), _) => (rows, routes) = index.assign(rows, &routes)?,
            (Assigner::None, Some(bucket)) => routes.codes.fill(bucket),
            (Assigner::None, None) => {}
        }
        Ok((rows, self.writers_of(&routes)?))
    }

    /// Charges the index of keys, which may have grown, to the scope.
    pub(super) fn reserve_memory(&mut self) -> Result<()> {
        match &mut self.assigner {
            Assigner::None => Ok(()),
            Assigner::Hashes(indexes) => indexes.reserve_memory(),
            Assigner::Keys(index) => index.reserve_memory(),
        }
    }

    /// Each writer, with its new hash index if it needs one.
    pub(super) fn with_index_changes(&mut self) -> Vec<(&mut BucketWriter, Option<Vec<u8>>)> {
        let mut changes = match &mut self.assigner {
            Assigner::Hashes(indexes) => indexes.take_changes(),
            _ => AHashMap::new(),
        };
        let mut hashes_of =
            |(partition, bucket): (&BinaryRow, i32)| changes.remove(&(partition.clone(), bucket));
        let mut paired = Vec::with_capacity(self.writers.len());
        for writer in &mut self.writers {
            let hashes = hashes_of(writer.address());
            paired.push((writer, hashes));
        }
        paired
    }

    pub(super) fn hand_over(&mut self, user: &str, identifier: i64) -> Result<Vec<CommitMessage>> {
        self.close_idle(user, identifier)?;
        let messages = self.writers.iter_mut().filter_map(|writer| writer.hand_over(identifier));
        let messages = messages.collect();
        if self.router.only_bucket().is_some() {
            self.writers.clear();
        }
        let addresses = self.writers.iter().map(BucketWriter::address);
        self.by_address = addresses.map(|(p, bucket)| (p.clone(), bucket)).zip(0..).collect();
        Ok(messages)
    }

    /// Forgets the partitions that have nothing new and whose earlier files are all committed, so
    /// that an endless stream does not hold on to every partition that it has touched.
    fn close_idle(&mut self, user: &str, identifier: i64) -> Result<()> {
        let partitions_of = |is_busy: &dyn Fn(&BucketWriter) -> bool| -> AHashSet<BinaryRow> {
            let busy = self.writers.iter().filter(|writer| is_busy(writer));
            busy.map(|writer| writer.address().0.clone()).collect()
        };
        let mut busy = partitions_of(&|writer| !writer.is_idle());
        if self.overwrite || self.writers.iter().all(|writer| busy.contains(writer.address().0)) {
            return Ok(());
        }
        // One identifier may make two snapshots, so only those before it are surely complete.
        let snapshots = self.store.snapshots();
        let is_other =
            |found: &Result<Snapshot>| found.as_ref().is_ok_and(|it| it.commit_user != user);
        let latest = snapshots.newest_first().find(|found| !is_other(found)).transpose()?;
        let committed = latest.map(|it| it.commit_identifier).filter(|id| *id < identifier);
        busy.extend(partitions_of(&|writer| writer.last_commit >= committed));
        self.writers.retain(|writer| busy.contains(writer.address().0));
        match &mut self.assigner {
            Assigner::Hashes(indexes) => indexes.retain(|partition| busy.contains(partition)),
            _ => Ok(()),
        }
    }

    fn writers_of(&mut self, routes: &Routes) -> Result<Vec<u32>> {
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
            self.open(new_addresses)?;
        }
        Ok(writers)
    }

    fn open(&mut self, addresses: Vec<(BinaryRow, i32)>) -> Result<()> {
        let restored = Restored::read(&self.store, addresses, self.overwrite)?;
        let layout = &self.store.options().layout;
        for bucket in &restored.buckets {
            let (partition, number) = (&bucket.partition, bucket.number);
            let (read_snapshot, hash_index) = match &self.assigner {
                Assigner::Hashes(indexes) => indexes.origin(partition, number).unzip(),
                Assigner::Keys(index) => (Some(index.snapshot_id()), None),
                Assigner::None => (layout.needs_lookup().then_some(restored.snapshot_id), None),
            };
            let mut message = CommitMessage::new(partition.clone(), number, Some(layout.bucket));
            message.check_from_snapshot = read_snapshot.filter(|_| !self.overwrite);
            // Two writers that compact one bucket conflict. That is better only than rows which
            // stay hidden, as they do in lookup tables until they are compacted.
            let compacts = layout.needs_lookup() || self.router.owns(partition, number);
            let factory = self.compactors.as_ref().filter(|_| compacts);
            let compactor = factory.map(|factory| factory.create(bucket)).transpose()?;
            let first_sequence = restored.next_sequence(bucket);
            let mut writer = BucketWriter::new(&self.store, message, first_sequence, compactor);
            writer.hash_index = hash_index.flatten();
            self.writers.push(writer);
        }
        Ok(())
    }
}
