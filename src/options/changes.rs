//! Which options may change once a table exists, and when two spellings are one value.

use std::time::Duration;

use super::{ByteSize, OptionValue, RawOptions, redacted};
use crate::error::{Error, Result};

/// Java's `@Immutable` options and their older names, each with its default.
const IMMUTABLE: [(&str, &str); 24] = [
    ("aggregation.remove-record-on-delete", "false"),
    ("blob-descriptor-field", ""),
    ("blob-field", ""),
    ("blob-view-field", ""),
    ("blob.stored-descriptor-fields", ""),
    ("bucket-function.provider", ""),
    ("bucket-function.type", "default"),
    ("bucket-key", ""),
    ("data-evolution.enabled", "false"),
    ("data-file.path-directory", ""),
    ("dynamic-bucket.initial-buckets", ""),
    ("force-lookup", "false"),
    ("index-file-in-data-file-dir", "false"),
    ("merge-engine", "deduplicate"),
    ("partial-update.remove-record-on-delete", "false"),
    ("partial-update.remove-record-on-sequence-group", ""),
    ("partition", ""),
    ("pk-clustering-override", "false"),
    ("primary-key", ""),
    ("primary-key.nullable", "false"),
    ("row-tracking.enabled", "false"),
    ("rowkind.field", ""),
    ("sequence.snapshot-ordering", "false"),
    ("type", "table"),
];

/// The other options that decide where rows lie and what they mean.
const LAYOUT: [(&str, &str); 14] = [
    ("bucket", "-1"),
    ("changelog-producer", "none"),
    ("data-evolution.nested-field.enabled", "false"),
    ("data-evolution.write-cols-optimization.enabled", "false"),
    ("data-file.external-paths", ""),
    ("data-file.thin-mode", "false"),
    ("deletion-vectors.enabled", "false"),
    ("file.format", "parquet"),
    ("ignore-delete", "false"),
    ("ignore-update-before", "false"),
    ("partition.default-name", "__DEFAULT_PARTITION__"),
    ("partition.legacy-name", "true"),
    ("sequence.field", ""),
    ("sequence.field.sort-order", "ascending"),
];

const SNAPSHOT_PREFIXES: [&str; 10] = [
    "incremental-",
    "scan.creation-time-millis",
    "scan.fallback-branch",
    "scan.file-creation-time-millis",
    "scan.primary-branch",
    "scan.snapshot-id",
    "scan.tag-name",
    "scan.timestamp",
    "scan.version",
    "scan.watermark",
];

const STORAGE_PREFIXES: [&str; 8] =
    ["azure.", "fs.", "gs.", "hadoop.", "oss.", "s3.", "s3a.", "data-token."];

/// Options whose values are names of choices, which Java takes in any letter case.
const CHOICES: [&str; 9] = [
    "bucket-function.type",
    "changelog-producer",
    "file.compression",
    "file.format",
    "manifest.compression",
    "merge-engine",
    "scan.mode",
    "sequence.field.sort-order",
    "type",
];

pub(crate) fn is_immutable(key: &str) -> bool {
    IMMUTABLE.iter().any(|(known, _)| *known == key)
}

pub(crate) fn chooses_snapshot(key: &str) -> bool {
    key == "scan.mode" || SNAPSHOT_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether an option affects only the operation that it is given to.
pub(crate) fn only_tunes(key: &str) -> bool {
    let is_layout = default_of(key).is_some()
        || super::text::SHORT_KEYS.contains(&key)
        || ["csv.", "json.", "text.", "format-table.partition-"].iter().any(|s| key.starts_with(s))
        || (key.ends_with(".ignore-delete") && !key.starts_with("changelog-producer."))
        || (key.starts_with("fields.") && !key.ends_with(".stats-mode"));
    let is_storage = key == "path" || STORAGE_PREFIXES.iter().any(|prefix| key.starts_with(prefix));
    !(is_layout || is_storage || chooses_snapshot(key))
}

fn default_of(key: &str) -> Option<&'static str> {
    IMMUTABLE.iter().chain(&LAYOUT).find(|(known, _)| *known == key).map(|(_, default)| *default)
}

fn parses_equal<T: OptionValue + PartialEq>(a: &str, b: &str) -> bool {
    T::parse(a).is_some_and(|a| Some(a) == T::parse(b))
}

fn is_same_value(key: &str, a: &str, b: &str) -> bool {
    let (a, b) = (a.trim(), b.trim());
    let is_same_list = || a.split(',').map(str::trim).eq(b.split(',').map(str::trim));
    a == b
        || (default_of(key).is_some() && is_same_list())
        || (CHOICES.contains(&key) && a.eq_ignore_ascii_case(b))
        || parses_equal::<bool>(a, b)
        || parses_equal::<i64>(a, b)
        || parses_equal::<ByteSize>(a, b)
        || parses_equal::<Duration>(a, b)
}

impl RawOptions {
    /// Without the options that a copy of a table ignores.
    pub(crate) fn for_copy(&self) -> Self {
        self.iter().filter(|(key, _)| !matches!(key.as_str(), "type" | "branch")).collect()
    }

    /// Whether the option has this value already, in any spelling or by a default known here.
    pub(crate) fn has_value(&self, key: &str, value: &str) -> bool {
        let present = self.text(key).or_else(|| default_of(key));
        present.is_some_and(|present| is_same_value(key, present, value))
    }

    /// Refuses a change that would make the stored files mean something else.
    pub(crate) fn check_change(&self, key: &str, value: &str) -> Result<()> {
        if self.has_value(key, value) {
            return Ok(());
        }
        let obstacle = match key {
            _ if is_immutable(key) => "it is immutable",
            "bucket" if self.has_value(key, "-1") || is_same_value(key, value, "-1") => {
                "it cannot change to or from -1"
            }
            "ignore-delete" | "ignore-update-before" | "data-evolution.nested-field.enabled"
                if self.has_value(key, "true") =>
            {
                "it cannot change from true to false"
            }
            "deletion-vectors.enabled"
                if !self.has_value("deletion-vectors.modifiable", "true") =>
            {
                "the table does not have 'deletion-vectors.modifiable'='true'"
            }
            "clustering.columns" if self.contains_key("pk-clustering-override") => {
                "the table has 'pk-clustering-override'"
            }
            _ => return Ok(()),
        };
        Err(Error::invalid_argument(format_args!(
            "option '{key}' cannot be changed to '{}': {obstacle}",
            redacted(key, value)
        )))
    }
}
