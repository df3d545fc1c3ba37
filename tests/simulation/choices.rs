//! What happens next.

use std::time::Duration;

use super::actor::Actor;
use super::layout::{Buckets, Engine};
use super::model::Change;
use super::operation::{Action, Operation};
use super::setting::{BRANCHES, KEYS, PARTITIONS};
use super::world::World;
use crate::catalog::SchemaChange;
use crate::compact::Purpose;
use crate::types::TypeKind;

/// The choices of a write, a commit and a checkpoint, which a streak goes through backwards.
const STREAMING: [u8; 3] = [0, 40, 20];

impl World {
    /// `races` says that another operation runs at the same time.
    pub(super) fn choose(&mut self, actor: &Actor, races: bool) -> Option<Operation> {
        self.serial += 1;
        let (serial, recovers, branch) = (self.serial, self.random.bool(), actor.branch);
        let has_room = actor.waiting.len()
            < if self.layout.buckets == Buckets::CrossPartition { 1 } else { 3 };
        let choice = match self.streak {
            0 => self.random.u8(..114),
            left => STREAMING[left % STREAMING.len()],
        };
        Some(match choice {
            0..14 => Operation::Write(self.changes(true)),
            14..20 if has_room && self.layout.buckets == Buckets::Unaware => {
                Operation::Adopt { serial, changes: self.changes(false) }
            }
            14..26 if has_room => Operation::Checkpoint(serial),
            26..30 if has_room => {
                Operation::Stage { serial, changes: self.changes(true), overwrites: false }
            }
            30..32 if has_room => {
                Operation::Stage { serial, changes: self.changes(false), overwrites: true }
            }
            32..35 if has_room => Operation::PlanCompaction(serial),
            35..38 if has_room => Operation::Rearrange(self.purpose(), recovers.then_some(serial)),
            14..56 if !actor.waiting.is_empty() => Operation::Commit { recovers },
            14..56 => return None,
            56..66 => Operation::Insert { serial, changes: self.changes(true) },
            66..71 => {
                // A kept writer's batches must come in order, so only those that are in are repeated.
                let own = self.branches.get(branch)?;
                let is_in = |serial| own.possible.iter().all(|state| state.taken.contains(serial));
                let batch = self
                    .random
                    .choice(&own.offered)
                    .filter(|batch| batch.basis.is_some() || !races && is_in(&batch.serial))?;
                Operation::Replay { batch: batch.clone(), recovers }
            }
            71 if !races => Operation::Abort,
            72..74 => {
                Operation::Clear(Some(self.random.i64(0..=PARTITIONS)).filter(|p| *p < PARTITIONS))
            }
            74..79 => Operation::Compact { full: self.random.bool() },
            79..82 => Operation::Expire,
            // Its cutoff is now, which is not safe beside a running call.
            82 if !races => Operation::RemoveOrphans,
            83..87 => Operation::Tag {
                name: format!("t{}", self.random.u8(..6)),
                snapshot: self.known_snapshot(branch)?.0.id,
                lifetime: recovers.then_some(Duration::from_secs(3600)),
            },
            87..89 => Operation::Untag(format!("t{}", self.random.u8(..6))),
            89..93 => {
                let (snapshot, seen) = self.known_snapshot(branch)?;
                Operation::RollBack { snapshot: snapshot.id, to: seen.possible }
            }
            93..96 => {
                let source = self
                    .random
                    .choice(&BRANCHES[1..])
                    .copied()
                    .filter(|source| *source != branch)?;
                self.store(source)?.snapshots().latest().unwrap()?;
                Operation::FastForward {
                    source,
                    discards: recovers,
                    to: self.branches[source].possible.clone(),
                }
            }
            96..98 if !races => Operation::Alter(self.schema_change(branch)?),
            98..100 => Operation::Reload,
            100 => Operation::Rewrite,
            101.. => {
                let (filter, action) = self.edit()?;
                Operation::Edit { serial, filter, action, commits_at_once: recovers || !has_room }
            }
            _ => return None,
        })
    }

    fn edit(&mut self) -> Option<((&'static str, i64), Action)> {
        let (layout, key, partition) =
            (self.layout, self.random.i64(0..KEYS), self.random.i64(0..PARTITIONS));
        // A partition goes with the rows that no scan shows yet.
        let shows_all = !layout.hides_level_0() && layout.buckets != Buckets::Postpone;
        let action = match self.random.u8(..8) {
            _ if layout.engine == Some(Engine::FirstRow) => return None,
            0 if layout.takes_deletes() && shows_all => {
                return Some((("p", partition), Action::DeleteByFilter));
            }
            1 if layout.takes_deletes() => Action::DeleteByFilter,
            2 if layout.takes_deletes() => Action::Delete,
            3 if layout.takes_deletes() => Action::Update(0, partition, Vec::new()),
            4 if layout.takes_deletes() => Action::Update(1, self.random.i64(0..KEYS), Vec::new()),
            5 => Action::Update(2, self.serial * 4, self.changes(false)),
            _ => Action::Update(2, self.serial * 4, Vec::new()),
        };
        Some((("k", key), action))
    }

    fn purpose(&mut self) -> Purpose {
        match (self.layout.buckets, self.random.u8(..4)) {
            (_, 0) => Purpose::Manifests,
            (Buckets::Unaware, _) => {
                Purpose::Clustering { columns: vec!["k".into(), "v".into()], strategy: None }
            }
            (Buckets::Postpone, 2..) => Purpose::Rescaling(Some(self.random.i32(1..4))),
            _ => Purpose::Deletions,
        }
    }

    fn changes(&mut self, may_delete: bool) -> Vec<Change> {
        let may_delete = may_delete && self.layout.engine == Some(Engine::Deduplicate);
        let (count, random) = (self.random.i64(1..4), &mut self.random);
        let change = |place| {
            let (p, k) = (random.i64(0..PARTITIONS), random.i64(0..KEYS));
            let [v, w] = [self.serial * 4 + place, self.serial]
                .map(|value| (random.u8(..5) > 0).then_some(value));
            Change { deletes: may_delete && random.u8(..4) == 0, row: [Some(p), Some(k), v, w] }
        };
        let mut changes: Vec<_> = (0..count).map(change).collect();
        // An overwrite replaces the partitions that its rows end up in.
        if !may_delete && self.layout.buckets == Buckets::CrossPartition {
            changes.sort_by_key(|change| change.row[1]);
            changes.dedup_by_key(|change| change.row[1]);
        }
        changes
    }

    fn schema_change(&mut self, branch: &str) -> Option<SchemaChange> {
        let (fields, new_name) =
            (self.store(branch)?.schema().fields.clone(), format!("c{}", self.serial));
        let wide = TypeKind::BigInt.nullable();
        Some(match self.random.u8(..4) {
            0 => SchemaChange::RenameColumn { field_names: vec![fields[3].name.clone()], new_name },
            1 => SchemaChange::UpdateColumnType {
                field_names: vec!["v".into()],
                new_data_type: wide,
                keep_nullability: true,
            },
            2 if fields.len() < 6 => SchemaChange::AddColumn {
                field_names: vec![new_name],
                data_type: wide,
                comment: None,
                position: None,
            },
            _ => SchemaChange::SetOption {
                key: "snapshot.num-retained.max".into(),
                value: self.random.u8(2..16).to_string(),
            },
        })
    }
}
