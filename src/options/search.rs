//! Options of vector and full-text indexes. Their keys name a column or a type of index, so they are
//! parsed when a search or a build starts.
#![cfg_attr(not(all(feature = "vector", feature = "full-text")), allow(dead_code))]

use serde::{Deserialize, Serialize};

use super::RawOptions;
use crate::error::Result;

pub(crate) const VECTOR_INDEX_TYPES: [&str; 5] =
    ["ivf-flat", "ivf-pq", "ivf-sq", "ivf-rq", "diskann"];

const TEXT_PREFIX: &str = "full-text.";

/// What follows the type or the column in a key, and the types that it applies to, by the start of
/// their names.
const BUILD_KEYS: [(&str, &[&str]); 21] = [
    ("nlist", &["ivf"]),
    ("ivf.coarse-assignment", &["ivf"]),
    ("ivf.train.max-points-per-centroid", &["ivf"]),
    ("ivf.pq-encoding", &["ivf-pq"]),
    ("pq.use-opq", &["ivf-pq"]),
    ("pq.m", &["ivf-pq", "diskann"]),
    ("pq.code-ratio", &["ivf-pq", "diskann"]),
    ("pq.train.max-points-per-centroid", &["ivf-pq", "diskann"]),
    ("pq.bits", &["diskann"]),
    ("rq.bits", &["ivf-rq"]),
    ("target-recall", &["ivf", "diskann"]),
    ("max-bytes-per-vector", &["ivf", "diskann"]),
    ("deployment-profile", &["ivf", "diskann"]),
    ("diskann.build-preset", &["diskann"]),
    ("diskann.max-degree", &["diskann"]),
    ("diskann.build-search-list-size", &["diskann"]),
    ("diskann.alpha", &["diskann"]),
    ("diskann.seed", &["diskann"]),
    ("diskann.storage-layout", &["diskann"]),
    ("diskann.raw-vector-encoding", &["diskann"]),
    ("diskann.build-distance", &["diskann"]),
];

/// Its JSON is part of serialized splits and tasks, as is that of the next two.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DistanceMetric {
    L2,
    Cosine,
    #[default]
    InnerProduct,
}

/// What is `None` adapts to the data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SearchEffort {
    pub(crate) probes: Option<usize>,
    pub(crate) graph_width: Option<usize>,
    pub(crate) refine_factor: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct VectorBuildOptions {
    pub(crate) metric: Option<DistanceMetric>,
    pub(crate) dimension: Option<usize>,
    /// The share of the vectors that an index is trained on.
    pub(crate) sample_ratio: f64,
    /// Under the keys of Apache's index library, which judges them.
    pub(crate) native: RawOptions,
}

impl RawOptions {
    /// The metric that is set for the column itself.
    pub(crate) fn metric_of_column(&self, column: &str) -> Result<Option<DistanceMetric>> {
        self.metric_after(&format!("fields.{column}."))
    }

    /// The metric that is set for the first of these types of index that has one.
    pub(crate) fn metric_of_types(&self, types: &[&str]) -> Result<Option<DistanceMetric>> {
        let mut each = types.iter().map(|name| self.metric_after(&format!("{name}.")));
        each.find_map(Result::transpose).transpose()
    }

    pub(crate) fn search_effort(&self, column: &str, index_type: &str) -> Result<SearchEffort> {
        let mut scopes = vec![format!("{index_type}.")];
        if index_type.starts_with("ivf") {
            scopes.push("ivf.".into());
        }
        scopes.push(String::new());
        let of_column = scopes.iter().map(|scope| format!("fields.{column}.{scope}"));
        let prefixes: Vec<_> = of_column.chain(scopes.iter().cloned()).collect();
        let spellings = ["refine_factor", "refine-factor", "rerank_factor", "rerank-factor"];
        Ok(SearchEffort {
            probes: self.positive(Some("ivf.nprobe"))?,
            graph_width: self.positive(Some("diskann.l_search"))?,
            refine_factor: self.positive(self.first_of(&prefixes, &spellings))?,
        })
    }

    pub(crate) fn vector_build(
        &self,
        column: &str,
        index_type: &str,
    ) -> Result<VectorBuildOptions> {
        let prefixes = [format!("fields.{column}."), format!("{index_type}.")];
        let mut native = Self::default();
        for (name, types) in BUILD_KEYS {
            let short = name.trim_start_matches("diskann.").replace("pq.use-opq", "use-opq");
            if types.iter().any(|start| index_type.starts_with(start))
                && let Some(key) = self.first_of(&prefixes, &[name, &short])
            {
                let native_key = if name.starts_with("diskann") { name.into() } else { short };
                native.insert(native_key, self[key].trim().to_ascii_lowercase());
            }
        }
        let mut sample_ratio = 1.0;
        if let Some(key) = self.first_of(&prefixes, &["train.sample-ratio"]) {
            sample_ratio = self.value_or(key, sample_ratio)?;
            if !(sample_ratio > 0.0 && sample_ratio <= 1.0) {
                return Err(self.refuse(key, "a number above 0 and at most 1"));
            }
        }
        Ok(VectorBuildOptions {
            metric: self.metric_of_column(column)?.or(self.metric_of_types(&[index_type])?),
            dimension: self
                .positive(self.first_of(&prefixes, &["dimension", "index.dimension"]))?,
            sample_ratio,
            native,
        })
    }

    /// Under the keys of Apache's index library, which judges them.
    pub(crate) fn text_build(&self) -> Self {
        self.iter()
            .filter_map(|(key, value)| Some((key.strip_prefix(TEXT_PREFIX)?, value)))
            .collect()
    }

    fn metric_after(&self, prefix: &str) -> Result<Option<DistanceMetric>> {
        let metrics = [
            ("l2", DistanceMetric::L2),
            ("cosine", DistanceMetric::Cosine),
            ("inner_product", DistanceMetric::InnerProduct),
            ("inner-product", DistanceMetric::InnerProduct),
        ];
        let key = self.first_of(&[prefix], &["distance.metric", "metric"]);
        key.map_or(Ok(None), |key| self.choice(key, &metrics))
    }

    /// The key that is set with the first prefix.
    fn first_of(&self, prefixes: &[impl AsRef<str>], names: &[&str]) -> Option<&str> {
        prefixes.iter().find_map(|prefix| {
            let has_name = |key: &&String| {
                key.strip_prefix(prefix.as_ref()).is_some_and(|name| names.contains(&name))
            };
            self.keys().find(has_name).map(String::as_str)
        })
    }

    fn positive(&self, key: Option<&str>) -> Result<Option<usize>> {
        let key = key.filter(|key| self.contains_key(*key));
        key.map(|key| self.at_least(key, 1, 1)).transpose()
    }
}
