//! Manifests, manifest lists and index manifests. Their names hold a UUID, so they are cached.

mod entry;
mod index;
mod list;
mod records;
mod schemas;
mod writer;

use std::sync::Arc;

use bytes::Bytes;

pub(crate) use entry::{EntryView, FileView, Manifest};
pub(crate) use list::ManifestFileMeta;

use super::{FileNames, IndexManifestEntry, ManifestEntry, Snapshot, TablePaths};
use crate::error::{Result, ResultExt};
use crate::format::avro::Codec;
use crate::io::{FileIo, PutMode, path};
use crate::options::TableOptions;
use crate::runtime::Metric;
use records::{Records, RecordsWriter};
use writer::ManifestWriter;

/// Decoded list and index entries take about this many times their encoded size.
const DECODED_SIZE_FACTOR: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct Manifests<'a> {
    io: &'a FileIo,
    paths: &'a TablePaths,
    options: &'a TableOptions,
}

impl<'a> Manifests<'a> {
    pub(crate) fn new(io: &'a FileIo, paths: &'a TablePaths, options: &'a TableOptions) -> Self {
        Self { io, paths, options }
    }

    /// The base list, then the delta list.
    pub(crate) fn data_manifests(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFileMeta>> {
        let base =
            self.read_list(&snapshot.base_manifest_list, snapshot.base_manifest_list_size)?;
        Ok([base, self.delta_manifests(snapshot)?].into_iter().flatten().collect())
    }

    pub(crate) fn delta_manifests(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFileMeta>> {
        self.read_list(&snapshot.delta_manifest_list, snapshot.delta_manifest_list_size)
    }

    pub(crate) fn changelog_manifests(&self, snapshot: &Snapshot) -> Result<Vec<ManifestFileMeta>> {
        let Some(name) = &snapshot.changelog_manifest_list else { return Ok(Vec::new()) };
        self.read_list(name, snapshot.changelog_manifest_list_size)
    }

    pub(crate) fn read_list(&self, name: &str, size: Option<u64>) -> Result<Vec<ManifestFileMeta>> {
        let list = self.cached(name, size, |file| {
            let records = Records::read(file, &schemas::LIST)?;
            Ok((records.decode(list::decode)?, records.size() * DECODED_SIZE_FACTOR))
        })?;
        Ok(Vec::clone(&list))
    }

    /// Returns the new list's name and size.
    pub(crate) fn write_list(&self, manifests: &[ManifestFileMeta]) -> Result<(String, u64)> {
        let extended = manifests.iter().any(ManifestFileMeta::needs_extended_layout);
        let mut writer = RecordsWriter::new(&schemas::list(extended), self.codec()?)?;
        for manifest in manifests {
            writer.push(|out| list::encode(manifest, extended, out))?;
        }
        let decoded_size = writer.encoded_size() * DECODED_SIZE_FACTOR;
        let (name, size) = self.put("manifest-list-", writer.finish()?)?;
        // The next commit reads it.
        let list = Arc::new(manifests.to_vec());
        self.io.env().cache().insert(&self.paths.manifest(&name), list, decoded_size);
        Ok((name, size))
    }

    /// The entries, still encoded, for callers that want only some of them.
    pub(crate) fn open(&self, manifest: &ManifestFileMeta) -> Result<Arc<Manifest>> {
        self.io.env().check()?;
        self.io.env().count(Metric::ManifestsRead, 1);
        self.cached(&manifest.file_name, Some(manifest.file_size), |file| {
            let records = Records::read(file, &schemas::ENTRY)?;
            let size = records.size();
            Ok((Manifest::new(records, manifest)?, size))
        })
    }

    pub(crate) fn read(&self, manifest: &ManifestFileMeta) -> Result<Vec<ManifestEntry>> {
        let mut entries = Vec::new();
        self.open(manifest)?.for_each(|entry| {
            entries.push(entry.to_entry(&entry.file()?, true)?);
            Ok(())
        })?;
        Ok(entries)
    }

    /// Writes as many manifests as `manifest.target-file-size` asks for: none for no entries.
    /// After a failure none is left behind.
    pub(crate) fn write<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e ManifestEntry>,
    ) -> Result<Vec<ManifestFileMeta>> {
        let (mut entries, mut written) = (entries.into_iter().peekable(), Vec::new());
        while entries.peek().is_some() {
            match self.write_one(&mut entries) {
                Ok(manifest) => written.push(manifest),
                Err(error) => {
                    written.iter().for_each(|manifest| self.remove_quietly(&manifest.file_name));
                    return Err(error);
                }
            }
        }
        Ok(written)
    }

    fn write_one<'e>(
        &self,
        entries: impl Iterator<Item = &'e ManifestEntry>,
    ) -> Result<ManifestFileMeta> {
        let partition_fields = self.paths.partition_names().fields();
        let with_field_ids = self.options.layout.data_evolution;
        let mut writer = ManifestWriter::new(partition_fields, with_field_ids, self.codec()?)?;
        for entry in entries {
            writer.push(entry)?;
            if writer.file_size() >= self.options.metadata.manifest_target_size {
                break;
            }
        }
        let (content, summary) = writer.finish()?;
        let (file_name, file_size) = self.put("manifest-", content)?;
        Ok(ManifestFileMeta { file_name, file_size, ..summary })
    }

    /// All index files of a snapshot.
    pub(crate) fn index_entries(
        &self,
        snapshot: &Snapshot,
    ) -> Result<Arc<Vec<IndexManifestEntry>>> {
        snapshot.index_manifest.as_ref().map_or(Ok(Arc::default()), |name| self.read_index(name))
    }

    pub(crate) fn read_index(&self, name: &str) -> Result<Arc<Vec<IndexManifestEntry>>> {
        self.cached(name, None, |file| {
            let records = Records::read(file, &schemas::INDEX)?;
            Ok((records.decode(index::decode)?, records.size() * DECODED_SIZE_FACTOR))
        })
    }

    /// Returns the new index manifest's name.
    pub(crate) fn write_index<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e IndexManifestEntry>,
    ) -> Result<String> {
        let mut writer = RecordsWriter::new(&schemas::index(), self.codec()?)?;
        for entry in entries {
            writer.push(|out| index::encode(entry, out))?;
        }
        Ok(self.put("index-manifest-", writer.finish()?)?.0)
    }

    /// Cleans up a file of any of the three kinds that no snapshot came to use.
    pub(crate) fn remove_quietly(&self, name: &str) {
        self.io.remove_quietly(&self.paths.manifest(name));
    }

    fn codec(&self) -> Result<Codec> {
        let options = &self.options.metadata;
        Codec::from_name(&options.manifest_compression, options.manifest_zstd_level)
            .context(|| "option 'manifest.compression'")
    }

    fn put(&self, prefix: &str, content: Vec<u8>) -> Result<(String, u64)> {
        let (name, size) = (FileNames::new().next(prefix, ""), content.len() as u64);
        let stored = self.io.put(&self.paths.manifest(&name), content, PutMode::Fresh);
        stored.inspect_err(|_| self.remove_quietly(&name))?;
        Ok((name, size))
    }

    fn cached<T: Send + Sync + 'static>(
        &self,
        name: &str,
        size: Option<u64>,
        decode: impl FnOnce(&Bytes) -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        let file = self.paths.manifest(name);
        self.io.env().cache().get_or_load(&file, || {
            let content = self.io.read(&file, size)?;
            records::check_size(&content, size)
                .and_then(|()| decode(&content))
                .context(|| path::printable(&file))
        })
    }
}
