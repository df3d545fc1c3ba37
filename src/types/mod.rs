//! Data types, their Arrow forms, scalar values and Java's binary rows.

mod arrow_type;
mod batch;
mod binary_layout;
mod binary_row;
mod binary_writer;
mod bounds;
mod bucket;
mod bytes_builder;
pub(crate) mod cast;
mod data_type;
mod datum;
mod datum_arrow;
mod encoding;
mod extract;
mod gather;
mod json;
mod list_items;
mod nulls;
mod part;
mod row_hash;
mod sql;
pub(crate) mod system_fields;
pub(crate) mod text;
mod time_zone;
pub(crate) mod variant;
mod varint;

pub(crate) use arrow_type::{
    FIELD_ID_KEY, arrow_schema, nanos_per, timestamp_out_of_range, timestamp_unit,
};
pub(crate) use batch::{
    ARRAY_BYTES, Batch, BatchStream, RowKind, bytes_of, spanned_bytes, usual_row_bytes,
};
pub(crate) use binary_row::{
    BinaryRow, BinaryView, finish_hash, hash_words, mix_word, scramble_word, stored_timestamp,
};
pub(crate) use binary_writer::BinaryWriter;
pub(crate) use bounds::{text_bounds, upper_bound};
pub(crate) use bucket::BucketFunction;
pub(crate) use bytes_builder::{BytesBuilder, text_from_binary};
pub(crate) use data_type::{
    DataField, DataType, MAX_LENGTH, MAX_TYPE_DEPTH, MAX_VECTOR_LENGTH, TypeKind,
};
pub(crate) use datum::{
    Datum, NANOS_PER_DAY, NANOS_PER_MILLI, decimal_from_bytes, decimal_to_bytes,
};
pub(crate) use datum_arrow::{array_of, datum_at};
pub(crate) use encoding::{
    ColumnEncoder, Encodings, as_values, expanded, is_encoded, one_run, plain,
};
pub(crate) use extract::field_at;
pub(crate) use gather::{Place, gather, gather_under};
pub(crate) use list_items::ListItems;
pub(crate) use nulls::null_rows;
pub(crate) use part::{Part, PartStep};
pub(crate) use row_hash::{hash_rows, native_values};
pub(crate) use time_zone::java_zone;
#[cfg(feature = "orc")]
pub(crate) use varint::put_wide_varint;
pub(crate) use varint::{put_varint, read_varint, take_varint, unzigzag, zigzag};
