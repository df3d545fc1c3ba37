//! One connection to PostgreSQL.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::Duration;

use futures_util::TryStreamExt;
use tokio_postgres::Client;
use tokio_postgres::types::Type;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use crate::catalog::jdbc::sql::{Rows, Statement};
use crate::error::{Error, ErrorCode, Result};
use crate::runtime::{Env, root_cause, tls_config, without_reply};

/// How long a connection that has been idle may take to show that it still works.
const PING_TIMEOUT: Duration = Duration::from_secs(5);

type Traffic = Pin<Box<dyn Future<Output = Result<(), tokio_postgres::Error>> + Send>>;

/// Only its caller moves its bytes. So dropping it closes the socket at once, with any number of
/// threads, and the server undoes its transaction. One whose call has failed is dropped.
pub(super) struct Session {
    client: Client,
    /// `None` once the connection has ended.
    traffic: Option<Traffic>,
    timeout: Duration,
}

fn within<T>(env: &Env, time: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    let timed = env.network()?.drive(env, async { tokio::time::timeout(time, work).await })?;
    timed.map_err(|_| Error::unavailable(format_args!("PostgreSQL: no answer within {time:?}")))?
}

impl Session {
    pub(super) fn open(env: &Env, settings: &Settings) -> Result<Self> {
        let trust = (&settings.root_file, settings.checks);
        let tls = env.network()?.shared(trust, || tls_config(trust.0.as_deref(), trust.1))?;
        let tls = MakeRustlsConnect::new((*tls).clone());
        let connect = async {
            settings.config.connect(tls).await.map_err(|error| not_connected(&error, settings))
        };
        let (client, traffic) = within(env, settings.connect_timeout, connect)?;
        Ok(Self { client, traffic: Some(Box::pin(traffic)), timeout: settings.reply_timeout })
    }

    fn call<T>(
        &mut self,
        env: &Env,
        timeout: Duration,
        request: impl AsyncFnOnce(&Client) -> Result<T>,
    ) -> Result<T> {
        let Self { client, traffic, .. } = self;
        let with_traffic = async {
            let mut request = pin!(request(client));
            poll_fn(|context| {
                if let Some(Poll::Ready(_)) = traffic.as_mut().map(|it| it.as_mut().poll(context)) {
                    // This fails the request, unless its reply has arrived.
                    *traffic = None;
                }
                request.as_mut().poll(context)
            })
            .await
        };
        within(env, timeout, with_traffic)
    }

    pub(super) fn ping(&mut self, env: &Env) -> Result<()> {
        self.call(env, PING_TIMEOUT, async |it| it.check_connection().await.map_err(classified))
    }

    /// For statements without arguments or results.
    pub(super) fn command(&mut self, env: &Env, text: &str) -> Result<()> {
        self.call(env, self.timeout, async |it| it.batch_execute(text).await.map_err(classified))
    }

    /// Prepares nothing, and so also works through a pooler.
    pub(super) fn run(&mut self, env: &Env, statement: &Statement<'_>) -> Result<Rows> {
        let rows = self.call(env, self.timeout, async |client| {
            let arguments = statement.arguments.iter().map(|text| (text, Type::TEXT));
            let found = client.query_typed_raw(statement.text, arguments).await;
            let mut found = pin!(found.map_err(classified)?);
            let mut rows = Rows::new(env)?;
            while let Some(row) = found.try_next().await.map_err(classified)? {
                let text = |at| row.try_get::<_, Option<String>>(at).map(Option::unwrap_or_default);
                rows.push((0..row.len()).map(text).collect::<Result<_, _>>().map_err(classified)?)?;
            }
            Ok(rows)
        })?;
        statement.check(&rows).map(|()| rows)
    }
}

fn not_connected(error: &tokio_postgres::Error, settings: &Settings) -> Error {
    let cause = std::error::Error::source(error);
    if error.as_db_error().is_some() || cause.is_none() {
        return of_server(error);
    }
    // What is neither the network's failure nor the server's word is our refusal to go on.
    let failure = match cause {
        Some(cause) if cause.is::<std::io::Error>() => without_reply(error),
        _ => Error::permission_denied(root_cause(error)),
    };
    if settings.has_default_tls && failure.code() != ErrorCode::Unavailable {
        return failure.context(
            "PostgreSQL on another machine must show a trusted certificate, unless \
             'jdbc.sslrootcert' or 'jdbc.sslmode' says otherwise",
        );
    }
    failure.context("PostgreSQL")
}

fn classified(error: tokio_postgres::Error) -> Error {
    of_server(&error)
}

/// A row that another transaction holds for longer than `lock_timeout` is CONFLICT.
fn of_server(error: &tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        return Error::unavailable(root_cause(error)).context("PostgreSQL");
    };
    let state = refusal.code().code();
    let code = match (state, state.get(..2).unwrap_or_default()) {
        ("23505", _) => ErrorCode::AlreadyExists,
        ("55P03", _) => ErrorCode::Conflict,
        ("42501" | "25006", _) | (_, "28") => ErrorCode::PermissionDenied,
        (_, "22" | "3D" | "3F") => ErrorCode::InvalidArgument,
        (_, "08" | "40" | "53" | "57") => ErrorCode::Unavailable,
        _ => ErrorCode::Io,
    };
    Error::new(code, refusal.message()).context("PostgreSQL")
}
