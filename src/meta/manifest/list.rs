//! The entries of a manifest list.

use std::ops::RangeInclusive;

use bytes::Bytes;

use super::records::{check_version, text, texts, unsigned};
use crate::error::Result;
use crate::format::avro::{Decoder, Encode};
use crate::meta::{SimpleStats, StatsView};

const VERSION: i32 = 2;

/// A summary of one manifest. All bounds cover DELETE entries too, and `None` means unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ManifestFileMeta {
    pub(crate) file_name: String,
    pub(crate) file_size: u64,
    pub(crate) added_files: u64,
    pub(crate) deleted_files: u64,
    pub(crate) partition_stats: SimpleStats,
    pub(crate) schema_id: i64,
    pub(crate) buckets: Option<RangeInclusive<i32>>,
    pub(crate) levels: Option<RangeInclusive<i32>>,
    pub(crate) row_ids: Option<RangeInclusive<i64>>,
    /// The bucket total that all entries share.
    pub(crate) total_buckets: Option<i32>,
    /// Files in the manifest directory that live as long as this manifest does.
    pub(crate) extra_files: Option<Vec<String>>,
}

impl ManifestFileMeta {
    /// The last two fields are written only to keep what a newer writer put there.
    pub(super) fn needs_extended_layout(&self) -> bool {
        self.total_buckets.is_some() || self.extra_files.is_some()
    }
}

pub(super) fn decode(input: &mut Decoder<'_>) -> Result<ManifestFileMeta> {
    check_version(input, VERSION)?;
    Ok(ManifestFileMeta {
        file_name: text(input)?,
        file_size: unsigned(input)?,
        added_files: unsigned(input)?,
        deleted_files: unsigned(input)?,
        partition_stats: SimpleStats(Bytes::copy_from_slice(StatsView::skip(input)?)),
        schema_id: input.long()?,
        buckets: bounds(input, Decoder::int)?,
        levels: bounds(input, Decoder::int)?,
        row_ids: bounds(input, Decoder::long)?,
        total_buckets: input.optional(Decoder::int)?,
        extra_files: input.optional(texts)?,
    })
}

fn bounds<'a, T>(
    input: &mut Decoder<'a>,
    read: fn(&mut Decoder<'a>) -> Result<T>,
) -> Result<Option<RangeInclusive<T>>> {
    Ok(input.optional(read)?.zip(input.optional(read)?).map(|(min, max)| min..=max))
}

pub(super) fn encode(manifest: &ManifestFileMeta, extended: bool, out: &mut Vec<u8>) {
    out.put_long(VERSION);
    out.put_bytes(&manifest.file_name);
    out.put_long(manifest.file_size as i64);
    out.put_long(manifest.added_files as i64);
    out.put_long(manifest.deleted_files as i64);
    out.extend_from_slice(&manifest.partition_stats.0);
    out.put_long(manifest.schema_id);
    put_bounds(out, &manifest.buckets);
    put_bounds(out, &manifest.levels);
    put_bounds(out, &manifest.row_ids);
    if extended {
        out.put_optional(manifest.total_buckets, Vec::put_long);
        out.put_optional(manifest.extra_files.as_ref(), |out, names| {
            out.put_array(names, Vec::put_bytes);
        });
    }
}

fn put_bounds<T: Copy + Into<i64>>(out: &mut Vec<u8>, bounds: &Option<RangeInclusive<T>>) {
    out.put_optional(bounds.as_ref().map(|bounds| *bounds.start()), Vec::put_long);
    out.put_optional(bounds.as_ref().map(|bounds| *bounds.end()), Vec::put_long);
}
