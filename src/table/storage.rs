//! Which file system serves a table or catalog, and under which scope.

use std::sync::Arc;

use crate::error::Result;
use crate::io::{FileIo, FileSystem, LocalCache, Locks, Principal};
use crate::options::{
    Author, CredentialSource, Layer, LocalCacheChoice, RawOptions, built_in_clients,
    data_file_prefixes,
};
use crate::runtime::{Env, Scope};

#[derive(Clone)]
pub(crate) struct Storage {
    pub(crate) env: Env,
    /// Serves every path, whatever its scheme and the options say.
    pub(crate) file_system: Option<Arc<dyn FileSystem>>,
    /// A catalog's, which lie under those of its tables.
    pub(crate) options: Arc<RawOptions>,
    /// For the built-in clients. They lie over all options.
    pub(crate) credentials: Option<Arc<dyn CredentialSource>>,
    pub(crate) local_cache: Option<LocalCache>,
    /// The host's.
    pub(crate) locks: Option<Arc<dyn Locks>>,
}

impl From<&Env> for Storage {
    fn from(env: &Env) -> Self {
        Self {
            env: env.clone(),
            file_system: None,
            options: Arc::default(),
            credentials: None,
            local_cache: None,
            locks: None,
        }
    }
}

impl Storage {
    pub(crate) fn with_scope(&self, scope: Arc<Scope>) -> Self {
        Self { env: self.env.with_scope(scope), ..self.clone() }
    }

    pub(crate) fn with_file_system(&self, file_system: Arc<dyn FileSystem>) -> Self {
        Self { file_system: Some(file_system), ..self.clone() }
    }

    /// With the local cache that a runtime's options ask for.
    pub(crate) fn with_runtime_cache(self, options: &RawOptions) -> Result<Self> {
        self.with_cache(options, |cache| cache)
    }

    /// As in Java, a catalog's own cache takes all its files, so that it also serves a mount.
    pub(crate) fn with_catalog_cache(self, options: &RawOptions) -> Result<Self> {
        self.with_cache(options, LocalCache::also_for_local_paths)
    }

    fn with_cache(self, options: &RawOptions, adapt: fn(LocalCache) -> LocalCache) -> Result<Self> {
        let local_cache = match options.local_cache()? {
            LocalCacheChoice::Unchanged => return Ok(self),
            LocalCacheChoice::Off => None,
            LocalCacheChoice::On(config) => Some(adapt(LocalCache::open(&self.env, config)?)),
        };
        Ok(Self { local_cache, ..self })
    }

    /// For the table or warehouse at `root`, with more options of the host. Later layers win.
    pub(crate) fn io(&self, root: &str, layers: &[&RawOptions]) -> FileIo {
        self.layered_io(
            root,
            &Vec::from_iter(layers.iter().map(|options| (Author::Host, *options))),
        )
    }

    /// For a table whose schema has the options `stored`.
    pub(crate) fn table_io(&self, root: &str, stored: &RawOptions, own: &RawOptions) -> FileIo {
        self.layered_io(root, &[(Author::Schema, stored), (Author::Host, own)])
    }

    fn layered_io(&self, root: &str, layers: &[Layer<'_>]) -> FileIo {
        let file_system = self.file_system.clone().unwrap_or_else(|| {
            let layers = [&[(Author::Host, &*self.options)], layers].concat();
            let clients = built_in_clients(&layers, self.credentials.clone());
            // Each load of a table may get other keys from the same source.
            let principal =
                self.credentials.as_ref().map(|_| Principal::Transient(clients.identity()));
            let router = clients.with_principal(principal);
            Arc::new(router.with_schemes_of(&self.env))
        });
        let cache = self.local_cache.as_ref();
        let cache = cache.map(|cache| cache.with_data_prefixes(data_file_prefixes(layers)));
        FileIo::new(file_system, self.env.clone()).rooted_at(root).with_local_cache(cache)
    }
}
