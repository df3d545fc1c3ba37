//! Options that decide what a writer stores, and where.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{ByteSize, OptionValue, RawOptions};
use crate::error::Result;
use crate::types::BucketFunction;

pub(super) const DATA_PREFIX: &str = "data-";
pub(super) const CHANGELOG_PREFIX: &str = "changelog-";

/// A bucket's buffered keys must fit one array with 32-bit offsets. Larger buffers spill instead.
const MAX_BUFFER_BYTES: u64 = 1 << 30;

#[derive(Clone, Debug)]
pub(crate) struct WriteOptions {
    pub(crate) bucket_function: BucketFunction,
    /// A plug-in of Java's takes the place of `bucket_function`, so a key's bucket is unknown here.
    pub(crate) has_foreign_bucket_function: bool,
    pub(crate) row_kind_field: Option<String>,
    pub(crate) ignore_update_before: bool,
    /// A delete by filter writes `-D` rows even for whole partitions.
    pub(crate) deletes_produce_changelog: bool,
    /// Whether the buckets of an append table keep the order of their rows.
    pub(crate) append_ordered: bool,
    pub(crate) files: FileOptions,
    pub(crate) stats: StatsOptions,
    pub(crate) external_paths: Option<ExternalPaths>,
    pub(crate) buffer: BufferOptions,
    pub(crate) dynamic_bucket: DynamicBucketOptions,
}

#[derive(Clone, Debug)]
pub(crate) struct FileOptions {
    pub(crate) data_prefix: String,
    pub(crate) changelog_prefix: String,
    pub(crate) suffix_has_compression: bool,
    pub(crate) target_rows: u64,
    /// Leave out the copies of the key columns.
    pub(crate) thin: bool,
    pub(super) target_size: Option<ByteSize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StatsMode {
    None,
    Counts,
    /// Bounds of at most this many characters or bytes.
    Truncate(usize),
    Full,
}

#[derive(Clone, Debug)]
pub(crate) struct StatsOptions {
    pub(crate) mode: StatsMode,
    pub(crate) level_modes: BTreeMap<i32, StatsMode>,
    pub(crate) changelog_mode: Option<StatsMode>,
    pub(crate) column_modes: BTreeMap<String, StatsMode>,
    /// Leave out the columns that have no statistics.
    pub(crate) dense: bool,
    pub(crate) leading_columns: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct ExternalPaths {
    /// Each with its weight. Never empty.
    pub(crate) roots: Vec<(String, u64)>,
    /// Put directories made from a hash of the file's name below the bucket's.
    pub(crate) inject_entropy: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct BufferOptions {
    pub(crate) size: usize,
    pub(crate) spillable: bool,
    pub(crate) max_spilled_bytes: u64,
    /// Up to this many buckets of an append table are written straight into open files.
    pub(crate) max_open_files: usize,
    pub(crate) max_merged_runs: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct DynamicBucketOptions {
    pub(crate) target_rows: u64,
    pub(crate) initial_buckets: Option<i32>,
    pub(crate) max_buckets: Option<i32>,
    /// Cross-partition writers forget the keys of buckets that have not changed for this long.
    pub(crate) index_ttl: Option<Duration>,
}

impl WriteOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let functions = [
            ("default", BucketFunction::Default),
            ("mod", BucketFunction::Mod),
            ("hive", BucketFunction::Hive),
        ];
        Ok(Self {
            bucket_function: (raw.choice("bucket-function.type", &functions)?)
                .unwrap_or(BucketFunction::Default),
            has_foreign_bucket_function: !raw.list("bucket-function.provider").is_empty(),
            row_kind_field: raw.text("rowkind.field").map(|name| name.trim().to_owned()),
            deletes_produce_changelog: raw.value_or("delete.force-produce-changelog", false)?,
            ignore_update_before: raw.value_or("ignore-update-before", false)?,
            append_ordered: raw.value_or("bucket-append-ordered", true)?,
            files: FileOptions::parse(raw)?,
            stats: StatsOptions::parse(raw)?,
            external_paths: ExternalPaths::parse(raw)?,
            buffer: BufferOptions::parse(raw)?,
            dynamic_bucket: DynamicBucketOptions::parse(raw)?,
        })
    }
}

impl FileOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let prefix = |key: &str, default: &str| match raw.text(key).unwrap_or(default) {
            prefix if prefix.contains('/') => Err(raw.refuse(key, "a name without '/'")),
            prefix => Ok(prefix.to_owned()),
        };
        Ok(Self {
            data_prefix: prefix("data-file.prefix", DATA_PREFIX)?,
            changelog_prefix: prefix("changelog-file.prefix", CHANGELOG_PREFIX)?,
            suffix_has_compression: raw.value_or("file.suffix.include.compression", false)?,
            target_rows: raw.at_least("target-file-row-num", u64::MAX, 1)?,
            thin: raw.value_or("data-file.thin-mode", false)?,
            target_size: raw.value("target-file-size")?,
        })
    }

