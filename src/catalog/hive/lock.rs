//! The metastore's exclusive lock on a table, which Java's `HiveCatalogLock` takes too.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use once_cell::race::OnceBox;

use super::client::{
    CHECK_LOCK, Client, GET_CONFIG_VALUE, HEARTBEAT, LOCK, RETURNED, SHOW_LOCKS, UNLOCK,
};
use super::settings::HiveTime;
use super::thrift::Struct;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::{Lease, Locks};
use crate::options::OptionValue;
use crate::runtime::{Env, LogLevel, lock};

const EXCLUSIVE: i32 = 3;
const TABLE_LEVEL: i32 = 2;
const ACQUIRED: i64 = 1;
const WAITING: i64 = 2;

/// Fields of `ShowLocksResponseElement`.
mod shown {
    pub(super) const ID: i16 = 1;
    pub(super) const TABLE: i16 = 3;
    pub(super) const KIND: i16 = 6;
    pub(super) const TRANSACTION: i16 = 7;
    pub(super) const LAST_HEARTBEAT: i16 = 8;
    pub(super) const AGENT: i16 = 13;
}

/// A wait of this long is worth a look at who holds the lock.
const SUSPICIOUS_WAIT: Duration = Duration::from_secs(1);
/// Hive's default, which serves for heartbeats if the server does not tell its own.
const USUAL_LIFETIME: Duration = Duration::from_secs(300);

pub(super) struct HiveLocks {
    client: Arc<Client>,
    /// How long the server lets a lock live without a heartbeat, once it has been asked.
    lifetime: OnceBox<Option<Duration>>,
}

impl HiveLocks {
    pub(super) fn new(client: Arc<Client>) -> Self {
        Self { client, lifetime: OnceBox::new() }
    }

    fn lifetime(&self, env: &Env) -> Result<Option<Duration>> {
        self.lifetime.get_or_try_init(|| self.ask_lifetime(env).map(Box::new)).copied()
    }

    fn ask_lifetime(&self, env: &Env) -> Result<Option<Duration>> {
        let mut longest = None;
        for name in ["hive.txn.timeout", "metastore.txn.timeout"] {
            match self.client.call(env, &GET_CONFIG_VALUE, &Struct::of(1, name).with(2, "")) {
                Ok(result) => {
                    let time = result.text(RETURNED).and_then(|text| HiveTime::parse(text.trim()));
                    longest = longest.max(time.map(|time| time.0).filter(|time| !time.is_zero()));
                }
                Err(error) => match error.code() {
                    ErrorCode::PermissionDenied | ErrorCode::Unsupported | ErrorCode::Io => {}
                    _ => return Err(error),
                },
            }
        }
        Ok(longest)
    }

    /// The locks on a table that are held or waited for.
    fn queue(&self, env: &Env, database: &str, object: &str) -> Result<Vec<Struct>> {
        let request = Struct::of(1, database.to_lowercase().as_str());
        let listed = self.client.fetch(env, &SHOW_LOCKS, &Struct::of(1, request))?;
        let is_on_table = |it: &&Struct| {
            it.text(shown::TABLE).is_some_and(|table| table.to_lowercase() == object.to_lowercase())
        };
        Ok(listed.children(1).filter(is_on_table).cloned().collect())
    }

    /// Many metastores run no housekeeping, and a dead writer's lock would stay for ever. So this
    /// applies the server's own rule. The heartbeat of `own` tells the time on the server's clock.
    fn release_expired(&self, env: &Env, queue: &[Struct], own: i64) -> Result<()> {
        let own = queue.iter().find(|it| it.number(shown::ID) == Some(own));
        let now = own.and_then(|own| own.number(shown::LAST_HEARTBEAT));
        let Some((now, lifetime)) = now.zip(self.lifetime(env)?) else { return Ok(()) };
        for other in queue {
            let last = other.number(shown::LAST_HEARTBEAT).filter(|millis| *millis > 0);
            let silence = last.and_then(|last| u64::try_from(now.saturating_sub(last)).ok());
            if silence.is_some_and(|millis| Duration::from_millis(millis) > lifetime)
                && other.number(shown::KIND) == Some(EXCLUSIVE.into())
                && other.number(shown::TRANSACTION).unwrap_or(0) == 0
                && let Some(id) = other.number(shown::ID)
            {
                let message =
                    format_args!("releasing the metastore's lock {id}, which has expired");
                env.log(LogLevel::Warn, "catalog", message);
                unlock(&self.client, env, id)?;
            }
        }
        Ok(())
    }

