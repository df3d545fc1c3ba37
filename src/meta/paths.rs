//! Where a table's files lie.

use super::{DeletionFile, IndexFileMeta, PartitionNames, json};
use crate::error::Result;
use crate::io::path;
use crate::options::MetadataOptions;
use crate::types::{BinaryRow, DataField};

pub(crate) const MAIN_BRANCH: &str = "main";
pub(crate) const POSTPONE_BUCKET: i32 = -2;

/// No name, a blank one and `main` in any letter case all mean [`MAIN_BRANCH`].
pub(crate) fn resolve_branch(name: Option<&str>) -> Result<&str> {
    match name {
        Some(name) if !name.trim().is_empty() && !name.eq_ignore_ascii_case(MAIN_BRANCH) => {
            json::check_name("branch name", name).map(|()| name)
        }
        _ => Ok(MAIN_BRANCH),
    }
}

/// The directory of a resolved branch's schemas, snapshots, tags and consumers.
pub(crate) fn branch_root(table_root: &str, branch: &str) -> String {
    match branch {
        MAIN_BRANCH => table_root.to_owned(),
        _ => path::join(table_root, &format!("branch/branch-{branch}")),
    }
}

#[derive(Clone)]
pub(crate) struct TablePaths {
    root: String,
    branch_root: String,
    data_directory: Option<String>,
    indexes_beside_data: bool,
    partition_names: PartitionNames,
}

impl TablePaths {
    pub(crate) fn new(
        root: &str,
        branch: &str,
        partition_fields: Vec<DataField>,
        options: &MetadataOptions,
    ) -> Self {
        Self {
            root: root.to_owned(),
            branch_root: branch_root(root, branch),
            data_directory: options.data_directory.clone(),
            indexes_beside_data: options.indexes_beside_data,
            partition_names: PartitionNames::new(partition_fields, options),
        }
    }

    pub(crate) fn root(&self) -> &str {
        &self.root
    }

    pub(crate) fn branch_root(&self) -> &str {
        &self.branch_root
    }

    pub(crate) fn partition_names(&self) -> &PartitionNames {
        &self.partition_names
    }

    /// Of a manifest, manifest list or index manifest.
    pub(crate) fn manifest(&self, name: &str) -> String {
        path::join(&self.root, &["manifest/", name].concat())
    }

    pub(crate) fn statistics(&self, name: &str) -> String {
        path::join(&self.root, &["statistics/", name].concat())
    }

    /// The directory that holds the partitions.
    pub(crate) fn data_root(&self) -> String {
        self.data_directory.as_ref().map_or_else(|| self.root.clone(), |data| self.resolve(data))
    }

    pub(crate) fn bucket_path(&self, partition: &BinaryRow, bucket: i32) -> Result<String> {
        Ok(self.resolve(&self.relative_bucket_path(partition, bucket)?))
    }

    /// What follows the table's root, or an external path.
    pub(crate) fn relative_bucket_path(
        &self,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Result<String> {
        let bucket = match bucket {
            _ if !self.partition_names.has_buckets() => String::new(),
            POSTPONE_BUCKET => "bucket-postpone".to_owned(),
            number => format!("bucket-{number}"),
        };
        let partition = self.partition_names.directory(partition)?;
        let parts = [self.data_directory.as_deref().unwrap_or_default(), &partition, &bucket];
        Ok(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }

    /// Where a bucket's hash index and deletion vectors go.
    pub(crate) fn index_directory(&self, partition: &BinaryRow, bucket: i32) -> Result<String> {
        if self.indexes_beside_data {
            return self.bucket_path(partition, bucket);
        }
        Ok(path::join(&self.root, "index"))
    }

    pub(crate) fn index_file(
        &self,
        partition: &BinaryRow,
        bucket: i32,
        file: &IndexFileMeta,
    ) -> Result<String> {
        let directory = match (&file.external_path, &file.global_index) {
            (Some(external), _) => return Ok(external.clone()),
            (None, Some(global)) if global.source_meta.is_none() || global.built_at().is_some() => {
                path::join(&self.root, "index")
            }
            (None, _) => self.index_directory(partition, bucket)?,
        };
        Ok(path::join(&directory, &file.file_name))
    }

    /// The deletion vectors in an index file, each with the name of its data file.
    pub(crate) fn deletion_files<'f>(
        &self,
        partition: &BinaryRow,
        bucket: i32,
        file: &'f IndexFileMeta,
    ) -> Result<impl Iterator<Item = (&'f str, DeletionFile)> + use<'f>> {
        let path = self.index_file(partition, bucket, file)?;
        Ok(file.deletion_vectors.iter().flatten().map(move |vector| {
            let (offset, length, cardinality) = (vector.offset, vector.length, vector.cardinality);
            let file = DeletionFile { path: path.clone(), offset, length, cardinality };
            (&*vector.data_file_name, file)
        }))
    }

    fn resolve(&self, relative: &str) -> String {
        let is_absolute = relative.starts_with('/') || path::scheme(relative).is_some();
        if is_absolute { relative.to_owned() } else { path::join(&self.root, relative) }
    }
}
