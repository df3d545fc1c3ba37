//! The entries of an index manifest.

use bytes::Bytes;

use super::records::{check_version, file_kind, optional_count, text, unsigned};
use crate::error::{Error, Result};
use crate::format::avro::{Decoder, Encode};
use crate::meta::data_file_row::stored_row;
use crate::meta::{DeletionVectorMeta, GlobalIndexMeta, IndexFileMeta, IndexManifestEntry};

const VERSION: i32 = 1;

pub(super) fn decode(input: &mut Decoder<'_>) -> Result<IndexManifestEntry> {
    check_version(input, VERSION)?;
    Ok(IndexManifestEntry {
        kind: file_kind(input)?,
        partition: stored_row(input.bytes()?, Bytes::copy_from_slice)?,
        bucket: input.int()?,
        file: IndexFileMeta {
            index_type: text(input)?,
            file_name: text(input)?,
            file_size: unsigned(input)?,
            row_count: unsigned(input)?,
            deletion_vectors: input.optional(|input| input.array(deletion_vector))?,
            external_path: input.optional(text)?,
            global_index: input.optional(global_index)?,
        },
    })
}

fn deletion_vector(input: &mut Decoder<'_>) -> Result<DeletionVectorMeta> {
    let vector = input.optional(|input| {
        Ok(DeletionVectorMeta {
            data_file_name: text(input)?,
            offset: unsigned(input)?,
            length: unsigned(input)?,
            cardinality: optional_count(input)?,
        })
    })?;
    vector.ok_or_else(|| Error::corrupt("a deletion vector's range is null"))
}

fn global_index(input: &mut Decoder<'_>) -> Result<GlobalIndexMeta> {
    Ok(GlobalIndexMeta {
        row_range_start: input.long()?,
        row_range_end: input.long()?,
        index_field_id: input.int()?,
        extra_field_ids: input.optional(|input| input.array(Decoder::int))?,
        index_meta: input.optional(Decoder::bytes)?.map(Bytes::copy_from_slice),
        source_meta: input.optional(Decoder::bytes)?.map(Bytes::copy_from_slice),
    })
}

pub(super) fn encode(entry: &IndexManifestEntry, out: &mut Vec<u8>) {
    let file = &entry.file;
    out.put_long(VERSION);
    out.put_long(entry.kind as i64);
    out.put_bytes(entry.partition.serialized());
    out.put_long(entry.bucket);
    out.put_bytes(&file.index_type);
    out.put_bytes(&file.file_name);
    out.put_long(file.file_size as i64);
    out.put_long(file.row_count as i64);
    out.put_optional(file.deletion_vectors.as_ref(), |out, vectors| {
        out.put_array(vectors, |out, vector| out.put_optional(Some(vector), put_deletion_vector));
    });
    out.put_optional(file.external_path.as_ref(), Vec::put_bytes);
    out.put_optional(file.global_index.as_ref(), put_global_index);
}

fn put_deletion_vector(out: &mut Vec<u8>, vector: &DeletionVectorMeta) {
    out.put_bytes(&vector.data_file_name);
    out.put_long(vector.offset as i64);
    out.put_long(vector.length as i64);
    out.put_optional(vector.cardinality.map(|count| count as i64), Vec::put_long);
}

fn put_global_index(out: &mut Vec<u8>, index: &GlobalIndexMeta) {
    out.put_long(index.row_range_start);
    out.put_long(index.row_range_end);
    out.put_long(index.index_field_id);
    out.put_optional(index.extra_field_ids.as_ref(), |out, ids| {
        out.put_array(ids.iter().copied(), Vec::put_long);
    });
    out.put_optional(index.index_meta.as_ref(), Vec::put_bytes);
    out.put_optional(index.source_meta.as_ref(), Vec::put_bytes);
}
