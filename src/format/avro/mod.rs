//! Avro: the container and binary encoding, which manifests and data files share.

mod binary;
mod builder;
mod compression;
mod container;
mod read;
mod resolve;
mod schema;
mod table_schema;
mod write;

pub(crate) use binary::{Decoder, Encode};
pub(crate) use compression::{Compression, Decompressor};
pub(crate) use container::{BLOCK_BYTES, Block, ContainerReader, ContainerWriter};
pub(super) use read::AvroFile;
pub(crate) use resolve::Resolver;
pub(crate) use schema::{Field, Kind, Schema};
pub(crate) use table_schema::schema_of;
pub(super) use write::AvroLayout;
pub(crate) use write::encode_rows;
