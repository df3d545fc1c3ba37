//! One stripe: where its streams lie, and where its row groups start in them.

use std::collections::HashMap;
use std::ops::Range;

use super::runs::{Bits, Encoding, Integers};
use super::stream::{Source, Stream};
use crate::error::{Error, Result};
use crate::format::orc::blocks::Blocks;
use crate::format::orc::proto::{
    ColumnEncoding, RowIndex, StreamKind, StripeFooter, StripeInformation,
};
use crate::format::orc::zone::Zone;
use crate::format::{Allowance, Charge};
use crate::io::Stretch;

/// A remote stripe up to this size is fetched whole, and not with a request per stream.
pub(super) const SMALL_REMOTE_BYTES: u64 = 4 << 20;
/// No run has more values, so no row group starts deeper in one.
const LONGEST_RUN: u64 = 1 << 10;
/// Its entries in the footer and in the map.
const BYTES_PER_STREAM: usize = 100;

pub(super) struct Stripe {
    source: Source,
    blocks: Blocks,
    footer: StripeFooter,
    streams: HashMap<(u32, i32), Range<u64>>,
    /// If its columns are read: what their streams charge, and its own charge.
    memory: Option<(Allowance, Charge)>,
}

impl Stripe {
    pub(super) fn open(source: &Source, blocks: Blocks, place: &StripeInformation) -> Result<Self> {
        let start = place.offset();
        let data_start = start.saturating_add(place.index_length());
        let footer_start = data_start.saturating_add(place.data_length());
        let end = footer_start.saturating_add(place.footer_length());
        let is_small = source.file.is_remote() && end - start <= SMALL_REMOTE_BYTES;
        let source = if is_small { source.holding(start..end)? } else { source.clone() };
        let footer: StripeFooter = Stream::message(&source, blocks, footer_start..end)?;
        let (mut streams, mut offset) = (HashMap::new(), start);
        for stream in &footer.streams {
            let range = offset..offset.saturating_add(stream.length());
            offset = range.end;
            streams.insert((stream.column(), stream.kind.unwrap_or_default()), range);
        }
        if offset != footer_start {
            return Err(Error::corrupt("the streams of an ORC stripe do not add up to its size"));
        }
        Ok(Self { source, blocks, footer, streams, memory: None })
    }

    pub(super) fn charging(self, allowance: &Allowance) -> Result<Self> {
        let mut own = allowance.pages();
        own.resize(self.source.held_bytes() + self.streams.len() * BYTES_PER_STREAM)?;
        Ok(Self { memory: Some((allowance.clone(), own)), ..self })
    }

    /// Announces that the whole stripe will be read, of the columns that are `wanted`.
    pub(super) fn expect(&mut self, wanted: impl Fn(u32) -> bool) -> Result<()> {
        let is_data =
            |kind| StreamKind::try_from(kind).is_ok_and(|kind| kind < StreamKind::RowIndex);
        let streams = self.streams.iter().filter(|((id, kind), _)| wanted(*id) && is_data(*kind));
        let stretch = |(lane, (_, bytes)): (usize, (_, &Range<u64>))| Stretch {
            lane,
            bytes: bytes.clone(),
            period: 0..1 << 32,
        };
        self.source.file =
            self.source.file.expecting(|| Ok(streams.enumerate().map(stretch).collect()))?;
        Ok(())
    }

    pub(super) fn writer_zone(&self) -> Result<Zone> {
        Zone::from_java_id(self.footer.writer_timezone())
    }

    pub(super) fn row_index(&self, column: u32) -> Result<Option<RowIndex>> {
        let range = self.range(column, StreamKind::RowIndex);
        range.map(|range| Stream::message(&self.source, self.blocks, range)).transpose()
    }

    /// Opens a column for reading some row groups, or with `None` the whole stripe.
    pub(super) fn column(&self, id: u32, groups: Option<&Range<usize>>) -> Result<Streams<'_>> {
        let encoding = self.footer.columns.get(id as usize);
        let encoding = encoding.ok_or_else(|| Error::corrupt("an ORC column has no encoding"))?;
        let mut streams = Streams { stripe: self, id, encoding, start: None, end: None };
        if let Some(groups) = groups {
            let mut entries = self.row_index(id)?.unwrap_or_default().entry;
            let mut positions = |group: usize| {
                Some(std::mem::take(&mut entries.get_mut(group)?.positions).into_iter())
            };
            streams.start = (groups.start > 0).then(|| positions(groups.start).unwrap_or_default());
            streams.end = positions(groups.end);
        }
        Ok(streams)
    }

    fn range(&self, column: u32, kind: StreamKind) -> Option<Range<u64>> {
        self.streams.get(&(column, kind as i32)).cloned()
    }
}

/// Opens the streams of one column. They must be asked for in the order of their positions in the
/// row index: presence, data, and then lengths or secondary data.
pub(super) struct Streams<'a> {
    stripe: &'a Stripe,
    id: u32,
    pub(super) encoding: &'a ColumnEncoding,
    /// The positions of the first wanted row group, and of the one after the last.
    start: Option<std::vec::IntoIter<u64>>,
    end: Option<std::vec::IntoIter<u64>>,
}

impl Streams<'_> {
    pub(super) fn presence(&mut self) -> Result<Option<Bits>> {
        let stored = self.stripe.range(self.id, StreamKind::Present);
        stored.filter(|range| !range.is_empty()).map(|_| self.bits(StreamKind::Present)).transpose()
    }

    pub(super) fn bytes(&mut self, kind: StreamKind) -> Result<Stream> {
        let Stripe { source, blocks, .. } = self.stripe;
        let Range { start, end } = self.stripe.range(self.id, kind).unwrap_or(0..0);
        let (from, to) = self.next_position()?;
        let expected_end = to.map_or(end, |to| start.saturating_add(to));
        let mut stream =
            Stream::new(source, *blocks, start.saturating_add(from)..end, expected_end);
        stream.memory = self.stripe.memory.as_ref().map(|(allowance, _)| allowance.pages());
        if blocks.are_used() {
            stream.consume(self.next_position()?.0 as usize, |_| ())?;
        }
        Ok(stream)
    }

    pub(super) fn integers(&mut self, kind: StreamKind, signed: bool) -> Result<Integers> {
        use crate::format::orc::proto::EncodingKind::{DictionaryV2, DirectV2};
        match self.encoding.kind() {
            DirectV2 | DictionaryV2 => self.runs(kind, Encoding::Version2 { signed }),
            _ => self.runs(kind, Encoding::Version1 { signed }),
        }
    }

    pub(super) fn runs(&mut self, kind: StreamKind, encoding: Encoding) -> Result<Integers> {
        let mut integers = Integers::new(self.bytes(kind)?, encoding);
        integers.read(self.values_to_skip()?)?;
        Ok(integers)
    }

    pub(super) fn bits(&mut self, kind: StreamKind) -> Result<Bits> {
        let mut bits = Bits::new(self.runs(kind, Encoding::Bytes)?);
        bits.read(self.values_to_skip()?)?;
        Ok(bits)
    }

    fn values_to_skip(&mut self) -> Result<usize> {
        let (count, _) = self.next_position()?;
        if count > LONGEST_RUN { Err(bad_index()) } else { Ok(count as usize) }
    }

    fn next_position(&mut self) -> Result<(u64, Option<u64>)> {
        let start = self.start.as_mut().map_or(Some(0), Iterator::next).ok_or_else(bad_index)?;
        Ok((start, self.end.as_mut().and_then(Iterator::next)))
    }
}

fn bad_index() -> Error {
    Error::corrupt("an ORC row index does not fit its column")
}
