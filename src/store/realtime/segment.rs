//! Rows of one bucket that no snapshot is known to hold yet.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::io::{SpillFile, SpilledRun};
use crate::merge::KeyValueBatch;
use crate::runtime::{Env, Reservation, lock};

/// Never changes, so scans share it. Its rows have all columns, and their offsets as sequence numbers.
pub(crate) struct Segment {
    /// From the first offset to one past the last.
    pub(crate) offsets: Range<i64>,
    pub(crate) rows: usize,
    pub(crate) bytes: usize,
    content: Content,
}

enum Content {
    Memory { rows: KeyValueBatch, _charge: Reservation },
    Spilled(SpilledRun),
}

impl Segment {
    pub(crate) fn in_memory(env: &Env, rows: KeyValueBatch) -> Result<Arc<Self>> {
        Self::new(&rows, |bytes| {
            Ok(Content::Memory { rows: rows.clone(), _charge: env.reserve(bytes)? })
        })
    }

    pub(crate) fn spilled(file: &SpillFile, rows: KeyValueBatch) -> Result<Arc<Self>> {
        Self::new(&rows, |_| {
            let mut run = SpilledRun::default();
            file.append(&mut run, &rows.clone().into_batch())?;
            Ok(Content::Spilled(run))
        })
    }

    fn new(rows: &KeyValueBatch, keep: impl FnOnce(usize) -> Result<Content>) -> Result<Arc<Self>> {
        let ends = rows.sequence.first().zip(rows.sequence.last());
        let (first, last) = ends.ok_or_else(|| Error::internal("a segment has no rows"))?;
        let bytes = rows.clone().into_batch().byte_size();
        Ok(Arc::new(Self {
            offsets: *first..last + 1,
            rows: rows.len(),
            bytes,
            content: keep(bytes)?,
        }))
    }

    /// The rows from an offset on.
    pub(crate) fn rows_from(&self, offset: i64) -> Result<KeyValueBatch> {
        let rows = match &self.content {
            Content::Memory { rows, .. } => rows.clone(),
            Content::Spilled(run) => KeyValueBatch::from_columns(run.read(0)?.columns)?,
        };
        let skipped = rows.sequence.partition_point(|own| *own < offset);
        Ok(rows.slice(skipped, rows.len() - skipped))
    }
}

/// Neighbours that are small enough to become one batch.
pub(crate) fn joinable(segments: &[Arc<Segment>]) -> impl Iterator<Item = &[Arc<Segment>]> {
    const JOINED_BYTES: usize = 16 << 20;
    let mut bytes = 0;
    segments.chunk_by(move |before, next| {
        bytes += before.bytes;
        let fits = bytes + next.bytes <= JOINED_BYTES;
        bytes = if fits { bytes } else { 0 };
        fits
    })
}

/// A split's claim on the segments that its scan saw.
pub(crate) struct Ticket {
    pub(super) context: uuid::Uuid,
    /// The uptime at which it lapses.
    valid_until: Duration,
    segments: Mutex<Option<Vec<Arc<Segment>>>>,
}

impl Ticket {
    pub(super) fn new(
        context: uuid::Uuid,
        valid_until: Duration,
        segments: Vec<Arc<Segment>>,
    ) -> Self {
        Self { context, valid_until, segments: Mutex::new(Some(segments)) }
    }

    /// Lets go of the segments if its time is over. Returns whether it still has them.
    pub(super) fn is_valid(&self, env: &Env) -> bool {
        let mut segments = lock(&self.segments);
        segments.take_if(|_| env.uptime() >= self.valid_until);
        segments.is_some()
    }

    pub(super) fn redeem(&self, env: &Env) -> Result<Vec<Arc<Segment>>> {
        self.is_valid(env).then(|| lock(&self.segments).take()).flatten().ok_or_else(|| {
            Error::invalid_state(
                "the real-time split was read before, or is older than 'realtime.read-view-ttl'; \
                 scan again",
            )
        })
    }
}

impl std::fmt::Debug for Ticket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ticket").field("context", &self.context).finish_non_exhaustive()
    }
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
