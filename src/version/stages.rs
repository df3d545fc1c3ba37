//! Dividing a snapshot's manifests so that its buckets need not all be held at once.

use std::collections::VecDeque;
use std::sync::Arc;

use super::pass::Pass;
use super::share::{Cut, Share};
use super::{Bucket, EntryReader, Listed};
use crate::error::{ErrorCode, Result};
use crate::meta::{FileKind, ManifestFileMeta};
use crate::store::FileStore;
use crate::types::{Datum, TypeKind};

/// Fewer would leave threads idle.
const FILES_AT_A_TIME: u64 = 100_000;
/// An eager reader's first stage is of so many files, and each later one of as many as came before.
const FIRST_FILES: u64 = 1000;
/// A stage aims at this part of the limit, since its reader may still be holding the one before.
const STAGES_PER_LIMIT: u64 = 4;
/// A guess for sizing stages, which are divided if it was too low.
const BYTES_PER_FILE: usize = 1 << 10;

/// A reading of a version's files, some at a time.
pub(crate) struct Stages {
    cut: Cut,
    is_eager: bool,
    /// `None` before the first stage.
    rest: Option<VecDeque<Stage>>,
}

#[derive(Clone)]
struct Stage {
    adding: Vec<ManifestFileMeta>,
    /// Those whose DELETEs may concern `adding`.
    deleting: Arc<[ManifestFileMeta]>,
    /// `None` for all entries.
    share: Option<Share>,
}

impl Stages {
    pub(crate) fn new(cut: Cut) -> Self {
        Self { cut, is_eager: false, rest: None }
    }

    /// Its first stages are small, so that they come soon.
    pub(crate) fn eager(cut: Cut) -> Self {
        Self { is_eager: true, ..Self::new(cut) }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.rest.as_ref().is_some_and(VecDeque::is_empty)
    }

    /// The buckets of the next stage, which may be none.
    pub(super) fn next<F: Listed>(
        &mut self,
        manifests: impl FnOnce() -> Result<Vec<ManifestFileMeta>>,
        reader: &EntryReader<'_>,
    ) -> Result<Vec<Bucket<F>>> {
        let rest = match &mut self.rest {
            Some(rest) => rest,
            None => {
                let stages = self.lay_out(reader, manifests()?)?;
                self.rest.insert(stages)
            }
        };
        let env = reader.store.env();
        while let Some(stage) = rest.front() {
            // A share cannot be divided further, so it takes what it needs.
            let aim = stage.share.is_none().then(|| env.limit_over(STAGES_PER_LIMIT));
            let mut pass = Pass::new(env, stage.share.as_ref(), aim)?;
            pass.aims_for_deletes = self.cut == Cut::BetweenBuckets;
            let smaller = match reader.live(&stage.adding, &stage.deleting, &pass, None) {
                Err(error) if error.code() == ErrorCode::MemoryLimit && aim.is_some() => {
                    stage.divide::<F>(self.cut, reader, pass.into_bytes())?
                }
                read => {
                    let buckets = pass.hand_over(read?)?;
                    rest.pop_front();
                    return Ok(buckets);
                }
            };
            rest.pop_front();
            smaller.into_iter().rev().for_each(|stage| rest.push_front(stage));
        }
        Ok(Vec::new())
    }

