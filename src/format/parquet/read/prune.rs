//! Skips row groups and pages by their statistics.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BooleanArray, Int32Array, Int64Array};
use parquet::basic::{ConvertedType, SortOrder, Type as Physical};
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::schema::types::ColumnDescriptor;

use super::file::ParquetFile;
use super::locate::{Location, PathLeaves, locate};
use super::page_index::{page_bounds, page_locations};
use super::physical::{to_logical, value_width};
use crate::error::Result;
use crate::format::RowRanges;
use crate::predicate::{ColumnStats, Leaf, Predicate, Test};
use crate::types::{DataField, Datum, Part, TypeKind, datum_at};

/// Below this, reading a row group's page indexes costs more than it can save.
const MIN_ROWS_FOR_PAGE_PRUNING: u64 = 256;

/// The leaves whose statistics tell about a tested column or part.
enum Tested<'a> {
    Leaf(usize, &'a TypeKind),
    /// The tested values are some of the leaf's, which is repeated.
    Among(usize, &'a TypeKind),
    Path(PathLeaves),
}

type Subjects<'a> = HashMap<(i32, Option<&'a Part>), Option<Tested<'a>>>;

/// The statistics of a leaf for some rows.
type OfLeaf<'a> = dyn Fn(usize, &TypeKind) -> ColumnStats<'static> + 'a;

impl<'a> Tested<'a> {
    fn find(file: &ParquetFile, field: &'a DataField, leaf: &'a Leaf) -> Result<Option<Self>> {
        let Some(part) = &leaf.part else {
            let column = file.footer.column(&field.name).filter(|column| column.is_flat());
            return Ok(column.map(|column| Self::Leaf(column.first_leaf, field.kind())));
        };
        // It miscounted the nulls of nested leaves.
        if file.footer.is_from_old_arrow() {
            return Ok(None);
        }
        let mut innermost = leaf;
        while let Test::Any(element) = &innermost.test {
            innermost = element;
        }
        Ok(match locate(file, field, part)? {
            Some(Location::Leaf(place)) => Some(Self::Leaf(place, &leaf.kind)),
            Some(Location::Among(place)) if !innermost.kind.is_nested() => {
                Some(Self::Among(place, &innermost.kind))
            }
            Some(Location::Path(path)) => Some(Self::Path(path)),
            _ => None,
        })
    }

    fn leaves(&self) -> Vec<(usize, &TypeKind)> {
        match self {
            Self::Leaf(leaf, kind) | Self::Among(leaf, kind) => vec![(*leaf, kind)],
            Self::Path(path) => {
                let value = path.value.map(|leaf| (leaf, &TypeKind::BYTES));
                path.typed.iter().map(|(leaf, kind)| (*leaf, kind)).chain(value).collect()
            }
        }
    }
}

fn may_match(filter: &Predicate, subjects: &Subjects<'_>, rows: u64, of_leaf: &OfLeaf<'_>) -> bool {
    filter.may_match(&|leaf| match subjects.get(&(leaf.field_id, leaf.part.as_deref())) {
        Some(Some(Tested::Leaf(place, kind))) => of_leaf(*place, kind),
        Some(Some(Tested::Among(place, kind))) => {
            ColumnStats { null_count: None, ..of_leaf(*place, kind) }
        }
        Some(Some(Tested::Path(path))) => path.stats(rows, of_leaf),
        _ => ColumnStats::unknown(rows),
    })
}

/// Statistics for the rows up to a position.
pub(super) type Stretch = (u64, ColumnStats<'static>);

pub(super) fn prune(
    file: &ParquetFile,
    fields: &[DataField],
    filter: &Predicate,
    rows: &RowRanges,
) -> Result<RowRanges> {
    let mut leaves = Vec::new();
    filter.for_each_leaf(&mut |leaf| leaves.push(leaf));
    let mut subjects = Subjects::new();
    for leaf in leaves {
        if let Entry::Vacant(unknown) = subjects.entry((leaf.field_id, leaf.part.as_deref()))
            && let Some(field) = fields.iter().find(|field| field.id == leaf.field_id)
        {
            unknown.insert(Tested::find(file, field, leaf)?);
        }
    }
    let mut kept = RowRanges::default();
    for (group, span) in file.footer.row_groups().filter(|(_, span)| rows.overlaps(span.clone())) {
        let count = span.end - span.start;
        let of_group = |leaf, kind: &TypeKind| chunk_stats(file, group.column(leaf), kind, count);
        if !may_match(filter, &subjects, count, &of_group) {
            continue;
        }
        if count < MIN_ROWS_FOR_PAGE_PRUNING {
            kept.push(span);
        } else {
            keep_pages(file, group, span, &subjects, filter, &mut kept)?;
        }
    }
    Ok(rows.intersect(&kept))
}

/// Columns cut their pages at different rows, so each piece between two cuts is tested.
fn keep_pages(
    file: &ParquetFile,
    group: &RowGroupMetaData,
    span: Range<u64>,
    subjects: &Subjects<'_>,
    filter: &Predicate,
    kept: &mut RowRanges,
) -> Result<()> {
    let mut pages = HashMap::new();
    for (leaf, kind) in subjects.values().flatten().flat_map(Tested::leaves) {
        let stats = page_stats(file, group.column(leaf), kind, &span)?;
        pages.extend(stats.map(|stats| (leaf, stats)));
    }
    let mut cuts: Vec<u64> = pages.values().flatten().map(|(end, _)| *end).collect();
    cuts.extend([span.start, span.end]);
    cuts.sort_unstable();
    cuts.dedup();
    for piece in cuts.windows(2).map(|pair| pair[0]..pair[1]) {
        let of_piece = |leaf, kind: &TypeKind| {
            let page = pages.get(&leaf).and_then(|pages: &Vec<Stretch>| {
                pages.get(pages.partition_point(|(end, _)| *end <= piece.start))
            });
            let of_group = || chunk_stats(file, group.column(leaf), kind, span.end - span.start);
            page.map_or_else(of_group, |(_, stats)| stats.clone())
        };
        if may_match(filter, subjects, piece.end - piece.start, &of_piece) {
            kept.push(piece);
        }
    }
    Ok(())
}

pub(super) fn chunk_stats(
    file: &ParquetFile,
    chunk: &ColumnChunkMetaData,
    kind: &TypeKind,
    rows: u64,
) -> ColumnStats<'static> {
    let Some(stats) = chunk.statistics() else { return ColumnStats::unknown(rows) };
    // The oldest writers compared bytes and unsigned integers as signed numbers.
    let is_bytes =
        matches!(chunk.column_type(), Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY);
    let is_signed = !is_bytes && chunk.column_descr().sort_order() == SortOrder::SIGNED;
    let is_trusted =
        is_signed || chunk.column_type() == Physical::BOOLEAN || !stats.is_min_max_deprecated();
    // Old Arrow compared each byte of a decimal as signed.
    let is_misordered = is_bytes
        && chunk.column_descr().converted_type() == ConvertedType::DECIMAL
        && file.footer.is_from_old_arrow();
    let bounds =
        stats.min_bytes_opt().zip(stats.max_bytes_opt()).filter(|_| is_trusted && !is_misordered);
    column_stats(chunk, kind, bounds, stats.null_count_opt(), rows)
}