    fn request(&self, env: &Env, database: &str, object: &str) -> Result<Struct> {
        let agent = format!("libpaimon {}", env.uuid());
        let table = Struct::of(1, EXCLUSIVE).with(2, TABLE_LEVEL).with(3, database).with(4, object);
        let request = (Struct::of(1, vec![table]).with(3, self.client.settings.user()?.as_str()))
            .with(4, host_name().as_str())
            .with(5, agent.as_str());
        self.client.fetch(env, &LOCK, &Struct::of(1, request)).inspect_err(|_| {
            // The request may stand in the queue although its reply was lost.
            let env = env.for_cleaning();
            let queue = self.queue(&env, database, object).unwrap_or_default();
            let own = queue.iter().filter(|it| it.text(shown::AGENT) == Some(&agent));
            own.filter_map(|it| it.number(shown::ID))
                .for_each(|id| release(&self.client, &env, id));
        })
    }
}

impl Locks for HiveLocks {
    fn acquire(&self, env: &Env, database: &str, object: &str) -> Result<Box<dyn Lease>> {
        env.check()?;
        let settings = &self.client.settings;
        let lifetime = self.lifetime(env)?.unwrap_or(USUAL_LIFETIME);
        let started = env.uptime();
        let mut response = self.request(env, database, object)?;
        let id = response.number(1).ok_or_else(|| Error::corrupt("the lock has no id"))?;
        let claim = Arc::new(Claim {
            client: self.client.clone(),
            env: env.clone(),
            id,
            lifetime,
            renewed: started.into(),
        });
        let mut pause = Duration::ZERO;
        while response.number(2) == Some(WAITING) {
            let waited = env.uptime().saturating_sub(started);
            let left = settings.lock_wait.left_after(waited)?;
            if waited >= SUSPICIOUS_WAIT {
                self.release_expired(env, &self.queue(env, database, object)?, id)?;
            }
            pause = settings.lock_wait.pause_after(pause, lifetime / 4);
            env.sleep(pause.min(left))?;
            // Asking counts as a heartbeat.
            *lock(&claim.renewed) = env.uptime();
            response = self.client.fetch(env, &CHECK_LOCK, &Struct::of(1, Struct::of(1, id)))?;
        }
        if response.number(2) != Some(ACQUIRED) {
            return Err(Error::unavailable("the metastore refused it"));
        }
        let heart = (env.io_threads() > 0).then(|| start_heart(claim.clone())).flatten();
        Ok(Box::new(Held { claim, heart }))
    }
}

/// A place in a table's queue of locks, which dropping it gives up.
struct Claim {
    client: Arc<Client>,
    env: Env,
    id: i64,
    lifetime: Duration,
    /// When the last heartbeat that arrived was sent.
    renewed: Mutex<Duration>,
}

impl Claim {
    fn renew(&self) -> Result<()> {
        let now = self.env.uptime();
        // Another writer may be about to release it, whatever a heartbeat would say.
        if now.saturating_sub(*lock(&self.renewed)) > self.lifetime / 4 * 3 {
            return Err(Error::unavailable("it had no heartbeat for too long"));
        }
        let request = Struct::of(1, Struct::of(1, self.id));
        self.client.call(&self.env.for_cleaning(), &HEARTBEAT, &request)?;
        *lock(&self.renewed) = now;
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        release(&self.client, &self.env.for_cleaning(), self.id);
    }
}

struct Held {
    claim: Arc<Claim>,
    /// The thread that sends heartbeats, until the sender is dropped.
    heart: Option<(Sender<()>, JoinHandle<()>)>,
}

/// Without the thread, the heartbeat of `confirm` still keeps the lock safe.
fn start_heart(claim: Arc<Claim>) -> Option<(Sender<()>, JoinHandle<()>)> {
    let (running, stop) = channel();
    let thread = std::thread::Builder::new().name("paimon-lock".into()).spawn(move || {
        while stop.recv_timeout(claim.lifetime / 4) == Err(RecvTimeoutError::Timeout) {
            drop(claim.renew());
        }
    });
    Some((running, thread.ok()?))
}

impl Lease for Held {
    fn confirm(&self, _: &Env) -> Result<()> {
        self.claim.renew()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some((running, thread)) = self.heart.take() {
            drop(running);
            drop(thread.join());
        }
    }
}

fn unlock(client: &Client, env: &Env, id: i64) -> Result<()> {
    client.call(env, &UNLOCK, &Struct::of(1, Struct::of(1, id))).optional().map(drop)
}

fn release(client: &Client, env: &Env, id: i64) {
    if let Err(error) = unlock(client, env, id) {
        env.log(LogLevel::Warn, "catalog", format_args!("lock {id} is left to expire: {error}"));
    }
}

fn host_name() -> String {
    let mut name = [0_u8; 128];
    // SAFETY: the buffer is longer than the stated length, so it stays terminated.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    std::ffi::CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned()
}