    fn lay_out(
        &self,
        reader: &EntryReader<'_>,
        manifests: Vec<ManifestFileMeta>,
    ) -> Result<VecDeque<Stage>> {
        let env = reader.store.env();
        let most = FILES_AT_A_TIME.min((env.limit_over(STAGES_PER_LIMIT) / BYTES_PER_FILE) as u64);
        let is_full = |files: u64, before: u64| {
            files >= if self.is_eager { most.min(before.max(FIRST_FILES)) } else { most }
        };
        let deleting = |all: &[ManifestFileMeta]| -> Arc<[_]> {
            all.iter().filter(|manifest| manifest.deleted_files > 0).cloned().collect()
        };
        if self.cut == Cut::BetweenBuckets {
            let stage = |adding: Vec<_>| Stage { deleting: deleting(&adding), adding, share: None };
            return Ok(by_partition(reader.store, manifests, is_full)
                .into_iter()
                .map(stage)
                .collect());
        }
        let (deleting, mut stages) = (deleting(&manifests), VecDeque::<Stage>::new());
        let (mut files, mut before) = (0_u64, 0_u64);
        for manifest in reader.choose(&manifests, FileKind::Add)? {
            // A manifest is read by one thread.
            let is_narrow = |stage: &Stage| {
                self.is_eager
                    && before > 0
                    && !env.is_memory_limited()
                    && stage.adding.len() < env.workers()
            };
            match stages.back_mut() {
                Some(last) if !is_full(files, before) || is_narrow(last) => {
                    last.adding.push(manifest.clone())
                }
                _ => {
                    (files, before) = (0, before.saturating_add(files));
                    stages.push_back(Stage {
                        adding: vec![manifest.clone()],
                        deleting: deleting.clone(),
                        share: None,
                    });
                }
            }
            files = files.saturating_add(manifest.added_files);
        }
        Ok(stages)
    }
}

impl Stage {
    /// For one that was refused memory once it had so many `bytes`.
    fn divide<F: Listed>(
        &self,
        cut: Cut,
        reader: &EntryReader<'_>,
        bytes: usize,
    ) -> Result<Vec<Self>> {
        if cut == Cut::Anywhere && self.adding.len() > 1 {
            let halves = self.adding.chunks(self.adding.len().div_ceil(2));
            let half = |adding: &[_]| Self {
                adding: adding.to_vec(),
                deleting: self.deleting.clone(),
                share: None,
            };
            return Ok(halves.map(half).collect());
        }
        let shares = Share::divide(cut, &reader.slot_sizes::<F>(&self.adding, cut)?, bytes);
        Ok(shares.into_iter().map(|share| Self { share: Some(share), ..self.clone() }).collect())
    }
}

/// Groups of manifests that share no partition, each in the order of the snapshot. `is_full` is
/// given the files of a group and of those before it.
fn by_partition(
    store: &FileStore,
    manifests: Vec<ManifestFileMeta>,
    is_full: impl Fn(u64, u64) -> bool,
) -> Vec<Vec<ManifestFileMeta>> {
    let Some(stage_of) = stage_numbers(store, &manifests, is_full) else { return vec![manifests] };
    let mut stages = vec![Vec::new(); stage_of.iter().max().map_or(0, |last| last + 1)];
    for (manifest, stage) in manifests.into_iter().zip(stage_of) {
        stages[stage].push(manifest);
    }
    stages
}

/// `None` unless all manifests bound the first partition column in an order that writers share.
fn stage_numbers(
    store: &FileStore,
    manifests: &[ManifestFileMeta],
    is_full: impl Fn(u64, u64) -> bool,
) -> Option<Vec<usize>> {
    use TypeKind::{BigInt, Date, Int, SmallInt, TinyInt, VarChar};
    let kind = store.partition_fields().first()?.kind();
    if !matches!(kind, TinyInt | SmallInt | Int | BigInt | Date | VarChar(_)) {
        return None;
    }
    let mut ranges = Vec::new();
    for (place, manifest) in manifests.iter().enumerate() {
        let stats = manifest.partition_stats.view().ok()?;
        let [min, max] = [stats.min, stats.max]
            .map(|row| row.get(0, kind).ok().filter(|bound| !bound.is_null()));
        let (min, max) = min.zip(max).filter(|(min, max)| min <= max)?;
        // Null sorts first.
        ranges.push((if stats.null_count(0) == Some(0) { min } else { Datum::Null }, max, place));
    }
    ranges.sort_unstable();
    let (mut numbers, mut stage, mut files, mut end) =
        (vec![0; manifests.len()], 0, 0_u64, Datum::Null);
    let mut before = 0_u64;
    for (min, max, place) in ranges {
        if files > 0 && is_full(files, before) && min > end {
            (stage, files, before) = (stage + 1, 0, before.saturating_add(files));
        }
        numbers[place] = stage;
        files = files.saturating_add(manifests[place].added_files);
        end = end.max(max);
    }
    Some(numbers)
}
