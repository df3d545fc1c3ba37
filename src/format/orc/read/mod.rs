//! Reads ORC files.

mod column;
mod runs;
mod stored_type;
mod stream;
mod stripe;
mod timestamps;

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use arrow_schema::Fields;
use prost::Message;

use super::blocks::Blocks;
use super::{MAGIC, statistics};
use crate::error::{Error, Result, ResultExt};
use crate::format::orc::proto::{ColumnStatistics, Footer, Kind, Metadata, PostScript, Type};
use crate::format::stored_type::stored_type;
use crate::format::{
    Allowance, Charge, DataFile, NameMatch, RowCursor, RowRanges, SequentialCursor,
};
use crate::io::InputFile;
use crate::options::OrcOptions;
use crate::predicate::{ColumnStats, Predicate};
use crate::runtime::Reservation;
use crate::types::{Batch, DataField, TypeKind, arrow_schema};
use column::{Column, Extent, field_id};
use stream::{Source, Stream};
use stripe::{SMALL_REMOTE_BYTES, Stripe};

const TAIL_BYTES: u64 = 16 << 10;
const BATCH_ROWS: u64 = 16_384;
/// A type with its name and statistics, once decoded.
const FOOTER_BYTES_PER_TYPE: usize = 512;

/// Java writers before this version kept wrong bounds for strings or decimals.
const FIRST_TRUSTED_JAVA_WRITER: u32 = 7;

#[derive(Clone)]
pub(crate) struct OrcFile(Arc<Tail>);

struct Tail {
    source: Source,
    blocks: Blocks,
    /// It has a first type, the root.
    footer: Footer,
    /// The rows of each stripe.
    stripe_rows: Vec<Range<u64>>,
    /// Where the statistics of the stripes lie; `None` if no statistics can be trusted.
    metadata: Option<Range<u64>>,
    legacy_local_zone: bool,
    _memory: Reservation,
    names: NameMatch,
}

impl OrcFile {
    pub(crate) fn open(file: InputFile, names: NameMatch, options: &OrcOptions) -> Result<Self> {
        Tail::read(file, names, options).map(|tail| Self(Arc::new(tail)))
    }
}

impl Tail {
    fn read(file: InputFile, names: NameMatch, options: &OrcOptions) -> Result<Self> {
        let damaged = || Error::corrupt("not an ORC file, or a truncated one");
        let size = file.size();
        let is_small = file.is_remote() && size <= SMALL_REMOTE_BYTES;
        let start = if is_small { 0 } else { size.saturating_sub(TAIL_BYTES) };
        let source = Source::new(file).holding(start..size)?;
        let before = |end: u64, length: u64| end.checked_sub(length).map(|start| start..end);

        let last = before(size, 1).ok_or_else(damaged)?;
        let script = before(last.start, source.read(last)?[0].into()).ok_or_else(damaged)?;
        let postscript = PostScript::decode(source.read(script.clone())?).map_err(|_| damaged())?;
        // Hive 0.11 has the magic only at the start.
        let is_orc = match &postscript.magic {
            Some(magic) => magic == MAGIC,
            None => source.read(0..size.min(MAGIC.len() as u64))? == MAGIC.as_bytes(),
        };
        if !is_orc {
            return Err(damaged());
        } else if postscript.version.first().is_some_and(|major| *major > 0) {
            return Err(Error::unsupported(format_args!("ORC version {:?}", postscript.version)));
        }
        let blocks = Blocks::stored(postscript.compression(), postscript.compression_block_size)?;
        let footer = before(script.start, postscript.footer_length()).ok_or_else(damaged)?;
        let metadata = before(footer.start, postscript.metadata_length()).ok_or_else(damaged)?;
        let footer: Footer = Stream::message(&source, blocks, footer)?;
        if footer.encryption.is_some() {
            return Err(Error::unsupported("encrypted ORC files"));
        }

        let (mut stripe_rows, mut rows) = (Vec::new(), 0u64);
        for stripe in &footer.stripes {
            let end = rows.checked_add(stripe.number_of_rows()).ok_or_else(damaged)?;
            stripe_rows.push(std::mem::replace(&mut rows, end)..end);
        }
        if footer.types.is_empty() || rows != footer.number_of_rows() {
            return Err(damaged());
        } else if footer.types[0].kind() != Kind::Struct {
            return Err(Error::unsupported("an ORC file that holds single values and no rows"));
        }
        // Some writers gather statistics only for a row index.
        let is_trusted = footer.row_index_stride() > 0
            && (footer.writer() != 0 || postscript.writer_version() >= FIRST_TRUSTED_JAVA_WRITER);
        let (metadata, legacy_local_zone) =
            (is_trusted.then_some(metadata), options.legacy_local_zone);
        let bytes = (size - start) as usize + footer.types.len() * FOOTER_BYTES_PER_TYPE;
        let memory = source.file.env().reserve(bytes)?;
        Ok(Self {
            source,
            blocks,
            footer,
            stripe_rows,
            metadata,
            legacy_local_zone,
            names,
            _memory: memory,
        })
    }

