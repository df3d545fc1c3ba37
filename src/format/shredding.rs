//! A writer that takes VARIANT and MAP columns apart, and hands the parts to a format's own.
//!
//! The stored types may depend on the file's first rows, so those wait until there are enough.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::{DataType as Arrow, Schema};
use parquet::arrow::encode_arrow_schema;

use super::shredded_map::{MapShredder, SCHEMA_NOTE};
use super::variant::{infer_schema, shred, shredded_kind};
use super::{FileWriter, WrittenFile};
use crate::error::{Error, ErrorCode, Result};
use crate::options::{FileEncoding, MapShredding, ShreddingOptions, VariantInference};
use crate::runtime::Env;
use crate::types::{Batch, DataField, MAX_TYPE_DEPTH, TypeKind, field_at, usual_row_bytes};

/// The rows by which the number of a map's columns is chosen.
const MAP_SAMPLE_ROWS: usize = 4096;
/// At most so many rows are taken apart at a time.
const MOST_ROWS_PER_STEP: usize = 4096;
/// Until they are in columns, values take about so many times their usual size.
const SCRATCH_FACTOR: usize = 4;

/// How the options ask for a column to be stored.
enum Request {
    AsItIs,
    Given(TypeKind),
    /// For a VARIANT, and for those inside ROWs.
    Inferred(VariantInference),
    Map(MapShredding),
}

/// What is settled about a file before its rows are seen.
pub(super) struct Shredding {
    columns: Vec<(DataField, Request)>,
    compression: String,
}

impl Shredding {
    /// `None` if no column is to be shredded.
    pub(super) fn of(
        fields: &[DataField],
        encoding: FileEncoding<'_>,
        options: &ShreddingOptions,
    ) -> Result<Option<Self>> {
        let request = |field: &DataField| {
            Ok(match (field.kind(), encoding.format) {
                (TypeKind::Map(key, _), "parquet" | "orc")
                    if matches!(key.kind, TypeKind::VarChar(_)) =>
                {
                    options.map(&field.name)?.map_or(Request::AsItIs, Request::Map)
                }
                (kind, "parquet") if has_variants(kind) => match options.variant_schemas()? {
                    Some(schemas) => (schemas.iter())
                        .find(|schema| schema.name == field.name && *kind == TypeKind::Variant)
                        .map_or(Request::AsItIs, |schema| Request::Given(schema.kind().clone())),
                    None => options.variant_inference()?.map_or(Request::AsItIs, Request::Inferred),
                },
                _ => Request::AsItIs,
            })
        };
        let requests = fields.iter().map(request).collect::<Result<Vec<_>>>()?;
        if requests.iter().all(|request| matches!(request, Request::AsItIs)) {
            return Ok(None);
        }
        let columns = fields.iter().cloned().zip(requests).collect();
        Ok(Some(Self { columns, compression: encoding.compression.to_owned() }))
    }

    /// `start` makes the format's writer for the stored fields.
    pub(super) fn writer(
        self,
        env: &Env,
        start: impl FnOnce(&[DataField]) -> Result<Box<dyn FileWriter>> + Send + 'static,
    ) -> Box<dyn FileWriter> {
        let start = Some(Box::new(start) as Start);
        let sample = Sample::default();
        Box::new(ShreddingWriter { env: env.clone(), shredding: self, sample, start, open: None })
    }

    fn sample_rows(&self) -> usize {
        let rows = self.columns.iter().map(|(_, request)| request.sample_rows());
        rows.max().unwrap_or(0)
    }
}

impl Request {
    fn sample_rows(&self) -> usize {
        match self {
            Self::AsItIs | Self::Given(_) => 0,
            Self::Inferred(inference) => inference.rows,
            Self::Map(_) => MAP_SAMPLE_ROWS,
        }
    }
}

/// Those in arrays and maps are never shredded.
fn has_variants(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Row(fields) => fields.iter().any(|field| has_variants(field.kind())),
        other => *other == TypeKind::Variant,
    }
}

