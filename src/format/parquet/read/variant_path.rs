//! Reads a path into a VARIANT from the few leaves that hold it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, StructArray, new_null_array};
use arrow_buffer::NullBuffer;

use super::file::ParquetFile;
use super::flat::FlatColumn;
use super::locate::PathLeaves;
use super::prune::chunk_stats;
use crate::error::{Error, Result};
use crate::format::variant::{METADATA, TYPED_VALUE, VALUE, rebuild};
use crate::format::{Allowance, Charge, RowPick, RowRanges};
use crate::predicate::ColumnStats;
use crate::types::null_rows;
use crate::types::variant::{Conversion, NO_NAMES, Segment, Variant, VariantPath, primitive};
use crate::types::{Datum, TypeKind, array_of, bytes_of, datum_at};

/// Leaves that are opened when a path first needs them, and decoded once for all paths.
pub(super) struct SharedLeaves {
    file: ParquetFile,
    wanted: Arc<RowRanges>,
    allowance: Allowance,
    open: BTreeMap<usize, FlatColumn>,
    /// Of the present pick.
    decoded: BTreeMap<usize, ArrayRef>,
}

impl SharedLeaves {
    pub(super) fn new(file: ParquetFile, wanted: Arc<RowRanges>, allowance: &Allowance) -> Self {
        let allowance = allowance.clone();
        Self { file, wanted, allowance, open: BTreeMap::new(), decoded: BTreeMap::new() }
    }

    pub(super) fn end_pick(&mut self) {
        self.decoded.clear();
    }

    fn read(
        &mut self,
        (leaf, kind): (usize, &TypeKind),
        pick: RowPick<'_>,
        memory: &mut Charge,
    ) -> Result<ArrayRef> {
        let Self { file, wanted, allowance, open, decoded } = self;
        let start = || FlatColumn::new(file, leaf, kind, wanted.clone(), allowance.pages());
        Ok(match decoded.entry(leaf) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(unknown) => {
                unknown.insert(open.entry(leaf).or_insert_with(start).read(pick, memory)?).clone()
            }
        })
    }
}

impl PathLeaves {
    /// Whether the statistics of `value` show that it adds nothing to the result.
    fn can_leave_out(&self, value: &ColumnStats<'_>) -> bool {
        let shows_variant_nulls =
            self.rest.kind == TypeKind::Variant && self.rest.segments.is_empty();
        value.null_count == Some(value.row_count)
            || (value.max == Some(Datum::bytes(&[primitive::NULL])) && !shows_variant_nulls)
    }

    /// The rows of the row groups in which `value` must be read.
    pub(super) fn encoded_rows(&self, file: &ParquetFile) -> RowRanges {
        let Some(value) = self.value else { return RowRanges::default() };
        let needed = file.footer.row_groups().filter(|(group, rows)| {
            let stats =
                chunk_stats(file, group.column(value), &TypeKind::BYTES, rows.end - rows.start);
            !self.can_leave_out(&stats)
        });
        needed.map(|(_, rows)| rows).collect()
    }

    /// The typed leaf, if its values are the result wherever `value` has none.
    pub(super) fn plain_leaf(&self) -> Option<usize> {
        let (leaf, kind) = self.typed.as_ref()?;
        (*kind == self.rest.kind && self.rest.conversion != Conversion::Others).then_some(*leaf)
    }

    pub(super) fn null_results(&self, rows: usize) -> ArrayRef {
        let levels = self.rest.segments.iter().filter(|it| **it == Segment::Each).count();
        new_null_array(&self.rest.value_kind().clone().in_arrays(levels).to_arrow(), rows)
    }