    fn stripe(&self, index: usize) -> Result<Stripe> {
        Stripe::open(&self.source, self.blocks, &self.footer.stripes[index])
    }

    /// The rows in each of a stripe's row groups but the last; `None` if it has no row index.
    fn group_rows(&self, stripe: usize) -> Option<u64> {
        let stride = u64::from(self.footer.row_index_stride());
        (stride > 0 && self.footer.stripes[stripe].index_length() > 0).then_some(stride)
    }

    fn prune(
        &self,
        fields: &[DataField],
        filter: &Predicate,
        rows: RowRanges,
    ) -> Result<RowRanges> {
        let Some(metadata) = self.metadata.clone() else { return Ok(rows) };
        let tested = filter.field_ids();
        let column = |field: &DataField| {
            let id = field_id(&self.footer.types[0], &field.name)?;
            Some((field.id, (id, self.footer.types.get(id as usize)?)))
        };
        let columns: Tested<'_> =
            (fields.iter().filter(|field| tested.contains(&field.id))).filter_map(column).collect();
        let metadata: Metadata = Stream::message(&self.source, self.blocks, metadata)?;
        let mut kept = RowRanges::default();
        for (index, span) in self.stripe_rows.iter().enumerate() {
            let of_stripe =
                |column: u32| metadata.stripe_stats.get(index)?.col_stats.get(column as usize);
            if !rows.overlaps(span.clone()) || !may_match(filter, &columns, span, of_stripe) {
                continue;
            }
            let Some(stride) = self.group_rows(index).filter(|rows| *rows < span.end - span.start)
            else {
                kept.push(span.clone());
                continue;
            };
            let (stripe, mut indexes) = (self.stripe(index)?, HashMap::new());
            for (column, _) in columns.values() {
                indexes.insert(*column, stripe.row_index(*column)?.unwrap_or_default().entry);
            }
            let mut start = span.start;
            for group in 0..indexes.values().map(Vec::len).max().unwrap_or(0) {
                let span = start..span.end.min(start.saturating_add(stride));
                let of_group = |column: u32| indexes.get(&column)?.get(group)?.statistics.as_ref();
                start = span.end;
                if may_match(filter, &columns, &span, of_group) {
                    kept.push(span);
                }
            }
            kept.push(start..span.end);
        }
        Ok(rows.intersect(&kept))
    }
}

/// For each field id of a filter, ORC's column id and type.
type Tested<'a> = HashMap<i32, (u32, &'a Type)>;

fn may_match<'a>(
    filter: &Predicate,
    columns: &Tested<'_>,
    rows: &Range<u64>,
    stored: impl Fn(u32) -> Option<&'a ColumnStatistics>,
) -> bool {
    let count = rows.end - rows.start;
    filter.may_match(&|leaf| {
        let column = columns.get(&leaf.field_id).filter(|_| !leaf.is_nested());
        match column.and_then(|(id, of)| Some((stored(*id)?, of))) {
            Some((stored, of)) => statistics::interpret(stored, of, &leaf.kind, count),
            None => ColumnStats::unknown(count),
        }
    })
}

impl DataFile for OrcFile {
    fn column_names(&self) -> Vec<&str> {
        self.0.footer.types[0].field_names.iter().map(String::as_str).collect()
    }

    fn has_column(&self, name: &str) -> bool {
        field_id(&self.0.footer.types[0], name).is_some()
    }

    fn row_count(&self) -> Option<u64> {
        Some(self.0.footer.number_of_rows())
    }

    fn note(&self, key: &str) -> Option<&[u8]> {
        Some(self.0.footer.metadata.iter().find(|note| note.name() == key.as_bytes())?.value())
    }

    fn stored_type(&self, field: &DataField) -> Result<TypeKind> {
        let types = &self.0.footer.types;
        let id = field_id(&types[0], &field.name)
            .ok_or_else(|| Error::corrupt("an ORC type is missing"))?;
        stored_type(id, field.kind(), &|id, _| stored_type::describe(types, id))
    }

