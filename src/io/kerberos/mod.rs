//! Proving who we are to a service of Hadoop's. Calls may wait for a KDC, and cannot be cancelled.

#![cfg_attr(
    not(all(feature = "hive", feature = "hdfs")),
    allow(dead_code, reason = "each of the two needs a part")
)]

mod gssapi;

use std::ffi::{CString, c_int};
use std::ptr::{null, null_mut};

use gssapi::{Api, Buffer, KERBEROS, Kind, Owned, PRINCIPAL_NAME, Store};

use crate::error::{Error, Result};
use crate::runtime::fingerprint;

const INITIATE: c_int = 1;
const CONTINUE_NEEDED: u32 = 1;
const MUTUAL: u32 = 2;
/// Detection of replays and reordering, confidentiality and integrity. No delegation: the server
/// gets no ticket with which it could act as us.
const FLAGS: u32 = MUTUAL | 4 | 8 | 16 | 32;

/// Without a keytab, tickets come from the process's ticket cache. A keytab has a principal.
#[derive(Clone, Hash)]
pub(crate) struct Login {
    pub(crate) principal: Option<String>,
    pub(crate) keytab: Option<String>,
}

fn import_name(api: &'static Api, principal: &str) -> Result<Owned> {
    let mut name = Owned::null(api, Kind::Name);
    let text = Buffer::of(principal.as_bytes());
    // SAFETY: the text outlives the call, and the result goes to its owner.
    api.call(|minor| unsafe {
        (api.gss_import_name)(minor, &text, &PRINCIPAL_NAME, &mut name.raw)
    })?;
    Ok(name)
}

impl Login {
    /// Where the tickets of a keytab are kept, apart from those of the process and other logins.
    pub(crate) fn private_cache(&self) -> Option<String> {
        self.keytab.as_ref().map(|_| format!("MEMORY:libpaimon-{:x}", fingerprint(self)))
    }

    /// The whole name of the principal whose tickets this gets at present.
    pub(crate) fn present_principal(&self) -> Result<String> {
        let api = Api::get()?;
        let credential = self.credential(api)?;
        let mut name = Owned::null(api, Kind::Name);
        // SAFETY: the credential is live, the name goes to its owner, and the rest is optional.
        api.call(|minor| unsafe {
            let (from, to) = (credential.raw, &mut name.raw);
            (api.gss_inquire_cred)(minor, from, to, null_mut(), null_mut(), null_mut())
        })?;
        let (outcome, text) = api.output(|text| {
            // SAFETY: the name is live, and its type is optional.
            api.call(|minor| unsafe { (api.gss_display_name)(minor, name.raw, text, null_mut()) })
        });
        outcome.map(|_| String::from_utf8_lossy(&text).into_owned())
    }

    fn credential(&self, api: &'static Api) -> Result<Owned> {
        let name = match &self.principal {
            Some(principal) => import_name(api, principal)?,
            None => Owned::null(api, Kind::Name),
        };
        let mut places = Vec::new();
        for (key, value) in
            [(c"client_keytab", self.keytab.clone()), (c"ccache", self.private_cache())]
        {
            if let Some(value) = value {
                places.push((key, CString::new(value).map_err(Error::invalid_argument)?));
            }
        }
        let pairs = Vec::from_iter(places.iter().map(|(key, to)| [key.as_ptr(), to.as_ptr()]));
        let store = Store { count: pairs.len() as u32, pairs: pairs.as_ptr() };
        let store = if pairs.is_empty() { null() } else { &raw const store };
        let mut credential = Owned::null(api, Kind::Credential);
        // SAFETY: the name and the store's strings outlive the call, the result goes to its owner,
        // and the other pointers are optional.
        api.call(|minor| unsafe {
            (api.gss_acquire_cred_from)(
                minor,
                name.raw,
                0,
                null_mut(),
                INITIATE,
                store,
                &mut credential.raw,
                null_mut(),
                null_mut(),
            )
        })?;
        Ok(credential)
    }
}

/// With one server. Once it is established, both sides have proved who they are.
pub(crate) struct SecurityContext {
    api: &'static Api,
    context: Owned,
    credential: Owned,
    server: Owned,
    is_established: bool,
}

impl SecurityContext {
    pub(crate) fn new(login: &Login, server_principal: &str) -> Result<Self> {
        let api = Api::get()?;
        Ok(Self {
            api,
            context: Owned::null(api, Kind::Context),
            credential: login.credential(api)?,
            server: import_name(api, server_principal)?,
            is_established: false,
        })
    }

    pub(crate) fn is_established(&self) -> bool {
        self.is_established
    }

    /// Takes the server's token, which is empty at first, and gives ours.
    pub(crate) fn step(&mut self, token: &[u8]) -> Result<Vec<u8>> {
        let api = self.api;
        let mut granted = 0;
        let (status, answer) = api.output(|answer| {
            // SAFETY: the objects are live, the token outlives the call, and the null pointers
            // are optional.
            api.call(|minor| unsafe {
                (api.gss_init_sec_context)(
                    minor,
                    self.credential.raw,
                    &mut self.context.raw,
                    self.server.raw,
                    &KERBEROS,
                    FLAGS,
                    0,
                    null_mut(),
                    &Buffer::of(token),
                    null_mut(),
                    answer,
                    &mut granted,
                    null_mut(),
                )
            })
        });
        if status? & CONTINUE_NEEDED == 0 {
            if granted & MUTUAL == 0 {
                return Err(Error::permission_denied("Kerberos: the server gave no proof"));
            }
            self.is_established = true;
        }
        Ok(answer)
    }

    /// Signs a message, and may encrypt it.
    pub(crate) fn wrap(&mut self, message: &[u8], encrypts: bool) -> Result<Vec<u8>> {
        let api = self.api;
        let mut encrypted = 0;
        let (status, token) = api.output(|token| {
            // SAFETY: the context is live or null, and the message outlives the call.
            api.call(|minor| unsafe {
                let message = Buffer::of(message);
                let context = self.context.raw;
                (api.gss_wrap)(minor, context, encrypts.into(), 0, &message, &mut encrypted, token)
            })
        });
        check_protection(status?, encrypts, encrypted).map(|()| token)
    }

    pub(crate) fn unwrap(&mut self, token: &[u8], is_encrypted: bool) -> Result<Vec<u8>> {
        let api = self.api;
        let mut encrypted = 0;
        let (status, message) = api.output(|message| {
            // SAFETY: the context is live or null, and the token outlives the call.
            api.call(|minor| unsafe {
                let token = Buffer::of(token);
                let context = self.context.raw;
                (api.gss_unwrap)(minor, context, &token, message, &mut encrypted, null_mut())
            })
        });
        check_protection(status?, is_encrypted, encrypted).map(|()| message)
    }
}

/// A replayed or reordered message is no failure to GSSAPI, which only notes it in the status.
fn check_protection(status: u32, must_be_encrypted: bool, encrypted: c_int) -> Result<()> {
    if status != 0 || must_be_encrypted && encrypted == 0 {
        return Err(Error::permission_denied("Kerberos: a message is out of order or unprotected"));
    }
    Ok(())
}
