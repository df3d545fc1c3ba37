//! In a table whose compaction looks up older rows, a row above level 0 already includes the rows
//! of its key in higher levels. An engine that combines versions must not see those again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::BucketFiles;
use crate::error::Result;
use crate::merge::{Merger, Run, run_of};
use crate::meta::DataFileMeta;

use crate::predicate::Predicate;
use crate::version::{Section, levels_hold_whole_rows, sorted_sections};

impl BucketFiles {
    /// Where it matters, takes the files above level 0 out of the section, and gives them as one
    /// run that has each key's row from the lowest level.
    pub(super) fn take_settled_run(
        &self,
        section: &mut Section,
        merger: &Arc<Merger>,
        key_filter: Option<&Predicate>,
    ) -> Result<Option<Run>> {
        if !levels_hold_whole_rows(self.store.options()) {
            return Ok(None);
        }
        let mut levels: BTreeMap<i32, Vec<Arc<DataFileMeta>>> = BTreeMap::new();
        for file in section.iter().flatten().filter(|file| file.level > 0) {
            levels.entry(file.level).or_default().push(file.clone());
        }
        if levels.len() < 2 {
            return Ok(None);
        }
        section.iter_mut().for_each(|run| run.retain(|file| file.level == 0));
        section.retain(|run| !run.is_empty());
        let mut runs = Vec::new();
        for files in levels.values() {
            let in_key_order = sorted_sections(files, self.store.key_fields())?.concat().concat();
            let batches = self.run_batches(in_key_order, merger.clone(), key_filter.cloned());
            runs.push(run_of(batches, merger.roles()));
        }
        let lowest = merger.align(self.store.env(), runs).map(|aligned| {
            let aligned = aligned?;
            aligned.batch.take(&aligned.versions.groups().map(|rows| rows[0]).collect::<Vec<_>>())
        });
        Ok(Some(run_of(Box::new(lowest), merger.roles())))
    }
}
