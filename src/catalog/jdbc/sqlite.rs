//! A catalog in an SQLite file. Each transaction opens it anew, so nothing is held between calls.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, TransactionBehavior, params_from_iter};

use super::sql::{Driver, Rows, Statement};
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::Lease;
use crate::options::RawOptions;
use crate::runtime::{Env, LogLevel, lock};

/// How long SQLite itself waits for a busy file, between two looks at the scope.
const WAIT_STEP: Duration = Duration::from_millis(20);
/// In UTC, as Java expects. The milliseconds tell a lock from a later one of the same name.
const NOW: &str = "strftime('%Y-%m-%d %H:%M:%f', 'now')";

#[derive(Clone)]
pub(super) struct Sqlite {
    /// Absolute, and starts with `file:`.
    uri: String,
    busy_timeout: Duration,
}

impl Sqlite {
    /// `place` is a path or a `file:` URI, without the query that `properties` have.
    pub(super) fn new(place: &str, query: &str, properties: &RawOptions) -> Result<Self> {
        let escaped = |path: &str| path.replace('%', "%25").replace('?', "%3F").replace('#', "%23");
        let path = place.strip_prefix("file:").map_or_else(|| escaped(place), str::to_owned);
        if path.is_empty() || path.starts_with(':') || properties.text("mode") == Some("memory") {
            return Err(Error::unsupported("an SQLite catalog that is not in a file"));
        }
        let mut directory = String::new();
        if !path.starts_with('/') {
            directory = escaped(&crate::io::path::normalize(".")?) + "/";
        }
        // After two slashes, a URI has a host.
        let start = if path.starts_with("//") && place.starts_with("file:") { "" } else { "//" };
        Ok(Self {
            uri: format!("file:{start}{directory}{path}?{query}"),
            busy_timeout: properties.value_or("busy_timeout", Duration::from_secs(60))?,
        })
    }

    /// Repeats a transaction for as long as the file is busy.
    fn transact<T>(
        &self,
        env: &Env,
        behavior: TransactionBehavior,
        work: impl Fn(&Connection) -> Result<T>,
    ) -> Result<T> {
        let started = env.uptime();
        let attempt = || {
            let _visit = Visit::begin()?;
            let mut connection =
                Connection::open_with_flags(&self.uri, OpenFlags::default()).map_err(classified)?;
            connection.busy_timeout(WAIT_STEP).map_err(classified)?;
            let transaction = connection.transaction_with_behavior(behavior).map_err(classified)?;
            let outcome = work(&transaction)?;
            transaction.commit().map_err(classified).map(|()| outcome)
        };
        loop {
            env.check()?;
            match attempt() {
                Err(error)
                    if error.code() == ErrorCode::Unavailable
                        && env.uptime().saturating_sub(started) < self.busy_timeout =>
                {
                    env.sleep(WAIT_STEP / 16 * (env.random() % 8))?;
                }
                outcome => return outcome,
            }
        }
    }

    /// Gives the one value that the last statement returns, if any.
    fn change_returning(&self, env: &Env, statements: &[Statement<'_>]) -> Result<Option<String>> {
        self.transact(env, TransactionBehavior::Immediate, |connection| {
            let mut last = None;
            for statement in statements {
                last = run(env, connection, statement)?.into_texts().pop();
            }
            Ok(last)
        })
    }
}

fn run(env: &Env, connection: &Connection, statement: &Statement<'_>) -> Result<Rows> {
    let mut prepared = connection.prepare(&statement.text.replace('$', "?")).map_err(classified)?;
    let width = prepared.column_count();
    let mut found = prepared.query(params_from_iter(&statement.arguments)).map_err(classified)?;
    let mut rows = Rows::new(env)?;
    while let Some(row) = found.next().map_err(classified)? {
        env.check()?;
        let text = |column| row.get::<_, Option<String>>(column).map(Option::unwrap_or_default);
        rows.push((0..width).map(text).collect::<Result<_, _>>().map_err(classified)?)?;
    }
    statement.check(&rows).map(|()| rows)
}

fn classified(error: rusqlite::Error) -> Error {
    use rusqlite::ErrorCode::*;
    let code = match error.sqlite_error_code() {
        Some(DatabaseBusy | DatabaseLocked) => ErrorCode::Unavailable,
        Some(ConstraintViolation) => ErrorCode::AlreadyExists,
        Some(PermissionDenied | ReadOnly) => ErrorCode::PermissionDenied,
        Some(DatabaseCorrupt | NotADatabase) => ErrorCode::Corrupt,
        Some(CannotOpen) => ErrorCode::InvalidArgument,
        _ => ErrorCode::Io,
    };
    // The message of a file that does not open goes on to quote the URI with its query.
    let message = error.to_string();
    Error::new(code, message.split('?').next().unwrap_or_default()).context("SQLite")
}

impl Driver for Sqlite {
    fn query(&self, env: &Env, statement: Statement<'_>) -> Result<Rows> {
        self.transact(env, TransactionBehavior::Deferred, |it| run(env, it, &statement))
    }

