//! When a request to a store or a catalog is made again.

use std::time::{Duration, Instant};

use reqwest::header::{HeaderMap, RETRY_AFTER};

use super::{Env, Metric};
use crate::error::Result;

const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(60);
/// No repeat follows a failure later than this after the first try.
const PERIOD: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub(crate) struct RetryPolicy {
    /// How often a request is repeated after a passing failure.
    pub(crate) limit: u64,
    /// It doubles, and differs by chance.
    pub(crate) first_pause: Duration,
}

/// The tries of one request.
pub(crate) struct Tries {
    start: Instant,
    failed: u64,
}

impl Tries {
    pub(crate) fn start() -> Self {
        Self { start: Instant::now(), failed: 0 }
    }

    #[cfg(feature = "object-stores")]
    pub(crate) fn failed(&self) -> u64 {
        self.failed
    }

    /// Counts a failure, and waits for the next try. False if there is to be none.
    pub(crate) fn pause(
        &mut self,
        env: &Env,
        policy: RetryPolicy,
        asked: Option<Duration>,
    ) -> Result<bool> {
        let own = policy.first_pause.saturating_mul(1 << self.failed.min(20)).min(LONGEST_PAUSE);
        self.failed += 1;
        if self.failed > policy.limit || self.start.elapsed() > PERIOD {
            return Ok(false);
        }
        env.count(Metric::RetriedRequests, 1);
        let own = own / 2 + own / 512 * (env.random() % 256);
        env.sleep(asked.map_or(own, |asked| asked.min(LONGEST_ASKED_PAUSE)))?;
        Ok(true)
    }
}

/// Whether the same request may well succeed later.
pub(crate) fn is_passing(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..)
}

/// The pause that a server asks for.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}
