//! Data files, each with its deletion vector.

use std::sync::Arc;

use crate::meta::{DataFileMeta, DeletionFile};
use crate::version::Listed;

/// Files of one bucket, with their deletion vectors.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FileSet {
    pub(crate) files: Vec<Arc<DataFileMeta>>,
    /// If present, one for each file.
    pub(crate) deletion_files: Option<Vec<Option<DeletionFile>>>,
}

impl FileSet {
    /// `vectors` is `None` in a table without deletion vectors.
    pub(super) fn new(
        files: Vec<Arc<DataFileMeta>>,
        vectors: Option<&ahash::HashMap<&str, DeletionFile>>,
    ) -> Self {
        Self { deletion_files: deletions_of(&files, vectors), files }
    }

    /// Some of the files, by their places.
    pub(crate) fn pick(&self, places: &[usize]) -> Self {
        let vectors = self
            .deletion_files
            .as_ref()
            .map(|all| places.iter().map(|place| all.get(*place).cloned().flatten()).collect());
        Self {
            files: places.iter().map(|place| self.files[*place].clone()).collect(),
            deletion_files: vectors,
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&Arc<DataFileMeta>, Option<&DeletionFile>)> {
        let deletions = self.deletion_files.iter().flatten().map(Option::as_ref);
        self.files.iter().zip(deletions.chain(std::iter::repeat(None)))
    }
}

/// See [`FileSet::new`].
pub(super) fn deletions_of(
    files: &[impl Listed],
    vectors: Option<&ahash::HashMap<&str, DeletionFile>>,
) -> Option<Vec<Option<DeletionFile>>> {
    let all = vectors?;
    Some(match all.is_empty() {
        true => vec![None; files.len()],
        false => files.iter().map(|file| all.get(file.name()).cloned()).collect(),
    })
}
