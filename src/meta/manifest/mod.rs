//! Manifests, manifest lists and index manifests. Their names hold a UUID, so they are cached.

mod columnar;
mod entry;
mod index;
mod list;
mod newer;
mod parts;
mod records;
mod schemas;
mod writer;

use std::sync::Arc;

use bytes::Bytes;

use super::{IndexManifestEntry, ManifestEntry, Snapshot, TablePaths};
use crate::error::{Result, ResultExt};
use crate::format::avro::Compression;
use crate::format::open_reader;
use crate::io::{FileIo, PutMode, path};
use crate::meta::Naming;
use crate::options::TableOptions;
use crate::runtime::Metric;
use newer::Originals;
use records::{Decoded, Records, RecordsWriter};
use schemas::Layout;
use writer::ManifestWriter;

pub(crate) use entry::{EncodedFile, EntryView, FileView, Manifest, StoredIdentity};
pub(crate) use list::ManifestFileMeta;
pub(crate) use newer::NewerFields;

/// Decoded list and index entries take about this many times their encoded size.
const DECODED_SIZE_FACTOR: usize = 3;
const LARGEST_KEPT_BYTES: usize = 64 << 10;

/// In the cache: the bytes of a manifest that this runtime wrote.
struct Written(Bytes);

#[derive(Clone, Copy)]
pub(crate) struct Manifests<'a> {
    io: &'a FileIo,
    paths: &'a TablePaths,
    options: &'a TableOptions,
    naming: &'a Naming,
}

impl<'a> Manifests<'a> {
    pub(crate) fn new(
        io: &'a FileIo,
        paths: &'a TablePaths,
        options: &'a TableOptions,
        naming: &'a Naming,
    ) -> Self {
        Self { io, paths, options, naming }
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
        Ok(self.open_list(name, size)?.entries.to_vec())
    }

    fn open_list(&self, name: &str, size: Option<u64>) -> Result<Arc<Decoded<ManifestFileMeta>>> {
        self.cached(name, size, &schemas::LIST, |records| {
            let size = records.size() * DECODED_SIZE_FACTOR;
            Ok((records.decode(list::decode)?, size))
        })
    }

    /// Returns the new list's name and size.
    pub(crate) fn write_list(&self, manifests: &[ManifestFileMeta]) -> Result<(String, u64)> {
        self.rewrite_list(manifests, None)
    }

    /// For a list that takes manifests over from the lists of `base`.
    pub(crate) fn rewrite_list(
        &self,
        manifests: &[ManifestFileMeta],
        base: Option<&Snapshot>,
    ) -> Result<(String, u64)> {
        let extended = manifests.iter().any(ManifestFileMeta::needs_extended_layout);
        let mut newer = NewerFields::default();
        if let Some(base) = base {
            for list in [
                self.open_list(&base.base_manifest_list, base.base_manifest_list_size)?,
                self.open_list(&base.delta_manifest_list, base.delta_manifest_list_size)?,
            ] {
                newer.keep(&list.originals, &list.entries, |it, out| {
                    list::encode(it, extended, out)
                });
            }
        }
        let mut writer = RecordsWriter::new(&schemas::list(extended), self.codec()?, &newer)?;
        for manifest in manifests {
            writer.push(|out| list::encode(manifest, extended, out))?;
        }
        let decoded_size = writer.encoded_size() * DECODED_SIZE_FACTOR;
        let is_all_known = !writer.is_widened();
        let (name, size) = self.put("manifest-list-", writer.finish()?)?;
        // The next commit reads it.
        if is_all_known {
            let (entries, originals) = (Arc::new(manifests.to_vec()), Originals::default());
            let list = Arc::new(Decoded { entries, originals });
            self.io.env().cache().insert(&self.paths.manifest(&name), list, decoded_size);
        }
        Ok((name, size))
    }

    /// The entries, still encoded, for callers that want only some of them.
    pub(crate) fn open(&self, manifest: &ManifestFileMeta) -> Result<Arc<Manifest>> {
        self.io.env().check()?;
        self.io.env().count(Metric::ManifestsRead, 1);
        self.cached(&manifest.file_name, Some(manifest.file_size), &schemas::ENTRY, |records| {
            let size = records.size();
            Ok((Manifest::new(records, manifest)?, size))
        })
    }

    pub(crate) fn read(&self, manifest: &ManifestFileMeta) -> Result<Vec<ManifestEntry>> {
        self.open(manifest)?.entries()
    }

    /// The entries, for a [`Self::rewrite`] with `newer`.
    pub(crate) fn take_over(
        &self,
        manifest: &Manifest,
        newer: &mut NewerFields,
    ) -> Result<Vec<ManifestEntry>> {
        let (entries, with_field_ids) = (manifest.entries()?, self.options.layout.data_evolution);
        let encode = |it: &ManifestEntry, out: &mut Vec<u8>| entry::encode(it, with_field_ids, out);
        newer.keep(&manifest.records.originals, &entries, encode);
        Ok(entries)
    }

