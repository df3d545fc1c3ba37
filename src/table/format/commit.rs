//! A format table's committer. It makes no snapshots, so it has no ids to return.

use crate::commit::{BATCH_IDENTIFIER, Committable, DirectoryCommit, PartitionSpec};
use crate::error::{Error, Result};
use crate::table::Committer;

fn refuse_stream(identifier: i64) -> Result<()> {
    match identifier {
        BATCH_IDENTIFIER => Ok(()),
        _ => {
            Err(Error::unsupported("streaming commits to a format table; use PAIMON_BATCH_COMMIT"))
        }
    }
}

impl Committer for DirectoryCommit {
    fn apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>> {
        refuse_stream(identifier)?;
        self.publish(&changes.messages, false).map(|()| None)
    }

    fn filter_and_apply(&mut self, identifier: i64, changes: &Committable) -> Result<Option<i64>> {
        refuse_stream(identifier)?;
        self.publish(&changes.messages, true).map(|()| None)
    }

    fn truncate(&mut self) -> Result<i64> {
        self.clear(&[PartitionSpec::new()]).map(|()| 0)
    }

    fn drop_matching(&mut self, specs: &[PartitionSpec]) -> Result<i64> {
        self.clear(specs).map(|()| 0)
    }

    fn expire_partitions(&mut self) -> Result<Vec<String>> {
        Err(Error::unsupported("expiring the partitions of a format table"))
    }

    fn abort(&self, changes: &Committable) -> Result<()> {
        self.discard(&changes.messages)
    }
}
