//! A credential that is fetched again before it expires.

use std::sync::{Arc, Mutex};

use crate::error::{ErrorCode, Result};
use crate::runtime::lock;

const MARGIN_MILLIS: i64 = 3_600_000;

/// The value, and when it expires.
pub(super) struct Renewed<T>(Mutex<Option<(Arc<T>, i64)>>);

impl<T: PartialEq> Renewed<T> {
    pub(super) fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub(super) fn last(&self) -> Option<Arc<T>> {
        lock(&self.0).as_ref().map(|(value, _)| value.clone())
    }

    /// The same `Arc` until the value changes. No lock is held while fetching, so that each caller
    /// can be cancelled.
    pub(super) fn get(&self, fetch: impl FnOnce() -> Result<(T, i64)>) -> Result<Arc<T>> {
        // The server goes by the real time.
        let (known, now) = (lock(&self.0).clone(), chrono::Utc::now().timestamp_millis());
        let valid_for = |millis| {
            let known = known.as_ref();
            known.filter(|(_, expiry)| expiry.saturating_sub(now) > millis)
        };
        if let Some((value, _)) = valid_for(MARGIN_MILLIS) {
            return Ok(value.clone());
        }
        let (fresh, expiry) = match fetch() {
            Ok(fetched) => fetched,
            Err(error) => {
                let is_outage = matches!(error.code(), ErrorCode::Unavailable | ErrorCode::Io);
                let usable = valid_for(0).filter(|_| is_outage);
                return usable.map(|(value, _)| value.clone()).ok_or(error);
            }
        };
        let value = self.last().filter(|last| **last == fresh).unwrap_or_else(|| Arc::new(fresh));
        *lock(&self.0) = Some((value.clone(), expiry));
        Ok(value)
    }
}
