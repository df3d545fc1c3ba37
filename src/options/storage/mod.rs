//! The options of the built-in object-store clients, with the keys of Java's Hadoop connectors.

#[cfg(feature = "object-stores")]
mod azure;
#[cfg(feature = "object-stores")]
mod gcs;
#[cfg(feature = "object-stores")]
mod keys;
#[cfg(feature = "object-stores")]
mod providers;
mod renewable;
#[cfg(feature = "object-stores")]
mod s3;
#[cfg(feature = "object-stores")]
mod settings;
#[cfg(feature = "object-stores")]
mod stored;
#[cfg(test)]
#[cfg(feature = "object-stores")]
mod tests;

use std::sync::Arc;

pub(crate) use renewable::{RenewableCredentials, check_renewal};

use super::RawOptions;
use crate::error::Result;
use crate::io::{FileSystem, SchemeRouter};
use crate::runtime::Env;

/// Who wrote a layer of options. The host vouches for its catalog's server.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub(crate) enum Author {
    Host,
    Schema,
}

pub(crate) type Layer<'a> = (Author, &'a RawOptions);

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

/// The local disk and the built-in clients. Later layers of options win. Nothing is parsed before
/// a store is first used.
pub(crate) fn built_in_clients(
    layers: &[Layer<'_>],
    credentials: Option<Arc<dyn CredentialSource>>,
) -> SchemeRouter {
    #[cfg(feature = "hdfs")]
    let hdfs: Option<Arc<dyn FileSystem>> = Some(Arc::new(super::hdfs::hdfs(layers)));
    #[cfg(not(feature = "hdfs"))]
    let hdfs = None;
    SchemeRouter::new(object_stores(layers, credentials), hdfs)
}

/// The process's variables whose names start in one of these ways, as they are now. They can choose
/// who a client is, so its cached files must not outlast them.
#[cfg(any(feature = "object-stores", feature = "hdfs"))]
pub(super) fn variables_starting(starts: &[&str]) -> std::collections::BTreeMap<String, String> {
    let texts = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    texts.filter(|(name, _)| starts.iter().any(|start| name.starts_with(start))).collect()
}

/// Whether an option is one of a built-in client's, which trusts a schema less than the host.
pub(crate) fn is_storage_key(key: &str) -> bool {
    #[cfg(feature = "object-stores")]
    if keys::is_storage_key(key) {
        return true;
    }
    // The warehouse names a NameNode that may get the host's tickets.
    is_hadoop_key(key) || key == "warehouse"
}

/// These choose files and identities of this machine.
pub(super) fn is_hadoop_key(key: &str) -> bool {
    key.starts_with("hadoop.")
        || key.starts_with("security.")
        || matches!(key, "hadoop-conf-dir" | "hadoop-conf-loader")
}

#[cfg(feature = "object-stores")]
fn object_stores(
    layers: &[Layer<'_>],
    credentials: Option<Arc<dyn CredentialSource>>,
) -> Option<Arc<dyn FileSystem>> {
    let settings = settings::StorageOptions::new(layers, credentials);
    Some(Arc::new(crate::io::object::ObjectStores(Arc::new(settings))))
}

#[cfg(not(feature = "object-stores"))]
fn object_stores(
    _: &[Layer<'_>],
    _: Option<Arc<dyn CredentialSource>>,
) -> Option<Arc<dyn FileSystem>> {
    None
}
