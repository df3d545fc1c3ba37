//! Global indexes: from a column's values to row ids, counted from the start of a file's range.

mod answers;
mod bitmap;
mod blocks;
mod btree;
mod file;
mod keys;
mod probe;
mod registry;
mod search;
mod sorted;
#[cfg(feature = "full-text")]
mod text;
mod types;
#[cfg(feature = "vector")]
mod vector;

use roaring::RoaringTreemap;

pub(crate) use answers::Answers;
pub(crate) use file::IndexFile;
pub(crate) use keys::is_indexable;
pub(crate) use probe::Probe;
pub(crate) use registry::index_type;
pub(crate) use search::{Best, Hit, Piece, Query, Search, StoredColumn, Values};
pub(crate) use types::{IndexInput, IndexType};

use crate::error::{Result, ResultExt};
use crate::io::{InputFile, OutputFile, path};
use crate::options::{GlobalIndexKind, GlobalIndexOptions};
use crate::predicate::Leaf;
use crate::types::{Datum, TypeKind, text_bounds};
use blocks::{KeyWriter, Sink};

/// Every scan and commit holds the summaries of all files, so they do not grow with the values.
const SUMMARY_CHARACTERS: usize = 1024;

/// Judges a file by the summary that the index manifest holds for it.
pub(crate) fn may_match(summary: &[u8], leaf: &Leaf) -> Result<bool> {
    Ok(leaf.may_match(keys::decode_summary(summary, &leaf.kind)?))
}

impl Probe<'_> {
    /// Exactly the rows whose indexed value matches, or `None` if it was called off.
    pub(crate) fn run(
        &self,
        kind: GlobalIndexKind,
        file: &InputFile,
    ) -> Result<Option<RoaringTreemap>> {
        let rows = match kind {
            GlobalIndexKind::BTree => btree::search(file, self),
            GlobalIndexKind::Bitmap => bitmap::search(file, self),
        };
        rows.context(|| path::printable(file.path()))
    }
}

/// Exactly the rows whose indexed value matches.
pub(crate) fn search(
    kind: GlobalIndexKind,
    file: &InputFile,
    leaf: &Leaf,
) -> Result<RoaringTreemap> {
    Ok(Probe { leaf, others: &[], admits: &|_| true }.run(kind, file)?.unwrap_or_default())
}

/// Writes ascending keys with their ascending rows. Returns the file's size and summary.
pub(crate) fn write<'a>(
    kind: GlobalIndexKind,
    options: &GlobalIndexOptions,
    file: OutputFile,
    key_type: &TypeKind,
    entries: impl Iterator<Item = Result<(Datum<'a>, Vec<u64>)>>,
) -> Result<(u64, Vec<u8>)> {
    let options = options.of(kind);
    let mut writer: Box<dyn KeyWriter> = match kind {
        GlobalIndexKind::BTree => Box::<btree::Writer>::default(),
        GlobalIndexKind::Bitmap => Box::<bitmap::Writer>::default(),
    };
    let mut sink = Sink::new(file, options.codec()?, options.compression_level);
    let (mut null_rows, mut bounds) = (RoaringTreemap::new(), None::<[Vec<u8>; 2]>);
    for entry in entries {
        let (key, rows) = entry?;
        if key.is_null() {
            null_rows.extend(rows);
            continue;
        }
        let key = keys::encode(&key, key_type);
        if writer.add(&mut sink, &key, &rows)? >= options.block_bytes {
            writer.end_block(&mut sink)?;
        }
        bounds = Some([bounds.map_or_else(|| key.clone(), |[first, _]| first), key]);
    }
    if let Some([first, last]) = bounds.as_ref().filter(|_| key_type.is_text()) {
        bounds = text_bounds(first, last, SUMMARY_CHARACTERS).or(bounds);
    }
    let summary = keys::encode_summary(bounds.as_ref(), !null_rows.is_empty());
    writer.end_block(&mut sink)?;
    writer.finish(&mut sink, null_rows)?;
    Ok((sink.finish()?, summary))
}
