//! Directories, which on an object store are the common prefixes of keys. An empty one is kept by
//! a marker: its own key with a slash, as Hadoop writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use object_store::list::PaginatedListOptions;
use object_store::path::{Path, PathPart};
use object_store::{ObjectMeta, ObjectStoreExt};

use super::config::{Service, StoreKind};
use super::replies::Unlisted;
use super::request::Object;
use super::transport::Failure;
use crate::error::{Error, ErrorCode, Result, ResultExt};
use crate::io::FileStatus;
use crate::runtime::{Env, LogLevel};

/// The marker on Azure, where a key cannot end in a slash.
const MARKER_FILE: &str = ".paimon-directory";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    FirstKey,
    Children,
    Tree,
}

#[derive(Default)]
struct Listing {
    objects: Vec<ObjectMeta>,
    common_prefixes: Vec<Path>,
    unlisted: Unlisted,
}

impl Listing {
    fn is_empty(&self) -> bool {
        self.objects.is_empty()
            && self.common_prefixes.is_empty()
            && self.unlisted.directories.is_empty()
            && self.unlisted.odd_keys.is_empty()
    }
}

/// `None` if no request can name it. Only joining makes a path with empty components.
fn odd_path(key: &str) -> Option<Path> {
    let join = |path: Path, part| Some(path.join(PathPart::parse(part).ok()?));
    key.split('/').try_fold(Path::default(), join).filter(|path| path.as_ref() == key)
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
        let found = if is_bucket { None } else { self.describe(env).optional()? };
        let is_directory = match &found {
            Some((_, facts)) if facts.is_directory => true,
            Some((file, _)) if file.size > 0 => false,
            // Some stores show a directory as an empty object too.
            _ => !self.listing(env, Reach::FirstKey)?.is_empty() || is_bucket,
        };
        if is_directory {
            return Ok(directory_status(&self.key));
        }
        found.map(|(file, _)| file_status(&file)).ok_or_else(missing)
    }

    pub(super) fn list(&self, env: &Env) -> Result<Vec<FileStatus>> {
        let Listing { objects, common_prefixes, .. } = self.listing(env, Reach::Children)?;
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
        self.remove_keys(env, &[self.marker_of(&self.key), self.key.clone()])
    }

    pub(super) fn remove_tree(&self, env: &Env) -> Result<()> {
        let tree = self.listing(env, Reach::Tree)?;
        let mut odd_paths = Vec::new();
        for key in &tree.unlisted.odd_keys {
            match odd_path(key) {
                Some(path) => odd_paths.push(path),
                None => {
                    env.log(LogLevel::Warn, "io", format_args!("cannot delete the key {key:?}"))
                }
            }
        }
        self.remove_keys(env, &odd_paths)?;
        self.remove_listed(env, &tree)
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
                size => target.copy_from(env, &self.key, size)?,
            }
            return self.remove_keys(env, std::slice::from_ref(&self.key));
        }
        let tree = self.listing(env, Reach::Tree)?;
        target.make_dir(env)?;
        let copied = env.map_io(&tree.objects, |object| {
            let Some(relative) = object.location.prefix_match(&self.key) else { return Ok(()) };
            let copy = target.with_key(target.key.parts().chain(relative).collect());
            // A listing drops a marker's slash, so only its size gives it away.
            match object.size {
                0 if self.with_key(object.location.clone()).stat(env)?.is_dir => copy.make_dir(env),
                size => copy.copy_from(env, &object.location, size),
            }
        });
        copied.inspect_err(|_| drop(target.remove_tree(env)))?;
        self.remove_listed(env, &tree)
    }

    /// In as few requests as the store allows. Missing keys are no error.
    pub(super) fn remove_keys(&self, env: &Env, keys: &[Path]) -> Result<()> {
        let keys_per_request = match &self.config(env)?.service {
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

    /// Returns once the copy is whole, so that its source can go. Azure copies in the background.
    pub(super) fn copy_from(&self, env: &Env, source: &Path, size: u64) -> Result<()> {
        self.request(env, async |bucket| Ok(bucket.writer.copy(source, &self.key).await?))?;
        let broken = |what: &str| Error::io(format_args!("the store's copy of {source} {what}"));
        let mut pause = Duration::from_millis(10);
        let failure = loop {
            let (copy, facts) =
                self.describe(env).optional()?.ok_or_else(|| broken("is missing"))?;
            match facts.copy_status.as_deref() {
                Some("pending") => env.sleep(pause)?,
                None | Some("success") if copy.size == size => return Ok(()),
                None | Some("success") => break broken("has another size"),
                Some(status) => break broken(&format!("has the status '{status}'")),
            }
            pause = (pause * 2).min(Duration::from_secs(1));
        };
        drop(self.discard(env));
        Err(failure)
    }

    /// A directory that others made may have no marker, and would vanish with its last child.
    fn keep_parent(&self, env: &Env) -> Result<()> {
        match self.with_key(self.key.parent().unwrap_or_default()).make_dir(env) {
            // Credentials may reach no further than the tree itself.
            Err(error) if error.code() == ErrorCode::PermissionDenied => Ok(()),
            outcome => outcome,
        }
    }

    fn marker_of(&self, directory: &Path) -> Path {
        directory.clone().join(if self.kind == StoreKind::Azure { MARKER_FILE } else { "" })
    }

    /// Files first and then directories, from the deepest up, for stores where they are real.
    fn remove_listed(&self, env: &Env, tree: &Listing) -> Result<()> {
        if !tree.is_empty() {
            self.keep_parent(env)?;
        }
        let objects = &tree.objects;
        let mut directories = BTreeSet::from([self.key.clone()]);
        directories.extend(tree.unlisted.directories.iter().cloned());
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

    fn listing(&self, env: &Env, reach: Reach) -> Result<Listing> {
        let prefix = (!self.key.as_ref().is_empty()).then(|| format!("{}/", self.key));
        let mut options = PaginatedListOptions {
            delimiter: (reach != Reach::Tree).then_some("/".into()),
            max_keys: (reach == Reach::FirstKey).then_some(1),
            ..PaginatedListOptions::default()
        };
        let mut all = Listing::default();
        loop {
            let mut page = self.request(env, async |bucket| {
                Ok(bucket.client.list_paginated(prefix.as_deref(), options.clone()).await?)
            })?;
            all.objects.extend(page.result.objects);
            all.common_prefixes.extend(page.result.common_prefixes);
            let unlisted: Unlisted = page.result.extensions.remove().unwrap_or_default();
            all.unlisted.directories.extend(unlisted.directories);
            all.unlisted.odd_keys.extend(unlisted.odd_keys);
            let is_enough = reach == Reach::FirstKey && !all.is_empty();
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
