//! Reads payloads in few requests, each with the rest of its record, and verifies those records.

use std::ops::Range;

use crc32fast::Hasher;

use super::checksum::{check_record, may_have_records};
use super::record::record_of_only;
use super::source::{MAX_OPEN_FILES, OpenFiles};
use super::{BlobRange, Descriptor, PACK_SUFFIX};
use crate::error::{Error, Result, ResultExt};
use crate::io::{InputFile, path, try_zeroed};

/// Reading through a gap of this size costs less than another request.
const LOCAL_GAP_BYTES: u64 = 4 << 10;
const REMOTE_GAP_BYTES: u64 = 256 << 10;
const REQUEST_BYTES: u64 = 4 << 20;

/// What surrounds the payloads of a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Framing {
    /// They lie in the user's files.
    Bare,
    RecordEach,
    /// Except in packs.
    RecordPerRow,
}

/// Bytes of a file. The pieces of a record follow each other without a gap.
struct Piece<'a> {
    range: Range<u64>,
    /// Only a payload has one from the start.
    target: Option<&'a mut [u8]>,
    ends_record: bool,
}

/// Ascending places in one file that are read at once.
struct Request<'a, 'b> {
    file: &'a InputFile,
    targets: Vec<(u64, &'b mut [u8])>,
}

impl Request<'_, '_> {
    fn can_add(&self, offset: u64, length: usize) -> bool {
        let gap = if self.file.is_remote() { REMOTE_GAP_BYTES } else { LOCAL_GAP_BYTES };
        let (Some((start, _)), Some((last, target))) = (self.targets.first(), self.targets.last())
        else {
            return true;
        };
        let end = last + target.len() as u64;
        // The frame of a very large payload stays apart, so that the payload needs no staging.
        (end..=end + gap).contains(&offset) && offset - start + length as u64 <= REQUEST_BYTES
    }
}

pub(super) fn fill(
    files: &mut OpenFiles,
    mut wanted: Vec<(Descriptor<'_>, &mut [u8])>,
    framing: Framing,
) -> Result<()> {
    wanted.sort_unstable_by_key(|(blob, _)| (blob.uri, blob.offset));
    let mut by_file: Vec<_> = wanted.chunk_by_mut(|a, b| a.0.uri == b.0.uri).collect();
    for group in by_file.chunks_mut(MAX_OPEN_FILES) {
        let uris: Vec<&str> = group.iter().map(|of_file| of_file[0].0.uri).collect();
        let (opened, mut pieces) = (files.open_all(&uris)?, Vec::new());
        for (file, of_file) in opened.iter().zip(group) {
            pieces.push(
                pieces_of(files, file, of_file, framing)
                    .context(|| path::printable(file.path()))?,
            );
        }
        let frames = pieces.iter().flatten().filter(|piece| piece.target.is_none());
        let size: u64 = frames.map(|frame| frame.range.end - frame.range.start).sum();
        let _memory = files.io.env().reserve(size as usize)?;
        let mut frames = try_zeroed(size)?;
        let mut unassigned = &mut frames[..];
        for frame in pieces.iter_mut().flatten().filter(|piece| piece.target.is_none()) {
            frame.target =
                unassigned.split_off_mut(..(frame.range.end - frame.range.start) as usize);
        }
        read(files, &opened, &mut pieces)?;
        opened.iter().zip(&pieces).try_for_each(|(file, pieces)| verify(file, pieces))?;
    }
    Ok(())
}

/// `wanted` is in the order of the file.
fn pieces_of<'a>(
    files: &mut OpenFiles,
    file: &InputFile,
    wanted: &'a mut [(Descriptor<'_>, &mut [u8])],
    framing: Framing,
) -> Result<Vec<Piece<'a>>> {
    let frame = |range, ends_record| Piece { range, target: None, ends_record };
    // What is left of the present record.
    let (mut pieces, mut rest) = (Vec::new(), None::<Range<u64>>);
    for (blob, target) in wanted {
        let range = BlobRange::within(file.clone(), *blob)?.range;
        if framing != Framing::Bare && may_have_records(file.path()) {
            let same =
                rest.clone().filter(|rest| rest.start <= range.start && range.end < rest.end);
            let record = match same {
                Some(record) => record,
                None => {
                    pieces.extend(rest.map(|rest| frame(rest, true)));
                    record_of(files, file, &range, framing)?
                }
            };
            pieces.push(frame(record.start..range.start, false));
            rest = Some(range.end..record.end);
        }
        pieces.push(Piece { range, target: Some(&mut **target), ends_record: false });
    }
    pieces.extend(rest.map(|rest| frame(rest, true)));
    pieces.retain(|piece| !piece.range.is_empty());
    Ok(pieces)
}

fn record_of(
    files: &mut OpenFiles,
    file: &InputFile,
    payload: &Range<u64>,
    framing: Framing,
) -> Result<Range<u64>> {
    let record = match framing == Framing::RecordEach || file.path().ends_with(PACK_SUFFIX) {
        true => Some(record_of_only(payload)).filter(|record| record.end <= file.size()),
        false => files.records_of(file)?.around(payload),
    };
    record.ok_or_else(|| Error::corrupt(format_args!("no record holds the bytes {payload:?}")))
}

fn read(files: &OpenFiles, opened: &[InputFile], pieces: &mut [Vec<Piece<'_>>]) -> Result<()> {
    let mut requests: Vec<Request<'_, '_>> = Vec::new();
    for (file, of_file) in opened.iter().zip(pieces) {
        let first = requests.len();
        for Piece { range, target, .. } in of_file {
            let (offset, Some(target)) = (range.start, target.as_deref_mut()) else { continue };
            match requests[first..].last_mut() {
                Some(last) if last.can_add(offset, target.len()) => {
                    last.targets.push((offset, target))
                }
                _ => requests.push(Request { file, targets: vec![(offset, target)] }),
            }
        }
    }
    let read = |mut request: Request<'_, '_>| request.file.read_scattered(&mut request.targets);
    if opened.iter().any(InputFile::is_remote) {
        files.io.env().map_io(requests, read).map(drop)
    } else {
        requests.into_iter().try_for_each(read)
    }
}

fn verify(file: &InputFile, pieces: &[Piece<'_>]) -> Result<()> {
    for record in pieces.split_inclusive(|piece| piece.ends_record) {
        if let [.., Piece { ends_record: true, range, .. }] = record {
            let mut whole = Hasher::new();
            record
                .iter()
                .filter_map(|piece| piece.target.as_deref())
                .for_each(|bytes| whole.update(bytes));
            check_record(file, range.end, whole)?;
        }
    }
    Ok(())
}
