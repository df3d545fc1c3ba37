//! One key of a bucket, and the requests about it, with their repeats.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStoreExt};

use super::bucket::Bucket;
use super::config::{StoreConfig, StoreKind, StoreSettings};
use super::issuers;
use super::replies::ObjectFacts;
use super::transport::{Failure, Outcome};
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::router::unserved;
use crate::io::{path, try_zeroed};
use crate::runtime::{Env, LogLevel, Metric, Tries};

#[derive(Clone)]
pub(super) struct Object {
    settings: Arc<dyn StoreSettings>,
    pub(super) kind: StoreKind,
    pub(super) authority: Arc<str>,
    pub(super) key: Path,
}

impl Object {
    pub(super) fn at(settings: &Arc<dyn StoreSettings>, location: &str) -> Result<Self> {
        let (scheme, authority, key) = path::split(location);
        let scheme = scheme.unwrap_or("file");
        Ok(Self {
            kind: StoreKind::of_scheme(scheme).ok_or_else(|| unserved(scheme))?,
            settings: settings.clone(),
            authority: authority.into(),
            // Unlike the other constructors, this one leaves a partition's `%2F` as it is.
            key: Path::parse(key).map_err(|_| {
                Error::invalid_argument("a key cannot have control characters or empty components")
            })?,
        })
    }

    pub(super) fn with_key(&self, key: Path) -> Self {
        Self { key, ..self.clone() }
    }

    pub(super) fn config(&self, env: &Env) -> Result<Arc<StoreConfig>> {
        self.settings.config(env, self.kind, &self.authority)
    }

    pub(super) fn bucket(&self, env: &Env) -> Result<Arc<Bucket>> {
        Bucket::get(env, &*self.config(env)?)
    }

    /// Makes a request that is safe to repeat.
    pub(super) fn request<T>(
        &self,
        env: &Env,
        mut send: impl AsyncFnMut(&Bucket) -> Outcome<T>,
    ) -> Result<T> {
        self.repeating(env, || self.request_once(env, &mut send))
    }

