//! Vector indexes, in the files of `paimon-vindex-core`. Every score is that of the stored vector,
//! whichever index proposed its row.

mod blocks;
mod build;
mod coarse;
mod distance;
pub(super) mod exact;
mod flat;
mod job;
mod layout;
mod quantized;
mod threads;

use std::sync::Arc;

use super::search::{Best, Piece, Query, Search, VectorQuery, kept_as, reading};
use super::{Answers, IndexFile, IndexInput, IndexType};
use crate::error::{Error, Result};
use crate::io::{FileIo, OutputFile, path};
use crate::options::{RawOptions, TableOptions, VECTOR_INDEX_TYPES};
use crate::types::{DataField, TypeKind};
use blocks::Blocks;
use distance::comparable;
use job::Job;
use layout::Layout;

pub(super) const TYPES: [&dyn IndexType; 5] =
    [&VectorIndex(0), &VectorIndex(1), &VectorIndex(2), &VectorIndex(3), &VectorIndex(4)];

/// Fewer queries than this do not pay for another thread.
const LEAST_QUERIES_PER_THREAD: usize = 8;

/// By its place in [`VECTOR_INDEX_TYPES`].
struct VectorIndex(usize);

impl IndexType for VectorIndex {
    fn name(&self) -> &'static str {
        VECTOR_INDEX_TYPES[self.0]
    }

    fn answers(&self) -> Answers {
        Answers::Vectors
    }

    fn settings(
        &self,
        io: &FileIo,
        options: &TableOptions,
        column: &DataField,
        existing: Option<&IndexFile>,
    ) -> Result<serde_json::Value> {
        let mut settings = options.raw.vector_build(&column.name, self.name())?;
        if let Some(file) = existing {
            let built = &Opened::of(io, file)?.layout;
            if *settings.metric.get_or_insert(built.metric) != built.metric {
                return Err(Error::invalid_argument(format_args!(
                    "the {} index of column '{}' has another distance metric than the options; \
                     drop it first",
                    self.name(),
                    column.name
                )));
            }
            settings.dimension = Some(built.dimension);
        }
        if let TypeKind::Vector(_, length) = column.kind() {
            settings.dimension = Some(*length as usize);
        }
        serde_json::to_value(settings).map_err(Error::internal)
    }

    fn write(&self, input: IndexInput<'_>, file: OutputFile) -> Result<Option<(u64, Vec<u8>)>> {
        build::write(self.name(), input, file)
    }

    fn best(&self, file: &IndexFile, piece: &Piece<'_>, search: &Search) -> Result<Vec<Best>> {
        let Query::Vectors(query) = &search.query else {
            return Err(Error::invalid_argument("a vector index cannot search for text"));
        };
        let index = Opened::of(piece.io, file)?;
        if index.layout.dimension != query.dimension {
            let holder = format_args!("the index {}", path::printable(&file.path));
            return Err(other_dimension(query, holder, index.layout.dimension));
        }
        if index.layout.metric != query.metric {
            return exact::best(piece, query, search.limit);
        }
        let vectors = comparable(query);
        let share = search.query.count().div_ceil(piece.env().workers().max(1));
        let shares = vectors.chunks(share.max(LEAST_QUERIES_PER_THREAD) * query.dimension);
        let found = piece.env().map(shares, |vectors| {
            let Opened { layout, blocks, body } = &*index;
            let job = Job { file, layout, blocks, piece, query, vectors, limit: search.limit };
            match body {
                Body::Flat(lists) => lists.best(&job),
                Body::Quantized(readers) => readers.best(&job),
            }
        })?;
        Ok(found.into_iter().flatten().collect())
    }
}

/// A file whose sizes have been checked. It holds no file system, and so serves any scope.
struct Opened {
    layout: Layout,
    blocks: Arc<Blocks>,
    body: Body,
}

enum Body {
    Flat(flat::Lists),
    Quantized(quantized::Readers),
}

impl Opened {
    fn of(io: &FileIo, file: &IndexFile) -> Result<Arc<Self>> {
        let open = || {
            let blocks = Arc::new(Blocks::new(file)?);
            let input = io.open(&file.path, Some(file.size))?;
            let layout = Layout::read(file, |range| blocks.read(&input, range))?;
            let body = match layout.flat_centroids.clone() {
                Some(range) => Body::Flat(flat::Lists::new(&layout, &blocks.read(&input, range)?)?),
                None => Body::Quantized(quantized::Readers::default()),
            };
            let bytes = layout.resident_bytes + blocks.memory_size();
            Ok((Self { layout, blocks, body }, bytes))
        };
        kept_as(io.env(), &file.path, || reading(file, open))
    }
}

/// Chooses the metric: the column's own, that of its index, or the one that a build would take.
pub(super) fn prepare(
    query: &mut VectorQuery,
    io: &FileIo,
    options: &RawOptions,
    column: &DataField,
    leading: Option<&IndexFile>,
) -> Result<()> {
    if let TypeKind::Vector(_, length) = column.kind()
        && *length as usize != query.dimension
    {
        let holder = format_args!("column '{}'", column.name);
        return Err(other_dimension(query, holder, *length as usize));
    }
    query.metric = match (options.metric_of_column(&column.name)?, leading) {
        (Some(own), _) => own,
        (None, Some(file)) => Opened::of(io, file)?.layout.metric,
        (None, None) => options.metric_of_types(&VECTOR_INDEX_TYPES)?.unwrap_or_default(),
    };
    let index_type = leading.map_or(VECTOR_INDEX_TYPES[0], |file| &file.index_type);
    query.effort = options.search_effort(&column.name, index_type)?;
    Ok(())
}

fn other_dimension(query: &VectorQuery, holder: std::fmt::Arguments<'_>, theirs: usize) -> Error {
    Error::invalid_argument(format_args!(
        "the query has dimension {}, but {holder} has dimension {theirs}",
        query.dimension
    ))
}
