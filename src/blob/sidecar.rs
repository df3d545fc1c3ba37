//! The `.blobref` file beside a data file, which lists the packs that its rows point to.

use std::collections::HashSet;

use super::{BlobColumn, Descriptor, PACK_SUFFIX};
use crate::error::{Error, Result};
use crate::io::path;
use crate::meta::{JavaReader, JavaWriter};

pub(crate) const SIDECAR_SUFFIX: &str = ".blobref";
const MAGIC: &[u8] = b"PBLR";
const VERSION: u8 = 1;

/// Directories and names of packs.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct PackReferences(pub(crate) HashSet<(String, String)>);

impl PackReferences {
    /// Values that point to no pack are ignored.
    pub(crate) fn add_rows(&mut self, column: &BlobColumn, rows: impl Iterator<Item = usize>) {
        let values = rows.flat_map(|row| column.values_of(row));
        let descriptors = values.filter_map(|(_, value)| Descriptor::parse(value).ok());
        let mut uris = ahash::AHashSet::new();
        for Descriptor { uri, .. } in descriptors {
            if uri.ends_with(PACK_SUFFIX) && uris.insert(uri) {
                self.0.insert((path::parent(uri).to_owned(), path::file_name(uri).to_owned()));
            }
        }
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let units = |text: &str| text.encode_utf16().collect::<Vec<_>>();
        let mut packs: Vec<_> = self.0.iter().collect();
        packs.sort_by_cached_key(|(directory, name)| (units(directory), units(name)));
        let mut list = JavaWriter::default();
        list.int(packs.len() as i32);
        for (directory, name) in packs {
            list.utf(directory)?;
            list.utf(name)?;
        }
        let body = [&[VERSION][..], &list.into_bytes()].concat();
        Ok([MAGIC, &body, &crc32fast::hash(&body).to_be_bytes()].concat())
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let (body, checksum) = (bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_last_chunk))
            .ok_or_else(|| Error::corrupt("it is no list of BLOB packs"))?;
        if crc32fast::hash(body) != u32::from_be_bytes(*checksum) {
            return Err(Error::corrupt("the list of BLOB packs fails its checksum"));
        }
        let [VERSION, list @ ..] = body else {
            return Err(Error::corrupt("the list of BLOB packs has an unknown version"));
        };
        let mut input = JavaReader::new(list);
        let packs = input.list(|input| {
            let (directory, name) = (input.utf()?, input.utf()?);
            if directory.is_empty() || matches!(&*name, "" | "." | "..") || name.contains('/') {
                return Err(Error::corrupt(format_args!("'{name}' in '{directory}' is no pack")));
            }
            Ok((directory, name))
        })?;
        input.finish()?;
        Ok(Self(packs.into_iter().collect()))
    }
}