/// The stored type, with at most `depth` levels inside.
fn inferred_kind(
    kind: &TypeKind,
    sample: &[ArrayRef],
    options: &VariantInference,
    (depth, leaves): (usize, &mut usize),
) -> Result<TypeKind> {
    Ok(match kind {
        TypeKind::Variant if depth > 0 => {
            let schema = infer_schema(sample, options, leaves)?;
            shredded_kind(&schema, depth).unwrap_or(TypeKind::Variant)
        }
        TypeKind::Row(fields) if has_variants(kind) => {
            let mut stored = fields.clone();
            for (place, field) in stored.iter_mut().enumerate() {
                let sample = sample.iter().map(|rows| field_at(rows, place));
                let sample = sample.collect::<Result<Vec<_>>>()?;
                let room = (depth.saturating_sub(1), &mut *leaves);
                field.data_type.kind = inferred_kind(field.kind(), &sample, options, room)?;
            }
            TypeKind::Row(stored)
        }
        other => other.clone(),
    })
}

fn shred_variants(column: &ArrayRef, kind: &TypeKind, stored: &TypeKind) -> Result<ArrayRef> {
    match (kind, stored) {
        _ if kind == stored => Ok(column.clone()),
        (TypeKind::Row(fields), TypeKind::Row(stored_fields)) => {
            let pairs = fields.iter().zip(stored_fields).enumerate();
            let parts = pairs.map(|(place, (field, stored))| {
                shred_variants(&field_at(column, place)?, field.kind(), stored.kind())
            });
            let Arrow::Struct(arrow) = stored.to_arrow() else {
                return Err(Error::internal("a ROW has no fields"));
            };
            let parts = parts.collect::<Result<_>>()?;
            Ok(Arc::new(StructArray::try_new(arrow, parts, column.nulls().cloned())?))
        }
        _ => shred(column, stored),
    }
}

/// A malformed value is the caller's, and no file's.
fn blaming(field: &DataField) -> impl Fn(Error) -> Error {
    |error| {
        let code = Some(error.code()).filter(|code| *code != ErrorCode::Corrupt);
        let error = error.with_code(code.unwrap_or(ErrorCode::InvalidArgument));
        error.context(format_args!("shredding column '{}'", field.name))
    }
}

type Start = Box<dyn FnOnce(&[DataField]) -> Result<Box<dyn FileWriter>> + Send>;

#[derive(Default)]
struct Sample {
    batches: Vec<Batch>,
    rows: usize,
    bytes: usize,
}

impl Sample {
    /// The first rows of a column.
    fn column(&self, place: usize, mut rows: usize) -> Vec<ArrayRef> {
        let leading = self.batches.iter().map(|batch| {
            let taken = batch.rows.min(rows);
            rows -= taken;
            batch.columns[place].slice(0, taken)
        });
        leading.filter(|column| !column.is_empty()).collect()
    }
}

/// It has `start` and a sample until it has `open`.
struct ShreddingWriter {
    env: Env,
    shredding: Shredding,
    sample: Sample,
    start: Option<Start>,
    open: Option<Open>,
}

struct Open {
    writer: Box<dyn FileWriter>,
    stored: Vec<DataField>,
    /// For each column.
    maps: Vec<Option<MapShredder>>,
    row_bytes: usize,
}

