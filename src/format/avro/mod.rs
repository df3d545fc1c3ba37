//! Avro: the container and binary encoding, which manifests and data files share.

mod binary;
mod codec;
mod container;
mod resolve;
mod schema;

pub(crate) use binary::{Decoder, Encode};
pub(crate) use codec::{Codec, Decompressor};
pub(crate) use container::{BLOCK_BYTES, Block, ContainerReader, ContainerWriter};
pub(crate) use resolve::Resolver;
pub(crate) use schema::{Field, Kind, Logical, Schema};
