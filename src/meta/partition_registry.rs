//! A catalog's list of a table's partitions, which other engines plan by.

use super::partition::push_escaped;
use crate::error::Result;
use crate::runtime::Env;

#[cfg_attr(not(feature = "hive"), allow(dead_code, reason = "no other catalog has such a list"))]
pub(crate) struct RegisteredPartition {
    pub(crate) values: Vec<String>,
    /// Relative to the table.
    pub(crate) directory: String,
}

impl RegisteredPartition {
    /// `spec` has each column's name and unescaped value.
    pub(crate) fn new(data_directory: Option<&str>, spec: Vec<(&str, String)>) -> Self {
        let mut directory = data_directory.unwrap_or_default().to_owned();
        for (name, value) in &spec {
            if !directory.is_empty() {
                directory.push('/');
            }
            push_escaped(&mut directory, name);
            directory.push('=');
            push_escaped(&mut directory, value);
        }
        Self { values: spec.into_iter().map(|(_, value)| value).collect(), directory }
    }
}

/// All branches share one list. Adding what it has, or removing what it lacks, is no error.
pub(crate) trait PartitionRegistry: Send + Sync {
    fn add(&self, env: &Env, partitions: &[RegisteredPartition]) -> Result<()>;

    fn remove(&self, env: &Env, partition: &RegisteredPartition) -> Result<()>;
}
