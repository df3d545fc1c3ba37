//! A blocking, cancellable door to the asynchronous clients.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::fingerprint::fingerprint;
use super::scope::CHECK_INTERVAL;
use super::sync::lock;
use super::trust::{Checks, tls_config};
use super::{Cache, Env};
use crate::error::{Error, Result};

const MAX_EVENT_THREADS: usize = 8;
/// How long the last reference waits for cleaning that cancelled work has left behind.
const CLEANING_GRACE: Duration = Duration::from_secs(2);
/// A weight in the cache of clients, which so keeps about a hundred.
const CLIENT_WEIGHT: usize = 1 << 20;

/// Clients with equal settings share their connections.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct HttpSettings {
    pub(crate) connect_timeout: Duration,
    /// The longest wait for the reply's head, or for more of its body.
    pub(crate) read_timeout: Duration,
    pub(crate) request_timeout: Duration,
    /// A URL. The environment's proxy variables are ignored.
    pub(crate) proxy: Option<String>,
    /// A PEM file whose certificates are trusted in place of the system's.
    pub(crate) ca_file: Option<String>,
    /// If not, the system's certificates are not loaded.
    pub(crate) uses_tls: bool,
}

impl HttpSettings {
    /// For a metadata service, which only this machine reaches and whose replies are secrets.
    pub(crate) fn direct(&self) -> Self {
        Self { proxy: None, ..self.clone() }
    }
}

pub(crate) struct Network {
    /// Taken when dropping.
    events: Option<tokio::runtime::Runtime>,
    clients: Cache,
    cleaning: Mutex<Vec<JoinHandle<()>>>,
}

impl Network {
    /// With no threads, whoever waits for a reply moves all connections along.
    pub(super) fn start(threads: usize) -> Result<Self> {
        // The provider belongs to this library's own copy of rustls, and may be there already.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but needs no large C build"
        )]
        drop(rustls::crypto::ring::default_provider().install_default());
        let mut builder = match threads {
            0 => tokio::runtime::Builder::new_current_thread(),
            _ => tokio::runtime::Builder::new_multi_thread(),
        };
        let events = builder
            .worker_threads(threads.clamp(1, MAX_EVENT_THREADS))
            // These only look up host names, and get credentials for HDFS.
            .max_blocking_threads(4)
            .thread_keep_alive(Duration::from_secs(1))
            .thread_name("paimon-network")
            .on_thread_start(|| std::mem::forget(PipeSignalBlock::new()))
            .enable_all()
            .build()?;
        let clients = Cache::new(100 * CLIENT_WEIGHT);
        Ok(Self { events: Some(events), clients, cleaning: Mutex::default() })
    }

    /// Runs `work`, and drops it when the scope stops.
    pub(crate) fn wait<T>(&self, env: &Env, work: impl Future<Output = T>) -> Result<T> {
        // Boxed, because hosts have small stacks.
        let mut work: Pin<Box<_>> = Box::pin(work);
        let events = self.events()?;
        let _block = (events.handle().runtime_flavor()
            == tokio::runtime::RuntimeFlavor::CurrentThread)
            .then(PipeSignalBlock::new);
        events.block_on(async {
            loop {
                env.check()?;
                if let Ok(value) = timeout(CHECK_INTERVAL, &mut work).await {
                    return Ok(value);
                }
            }
        })
    }

    /// Like [`Self::wait`], for work that itself writes to sockets.
    #[cfg(any(feature = "hdfs", feature = "jdbc"))]
    pub(crate) fn drive<T>(&self, env: &Env, work: impl Future<Output = T>) -> Result<T> {
        let _block = PipeSignalBlock::new();
        self.wait(env, work)
    }

    /// For a client that starts tasks of its own.
    #[cfg(feature = "hdfs")]
    pub(crate) fn handle(&self) -> Result<tokio::runtime::Handle> {
        Ok(self.events()?.handle().clone())
    }

    /// Like [`Self::wait`], but `work` goes on in the background when the scope stops.
    pub(crate) fn wait_or_leave<T: Send + 'static>(
        &self,
        env: &Env,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let task = self.events()?.spawn(async move { drop(sender.send(work.await)) });
        let mut cleaning = lock(&self.cleaning);
        if cleaning.len() == cleaning.capacity() {
            cleaning.retain(|task| !task.is_finished());
        }
        cleaning.push(task);
        drop(cleaning);
        self.wait(env, receiver)?.map_err(|_| Error::internal("a background request panicked"))
    }

    /// The one value for `key`, which keeps its connections and tokens between tables.
    pub(crate) fn shared<T: Send + Sync + 'static>(
        &self,
        key: impl std::hash::Hash,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let clients = self.clients.space(fingerprint(key));
        clients.get_or_load("", || Ok((make()?, CLIENT_WEIGHT)))
    }

    /// It follows no redirect, which could carry credentials to another host.
    pub(crate) fn http_client(&self, settings: &HttpSettings) -> Result<reqwest::Client> {
        Ok(reqwest::Client::clone(&*self.shared(settings, || new_client(settings))?))
    }

    fn events(&self) -> Result<&tokio::runtime::Runtime> {
        self.events.as_ref().ok_or_else(|| Error::internal("the network has shut down"))
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        let Some(events) = self.events.take() else { return };
        let _block = PipeSignalBlock::new();
        let cleaning = std::mem::take(&mut *lock(&self.cleaning));
        let finish = async {
            for task in cleaning {
                drop(task.await);
            }
        };
        let _unfinished = events.block_on(async { timeout(CLEANING_GRACE, finish).await });
        // Only a name lookup can outlast this.
        events.shutdown_timeout(CLEANING_GRACE);
    }
}

