//! Splits in Java's bytes.

use std::sync::Arc;

use super::{
    BranchSplit, DataSplit, DiffSplit, FileSet, FormatSplit, ListingSplit, Part, Ranking,
    RowSelection, Split,
};
use crate::error::{Error, ErrorCode, Result};
use crate::format::RowRanges;
use crate::meta::{DeletionFile, EncodedFile, JavaReader, JavaWriter};

const FRAME_MAGIC: i64 = i64::from_be_bytes(*b"SPLIT_V1");
const FRAME_VERSION: i32 = 1;
const DATA_MAGIC: i64 = -2_394_839_472_490_812_314;
const INDEXED_MAGIC: i64 = -938_472_394_838_495_695;
const DATA_KIND: i32 = 1;
const DIFF_KIND: i32 = 2;
const BRANCH_DATA_KIND: i32 = 6;
const BRANCH_KIND: i32 = 7;
const INDEXED_KIND: i32 = 3;
const INDEXED_VERSION: i32 = 1;
/// Java has no portable bytes for these, so their kinds are ours and lie far from its own.
const LISTING_KIND: i32 = 1001;
const FORMAT_KIND: i32 = 1002;
const MARKED_LISTING_KIND: i32 = 1003;
const PIECE_KIND: i32 = 1004;
/// An indexed split without scores, and then what Java has no room for.
const SEARCH_KIND: i32 = 1005;
const NEWEST_VERSION: i32 = 9;

/// The number of fields in a file's row, by the version of a data split.
fn file_fields(version: i32) -> Result<usize> {
    Ok(match version {
        1 => 15,
        2 => 16,
        3 | 4 => 17,
        5 | 6 => 18,
        7 => 19,
        8 => 20,
        9 => 21,
        _ => {
            return Err(Error::unsupported(format_args!(
                "split version {version}; versions 1 to {NEWEST_VERSION} are supported"
            )));
        }
    })
}

impl Split {
    /// A data split is a bare `DataSplit` of `version` 8 or 9 (0 for the newest), unless `framed`
    /// asks for `SplitSerializer`'s frame. One that selects rows is an `IndexedSplit`. Other splits
    /// are always framed.
    pub(crate) fn serialize(&self, version: i32, framed: bool) -> Result<Vec<u8>> {
        let version = match version {
            0 => NEWEST_VERSION,
            8 | 9 => version,
            _ => {
                return Err(Error::unsupported(format_args!(
                    "writing split version {version}; 8 and 9 are supported"
                )));
            }
        };
        let mut out = JavaWriter::default();
        let kind = match self {
            Self::Data(split) if split.part.is_some() => PIECE_KIND,
            Self::Data(split) if split.ranking().is_some_and(|it| it.of_one_query().is_none()) => {
                SEARCH_KIND
            }
            Self::Data(split) if split.selection.is_some() => INDEXED_KIND,
            Self::Data(_) => DATA_KIND,
            Self::Diff(_) => DIFF_KIND,
            Self::Listing(split) if split.digest.is_some() => MARKED_LISTING_KIND,
            Self::Listing(_) => LISTING_KIND,
            Self::Format(_) => FORMAT_KIND,
            Self::Branch(of) => match &of.split {
                Self::Data(split) if split.selection.is_none() && split.part.is_none() => {
                    BRANCH_DATA_KIND
                }
                _ => BRANCH_KIND,
            },
            Self::Realtime(_) => return Err(only_in_this_process()),
        };
        if framed || !matches!(kind, DATA_KIND | INDEXED_KIND | BRANCH_DATA_KIND) {
            out.long(FRAME_MAGIC);
            out.int(FRAME_VERSION);
            out.int(kind);
        }
        match self {
            Self::Data(split) => match &split.selection {
                Some(selection) => write_indexed(split, selection, version, &mut out)?,
                None => {
                    split.part.iter().for_each(|part| part.write(&mut out));
                    write_data(split, version, &mut out)?
                }
            },
            Self::Diff(split) => write_diff(split, version, &mut out)?,
            Self::Listing(split) => split.write(&mut out)?,
            Self::Format(split) => split.write(&mut out)?,
            Self::Branch(of) => {
                let inner = of.split.serialize(version, kind == BRANCH_KIND)?;
                let flag = [u8::from(of.is_fallback)];
                let parts =
                    if kind == BRANCH_KIND { [&flag, &inner[..]] } else { [&inner[..], &flag] };
                return Ok([&out.into_bytes(), parts[0], parts[1]].concat());
            }
            Self::Realtime(_) => return Err(only_in_this_process()),
        }
        Ok(out.into_bytes())
    }

