//! Thrift's binary protocol. Values keep every field, so that a struct can be changed and sent
//! back without losing what a newer server has put into it.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::runtime::{Env, Reservation};

const STOP: u8 = 0;
const BOOL: u8 = 2;
const BYTE: u8 = 3;
const DOUBLE: u8 = 4;
const I16: u8 = 6;
const I32: u8 = 8;
const I64: u8 = 10;
const STRING: u8 = 11;
const STRUCT: u8 = 12;
const MAP: u8 = 13;
const SET: u8 = 14;
const LIST: u8 = 15;

const CALL: u32 = 0x8001_0001;
const REPLY: u32 = 0x8001_0002;
const EXCEPTION: u32 = 0x8001_0003;
const UNKNOWN_METHOD: i64 = 1;

const MAX_DEPTH: usize = 32;
/// Of a reply once it is decoded.
const MAX_REPLY_BYTES: usize = 256 << 20;
const CHARGE_STEP: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    /// Any type of a fixed width, as its bits.
    Number {
        kind: u8,
        bits: i64,
    },
    Bytes(Vec<u8>),
    Struct(Struct),
    Map {
        key: u8,
        value: u8,
        pairs: Vec<(Value, Value)>,
    },
    /// A list or a set.
    Items {
        kind: u8,
        item: u8,
        items: Vec<Value>,
    },
}

/// Fields by id. One that is absent, or of another type than asked for, reads as `None` or empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Struct(BTreeMap<i16, Value>);

fn width_of(kind: u8) -> Option<usize> {
    match kind {
        BOOL | BYTE => Some(1),
        I16 => Some(2),
        I32 => Some(4),
        I64 | DOUBLE => Some(8),
        _ => None,
    }
}

impl Value {
    fn kind(&self) -> u8 {
        match self {
            Self::Number { kind, .. } | Self::Items { kind, .. } => *kind,
            Self::Bytes(_) => STRING,
            Self::Struct(_) => STRUCT,
            Self::Map { .. } => MAP,
        }
    }

    fn text(&self) -> Option<&str> {
        if let Self::Bytes(bytes) = self { std::str::from_utf8(bytes).ok() } else { None }
    }

    fn fields(&self) -> Option<&Struct> {
        if let Self::Struct(fields) = self { Some(fields) } else { None }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        let length = |count: usize| (count as u32).to_be_bytes();
        match self {
            Self::Number { kind, bits } => {
                out.extend(&bits.to_be_bytes()[8 - width_of(*kind).unwrap_or(8)..]);
            }
            Self::Bytes(bytes) => out.extend(length(bytes.len()).iter().chain(bytes)),
            Self::Struct(fields) => fields.encode(out),
            Self::Map { key, value, pairs } => {
                out.extend([*key, *value].into_iter().chain(length(pairs.len())));
                pairs.iter().flat_map(|(key, value)| [key, value]).for_each(|it| it.encode(out));
            }
            Self::Items { item, items, .. } => {
                out.extend([*item].into_iter().chain(length(items.len())));
                items.iter().for_each(|item| item.encode(out));
            }
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Number { kind: BOOL, bits: value.into() }
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Self {
        Self::Number { kind: I32, bits: value.into() }
    }
}

impl From<i64> for Value {
    fn from(bits: i64) -> Self {
        Self::Number { kind: I64, bits }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Bytes(text.into())
    }
}

impl From<Struct> for Value {
    fn from(fields: Struct) -> Self {
        Self::Struct(fields)
    }
}

impl From<Vec<Struct>> for Value {
    fn from(items: Vec<Struct>) -> Self {
        Self::Items { kind: LIST, item: STRUCT, items: items.into_iter().map(Self::from).collect() }
    }
}

impl From<&[String]> for Value {
    fn from(items: &[String]) -> Self {
        let items = items.iter().map(|text| text.as_str().into()).collect();
        Self::Items { kind: LIST, item: STRING, items }
    }
}

impl From<&RawOptions> for Value {
    fn from(pairs: &RawOptions) -> Self {
        let pairs = pairs.iter().map(|(key, value)| (key.as_str().into(), value.as_str().into()));
        Self::Map { key: STRING, value: STRING, pairs: pairs.collect() }
    }
}

impl Struct {
    /// A struct with this one field.
    pub(super) fn of(id: i16, value: impl Into<Value>) -> Self {
        Self::default().with(id, value)
    }

    pub(super) fn with(self, id: i16, value: impl Into<Value>) -> Self {
        self.with_optional(id, Some(value))
    }

    /// `None` removes the field.
    pub(super) fn with_optional(mut self, id: i16, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.0.insert(id, value.into()),
            None => self.0.remove(&id),
        };
        self
    }

    pub(super) fn number(&self, id: i16) -> Option<i64> {
        if let Value::Number { bits, .. } = self.0.get(&id)? { Some(*bits) } else { None }
    }

    pub(super) fn text(&self, id: i16) -> Option<&str> {
        self.0.get(&id)?.text()
    }

    pub(super) fn child(&self, id: i16) -> Option<&Self> {
        self.0.get(&id)?.fields()
    }

    pub(super) fn children(&self, id: i16) -> impl Iterator<Item = &Self> {
        self.items(id).iter().filter_map(Value::fields)
    }

    pub(super) fn texts(&self, id: i16) -> Vec<String> {
        self.items(id).iter().filter_map(Value::text).map(Into::into).collect()
    }

    pub(super) fn pairs(&self, id: i16) -> RawOptions {
        let Some(Value::Map { pairs, .. }) = self.0.get(&id) else { return RawOptions::default() };
        pairs.iter().filter_map(|(key, value)| key.text().zip(value.text())).collect()
    }

    /// In the result of a call, the id and the message of the exception that it declared.
    pub(super) fn exception(&self) -> Option<(i16, &str)> {
        let (id, raised) = self.0.range(1..).next()?;
        Some((*id, raised.fields().and_then(|it| it.text(1)).unwrap_or("no message")))
    }

    fn items(&self, id: i16) -> &[Value] {
        if let Some(Value::Items { items, .. }) = self.0.get(&id) { items } else { &[] }
    }

    fn encode(&self, out: &mut Vec<u8>) {
        for (id, value) in &self.0 {
            out.extend([value.kind()].into_iter().chain(id.to_be_bytes()));
            value.encode(out);
        }
        out.push(STOP);
    }
}

/// A connection carries one call at a time, so all have the same sequence number.
pub(super) fn encode_call(method: &str, arguments: &Struct) -> Vec<u8> {
    let mut out = CALL.to_be_bytes().to_vec();
    Value::from(method).encode(&mut out);
    Value::from(0_i32).encode(&mut out);
    arguments.encode(&mut out);
    out
}

/// Fills a buffer with the next bytes.
pub(super) type Fill<'a> = &'a mut dyn FnMut(&mut [u8]) -> Result<()>;

/// The result of `method`.
pub(super) fn decode_reply(env: &Env, method: &str, fill: Fill<'_>) -> Result<Struct> {
    let mut decoder = Decoder { fill, spent: 0, memory: env.reserve(0)? };
    let head = decoder.bits(4)? as u32;
    if ![REPLY, EXCEPTION].contains(&head) || decoder.value(STRING, 0)?.text() != Some(method) {
        return Err(Error::corrupt(
            "the reply is not one of Thrift's binary protocol to this call",
        ));
    }
    decoder.bits(4)?;
    let result = decoder.fields(0)?;
    let message = result.text(1).unwrap_or("no message");
    match (head, result.number(2)) {
        (REPLY, _) => Ok(result),
        (_, Some(UNKNOWN_METHOD)) => Err(Error::unsupported(message)),
        _ => Err(Error::io(message)),
    }
}

/// Believes no length: memory grows only with the bytes that have arrived.
struct Decoder<'a> {
    fill: Fill<'a>,
    spent: usize,
    memory: Reservation,
}

