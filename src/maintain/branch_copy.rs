//! Copies what a branch owns into another one.

use std::collections::HashMap;

use super::expire::read_existing;
use super::tags;
use crate::error::Result;
use crate::io::{PutMode, path};
use crate::meta::{Offsets, Snapshot, Tag};
use crate::store::FileStore;

pub(super) struct BranchCopy<'a> {
    source: &'a FileStore,
    target: &'a FileStore,
    /// The target's own copy of each file of real-time offsets, which outlives the source.
    offsets_files: HashMap<String, String>,
}

impl<'a> BranchCopy<'a> {
    pub(super) fn new(source: &'a FileStore, target: &'a FileStore) -> Self {
        Self { source, target, offsets_files: HashMap::new() }
    }

    pub(super) fn schema(&self, id: i64, mode: PutMode) -> Result<()> {
        let json = self.source.io().read(&self.source.schemas().path(id), None)?;
        self.target.io().put(&self.target.schemas().path(id), json, mode)
    }

    pub(super) fn snapshot(&mut self, snapshot: &Snapshot, mode: PutMode) -> Result<()> {
        let json = self.with_own_offsets(snapshot)?.to_json()?;
        self.target.io().put(&self.target.snapshots().path(snapshot.id), json, mode)
    }

    pub(super) fn tag(&mut self, name: &str, tag: &Tag) -> Result<()> {
        let json = Tag { snapshot: self.with_own_offsets(&tag.snapshot)?, ..*tag }.to_json()?;
        self.target.io().put(&self.target.tags().path(name)?, json, PutMode::Replace)?;
        tags::summarize(self.target, name);
        Ok(())
    }

    /// After a rename: snapshots hold the full path of their offsets, which has changed.
    pub(super) fn restate_offsets(&mut self) -> Result<()> {
        let (snapshots, tags) = (self.source.snapshots(), self.source.tags().all()?);
        let snapshots = read_existing(self.source, &snapshots, snapshots.ids()?)?;
        let has_offsets = |snapshot: &Snapshot| Offsets::file_of(snapshot).is_some();
        snapshots
            .iter()
            .filter(|it| has_offsets(it))
            .try_for_each(|it| self.snapshot(it, PutMode::Replace))?;
        let mut tags = tags.iter().filter(|(_, tag)| has_offsets(&tag.snapshot));
        tags.try_for_each(|(name, tag)| self.tag(name, tag))
    }

    fn with_own_offsets(&mut self, snapshot: &Snapshot) -> Result<Snapshot> {
        let mut copy = snapshot.clone();
        let Some(file) = copy.properties.as_mut().and_then(|all| all.get_mut(Offsets::PROPERTY))
        else {
            return Ok(copy);
        };
        let name = path::file_name(file).to_owned();
        *file = match self.offsets_files.get(&name) {
            Some(own) => own.clone(),
            None => {
                let offsets = Offsets::read(self.source.io(), self.source.paths(), snapshot)?;
                let directory = self.target.paths().branch_root();
                offsets.write(self.target.io(), directory, PutMode::Replace)?
            }
        };
        self.offsets_files.insert(name, file.clone());
        Ok(copy)
    }
}
