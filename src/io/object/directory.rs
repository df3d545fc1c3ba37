//! Directories, which on an object store are the common prefixes of keys. An empty one is kept by
//! a marker: its own key with a slash, as Hadoop writes it.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use futures_util::StreamExt;
use object_store::list::PaginatedListOptions;
use object_store::path::Path;
use object_store::{ListResult, ObjectMeta, ObjectStoreExt};

use super::config::{Service, StoreKind};
use super::request::Object;
use super::transport::Failure;
use crate::error::{Error, Result, ResultExt};
use crate::io::FileStatus;
use crate::runtime::Env;

/// The marker on Azure, where a key cannot end in a slash.
const MARKER_FILE: &str = ".paimon-directory";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    FirstKey,
    Children,
    Tree,
}

pub(super) fn file_status(object: &ObjectMeta) -> FileStatus {
    FileStatus {
        name: object.location.filename().unwrap_or_default().to_owned(),
        size: object.size,
        is_dir: false,
        modified_millis: object.last_modified.timestamp_millis(),
    }
}

fn directory_status(key: &Path) -> FileStatus {
    let name = key.filename().unwrap_or_default().to_owned();
    FileStatus { name, size: 0, is_dir: true, modified_millis: 0 }
}

fn missing() -> Error {
    Error::not_found("the store has no such object or prefix")
}

impl Object {
    pub(super) fn stat(&self, env: &Env) -> Result<FileStatus> {
        let is_bucket = self.key.as_ref().is_empty();
        let file = if is_bucket { None } else { self.head(env).optional()? };
        // Some stores show a directory as an empty object too.
        if file.as_ref().is_none_or(|file| file.size == 0) {
            let below = self.listing(env, Reach::FirstKey)?;
            if is_bucket || !below.objects.is_empty() || !below.common_prefixes.is_empty() {
                return Ok(directory_status(&self.key));
            }
        }
        file.as_ref().map(file_status).ok_or_else(missing)
    }

    pub(super) fn list(&self, env: &Env) -> Result<Vec<FileStatus>> {
        let ListResult { objects, common_prefixes, .. } = self.listing(env, Reach::Children)?;
        let files = objects.iter().filter(|object| object.location != self.key).map(file_status);
        let directories = common_prefixes.iter().filter(|key| **key != self.key);
        let children = files.chain(directories.map(directory_status));
        let mut by_name: BTreeMap<_, _> =
            children.map(|child| (child.name.clone(), child)).collect();
        by_name.remove(MARKER_FILE);
        Ok(by_name.into_values().collect())
    }

    pub(super) fn make_dir(&self, env: &Env) -> Result<()> {
        if self.key.as_ref().is_empty() {
            return Ok(());
        }
        self.with_key(self.marker_of(&self.key)).put(env, &Bytes::new())
    }

    /// The files below a directory are left as they are.
    pub(super) fn remove(&self, env: &Env) -> Result<()> {
        self.remove_keys(env, &[self.key.clone(), self.marker_of(&self.key)])
    }

    pub(super) fn remove_tree(&self, env: &Env) -> Result<()> {
        self.remove_listed(env, &self.listing(env, Reach::Tree)?.objects)
    }

    /// A file appears atomically and only if its name is free. A directory is copied key by key.
    pub(super) fn rename(&self, env: &Env, target: &Self) -> Result<()> {
        if (self.kind, &self.authority) != (target.kind, &target.authority) {
            return Err(Error::unsupported("renaming from one bucket to another"));
        }
        const LARGEST_ATOMIC_BYTES: u64 = 16 << 20;
        let source = self.stat(env)?;
        if target.stat(env).optional()?.is_some() {
            return Err(Error::already_exists("the new name is taken"));
        }
        if !source.is_dir {
            match source.size {
                ..=LARGEST_ATOMIC_BYTES => target.put_if_absent(env, &self.read_whole(env)?)?,
                _ => self.copy(env, &self.key, &target.key)?,
            }
            return self.remove_keys(env, std::slice::from_ref(&self.key));
        }
        let objects = self.listing(env, Reach::Tree)?.objects;
        target.make_dir(env)?;
        let copied = env.map_io(&objects, |object| {
            let Some(relative) = object.location.prefix_match(&self.key) else { return Ok(()) };
            let copy = target.with_key(target.key.parts().chain(relative).collect());
            // A listing drops a marker's slash, so only its size gives it away.
            match object.size {
                0 if self.with_key(object.location.clone()).stat(env)?.is_dir => copy.make_dir(env),
                _ => self.copy(env, &object.location, &copy.key),
            }
        });
        copied.inspect_err(|_| drop(target.remove_tree(env)))?;
        self.remove_listed(env, &objects)
    }

