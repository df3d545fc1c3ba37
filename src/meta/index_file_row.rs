//! An index file's metadata as the binary row of commit messages.

use bytes::Bytes;

use super::data_file_row::{BYTES, Fields, LONG, NESTED, array, required, text};
use super::{DeletionVectorMeta, GlobalIndexMeta, IndexFileMeta};
use crate::error::{Error, Result};
use crate::types::{BinaryView, BinaryWriter, Datum, TypeKind};

const INT: TypeKind = TypeKind::Int;

/// How many fields the row and its nested rows have in some version.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) fields: usize,
    pub(crate) vector_fields: usize,
    pub(crate) global_index_fields: usize,
}

pub(crate) fn decode(bytes: &[u8], shape: Shape) -> Result<IndexFileMeta> {
    let row = Fields(BinaryView::row(bytes, shape.fields)?);
    let vector = |items: &Fields<'_>, index| {
        let vector = Fields(BinaryView::row(required(items.bytes(index)?)?, shape.vector_fields)?);
        let size = |index| required(vector.number(index, &INT)?.and_then(|n| n.try_into().ok()));
        Ok(DeletionVectorMeta {
            data_file_name: text(required(vector.bytes(0)?)?)?,
            offset: size(1)?,
            length: size(2)?,
            cardinality: vector.count(3)?,
        })
    };
    let global_index =
        |bytes| global_index(&Fields(BinaryView::row(bytes, shape.global_index_fields)?));
    Ok(IndexFileMeta {
        index_type: text(required(row.bytes(0)?)?)?,
        file_name: text(required(row.bytes(1)?)?)?,
        file_size: required(row.count(2)?)?,
        row_count: required(row.count(3)?)?,
        deletion_vectors: row.array(4, vector)?,
        external_path: row.bytes(5)?.map(text).transpose()?,
        global_index: row.bytes(6)?.map(global_index).transpose()?,
    })
}

fn global_index(row: &Fields<'_>) -> Result<GlobalIndexMeta> {
    let ids = |bytes| -> Result<Vec<i32>> {
        let ids = Fields(BinaryView::array(bytes, &INT)?);
        (0..ids.0.len()).map(|index| Ok(required(ids.number(index, &INT)?)? as i32)).collect()
    };
    Ok(GlobalIndexMeta {
        row_range_start: required(row.number(0, &LONG)?)?,
        row_range_end: required(row.number(1, &LONG)?)?,
        index_field_id: required(row.number(2, &INT)?)? as i32,
        extra_field_ids: row.bytes(3)?.map(ids).transpose()?,
        index_meta: row.bytes(4)?.map(Bytes::copy_from_slice),
        source_meta: row.bytes(5)?.map(Bytes::copy_from_slice),
    })
}

pub(crate) fn encode(file: &IndexFileMeta, shape: Shape) -> Result<Vec<u8>> {
    let size = |size: u64| Some(Datum::Int(size as i64));
    let nested = |row: Vec<u8>| Datum::Bytes(row.into());
    let vector = |vector: &DeletionVectorMeta| {
        nested(row_of(&[
            (BYTES, Some(Datum::bytes(&vector.data_file_name))),
            (INT, size(vector.offset)),
            (INT, size(vector.length)),
            (LONG, vector.cardinality.and_then(size)),
        ]))
    };
    let global_index = |index: &GlobalIndexMeta| {
        let ids = |ids: &Vec<i32>| array(&INT, ids.iter().map(|id| Datum::Int((*id).into())));
        let values = [
            (LONG, Some(Datum::Int(index.row_range_start))),
            (LONG, Some(Datum::Int(index.row_range_end))),
            (INT, Some(Datum::Int(index.index_field_id.into()))),
            (NESTED, index.extra_field_ids.as_ref().map(ids)),
            (BYTES, index.index_meta.as_ref().map(Datum::bytes)),
            (BYTES, index.source_meta.as_ref().map(Datum::bytes)),
        ];
        let (kept, lost) = values.split_at(shape.global_index_fields);
        if lost.iter().any(|(_, value)| value.is_some()) {
            return Err(Error::unsupported("this version cannot hold a global index's source"));
        }
        Ok(nested(row_of(kept)))
    };
    if shape.fields < 7 && file.global_index.is_some() {
        return Err(Error::unsupported("this version cannot hold a global index"));
    }
    Ok(row_of(
        &[
            (BYTES, Some(Datum::bytes(&file.index_type))),
            (BYTES, Some(Datum::bytes(&file.file_name))),
            (LONG, size(file.file_size)),
            (LONG, size(file.row_count)),
            (
                NESTED,
                file.deletion_vectors.as_ref().map(|all| array(&NESTED, all.iter().map(vector))),
            ),
            (BYTES, file.external_path.as_ref().map(Datum::bytes)),
            (NESTED, file.global_index.as_ref().map(global_index).transpose()?),
        ][..shape.fields],
    ))
}

fn row_of(values: &[(TypeKind, Option<Datum<'_>>)]) -> Vec<u8> {
    let mut row = BinaryWriter::row(values.len());
    for (index, (kind, value)) in values.iter().enumerate() {
        row.set(index, kind, value.as_ref().unwrap_or(&Datum::Null));
    }
    row.bytes().to_vec()
}
