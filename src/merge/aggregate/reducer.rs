//! The loop that folds a column over each key's steps. It is compiled once per function and type.

use crate::error::{Error, Result};
use crate::merge::steps::{Action, Steps};

/// An aggregate function bound to one column. `None` is SQL's null.
pub(super) trait Reducer {
    type Value;

    fn value(&mut self, row: u32) -> Option<Self::Value>;

    fn add(
        &mut self,
        so_far: Option<Self::Value>,
        input: Option<Self::Value>,
    ) -> Result<Option<Self::Value>>;

    fn retract(
        &mut self,
        _so_far: Option<Self::Value>,
        _input: Option<Self::Value>,
    ) -> Result<Option<Self::Value>> {
        Err(cannot_retract())
    }

    fn start_key(&mut self) {}
}

#[cold]
pub(super) fn cannot_retract() -> Error {
    Error::invalid_argument(
        "it cannot take back a deleted or updated row; to skip such rows, set \
         'fields.<column>.ignore-retract' to true",
    )
}

/// Combines two values, or gives the one that is not null.
#[inline]
pub(super) fn skipping_nulls<V>(
    so_far: Option<V>,
    input: Option<V>,
    combine: impl FnOnce(V, V) -> Result<Option<V>>,
) -> Result<Option<V>> {
    match (so_far, input) {
        (Some(so_far), Some(input)) => combine(so_far, input),
        (so_far, input) => Ok(so_far.or(input)),
    }
}

/// What an outdated version of a sequence group does to a column.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outdated {
    Ignored,
    AddedFirst,
    AddedLast,
}

#[derive(Clone, Copy)]
pub(super) struct Fold<'a> {
    pub(super) steps: &'a Steps,
    pub(super) ignore_retract: bool,
    pub(super) outdated: Outdated,
}

impl Fold<'_> {
    pub(super) fn key_count(&self) -> usize {
        self.steps.keys().len()
    }

    /// Calls `emit` with each key's result.
    #[inline]
    pub(super) fn run<R: Reducer>(
        &self,
        reducer: &mut R,
        mut emit: impl FnMut(&mut R, Option<R::Value>),
    ) -> Result<()> {
        for steps in self.steps.keys() {
            reducer.start_key();
            let mut so_far = None;
            for step in steps {
                let input = reducer.value(step.row);
                so_far = match (step.action, self.outdated) {
                    (Action::Replace, _) => input,
                    (Action::Add, _) | (Action::AddOutdated, Outdated::AddedLast) => {
                        reducer.add(so_far, input)?
                    }
                    (Action::AddOutdated, Outdated::AddedFirst) => reducer.add(input, so_far)?,
                    (Action::AddOutdated | Action::RetractOutdated, Outdated::Ignored) => so_far,
                    _ if self.ignore_retract => so_far,
                    _ => reducer.retract(so_far, input)?,
                };
            }
            emit(reducer, so_far);
        }
        Ok(())
    }
}