    /// In as few requests as the store allows. Missing keys are no error.
    pub(super) fn remove_keys(&self, env: &Env, keys: &[Path]) -> Result<()> {
        let keys_per_request = match &self.bucket(env)?.config.service {
            Service::S3(s3) if s3.bulk_delete => 1000,
            Service::Azure { .. } => 256,
            _ => 1,
        };
        let remove = |batch: &[Path]| {
            self.request(env, async |bucket| {
                let keys = futures_util::stream::iter(batch.to_vec()).map(Ok).boxed();
                let mut outcomes = bucket.client.delete_stream(keys);
                while let Some(outcome) = outcomes.next().await {
                    match outcome.map_err(Failure::from) {
                        Err(failure) if !failure.error.is_not_found() => return Err(failure),
                        _ => {}
                    }
                }
                Ok(())
            })
        };
        env.map_io(keys.chunks(keys_per_request), remove).map(drop)
    }

    pub(super) fn copy(&self, env: &Env, from: &Path, to: &Path) -> Result<()> {
        self.request(env, async |bucket| Ok(bucket.writer.copy(from, to).await?))
    }

    fn marker_of(&self, directory: &Path) -> Path {
        directory.clone().join(if self.kind == StoreKind::Azure { MARKER_FILE } else { "" })
    }

    /// Files first and then directories, from the deepest up, for stores where they are real.
    fn remove_listed(&self, env: &Env, objects: &[ObjectMeta]) -> Result<()> {
        let mut directories = BTreeSet::from([self.key.clone()]);
        for ObjectMeta { location, size, .. } in objects {
            let deepest = location.parts().count() - usize::from(*size > 0);
            let depths = self.key.parts().count()..=deepest;
            directories.extend(depths.map(|depth| location.parts().take(depth).collect::<Path>()));
        }
        let files: Vec<Path> = objects.iter().map(|object| object.location.clone()).collect();
        self.remove_keys(env, &files)?;
        let mut levels: BTreeMap<usize, Vec<Path>> = BTreeMap::new();
        for directory in directories.into_iter().filter(|key| !key.as_ref().is_empty()) {
            let level = levels.entry(directory.parts().count()).or_default();
            level.extend((self.kind != StoreKind::Azure).then(|| self.marker_of(&directory)));
            level.push(directory);
        }
        levels.values().rev().try_for_each(|keys| self.remove_keys(env, keys))
    }

    fn listing(&self, env: &Env, reach: Reach) -> Result<ListResult> {
        let prefix = (!self.key.as_ref().is_empty()).then(|| format!("{}/", self.key));
        let mut options = PaginatedListOptions {
            delimiter: (reach != Reach::Tree).then_some("/".into()),
            max_keys: (reach == Reach::FirstKey).then_some(1),
            ..PaginatedListOptions::default()
        };
        let mut all = ListResult {
            objects: Vec::new(),
            common_prefixes: Vec::new(),
            extensions: Default::default(),
        };
        loop {
            let page = self.request(env, async |bucket| {
                Ok(bucket.client.list_paginated(prefix.as_deref(), options.clone()).await?)
            })?;
            all.objects.extend(page.result.objects);
            all.common_prefixes.extend(page.result.common_prefixes);
            let is_enough =
                reach == Reach::FirstKey && all.objects.len() + all.common_prefixes.len() > 0;
            match page.page_token.filter(|token| !token.is_empty() && !is_enough) {
                None => return Ok(all),
                same if same == options.page_token => {
                    return Err(Error::io("the store's listing repeats a page"));
                }
                next => options.page_token = next,
            }
        }
    }
}
