//! A writer keeps up with what is committed while it lives, so that its rows come after those.

use std::collections::HashSet;

use super::bucket_writer::BucketWriter;
use super::buckets::{Assigner, Buckets};
use super::routing::KeyIndex;
use crate::error::{Error, Result, ResultExt};
use crate::meta::{Author, CommitKind, IndexFileMeta, Lineage, SnapshotMark};
use crate::version::{Bucket, Commits, EntryFilter, PastCommit, Version};

/// With more new snapshots than this, reading the buckets again costs less than reading each.
const MOST_FOLLOWED: i64 = 64;

impl Buckets {
    /// Moves on to the latest version, and returns it.
    pub(super) fn follow(&mut self) -> Result<Version> {
        let latest = match &self.following.version {
            Some(fixed) if self.following.is_fixed => fixed.clone(),
            _ => Version::latest(&self.store)?,
        };
        let seen = self.following.version.replace(latest.clone());
        // Rows that bring one new bucket after another must not visit all writers each time.
        if self.has_placed_rows && seen.as_ref().is_some_and(|seen| seen.mark() == latest.mark()) {
            return Ok(latest);
        }
        if let Some(seen) = seen.filter(|seen| self.is_followed() && seen.mark() != latest.mark()) {
            self.observe(seen.mark(), &latest)?;
        }
        self.reload_assigner(&latest)?;
        if self.following.outdated.is_empty() {
            self.following.assigned = Some(latest.clone());
        }
        self.stamp();
        Ok(latest)
    }