fn new_client(settings: &HttpSettings) -> Result<reqwest::Client> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("libpaimon/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(settings.connect_timeout)
        .read_timeout(settings.read_timeout)
        .timeout(settings.request_timeout)
        // S3 closes a connection that has been idle for about 20 s.
        .pool_idle_timeout(Duration::from_secs(15))
        .redirect(reqwest::redirect::Policy::none())
        .http1_only()
        .no_proxy();
    if let Some(proxy) = &settings.proxy {
        let invalid = |_| Error::invalid_argument("the proxy's host or port is malformed");
        builder = builder.proxy(reqwest::Proxy::all(proxy).map_err(invalid)?);
    }
    if let Some(file) = &settings.ca_file {
        builder = builder.tls_backend_preconfigured(tls_config(Some(file), Checks::IssuerAndName)?);
    } else if !settings.uses_tls {
        builder = builder.tls_certs_only([]);
    }
    let failed = |error| Error::io(format_args!("cannot set up HTTP: {}", root_cause(&error)));
    builder.build().map_err(failed)
}

/// The innermost cause. The outer ones of an HTTP error quote the URL, which may hold a secret.
pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

/// The error of a request that got no whole reply. Only an untrusted certificate will not pass.
pub(crate) fn without_reply(error: &(dyn std::error::Error + 'static)) -> Error {
    // An I/O error's `source` skips the error that it wraps.
    let mut causes = std::iter::successors(Some(error), |cause| {
        match cause.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref()) {
            Some(wrapped) => Some(wrapped as &(dyn std::error::Error + 'static)),
            None => (*cause).source(),
        }
    });
    let is_untrusted = causes.any(|cause| {
        matches!(cause.downcast_ref::<rustls::Error>(), Some(rustls::Error::InvalidCertificate(_)))
    });
    if is_untrusted { Error::io(root_cause(error)) } else { Error::unavailable(root_cause(error)) }
}

/// Writing to a socket that the server has closed raises SIGPIPE, which by default kills the host.
/// Other systems have a socket option against it, which is set for us.
struct PipeSignalBlock {
    #[cfg(target_os = "linux")]
    newly_blocked: Option<libc::sigset_t>,
}

#[cfg(not(target_os = "linux"))]
impl PipeSignalBlock {
    fn new() -> Self {
        Self {}
    }
}

#[cfg(target_os = "linux")]
impl PipeSignalBlock {
    fn new() -> Self {
        // SAFETY: both sets are ours and valid when zeroed; only this thread's mask changes.
        unsafe {
            let (mut pipe, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigaddset(&mut pipe, libc::SIGPIPE);
            libc::pthread_sigmask(libc::SIG_BLOCK, &pipe, &mut before);
            Self { newly_blocked: (libc::sigismember(&before, libc::SIGPIPE) == 0).then_some(pipe) }
        }
    }
}

#[cfg(target_os = "linux")]
impl Drop for PipeSignalBlock {
    fn drop(&mut self) {
        let Some(pipe) = &self.newly_blocked else { return };
        // SAFETY: the set is valid and a zeroed timeout means "at once". This swallows a pending
        // signal and restores this thread's mask.
        unsafe {
            libc::sigtimedwait(pipe, std::ptr::null_mut(), &std::mem::zeroed());
            libc::pthread_sigmask(libc::SIG_UNBLOCK, pipe, std::ptr::null_mut());
        }
    }
}
