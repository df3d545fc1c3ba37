//! Credentials that the library asks the host for.

use std::ffi::c_void;
use std::sync::Arc;

use super::boundary::paimon_error;
use super::options::{self, paimon_option};
use super::scope::paimon_scope;
use super::vtable::Vtable;
use crate::error::{Error, ErrorCode, Result};
use crate::options::{CredentialSource, RawOptions, check_renewal};
use crate::runtime::{Env, Renewed, fingerprint};

/// The host's source of credentials that expire. Give it to
/// `paimon_file_system_new_with_credentials`.
#[repr(C)]
pub struct paimon_credentials_provider {
    pub struct_size: usize,
    pub user_data: *mut c_void,
    pub destroy: Option<unsafe extern "C" fn(user_data: *mut c_void)>,
    /// Required. Points `*options` at `*option_count` credentials, such as `s3.access-key`. They
    /// remain yours, and must stay valid until the next `fetch` or `destroy`. If they expire, set
    /// `*expiry_millis` to that time, counted from 1970. Return NULL, or an error from
    /// `paimon_error_new`. After UNAVAILABLE or IO, the last credentials serve until they expire.
    ///
    /// It is called before the first request, when a store refuses the credentials, and when half
    /// their life is over and at most an hour is left. It is never called twice at once. It may
    /// block, and must not use this file system. `scope` is never NULL, and is lent for the call.
    pub fetch: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            scope: *const paimon_scope,
            options: *mut *const paimon_option,
            option_count: *mut usize,
            expiry_millis: *mut i64,
        ) -> *mut paimon_error,
    >,
}

pub(super) struct HostCredentials {
    provider: Vtable<paimon_credentials_provider>,
    identity: u64,
    current: Renewed<RawOptions>,
}

fn lacking() -> Error {
    Error::invalid_argument("'provider' has no 'fetch' callback")
}

impl HostCredentials {
    pub(super) fn new(provider: Vtable<paimon_credentials_provider>) -> Result<Self> {
        provider.fetch.ok_or_else(lacking)?;
        Ok(Self { provider, identity: fingerprint(uuid::Uuid::new_v4()), current: Renewed::new() })
    }

    fn fetch(&self, env: &Env) -> Result<(RawOptions, i64)> {
        let fetch = self.provider.fetch.ok_or_else(lacking)?;
        let scope = paimon_scope(env.scope().clone());
        let mut first = std::ptr::null();
        let mut count = 0;
        let mut expiry = i64::MAX;
        // SAFETY: the host's own function and data, and the result is NULL or an error made for
        // us. The options last until the next call, which cannot begin before this one returns.
        let options = unsafe {
            let user_data = self.provider.user_data;
            paimon_error::adopt(fetch(user_data, &scope, &mut first, &mut count, &mut expiry))?;
            options::options(first, count, "options")?
        };
        check_renewal(&options)?;
        if options.is_empty() {
            return Err(Error::permission_denied("it gave no credentials"));
        }
        if expiry <= chrono::Utc::now().timestamp_millis() {
            return Err(Error::permission_denied(format_args!(
                "its credentials expired at {expiry} milliseconds since 1970"
            )));
        }
        Ok((options, expiry))
    }
}

impl CredentialSource for HostCredentials {
    fn current(&self, env: &Env) -> Result<Arc<RawOptions>> {
        self.current.get(env, || self.fetch(env)).map_err(|error| {
            let code = match error.code() {
                // They would seem to be about the file that is being opened or created.
                ErrorCode::NotFound | ErrorCode::AlreadyExists | ErrorCode::Unsupported => {
                    ErrorCode::PermissionDenied
                }
                code => code,
            };
            error.with_code(code).context("the host's credentials provider")
        })
    }

    fn expire(&self, refused: &Arc<RawOptions>) {
        self.current.expire(refused);
    }

    fn identity(&self) -> u64 {
        self.identity
    }
}
