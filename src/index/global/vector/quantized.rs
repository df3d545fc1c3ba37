//! Searches the files that hold only codes of the vectors. The crate proposes rows, and their stored
//! vectors decide.

use std::sync::{Arc, Mutex};

use paimon_vindex_core::index::{VectorIndexReader, VectorIndexReaderOptions, VectorSearchParams};
use paimon_vindex_core::io::{ReadRequest, SeekRead, SeekReadCapabilities};
use roaring::{RoaringBitmap, RoaringTreemap};

use super::blocks::Blocks;
use super::exact::Stored;
use super::job::Job;
use super::threads::with_rayon;
use crate::error::{Error, Result};
use crate::index::global::search::{Best, reading};
use crate::io::{FileIo, InputFile};
use crate::runtime::{Slot, lock};

/// Rows that are proposed for each result at first, and the step by which that grows.
const WIDENING: usize = 4;
const LEAST_PROPOSALS: usize = 32;
const MOST_WIDENINGS: u32 = 3;
/// Of one file, for as many threads.
const KEPT_READERS: usize = 8;
const MOST_GRAPH_CACHE_BYTES: usize = 32 << 20;
/// The crate reads lists in batches of at most this.
const MOST_BATCH_BYTES: u64 = 64 << 20;

/// Those that are not in use. Each serves one thread at a time.
#[derive(Default)]
pub(super) struct Readers([Arc<Slot<Mutex<Option<Reader>>>>; KEPT_READERS]);

struct Reader {
    native: VectorIndexReader<Source>,
    access: Arc<Mutex<Option<Access>>>,
    memory_size: usize,
}

/// The file system and scope of the search that has the reader.
struct Access {
    io: FileIo,
    file: Option<InputFile>,
}

struct Source {
    path: String,
    size: u64,
    is_remote: bool,
    blocks: Arc<Blocks>,
    access: Arc<Mutex<Option<Access>>>,
}

impl Readers {
    pub(super) fn best(&self, job: &Job<'_>) -> Result<Vec<Best>> {
        let (piece, env) = (job.piece, job.piece.env());
        let stored = Stored::new(piece, job.query)?;
        let mut filter = Vec::new();
        if piece.candidates.len() < piece.rows() {
            RoaringTreemap::from_bitmaps([(0, piece.candidates.clone())])
                .serialize_into(&mut filter)?;
        }
        let _lists = env.reserve((job.file.size / 8).min(MOST_BATCH_BYTES) as usize)?;
        with_rayon(env, 1, || {
            let idle = self.0.iter().find_map(|slot| lock(&*slot.get()?).take());
            let mut reader = idle.map_or_else(|| reading(job.file, || Reader::open(job)), Ok)?;
            *lock(&reader.access) = Some(Access { io: piece.io.clone(), file: None });
            let vectors = job.vectors.chunks_exact(job.query.dimension);
            let best = vectors.map(|vector| reader.nearest(job, vector, &filter, &stored));
            let best = best.collect::<Result<_>>()?;
            *lock(&reader.access) = None;
            self.keep(job, reader);
            Ok(best)
        })
    }

    fn keep(&self, job: &Job<'_>, reader: Reader) {
        for slot in &self.0 {
            let fill = || {
                job.piece.env().lookup_cache().memory().fill(
                    slot,
                    Mutex::new(None),
                    reader.memory_size,
                )
            };
            let place = slot.get().unwrap_or_else(fill);
            let mut place = lock(&place);
            if place.is_none() {
                *place = Some(reader);
                return;
            }
        }
    }
}

impl Reader {
    fn open(job: &Job<'_>) -> Result<Self> {
        let (layout, env) = (job.layout, job.piece.env());
        let resident = 2 * layout.resident_bytes;
        let _memory = env.reserve(resident)?;
        // Lists come from our cache of blocks. A graph's pages are checked as they are read, so the
        // crate had better keep those.
        let budget = match layout.lists.is_empty() {
            true => 2 * resident + (job.file.size as usize).min(MOST_GRAPH_CACHE_BYTES),
            false => 0,
        };
        let access = Arc::new(Mutex::new(Some(Access { io: job.piece.io.clone(), file: None })));
        let source = Source {
            path: job.file.path.clone(),
            size: job.file.size,
            is_remote: env.is_remote(),
            blocks: job.blocks.clone(),
            access: access.clone(),
        };
        let native =
            VectorIndexReader::open_with_options(source, VectorIndexReaderOptions::new(budget));
        Ok(Self { native: native.map_err(damage)?, access, memory_size: resident.max(budget) })
    }

