//! Options of global indexes.

use super::{ByteSize, RawOptions};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GlobalIndexKind {
    BTree,
    Bitmap,
}

impl GlobalIndexKind {
    pub(crate) const ALL: [Self; 2] = [Self::BTree, Self::Bitmap];

    /// As the index manifest has it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::BTree => "btree",
            Self::Bitmap => "bitmap",
        }
    }
}

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BlockCodec {
    None = 0,
    Zstd = 1,
    Lz4 = 2,
}

#[derive(Clone, Debug)]
pub(crate) struct GlobalIndexOptions {
    pub(crate) enabled: bool,
    /// Otherwise a scan that uses an index leaves out the rows that it does not cover.
    pub(crate) scans_unindexed_rows: bool,
    pub(crate) searches_unindexed_vectors: bool,
    pub(crate) searches_unindexed_text: bool,
    pub(crate) external_path: Option<String>,
    pub(crate) rows_per_file: u64,
    /// Like `rows_per_file`, for vector and full-text indexes.
    pub(crate) rows_per_shard: u64,
    btree: IndexFileOptions,
    bitmap: IndexFileOptions,
}

#[derive(Clone, Debug)]
pub(crate) struct IndexFileOptions {
    /// `None` for LZO.
    codec: Option<BlockCodec>,
    pub(crate) compression_level: i32,
    pub(crate) block_bytes: usize,
    /// Ranges and patterns use the index only if its files for them hold at most this much.
    pub(crate) scan_limit_bytes: u64,
}

impl GlobalIndexOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let modes = [("fast", false), ("full", true), ("detail", true)];
        let is_full = |key| {
            let mode = raw.first_set(key, &["global-index.search-mode"]);
            raw.choice(mode, &modes).map(|is_full| is_full.unwrap_or(true))
        };
        let rows = raw.first_set(
            "sorted-index.records-per-file",
            &["sorted-index.records-per-range", "btree-index.records-per-range"],
        );
        Ok(Self {
            enabled: raw.value_or("global-index.enabled", true)?,
            scans_unindexed_rows: is_full("scalar-index.search-mode")?,
            searches_unindexed_vectors: is_full("vector-index.search-mode")?,
            searches_unindexed_text: is_full("full-text-index.search-mode")?,
            external_path: raw
                .text("global-index.external-path")
                .filter(|path| !path.is_empty())
                .map(str::to_owned),
            rows_per_file: raw.at_least(rows, 10_000_000, 1)?.min(1 << 30),
            rows_per_shard: raw
                .at_least("global-index.row-count-per-shard", 100_000, 1)?
                .min(1 << 30),
            btree: IndexFileOptions::parse(raw, "btree", ("block-size", 64 << 10))?,
            bitmap: IndexFileOptions::parse(raw, "bitmap", ("dictionary-block-size", 16 << 10))?,
        })
    }

    /// For the bitmaps of an array's elements, which have options of their own.
    pub(super) fn for_elements(self, raw: &RawOptions) -> Result<Self> {
        let bitmap =
            IndexFileOptions::parse(raw, "multivalue", ("dictionary-block-size", 16 << 10))?;
        Ok(Self { bitmap, ..self })
    }

    pub(crate) fn of(&self, kind: GlobalIndexKind) -> &IndexFileOptions {
        match kind {
            GlobalIndexKind::BTree => &self.btree,
            GlobalIndexKind::Bitmap => &self.bitmap,
        }
    }
}

impl IndexFileOptions {
    fn parse(raw: &RawOptions, kind: &str, (block_key, block_bytes): (&str, u64)) -> Result<Self> {
        let key = |name: &str| format!("{kind}-index.{name}");
        let codecs = [
            ("none", Some(BlockCodec::None)),
            ("zstd", Some(BlockCodec::Zstd)),
            ("lz4", Some(BlockCodec::Lz4)),
            ("lzo", None),
        ];
        let block_bytes = raw.at_least(&key(block_key), ByteSize(block_bytes), ByteSize(1))?;
        Ok(Self {
            codec: raw.choice(&key("compression"), &codecs)?.unwrap_or(codecs[0].1),
            compression_level: raw.value_or(&key("compression-level"), 1)?,
            block_bytes: block_bytes.0.min(1 << 30) as usize,
            scan_limit_bytes: raw.value_or(&key("fallback-scan-max-size"), ByteSize::mib(256))?.0,
        })
    }

    pub(crate) fn codec(&self) -> Result<BlockCodec> {
        self.codec.ok_or_else(|| Error::unsupported("compressing a global index with LZO"))
    }
}
