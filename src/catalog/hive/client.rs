//! Calls to a metastore, over a small pool of connections.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use super::connection::Connection;
use super::settings::Settings;
use super::socket::Patience;
use super::thrift::Struct;
use crate::error::ErrorCode::{
    self, AlreadyExists, InvalidArgument, InvalidState, Io, NotFound, PermissionDenied,
};
use crate::error::{Error, Result, ResultExt};
use crate::runtime::{Env, lock};

/// The field of a result that holds the returned value.
pub(super) const RETURNED: i16 = 0;
/// How long a change that was sent may outlast its scope, so that its outcome is known.
const GRACE: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Method {
    name: &'static str,
    /// The class of each exception that it declares, in the order of their ids.
    raises: &'static [ErrorCode],
    is_repeatable: bool,
}

const fn repeatable(name: &'static str, raises: &'static [ErrorCode]) -> Method {
    Method { name, raises, is_repeatable: true }
}

const fn once(name: &'static str, raises: &'static [ErrorCode]) -> Method {
    Method { name, raises, is_repeatable: false }
}

pub(super) const GET_ALL_DATABASES: Method = repeatable("get_all_databases", &[Io]);
pub(super) const GET_DATABASE: Method = repeatable("get_database", &[NotFound, Io]);
pub(super) const CREATE_DATABASE: Method =
    once("create_database", &[AlreadyExists, InvalidArgument, Io]);
pub(super) const ALTER_DATABASE: Method = once("alter_database", &[Io, NotFound]);
pub(super) const DROP_DATABASE: Method = once("drop_database", &[NotFound, InvalidState, Io]);
pub(super) const GET_ALL_TABLES: Method = repeatable("get_all_tables", &[Io]);
pub(super) const GET_TABLE: Method = repeatable("get_table_req", &[Io, NotFound]);
pub(super) const GET_TABLES: Method =
    repeatable("get_table_objects_by_name_req", &[Io, InvalidArgument, NotFound]);
pub(super) const OLDER_GET_TABLE: Method = repeatable("get_table", GET_TABLE.raises);
pub(super) const OLDER_GET_TABLES: Method =
    repeatable("get_table_objects_by_name", GET_TABLES.raises);
pub(super) const CREATE_TABLE: Method =
    once("create_table", &[AlreadyExists, InvalidArgument, Io, NotFound]);
pub(super) const ALTER_TABLE: Method =
    once("alter_table_with_environment_context", &[InvalidArgument, Io]);
pub(super) const DROP_TABLE: Method = once("drop_table", &[NotFound, Io]);
pub(super) const ADD_PARTITIONS: Method =
    repeatable("add_partitions_req", &[InvalidArgument, AlreadyExists, Io]);
pub(super) const DROP_PARTITION: Method = repeatable("drop_partition", &[NotFound, Io]);
pub(super) const LOCK: Method = once("lock", &[]);
pub(super) const CHECK_LOCK: Method = repeatable("check_lock", &[Io, Io, NotFound]);
pub(super) const HEARTBEAT: Method = repeatable("heartbeat", &[NotFound]);
pub(super) const UNLOCK: Method = repeatable("unlock", &[NotFound]);
pub(super) const SHOW_LOCKS: Method = repeatable("show_locks", &[]);
pub(super) const GET_CONFIG_VALUE: Method = repeatable("get_config_value", &[PermissionDenied]);

pub(super) struct Client {
    pub(super) settings: Settings,
    idle: Mutex<Vec<Connection>>,
    /// Modulo the number of addresses, the one to try first. It moves on from one that fails.
    preferred: AtomicUsize,
}

impl Client {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings, idle: Mutex::default(), preferred: 0.into() }
    }

    /// Gives the whole result, of which [`RETURNED`] is a field.
    pub(super) fn call(&self, env: &Env, method: &Method, arguments: &Struct) -> Result<Struct> {
        let about = || format!("the Hive metastore's {}", method.name);
        let result = self.exchange(env, method, arguments).context(about)?;
        let Some((id, message)) = result.exception() else { return Ok(result) };
        let code = method.raises.get(id as usize - 1).copied().unwrap_or(Io);
        Err(Error::new(code, message).context(about()))
    }

    /// For a method that returns a struct.
    pub(super) fn fetch(&self, env: &Env, method: &Method, arguments: &Struct) -> Result<Struct> {
        let returned = self.call(env, method, arguments)?.child(RETURNED).cloned();
        returned.ok_or_else(|| {
            Error::corrupt(format_args!("the Hive metastore's {} returned nothing", method.name))
        })
    }

    fn exchange(&self, env: &Env, method: &Method, arguments: &Struct) -> Result<Struct> {
        let mut repeats = if method.is_repeatable { self.settings.repeats } else { 0 };
        let grace = if method.is_repeatable { Duration::ZERO } else { GRACE };
        loop {
            // This comes first, since after a fork the connections are still the parent's.
            env.check()?;
            let mut connection = self.connection(env)?;
            match connection.call(method.name, arguments, &self.patience(env, grace)) {
                Ok(result) => {
                    let mut idle = lock(&self.idle);
                    if idle.len() < self.settings.pool_size {
                        idle.push(connection);
                    }
                    return Ok(result);
                }
                Err(error) if error.code() == ErrorCode::Unavailable => {
                    lock(&self.idle).clear();
                    self.preferred.fetch_add(1, Relaxed);
                    if !method.is_repeatable {
                        return Err(error.context("it may or may not have taken effect"));
                    }
                    repeats = repeats.checked_sub(1).ok_or(error)?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn patience<'a>(&self, env: &'a Env, grace: Duration) -> Patience<'a> {
        Patience { env, timeout: self.settings.timeout, grace, started: env.uptime() }
    }

    fn connection(&self, env: &Env) -> Result<Connection> {
        if let Some(idle) = std::iter::from_fn(|| lock(&self.idle).pop()).find(Connection::is_idle)
        {
            return Ok(idle);
        }
        let Settings { addresses, connect_rounds, retry_wait, .. } = &self.settings;
        let first = self.preferred.load(Relaxed) % addresses.len();
        let mut attempts = 0;
        loop {
            let index = (first + attempts) % addresses.len();
            attempts += 1;
            match self.connect(env, &addresses[index]).context(|| &addresses[index]) {
                Ok(connection) => {
                    self.preferred.store(index, Relaxed);
                    return Ok(connection);
                }
                Err(error) if error.code() != ErrorCode::Unavailable => return Err(error),
                Err(error) if attempts / addresses.len() == *connect_rounds => return Err(error),
                Err(_) if attempts % addresses.len() == 0 => env.sleep(*retry_wait)?,
                Err(_) => {}
            }
        }
    }

    fn connect(&self, env: &Env, address: &str) -> Result<Connection> {
        let timeout = self.settings.timeout.min(CONNECT_TIMEOUT);
        let patience = Patience { timeout, ..self.patience(env, Duration::ZERO) };
        let kerberos = self.settings.kerberos.as_ref();
        let mut connection = Connection::open(address, kerberos, &patience)?;
        if self.settings.sends_user && kerberos.is_none() {
            let groups: &[String] = &[];
            let user = Struct::of(1, self.settings.user()?.as_str()).with(2, groups);
            // A server that declines the name serves the connection all the same.
            let outcome = connection.call("set_ugi", &user, &self.patience(env, Duration::ZERO));
            outcome.context(|| "greeting it in plain Thrift, without Kerberos or TLS")?;
        }
        Ok(connection)
    }
}