    /// Writes as many manifests as `manifest.target-file-size` asks for: none for no entries.
    /// After a failure none is left behind.
    pub(crate) fn write<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e ManifestEntry>,
    ) -> Result<Vec<ManifestFileMeta>> {
        self.rewrite(entries, &NewerFields::default())
    }

    /// UNSUPPORTED if the entries cannot share a file without losing some of `newer`.
    pub(crate) fn rewrite<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e ManifestEntry>,
        newer: &NewerFields,
    ) -> Result<Vec<ManifestFileMeta>> {
        let (mut entries, mut written) = (entries.into_iter().peekable(), Vec::new());
        while entries.peek().is_some() {
            match self.write_one(&mut entries, newer) {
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
        newer: &NewerFields,
    ) -> Result<ManifestFileMeta> {
        let partition_fields = self.paths.partition_names().fields();
        let with_field_ids = self.options.layout.data_evolution;
        let mut writer =
            ManifestWriter::new(partition_fields, with_field_ids, self.codec()?, newer)?;
        for entry in entries {
            writer.push(entry)?;
            if writer.file_size() >= self.options.metadata.manifest_target_size {
                break;
            }
        }
        let (content, summary) = writer.finish()?;
        let content = Bytes::from(content);
        let (file_name, file_size) = self.put("manifest-", content.clone())?;
        // A later commit merges it, and would have to read all those that it merges.
        if content.len() <= LARGEST_KEPT_BYTES {
            self.io.env().cache().insert(
                &self.paths.manifest(&file_name),
                Arc::new(Written(Bytes::copy_from_slice(&content))),
                content.len(),
            );
        }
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
        Ok(self.open_index(name)?.entries.clone())
    }

    fn open_index(&self, name: &str) -> Result<Arc<Decoded<IndexManifestEntry>>> {
        self.cached(name, None, &schemas::INDEX, |records| {
            let size = records.size() * DECODED_SIZE_FACTOR;
            Ok((records.decode(index::decode)?, size))
        })
    }

    /// Returns the new index manifest's name. Some entries may come from that of `base`.
    pub(crate) fn write_index<'e>(
        &self,
        entries: impl IntoIterator<Item = &'e IndexManifestEntry>,
        base: Option<&Snapshot>,
    ) -> Result<String> {
        let mut newer = NewerFields::default();
        if let Some(name) = base.and_then(|base| base.index_manifest.as_ref()) {
            let stored = self.open_index(name)?;
            newer.keep(&stored.originals, &stored.entries, index::encode);
        }
        let mut writer = RecordsWriter::new(&schemas::index(), self.codec()?, &newer)?;
        for entry in entries {
            writer.push(|out| index::encode(entry, out))?;
        }
        Ok(self.put("index-manifest-", writer.finish()?)?.0)
    }

    /// Cleans up a file of any of the three kinds that no snapshot came to use.
    pub(crate) fn remove_quietly(&self, name: &str) {
        self.io.remove_quietly(&self.paths.manifest(name));
    }

    pub(crate) fn codec(&self) -> Result<Compression> {
        let options = &self.options.metadata;
        Compression::named(&options.manifest_compression, options.manifest_zstd_level)
            .context(|| "option 'manifest.compression'")
    }

    fn put(&self, prefix: &str, content: impl Into<Bytes>) -> Result<(String, u64)> {
        let content = content.into();
        let (name, size) =
            (self.naming.names(self.io.env()).next(prefix, ""), content.len() as u64);
        let stored = self.io.put(&self.paths.manifest(&name), content, PutMode::Fresh);
        stored.inspect_err(|_| self.remove_quietly(&name))?;
        Ok((name, size))
    }

    fn cached<T: Send + Sync + 'static>(
        &self,
        name: &str,
        size: Option<u64>,
        layout: &Layout,
        decode: impl FnOnce(Records) -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        let file = self.paths.manifest(name);
        self.io.env().cache().get_or_load(&file, || {
            let written = self.io.env().cache().get::<Written>(&file);
            let content = written
                .map_or_else(|| self.io.read(&file, size), |written| Ok(written.0.clone()))?;
            let name = || path::printable(&file);
            records::check_size(&content, size).context(name)?;
            let records = match columnar::format_of(&content) {
                None => Records::read(&content, layout),
                Some(format) => {
                    let input = self.io.open(&file, Some(content.len() as u64))?;
                    let file = open_reader(input, format, &self.options.format)?;
                    columnar::read(&*file, layout, self.io.env())
                }
            };
            records.and_then(decode).context(name)
        })
    }
}
