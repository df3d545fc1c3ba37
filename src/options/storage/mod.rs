//! The options of the built-in object-store clients, with the keys of Java's Hadoop connectors.

#[cfg(feature = "object-stores")]
mod amazon;
#[cfg(feature = "object-stores")]
mod azure;
#[cfg(feature = "object-stores")]
mod config;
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

pub(crate) use renewable::{CredentialSource, RenewableCredentials, check_renewal};

use super::layers::{Layer, is_hadoop_key};
use crate::io::{FileSystem, SchemeRouter};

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

/// Whether an option is one of a built-in client's, which trusts a schema less than the host.
pub(crate) fn is_storage_key(key: &str) -> bool {
    #[cfg(feature = "object-stores")]
    if keys::is_storage_key(key) {
        return true;
    }
    // The warehouse names a NameNode that may get the host's tickets.
    is_hadoop_key(key) || key == "warehouse"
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
