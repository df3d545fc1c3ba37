//! What the registries share that keep records apart from the files, and have locks.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::io::path;
use crate::meta::TableSchema;
use crate::options::{RawOptions, redacted};
use crate::table::{Identifier, Storage};

/// More people can read a catalog than a table's files.
pub(super) fn without_secrets(mut options: RawOptions) -> RawOptions {
    options.retain(|key, value| redacted(key, value) == *value);
    options
}

/// A table's options and keys, as `sync-all-properties` copies them.
pub(super) fn published_options(schema: &TableSchema) -> RawOptions {
    let mut options = schema.options.clone();
    let mut bucket_keys = options.list("bucket-key");
    if bucket_keys.is_empty() {
        bucket_keys = schema.key_fields().into_iter().map(|field| field.name).collect();
    }
    let keys = [
        ("primary-key", &schema.primary_keys),
        ("partition", &schema.partition_keys),
        ("bucket-key", &bucket_keys),
    ];
    let stated = keys.into_iter().filter(|(_, names)| !names.is_empty());
    options.extend(stated.map(|(key, names)| (key.to_owned(), names.join(","))));
    without_secrets(options)
}

/// A new table must not take over files that dropping it would delete.
pub(super) fn unlisted(location: &str, table: &Identifier, advice: &str) -> Error {
    Error::invalid_state(format_args!(
        "{} holds a table that the catalog does not list as '{table}'; {advice}",
        path::printable(location)
    ))
}

/// For the directory of a database that is gone, which may hold files that the catalog never knew.
pub(super) fn remove_if_empty(storage: &Storage, directory: &str) {
    let io = storage.io(directory, &[]);
    if io.list(directory).is_ok_and(|children| children.is_empty()) {
        drop(io.remove(directory));
    }
}

/// How a writer waits for a table's lock.
pub(super) struct LockWait {
    pub(super) timeout: Duration,
    longest_pause: Duration,
}

impl LockWait {
    pub(super) fn parse(options: &RawOptions) -> Result<Self> {
        Ok(Self {
            timeout: options.value_or("lock-acquire-timeout", Duration::from_secs(480))?,
            longest_pause: options.value_or("lock-check-max-sleep", Duration::from_secs(8))?,
        })
    }

    /// Each pause between two tries is half as long again as the last, up to `most`.
    pub(super) fn pause_after(&self, last: Duration, most: Duration) -> Duration {
        const LEAST: Duration = Duration::from_millis(5);
        (last.max(LEAST) * 3 / 2).min(self.longest_pause).min(most).max(LEAST)
    }

    /// Fails once no time is left.
    pub(super) fn left_after(&self, waited: Duration) -> Result<Duration> {
        let left = self.timeout.saturating_sub(waited);
        if left.is_zero() {
            return Err(Error::unavailable(
                "another writer held it for longer than 'lock-acquire-timeout'",
            ));
        }
        Ok(left)
    }
}
