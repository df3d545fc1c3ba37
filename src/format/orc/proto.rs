//! The protobuf messages of ORC's metadata, with the fields that are used here.

use prost::{Enumeration, Message};

/// The end of a file, which is never compressed.
#[derive(Clone, PartialEq, Message)]
pub(super) struct PostScript {
    #[prost(uint64, optional, tag = "1")]
    pub(super) footer_length: Option<u64>,
    #[prost(uint32, optional, tag = "2")]
    pub(super) compression: Option<u32>,
    #[prost(uint64, optional, tag = "3")]
    pub(super) compression_block_size: Option<u64>,
    #[prost(uint32, repeated, tag = "4")]
    pub(super) version: Vec<u32>,
    #[prost(uint64, optional, tag = "5")]
    pub(super) metadata_length: Option<u64>,
    #[prost(uint32, optional, tag = "6")]
    pub(super) writer_version: Option<u32>,
    #[prost(string, optional, tag = "8000")]
    pub(super) magic: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Footer {
    #[prost(uint64, optional, tag = "1")]
    pub(super) header_length: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub(super) content_length: Option<u64>,
    #[prost(message, repeated, tag = "3")]
    pub(super) stripes: Vec<StripeInformation>,
    #[prost(message, repeated, tag = "4")]
    pub(super) types: Vec<Type>,
    #[prost(message, repeated, tag = "5")]
    pub(super) metadata: Vec<Note>,
    #[prost(uint64, optional, tag = "6")]
    pub(super) number_of_rows: Option<u64>,
    /// Each an encoded [`ColumnStatistics`]. No read needs them.
    #[prost(bytes, repeated, tag = "7")]
    pub(super) statistics: Vec<Vec<u8>>,
    #[prost(uint32, optional, tag = "8")]
    pub(super) row_index_stride: Option<u32>,
    #[prost(uint32, optional, tag = "9")]
    pub(super) writer: Option<u32>,
    #[prost(bytes, optional, tag = "10")]
    pub(super) encryption: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "12")]
    pub(super) software_version: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Note {
    #[prost(bytes, optional, tag = "1")]
    pub(super) name: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "2")]
    pub(super) value: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StripeInformation {
    #[prost(uint64, optional, tag = "1")]
    pub(super) offset: Option<u64>,
    #[prost(uint64, optional, tag = "2")]
    pub(super) index_length: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub(super) data_length: Option<u64>,
    #[prost(uint64, optional, tag = "4")]
    pub(super) footer_length: Option<u64>,
    #[prost(uint64, optional, tag = "5")]
    pub(super) number_of_rows: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Type {
    #[prost(enumeration = "Kind", optional, tag = "1")]
    pub(super) kind: Option<i32>,
    #[prost(uint32, repeated, tag = "2")]
    pub(super) subtypes: Vec<u32>,
    #[prost(string, repeated, tag = "3")]
    pub(super) field_names: Vec<String>,
    #[prost(uint32, optional, tag = "4")]
    pub(super) maximum_length: Option<u32>,
    #[prost(uint32, optional, tag = "5")]
    pub(super) precision: Option<u32>,
    #[prost(uint32, optional, tag = "6")]
    pub(super) scale: Option<u32>,
    #[prost(message, repeated, tag = "7")]
    pub(super) attributes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(super) enum Kind {
    Boolean = 0,
    Byte = 1,
    Short = 2,
    Int = 3,
    Long = 4,
    Float = 5,
    Double = 6,
    String = 7,
    Binary = 8,
    Timestamp = 9,
    List = 10,
    Map = 11,
    Struct = 12,
    Union = 13,
    Decimal = 14,
    Date = 15,
    Varchar = 16,
    Char = 17,
    TimestampInstant = 18,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StripeFooter {
    #[prost(message, repeated, tag = "1")]
    pub(super) streams: Vec<Stream>,
    #[prost(message, repeated, tag = "2")]
    pub(super) columns: Vec<ColumnEncoding>,
    #[prost(string, optional, tag = "3")]
    pub(super) writer_timezone: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Stream {
    #[prost(enumeration = "StreamKind", optional, tag = "1")]
    pub(super) kind: Option<i32>,
    #[prost(uint32, optional, tag = "2")]
    pub(super) column: Option<u32>,
    #[prost(uint64, optional, tag = "3")]
    pub(super) length: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Enumeration)]
pub(super) enum StreamKind {
    Present = 0,
    Data = 1,
    Length = 2,
    DictionaryData = 3,
    DictionaryCount = 4,
    Secondary = 5,
    RowIndex = 6,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ColumnEncoding {
    #[prost(enumeration = "EncodingKind", optional, tag = "1")]
    pub(super) kind: Option<i32>,
    #[prost(uint32, optional, tag = "2")]
    pub(super) dictionary_size: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(super) enum EncodingKind {
    Direct = 0,
    Dictionary = 1,
    DirectV2 = 2,
    DictionaryV2 = 3,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct RowIndex {
    #[prost(message, repeated, tag = "1")]
    pub(super) entry: Vec<RowIndexEntry>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct RowIndexEntry {
    #[prost(uint64, repeated, tag = "1")]
    pub(super) positions: Vec<u64>,
    #[prost(message, optional, tag = "2")]
    pub(super) statistics: Option<ColumnStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Metadata {
    #[prost(message, repeated, tag = "1")]
    pub(super) stripe_stats: Vec<StripeStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct StripeStatistics {
    #[prost(message, repeated, tag = "1")]
    pub(super) col_stats: Vec<ColumnStatistics>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct ColumnStatistics {
    #[prost(uint64, optional, tag = "1")]
    pub(super) number_of_values: Option<u64>,
    #[prost(message, optional, tag = "2")]
    pub(super) int_statistics: Option<IntegerStatistics>,
    #[prost(message, optional, tag = "3")]
    pub(super) double_statistics: Option<DoubleStatistics>,
    #[prost(message, optional, tag = "4")]
    pub(super) string_statistics: Option<StringStatistics>,
    #[prost(message, optional, tag = "5")]
    pub(super) bucket_statistics: Option<BucketStatistics>,
    #[prost(message, optional, tag = "6")]
    pub(super) decimal_statistics: Option<DecimalStatistics>,
    #[prost(message, optional, tag = "7")]
    pub(super) date_statistics: Option<IntegerStatistics>,
    #[prost(message, optional, tag = "9")]
    pub(super) timestamp_statistics: Option<TimestampStatistics>,
    #[prost(bool, optional, tag = "10")]
    pub(super) has_null: Option<bool>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct IntegerStatistics {
    #[prost(sint64, optional, tag = "1")]
    pub(super) minimum: Option<i64>,
    #[prost(sint64, optional, tag = "2")]
    pub(super) maximum: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct DoubleStatistics {
    #[prost(double, optional, tag = "1")]
    pub(super) minimum: Option<f64>,
    #[prost(double, optional, tag = "2")]
    pub(super) maximum: Option<f64>,
    #[prost(double, optional, tag = "3")]
    pub(super) sum: Option<f64>,
}

/// As bytes, since a writer may cut a bound inside a character.
#[derive(Clone, PartialEq, Message)]
pub(super) struct StringStatistics {
    #[prost(bytes, optional, tag = "1")]
    pub(super) minimum: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "2")]
    pub(super) maximum: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "4")]
    pub(super) lower_bound: Option<Vec<u8>>,
    #[prost(bytes, optional, tag = "5")]
    pub(super) upper_bound: Option<Vec<u8>>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct BucketStatistics {
    #[prost(uint64, repeated, tag = "1")]
    pub(super) count: Vec<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct DecimalStatistics {
    #[prost(string, optional, tag = "1")]
    pub(super) minimum: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub(super) maximum: Option<String>,
}

/// In milliseconds.
#[derive(Clone, PartialEq, Message)]
pub(super) struct TimestampStatistics {
    #[prost(sint64, optional, tag = "3")]
    pub(super) minimum_utc: Option<i64>,
    #[prost(sint64, optional, tag = "4")]
    pub(super) maximum_utc: Option<i64>,
}