    pub(crate) fn target_size(&self, has_primary_key: bool) -> u64 {
        self.target_size.unwrap_or(ByteSize::mib(if has_primary_key { 128 } else { 256 })).0
    }
}

impl OptionValue for StatsMode {
    const EXPECTED: &'static str = "none, counts, truncate(length) or full";

    fn parse(text: &str) -> Option<Self> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Some(Self::None),
            "counts" => Some(Self::Counts),
            "full" => Some(Self::Full),
            other => {
                let length = other.strip_prefix("truncate(")?.strip_suffix(')')?.parse().ok()?;
                (length > 0).then_some(Self::Truncate(length))
            }
        }
    }
}

impl StatsOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let mut column_modes = BTreeMap::new();
        for key in raw.keys() {
            let column = key.strip_prefix("fields.").and_then(|k| k.strip_suffix(".stats-mode"));
            if let Some(column) = column {
                column_modes.insert(column.to_owned(), raw.value_or(key, StatsMode::None)?);
            }
        }
        let leading_columns: i32 = raw.value_or("metadata.stats-keep-first-n-columns", -1)?;
        Ok(Self {
            mode: raw.value_or("metadata.stats-mode", StatsMode::Truncate(16))?,
            level_modes: raw.per_level("metadata.stats-mode.per.level")?,
            changelog_mode: raw.value("changelog-file.stats-mode")?,
            column_modes,
            dense: raw.value_or("metadata.stats-dense-store", true)?,
            leading_columns: leading_columns.try_into().unwrap_or(usize::MAX),
        })
    }
}

impl ExternalPaths {
    fn parse(raw: &RawOptions) -> Result<Option<Self>> {
        const KEY: &str = "data-file.external-paths";
        const WEIGHTS: &str = "data-file.external-paths.weights";
        const SCHEME: &str = "data-file.external-paths.specific-fs";
        let strategies = ["none", "specific-fs", "round-robin", "entropy-inject", "weight-robin"];
        let strategies = strategies.map(|name| (name, name));
        let strategy = raw.choice("data-file.external-paths.strategy", &strategies)?;
        let mut paths = raw.list(KEY);
        let Some(strategy) = strategy.filter(|name| *name != "none" && !paths.is_empty()) else {
            return Ok(None);
        };
        let scheme_of = |path: &str| path.split_once(":/").map(|(scheme, _)| scheme.to_lowercase());
        if paths.iter().any(|path| scheme_of(path).is_none()) {
            return Err(raw.refuse(KEY, "paths with a scheme, such as file:///data"));
        }
        if strategy == "specific-fs" {
            let wanted = raw.text(SCHEME).map(|scheme| scheme.trim().to_lowercase());
            paths.retain(|path| scheme_of(path) == wanted);
            if paths.is_empty() {
                return Err(raw.refuse(SCHEME, format_args!("the scheme of a path in '{KEY}'")));
            }
        }
        let mut weights = vec![1; paths.len()];
        if strategy == "weight-robin" && raw.contains_key(WEIGHTS) && paths.len() > 1 {
            let weight = |text: &String| text.parse().ok().filter(|weight: &u32| *weight > 0);
            weights = (raw.list(WEIGHTS).iter().map(weight).collect::<Option<Vec<_>>>())
                .filter(|weights| weights.len() == paths.len())
                .ok_or_else(|| raw.refuse(WEIGHTS, "one positive number for each path"))?;
        }
        let roots = paths.into_iter().zip(weights.into_iter().map(u64::from)).collect();
        Ok(Some(Self { roots, inject_entropy: strategy == "entropy-inject" }))
    }
}

impl BufferOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let size = raw.at_least("write-buffer-size", ByteSize::mib(256), ByteSize(1))?;
        let max_open_files = raw.value_or("write-max-writers-to-spill", 10)?;
        let buffer_appends = raw.value_or("write-buffer-for-append", false)?;
        Ok(Self {
            size: size.0.min(MAX_BUFFER_BYTES) as usize,
            spillable: raw.value_or("write-buffer-spillable", true)?,
            max_spilled_bytes: raw
                .value_or("write-buffer-spill.max-disk-size", ByteSize(u64::MAX))?
                .0,
            max_open_files: if buffer_appends { 0 } else { max_open_files },
            max_merged_runs: raw.at_least("local-sort.max-num-file-handles", 128, 2)?,
        })
    }
}

impl DynamicBucketOptions {
    fn parse(raw: &RawOptions) -> Result<Self> {
        let positive = |key: &str| match raw.value(key)? {
            None | Some(-1) => Ok(None),
            Some(count @ 1..) => Ok(Some(count)),
            Some(_) => Err(raw.refuse(key, "a positive number or -1")),
        };
        Ok(Self {
            target_rows: raw.at_least("dynamic-bucket.target-row-num", 2_000_000, 1)?,
            initial_buckets: positive("dynamic-bucket.initial-buckets")?,
            max_buckets: positive("dynamic-bucket.max-buckets")?,
            index_ttl: raw.value("cross-partition-upsert.index-ttl")?,
        })
    }
}
