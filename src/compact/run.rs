//! Runs a task by its kind of work.

use std::sync::Arc;

use super::bucket::Bucket;
use super::merge_tree::Goal;
use super::meter::Listener;
use super::task::{CompactTask, Work};
use super::{
    adoption, append, cluster, field_groups, materialize, merge_tree, plan, postponed, rescale,
};
use crate::commit::merge_manifests;
use crate::error::{Error, Result};
use crate::meta::{Author, CommitMessage, POSTPONE_BUCKET};
use crate::options::BucketMode;
use crate::store::{Change, FileStore};

/// What a task has made.
#[derive(Default)]
pub(super) struct Done {
    pub(super) messages: Vec<CommitMessage>,
    /// No message can say which manifests were merged, so such a task commits by itself.
    pub(super) snapshot: Option<i64>,
}

/// The table as it is for rewriting the input's files.
fn rewriting(store: &Arc<FileStore>, input: &CommitMessage) -> Result<Arc<FileStore>> {
    plan::check_supported(store)?;
    let planned_on = input.check_from_snapshot.map(|id| store.snapshots().try_get(id));
    Ok(planned_on.transpose()?.flatten().map_or(store.clone(), |snapshot| {
        store.with(Change::Stamp(snapshot.mark(), Author::new(store.env())))
    }))
}

fn compact(
    store: &Arc<FileStore>,
    input: &CommitMessage,
    full: bool,
) -> Result<Vec<CommitMessage>> {
    if store.options().layout.data_evolution {
        return Ok(vec![field_groups::rewrite(store, input)?]);
    }
    let (mut bucket, files) = (Bucket::of_input(store, input)?, &input.data.new_files);
    if input.bucket == POSTPONE_BUCKET {
        return postponed::place(&bucket, input, full);
    } else if store.has_primary_key() {
        let goal = if full { Goal::Full } else { Goal::usual(store, files) };
        merge_tree::compact(&mut bucket, goal, true)?;
    } else if store.bucket_mode() == BucketMode::Unaware {
        append::rewrite(&mut bucket, files)?;
    } else {
        append::compact_in_order(&mut bucket, full)?;
    }
    messages_of(input, bucket)
}

fn messages_of(input: &CommitMessage, mut bucket: Bucket) -> Result<Vec<CommitMessage>> {
    bucket.index_levels()?;
    let (data, compact) = (Default::default(), bucket.hand_over()?);
    let message = CommitMessage { data, compact, ..input.clone() };
    Ok(Vec::from_iter((!message.is_empty()).then_some(message)))
}

impl CompactTask {
    /// Writes new files, and changes no row until its messages are committed. After a failure none
    /// of the files is left.
    pub(crate) fn run(&self, store: &Arc<FileStore>) -> Result<Vec<CommitMessage>> {
        Ok(self.run_with(store, &|_| Ok(()))?.messages)
    }

    pub(super) fn run_with(&self, store: &Arc<FileStore>, listener: Listener<'_>) -> Result<Done> {
        if self.table != store.paths().branch_root() {
            return Err(Error::invalid_argument(format_args!(
                "the compaction task was planned for {}, not for {}",
                self.table,
                store.paths().branch_root()
            )));
        }
        let messages = match (&self.work, &self.inputs[..]) {
            (Work::Manifests { user, .. }, []) => {
                return Ok(Done { snapshot: merge_manifests(store, user)?, ..Done::default() });
            }
            (Work::Adopt { files }, []) => adoption::run(store, files, listener)?,
            (Work::Index(work), [input]) => work.run(store, input, listener)?,
            (Work::Rescale { buckets }, inputs @ [first, ..]) => {
                rescale::run(&rewriting(store, first)?, inputs, *buckets, listener)?
            }
            (Work::Compact { full }, [input]) => compact(&rewriting(store, input)?, input, *full)?,
            (Work::Cluster { columns, strategy, level }, [input]) => {
                let mut bucket = Bucket::of_input(&rewriting(store, input)?, input)?;
                cluster::run(&mut bucket, columns, *strategy, *level, listener)?;
                messages_of(input, bucket)?
            }
            (Work::Materialize, [input]) => {
                let mut bucket = Bucket::of_input(&rewriting(store, input)?, input)?;
                materialize::run(&mut bucket, listener)?;
                messages_of(input, bucket)?
            }
            _ => return Err(Error::corrupt("a compaction task has the wrong number of buckets")),
        };
        Ok(Done { messages, snapshot: None })
    }
}
