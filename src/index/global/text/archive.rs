//! A full-text index as one file. It is read whole, so that its checksums can vouch for it.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use paimon_ftindex_core::FullTextIndexMetadata;
use paimon_ftindex_core::io::{ReadRequest, SeekRead, SeekWrite};
use paimon_ftindex_core::storage::{ArchiveFileEntry, IndexHeader, read_header, write_envelope};
use tantivy::Directory;
use tantivy::directory::RamDirectory;

use super::documents::Documents;
use crate::error::{Error, Result};
use crate::index::global::IndexFile;
use crate::io::{FileIo, OutputFile};

/// Apache's readers refuse any other text than that of the Tantivy that they were built with, though
/// only its second half tells the format.
const RELEASED_VERSION: &str = "tantivy v0.26.1, index_format v7";
const _: () = assert!(tantivy::INDEX_FORMAT_VERSION == 7);

/// Tantivy's list of its other files.
const LIST_OF_FILES: &str = ".managed.json";

struct Content(Bytes);

struct Output(OutputFile);

/// Returns the file's size.
pub(super) fn write(documents: &Documents, file: OutputFile) -> Result<u64> {
    let mut names = Vec::from_iter(documents.searcher.index().directory().list_managed_files());
    names.push(PathBuf::from(LIST_OF_FILES));
    names.sort();
    let (mut entries, mut parts) = (Vec::new(), Vec::new());
    let mut offset = 0;
    for name in names {
        let part = documents.files.open_read(&name).map_err(Error::internal)?.read_bytes()?;
        let length = part.len() as u64;
        entries.push(ArchiveFileEntry { name: name.to_string_lossy().into(), offset, length });
        parts.push(part);
        offset += length;
    }
    let metadata = FullTextIndexMetadata {
        config: documents.config.clone(),
        document_count: documents.searcher.num_docs(),
        tantivy_version: RELEASED_VERSION.into(),
    };
    let mut output = Output(file);
    write_envelope(&mut output, &IndexHeader { metadata, files: entries }, &[]).map_err(
        |error| match error {
            paimon_ftindex_core::FtIndexError::Io(error) => error.into(),
            other => Error::invalid_argument(other),
        },
    )?;
    parts.iter().try_for_each(|part| output.0.append(part))?;
    output.0.finish()
}

pub(super) fn read(io: &FileIo, file: &IndexFile) -> Result<Documents> {
    let input = io.open(&file.path, Some(file.size))?;
    let _memory = io.env().reserve((file.size as usize).saturating_mul(2))?;
    let content = Content(input.read(0..file.size)?);
    let (IndexHeader { metadata, files: entries }, start) =
        read_header(&content).map_err(Error::corrupt)?;
    let format = |version: &str| version.rsplit_once(", ").map(|(_, format)| format.to_owned());
    if format(&metadata.tantivy_version) != format(RELEASED_VERSION) {
        let version = &metadata.tantivy_version;
        return Err(Error::unsupported(format_args!("full-text indexes of {version}")));
    }
    let files = RamDirectory::create();
    for entry in &entries {
        let part = content.part(start.saturating_add(entry.offset), entry.length)?;
        files.atomic_write(Path::new(&entry.name), part)?;
    }
    let names = entries.iter().map(|entry| Path::new(&entry.name));
    let checked = Vec::from_iter(names.filter(|name| name.extension() != Some("json".as_ref())));
    let documents = Documents::open(metadata.config, files, &checked)?;
    let count = documents.searcher.num_docs();
    if count != metadata.document_count || count > file.row_ids.end - file.row_ids.start {
        return Err(Error::corrupt("it has another number of documents than it says"));
    }
    Ok(documents)
}

impl Content {
    fn part(&self, start: u64, length: u64) -> Result<&[u8]> {
        let part = self.0.get(start as usize..).and_then(|rest| rest.get(..length as usize));
        part.ok_or_else(|| Error::corrupt("it is cut short"))
    }
}

impl SeekRead for Content {
    fn pread(&self, requests: &mut [ReadRequest<'_>]) -> std::io::Result<()> {
        for ReadRequest { pos, buf } in requests {
            buf.copy_from_slice(self.part(*pos, buf.len() as u64)?);
        }
        Ok(())
    }
}

impl SeekWrite for Output {
    fn write_all(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        Ok(self.0.append(bytes)?)
    }
}
