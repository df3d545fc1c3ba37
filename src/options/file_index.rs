//! Options that ask for file indexes.

use super::{ByteSize, RawOptions};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct FileIndexOptions {
    /// A data file's indexes go into the manifest up to this size, and into a file above it.
    pub(crate) in_manifest_threshold: u64,
    /// Sorted by name. An error stops only writers: readers use what each file has.
    pub(crate) indexes: Result<Vec<IndexSpec>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IndexSpec {
    /// A column, or `column[key]` for one key of a map.
    pub(crate) name: String,
    pub(crate) kind: IndexKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IndexKind {
    BloomFilter { items: u64, fpp: f64 },
    Bitmap { version: u8, block_size: usize },
    BitSlices,
    RangeBitmap { chunk_size: Option<usize> },
}

impl FileIndexOptions {
    pub(super) fn parse(raw: &RawOptions) -> Result<Self> {
        let threshold = raw.value_or("file-index.in-manifest-threshold", ByteSize(500))?;
        Ok(Self { in_manifest_threshold: threshold.0, indexes: parse_indexes(raw) })
    }
}

impl IndexSpec {
    pub(crate) fn column_and_map_key(&self) -> (&str, Option<&str>) {
        split_name(&self.name)
    }
}

fn split_name(name: &str) -> (&str, Option<&str>) {
    let parts = name.strip_suffix(']').and_then(|name| name.split_once('['));
    parts.map_or((name, None), |(column, key)| (column, Some(key)))
}

fn parse_indexes(raw: &RawOptions) -> Result<Vec<IndexSpec>> {
    let mut indexes = Vec::new();
    let columns = |index: &str| raw.list(&format!("file-index.{index}.columns"));
    for key in raw.keys() {
        let Some(rest) = key.strip_prefix("file-index.") else { continue };
        if let Some(index) = rest.strip_suffix(".columns") {
            for name in columns(index) {
                indexes.push(IndexSpec { kind: parse_kind(raw, index, &name)?, name });
            }
        } else if let [index, column, _] = rest.split('.').collect::<Vec<_>>()[..]
            && !columns(index).iter().any(|name| name == column || split_name(name).0 == column)
        {
            return Err(Error::invalid_argument(format_args!(
                "option '{key}' is set, but 'file-index.{index}.columns' does not list '{column}'"
            )));
        }
    }
    indexes.sort_by(|a, b| a.name.cmp(&b.name));
    indexes.dedup();
    Ok(indexes)
}

fn parse_kind(raw: &RawOptions, index: &str, name: &str) -> Result<IndexKind> {
    // The options of a map column hold for each of its keys that has none of its own.
    let key = |option: &str| {
        let [own, shared] =
            [name, split_name(name).0].map(|of| format!("file-index.{index}.{of}.{option}"));
        raw.first_set(&own, &[&shared]).to_owned()
    };
    let size = |option| Ok::<_, Error>(raw.value(&key(option))?.map(|ByteSize(n)| n as usize));
    Ok(match index {
        "bloom-filter" => {
            let fpp = raw.value_or(&key("fpp"), 0.1)?;
            if !(fpp > 0.0 && fpp <= 1.0) {
                return Err(raw.refuse(&key("fpp"), "a probability above 0"));
            }
            IndexKind::BloomFilter { items: raw.at_least(&key("items"), 1_000_000, 1)?, fpp }
        }
        "bitmap" => IndexKind::Bitmap {
            version: raw.choice(&key("version"), &[("1", 1), ("2", 2)])?.unwrap_or(2),
            block_size: size("index-block-size")?.unwrap_or(16 << 10),
        },
        "bsi" => IndexKind::BitSlices,
        "range-bitmap" => IndexKind::RangeBitmap { chunk_size: size("chunk-size")? },
        _ => {
            return Err(Error::unsupported(format_args!("writing file indexes of kind '{index}'")));
        }
    })
}
