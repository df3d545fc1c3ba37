//! Credentials that the host replaces from time to time.

use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::runtime::{Env, fingerprint, lock};

/// Credentials that change while tables are open, such as a catalog's data tokens.
#[cfg_attr(not(feature = "object-stores"), allow(dead_code, reason = "no client asks"))]
pub(crate) trait CredentialSource: Send + Sync {
    /// Options to lay over all others. Asked before each request, on any thread: give the same
    /// `Arc` until they change, and renew them in here when they are about to expire.
    fn current(&self, env: &Env) -> Result<Arc<RawOptions>>;

    /// A store has refused these, which `current` gave.
    fn expire(&self, _refused: &Arc<RawOptions>) {}

    /// Equal only for sources that grant access to the same files.
    fn identity(&self) -> u64;
}

pub(crate) struct RenewableCredentials {
    identity: u64,
    current: Mutex<Arc<RawOptions>>,
}

impl RenewableCredentials {
    pub(crate) fn new() -> Self {
        Self { identity: fingerprint(uuid::Uuid::new_v4()), current: Mutex::default() }
    }

    pub(crate) fn replace(&self, options: RawOptions) -> Result<()> {
        check_renewal(&options)?;
        *lock(&self.current) = Arc::new(options);
        Ok(())
    }
}

impl CredentialSource for RenewableCredentials {
    fn current(&self, _: &Env) -> Result<Arc<RawOptions>> {
        Ok(lock(&self.current).clone())
    }

    fn identity(&self) -> u64 {
        self.identity
    }
}

/// The store must stay the same one, since files of it are open and cached.
pub(crate) fn check_renewal(options: &RawOptions) -> Result<()> {
    match options.keys().find(|key| key.ends_with("endpoint") || key.ends_with("url")) {
        Some(key) => Err(Error::invalid_argument(format_args!("option '{key}' is no credential"))),
        None => Ok(()),
    }
}