    /// Before rows get their numbers, and before compacting.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        let version = self.follow()?;
        if self.following.held_version(&self.store).is_some() {
            return Ok(());
        }
        let is_due = |writer: &&mut BucketWriter| {
            writer.standing.can_reload() && (writer.has_waiting_rows() || !writer.is_idle())
        };
        let due: Vec<_> = self.writers.iter_mut().filter(is_due).collect();
        let addresses = due.iter().map(|writer| (writer.address().0.clone(), writer.address().1));
        let restored = self.restorer.restore(&self.store, &version, addresses.collect(), false)?;
        self.store.env().map(due.into_iter().zip(restored), |(writer, (bucket, next))| {
            writer.reload(&bucket, next)
        })?;
        self.stamp();
        Ok(())
    }

    /// Where keys move between partitions, later rows go to where earlier ones have put their keys,
    /// and nothing in the table would tell a commit that those were aborted.
    pub(super) fn check_none_aborted(&self) -> Result<()> {
        if !matches!(self.assigner, Assigner::Keys(_)) {
            return Ok(());
        }
        let mut paths = Vec::new();
        for writer in &self.writers {
            let (partition, bucket) = writer.address();
            for file in writer.standing.awaited_files() {
                paths.push(file.path(&self.store.paths().bucket_path(partition, bucket)?));
            }
        }
        let io = self.store.io();
        let exist = io.env().map_io(&paths, |path| io.is_file(path))?;
        // A commit may also have put a copy in a file's place, or have come and expired.
        let has_moved_on = || -> Result<bool> {
            let seen = self.following.version.as_ref().map(Version::mark);
            Ok(seen != Some(Version::latest(&self.store)?.mark()))
        };
        if exist.contains(&false) && !has_moved_on()? {
            return Err(Error::invalid_state(
                "earlier messages of this writer were aborted; write again with a new one",
            ));
        }
        Ok(())
    }

    fn stamp(&mut self) {
        let (Some(basis), author) = (self.following.basis(), self.following.author) else { return };
        self.writers.iter_mut().for_each(|writer| writer.stamp(basis, author));
    }

    fn observe(&mut self, seen: SnapshotMark, latest: &Version) -> Result<()> {
        let known: HashSet<_> = self
            .writers
            .iter()
            .map(|writer| writer.address().0)
            .chain(self.assigner.partitions())
            .cloned()
            .collect();
        let filter = match self.assigner {
            Assigner::Keys(_) => EntryFilter::default(),
            _ if known.is_empty() => return Ok(()),
            _ => EntryFilter::of_partitions(known.iter().cloned()),
        };
        let awaits = self.writers.iter().any(|writer| writer.standing.awaits_anything());
        let mut commits = Commits::new(filter);
        let can_follow = (awaits || latest.id() - seen.id <= MOST_FOLLOWED)
            && latest.lineage(seen)? == Lineage::Descends;
        if !can_follow || !commits.read(latest, seen.id)? {
            self.writers.iter_mut().for_each(|writer| writer.standing.lose_track());
            self.following
                .outdated
                .extend(known.into_iter().filter(|_| !matches!(self.assigner, Assigner::None)));
            // What it has handed over may yet be committed, and is then news to it.
            if awaits {
                self.following.author = self.following.author.successor(self.store.env());
            }
            return Ok(());
        }
        commits.after(seen.id).try_for_each(|commit| self.take_in(commit))?;
        for writer in &mut self.writers {
            if writer.standing.settle() && !matches!(self.assigner, Assigner::None) {
                self.following.outdated.insert(writer.address().0.clone());
            }
        }
        Ok(())
    }

    fn take_in(&mut self, commit: &PastCommit) -> Result<()> {
        let mut foreign = Vec::new();
        for entry in &commit.files {
            if !self
                .writer_at(&entry.partition, entry.bucket)
                .is_some_and(|writer| writer.observe(entry))
            {
                foreign.push(entry);
            }
        }
        let (author, mut hash_indexes) = (self.following.author, Vec::new());
        for entry in commit
            .new_indexes
            .iter()
            .filter(|entry| Author::of(&entry.file.file_name) != Some(author))
        {
            if entry.file.index_type == IndexFileMeta::HASH {
                hash_indexes.push((&entry.partition, entry.bucket));
            } else if let Some(writer) = self.writer_at(&entry.partition, entry.bucket) {
                writer.standing.is_outdated = true;
            }
        }
        let (kind, is_shared) = (commit.snapshot.commit_kind, foreign.len() < commit.files.len());
        let placed = match self.assigner {
            Assigner::None => return Ok(()),
            _ if kind == CommitKind::Compact => return Ok(()),
            Assigner::Hashes(_) if kind != CommitKind::Overwrite => hash_indexes,
            _ => foreign.iter().map(|entry| (&entry.partition, entry.bucket)).collect(),
        };
        // The other writers of one job have other buckets and other keys.
        let concerns_us = kind == CommitKind::Overwrite
            || placed.iter().any(|(partition, bucket)| self.router.owns(partition, *bucket))
            || !is_shared
                && !placed.is_empty()
                && self.router.takes_any(&Bucket::of_entries(foreign)).optional()?.unwrap_or(true);
        self.following.outdated.extend(
            placed.into_iter().filter(|_| concerns_us).map(|(partition, _)| partition.clone()),
        );
        Ok(())
    }

    /// Only between commits: until then, the rows that it has placed must stay where they are.
    fn reload_assigner(&mut self, version: &Version) -> Result<()> {
        let has_rows = |writer: &BucketWriter| writer.standing.awaited_files().next().is_some();
        if self.following.outdated.is_empty()
            || self.has_placed_rows
            || self.writers.iter().any(has_rows)
        {
            return Ok(());
        }
        let outdated = std::mem::take(&mut self.following.outdated);
        match &mut self.assigner {
            Assigner::None => {}
            Assigner::Keys(index) => *index = KeyIndex::new(&self.router, true)?,
            Assigner::Hashes(indexes) => {
                indexes.retain(|partition| !outdated.contains(partition))?;
                for writer in
                    self.writers.iter_mut().filter(|writer| outdated.contains(writer.address().0))
                {
                    let (partition, bucket) = writer.address();
                    indexes.load(version, std::slice::from_ref(partition))?;
                    writer.hash_index = indexes.restored_file(partition, bucket);
                }
            }
        }
        Ok(())
    }
}
