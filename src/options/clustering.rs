//! The options that say by which columns an append table's rows are sorted, and when.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::RawOptions;
use crate::error::{Error, Result};

/// How the values of several columns make one order. The names are stored in tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SortStrategy {
    /// One of the others, by the number of columns.
    Auto,
    /// By the first column, then by the second, and so on.
    Order,
    ZOrder,
    Hilbert,
}

const STRATEGIES: [(&str, SortStrategy); 4] = [
    ("auto", SortStrategy::Auto),
    ("order", SortStrategy::Order),
    ("zorder", SortStrategy::ZOrder),
    ("hilbert", SortStrategy::Hilbert),
];

#[derive(Clone, Debug)]
pub(crate) struct ClusteringOptions {
    pub(crate) columns: Vec<String>,
    pub(crate) strategy: SortStrategy,
    pub(crate) incremental: bool,
    pub(crate) sorts_writes: bool,
    /// A partition's files may be divided among tasks, each of which sorts only its own.
    pub(crate) sorts_locally: bool,
    /// A partition without a new file for so long is clustered fully, even outside a job's filter.
    pub(crate) idle_time: Option<Duration>,
    pub(crate) most_idle_partitions: usize,
}

impl ClusteringOptions {
    pub(crate) fn parse(raw: &RawOptions) -> Result<Self> {
        let columns = raw.first_set("clustering.columns", &["sink.clustering.by-columns"]);
        let strategy = raw.first_set("clustering.strategy", &["sink.clustering.strategy"]);
        let is_off = raw.text(strategy).is_some_and(|it| it.trim().eq_ignore_ascii_case("none"));
        let (columns, strategy) = match is_off {
            true => (Vec::new(), None),
            false => (raw.list(columns), raw.choice(strategy, &STRATEGIES)?),
        };
        let incremental = raw.value_or("clustering.incremental", false)?;
        let optimizes_writes = raw.value_or("clustering.incremental.optimize-write", false)?;
        let modes = [("global-sort", false), ("local-sort", true)];
        Ok(Self {
            sorts_writes: !columns.is_empty() && (!incremental || optimizes_writes),
            columns,
            strategy: strategy.unwrap_or(SortStrategy::Auto),
            incremental,
            sorts_locally: raw.choice("clustering.incremental.mode", &modes)? == Some(true),
            idle_time: raw.value("clustering.history-partition.idle-to-full-sort")?,
            most_idle_partitions: raw.value_or("clustering.history-partition.limit", 5)?,
        })
    }
}

impl SortStrategy {
    /// In any letter case.
    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = STRATEGIES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found.map(|(_, strategy)| *strategy).ok_or_else(|| {
            Error::invalid_argument(format_args!(
                "the strategy is '{name}'; expected one of auto, order, zorder, hilbert"
            ))
        })
    }

    /// Never `Auto`. All curves are one line in one dimension.
    pub(crate) fn for_columns(self, count: usize) -> Self {
        match (self, count) {
            (_, ..=1) => Self::Order,
            (Self::Auto, ..=4) => Self::ZOrder,
            (Self::Auto, _) => Self::Hilbert,
            (chosen, _) => chosen,
        }
    }
}
