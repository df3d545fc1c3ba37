//! Searches `ivf-flat` files. The crate's reader serves one thread and reads its lists anew for each
//! query, so here they are decoded once and shared.

use std::sync::Arc;

use paimon_vindex_core::autotune::infer_ivf_nprobe;

use super::coarse::Coarse;
use super::distance::{distance, offer};
use super::job::Job;
use super::layout::{LIST_HEAD_BYTES, Layout, long_at};
use crate::error::{Error, Result};
use crate::index::global::search::{Best, kept_in, reading};
use crate::options::DistanceMetric;
use crate::runtime::Slot;
use crate::types::take_varint;

/// A list is far if even its nearest vector has this many times the distance of the worst result.
const FAR: f32 = 2.0;
/// So many far lists in a row end a search.
const FAR_LISTS: usize = 2;

pub(super) struct Lists {
    centroids: Vec<f32>,
    decoded: Vec<Arc<Slot<Decoded>>>,
}

#[derive(Default)]
struct Decoded {
    positions: Vec<u32>,
    values: Vec<f32>,
    coarse: Option<Coarse>,
}

impl Lists {
    pub(super) fn new(layout: &Layout, centroids: &[u8]) -> Result<Self> {
        let decoded = layout.lists.iter().map(|_| Arc::default()).collect();
        Ok(Self { centroids: finite_floats(centroids)?, decoded })
    }

    pub(super) fn best(&self, job: &Job<'_>) -> Result<Vec<Best>> {
        let (layout, matching) = (job.layout, job.piece.candidates.len() as usize);
        let usual_probes = infer_ivf_nprobe(
            layout.lists.len(),
            (layout.vectors as usize).max(1),
            job.limit.min(matching),
            Some(matching),
        )?;
        let vectors = job.vectors.chunks_exact(layout.dimension);
        vectors.map(|vector| self.nearest(job, vector, usual_probes)).collect()
    }

    /// Unless told how many lists to probe, it goes on until the usual number in a row have brought
    /// nothing, or a few were far.
    fn nearest(&self, job: &Job<'_>, vector: &[f32], usual_probes: usize) -> Result<Best> {
        let (piece, metric, probes) = (job.piece, job.query.metric, job.query.effort.probes);
        let mut order = self.in_order(job, vector);
        order.truncate(probes.unwrap_or(usize::MAX));
        if piece.env().is_remote() {
            let first = order.iter().take(probes.unwrap_or(usual_probes));
            let missing = first.filter(|list| self.decoded[**list].get().is_none());
            piece.env().map_io(missing, |list| self.decoded(job, *list).map(drop))?;
        }
        let takes_all = piece.candidates.len() == piece.rows();
        let mut best = Best::new(job.limit);
        let (mut fruitless, mut far) = (0, 0);
        for list in order {
            piece.env().check()?;
            let list = self.decoded(job, list)?;
            let mut least = f32::INFINITY;
            fruitless += 1;
            let mut places = Vec::from_iter(0..list.positions.len());
            if !takes_all {
                places.retain(|place| piece.candidates.contains(list.positions[*place]));
            }
            let floors = list.coarse.as_ref().map(|coarse| coarse.floors(vector, &places));
            for (turn, place) in places.into_iter().enumerate() {
                let mut nearest = floors.as_ref().map_or(f32::NEG_INFINITY, |all| all[turn]);
                if nearest <= best.bound() {
                    let stored = &list.values[place * vector.len()..][..vector.len()];
                    let row_id = piece.row_ids.start + u64::from(list.positions[place]);
                    nearest = distance(metric, vector, stored);
                    if offer(&mut best, nearest, row_id)? {
                        fruitless = 0;
                    }
                }
                least = least.min(nearest);
            }
            // Inner products have no zero from which to measure how far they are.
            if least.is_finite() && metric != DistanceMetric::InnerProduct {
                far = if least > FAR * best.bound() { far + 1 } else { 0 };
            }
            if probes.is_none() && best.is_full() && (fruitless >= usual_probes || far >= FAR_LISTS)
            {
                break;
            }
        }
        Ok(best)
    }

    /// The lists that have vectors, the most promising first.
    fn in_order(&self, job: &Job<'_>, vector: &[f32]) -> Vec<usize> {
        let (lists, probes) = (&job.layout.lists, job.query.effort.probes);
        // A given number of probes means the lists that Java and pypaimon would take.
        let metric = match job.query.metric {
            DistanceMetric::InnerProduct if probes.is_none() => DistanceMetric::InnerProduct,
            _ => DistanceMetric::L2,
        };
        let centroids = self.centroids.chunks_exact(vector.len());
        let mut order = Vec::from_iter(centroids.map(|it| distance(metric, vector, it)).zip(0..));
        order.sort_unstable_by(|a: &(f32, usize), b| a.0.total_cmp(&b.0));
        let order = order.into_iter().map(|(_, list)| list);
        order.filter(|list| probes.is_some() || lists[*list].vectors > 0).collect()
    }

    fn decoded(&self, job: &Job<'_>, number: usize) -> Result<Arc<Decoded>> {
        let (file, piece, list) = (job.file, job.piece, &job.layout.lists[number]);
        let decode = || {
            let mut decoded = Decoded::default();
            if list.vectors == 0 {
                return Ok((decoded, 0));
            }
            let input = piece.io.open(&file.path, Some(file.size))?;
            let bytes = job.blocks.read(&input, list.bytes.clone())?;
            let _memory = piece.env().reserve(bytes.len() / 4 * 9)?;
            let (mut ids, values) = bytes[LIST_HEAD_BYTES as usize..].split_at(list.id_bytes);
            let mut position = long_at(&bytes, 0);
            for _ in 0..list.vectors {
                position = position.saturating_add(take_varint(&mut ids)?);
                if position >= piece.rows() {
                    return Err(Error::corrupt("it has a row outside its range"));
                }
                decoded.positions.push(position as u32);
            }
            decoded.values = finite_floats(values)?;
            let Layout { metric, dimension, .. } = *job.layout;
            decoded.coarse = Coarse::new(metric, dimension, &decoded.values);
            let coarse = decoded.coarse.as_ref().map_or(0, Coarse::byte_size);
            Ok((decoded, values.len() + coarse + list.vectors * 2 * size_of::<u32>()))
        };
        kept_in(piece.env(), &self.decoded[number], || reading(file, decode))
    }
}

fn finite_floats(bytes: &[u8]) -> Result<Vec<f32>> {
    let floats = Vec::from_iter(bytes.as_chunks().0.iter().map(|bits| f32::from_le_bytes(*bits)));
    match floats.iter().fold(true, |all, value| all & value.is_finite()) {
        true => Ok(floats),
        false => Err(Error::corrupt("it has a value that is not finite")),
    }
}