    /// Takes a bare `DataSplit` of any version, or a `SplitSerializer` frame.
    pub(crate) fn deserialize(bytes: &[u8]) -> Result<Self> {
        let mut input = JavaReader::new(bytes);
        let split = read_with_branch(&mut input).and_then(|split| input.finish().map(|()| split));
        split.map_err(|error| match error.code() {
            ErrorCode::Corrupt => error.context("the serialized split is damaged"),
            _ => error,
        })
    }
}

fn only_in_this_process() -> Error {
    Error::unsupported("serializing a real-time split, whose rows are in this process's memory")
}

/// The flag of a fallback branch follows a data split, bare or framed, and precedes any other.
fn read_with_branch(input: &mut JavaReader<'_>) -> Result<Split> {
    let mut header = JavaReader::new(input.rest());
    let is_framed = header.long()? == FRAME_MAGIC;
    let kind = if is_framed && header.int()? == FRAME_VERSION { header.int()? } else { 0 };
    let (split, is_fallback) = match kind {
        BRANCH_DATA_KIND => {
            *input = header;
            (read_data(input.long()?, input)?, input.boolean()?)
        }
        BRANCH_KIND => {
            *input = header;
            let is_fallback = input.boolean()?;
            (read(input)?, is_fallback)
        }
        _ => match read(input)? {
            split if is_framed || input.rest().len() != 1 => return Ok(split),
            split => (split, input.boolean()?),
        },
    };
    Ok(Split::Branch(Arc::new(BranchSplit { split, is_fallback })))
}

fn read(input: &mut JavaReader<'_>) -> Result<Split> {
    let first = input.long()?;
    let kind = match first {
        FRAME_MAGIC => match input.int()? {
            FRAME_VERSION => input.int()?,
            other => return Err(Error::unsupported(format_args!("split frame version {other}"))),
        },
        INDEXED_MAGIC => return read_indexed(input),
        _ => return read_data(first, input),
    };
    let feature = match kind {
        DATA_KIND => return read_data(input.long()?, input),
        DIFF_KIND => return read_diff(input),
        PIECE_KIND => return read_piece(input),
        INDEXED_KIND if input.long()? == INDEXED_MAGIC => return read_indexed(input),
        SEARCH_KIND => return read_searching(input),
        INDEXED_KIND => return Err(Error::corrupt("an indexed split lacks its magic number")),
        LISTING_KIND | MARKED_LISTING_KIND => {
            return Ok(Split::Listing(ListingSplit::read(input, kind != LISTING_KIND)?.into()));
        }
        FORMAT_KIND => return Ok(Split::Format(FormatSplit::read(input)?.into())),
        4 => "the splits of chain tables",
        5 => "splits with query authorization",
        BRANCH_DATA_KIND | BRANCH_KIND => "fallback splits within fallback splits",
        _ => return Err(Error::unsupported(format_args!("split kind {kind}"))),
    };
    Err(Error::unsupported(feature))
}

