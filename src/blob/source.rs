//! Following descriptors to their files.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Mutex;

use bytes::Bytes;

use super::Descriptor;
use super::checksum::{PayloadSum, Records, may_have_records, trailer_after};
use super::record::record_of_only;
use crate::error::{Error, ErrorCode, Result};
use crate::io::{FileIo, InputFile, path, try_zeroed};
use crate::options::BlobOptions;
use crate::runtime::Reservation;

/// A few more may be open for a moment.
pub(super) const MAX_OPEN_FILES: usize = 16;
const DEFAULT_CHUNK_BYTES: u64 = 256 << 10;
/// Each chunk of a copy is a request, so a smaller `blob.copy-buffer-size` would only slow it.
const REMOTE_CHUNK_BYTES: u64 = 8 << 20;
/// Payloads of a blob file lie no further apart than this, unless a record holds several.
const NEIGHBOUR_GAP_BYTES: u64 = 4 << 10;

/// A descriptor may name any file, and only Paimon's own never change.
fn open_named(io: &FileIo, uri: &str) -> Result<InputFile> {
    if may_have_records(uri) { io.open(uri, None) } else { io.uncached().open(uri, None) }
}

/// One payload, to be read in parts.
pub(crate) struct BlobRange {
    file: InputFile,
    pub(super) range: Range<u64>,
    /// How much of it has been read from its start on, and the sum of that.
    read_in_order: Mutex<(u64, PayloadSum)>,
}

impl BlobRange {
    pub(crate) fn open(io: &FileIo, descriptor: Descriptor<'_>) -> Result<Self> {
        Self::within(open_named(io, descriptor.uri)?, descriptor)
    }

    /// CORRUPT if the file is too short.
    pub(super) fn within(file: InputFile, descriptor: Descriptor<'_>) -> Result<Self> {
        let Descriptor { uri, offset, length } = descriptor;
        let size = i64::try_from(file.size()).unwrap_or(i64::MAX);
        let end = if length == -1 { size } else { offset.saturating_add(length) };
        if offset < 0 || end < offset || end > size {
            return Err(Error::corrupt(format_args!(
                "{} has {size} bytes, but a descriptor asks for {length} at offset {offset}",
                path::printable(uri)
            )));
        }
        Ok(Self {
            file,
            range: offset as u64..end as u64,
            read_in_order: Mutex::new((0, PayloadSum::new())),
        })
    }

    pub(crate) fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Returns how much it read, which is less than the buffer holds only at the payload's end.
    /// The read that completes a pass from its start to its end verifies it, if it has its own record.
    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let count = self.read_unverified(offset, buffer)?;
        // Never waits: in a forked child, the lock's holder may not exist.
        if count > 0
            && may_have_records(self.file.path())
            && let Ok(mut read) = self.read_in_order.try_lock()
        {
            if offset == 0 {
                *read = (0, PayloadSum::new());
            }
            if read.0 == offset {
                let (end, mut sum) = (offset + count as u64, read.1.clone());
                sum.add(&buffer[..count]);
                if end == self.size() {
                    self.verify_if_alone(sum.clone())?;
                }
                *read = (end, sum);
            }
        }
        Ok(count)
    }

    /// A shared record may be far larger than the payload.
    fn verify_if_alone(&self, sum: PayloadSum) -> Result<()> {
        if sum.fills_intact_record(&self.file.read(trailer_after(&self.file, &self.range))?) {
            return Ok(());
        }
        let mut records = Records::open(&self.file)?;
        match records.around(&self.range) == Some(record_of_only(&self.range)) {
            true => records.verify(&self.range),
            false => Ok(()),
        }
    }

    fn read_unverified(&self, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let count = self.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        if count > 0 {
            self.file.read_at(self.range.start + offset, &mut buffer[..count])?;
        }
        Ok(count)
    }
}

/// Keeps a few files open, since neighbouring values mostly share theirs.
pub(super) struct OpenFiles {
    pub(super) io: FileIo,
    files: HashMap<String, InputFile>,
    /// Of the files whose index was needed.
    records: HashMap<String, Records>,
}

impl OpenFiles {
    pub(super) fn new(io: &FileIo) -> Self {
        Self { io: io.clone(), files: HashMap::new(), records: HashMap::new() }
    }

    pub(super) fn records_of(&mut self, file: &InputFile) -> Result<&mut Records> {
        if self.records.len() > MAX_OPEN_FILES {
            self.records.clear();
        }
        Ok(match self.records.entry(file.path().to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Records::open(file)?),
        })
    }

    /// Those that are not open yet are opened side by side.
    pub(super) fn open_all(&mut self, uris: &[&str]) -> Result<Vec<InputFile>> {
        let missing: Vec<_> = uris.iter().filter(|uri| !self.files.contains_key(**uri)).collect();
        if self.files.len() + missing.len() > MAX_OPEN_FILES {
            self.files.retain(|uri, _| uris.contains(&uri.as_str()));
        }
        let open = |uri: &&str| Ok((uri.to_string(), open_named(&self.io, uri)?));
        let opened = self.io.env().map_io(missing, open)?;
        self.files.extend(opened);
        Ok(uris.iter().map(|uri| self.files[*uri].clone()).collect())
    }

    pub(super) fn locate(&mut self, descriptor: Descriptor<'_>) -> Result<BlobRange> {
        let file = match self.files.get(descriptor.uri) {
            Some(file) => file.clone(),
            None => self.open_all(&[descriptor.uri])?.remove(0),
        };
        BlobRange::within(file, descriptor)
    }
}

