//! One cluster as one caller sees it, and requests to it, with their repeats.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hdfs_native::{Client, ClientBuilder, HdfsError};

use crate::error::{Error, ErrorCode, Result};
use crate::io::Login;
use crate::runtime::{Env, LogLevel, RetryPolicy, Tries};

const RETRY: RetryPolicy = RetryPolicy { limit: 6, first_pause: Duration::from_millis(100) };

#[derive(Hash)]
pub(crate) struct Cluster {
    /// `host:port`, or a name service of the settings.
    pub(crate) address: String,
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) caller: Caller,
}

/// Equal only for those whom the cluster takes for the same.
#[derive(Hash)]
pub(crate) enum Caller {
    /// A name that the cluster takes on trust.
    User(String),
    /// The login has a principal.
    Kerberos { login: Login, acting_as: Option<String> },
    /// A digest of the process's file of delegation tokens, which the client reads itself.
    Tokens(u64),
}

impl Cluster {
    /// Connects at its first request. A runtime's tables share it.
    pub(super) fn client(&self, env: &Env) -> Result<Arc<Client>> {
        let network = env.network()?;
        network.shared(self, || {
            let mut builder = ClientBuilder::new()
                .with_url(format!("hdfs://{}", self.address))
                // Or it would read the environment's site files, which the settings already have.
                .with_config_dir("/dev/null")
                .with_config(&self.settings)
                .with_io_runtime(network.handle()?);
            match &self.caller {
                Caller::User(name) => builder = builder.with_user(name),
                Caller::Kerberos { login, acting_as } => {
                    builder = acting_as.iter().fold(builder, ClientBuilder::with_user);
                    builder = login
                        .principal
                        .iter()
                        .fold(builder, ClientBuilder::with_kerberos_principal);
                    if let Some((keytab, cache)) = login.keytab.as_ref().zip(login.private_cache())
                    {
                        builder = builder.with_kerberos_keytab(keytab).with_kerberos_cache(cache);
                    }
                }
                Caller::Tokens(_) => {}
            }
            builder.build().map_err(classified)
        })
    }
}

pub(super) fn wait<T>(env: &Env, request: impl Future<Output = Result<T, HdfsError>>) -> Result<T> {
    env.network()?.drive(env, request)?.map_err(classified)
}

/// Tries again after UNAVAILABLE. `attempt` is told whether an earlier one may have taken effect.
pub(super) fn repeating<T>(env: &Env, mut attempt: impl FnMut(bool) -> Result<T>) -> Result<T> {
    let mut tries = Tries::start();
    let mut is_repeat = false;
    loop {
        match attempt(is_repeat) {
            Err(error) if error.code() == ErrorCode::Unavailable => {
                if !tries.pause(env, RETRY, None)? {
                    return Err(error);
                }
                env.log(LogLevel::Debug, "io", format_args!("HDFS: trying again: {error}"));
            }
            outcome => return outcome,
        }
        is_repeat = true;
    }
}

pub(super) fn classified(error: HdfsError) -> Error {
    use HdfsError::*;
    let code = match &error {
        RPCError(class, _) | FatalRPCError(class, _) => code_of_exception(class),
        FileNotFound(_) => ErrorCode::NotFound,
        AlreadyExists(_) => ErrorCode::AlreadyExists,
        PermissionDenied(_) | SASLError(_) | GSSAPIError(..) | NoSASLMechanism => {
            ErrorCode::PermissionDenied
        }
        IOError(_) | DataTransferError(_) | BlocksNotFound(_) | LookupError(_) => {
            ErrorCode::Unavailable
        }
        ChecksumError => ErrorCode::Corrupt,
        InvalidPath(_) | InvalidArgument(_) | UrlParseError(_) => ErrorCode::InvalidArgument,
        UnsupportedFeature(_) | UnsupportedErasureCodingPolicy(_) => ErrorCode::Unsupported,
        _ => ErrorCode::Io,
    };
    // The server's stack trace follows the first line.
    Error::new(code, error.to_string().lines().next().unwrap_or_default())
}

fn code_of_exception(class: &str) -> ErrorCode {
    match class.rsplit(['.', '$']).next().unwrap_or_default() {
        "ParentNotDirectoryException" => ErrorCode::NotFound,
        "AccessControlException" | "AuthorizationException" | "InvalidToken" | "SaslException" => {
            ErrorCode::PermissionDenied
        }
        "StandbyException"
        | "RetriableException"
        | "SafeModeException"
        | "NotReplicatedYetException" => ErrorCode::Unavailable,
        "InvalidPathException" | "PathComponentTooLongException" => ErrorCode::InvalidArgument,
        _ => ErrorCode::Io,
    }
}
