//! The upkeep that follows each commit, unless the table is `write-only`.

use std::sync::Arc;
use std::time::Duration;

use super::automatic_tags::AutomaticTagger;
use super::partitions::Strategy;
use super::{consumers, expire_changelog, expire_partitions, expire_snapshots, tags};
use crate::commit::{BATCH_IDENTIFIER, TableCommit};
use crate::error::Result;
use crate::options::Operation;
use crate::runtime::LogLevel;
use crate::store::FileStore;

pub(crate) struct AfterCommit {
    tagger: Option<AutomaticTagger>,
    /// The uptime at which partitions are checked next.
    partition_check: Option<Duration>,
    /// Whose options the others follow.
    schema_id: i64,
}

impl AfterCommit {
    /// Refuses the options that it could not honour later.
    pub(crate) fn new(store: &FileStore) -> Result<Self> {
        let options = &store.options().retention;
        let mut upkeep = Self { tagger: None, partition_check: None, schema_id: store.schema().id };
        if store.options().layout.write_only {
            return Ok(upkeep);
        }
        store.check(Operation::Upkeep)?;
        upkeep.tagger = options.tags.automatic.as_ref().map(AutomaticTagger::new).transpose()?;
        if options.partitions.lifetime.is_some() && !store.partition_fields().is_empty() {
            Strategy::new(store)?;
            // The first wait is cut short by chance, so that short jobs get their turn too.
            let chance = store.env().random() % 256 + 1;
            let wait = options.partitions.check_interval / 256 * chance;
            upkeep.partition_check = Some(store.env().uptime().saturating_add(wait));
        }
        Ok(upkeep)
    }

    /// The table as it is now, since a committer may outlive the options that it began with.
    fn follow_options(&mut self, store: &FileStore) -> Result<Arc<FileStore>> {
        let current = store.current()?;
        if current.schema().id != self.schema_id {
            let renewed = Self::new(&current)?;
            let partition_check = renewed
                .partition_check
                .map(|due| self.partition_check.map_or(due, |before| before.min(due)));
            *self = Self { partition_check, ..renewed };
        }
        Ok(current)
    }

    /// The commit has succeeded whatever happens here, so failures only go to the log.
    pub(crate) fn run(&mut self, commit: &mut TableCommit, identifier: i64) {
        let env = commit.store().env().clone();
        let report = |task: &str, outcome: Result<()>| {
            if let Err(error) = outcome {
                env.log(LogLevel::Warn, "maintain", format_args!("{task} failed: {error}"));
            }
        };
        let store = match self.follow_options(commit.store()) {
            Ok(store) if store.options().layout.write_only => return,
            Ok(store) => store,
            Err(error) => return report("upkeep", Err(error)),
        };
        let options = &store.options().retention;
        if let Some(tagger) = &mut self.tagger {
            report("creating tags", tagger.run(&store));
        }
        if options.tags.expire_by_time {
            report("expiring tags", tags::expire(&store).map(drop));
        }
        let ends_input = options.partitions.check_after_batch && identifier == BATCH_IDENTIFIER;
        let now = store.env().uptime();
        if self.partition_check.is_some_and(|due| ends_input || now >= due) {
            report("expiring partitions", expire_partitions(&store, commit, identifier).map(drop));
            self.partition_check = Some(now.saturating_add(options.partitions.check_interval));
        }
        report("expiring consumers", consumers::expire(&store).map(drop));
        report("expiring snapshots", expire_snapshots(&store).map(drop));
        if options.changelog_outlives_snapshots() {
            report("expiring changelog", expire_changelog(&store).map(drop));
        }
    }
}