pub(super) fn page_stats(
    file: &ParquetFile,
    chunk: &ColumnChunkMetaData,
    kind: &TypeKind,
    span: &Range<u64>,
) -> Result<Option<Vec<Stretch>>> {
    let Some(bounds) = page_bounds(&file.input, chunk)? else { return Ok(None) };
    let locations = page_locations(&file.input, chunk, span)?;
    let Some(pages) = locations.filter(|pages| pages.len() == bounds.all_null.len()) else {
        return Ok(None);
    };
    let stats = pages.iter().enumerate().map(|(index, page)| {
        let nulls = bounds.null_counts.get(index).and_then(|count| u64::try_from(*count).ok());
        let (is_all_null, rows) = (bounds.all_null[index], page.rows.end - page.rows.start);
        let nulls = nulls.filter(|nulls| is_all_null == (*nulls == rows));
        let pair = (!is_all_null).then(|| (&*bounds.min[index], &*bounds.max[index]));
        (page.rows.end, column_stats(chunk, kind, pair, nulls, rows))
    });
    Ok(Some(stats.collect()))
}

fn column_stats(
    chunk: &ColumnChunkMetaData,
    kind: &TypeKind,
    bounds: Option<(&[u8], &[u8])>,
    null_count: Option<u64>,
    row_count: u64,
) -> ColumnStats<'static> {
    let stored = chunk.column_descr();
    let bounds = bounds.filter(|_| stored.sort_order() != SortOrder::UNDEFINED);
    let null_count = null_count.filter(|nulls| *nulls == 0 || stored.max_def_level() > 0);
    let read_as = |kind: &TypeKind| {
        let (min, max) = bounds?;
        bound(min, stored, kind).zip(bound(max, stored, kind))
    };
    // Polars orders decimals as unsigned bytes, and rounding could hide that they are inverted.
    let is_inverted = stored.converted_type() == ConvertedType::DECIMAL && {
        let unrounded =
            TypeKind::Decimal { precision: 38, scale: stored.type_scale().min(38) as u8 };
        read_as(&unrounded).is_none_or(|(min, max)| min > max)
    };
    let (min, max) = read_as(kind).filter(|_| !is_inverted).unzip();
    let mut stats = ColumnStats { min, max, null_count, row_count }.unless_implausible();
    // Parquet's bounds leave NaN out, which for us is the highest, and may miss -0.0.
    if let (Some(Datum::Float(min)), Some(Datum::Float(max))) = (&mut stats.min, &mut stats.max) {
        if max.is_nan() {
            (stats.min, stats.max) = (None, None);
        } else {
            (*min, *max) = (if *min == 0.0 { -0.0 } else { *min }, f64::NAN);
        }
    }
    stats
}

fn bound(plain: &[u8], stored: &ColumnDescriptor, kind: &TypeKind) -> Option<Datum<'static>> {
    let is_number = stored.converted_type() == ConvertedType::DECIMAL;
    let is_cut = plain.is_empty() || plain.len() < value_width(stored);
    let array: ArrayRef = match stored.physical_type() {
        _ if is_number && is_cut => return None,
        // Cutting a bound short may split a character.
        Physical::BYTE_ARRAY if kind.is_text() && !is_number => {
            return Some(Datum::bytes(plain).into_owned());
        }
        Physical::BOOLEAN => Arc::new(BooleanArray::from(vec![*plain.first()? != 0])),
        Physical::INT32 | Physical::FLOAT => {
            Arc::new(Int32Array::from(vec![i32::from_le_bytes(plain.try_into().ok()?)]))
        }
        Physical::INT64 | Physical::DOUBLE => {
            Arc::new(Int64Array::from(vec![i64::from_le_bytes(plain.try_into().ok()?)]))
        }
        Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY => {
            Arc::new(BinaryArray::from_vec(vec![plain]))
        }
        Physical::INT96 => return None,
    };
    let array = to_logical(array, stored.self_type(), kind).ok()?;
    datum_at(&array, 0).ok().map(Datum::into_owned)
}
