//! The types of global index. A new one implements [`IndexType`] and joins [`TYPES`].

use arrow_array::ArrayRef;
use serde::{Deserialize, Serialize};

use super::search::{Best, Piece, Search};
use super::sorted::Sorted;
use crate::error::{Error, Result};
use crate::io::{FileIo, OutputFile};
use crate::meta::{IndexManifestEntry, TablePaths};
use crate::options::{GlobalIndexKind, TableOptions, VECTOR_INDEX_TYPES};
use crate::types::{BatchStream, DataField, TypeKind};

const TYPES: &[&[&dyn IndexType]] = &[
    &[&Sorted(GlobalIndexKind::BTree), &Sorted(GlobalIndexKind::Bitmap)],
    #[cfg(feature = "vector")]
    &super::vector::TYPES,
    #[cfg(feature = "full-text")]
    &[&super::text::FullText],
];

pub(super) const FULL_TEXT: &str = "full-text";

/// The questions that an index answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answers {
    Filters(GlobalIndexKind),
    Vectors,
    Text,
}

impl Answers {
    /// Also for the types that this build of the library lacks.
    pub(crate) fn of(name: &str) -> Option<Self> {
        match name {
            FULL_TEXT => Some(Self::Text),
            _ if VECTOR_INDEX_TYPES.contains(&name) => Some(Self::Vectors),
            _ => index_type(name).ok().map(IndexType::answers),
        }
    }

    pub(crate) fn suits(self, column: &TypeKind) -> bool {
        match (self, column) {
            (Self::Filters(_), _) => super::is_indexable(column),
            (Self::Vectors, TypeKind::Array(of) | TypeKind::Vector(of, _)) => {
                of.kind == TypeKind::Float
            }
            (Self::Vectors, _) => false,
            (Self::Text, _) => column.is_text(),
        }
    }

    pub(super) fn not_built_in(self) -> Error {
        let feature = if self == Self::Text { FULL_TEXT } else { "vector" };
        Error::unsupported(format_args!(
            "{feature} search, since this library was built without the feature '{feature}'"
        ))
    }
}

pub(crate) trait IndexType: Sync {
    /// As the index manifest has it.
    fn name(&self) -> &'static str;

    fn answers(&self) -> Answers;

    /// What every file of one build shares. It travels in the build's tasks, so it must stay
    /// readable. `existing` is a file of the index that is being refreshed.
    fn settings(
        &self,
        _io: &FileIo,
        _options: &TableOptions,
        _column: &DataField,
        _existing: Option<&IndexFile>,
    ) -> Result<serde_json::Value> {
        Ok(serde_json::Value::Null)
    }

    /// Gives the file's size and its summary for the manifest, or `None` if there is nothing to
    /// index. After MEMORY_LIMIT it is tried again with fewer rows.
    fn write(&self, input: IndexInput<'_>, file: OutputFile) -> Result<Option<(u64, Vec<u8>)>>;

    /// For each query, the best of the piece's rows.
    fn best(&self, _file: &IndexFile, _piece: &Piece<'_>, _search: &Search) -> Result<Vec<Best>> {
        Err(Error::invalid_argument(format_args!("a {} index ranks no rows", self.name())))
    }
}

/// In any letter case.
pub(crate) fn index_type(name: &str) -> Result<&'static dyn IndexType> {
    let wanted = name.trim().to_ascii_lowercase().replace('_', "-");
    let all = || TYPES.iter().copied().flatten().copied();
    all().find(|known| known.name() == wanted).ok_or_else(|| match &*wanted {
        FULL_TEXT => Answers::Text.not_built_in(),
        _ if VECTOR_INDEX_TYPES.contains(&&*wanted) => Answers::Vectors.not_built_in(),
        _ => Error::unsupported(format_args!(
            "global indexes of type '{name}'; there are {}",
            Vec::from_iter(all().map(IndexType::name)).join(", ")
        )),
    })
}

/// Values of a column, with their ascending positions in a range of row ids.
pub(crate) type Values = BatchStream<(Vec<u32>, ArrayRef)>;

#[cfg_attr(not(feature = "vector"), allow(dead_code))]
pub(crate) struct IndexInput<'a> {
    pub(crate) options: &'a TableOptions,
    pub(crate) settings: &'a serde_json::Value,
    pub(crate) column: &'a DataField,
    pub(crate) first_row_id: u64,
    pub(crate) values: Values,
}

/// All that is needed to open a file of a vector or full-text index. Its JSON is part of serialized
/// splits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct IndexFile {
    pub(crate) index_type: String,
    pub(crate) path: String,
    pub(crate) size: u64,
    pub(crate) row_ids: std::ops::Range<u64>,
    pub(crate) summary: String,
}

impl IndexFile {
    pub(crate) fn of(paths: &TablePaths, entry: &IndexManifestEntry) -> Result<Self> {
        let meta = entry.file.global_index.as_ref();
        let meta = meta.ok_or_else(|| Error::internal("the file is of no global index"))?;
        Ok(Self {
            index_type: entry.file.index_type.clone(),
            path: paths.index_file(&entry.partition, entry.bucket, &entry.file)?,
            size: entry.file.file_size,
            row_ids: meta.row_ids(),
            summary: String::from_utf8_lossy(meta.index_meta.as_deref().unwrap_or_default()).into(),
        })
    }
}
