//! Time and chance. Table logic takes both from its runtime, so that a simulation can replay.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub(crate) trait Ambient: Send + Sync {
    /// Milliseconds since 1970. It may jump.
    fn now_millis(&self) -> i64;
    /// The time since some fixed moment. It never goes back.
    fn uptime(&self) -> Duration;
    fn sleep(&self, time: Duration);
    /// A version 4 UUID.
    fn uuid(&self) -> uuid::Uuid;
}

/// The machine's clocks and randomness.
pub(super) struct Machine {
    started: Instant,
}

impl Default for Machine {
    fn default() -> Self {
        Self { started: Instant::now() }
    }
}

impl Ambient for Machine {
    fn now_millis(&self) -> i64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
    }

    fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    fn sleep(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn uuid(&self) -> uuid::Uuid {
        uuid::Uuid::new_v4()
    }
}