/// Turns the values that a writer is given into payloads.
pub(crate) struct PayloadSource {
    files: OpenFiles,
    /// Otherwise every value is a payload, so that no user's bytes can make us open a file.
    follows_descriptors: bool,
    chunk_bytes: u64,
    window: Option<Window>,
}

/// What was last fetched from remote storage. It saves a request for each of many small payloads.
struct Window {
    path: String,
    start: u64,
    bytes: Bytes,
    _memory: Reservation,
}

impl PayloadSource {
    pub(crate) fn new(io: &FileIo, options: &BlobOptions) -> Self {
        Self {
            // It must see that a file is gone before a descriptor of it is stored.
            files: OpenFiles::new(&io.uncached()),
            follows_descriptors: options.as_descriptor,
            chunk_bytes: options.copy_buffer_size.unwrap_or(DEFAULT_CHUNK_BYTES),
            window: None,
        }
    }

    /// Fails if a value names a payload that is not there. Reads none.
    pub(crate) fn check<'a>(&mut self, values: impl Iterator<Item = &'a [u8]>) -> Result<()> {
        let given = values.filter(|value| self.follows(value)).map(Descriptor::parse);
        let mut given = given.collect::<Result<Vec<_>>>().map_err(blame_caller)?;
        given.sort_unstable_by_key(|blob| blob.uri);
        let by_file: Vec<_> = given.chunk_by(|a, b| a.uri == b.uri).collect();
        for group in by_file.chunks(MAX_OPEN_FILES) {
            let uris: Vec<&str> = group.iter().map(|of_file| of_file[0].uri).collect();
            self.files.open_all(&uris)?;
            for blob in group.iter().copied().flatten() {
                self.files.locate(*blob).map_err(blame_caller)?;
            }
        }
        Ok(())
    }

    /// Files that are written next may have the names of those that were read so far.
    pub(crate) fn close_files(&mut self) {
        self.files.files.clear();
        self.files.records.clear();
        self.window = None;
    }

    pub(super) fn for_each_chunk(
        &mut self,
        value: &[u8],
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if !self.follows(value) {
            return take(value);
        }
        let blob = self.files.locate(Descriptor::parse(value)?)?;
        if !may_have_records(blob.file.path()) {
            return self.read_chunks(&blob, take);
        }
        // A copy gets a new checksum, which must not vouch for damage.
        let mut sum = PayloadSum::new();
        self.read_chunks(&blob, |chunk| {
            sum.add(chunk);
            take(chunk)
        })?;
        let (file, trailer) = (&blob.file, trailer_after(&blob.file, &blob.range));
        let trailer = if file.is_remote() {
            self.through_window(file, trailer)?
        } else {
            file.read(trailer)?
        };
        match sum.fills_intact_record(&trailer) {
            true => Ok(()),
            false => self.files.records_of(file)?.verify(&blob.range),
        }
    }

    fn read_chunks(
        &mut self,
        blob: &BlobRange,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        if blob.file.is_remote() && blob.size() <= REMOTE_CHUNK_BYTES {
            return take(&self.through_window(&blob.file, blob.range.clone())?);
        }
        let least = if blob.file.is_remote() { REMOTE_CHUNK_BYTES } else { 1 };
        let chunk_bytes = self.chunk_bytes.max(least).min(blob.size()).max(1);
        let _memory = self.files.io.env().reserve(chunk_bytes as usize)?;
        let mut chunk = try_zeroed(chunk_bytes)?;
        for offset in (0..blob.size()).step_by(chunk.len()) {
            let count = blob.read_unverified(offset, &mut chunk)?;
            take(&chunk[..count])?;
        }
        Ok(())
    }

    fn follows(&self, value: &[u8]) -> bool {
        self.follows_descriptors && Descriptor::is_announced_by(value)
    }

    /// The window doubles for as long as each payload follows the one before.
    fn through_window(&mut self, file: &InputFile, range: Range<u64>) -> Result<Bytes> {
        let (size, mut ahead) = ((range.end - range.start) as usize, 0);
        if let Some(window) = self.window.as_ref().filter(|window| window.path == file.path()) {
            let end = window.start + window.bytes.len() as u64;
            if window.start <= range.start && range.end <= end {
                let from = (range.start - window.start) as usize;
                return Ok(window.bytes.slice(from..from + size));
            }
            if (window.start..=end + NEIGHBOUR_GAP_BYTES).contains(&range.start) {
                ahead = (2 * window.bytes.len() as u64).min(REMOTE_CHUNK_BYTES);
            }
        }
        self.window = None;
        let least = trailer_after(file, &range).end;
        let (start, end) = (range.start, (range.start + ahead).clamp(least, file.size()));
        let _memory = file.env().reserve((end - start) as usize)?;
        let bytes = file.read(start..end)?;
        self.window =
            Some(Window { path: file.path().into(), start, bytes: bytes.clone(), _memory });
        Ok(bytes.slice(..size))
    }
}

/// For a descriptor that is an argument, and not something that the table stores.
pub(crate) fn blame_caller(error: Error) -> Error {
    match error.code() {
        ErrorCode::Corrupt => error.with_code(ErrorCode::InvalidArgument),
        _ => error,
    }
}
