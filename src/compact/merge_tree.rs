//! Compaction of a primary-key bucket: which chosen files are rewritten, and which only move up.

use std::sync::Arc;

use super::File;
use super::bucket::{Bucket, is_small};
use super::history::{History, Reported};
use super::lookup::{Matches, find_older_rows};
use super::record_expiry::RecordExpiry;
use super::universal::{Choice, Levels};
use crate::error::Result;
use crate::merge::{LoneVersion, Merger};
use crate::meta::{DataFileMeta, IndexedLevel};
use crate::options::{ChangelogProducer, MergeEngineKind};
use crate::store::FileStore;
use crate::version::sorted_sections;
use crate::write::{DataFileWriter, FileRole};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// What universal compaction finds due.
    Balanced,
    /// That, and no file left in level 0.
    EmptyLevel0,
    /// One run, in the top level, without deleted rows.
    Full,
}

impl Goal {
    pub(super) fn usual(store: &FileStore, files: &[File]) -> Self {
        let options = store.options();
        // A key that moves leaves a retraction behind, which Java would ignore with the others.
        let hides_moves = options.layout.ignore_delete
            && !options.layout.deletion_vectors
            && Merger::retracts_moved_keys(store.schema(), options);
        if hides_moves && files.iter().any(|file| store.may_hold_retractions(file)) {
            return Self::Full;
        }
        let forced = options.layout.needs_lookup() || options.compaction.universal.force_up_level_0;
        if forced { Self::EmptyLevel0 } else { Self::Balanced }
    }

    fn choose(self, store: &FileStore, levels: &Levels<'_>) -> Option<Choice> {
        let now = store.env().wall_clock();
        match self {
            Self::Balanced => levels.choose(now),
            Self::EmptyLevel0 => levels.choose(now).or_else(|| levels.choose_level_0(now)),
            Self::Full => Some(levels.everything()),
        }
    }

    /// Whether [`compact`] would change anything.
    pub(super) fn is_due(
        self,
        store: &FileStore,
        files: &[File],
        has_deletions: bool,
    ) -> Result<bool> {
        let options = &store.options().compaction;
        let levels = Levels::new(files, &options.universal);
        if self != Self::Full || !levels.is_fully_compacted() {
            return Ok(self.choose(store, &levels).is_some());
        }
        let mut due = has_deletions
            || options.rewrite_all_files
            || files.iter().any(|file| escapes_indexes(store, file));
        if let Some(expiry) = RecordExpiry::of(store)? {
            for file in files {
                due = due || expiry.affects(store, file)?;
            }
        }
        Ok(due)
    }
}

/// Java moves such a file up as it is, so that a table which was loaded in key order has no index.
fn escapes_indexes(store: &FileStore, file: &File) -> bool {
    !store.options().pk_indexes.is_empty() && !IndexedLevel::can_hold(file)
}

pub(super) fn compact(bucket: &mut Bucket, goal: Goal, with_changelog: bool) -> Result<()> {
    let store = bucket.store.clone();
    let options = store.options();
    // Each round leaves fewer runs, or none in level 0, so this ends.
    loop {
        let levels = Levels::new(&bucket.files, &options.compaction.universal);
        let Some(Choice { run_count, level }) = goal.choose(&store, &levels) else { return Ok(()) };
        bucket.check_can_be_rewritten()?;
        let files: Vec<File> =
            levels.runs[..run_count].iter().flat_map(|run| run.files.iter().cloned()).collect();
        let hides_nothing = run_count == levels.runs.len() || options.layout.deletion_vectors;
        let mut step = Step {
            bucket,
            level,
            is_top: level == levels.top,
            drops_retractions: hides_nothing && !options.compaction.keep_retractions,
            purges_deleted_rows: goal == Goal::Full,
            with_changelog,
            // An older version of an expired row must go with it.
            expiry: RecordExpiry::of(&store)?.filter(|_| hides_nothing),
            moved: Vec::new(),
        };
        if levels.is_fully_compacted() {
            files.iter().try_for_each(|file| step.promote(file))?;
        } else {
            step.merge(&files)?;
        }
        step.finish();
        if run_count == levels.runs.len() {
            return Ok(());
        }
    }
}

/// For the newest files of a table without lookups, while older ones are still in level 0.
pub(super) fn merge_in_level_0(bucket: &mut Bucket) -> Result<()> {
    bucket.check_can_be_rewritten()?;
    let files = bucket.files.clone();
    let mut step = Step {
        bucket,
        level: 0,
        is_top: false,
        drops_retractions: false,
        purges_deleted_rows: false,
        with_changelog: false,
        expiry: None,
        moved: Vec::new(),
    };
    step.carry(&files, true)
}

/// Brings some files into one level.
struct Step<'a> {
    bucket: &'a mut Bucket,
    level: i32,
    is_top: bool,
    drops_retractions: bool,
    purges_deleted_rows: bool,
    with_changelog: bool,
    expiry: Option<RecordExpiry>,
    /// Files that only change their level. The bucket is told of all at once, since each change
    /// goes through all its files.
    moved: Vec<File>,
}

