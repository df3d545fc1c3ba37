//! Replies of a Hive metastore.

use std::io::Read;

use super::client::RETURNED;
use super::record::Record;
use super::thrift::{Struct, decode_reply, encode_call};
use super::{properties_of, sasl};
use crate::error::Result;
use crate::fuzz::assert_reads_back;
use crate::fuzz::memory::new_env;
use crate::meta::RegisteredPartition;

const METHOD: &str = "get";

fn decode(mut bytes: &[u8]) -> Result<Struct> {
    decode_reply(&new_env(), METHOD, &mut |buffer| Ok(bytes.read_exact(buffer)?))
}

/// What it returns is taken for a database, and for a table.
pub(crate) fn reply(bytes: &[u8]) -> Result<()> {
    let result = decode(bytes)?;
    let mut sent_back = encode_call(METHOD, &result);
    // Only the kind of message tells a call from a reply.
    sent_back[3] = 2;
    assert_reads_back(decode(&sent_back), &result);
    let returned = result.child(RETURNED).cloned().unwrap_or_default();
    std::hint::black_box((result.exception(), result.texts(RETURNED), properties_of(&returned)));
    let table = Record(returned);
    std::hint::black_box((table.name(), table.is_paimon(), table.is_partitioned()));
    let partition = RegisteredPartition { values: vec!["1".into()], directory: "p=1".into() };
    table.partition(&partition).map(drop)
}

/// A challenge, and then a frame with a reply. What Kerberos wraps is for its library to parse.
pub(crate) fn sasl_reply(mut bytes: &[u8]) -> Result<()> {
    let env = new_env();
    let fill = &mut |buffer: &mut [u8]| Ok(bytes.read_exact(buffer)?);
    sasl::decode_greeting(&env, sasl::OK, fill)?;
    reply(&sasl::decode_frame(&env, sasl::LONGEST_FRAME, fill)?.0)
}