    fn change(&self, env: &Env, statements: &[Statement<'_>]) -> Result<()> {
        self.change_returning(env, statements).map(drop)
    }

    fn has_table(&self, env: &Env, name: &str) -> Result<bool> {
        let text = "SELECT name FROM sqlite_master WHERE name = $1";
        Ok(!self.query(env, Statement::new(text, &[name]))?.all.is_empty())
    }

    fn try_lock(&self, env: &Env, id: &str, lifetime: Duration) -> Result<Option<Box<dyn Lease>>> {
        let release_expired = "DELETE FROM paimon_distributed_locks WHERE lock_id = $1
            AND strftime('%s', 'now') - strftime('%s', acquired_at) > expire_time_seconds";
        let claim = format!(
            "INSERT INTO paimon_distributed_locks (lock_id, expire_time_seconds, acquired_at)
             VALUES ($1, $2, {NOW}) ON CONFLICT DO NOTHING RETURNING acquired_at"
        );
        let seconds = lifetime.as_secs().to_string();
        let statements =
            [Statement::new(release_expired, &[id]), Statement::new(&claim, &[id, &seconds])];
        let Some(stamp) = self.change_returning(env, &statements)? else { return Ok(None) };
        let file = self.clone();
        Ok(Some(Box::new(Held { file, env: env.clone(), id: id.into(), stamp: stamp.into() })))
    }
}

struct Held {
    file: Sqlite,
    env: Env,
    id: String,
    /// The row's `acquired_at`. A row with another is somebody else's.
    stamp: Mutex<String>,
}

impl Lease for Held {
    /// Also starts the lock's lifetime again.
    fn confirm(&self, env: &Env) -> Result<()> {
        let renew = format!(
            "UPDATE paimon_distributed_locks SET acquired_at = {NOW}
             WHERE lock_id = $1 AND acquired_at = $2 RETURNING acquired_at"
        );
        let mut stamp = lock(&self.stamp);
        let renewed =
            self.file.change_returning(env, &[Statement::new(&renew, &[&self.id, &stamp])]);
        *stamp = renewed?.ok_or_else(|| Error::unavailable("another writer has removed it"))?;
        Ok(())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let text = "DELETE FROM paimon_distributed_locks WHERE lock_id = $1 AND acquired_at = $2";
        let stamp = lock(&self.stamp);
        let release = [Statement::new(text, &[&self.id, &stamp])];
        let released = self.file.change(&self.env.for_cleaning(), &release);
        if let Err(error) = released.context(|| format!("the lock {} is left to expire", self.id)) {
            self.env.log(LogLevel::Warn, "catalog", format_args!("{error}"));
        }
    }
}

/// A process's id in the upper half, and how many of its threads are inside SQLite in the lower.
static VISITS: AtomicU64 = AtomicU64::new(0);

/// SQLite has locks and records of open files for the whole process. A `fork` during a visit
/// leaves them held for ever in the child.
struct Visit;

impl Visit {
    fn begin() -> Result<Self> {
        let own = u64::from(std::process::id());
        let enter = |visits: u64| match visits as u32 {
            0 => Some(own << 32 | 1),
            _ => (visits >> 32 == own).then_some(visits + 1),
        };
        VISITS.fetch_update(SeqCst, SeqCst, enter).map(|_| Self).map_err(|_| {
            Error::invalid_state("this process was forked while another thread was using SQLite")
        })
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        VISITS.fetch_sub(1, SeqCst);
    }
}
