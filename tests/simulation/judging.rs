//! Which outcomes an operation may have, and what each does to the model.

use super::layout::{Buckets, Engine};
use super::model::{Effect, Possible, State};
use super::operation::{Operation, Outcome, Prepared};
use super::world::World;
use crate::error::ErrorCode;
use crate::meta::SnapshotMark;

impl World {
    /// The states that an outcome allows.
    pub(super) fn after(
        &mut self,
        name: &str,
        operation: &Operation,
        outcome: &Outcome,
        has_failed: bool,
        before: &Possible,
    ) -> Possible {
        let replaces_history =
            matches!(operation, Operation::RollBack { .. } | Operation::FastForward { .. });
        let recovers = matches!(
            operation,
            Operation::Commit { recovers: true } | Operation::Replay { recovers: true, .. }
        );
        let (may_apply, must_apply) = match outcome.result.as_ref().map_err(|error| error.code()) {
            // Once files and snapshots are gone, a recovery has only the user's identifiers to go by.
            Ok(()) => (
                true,
                !recovers
                    || outcome.batch.as_ref().is_none_or(|batch| batch.serial > self.cleaned_up_to),
            ),
            Err(ErrorCode::CommitUnknown) => (true, false),
            Err(ErrorCode::Io) => {
                assert!(has_failed, "{outcome:?}");
                (replaces_history, false)
            }
            Err(
                ErrorCode::Conflict
                | ErrorCode::InvalidState
                | ErrorCode::NotFound
                | ErrorCode::SnapshotExpired
                | ErrorCode::AlreadyExists,
            ) => (false, false),
            Err(ErrorCode::InvalidArgument)
                if matches!(outcome.effect, Effect::Commit { overwrites: true, .. }) =>
            {
                (false, false)
            }
            Err(_) => panic!("{outcome:?}"),
        };
        if replaces_history || matches!(operation, Operation::RemoveOrphans | Operation::Abort) {
            self.cleaned_up_to = self.serial;
        }
        if outcome.result.is_ok() {
            self.done.insert(
                format!("{operation:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
            );
        }
        let offered = &mut self.branches.get_mut(name).unwrap().offered;
        if let Some(batch) = outcome
            .batch
            .as_ref()
            .filter(|batch| offered.iter().all(|old| old.serial != batch.serial))
        {
            offered.insert(0, batch.clone());
            offered.truncate(8);
        }
        let mut possible =
            if may_apply { outcome.effect.on(&self.layout, before) } else { Possible::new() };
        // Such a writer drops the rows of keys that exist, which an overwrite may remove afterwards.
        let drops_rows = (self.layout.buckets, self.layout.engine)
            == (Buckets::CrossPartition, Some(Engine::FirstRow));
        let was_dropped = drops_rows
            && !matches!(operation, Operation::Insert { .. })
            && outcome.batch.as_ref().is_some_and(|batch| !batch.has_messages);
        // A batch goes in once, even if a fast-forward has discarded it since.
        let was_taken = |batch: &Prepared| {
            batch.serial <= self.cleaned_up_to
                && self
                    .seen
                    .values()
                    .flat_map(|seen| &seen.possible)
                    .any(|state| state.taken.contains(&batch.serial))
        };
        let may_do_nothing =
            !must_apply || was_dropped || outcome.batch.as_ref().is_some_and(was_taken);
        possible.extend(before.iter().filter(|_| may_do_nothing).cloned());
        // A commit can stop a fast-forward at any state on its way.
        if matches!(operation, Operation::FastForward { .. })
            && outcome.result.as_ref().is_err_and(|error| error.code() == ErrorCode::Conflict)
        {
            possible.extend(
                self.seen.values().flat_map(|seen| seen.possible.clone()).chain([State::default()]),
            );
        }
        possible
    }

    /// `history` has the marks of the branch's snapshots before the operation, newest first.
    pub(super) fn check_undisturbed(
        &self,
        operation: &Operation,
        outcome: &Outcome,
        before: &Possible,
        history: &[SnapshotMark],
    ) {
        match (operation, &outcome.result) {
            (Operation::Insert { .. }, Err(error)) => {
                panic!("a new writer that ran alone failed: {error}")
            }
            (Operation::Edit { .. } | Operation::Rewrite, Err(error))
                if error.code() == ErrorCode::Conflict =>
            {
                assert!(error.to_string().contains("no scan shows"), "it ran alone: {error}");
            }
            (
                Operation::Expire | Operation::RemoveOrphans | Operation::Compact { .. },
                Err(error),
            ) => {
                assert_eq!(error.code(), ErrorCode::InvalidState, "{error}");
            }
            (Operation::FastForward { discards: false, to, .. }, Ok(())) => {
                // A batch of ignored deletes is taken without a snapshot.
                let keeps = |new: &State, old: &State| {
                    new.taken.is_superset(&old.taken)
                        || self.layout.ignores_deletes && new.rows == old.rows
                };
                let keeps_all = |old: &State| to.iter().any(|new| keeps(new, old));
                assert!(before.iter().any(keeps_all), "the fast-forward discarded commits");
            }
            (
                Operation::Commit { recovers: false } | Operation::Replay { recovers: false, .. },
                Ok(()),
            ) => {
                let Some(Prepared { basis: Some(basis), serial, has_messages: true, .. }) =
                    &outcome.batch
                else {
                    return;
                };
                let is_replaced = history.iter().any(|mark| mark.id == basis.id && mark != basis)
                    || basis.id > history.first().map_or(0, |latest| latest.id);
                let adds_nothing = before.iter().any(|state| state.taken.contains(serial))
                    || outcome
                        .effect
                        .on(&self.layout, before)
                        .iter()
                        .any(|after| before.iter().any(|state| state.rows == after.rows));
                assert!(!is_replaced || adds_nothing, "rows of a replaced history were committed");
            }
            _ => {}
        }
    }
}
