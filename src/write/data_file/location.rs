//! Names and places for a bucket's new files.

use crate::error::Result;
use crate::io::path;
use crate::meta::FileNames;
use crate::options::{ExternalPaths, FileEncoding};
use crate::store::FileStore;
use crate::types::{BinaryRow, finish_hash, mix_word, scramble_word};

pub(in crate::write) struct FileLocation {
    pub(super) names: FileNames,
    bucket_path: String,
    external: Option<ExternalDirectories>,
}

pub(in crate::write) struct NewFile {
    pub(in crate::write) name: String,
    pub(in crate::write) path: String,
    pub(in crate::write) is_external: bool,
}

struct ExternalDirectories {
    /// The bucket's directory under each root, with the root's weight.
    directories: Vec<(String, u64)>,
    inject_entropy: bool,
    turn: u64,
}

impl FileLocation {
    pub(in crate::write) fn of_data(
        store: &FileStore,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Result<Self> {
        let external = |paths| {
            let relative = store.paths().relative_bucket_path(partition, bucket)?;
            ExternalDirectories::new(paths, &relative, store.env().random())
        };
        Ok(Self {
            names: store.file_names(),
            bucket_path: store.paths().bucket_path(partition, bucket)?,
            external: store.options().write.external_paths.as_ref().map(external).transpose()?,
        })
    }

    pub(in crate::write) fn of_indexes(
        store: &FileStore,
        partition: &BinaryRow,
        bucket: i32,
    ) -> Result<Self> {
        if store.options().metadata.indexes_beside_data {
            return Self::of_data(store, partition, bucket);
        }
        let bucket_path = store.paths().index_directory(partition, bucket)?;
        Ok(Self { names: store.file_names(), bucket_path, external: None })
    }

    pub(in crate::write) fn next(&mut self, prefix: &str, suffix: &str) -> NewFile {
        let name = self.names.next(prefix, suffix);
        let external = self.external.as_mut().map(|external| external.next_directory(&name));
        let path = path::join(external.as_ref().unwrap_or(&self.bucket_path), &name);
        NewFile { name, path, is_external: external.is_some() }
    }
}

pub(super) fn suffix(encoding: FileEncoding<'_>, with_compression: bool) -> String {
    let compression = match encoding.compression {
        "" | "none" => None,
        "gzip" => Some("gz"),
        "bzip2" => Some("bz2"),
        "zstd" => Some("zst"),
        other => Some(other),
    };
    match compression {
        Some(compression) if matches!(encoding.format, "csv" | "json" | "text") => {
            format!(".{}.{compression}", encoding.format)
        }
        Some(compression) if with_compression => format!(".{compression}.{}", encoding.format),
        _ => format!(".{}", encoding.format),
    }
}

impl ExternalDirectories {
    fn new(paths: &ExternalPaths, relative_bucket_path: &str, chance: u32) -> Result<Self> {
        let directory = |(root, weight): &(String, u64)| {
            let root = path::normalize(root)?;
            // Without a scheme, Java would look for the path in the table's own file system.
            let scheme = if path::scheme(&root).is_none() { "file:" } else { "" };
            Ok((path::join(&[scheme, &root].concat(), relative_bucket_path), *weight))
        };
        Ok(Self {
            directories: paths.roots.iter().map(directory).collect::<Result<_>>()?,
            inject_entropy: paths.inject_entropy,
            // Most writers make one file, so each starts its round somewhere else.
            turn: chance.into(),
        })
    }

    fn next_directory(&mut self, file_name: &str) -> String {
        self.turn += 1;
        let total: u64 = self.directories.iter().map(|(_, weight)| weight).sum();
        let (ticket, mut passed) = (self.turn % total.max(1), 0);
        let chosen = self.directories.iter().find(|(_, weight)| {
            passed += weight;
            ticket < passed
        });
        let directory = chosen.map_or("", |(directory, _)| directory);
        if self.inject_entropy {
            return path::join(directory, &entropy_directories(file_name));
        }
        directory.to_owned()
    }
}

/// The last 20 bits of the name's Murmur3 hash, as four directories.
fn entropy_directories(file_name: &str) -> String {
    let (words, rest) = file_name.as_bytes().as_chunks::<4>();
    let tail = rest.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte));
    let hash = words.iter().copied().map(u32::from_le_bytes).fold(0, mix_word);
    let bits =
        format!("{:020b}", finish_hash(hash ^ scramble_word(tail), file_name.len()) & 0xf_ffff);
    [&bits[..4], &bits[4..8], &bits[8..12], &bits[12..]].join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entropy_comes_from_the_standard_murmur3_hash() {
        // Its published hash is 0x2e4ff723.
        let name = "The quick brown fox jumps over the lazy dog";
        assert_eq!(entropy_directories(name), "1111/1111/0111/00100011");
    }

    #[test]
    fn roots_take_turns_by_weight() {
        let roots = vec![("file:///a/".into(), 1), ("s3://b/t".into(), 3)];
        let paths = ExternalPaths { roots, inject_entropy: false };
        let mut external = ExternalDirectories::new(&paths, "bucket-0", 0).unwrap();
        let mut chosen: Vec<String> = (0..4).map(|_| external.next_directory("f")).collect();
        chosen.sort();
        let remote = "s3://b/t/bucket-0";
        assert_eq!(chosen, ["file:/a/bucket-0", remote, remote, remote]);
    }
}
