//! Lines up the rows of several sorted runs by key, to compare states of a bucket.

use super::key_order::{Arrangement, group_by_key};
use super::rounds::Round;
use super::{KeyValueBatch, Merger, Run, Versions};
use crate::runtime::Env;
use crate::types::BatchStream;

/// All rows that the runs have in one range of keys.
pub(crate) struct Aligned {
    /// The rows of the first run, then those of the second, and so on.
    pub(crate) batch: KeyValueBatch,
    /// Where each run's rows end in `batch`.
    pub(crate) stream_ends: Vec<u32>,
    /// The rows of each key, in the order of the runs.
    pub(crate) versions: Versions,
}

impl Merger {
    /// The runs have this merger's columns, and are all open together.
    pub(crate) fn align(&self, env: &Env, runs: Vec<Run>) -> BatchStream<Aligned> {
        let (roles, run_count) = (self.roles().clone(), runs.len());
        let mut rounds = self.rounds(env, runs);
        let line_up = move |round: &mut Round<'_>| {
            let mut stream_ends = vec![0; run_count];
            round.shares.iter().for_each(|share| stream_ends[share.run] = share.heads.len() as u32);
            (1..run_count).for_each(|run| stream_ends[run] += stream_ends[run - 1]);
            let batch = round.whole_rows(&roles)?;
            let keys = &roles.heads_of(&batch).columns[..roles.key_count];
            let versions = group_by_key(keys, Arrangement::SortedRuns)?;
            Ok(Aligned { batch, stream_ends, versions })
        };
        Box::new(std::iter::from_fn(move || rounds.next(&line_up).transpose()))
    }
}