    /// `encoded_rows` are those of [`Self::encoded_rows`].
    pub(super) fn read(
        &self,
        leaves: &mut SharedLeaves,
        encoded_rows: &RowRanges,
        pick: RowPick<'_>,
        memory: &mut Charge,
    ) -> Result<ArrayRef> {
        let typed =
            self.typed.as_ref().map(|(leaf, kind)| leaves.read((*leaf, kind), pick, memory));
        let typed = typed.transpose()?;
        let has_gaps = typed.as_ref().is_none_or(|typed| typed.null_count() > 0);
        let mut value = None;
        if let Some(leaf) = self.value
            && has_gaps
            && pick.first().is_some_and(|first| encoded_rows.overlaps(first..pick.end()))
        {
            let read = leaves.read((leaf, &TypeKind::BYTES), pick, memory)?;
            value = Some(read).filter(|read| read.null_count() < read.len());
        }
        if let (Some(typed), Some((_, kind)), None) = (&typed, &self.typed, &value)
            && let Some(result) = self.rest.of_typed(typed, kind)?
        {
            return Ok(result);
        }
        let mut encoded = value.iter().flat_map(|values| values.as_binary::<i32>()).flatten();
        let metadata = match encoded.any(Variant::is_container) {
            true => Some(leaves.read((self.metadata, &TypeKind::BYTES), pick, memory)?),
            false => None,
        };
        if typed.is_none() && value.is_none() {
            return Ok(self.null_results(pick.len()));
        }
        let result = get(&self.rest, metadata, value, typed)?;
        memory.grow(bytes_of(std::slice::from_ref(&result)))?;
        Ok(result)
    }

    /// `of_leaf` gives the statistics of a leaf for some rows, which are about so many.
    pub(super) fn stats(
        &self,
        rows: u64,
        of_leaf: &dyn Fn(usize, &TypeKind) -> ColumnStats<'static>,
    ) -> ColumnStats<'static> {
        let all_null = ColumnStats { null_count: Some(rows), ..ColumnStats::unknown(rows) };
        if self.value.is_some_and(|value| !self.can_leave_out(&of_leaf(value, &TypeKind::BYTES))) {
            return ColumnStats::unknown(rows);
        }
        let Some((leaf, kind)) = &self.typed else { return all_null };
        let stored = of_leaf(*leaf, kind);
        let VariantPath { kind: wanted, conversion, .. } = &self.rest;
        // A cast between numbers keeps their order.
        let cast = |bound: &Option<Datum<'static>>| {
            let path = VariantPath { conversion: Conversion::TryCast, ..self.rest.clone() };
            let bound = bound.clone().filter(|_| kind.is_number() && wanted.is_number())?;
            let cast = get(&path, None, None, Some(array_of(kind, &[bound]).ok()?)).ok()?;
            datum_at(&cast, 0).ok().filter(|bound| !bound.is_null()).map(Datum::into_owned)
        };
        let (min, max) = match kind == wanted {
            true => (stored.min.clone(), stored.max.clone()),
            false => (cast(&stored.min), cast(&stored.max)),
        };
        let keeps_all = kind == wanted
            || *wanted == TypeKind::Variant
            || (kind.is_integer() && wanted.is_integer() && min.is_some() && max.is_some());
        match conversion {
            _ if stored.null_count == Some(stored.row_count) => all_null,
            Conversion::Others if keeps_all => all_null,
            Conversion::Others => ColumnStats::unknown(rows),
            _ => ColumnStats {
                min,
                max,
                null_count: stored.null_count.filter(|_| keeps_all),
                ..stored
            },
        }
    }
}

/// By way of encoded values, so that the result is the same as for a file that is not shredded.
fn get(
    path: &VariantPath,
    metadata: Option<ArrayRef>,
    value: Option<ArrayRef>,
    typed: Option<ArrayRef>,
) -> Result<ArrayRef> {
    let present = value.iter().chain(&typed).map(|part| !null_rows(part).values());
    let present = present.reduce(|any, other| &any | &other);
    let present = present.ok_or_else(|| Error::internal("a path has no leaf"))?;
    let no_names = || Arc::new(BinaryArray::new_repeated(NO_NAMES, present.len())) as ArrayRef;
    let parts =
        [(METADATA, metadata.or_else(|| Some(no_names()))), (VALUE, value), (TYPED_VALUE, typed)];
    let parts = parts.into_iter().filter_map(|(name, part)| Some((name, part?)));
    let (fields, parts, _) = StructArray::try_from(parts.collect::<Vec<_>>())?.into_parts();
    let nulls = NullBuffer::new(present);
    path.get(&rebuild(&StructArray::try_new(fields, parts, Some(nulls))?)?)
}
