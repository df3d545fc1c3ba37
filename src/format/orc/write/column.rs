//! Encodes one ORC column, with those inside it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt32Array};
use arrow_cast::cast;
use arrow_schema::{DataType as Arrow, TimeUnit};
use arrow_select::filter::filter;
use arrow_select::take::take;

use super::sink::{Content, Sink};
use crate::error::{Error, Result};
use crate::format::arrays::{ByteValues, ListItems, widened_integers};
use crate::format::orc::blocks::Blocks;
use crate::format::orc::proto::StreamKind::{Data, Length, Present, Secondary};
use crate::format::orc::proto::{ColumnStatistics, RowIndex, RowIndexEntry, StreamKind};
use crate::format::orc::statistics::Tally;
use crate::format::orc::zone::{Clock, Zone};
use crate::format::orc::{EPOCH_SECONDS, text};
use crate::format::{ColumnSummary, unexpected_null};
use crate::types::{DataType, TypeKind, nanos_per, native_values, put_wide_varint};

pub(super) struct Column {
    data_type: DataType,
    pub(super) children: Vec<Column>,
    presence: Sink,
    /// In the order of their positions in the row index.
    sinks: Vec<Sink>,
    /// A timestamp is stored as the instant at which this clock shows it.
    clock: Clock,
    /// For each row group of the stripe: the position of `presence`, and the rest of its entry.
    groups: Vec<(Vec<u64>, RowIndexEntry)>,
    in_group: Tally,
    in_stripe: Tally,
    in_file: Tally,
}

/// What a column adds to a stripe.
pub(super) struct StripePart {
    pub(super) index: RowIndex,
    pub(super) streams: Vec<(StreamKind, Vec<u8>)>,
    pub(super) statistics: ColumnStatistics,
}

impl Column {
    pub(super) fn new(data_type: &DataType, legacy_local_zone: bool) -> Self {
        use Content::{Bits, Raw, Runs};
        let kind = &data_type.kind;
        let streams: &[_] = match kind.to_arrow() {
            Arrow::Boolean => &[(Data, Bits)],
            Arrow::Float32 | Arrow::Float64 => &[(Data, Raw)],
            Arrow::Decimal128(..) => &[(Data, Raw), (Secondary, Runs)],
            Arrow::Timestamp(..) => &[(Data, Runs), (Secondary, Runs)],
            Arrow::Utf8 | Arrow::Binary | Arrow::LargeBinary => &[(Data, Raw), (Length, Runs)],
            Arrow::List(_) | Arrow::Map(..) => &[(Length, Runs)],
            Arrow::Struct(_) => &[],
            _ => &[(Data, Runs)],
        };
        let count = matches!(kind, TypeKind::Multiset(_)).then_some(TypeKind::Int.not_null());
        let children = kind.children().into_iter().chain(&count);
        let is_shifted = legacy_local_zone && matches!(kind, TypeKind::TimestampLtz(_));
        Self {
            data_type: data_type.clone(),
            children: children.map(|child| Self::new(child, legacy_local_zone)).collect(),
            presence: Sink::new(Present, Bits),
            sinks: streams.iter().map(|(kind, content)| Sink::new(*kind, *content)).collect(),
            clock: Clock::new(if is_shifted { Zone::Machine } else { Zone::Utc }),
            groups: Vec::new(),
            in_group: Tally::default(),
            in_stripe: Tally::default(),
            in_file: Tally::default(),
        }
    }

    /// Visits this column and those inside it, in the order of their ids.
    pub(super) fn each(&mut self, visit: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        visit(self)?;
        self.children.iter_mut().try_for_each(|child| child.each(visit))
    }

    /// The bytes of the open stripe that are compressed, and those that are not yet.
    pub(super) fn sizes(&self) -> [usize; 2] {
        let own = self.sinks.iter().chain([&self.presence]).map(Sink::sizes);
        let all = own.chain(self.children.iter().map(Self::sizes));
        all.fold([0, 0], |total, part| [total[0] + part[0], total[1] + part[1]])
    }

    /// Counts rows of the root, whose fields are written one by one.
    pub(super) fn count_rows(&mut self, rows: usize) {
        self.in_group.values += rows as u64;
    }