/// Version 1 has no header, so its `first` number is the snapshot id.
fn read_data(first: i64, input: &mut JavaReader<'_>) -> Result<Split> {
    let version = if first == DATA_MAGIC { input.int()? } else { 1 };
    file_fields(version)?;
    let snapshot_id = if first == DATA_MAGIC { input.long()? } else { first };
    let (partition, bucket, bucket_path) = (input.row()?, input.int()?, input.utf()?);
    let total_buckets = if version >= 6 { input.optional(JavaReader::int)? } else { None };
    let (before, data) = (read_files(input, version)?, read_files(input, version)?);
    let (is_streaming, raw_convertible) = (input.boolean()?, input.boolean()?);
    if !before.files.is_empty() {
        // Until diffs had a class of their own, a data split carried them.
        let total_buckets = total_buckets.unwrap_or(-1);
        let after = data;
        let split = DiffSplit {
            snapshot_id,
            partition,
            bucket,
            total_buckets,
            before,
            after,
            is_streaming,
        };
        return Ok(Split::Diff(split.into()));
    }
    Ok(Split::Data(Arc::new(DataSplit {
        snapshot_id,
        partition,
        bucket,
        bucket_path,
        total_buckets,
        data: data.into(),
        selection: None,
        part: None,
        is_streaming,
        raw_convertible,
    })))
}

fn read_piece(input: &mut JavaReader<'_>) -> Result<Split> {
    let part = Part::read(input)?;
    let Split::Data(mut split) = read_data(input.long()?, input)? else {
        return Err(Error::corrupt("a piece of a split holds a diff"));
    };
    Arc::make_mut(&mut split).part = Some(part);
    Ok(Split::Data(split))
}

fn write_data(split: &DataSplit, version: i32, out: &mut JavaWriter) -> Result<()> {
    out.long(DATA_MAGIC);
    out.int(version);
    out.long(split.snapshot_id);
    out.row(&split.partition);
    out.int(split.bucket);
    out.utf(&split.bucket_path)?;
    out.boolean(split.total_buckets.is_some());
    split.total_buckets.into_iter().for_each(|total| out.int(total));
    write_files(&FileSet::default(), version, out)?;
    match split.data.as_encoded() {
        Some((files, deletions)) => {
            out.data_files(files.iter().map(EncodedFile::decode), file_fields(version)?)?;
            write_deletions(deletions, out)?;
        }
        None => write_files(&split.data, version, out)?,
    }
    out.boolean(split.is_streaming);
    out.boolean(split.raw_convertible);
    Ok(())
}

/// After the magic number. Java's ranges include their end.
fn read_indexed(input: &mut JavaReader<'_>) -> Result<Split> {
    match input.int()? {
        INDEXED_VERSION => {}
        other => return Err(Error::unsupported(format_args!("indexed split version {other}"))),
    }
    let Split::Data(mut split) = read_data(input.long()?, input)? else {
        return Err(Error::corrupt("an indexed split holds a diff"));
    };
    let ranges = input.list(|input| match (input.unsigned_long()?, input.unsigned_long()?) {
        (first, last) if first <= last => Ok(first..last + 1),
        _ => Err(Error::corrupt("a range of row ids ends before it starts")),
    })?;
    let scores = input.optional(|input| input.list(JavaReader::int))?;
    let ranking = scores.as_ref().and_then(|scores| Ranking::of_java(&ranges, scores));
    let stray_scores = scores.filter(|_| ranking.is_none());
    let row_ids = RowRanges::union_of(ranges);
    Arc::make_mut(&mut split).selection = Some(RowSelection { row_ids, ranking, stray_scores });
    Ok(Split::Data(split))
}

fn read_searching(input: &mut JavaReader<'_>) -> Result<Split> {
    if input.long()? == INDEXED_MAGIC
        && let Split::Data(mut split) = read_indexed(input)?
        && let Some(selection) = &mut Arc::make_mut(&mut split).selection
    {
        selection.ranking = Some(Ranking::read(input, &selection.row_ids)?);
        return Ok(Split::Data(split));
    }
    Err(Error::corrupt("a split of a search lacks its rows"))
}

