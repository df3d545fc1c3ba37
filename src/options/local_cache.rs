//! The options of the cache on the local disk. They make the process write files, so they are
//! read only from what the host gives to a runtime or a catalog: never from a table or a server.

use super::write::{CHANGELOG_PREFIX, DATA_PREFIX};
use super::{ByteSize, Layer, RawOptions};
use crate::error::Result;
use crate::io::{CacheConfig, FileClass, Principal, path};

const CLASSES: [(&str, FileClass); 5] = [
    ("meta", FileClass::Meta),
    ("global-index", FileClass::GlobalIndex),
    ("bucket-index", FileClass::BucketIndex),
    ("data", FileClass::Data),
    ("file-index", FileClass::FileIndex),
];

pub(crate) enum LocalCacheChoice {
    /// Also Java's cache in memory, whose place the runtime's caches take.
    Unchanged,
    Off,
    On(CacheConfig),
}

impl RawOptions {
    pub(crate) fn local_cache(&self) -> Result<LocalCacheChoice> {
        Ok(match self.value("local-cache.enabled")? {
            None => LocalCacheChoice::Unchanged,
            Some(false) => LocalCacheChoice::Off,
            Some(true) => {
                self.local_cache_config()?.map_or(LocalCacheChoice::Unchanged, LocalCacheChoice::On)
            }
        })
    }

    /// Whether `key` is one of the cache's. If so, its value is checked.
    pub(crate) fn check_local_cache_option(&self, key: &str) -> Result<bool> {
        self.value::<bool>("local-cache.enabled")?;
        self.local_cache_config()?;
        Ok(matches!(
            key,
            "local-cache.enabled"
                | "local-cache.dir"
                | "local-cache.max-size"
                | "local-cache.block-size"
                | "local-cache.whitelist"
        ))
    }

    /// Of a built-in file system.
    pub(crate) fn named_principal(&self) -> Option<Principal> {
        Principal::named(self.text("local-cache.principal")?)
    }

    /// `None` without a directory.
    fn local_cache_config(&self) -> Result<Option<CacheConfig>> {
        let most = self.at_least("local-cache.max-size", ByteSize::gib(10), ByteSize::kib(16))?;
        let block = self.at_least("local-cache.block-size", ByteSize::kib(64), ByteSize::kib(1))?;
        let classes = self.cached_classes()?;
        let Some(given) = self.text("local-cache.dir") else { return Ok(None) };
        let directory = path::normalize(given.trim()).ok();
        let directory = directory.filter(|directory| path::scheme(directory).is_none());
        let directory = directory.ok_or_else(|| self.refuse("local-cache.dir", "a local path"))?;
        Ok(Some(CacheConfig {
            directory: directory.into(),
            most_bytes: most.0,
            block_bytes: block.0,
            classes,
        }))
    }

    fn cached_classes(&self) -> Result<Vec<FileClass>> {
        let key = "local-cache.whitelist";
        if self.text("local-cache.whitelist").is_none() {
            return Ok(CLASSES.map(|(_, class)| class).into());
        }
        let class = |name: String| Self::from_iter([(key, name)]).choice(key, &CLASSES);
        self.list(key).into_iter().filter_map(|name| class(name).transpose()).collect()
    }
}

/// How the names of a table's own data files start, under any of its layers of options.
pub(crate) fn data_file_prefixes(layers: &[Layer<'_>]) -> Vec<String> {
    let given = layers.iter().flat_map(|(_, options)| {
        [options.text("data-file.prefix"), options.text("changelog-file.prefix")]
    });
    given.flatten().chain([DATA_PREFIX, CHANGELOG_PREFIX]).map(Into::into).collect()
}
