//! The lock under which a table's snapshots, schemas and tags are created.

use std::sync::Arc;

use crate::error::{ErrorCode, Result, ResultExt};
use crate::runtime::Env;

/// Exclusive locks by name, which other processes respect.
pub(crate) trait Locks: Send + Sync {
    /// Waits for the lock. `object` is `t` or `t$branch_b`.
    fn acquire(&self, env: &Env, database: &str, object: &str) -> Result<Box<dyn Lease>>;
}

/// A lock that was acquired. Dropping it releases the lock.
pub(crate) trait Lease: Send + Sync {
    /// Fails unless the lock is still held.
    fn confirm(&self, env: &Env) -> Result<()>;
}

pub(crate) struct TableLock {
    /// An error if the table needs a lock that nobody can give.
    pub(crate) locks: Result<Arc<dyn Locks>>,
    pub(crate) database: String,
    pub(crate) table: String,
    /// What the paths of a branch's files start with, up to its name.
    pub(crate) branch_prefix: String,
}

/// What stands between a `FileIo` and a file that must not exist yet.
#[derive(Clone, Default)]
pub(super) enum Locking {
    #[default]
    Unneeded,
    Needed(Arc<TableLock>),
    Held(Arc<Vec<Box<dyn Lease>>>),
}

impl Locking {
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Needed(lock) => lock.locks.clone().map(drop),
            _ => Ok(()),
        }
    }

    /// Java locks a branch under its own name or the table's, depending on how the branch was
    /// chosen. So a branch's file takes both, the table's first.
    pub(super) fn acquired(&self, env: &Env, path: &str) -> Result<Self> {
        let Self::Needed(lock) = self else { return Ok(self.clone()) };
        let TableLock { database, table, .. } = &**lock;
        let locks = lock.locks.clone()?;
        let branch = path.strip_prefix(&lock.branch_prefix).and_then(|rest| rest.split('/').next());
        let of_branch = branch.map(|branch| format!("{table}$branch_{branch}"));
        let mut leases = Vec::new();
        for object in [table].into_iter().chain(&of_branch) {
            env.check()?;
            let lease = locks.acquire(env, database, object).map_err(|error| match error.code() {
                // These would be taken for the state of the file.
                ErrorCode::NotFound | ErrorCode::AlreadyExists => {
                    error.with_code(ErrorCode::Unavailable)
                }
                _ => error,
            });
            leases.insert(0, lease.context(|| format!("the lock of '{database}.{object}'"))?);
        }
        Ok(Self::Held(Arc::new(leases)))
    }

    /// CONFLICT if a lock that was held may have gone to somebody else.
    pub(super) fn confirm(&self, env: &Env) -> Result<()> {
        let Self::Held(leases) = self else { return Ok(()) };
        let confirmed = leases.iter().try_for_each(|lease| lease.confirm(env));
        env.check()?;
        confirmed.map_err(|error| error.with_code(ErrorCode::Conflict).context("the lock was lost"))
    }
}