fn write_indexed(
    split: &DataSplit,
    selection: &RowSelection,
    version: i32,
    out: &mut JavaWriter,
) -> Result<()> {
    out.long(INDEXED_MAGIC);
    out.int(INDEXED_VERSION);
    write_data(split, version, out)?;
    out.list(selection.row_ids.ranges(), |out, range| {
        out.long(range.start as i64);
        out.long((range.end - 1) as i64);
        Ok(())
    })?;
    let hits = selection.ranking.as_ref().and_then(Ranking::of_one_query);
    let scores = hits.map(|hits| hits.iter().map(|hit| hit.score.to_bits() as i32).collect());
    let scores =
        scores.or_else(|| selection.stray_scores.clone().filter(|_| selection.ranking.is_none()));
    out.boolean(scores.is_some());
    let Some(scores) = scores else {
        return selection.ranking.as_ref().map_or(Ok(()), |ranking| ranking.write(out));
    };
    out.list(&scores, |out, bits| {
        out.int(*bits);
        Ok(())
    })
}

/// A diff split's versions 1 and 2 hold files as data splits 8 and 9 do. Java 2.0 has the first
/// without its number.
const DIFF_VERSION_OFFSET: i32 = 7;

fn read_diff(input: &mut JavaReader<'_>) -> Result<Split> {
    let version = match JavaReader::new(input.rest()).int()? {
        // The upper half of a snapshot id.
        0 | -1 => 8,
        1 | 2 => input.int()? + DIFF_VERSION_OFFSET,
        own => return Err(Error::unsupported(format_args!("incremental split version {own}"))),
    };
    Ok(Split::Diff(Arc::new(DiffSplit {
        snapshot_id: input.long()?,
        partition: input.row()?,
        bucket: input.int()?,
        total_buckets: input.int()?,
        before: read_files(input, version)?,
        after: read_files(input, version)?,
        is_streaming: input.boolean()?,
    })))
}

fn write_diff(split: &DiffSplit, version: i32, out: &mut JavaWriter) -> Result<()> {
    if version > 8 {
        out.int(version - DIFF_VERSION_OFFSET);
    }
    out.long(split.snapshot_id);
    out.row(&split.partition);
    out.int(split.bucket);
    out.int(split.total_buckets);
    write_files(&split.before, version, out)?;
    write_files(&split.after, version, out)?;
    out.boolean(split.is_streaming);
    Ok(())
}

fn read_files(input: &mut JavaReader<'_>, version: i32) -> Result<FileSet> {
    let files = input.data_files(file_fields(version)?)?;
    let deletion_file = |input: &mut JavaReader<'_>| {
        let (path, offset, length) = (input.utf()?, input.unsigned_long()?, input.unsigned_long()?);
        let cardinality = if version >= 4 { input.long()?.try_into().ok() } else { None };
        Ok(DeletionFile { path, offset, length, cardinality })
    };
    let deletion_files =
        input.optional(|input| input.list(|input| input.optional(deletion_file)))?;
    if deletion_files.as_ref().is_some_and(|list| !list.is_empty() && list.len() != files.len()) {
        return Err(Error::corrupt("its deletion files do not match its data files"));
    }
    Ok(FileSet { files, deletion_files })
}

fn write_files(set: &FileSet, version: i32, out: &mut JavaWriter) -> Result<()> {
    out.data_files(set.files.iter().map(|file| &**file), file_fields(version)?)?;
    write_deletions(set.deletion_files.as_deref(), out)
}

fn write_deletions(
    deletion_files: Option<&[Option<DeletionFile>]>,
    out: &mut JavaWriter,
) -> Result<()> {
    out.boolean(deletion_files.is_some());
    let Some(deletion_files) = deletion_files else { return Ok(()) };
    out.list(deletion_files, |out, file| {
        out.boolean(file.is_some());
        if let Some(file) = file {
            out.utf(&file.path)?;
            out.long(file.offset as i64);
            out.long(file.length as i64);
            out.long(file.cardinality.map_or(-1, |count| count as i64));
        }
        Ok(())
    })
}