    pub(super) fn write(&mut self, array: &ArrayRef, blocks: &Blocks) -> Result<()> {
        let mut values = array.clone();
        match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(_) if !self.data_type.nullable => return Err(unexpected_null()),
            Some(nulls) => {
                self.presence.put_bits(nulls.iter());
                values = filter(array, &BooleanArray::new(nulls.inner().clone(), None))?;
            }
            None if self.data_type.nullable => {
                self.presence.put_bits(std::iter::repeat_n(true, array.len()));
            }
            None => {}
        }
        let kind = &self.data_type.kind;
        if let TypeKind::Char(length) | TypeKind::VarChar(length) = *kind {
            values = text::fit_whole(values, length as usize, matches!(kind, TypeKind::Char(_)))?;
        }
        self.in_group.include(&Tally {
            summary: ColumnSummary {
                null_count: array.null_count() as u64,
                ..ColumnSummary::of(kind, &values)
            },
            values: values.len() as u64,
            trues: values.as_boolean_opt().map_or(0, BooleanArray::true_count) as u64,
        });
        let inner = self.put_values(&values)?;
        for sink in self.sinks.iter_mut().chain([&mut self.presence]) {
            sink.compress_full_blocks(blocks)?;
        }
        self.children
            .iter_mut()
            .zip(&inner)
            .try_for_each(|(child, array)| child.write(array, blocks))
    }

    /// Takes an array without nulls, and gives the arrays for the columns inside this one.
    #[inline(never)]
    fn put_values(&mut self, values: &ArrayRef) -> Result<Vec<ArrayRef>> {
        let (array, count) = (values.as_ref(), values.len());
        if let Some(list) = ListItems::of(array) {
            let lengths: Vec<i64> =
                (0..count).map(|row| list.span(row..row + 1).len() as i64).collect();
            self.sinks[0].put_unsigned(&lengths);
            let span = list.span(0..count);
            let items = list.items.slice(span.start, span.len());
            let is_map = matches!(array.data_type(), Arrow::Map(..));
            return Ok(if is_map { items.as_struct().columns().to_vec() } else { vec![items] });
        }
        if let Some(bytes) = ByteValues::of(array) {
            let lengths: Vec<i64> = (0..count).map(|row| bytes.get(row).len() as i64).collect();
            self.sinks[1].put_unsigned(&lengths);
            (0..count).for_each(|row| self.sinks[0].raw.extend_from_slice(bytes.get(row)));
            return Ok(Vec::new());
        }
        match *array.data_type() {
            Arrow::Struct(_) => return Ok(array.as_struct().columns().to_vec()),
            Arrow::LargeBinary => {
                // Only an array without unused bytes is sure to fit 32-bit offsets.
                let compact = take(array, &UInt32Array::from_iter_values(0..count as u32), None)?;
                let narrow = cast(&compact, &Arrow::Binary).map_err(Error::invalid_argument)?;
                return self.put_values(&narrow);
            }
            Arrow::Boolean => self.sinks[0].put_bits(array.as_boolean().values().iter()),
            Arrow::Int8 => self.sinks[0].put_bytes(&native_values::<u8>(array)),
            Arrow::Float32 => {
                let bits = native_values::<u32>(array);
                self.sinks[0].raw.extend(bits.iter().flat_map(|bits| bits.to_le_bytes()));
            }
            Arrow::Float64 => {
                let bits = native_values::<u64>(array);
                self.sinks[0].raw.extend(bits.iter().flat_map(|bits| bits.to_le_bytes()));
            }
            Arrow::Decimal128(_, scale) => {
                for value in &native_values::<i128>(array) {
                    put_wide_varint(
                        &mut self.sinks[0].raw,
                        ((value << 1) ^ (value >> 127)) as u128,
                    );
                }
                self.sinks[1].put_signed(&vec![scale.into(); count]);
            }
            Arrow::Timestamp(unit, _) => self.put_timestamps(&native_values(array), unit)?,
            _ => self.sinks[0].put_signed(&widened_integers(array)),
        }
        Ok(Vec::new())
    }

    fn put_timestamps(&mut self, values: &[i64], unit: TimeUnit) -> Result<()> {
        let refuse = |reason: &str| {
            Error::unsupported(format_args!("a timestamp {reason} in ORC; set file.format=parquet"))
        };
        let per_second = 1_000_000_000 / nanos_per(unit);
        let (mut all_seconds, mut all_nanos) = (Vec::new(), Vec::new());
        for value in values {
            let nanos = value.rem_euclid(per_second) * nanos_per(unit);
            let seconds = self.clock.instant(value.div_euclid(per_second)).ok_or_else(|| {
                refuse(
                    "whose UTC time this machine's clocks skip, with the legacy local-zone type,",
                )
            })?;
            // Readers take a second off before 1970, which leaves no way to state the last one.
            let is_lowered = seconds < 0 && nanos > 999_999;
            if is_lowered && seconds == -1 {
                return Err(refuse("within the last second of 1969"));
            }
            all_seconds.push(seconds + i64::from(is_lowered) - EPOCH_SECONDS);
            let zeros = (2..=8).rfind(|zeros| nanos != 0 && nanos % 10i64.pow(*zeros) == 0);
            let short = |zeros: u32| (nanos / 10i64.pow(zeros)) << 3 | i64::from(zeros - 1);
            all_nanos.push(zeros.map_or(nanos << 3, short));
        }
        self.sinks[0].put_signed(&all_seconds);
        self.sinks[1].put_unsigned(&all_nanos);
        Ok(())
    }

    pub(super) fn start_group(&mut self, blocks: &Blocks) {
        let positions = self.sinks.iter().flat_map(|sink| sink.position(blocks)).collect();
        let entry = RowIndexEntry { positions, statistics: None };
        self.groups.push((self.presence.position(blocks), entry));
    }

    pub(super) fn close_group(&mut self) {
        let tally = std::mem::take(&mut self.in_group);
        if let Some((_, entry)) = self.groups.last_mut() {
            entry.statistics = Some(tally.stored(&self.data_type.kind));
        }
        self.in_stripe.include(&tally);
    }

    /// A stripe without nulls has no presence stream, and no positions in it.
    pub(super) fn close_stripe(&mut self, blocks: &Blocks) -> Result<StripePart> {
        let tally = std::mem::take(&mut self.in_stripe);
        self.in_file.include(&tally);
        let has_nulls = tally.summary.null_count > 0;
        let mut streams = Vec::new();
        for sink in [&mut self.presence].into_iter().chain(&mut self.sinks) {
            streams.push((sink.kind, sink.finish(blocks)?));
        }
        streams.retain(|(kind, _)| has_nulls || *kind != Present);
        let entry = self.groups.drain(..).map(|(presence, mut entry)| {
            entry.positions.splice(..0, presence.into_iter().filter(|_| has_nulls));
            entry
        });
        let index = RowIndex { entry: entry.collect() };
        Ok(StripePart { index, streams, statistics: tally.stored(&self.data_type.kind) })
    }

    pub(super) fn file_statistics(&self) -> ColumnStatistics {
        self.in_file.stored(&self.data_type.kind)
    }

    pub(super) fn into_summary(self) -> ColumnSummary {
        self.in_file.summary
    }
}
