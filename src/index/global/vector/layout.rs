//! Where the parts of a vector index lie. The crate allocates by the counts in a file before it
//! compares them with the file's size, so they are checked here first.

use std::ops::Range;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::index::global::IndexFile;
use crate::options::DistanceMetric;

const HEADER_BYTES: u64 = 64;
const GRAPH_HEADER_BYTES: u64 = 256;
const FLOAT: u128 = 4;
const LIST_ENTRY_BYTES: usize = 16;
/// Before a list's ids: the first of them, and their length.
pub(super) const LIST_HEAD_BYTES: u64 = 12;

/// Every count is one that the file has room for.
pub(super) struct Layout {
    pub(super) dimension: usize,
    pub(super) metric: DistanceMetric,
    pub(super) vectors: u64,
    /// None in a graph.
    pub(super) lists: Vec<List>,
    /// Set if the lists hold the vectors themselves.
    pub(super) flat_centroids: Option<Range<u64>>,
    /// What a reader holds before it searches.
    pub(super) resident_bytes: usize,
}

pub(super) struct List {
    pub(super) bytes: Range<u64>,
    pub(super) vectors: usize,
    pub(super) id_bytes: usize,
}

/// What differs between the four kinds of inverted file.
struct Inverted {
    lists: u32,
    metric: u32,
    vectors: u64,
    /// Between the header and the table of lists.
    floats: u128,
    /// At least, for each vector.
    code_bytes: u128,
}

impl Layout {
    pub(super) fn read(
        file: &IndexFile,
        read: impl Fn(Range<u64>) -> Result<Bytes>,
    ) -> Result<Self> {
        let header = read(0..file.size.clamp(HEADER_BYTES, GRAPH_HEADER_BYTES))?;
        let int = |at| int_at(&header, at);
        let long = |at| long_at(&header, at);
        let wide = |at| u128::from(int(at));
        let (magic, d) = (int(0).to_be_bytes(), wide(8));
        let inverted = match &magic {
            b"IVFL" | b"IVSQ" | b"IVPQ" | b"IVRQ" | b"NNAD" if int(4) != 1 => {
                return Err(Error::unsupported(format_args!(
                    "version {} of vector indexes",
                    int(4)
                )));
            }
            b"IVFL" if int(28) != 1 => return Err(Error::corrupt("its flags are unknown")),
            b"IVFL" => Inverted {
                lists: int(12),
                metric: int(16),
                vectors: long(20),
                floats: wide(12) * d,
                code_bytes: d * FLOAT,
            },
            b"IVSQ" => Inverted {
                lists: int(12),
                metric: int(16),
                vectors: long(20),
                floats: (2 + 3 * wide(12)) * d,
                code_bytes: d,
            },
            b"IVPQ" => Inverted {
                lists: int(12),
                metric: int(28),
                vectors: long(32),
                floats: (wide(40) % 2 * d + wide(12)) * d + wide(16) * wide(20) * wide(24),
                code_bytes: wide(16) / 2,
            },
            b"IVRQ" => Inverted {
                lists: int(16),
                metric: int(20),
                vectors: long(32),
                floats: wide(16) * d,
                code_bytes: wide(28) * wide(52),
            },
            b"NNAD" => return Self::of_graph(file, &header),
            _ => return Err(Error::corrupt("it is no vector index")),
        };
        let table_start = u128::from(HEADER_BYTES) + inverted.floats * FLOAT;
        let table_end = table_start + u128::from(inverted.lists) * LIST_ENTRY_BYTES as u128;
        if d == 0 || inverted.lists == 0 || table_end > file.size.into() {
            return Err(Error::corrupt("its header does not fit its size"));
        }
        let table = read(table_start as u64..table_end as u64)?;
        let list = |entry| List::read(entry, inverted.code_bytes, table_end as u64..file.size);
        let lists = table.chunks_exact(LIST_ENTRY_BYTES).map(list).collect::<Result<Vec<_>>>()?;
        let sum = |of: fn(&List) -> u64| lists.iter().map(of).fold(0, u64::saturating_add);
        if sum(|list| list.vectors as u64) != inverted.vectors
            || sum(|list| list.bytes.end - list.bytes.start) > file.size
        {
            return Err(Error::corrupt("its lists do not add up"));
        }
        Ok(Self {
            dimension: d as usize,
            metric: metric_numbered(inverted.metric)?,
            vectors: inverted.vectors,
            resident_bytes: table_end as usize + lists.len() * 96,
            lists,
            flat_centroids: (magic == *b"IVFL").then_some(HEADER_BYTES..table_start as u64),
        })
    }

    /// The crate checks a graph's sections against the length that its header states.
    fn of_graph(file: &IndexFile, header: &[u8]) -> Result<Self> {
        let (vectors, edges_start) = (long_at(header, 24), long_at(header, 176));
        if long_at(header, 88) != file.size || vectors.max(edges_start) > file.size {
            return Err(Error::corrupt("its header does not fit its size"));
        }
        Ok(Self {
            dimension: int_at(header, 16) as usize,
            metric: metric_numbered(int_at(header, 20))?,
            vectors,
            lists: Vec::new(),
            flat_centroids: None,
            resident_bytes: edges_start as usize,
        })
    }
}

impl List {
    fn read(entry: &[u8], code_bytes: u128, room: Range<u64>) -> Result<Self> {
        let (start, vectors, id_bytes) = (long_at(entry, 0), int_at(entry, 8), int_at(entry, 12));
        if vectors == 0 {
            return Ok(Self { bytes: 0..0, vectors: 0, id_bytes: 0 });
        }
        let length =
            u128::from(LIST_HEAD_BYTES + u64::from(id_bytes)) + u128::from(vectors) * code_bytes;
        let end = u128::from(start) + length;
        if start < room.start || end > room.end.into() || id_bytes < vectors {
            return Err(Error::corrupt("a list lies outside the file"));
        }
        Ok(Self {
            bytes: start..end as u64,
            vectors: vectors as usize,
            id_bytes: id_bytes as usize,
        })
    }
}

fn metric_numbered(number: u32) -> Result<DistanceMetric> {
    let metrics = [DistanceMetric::L2, DistanceMetric::InnerProduct, DistanceMetric::Cosine];
    metrics.get(number as usize).copied().ok_or_else(|| Error::corrupt("its metric is unknown"))
}

/// 0 past the end.
fn int_at(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |int| u32::from_le_bytes(*int))
}

pub(super) fn long_at(bytes: &[u8], at: usize) -> u64 {
    u64::from(int_at(bytes, at)) | u64::from(int_at(bytes, at + 4)) << 32
}
