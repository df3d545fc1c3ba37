//! Trains and writes one file of a vector index, all in memory.

use std::collections::HashMap;

use paimon_vindex_core::index::{VectorIndexConfig, VectorIndexTrainer, VectorIndexWriter};
use serde::Deserialize;

use super::blocks::BlockWriter;
use super::exact::Vectors;
use super::threads::with_rayon;
use crate::error::{Error, Result};
use crate::index::global::IndexInput;
use crate::io::OutputFile;
use crate::options::{DistanceMetric, VectorBuildOptions};

/// The crate cannot be stopped within a call.
const VECTORS_PER_CALL: usize = 8192;
/// For one file. So many stay within the memory that the crate allows itself for training.
const MOST_THREADS: usize = 32;
/// Our vectors, the crate's, and its sample or its buffer for writing.
const COPIES: usize = 3;
/// Ids, assignments and a graph's edges.
const BYTES_PER_VECTOR: usize = 64;
const EDGE_BYTES_PER_VECTOR: usize = 1024;

pub(super) fn write(
    index_type: &str,
    input: IndexInput<'_>,
    file: OutputFile,
) -> Result<Option<(u64, Vec<u8>)>> {
    let options = VectorBuildOptions::deserialize(input.settings).map_err(Error::corrupt)?;
    let env = file.env().clone();
    let overhead = if index_type == "diskann" { EDGE_BYTES_PER_VECTOR } else { BYTES_PER_VECTOR };
    let mut memory = env.reserve(0)?;
    let mut dimension = options.dimension;
    let (mut ids, mut values) = (Vec::new(), Vec::new());
    for next in input.values {
        let (positions, column) = next?;
        let vectors = Vectors::new(&column)?;
        for (row, position) in positions.into_iter().enumerate() {
            let Some(vector) = vectors.get(row, dimension) else { continue };
            let row_id = input.first_row_id + u64::from(position);
            let vector = vector.map_err(|flaw| flaw.error(row_id, dimension.unwrap_or(1)))?;
            dimension = Some(vector.len());
            ids.push(i64::from(position));
            values.extend_from_slice(vector);
        }
        memory.resize_or_yield(COPIES * size_of_val(&values[..]) + overhead * ids.len())?;
    }
    let Some(dimension) = dimension.filter(|_| !ids.is_empty()) else { return Ok(None) };
    values.shrink_to_fit();
    let refused = |error: std::io::Error| {
        let subject = format!("the {index_type} index of column '{}'", input.column.name);
        error.downcast::<Error>().unwrap_or_else(|it| Error::invalid_argument(it).context(subject))
    };
    let native = native_options(index_type, &options, dimension, ids.len());
    // Even this asks rayon for its number of threads.
    let config = with_rayon(&env, 1, || VectorIndexConfig::from_options(&native).map_err(refused))?;
    // The crate starts a pool of its own if ours has more threads than it can train codes on.
    let most_threads = config.resolved().pq_m.unwrap_or(usize::MAX).min(MOST_THREADS);
    let mut output = BlockWriter::new(file, size_of_val(&values[..]) as u64);
    with_rayon(&env, env.workers().min(most_threads), || {
        let mut trainer = VectorIndexTrainer::new(config).map_err(refused)?;
        let sampled =
            ((ids.len() as f64 * options.sample_ratio).ceil() as usize).clamp(1, ids.len());
        for row in (0..sampled).map(|taken| taken * ids.len() / sampled) {
            let vector = &values[row * dimension..][..dimension];
            trainer.add_training_vectors_mut(vector, 1).map_err(refused)?;
        }
        env.check()?;
        let mut writer = VectorIndexWriter::new(trainer.finish().map_err(refused)?);
        for (ids, values) in
            ids.chunks(VECTORS_PER_CALL).zip(values.chunks(VECTORS_PER_CALL * dimension))
        {
            env.check()?;
            writer.add_vectors(ids, values, ids.len()).map_err(refused)?;
        }
        env.check()?;
        writer.write(&mut output).map_err(refused)
    })?;
    output.finish().map(Some)
}

fn native_options(
    index_type: &str,
    options: &VectorBuildOptions,
    dimension: usize,
    vectors: usize,
) -> HashMap<String, String> {
    let metric = match options.metric.unwrap_or_default() {
        DistanceMetric::L2 => "l2",
        DistanceMetric::Cosine => "cosine",
        DistanceMetric::InnerProduct => "inner_product",
    };
    let mut native: HashMap<_, _> =
        options.native.iter().map(|(k, v)| (k.clone(), v.clone())).collect();
    // The options are for full files, and the last one may have few rows.
    if let Some(lists) = native.get_mut("nlist")
        && lists.parse().is_ok_and(|lists: usize| lists > vectors)
    {
        *lists = vectors.to_string();
    }
    native.insert("index.type".into(), index_type.replace('-', "_"));
    native.insert("metric".into(), metric.into());
    native.insert("dimension".into(), dimension.to_string());
    native.insert("expected-vector-count".into(), vectors.to_string());
    native
}
