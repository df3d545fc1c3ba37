//! Bytes of a remote file that are fetched once, in the background, and kept while memory allows.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::source::Source;
use crate::error::Result;
use crate::runtime::{Env, Evictable, Reservation, Task, lock};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Now,
    /// Also counts against the runtime's read-ahead budget.
    Later,
}

/// Dropping it abandons the request.
pub(super) struct Fetch {
    /// Of the request alone.
    env: Env,
    state: Mutex<Option<Held>>,
}

struct Held {
    content: Content,
    read_ahead: Option<Reservation>,
    _memory: Reservation,
}

enum Content {
    Coming(Task<Bytes>),
    Arrived(Result<Bytes>),
}

impl Fetch {
    /// `None` if there is no memory to spare.
    pub(super) fn start(
        env: &Env,
        source: &Source,
        range: Range<u64>,
        need: Need,
    ) -> Option<Arc<Self>> {
        let length = (range.end - range.start) as usize;
        let read_ahead = match need {
            Need::Now => None,
            Need::Later => Some(env.reserve_read_ahead(length)?),
        };
        let memory = env.reserve_spare(length)?;
        let own = env.with_scope(env.scope().child().into());
        let (request_env, source) = (own.clone(), source.clone());
        let task = env.spawn_io(move || source.read(&request_env, range));
        let held = Held { content: Content::Coming(task), read_ahead, _memory: memory };
        let fetch = Arc::new(Self { env: own, state: Mutex::new(Some(held)) });
        env.offer_for_eviction(Arc::<Self>::downgrade(&fetch));
        Some(fetch)
    }

    /// Waits for the bytes. `None` if they were evicted.
    pub(super) fn get(&self) -> Result<Option<Bytes>> {
        let mut state = lock(&self.state);
        let Some(mut held) = state.take() else { return Ok(None) };
        let arrived = match held.content {
            Content::Coming(task) => task.join(),
            Content::Arrived(arrived) => arrived,
        };
        if arrived.is_err() && self.env.scope().is_cancelled_alone() {
            return Ok(None);
        }
        (held.content, held.read_ahead) = (Content::Arrived(arrived.clone()), None);
        *state = Some(held);
        arrived.map(Some)
    }

    /// Tells the request to stop, without waiting for that.
    pub(super) fn abandon(&self) {
        self.env.scope().cancel();
    }
}

impl Evictable for Fetch {
    fn evict(&self) {
        self.abandon();
        lock(&self.state).take();
    }
}

impl Drop for Fetch {
    fn drop(&mut self) {
        self.abandon();
    }
}
