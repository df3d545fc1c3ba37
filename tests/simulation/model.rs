//! What a branch should hold: its commits, one after the other. It shares no code with the library.

use std::collections::BTreeSet;

use super::layout::{Buckets, Engine, Layout};

/// The columns `p` (the partition), `k`, `v` and `w`.
pub(super) type Row = [Option<i64>; 4];

#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    pub(super) deletes: bool,
    pub(super) row: Row,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct State {
    /// Sorted.
    pub(super) rows: Vec<Row>,
    /// The identifiers of the batches that it has taken in.
    pub(super) taken: BTreeSet<i64>,
}

/// There are several while some commit's outcome is unknown and makes no difference to the rows.
pub(super) type Possible = BTreeSet<State>;

#[derive(Clone, Debug, Default)]
pub(super) enum Effect {
    #[default]
    Nothing,
    Commit {
        identifier: i64,
        changes: Vec<Change>,
        overwrites: bool,
    },
    /// Rows that it has read, each with what becomes of it, and then new rows.
    Edit {
        identifier: i64,
        rows: Vec<(Row, Option<Row>)>,
        inserts: Vec<Change>,
    },
    /// `None` is all partitions.
    Clear(Option<i64>),
    Become(Possible),
}

impl Effect {
    pub(super) fn on(&self, layout: &Layout, before: &Possible) -> Possible {
        let change = |change: &dyn Fn(&mut State)| {
            let changed = before.iter().cloned().map(|mut state| {
                change(&mut state);
                state.rows.sort_unstable();
                state
            });
            changed.collect()
        };
        match self {
            Self::Nothing => before.clone(),
            Self::Become(states) => states.clone(),
            Self::Edit { identifier, rows, inserts } => {
                let edited =
                    |state: &State| edit(layout, state.clone(), *identifier, rows, inserts);
                before.iter().filter_map(edited).collect()
            }
            Self::Clear(partition) => change(&|state| {
                state.rows.retain(|row| partition.is_some() && row[0] != *partition)
            }),
            Self::Commit { identifier, changes, overwrites } => change(&|state| {
                if !state.taken.insert(*identifier) {
                    return;
                }
                if *overwrites {
                    state.rows.retain(|row| changes.iter().all(|change| change.row[0] != row[0]));
                }
                changes.iter().for_each(|change| apply(layout, &mut state.rows, change));
            }),
        }
    }
}

/// `None` if committing it would lose an update: a row is no longer as it was read, or its new key is taken.
fn edit(
    layout: &Layout,
    mut state: State,
    identifier: i64,
    rows: &[(Row, Option<Row>)],
    inserts: &[Change],
) -> Option<State> {
    if !state.taken.insert(identifier) {
        return Some(state);
    }
    for (old, _) in rows {
        state.rows.remove(state.rows.iter().position(|row| row == old)?);
    }
    let count = state.rows.len();
    let new = rows.iter().filter_map(|(_, new)| *new);
    new.clone().for_each(|row| apply(layout, &mut state.rows, &Change { deletes: false, row }));
    (state.rows.len() == count + new.count()).then_some(())?;
    inserts.iter().for_each(|change| apply(layout, &mut state.rows, change));
    state.rows.sort_unstable();
    Some(state)
}

pub(super) fn apply(layout: &Layout, rows: &mut Vec<Row>, &Change { deletes, row: new }: &Change) {
    let Some(engine) = layout.engine else { return rows.push(new) };
    let has_key = |row: &Row| {
        row[1] == new[1] && (layout.buckets == Buckets::CrossPartition || row[0] == new[0])
    };
    match (rows.iter().position(has_key), deletes) {
        (_, true) if layout.ignores_deletes => {}
        (found, true) => found.into_iter().for_each(|place| _ = rows.remove(place)),
        (None, false) => rows.push(new),
        (Some(place), false) => {
            let [p, k, v, w] = rows[place];
            rows[place] = match engine {
                Engine::Deduplicate => new,
                Engine::FirstRow => [p, k, v, w],
                Engine::PartialUpdate => [p, k, new[2].or(v), new[3].or(w)],
                Engine::Aggregation => {
                    let sum = w.zip(new[3]).map(|(a, b)| a + b);
                    [p, k, new[2].or(v), sum.or(w).or(new[3])]
                }
            };
        }
    }
}
