//! The kinds of table that are simulated.

use fastrand::Rng;

use crate::catalog::TableDefinition;
use crate::tests::support::table::options;
use crate::types::{DataType, TypeKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Buckets {
    Unaware,
    Fixed,
    Dynamic,
    CrossPartition,
    Postpone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Engine {
    Deduplicate,
    PartialUpdate,
    Aggregation,
    FirstRow,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub(super) buckets: Buckets,
    /// `None` in an append table.
    pub(super) engine: Option<Engine>,
    pub(super) ignores_deletes: bool,
    pub(super) has_deletion_vectors: bool,
    /// Its streams read the changelog that compaction makes.
    pub(super) has_changelog: bool,
    pub(super) keeps_changelog_longer: bool,
    pub(super) waits_for_lookup: bool,
}

impl Layout {
    /// Neighbouring seeds go through every pair of a bucket mode and a merge engine.
    pub(super) fn of_seed(seed: u64) -> Self {
        use {Buckets::*, Engine::*};
        let keyed = [Fixed, Dynamic, CrossPartition, Postpone].into_iter().flat_map(|buckets| {
            [Deduplicate, PartialUpdate, Aggregation, FirstRow]
                .map(|engine| (buckets, Some(engine)))
        });
        let kinds: Vec<_> = keyed.chain([(Unaware, None), (Fixed, None)]).collect();
        let ((buckets, engine), mut random) =
            (kinds[seed as usize % kinds.len()], Rng::with_seed(seed));
        let mut sometimes = |applies: bool| random.u8(..3) == 0 && applies;
        Self {
            buckets,
            engine,
            ignores_deletes: sometimes(engine == Some(Deduplicate)),
            has_deletion_vectors: sometimes(engine != Some(FirstRow)),
            has_changelog: sometimes(engine.is_some())
                || engine == Some(FirstRow)
                || buckets == Postpone,
            keeps_changelog_longer: sometimes(true),
            waits_for_lookup: sometimes(true),
        }
    }

    /// Whether scans leave out the rows that no compaction has seen.
    pub(super) fn hides_level_0(&self) -> bool {
        self.has_deletion_vectors && self.engine.is_some() || self.engine == Some(Engine::FirstRow)
    }

    /// Whether an edit can delete rows, and so also move them.
    pub(super) fn takes_deletes(&self) -> bool {
        self.engine.is_none_or(|engine| engine == Engine::Deduplicate) && !self.ignores_deletes
    }

    pub(super) fn definition(&self) -> TableDefinition {
        let row: DataType = "ROW<p INT, k INT, v INT, w BIGINT>".parse().unwrap();
        let TypeKind::Row(fields) = row.kind else { unreachable!() };
        let mut pairs = vec![
            ("partition", "p"),
            ("snapshot.num-retained.min", "2"),
            ("snapshot.num-retained.max", "12"),
            ("manifest.merge-min-count", "4"),
            ("num-sorted-run.compaction-trigger", "3"),
            ("compaction.min.file-num", "3"),
            ("dynamic-bucket.target-row-num", "3"),
            ("postpone.default-bucket-num", "2"),
            // Setting a codec up would take most of the time.
            ("file.compression", "none"),
            ("manifest.compression", "null"),
        ];
        let key = if self.buckets == Buckets::CrossPartition { "k" } else { "p,k" };
        let can_be_indexed = self.has_deletion_vectors
            && self.engine.is_some()
            && matches!(self.buckets, Buckets::Fixed | Buckets::Postpone);
        let choices = [
            (self.engine.is_some(), ("primary-key", key)),
            (self.buckets == Buckets::Fixed, ("bucket", "2")),
            (self.buckets == Buckets::Fixed && self.engine.is_none(), ("bucket-key", "k")),
            (self.buckets == Buckets::Postpone, ("bucket", "-2")),
            (self.engine == Some(Engine::PartialUpdate), ("merge-engine", "partial-update")),
            (self.engine == Some(Engine::FirstRow), ("merge-engine", "first-row")),
            (self.engine == Some(Engine::Aggregation), ("merge-engine", "aggregation")),
            (self.engine == Some(Engine::Aggregation), ("fields.w.aggregate-function", "sum")),
            (self.ignores_deletes, ("ignore-delete", "true")),
            (self.has_deletion_vectors, ("deletion-vectors.enabled", "true")),
            (can_be_indexed, ("pk-btree.index.columns", "k")),
            (self.has_changelog, ("changelog-producer", "lookup")),
            (!self.waits_for_lookup, ("lookup-wait", "false")),
            (self.keeps_changelog_longer, ("changelog.num-retained.max", "20")),
        ];
        pairs.extend(choices.into_iter().filter(|(applies, _)| *applies).map(|(_, pair)| pair));
        TableDefinition { fields, options: options(&pairs), ..TableDefinition::default() }
    }
}
