//! The scalar indexes of a primary-key table, and which stored files belong to them.

use super::Version;
use crate::error::Result;
use crate::index::global::is_indexable;
use crate::meta::IndexFileMeta;
use crate::options::{PkIndexKind, PkIndexOptions};
use crate::store::FileStore;
use crate::types::{DataField, TypeKind};

/// The index of one column. It has a file for each level of each bucket.
#[derive(Clone, Copy)]
pub(crate) struct PkIndex<'a> {
    pub(crate) options: &'a PkIndexOptions,
    pub(crate) field: &'a DataField,
    pub(crate) key_type: &'a TypeKind,
}

impl<'a> PkIndex<'a> {
    /// An error for each whose column is missing or cannot have it.
    pub(crate) fn all(store: &'a FileStore) -> impl Iterator<Item = Result<Self>> {
        let declared = if store.has_primary_key() { &store.options().pk_indexes[..] } else { &[] };
        declared.iter().map(|options| {
            let field = store.schema().fields.iter().find(|field| field.name == options.column);
            let index = field.and_then(|field| {
                Some(Self { options, field, key_type: Self::key_type(options.kind, field.kind())? })
            });
            let key = options.kind.columns_key();
            index
                .ok_or_else(|| store.options().raw.refuse(&key, "columns that can have that index"))
        })
    }

    /// `None` if a column of this type cannot have such an index.
    pub(crate) fn key_type(kind: PkIndexKind, column: &TypeKind) -> Option<&TypeKind> {
        let key = match (kind, column) {
            (PkIndexKind::MultiValue, TypeKind::Array(element)) => &element.kind,
            (PkIndexKind::MultiValue, _) => return None,
            _ => column,
        };
        is_indexable(key).then_some(key)
    }

    /// Whether a file is of its kind and column.
    pub(crate) fn is_like(&self, file: &IndexFileMeta) -> bool {
        file.is_pk_index()
            && file.index_type == self.options.kind.name()
            && file.global_index.as_ref().is_some_and(|meta| meta.index_field_id == self.field.id)
    }

    /// Whether its keys are of the column's type too, which can change while there is no index.
    pub(crate) fn owns(&self, version: &Version, file: &IndexFileMeta) -> Result<bool> {
        Ok(self.is_like(file) && !version.stale_indexes().is_stale(file, &[])?)
    }
}