    fn group_ends(&self) -> Vec<u64> {
        self.0.stripe_rows.iter().map(|rows| rows.end).collect()
    }

    fn is_columnar(&self) -> bool {
        true
    }

    fn prune(
        &self,
        fields: &[DataField],
        filter: &Predicate,
        rows: RowRanges,
    ) -> Result<RowRanges> {
        self.0.prune(fields, filter, rows)
    }

    fn cursor(
        &self,
        fields: &[DataField],
        rows: &RowRanges,
        allowance: &Allowance,
    ) -> Result<Box<dyn RowCursor>> {
        let mut scan = Scan {
            tail: self.0.clone(),
            fields: arrow_schema(fields).fields().clone(),
            passes: passes(&self.0, rows),
            stripe: None,
            columns: Vec::new(),
            unread: 0..0,
            allowance: allowance.clone(),
        };
        let decode = Box::new(move |held: &mut Charge| scan.next_batch(held));
        Ok(Box::new(SequentialCursor::new(fields, allowance, allowance.values(), decode)))
    }
}

/// Rows of one stripe that are decoded in one go, from the start of a row group.
struct Pass {
    stripe: usize,
    rows: Range<u64>,
}

fn passes(tail: &Tail, wanted: &RowRanges) -> VecDeque<Pass> {
    let mut passes = VecDeque::<Pass>::new();
    for (stripe, span) in tail.stripe_rows.iter().enumerate() {
        let stride = tail.group_rows(stripe).unwrap_or(u64::MAX);
        for rows in wanted.within(span.clone()) {
            let start = rows.start - (rows.start - span.start) % stride;
            match passes.back_mut().filter(|last| last.stripe == stripe) {
                Some(last) if start < last.rows.end.saturating_add(stride) => {
                    last.rows.end = rows.end
                }
                _ => passes.push_back(Pass { stripe, rows: start..rows.end }),
            }
        }
    }
    passes
}

struct Scan {
    tail: Arc<Tail>,
    fields: Fields,
    passes: VecDeque<Pass>,
    stripe: Option<(usize, Stripe)>,
    columns: Vec<Column>,
    /// Of the current pass.
    unread: Range<u64>,
    allowance: Allowance,
}

impl Scan {
    fn next_batch(&mut self, held: &mut Charge) -> Result<Option<(u64, Batch)>> {
        if self.unread.is_empty() {
            let Some(pass) = self.passes.pop_front() else { return Ok(None) };
            self.start(pass)?;
        }
        self.tail.source.file.env().check()?;
        let start = self.unread.start;
        let rows = self.allowance.stride().min(BATCH_ROWS.min(self.unread.end - start) as usize);
        self.unread.start += rows as u64;
        let columns = self.columns.iter_mut().zip(&self.fields).map(|(column, field)| {
            column.read(rows, held).context(|| format!("column '{}'", field.name()))
        });
        Ok(Some((start, Batch { columns: columns.collect::<Result<_>>()?, rows })))
    }

    fn start(&mut self, Pass { stripe: index, rows }: Pass) -> Result<()> {
        self.columns.clear();
        let tail = &self.tail;
        let mut stripe = match self.stripe.take() {
            Some((open, stripe)) if open == index => stripe,
            _ => tail.stripe(index)?.charging(&self.allowance)?,
        };
        let span = &tail.stripe_rows[index];
        let groups = tail.group_rows(index).filter(|stride| span.end - span.start > *stride);
        let groups = groups.filter(|_| rows != *span).map(|stride| {
            let (start, end) = (rows.start - span.start, rows.end - span.start);
            (start / stride) as usize..end.div_ceil(stride) as usize
        });
        let (types, legacy_local_zone) = (&tail.footer.types[..], tail.legacy_local_zone);
        if groups.is_none() {
            // A column belongs to the last top-level field whose id is not above its own.
            let root = &types[0];
            stripe.expect(|id| {
                let field = root.subtypes.iter().rposition(|first| *first <= id);
                let name = field.and_then(|field| root.field_names.get(field));
                name.is_some_and(|name| self.fields.find(name).is_some())
            })?;
        }
        let extent = Extent {
            types,
            stripe: &stripe,
            groups,
            legacy_local_zone,
            allowance: &self.allowance,
            names: tail.names,
        };
        self.columns = extent.fields(&types[0], &self.fields)?;

        (self.stripe, self.unread) = (Some((index, stripe)), rows);
        Ok(())
    }
}
