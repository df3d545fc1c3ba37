//! Whether a store really refuses to create an object whose key is taken. One that ignores the
//! condition lets racing commits overwrite each other, and says nothing.

use bytes::Bytes;
use once_cell::race::OnceBool;

use super::config::StoreKind;
use super::request::Object;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::runtime::{Env, LogLevel};

impl Object {
    /// UNSUPPORTED unless the bucket honours conditions. A runtime asks each bucket once.
    pub(super) fn require_conditions(&self, env: &Env) -> Result<()> {
        // Azure has one implementation, whereas many stores speak the other protocols.
        if self.kind == StoreKind::Azure {
            return Ok(());
        }
        let store = ("conditions", self.config(env)?.address());
        let known = env.network()?.shared(store, || Ok(OnceBool::new()))?;
        // Racing callers each ask, since none may wait for another scope's request.
        if known.get_or_try_init(|| self.probe(env))? {
            return Ok(());
        }
        Err(Error::unsupported(
            "the store does not honour conditional creates, so racing commits would be lost; \
             commit under a lock or through a REST catalog",
        ))
    }

    /// Creates an object twice. It lies beside this one, where the caller may write, and is named
    /// like Java's temporary files, which every reader passes over.
    fn probe(&self, env: &Env) -> Result<bool> {
        let directory = self.key.parent().unwrap_or_default();
        let probe = self.with_key(directory.join(format!(".probe.{}.tmp", uuid::Uuid::new_v4())));
        let content = Bytes::from_static(b"probe");
        let create =
            || probe.request(env, async |bucket| bucket.create(&probe.key, &content).await);
        // After a lost reply the first is refused too, which proves as much.
        let honours = match create().and_then(|()| create()) {
            Ok(()) => Ok(false),
            Err(error) => match error.code() {
                ErrorCode::AlreadyExists => Ok(true),
                ErrorCode::Unsupported => Ok(false),
                ErrorCode::PermissionDenied | ErrorCode::InvalidArgument => return Err(error),
                _ => Err(error),
            },
        };
        if let Err(error) = probe.discard(env).optional() {
            env.log(LogLevel::Warn, "io", format_args!("left {} behind: {error}", probe.key));
        }
        honours
    }
}
