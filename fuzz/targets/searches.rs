//! Vector and full-text indexes without our checksums, and full-text queries.

use std::sync::Arc;

use arrow_array::types::Float32Type;
use arrow_array::{ArrayRef, FixedSizeListArray, StringArray};

use super::each;
use super::memory::{PATH, io_of};
use crate::error::Result;
use crate::format::RowRanges;
use crate::index::global::{IndexFile, Piece, Query, Search, StoredColumn, Values};
use crate::options::RawOptions;
use crate::types::{DataField, TypeKind};

/// The seeds index these rows.
pub(crate) const ROWS: u32 = 100;

pub(crate) fn vector_of(row: u32) -> [f32; 2] {
    [(row % 10) as f32, (row / 10) as f32]
}

pub(crate) fn text_of(row: u32) -> String {
    format!("lake{} house{}", row % 3, row % 5)
}

struct Column {
    is_text: bool,
}

impl StoredColumn for Column {
    fn identity(&self) -> String {
        String::new()
    }

    fn read(&self, positions: &RowRanges) -> Values {
        let rows = Vec::from_iter(positions.ranges().iter().cloned().flatten().map(|it| it as u32));
        let vectors = rows.iter().map(|row| Some(vector_of(*row).map(Some)));
        let values: ArrayRef = match self.is_text {
            true => Arc::new(StringArray::from_iter_values(rows.iter().copied().map(text_of))),
            false => {
                Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(vectors, 2))
            }
        };
        Box::new(std::iter::once(Ok((rows, values))))
    }
}

pub(super) fn vector_index(content: &[u8]) -> Result<()> {
    search(Query::vectors(vec![1.0, 2.0], 2)?, Some(("ivf-flat", content)))
}

pub(super) fn text_index(content: &[u8]) -> Result<()> {
    let queries = ["lake1", r#"{"phrase":{"query":"lake1 house2"}}"#];
    each(queries.map(|query| search(Query::text(query), Some(("full-text", content)))))
}

pub(super) fn text_query(query: &str) -> Result<()> {
    search(Query::text(query), None)
}

fn search(query: Query, index: Option<(&str, &[u8])>) -> Result<()> {
    let (io, row_ids) = (io_of(index.map_or(&[], |(_, content)| content)), 0..u64::from(ROWS));
    let file = index.map(|(index_type, content)| IndexFile {
        index_type: index_type.into(),
        path: PATH.into(),
        size: content.len() as u64,
        row_ids: row_ids.clone(),
        summary: "{}".into(),
    });
    let column = Column { is_text: matches!(query, Query::Text(_)) };
    let pieces = [0..ROWS, 3..ROWS - 3].map(|candidates| Piece {
        io: &io,
        row_ids: row_ids.clone(),
        index: file.as_ref(),
        column: &column,
        candidates: candidates.collect(),
    });
    let field = DataField::new(0, "c", TypeKind::STRING.nullable());
    let mut search = Search { field_id: 0, limit: 2, query };
    search.prepare(&io, &RawOptions::default(), &field, file.as_ref(), &pieces[..1])?;
    each(pieces.iter().map(|piece| {
        let hits = search.hits(search.run(piece)?);
        assert!(hits.len() <= 2);
        assert!(
            hits.iter()
                .all(|hit| piece.candidates.contains(hit.row_id as u32) && !hit.score.is_nan())
        );
        Ok(())
    }))
}