impl ShreddingWriter {
    /// Settles the stored types, unless that is done.
    fn settle(&mut self) -> Result<&mut Open> {
        if let Some(start) = self.start.take() {
            let sample = std::mem::take(&mut self.sample);
            let (mut stored, mut maps, mut leaves) = (Vec::new(), Vec::new(), None);
            for (place, (field, request)) in self.shredding.columns.iter().enumerate() {
                let rows = sample.column(place, request.sample_rows());
                let mut map = None;
                let kind = match (request, field.kind()) {
                    (Request::Given(schema), _) => shredded_kind(schema, MAX_TYPE_DEPTH),
                    (Request::Inferred(options), kind) => {
                        let room = (MAX_TYPE_DEPTH, leaves.get_or_insert(options.leaves));
                        Some(inferred_kind(kind, &rows, options, room).map_err(blaming(field))?)
                    }
                    (Request::Map(options), TypeKind::Map(_, value)) => Some(
                        map.insert(MapShredder::new(value, *options, &rows)).stored_kind.clone(),
                    ),
                    _ => None,
                };
                let mut field = field.clone();
                field.data_type.kind = kind.unwrap_or(field.data_type.kind);
                stored.push(field);
                maps.push(map);
            }
            let row_bytes = usual_row_bytes(&stored).max(1) * SCRATCH_FACTOR;
            self.open = Some(Open { writer: start(&stored)?, stored, maps, row_bytes });
            sample.batches.into_iter().try_for_each(|batch| self.write(&batch))?;
        }
        self.open.as_mut().ok_or_else(|| Error::internal("a file failed to start"))
    }
}

impl Open {
    fn write(&mut self, columns: &[(DataField, Request)], batch: &Batch) -> Result<()> {
        let mut stored = Vec::with_capacity(columns.len());
        for (place, ((field, _), column)) in columns.iter().zip(&batch.columns).enumerate() {
            let shredded = match &mut self.maps[place] {
                Some(map) => map.shred(column.as_map()),
                None => shred_variants(column, field.kind(), self.stored[place].kind()),
            };
            stored.push(shredded.map_err(blaming(field))?);
        }
        self.writer.write(&Batch { columns: stored, rows: batch.rows })
    }
}

impl FileWriter for ShreddingWriter {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let Some(open) = &mut self.open else {
            self.sample.rows += batch.rows;
            self.sample.bytes += batch.byte_size();
            self.sample.batches.push(batch.clone());
            if self.sample.rows >= self.shredding.sample_rows()
                || self.sample.bytes >= self.env.step_bytes()
            {
                self.settle()?;
            }
            return Ok(());
        };
        let step = (self.env.step_bytes() / open.row_bytes).clamp(1, MOST_ROWS_PER_STEP);
        for start in (0..batch.rows).step_by(step) {
            self.env.check()?;
            let rows = batch.slice(start, step.min(batch.rows - start));
            // Writing is how memory is given back, so a refusal must not stop it.
            let _scratch = self.env.reserve(rows.rows * open.row_bytes + rows.byte_size()).ok();
            open.write(&self.shredding.columns, &rows)?;
        }
        Ok(())
    }

    fn estimated_size(&self) -> u64 {
        self.open.as_ref().map_or(self.sample.bytes as u64 / 2, |open| open.writer.estimated_size())
    }

    fn buffered_bytes(&self) -> usize {
        self.open.as_ref().map_or(self.sample.bytes, |open| open.writer.buffered_bytes())
    }

    fn footer_bytes(&self) -> usize {
        self.open.as_ref().map_or(0, |open| {
            let keys = open.maps.iter().flatten().map(MapShredder::memory_bytes);
            open.writer.footer_bytes() + keys.sum::<usize>()
        })
    }

    fn flush(&mut self) -> Result<()> {
        self.settle()?.writer.flush()
    }

    fn finish(mut self: Box<Self>) -> Result<WrittenFile> {
        self.settle()?;
        let Open { mut writer, stored, maps, .. } =
            self.open.ok_or_else(|| Error::internal("a file failed to start"))?;
        if maps.iter().any(Option::is_some) {
            let mut fields: Vec<_> = stored.iter().map(DataField::to_arrow).collect();
            for (field, map) in fields.iter_mut().zip(&maps) {
                if let Some(map) = map {
                    field.metadata_mut().extend(map.notes(&self.shredding.compression)?);
                }
            }
            writer.note(SCHEMA_NOTE, encode_arrow_schema(&Schema::new(fields)))?;
        }
        writer.finish()
    }
}
