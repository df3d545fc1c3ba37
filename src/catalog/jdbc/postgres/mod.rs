//! A catalog in PostgreSQL.

mod session;
mod settings;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::sql::{Driver, Rows, Statement};
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::Lease;
use crate::options::RawOptions;
use crate::runtime::{Env, LogLevel, ProcessBound, lock};
use session::Session;
use settings::Settings;

/// Whatever the server's default is, a statement sees what others have committed.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED";
/// How long one try waits in the server's queue for a lock.
const QUEUE_MILLIS: u32 = 200;

pub(super) struct Postgres {
    pool: Arc<Pool>,
    /// By a lock's id: the `acquired_at` of its present row, and when that was first seen.
    sightings: Mutex<HashMap<String, (String, Duration)>>,
}

struct Pool {
    settings: Settings,
    /// None of them is in a transaction.
    idle: Mutex<Vec<ProcessBound<Session>>>,
    size: usize,
}

impl Pool {
    fn take(&self, env: &Env) -> Result<ProcessBound<Session>> {
        loop {
            // This comes first, since after a fork the connections are still the parent's.
            env.check()?;
            let Some(mut session) = lock(&self.idle).pop() else {
                return Session::open(env, &self.settings).map(ProcessBound::new);
            };
            if session.ping(env).is_ok() {
                return Ok(session);
            }
        }
    }

    fn give_back(&self, session: ProcessBound<Session>) {
        let mut idle = lock(&self.idle);
        if idle.len() < self.size {
            idle.push(session);
        }
    }

    /// If this fails, closing the connection has the same effect.
    fn roll_back(&self, env: &Env, mut session: ProcessBound<Session>) {
        if session.command(env, "ROLLBACK").is_ok() {
            self.give_back(session);
        }
    }
}

impl Postgres {
    pub(super) fn new(place: &str, properties: &RawOptions, pool_size: usize) -> Result<Self> {
        let settings = Settings::parse(place, properties)?;
        let pool = Arc::new(Pool { settings, idle: Mutex::default(), size: pool_size });
        Ok(Self { pool, sightings: Mutex::default() })
    }

    /// Removes the row of a holder that has outlived it. `acquired_at` is in that holder's time
    /// zone, which nothing records. So the row must be too old in every zone, or we must have
    /// watched it for its whole lifetime.
    fn release_expired(&self, env: &Env, id: &str) -> Result<bool> {
        let text = "SELECT acquired_at::text, expire_time_seconds::text, (
                extract(epoch FROM timezone('UTC', now()) - acquired_at - interval '12 hours')
                > expire_time_seconds)::text
            FROM paimon_distributed_locks WHERE lock_id = $1";
        let rows = self.query(env, Statement::new(text, &[id]))?.into_texts();
        let [stamp, seconds, is_old] = &rows[..] else { return Ok(false) };
        let now = env.uptime();
        let mut sightings = lock(&self.sightings);
        let first = sightings.get(id).filter(|(seen, _)| seen == stamp).map_or(now, |it| it.1);
        sightings.insert(id.into(), (stamp.clone(), first));
        drop(sightings);
        if is_old != "true"
            && now.saturating_sub(first).as_secs() < seconds.parse().unwrap_or(0).max(1)
        {
            return Ok(false);
        }
        env.log(LogLevel::Warn, "catalog", format_args!("releasing the expired lock {id}"));
        let text =
            "DELETE FROM paimon_distributed_locks WHERE lock_id = $1 AND acquired_at::text = $2";
        self.change(env, &[Statement::new(text, &[id, stamp])]).map(|()| true)
    }

    fn claim(&self, env: &Env, id: &str, lifetime: Duration) -> Result<Option<Box<dyn Lease>>> {
        let mut session = self.pool.take(env)?;
        let begin = format!(
            "{BEGIN}; SET LOCAL lock_timeout = {QUEUE_MILLIS};
             SET LOCAL idle_in_transaction_session_timeout = {}",
            lifetime.as_millis()
        );
        session.command(env, &begin)?;
        let text = "INSERT INTO paimon_distributed_locks (lock_id) VALUES ($1)
            ON CONFLICT DO NOTHING RETURNING lock_id";
        match session.run(env, &Statement::new(text, &[id])) {
            Ok(inserted) if !inserted.all.is_empty() => {
                lock(&self.sightings).remove(id);
                let session = Some(session).into();
                return Ok(Some(Box::new(Held {
                    pool: self.pool.clone(),
                    env: env.clone(),
                    session,
                })));
            }
            Err(error) if error.code() != ErrorCode::Conflict => return Err(error),
            _ => self.pool.roll_back(env, session),
        }
        Ok(None)
    }
}

impl Driver for Postgres {
    fn query(&self, env: &Env, statement: Statement<'_>) -> Result<Rows> {
        let mut session = self.pool.take(env)?;
        session.run(env, &statement).inspect(|_| self.pool.give_back(session))
    }

    fn change(&self, env: &Env, statements: &[Statement<'_>]) -> Result<()> {
        let mut session = self.pool.take(env)?;
        session.command(env, BEGIN)?;
        for statement in statements {
            session.run(env, statement)?;
        }
        env.check()?;
        let committed = session.command(&env.for_cleaning(), "COMMIT");
        let committed = committed.map_err(|error| match error.code() {
            ErrorCode::DeadlineExceeded => error.with_code(ErrorCode::Unavailable),
            _ => error,
        });
        committed.context(|| "the change may or may not have taken effect")?;
        self.pool.give_back(session);
        Ok(())
    }

    fn has_table(&self, env: &Env, name: &str) -> Result<bool> {
        let text = "SELECT $1 WHERE to_regclass($1) IS NOT NULL";
        Ok(!self.query(env, Statement::new(text, &[name]))?.all.is_empty())
    }

    fn try_lock(&self, env: &Env, id: &str, lifetime: Duration) -> Result<Option<Box<dyn Lease>>> {
        match self.claim(env, id, lifetime)? {
            None if self.release_expired(env, id)? => self.claim(env, id, lifetime),
            outcome => Ok(outcome),
        }
    }
}

/// A row that is inserted and never committed. Java's insert waits for it, no clock can make it
/// seem expired, and it goes with the connection of a holder that dies.
struct Held {
    pool: Arc<Pool>,
    env: Env,
    /// Taken once it has failed.
    session: Mutex<Option<ProcessBound<Session>>>,
}

impl Lease for Held {
    fn confirm(&self, env: &Env) -> Result<()> {
        let mut slot = lock(&self.session);
        let mut session = slot.take().ok_or_else(|| Error::unavailable("it ended"))?;
        session.command(env, "SELECT")?;
        *slot = Some(session);
        Ok(())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(session) = lock(&self.session).take() {
            self.pool.roll_back(&self.env, session);
        }
    }
}