impl Step<'_> {
    /// A large file that overlaps no other is left whole. The stretches between those are rewritten.
    fn merge(&mut self, files: &[File]) -> Result<()> {
        let store = self.bucket.store.clone();
        let mut stretch = Vec::new();
        for section in sorted_sections(files, store.key_fields())? {
            let overlaps = section.len() > 1;
            for file in section.into_iter().flatten() {
                if overlaps || is_small(&store, &file) {
                    stretch.push(file);
                } else {
                    self.finish_stretch(&std::mem::take(&mut stretch))?;
                    self.promote(&file)?;
                }
            }
        }
        self.finish_stretch(&stretch)
    }

    fn finish_stretch(&mut self, files: &[File]) -> Result<()> {
        match files {
            [] => Ok(()),
            [only] => self.promote(only),
            _ => self.carry(files, true),
        }
    }

    fn promote(&mut self, file: &File) -> Result<()> {
        let rewrites = self.must_rewrite(file)?;
        if rewrites || file.level != self.level {
            self.carry(std::slice::from_ref(file), rewrites)?;
        }
        Ok(())
    }

    fn must_rewrite(&self, file: &File) -> Result<bool> {
        let store = &self.bucket.store;
        let (layout, options) = (&store.options().layout, &store.options().compaction);
        let has_retractions = store.may_hold_retractions(file);
        let for_lookup = layout.needs_lookup()
            && file.level == 0
            && (layout.deletion_vectors && has_retractions
                || !self.is_top && !self.newest_version_wins()
                || store.options().format.data_file(self.level).format != file.format());
        Ok(for_lookup
            || options.rewrite_all_files
            || escapes_indexes(store, file)
            || self.is_top && has_retractions && self.drops_retractions
            || self.purges_deleted_rows && self.bucket.has_deleted_rows(file)
            || self.expiry.map_or(Ok(false), |expiry| expiry.affects(store, file))?)
    }

    /// Whether older rows have no part in the result for a key of level 0.
    fn newest_version_wins(&self) -> bool {
        let layout = &self.bucket.store.options().layout;
        layout.merge_engine == MergeEngineKind::Deduplicate && layout.sequence_fields.is_empty()
    }

    /// Brings files to the level, and keeps changelog and deletion vectors in step.
    fn carry(&mut self, files: &[File], rewrites: bool) -> Result<()> {
        let store = self.bucket.store.clone();
        let layout = &store.options().layout;
        let level_0: Vec<File> = files.iter().filter(|file| file.level == 0).cloned().collect();
        let looks_up = layout.needs_lookup() && !level_0.is_empty();
        let reported = match layout.changelog_producer {
            _ if !self.with_changelog => None,
            ChangelogProducer::Lookup if looks_up => Some(Reported::AboveLevel0),
            ChangelogProducer::FullCompaction if self.is_top => Some(Reported::AtLevel(self.level)),
            _ => None,
        };
        let merges_older = looks_up && (reported.is_some() || !self.newest_version_wins());
        let older = if merges_older || looks_up && layout.deletion_vectors {
            find_older_rows(self.bucket, &level_0, self.level)?
        } else {
            Vec::new()
        };
        let role = FileRole::Compacted { level: self.level };
        let mut output = rewrites.then(|| self.bucket.writer(role)).transpose()?;
        if reported.is_some() || rewrites && (merges_older || self.expiry.is_some()) {
            let older: &[Matches] = if merges_older { &older } else { &[] };
            let history = History {
                bucket: self.bucket,
                files,
                older,
                reported,
                expiry: self.expiry.filter(|_| rewrites),
                lone: if looks_up && rewrites {
                    LoneVersion::Combined
                } else {
                    LoneVersion::Untouched
                },
            };
            let changelog = self.write_history(&history, output.as_mut())?;
            self.bucket.add_changelog(changelog);
        } else if let Some(output) = &mut output {
            for rows in
                self.bucket.merged(files, &store.schema().fields, !self.drops_retractions)?
            {
                output.write_key_values(&rows?)?;
            }
        }
        match output {
            Some(output) => self.bucket.replace(files, output.finish()?),
            None => self.moved.extend_from_slice(files),
        }
        for Matches { file, positions } in older.iter().filter(|_| layout.deletion_vectors) {
            self.bucket.deletions.delete_rows(&file.file_name, positions);
        }
        Ok(())
    }

    fn finish(self) {
        let moved = |file: &File| Arc::new(DataFileMeta { level: self.level, ..(**file).clone() });
        self.bucket.replace(&self.moved, self.moved.iter().map(moved).collect());
    }

    /// Returns the changelog's files.
    fn write_history(
        &self,
        history: &History<'_>,
        mut output: Option<&mut DataFileWriter>,
    ) -> Result<Vec<File>> {
        let mut changelog = self.bucket.writer(FileRole::Changelog)?;
        history.replay(|rows, changes| {
            if let Some(output) = &mut output {
                let rows = if self.drops_retractions { rows.without_retractions()? } else { rows };
                output.write_key_values(&rows)?;
            }
            changes.map_or(Ok(()), |changes| changelog.write_key_values(&changes))
        })?;
        changelog.finish()
    }
}