    /// Unless told how many rows to refine, it asks for more while a result was proposed late, since
    /// the codes then rank too coarsely to trust that no better row comes later still.
    fn nearest(
        &mut self,
        job: &Job<'_>,
        vector: &[f32],
        filter: &[u8],
        stored: &Stored<'_>,
    ) -> Result<Best> {
        let (piece, factor) = (job.piece, job.query.effort.refine_factor);
        let mut wanted = match factor {
            Some(factor) => job.limit.saturating_mul(factor),
            None => job.limit.saturating_mul(WIDENING).max(LEAST_PROPOSALS),
        };
        let mut best = [Best::new(job.limit)];
        let mut ranked = RoaringBitmap::new();
        let mut is_settled = false;
        for _ in 0..=MOST_WIDENINGS {
            piece.env().check()?;
            if wanted as u64 >= piece.candidates.len() {
                break;
            }
            let proposed = reading(job.file, || self.propose(job, vector, wanted, filter))?;
            let new = RoaringBitmap::from_iter(&proposed) - &ranked;
            stored.rank(&new, vector, &mut best)?;
            ranked |= new;
            let early = RoaringBitmap::from_iter(proposed.iter().take(wanted / 2));
            let was_early = |row_id: u64| early.contains((row_id - piece.row_ids.start) as u32);
            is_settled = factor.is_some() || best[0].is_full() && best[0].row_ids().all(was_early);
            if is_settled {
                break;
            }
            wanted = wanted.saturating_mul(WIDENING);
        }
        // With few candidates, or a graph that leads to too few of them, all are compared.
        let is_short = !best[0].is_full() && job.query.effort.probes.is_none();
        if is_short || !is_settled && wanted as u64 >= piece.candidates.len() {
            stored.rank(&(&piece.candidates - ranked), vector, &mut best)?;
        }
        let [best] = best;
        Ok(best)
    }

    /// Candidates, the nearest by its code first.
    fn propose(
        &mut self,
        job: &Job<'_>,
        vector: &[f32],
        count: usize,
        filter: &[u8],
    ) -> Result<Vec<u32>> {
        let (effort, layout) = (job.query.effort, job.layout);
        let params = match (layout.lists.is_empty(), effort.probes, effort.graph_width) {
            (false, Some(probes), _) => VectorSearchParams::new(count, probes),
            (true, _, Some(width)) => {
                VectorSearchParams::with_l_search(count, width.min(layout.vectors as usize))
            }
            _ => VectorSearchParams::automatic(count),
        };
        let found = match filter {
            [] => self.native.search(vector, params),
            _ => self.native.search_with_roaring_filter(vector, params, filter),
        };
        let (ids, _) = found.map_err(damage)?;
        let position = |id: i64| {
            let position = u32::try_from(id).ok().filter(|at| job.piece.candidates.contains(*at));
            position.ok_or_else(|| Error::corrupt("it has a row outside its range"))
        };
        // Short results are padded.
        ids.into_iter().filter(|id| *id != -1).map(position).collect()
    }
}

impl SeekRead for Source {
    fn pread(&mut self, requests: &mut [ReadRequest<'_>]) -> std::io::Result<()> {
        let mut access = lock(&self.access);
        let Access { io, file } =
            access.as_mut().ok_or_else(|| Error::internal("an idle reader read"))?;
        io.env().check()?;
        let open = || match file {
            Some(file) => Ok(InputFile::clone(file)),
            None => Ok(file.insert(io.open(&self.path, Some(self.size))?).clone()),
        };
        Ok(self.blocks.fill(io.env(), open, requests)?)
    }

    /// Left to itself, the crate would choose how to walk a graph by timing the first read.
    fn read_capabilities(&self) -> SeekReadCapabilities {
        let latency = if self.is_remote { 20_000_000 } else { 1_000 };
        SeekReadCapabilities { estimated_random_read_latency_nanos: latency, ..Default::default() }
    }
}

/// The crate reports damage under several kinds of error. Ours pass through it.
fn damage(error: std::io::Error) -> Error {
    error.downcast::<Error>().unwrap_or_else(Error::corrupt)
}
