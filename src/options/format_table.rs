//! Which of its options a format table heeds.

use super::text::SHORT_KEYS;
use super::{RawOptions, ScanOptions, ScanStart, chooses_snapshot};
use crate::error::{Error, Result};

/// Hides a file from readers between its writing and its commit.
pub(crate) const STAGED_PREFIX: &str = ".staged-";

/// The rest are about buckets, snapshots and indexes. Java ignores them too.
const HEEDED_PREFIXES: [&str; 21] = [
    "case-sensitive",
    "csv.",
    "dynamic-partition-overwrite",
    "file.block-size",
    "file.compression.zstd-level",
    "file.suffix.",
    "format-table.",
    "json.",
    "local-sort.",
    "orc.",
    "parquet.",
    "partition.default-name",
    "partition.legacy-name",
    "read.",
    "scan.ignore-",
    "source.split.",
    "spill.",
    "target-file-",
    "text.",
    "write-buffer-",
    "write-max-writers-",
];

/// Readers of a format table pass over such files and directories.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

impl RawOptions {
    pub(crate) fn is_of_format_table(&self) -> bool {
        self.has_value("type", "format-table")
    }

    /// The options with which a format table's files are read and staged.
    pub(crate) fn for_plain_files(&self) -> Result<Self> {
        self.refuse_history()?;
        let format = self.text("file.format").unwrap_or("parquet").trim().to_ascii_lowercase();
        let usual_compression = match format.as_str() {
            "parquet" => "snappy",
            "orc" => "zstd",
            "csv" | "json" | "text" => "none",
            _ => {
                return Err(Error::unsupported(format_args!(
                    "format tables with the 'file.format' '{format}'; \
                     there are parquet, orc, csv, json and text"
                )));
            }
        };
        let older_keys = ["format-table.file.compression", "compression"];
        let compression = self.text(self.first_set("file.compression", &older_keys));
        let prefix = self.text("data-file.prefix").unwrap_or("data-");
        if is_hidden(prefix) || prefix.contains('/') {
            return Err(self.refuse("data-file.prefix", "no '/', and no leading '_' or '.'"));
        }
        let is_heeded = |key: &str| {
            SHORT_KEYS.contains(&key) || HEEDED_PREFIXES.iter().any(|start| key.starts_with(start))
        };
        let heeded: Self = self.iter().filter(|(key, _)| is_heeded(key)).collect();
        let staged_prefix = [STAGED_PREFIX, prefix].concat();
        Ok(heeded.overlaid_with(&Self::from_iter([
            ("type", "format-table"),
            ("file.format", &format),
            ("file.compression", compression.unwrap_or(usual_compression)),
            ("data-file.prefix", &staged_prefix),
            ("metadata.stats-mode", "none"),
        ])))
    }

    fn refuse_history(&self) -> Result<()> {
        let mut keys = self.keys().map(String::as_str);
        let key = match keys.find(|key| chooses_snapshot(key) && *key != "scan.mode") {
            Some(key) => key,
            None if ScanOptions::parse(self)?.start != ScanStart::LatestFull => "scan.mode",
            None => return Ok(()),
        };
        Err(Error::unsupported(format_args!(
            "option '{key}' on a format table, which has no snapshots or branches"
        )))
    }
}