impl Decoder<'_> {
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent += bytes;
        if self.spent > MAX_REPLY_BYTES {
            return Err(Error::corrupt("the reply is larger than 256 MB"));
        }
        if self.spent > self.memory.bytes() + CHARGE_STEP {
            self.memory.resize(self.spent)?;
        }
        Ok(())
    }

    fn bits(&mut self, width: usize) -> Result<i64> {
        let mut bytes = [0; 8];
        (self.fill)(&mut bytes[..width])?;
        Ok(i64::from_be_bytes(bytes) >> (64 - 8 * width))
    }

    fn kind(&mut self) -> Result<u8> {
        Ok(self.bits(1)? as u8)
    }

    fn length(&mut self) -> Result<usize> {
        let length = self.bits(4)?;
        let possible = usize::try_from(length).ok().filter(|length| *length <= MAX_REPLY_BYTES);
        possible.ok_or_else(|| Error::corrupt(format_args!("the reply has a length of {length}")))
    }

    fn fields(&mut self, depth: usize) -> Result<Struct> {
        let mut fields = BTreeMap::new();
        // The first node of the map.
        self.spend(12 * size_of::<Value>())?;
        loop {
            let kind = self.kind()?;
            if kind == STOP {
                return Ok(Struct(fields));
            }
            fields.insert(self.bits(2)? as i16, self.value(kind, depth + 1)?);
        }
    }

    fn value(&mut self, kind: u8, depth: usize) -> Result<Value> {
        if depth > MAX_DEPTH {
            return Err(Error::corrupt("the reply is nested too deeply"));
        }
        self.spend(size_of::<Value>())?;
        if let Some(width) = width_of(kind) {
            return Ok(Value::Number { kind, bits: self.bits(width)? });
        }
        Ok(match kind {
            STRING => {
                let length = self.length()?;
                let mut bytes = Vec::new();
                while bytes.len() < length {
                    let start = bytes.len();
                    bytes.resize(length.min(start + CHARGE_STEP), 0);
                    self.spend(bytes.len() - start)?;
                    (self.fill)(&mut bytes[start..])?;
                }
                Value::Bytes(bytes)
            }
            STRUCT => Value::Struct(self.fields(depth)?),
            MAP => {
                let key = self.kind()?;
                let value = self.kind()?;
                let pairs = (0..self.length()?)
                    .map(|_| Ok((self.value(key, depth + 1)?, self.value(value, depth + 1)?)));
                Value::Map { key, value, pairs: pairs.collect::<Result<_>>()? }
            }
            SET | LIST => {
                let item = self.kind()?;
                let items = (0..self.length()?).map(|_| self.value(item, depth + 1));
                Value::Items { kind, item, items: items.collect::<Result<_>>()? }
            }
            _ => return Err(Error::corrupt(format_args!("the reply has a value of type {kind}"))),
        })
    }
}
