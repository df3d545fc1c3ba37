//! A connection to the metastore, with or without Kerberos.

use std::io::Read;

use super::sasl::{Frames, Kerberos};
use super::socket::{Patience, Socket};
use super::thrift::{Struct, decode_reply, encode_call};
use crate::error::Result;

/// Between calls, it has no bytes in flight. One whose call has failed is dropped.
pub(super) struct Connection {
    socket: Socket,
    /// Only with Kerberos.
    frames: Option<Frames>,
}

impl Connection {
    /// `address` is `host:port`.
    pub(super) fn open(
        address: &str,
        kerberos: Option<&Kerberos>,
        patience: &Patience<'_>,
    ) -> Result<Self> {
        let mut socket = Socket::open(address, patience)?;
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host);
        let frames = kerberos.map(|it| it.negotiate(&mut socket, host, patience)).transpose()?;
        Ok(Self { socket, frames })
    }

    pub(super) fn is_idle(&self) -> bool {
        self.socket.is_idle()
    }

    pub(super) fn call(
        &mut self,
        method: &str,
        arguments: &Struct,
        patience: &Patience<'_>,
    ) -> Result<Struct> {
        let Self { socket, frames } = self;
        let request = encode_call(method, arguments);
        let Some(frames) = frames else {
            socket.send(&request, patience)?;
            return decode_reply(patience.env, method, &mut |it| socket.receive(it, patience));
        };
        frames.send(socket, &request, patience)?;
        let (frame, _memory) = frames.receive(socket, patience)?;
        let mut rest = &frame[..];
        decode_reply(patience.env, method, &mut |buffer| Ok(rest.read_exact(buffer)?))
    }
}
