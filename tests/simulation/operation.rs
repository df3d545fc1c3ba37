//! What a process can be told to do, and what comes of it.

use std::time::Duration;

use super::model::{Change, Effect, Possible};
use crate::catalog::SchemaChange;
use crate::commit::{Committable, message_bytes};
use crate::compact::Purpose;
use crate::error::Result;
use crate::meta::SnapshotMark;

/// Rows whose files are written.
#[derive(Clone, Debug)]
pub(super) struct Prepared {
    pub(super) effect: Effect,
    /// No two have the same.
    pub(super) serial: i64,
    /// The latest snapshot when a new writer made it. `None` if a kept writer did.
    pub(super) basis: Option<SnapshotMark>,
    pub(super) has_messages: bool,
    pub(super) identifier: i64,
    /// As a checkpoint holds the messages.
    pub(super) bytes: bytes::Bytes,
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    /// With the kept writer.
    Write(Vec<Change>),
    Checkpoint(i64),
    /// With a new writer.
    Stage {
        serial: i64,
        changes: Vec<Change>,
        overwrites: bool,
    },
    /// Stages rows as files from outside the table.
    Adopt {
        serial: i64,
        changes: Vec<Change>,
    },
    /// Of the oldest that is waiting.
    Commit {
        recovers: bool,
    },
    Abort,
    /// Of a batch that was given to a commit before.
    Replay {
        batch: Prepared,
        recovers: bool,
    },
    /// Stages and commits at once.
    Insert {
        serial: i64,
        changes: Vec<Change>,
    },
    /// Of the rows in which the column has the value.
    Edit {
        serial: i64,
        filter: (&'static str, i64),
        action: Action,
        commits_at_once: bool,
    },
    /// Overwrites the table with its own rows.
    Rewrite,
    Clear(Option<i64>),
    Compact {
        full: bool,
    },
    PlanCompaction(i64),
    /// A job that changes no row. With a serial, its messages wait for a later commit.
    Rearrange(Purpose, Option<i64>),
    Expire,
    RemoveOrphans,
    Tag {
        name: String,
        snapshot: i64,
        lifetime: Option<Duration>,
    },
    Untag(String),
    RollBack {
        snapshot: i64,
        to: Possible,
    },
    FastForward {
        source: &'static str,
        discards: bool,
        to: Possible,
    },
    Alter(SchemaChange),
    Reload,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Delete,
    DeleteByFilter,
    /// Gives the column at this place the value, and inserts rows.
    Update(usize, i64, Vec<Change>),
}

#[derive(Debug)]
pub(super) struct Outcome {
    pub(super) result: Result<()>,
    pub(super) effect: Effect,
    /// What it tried to commit.
    pub(super) batch: Option<Prepared>,
}

impl Prepared {
    pub(super) fn new(serial: i64, identifier: i64, effect: Effect, changes: Committable) -> Self {
        let bytes = message_bytes::encode_list(&changes.messages, 0).unwrap().into();
        Self {
            effect,
            serial,
            basis: None,
            has_messages: !changes.messages.is_empty(),
            identifier,
            bytes,
        }
    }

    pub(super) fn committable(&self) -> Committable {
        message_bytes::decode_list(&self.bytes, 0).unwrap().into()
    }
}

pub(super) fn describe(operation: &Operation, outcome: &Outcome) -> String {
    let what = match (operation, &outcome.batch) {
        (Operation::RollBack { snapshot, .. }, _) => format!("roll back to {snapshot}"),
        (Operation::FastForward { source, discards, .. }, _) => {
            format!("fast-forward to {source}, discarding: {discards}")
        }
        (Operation::Commit { recovers } | Operation::Replay { recovers, .. }, Some(batch)) => {
            format!(
                "commit {} (recovering: {recovers}, basis {:?}) {:?}",
                batch.serial,
                batch.basis.map(|mark| mark.id),
                batch.effect
            )
        }
        _ => format!("{operation:?}"),
    };
    format!(
        "{what} -> {:?}",
        outcome.result.as_ref().map_err(|error| (error.code(), error.to_string()))
    )
}