    /// It is sent again only if refused for its region, or for credentials that are then renewed.
    fn request_once<T>(
        &self,
        env: &Env,
        mut send: impl AsyncFnMut(&Bucket) -> Outcome<T>,
    ) -> Outcome<T> {
        let mut may_renew = true;
        loop {
            let config = self.config(env)?;
            let bucket = Bucket::get(env, &config)?;
            env.count(Metric::HttpRequests, 1);
            match env.network()?.wait(env, send(&bucket))? {
                Err(Failure { region: Some(region), .. }) if bucket.relocate(env, &region)? => {}
                Err(failure)
                    if may_renew && failure.error.code() == ErrorCode::PermissionDenied =>
                {
                    may_renew = false;
                    self.settings.expire(&config);
                    issuers::expire(env, &config, &bucket.config)?;
                    if Arc::ptr_eq(&self.bucket(env)?, &bucket) {
                        return Err(failure);
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// Tries again after UNAVAILABLE.
    fn repeating<T>(&self, env: &Env, mut attempt: impl FnMut() -> Outcome<T>) -> Result<T> {
        let mut tries = Tries::start();
        loop {
            let Failure { error, retry_after, .. } = match attempt() {
                Err(failure) if failure.error.code() == ErrorCode::Unavailable => failure,
                outcome => return Ok(outcome?),
            };
            if !tries.pause(env, self.config(env)?.retry, retry_after)? {
                return Err(error.context(format_args!("gave up after {} tries", tries.failed())));
            }
            env.log(LogLevel::Debug, "io", format_args!("{}: trying again: {error}", self.key));
        }
    }

    /// Makes a request that cleans up. Once the scope has stopped, it is tried in the background.
    pub(super) fn clean_up<F: Future<Output = Outcome<()>> + Send + 'static>(
        &self,
        env: &Env,
        send: impl Fn(Arc<Bucket>) -> F,
    ) -> Result<()> {
        let network = env.network()?;
        let outcome = self.repeating(env, || {
            let bucket = self.bucket(&env.with_scope(env.scope().shielded().into()))?;
            env.count(Metric::HttpRequests, 1);
            network.wait_or_leave(env, send(bucket))?
        });
        if env.check().is_err() { Ok(()) } else { outcome }
    }

    pub(super) fn head(&self, env: &Env) -> Result<ObjectMeta> {
        Ok(self.describe(env)?.0)
    }

    pub(super) fn describe(&self, env: &Env) -> Result<(ObjectMeta, ObjectFacts)> {
        self.request(env, async |bucket| {
            let reply = bucket.client.get_opts(&self.key, GetOptions::new().with_head(true)).await;
            let reply = match reply.map_err(Failure::from) {
                // The reply to a HEAD has no body to tell of an expired token or of another region.
                Err(failure)
                    if failure.error.code() == ErrorCode::InvalidArgument
                        && failure.region.is_none() =>
                {
                    bucket.client.get(&self.key).await?
                }
                reply => reply?,
            };
            Ok((reply.meta, reply.extensions.get().cloned().unwrap_or_default()))
        })
    }

    pub(super) fn read_whole(&self, env: &Env) -> Result<Bytes> {
        self.request(env, async |bucket| {
            let reply = bucket.client.get(&self.key).await?;
            let mut content = try_zeroed(reply.meta.size)?;
            receive(reply, &mut content).await?;
            Ok(content.into())
        })
    }

    pub(super) fn read_into(&self, env: &Env, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let range: Range<u64> = offset..offset + buffer.len() as u64;
        self.request(env, async |bucket| {
            let options = GetOptions::new().with_range(Some(range.clone()));
            let reply = bucket.client.get_opts(&self.key, options).await?;
            if reply.range != range {
                let size = reply.meta.size;
                return Err(
                    Error::corrupt(format_args!("the file is cut short at {size} bytes")).into()
                );
            }
            receive(reply, buffer).await
        })
    }

    pub(super) fn put(&self, env: &Env, content: &Bytes) -> Result<()> {
        self.request(env, async |bucket| {
            bucket.writer.put(&self.key, content.clone().into()).await?;
            Ok(())
        })
    }

    /// After a lost reply, the stored content tells whose put it was. While that stays in doubt,
    /// the error is UNAVAILABLE whatever later tries were told, since the first may yet land.
    pub(super) fn put_if_absent(&self, env: &Env, content: &Bytes) -> Result<()> {
        let send = async |bucket: &Bucket| bucket.create(&self.key, content).await;
        let mut in_doubt = false;
        let outcome = self.repeating(env, || {
            let Err(failure) = self.request_once(env, send) else { return Ok(()) };
            let code = failure.error.code();
            in_doubt |= code == ErrorCode::Unavailable;
            if !in_doubt || !matches!(code, ErrorCode::Unavailable | ErrorCode::AlreadyExists) {
                return Err(failure);
            }
            let read_back =
                async |bucket: &Bucket| Ok(bucket.client.get(&self.key).await?.bytes().await?);
            match self.request_once(env, read_back).map_err(Error::from).optional()? {
                Some(stored) if stored == content => Ok(()),
                Some(_) => Err(Error::already_exists("another writer has created it").into()),
                None => Err(Failure {
                    error: failure.error.with_code(ErrorCode::Unavailable),
                    ..failure
                }),
            }
        });
        outcome.map_err(|error| match error.code() {
            ErrorCode::AlreadyExists | ErrorCode::Cancelled | ErrorCode::DeadlineExceeded => error,
            _ if in_doubt => error.with_code(ErrorCode::Unavailable),
            _ => error,
        })
    }
}

async fn receive(reply: object_store::GetResult, mut buffer: &mut [u8]) -> Outcome<()> {
    let wrong_length = || Error::unavailable("the reply's body has another length than announced");
    let mut body = reply.into_stream();
    while let Some(chunk) = body.try_next().await? {
        buffer.split_off_mut(..chunk.len()).ok_or_else(wrong_length)?.copy_from_slice(&chunk);
    }
    if buffer.is_empty() { Ok(()) } else { Err(wrong_length().into()) }
}
